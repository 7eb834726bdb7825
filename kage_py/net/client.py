"""One HTTP transfer, without redirects or cookies. It is repeated only if libcurl cannot read the response."""

import asyncio
import math
import re
import time
from contextlib import aclosing
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from curl_cffi import Curl, CurlECode, CurlError, CurlHttpVersion, CurlOpt
from curl_cffi.curl import CURL_WRITEFUNC_ERROR

from kage_py import reasons, urls
from kage_py.errors import Failed, NoTls, TooLarge, TooSlow, Transient, UrlError
from kage_py.net import lenient
from kage_py.net.connections import PROXY_LOGIN, Connector, Route, connection_pool, perform, translate
from kage_py.quantities import format_size
from kage_py.records import HTML_TYPES, Headers, Request
from kage_py.records.http import DOCUMENT_LIMIT

_IN_MEMORY = 2**20
_STATUS_LINE = re.compile(r"HTTP/[\d.]+ +(\d{3})", re.IGNORECASE)
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_EVENT_STREAMS = ("text/event-stream", "multipart/x-mixed-replace")
_STREAM_PAUSE = 0.3  # an event stream is cut when it pauses this long
_STREAM_SPAN = 3.0  # or after this long
# A body may take this many times --timeout for each step of its bytes. Otherwise a trickle could go on for days.
_UNSIZED_TIMEOUTS = 4
_SIZED_STEP = 2**18
_UNSIZED_STEP = 2**20  # only under a size limit; without one, the whole body is a single step


@dataclass(slots=True)
class RawResponse:
    """A response as it came off the wire, its body decoded and spooled. The receiver closes `body`."""

    body: IO[bytes]
    sent: Headers
    status: int = 0
    status_line: str = ""
    headers: Headers = field(default_factory=Headers)
    size: int = 0
    head_at: float = 0.0  # when the headers arrived, by time.monotonic

    @property
    def phrase(self) -> str:
        return "".join(self.status_line.split(maxsplit=2)[2:]).encode(errors="replace").decode()


@dataclass(frozen=True, slots=True)
class PartialGet(Request):
    """A request whose response is cut after `length` bytes, unless it is a range (206)."""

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
    """Collects one response, and stops the transfer when the body is too large or will not end."""

    def __init__(
        self, request: Request, response: RawResponse, limit: int, connector: Connector, deadline: asyncio.Timeout
    ) -> None:
        self.response = response
        self.rejection: UrlError | None = None
        self.is_event_stream = False
        self.is_cut = False
        self._cut_at = request.length if isinstance(request, PartialGet) else 0
        self._is_whole = not self._cut_at and request.method != "HEAD"
        self._limit = limit if self._is_whole else 0
        self._documents = () if isinstance(request, Download) else HTML_TYPES
        self._timeout = connector.timeout
        self._allowance = math.ceil(connector.max_rate * connector.timeout)  # bytes in one --timeout at --max-rate
        self._deadline = deadline
        self._fields: list[tuple[str, str]] = []
        self._clock = asyncio.get_running_loop().time
        self._began = 0.0
        self._step = 0  # the deadline restarts after each this many bytes
        self.is_sized = False

    def on_header(self, raw: bytes) -> int:
        line = raw.decode(errors="surrogateescape").rstrip("\r\n")
        if match := _STATUS_LINE.match(line):
            self.response.status, self.response.status_line, self._fields = int(match[1]), line.strip(), []
        elif ":" in line:
            name, _, value = line.partition(":")
            # Stray bytes matter in a Location, where a browser escapes them.
            value = _STRAY_BYTE.sub(lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", value)
            self._fields.append((name.strip().encode(errors="replace").decode(), value.strip()))
        elif not line and self.response.status >= 200:
            self.response.headers, self.response.head_at = Headers(self._fields), time.monotonic()
            self._check_headers()
        return CURL_WRITEFUNC_ERROR if self.rejection else len(raw)

    def _check_headers(self) -> None:
        headers = self.response.headers
        length = headers.get("content-length")
        self._began = self._clock()
        self.is_event_stream = headers.mime in _EVENT_STREAMS
        if self._is_whole and (headers.mime in self._documents or self.response.status >= 300):
            self._limit = DOCUMENT_LIMIT
        if self.is_event_stream:
            self._set_deadline(self._began + _STREAM_SPAN / 2)
        elif headers.get("icy-name") or headers.get("icy-br"):
            self.rejection = TooLarge(reasons.ENDLESS)
        elif length.isdecimal() and len(length) < 19:
            self._check_size(int(length))
            self.is_sized, self._step = True, min(_SIZED_STEP, self._allowance or _SIZED_STEP)
            self._set_deadline(self._began + self._timeout * _UNSIZED_TIMEOUTS)
        else:
            playing = headers.mime.startswith(("audio/", "video/"))
            self._step = _UNSIZED_STEP if self._limit and not playing else 0
            self._set_deadline(self._began + self._timeout * (1 if playing else _UNSIZED_TIMEOUTS))

    def on_data(self, data: bytes) -> int:
        if self._cut_at and self.response.status != 206 and self.response.size + len(data) > self._cut_at:
            self.response.size += self.response.body.write(data[: self._cut_at - self.response.size])
            self.is_cut = True
            return CURL_WRITEFUNC_ERROR
        self.response.size += len(data)
        self._check_size(self.response.size)
        if self.rejection:
            return CURL_WRITEFUNC_ERROR
        if self.is_event_stream:
            self._set_deadline(min(self._clock() + _STREAM_PAUSE, self._began + _STREAM_SPAN))
        elif self._step and self.response.size % self._step < len(data):
            self._set_deadline(self._clock() + self._timeout * _UNSIZED_TIMEOUTS)
        return self.response.body.write(data)

    def is_complete(self, error: CurlError) -> bool:
        """Whether the whole body arrived, and libcurl's error is only about how the response ended."""
        headers = self.response.headers
        if self.rejection or not headers:
            return False
        if error.code == CurlECode.WRITE_ERROR:  # bytes after a compressed stream, unless they are another stream
            return bool(headers.get("content-encoding")) and "Failed writing received data" in str(error)
        is_unframed = not self.is_sized and not headers.get("transfer-encoding")
        return is_unframed and self.response.status_line.startswith("HTTP/1") and "closed abruptly" in str(error)

    def _check_size(self, size: int) -> None:
        if self._limit and size > self._limit:
            self.rejection = TooLarge(reasons.TOO_LARGE, f"over {format_size(self._limit)}")

    def _set_deadline(self, moment: float) -> None:
        if not self._deadline.expired():
            self._deadline.reschedule(moment)


class _Protocol(IntEnum):
    """How we talk to a server. Each tolerates more faults than the one before."""

    DEFAULT = 0
    HTTP1 = 1  # its HTTP/2 is broken, most often by a header that a proxy should have dropped
    LENIENT = 2


class _TryOtherProtocol(Exception):
    """The response could not be read. If `protocol` cannot be tried either, `error` is raised."""

    def __init__(self, protocol: _Protocol, error: UrlError) -> None:
        self.protocol, self.error = protocol, error


class HttpClient:
    def __init__(self, connector: Connector, spool: Path) -> None:
        self._connector = connector
        self._spool = spool
        self._multi = connection_pool()
        # What worked, by origin and by whether the method is safe, so that a server is not asked for everything twice.
        self._protocols: dict[tuple[str, bool], _Protocol] = {}

    async def close(self) -> None:
        await self._multi.close()  # type: ignore[no-untyped-call]

    async def send(
        self, request: Request, route: Route, limit: int, broken: list[RawResponse] | None = None
    ) -> RawResponse:
        """Transfer `request`. `limit` caps the decoded size of a body other than HTML; 0 is no cap.

        If the transfer breaks, what did arrive is added to `broken`, whose owner then closes it.
        """
        origin = urls.origin(request.url)
        protocol = max(self._protocols.get((origin, is_safe), _Protocol.DEFAULT) for is_safe in (True, request.is_safe))
        tried = set()
        while True:
            tried.add(protocol)
            try:
                response = await self._transfer(request, route, limit, protocol, broken)
            except _TryOtherProtocol as retry:
                if retry.protocol in tried or (retry.protocol is _Protocol.LENIENT and not route.takes_streams):
                    raise retry.error from None
                protocol = retry.protocol
                if not request.is_safe:
                    self._protocols[origin, False] = protocol  # for later requests; this one must not go twice
                    raise retry.error from None
            else:
                if protocol:
                    self._protocols[origin, request.is_safe] = protocol
                return response

    async def handshake(self, url: str, route: Route, timeout: float) -> None:
        """Connect and negotiate TLS without sending a request."""
        curl = self._connector.handle(url, route)
        curl.setopt(CurlOpt.CONNECT_ONLY, 1)
        curl.setopt(CurlOpt.CONNECTTIMEOUT_MS, int(timeout * 1000))
        try:
            await perform(self._multi, curl)
        except CurlError as error:
            silent = error.code == CurlECode.OPERATION_TIMEDOUT
            raise NoTls("timed out") if silent else translate(error) from None

    async def _transfer(
        self, request: Request, route: Route, limit: int, protocol: _Protocol, broken: list[RawResponse] | None
    ) -> RawResponse:
        response = empty_response(request, self._spool)
        deadline = asyncio.timeout(None)
        receiver = _Receiver(request, response, limit, self._connector, deadline)
        try:
            async with deadline:
                if protocol is _Protocol.LENIENT:
                    await self._read_leniently(request, route, receiver)
                else:
                    await self._read(request, route, receiver, protocol)
        except BaseException as error:
            is_stream_over = isinstance(error, TimeoutError) and receiver.is_event_stream
            if is_stream_over or (isinstance(error, CurlError) and receiver.is_cut):
                return response
            failure = _failure(error, receiver)
            if broken is not None and isinstance(failure, Transient):
                broken.append(response)
            else:
                response.body.close()
            raise failure from None
        if response.status == 407 and route.proxy:
            response.body.close()
            raise Failed(PROXY_LOGIN)
        return response

    async def _read(self, request: Request, route: Route, receiver: _Receiver, protocol: _Protocol) -> None:
        curl = self._connector.handle(request.url, route)
        _set_request(curl, request)
        if protocol is _Protocol.HTTP1:
            curl.setopt(CurlOpt.HTTP_VERSION, CurlHttpVersion.V1_1)
        curl.setopt(CurlOpt.HTTP_CONTENT_DECODING, int(request.decode))
        curl.setopt(CurlOpt.HEADERFUNCTION, receiver.on_header)
        curl.setopt(CurlOpt.WRITEFUNCTION, receiver.on_data)
        try:
            await perform(self._multi, curl)
        except CurlError as error:
            if not receiver.is_complete(error):
                raise

    async def _read_leniently(self, request: Request, route: Route, receiver: _Receiver) -> None:
        async with aclosing(lenient.exchange(self._connector, request, route)) as pieces:
            for line in (*(await anext(pieces)).split(b"\n"), b""):
                receiver.on_header(line)
            while not (receiver.rejection or receiver.is_cut) and (piece := await anext(pieces, None)) is not None:
                receiver.on_data(piece)
        if receiver.rejection:
            raise receiver.rejection


def _set_request(curl: Curl, request: Request) -> None:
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
    # An empty value stops libcurl from adding these by itself.
    lines += [f"{name}:" for name in ("Expect", "Content-Type") if not request.headers.all(name.lower())]
    curl.setopt(CurlOpt.HTTPHEADER, [line.encode(errors="replace") for line in lines])


def _failure(error: BaseException, receiver: _Receiver) -> BaseException:
    if isinstance(error, TimeoutError):
        return TooSlow("timed out") if receiver.is_sized else TooLarge(reasons.ENDLESS)
    if isinstance(error, CurlError):
        return receiver.rejection or _translate(error, receiver.response)
    if isinstance(error, lenient.Undecodable):
        return _TryOtherProtocol(_Protocol.DEFAULT, error)
    return error


def _translate(error: CurlError, response: RawResponse) -> Exception:
    if error.code == CurlECode.OPERATION_TIMEDOUT and response.size:
        return TooSlow("timed out")
    if error.code in (CurlECode.HTTP2, CurlECode.HTTP2_STREAM):
        return _TryOtherProtocol(_Protocol.HTTP1, translate(error))
    if error.code in lenient.REFUSALS:
        return _TryOtherProtocol(_Protocol.LENIENT, translate(error))
    return translate(error)
