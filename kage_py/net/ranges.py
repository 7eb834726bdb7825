"""Continues a download that broke off, by asking for the rest of the same version of the file."""

import asyncio
import re
import shutil
from collections.abc import Awaitable, Callable

from kage_py.errors import TimedOut, Transient
from kage_py.net.client import Download, PartialGet, RawResponse
from kage_py.options import Options
from kage_py.records import Headers, Request
from kage_py.records.http import moment

_LEAST_HEADWAY = 2**14  # a transfer that brought this much more is continued at once, and uses up no retry
_LEAST_BEFORE_STALL = 2**18  # more, and more than --min-rate allows, so that a trickle is not continued for days
_CONTENT_RANGE = re.compile(r"bytes (\d{1,19})-(\d{1,19})/(\d{1,19})")


class ResumableTransfer:
    """Keeps what has arrived of one response over all attempts at it."""

    def __init__(self, request: Request, limit: int, options: Options) -> None:
        self._request = request
        self._limit = limit
        is_partial = isinstance(request, PartialGet) or request.headers.get("range")
        self._may_resume = options.retries > 0 and request.method == "GET" and not is_partial
        self._least_before_stall = max(_LEAST_BEFORE_STALL, 2 * options.min_rate * options.timeout)
        self._start: RawResponse | None = None  # the head, and the body so far
        self._length = 0  # of the whole body, once it is known

    def close(self) -> None:
        if self._start:
            self._start.body.close()
        self._start = None

    async def attempt(self, send: Callable[[Request, list[RawResponse]], Awaitable[RawResponse]]) -> RawResponse:
        """`send` makes one request. If the transfer breaks, it adds what did arrive to the list, and raises."""
        while True:
            had, broken = self._size, list[RawResponse]()
            try:
                response = await send(self._next_request(), broken)
            except Transient as error:
                for part in broken:
                    await self._keep(part)
                if self._size < had + (self._least_before_stall if isinstance(error, TimedOut) else _LEAST_HEADWAY):
                    raise
            else:
                if not self._start or not self._is_for_keeping(response):
                    return response
                await self._keep(response)
                if self._start and self._size < self._length and self._size < had + _LEAST_HEADWAY:
                    raise Transient("only a part was sent", response.headers.get("content-range"))
            if self._start and self._size == self._length:
                whole, self._start = self._start, None
                return whole

    @property
    def _size(self) -> int:
        return self._start.size if self._start else 0

    def _next_request(self) -> Request:
        """The rest is a plain request, so that a `Download` keeps the start of its file."""
        if not self._start:
            return self._request
        first = self._request
        rest = [("Range", f"bytes={self._size}-"), ("If-Range", _validator(self._start.headers))]
        headers = first.headers.without("if-none-match", "if-modified-since").plus(rest)
        return Request(first.url, headers=headers, decode=first.decode, context=first.context)

    def _is_for_keeping(self, response: RawResponse) -> bool:
        """False if it stands by itself. A whole file does, unless it had to be written to the file of a `Download`."""
        return response.status in (206, 412, 416) or (response.status == 200 and isinstance(self._request, Download))

    async def _keep(self, part: RawResponse) -> None:
        """Takes over its body."""
        if not self._start and self._is_resumable(part):
            stated = part.headers.get("content-length")
            self._start, self._length = part, int(stated) if stated.isdecimal() else 0
            return
        with part.body:
            if self._start and (length := self._length_by(part, self._start.headers)):
                part.body.seek(0)
                await asyncio.to_thread(shutil.copyfileobj, part.body, self._start.body)
                self._start.size, self._length = self._size + part.size, length
            elif self._start and 200 <= part.status < 500:  # the file has changed, or the server has no ranges
                self._may_resume = False
                self.close()

    def _is_resumable(self, part: RawResponse) -> bool:
        """Not if it was compressed for the transfer, since a range counts the compressed bytes."""
        has_ranges = part.headers.get("accept-ranges") != "none" and not _is_encoded(part.headers)
        return self._may_resume and part.status == 200 and has_ranges and bool(part.size and _validator(part.headers))

    def _length_by(self, part: RawResponse, first: Headers) -> int:
        """The length of the whole body, or 0 if this is not what comes next in it. Some servers ignore If-Range."""
        span = _CONTENT_RANGE.fullmatch(part.headers.get("content-range"))
        if part.status != 206 or not span or _is_encoded(part.headers):
            return 0
        start, end, length = map(int, span.groups())
        is_same = all(part.headers.get(name) in ("", first.get(name)) for name in ("etag", "last-modified"))
        is_allowed = length == self._length if self._length else not 0 < self._limit < length
        return (
            length if is_same and is_allowed and start == self._size and start + part.size <= end + 1 <= length else 0
        )


def _is_encoded(headers: Headers) -> bool:
    return headers.get("content-encoding") not in ("", "identity")


def _validator(headers: Headers) -> str:
    """One that names exact bytes: no weak tag, and no date of a file that may change again within its second."""
    tag, modified = headers.get("etag"), headers.get("last-modified")
    if tag and not tag.startswith("W/"):
        return tag
    return modified if 0 < moment(modified) < moment(headers.get("date")) else ""
