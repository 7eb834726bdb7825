"""HTML: a parsed `Document`, helpers that edit its tree, where URLs sit in attributes, and limits on its size."""

import re
from collections.abc import Iterator, Mapping
from itertools import accumulate

from selectolax.lexbor import LexborHTMLParser, LexborNode

from kage_py import urls
from kage_py.errors import TooLarge
from kage_py.records import Role
from kage_py.rewrite.css import walk_css, without_markup
from kage_py.rewrite.references import UrlWalker, Visitor

Attributes = Mapping[str, str | None]
Edit = tuple[str, str | None]  # an attribute, and its new value or None to remove it

_DOCTYPE = re.compile(r"(?:\s|<!--.*?-->|<\?[^>]*>)*+(<!doctype[^<>]*>)", re.IGNORECASE | re.DOTALL)
# From file://, WebKitGTK parses a page as XML, and fails, if one of these signs starts within its first bytes.
_XHTML_SIGN = re.compile(r'//DTD XHTML |/xhtml1-strict\.dtd|<html xmlns="')
_SNIFFED = 256
_NOT_XML = "<!-- This is HTML, not XML. -->".ljust(_SNIFFED + 1)
_PART = "data-kage-part"  # on templates that hold what a control brings up
_PLAIN_LINK = frozenset(("href", "class", "id", "title", "rel", "target", "role", "aria-label", "accesskey"))
_EARLIER_BASE = "data-kage-base"  # on elements that loaded before the page changed its address


class Document:
    """A parsed page. Its `scopes` are the trees in it: the document, each shadow root and each recorded part.

    A recorded part is a <template> that holds what a control brought up. Selectors do not cross from
    one scope into another, so use `select` rather than `tree.css`.
    """

    def __init__(self, html: str, url: str, encoding: str = "utf-8", *, scripting: bool = True) -> None:
        self.tree = LexborHTMLParser(html, scripting=scripting)
        assert self.tree.root and self.tree.head
        self.root: LexborNode = self.tree.root
        self.head: LexborNode = self.tree.head
        self.encoding = encoding
        # The parser forgets public and system ids, and they decide quirks mode.
        self._doctype = _doctype_of(html)
        base = next((each for each in self.tree.tags("base") if "href" in each.attrs), None)
        self.base = (base and urls.absolute(base.attrs.sget("href"), url)) or url
        self.find_scopes()

    def find_scopes(self) -> None:
        """Call after removing elements, which may have held shadow roots."""
        self.scopes = list(_scopes(self.root))

    def drop_recording(self) -> None:
        """Turn the recorded parts into ordinary templates, which sanitising then removes."""
        if len(self.scopes) > 1:
            for template in reversed(list(self.select(f"template[{_PART}]"))):
                del template.attrs[_PART]
            self.find_scopes()

    def select(self, selector: str) -> Iterator[LexborNode]:
        """Matches in the document, in every shadow root and in every recorded part."""
        for scope in self.scopes:
            yield from scope.css(selector)

    def walk(self, scope: LexborNode, visitor: Visitor) -> Iterator[tuple[LexborNode, Edit]]:
        """Visit each URL in one scope and yield the resulting edits. An edit without a name is a <style>'s text."""
        current = UrlWalker(self.base, visitor, self.encoding)
        for element in scope.css(CANDIDATES):
            tag, attributes = (element.tag or "").lower(), element.attributes
            if tag == "a" and (href := attributes.get("href")) and _is_plain_link(attributes):
                if (target := current.link(href)) != href:  # plain links are most of the work, hence the fast path
                    yield element, ("href", target)
                continue
            walk = current
            if earlier := attributes.get(_EARLIER_BASE):
                walk = UrlWalker(earlier, visitor, self.encoding)
                yield element, (_EARLIER_BASE, None)
            for edit in walk_attributes(tag, attributes, walk, element) if tag != "base" else ():
                yield element, edit
            if tag == "style":
                yield element, ("", walk_css(element.text(), walk))

    def serialise(self) -> str:
        """HTML that parses back to the same tree."""
        for element in self.select(":is(pre,textarea,listing)"):
            first = element.first_child
            if first and first.is_text_node and (first.text_content or "").startswith("\n"):
                first.insert_before("\n")  # a parser drops one leading newline here
        html = self._doctype + (self.root.html or "")
        return _NOT_XML + html if _XHTML_SIGN.search(html, 0, 2 * _SNIFFED) else html


def _doctype_of(html: str) -> str:
    return match[1] if (match := _DOCTYPE.match(html)) else ""


def with_doctype_as_in(source: str, html: str) -> str:
    """A browser respells the doctype, and a page should have the same bytes with and without one."""
    original, written = _doctype_of(source), _doctype_of(html)
    return html.replace(written, original, 1) if original.lower().split() == written.lower().split() else html


def _is_plain_link(attributes: Attributes) -> bool:
    return _PLAIN_LINK.issuperset(attributes) and not ("rel" in attributes and is_nofollow(attributes["rel"]))


def _scopes(root: LexborNode) -> Iterator[LexborNode]:
    waiting = [root]
    while waiting:
        scope = waiting.pop()
        yield scope
        waiting += [each for each in scope.template_fragments() if each.parent and is_scope(each.parent)]


def is_scope(template: LexborNode) -> bool:
    return is_shadow_root(template) or _PART in template.attrs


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


def set_style(element: LexborNode, css: str) -> None:
    css = without_markup(css)
    ancestor = element.parent if "&" in css else None
    while ancestor and ancestor.tag not in ("svg", "math", "foreignObject"):
        ancestor = ancestor.parent
    # Under SVG the parser decodes entities here, but the serialiser does not write them.
    set_text(element, css.replace("&", "&amp;") if ancestor and ancestor.tag != "foreignObject" else css)


def prepend(parent: LexborNode, child: LexborNode) -> None:
    if first := parent.first_child:
        first.insert_before(child)
    else:
        parent.insert_child(child)


# URLs in the attributes of HTML and SVG elements.


_HREFS = ("href", "xlink:href")
_HREF_ROLES = {"a": Role.LINK, "area": Role.LINK, "use": Role.SPRITE, "image": Role.IMAGE, "feimage": Role.IMAGE}
_ROLES = {
    ("img", "src"): Role.IMAGE,
    ("input", "src"): Role.IMAGE,
    ("video", "poster"): Role.IMAGE,
    ("video", "src"): Role.MEDIA,
    ("audio", "src"): Role.MEDIA,
    ("source", "src"): Role.MEDIA,
    ("track", "src"): Role.INLINE,
    ("iframe", "src"): Role.FRAME,
    ("frame", "src"): Role.FRAME,
    ("embed", "src"): Role.FRAME,
    ("object", "data"): Role.FRAME,
    ("form", "action"): Role.ADDRESS,
    **{(tag, "formaction"): Role.ADDRESS for tag in ("button", "input")},
    **{(tag, "cite"): Role.ADDRESS for tag in ("blockquote", "q", "ins", "del")},
    **{(tag, "background"): Role.IMAGE for tag in ("body", "table", "thead", "tbody", "tfoot", "tr", "td", "th")},
}
_PAINTS = ("cursor", "fill", "stroke", "filter", "clip-path", "mask", "marker-start", "marker-mid", "marker-end")
_SRCSET_ENTRY = re.compile(r"[\s,]*(\S*[^\s,])(?:,+(?!\S)|\s*([^,]*))")
_RARE_CANDIDATES = ",".join(
    [
        *(f"[{name}]" for name in dict.fromkeys(("srcset", *(name for _, name in _ROLES)))),
        *(f'[{name}*="("]' for name in _PAINTS),
        "img,source,style",
    ]
)
# For speed, the commonest tags are not tested against the long list.
CANDIDATES = f':is([href],[style*="("],:not(span,a,p,code,li,div,em,dt,dd,ul):is({_RARE_CANDIDATES}))'
"""Selects every element that `walk_attributes` may have work for, and <style>."""


def walk_attributes(
    tag: str, attributes: Attributes, walk: UrlWalker, element: LexborNode | None = None
) -> Iterator[Edit]:
    """Visit each URL of one element, and yield the edits that the visitor asks for."""
    loaded = dict(_load_lazy_image(tag, attributes, walk, element)) if tag in ("img", "source") else {}
    for name, value in attributes.items():
        value = value or ""
        if name in _HREFS:
            role = link_role(attributes.get("rel")) if tag == "link" else _HREF_ROLES.get(tag)
            # Any other href is of use only inside its own document, as on a gradient.
            new = walk(value, role, element) if role else value if value.startswith("#") else None
        elif name in loaded:
            continue
        elif role := _ROLES.get((tag, name)):
            new = walk(value, role, element)
        elif name == "style":
            new = walk_css(value, walk)
        elif name == "srcset":
            new = _walk_srcset(value, walk, element)
        elif name in _PAINTS:
            new = walk_css(f"{name}:{value}", walk).partition(":")[2]
        else:
            continue
        if new != value:
            yield name, new
    yield from loaded.items()


def _walk_srcset(srcset: str, walk: UrlWalker, element: LexborNode | None) -> str | None:
    found = [(walk(url, Role.IMAGE, element), descriptor) for url, descriptor in _SRCSET_ENTRY.findall(srcset)]
    return ", ".join(f"{url} {descriptor}".strip() for url, descriptor in found if url) or None


def link_role(rel: str | None) -> Role | None:
    """What a <link> is for. None for preload hints and anything else that a copy has no use for."""
    words = (rel or "").lower().split()
    if "stylesheet" in words:
        return Role.STYLE
    if "icon" in words or "apple-touch-icon" in words:
        return Role.ICON
    return Role.ADDRESS if words and {"canonical", "alternate", "license", "author", "me"}.issuperset(words) else None


def is_nofollow(rel: str | None) -> bool:
    return "nofollow" in (rel or "").lower().replace(",", " ").split()


# Lazy pictures.


_LAZY = {
    "src": ("data-src", "data-lazy-src", "data-original", "data-lazy"),
    "srcset": ("data-srcset", "data-lazy-srcset"),
}
WAITING = "data-kage-waiting"  # set in the browser: whether a picture with a _LAZY attribute had yet to load
_PLACEHOLDER = re.compile(
    r"^data:|^about:|^#|(?:^|/)(?:(?:blank|spacer|loading|pixel|1x1|transparent)\.(?:gif|png|svg)"
    r"|(?:lazy[-_]?(?:load(?:ing)?)?[-_]?)?(?:placeholder|lazy(?:load)?)\.\w+)(?:$|[?\s])",
    re.IGNORECASE,
)


def deferred_sources(attributes: Attributes) -> dict[str, str]:
    """The `src` and `srcset` that a lazy loader has yet to give a picture."""
    found = {name: next(filter(None, map(attributes.get, sources)), "") for name, sources in _LAZY.items()}
    deferred = {name: value for name, value in found.items() if value}
    return deferred if deferred and _awaits_lazy_loader(attributes) else {}


def _awaits_lazy_loader(attributes: Attributes) -> bool:
    if WAITING in attributes:
        return attributes[WAITING] == "true"
    # The page was not rendered, so only the markup can tell.
    shown = [source for name in _LAZY if (source := (attributes.get(name) or "").strip())]
    is_marked = not {"lazy", "lazyload"}.isdisjoint((attributes.get("class") or "").split())
    return is_marked or not shown or any(map(_PLACEHOLDER.search, shown))


def _load_lazy_image(tag: str, attributes: Attributes, walk: UrlWalker, element: LexborNode | None) -> Iterator[Edit]:
    """Do a lazy loader's work for a picture that never came into view."""
    classes = (attributes.get("class") or "").split()
    for name, source in deferred_sources(attributes).items():
        role = _ROLES.get((tag, name), Role.IMAGE)
        if new := _walk_srcset(source, walk, element) if name == "srcset" else walk(source, role, element):
            yield name, new
            if "lazyload" in classes:
                yield "class", " ".join("lazyloaded" if each == "lazyload" else each for each in classes)
    if WAITING in attributes:
        yield WAITING, None


# Documents that are small enough to fetch but too costly to parse. These checks only count, so no parser runs.


MOST_TAGS = 2_000_000
DEEPEST_BLOCK = 20_000

_SAFE_TAGS = 60_000  # the parser's time grows with the square of the depth, which cannot matter below this
_BLOCK = re.compile(r"<(/?)(?:div|section|article|aside|nav|blockquote|center|fieldset|ul|ol|dl)\b", re.IGNORECASE)


def check_html(html: str) -> None:
    check_tags(tags := html.count("<"))
    if tags > _SAFE_TAGS:
        steps = (-1 if closing else 1 for closing in _BLOCK.findall(html))
        if max(accumulate(steps, lambda depth, step: max(depth + step, 0)), default=0) > DEEPEST_BLOCK:
            raise TooLarge("nested too deep", f"over {DEEPEST_BLOCK:,} levels")


def check_tags(count: int) -> None:
    if count > MOST_TAGS:
        raise TooLarge("too many tags", f"over {MOST_TAGS:,}")
