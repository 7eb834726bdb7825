"""An HTML document: its tree scopes, its URLs, and a serialisation that parses back to the same tree."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from kage_py import urls
from kage_py.rewrite.attributes import CANDIDATES, Attributes, Edit, is_nofollow, walk_attributes
from kage_py.rewrite.css import walk_css
from kage_py.rewrite.references import Visitor, Walk

_DOCTYPE = re.compile(r"(?:\s|<!--.*?-->|<\?[^>]*>)*+(<!doctype[^<>]*>)", re.IGNORECASE | re.DOTALL)
_PART = "data-kage-part"  # on templates that hold what a control brings up
_PLAIN_LINK = frozenset(("href", "class", "id", "title", "rel", "target", "role", "aria-label", "accesskey"))
_EARLIER_BASE = "data-kage-base"  # on elements that loaded before the page changed its address


class Document:
    def __init__(self, html: str, url: str, encoding: str = "utf-8", *, scripting: bool = True) -> None:
        self.tree = LexborHTMLParser(html, scripting=scripting)
        assert self.tree.root and self.tree.head
        self.root: LexborNode = self.tree.root
        self.head: LexborNode = self.tree.head
        self.encoding = encoding
        # The parser forgets public and system ids, and they decide quirks mode.
        self._doctype = match[1] if (match := _DOCTYPE.match(html)) else ""
        base = next((each for each in self.tree.tags("base") if "href" in each.attrs), None)
        self.base = (base and urls.absolute(base.attrs.sget("href"), url)) or url
        self.find_scopes()

    def find_scopes(self) -> None:
        """Call after removing elements, which may have held shadow roots."""
        self.scopes = list(_scopes(self.root))

    def drop_recording(self) -> None:
        if len(self.scopes) > 1:
            for template in reversed(list(self.select(f"template[{_PART}]"))):
                del template.attrs[_PART]
            self.find_scopes()

    def select(self, selector: str) -> Iterator[LexborNode]:
        """Matches in the document, in every shadow root and in every recorded part."""
        for scope in self.scopes:
            yield from scope.css(selector)

    def walk(self, scope: LexborNode, visitor: Visitor) -> Iterator[tuple[LexborNode, Edit]]:
        """Visit each URL in one scope and yield the resulting edits. That of a <style>'s text has no name."""
        current = Walk(self.base, visitor, self.encoding)
        for element in scope.css(CANDIDATES):
            tag, attributes = (element.tag or "").lower(), element.attributes
            if tag == "a" and (href := attributes.get("href")) and _is_plain_link(attributes):
                if (target := current.link(href)) != href:  # most of the work on most pages, so it has a short way
                    yield element, ("href", target)
                continue
            walk = current
            if earlier := attributes.get(_EARLIER_BASE):
                walk = current.rebased(earlier)
                yield element, (_EARLIER_BASE, None)
            for edit in walk_attributes(tag, attributes, walk, element) if tag != "base" else ():
                yield element, edit
            if tag == "style":
                yield element, ("", walk_css(element.text(), walk))

    def serialise(self) -> str:
        for element in self.select(":is(pre,textarea,listing)"):
            first = element.first_child
            if first and first.is_text_node and (first.text_content or "").startswith("\n"):
                first.insert_before("\n")  # a parser drops one leading newline here
        return self._doctype + (self.root.html or "")


def _is_plain_link(attributes: Attributes) -> bool:
    return _PLAIN_LINK.issuperset(attributes) and not ("rel" in attributes and is_nofollow(attributes["rel"]))


def _scopes(root: LexborNode) -> Iterator[LexborNode]:
    waiting = [root]
    while waiting:
        scope = waiting.pop()
        yield scope
        waiting += [each for each in scope.template_fragments() if each.parent and _is_scope(each.parent)]


def _is_scope(template: LexborNode) -> bool:
    return is_shadow_root(template) or is_part(template)


def is_part(template: LexborNode) -> bool:
    return _PART in template.attrs


def is_shadow_root(template: LexborNode) -> bool:
    return "shadowrootmode" in template.attrs


def parse_element(markup: str) -> LexborNode:
    """The first element of `markup`, ready to be copied into a document."""
    element = LexborHTMLParser("<body>" + markup).css_first("body > *")
    assert element
    return element


def empty(element: LexborNode) -> None:
    while child := element.first_child:
        child.decompose()


def set_text(element: LexborNode, text: str) -> None:
    empty(element)
    element.insert_child(text)


def prepend(parent: LexborNode, child: LexborNode) -> None:
    if first := parent.first_child:
        first.insert_before(child)
    else:
        parent.insert_child(child)
