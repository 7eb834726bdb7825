"""What a trawl is asked for, and what it gives back."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from kage_py.options import GROUPS, Options, parse_options
from kage_py.options.declare import local_path, parse_given, refuse_unknown, switch, whole
from kage_py.quantities import parse_size
from kage_py.records import Problem

MB = 1_000_000
TRAWL_OPTIONS = (
    *("subdomains", "no_robots", "render", "scroll", "settle", "wait_for", "click", "page_script", "render_timeout"),
    *("chrome", "browser", "no_sandbox", "headful", *GROUPS["Network"]),
)


class Link(NamedTuple):
    href: str
    title: str  # the text of the link
    mb: float | None  # None if the server does not say
    type: str  # the Content-Type as it was sent


@dataclass(frozen=True, slots=True)
class Haul:
    """What `trawl` did."""

    links: tuple[Link, ...]  # the files that pass the whitelist and blacklist, in the order of the page
    files: tuple[Path, ...]  # those that are now in the target
    warnings: tuple[Problem, ...]
    failures: tuple[Problem, ...]

    @property
    def exit_code(self) -> int:
        return 3 if self.failures else 0


@dataclass(frozen=True)
class TrawlOptions:
    """The fields keep web-trawler's names."""

    crawl: Options
    target: Path = Path("download")
    include_links_from_linked_pages: bool = False
    whitelist: tuple[str, ...] = ()
    blacklist: tuple[str, ...] = ()
    no_of_files_limit: int | None = None
    mb_per_file_limit: float | None = None
    processes: int = 8

    def wants(self, name: str) -> bool:
        is_listed = not self.whitelist or any(_ends_in(name, ending) for ending in self.whitelist)
        return is_listed and not any(_ends_in(name, ending) for ending in self.blacklist)


def _ends_in(name: str, ending: str) -> bool:
    """`xls*` is not the ending of a.xls.pdf, but `tar*` is that of a.tar.gz."""
    parts = name.lower().split(".")[1:]
    lengths = {ending.count(".") + 1, 2 if parts[-2:-1] == ["tar"] else 1}
    return any(fnmatchcase(".".join(parts[-length:]), ending) for length in lengths)


def _endings(value: str | Iterable[str]) -> tuple[str, ...]:
    words = [value] if isinstance(value, str) else list(value) if isinstance(value, Iterable) else [value]
    if not all(isinstance(word, str) and "/" not in word for word in words):
        raise ValueError(f"{value!r} is not a list of file endings, such as 'zip xls*'")
    return tuple(re.sub(r"^\*?\.", "", word) for word in re.findall(r"[^\s,]+", " ".join(words).lower()))


def _megabytes(value: object) -> float:
    try:
        return parse_size(f"{value}MB" if isinstance(value, str) else f"{value:f}MB") / MB
    except ValueError:
        raise ValueError(f"{value!r} is not a number of megabytes, such as 100 or 0.5") from None


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "target": local_path,
    "include_links_from_linked_pages": switch,
    "whitelist": _endings,
    "blacklist": _endings,
    "no_of_files_limit": whole(0),
    "mb_per_file_limit": _megabytes,
    "processes": whole(1, 256),
}


def parse_trawl_options(given: Mapping[str, object]) -> TrawlOptions:
    """Check and convert arguments as a user wrote them. None stands for the default."""
    own = parse_given(_PARSERS, given)
    shared = {name: value for name, value in given.items() if name not in _PARSERS}
    refuse_unknown("trawl", shared, TRAWL_OPTIONS)
    # A visit is for the links. It must not download a video that the page plays, or a file that it leads on to.
    return TrawlOptions(parse_options(shared | {"max_file_size": MB, "interact": False}), **own)
