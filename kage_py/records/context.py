"""What a browser knows about a request besides its headers: who asks, for what, and with which cookies."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from kage_py import mimes, sites, urls

OPAQUE = "null"  # the origin of a sandboxed frame or a data: URL


class SameSite(IntEnum):
    """For a cookie, its attribute. For a request, the strictest cookies that go with it."""

    OMIT = 0  # a request without credentials
    NONE = 1
    LAX = 2
    STRICT = 3


@dataclass(frozen=True, slots=True)
class Context:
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
        return not all(sites.is_same_site(each, origin) for each in self.frames)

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
