"""Reads filter rules, in HTTrack's language. Each function raises ValueError, worded for the user."""

import os
import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from kage_py.options.declare import text_file

MOST_CHARACTERS = 200_000  # in all the rules of one value or file
_RULE = re.compile(r"(?:\*\[[<>][\d\s<>]*\]|\S)+")  # a size may hold spaces, as in *[< 10]
_TOKEN = re.compile(r"\*\[(?P<inside>(?:\\.|[^\]\\])*+)(?P<closed>\]?)|.")
_MEMBER = re.compile(r"(\\.|[^,])(?:-(\\.|[^,]))?")
_BOUND = re.compile(r"([<>])\s*([0-9]{1,15})\s*")
_NAMED = {"file": "[^/?]", "name": "[^/?]", "path": "[^?]"}


class Times(Enum):
    ONCE = auto()
    ANY = auto()
    QUERY = auto()  # nothing, or a ? followed by any number of characters


class Step(NamedTuple):
    character: str  # a regular expression for one character
    times: Times


class Pattern(NamedTuple):
    steps: tuple[Step, ...]
    is_anchored: bool  # it ends in *[], so not even a query may follow
    below: int | None  # KB
    above: int | None  # KB

    @property
    def has_size(self) -> bool:
        return self.below is not None or self.above is not None

    def covers(self, kilobytes: int) -> bool:
        """`<80>1` is what lies between the two, and `<10>50` what lies outside them."""
        if self.below is not None and self.above is not None and self.below <= self.above:
            return not self.below <= kilobytes <= self.above
        return (self.below is None or kilobytes < self.below) and (self.above is None or kilobytes > self.above)


class Rule(NamedTuple):
    text: str
    admits: bool
    is_mime: bool
    pattern: Pattern


def rule_list(value: object) -> str:
    """The value of --filter, checked: rules with a space between them."""
    if not isinstance(value, str):
        raise ValueError(f"{value!r} is not a rule such as -*.zip")
    return " ".join(rule.text for rule in parse_rules(value))


def rule_file(path: str | os.PathLike[str]) -> str:
    """The rules in a file, as `rule_list` gives them. A # starts a comment."""
    lines = [re.sub(r"(?:^|\s)#.*", "", line) for line in text_file(path).split("\n")]
    _check_length(" ".join(filter(None, lines)))
    lists = []
    for number, line in enumerate(lines, 1):
        try:
            lists.append(rule_list(line))
        except ValueError as error:
            raise ValueError(f"{str(path)!r}, line {number}: {error}") from None
    return " ".join(filter(None, lists))


def parse_rules(text: str) -> list[Rule]:
    _check_length(text)
    return [_rule("".join(written.split())) for written in _RULE.findall(text)]


def _check_length(text: str) -> None:
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"the rules are longer than {MOST_CHARACTERS:,} characters")


def _rule(text: str) -> Rule:
    is_mime = text[1:6].lower() == "mime:"
    try:
        if text[0] not in "+-":
            raise ValueError("a rule starts with + to admit or - to refuse")
        pattern = parse_pattern(text[6 if is_mime else 1 :])
        if is_mime and pattern.has_size:
            raise ValueError("a size needs a rule of its own, apart from the mime rule")
    except ValueError as error:
        raise ValueError(f"{text[:100]!r}: {error}") from None
    return Rule(text, text[0] == "+", is_mime, pattern)


def parse_pattern(text: str) -> Pattern:
    """A rule without its sign."""
    if not text:
        raise ValueError("the pattern is missing")
    steps: list[Step] = []
    bounds: list[tuple[str, int]] = []
    is_anchored = False
    for token in _TOKEN.finditer(text):
        inside = token["inside"]
        if inside is not None and not token["closed"]:
            raise ValueError("*[ is not closed")
        if inside and inside[0] in "<>":
            bounds += _bounds(inside)
            steps += [] if is_anchored else [Step(".", Times.ANY)]
        elif is_anchored:
            raise ValueError("only a size can follow *[]")
        elif inside == "":
            is_anchored = True
        else:
            steps.append(_wildcard(inside) if inside else _plain(token[0]))
    below = min((size for sign, size in bounds if sign == "<"), default=None)
    above = max((size for sign, size in bounds if sign == ">"), default=None)
    return Pattern(tuple(steps), is_anchored, below, above)


def _bounds(inside: str) -> list[tuple[str, int]]:
    if _BOUND.sub("", inside):
        raise ValueError("a size is a whole number of KB, as in *[<10] or *[>5000]")
    return [(sign, int(size)) for sign, size in _BOUND.findall(inside)]


def _plain(character: str) -> Step:
    return Step(".", Times.ANY) if character == "*" else Step(f"(?i:{re.escape(character)})", Times.ONCE)


def _wildcard(inside: str) -> Step:
    if inside.lower() == "param":
        return Step(".", Times.QUERY)
    if not inside.strip(","):
        raise ValueError(r"a comma in a class is written *[\,]")
    return Step(_NAMED.get(inside.lower()) or f"[{''.join(_ranges(inside))}]", Times.ANY)


def _ranges(inside: str) -> Iterator[str]:
    for start, end in _MEMBER.findall(inside):
        first, last = start[-1], (end or start)[-1]
        if first > last:
            raise ValueError(f"the range {first}-{last} runs backwards")
        yield f"{re.escape(first)}-{re.escape(last)}"
