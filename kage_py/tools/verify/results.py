"""What `verify` finds."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

MOST_EXAMPLES = 20  # of one fault in one file


class Verdict(StrEnum):
    """Worst first."""

    SHORT = "falls short"
    UNCOMPARED = "not compared"
    PASSED = "passes"


class Fault(StrEnum):
    ABSENT = "not on disk"
    ALTERED = "differs from the manifest"
    MISSING_FILE = "needs a file that is missing"
    BROKEN_LINK = "links to a file that is missing"
    ESCAPE = "points outside the mirror"
    OUTSIDE_REQUEST = "asks the network"
    UNSEALED = "is not sealed"
    UNREADABLE = "cannot be opened"
    WORDS = "words differ"
    PIXELS = "looks different"


@dataclass(frozen=True, slots=True)
class WordChange:
    """One place where the copy reads differently, with the live words around it."""

    before: str
    missing: str
    added: str
    after: str


@dataclass(frozen=True, slots=True)
class Comparison:
    words: int  # on the live page
    missing_words: int
    added_words: int
    changes: tuple[WordChange, ...]  # the first few
    pixel_match: float  # 0 to 1, of the area that shows anything

    @property
    def word_match(self) -> float:
        return (self.words - self.missing_words) / total if (total := self.words + self.added_words) else 1.0


@dataclass(slots=True)
class Check:
    """All that was found about one file of the mirror."""

    file: str
    url: str
    faults: dict[Fault, list[str]] = field(default_factory=dict)  # each with its first few examples
    comparison: Comparison | None = None
    obstacle: str = ""  # why it could not be compared with the live page
    notes: list[str] = field(default_factory=list)

    def add(self, fault: Fault, details: Iterable[str]) -> None:
        for detail in details:
            examples = self.faults.setdefault(fault, [])
            if len(examples) < MOST_EXAMPLES and detail[:300] not in examples:
                examples.append(detail[:300])

    @property
    def verdict(self) -> Verdict:
        return Verdict.SHORT if self.faults else Verdict.UNCOMPARED if self.obstacle else Verdict.PASSED

    @property
    def reasons(self) -> list[str]:
        """One line for each kind of fault."""
        lines = [
            f"{fault}: {examples[0]}" + (" and more" if examples[1:] else "") for fault, examples in self.faults.items()
        ]
        return lines + ([self.obstacle] if self.obstacle else [])


@dataclass(frozen=True, slots=True)
class Verification:
    mirror: Path
    report: Path
    offline: bool
    files: int  # checked against the manifest: all that it lists
    pages: int  # among those files
    compared: int  # pages compared with the live site
    short: int  # files that fall short
    uncompared: int  # pages with no fault of their own that could not be compared
    worst: tuple[Check, ...]  # the worst checks that did not pass; `progress` is sent every one
    seconds: float

    @property
    def ok(self) -> bool:
        return not self.exit_code

    @property
    def exit_code(self) -> int:
        return 4 if self.short else 3 if self.uncompared else 0
