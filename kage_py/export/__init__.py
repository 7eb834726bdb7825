"""A mirror as one file: ZIM, WARC, WACZ, zip or JSONL.

Each format is a module with `write(view, path)`, which reads the mirror through a `MirrorView`. `pack.FORMATS` lists
them. `import kage_py` loads this file, so it imports none of them: it holds only what `pack` takes and returns.
"""

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kage_py.options.declare import choice, local_path, one_line, parse_given, switch

EXTENSIONS = {"zim": ".zim", "wacz": ".wacz", "warc": ".warc.gz", "zip": ".zip", "html": ".html", "jsonl": ".jsonl"}
EXTENSIONS["markdown"] = "-markdown"  # a folder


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
    return PackOptions(**parse_given(_PARSERS, given))


@dataclass(frozen=True, slots=True)
class Pack:
    """What `pack` returns."""

    file: Path
    format: str
    pages: int
    size: int  # in bytes
