"""A script, data or frame that a page asked for, and got no good answer to."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from kage_py import reasons, urls
from kage_py.credentials import is_opaque
from kage_py.errors import Failed, UrlError
from kage_py.reasons import Cause, cause_of
from kage_py.records import Request, ResourceType, Response

NO_ANSWER, NO_JSON = "no answer", "broken JSON"
_NO_LOGIN = "a GraphQL error that asks for a login"
LOGIN_ENDED = (*map(reasons.http, (401, 419, 440)), _NO_LOGIN)  # the last two statuses are Laravel's and IIS's
_NOT_FOR_PAGES = re.compile(r"/(?:api|graphql)\b|\.(?:json|md|txt|csv|xml)$")
_SERIAL = re.compile(r"(?<![\w-])(?=[\w-]*\d)[\w-]+")  # an id, a version or a token
_LONGEST_ERROR = 10_000
_TAIL = 64


@dataclass(frozen=True, slots=True)
class FailedRequest:
    url: str
    use: ResourceType
    cause: str
    operation: str
    is_own: bool
    is_outage: bool  # the server is out of order, as opposed to saying no

    @classmethod
    def of(cls, request: Request, use: ResourceType, cause: str, *, is_own: bool, is_outage: bool) -> "FailedRequest":
        return cls(request.url, use, cause, operation(request), is_own, is_outage)

    @property
    def place(self) -> str:
        """The same from run to run."""
        place = ("" if self.is_own else urls.host(self.url)) + urlsplit(self.url).path
        return _SERIAL.sub("*", place)[:200] + self.operation

    @property
    def flaw(self) -> str:
        """As a copy remembers it."""
        return f"{self.cause} at {self.place}"

    @property
    def detail(self) -> str:
        return f"{urls.without_secrets(self.url)}: {self.cause}"

    @property
    def loss(self) -> Failed | None:
        return Failed(reasons.DATA_FAILED, self.detail) if self.is_own and self.is_outage else None

    def warning(self, is_logged_in: bool) -> tuple[str, str] | None:
        """None for how sites commonly learn that a file is not there, or that nobody is logged in."""
        is_expected = Cause.GONE in cause_of(self.cause) or (self.cause in LOGIN_ENDED and not is_logged_in)
        if self.use is ResourceType.FRAME and not self.is_outage:
            return None  # the copy shows the same refusal as the live page
        if not self.is_own:
            return "saved without a script, data or frame of another site", f"{urls.origin(self.url)}: {self.cause}"
        if self.use is ResourceType.SCRIPT and Cause.GONE in cause_of(self.cause):
            return reasons.MISSING_SCRIPT, urls.without_secrets(self.url)
        return None if is_expected else ("saved without an answer that it asked for", self.detail)


def is_outage(status: int) -> bool:
    return status >= 500 or status in (408, 429)


def fault_of(request: Request, use: ResourceType, response: Response, was_redirected: bool) -> str | None:
    """What keeps this answer from being a good one."""
    if response.status >= 400:
        return reasons.http(response.status)
    if not response.ok:
        return None
    if use is ResourceType.SCRIPT and is_no_script(response):
        return "no script"
    if use is not ResourceType.DATA:
        return None
    wants_data = "json" in request.headers.get("accept") or _NOT_FOR_PAGES.search(urlsplit(request.url).path)
    if (wants_data or was_redirected) and _is_document(response):
        return "an HTML page"
    if "json" not in response.headers.mime or response.status != 200:
        return None
    return NO_JSON if _is_cut_off(request, response) else _graphql_error(response)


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
            return _NO_LOGIN if b'"UNAUTHENTICATED"' in data else "a GraphQL error"
    return None


_BRIEF = 2.0
_SAME_HANGS, _ANY_HANGS = 2, 8  # of one request, or of any to the endpoint, before pages wait only briefly
_MOST_ENDPOINTS = 2000
_OPERATION = re.compile(rb'"operationName" ?: ?"(\w{1,80})"')
_WORD = re.compile(r"[\w-]+")


def operation(request: Request) -> str:
    """GraphQL has one address for everything, and names in the body what is asked."""
    return f" {match[1].decode()}" if (match := _OPERATION.search(request.body or b"")) else ""


@dataclass(eq=False)
class Endpoint:
    answers: bool = False  # a page got all that it asked of it
    is_slow: bool = False  # an answer came after a page had stopped waiting
    hung: list[str] = field(default_factory=list)  # the first requests that got no answer
    pages: list[str] = field(default_factory=list)  # the keys of those that took it for a long poll
    watch: asyncio.Task[Response] | None = None

    @property
    def works(self) -> bool:
        return self.answers or self.is_slow

    def seems_a_poll(self, request: Request) -> bool:
        if self.works or not self.hung:
            return False
        return len(self.hung) >= _ANY_HANGS or self.hung.count(_without_noise(request)) >= _SAME_HANGS

    def note_hang(self, request: Request) -> None:
        if len(self.hung) < _ANY_HANGS:
            self.hung.append(_without_noise(request))

    async def ask(self, request: Request, fetch: Callable[[], Awaitable[Response]], patience: float | None) -> Response:
        """Raises TimeoutError when the page has waited long enough."""
        if patience is None or not self.seems_a_poll(request):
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

    def _note_late_answer(self, watch: asyncio.Task[Response]) -> None:
        self.is_slow |= not watch.cancelled() and not watch.exception()


class Endpoints:
    def __init__(self) -> None:
        self._endpoints: dict[str, Endpoint] = {}  # least recently used first

    def endpoint(self, request: Request, page: str) -> Endpoint:
        name = _endpoint_name(request, page)
        self._endpoints[name] = endpoint = self._endpoints.pop(name, None) or Endpoint()
        if len(self._endpoints) > _MOST_ENDPOINTS:
            del self._endpoints[next(iter(self._endpoints))]
        return endpoint

    async def misled_pages(self) -> list[str]:
        """Those that were saved without the answer of an endpoint that has turned out to work."""
        for watch in self._watches():
            with suppress(TimeoutError, UrlError):
                await watch
        await asyncio.sleep(0)  # for the callbacks of the last one
        return sorted({key for each in self._endpoints.values() if each.works for key in each.pages})

    async def close(self) -> None:
        for watch in self._watches():
            watch.cancel()
        await asyncio.gather(*self._watches(), return_exceptions=True)

    def _watches(self) -> Iterable[asyncio.Task[Response]]:
        return [each.watch for each in self._endpoints.values() if each.watch and not each.watch.done()]


def _endpoint_name(request: Request, page: str) -> str:
    """The same for the requests by which different pages ask for their own data."""
    own, address = set(_WORD.findall(unquote(page.split("/", 3)[-1]))), urlsplit(request.url)
    path = _WORD.sub(
        lambda word: "*" if word[0] in own or re.search(r"\d", word[0]) else word[0], unquote(address.path)
    )
    names = re.sub("=[^&]*", "", address.query)
    return f"{request.method} {address.netloc}{re.sub(r'[*][*/]+', '*', path)}?{names}{operation(request)}"


def _without_noise(request: Request) -> str:
    """Without the times and random numbers that make each poll's address new."""
    text = request.url + (request.body or b"")[:500].decode(errors="replace")
    return _WORD.sub(lambda word: "" if is_opaque(word[0]) or re.fullmatch(r"\d{10,}", word[0]) else word[0], text)
