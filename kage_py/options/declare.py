"""How an option is declared, and the parsers of the kinds of value that many options take.

A parser accepts what a user types or passes from Python, and raises ValueError with a message for that user.
"""

import codecs
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from kage_py.errors import UsageError
from kage_py.quantities import parse_duration

T = TypeVar("T")


def switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{value!r} is not True or False")
    return value


def whole(least: int, most: int = 10**9) -> Callable[[object], int]:
    def parse(value: object) -> int:
        if not str(value).strip().isdecimal() or not least <= int(str(value)) <= most:
            raise ValueError(f"{value!r} is not a whole number from {least} to {most:,}")
        return int(str(value))

    return parse


def choice(*choices: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        if str(value).lower() not in choices:
            raise ValueError(f"{value!r} is not one of {', '.join(choices)}")
        return str(value).lower()

    return parse


def deadline(value: object) -> float:
    if not 0 < (seconds := parse_duration(value)) <= 86_400:
        raise ValueError(f"{value!r} must be more than zero and at most 24h")
    return seconds


def one_line(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or not value.isprintable():
        raise ValueError(f"{value!r} is not one line of text")
    return value.strip()


def local_path(value: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(value))  # noqa: PTH111 (pathlib raises on a name such as ~draft)


def text_file(value: str | os.PathLike[str]) -> str:
    """The text of a file as an editor saved it, with plain line endings."""
    try:
        data = local_path(value).read_bytes()
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except OSError as error:
        raise ValueError(f"cannot read {str(value)!r}: {error.strerror}") from None
    except UnicodeError:
        raise ValueError(f"{str(value)!r} is not UTF-8 text") from None
    return re.sub(r"\r\n?", "\n", text)


@dataclass(frozen=True)
class Declaration:
    help: str
    default: object
    parse: Callable[[Any], object]
    metavar: str | None  # None for a switch
    short: str | None
    alias: str | None  # the name that another tool has for this option
    repeatable: bool
    shapes_crawl: bool  # a crawl made with another value cannot be continued

    @property
    def is_path(self) -> bool:
        return self.metavar in ("FILE", "DIR")

    def convert(self, value: object) -> object:
        """Parse a value, or each of the values of a repeatable option."""
        if not self.repeatable:
            return self.parse(value)
        value = value.items() if isinstance(value, Mapping) else value
        values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        return tuple(map(self.parse, values))


def option(
    help: str,
    default: object = False,
    parse: Callable[[Any], object] = switch,
    metavar: str | None = None,
    *,
    short: str | None = None,
    alias: str | None = None,
    shapes_crawl: bool = False,
) -> Any:
    """Declare a field of Options. A default of `()` makes it repeatable."""
    declaration = Declaration(help, default, parse, metavar, short, alias, default == (), shapes_crawl)
    return field(default=default if default in (None, ()) else parse(default), metadata={"declaration": declaration})


def pick(help: str, *choices: str, shapes_crawl: bool = False) -> Any:
    """Declare a choice among words. The first is the default."""
    return option(help, choices[0], choice(*choices), "|".join(choices), shapes_crawl=shapes_crawl)


def opposite(spelling: str) -> str:
    """The flag that turns this one off."""
    return spelling.replace("--no-", "--", 1) if spelling.startswith("--no-") else spelling.replace("--", "--no-", 1)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse_flag(name: str, parse: Callable[[Any], T], value: object) -> T:
    """Parse the value of an option, and name its flag in the UsageError if that fails."""
    try:
        return parse(value)
    except (ValueError, TypeError, OverflowError) as error:
        raise UsageError(f"{flag(name)}: {error}") from None


def parse_given(parsers: Mapping[str, Callable[[Any], object]], given: Mapping[str, object]) -> dict[str, Any]:
    """Parse those of the given values that have a parser. None stands for the default, and is left out."""
    return {
        name: parse_flag(name, parse, given[name]) for name, parse in parsers.items() if given.get(name) is not None
    }


def refuse_unknown(command: str, given: Iterable[str], known: Iterable[str]) -> None:
    if unknown := sorted(set(given).difference(known)):
        raise UsageError(f"{command} has no option {unknown[0]!r}")
