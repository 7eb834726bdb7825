"""The requests of one visit: answering them, and knowing when none that matters is left."""

import asyncio
import re
import time
from base64 import b64decode
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from kage_py import urls
from kage_py.errors import Skipped, Stalled, TooLarge, UrlError
from kage_py.records import Headers, Request, ResourceType, Response
from kage_py.render.contexts import Contexts
from kage_py.render.interception import Paused
from kage_py.render.loads import Loads
from kage_py.render.markers import Markers
from kage_py.render.turns import Turn

Fetch = Callable[[Request, ResourceType], Awaitable[Response]]

_USES = {
    "Document": ResourceType.FRAME,
    "Script": ResourceType.SCRIPT,
    "Stylesheet": ResourceType.STYLE,
    "Image": ResourceType.PICTURE,
    "Font": ResourceType.PICTURE,
    "Media": ResourceType.MEDIA,
    "TextTrack": ResourceType.PICTURE,
}
_UNSENT = ("Ping", "CSPViolationReport", "Prefetch", "Manifest")  # of no use to the copy, and a visit is no reader
# These would make the browser act on its own.
_WITHHELD = (
    *("transfer-encoding", "refresh", "alt-svc", "strict-transport-security"),
    *("report-to", "nel", "speculation-rules", "clear-site-data"),
)
_FOR_SCRIPTS = ("content-encoding", "content-length", "content-disposition")  # the transfer is over, but they may ask
_BLANK_GIF = b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
_LARGEST_MESSAGE = 50_000_000
_MEDIA_SLICE = 2**21
_MEDIA_PATIENCE = 1.0
_CACHE_BUSTER = re.compile(rb"(?<=[=?:])(?:0\.\d{10,}|(\d{10})(?:\d{3})?\b)")
_NOW_WITHIN = 30
_POLLS, _POLLING_SECONDS, _MOST_POLLS = 3, 4.0, 50


@dataclass(slots=True)
class _Repeats:
    since: float
    count: int = 0
    is_answered: bool = True  # since it was last counted

    @property
    def are_too_many(self) -> bool:
        return self.count > (_POLLS if time.monotonic() - self.since > _POLLING_SECONDS else _MOST_POLLS)

    def note_answer(self, _: object) -> None:
        self.is_answered = True


class Traffic:
    def __init__(self, fetch: Fetch, loads: Loads, markers: Markers) -> None:
        self.loads = loads
        self.requests = 0
        self.documents = 0  # that the main frame has shown
        self.origins: set[str] = set()  # of all documents
        self.sets_cookies = False
        self.has_closed_roots = False
        self.withholds_answers = False  # to polls, which then stay pending
        self.ends_polls = True
        self.ended_poll = ""  # the URL of one
        self.is_read_only = False  # no navigation, and nothing but GET
        self._fetch = fetch
        self._markers = markers
        self._contexts = Contexts(markers)
        self._main_frame: str | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._awaited: dict[asyncio.Task[None], str] = {}
        self._idle = asyncio.Event()
        self._idle.set()
        self._repeats: dict[bytes, _Repeats] = {}
        self._line: deque[Turn] = deque()
        self._crash: BaseException | None = None

    @property
    def is_idle(self) -> bool:
        return not self._awaited

    @property
    def awaited_url(self) -> str:
        return next(iter(self._awaited.values()), "")

    async def idle(self) -> None:
        await self._idle.wait()

    async def close(self) -> None:
        self.loads.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._crash:
            raise self._crash

    def take(self, paused: Paused) -> None:
        if self._main_frame is None and paused.resource_type == "Document":
            self._main_frame = paused.frame
        paused = replace(paused, request=self._contexts.describe(paused, self._main_frame))
        use = _USES.get(paused.resource_type, ResourceType.DATA)
        if self._main_frame:  # until then, requests are the last page's
            self.loads.intercept(paused.request.url, use is ResourceType.SCRIPT)
        if use is ResourceType.FRAME and paused.frame == self._main_frame:
            use = ResourceType.PAGE
        repeats = self._count(paused.request) if use is ResourceType.DATA and self.ends_polls else None
        if repeats and repeats.are_too_many:
            self.withholds_answers, self.ended_poll = True, paused.request.url
            return
        turn = Turn(self._line) if use in (ResourceType.SCRIPT, ResourceType.DATA) else None
        task = asyncio.create_task(self._answer(paused, use, turn))
        self.requests += 1
        self._tasks.add(task)
        self._awaited[task] = paused.request.url
        self._idle.clear()
        task.add_done_callback(self._finished)
        if repeats:
            task.add_done_callback(repeats.note_answer)
        if turn:
            task.add_done_callback(lambda _: turn.end())
        if use is ResourceType.MEDIA:
            asyncio.get_running_loop().call_later(_MEDIA_PATIENCE, self._stop_awaiting, task)

    def _count(self, request: Request) -> _Repeats:
        """A poll asks again after an answer. Many widgets that ask for one thing at once are no poll."""
        key = _CACHE_BUSTER.sub(_unless_meant, f"{request.method} {request.url}".encode() + (request.body or b""))
        repeats = self._repeats.setdefault(key, _Repeats(time.monotonic()))
        repeats.count += repeats.is_answered
        repeats.is_answered = False
        return repeats

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        self._stop_awaiting(task)
        if not task.cancelled():
            self._crash = self._crash or task.exception()

    def _stop_awaiting(self, task: asyncio.Task[None]) -> None:
        self._awaited.pop(task, None)
        if not self._awaited:
            self._idle.set()

    async def _answer(self, paused: Paused, use: ResourceType, turn: Turn | None) -> None:
        if self._main_frame is None:
            return await paused.fail()  # the last page's; any answer might be cached for this one
        if paused.resource_type in _UNSENT or "prefetch" in paused.request.headers.get("sec-purpose"):
            return await paused.fulfil(204, Headers(), b"")
        if self.is_read_only and (use is ResourceType.PAGE or paused.request.method != "GET"):
            return await paused.fail()
        try:
            response = await self._fetch(paused.request, use)
        except UrlError as error:
            self.withholds_answers |= use is ResourceType.DATA and isinstance(error, Stalled)
            return await _refuse(paused, use, error)
        await self._markers.place(response.cookie_domains)
        if turn:
            await turn.wait()
        self.sets_cookies |= bool(response.headers.get("set-cookie"))
        headers = response.headers.without(*_WITHHELD, *(() if use is ResourceType.DATA else _FOR_SCRIPTS))
        if response.is_guests:  # or the tab's cache would hand it to the next page
            headers = headers.plus([("Cache-Control", "no-store")])
        if use is ResourceType.MEDIA and response.status == 200:
            return await _answer_range(paused, response, headers)
        if response.body.size > _LARGEST_MESSAGE:
            return await paused.fail("Failed")
        body = response.body.read()
        if use in (ResourceType.PAGE, ResourceType.FRAME):
            self.origins.add(urls.origin(paused.request.url))
        if use in (ResourceType.PAGE, ResourceType.FRAME) and response.ok:
            self.documents += use is ResourceType.PAGE
            self.has_closed_roots |= b"shadowrootmode" in (source := body.lower()) and b"closed" in source
        return await paused.fulfil(response.status, headers, body, response.phrase)


def _unless_meant(number: re.Match[bytes]) -> bytes:
    """A random fraction or the present time makes no request new. Any other number may be an id."""
    return number[0] if number[1] and abs(int(number[1]) - time.time()) > _NOW_WITHIN else b""


async def _refuse(paused: Paused, use: ResourceType, error: UrlError) -> None:
    """Say no in the way that changes the page least: error handlers tend to rewrite it."""
    if use is ResourceType.PICTURE and isinstance(error, Stalled):
        await paused.fulfil(200, Headers((("Content-Type", "image/gif"), ("Cache-Control", "no-store"))), _BLANK_GIF)
    elif use is ResourceType.PAGE or isinstance(error, Skipped):
        await paused.fail()
    elif not (use is ResourceType.DATA and isinstance(error, Stalled)) and not (
        use is ResourceType.MEDIA and isinstance(error, TooLarge)
    ):
        await paused.fail("Failed")


async def _answer_range(paused: Paused, response: Response, headers: Headers) -> None:
    match = re.match(r"bytes=(\d+)-", paused.request.headers.get("range"))
    start = int(match[1]) if match else 0
    data = response.body.read(start, _MEDIA_SLICE)
    span = f"bytes {start}-{start + len(data) - 1}/{response.body.size}"
    await paused.fulfil(206 if data else 416, headers.plus([("Content-Range", span), ("Accept-Ranges", "bytes")]), data)
