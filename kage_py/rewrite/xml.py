"""SVG and other XML files: parsing them leniently, sanitising them, and copying parts of an SVG sprite into a page.

A browser may open any XML file as a document that runs scripts, so these need the same care as HTML.
"""

import re
from collections.abc import Callable
from copy import deepcopy

from lxml import etree

from kage_py.rewrite.css import map_selectors, walk_css
from kage_py.rewrite.html import MOST_TAGS, walk_attributes
from kage_py.rewrite.references import UrlWalker
from kage_py.rewrite.sanitize import animates_link, is_unwanted_attribute

Element = etree._Element

SVG = "http://www.w3.org/2000/svg"
_ACTIVE_NAMESPACES = (f"{{{SVG}}}", "{http://www.w3.org/1999/xhtml}", "{http://www.w3.org/1998/Math/MathML}")
_XLINK_HREF = "{http://www.w3.org/1999/xlink}href"
_REMOVED = ("script", "noscript", "meta", "base", "template", "handler", "param")

_LOCAL_URL = re.compile(r"""(url\(\s*["']?#|^#(?=.))([^"')\s]+)""")
_COLOURS = ("fill", "stroke", "color", "stop-color", "flood-color", "lighting-color", "values", "from", "to")


def is_xml(mime: str) -> bool:
    return mime.endswith(("/xml", "+xml", "/xsl"))


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2].lower()


def parse_xml(data: bytes) -> Element:
    return _parse(data)[0]


def _parse(data: bytes) -> tuple[Element, bool]:
    """As much of the tree as can be read, and whether that is all of it."""
    parser = etree.XMLParser(recover=True, remove_comments=True, remove_pis=True, huge_tree=True)
    try:
        root = etree.fromstring(data.lstrip(), parser)
    except etree.XMLSyntaxError:
        root = None
    if root is None:
        return etree.Element(f"{{{SVG}}}svg", nsmap={None: SVG}), False
    if parser.error_log:
        _drop_undeclared_prefixes(root)
    return root, not parser.error_log.filter_from_fatals()


def _drop_undeclared_prefixes(root: Element) -> None:
    """The recovering parser leaves such prefixes in names, and lxml later refuses those names."""
    for element in root.iter(etree.Element):
        if ":" in (tag := str(element.tag).rpartition("}")[2]):
            local = tag.rpartition(":")[2]
            element.tag = etree.QName(element.nsmap.get(None), local if local.isidentifier() else "unknown")
        for name, value in element.items():
            if ":" in name.rpartition("}")[2]:
                del element.attrib[name]
                if name == "xlink:href" and element.get("href") is None:
                    element.set("href", value)


def can_act(data: bytes, root: Element) -> bool:
    """Whether a browser would treat any of it as more than data. A file that we cannot read counts."""
    return b"xml-stylesheet" in data.replace(b"\0", b"") or any(map(_is_active, root.iter(etree.Element)))


def _is_active(element: Element) -> bool:
    return str(element.tag).startswith(_ACTIVE_NAMESPACES)


def would_be_mangled(data: bytes) -> bool:
    """Whether it needs sanitising but is too broken to be written back whole, or is too big to tell."""
    if data.count(b"<") > MOST_TAGS:
        return True
    root, is_whole = _parse(data)
    return not is_whole and can_act(data, root)


def walk_xml(root: Element, walk: UrlWalker, adapt: Callable[[str], str] = str) -> None:
    """Sanitise the tree, and visit and replace each URL in it. `adapt` is applied to each stylesheet."""
    etree.strip_tags(root, etree.Entity)
    for element in list(filter(_is_active, root.iter(etree.Element))):
        tag = local_name(element)
        if tag in _REMOVED or (tag in ("set", "animate") and animates_link(element.get("attributeName"))):
            element.clear(keep_tail=True)
            element.tag = "kage-removed"
            continue
        for name in element.keys():  # noqa: SIM118
            if is_unwanted_attribute(name.rpartition("}")[2].lower()):
                del element.attrib[name]
        attributes = {"xlink:href" if name == _XLINK_HREF else name: value for name, value in element.items()}
        for name, value in walk_attributes(tag, attributes, walk):
            name = _XLINK_HREF if name == "xlink:href" else name
            if value is None:
                element.attrib.pop(name, "")
            else:
                element.set(name, value)
        if tag == "style":
            text = "".join(element.itertext())
            del element[:]
            element.text = adapt(walk_css(text, walk))
    etree.strip_elements(root, "kage-removed", with_tail=False)


class Sprite:
    """An SVG file that a <use> points into. From file://, <use> cannot reach another file, so its target is copied.

    The ids and style rules of the copy get a prefix, so that they clash with nothing in the page.
    """

    def __init__(self, root: Element, prefix: str) -> None:
        self._prefix = prefix
        self._root = root
        self._styles = [each for each in root.iter(etree.Element) if local_name(each) == "style"]
        self._by_id = {name: each for each in reversed(list(root.iter(etree.Element))) if (name := each.get("id"))}

    def local_id(self, name: str) -> str:
        return f"{self._prefix}-{name}"

    def extract(self, names: set[str]) -> str:
        """Markup for these elements and all that they refer to. The empty name is the whole file."""
        found: dict[Element, None] = {}
        waiting = [*self._styles, *(self._by_id.get(name) if name else self._root for name in sorted(names))]
        while waiting:
            element = waiting.pop()
            if element is not None and element not in found:
                found[element] = None
                waiting += [self._by_id.get(name) for name in _referenced_ids(element)]
        outermost = [each for each in found if not any(parent in found for parent in each.iterancestors())]
        return "".join(self._markup(each) for each in reversed(outermost))

    def _markup(self, original: Element) -> str:
        copy = deepcopy(original)
        for element in copy.iter(etree.Element):
            element.tag = etree.QName(element).localname
            for name, value in element.items():
                if name not in _COLOURS or "url" in value:
                    element.set(name, self.local_id(value) if name == "id" else self._relink(value))
            if self._styles:
                element.set("data-kage-sprite", self._prefix)
            if element.tag == "style":
                element.text = map_selectors(self._relink(element.text or ""), self._confine)
        markup = etree.tostring(copy, encoding="unicode", with_tail=False)
        return f'<g id="{self.local_id("")}">{markup}</g>' if original is self._root else markup

    def _relink(self, text: str) -> str:
        return _LOCAL_URL.sub(lambda match: match[1] + self.local_id(match[2]), text)

    def _confine(self, selectors: str) -> str:
        """Limit a style rule to the elements of this sprite."""
        if re.fullmatch(r"[\s\d.%,]*|\s*(from|to)\s*", selectors):
            return selectors  # a keyframe
        return f':is({selectors.replace("#", "#" + self.local_id(""))}):where([data-kage-sprite="{self._prefix}"])'


def _referenced_ids(element: Element) -> list[str]:
    texts = [text for each in element.iter(etree.Element) for text in (*each.values(), each.text or "")]
    return [match[2] for text in texts for match in _LOCAL_URL.finditer(text)]
