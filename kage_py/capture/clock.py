"""Until when the capture of a page that read the wall clock may hold.

Most pages read it only to measure durations. These signs show one that may compare it with a date or display it.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache

from kage_py.records import Body, Request, ResourceType
from kage_py.records.crawl import PageReads

_DAY = 86_400
_YEAR = 365 * _DAY
_LONGEST = 7 * _DAY  # bounds the harm where a page uses the clock in a way that no sign shows
_LONGEST_VISIT = 600
_EARLIEST, _FURTHEST = 1.1e9, 10 * _YEAR  # 1e9 is a common constant, and so is 2**31
# Ten digits or more, as in 1798761600000 and 1_798_761_600, or what a minifier makes of that: 17987616e5.
_NUMBER = re.compile(rb"[12](?:(?<![\d.].)(?:_?\d){9,18}(?!\d)|(?<![\w.].)\.?\d{1,12}e\+?\d\d?(?!\w))")
_CODE = re.compile(rb"<code\b(?:[^<]++|<(?!/?code\b))*+</code>")


def expiry(
    reads: PageReads,
    content: Sequence[Body],
    scripts: Sequence[Body],
    sent: Sequence[tuple[ResourceType, Request]],
    now: float,
) -> float:
    """`content` is the capture with its sources and data. 0 if it holds only for the present."""
    today = now // _DAY * _DAY  # for the caches below
    if reads.uses_calendar or any(_is_dated(body, today) for body in content):
        return 0
    for type, request in sent:
        for moment, _ in _times(request.url.encode() + b" " + (request.body or b""), now):
            # A file often has the time of its last change in its address.
            if type is ResourceType.DATA or abs(moment - now) < _LONGEST_VISIT:
                return 0
    for moment, is_in_seconds in (each for script in scripts for each in _scan(script, today)):
        # The 32-bit constants of hash functions look like times in seconds, so those count only if they are close.
        if abs(moment - now) < (30 * _DAY if is_in_seconds else 5 * _YEAR):
            return 0
    return min(now + _LONGEST, _year_end(now)) if reads.uses_year else now + _LONGEST


def _year_end(now: float) -> float:
    """In local time or in UTC, whichever is first. A page that was begun a moment ago may have seen the old year."""
    began = now - _LONGEST_VISIT
    return min(
        datetime(datetime.fromtimestamp(began, zone).year + 1, 1, 1, tzinfo=zone).timestamp() for zone in (None, UTC)
    )


@lru_cache(maxsize=256)  # pages may share their data, such as a search index
def _is_dated(body: Body, today: float) -> bool:
    """A past time in a code sample, as in a line of a log, is only text."""
    text = body.read()
    moments = [moment for moment, _ in _times(text, today)]
    return bool(moments) and (max(moments) > today or any(_times(_CODE.sub(_only_tags, text), today)))


def _only_tags(code: re.Match[bytes]) -> bytes:
    return b"".join(re.findall(rb"<[^<>]*>", code[0]))


@lru_cache(maxsize=256)  # most pages of a site load the same scripts
def _scan(body: Body, today: float) -> tuple[tuple[float, bool], ...]:
    return tuple(set(_times(body.read(), today)))


def _times(text: bytes, now: float) -> Iterator[tuple[float, bool]]:
    """The numbers that may be Unix times, in seconds, and whether each was written in seconds."""
    for match in _NUMBER.finditer(text):
        for unit in (1, 1e3, 1e6, 1e9):
            if _EARLIEST < (moment := float(match[0]) / unit) < now + _FURTHEST:
                yield moment, unit == 1
