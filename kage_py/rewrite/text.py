"""The text of a page, in three forms. Each costs more than the one before it.

- `take_text` and `outline`: every text node, hidden or not, with a space at each tag. For the crawl, to tell whether
  a page is empty or like another.
- `read_page`: whole words, without menus, and with the main content apart. For search indexes and exports.
- `read_lines` and `shown_text`: what a reader sees, line by line. It follows slots and skips hidden elements, which
  takes a walk in Python. For diffs, and for checks of what a page shows.

Redaction only looks for values in a text, so it makes do with `redaction.tokens.strip_tags`, which does not parse.
"""

import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from kage_py.rewrite.html import Document, is_shadow_root

NOT_TEXT = ("script", "style", "noscript")
_NOT_TEXT_SELECTOR = ",".join(NOT_TEXT)
_BRIEF_TEXT = 500
_LOADING_NOTICE = re.compile(r"\b(?:loading|please wait)\b", re.IGNORECASE)

_HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))
_BLOCKS = _HEADINGS | {
    *("address", "article", "aside", "blockquote", "br", "button", "caption", "center", "dd", "details", "div", "dt"),
    *("figcaption", "figure", "footer", "form", "header", "hr", "legend", "li", "main", "nav", "ol", "p", "pre"),
    *("section", "summary", "text", "textarea", "tr", "ul"),
}


def title_of(document: Document) -> str:
    return _text(document.tree.css_first("title:not(svg *)"))


def description_of(document: Document) -> str:
    meta = document.tree.css_first(":is(meta[name=description i], meta[property='og:description'])")
    return " ".join(meta.attrs.sget("content").split()) if meta else ""


def _text(node: LexborNode | None) -> str:
    return " ".join(node.text().split()) if node else ""


# Every text node.


@dataclass(frozen=True, slots=True)
class Outline:
    names: frozenset[str]  # the ids and anchor names that a fragment can point at
    text: str
    has_pictures: bool

    @property
    def is_empty(self) -> bool:
        """True for an empty shell, or the stub of a redirect."""
        return not self.text and not self.has_pictures

    @property
    def awaits_content(self) -> bool:
        """Whether the page seems to be loading still. This only decides if a hung request is a failure or a warning."""
        return not self.text or (len(self.text) < _BRIEF_TEXT and bool(_LOADING_NOTICE.search(self.text)))


def outline(html: str) -> Outline:
    document = Document(html, "")
    names = frozenset(each.attrs.get("id") or each.attrs.sget("name") for each in document.select(":is([id],a[name])"))
    has_pictures = any(document.select(":is(img,svg,video,canvas,iframe,frame,object,embed)"))
    return Outline(names, take_text(document, f"{_NOT_TEXT_SELECTOR},title"), has_pictures)


def take_text(document: Document, unseen: str = _NOT_TEXT_SELECTOR) -> str:
    """All the words of the document. This removes the elements that the selector `unseen` matches."""
    for element in reversed(list(document.select(f":is({unseen})"))):
        element.decompose()
    return " ".join(raw_text(document).split())


def raw_text(document: Document) -> str:
    """Every text node, for a caller that has removed the `NOT_TEXT` elements itself."""
    return " ".join(scope.text(separator=" ") for scope in document.scopes)


# Words for search and export.


_NOT_INDEXED = "script,style,noscript,noembed,noframes,template,iframe,title,select,rp,rt,a.headerlink,#kage-search"
_WORD_BREAKS = ",".join(sorted(_BLOCKS | {"label", "td", "th"}))
_ADJACENT_INLINES = ":is(a,span) + :is(a,span):not(pre *, code *, dt *)"
MAIN = ":is(main,[role=main])"
_MENUS = ":is(nav,[role=navigation])"
_FEWEST_MENU_LINKS = 5
_LONGEST_TITLE = 300
BLOCK_EDGE = "\x1e"  # stands around each block. It is white space to `str.split`.


@dataclass(frozen=True, slots=True)
class PageText:
    title: str
    headings: tuple[str, ...]  # also each <dt>, such as a function in an API reference, without parameters
    main: str
    rest: str  # sidebars, footers and frames; menus are left out
    language: str  # as the page declares it, such as "de-AT"

    @property
    def text(self) -> str:
        return f"{self.main} {self.rest}".strip()


def read_page(path: Path, *frames: Path, text_of: Callable[[LexborNode], str] = _text) -> PageText:
    """`text_of` reads the main content, and then the rest."""
    title, document = flat_document(path)
    root = document.root
    language = _language(document)
    part_neighbours(root)
    _separate_blocks(root)
    menus = remove_menus(root)
    headings = tuple(map(_heading, root.css(":is(h1,h2,h3,h4,dt)")))
    main = ""
    if (element := root.css_first(MAIN)) and element.tag != "html":
        main = text_of(element)
        element.decompose()
    parts = [main, text_of(root), *(read_page(frame).text for frame in frames)]
    first, *rest = [part for part in parts if part] or [menus]
    return PageText(title, headings, first, " ".join(rest), language)


def _language(document: Document) -> str:
    if declared := document.root.attrs.sget("lang") or document.root.attrs.sget("xml:lang"):
        return declared
    element = document.root.css_first("meta[http-equiv=content-language i],body[lang],body > [lang]:not(a)")
    return (element.attrs.sget("lang") or element.attrs.sget("content")) if element else ""


def flat_document(path: Path) -> tuple[str, Document]:
    """The title, and the document with its shadow roots flattened and without the elements that are not indexed."""
    document = Document(path.read_bytes().decode("utf-8-sig", "replace"), "")
    title = title_of(document)
    for scope in reversed(document.scopes[1:]):  # the innermost first
        if (template := scope.parent) and is_shadow_root(template):
            _flatten_shadow_root(scope, template)
    remove_all(document.root, f":is({_NOT_INDEXED})")
    return (title or _text(document.tree.css_first("h1")))[:_LONGEST_TITLE], document


def _flatten_shadow_root(shadow: LexborNode, template: LexborNode) -> None:
    """Move a shadow root's children into its host, before or after the host's own as the default slot lies."""
    host, slot = template.parent, shadow.css_first("slot:not([name])")
    for element in shadow.css("[id]"):
        del element.attrs["id"]  # no link can lead to it
    is_past_slot = False
    for child in list(shadow.iter(include_text=True)):
        if is_past_slot and host:
            host.insert_child(child)
        else:
            template.insert_before(child)
            is_past_slot = slot is not None and child.is_element_node and slot in child.css("slot")


def part_neighbours(root: LexborNode) -> None:
    """Put a space between adjacent links or spans, which a stylesheet usually sets apart."""
    for element in root.css(_ADJACENT_INLINES):
        before = element.prev
        if before and before.is_element_node and min(len(before.text()), len(element.text())) > 1:
            element.insert_before(" ")


def _separate_blocks(root: LexborNode) -> None:
    for element in root.css(f":is({_WORD_BREAKS})"):
        element.insert_before(BLOCK_EDGE)
        element.insert_after(BLOCK_EDGE)


def _heading(element: LexborNode) -> str:
    return _text(element).partition("(")[0] if element.tag == "dt" else _text(element)


def remove_menus(root: LexborNode) -> str:
    """Returns the text that was removed. A sidebar that is mostly links is a menu too, even inside <main>."""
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


# Lines as a reader sees them.


_LINE_BREAKS = _BLOCKS | {"dialog", "fieldset", "option", "table"}
_NEVER_DISPLAYED = frozenset(
    ("head", "title", "desc", "script", "style", "template", "noscript", "datalist", "-comment")
)
_NOT_DISPLAYED = re.compile(r"(?:^|;)\s*display\s*:\s*none", re.IGNORECASE)


class Line(NamedTuple):
    text: str
    is_heading: bool = False


class _Context(NamedTuple):
    hosts: tuple[LexborNode, ...] = ()  # of the shadow roots around a node, outermost first
    block: str = ""  # the tag of the block around it


FrameReader = Callable[[str], list[Line]]
_Step = tuple[LexborNode | None, _Context]  # None ends a line


def read_lines(document: Document, read_frame: FrameReader) -> list[Line]:
    """The lines that a reader sees, after one for the title. `read_frame` gives the lines for a frame's `src`."""
    title = title_of(document)
    return [*([Line(f"Title: {title}")] if title else []), *_LineReader(document, read_frame).lines()]


def read_hidden_lines(document: Document) -> list[Line]:
    """The lines that `read_lines` leaves out, as in tabs and closed panels, and those that a control brings up."""
    return list(_LineReader(document, lambda _: []).hidden_lines())


def shown_text(document: Document) -> str:
    """What a reader sees, without the title and the frames."""
    return " ".join(line.text for line in _LineReader(document, lambda _: []).lines())


class _LineReader:
    def __init__(self, document: Document, read_frame: FrameReader) -> None:
        self._root = document.root
        self._parts = [each for each in document.scopes[1:] if each.parent and not is_shadow_root(each.parent)]
        self._hidden: list[tuple[LexborNode, _Context]] = []
        self._read_frame = read_frame
        self._pieces: list[str] = []
        self._shadows = {
            template.parent.mem_id: scope
            for scope in document.scopes[1:]
            if (template := scope.parent) and template.parent and is_shadow_root(template)
        }

    def lines(self) -> Iterator[Line]:
        return self._read([(self._root, _Context())])

    def hidden_lines(self) -> Iterator[Line]:
        deque(self.lines(), 0)  # which finds the hidden elements
        self._hidden += [(part, _Context()) for part in reversed(self._parts)]
        for element, context in self._hidden:  # it grows with those that are nested
            yield from self._read(self._enter(element, context))

    def _read(self, steps: list[_Step]) -> Iterator[Line]:
        waiting: list[_Step] = [(None, _Context()), *reversed(steps)]  # a page may nest too deeply to recurse
        while waiting:
            node, context = waiting.pop()
            if node is None:
                yield from self._end_line(context)
            elif node.is_text_node:
                self._pieces.append(node.text_content or "")
            elif node.tag in ("iframe", "frame") and _is_displayed(node):
                yield from self._end_line(context)
                yield from self._read_frame(node.attrs.sget("src"))
            elif _is_displayed(node):
                waiting += reversed(self._enter(node, context))
            elif node.is_element_node and node.tag not in _NEVER_DISPLAYED:
                self._hidden.append((node, context))

    def _enter(self, element: LexborNode, context: _Context) -> list[_Step]:
        tag = (element.tag or "").removeprefix("kage-")
        if tag in ("td", "th") and "".join(self._pieces[-3:]).strip():
            self._pieces.append(" | ")
        elif tag == "input" and element.attrs.sget("type").lower() not in ("checkbox", "radio", "hidden"):
            self._pieces.append(f" {element.attrs.sget('value') or element.attrs.sget('placeholder')} ")
        elif tag == "a" and (before := element.prev) and before.tag == "a":
            self._pieces.append(" ")  # or the links of a menu would run together
        if tag not in _LINE_BREAKS:
            return self._children(element, context)
        inner = context if context.block == "pre" else context._replace(block=tag)
        return [(None, context), *self._children(element, inner), (None, inner)]

    def _children(self, element: LexborNode, context: _Context) -> list[_Step]:
        if (shadow := self._shadows.get(element.mem_id)) is not None:
            element, context = shadow, context._replace(hosts=(*context.hosts, element))
        elif element.tag == "slot" and context.hosts and (assigned := _slotted_nodes(element, context.hosts[-1])):
            return [(node, context._replace(hosts=context.hosts[:-1])) for node in assigned]
        return [(node, context) for node in element.iter(include_text=True)]

    def _end_line(self, context: _Context) -> list[Line]:
        text, self._pieces = "".join(self._pieces).replace("\u200b", ""), []
        texts = map(str.rstrip, text.expandtabs(4).split("\n")) if context.block == "pre" else [" ".join(text.split())]
        return [Line(each, context.block in _HEADINGS) for each in texts if each]


def _is_displayed(element: LexborNode) -> bool:
    if not element.is_element_node or element.tag in _NEVER_DISPLAYED:
        return False
    attributes = element.attributes
    is_hidden = "hidden" in attributes and attributes["hidden"] != "until-found"
    return not is_hidden and not _NOT_DISPLAYED.search(attributes.get("style") or "")


def _slotted_nodes(slot: LexborNode, host: LexborNode) -> list[LexborNode]:
    name = slot.attrs.sget("name")
    return [
        node
        for node in host.iter(include_text=True)
        if node.tag != "template" and (node.attrs.sget("slot") if node.is_element_node else "") == name
    ]
