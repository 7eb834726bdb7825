"""Turns HTTrack's arguments into those of a kage command, and shows that command without its secrets."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from kage_py import urls
from kage_py.api.sites import CHECK_OPTIONS
from kage_py.cli.httrack.arguments import DEFAULTS, CloneFlags, GivenOption, HttrackArguments, parse_arguments
from kage_py.errors import UsageError
from kage_py.options.declare import flag, local_path
from kage_py.options.logins import Header
from kage_py.policy.scope import parse_seed

_OUTPUT_OPTION = "-O DIR"
# The options of the commands that take fewer than `clone` does.
_ACCEPTED = {"filter-test": ("filter", "filter_file"), "check": (*CHECK_OPTIONS, "external", "quiet")}
REDACTED = "***"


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
    return shlex.join(["kage", *words]), words != translation.words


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
