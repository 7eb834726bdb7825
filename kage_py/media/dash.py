"""Reads DASH manifests.

The Python parsers for them only turn the XML into objects, and leave inheritance and templates to their caller.
"""

import math
import re
from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

from isodate import parse_duration

from kage_py.errors import Unavailable
from kage_py.media.streams import (
    LIVE,
    MOST_SEGMENTS,
    PROTECTED,
    UNREADABLE,
    Segment,
    Track,
    Variant,
    preference,
    resolve,
)
from kage_py.records import Response
from kage_py.rewrite.xml import Element, parse_xml

_ROOT = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|<\?.*?\?>|<!--.*?-->)*+<(?:\w+:)?MPD\b", re.DOTALL)
_FIELD = re.compile(r"\$(\w*)(?:%0(\d{1,2})d)?\$")
_SUBTITLES = re.compile(r"text|ttml|stpp|wvtt")
_MOST_QUALITIES = 20


class _Representation(NamedTuple):
    element: Element
    seconds: float  # of its period

    @property
    def levels(self) -> list[Element]:
        """Itself, its adaptation set, its period and the manifest. It inherits from them in this order."""
        return [self.element, *self.element.iterancestors()]

    @property
    def bandwidth(self) -> int:
        return int(self.get("bandwidth") or 0)

    @property
    def kind(self) -> str:
        kind = self.get("contentType") or self.get("mimeType").partition("/")[0]
        return "text" if _SUBTITLES.search(kind + self.get("mimeType") + self.get("codecs")) else kind

    def get(self, name: str) -> str:
        return _inherited(self.levels, name)

    def find(self, tag: str) -> list[Element]:
        """The first such child at each level."""
        return [found for level in self.levels if (found := level.find(f"{{*}}{tag}")) is not None]


def is_manifest(start: bytes) -> bool:
    return _ROOT.match(start) is not None


def variants(response: Response) -> list[Variant]:
    """Best first."""
    manifest = parse_xml(response.body.read())
    if manifest.get("type") == "dynamic":
        raise Unavailable(LIVE)
    try:
        periods = list(_periods(manifest))
        ladders = [_ladder(period) for period in periods]
        lacks_tracks = any(map(_has_other_tracks, periods))
        steps = range(min(max(map(len, ladders)), _MOST_QUALITIES))
        choices = ([ladder[min(step, len(ladder) - 1)] for ladder in ladders] for step in steps)
        return [_variant(choice, response.url, lacks_tracks) for choice in choices]
    except (ValueError, LookupError, ArithmeticError) as error:
        raise Unavailable(UNREADABLE, "its manifest is malformed") from error


def _periods(manifest: Element) -> Iterator[list[_Representation]]:
    periods, start = manifest.findall("{*}Period"), 0.0
    ends = [*(each.get("start") for each in periods[1:]), manifest.get("mediaPresentationDuration")]
    for period, end in zip(periods, ends, strict=True):
        start = _seconds(period.get("start")) or start
        seconds = _seconds(period.get("duration")) or max(_seconds(end) - start, 0)
        yield [_Representation(each, seconds) for each in period.iterfind("{*}AdaptationSet/{*}Representation")]
        start += seconds


def _seconds(duration: str | None) -> float:
    return float(parse_duration(duration).total_seconds()) if duration else 0


def _ladder(period: list[_Representation]) -> list[list[_Representation]]:
    """What can be played together, best first: each quality of the pictures, with the main sound."""
    # An essential property marks what no ordinary player may choose, such as the stills for fast forward.
    playable = [each for each in period if each.kind in ("video", "audio") and not _is_for_trick_play(each)]
    clear = [each for each in playable if not each.find("ContentProtection")]
    if {each.kind for each in clear} != {each.kind for each in playable}:
        raise Unavailable(PROTECTED)
    sounds = [each for each in clear if each.kind == "audio"]
    main = max(sounds, key=lambda each: any(role.get("value") == "main" for role in each.find("Role")), default=None)
    clear.sort(key=lambda each: preference(each.get("codecs"), each.bandwidth))
    sounds = [each for each in clear if main and each.kind == "audio" and each.get("lang") == main.get("lang")]
    return [[each, *sounds[:1]] for each in clear if each.kind == "video"] or [[each] for each in sounds]


def _is_for_trick_play(representation: _Representation) -> bool:
    return "trickmode" in _inherited(representation.find("EssentialProperty"), "schemeIdUri")


def _has_other_tracks(period: list[_Representation]) -> bool:
    languages = {each.get("lang") for each in period if each.kind == "audio"}
    return len(languages) > 1 or any(each.kind == "text" for each in period)


def _variant(periods: list[list[_Representation]], url: str, lacks_tracks: bool) -> Variant:
    return Variant(
        tuple(tuple(_track(each, url) for each in period) for period in periods),
        sum(period[0].seconds for period in periods),
        max(sum(each.bandwidth for each in period) for period in periods),
        periods[0][0].kind == "video",
        lacks_tracks,
    )


def _track(representation: _Representation, base: str) -> Track:
    for element in reversed(representation.find("BaseURL")):
        base = resolve(element.text or "", base)
    if lists := representation.find("SegmentList"):
        segments = _listed(lists, base)
    elif templates := representation.find("SegmentTemplate"):
        segments = _templated(templates, representation, base)
    else:
        return (Segment(base),)  # SegmentBase only indexes one whole file
    track = tuple(islice(segments, MOST_SEGMENTS + 1))
    if not 0 < len(track) <= MOST_SEGMENTS:
        raise Unavailable(UNREADABLE, f"over {MOST_SEGMENTS:,} segments" if track else "it has no segments")
    return track


def _listed(lists: list[Element], base: str) -> Iterator[Segment]:
    yield from _initialisation(lists, base)
    for entry in _children(lists, "SegmentURL"):
        yield _segment(entry.get("media", ""), entry.get("mediaRange"), base)


def _initialisation(levels: list[Element], base: str) -> list[Segment]:
    return [
        _segment(each.get("sourceURL", ""), each.get("range"), base) for each in _children(levels, "Initialization")
    ]


def _segment(address: str, byte_range: str | None, base: str) -> Segment:
    first, _, last = (byte_range or "0-").partition("-")
    return Segment(resolve(address, base), int(first), int(last) - int(first) + 1 if last else -1)


def _templated(templates: list[Element], representation: _Representation, base: str) -> Iterator[Segment]:
    def filled(template: str, **more: int) -> Segment:
        values = {"": "$", "RepresentationID": representation.get("id"), "Bandwidth": representation.bandwidth, **more}
        return Segment(resolve(_FIELD.sub(lambda at: str(values[at[1]]).zfill(int(at[2] or 0)), template), base))

    header, media = _inherited(templates, "initialization"), _inherited(templates, "media")
    yield from [filled(header)] if header else _initialisation(templates, base)
    numbers = count(int(_inherited(templates, "startNumber") or 1))
    last = float(_inherited(templates, "endNumber") or math.inf)
    for number, time in zip(numbers, _start_times(templates, representation.seconds), strict=False):
        if number > last:
            return
        yield filled(media, Number=number, Time=time)


def _start_times(templates: list[Element], seconds: float) -> Iterator[int]:
    """Of each segment, in the template's own timescale."""
    time = int(_inherited(templates, "presentationTimeOffset") or 0)
    end = time + round(seconds * int(_inherited(templates, "timescale") or 1))
    if not (timeline := _children(templates, "SegmentTimeline/{*}S")):
        yield from range(time, end, int(_inherited(templates, "duration")))
        return
    time = 0
    for entry, following in zip(timeline, [*(each.get("t") for each in timeline[1:]), None], strict=True):
        time, step, repeats = int(entry.get("t", time)), int(entry.get("d", "")), int(entry.get("r", 0))
        # A negative count repeats up to the next entry, or to the end of the period.
        times = range(time, int(following or end) if repeats < 0 else time + step * (repeats + 1), step)
        yield from times
        time += step * len(times)


def _inherited(levels: list[Element], name: str) -> str:
    return next(filter(None, (level.get(name) for level in levels)), "")


def _children(levels: list[Element], path: str) -> list[Element]:
    return next(filter(None, (level.findall(f"{{*}}{path}") for level in levels)), [])
