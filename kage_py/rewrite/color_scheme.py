"""Pinning a mirror to the light or the dark theme, whatever the reader's system prefers.

Where a script chose part of the theme, styles that went on following the system would put light text on a light page.
"""

import re
from collections.abc import Iterator, Set

from kage_py.rewrite.css import replace_outside_literals
from kage_py.rewrite.html import Document

_TRAIT = "scheme="
_MARK = re.compile(r'<html [^>]*?\bdata-kage-scheme="(light|dark)"')  # written by js/snapshot/color_scheme.js
_QUERY = r"\( \s* prefers-color-scheme \s* : \s* (?P<asked>light|dark) \s* \)"
_DECLARATION = r"color-scheme \s* : (?P<offered>[\w\s]+) (?=[;}!]|\Z)"
_ALWAYS, _NEVER = "(min-width:0px)", "(max-width:0px)"


def find_scheme(html: str) -> Iterator[str]:
    """The trait of a page whose script chose its theme."""
    if mark := _MARK.search(html):
        yield _TRAIT + mark[1]


def with_scheme(traits: frozenset[str], chosen: str | None) -> frozenset[str]:
    """The traits of a mirror, in which the user's choice replaces what any page has noted."""
    if not chosen:
        return traits
    return frozenset(each for each in traits if not each.startswith(_TRAIT)) | {_TRAIT + chosen}


def pinned_scheme(traits: Set[str]) -> str | None:
    return next((scheme for scheme in ("light", "dark") if _TRAIT + scheme in traits), None)


def pin_css(css: str, scheme: str) -> str:
    """Pin a sheet, a style attribute or a media query."""

    def pin(match: re.Match[str]) -> str:
        if match["asked"]:
            return _ALWAYS if match["asked"].lower() == scheme else _NEVER
        return f"color-scheme:{scheme}" if _offers_both(match["offered"]) else match[0]

    return replace_outside_literals(css, f"{_QUERY} | {_DECLARATION}", pin) if "color-scheme" in css.lower() else css


def pin_attributes(document: Document, scheme: str) -> None:
    for name in ("media", "style"):
        for element in document.select(f'[{name}*="color-scheme" i]'):
            element.attrs[name] = pin_css(element.attrs.sget(name), scheme)
    for element in document.select('meta[name="color-scheme" i]'):
        if _offers_both(element.attrs.sget("content")):
            element.attrs["content"] = scheme


def _offers_both(schemes: str) -> bool:
    return {"light", "dark"} <= set(re.findall(r"\w+", schemes.lower()))
