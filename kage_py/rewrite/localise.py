"""Turns a saved resource into its file in the mirror: sanitised, and with its URLs pointing at the other files.

Where an asset could not be saved, a placeholder takes its place.
"""

import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Set
from functools import lru_cache
from html import escape
from typing import Protocol
from urllib.parse import quote, unquote

from lxml import etree
from selectolax.lexbor import LexborNode

from kage_py import mimes, urls
from kage_py.records import HAS_CONTROLS, HTML_TYPES, Kind, Resource, Role
from kage_py.rewrite.color_scheme import pin_attributes, pin_css, pinned_scheme
from kage_py.rewrite.css import BLANK_IMAGE, ORIGINAL, adapt_selectors, decode_sheet, walk_css
from kage_py.rewrite.html import Document, Edit, is_shadow_root, parse_element, set_style
from kage_py.rewrite.references import Reference, UrlWalker
from kage_py.rewrite.sanitize import sanitize, sanitize_scope
from kage_py.rewrite.xml import Sprite, can_act, is_xml, parse_xml, walk_xml

_LARGEST_VARIABLE = 1_400_000  # as base64 it must stay under Chromium's 2 MiB for a custom property
_OUT_OF_SIGHT = "position:absolute!important;width:0!important;height:0!important;overflow:hidden!important"

_BROKEN_IMAGE = "data:,"  # the browser then shows what it shows for a dead picture on the live page
_STREAM = "data-kage-stream"  # set in the browser, on a player that a script fed
_MANIFEST_TYPE = re.compile(r"mpegurl|dash\+xml", re.IGNORECASE)
_MANIFEST_SUFFIXES = (".m3u8", ".mpd")


class LinkTargets(Protocol):
    """The rest of the mirror, as seen from the file being written."""

    @property
    def traits(self) -> Set[str]: ...

    def link(self, url: str, written: str) -> str | None:
        """The relative URL of the saved page or file at `url`."""

    def public(self, url: str) -> str:
        """A link to the live web, without what the mirror must not show."""

    def asset(self, key: str) -> tuple[str, Resource] | None:
        """The relative URL of a saved asset, and the asset."""

    def is_broken(self, key: str) -> bool:
        """Whether the site itself says that there is no such asset."""


def localise(resource: Resource, targets: LinkTargets) -> bytes | None:
    """The bytes of the resource's file, or None if its body can be copied as it is."""
    return _Localiser(targets).convert(resource)


class _Localiser:
    def __init__(self, targets: LinkTargets, nested: bool = False) -> None:
        self._targets = targets
        self._nested = nested  # inside an inlined file, which may refer to itself
        self._scheme = pinned_scheme(targets.traits)
        self._missing: list[Reference] = []
        self._sprites: defaultdict[Resource, set[str]] = defaultdict(set)

    def convert(self, resource: Resource) -> bytes | None:
        if resource.mime in HTML_TYPES:
            return self._html(resource).encode(errors="replace")
        if resource.mime == "text/css" and resource.kind is Kind.ASSET:
            text, _ = decode_sheet(resource.body.read(), resource.encoding)
            text = self._adapt(walk_css(text, UrlWalker(resource.base, self._visit)))
            return (text if text.isascii() else f'@charset "utf-8";{text}').encode(errors="replace")
        if is_xml(resource.mime) and can_act(data := resource.body.read(), root := parse_xml(data)):
            walk_xml(root, UrlWalker(resource.base, self._visit), self._adapt)
            return etree.tostring(root, encoding="utf-8")
        return None

    def _adapt(self, css: str) -> str:
        return adapt_selectors(pin_css(css, self._scheme) if self._scheme else css, self._targets.traits)

    def _html(self, resource: Resource) -> str:
        html = resource.body.read().decode(errors="replace")
        document = Document(html, resource.base, resource.encoding)
        # A site can write our markers, but only a crawl that records controls gives the mirror this trait.
        sanitize(document, replays=HAS_CONTROLS in self._targets.traits and resource.kind is Kind.PAGE)
        if self._scheme:
            pin_attributes(document, self._scheme)
        for scope in document.scopes:
            for element, edit in document.walk(scope, self._visit):
                self._apply(element, edit)
            is_shadow = scope is not document.root and scope.parent and is_shadow_root(scope.parent)
            self._embed_sprites(scope if is_shadow else document.tree.body or scope)
        for reference in self._missing:
            _fill_placeholder(
                reference, self._live_page(resource) if _is_stream(reference) else self._live_url(reference)
            )
        for player in list(document.select(f"[{_STREAM}]:not([src])")) if _STREAM in html else ():
            if not player.css_first("source[src]") and (page := self._live_page(resource)):
                _link_to_live(player, page)
        return document.serialise()

    def _apply(self, element: LexborNode, edit: Edit) -> None:
        name, value = edit
        if not name:
            return set_style(element, self._adapt(value or ""))
        if f"[{name}]" in self._targets.traits and (original := element.attrs.get(name)):
            is_script = "javascript:" in original.lower()
            element.attrs[ORIGINAL + name] = (
                "" if is_script else urls.without_credentials(self._targets.public(original))
            )
        if value is not None:
            element.attrs[name] = value
        elif name == "href" and element.tag == "a":
            element.attrs[name] = "#"  # it still looks like a link
        elif name in element.attrs:
            del element.attrs[name]
        return None

    def _visit(self, reference: Reference) -> str | None:
        if reference.role is Role.LINK:
            return self._targets.link(reference.url, reference.written) or self._live_url(reference)
        if reference.role is Role.ADDRESS:
            return self._live_url(reference)
        if not (found := self._targets.asset(reference.asset_key)):
            self._missing.append(reference)
            element = reference.element
            is_img = element and element.tag == "img" and element.attrs.get("src") == reference.written
            return _BROKEN_IMAGE if is_img and self._targets.is_broken(reference.asset_key) else None
        href, asset = found
        if reference.element and reference.role is Role.MEDIA and _has_manifest_type(reference.element):
            reference.element.attrs["type"] = asset.mime  # the stream is now a file
        _, mark, fragment = reference.url.partition("#")
        if reference.role is Role.SPRITE and reference.element and not self._nested:
            self._sprites[asset].add(unquote(fragment))
            return f"#{_sprite_prefix(asset)}-{fragment}"
        # A relative URL in a variable would resolve against whichever sheet uses it.
        inline = reference.role is Role.INLINE or (
            reference.role is Role.VARIABLE and asset.body.size < _LARGEST_VARIABLE
        )
        if inline and not self._nested:
            data = _Localiser(self._targets, nested=True).convert(asset) or asset.body.read()
            href = f"data:{asset.mime};base64,{b64encode(data).decode()}"
        return href + mark + fragment

    def _live_url(self, reference: Reference) -> str | None:
        return self._targets.public(reference.url) if urls.is_web(reference.url) else None

    def _live_page(self, document: Resource) -> str | None:
        """Where a stream can be played. Its own address is of no use in most browsers."""
        url = document.key if document.kind is Kind.PAGE else urls.without_fragment(document.base)
        return self._targets.public(url) if urls.is_web(url) else None

    def _embed_sprites(self, parent: LexborNode) -> None:
        if not self._sprites:
            return
        markup = "".join(_sprite(asset).extract(names) for asset, names in self._sprites.items())
        self._sprites.clear()
        # Not display:none, which would switch off the gradients inside.
        holder = Document(f'<body><svg aria-hidden="true" style="{_OUT_OF_SIGHT}"><defs>{markup}</defs></svg>', "")
        sanitize_scope(holder.root)
        nested = _Localiser(self._targets, nested=True)
        for element, edit in holder.walk(holder.root, nested._visit):
            nested._apply(element, edit)
        if svg := holder.tree.css_first("svg"):
            parent.insert_child(svg)


def _sprite_prefix(asset: Resource) -> str:
    return f"kage-{asset.body.digest[:8]}"


@lru_cache(maxsize=16)
def _sprite(asset: Resource) -> Sprite:
    root = parse_xml(asset.body.read())
    walk_xml(root, UrlWalker(asset.base, lambda reference: reference.url))
    return Sprite(root, _sprite_prefix(asset))


# Placeholders.


def _has_manifest_type(element: LexborNode) -> bool:
    return _MANIFEST_TYPE.search(element.attrs.sget("type")) is not None


def _is_stream(reference: Reference) -> bool:
    if not (element := reference.element) or reference.role is not Role.MEDIA:
        return False
    is_marked = _STREAM in element.attrs or _has_manifest_type(element)
    return is_marked or mimes.url_name(reference.url).suffix in _MANIFEST_SUFFIXES


def _fill_placeholder(reference: Reference, live: str | None) -> None:
    """Give an element whose resource is missing something neutral to show, and a link to the live one."""
    element = reference.element
    if element and element.tag == "source" and reference.role is Role.MEDIA:
        element = element.parent
    if not element or any(name in element.attrs for name in ("src", "srcset", "srcdoc")):
        return
    attrs = element.attrs
    if element.tag in ("img", "input"):
        attrs["src"] = _labelled_image(attrs.sget("alt"), attrs.sget("width"), attrs.sget("height"))
    elif element.tag == "iframe" and live:
        attrs["srcdoc"] = _link_page(live)
    elif reference.role in (Role.MEDIA, Role.FRAME) and live and not element.css_first("source[src]"):
        _link_to_live(element, live)


def _link_to_live(element: LexborNode, live: str) -> None:
    if "data-kage-live" in element.attrs or element.tag == "frame":
        return
    element.attrs["data-kage-live"] = ""
    if element.tag != "video":
        label = "Listen on the live site" if _STREAM in element.attrs else unquote(live.rpartition("/")[2]) or live
        element.insert_after(parse_element(f'<a href="{escape(live)}" target="_top">{escape(label)}</a>'))
        return
    if "controls" in element.attrs:
        del element.attrs["controls"]  # they would swallow the click on the link
    if "poster" not in element.attrs:
        element.attrs["poster"] = _labelled_image("Video on the live site", "300", "150")
    element.insert_before(parse_element(f'<a href="{escape(live)}" target="_top" style="display:contents"></a>'))
    if link := element.prev:
        link.insert_child(element, move=True)


def _labelled_image(label: str, width: str = "", height: str = "") -> str:
    """A faint box that shows `label`, or nothing visible without one."""
    label = "".join(filter(str.isprintable, label))[:120].strip()
    if not label:
        return _svg_url(width, height) if width.isdecimal() and height.isdecimal() else BLANK_IMAGE
    box = "<rect width='100%' height='100%' fill='#888' fill-opacity='.1'/>"
    text = f"<text x='4' y='14' font-size='14' font-family='sans-serif' fill='#777'>{escape(label)}</text>"
    return _svg_url(
        width if width.isdecimal() else str(8 * len(label) + 8), height if height.isdecimal() else "18", box + text
    )


def _svg_url(width: str, height: str, content: str = "") -> str:
    markup = f"<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}'>{content}</svg>"
    return "data:image/svg+xml," + quote(markup, safe="/:='", errors="replace")


def _link_page(url: str) -> str:
    """The content of a frame that is only on the live site."""
    style = "display:grid;place-items:center;height:100vh;background:#8881;font:14px sans-serif;overflow-wrap:anywhere"
    return f'<body style="margin:0"><a href="{escape(url)}" target="_top" style="{style}">{escape(url)}</a>'
