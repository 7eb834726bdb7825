"""Recognises a site's own search fields, their buttons, and the buttons that would open a search dialog."""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

_TEXT_FIELDS = "input:is(:not([type]),[type=''],[type=text i],[type=search i])"
_ENTRIES = f":is({_TEXT_FIELDS},input[type=password i],input[type=email i],textarea)"
_BUTTONS = (
    ":is(button,input[type=submit i],input[type=image i],input[type=button i])"
    ":not([type=reset i],[disabled],[formaction],[formmethod],[popovertarget],[commandfor],[role=tab])"
)
_QUERY_NAMES = ("q", "s", "query", "keys", "keyword", "keywords", "wd")
_SEARCH = (
    "search|suchen?|durchsuchen|rechercher?|chercher|buscar|búsqueda|busca|pesquisar?|cerca|zoeken|szukaj|wyszukaj"
    "|hledat|keresés|sök|søk|søg|haku|arama|поиск|найти|искать|пошук|αναζήτηση|بحث|جستجو|חיפוש|खोजें|ค้นหา|tìm kiếm"
)
_SEARCH_UNSPACED = "搜索|搜尋|検索|검색"
_PROMPT = re.compile(rf"\b(?:{_SEARCH})\b|{_SEARCH_UNSPACED}", re.IGNORECASE)
# All of a button's label, such as "Search docs… Ctrl K". "Search engines" may be a heading that unfolds.
_BUTTON_LABEL = re.compile(
    rf"\W*(?:(?:open|toggle|quick) )?(?:{_SEARCH}|{_SEARCH_UNSPACED})(?: the| this)?(?: docs| documentation| site)?"
    r"\W*(?:ctrl|strg|cmd|command|meta)?\W*k?\W*",
    re.IGNORECASE,
)
_NAMED_SEARCH = re.compile("(?<!re)search", re.IGNORECASE)
_NAMED_BUTTON = re.compile(r"(?<!re)search[-_]*(?:bar[-_]*)?(?:button|btn|toggle|trigger|icon|submit)", re.IGNORECASE)
_DISMISSES = re.compile(r"(?:\b|_)(?:clear|close|reset|cancel)(?:\b|_)|Clear|Close|Reset|Cancel")
_NEAR = 3  # levels from a field up to the element that holds its button too


def search_fields(scope: LexborNode) -> list[LexborNode]:
    return [field for field in scope.css(_TEXT_FIELDS) if _says_search(field) or _is_in_search_form(field)]


def buttons_of(field: LexborNode) -> list[LexborNode]:
    """The buttons that start the search for what is typed in the field."""
    if form := _own_form(field):
        return [each for each in _buttons(form) if _submits(each) or _is_search_button(each)]
    for holder in islice(_ancestors(field), _NEAR):
        if found := list(filter(_is_search_button, _buttons(holder))):
            return found
    return []


def search_buttons(scope: LexborNode) -> list[LexborNode]:
    return list(filter(_is_search_button, _buttons(scope)))


def search_links(scope: LexborNode) -> list[LexborNode]:
    """Links that only a script gave a purpose, and search icons that lead to the live site."""
    dead = filter(_is_search_button, scope.css("a:is([href='#'],:not([href]))"))
    live = scope.css("a[href^=http][class*=search i]")
    return [*dead, *(link for link in live if _NAMED_BUTTON.search(link.attrs.sget("class")))]


def _says_search(field: LexborNode) -> bool:
    return bool(
        _NAMED_SEARCH.search(_values(field, "type", "role", "name", "id", "class", "enterkeyhint"))
        or _PROMPT.search(_values(field, "placeholder", "aria-label", "title"))
    )


def _is_in_search_form(field: LexborNode) -> bool:
    for holder in _ancestors(field):
        if holder.tag == "search" or holder.attrs.get("role") == "search":
            return len(holder.css(_ENTRIES)) == 1
    if not (form := _own_form(field)):
        return False
    is_named = _NAMED_SEARCH.search(_values(form, "action", "id", "class", "name"))
    return bool(is_named or field.attrs.get("name") in _QUERY_NAMES or search_buttons(form))


def _own_form(field: LexborNode) -> LexborNode | None:
    """The form around the field, unless that has other text to fill in. Some sites wrap the whole page in one form."""
    form = next((holder for holder in _ancestors(field) if holder.tag == "form"), None)
    return form if form and len(form.css(_ENTRIES)) == 1 else None


def _buttons(holder: LexborNode) -> list[LexborNode]:
    names = ("class", "id", "aria-label", "title")
    return [each for each in holder.css(_BUTTONS) if not _DISMISSES.search(_values(each, *names))]


def _submits(button: LexborNode) -> bool:
    return button.attrs.sget("type").lower() != "button"


def _is_search_button(element: LexborNode) -> bool:
    labels = (element.text(separator=" "), *(element.attrs.sget(name) for name in ("aria-label", "title", "value")))
    is_labelled = any(_BUTTON_LABEL.fullmatch(" ".join(label.split())[:80]) for label in labels)
    return is_labelled or bool(_NAMED_BUTTON.search(_values(element, "class", "id")))


def _values(element: LexborNode, *names: str) -> str:
    return " ".join(element.attrs.sget(name) for name in names)


def _ancestors(element: LexborNode) -> Iterator[LexborNode]:
    while (parent := element.parent) and parent.is_element_node:
        yield (element := parent)
