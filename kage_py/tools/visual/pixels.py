"""Where two screenshots differ, and thumbnails that show it."""

from collections.abc import Iterable, Iterator, Sequence, Set
from io import BytesIO
from itertools import accumulate, groupby
from typing import NamedTuple

from PIL import Image, ImageChops, ImageDraw

from kage_py.tools.alignment import align
from kage_py.tools.visual.report import Thumbnails

Cell = tuple[int, int]  # row and column
Box = tuple[int, int, int, int]  # left, top, right and bottom

_CELL = 20
_NEAR_ROWS, _NEAR_COLUMNS = 1, 8  # text that changes pushes the rest of its line along
_SHOWN_HEIGHT, _SHOWN_WIDTH, _ABOVE = 1200, 720, 300
_TINT, _OUTLINE, _MARGIN = (255, 0, 80, 56), (255, 0, 80), 6


class Tolerance(NamedTuple):
    noise: int  # of 255 in any channel
    share_of_cell: float  # of its pixels, which may differ by more than that
    share_of_page: float  # of its cells, which may differ, but never fewer or more than the next two
    fewest_cells: int
    most_cells: int


# Smoothing and compression differ between a live page and its copy. 4 cells are an icon, and 40 are 160 by 100 pixels.
LENIENT = Tolerance(24, 0.03, 0.02, 4, 40)
EXACT = Tolerance(2, 0, 0, 0, 0)  # for two copies in one browser


class ScreenshotPair:
    def __init__(self, old: bytes, new: bytes, tolerance: Tolerance = LENIENT, top: int = 0) -> None:
        """`top` is how far down their pages both were taken."""
        self._tolerance, self._top = tolerance, top
        first, second = (Image.open(BytesIO(data)).convert("RGB") for data in (old, new))
        size = max(first.width, second.width), max(first.height, second.height)
        self._old, self._new = _padded(first, size), _padded(second, size)
        self.differing = _differing_cells(self._old, self._new, tolerance)
        # Blank areas always match, so only cells with an edge in them count. Shifting by a pixel finds the edges.
        self._nonblank = self.differing | _differing_cells(self._old, ImageChops.offset(self._old, 1, 1), LENIENT)

    def match(self, differing: Set[Cell]) -> float:
        return 1 - len(differing) / len(self._nonblank) if differing else 1.0

    def is_too_much(self, differing: Set[Cell]) -> bool:
        *_, share, fewest, most = self._tolerance
        return len(differing) > min(max(fewest, share * len(self._nonblank)), most)

    def tinted(self, differing: Set[Cell]) -> Thumbnails:
        """The part where the differences begin, with those cells tinted in the new picture."""
        window = self._window(min(differing, default=(0, 0))[0] * _CELL, _SHOWN_HEIGHT)
        new = self._new.crop(window)
        pen = ImageDraw.Draw(new, "RGBA")
        for row, column in differing:
            x, y = column * _CELL, row * _CELL - window[1]
            pen.rectangle((x, y, x + _CELL - 1, y + _CELL - 1), fill=_TINT)
        return Thumbnails(thumbnail(self._old.crop(window)), thumbnail(new), self._top + window[1], new.width)

    def outlined(self) -> Thumbnails:
        """The part where the differences begin, with each region outlined in both. What only moved down is not."""
        regions = list(self._regions(with_spacing=False)) or list(self._regions(with_spacing=True))
        first = min((box[1] for pair in regions for box in pair), default=0)
        last = max((box[3] for pair in regions for box in pair), default=0)
        window = self._window(first, min(last - first + 2 * _ABOVE, _SHOWN_HEIGHT))
        pictures = self._old.crop(window), self._new.crop(window)
        for side, picture in enumerate(pictures):
            pen = ImageDraw.Draw(picture)
            for left, top, right, bottom in _merged(pair[side] for pair in regions):
                left, right = max(left - _MARGIN, 0), min(right + _MARGIN, picture.width - 1)
                top, bottom = top - _MARGIN - window[1], bottom + _MARGIN - window[1]
                pen.rectangle((left, top, right, bottom), outline=_OUTLINE, width=3)
        return Thumbnails(thumbnail(pictures[0]), thumbnail(pictures[1]), self._top + window[1], self._old.width)

    def _window(self, first: int, height: int) -> Box:
        top = first - _ABOVE if first > height - _ABOVE else 0
        return 0, top, self._old.width, min(top + height, self._old.height)

    def _regions(self, *, with_spacing: bool) -> Iterator[tuple[Box, Box]]:
        """Rows of pixels are aligned as lines of text are. Without spacing, any run of equal rows counts as one."""
        (old, old_tops), (new, new_tops) = _runs_of_rows(self._old), _runs_of_rows(self._new)
        old, new = ([run if with_spacing else run[:1] for run in runs] for runs in (old, new))
        for was, now in align(old, new):
            top, bottom = old_tops[was.start], old_tops[was.stop]
            new_top, new_bottom = new_tops[now.start], new_tops[now.stop]
            height, width = max(bottom - top, new_bottom - new_top), self._old.width
            bands = self._old.crop((0, top, width, top + height)), self._new.crop((0, new_top, width, new_top + height))
            if box := _beyond_noise(*bands, self._tolerance).getbbox():
                yield (box[0], top, box[2], bottom), (box[0], new_top, box[2], new_bottom)


def _runs_of_rows(picture: Image.Image) -> tuple[list[tuple[int, ...]], list[int]]:
    """The hash and height of each run of equal rows, and where each begins."""
    data, stride = picture.tobytes(), 3 * picture.width
    rows = (hash(data[start : start + stride]) for start in range(0, len(data), stride))
    runs: list[tuple[int, ...]] = [(row, len(list(run))) for row, run in groupby(rows)]
    return runs, list(accumulate((height for _, height in runs), initial=0))


def _merged(boxes: Iterable[Box]) -> list[Box]:
    """`boxes`, which are in order from the top, with neighbours joined."""
    merged: list[Box] = []
    for left, top, right, bottom in boxes:
        if merged and top - merged[-1][3] < _CELL:
            above = merged.pop()
            left, top, right = min(left, above[0]), above[1], max(right, above[2])
        merged.append((left, top, right, bottom))
    return merged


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


def _beyond_noise(first: Image.Image, second: Image.Image, tolerance: Tolerance) -> Image.Image:
    """White where they differ, and black elsewhere."""
    channels = ImageChops.difference(first, second).point(lambda level: 255 * (level > tolerance.noise))
    return channels.convert("L").point(lambda level: 255 * (level > 0))


def _differing_cells(first: Image.Image, second: Image.Image, tolerance: Tolerance) -> set[Cell]:
    grid, most = _beyond_noise(first, second, tolerance).reduce(_CELL), 255 * tolerance.share_of_cell
    return {divmod(at, grid.width) for at, level in enumerate(grid.tobytes()) if level > most}


def thumbnail(picture: Image.Image) -> bytes:
    """As WebP."""
    picture.thumbnail((_SHOWN_WIDTH, _SHOWN_HEIGHT))
    data = BytesIO()
    picture.save(data, "WEBP", quality=60)
    return data.getvalue()
