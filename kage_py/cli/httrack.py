"""`kage httrack`: parses HTTrack's command line by the table in httrack.toml, and translates it into kage's."""

import difflib
import re
import shlex
import tomllib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from kage_py import machine, urls
from kage_py.api import CHECK_OPTIONS
from kage_py.errors import UsageError
from kage_py.options import DECLARATIONS
from kage_py.options.declare import flag, local_path, opposite
from kage_py.options.logins import Header
from kage_py.policy.scope import parse_seed

_SHORT = r"-?([%#@].|[^-])"
# Where HTTrack's defaults are not those of `kage clone`.
DEFAULTS = (
    "--in-place --structure hosts --travel down --meta-robots --follow-nofollow --no-sitemap --script-links all"
    " --error-pages --link-queries --max-file-size 0 --keep-views"
)
# Switches that are not declared in options/: they control the terminal, or choose another command.
_SWITCHES = ("quiet", "verbose", "clean", "check", "filter_test", "version")
_VALUED = {flag(name): name for name, each in DECLARATIONS.items() if each.metavar} | {"--log": "log"}
_ON = {flag(name): name for name in (*DECLARATIONS, *_SWITCHES) if flag(name) not in _VALUED}
_OFF = {opposite(spelling): name for spelling, name in _ON.items()}
_GLUED = re.compile(_SHORT + r"([\d.]*(?:,\d+)?)")
_GLUED_ARGUMENT = re.compile(r"(-O)([/.~].*)|(-P)([^*/]+:\d+|\w+://.*)")  # which would look like rules
_FRACTION = re.compile(r"(?<=[A-Za-z])\d+\.\d+")
_NUMBER = re.compile(r"\d+(\.\d+)?|\d*,\d+")
_OUTPUT_OPTION = "-O DIR"
# The options of the commands that take fewer than `clone` does.
_ACCEPTED = {"filter-test": ("filter", "filter_file"), "check": (*CHECK_OPTIONS, "external", "quiet")}
REDACTED = "***"


@dataclass(frozen=True)
class HttrackOption:
    """One row of httrack.toml, whose opening comment explains the fields."""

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
    for section, rows in tomllib.loads((files(__package__) / "httrack.toml").read_text("utf-8")).items()
    for usage, fields in rows.items()
]
SPELLINGS = {spelling: spec for spec in OPTIONS for spelling in spec.spellings}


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
        if name in _VALUED and name not in SPELLINGS:
            found.kage_flags += [name, value if equals else _take_argument(name, rest)]
        elif (word in _ON or word in _OFF) and word not in SPELLINGS:
            found.kage_flags.append(word)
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


class _Folders(NamedTuple):
    mirror: str
    cache: str

    @classmethod
    def parse(cls, text: str) -> "_Folders":
        mirror, _, cache = text.partition(",")
        return cls(mirror or ".", cache or mirror or ".")


@dataclass(frozen=True)
class Translation:
    command: str
    urls: list[str] = field(default_factory=list)
    flags: list[tuple[str, ...]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_dry_run: bool = False

    @property
    def words(self) -> list[str]:
        return [self.command, *self.urls, *(word for each in self.flags for word in each)]


def translate(words: Sequence[str]) -> Translation:
    arguments = parse_arguments(words)
    folders, notes = _folders(arguments.options)
    given = CloneFlags()
    typed_as: dict[str, str] = {}  # for each option of kage, what the user typed to set it
    for option in arguments.options:
        flags, remarks = _translate_option(option, out=folders.mirror)
        typed_as |= dict.fromkeys(given.apply(flags, option.is_off), option.typed)
        notes += remarks
    given.apply(word for rule in arguments.rules for word in ("--filter", rule))
    typed_as |= {name: flag(name) for name in given.apply(arguments.kage_flags)}

    is_dry_run = bool(given.pop("dry_run", False))
    if given.pop("version", False):
        return Translation("--version", is_dry_run=is_dry_run)
    if given.pop("filter_test", False):
        command, settings = "filter-test", given
    elif given.pop("check", False):
        command, settings = "check", _with_defaults(given, arguments, folders)
        settings["external"] = settings.pop("test_links", False)
    else:
        command, settings = "clone", _with_defaults(given, arguments, folders)

    if accepted := _ACCEPTED.get(command):
        unused = (typed_as[name] for name in settings if settings[name] and name not in accepted and name in typed_as)
        notes += [f"{typed} has no effect: no mirror is written" for typed in dict.fromkeys(unused)]
        settings = CloneFlags({name: value for name, value in settings.items() if name in accepted})
    with_defaults = bool(settings.get("again"))  # a default must be spelled out to override the last run's value
    return Translation(command, arguments.urls, list(settings.flags(with_defaults)), notes, is_dry_run)


def _folders(options: Sequence[GivenOption]) -> tuple[_Folders, list[str]]:
    """The folders that the last `-O MIRROR,CACHE` names, and notes for the user."""
    folders, notes = _Folders(".", "."), []
    for option in options:
        if option.spec.usage == _OUTPUT_OPTION:
            folders = _Folders.parse(option.values[0])
            if folders.cache != folders.mirror:
                notes.append(f"nothing is written to the second path of {option.typed}: the state is inside the mirror")
    return folders, notes


def _translate_option(option: GivenOption, out: str) -> tuple[list[str], list[str]]:
    """The flags of `kage clone` that one option stands for, and notes for the user."""
    spec = option.spec
    if spec.refuse and not option.is_off:
        raise UsageError(f"{option.typed} is not supported: {spec.refuse}")
    notes = [f"{option.typed} has no effect: {spec.note}"] if spec.note else []
    values = [_Folders.parse(option.values[0]).mirror] if spec.usage == _OUTPUT_OPTION else option.values
    if spec.gives and spec.usage != "-%F TEXT" and [each.strip() for each in values] == [""]:
        return [], [*notes, f"{option.typed} has no effect: it is empty"]
    number = values[0] if values else ""
    less = int(number) - 1 if number.isdecimal() and len(number) < 20 else number
    return [word.format(*values, less=less, out=out) for word in shlex.split(spec.gives)], notes


def _with_defaults(given: CloneFlags, arguments: HttrackArguments, folders: _Folders) -> CloneFlags:
    """Add HTTrack's defaults, unless the last run's options apply, and the cookies.txt that HTTrack would read."""
    settings = CloneFlags()
    if arguments.urls or given.get("url_list"):
        given.pop("again", None)
        settings.apply(shlex.split("--max-file-size 0" if given.get("get_files") else DEFAULTS))
    elif not given.get("again") and not given.get("clean"):
        raise UsageError("give a URL, or --update or --continue in the folder of a mirror")
    elif not local_path(Path(folders.mirror, ".kage")).is_dir():
        _refuse_httrack_mirror(Path(folders.cache, "hts-cache/doit.log"))
    jars = (Path(folder, "cookies.txt") for folder in (*folders, "."))
    if not given.get("ignore_cookies") and (jar := next((each for each in jars if local_path(each).is_file()), None)):
        settings.apply(["--cookies", str(jar)])
    return CloneFlags(settings | given)


def _refuse_httrack_mirror(log: Path) -> None:
    if local_path(log).is_file():
        raise UsageError(f"HTTrack made this mirror; run its command, the first line of {log}, with another -O")


def command_line(translation: Translation) -> tuple[str, bool]:
    """The command as a line to paste into a shell, and whether a secret was left out of it."""
    words = [translation.command, *map(_redacted_url, translation.urls)]
    for name, *values in translation.flags:
        words += [name, *(_redacted_value(name, value) for value in values)]
    return machine.command_line(["kage", *words]), words != translation.words


def _redacted_url(address: str) -> str:
    seed = parse_seed(address)
    return urls.without_secrets(seed.url.replace("://", f"://{REDACTED}@", 1) if seed.login else address)


def _redacted_value(name: str, value: str) -> str:
    if name in ("--auth", "--browser"):
        return REDACTED
    if name == "--proxy":
        return re.sub(r"(?s)^(\w+://)?.*@", rf"\1{REDACTED}@", value)
    if name == "--header":
        field, colon, _ = value.partition(":")
        if Header(field.strip(), "").may_be_login:
            return f"{field}: {REDACTED}" if colon else REDACTED
    return re.sub(r"(?:(?<=://)|(?<=^[+-]))[^/:@\s*]+:[^/@\s]+@", f"{REDACTED}@", value)
