"""Which of a page's requests got no good answer.

A long poll is meant to get none, so an endpoint that hangs is out of order only if it has answered another page. Once
one has hung often enough, pages wait for it only briefly, and one request at a time stays open to see whether it was
merely slow. If it was, the pages that went without it are visited again.
"""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import unquote, urlsplit

from cachetools import LRUCache

from kage_py import reasons, urls
from kage_py.concurrency import cancel_all
from kage_py.credentials import is_opaque
from kage_py.errors import UrlError
from kage_py.records import Request, ResourceType, Response
from kage_py.records.visit import FailedRequest

_NOT_FOR_PAGES = re.compile(r"/(?:api|graphql)\b|\.(?:json|md|txt|csv|xml)$")
_OPERATION = re.compile(rb'"operationName" ?: ?"(\w{1,80})"')
_WORD = re.compile(r"[\w-]+")
_LONGEST_ERROR, _TAIL = 10_000, 64
_BRIEF = 2.0
_SAME_HANGS, _ANY_HANGS = 2, 8  # of one request, or of any to the endpoint, before pages wait only briefly
_MOST_ENDPOINTS, _MOST_FAILURES = 2000, 200
# Stylesheets and pictures are assets, and are reported as such.
_CAN_BE_FLAWS = (ResourceType.SCRIPT, ResourceType.DATA, ResourceType.FRAME)


def fault_of(request: Request, type: ResourceType, response: Response, was_redirected: bool) -> str | None:
    """What keeps this response from being a good one."""
    if response.status >= 400:
        return reasons.http(response.status)
    if response.ok and type is ResourceType.SCRIPT and is_no_script(response):
        return reasons.NO_SCRIPT if response.body.size else "an empty script"
    if not response.ok or type is not ResourceType.DATA:
        return None
    wants_data = "json" in request.headers.get("accept") or _NOT_FOR_PAGES.search(urlsplit(request.url).path)
    if (wants_data or was_redirected) and _is_document(response):
        return "an HTML page"
    if "json" not in response.headers.mime or response.status != 200:
        return None
    return reasons.BROKEN_JSON if _is_cut_off(request, response) else _graphql_error(response)


def is_no_script(response: Response) -> bool:
    return not response.body.size or _is_document(response)


def _is_document(response: Response) -> bool:
    return response.body.read(0, 256).lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith((b"<!doctype html", b"<html"))


def _is_cut_off(request: Request, response: Response) -> bool:
    """A POST may rightly get an empty answer."""
    if not response.body.size:
        return request.method == "GET"
    first, last = response.body.read(0, 1), response.body.read(max(response.body.size - _TAIL, 0)).rstrip()[-1:]
    return first in (b"{", b"[") and last not in (b"}", b"]", b"")


def _graphql_error(response: Response) -> str | None:
    """It comes with status 200, alone or in a batch."""
    if response.body.size > _LONGEST_ERROR or b'"errors"' not in (data := response.body.read()):
        return None
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        answer = json.loads(data)
        errors = [each["errors"][0] for each in (answer if isinstance(answer, list) else [answer]) if "errors" in each]
        if any("message" in error for error in errors):
            return reasons.GRAPHQL_NO_LOGIN if b'"UNAUTHENTICATED"' in data else reasons.GRAPHQL_ERROR
    return None


def _operation(request: Request) -> str:
    """GraphQL has one address for everything, and names in the body what is asked."""
    return f" {match[1].decode()}" if (match := _OPERATION.search(request.body or b"")) else ""


@dataclass(eq=False)
class Endpoint:
    has_answered: bool = False  # a page got all that it asked of it
    is_slow: bool = False  # an answer came after a page had stopped waiting
    hung: list[str] = field(default_factory=list)  # the first requests that got no answer
    pages: list[str] = field(default_factory=list)  # the keys of the pages that took it for a long poll
    watch: asyncio.Task[Response] | None = None  # the request that stays open

    @property
    def works(self) -> bool:
        return self.has_answered or self.is_slow

    def note_hang(self, request: Request) -> None:
        if len(self.hung) < _ANY_HANGS:
            self.hung.append(_without_noise(request))

    async def ask(self, request: Request, fetch: Callable[[], Awaitable[Response]], patience: float | None) -> Response:
        """Raises TimeoutError when the page has waited long enough."""
        if patience is None or not self._seems_a_poll(request):
            async with asyncio.timeout(patience):
                return await fetch()
        brief = min(_BRIEF, patience)
        if self.watch and not self.watch.done():
            return await asyncio.wait_for(fetch(), brief)
        self.watch = watch = asyncio.create_task(asyncio.wait_for(fetch(), patience))
        watch.add_done_callback(lambda task: task.cancelled() or task.exception())  # nobody may be left to read it
        try:
            return await asyncio.wait_for(asyncio.shield(watch), brief)
        except TimeoutError:
            watch.add_done_callback(self._note_late_answer)
            raise

    def _seems_a_poll(self, request: Request) -> bool:
        if self.works or not self.hung:
            return False
        return len(self.hung) >= _ANY_HANGS or self.hung.count(_without_noise(request)) >= _SAME_HANGS

    def _note_late_answer(self, watch: asyncio.Task[Response]) -> None:
        self.is_slow |= not watch.cancelled() and not watch.exception()


class Endpoints:
    """What a crawl has learned of the endpoints that its pages ask."""

    def __init__(self) -> None:
        self._endpoints = LRUCache[str, Endpoint](_MOST_ENDPOINTS)

    def of(self, request: Request, page: str) -> Endpoint:
        return self._endpoints.setdefault(_endpoint_name(request, page), Endpoint())

    async def misled_pages(self) -> list[str]:
        """The keys of pages that were saved without the answer of an endpoint that has turned out to work."""
        for watch in self._watches():
            with suppress(TimeoutError, UrlError):
                await watch
        await asyncio.sleep(0)  # for the callbacks of the last one
        return sorted({key for each in list(self._endpoints.values()) if each.works for key in each.pages})

    async def close(self) -> None:
        await cancel_all(self._watches())

    def _watches(self) -> list[asyncio.Task[Response]]:
        return [each.watch for each in list(self._endpoints.values()) if each.watch and not each.watch.done()]


def _endpoint_name(request: Request, page: str) -> str:
    """The same for the requests by which different pages ask for their own data."""
    own, address = set(_WORD.findall(unquote(page.split("/", 3)[-1]))), urlsplit(request.url)
    path = _WORD.sub(
        lambda word: "*" if word[0] in own or re.search(r"\d", word[0]) else word[0], unquote(address.path)
    )
    names = re.sub("=[^&]*", "", address.query)
    return f"{request.method} {address.netloc}{re.sub(r'[*][*/]+', '*', path)}?{names}{_operation(request)}"


def _without_noise(request: Request) -> str:
    """Without the times and random numbers that make each poll's address new."""
    text = request.url + (request.body or b"")[:500].decode(errors="replace")
    return _WORD.sub(lambda word: "" if is_opaque(word[0]) or re.fullmatch(r"\d{10,}", word[0]) else word[0], text)


class FailureLog:
    """The failed requests of one attempt at a page."""

    def __init__(self, is_own: Callable[[str], bool]) -> None:
        self.every: list[FailedRequest] = []  # also those with the same flaw, but not those that only hung
        self._is_own = is_own
        self._failed: dict[str, FailedRequest] = {}  # one for each flaw
        self._answered: set[Endpoint] = set()
        self._timed_out: dict[Endpoint, FailedRequest] = {}
        self._pending: dict[Endpoint, FailedRequest] = {}  # still under way when the page was read

    def add(self, request: Request, type: ResourceType, reason: str, *, is_outage: bool) -> None:
        failed = self._describe(request, type, reason, is_outage)
        if type in _CAN_BE_FLAWS and (len(self._failed) < _MOST_FAILURES or failed.failure):
            self._failed.setdefault(str(failed.flaw), failed)
            self.every += [failed] * (len(self.every) < _MOST_FAILURES)

    def add_answer(self, endpoint: Endpoint) -> None:
        self._answered.add(endpoint)

    def add_silence(self, endpoint: Endpoint, request: Request, type: ResourceType, *, is_pending: bool) -> None:
        if type in _CAN_BE_FLAWS:
            failed = self._describe(request, type, reasons.NO_ANSWER, is_outage=False)
            (self._pending if is_pending else self._timed_out)[endpoint] = failed

    def add_seen_by_page(self, unparsed: list[str], unopened: list[str], is_waiting: Callable[[], bool]) -> None:
        """JSON that it could not read, and WebSockets. One may be closed to every visitor, like a long poll."""
        known = {each.url for each in self._failed.values()}
        for url in _web_addresses(unparsed):
            if url not in known:
                self.add(Request(url), ResourceType.DATA, reasons.BROKEN_JSON, is_outage=False)
        for url in _web_addresses("http" + each.removeprefix("ws") for each in unopened):
            self.add(Request(url), ResourceType.DATA, reasons.NO_ANSWER, is_outage=is_waiting())

    def close(self, page: str, is_cut_short: bool, is_waiting: Callable[[], bool]) -> tuple[FailedRequest, ...]:
        """All of them. `is_waiting` tells whether the page is empty, or says that it is loading."""
        silent = (self._pending if is_cut_short else {}) | self._timed_out
        for endpoint in self._answered - silent.keys() - self._pending.keys():
            endpoint.has_answered = True
        for endpoint, failed in silent.items():
            is_outage = failed.type is ResourceType.SCRIPT or endpoint.has_answered or (failed.is_own and is_waiting())
            if not endpoint.has_answered:
                endpoint.pages.append(urls.crawl_key(page))
            self._failed.setdefault(str(failed.flaw), replace(failed, is_outage=is_outage))
        return tuple(self._failed[flaw] for flaw in sorted(self._failed))

    def _describe(self, request: Request, type: ResourceType, reason: str, is_outage: bool) -> FailedRequest:
        return FailedRequest(
            request.url, type, reason, _operation(request), self._is_own(request.url), is_outage, request.method
        )


def _web_addresses(texts: Iterable[str]) -> list[str]:
    return [url for text in texts if (url := urls.absolute(text, "about:blank")) and urls.is_web(url)]
