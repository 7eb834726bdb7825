"""The text of a saved page."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from kage_py.rewrite.html import Document, is_shadow_root

_BRIEF_TEXT = 500
_WAITS = re.compile(r"\b(?:loading|please wait)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Outline:
    names: frozenset[str]  # all that a fragment can point at
    text: str
    has_pictures: bool

    @property
    def is_empty(self) -> bool:
        """True for an empty shell, or the stub of a redirect."""
        return not self.text and not self.has_pictures

    @property
    def awaits_content(self) -> bool:
        """A guess, which only decides whether a request that hung is reported as a failure or as a warning."""
        return not self.text or (len(self.text) < _BRIEF_TEXT and bool(_WAITS.search(self.text)))


def outline(html: str) -> Outline:
    document = Document(html, "")
    names = frozenset(each.attrs.get("id") or each.attrs.sget("name") for each in document.select(":is([id],a[name])"))
    has_pictures = any(document.select(":is(img,svg,video,canvas,iframe,frame,object,embed)"))
    return Outline(names, take_text(document, "script,style,noscript,title"), has_pictures)


def take_text(document: Document, unseen: str = "script,style,noscript") -> str:
    """The words of the document, which loses its `unseen` elements."""
    for element in reversed(list(document.select(f":is({unseen})"))):
        element.decompose()
    return " ".join(" ".join(scope.text(separator=" ") for scope in document.scopes).split())


_HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))
_BLOCKS = _HEADINGS | {
    *("address", "article", "aside", "blockquote", "br", "button", "caption", "center", "dd", "details", "dialog"),
    *("div", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "legend", "li", "main"),
    *("nav", "ol", "option", "p", "pre", "section", "summary", "table", "text", "textarea", "tr", "ul"),
}
_UNSEEN = frozenset(("head", "title", "desc", "script", "style", "template", "noscript", "datalist", "-comment"))
_NOT_DISPLAYED = re.compile(r"(?:^|;)\s*display\s*:\s*none", re.IGNORECASE)


class Line(NamedTuple):
    text: str
    is_heading: bool = False


class _Place(NamedTuple):
    hosts: tuple[LexborNode, ...] = ()  # of the shadow roots around it, outermost first
    block: str = ""


FrameReader = Callable[[str], list[Line]]
_Step = tuple[LexborNode | None, _Place]  # None ends a line


def title_of(document: Document) -> str:
    title = document.tree.css_first("title:not(svg *)")
    return " ".join(title.text().split()) if title else ""


def read_lines(document: Document, read_frame: FrameReader) -> list[Line]:
    """The title comes first."""
    title = title_of(document)
    return [*([Line(f"Title: {title}")] if title else []), *_Reader(document, read_frame).lines()]


def shown_text(document: Document) -> str:
    """Without the title and the frames."""
    return " ".join(line.text for line in _Reader(document, lambda _: []).lines())


class _Reader:
    def __init__(self, document: Document, read_frame: FrameReader) -> None:
        self._root = document.root
        self._read_frame = read_frame
        self._pieces: list[str] = []
        self._shadows = {
            template.parent.mem_id: scope
            for scope in document.scopes[1:]
            if (template := scope.parent) and template.parent and "shadowrootmode" in template.attrs
        }

    def lines(self) -> Iterator[Line]:
        waiting: list[_Step] = [(None, _Place()), (self._root, _Place())]  # a page may nest too deeply to recurse
        while waiting:
            node, place = waiting.pop()
            if node is None:
                yield from self._end_line(place)
            elif node.is_text_node:
                self._pieces.append(node.text_content or "")
            elif node.tag in ("iframe", "frame") and _is_seen(node):
                yield from self._end_line(place)
                yield from self._read_frame(node.attrs.sget("src"))
            elif _is_seen(node):
                waiting += reversed(self._enter(node, place))

    def _enter(self, element: LexborNode, place: _Place) -> list[_Step]:
        tag = (element.tag or "").removeprefix("kage-")
        if tag in ("td", "th") and "".join(self._pieces[-3:]).strip():
            self._pieces.append(" | ")
        elif tag == "input" and element.attrs.sget("type").lower() not in ("checkbox", "radio", "hidden"):
            self._pieces.append(f" {element.attrs.sget('value') or element.attrs.sget('placeholder')} ")
        elif tag == "a" and (before := element.prev) and before.tag == "a":
            self._pieces.append(" ")  # the links of a menu
        if tag not in _BLOCKS:
            return self._children(element, place)
        inner = place if place.block == "pre" else place._replace(block=tag)
        return [(None, place), *self._children(element, inner), (None, inner)]

    def _children(self, element: LexborNode, place: _Place) -> list[_Step]:
        if (shadow := self._shadows.get(element.mem_id)) is not None:
            element, place = shadow, place._replace(hosts=(*place.hosts, element))
        elif element.tag == "slot" and place.hosts and (assigned := _assigned(element, place.hosts[-1])):
            return [(node, place._replace(hosts=place.hosts[:-1])) for node in assigned]
        return [(node, place) for node in element.iter(include_text=True)]

    def _end_line(self, place: _Place) -> list[Line]:
        text, self._pieces = "".join(self._pieces).replace("\u200b", ""), []
        texts = map(str.rstrip, text.expandtabs(4).split("\n")) if place.block == "pre" else [" ".join(text.split())]
        return [Line(each, place.block in _HEADINGS) for each in texts if each]


def _is_seen(element: LexborNode) -> bool:
    if not element.is_element_node or element.tag in _UNSEEN:
        return False
    attributes = element.attributes
    is_hidden = "hidden" in attributes and attributes["hidden"] != "until-found"
    return not is_hidden and not _NOT_DISPLAYED.search(attributes.get("style") or "")


def _assigned(slot: LexborNode, host: LexborNode) -> list[LexborNode]:
    name = slot.attrs.sget("name")
    return [
        node
        for node in host.iter(include_text=True)
        if node.tag != "template" and (node.attrs.sget("slot") if node.is_element_node else "") == name
    ]


_UNREAD = "script,style,noscript,noembed,noframes,template,iframe,title,select,rp,rt,a.headerlink,#kage-search"
_BREAKS = (
    "address,article,aside,blockquote,br,button,caption,center,dd,details,div,dt,figcaption,figure,footer,form,h1,h2,"
    "h3,h4,h5,h6,header,hr,label,legend,li,main,nav,ol,p,pre,section,summary,td,text,textarea,th,tr,ul"
)
_NEIGHBOURS = ":is(a,span) + :is(a,span):not(pre *, code *, dt *)"
MAIN = ":is(main,[role=main])"
_MENUS = ":is(nav,[role=navigation])"
_FEWEST_MENU_LINKS = 5
_LONGEST_TITLE = 300


@dataclass(frozen=True, slots=True)
class PageText:
    title: str
    headings: tuple[str, ...]  # and the names that a reference defines, without their parameters
    main: str
    rest: str  # sidebars, footers and frames; menus are left out

    @property
    def text(self) -> str:
        return f"{self.main} {self.rest}".strip()


def flat_document(path: Path) -> tuple[str, Document]:
    """The title, and the document with its shadow roots opened and without what no one reads."""
    document = Document(path.read_bytes().decode("utf-8-sig", "replace"), "")
    title = _text(document.tree.css_first("title:not(svg *)"))
    for scope in reversed(document.scopes[1:]):  # the innermost first
        if (template := scope.parent) and is_shadow_root(template):
            _open(scope, template)
    remove_all(document.root, f":is({_UNREAD})")
    return (title or _text(document.tree.css_first("h1")))[:_LONGEST_TITLE], document


def read_page(path: Path, *frames: Path) -> PageText:
    title, document = flat_document(path)
    root = document.root
    part_neighbours(root)
    _space_out(root)
    menus = remove_menus(root)
    headings = tuple(map(_heading, root.css(":is(h1,h2,h3,h4,dt)")))
    main = ""
    if (element := root.css_first(MAIN)) and element.tag != "html":
        main = _text(element)
        element.decompose()
    parts = [main, _text(root), *(read_page(frame).text for frame in frames)]
    first, *rest = [part for part in parts if part] or [menus]
    return PageText(title, headings, first, " ".join(rest))


def _heading(element: LexborNode) -> str:
    return _text(element).partition("(")[0] if element.tag == "dt" else _text(element)


def _open(shadow: LexborNode, template: LexborNode) -> None:
    """Put the content of a shadow root among the children of its host, around them as its default slot is."""
    host, slot = template.parent, shadow.css_first("slot:not([name])")
    is_past_slot = False
    for child in list(shadow.iter(include_text=True)):
        if is_past_slot and host:
            host.insert_child(child)
        else:
            template.insert_before(child)
            is_past_slot = slot is not None and child.is_element_node and slot in child.css("slot")


def part_neighbours(root: LexborNode) -> None:
    """Words in different boxes are different words, though no space lies between them."""
    for element in root.css(_NEIGHBOURS):
        before = element.prev
        if before and before.is_element_node and min(len(before.text()), len(element.text())) > 1:
            element.insert_before(" ")


def _space_out(root: LexborNode) -> None:
    for element in root.css(f":is({_BREAKS})"):
        element.insert_before(" ")
        element.insert_after(" ")


def remove_menus(root: LexborNode) -> str:
    """Returns their text. A sidebar that is mostly links is a menu too, even inside <main>."""
    for aside in root.css("aside"):
        links = aside.css("a")
        if len(links) >= _FEWEST_MENU_LINKS and sum(len(_text(link)) for link in links) > 0.6 * len(_text(aside)):
            aside.attrs["role"] = "navigation"
    return remove_all(root, _MENUS, keep_text=True)


def remove_all(root: LexborNode, selector: str, *, keep_text: bool = False) -> str:
    texts = []
    for element in reversed(root.css(selector)):  # children first, since removing a node frees what is below it
        if element.mem_id != root.mem_id:
            texts.append(_text(element) if keep_text else "")
            element.decompose()
    return " ".join(filter(None, reversed(texts)))


def _text(node: LexborNode | None) -> str:
    return " ".join(node.text().split()) if node else ""
