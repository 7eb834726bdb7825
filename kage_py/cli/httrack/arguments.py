"""Parses HTTrack's command line, by the options that table.toml lists."""

import difflib
import re
import tomllib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import NamedTuple

from kage_py.errors import UsageError
from kage_py.options import DECLARATIONS
from kage_py.options.declare import flag, opposite

_SHORT = r"-?([%#@].|[^-])"
# Where HTTrack's defaults are not those of `kage clone`.
DEFAULTS = (
    "--in-place --structure hosts --travel down --meta-robots --follow-nofollow --no-sitemap --script-links all"
    " --error-pages --link-queries --max-file-size 0"
)
# Switches that are not declared in options/: they control the terminal, or choose another command.
_SWITCHES = ("quiet", "verbose", "clean", "check", "filter_test", "version", "dry_run")
_VALUED = {flag(name): name for name, each in DECLARATIONS.items() if each.metavar} | {"--log": "log"}
_ON = {flag(name): name for name in (*DECLARATIONS, *_SWITCHES) if flag(name) not in _VALUED}
_GLUED = re.compile(_SHORT + r"([\d.]*(?:,\d+)?)")
_GLUED_ARGUMENT = re.compile(r"(-O)([/.~].*)|(-P)([^*/]+:\d+|\w+://.*)")  # which would look like rules
_FRACTION = re.compile(r"(?<=[A-Za-z])\d+\.\d+")
_NUMBER = re.compile(r"\d+(\.\d+)?|\d*,\d+")


@dataclass(frozen=True)
class HttrackOption:
    """One row of table.toml, whose opening comment explains the fields."""

    section: str
    usage: str
    long: str = ""
    also: str = ""
    gives: str = ""
    about: str = ""
    note: str = ""
    refuse: str = ""

    @property
    def takes_argument(self) -> bool:
        return " " in self.usage

    @property
    def spellings(self) -> list[str]:
        """Every way to type it, without the placeholder for its argument."""
        return [self.usage.split()[0], *self.also.split(), *(f"--{name}" for name in self.long.split())]

    @property
    def letter(self) -> str:
        """Its short form without any number, such as -r or -%c."""
        match = re.match(_SHORT, self.usage)
        return f"-{match[1]}" if match else self.usage


OPTIONS = [
    HttrackOption(section, usage, **fields)
    for section, rows in tomllib.loads((files(__package__) / "table.toml").read_text("utf-8")).items()
    for usage, fields in rows.items()
]
SPELLINGS = {spelling: spec for spec in OPTIONS for spelling in spec.spellings}


_OFF = {opposite(spelling): name for spelling, name in _ON.items()}


def is_flag(word: str) -> bool:
    return word in _VALUED or word in _ON or word in _OFF


def takes_value(word: str) -> bool:
    return word in _VALUED


class CloneFlags(dict[str, bool | list[str]]):
    """Flags of `kage clone` by option name, so that a later one replaces an earlier one."""

    def apply(self, words: Iterable[str], is_off: bool = False) -> list[str]:
        """Set the flags in `words`, or with `is_off` undo them. Returns the names of their options."""
        names, remaining = [], iter(words)
        for word in remaining:
            names.append(name := _VALUED.get(word) or _ON.get(word) or _OFF[word])
            if word not in _VALUED:
                self[name] = (word in _ON) != is_off
            elif is_off:
                next(remaining)
                self.pop(name, None)
            else:
                is_repeatable = name in DECLARATIONS and DECLARATIONS[name].repeatable
                self[name] = [*(self.texts(name) if is_repeatable else ()), next(remaining)]
        return names

    def texts(self, name: str) -> list[str]:
        return value if isinstance(value := self.get(name), list) else []

    def flags(self, with_defaults: bool) -> Iterator[tuple[str, ...]]:
        for name, value in self.items():
            default = str(DECLARATIONS[name].default) if name in DECLARATIONS else None
            if isinstance(value, list):
                yield from ((flag(name), each) for each in value if with_defaults or each != default)
            elif value or (with_defaults and default):
                yield (flag(name) if value else opposite(flag(name)),)


class GivenOption(NamedTuple):
    """One option on the command line."""

    typed: str  # never with its argument, which may be a secret
    spec: HttrackOption
    values: Sequence[str] = ()
    is_off: bool = False


@dataclass
class HttrackArguments:
    urls: list[str] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)
    options: list[GivenOption] = field(default_factory=list)
    kage_flags: list[str] = field(default_factory=list)  # flags that only kage has, and their values


def parse_arguments(words: Sequence[str]) -> HttrackArguments:
    found, rest = HttrackArguments(), deque(map(_unquoted, words))
    while rest:
        word = rest.popleft()
        name, equals, value = word.partition("=")
        if word.startswith("--") and name not in SPELLINGS and is_flag(name if takes_value(name) else word):
            found.kage_flags += [name, value if equals else _take_argument(name, rest)] if takes_value(name) else [name]
        elif word.startswith("--"):
            found.options.append(_parse_long(name, value if equals else None, rest))
        elif glued := _GLUED_ARGUMENT.fullmatch(word):
            letter, argument = filter(None, glued.groups())
            found.options.append(GivenOption(letter, SPELLINGS[letter], [argument]))
        elif _is_rule(word):
            found.rules.append(word)
        elif word.startswith("-"):
            found.options += _parse_cluster(word, rest)
        else:
            found.urls.append(word)
    return found


def _unquoted(word: str) -> str:
    """HTTrack takes off the quotes that a shell has left on."""
    return match[1] if (match := re.fullmatch('"([^"]*)"', word)) else word


def _is_rule(word: str) -> bool:
    """Whether the word is a filter such as -*.zip. The dot of a fraction, as in -%c0.5, does not count."""
    return word.startswith("+") or (word.startswith("-") and bool(re.search("[*/.]", _FRACTION.sub("", word))))


def _parse_cluster(word: str, rest: deque[str]) -> Iterator[GivenOption]:
    """Short options can be run together, as in -r3c4."""
    position = 1
    while match := _GLUED.match(word, position):
        yield _parse_short(f"-{match[1]}", match[2], rest)
        position = match.end()
    if position == 1 or position < len(word):
        raise UsageError("a lone - is neither an option of HTTrack nor a rule")


def _parse_short(letter: str, number: str, rest: deque[str], typed: str = "") -> GivenOption:
    typed, bare = typed or letter + number, SPELLINGS.get(letter)
    if spec := SPELLINGS.get(letter + number):
        return GivenOption(typed, spec, [_take_argument(typed, rest)] if spec.takes_argument else [])
    if _NUMBER.fullmatch(number) and (spec := SPELLINGS.get(letter + ("N,N" if "," in number else "N"))):
        return GivenOption(typed, spec, [each or "0" for each in number.split(",")])
    if bare and not bare.takes_argument and (number in ("0", "1") or not bare.gives):
        return GivenOption(typed, bare, is_off=number == "0")
    forms = [each for each in SPELLINGS if re.fullmatch(rf"{re.escape(letter)}[\dN,]*", each)]
    raise UsageError(f"{typed}: give {' or '.join(forms)}" if forms else f"{letter} is not an option of HTTrack")


def _parse_long(name: str, value: str | None, rest: deque[str]) -> GivenOption:
    if not (spec := SPELLINGS.get(name)):
        close = difflib.get_close_matches(name, SPELLINGS, 1)
        raise UsageError(f"{name} is not an option of HTTrack or kage" + "".join(f"; did you mean {c}?" for c in close))
    if spec.takes_argument:
        return GivenOption(name, spec, [_take_argument(name, rest) if value is None else value])
    if value is None and rest and _NUMBER.fullmatch(rest[0]):
        value = rest.popleft()
    if value is not None:
        return _parse_short(spec.letter, {"on": "1", "off": "0"}.get(value, value), rest, name)
    if spec.usage.removeprefix(spec.letter) == "N":
        raise UsageError(f"{name} needs a number, as in {name}=2")
    return GivenOption(name, spec)


def _take_argument(typed: str, rest: deque[str]) -> str:
    if not rest:
        raise UsageError(f"{typed} needs an argument")
    return rest.popleft()
