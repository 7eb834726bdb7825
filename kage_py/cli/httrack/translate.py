"""Turns HTTrack's arguments into those of a kage command, and shows that command without its secrets."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kage_py import urls
from kage_py.api.sites import CHECK_OPTIONS
from kage_py.cli.httrack.arguments import DEFAULTS, CloneFlags, GivenOption, HttrackArguments, parse_arguments
from kage_py.errors import UsageError
from kage_py.options.declare import flag, local_path
from kage_py.options.logins import Header
from kage_py.policy.scope import parse_seed


@dataclass
class Translation:
    command: str = "clone"
    urls: list[str] = field(default_factory=list)
    flags: list[tuple[str, ...]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_dry_run: bool = False

    @property
    def words(self) -> list[str]:
        return [self.command, *self.urls, *(word for each in self.flags for word in each)]


def translate(words: Sequence[str]) -> Translation:
    arguments = parse_arguments(words)
    result, given = Translation(urls=arguments.urls), CloneFlags()
    folders = _folders(arguments, result.notes)
    out = folders[0]
    sources = {name: use.typed for use in arguments.uses for name in _apply(use, given, out, result.notes)}
    given.apply(word for rule in arguments.rules for word in ("--filter", rule))
    sources |= {name: flag(name) for name in given.apply(arguments.own)}
    result.is_dry_run = bool(given.pop("dry_run", False))
    if given.pop("version", False):
        return Translation("--version", is_dry_run=result.is_dry_run)
    if given.pop("filter_test", False):
        result.command, settings = "filter-test", _only(("filter", "filter_file"), given, sources, result.notes)
    elif given.pop("check", False):
        result.command, settings = "check", _for_check(_completed(given, arguments, folders), sources, result.notes)
    else:
        settings = _completed(given, arguments, folders)
    result.flags = list(settings.flags(with_defaults=bool(settings.get("again"))))
    return result


def _folders(arguments: HttrackArguments, notes: list[str]) -> tuple[str, str]:
    """Those of the last -O, for the mirror and for the cache. The second is taken off."""
    out, second = ".", ""
    for position, use in enumerate(arguments.uses):
        if use.row.usage == "-O DIR":
            out, _, second = use.values[0].partition(",")
            arguments.uses[position] = use._replace(values=[out := out or "."])
            if second and second != out:
                notes.append(f"nothing is written to the second path of {use.typed}: the state is inside the mirror")
    return out, second or out


def _apply(use: GivenOption, settings: CloneFlags, out: str, notes: list[str]) -> list[str]:
    row = use.row
    if row.refuse and not use.is_off:
        raise UsageError(f"{use.typed} is not supported: {row.refuse}")
    if row.note:
        notes.append(f"{use.typed} has no effect: {row.note}")
    if row.gives and row.usage != "-%F TEXT" and [each.strip() for each in use.values] == [""]:
        notes.append(f"{use.typed} has no effect: it is empty")
        return []
    number = use.values[0] if use.values else ""
    less = int(number) - 1 if number.isdecimal() and len(number) < 20 else number
    words = (word.format(*use.values, less=less, out=out) for word in shlex.split(row.gives))
    return settings.apply(words, use.is_off)


def _completed(given: CloneFlags, arguments: HttrackArguments, folders: tuple[str, str]) -> CloneFlags:
    """With HTTrack's defaults, unless those of the last run apply."""
    settings = CloneFlags()
    if arguments.urls or given.get("url_list"):
        given.pop("again", None)
        settings.apply(shlex.split("--max-file-size 0" if given.get("get_files") else DEFAULTS))
    elif not given.get("again") and not given.get("clean"):
        raise UsageError("give a URL, or --update or --continue in the folder of a mirror")
    elif not local_path(Path(folders[0], ".kage")).is_dir():
        _refuse_httracks(Path(folders[1], "hts-cache/doit.log"))
    jars = (Path(folder, "cookies.txt") for folder in (*folders, "."))
    if not given.get("ignore_cookies") and (jar := next((each for each in jars if local_path(each).is_file()), None)):
        settings.apply(["--cookies", str(jar)])
    return CloneFlags(settings | given)


def _refuse_httracks(log: Path) -> None:
    if local_path(log).is_file():
        raise UsageError(f"HTTrack made this mirror; run its command, the first line of {log}, with another -O")


def _for_check(settings: CloneFlags, sources: dict[str, str], notes: list[str]) -> CloneFlags:
    settings["external"] = settings.pop("test_links", False)
    return _only((*CHECK_OPTIONS, "external", "quiet"), settings, sources, notes)


def _only(names: Sequence[str], settings: CloneFlags, sources: dict[str, str], notes: list[str]) -> CloneFlags:
    unused = (sources[name] for name, value in settings.items() if value and name not in names and name in sources)
    notes += (f"{typed} has no effect: no mirror is written" for typed in dict.fromkeys(unused))
    return CloneFlags({name: value for name, value in settings.items() if name in names})


REDACTED = "***"


def command_line(translation: Translation) -> tuple[str, bool]:
    """The line, and whether anything in it is hidden."""
    words = [translation.command, *map(_url, translation.urls)]
    for name, *values in translation.flags:
        words += [name, *(_value(name, value) for value in values)]
    return shlex.join(["kage", *words]), words != translation.words


def _url(address: str) -> str:
    seed = parse_seed(address)
    return urls.without_secrets(seed.url.replace("://", f"://{REDACTED}@", 1) if seed.login else address)


def _value(name: str, value: str) -> str:
    if name in ("--auth", "--browser"):
        return REDACTED
    if name == "--proxy":
        return re.sub(r"(?s)^(\w+://)?.*@", rf"\1{REDACTED}@", value)
    if name == "--header":
        field, colon, _ = value.partition(":")
        if Header(field.strip(), "").may_be_login:
            return f"{field}: {REDACTED}" if colon else REDACTED
    return re.sub(r"(?:(?<=://)|(?<=^[+-]))[^/:@\s*]+:[^/@\s]+@", f"{REDACTED}@", value)
