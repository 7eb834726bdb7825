"""The parts of a result that help to choose the next run's options."""

import shlex
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Suggestion:
    """An option to add to the command, or to remove from it. `str` quotes it for a POSIX shell."""

    arguments: tuple[str, ...]
    remove: bool = False

    def __str__(self) -> str:
        return shlex.join(self.arguments)


@dataclass(frozen=True, slots=True)
class UrlGroup:
    """URLs whose paths have one shape, and that share a parameter if they have a query."""

    path: str  # with * for what varies
    parameter: str  # empty for URLs without a query
    count: int  # estimated from a sample, where there are very many
    example: str
    option: Suggestion | None  # leaves them out; None if that would take a seed too, or cut a list short


@dataclass(frozen=True, slots=True)
class SkipGroup:
    """The URLs that were skipped for one reason."""

    reason: str
    count: int
    example: str
    option: Suggestion | None  # lifts the rule for the example


@dataclass(frozen=True, slots=True)
class LiveLinks:
    """Links in the mirror that lead to the site itself, and so stop working when its server does."""

    reason: str  # why their targets have no copy
    count: int  # several from one page to one URL count as one
    urls: int  # how many different ones they lead to
    commonest: dict[str, int]  # a few URLs, each with the number of pages that link to it
