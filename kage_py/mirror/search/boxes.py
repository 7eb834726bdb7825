"""Leads the site's own search boxes to our search page, without a script.

Each search field is handed, by its `form` attribute, to a hidden form of ours. The page's policy must then allow forms
that stay in the mirror, so the site's forms get `method="dialog"`, which sends nothing.

Every edit can be undone to the byte, for `kage diff` and for a mirror that has lost its state.
"""

import json
from collections.abc import Iterator
from html import escape
from itertools import count
from urllib.parse import quote

from selectolax.lexbor import LexborNode

from kage_py.mirror.search.box_rules import buttons_of, search_buttons, search_fields, search_links
from kage_py.rewrite.html import Document, is_shadow_root, parse_element

_BEFORE = "data-kage-before-search"  # JSON: the earlier value of each edited attribute, or null if there was none
_OWN_FORM = "data-kage-search-form"
_NO_FORMS, _OWN_FORMS = "form-action 'none'", "form-action 'self'"
_LOCAL_FORMS = f"{_OWN_FORMS} file:"  # for forms, Firefox does not count another file as 'self'
_POLICY_ELEMENT = "meta[http-equiv=Content-Security-Policy]"


def connect_boxes(page: bytes, search_url: str) -> bytes:
    """`page` is sealed, as it goes into the mirror."""
    document = Document(html := page.decode(errors="replace"), "")
    boxes = [_Boxes(scope, document) for scope in document.scopes]
    if not any(boxes) or not _is_editable(document, html):
        return page
    numbers = count()
    for each in boxes:
        each.connect(search_url, numbers)
    for form in document.select(f"form:not([{_OWN_FORM}])"):
        _edit(form, method="dialog")
    for button in document.select("[formmethod]"):
        _edit(button, formmethod="dialog")
    _change_policy(document, _NO_FORMS, _LOCAL_FORMS)
    return document.serialise().encode()


def disconnect_boxes(page: bytes) -> bytes:
    if _OWN_FORMS.encode() not in page:
        return page
    document = Document(page.decode(errors="replace"), "")
    if not any(_change_policy(document, forms, _NO_FORMS) for forms in (_LOCAL_FORMS, _OWN_FORMS)):
        return page
    for form in list(document.select(f"[{_OWN_FORM}]")):
        form.decompose()
    for element in document.select(f"[{_BEFORE}]"):
        for name, value in (json.loads(element.attrs.sget(_BEFORE)) | {_BEFORE: None}).items():
            if value is None:
                del element.attrs[name]
            else:
                element.attrs[name] = value
    return document.serialise().encode()


def _is_editable(document: Document, html: str) -> bool:
    """Not if parsing alone changes the page, or if the site has written our attributes: neither could be undone."""
    return not any(document.select(f":is([{_BEFORE}],[{_OWN_FORM}])")) and document.serialise() == html


class _Boxes:
    """The search controls in one scope of a page."""

    def __init__(self, scope: LexborNode, document: Document) -> None:
        self._fields = search_fields(scope)
        self._buttons = search_buttons(scope)
        self._links = search_links(scope)
        # A `form` attribute cannot reach out of a shadow root.
        is_shadow = scope is not document.root and scope.parent and is_shadow_root(scope.parent)
        self._holder = scope if is_shadow else document.tree.body or scope

    def __bool__(self) -> bool:
        return bool(self._fields or self._buttons or self._links)

    def connect(self, search_url: str, numbers: Iterator[int]) -> None:
        for field in self._fields:
            # The field keeps its name, which a stylesheet may select. The fragment tells the search page what it is.
            name = field.attrs.get("name") or "q"
            form = self._add_form(search_url if name == "q" else f"{search_url}#{quote(name)}", next(numbers))
            _edit(field, form=form, name=name)
            for button in buttons_of(field):
                _submit_with(button, form)
        if alone := [button for button in self._buttons if _BEFORE not in button.attrs]:
            form = self._add_form(search_url, next(numbers))
            for button in alone:
                _submit_with(button, form)
        for link in self._links:
            _edit(link, href=search_url)

    def _add_form(self, action: str, number: int) -> str:
        """Returns its id."""
        name = f"kage-search-{number}"
        attributes = f'id="{name}" action="{escape(action)}" target="_top" novalidate style="display:none!important"'
        self._holder.insert_child(parse_element(f"<form {_OWN_FORM} {attributes}></form>"))
        return name


def _submit_with(button: LexborNode, form: str) -> None:
    _edit(button, form=form)
    if button.attrs.sget("type").lower() == "button":
        _edit(button, type="submit")


def _edit(element: LexborNode, **values: str) -> None:
    before = {name: element.attrs.sget(name) if name in element.attrs else None for name in values}
    element.attrs[_BEFORE] = json.dumps(before | json.loads(element.attrs.get(_BEFORE) or "{}"))
    for name, value in values.items():
        element.attrs[name] = value


def _change_policy(document: Document, old: str, new: str) -> bool:
    """Returns whether the policy had the `old` directive."""
    meta = document.head.css_first(_POLICY_ELEMENT)
    if not meta or old not in (policy := meta.attrs.sget("content")):
        return False
    meta.attrs["content"] = policy.replace(old, new)
    return True
