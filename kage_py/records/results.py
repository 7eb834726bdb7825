"""What a run tells its caller."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kage_py import machine, reasons, urls
from kage_py.records.crawl import State
from kage_py.records.summary import LiveLinks, SkipGroup, UrlGroup


@dataclass(frozen=True, slots=True)
class Problem:
    url: str
    reason: str
    detail: str = ""
    referrer: str = ""

    @classmethod
    def public(cls, *fields: str) -> "Problem":
        return cls(*map(urls.scrubbed, fields))


def login_advice(failures: Iterable[Problem]) -> str:
    """How to log in, if that is what any of these needs."""
    for problem in failures:
        if problem.reason.endswith((reasons.ASKS_FOR_LOGIN, reasons.LOGIN_EXPIRED)):
            again = " again" * problem.reason.endswith(reasons.LOGIN_EXPIRED)
            command = machine.command_line(("kage", "login", urls.origin(problem.url) + "/", "-o", "login.json"))
            return f"to log in{again}, run `{command}` and add --storage-state login.json, or give --cookies or --auth"
    return ""


@dataclass(frozen=True, slots=True)
class Progress:
    """Sent to the `progress` callback each time a page or linked file is done."""

    url: str
    state: State
    reason: str
    saved: int  # pages so far
    waiting: int
    queue: tuple[UrlGroup, ...] = ()  # what fills it, each time that a long queue has doubled


@dataclass(frozen=True, slots=True)
class Changes:
    """How many pages and linked files a run added, changed and removed. False if the mirror is as it was."""

    added: int = 0
    changed: int = 0
    removed: int = 0
    mirror_files: int = 0  # of any kind, assets too

    def __bool__(self) -> bool:
        return self.mirror_files > 0


@dataclass(frozen=True, slots=True)
class Result:
    """What a crawl did, over all the runs that it took."""

    mirror: Path
    index: Path | None  # the file to open; None if this run wrote nothing
    report: Path | None  # None if no state was kept, and no --report asked for
    pages: int
    files: int
    assets: int
    changes: Changes  # made by this run
    kept: int  # earlier pages and linked files that stay although they were not saved anew
    skipped: Mapping[str, int]  # by reason
    warnings: tuple[Problem, ...]
    failures: tuple[Problem, ...]
    remaining: int  # URLs left in the queue by a limit or an interruption
    continued: bool  # this run took up an earlier crawl
    interrupted: bool
    seconds: float
    refusal: str = ""  # why the update was refused, and the mirror left as it was
    unpruned: str = ""  # why pages that are gone or no longer linked were kept
    unmet: tuple[str, ...] = ()  # of --fail-on and --expect-text
    profiles: tuple[str, ...] = ()  # the applications that the pages said they are, such as MediaWiki
    altered: tuple[Problem, ...] = ()  # what rules removed or changed on purpose
    actions: tuple[Problem, ...] = ()  # examples of what was skipped since a request could change the site
    skips: tuple[SkipGroup, ...] = ()  # `skipped`, with examples and options
    unfollowed: int = 0  # those of `remaining` that --no-follow left
    survey: tuple[UrlGroup, ...] = ()  # of the queue; for a dry run, of the pages that it read too
    live_links: tuple[LiveLinks, ...] = ()  # by reason, most first; not counted if --links keeps all links live
    dry_run: bool = False
    reused: int = 0  # pages that were not rendered again, since nothing that they are made from had changed

    @property
    def exit_code(self) -> int:
        return 130 if self.interrupted else 4 if self.unmet else 3 if self.failures or self.refusal else 0


@dataclass(frozen=True, slots=True)
class Rebuilt:
    mirror: Path
    index: Path
    pages: int
    files: int
    assets: int
    warnings: tuple[Problem, ...]
    failures: tuple[Problem, ...]
    seconds: float

    @property
    def exit_code(self) -> int:
        return 3 if self.failures else 0


class UrlRecord(NamedTuple):
    """What became of one URL: an item of `urls` in report.json."""

    url: str
    kind: str
    outcome: str
    status: int | None
    referrer: str | None
    depth: int | None
    file: str | None
    rule: str | None
    reason: str | None
    detail: str | None
    target: str | None


@dataclass(frozen=True, slots=True)
class Explanation:
    url: str
    is_seed: bool
    records: tuple[UrlRecord, ...]  # as a link and as an asset; none if the crawl never heard of it
    linked_from: tuple[str, ...]
