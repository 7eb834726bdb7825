"""SVG and other XML files, which a browser may open as documents that run scripts."""

from collections.abc import Callable

from lxml import etree

from kage_py.rewrite.attributes import walk_attributes
from kage_py.rewrite.css import walk_css
from kage_py.rewrite.limits import MOST_TAGS
from kage_py.rewrite.references import Walk
from kage_py.rewrite.sanitize import animates_link, is_unwanted_attribute

Element = etree._Element

SVG = "http://www.w3.org/2000/svg"
_ACTIVE_NAMESPACES = (f"{{{SVG}}}", "{http://www.w3.org/1999/xhtml}", "{http://www.w3.org/1998/Math/MathML}")
_XLINK_HREF = "{http://www.w3.org/1999/xlink}href"
_REMOVED = ("script", "noscript", "meta", "base", "template", "handler", "param")


def is_xml(mime: str) -> bool:
    return mime.endswith(("/xml", "+xml", "/xsl"))


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2].lower()


def parse_xml(data: bytes) -> Element:
    return _parse(data)[0]


def would_be_mangled(data: bytes) -> bool:
    """Whether it needs sealing, and is too broken to be written back with all that it holds, or too big to tell."""
    if data.count(b"<") > MOST_TAGS:
        return True
    root, is_whole = _parse(data)
    return not is_whole and can_act(data, root)


def _parse(data: bytes) -> tuple[Element, bool]:
    """As much as can be read, and whether that is all."""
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
    """The parser leaves them in the names, where lxml later refuses them."""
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


def walk_xml(root: Element, walk: Walk, adapt: Callable[[str], str] = str) -> None:
    """Seal the tree, and visit and replace each URL in it. `adapt` is applied to each stylesheet."""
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
