"""Where a copy differs from its live page: in its words, and in its pixels."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from io import BytesIO
from itertools import accumulate, chain
from typing import NamedTuple

from PIL import Image, ImageChops, ImageDraw

from kage_py.tools.alignment import UNSPACED, smallest_diff
from kage_py.tools.verify.report import Thumbnails, WordChange

_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
_CONTEXT, _LONGEST_QUOTE = 6, 60
_NEAR = 4  # words; only a clock's seconds change between two visits, but its day and hour differ from the copy's too


class WordEdit(NamedTuple):
    missing: range  # places in the live text
    added: Sequence[str]


def split_words(passage: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(passage))


def count_words(passages: Iterable[str]) -> Counter[str]:
    return Counter(chain.from_iterable(map(split_words, passages)))


class PageWords:
    """The words of a page, in passages. A place is an index into `words`."""

    def __init__(self, passages: Sequence[str]) -> None:
        self.passages = [words for words in map(split_words, passages) if words]
        self.words = list(chain.from_iterable(self.passages))
        self._starts = list(accumulate(map(len, self.passages), initial=0))

    def edits(self, other: "PageWords") -> list[WordEdit]:
        """What turns this text into `other`: passages are matched first, then the words of those left over."""
        found = []
        for ours, theirs in smallest_diff(self.passages, other.passages) if self.words != other.words else ():
            start = self._starts[ours.start]
            old = self.words[start : self._starts[ours.stop]]
            new = other.words[other._starts[theirs.start] : other._starts[theirs.stop]]
            for missing, added in smallest_diff(old, new):
                found.append(
                    WordEdit(range(start + missing.start, start + missing.stop), new[added.start : added.stop])
                )
        return found

    def places_near(self, edits: Sequence[WordEdit]) -> set[int]:
        """The places that `edits` touch, and those near them in the same passage."""
        touched = {place for edit in edits for place in edit.missing or [max(edit.missing.start - 1, 0)]}
        near: set[int] = set()
        for start, stop in zip(self._starts, self._starts[1:], strict=False):
            for place in touched.intersection(range(start, stop)):
                near.update(range(max(start, place - _NEAR), min(stop, place + _NEAR + 1)))
        return near

    def quote(self, edit: WordEdit) -> WordChange:
        start, stop = edit.missing.start, edit.missing.stop
        before, after = self.words[max(start - _CONTEXT, 0) : start], self.words[stop : stop + _CONTEXT]
        return WordChange(*map(excerpt, (before, self.words[start:stop], edit.added, after)))


def is_volatile(edit: WordEdit, volatile: Set[int]) -> bool:
    """Whether the edit lies where the live page differs between visits, and is about as large as those differences."""
    places = edit.missing or [max(edit.missing.start - 1, 0)]
    return all(place in volatile for place in places) and len(edit.added) <= 3 * len(edit.missing) + _NEAR


def excerpt(words: Sequence[str]) -> str:
    text = re.sub(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])", "", " ".join(words[:_LONGEST_QUOTE]))
    return text[:500] + (" …" if len(words) > _LONGEST_QUOTE or len(text) > 500 else "")


Cell = tuple[int, int]  # row and column

_CELL = 20
_NOISE = 24  # of 255 in any channel: smoothing and compression cause differences up to this
_SHARE_OF_CELL = 0.03
# This share of the cells may differ, but always 4 of them (an icon) and never over 40 (160 by 100 pixels).
_FINE_SHARE, _ALWAYS_FINE, _NEVER_FINE = 0.02, 4, 40
_NEAR_ROWS, _NEAR_COLUMNS = 1, 8  # text that changes pushes the rest of its line along
_SHOWN_HEIGHT, _SHOWN_WIDTH, _ABOVE = 1200, 720, 300


class ScreenshotPair:
    def __init__(self, live: bytes, other: bytes) -> None:
        first, second = (Image.open(BytesIO(data)).convert("RGB") for data in (live, other))
        size = max(first.width, second.width), max(first.height, second.height)
        self._live, self._other = _padded(first, size), _padded(second, size)
        self.differing = _differing_cells(self._live, self._other)
        # Blank areas always match, so only cells with an edge in them count. Shifting by a pixel finds the edges.
        self._nonblank = self.differing | _differing_cells(self._live, ImageChops.offset(self._live, 1, 1))

    def match(self, differing: Set[Cell]) -> float:
        return 1 - len(differing) / len(self._nonblank) if differing else 1.0

    def is_too_much(self, differing: Set[Cell]) -> bool:
        return len(differing) > min(max(_ALWAYS_FINE, _FINE_SHARE * len(self._nonblank)), _NEVER_FINE)

    def thumbnails(self, differing: Set[Cell]) -> Thumbnails:
        """The part where the differences begin, with them tinted in the copy."""
        first = min(differing, default=(0, 0))[0] * _CELL
        top = first - _ABOVE if first > _SHOWN_HEIGHT - _ABOVE else 0
        box = (0, top, self._live.width, min(top + _SHOWN_HEIGHT, self._live.height))
        copy = self._other.crop(box)
        pen = ImageDraw.Draw(copy, "RGBA")
        for row, column in differing:
            x, y = column * _CELL, row * _CELL - top
            pen.rectangle((x, y, x + _CELL - 1, y + _CELL - 1), fill=(255, 0, 80, 56))
        return Thumbnails(_thumbnail(self._live.crop(box)), _thumbnail(copy), top, self._live.width)


def cells_near(cells: Set[Cell]) -> set[Cell]:
    down, across = range(-_NEAR_ROWS, _NEAR_ROWS + 1), range(-_NEAR_COLUMNS, _NEAR_COLUMNS + 1)
    return {(row + y, column + x) for row, column in cells for y in down for x in across}


def cells_outside(cells: Set[Cell], rectangles: Iterable[Sequence[int]]) -> set[Cell]:
    """Those that touch none of the rectangles, which are left, top, right and bottom in pixels."""
    outside = set(cells)
    for rectangle in rectangles:
        left, top, right, bottom = (side // _CELL for side in rectangle)
        outside = {(row, column) for row, column in outside if not (top <= row <= bottom and left <= column <= right)}
    return outside


def _padded(picture: Image.Image, size: tuple[int, int]) -> Image.Image:
    if picture.size == size:
        return picture
    canvas = Image.new("RGB", size, picture.getpixel((picture.width - 1, picture.height - 1)))
    canvas.paste(picture)
    return canvas


def _differing_cells(first: Image.Image, second: Image.Image) -> set[Cell]:
    beyond_noise = ImageChops.difference(first, second).point(lambda level: 255 * (level > _NOISE))
    grid = beyond_noise.convert("L").point(lambda level: 255 * (level > 0)).reduce(_CELL)
    return {divmod(at, grid.width) for at, level in enumerate(grid.tobytes()) if level > 255 * _SHARE_OF_CELL}


def _thumbnail(picture: Image.Image) -> bytes:
    picture.thumbnail((_SHOWN_WIDTH, _SHOWN_HEIGHT))
    data = BytesIO()
    picture.save(data, "WEBP", quality=60)
    return data.getvalue()
