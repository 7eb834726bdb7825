"""What a comparison of two pages finds, and the parts of an HTML report that show it."""

import math
from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kage_py.tools.escapes import as_html

_WIDEST_PAIR = 640  # on a phone, pictures of a wider window stand one above the other


@dataclass(frozen=True, slots=True)
class WordChange:
    """One place where the new page reads differently, with the old words around it."""

    before: str
    missing: str
    added: str
    after: str


@dataclass(frozen=True, slots=True)
class Comparison:
    words: int  # on the old page
    missing_words: int
    added_words: int
    changes: tuple[WordChange, ...]  # the first few
    pixel_match: float  # 0 to 1, of the area that shows anything

    @property
    def word_match(self) -> float:
        return (self.words - self.missing_words) / total if (total := self.words + self.added_words) else 1.0

    @property
    def match(self) -> float:
        """For ranking."""
        return self.word_match * self.pixel_match

    @property
    def percentages(self) -> list[str]:
        """Of the words and the pixels that match. They are rounded down, so that 100% means all."""
        return [f"{math.floor(share * 1000) / 10:g}%" for share in (self.word_match, self.pixel_match)]


class Thumbnails(NamedTuple):
    """The same part of both pages, as WebP."""

    old: bytes
    new: bytes
    top: int
    width: int  # of the window


def tiles(totals: Iterable[tuple[str, int, str]]) -> str:
    """A row of large numbers. Each has a label, and a class that gives its colour."""
    items = "".join(f'<li class="{kind}"><b>{number:,}</b> {label}</li>' for label, number, kind in totals)
    return f"<ul>{items}</ul>"


def scores(comparison: Comparison | None) -> str:
    return "<span>words <b>{}</b> pixels <b>{}</b></span>".format(*comparison.percentages) if comparison else ""


def changed_words(change: WordChange) -> str:
    parts = (("del", change.missing), ("ins", change.added))
    return " ".join(f"<{tag}>{as_html(words)}</{tag}>" for tag, words in parts if words)


def word_list(comparison: Comparison | None, missing: str, added: str) -> str:
    """The changes in their context, under a legend with the two labels."""
    items = "".join(
        f'<li dir="auto">{as_html(each.before)} {changed_words(each)} {as_html(each.after)}</li>'
        for each in (comparison.changes if comparison else ())
    )
    return items and f"<p><del>{missing}</del> <ins>{added}</ins></p><ol>{items}</ol>"


def figure(caption: str, data: bytes, mime: str = "image/webp") -> str:
    picture = f'<img alt="{as_html(caption)}" src="data:{mime};base64,{b64encode(data).decode()}">' if data else ""
    return f"<figure><figcaption>{as_html(caption)}</figcaption>{picture}</figure>"


def figures(thumbnails: Thumbnails, captions: Sequence[str]) -> str:
    where = f", {thumbnails.width:,} px wide" + (f", from {thumbnails.top:,} px down" if thumbnails.top else "")
    both = figure(captions[0] + where, thumbnails.old) + figure(captions[1] + where, thumbnails.new)
    kind = "pictures wide" if thumbnails.width > _WIDEST_PAIR else "pictures"
    return f'<div class="{kind}" style="max-width:{2 * thumbnails.width}px">{both}</div>'
