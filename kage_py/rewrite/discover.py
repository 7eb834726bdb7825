"""Parses a page, sheet or SVG file once, for all that the crawl wants to know: links, assets, tokens and text."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from pathlib import PurePosixPath

from selectolax.lexbor import LexborNode

from kage_py import mimes, urls
from kage_py.credentials import is_opaque, names_forgery_token
from kage_py.errors import TooLarge
from kage_py.reasons import Action
from kage_py.records import AssetRef, Body, Response, Role
from kage_py.records.visit import ParsedPage
from kage_py.rewrite.color_scheme import find_scheme
from kage_py.rewrite.css import find_traits, walk_css
from kage_py.rewrite.digest import digest
from kage_py.rewrite.html import Attributes, Document, check_tags, is_nofollow
from kage_py.rewrite.references import Reference, UrlWalker
from kage_py.rewrite.static import decode_html
from kage_py.rewrite.text import NOT_TEXT, raw_text
from kage_py.rewrite.xml import parse_xml, walk_xml

_TOKEN_FIELDS = 'input[type="hidden" i],meta[name*="srf" i],meta[name*="token" i]'
_SHOWN_FILE = "data-kage-shown"  # on a link to the file that a viewer showed, which is an asset wherever it is

_HEADINGS = ":is(h1,h2,h3,h4,h5,h6)"

_MOST_CSS_URLS = 200_000
_SMALL_PAGE, _FEW_LINKS = 30_000, 10
_FEW_WORDS = 2000  # a block or login page has few words, however much markup surrounds them
# A URL that may be one of an endless series: it has a query, a long number, or a number near the end of its path.
# A version such as /3/ at the start of the path does not count.
_HAS_VARIANTS = re.compile(r"\w+://[^/]*/.*(?:\?|\d{4}|\w{16}/|\d[^/\d]*(?:/[^/]*)?$)")
_FIELDS = 'textarea,input[type="password" i],meta[name="robots" i],meta[name="kage" i],meta[http-equiv="refresh" i]'
# Many frameworks log out with a form, so that no URL shows that the visitor is logged in.
_BUTTONS = 'button,input[type="submit" i],a:is([href="#"],[onclick],[data-method],[data-turbo-method])'
_MAY_CONFIRM = "data-kage-confirms"  # on the links that a plain button showed a member
_ABOUT = 'meta[name="generator" i],link[rel="canonical" i],body[id]'
_FIELDS_AND_NOT_TEXT = f":is({_FIELDS},{_TOKEN_FIELDS},{_BUTTONS},{_ABOUT},{','.join(NOT_TEXT)})"  # one query is faster


def discover_html(html: str, base: str, encoding: str, digest_as: str = "") -> ParsedPage:
    """With `digest_as`, the page's key, it also gets a digest."""
    document = Document(html, base, encoding)
    page = ParsedPage(base, encoding, traits={*find_traits(html), *find_scheme(html)})
    for scope in document.scopes:
        deque(document.walk(scope, partial(_collect, page)), 0)
    page.actions |= dict.fromkeys(map(urls.crawl_key, _confirmed_links(document, html)), Action.CONFIRMED)
    if any("#" in key for key in page.links):
        page.places = find_places(document)
    fields = []
    for element in reversed(list(document.select(_FIELDS_AND_NOT_TEXT))):
        if element.tag in NOT_TEXT:
            element.decompose()
        elif element.tag == "link":
            page.canonical = urls.crawl_key(urls.absolute(element.attrs.sget("href"), document.base) or "")
        elif element.tag == "body":
            page.claims.append(f"body#{element.attrs.sget('id')}")
        elif element.tag == "meta" and element.attrs.sget("name").lower() == "generator":
            page.claims.append(element.attrs.sget("content"))
        elif element.tag in ("a", "button") or element.attrs.sget("type").lower() == "submit":
            label = element.text().strip() or element.attrs.sget("value")
            page.has_logout_button |= bool(_LOGOUT_LABEL.fullmatch(label))
        elif element.tag == "textarea":
            page.takes_message |= "captcha" not in element.attrs.sget("name")
        elif element.attrs.sget("type").lower() == "password":
            page.has_password_field = True
        elif "http-equiv" in element.attrs:
            page.redirect, page.redirect_delay = urls.parse_refresh(element.attrs.sget("content"), document.base)
        elif element.tag == "meta" and element.attrs.sget("name").lower() in ("robots", "kage"):
            page.robots.append(element.attrs.sget("content"))
        else:
            fields.append(element.attributes)
    page.tokens = _form_tokens(fields, base)
    page.digest = digest(document, html, page, digest_as) if digest_as else None
    is_small = len(html) < _SMALL_PAGE or len(page.links) <= _FEW_LINKS
    needs_text = is_small or page.has_password_field or _HAS_VARIANTS.match(base)
    words = raw_text(document).split(maxsplit=-1 if needs_text else _FEW_WORDS)
    if needs_text or len(words) <= _FEW_WORDS:
        page.text = " ".join(words)
    return page


def find_places(document: Document) -> set[str]:
    """The id of a card or a row may as well be that of the item's own page, which only a visit can tell."""
    places = document.select(f"{_HEADINGS}[id],{_HEADINGS} [id],a[name]")
    return {each.attrs.get("id") or each.attrs.sget("name") for each in places}


def discover_css(text: str, base: str, encoding: str) -> ParsedPage:
    if text.count("url(") > _MOST_CSS_URLS:
        raise TooLarge("too many URLs in a stylesheet", f"over {_MOST_CSS_URLS:,}")
    page = ParsedPage(base, encoding, traits=set(find_traits(text)))
    walk_css(text, UrlWalker(base, partial(_collect, page)))
    return page


def discover_xml(data: bytes, base: str) -> ParsedPage:
    check_tags(data.count(b"<"))
    page = ParsedPage(base)
    walk_xml(parse_xml(data), UrlWalker(base, partial(_collect, page)))
    return page


def _collect(page: ParsedPage, reference: Reference) -> None:
    """The visitor that collects links and assets."""
    if reference.role is Role.LINK and not (reference.element and _SHOWN_FILE in reference.element.attrs):
        url = reference.url if urls.route(reference.url) else urls.without_fragment(reference.url)
        if urls.is_web(url):
            _add_link(page, urls.crawl_key(url), url, reference.element)
    elif reference.role is not Role.ADDRESS and (key := reference.asset_key) not in page.needs:
        written = reference.written if reference.role is Role.VARIABLE else ""
        url = urls.without_fragment(reference.url)
        page.needs[key] = AssetRef(key, url, reference.role, page.referrer, page.encoding, written)


def _add_link(page: ParsedPage, key: str, url: str, element: LexborNode | None) -> None:
    if element is None or not is_nofollow(element.attrs.get("rel")):
        page.nofollow.discard(key)
    elif key not in page.links:
        page.nofollow.add(key)
    may_confirm = element is not None and _MAY_CONFIRM in element.attrs
    if element is None or not (may_confirm or _sends_form(element)):
        page.actions.pop(key, None)  # GET /posts/4 shows what DELETE /posts/4 deletes
    elif key not in page.links:
        page.actions[key] = Action.CONFIRMED if may_confirm else Action.METHOD
    if key not in page.links or (url == key and len(url) < len(page.links[key])):  # the earlier link had a token
        page.links[key] = url


# What markup says about actions and logins.


_LONGEST_TOKEN = 500  # ASP.NET keeps megabytes in a hidden field
_WRITES = re.compile("post|put|patch|delete", re.IGNORECASE)
_OTHER_METHOD = re.compile("payment|shipping|delivery|contact")  # in payment-method="post", that means the mail
_CONFIRMS = re.compile(r"(?:^|[-:_])confirm", re.IGNORECASE)  # data-confirm, hx-confirm, wire:confirm
_CALLS_CONFIRM = re.compile(r"confirm\w*\s*\(", re.IGNORECASE)
_CONFIRMING_CLASS = re.compile(r"(?:^|\s)(?:[\w-]+-)?confirm(?:-[\w-]+)?(?:\s|$)")
_LOGOUT_LABEL = re.compile(r"(?:log|sign) ?o(?:ut|ff)(?: \(.{1,60}\))?|abmelden|déconnexion", re.IGNORECASE)


def _sends_form(element: LexborNode) -> bool:
    """Whether a script turns a click on this link into a POST or the like, as `data-method` and `hx-post` ask."""
    return any(_makes_write_request(name, value or "") for name, value in element.attributes.items())


def _makes_write_request(name: str, value: str) -> bool:
    if name.endswith("method"):
        return bool(_WRITES.fullmatch(value.strip())) and not _OTHER_METHOD.search(name)
    return ".submit()" in value if name == "onclick" else bool(_WRITES.fullmatch(name.partition("hx-")[2]))


def _confirmed_links(document: Document, html: str) -> Iterator[str]:
    """The URLs of the links that ask "Are you sure?", and then are requested as they stand."""
    if "onfirm" not in html:
        return
    resolve = UrlWalker(document.base, lambda reference: reference.url, document.encoding)
    for link in document.select(":is(a,area)[href]"):
        is_confirmed = "onfirm" in (link.html or "") and any(map(_asks_to_confirm, link.traverse()))
        if is_confirmed and not _sends_form(link) and (url := resolve(link.attrs.sget("href"), Role.LINK)):
            yield url


def _asks_to_confirm(element: LexborNode) -> bool:
    return any(
        (_CONFIRMS.search(name) and value != "false")
        or ("click" in name and _CALLS_CONFIRM.search(value or ""))
        or (name == "class" and element.tag == "a" and _CONFIRMING_CLASS.search(value or ""))
        for name, value in element.attributes.items()
    )


def _form_tokens(fields: Iterable[Attributes], url: str) -> dict[str, bool]:
    """Random-looking values that may be the page's anti-forgery token, and whether each is named as one.

    A token is the same in all the forms of a page. An id differs between them, or is in the page's own address.
    """
    values: defaultdict[str, set[str]] = defaultdict(set)
    for each in fields:
        name, value = each.get("name") or "", each.get("value") or each.get("content") or ""
        if len(value) < _LONGEST_TOKEN and is_opaque(value) and value not in url:
            values[name].add(value)
    maybe = {value: False for each in values.values() if len(each) == 1 for value in each}
    return maybe | {value: True for name, each in values.items() if names_forgery_token(name) for value in each}


# Addresses in scripts, for --script-links.


_MOST_ADDRESSES = 500  # in one page or script
# A whole literal, not a piece that is joined to another.
_LITERAL = re.compile(r"""(?<!\+)(?<!\+ )(["'`])([^\s"'`<>{}()*,|^]{1,500})\1(?! ?\+)""")
_NAVIGATES = re.compile(r"(?:location(?:\.href)? ?= ?|location\.(?:assign|replace)\(|window\.open\()\Z")
_DOWNLOAD = re.compile(r"image/|audio/|video/|application/(pdf|zip|gzip|epub|msword|vnd\.)|text/csv")


def links_in_page(response: Response) -> tuple[list[str], list[str], str]:
    """The addresses in inline scripts and handlers, the script files, and the URL that addresses are relative to."""
    document = Document(decode_html(response)[0], response.url)
    files = (urls.absolute(each.attrs.sget("src"), document.base) for each in document.select("script[src]"))
    return _resolved(_addresses("\n".join(_code(document))), document.base), list(filter(None, files)), document.base


def links_in_script(response: Response, base: str) -> list[str]:
    return _resolved(_addresses_in_body(response.body), base)


@lru_cache(maxsize=32)  # most pages of a site load the same files
def _addresses_in_body(body: Body) -> list[str]:
    return _addresses(body.read().decode(errors="replace"))


def _resolved(addresses: list[str], base: str) -> list[str]:
    found = filter(None, (urls.absolute(each, base) for each in addresses))
    return [url if urls.route(url) else urls.without_fragment(url) for url in found if urls.is_web(url)]


def _code(document: Document) -> Iterator[str]:
    yield from (script.text() for script in document.select("script"))
    for element in document.select("*"):
        for name, value in element.attributes.items():
            if value and (name.startswith("on") or value.lower().startswith("javascript:")):
                yield value


def _addresses(code: str) -> list[str]:
    found: dict[str, None] = {}
    for literal in _LITERAL.finditer(code):
        text, start = literal[2].replace("\\/", "/"), literal.start()
        is_address = _names_a_file(text) or _NAVIGATES.search(code[max(start - 20, 0) : start])
        if is_address and "\\" not in text:
            found[text] = None
            if len(found) == _MOST_ADDRESSES:
                break
    return list(found)


def _names_a_file(text: str) -> bool:
    suffix = PurePosixPath(re.split("[?#]", text)[0]).suffix.lower()
    is_known = mimes.GUESSED_PAGE_SUFFIX.fullmatch(suffix) or _DOWNLOAD.match(mimes.type_of(suffix))
    return bool(is_known) and not text.endswith("=")
