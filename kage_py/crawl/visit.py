"""One frontier entry, from its URL to a page with its links. Nothing is saved here."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from kage_py import urls
from kage_py.capture import extract
from kage_py.capture.capturers import Capturer, first_capture
from kage_py.capture.redact import CrawlSecrets
from kage_py.capture.refresh import check_worth_saving, refresh_of, says_more
from kage_py.concurrency import ProcessPool
from kage_py.crawl.linked_files import LinkedFiles
from kage_py.download.downloader import AssetDownloader, RedirectChain
from kage_py.errors import UrlError, isolate_errors
from kage_py.guards import traps
from kage_py.guards.unsafe_links import UnsafeLinks
from kage_py.options import Options
from kage_py.policy.scope import Scope
from kage_py.reasons import Action
from kage_py.records import AssetRef, Entry, Kind, Request, Response, Role
from kage_py.records.http import DOCUMENT_LIMIT, referer
from kage_py.records.visit import Capture, Extracted, Page, VisitResult
from kage_py.redaction.redactor import REPLACED
from kage_py.rewrite.discover import links_in_page, links_in_script

_MOST_FRAMES = 100  # that the browser did not show us, in one page
_MOST_PICTURES, _MOST_SCRIPTS = 30, 20  # that are fetched for the sake of one page
_HAS_CODE = re.compile(rb"<script|\son\w+\s*=|javascript:", re.IGNORECASE)


class Visitor:
    def __init__(
        self,
        new_chain: Callable[[Entry], RedirectChain],
        capturers: Sequence[Capturer],
        assets: AssetDownloader,
        linked_files: LinkedFiles | None,
        unsafe_links: UnsafeLinks,
        secrets: CrawlSecrets,
        scope: Scope,
        pool: ProcessPool,
        options: Options,
        compares_pictures: bool,
    ) -> None:
        self._new_chain = new_chain
        self._capturers = capturers
        self._assets = assets
        self._linked_files = linked_files
        self._unsafe_links = unsafe_links
        self._secrets = secrets
        self._scope = scope
        self._pool = pool
        self._options = options
        self._compares_pictures = compares_pictures

    async def visit(self, entry: Entry) -> VisitResult:
        chain = self._new_chain(entry)
        try:
            with isolate_errors(), self._secrets.remembering():
                return VisitResult(entry, chain.hops, await self._read(chain))
        except UrlError as error:
            return VisitResult(entry, chain.hops, error.with_traceback(None))

    async def is_served(self, entry: Entry) -> bool:
        """Whether the site answers without an error. The page is not read."""
        with suppress(UrlError), isolate_errors(), self._secrets.remembering():
            return (await self._new_chain(entry).follow(entry.url)).ok
        return False

    async def _read(self, chain: RedirectChain) -> Page:
        """The way of a page."""
        response = await chain.follow(chain.entry.url)
        capture = await self._capture(response, chain)
        capture = await self._follow_refreshes(capture, chain)
        capture = await self._with_frames(capture)
        capture = self._linked_files.adopt(capture) if self._linked_files else capture
        capture = self._learn_secrets(capture)
        capture = await self._with_ambiguous_pictures(capture)
        return self._with_links(capture, await self._script_links(chain.hops.last))

    async def _capture(self, response: Response, chain: RedirectChain) -> Capture:
        return await first_capture(self._capturers, response, chain)

    async def _follow_refreshes(self, capture: Capture, chain: RedirectChain) -> Capture:
        while (refresh := refresh_of(capture)) and urls.crawl_key(refresh.target) != urls.crawl_key(capture.url):
            as_link = replace(capture, targets=(*capture.targets, refresh.target))
            if not refresh.is_redirect:
                return as_link
            try:
                following = await self._capture(await chain.follow(refresh.target), chain)
            except UrlError as refusal:
                check_worth_saving(capture.main.html, capture.url, refusal, chain)
                break
            if following.is_file and says_more(capture.main.html, refresh.target, capture.url):
                return as_link  # a page that starts a download
            capture = following
        return capture

    async def _with_frames(self, capture: Capture) -> Capture:
        """Frames that the browser did not show us are documents too, and their links are the page's."""
        parts, tried = list(capture.parts), set[str]()
        for asset in (asset for part in parts for asset in part.parsed.needs.values()):  # `parts` grows meanwhile
            if asset.role is not Role.FRAME or not urls.is_web(asset.url) or asset.key in tried:
                continue
            if len(tried) >= _MOST_FRAMES:
                capture = capture.with_warning("too many frames", f"over {_MOST_FRAMES} in one page")
                break
            tried.add(asset.key)
            with suppress(UrlError):  # the asset queue meets the same error, and reports it
                if (response := await self._assets.fetch(asset, asset.url)).is_html:
                    job = (Kind.ASSET, asset.key, response, self._options.render, self._secrets.redactor(response))
                    parts += (await self._pool.run(extract.from_source, *job))[0]
        return replace(capture, assets=tuple(parts[1:]))

    def _learn_secrets(self, capture: Capture) -> Capture:
        self._secrets.learn({token for part in capture.parts for token in part.issued})
        return capture.with_warning(REPLACED) if any(part.parsed.showed_secret for part in capture.parts) else capture

    async def _with_ambiguous_pictures(self, capture: Capture) -> Capture:
        """An id in a picture's query may name the picture or only defeat a cache. The trap detector needs its bytes."""

        async def fetch(asset: AssetRef) -> Extracted | None:
            with suppress(UrlError):  # the asset queue meets the same error, and reports it
                response = await self._assets.fetch(asset, asset.url)
                return await self._pool.run(extract.from_asset, asset, response, self._secrets.redactor())
            return None

        if not self._compares_pictures or not (pictures := traps.ambiguous_pictures(capture)):
            return capture
        fetched = await asyncio.gather(*map(fetch, pictures[:_MOST_PICTURES]))
        return replace(capture, assets=(*capture.assets, *filter(None, fetched)))

    async def _script_links(self, source: Response | None) -> list[str]:
        """--script-links: the addresses that a page's scripts name."""
        mode = self._options.script_links
        if mode == "none" or not (source and source.ok and source.is_html and _HAS_CODE.search(source.body.read())):
            return []
        found, scripts, base = await self._pool.run(links_in_page, source)
        own = [url for url in scripts if urls.is_web(url) and self._scope.is_first_party(url)]
        for url in own[:_MOST_SCRIPTS] if mode == "all" else ():
            with suppress(UrlError):
                script = await self._assets.get(Request(url, headers=referer(source.url, url)), DOCUMENT_LIMIT)
                found += await self._pool.run(links_in_script, script, base)
        return list(map(self._secrets.mask_url, found))

    def _with_links(self, capture: Capture, guesses: list[str]) -> Page:
        links, nofollow, actions = _keyed(capture.targets), set[str](), dict[str, Action]()
        for parsed in (document.parsed for document in capture.documents):
            actions |= self._unsafe_links.note_page(parsed)
            nofollow -= parsed.links.keys() - parsed.nofollow
            nofollow |= parsed.nofollow - links.keys()
            links |= parsed.links
        new = {
            key: url
            for key, url in _keyed(guesses).items()
            if key not in links and not any(key in part.parsed.needs for part in capture.parts)
        }
        return Page(capture, links | new, nofollow, actions, list(new))


def _keyed(addresses: Sequence[str]) -> dict[str, str]:
    return {urls.crawl_key(url): url for url in addresses}
