"""What a document links to and loads, found by the same walkers that later rewrite it."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from kage_py import urls
from kage_py.credentials import is_opaque, names_forgery_token
from kage_py.reasons import Action
from kage_py.records import AssetRef, Role
from kage_py.rewrite.css import find_traits, walk_css
from kage_py.rewrite.html import Attributes, Document, is_nofollow
from kage_py.rewrite.limits import check_css, check_xml
from kage_py.rewrite.references import Reference, UrlWalker
from kage_py.rewrite.xml import parse_xml, walk_xml

TOKEN_FIELDS = 'input[type="hidden" i],meta[name*="srf" i],meta[name*="token" i]'
_LONGEST_TOKEN = 500  # ASP.NET keeps megabytes in a hidden field
_WRITES = re.compile("post|put|patch|delete", re.IGNORECASE)
_CONFIRMS = re.compile(r"(?:^|[-:_])confirm", re.IGNORECASE)  # data-confirm, hx-confirm, wire:confirm
_CALLS_CONFIRM = re.compile(r"confirm\w*\s*\(", re.IGNORECASE)
_CONFIRMING_CLASS = re.compile(r"(?:^|\s)(?:[\w-]+-)?confirm(?:-[\w-]+)?(?:\s|$)")
_LOGOUT_LABEL = re.compile(r"(?:log|sign) ?o(?:ut|ff)(?: \(.{1,60}\))?|abmelden|déconnexion", re.IGNORECASE)
_LOGOUT_HINTS = ("ogout", "og out", "og Out", "og off", "ign out", "ign Out", "Abmelden", "Déconnexion")
_OTHER_METHOD = re.compile("payment|shipping|delivery|contact")  # for which "post" means the mail


def sends_form(element: LexborNode) -> bool:
    """Whether a script turns a click on this link into a request that is no GET, as `data-method` and `hx-post` ask."""
    return any(_names_a_write(name, value or "") for name, value in element.attributes.items())


def _names_a_write(name: str, value: str) -> bool:
    if name.endswith("method"):
        return bool(_WRITES.fullmatch(value.strip())) and not _OTHER_METHOD.search(name)
    return ".submit()" in value if name == "onclick" else bool(_WRITES.fullmatch(name.partition("hx-")[2]))


def has_logout_button(document: Document, html: str) -> bool:
    """Many frameworks log out by a form, so that no link's address tells that the visitor is logged in."""
    if not any(hint in html for hint in _LOGOUT_HINTS):
        return False
    controls = document.select(':is(a,button,input[type="submit" i])')
    return any(_LOGOUT_LABEL.fullmatch(each.text().strip() or each.attrs.sget("value")) for each in controls)


def confirmed_links(document: Document, html: str) -> Iterator[str]:
    """The URLs of the links that ask "Are you sure?", and then are requested as they stand."""
    if "onfirm" not in html:
        return
    resolve = UrlWalker(document.base, lambda reference: reference.url, document.encoding)
    for link in document.select(":is(a,area)[href]"):
        is_confirmed = "onfirm" in (link.html or "") and any(map(_asks_first, link.traverse()))
        if is_confirmed and not sends_form(link) and (url := resolve(link.attrs.sget("href"), Role.LINK)):
            yield url


def _asks_first(element: LexborNode) -> bool:
    return any(
        (_CONFIRMS.search(name) and value != "false")
        or ("click" in name and _CALLS_CONFIRM.search(value or ""))
        or (name == "class" and element.tag == "a" and _CONFIRMING_CLASS.search(value or ""))
        for name, value in element.attributes.items()
    )


def form_tokens(fields: Iterable[Attributes], url: str) -> dict[str, bool]:
    """The made-up values that may be the page's anti-forgery token, each with whether its field is named as one.

    A token is the same in all the forms of a page. An id differs between them, or is in the page's own address.
    """
    values: defaultdict[str, set[str]] = defaultdict(set)
    for each in fields:
        name, value = each.get("name") or "", each.get("value") or each.get("content") or ""
        if len(value) < _LONGEST_TOKEN and is_opaque(value) and value not in url:
            values[name].add(value)
    maybe = {value: False for each in values.values() if len(each) == 1 for value in each}
    return maybe | {value: True for name, each in values.items() if names_forgery_token(name) for value in each}


_SMALL_PAGE, _FEW_LINKS = 30_000, 10
_FEW_WORDS = 2000  # a wall has little to say, however much markup and menu lie around it
# A query, a long number, or a number near the end of the path; a version such as /3/ at its start is none of these.
_HAS_VARIANTS = re.compile(r"\w+://[^/]*/.*(?:\?|\d{4}|\w{16}/|\d[^/\d]*(?:/[^/]*)?$)")
_FIELDS = 'textarea,input[type="password" i],meta[name="robots" i],meta[name="kage" i],meta[http-equiv="refresh" i]'
_UNSEEN = ("script", "style", "noscript")
_FIELDS_AND_UNSEEN = f":is({_FIELDS},{TOKEN_FIELDS},{','.join(_UNSEEN)})"  # one pass over the document for all


@dataclass
class ParsedPage:
    referrer: str
    encoding: str = "utf-8"
    links: dict[str, str] = field(default_factory=dict)  # crawl key to URL as first linked, in document order
    needs: dict[str, AssetRef] = field(default_factory=dict)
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
            self.needs[key] = AssetRef(key, url, reference.role, self.referrer, self.encoding, written)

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


def discover_html(html: str, base: str, encoding: str) -> ParsedPage:
    document = Document(html, base, encoding)
    found = ParsedPage(base, encoding, traits=set(find_traits(html)))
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
            found.redirect, found.redirect_delay = urls.parse_refresh(element.attrs.sget("content"), document.base)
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


def discover_css(text: str, base: str, encoding: str) -> ParsedPage:
    check_css(text)
    found = ParsedPage(base, encoding, traits=set(find_traits(text)))
    walk_css(text, UrlWalker(base, found.note))
    return found


def discover_xml(data: bytes, base: str) -> ParsedPage:
    check_xml(data)
    found = ParsedPage(base)
    walk_xml(parse_xml(data), UrlWalker(base, found.note))
    return found
