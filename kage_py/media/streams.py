"""What HLS and DASH have in common: a stream has variants, and each variant is played from segments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kage_py import urls
from kage_py.errors import Unavailable

MOST_SEGMENTS = 100_000  # in one track
LIVE = "a live stream cannot be saved; its player links to the live page"
PROTECTED = "a stream with DRM cannot be saved; its player links to the live page"
UNREADABLE = "a stream could not be read; its player links to the live page"

_RARELY_PLAYED = ("hvc1", "hev1", "dvh1", "dvhe", "ac-3", "ec-3", "ac-4", "dts")  # only with certain hardware
_PEAK_TO_AVERAGE = 2  # a manifest states the peak bit rate


class Encryption(NamedTuple):
    """HLS's AES-128, whose key is an ordinary file. It is no DRM."""

    key_url: str
    iv: bytes


class Segment(NamedTuple):
    url: str
    start: int = 0
    length: int = -1  # to the end of the file
    encryption: Encryption | None = None


Track = tuple[Segment, ...]  # pictures, sound or both; in this order its segments make a file
Period = tuple[Track, ...]  # tracks that play together; the timestamps of the next period start anew


@dataclass(frozen=True, slots=True)
class Variant:
    """One quality of a stream."""

    periods: tuple[Period, ...]
    seconds: float
    bandwidth: int = 0  # in bits a second, if the manifest tells
    has_video: bool = True
    lacks_tracks: bool = False  # the stream also has subtitles, or sound in other languages

    @property
    def tracks(self) -> list[Track]:
        return [track for period in self.periods for track in period]


def preference(codecs: str, bandwidth: int) -> tuple[bool, int]:
    """Sorts what every browser plays first, and then the highest quality."""
    return any(codec in codecs.lower() for codec in _RARELY_PLAYED), -bandwidth


def worth_trying(variants: Sequence[Variant], limit: int) -> list[Variant]:
    """Those that should fit in `limit` bytes, or else the smallest if it might."""

    def size(variant: Variant) -> float:
        return variant.bandwidth * variant.seconds / 8

    fitting = [each for each in variants if not limit or size(each) <= limit]
    return fitting or [each for each in sorted(variants, key=size)[:1] if size(each) <= limit * _PEAK_TO_AVERAGE]


def resolve(address: str, base: str) -> str:
    url = urls.absolute(address.strip(), base)
    if not url or not urls.is_web(url):
        raise Unavailable(UNREADABLE, "it names something other than a web address")
    return urls.without_fragment(url)
