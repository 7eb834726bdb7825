"""What a page's markup says of links that act. policy/actions.py reads the same from an address."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from selectolax.lexbor import LexborNode

from kage_py.credentials import is_opaque, names_forgery_token
from kage_py.records import Role
from kage_py.rewrite.attributes import Attributes
from kage_py.rewrite.html import Document
from kage_py.rewrite.references import Walk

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
    resolve = Walk(document.base, lambda reference: reference.url, document.encoding)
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
    for field in fields:
        name, value = field.get("name") or "", field.get("value") or field.get("content") or ""
        if len(value) < _LONGEST_TOKEN and is_opaque(value) and value not in url:
            values[name].add(value)
    maybe = {value: False for each in values.values() if len(each) == 1 for value in each}
    return maybe | {value: True for name, each in values.items() if names_forgery_token(name) for value in each}
