"""Reads --url-list: an address on each line, which a title or a comment may follow."""

import os
import re

from kage_py import mimes
from kage_py.options.declare import text_file

_BULLET = re.compile(r"(?:[-*•]|\d+[.)])\s+")
_WRAPPED = re.compile(r'"([^"]+)"|<([^>]+)>|\[[^]]*\]\((\S+)\)')  # as spreadsheets, mail and Markdown write one
_SEPARATOR = re.compile(r'\t|\s{2,}|\s+[#|\N{EN DASH}\N{EM DASH}]|\s+-\s|\s+[("]|[,;](?:[\s"]|[,;]*$)')
# A scheme, or else a name that can be a host's. A heading such as "URL" is neither.
_ADDRESS = re.compile(r"(?:\w+://[^\s/]|[^\s/]*[\w\]][.:]\w|localhost\b|[\w-]+/)", re.IGNORECASE)
_WHOLE = re.compile(r"(?:\w+://)?[^/?#]+|.*/")  # a host, or a folder


def url_list_file(value: str | os.PathLike[str]) -> tuple[str, ...]:
    lines = enumerate((line.strip().strip("\ufeff") for line in text_file(value).split("\n")), 1)
    rows = {number: _columns(line) for number, line in lines if line.strip(',;"') and not line.startswith("#")}
    if not rows:
        raise ValueError(f"{str(value)!r} lists no URL")
    has_titles = 2 * sum(bool(title) or " " in first for first, title in rows.values()) > len(rows)
    addresses = []
    for number, (first, _) in rows.items():
        try:
            addresses.append(_address(first, has_titles))
        except ValueError as error:  # without the line's text, which may hold a password
            raise ValueError(f"line {number} of {str(value)!r} {error}") from None
    return tuple(dict.fromkeys(addresses))


def _columns(line: str) -> tuple[str, str]:
    """The line up to its first clear separator, and the rest."""
    line = line[bullet.end() :] if (bullet := _BULLET.match(line)) else line
    if wrapped := _WRAPPED.match(line):
        return "".join(filter(None, wrapped.groups())).strip(), line[wrapped.end() :]
    first, *rest = _SEPARATOR.split(line, maxsplit=1)
    return first.replace("\xa0", " ").strip(), "".join(rest)


def _address(text: str, has_titles: bool) -> str:
    """A single space may be part of the address. It starts a title if the address is whole, or most lines have one."""
    address, _, words = text.partition(" ")
    if not _ADDRESS.match(address):
        raise ValueError("does not start with an address such as https://example.com/; start a heading with #")
    if "://" in words or re.search(r"[,;]\w+://[^,;]*$", address.partition("?")[0]):
        raise ValueError("has two addresses; give each a line")
    is_whole = _WHOLE.fullmatch(address) or mimes.PAGE_SUFFIX.fullmatch(mimes.url_name(address).suffix)
    may_go_on = not has_titles or "/" in words.replace(" / ", "") or mimes.type_of(mimes.url_name(words).suffix)
    if words and (re.search("[,;]", address) or (may_go_on and not is_whole)):
        raise ValueError("has a space that may be part of its address; write that as %20, or put # before a title")
    return address
