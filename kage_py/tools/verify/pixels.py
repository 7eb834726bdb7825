"""Where two pictures of a page differ, in cells about one line of text high."""

from collections.abc import Set
from io import BytesIO
from typing import NamedTuple

from PIL import Image, ImageChops, ImageDraw

Cell = tuple[int, int]  # row and column

_CELL = 20
_NOISE = 24  # of 255 in any channel: smoothing and compression cause differences up to this
_SHARE_OF_CELL = 0.03
# This share of the cells may differ, but always 4 of them (an icon) and never over 40 (160 by 100 pixels).
_FINE_SHARE, _ALWAYS_FINE, _NEVER_FINE = 0.02, 4, 40
_NEAR_ROWS, _NEAR_COLUMNS = 1, 8  # text that changes pushes the rest of its line along
_SHOWN_HEIGHT, _SHOWN_WIDTH, _ABOVE = 1200, 720, 300


class Thumbnails(NamedTuple):
    """The same part of both pages, as WebP."""

    live: bytes
    copy: bytes
    top: int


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
        return Thumbnails(_thumbnail(self._live.crop(box)), _thumbnail(copy), top)


def cells_near(cells: Set[Cell]) -> set[Cell]:
    down, across = range(-_NEAR_ROWS, _NEAR_ROWS + 1), range(-_NEAR_COLUMNS, _NEAR_COLUMNS + 1)
    return {(row + y, column + x) for row, column in cells for y in down for x in across}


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
