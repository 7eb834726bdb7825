"""Finds the tokens that a site writes into tags, links, scripts and JSON. `credentials.py` judges each."""

import html
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from kage_py.credentials import FEED_KEY, FORGERY_HINTS, is_forgery_token, is_issued_token, may_be_token
from kage_py.redaction.finder import encoded, levels

_SCRIPT_START, _SCRIPT_END = re.compile(r"<script\b", re.IGNORECASE), re.compile("</script[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"""<[a-zA-Z](?:[^<>"']++|"[^"]{0,100000}+"|'[^']{0,100000}+')*+>""")
_FIELD_NAME = re.compile(r"""\s(?:name|id|property)=["']?([^"'\s<>]+)""", re.IGNORECASE)
_FIELD_VALUE = re.compile(r"""\s(?:value|content)=["']?([^"'\s<>]+)""", re.IGNORECASE)
_UNSEEN_FIELD = re.compile(r"""<meta\b|.*\stype=["']?hidden""", re.IGNORECASE | re.DOTALL)
_QUOTE = r"""(?:\\?["'`]|&quot;)?"""
_VALUE = r"(?=[\w+/=%.:~|-]{8})[\w+/%.~|-]++(?::[\w+/%.~|-]++){0,3}=*"
# As an attribute, in a query, or in JSON or a script. The value is looked ahead at, since it may hold the next pair.
_PAIR = re.compile(rf"(?<![\w-])([\w-]{{3,60}}+){_QUOTE}\s?[:=]\s?({_QUOTE})(?=({_VALUE}))", re.ASCII)
# As <api_key>…</api_key> in XML, or /token/… in a path.
_NESTED = re.compile(rf"<([\w-]{{3,60}})>\s*({_VALUE})\s*</|/(\w*token)/([\w-]{{16,}})", re.ASCII | re.IGNORECASE)
_CODE = re.compile(r"[a-zA-Z_]\w*(?:\.[a-zA-Z_]\w*)*")
_LINK = re.compile(r"""(?:https?:)?//([\w.:\[\]-]+)(?:(?!https?://)[^\s"'<>])*""")
_LONGEST_TAG, _LONGEST_NAME = 100_000, 60


def forgery_tokens_in_tags(page: str) -> set[str]:
    found: set[str] = set()
    for tag in _tags_with_hints(page):
        found |= forgery_tokens_in_code(tag)
        for name, value in _fields(tag):
            is_unseen_token = name.lower() == "token" and _UNSEEN_FIELD.match(tag) and may_be_token(value)
            if is_unseen_token or is_forgery_token(name, value):
                found.add(value)
    return found


def _tags_with_hints(page: str) -> Iterator[str]:
    """The tags that mention a token. Few do, and `find` skips the rest far faster than a pattern would."""
    data = page.encode(errors="replace")
    folded = data.lower()
    for hint in map(str.encode, FORGERY_HINTS):
        end = 0
        while (at := folded.find(hint, end)) >= 0 and (close := data.find(b">", at)) >= 0:
            start, end = data.rfind(b"<", max(end, at - _LONGEST_TAG), at), close
            if start >= 0 and data.find(b">", start, at) < 0:
                if not folded.startswith(b'<span class="token', start):  # highlighted code has thousands
                    yield data[start : close + 1].decode(errors="replace")
            else:
                end = max(at + 1, data.find(b"<", at, close))


def forgery_tokens_in_code(code: str) -> set[str]:
    found, folded = set[str](), code.encode("ascii", "replace").lower()
    for hint in map(str.encode, FORGERY_HINTS):
        at = -1
        while (at := folded.find(hint, at + 1)) >= 0:
            start = at - len(re.split(rb"[^\w-]", folded[max(0, at - _LONGEST_NAME) : at])[-1])
            if (pair := _PAIR.match(code, start)) and is_forgery_token(pair[1], pair[3]):
                found.add(pair[3])
    return found


def _fields(tag: str) -> list[tuple[str, str]]:
    return [(name, html.unescape(value)) for name in _FIELD_NAME.findall(tag) for value in _FIELD_VALUE.findall(tag)]


def issued_in_page(page: str, is_own: Callable[[str], bool]) -> set[str]:
    """The tokens in the tags and scripts of a member's page. `is_own` says whether a host is the site's.

    The page's text is not searched, since a token there may be an example in a manual.
    """
    between, scripts = split_scripts(page)
    tags = _TAG.findall("".join(between))
    fields = (field for tag in tags if tag[1:5].lower() in ("inpu", "meta") for field in _fields(tag))
    found = {value for name, value in fields if is_issued_token(name, value)}
    return found | _issued_in_code("\n".join((*tags, *scripts)), is_own)


def issued_in_data(data: str, is_own: Callable[[str], bool]) -> set[str]:
    """The tokens in a response that a script got, or in a download."""
    found = _issued_in_code(data, is_own)
    with suppress(ValueError, RecursionError):
        found.update(_issued_in_json(json.loads(data), ""))
    return found


def _issued_in_code(code: str, is_own: Callable[[str], bool]) -> set[str]:
    found: set[str] = set()

    def take(text: str, is_own: bool) -> str:
        for pair in _PAIR.finditer(text):
            name, quote, value = pair.groups()
            is_variable = not quote and text[pair.start() - 1] not in "?&;#" and _CODE.fullmatch(value)
            if is_issued_token(name, value, is_own=is_own) and not is_variable:
                found.add(value.rstrip("+=.:"))  # padding, or the end of a sentence
        for nested in _NESTED.finditer(text) if is_own else ():
            name, value = filter(None, nested.groups())
            if is_issued_token(name, value) and not value.startswith("0x"):
                found.add(value)
        if is_own and "key=" in text:
            found.update(filter(may_be_token, FEED_KEY.findall(text)))
        return " "

    plain = levels(encoded(code))[-1].decode(errors="replace")
    take(
        _LINK.sub(lambda link: link[0] if "?" not in link[0] or is_own(link[1]) else take(link[0], False), plain), True
    )
    return found


def _issued_in_json(value: object, name: str) -> Iterator[str]:
    """Finds a token whose name is on an enclosing key too, as in {"api_keys": [{"value": …}]}."""
    if isinstance(value, str) and is_issued_token(name, value):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _issued_in_json(each, name)
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from _issued_in_json(each, name if key in ("value", "key") else key)


def split_scripts(page: str) -> tuple[list[str], list[str]]:
    """The markup between a page's scripts, and the scripts."""
    first, *parts = _SCRIPT_START.split(page)
    halves = [_SCRIPT_END.split(part, 1) for part in parts]
    return [first, *(rest for each in halves for rest in each[1:])], [each[0] for each in halves]


def strip_tags(page: str) -> str:
    """Roughly the text of a page, with no parse. Enough to look for a value in; `rewrite/text.py` has the rest."""
    return re.sub("<[^<>]*>", " ", "".join(split_scripts(page)[0]))
