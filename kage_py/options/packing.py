"""The options of `pack`, which are separate from those of a crawl."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kage_py.errors import UsageError
from kage_py.options.declare import choice, flag, local_path, one_line, switch

EXTENSIONS = {"zim": ".zim", "wacz": ".wacz", "warc": ".warc.gz", "zip": ".zip", "jsonl": ".jsonl"}


@dataclass(frozen=True)
class PackOptions:
    format: str | None = None
    output: Path | None = None
    title: str | None = None
    description: str | None = None
    language: str | None = None
    date: datetime.date | None = None
    icon: Path | None = None
    include_private: bool = False


def _date(value: object) -> datetime.date:
    try:
        return datetime.date.fromisoformat(f"{value:%F}" if isinstance(value, datetime.date) else str(value).strip())
    except ValueError:
        raise ValueError(f"{value!r} is not a date such as 2025-03-31") from None


_PARSERS: dict[str, Callable[[Any], object]] = {
    "format": choice(*EXTENSIONS),
    "output": local_path,
    "title": one_line,
    "description": one_line,
    "language": one_line,
    "date": _date,
    "icon": local_path,
    "include_private": switch,
}


def parse_pack_options(**given: object) -> PackOptions:
    values: dict[str, Any] = {}
    for name, value in given.items():
        try:
            if value is not None:
                values[name] = _PARSERS[name](value)
        except (ValueError, TypeError, RuntimeError) as error:
            raise UsageError(f"{flag(name)}: {error}") from None
    return PackOptions(**values)
