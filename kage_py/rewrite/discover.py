"""What a document refers to, found by the same walkers that later rewrite it."""

import re
from collections import deque
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from kage_py import urls
from kage_py.records import Need, Role
from kage_py.records.reasons import Action
from kage_py.rewrite.actions import TOKEN_FIELDS, confirmed_links, form_tokens, has_logout_button, sends_form
from kage_py.rewrite.attributes import is_nofollow
from kage_py.rewrite.bulk import check_css, check_xml
from kage_py.rewrite.css import walk_css
from kage_py.rewrite.html import Document
from kage_py.rewrite.references import Reference, Walk
from kage_py.rewrite.selectors import find_traits
from kage_py.rewrite.xml import parse_xml, walk_xml

_REFRESH = re.compile(r"""\s*(\d+)[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?["']?(.*?)["']?\s*""", re.IGNORECASE | re.DOTALL)
_SMALL_PAGE, _FEW_LINKS = 30_000, 10
_FEW_WORDS = 2000  # a wall has little to say, however much markup and menu lie around it
# A query, a long number, or a number near the end of the path; a version such as /3/ at its start is none of these.
_HAS_VARIANTS = re.compile(r"\w+://[^/]*/.*(?:\?|\d{4}|\w{16}/|\d[^/\d]*(?:/[^/]*)?$)")
_FIELDS = 'textarea,input[type="password" i],meta[name="robots" i],meta[name="kage" i],meta[http-equiv="refresh" i]'
_UNSEEN = ("script", "style", "noscript")
_FIELDS_AND_UNSEEN = f":is({_FIELDS},{TOKEN_FIELDS},{','.join(_UNSEEN)})"  # one pass over the document for all


@dataclass
class Found:
    referrer: str
    encoding: str = "utf-8"
    links: dict[str, str] = field(default_factory=dict)  # crawl key to URL as first linked, in document order
    needs: dict[str, Need] = field(default_factory=dict)
    traits: set[str] = field(default_factory=set)
    redirect: str | None = None  # where a refresh leads
    redirect_delay: float = 0
    nofollow: set[str] = field(default_factory=set)  # the keys that no plain link leads to
    actions: dict[str, Action] = field(default_factory=dict)  # the keys that the markup shows to be no plain links
    tokens: dict[str, bool] = field(default_factory=dict)  # as `form_tokens` returns them
    robots: list[str] = field(default_factory=list)  # what its robots meta tags say
    has_password_field: bool = False
    has_logout_button: bool = False
    takes_message: bool = False  # it has a field for writing one
    showed_secret: bool = False  # in its text, which the censor has therefore changed
    text: str | None = None  # only where the page could be a wall or part of a trap, since reading it takes time

    def note(self, reference: Reference) -> None:
        if reference.role is Role.LINK:
            url = reference.url if urls.route(reference.url) else urls.without_fragment(reference.url)
            if urls.is_web(url):
                self._link(urls.crawl_key(url), url, reference.element)
        elif reference.role is not Role.ADDRESS and (key := reference.asset_key) not in self.needs:
            written = reference.written if reference.role is Role.VARIABLE else ""
            url = urls.without_fragment(reference.url)
            self.needs[key] = Need(key, url, reference.role, self.referrer, self.encoding, written)

    def _link(self, key: str, url: str, element: LexborNode | None) -> None:
        if element is None or not is_nofollow(element.attrs.get("rel")):
            self.nofollow.discard(key)
        elif key not in self.links:
            self.nofollow.add(key)
        if element is None or not sends_form(element):
            self.actions.pop(key, None)  # GET /posts/4 shows what DELETE /posts/4 deletes
        elif key not in self.links:
            self.actions[key] = Action.METHOD
        if key not in self.links or (url == key and len(url) < len(self.links[key])):  # the first had a token
            self.links[key] = url


def discover_html(html: str, base: str, encoding: str) -> Found:
    document = Document(html, base, encoding)
    found = Found(base, encoding, traits=set(find_traits(html)))
    for scope in document.scopes:
        deque(document.walk(scope, found.note), 0)
    found.actions |= dict.fromkeys(map(urls.crawl_key, confirmed_links(document, html)), Action.CONFIRMED)
    found.has_logout_button = has_logout_button(document, html)
    fields = []
    for element in reversed(list(document.select(_FIELDS_AND_UNSEEN))):
        if element.tag in _UNSEEN:
            element.decompose()
        elif element.tag == "textarea":
            found.takes_message |= "captcha" not in element.attrs.sget("name")
        elif element.attrs.sget("type").lower() == "password":
            found.has_password_field = True
        elif "http-equiv" in element.attrs:
            found.redirect, found.redirect_delay = parse_refresh(element.attrs.sget("content"), document.base)
        elif element.tag == "meta" and element.attrs.sget("name").lower() in ("robots", "kage"):
            found.robots.append(element.attrs.sget("content"))
        else:
            fields.append(element.attributes)
    found.tokens = form_tokens(fields, base)
    is_small = len(html) < _SMALL_PAGE or len(found.links) <= _FEW_LINKS
    is_wanted = is_small or found.has_password_field or _HAS_VARIANTS.match(base)
    text = " ".join(scope.text(separator=" ") for scope in document.scopes)
    words = text.split(maxsplit=-1 if is_wanted else _FEW_WORDS)
    if is_wanted or len(words) <= _FEW_WORDS:
        found.text = " ".join(words)
    return found


def discover_css(text: str, base: str, encoding: str) -> Found:
    check_css(text)
    found = Found(base, encoding, traits=set(find_traits(text)))
    walk_css(text, Walk(base, found.note))
    return found


def discover_xml(data: bytes, base: str) -> Found:
    check_xml(data)
    found = Found(base)
    walk_xml(parse_xml(data), Walk(base, found.note))
    return found


def parse_refresh(content: str, base: str) -> tuple[str | None, float]:
    """Where a Refresh header or meta tag leads, and after how many seconds."""
    match = _REFRESH.fullmatch(content[:8192])
    url = urls.absolute(match[2], base) if match and match[2] else None
    return (url, float(match[1])) if match and url and urls.is_web(url) else (None, 0)
