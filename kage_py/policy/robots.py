"""What a site tells crawlers: robots.txt (RFC 9309, plus Crawl-delay and Sitemap), robots meta tags, and sitemaps."""

import re
import zlib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple

import webencodings
from lxml import etree
from protego import Protego

from kage_py import reasons, urls
from kage_py.errors import TooLarge, Unavailable
from kage_py.rewrite.xml import local_name

AGENT = "kage"
LONGEST_DELAY = 300.0
PARSED_BYTES = 512 * 1024
_WITH_VALUE = ("max-", "unavailable_after")  # directives; any other name before a colon is an agent
_AGENT_LINE = re.compile(r"^([ \t]*user-agent[ \t]*:[ \t]*)([A-Za-z_-]+)[^\r\n]*", re.IGNORECASE | re.MULTILINE)


class Robots:
    def __init__(self, data: bytes = b"") -> None:
        text = "\n".join(webencodings.decode(data[:PARSED_BYTES], "utf-8")[0].splitlines())
        self._rules = Protego.parse(_AGENT_LINE.sub(_exact_agent, text))

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(urls.without_fragment(url), AGENT)

    @property
    def delay(self) -> float:
        return min(self._rules.crawl_delay(AGENT) or 0.0, LONGEST_DELAY)

    @property
    def sitemaps(self) -> list[str]:
        return list(self._rules.sitemaps)


def page_directives(values: Iterable[str]) -> set[str]:
    """Which of noindex and nofollow these robots meta tags and X-Robots-Tag headers ask of us."""
    found: set[str] = set()
    for value in values:
        agent = AGENT
        for part in value.lower().split(","):
            name, colon, rest = part.partition(":")
            if colon and name.strip().startswith(_WITH_VALUE):
                continue
            if colon and re.fullmatch(r"\s*[a-z_-]+\s*", name):
                agent, part = name.strip(), rest
            if agent == AGENT:
                found.update(part.replace(";", " ").split())
    return {"noindex", "nofollow"} if "none" in found else found & {"noindex", "nofollow"}


def _exact_agent(line: re.Match[str]) -> str:
    """The RFC compares whole tokens. Protego would give us the group for "ka" and not the one for "kage/1.0"."""
    return line[1] + (AGENT if line[2].lower() == AGENT else "other")


# Sitemaps in every form: XML, an index, a feed or plain text, gzipped or not.


LARGEST = 50 * 2**20  # the protocol's own limit
_MOST_ENTRIES, _TAGS_PER_ENTRY = 500_000, 4  # ten times what the protocol allows
_PAGE_TAGS = {("url", "loc"), ("item", "link"), ("entry", "link")}
_BARE_AMPERSAND = re.compile(rb"&(?!#?\w+;)")
_ROOT = rb"(?:\w+:)?(?:urlset|sitemapindex|rss|feed|rdf)"
_END = re.compile(rb"</%s\s*>|<%s\b[^<>]*/>" % (_ROOT, _ROOT), re.IGNORECASE)


class SitemapEntry(NamedTuple):
    url: str
    is_sitemap: bool


def is_whole(data: bytes) -> bool:
    """False if the data is cut short, empty or no sitemap. Then a page that it lacks may still exist."""
    data = _decoded(data)
    return bool(_END.search(data) if data.startswith(b"<") else next(_from_text(data), None))


def read_sitemap(data: bytes, base: str) -> Iterator[SitemapEntry]:
    data = _decoded(data)
    is_xml = data.startswith(b"<")
    if (data.count(b"<") // _TAGS_PER_ENTRY if is_xml else data.count(b"://")) >= _MOST_ENTRIES:
        raise TooLarge("too many entries", f"a sitemap may hold {_MOST_ENTRIES:,}")
    for written, is_sitemap in _from_xml(data) if is_xml else _from_text(data):
        url = urls.absolute(written.strip(), base)
        if written.strip() and url and urls.is_web(url):
            yield SitemapEntry(url, is_sitemap)


def _decoded(data: bytes) -> bytes:
    return _as_utf8(_unzipped(data)).lstrip(b"\xef\xbb\xbf \t\r\n")


def _unzipped(data: bytes) -> bytes:
    # Go by the content, since a .gz may have been decoded in transit.
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        data = zlib.decompressobj(wbits=31).decompress(data, LARGEST + 1)
    except zlib.error as error:
        raise Unavailable("unreadable sitemap", str(error)) from None
    if len(data) > LARGEST:
        raise TooLarge(reasons.TOO_LARGE, "a sitemap may hold 50MiB")
    return data


def _as_utf8(data: bytes) -> bytes:
    """UTF-16 as UTF-8, without the declaration that would then be wrong."""
    if not data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return data
    return re.sub(r"\A\s*<\?xml[^>]*>", "", data.decode("utf-16", errors="replace")).encode()


def _from_text(data: bytes) -> Iterator[SitemapEntry]:
    for line in data.decode(errors="replace").splitlines():
        if urls.is_web(line.strip().lower()):
            yield SitemapEntry(line, False)


def _from_xml(data: bytes) -> Iterator[SitemapEntry]:
    # Hand-made sitemaps leave the & of a query unescaped, and a recovering parser would drop it.
    pieces = data.split(b"<![CDATA[")
    escaped = [_BARE_AMPERSAND.sub(b"&amp;", pieces[0])]
    for piece in pieces[1:]:
        literal, end, rest = piece.partition(b"]]>")
        escaped.append(literal + end + _BARE_AMPERSAND.sub(b"&amp;", rest))
    source = BytesIO(b"<![CDATA[".join(escaped))
    with suppress(etree.XMLSyntaxError):
        for _, element in etree.iterparse(source, recover=True, resolve_entities=False):
            parent = element.getparent()
            tags = (local_name(parent) if parent is not None else "", local_name(element))
            if tags in _PAGE_TAGS or tags == ("sitemap", "loc"):
                yield SitemapEntry(element.get("href") or element.text or "", tags[0] == "sitemap")
            element.clear()
