"""CSS: decoding a sheet, walking its URLs, and keeping its selectors matching in the copy.

This is a scanner rather than a parser: it leaves every other byte as the site wrote it, and is many times faster.
"""

import re
from collections.abc import Callable, Iterator, Set

import tinycss2
from tinycss2.bytes import decode_stylesheet_bytes
from webencodings import lookup

from kage_py.records import Role
from kage_py.rewrite.references import UrlWalker

BLANK_IMAGE = "data:image/svg+xml,%3Csvg%20xmlns='http://www.w3.org/2000/svg'%20width='1'%20height='1'%3E%3C/svg%3E"
_STRING = r""" "(?:[^"\\\n]|\\\r\n|\\.)*+"? | '(?:[^'\\\n]|\\\r\n|\\.)*+'? """
_COMMENT = r"/\*.*?(?:\*/|\Z)"
# Each letter may be escaped, as \u or by its code.
_URL_NAME = "".join(rf"(?:\\?{each}|\\0{{0,4}}(?:{ord(each):x}|{ord(each.upper()):x})\s?)" for each in "url")
_URL = rf"""(?<![\w-]) {_URL_NAME}\( \s*+ (?: (?:{_STRING}) \s*+ \) | (?!["']) (?:[^)\\]|\\.)*+ \)? )"""
_FLAGS = re.VERBOSE | re.DOTALL | re.IGNORECASE
_TOKEN = re.compile(
    rf"""(?=[{{}};"'/\\uUiI]) (?: (?P<end>[{{}};]) | {_COMMENT} | (?P<url>{_URL}) | \\.
    | (?P<string>{_STRING}) | (?P<set>image-set\() )""",
    _FLAGS,
)
_HEAD = re.compile(rf"(?:\s|{_COMMENT}|<!--)*+ (@?[\w-]*)", _FLAGS)
_MAY_NAME_URL = re.compile(rf"{_URL_NAME}\(|@import|image-set\(", re.IGNORECASE)
# A page opened from file:// may load these only from data: URLs.
_ONLY_AS_DATA = re.compile(
    r"(?:-webkit-)?(?:mask.*|filter|backdrop-filter|clip-path|shape-outside|fill|stroke|marker.*)"
)
_NOT_URLS = ("@namespace", "@supports", "@document", "@-moz-document", "@container")
_OPENS_TAG = re.compile(r"<(?=[A-Za-z/!?])")
_MARKUP = re.compile(rf"{_COMMENT} | {_STRING} | {_URL} | <!-- | \\. | <", _FLAGS)


def decode_sheet(data: bytes, declared: str, inherited: str = "utf-8") -> tuple[str, str]:
    """The text without its @charset rule, and the name of the encoding."""
    text, encoding = decode_stylesheet_bytes(data, declared or None, lookup(inherited))
    return re.sub(r'\A@charset "[^"]*";', "", text), encoding.name


def walk_css(text: str, walk: UrlWalker) -> str:
    """Visit each URL of a sheet or style attribute, and return the text with the visitor's replacements."""
    if not _MAY_NAME_URL.search(text):
        return text
    pieces: list[str] = []
    copied = statement = 0
    name: str | None = None
    in_set = False
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind == "end":
            statement, name, in_set = token.end(), None, False
        elif kind == "set":
            in_set = True
        elif kind:
            is_first = name is None
            name = _statement_name(text, statement) if name is None else name
            bare_url = (name == "@import" and is_first) or (in_set and not text.endswith("type(", 0, token.start()))
            if (kind == "url" or bare_url) and name not in _NOT_URLS:
                pieces += text[copied : token.start()], _replace(token[0], _role(name), walk)
                copied = token.end()
    return "".join((*pieces, text[copied:]))


def _statement_name(text: str, statement: int) -> str:
    """The property or at-rule that starts at `statement`."""
    match = _HEAD.match(text, statement)
    return match[1].lower() if match else ""


def _role(name: str) -> Role:
    if name.startswith("--"):
        return Role.VARIABLE
    if _ONLY_AS_DATA.fullmatch(name):
        return Role.INLINE
    return {"@import": Role.STYLE, "src": Role.FONT, "behavior": Role.ADDRESS}.get(name, Role.IMAGE)


def _replace(source: str, role: Role, walk: UrlWalker) -> str:
    """The source of one url() or string, with the visitor's URL in it."""
    if "data:" in source[:12] and role is not Role.STYLE:
        return source
    token = next(iter(tinycss2.parse_component_value_list(source)))
    if token.type == "function":
        token = next((part for part in token.arguments if part.type == "string"), token)
    if token.type not in ("url", "string") or not token.value or role is Role.ADDRESS:
        return source
    target = walk(token.value, role)
    if target == token.value:
        return source
    missing = {Role.STYLE: "data:text/css,", Role.FONT: "data:,"}.get(role, BLANK_IMAGE)
    return 'url("' + re.sub(r'["\\\n\r\f]', lambda match: f"\\{ord(match[0]):x} ", target or missing) + '")'


def without_markup(text: str) -> str:
    """The same CSS with nothing that an HTML parser could take for a tag, wherever <style> ends up."""

    def defuse(token: re.Match[str]) -> str:
        if token[0] == "<":
            return "< "
        return " " if token[0] == "<!--" else r"\3c " if token[0] == r"\<" else _escape_in_literal(token[0])

    return _MARKUP.sub(defuse, text) if _OPENS_TAG.search(text) else text


def _escape_in_literal(literal: str) -> str:
    return re.sub(r"\\?<|\\.", lambda part: r"\3c " if part[0].endswith("<") else part[0], literal, flags=re.DOTALL)


def replace_outside_literals(css: str, pattern: str, replace: Callable[[re.Match[str]], str]) -> str:
    """Like `re.sub` with a verbose pattern, but comments, strings, URLs and escapes stay as they are."""
    either = re.compile(rf"(?P<literal>{_COMMENT} | {_STRING} | {_URL} | \\.) | {pattern}", _FLAGS)
    return either.sub(lambda match: match["literal"] or replace(match), css)


# Selectors.


ORIGINAL = "data-kage-"  # with "href" or "src" after it, holds that attribute as the site wrote it
_STATES = {
    ":defined": ":not([data-kage-undefined])",
    ":modal": "[data-kage-modal]",
    ":popover-open": ":is(:popover-open,[data-kage-popover])",
    ":indeterminate": ":is(:indeterminate,[data-kage-indeterminate])",
}
_TESTS_STATE = re.compile("|".join((*_STATES, r":state\(")))
_TESTS_URL = re.compile(r"""\[\s*(href|src)\s*[*^$~|]?=(?!\s*["']?(?:\#["'\]]|mailto|tel))""")
_RENAMED_TAG = re.compile(r"<kage-([a-z0-9]+) data-kage-stand-in")
_SELECTOR_PART = re.compile(
    rf"""/\*.*?\*/ | \[ (?:{_STRING}|[^\]])*+ \] | :state\( (?P<state>[\w-]+) \) | [.#:]* (?:[\w-]|\\.)+""",
    re.VERBOSE | re.DOTALL,
)


def find_traits(text: str) -> Iterator[str]:
    """What this page or sheet requires of every other file in the mirror.

    `<p>` means that some <p> was saved as <kage-p>, so selectors must match both. `[href]` means that a selector tests
    that attribute, so pages must keep its original value.
    """
    yield from (f"<{tag}>" for tag in _RENAMED_TAG.findall(text))
    yield from (f"[{name}]" for name in _TESTS_URL.findall(text))


def adapt_selectors(css: str, traits: Set[str]) -> str:
    """Make selectors match what they matched on the live page.

    The copy has no scripts, other URLs and sometimes other tag names. Whatever a selector could test before and cannot
    now is kept in a `data-kage-*` attribute, and the selector is pointed there.
    """

    def adapt(part: re.Match[str]) -> str:
        text = part[0]
        if part["state"]:
            return f"[data-kage-state~={part['state']}]"
        if (test := _TESTS_URL.match(text)) and f"[{test[1]}]" in traits:
            original = text.replace(test[1], ORIGINAL + test[1], 1)
            return f":is({original},{text}:where(:not([{ORIGINAL}{test[1]}])))"
        if f"<{text.lower()}>" in traits:
            return f":is({text},kage-{text})"
        return _STATES.get(text, text)

    if not traits and not _TESTS_STATE.search(css):
        return css
    return map_selectors(css, lambda selectors: _SELECTOR_PART.sub(adapt, selectors))


def map_selectors(text: str, change: Callable[[str], str]) -> str:
    """Pass the selector list of every style rule through `change`."""
    pieces: list[str] = []
    copied = statement = 0
    for token in _TOKEN.finditer(text):
        if token.lastgroup != "end":
            continue
        if token[0] == "{" and not _statement_name(text, statement).startswith(("@", "--")):
            pieces += text[copied:statement], change(text[statement : token.start()])
            copied = token.start()
        statement = token.end()
    return "".join((*pieces, text[copied:]))
