"""What `diff` finds."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from kage_py.tools.visual.report import Comparison, Thumbnails


class Status(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"


class Aspect(StrEnum):
    """The side of a page that a change is on, in the order that reports list them."""

    TEXT = "text"
    HIDDEN_TEXT = "hidden text"  # in tabs, closed panels and the like
    HEAD = "head"
    LINK = "link"
    PICTURE = "picture"
    ASSET = "asset"  # any other, such as a font
    STYLE = "style"
    MARKUP = "markup"


@dataclass(frozen=True, slots=True)
class Change:
    """One thing that changed, with every page that has it."""

    aspect: Aspect
    where: str  # the heading above, a link's words, a head tag's name, or an asset's path
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # of a picture or asset: in the old mirror and in the new one, or "" for none
    pages: tuple[str, ...] = ()  # their paths. None has a style rule that applies nowhere
    is_example: bool = False  # the pages share the edit, but not the words around it


@dataclass(frozen=True, slots=True)
class Hunk:
    """Lines of visible text and their replacements. A line is a paragraph, a list item, a table row or the like."""

    heading: str  # the nearest one above
    removed: tuple[str, ...]
    added: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ViewDiff:
    """How a page looks different in a window of one width."""

    width: int
    comparison: Comparison
    page_widths: tuple[int, int]  # how far the old and the new page scroll sideways
    thumbnails: Thumbnails | None = field(default=None, repr=False)  # only the worst pages keep them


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
    views: tuple[ViewDiff, ...] = ()  # with --visual, the widths at which it looks different
    obstacle: str = ""  # why --visual could not show it

    @property
    def match(self) -> float:
        """From 0 to 1, how alike it looks at the width where it differs most."""
        return min((view.comparison.match for view in self.views), default=1.0)


@dataclass(frozen=True, slots=True)
class Diff:
    """It is false if nothing changed."""

    old: Path
    new: Path
    pages: tuple[Difference, ...]  # by path
    files: tuple[Difference, ...]
    unchanged: int  # pages
    changes: tuple[Change, ...] = ()
    widths: tuple[int, ...] = ()  # at which --visual compared
    rendered: int = 0  # pages

    def __bool__(self) -> bool:
        return bool(self.exit_code)

    @property
    def exit_code(self) -> int:
        if self.pages and all(page.obstacle for page in self.pages):
            return 3
        return 4 if self.pages or self.files or self.changes else 0
