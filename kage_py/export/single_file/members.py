"""Turns the files of a mirror into the members of a single-file pack.

Addresses inside the pack are known only once it is open, so pages, stylesheets and SVG files get placeholders, which
js/archive.js fills in. Each has the form `MARKER:kind:name;`.

- `url`: a blob: URL for the member of that name
- `link`: the address at which the pack shows that member
- `text`: the member's text. Scripts, long styles and long data: URLs are cut out so, since pages repeat them.
"""

import re
import zlib
from contextlib import suppress
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from lxml import etree

from kage_py import mimes
from kage_py.export.single_file import scripts
from kage_py.mirror.generated import SEARCH_PAGE
from kage_py.mirror.manifest import ManifestEntry, path_of
from kage_py.mirror.names import MIRROR_BASE
from kage_py.records import Kind, Role
from kage_py.rewrite.css import decode_sheet, walk_css
from kage_py.rewrite.html import WAITING, Document, parse_element, prepend, set_style, set_text
from kage_py.rewrite.references import Reference, UrlWalker
from kage_py.rewrite.sanitize import RECORDING
from kage_py.rewrite.xml import SVG, Element, can_act, is_xml, parse_xml, walk_xml

_REPEATED = re.compile(r"(<style\b[^<>]*>|;base64,)((?<=>)[^<]{1000,}+|[A-Za-z0-9+/]{1000,}+)")
_WORTH_DEFLATING = 0.97


class Member(NamedTuple):
    name: str
    mime: str
    data: bytes
    digest: bytes
    is_deflated: bool
    has_placeholders: bool


def make_member(name: str, data: bytes, mime: str, *, has_placeholders: bool = False) -> Member:
    deflated = zlib.compress(data)
    is_deflated = len(deflated) < _WORTH_DEFLATING * len(data)
    return Member(name, mime, deflated if is_deflated else data, sha256(data).digest(), is_deflated, has_placeholders)


def is_text(file: str) -> bool:
    mime = _type_of(file)
    return mime.startswith("text/") or mime.endswith(("json", "javascript")) or is_xml(mime)


def _type_of(file: str) -> str:
    """By the name, as a browser decides it for the folder."""
    return mimes.type_of(PurePosixPath(file).suffix) or "application/octet-stream"


def read_members(mirror: Path, marker: str, entries: list[ManifestEntry]) -> list[Member]:
    converter = _Converter(marker)
    members = [converter.convert(entry, path_of(mirror, entry["file"]).read_bytes()) for entry in entries]
    return members + [converter.text_member(name, text, "text/plain") for name, text in converter.cut_out.items()]


class _Converter:
    def __init__(self, marker: str) -> None:
        self._marker = marker
        self.cut_out: dict[str, str] = {}

    def convert(self, entry: ManifestEntry, data: bytes) -> Member:
        file, mime = entry["file"], _type_of(entry["file"])
        base = MIRROR_BASE + quote(file)
        if mime == "text/html":
            return self.text_member(file, self._cut_repeated(self._html(file, data, base)), mime)
        if mime == "text/css" and entry["kind"] == Kind.ASSET:
            return self.text_member(file, walk_css(decode_sheet(data, "")[0], UrlWalker(base, self._visit)), mime)
        if is_xml(mime) and can_act(data, root := parse_xml(data)) and self._marker in (text := self._xml(root, base)):
            return self.text_member(file, text, mime)
        if mime == "text/plain":
            with suppress(UnicodeDecodeError):
                data.decode()
                mime += ";charset=utf-8"
        return make_member(file, data, mime)

    def text_member(self, name: str, text: str, mime: str) -> Member:
        data = text.encode(errors="replace")
        return make_member(name, data, f"{mime};charset=utf-8", has_placeholders=self._marker in text)

    def _html(self, file: str, data: bytes, base: str) -> str:
        document = Document(data.decode("utf-8-sig", errors="replace"), base)
        for picture in document.select(":is(img,source)"):
            picture.attrs[WAITING] = "false"  # or the walk would guess again which pictures a lazy loader left
        for scope in document.scopes:
            for element, (name, value) in document.walk(scope, self._visit):
                if not name:
                    set_style(element, value or "")
                elif value is not None:
                    element.attrs[name] = value
                elif name in element.attrs:
                    del element.attrs[name]
        for template in document.select("template[shadowrootmode=closed]"):
            template.attrs["shadowrootmode"] = "open"  # or the viewer could not see which link was clicked
        self._replace_scripts(document, file)
        return document.serialise()

    def _xml(self, root: Element, base: str) -> str:
        walk_xml(root, UrlWalker(base, self._visit))
        if f"{self._marker}:link:" in etree.tostring(root, encoding="unicode"):
            etree.SubElement(root, f"{{{SVG}}}script").text = scripts.page_scripts()[scripts.ATTACH]
        return etree.tostring(root, encoding="unicode")

    def _replace_scripts(self, document: Document, file: str) -> None:
        for meta in document.tree.css("meta:is([http-equiv=Content-Security-Policy i],[http-equiv=refresh i])"):
            meta.decompose()
        prepend(document.head, parse_element(scripts.policy_element()))
        if replay := document.head.css_first(f"script[{RECORDING}]"):
            set_text(replay, self._placeholder("text", scripts.REPLAY))
        if file == SEARCH_PAGE and (search := document.tree.css_first("script[data-index]")):
            set_text(search, self._placeholder("text", scripts.SEARCH))
        # Last, so that recorded controls see a click first. It also holds the body back until the styles are there.
        document.head.insert_child(parse_element(f"<script>{self._placeholder('text', scripts.ATTACH)}</script>"))

    def _visit(self, reference: Reference) -> str | None:
        is_link = reference.role in (Role.LINK, Role.ADDRESS)
        if not reference.url.startswith(MIRROR_BASE):
            return reference.written if is_link else None
        parts = urlsplit(reference.url)
        file, fragment = unquote(parts.path[1:]), parts.fragment and f"#{parts.fragment}"
        if is_link:  # --replace-external names the live page in a query
            return self._placeholder("link", file) + (parts.query and f"&{parts.query}") + fragment
        if reference.element and reference.element.tag in ("iframe", "frame") and _type_of(file) == "text/html":
            return f"about:blank#{self._placeholder('link', file)}{fragment}"  # see js/frames.js
        return self._placeholder("url", file) + fragment

    def _placeholder(self, kind: str, name: str) -> str:
        return f"{self._marker}:{kind}:{quote(name)};"

    def _cut_repeated(self, html: str) -> str:
        def cut(found: re.Match[str]) -> str:
            name = f"text:{sha256(found[2].encode(errors='replace')).hexdigest()[:20]}"
            self.cut_out[name] = found[2]
            return found[1] + self._placeholder("text", name)

        return _REPEATED.sub(cut, html)
