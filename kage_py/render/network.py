"""Answers the requests of one page, and knows when none that matters is left.

`PageNetwork._answer` is the way of a request. The rest of the module holds its special cases and its bookkeeping.
"""

import asyncio
import re
import time
from base64 import b64decode
from collections.abc import Iterator, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Protocol

from playwright.async_api import BrowserContext, Error, Frame, Page, WebSocketRoute
from playwright.async_api import Request as PlaywrightRequest

from kage_py import urls
from kage_py.concurrency import BackgroundTasks, cancel_all, race
from kage_py.errors import Skipped, Stalled, TooLarge, UrlError
from kage_py.records import Headers, Request, ResourceType, Response
from kage_py.records.http import OPAQUE
from kage_py.render.gate import PressGate, only_reads
from kage_py.render.interception import MarkerCookies, PausedRequest, RequestBuilder
from kage_py.render.scripts import standalone_script

_RESOURCE_TYPES = {
    "Document": ResourceType.FRAME,
    "Script": ResourceType.SCRIPT,
    "Stylesheet": ResourceType.STYLE,
    "Image": ResourceType.PICTURE,
    "Font": ResourceType.PICTURE,
    "Media": ResourceType.MEDIA,
    "TextTrack": ResourceType.PICTURE,
}
# The copy has no use for these, and a crawl should not be counted as a visitor.
_NEVER_SENT = ("Ping", "CSPViolationReport", "Prefetch", "Manifest")
# These would make the browser act on its own.
_DROPPED_HEADERS = (
    *("transfer-encoding", "refresh", "alt-svc", "strict-transport-security"),
    *("report-to", "nel", "speculation-rules", "clear-site-data"),
)
# These describe a transfer that is over. Only answers to scripts keep them, since a script may read them.
_TRANSFER_HEADERS = ("content-encoding", "content-length", "content-disposition")
_BLANK_GIF = b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
_LARGEST_BODY = 50_000_000  # that fits in one message to the browser
_MEDIA_RANGE_BYTES = 2**21
_MEDIA_WAIT_SECONDS = 1.0
_SLOW_SECONDS = 0.1
_LOAD_EVENT_SECONDS = 3.0  # how long to wait for a request that the page announced and never mentions again
_HOLD_SECONDS = 1.0  # how long a slow request, which may be a long poll, holds back the answers to later ones
_CACHE_BUSTER = re.compile(rb"(?<=[=?:])(?:0\.\d{10,}|(\d{10})(?:\d{3})?\b)")
_NOW_WITHIN_SECONDS = 30
_MOST_EARLY_POLLS, _EARLY_SECONDS, _MOST_POLLS = 50, 4.0, 3


class MessageSocket(Protocol):
    async def send(self, message: str | bytes) -> None: ...

    async def receive(self) -> str | bytes | None:
        """None once the server has closed the socket."""


class Responder(Protocol):
    """The browser's only way to the network, during one attempt at a page. It refuses by raising UrlError."""

    async def __call__(self, request: Request, resource_type: ResourceType, /) -> Response: ...

    def open_socket(
        self, url: str, origin: str, protocols: Sequence[str], /
    ) -> AbstractAsyncContextManager[MessageSocket]: ...


class PageNetwork:
    def __init__(self, page: Page, responder: Responder, markers: MarkerCookies, *, ends_polls: bool) -> None:
        self.monitor = NetworkMonitor(page)
        self.served = ServedContent()
        self.server_wait = ServerWait()
        self.gate: PressGate | None = None  # once controls are being pressed
        self.has_unanswered = False  # a request for data is left pending on purpose, so the page must not wait for it
        self.is_overdue = False  # pictures are then left pending, as they would keep the page too busy to be read
        self.ended_poll = ""  # the URL of a poll that is no longer answered
        self._responder = responder
        self._markers = markers
        self._builder = RequestBuilder(markers)
        self._ends_polls = ends_polls
        self._polls = PollDetector() if ends_polls else None
        self._order = ResponseOrder()
        self._main_frame: str | None = None
        self._tasks = BackgroundTasks()
        self._crash: BaseException | None = None

    async def close(self) -> None:
        """Abandon what is unanswered, and raise the first unexpected error that answering met."""
        self.monitor.close()
        await cancel_all(self._tasks)
        if self._crash:
            raise self._crash

    def begin_page(self, responder: Responder) -> None:
        """The document stays, as a single-page app's does, and what it asks from now on belongs to another page.

        This lifts the gate, so `responder` has to refuse whatever earlier presses may still want to send.
        """
        self._responder = responder
        self.gate = None
        self._polls = PollDetector() if self._ends_polls else None

    def start_pressing(self) -> PressGate:
        self.gate, self._polls = PressGate(), None  # a tab that is opened twice repeats its request, and is no poll
        self.monitor.listen_to_page()
        return self.gate

    def on_request(self, paused: PausedRequest) -> None:
        """Start to answer a request. This does not await, so that requests are counted and ordered as they arrive."""
        if self._main_frame is None and paused.cdp_type == "Document":
            self._main_frame = paused.frame
        is_main_frame = paused.frame == self._main_frame
        paused = replace(paused, request=self._builder.build(paused, is_main_frame))
        url, resource_type = paused.request.url, _resource_type(paused, is_main_frame)
        if self._main_frame:  # until then, requests come from the tab's previous page
            self.monitor.note_intercepted(url, is_script=resource_type is ResourceType.SCRIPT)
        repeats = self._polls.count(paused.request) if self._polls and resource_type is ResourceType.DATA else None
        if repeats and repeats.are_too_many:
            self.has_unanswered, self.ended_poll = True, url
            return
        turn = self._order.join() if resource_type in (ResourceType.SCRIPT, ResourceType.DATA) else None
        task = self._tasks.start(self._answer(paused, resource_type, turn))
        task.add_done_callback(self._note_crash)
        self.monitor.track(task, url, _MEDIA_WAIT_SECONDS if resource_type is ResourceType.MEDIA else None)
        if repeats:
            task.add_done_callback(lambda _: repeats.note_answer())
        if turn:
            task.add_done_callback(lambda _: self._order.leave(turn))

    async def _answer(self, paused: PausedRequest, resource_type: ResourceType, turn: asyncio.Event | None) -> None:
        if self._main_frame is None:
            return await paused.fail()  # it is the previous page's, and an answer might be cached for this one
        if _is_never_sent(paused):
            return await paused.fulfil(204, Headers(), b"")
        if self.gate and not self.gate.allows(paused.request, resource_type):
            return await self.gate.stop(paused, resource_type)
        try:
            with self.server_wait.counting():
                response = await self._responder(paused.request, resource_type)
        except UrlError as error:
            self.served.note_effects(paused.request, resource_type, None)
            return await self._refuse(paused, resource_type, error)
        self.served.note_effects(paused.request, resource_type, response)
        await self._markers.add(response.cookie_domains)
        if turn:
            await turn.wait()
        return await self._deliver(paused, resource_type, response)

    async def _deliver(self, paused: PausedRequest, resource_type: ResourceType, response: Response) -> None:
        if self.is_overdue and resource_type is ResourceType.PICTURE:
            return None
        self.served.set_cookies |= bool(response.headers.get("set-cookie"))
        headers = _headers_for_browser(response, resource_type)
        if resource_type is ResourceType.MEDIA and response.status == 200:
            return await _deliver_range(paused, response, headers)
        if response.body.size > _LARGEST_BODY:
            return await paused.fail("Failed")
        body = response.body.read()
        if resource_type in (ResourceType.PAGE, ResourceType.FRAME):
            self.served.add_document(paused.request.url, resource_type, response, body)
        return await paused.fulfil(response.status, headers, body, response.phrase)

    async def _refuse(self, paused: PausedRequest, resource_type: ResourceType, error: UrlError) -> None:
        """Refuse in the way that changes the page least, because its error handlers tend to rewrite it."""
        match resource_type, error:
            case ResourceType.PICTURE, _ if self.is_overdue:
                pass
            case ResourceType.PICTURE, Stalled():
                headers = Headers((("Content-Type", "image/gif"), ("Cache-Control", "no-store")))
                await paused.fulfil(200, headers, _BLANK_GIF)
            case ResourceType.DATA, Skipped() if self.gate:
                await self.gate.stop(paused, resource_type)
            case (ResourceType.PAGE, _) | (_, Skipped()):
                await paused.fail()
            case ResourceType.DATA, Stalled():
                self.has_unanswered = True
            case ResourceType.MEDIA, TooLarge():
                pass  # left pending, so that the player shows no error
            case _:
                await paused.fail("Failed")

    def _note_crash(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled():
            self._crash = self._crash or task.exception()


def _resource_type(paused: PausedRequest, is_main_frame: bool) -> ResourceType:
    if paused.cdp_type == "Document" and is_main_frame:
        return ResourceType.PAGE
    return _RESOURCE_TYPES.get(paused.cdp_type, ResourceType.DATA)


def _is_never_sent(paused: PausedRequest) -> bool:
    return paused.cdp_type in _NEVER_SENT or "prefetch" in paused.request.headers.get("sec-purpose")


def _headers_for_browser(response: Response, resource_type: ResourceType) -> Headers:
    dropped = _DROPPED_HEADERS if resource_type is ResourceType.DATA else _DROPPED_HEADERS + _TRANSFER_HEADERS
    headers = response.headers.without(*dropped)
    # An answer that was fetched without the site's credentials must not reach the next page through the tab's cache.
    return headers.plus([("Cache-Control", "no-store")]) if response.is_for_other_audience else headers


async def _deliver_range(paused: PausedRequest, response: Response, headers: Headers) -> None:
    match = re.match(r"bytes=(\d+)-", paused.request.headers.get("range"))
    start = int(match[1]) if match else 0
    data = response.body.read(start, _MEDIA_RANGE_BYTES)
    span = f"bytes {start}-{start + len(data) - 1}/{response.body.size}"
    await paused.fulfil(206 if data else 416, headers.plus([("Content-Range", span), ("Accept-Ranges", "bytes")]), data)


@dataclass(slots=True)
class ServedContent:
    """What the tab must know about the answers that it got, to read the page and to reset itself."""

    pages: int = 0  # how many documents the main frame has shown
    origins: set[str] = field(default_factory=set)  # of the documents in all frames
    set_cookies: bool = False
    has_closed_roots: bool = False  # some markup may declare a closed shadow root
    effects: set[str] = field(default_factory=set)  # the URLs of scripts and data that wrote, failed or set a cookie

    def note_effects(self, request: Request, resource_type: ResourceType, response: Response | None) -> None:
        is_plain = response and response.status < 400 and not response.headers.get("set-cookie")
        if resource_type in (ResourceType.SCRIPT, ResourceType.DATA) and not (is_plain and only_reads(request)):
            self.effects.add(request.url)

    def add_document(self, url: str, resource_type: ResourceType, response: Response, body: bytes) -> None:
        self.origins.add(urls.origin(url))
        if response.ok:
            self.pages += resource_type is ResourceType.PAGE
            self.has_closed_roots |= b"shadowrootmode" in (source := body.lower()) and b"closed" in source


class ServerWait:
    """The requests that wait for the server. Handing over an answer does not count: busy cores slow that down too."""

    def __init__(self) -> None:
        self._requests = 0
        self._since = self._earlier_seconds = 0.0

    @property
    def seconds(self) -> float:
        """For how long there has been at least one."""
        return self._earlier_seconds + (time.monotonic() - self._since if self._requests else 0.0)

    @property
    def slow_requests(self) -> int:
        """How many there are, if the page has been kept waiting for a while."""
        return self._requests if time.monotonic() - self._since > _SLOW_SECONDS else 0

    @contextmanager
    def counting(self) -> Iterator[None]:
        if not self._requests:
            self._since = time.monotonic()
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1
            if not self._requests:
                self._earlier_seconds += time.monotonic() - self._since


@dataclass(slots=True)
class _AnnouncedLoad:
    is_script: bool
    awaited_since: float | None = None


class NetworkMonitor:
    """Tracks the requests that a page is waiting for.

    Interception hears of a request through another process, and on a busy machine that can be after the page has
    reported that it is settled. Playwright's request events share a channel with that report, so they are never late.
    But they are slow, and only an import() cannot be seen from inside the page. So we listen to them only once a script
    is requested that is not in the tab's cache, or when the tab asks us to.
    """

    def __init__(self, page: Page) -> None:
        self.request_count = 0
        self.missed_script = False  # a script was requested that the last `is_quiet_since` could not know of
        self._page = page
        self._is_listening = False
        self._answering: dict[asyncio.Task[None], str] = {}  # with the URL of each
        self._idle = asyncio.Event()
        self._idle.set()
        self._announced: dict[str, _AnnouncedLoad] = {}  # by URL
        self._intercepted: set[str] = set()

    @property
    def pending_url(self) -> str:
        return next(iter(self._answering.values()), "")

    async def wait_until_idle(self) -> None:
        await self._idle.wait()

    def is_quiet_since(self, request_count: int) -> bool:
        """Whether no request has come since that count, none is on its way to us, and no script to the page."""
        if self._answering or self.request_count != request_count:
            return False
        self.missed_script = False
        now = time.monotonic()
        for url, load in list(self._announced.items()):
            load.awaited_since = load.awaited_since or now
            if (url in self._intercepted and not load.is_script) or now - load.awaited_since > _LOAD_EVENT_SECONDS:
                del self._announced[url]
        return not self._announced

    def track(self, answer: asyncio.Task[None], url: str, timeout: float | None) -> None:
        """Count the network as busy until `answer` is done, or for `timeout` seconds."""
        self.request_count += 1
        self._answering[answer] = url
        self._idle.clear()
        answer.add_done_callback(self._untrack)
        if timeout:
            asyncio.get_running_loop().call_later(timeout, self._untrack, answer)

    def _untrack(self, answer: asyncio.Task[None]) -> None:
        self._answering.pop(answer, None)
        if not self._answering:
            self._idle.set()

    def note_intercepted(self, url: str, *, is_script: bool) -> None:
        self._intercepted.add(url := urls.without_fragment(url))
        if is_script:  # it gets no event of its own if it was requested just before we began to listen
            self.missed_script |= not self._is_listening
            self._announced[url] = _AnnouncedLoad(is_script)
            self.listen_to_page()

    def listen_to_page(self) -> None:
        if not self._is_listening:
            self._is_listening = True
            self._page.on("request", self._on_load_start)
            self._page.on("requestfinished", self._on_load_end)
            self._page.on("requestfailed", self._on_load_end)

    def close(self) -> None:
        if self._is_listening:
            self._page.remove_listener("request", self._on_load_start)
            self._page.remove_listener("requestfinished", self._on_load_end)
            self._page.remove_listener("requestfailed", self._on_load_end)

    def _on_load_start(self, request: PlaywrightRequest) -> None:
        if urls.is_web(request.url):
            self._announced[urls.without_fragment(request.url)] = _AnnouncedLoad(request.resource_type == "script")

    def _on_load_end(self, request: PlaywrightRequest) -> None:
        self._announced.pop(urls.without_fragment(request.url), None)


class ResponseOrder:
    """Delivers scripts and data in the order of their requests, so that a copy does not depend on which came first."""

    def __init__(self) -> None:
        self._turns: dict[asyncio.Event, asyncio.TimerHandle] = {}  # oldest first, each with the timer that ends it

    def join(self) -> asyncio.Event:
        """Returns an event that is set once all earlier requests have left."""
        turn = asyncio.Event()
        if not self._turns:
            turn.set()
        self._turns[turn] = asyncio.get_running_loop().call_later(_HOLD_SECONDS, self.leave, turn)
        return turn

    def leave(self, turn: asyncio.Event) -> None:
        turn.set()  # if its time is up, so is that of all before it
        if timer := self._turns.pop(turn, None):
            timer.cancel()
        if self._turns:
            next(iter(self._turns)).set()


@dataclass(slots=True)
class _Repeats:
    since: float
    count: int = 0
    is_answered: bool = True  # since it was last counted

    @property
    def are_too_many(self) -> bool:
        return self.count > (_MOST_POLLS if time.monotonic() - self.since > _EARLY_SECONDS else _MOST_EARLY_POLLS)

    def note_answer(self) -> None:
        self.is_answered = True


class PollDetector:
    """Finds requests that a page repeats without end, and that would keep it from settling."""

    def __init__(self) -> None:
        self._repeats: dict[bytes, _Repeats] = {}

    def count(self, request: Request) -> _Repeats:
        """Only a repeat after an answer counts: many widgets that ask for the same thing at once are not polling."""
        key = _CACHE_BUSTER.sub(_drop_cache_buster, f"{request.method} {request.url}".encode() + (request.body or b""))
        repeats = self._repeats.setdefault(key, _Repeats(time.monotonic()))
        repeats.count += repeats.is_answered
        repeats.is_answered = False
        return repeats


def _drop_cache_buster(number: re.Match[bytes]) -> bytes:
    """A random fraction or the current time does not make a request a new one. Any other number may be an id."""
    return number[0] if number[1] and abs(int(number[1]) - time.time()) > _NOW_WITHIN_SECONDS else b""


# WebSockets.


_ABNORMAL_CLOSURE = 1006


class WebSocketRelay:
    """Relays a page's WebSockets through its responder.

    This is for a browser that cannot open them as the user asked: a remote one, or with a login, proxy or TLS options.
    """

    def __init__(self) -> None:
        self._target: tuple[Page, Responder] | None = None
        self._relays = BackgroundTasks()

    async def install(self, context: BrowserContext) -> None:
        await context.route_web_socket(lambda _: True, self._accept)
        await context.add_init_script(standalone_script("socket_origin"))

    def start(self, page: Page, responder: Responder) -> None:
        self._target = page, responder

    async def stop(self) -> None:
        self._target = None
        await cancel_all(self._relays)

    async def _accept(self, route: WebSocketRoute) -> None:
        """The page sees its socket open when this returns."""
        if self._target:
            opened = asyncio.Event()
            relay = self._relays.start(_relay(route, *self._target, opened))
            relay.add_done_callback(lambda _: opened.set())
            await opened.wait()


async def _relay(route: WebSocketRoute, page: Page, responder: Responder, opened: asyncio.Event) -> None:
    outgoing: asyncio.Queue[str | bytes | None] = asyncio.Queue()
    route.on_message(outgoing.put_nowait)
    route.on_close(lambda *_: outgoing.put_nowait(None))
    code = 1000
    try:
        origin = await _requesting_origin(page, route.url)
        async with responder.open_socket(route.url, origin, route.protocols) as socket:
            opened.set()
            await _pump(route, socket, outgoing)
    except UrlError:
        code = _ABNORMAL_CLOSURE
    with suppress(Error):
        await route.close(code=code)


async def _pump(route: WebSocketRoute, socket: MessageSocket, outgoing: asyncio.Queue[str | bytes | None]) -> None:
    async def up() -> None:
        while (message := await outgoing.get()) is not None:
            await socket.send(message)

    async def down() -> None:
        while (message := await socket.receive()) is not None:
            route.send(message)

    await race(up(), down())


async def _requesting_origin(page: Page, url: str) -> str:
    for frame in (each for each in page.frames if each.url):
        with suppress(Error):
            if origin := await frame.evaluate("url => window[Symbol.for('kage.claim')]?.(url)", url):
                is_framed = origin == urls.origin(page.url) and _is_inside_other_origin(frame, origin)
                return OPAQUE if is_framed else str(origin)
    return OPAQUE


def _is_inside_other_origin(frame: Frame, origin: str) -> bool:
    """A page of the site that is framed by a third party gets no more rights than that party."""
    parent = frame.parent_frame
    return parent is not None and (
        (urls.is_web(parent.url) and urls.origin(parent.url) != origin) or _is_inside_other_origin(parent, origin)
    )
