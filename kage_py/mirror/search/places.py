"""Reads a page as lines, and notes which lines have an anchor or are a heading, so that a result can open there."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from selectolax.lexbor import LexborNode

from kage_py.rewrite.text import BLOCK_EDGE, PageText, read_page

# Marks pass through the page's text as characters that Unicode keeps for a program's internal use.
_START, _END, _HEADING, _PREFORMATTED = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
_MARK = re.compile(f"{_START}([^{_START}{_END}]*){_END}|{_HEADING}")
_NO_ANCHOR = _START + _END
_ANCHORS = ":is([id],a[name]):not([hidden],[hidden] *,svg *,head *,[id^=kage-search])"
_HEADINGS = ":is(h1,h2,h3,h4,h5,h6,dt)"
_WIDE_SPACE = re.compile(r"\s{2,}|[\n\t]")
_IN_FRAGMENT = "!$&'()*+,/;=?@"  # not ":", since ":~:" would end the anchor


class Places(NamedTuple):
    anchors: dict[int, str]  # by line, and ready for a URL. Each holds until the next; "" stands for none.
    headings: list[int]


def read_with_places(path: Path, *frames: Path) -> tuple[PageText, Places]:
    """The text has a line for each block, since a text fragment cannot match across blocks."""
    reading, places = read_page(path, *frames, text_of=_marked_text), Places({}, [])
    main = _lines(reading.main, places, 0)
    rest = _lines(reading.rest, places, len(main))
    # `PageText.text` joins the two with a space, which must not join their lines.
    return replace(reading, main="\n".join([*main, ""]), rest="\n".join(rest)), places


def _marked_text(root: LexborNode) -> str:
    if not root.text().strip():
        return ""
    for element in root.css(_ANCHORS):
        if name := element.attrs.get("id") or element.attrs.get("name"):
            element.insert_before(_START + quote(name, _IN_FRAGMENT) + _END)
    for element in root.css(_HEADINGS):
        if element.text().strip():
            element.insert_before(_HEADING)
    for element in root.css("pre:not(pre *)"):
        element.insert_before(_PREFORMATTED)
        element.insert_after(_PREFORMATTED)
    parts = root.text().split(_PREFORMATTED)
    # A browser keeps the white space in <pre>, so a text fragment must not span it either.
    parts[1::2] = [_WIDE_SPACE.sub(BLOCK_EDGE, part) for part in parts[1::2]]
    return "".join(parts) + BLOCK_EDGE + _NO_ANCHOR


def _lines(marked: str, places: Places, first: int) -> list[str]:
    """The lines without their marks, which are added to `places`. A mark with no text belongs to the next line."""
    lines: list[str] = []
    for block in marked.split(BLOCK_EDGE):
        if _START in block or _HEADING in block:
            _note_marks(block, first + len(lines), places)
            block = _MARK.sub("", block)
        if words := block.split():
            lines.append(" ".join(words))
    return lines


def _note_marks(block: str, line: int, places: Places) -> None:
    for mark in _MARK.finditer(block):
        if mark[0] == _HEADING:
            places.headings.append(line)
        else:
            places.anchors[line] = places.anchors.get(line) or mark[1]
