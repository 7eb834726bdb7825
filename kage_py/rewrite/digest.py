"""Hashes of what a page shows, by which the crawl tells a page of its own from another view of a known one."""

import re
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from zlib import crc32

from kage_py import queries
from kage_py.queries import Address
from kage_py.records import Role
from kage_py.records.visit import ContentDigest, ParsedPage
from kage_py.rewrite.html import Document
from kage_py.urls import MADE_UP_ID

_MOST_FACTS = 5000
_LONGEST_LABEL = 10  # words. A label may only join the names of the chosen filters, so its words count one by one
_WORD = re.compile(r"\w+")
_FIGURE = re.compile(r"\d.*|(?=.*\d)[\da-f]{7,}")  # with a unit, as in 12ms, or the id of a request
_STAMP = re.compile(r"\d{9,}|\d\.\d{6,}")  # the time or a random number, which defeats a cache
_NODE_EDGE = "\x1e"
_FIELDS = ':is(input:not([type="hidden" i]),option[selected])'
# A server may send all tabs, and let the query choose the one that shows.
_PANELS = ":is(div,section,article,details):is([hidden],[open],.active,.is-active,.show,.hidden,.d-none)"
_DECORATION = (Role.STYLE, Role.FONT, Role.ICON)
# Each pattern starts with a literal, which makes it many times faster than one joint pattern.
_INLINE = (re.compile(r"<svg\b(?:[^<]++|<(?!/?svg))*+"), re.compile(r"""data:image/[^"')>]++"""))
_NAMES = re.compile(r"""(?:id|href|class|by)="[^"]*+"|url\(#[^)]*+""")  # a server may make them up for each response
_LOOKS = re.compile(r' (?:style|src)="([^"]*+)"')


def digest(document: Document, html: str, page: ParsedPage, key: str) -> ContentDigest:
    """`document` has lost its scripts and styles, and `page` has its links and assets."""
    own = queries.address(key)
    text = _NODE_EDGE.join(scope.text(separator=_NODE_EDGE) for scope in document.scopes)
    nodes = [*filter(None, map(str.strip, text.split(_NODE_EDGE))), *_field_values(document)]
    links = [queries.address(link) for link in page.links]
    paths = list(dict.fromkeys(link.path for link in links if link.path != own.path))
    pictures = [*(name for name, asset in page.needs.items() if asset.role not in _DECORATION), *inline_pictures(html)]
    panels = (f"panel {panel.text(strip=True)[:80]}" for panel in document.select(_PANELS))
    others = [*paths, *pictures, *panels]
    parts = [*nodes, *others, *_LOOKS.findall(html)]
    words, figures = _facts(nodes, own)
    return ContentDigest(
        whole=long_hash(*parts),
        unordered=long_hash(*sorted(parts)),
        link_order=long_hash(*paths),
        offers=short_hashes(each for link in links for each in link.without_way_back(own).choices()),
        parts=short_hashes([*nodes, *others]),
        facts=short_hashes([*words[-_MOST_FACTS:], *paths, *map(_without_stamp, pictures)]),
        figures=short_hashes(figures[-_MOST_FACTS:]),
        targets=short_hashes(_targets(links, own)),
    )


def _targets(links: list[Address], own: Address) -> Iterator[str]:
    itself = own.without_sorting().without_paging()
    for link in links:
        if (target := link.without_way_back(own).without_sorting().without_paging()) != itself:
            yield str(target)


def _field_values(document: Document) -> Iterator[str]:
    """A back office shows a record as a form."""
    for field in document.select(_FIELDS):
        attributes = field.attributes
        if value := attributes.get("value") or "checked" in attributes or field.text():
            yield f"{attributes.get('name')} {value} {'checked' in attributes}"


def _facts(nodes: list[str], own: Address) -> tuple[list[str], list[str]]:
    """The sentences and the words of labels, then the numbers. What the page repeats from its query is neither."""
    echoed = {word for pair in own.pairs for word in _WORD.findall(" ".join(pair).lower())}
    facts, figures = list[str](), list[str]()
    for node in dict.fromkeys(nodes):
        found = [word for word in _WORD.findall(node.lower()) if word not in echoed]
        words = [word for word in found if word.isalpha() or not (_FIGURE.fullmatch(word) or MADE_UP_ID.match(word))]
        facts += words if len(words) <= _LONGEST_LABEL else [" ".join(words)]
        if len(words) < len(found):
            figures.append(" ".join(word for word in found if not word.isalpha()))
    return facts, figures


def _without_stamp(picture: str) -> str:
    """A captcha or a counter has a new address on every page, and is no news."""
    path, _, query = picture.partition("?")
    return f"{path}?{_STAMP.sub('', MADE_UP_ID.sub('', query))}"


def inline_pictures(html: str) -> list[str]:
    """A hash for each drawing and data: picture in the page itself."""
    found = (_NAMES.sub("", picture) for pattern in _INLINE for picture in pattern.findall(html))
    return [str(crc32(picture.encode(errors="replace"))) for picture in found]


def short_hashes(parts: Iterable[str]) -> list[int]:
    """A rare collision only hides one word."""
    return [crc32(part.encode(errors="replace")) for part in dict.fromkeys(parts)]


def long_hash(*parts: str) -> int:
    data = "\0".join(parts).encode(errors="replace")
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)
