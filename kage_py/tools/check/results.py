"""What `check` finds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Subject(StrEnum):
    LINK = "link"
    ANCHOR = "anchor"
    ASSET = "asset"
    SCRIPT = "script"
    DATA = "data"  # what a script asked for


@dataclass(frozen=True, slots=True)
class Finding:
    kind: Subject
    url: str
    reason: str
    detail: str = ""
    pages: tuple[str, ...] = ()  # all that hold it, or the sitemap that lists it


@dataclass(frozen=True, slots=True)
class LinkReport:
    pages: int = 0  # that were read
    working: int = 0  # links, anchors and assets, each counted once
    broken: tuple[Finding, ...] = ()
    failed: tuple[Finding, ...] = ()  # parts of the site itself that gave no answer, so that the check has gaps
    unverified: tuple[Finding, ...] = ()  # tried, but it may well work for a visitor
    skipped: Mapping[str, int] = field(default_factory=dict)  # never tried, by reason
    unread: int = 0  # URLs that a limit kept the crawl from
    actions: tuple[Finding, ...] = ()  # examples of what was skipped since a request could change the site

    @property
    def exit_code(self) -> int:
        return 4 if self.broken else 3 if self.failed else 0
