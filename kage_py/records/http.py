"""Requests, responses and their bodies."""

import errno
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum
from functools import cached_property, lru_cache
from hashlib import file_digest, sha256
from io import FileIO
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from kage_py import mimes, urls
from kage_py.errors import DamagedState

OPAQUE = "null"  # the origin of a sandboxed frame or a data: URL


class SameSite(IntEnum):
    """For a cookie, its attribute. For a request, the strictest cookies that go with it."""

    OMIT = 0  # a request without credentials
    NONE = 1
    LAX = 2
    STRICT = 3


@dataclass(frozen=True, slots=True)
class RequestContext:
    """By default the user has typed the address."""

    destination: str = "document"  # this and `mode` are the Fetch standard's
    mode: str = "navigate"
    frames: tuple[str, ...] = ()  # the origins of the documents that ask or may do so, the top one first
    initiator: str = ""
    cookies: SameSite | None = None  # as the browser has decided, if we could tell
    hops: tuple[str, ...] = ()  # the origins that redirected it
    by_user: bool = True
    has_hints: bool = True  # workers and preflights send no client hints

    def is_cross_site(self, url: str) -> bool:
        origin = urls.origin(url)
        return not all(urls.is_same_site(each, origin) for each in self.frames)

    def same_site(self, url: str) -> SameSite:
        """Which cookies go to `url`."""
        if self.cookies is not None:
            return self.cookies
        if self.mode == "cors" and self.initiator != urls.origin(url):
            return SameSite.OMIT
        if not self.is_cross_site(url):
            return SameSite.STRICT
        return SameSite.LAX if self.destination == "document" else SameSite.NONE


def media_destination(url: str) -> str:
    return "audio" if mimes.type_of(PurePosixPath(urlsplit(url).path).suffix).startswith("audio/") else "video"


@dataclass(frozen=True, slots=True)
class Body:
    digest: str
    size: int
    path: Path
    is_fresh: bool = field(default=False, compare=False)  # it was hashed as it was stored, a moment ago

    def read(self, start: int = 0, length: int = -1) -> bytes:
        """A part has no digest. Only a crawl reads parts, and it checks the whole state before it begins."""
        with self._opened() as file:
            file.seek(start)
            data = file.read(length)
        if not self.is_fresh and not start and not 0 <= length < self.size:
            self._compare(sha256(data).hexdigest(), len(data))
        return data

    def checked_path(self) -> Path:
        """For a reader that takes a file, as of a body too large for memory."""
        with self._opened() as file:
            self._compare(file_digest(file, "sha256").hexdigest(), file.tell())
        return self.path

    def is_intact(self) -> bool:
        try:
            self.checked_path()
        except DamagedState:
            return False
        return True

    def _compare(self, digest: str, size: int) -> None:
        if digest != self.digest:
            raise self._damaged("is cut short" if size < self.size else "does not match its checksum")

    @contextmanager
    def _opened(self) -> Iterator[FileIO]:
        try:
            with self.path.open("rb", buffering=0) as file:
                yield file
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.EIO):  # the others say nothing about the body
                raise
            raise self._damaged("is missing" if error.errno == errno.ENOENT else "cannot be read") from None

    def _damaged(self, how: str) -> DamagedState:
        return DamagedState(
            f"the state has lost data: {self.path} {how}; "
            "run kage clone again, which repairs the damaged state and keeps the mirror's files"
        )


DOCUMENT_LIMIT = 50_000_000  # a body reaches the browser as one message, and those fail near 75 MiB
HTML_TYPES = ("text/html", "application/xhtml+xml")
_DOWNLOADS = (b"%PDF-", b"PK\x03\x04", b"\x1f\x8b", b"\x89PNG", b"\xff\xd8\xff")
_LISTED = re.compile(r'(?:[^,"]|"[^"]*"?)+')


class Headers(tuple[tuple[str, str], ...]):
    """Header fields in their order on the wire."""

    def get(self, name: str) -> str:
        for key, value in self:
            if key.lower() == name:
                return value
        return ""

    def all(self, name: str) -> list[str]:
        return [value for key, value in self if key.lower() == name]

    def without(self, *names: str) -> "Headers":
        return Headers([each for each in self if each[0].lower() not in names])

    def plus(self, more: Iterable[tuple[str, str]]) -> "Headers":
        """These fields, with `more` in place of any of the same name."""
        added = tuple(more)
        return Headers((*self.without(*[key.lower() for key, _ in added]), *added)) if added else self

    @property
    def mime(self) -> str:
        return self._content_type[0]

    @property
    def charset(self) -> str:
        return self._content_type[1]

    @cached_property
    def _content_type(self) -> tuple[str, str]:
        """Of several types a browser takes the last, with the last charset that was given for it."""
        mime = charset = ""
        for value in _LISTED.findall(",".join(self.all("content-type")).lower()):
            named = value.partition(";")[0].strip()
            if mime and ("/" not in named or named == "*/*"):
                continue
            given = value.partition("charset=")[2].partition(";")[0].strip("\"' ")
            mime, charset = named, given or (charset if named == mime else "")
        return mime, charset


@dataclass(frozen=True, slots=True)
class Request:
    url: str
    method: str = "GET"
    headers: Headers = field(default_factory=Headers)
    body: bytes | None = None
    decode: bool = True  # undo the Content-Encoding of the answer
    context: RequestContext = field(default_factory=RequestContext)

    @property
    def is_safe(self) -> bool:
        """Whether it may be sent again."""
        return self.method in ("GET", "HEAD", "OPTIONS")

    def redirected(self, url: str) -> "Request":
        """The next hop. Another origin is told only the origin of the referrer."""
        referrer, headers = self.headers.get("referer"), self.headers.without("referer")
        context = replace(self.context, hops=(*self.context.hops, urls.origin(self.url)))
        return replace(self, url=url, headers=headers.plus(referer(referrer, url)), context=context)


def redirect_location(status: int, headers: Headers) -> str:
    """Where a response redirects to, as the server wrote it."""
    return headers.get("location") if status in (301, 302, 303, 307, 308) else ""


def referer(referrer: str, url: str) -> Headers:
    """The header that a browser would send by default."""
    if not urls.is_web(referrer) or (referrer.startswith("https:") and url.startswith("http:")):
        return Headers()
    same_origin = urls.origin(referrer) == urls.origin(url)
    return Headers([("Referer", urls.without_fragment(referrer) if same_origin else urls.origin(referrer) + "/")])


@dataclass(frozen=True, slots=True)
class Response:
    url: str
    status: int
    headers: Headers
    body: Body
    phrase: str = ""  # that follows the status
    cookie_domains: tuple[str, ...] = ()  # all for which kage held cookies or a login when this came
    is_for_other_audience: bool = False  # it was asked for without something that the site's own pages send

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def location(self) -> str:
        return redirect_location(self.status, self.headers)

    @property
    def is_html(self) -> bool:
        """Scripts that send a download often leave the type at its default, text/html."""
        if self.headers.mime and self.headers.mime not in HTML_TYPES:
            return False
        start = self.body.read(0, 512).lstrip(b"\xef\xbb\xbf \t\r\n")
        if self.headers.mime and not self.headers.get("content-disposition").lower().startswith("attachment"):
            return not start.startswith(_DOWNLOADS)
        return start.lower().startswith((b"<!", b"<h", b"<body", b"<p"))


class ResourceType(StrEnum):
    """What the browser wants a response for."""

    PAGE = "page"
    FRAME = "frame"
    SCRIPT = "script"
    STYLE = "style"
    PICTURE = "picture"  # and fonts: they change how a page looks, not what it holds
    MEDIA = "media"
    DATA = "data"


class Priority(StrEnum):
    """How a request queues for its host."""

    AWAITED = "awaited"  # a tab or the whole crawl can do nothing without it
    PAGE = "page"
    BULK = "bulk"  # pictures and downloads


@lru_cache(maxsize=256)
def moment(text: str) -> float:
    """The time that a header names, or 0."""
    from email.utils import mktime_tz, parsedate_tz  # slow to import

    try:
        return mktime_tz(parts) if (parts := parsedate_tz(text)) else 0
    except (ValueError, OverflowError):
        return 0
