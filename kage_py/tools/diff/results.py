"""What `diff` finds."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Status(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"


@dataclass(frozen=True, slots=True)
class Hunk:
    """Lines of visible text and their replacements. A line is a paragraph, a list item, a table row or the like."""

    heading: str  # the nearest one above
    removed: tuple[str, ...]
    added: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Difference:
    """A page or linked file that is not the same in both mirrors."""

    status: Status
    path: str  # its URL, without the origin if that is the site's
    url: str  # this and the next two are as in the new mirror, unless it was removed
    file: str
    title: str = ""
    text: tuple[Hunk, ...] = ()
    markup: bool = False  # whether its HTML differs, as it also does where only a link, a class or a style changed
    assets: tuple[str, ...] = ()  # the files of the styles, pictures, fonts and frames that differ

    @property
    def reads_the_same(self) -> bool:
        return self.status is Status.CHANGED and not self.text


@dataclass(frozen=True, slots=True)
class Diff:
    old: Path
    new: Path
    pages: tuple[Difference, ...]  # by path
    files: tuple[Difference, ...]
    unchanged: int  # pages

    @property
    def exit_code(self) -> int:
        return 4 if self.pages or self.files else 0
