"""The ways in which a response becomes a page. A new one is a class here, and a line in `CrawlContext.visitor`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Protocol

from kage_py import urls
from kage_py.capture import extract
from kage_py.capture.inputs import InputLog
from kage_py.capture.redact import CrawlSecrets
from kage_py.capture.refresh import check_worth_saving
from kage_py.capture.request_handler import Attempts, PageLoad, RequestHandler
from kage_py.concurrency import ProcessPool
from kage_py.download.downloader import RedirectChain
from kage_py.errors import Failed
from kage_py.net.fetcher import Fetcher
from kage_py.options import Options
from kage_py.records import Kind, Response, Snapshot
from kage_py.records.visit import Capture, Trace, first_failure
from kage_py.rewrite.html import with_doctype_as_in
from kage_py.rewrite.text import outline

if TYPE_CHECKING:
    from kage_py.render.pool import BrowserPool

_DOCTYPE_WITHIN = 1024  # bytes


class Capturer(Protocol):
    async def capture(self, response: Response, chain: RedirectChain) -> Capture | None:
        """None leaves the response to the next capturer. Raises UrlError if there is nothing to save."""


async def first_capture(capturers: Sequence[Capturer], response: Response, chain: RedirectChain) -> Capture:
    for capturer in capturers:
        if capture := await capturer.capture(response, chain):
            return capture
    raise AssertionError("the last capturer takes every response")


class FileCapturer:
    """Takes whatever is no HTML as it came."""

    def __init__(self, secrets: CrawlSecrets, pool: ProcessPool, options: Options) -> None:
        self._secrets = secrets
        self._pool = pool
        self._limit = options.max_file_size

    async def capture(self, response: Response, chain: RedirectChain) -> Capture | None:
        if response.is_html:
            return None
        file = await chain.fetch_undecoded(self._limit) if extract.was_unpacked(response) else response
        main = await self._pool.run(extract.from_file, urls.crawl_key(chain.url), file, self._secrets.redactor())
        return Capture(chain.url, response, main, inputs=(response,))


class StaticCapturer:
    """Takes a page as the server sent it, unless a browser would change it."""

    def __init__(self, secrets: CrawlSecrets, pool: ProcessPool, options: Options) -> None:
        self._secrets = secrets
        self._pool = pool
        self._options = options

    async def capture(self, response: Response, chain: RedirectChain) -> Capture | None:
        if self._options.render == "always" or self._options.needs_browser:
            return None
        job = (Kind.PAGE, urls.crawl_key(chain.url), response, self._options.render, self._secrets.redactor(response))
        parts, warnings = await self._pool.run(extract.from_source, *job)
        if not parts:
            return None
        return Capture(
            chain.url, response, parts[0], tuple(parts[1:]), (response,), warnings=tuple(warnings), trace=Trace()
        )


class BrowserCapturer:
    """Shows a page in the browser, and takes what is then on screen."""

    def __init__(
        self,
        browser: Callable[[], "BrowserPool"],
        new_handler: Callable[..., RequestHandler],
        new_log: Callable[[], InputLog] | None,
        fetcher: Fetcher,
        secrets: CrawlSecrets,
        pool: ProcessPool,
    ) -> None:
        self._browser = browser
        self._new_handler = new_handler
        self._new_log = new_log
        self._fetcher = fetcher
        self._secrets = secrets
        self._pool = pool

    async def capture(self, response: Response, chain: RedirectChain) -> Capture:
        url, log = chain.url, self._new_log() if self._new_log else None
        snapshot, load = await self._render(url, response, chain, log)
        if load.refused and not load.downloads:
            check_worth_saving(snapshot.html, url, load.refused, chain)
        if snapshot.is_cut_short and outline(snapshot.html).is_empty:
            raise first_failure(load.failed) or Failed("the page showed nothing in time")
        capture = await self._extract(response, snapshot, load)
        return replace(capture, trace=log.trace(snapshot)) if log else capture

    async def capture_in_app(self, response: Response, chain: RedirectChain, shell: str, home: str) -> Capture | None:
        """Through the router of the app that starts at `home`. None if the page has to be loaded in full."""
        log = self._new_log() if self._new_log else None
        new_handler = partial(self._new_handler, response, chain, chain.url, log=log)
        attempts = Attempts(new_handler)
        if not (snapshot := await self._browser().render_in_app(chain.url, shell, home, new_handler(), attempts.start)):
            return None
        trace = log.trace(snapshot) if log else None
        capture = await self._extract(response, snapshot, attempts.last.finish(False, snapshot))
        needs_full_load = (capture.failure or attempts.last.held_up) and not chain.hops.has_failed_write
        return None if needs_full_load else replace(capture, trace=trace)

    async def _extract(self, response: Response, snapshot: Snapshot, load: PageLoad) -> Capture:
        start = response.body.read(0, _DOCTYPE_WITHIN).decode("utf-8-sig", errors="replace")
        snapshot = replace(snapshot, html=with_doctype_as_in(start, snapshot.html))
        redactor = self._secrets.redactor(response, load.json)
        main, *assets = await self._pool.run(
            extract.from_snapshot, Kind.PAGE, urls.crawl_key(load.url), snapshot, redactor
        )
        failed, warnings = load.failed, (*load.warnings, *snapshot.warnings)
        if failed or warnings:  # they name the URLs that its scripts asked for
            hide = (await self._pool.run(redactor.for_page, snapshot.html, load.url)).hide
            failed = tuple(replace(each, url=hide(each.url)) for each in failed)
            warnings = tuple((reason, hide(detail)) for reason, detail in warnings)
        capture = Capture(load.url, response, main, tuple(assets), load.inputs, failed, warnings, load.downloads)
        return replace(capture, move=snapshot.move, seconds=snapshot.seconds)

    async def _render(
        self, url: str, response: Response, chain: RedirectChain, log: InputLog | None
    ) -> tuple[Snapshot, PageLoad]:
        attempts = Attempts(partial(self._new_handler, response, chain, url, log=log))
        try:
            snapshot = await self._browser().render(url, attempts.start)
            # If the page went without something, wait for the site. A write in doubt must not be sent again, though.
            if (held_up := attempts.last.held_up) and not chain.hops.has_failed_write:
                await self._fetcher.outages(held_up).wait()
                await self._fetcher.host(held_up).sit_out_pause()
                snapshot = await self._browser().render(url, attempts.start)
        except Failed as error:
            raise attempts.last.refused or error from None
        return snapshot, attempts.last.finish(snapshot.is_cut_short, snapshot)
