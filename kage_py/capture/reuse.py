"""Keeps the capture of a page whose inputs have not changed, in place of rendering or parsing it again."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cachetools import LRUCache

from kage_py import urls
from kage_py.capture import clock
from kage_py.capture.capturers import Capturer, first_capture
from kage_py.capture.inputs import Input, InputCheck, InputLog, LatestAnswers, inputs_of, outcome_of
from kage_py.capture.redact import CrawlSecrets
from kage_py.capture.request_handler import RequestHandler
from kage_py.concurrency import ProcessPool
from kage_py.download.cache import is_jsonp
from kage_py.download.downloader import RedirectChain
from kage_py.net.logins import Logins
from kage_py.options import DECLARATIONS, Options
from kage_py.reasons import Cause, Reason, cause_of
from kage_py.records import Body, Resource, ResourceType, Response
from kage_py.records.crawl import PageReads
from kage_py.records.visit import Capture, Extracted, FailedRequest, Trace
from kage_py.render.executables import installed_version
from kage_py.store.cache import ResultCache, fingerprint
from kage_py.store.resources import Resources
from kage_py.store.store import Store

if TYPE_CHECKING:
    from kage_py.render.pool import BrowserPool

_MOST_SAMPLES = 1024
_HOLDS_CONTENT = (ResourceType.PAGE, ResourceType.FRAME, ResourceType.DATA)


def may_reuse(options: Options) -> bool:
    """The state cannot tell one login's answers from another's, and a --page-script may do anything."""
    return not (options.has_login or options.page_script or options.headful)


@dataclass(frozen=True, slots=True)
class Group:
    """Pages that use the clock and their workers alike. An update renders the first, to judge the others by it."""

    clock_sites: frozenset[str] = frozenset()
    conversations: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Rendering:
    """What a capture depends on if a browser made it."""

    browser: str
    inputs: list[Input]
    read_headers: frozenset[str]
    group: Group
    expires: float
    is_in_app: bool  # a later check may have shown it to be wrong, and then it was taken out of the store


@dataclass(frozen=True, slots=True)
class CaptureRecord:
    source: str  # a fingerprint of the page's response, and of the options
    rendering: Rendering | None
    url: str
    parts: tuple[Extracted, ...]
    failed: tuple[FailedRequest, ...]
    warnings: tuple[tuple[str, str], ...]
    causes: dict[str, int]  # of the reasons in those two

    def restore(self, response: Response, inputs: tuple[Response, ...]) -> Capture:
        def reason(text: str) -> Reason:
            return Reason(text, Cause(self.causes.get(text, 0)))

        failed = tuple(replace(each, reason=reason(each.reason)) for each in self.failed)
        warnings = tuple((reason(text), detail) for text, detail in self.warnings)
        main, *assets = self.parts
        capture = Capture(self.url, response, main, tuple(assets), inputs, failed, warnings)
        return replace(capture, is_reused=self.rendering is not None)


def drop_old_captures(cache: ResultCache, store: Store) -> None:
    def is_known(url: str) -> bool:
        key = urls.crawl_key(url)
        return bool(store.frontier.state(key) or store.resources.get(key, is_asset=False))

    cache.drop_unless(CaptureRecord, is_known)


class EarlierCaptures:
    """The records of captures, and what this crawl has found out about them."""

    def __init__(
        self,
        cache: ResultCache,
        resources: Resources,
        browser: Callable[[], "BrowserPool"],
        logins: Logins,
        secrets: CrawlSecrets,
        pool: ProcessPool,
        options: Options,
    ) -> None:
        # For each group: did its first page, rendered again, come out as before?
        self.samples = LRUCache[Group, asyncio.Future[bool]](_MOST_SAMPLES)
        self._cache, self._answers, self._browser = cache, LatestAnswers(cache, options.tabs), browser
        self._logins, self._secrets, self._pool, self._options = logins, secrets, pool, options
        shaping = [getattr(options, name) for name, declared in DECLARATIONS.items() if declared.shapes_crawl]
        self._settings = fingerprint(shaping, time.tzname)
        self._resources, self._check = resources, InputCheck()
        self._version: str | None = None
        self._asking_version = asyncio.Lock()

    def new_log(self) -> InputLog:
        return InputLog(self._answers, self._logins)

    async def unchanged(
        self, url: str, response: Response, new_handler: Callable[[], RequestHandler]
    ) -> tuple[Capture, Group] | None:
        """The earlier capture if all its inputs hold, with the page's group."""
        record = None if self._logins.is_logged_in else self._cache.get(CaptureRecord, url)
        if not record or record.source != self._source(response) or any(map(self._secrets.may_touch, record.parts)):
            return None
        if not (rendering := record.rendering):
            return record.restore(response, (response,)), Group()
        if rendering.expires <= time.time() or rendering.browser != await self._browser_version():
            return None
        if rendering.is_in_app and not self._is_stored(record.parts[0].resource):
            return None
        if not await self._check.holds(rendering.inputs, rendering.read_headers, handler := new_handler()):
            return None
        return record.restore(response, handler.finish(is_cut_short=False).inputs), rendering.group

    def _is_stored(self, page: Resource) -> bool:
        stored = self._resources.get(page.key, is_asset=False)
        return stored is not None and stored.body.digest == page.body.digest

    async def keep(self, url: str, capture: Capture) -> None:
        if record := await self._record(capture):
            self._cache.put(url, record)
        else:
            self._cache.drop(CaptureRecord, url)

    async def _record(self, capture: Capture) -> CaptureRecord | None:
        trace = capture.trace
        if (
            not trace
            or capture.failure
            or self._logins.is_logged_in
            or any(map(self._secrets.may_touch, capture.parts))
        ):
            return None
        rendering = None
        if trace.reads and not (rendering := await self._rendering(capture, trace, trace.reads)):
            return None
        reasons = (*(each.reason for each in capture.failed), *(reason for reason, _ in capture.warnings))
        causes = {str(reason): int(cause_of(reason)) for reason in reasons}
        source = self._source(capture.response)
        return CaptureRecord(source, rendering, capture.url, capture.parts, capture.failed, capture.warnings, causes)

    async def _rendering(self, capture: Capture, trace: Trace, reads: PageReads) -> Rendering | None:
        if (inputs := inputs_of(trace, capture.url)) is None:
            return None
        if self._secrets.are_in(each.request for each in inputs):
            return None
        expires = await self._expiry(capture, trace, reads, inputs) if reads.clock_sites else math.inf
        if expires <= time.time():
            return None
        browser = await self._browser_version()
        group = Group(reads.clock_sites, reads.conversations)
        return Rendering(browser, inputs, reads.headers, group, expires, capture.move is not None)

    async def _expiry(self, capture: Capture, trace: Trace, reads: PageReads, inputs: list[Input]) -> float:
        content = [capture.response.body, *(each.resource.body for each in capture.documents)]
        scripts: list[Body] = []
        for answer in trace.answers:
            if not (response := answer.response):
                continue
            if answer.type in _HOLDS_CONTENT or (answer.type is ResourceType.SCRIPT and _is_data(response)):
                content.append(response.body)
            elif answer.type is ResourceType.SCRIPT:
                scripts.append(response.body)
        sent = [(each.type, each.request) for each in inputs]
        return await self._pool.run(clock.expiry, reads, content, scripts, sent, time.time())

    def _source(self, response: Response) -> str:
        return fingerprint(self._settings, response.url, outcome_of(response))

    async def _browser_version(self) -> str:
        """One of our own is not started for this, since an update may have no page to render."""
        async with self._asking_version:
            if self._version is None and self._options.browser:
                self._version = " ".join(sorted({*await self._browser().versions()}))
            elif self._version is None:
                self._version = await asyncio.to_thread(installed_version, self._options)
            return self._version


def _is_data(script: Response) -> bool:
    return is_jsonp(script) or "json" in script.headers.mime


class ReusingCapturer:
    """Gives the earlier capture where that still holds. Else it leaves the page to `capturers`, and keeps theirs."""

    def __init__(
        self, earlier: EarlierCaptures, capturers: Sequence[Capturer], new_handler: Callable[..., RequestHandler]
    ) -> None:
        self._earlier = earlier
        self._capturers = capturers
        self._new_handler = new_handler

    async def capture(self, response: Response, chain: RedirectChain) -> Capture:
        return replace(await self._capture(response, chain), trace=None)

    async def _capture(self, response: Response, chain: RedirectChain) -> Capture:
        found = await self._earlier.unchanged(
            chain.url, response, lambda: self._new_handler(response, chain, chain.url)
        )
        if not found:
            return await self._capture_anew(response, chain)
        kept, group = found
        if group == Group():
            return kept
        if (sample := self._earlier.samples.get(group)) is None:
            return await self._take_sample(kept, group, chain)
        return kept if await asyncio.shield(sample) else await self._capture_anew(response, chain)

    async def _take_sample(self, kept: Capture, group: Group, chain: RedirectChain) -> Capture:
        sample = self._earlier.samples[group] = asyncio.get_running_loop().create_future()
        is_same = False
        try:
            capture = await self._capture_anew(kept.response, chain)
            is_same = [each.resource for each in capture.parts] == [each.resource for each in kept.parts]
            reads = capture.trace.reads if capture.trace else None
            is_same &= group.conversations == (reads.conversations if reads else frozenset())
        finally:
            sample.set_result(is_same)
        return capture

    async def _capture_anew(self, response: Response, chain: RedirectChain) -> Capture:
        url = chain.url  # the page may move the chain on
        capture = await first_capture(self._capturers, response, chain)
        await self._earlier.keep(url, capture)
        return capture
