"""One HTTP transfer: no redirects, no cookies, and a second try only if libcurl will not read the answer."""

import asyncio
import math
import re
from contextlib import aclosing
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from curl_cffi import AsyncCurl, Curl, CurlECode, CurlError, CurlHttpVersion, CurlOpt
from curl_cffi.curl import CURL_WRITEFUNC_ERROR

from kage_py import reasons, urls
from kage_py.errors import Failed, NoTls, TooLarge, TooSlow, UrlError
from kage_py.net import lenient
from kage_py.net.connections import PROXY_LOGIN, Connector, Route, perform, translate
from kage_py.quantities import format_size
from kage_py.records import HTML_TYPES, Headers, Request
from kage_py.records.http import DOCUMENT_LIMIT

_IN_MEMORY = 2**20
_EVENT_STREAMS = ("text/event-stream", "multipart/x-mixed-replace")
_STREAM_PAUSE = 0.3  # an event stream is cut when it pauses this long
_STREAM_SPAN = 3.0  # or after this long
_UNSIZED_TIMEOUTS = 4  # a body of unknown length may take this many times --timeout
_HEADWAY = 2**20  # for each this many bytes, where a size limit will end it
_SIZED_HEADWAY = 2**18  # one of known length will end, but a trickle could take days


@dataclass(slots=True)
class RawResponse:
    """A response as it came off the wire, its body decoded and spooled. The receiver closes `body`."""

    body: IO[bytes]
    sent: Headers
    status: int = 0
    status_line: str = ""
    headers: Headers = field(default_factory=Headers)
    size: int = 0

    @property
    def phrase(self) -> str:
        return "".join(self.status_line.split(maxsplit=2)[2:]).encode(errors="replace").decode()


@dataclass(frozen=True, slots=True)
class PartialGet(Request):
    """A request whose answer is cut after `length` bytes, unless it is a range (206)."""

    length: int = 512


@dataclass(frozen=True, slots=True)
class Download(Request):
    """A request whose body is written straight to `file`, which the sender moves or removes."""

    file: Path = field(kw_only=True)


def empty_response(request: Request, spool: Path) -> RawResponse:
    if isinstance(request, Download):
        return RawResponse(request.file.open("w+b"), request.headers)
    return RawResponse(SpooledTemporaryFile(_IN_MEMORY, dir=str(spool)), request.headers)


class _Receiver:
    """Collects one answer, and stops the transfer when the body is too large or will not end."""

    def __init__(
        self, request: Request, answer: RawResponse, limit: int, connections: Connector, deadline: asyncio.Timeout
    ) -> None:
        self.answer = answer
        self.refusal: UrlError | None = None
        self.is_event_stream = False
        self.is_cut = False
        self._peek = request.length if isinstance(request, PartialGet) else 0
        self._is_whole = not self._peek and request.method != "HEAD"
        self._limit = limit if self._is_whole else 0
        self._documents = () if isinstance(request, Download) else HTML_TYPES
        self._timeout = connections.timeout
        self._allowance = math.ceil(connections.max_rate * connections.timeout)  # under --max-rate
        self._deadline = deadline
        self._fields: list[tuple[str, str]] = []
        self._clock = asyncio.get_running_loop().time
        self._began = 0.0
        self._headway = 0  # so many more bytes put off the deadline
        self.is_sized = False

    def header(self, raw: bytes) -> int:
        line = raw.decode(errors="surrogateescape").rstrip("\r\n")
        if match := re.match(r"HTTP/[\d.]+ +(\d{3})", line, re.IGNORECASE):
            self.answer.status, self.answer.status_line, self._fields = int(match[1]), line.strip(), []
        elif ":" in line:
            name, _, value = line.partition(":")
            # Stray bytes matter in a Location, where a browser escapes them.
            value = re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", value)
            self._fields.append((name.strip().encode(errors="replace").decode(), value.strip()))
        elif not line and self.answer.status >= 200:
            self.answer.headers = Headers(self._fields)
            self._judge_head()
        return CURL_WRITEFUNC_ERROR if self.refusal else len(raw)

    def _judge_head(self) -> None:
        headers = self.answer.headers
        length = headers.get("content-length")
        self._began = self._clock()
        self.is_event_stream = headers.mime in _EVENT_STREAMS
        if self._is_whole and (headers.mime in self._documents or self.answer.status >= 300):
            self._limit = DOCUMENT_LIMIT
        if self.is_event_stream:
            self._wait_until(self._began + _STREAM_SPAN / 2)
        elif headers.get("icy-name") or headers.get("icy-br"):
            self.refusal = TooLarge(reasons.ENDLESS)
        elif length.isdecimal() and len(length) < 19:
            self._check_size(int(length))
            self.is_sized, self._headway = True, min(_SIZED_HEADWAY, self._allowance or _SIZED_HEADWAY)
            self._wait_until(self._began + self._timeout * _UNSIZED_TIMEOUTS)
        else:
            playing = headers.mime.startswith(("audio/", "video/"))
            self._headway = _HEADWAY if self._limit and not playing else 0
            self._wait_until(self._began + self._timeout * (1 if playing else _UNSIZED_TIMEOUTS))

    def chunk(self, data: bytes) -> int:
        if self._peek and self.answer.status != 206 and self.answer.size + len(data) > self._peek:
            self.answer.size += self.answer.body.write(data[: self._peek - self.answer.size])
            self.is_cut = True
            return CURL_WRITEFUNC_ERROR
        self.answer.size += len(data)
        self._check_size(self.answer.size)
        if self.refusal:
            return CURL_WRITEFUNC_ERROR
        if self.is_event_stream:
            self._wait_until(min(self._clock() + _STREAM_PAUSE, self._began + _STREAM_SPAN))
        elif self._headway and self.answer.size % self._headway < len(data):
            self._wait_until(self._clock() + self._timeout * _UNSIZED_TIMEOUTS)
        return self.answer.body.write(data)

    def has_all(self, error: CurlError) -> bool:
        """Whether libcurl objects only to what came, or did not come, after the body."""
        headers = self.answer.headers
        if self.refusal or not headers:
            return False
        if error.code == CurlECode.WRITE_ERROR:  # bytes after a compressed stream, unless they are another stream
            return bool(headers.get("content-encoding")) and "Failed writing received data" in str(error)
        is_unframed = not self.is_sized and not headers.get("transfer-encoding")
        return is_unframed and self.answer.status_line.startswith("HTTP/1") and "closed abruptly" in str(error)

    def _check_size(self, size: int) -> None:
        if self._limit and size > self._limit:
            self.refusal = TooLarge(reasons.TOO_LARGE, f"over {format_size(self._limit)}")

    def _wait_until(self, moment: float) -> None:
        if not self._deadline.expired():
            self._deadline.reschedule(moment)


class _Way(IntEnum):
    """How a server is spoken to. The later ones ask less of it."""

    USUAL = 0
    HTTP1 = 1  # its HTTP/2 is broken, most often by a header that a proxy should have dropped
    LENIENT = 2


class _Refused(Exception):
    """The answer cannot be read as it was asked for, and may be in another `way`."""

    def __init__(self, way: _Way, error: UrlError) -> None:
        self.way, self.error = way, error


class HttpClient:
    def __init__(self, connections: Connector, spool: Path) -> None:
        self._connections = connections
        self._spool = spool
        self._multi = AsyncCurl()
        # By origin, so that a server is not asked for everything twice, and by whether the method is safe.
        self._ways: dict[tuple[str, bool], _Way] = {}

    async def close(self) -> None:
        await self._multi.close()  # type: ignore[no-untyped-call]

    async def send(self, request: Request, route: Route, limit: int) -> RawResponse:
        """Transfer `request`. `limit` caps the decoded size of a body other than HTML; 0 is no cap."""
        origin = urls.origin(request.url)
        way = max(self._ways.get((origin, is_safe), _Way.USUAL) for is_safe in (True, request.is_safe))
        tried = set()
        while True:
            tried.add(way)
            try:
                answer = await self._transfer(request, route, limit, way)
            except _Refused as refusal:
                if refusal.way in tried or (refusal.way is _Way.LENIENT and not route.takes_streams):
                    raise refusal.error from None
                way = refusal.way
                if not request.is_safe:
                    self._ways[origin, False] = way  # for the next one, since this one has been sent
                    raise refusal.error from None
            else:
                if way:
                    self._ways[origin, request.is_safe] = way
                return answer

    async def shake_hands(self, url: str, route: Route, timeout: float) -> None:
        """Connect and negotiate TLS without sending a request."""
        curl = self._connections.handle(url, route)
        curl.setopt(CurlOpt.CONNECT_ONLY, 1)
        curl.setopt(CurlOpt.CONNECTTIMEOUT_MS, int(timeout * 1000))
        try:
            await perform(self._multi, curl)
        except CurlError as error:
            silent = error.code == CurlECode.OPERATION_TIMEDOUT
            raise NoTls("timed out") if silent else translate(error) from None

    async def _transfer(self, request: Request, route: Route, limit: int, way: _Way) -> RawResponse:
        answer = empty_response(request, self._spool)
        deadline = asyncio.timeout(None)
        receiver = _Receiver(request, answer, limit, self._connections, deadline)
        try:
            async with deadline:
                if way is _Way.LENIENT:
                    await self._read_leniently(request, route, receiver)
                else:
                    await self._read(request, route, receiver, way)
        except BaseException as error:
            if (
                receiver.is_event_stream
                if isinstance(error, TimeoutError)
                else isinstance(error, CurlError) and receiver.is_cut
            ):
                return answer
            answer.body.close()
            if isinstance(error, TimeoutError):
                raise (TooSlow("timed out") if receiver.is_sized else TooLarge(reasons.ENDLESS)) from None
            if isinstance(error, CurlError):
                raise receiver.refusal or _explained(error, answer) from None
            if isinstance(error, lenient.Undecodable):
                raise _Refused(_Way.USUAL, error) from None
            raise
        if answer.status == 407 and route.proxy:
            answer.body.close()
            raise Failed(PROXY_LOGIN)
        return answer

    async def _read(self, request: Request, route: Route, receiver: _Receiver, way: _Way) -> None:
        curl = self._connections.handle(request.url, route)
        _describe(curl, request)
        if way is _Way.HTTP1:
            curl.setopt(CurlOpt.HTTP_VERSION, CurlHttpVersion.V1_1)
        curl.setopt(CurlOpt.HTTP_CONTENT_DECODING, int(request.decode))
        curl.setopt(CurlOpt.HEADERFUNCTION, receiver.header)
        curl.setopt(CurlOpt.WRITEFUNCTION, receiver.chunk)
        try:
            await perform(self._multi, curl)
        except CurlError as error:
            if not receiver.has_all(error):
                raise

    async def _read_leniently(self, request: Request, route: Route, receiver: _Receiver) -> None:
        async with aclosing(lenient.exchange(self._connections, request, route)) as pieces:
            for line in (*(await anext(pieces)).split(b"\n"), b""):
                receiver.header(line)
            while not (receiver.refusal or receiver.is_cut) and (piece := await anext(pieces, None)) is not None:
                receiver.chunk(piece)
        if receiver.refusal:
            raise receiver.refusal


def _explained(error: CurlError, answer: RawResponse) -> Exception:
    if error.code == CurlECode.OPERATION_TIMEDOUT and answer.size:
        return TooSlow("timed out")
    if error.code in (CurlECode.HTTP2, CurlECode.HTTP2_STREAM):
        return _Refused(_Way.HTTP1, translate(error))
    return _Refused(_Way.LENIENT, translate(error)) if error.code in lenient.REFUSALS else translate(error)


def _describe(curl: Curl, request: Request) -> None:
    if request.method == "HEAD":
        curl.setopt(CurlOpt.NOBODY, 1)
    elif request.method != "GET":
        curl.setopt(CurlOpt.CUSTOMREQUEST, request.method)
        if request.body or request.method in ("POST", "PUT"):
            curl.setopt(CurlOpt.POSTFIELDS, request.body or b"")
            curl.setopt(CurlOpt.POSTFIELDSIZE, len(request.body or b""))
    if not request.is_safe:  # libcurl sends a request again if a reused connection closes without an answer
        curl.setopt(CurlOpt.FRESH_CONNECT, 1)
        curl.setopt(CurlOpt.FORBID_REUSE, 1)
    curl.setopt(CurlOpt.ACCEPT_ENCODING, "" if request.decode else "identity")
    lines = [f"{name}: {value}" if value else f"{name};" for name, value in request.headers]
    lines += [f"{name}:" for name in ("Expect", "Content-Type") if not request.headers.all(name.lower())]  # curl's own
    curl.setopt(CurlOpt.HTTPHEADER, [line.encode(errors="replace") for line in lines])
