"""Writes a site's text into Markdown so that it stays text."""

import re

_ENDS_A_TARGET = re.compile(r"[\0- ()<>|\\]")
# Emphasis, code, a tag, an entity, an escape, and at the start a heading, a quotation or a fence.
_MARKUP = r"[*_`]|<(?=[a-zA-Z/!?])|&(?=#?\w+;)|\\(?![^\W_])|\A(?:#(?=#* )|>|~(?=~~))"
_IN_TEXT, _IN_LABEL = re.compile(rf"{_MARKUP}|\](?=[(:])"), re.compile(rf"{_MARKUP}|[\[\]]")


def escaped(text: str, *, is_label: bool = False) -> str:
    """A label is the text of a link or picture."""
    return (_IN_LABEL if is_label else _IN_TEXT).sub(r"\\\g<0>", text)


def link_target(url: str) -> str:
    return _ENDS_A_TARGET.sub(lambda found: f"%{ord(found[0]):02X}", url)


def fence(code: str, least: int = 3) -> str:
    """More backticks than `code` has in a row."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])
