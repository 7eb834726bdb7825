"""What `diff` finds, and its forms as text, Markdown, JSON and HTML."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from difflib import SequenceMatcher
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from kage_py.quantities import count
from kage_py.tools.alignment import UNSPACED
from kage_py.tools.escapes import as_code_block, as_code_span, as_html, html_head, printable

_TOKEN = rf"[{UNSPACED}]|[^\W{UNSPACED}]+|\s+|."  # slow to compile, and `import kage_py` loads this module
_CONTEXT = 60  # characters on each side of a change
_LONGEST_COMPARED = 4000  # tokens
_LEAST_ALIKE = 0.5
_EXAMPLES = 20

_Runs = list[tuple[str, bool]]  # the pieces of a line, and whether each is among what changed
_LONGEST_MARKDOWN = 60_000  # GitHub takes a comment of up to 65,536 characters
_MARKDOWN_LINES, _MARKDOWN_WIDTH = 40, 500  # for one page, so that it leaves room for the others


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


class _DiffSection(NamedTuple):
    title: str
    total: int
    items: Sequence[Difference]  # only examples of pages that read the same, as one stylesheet can change them all


def _sections(diff: Diff) -> list[_DiffSection]:
    def having(status: Status, items: Sequence[Difference]) -> list[Difference]:
        return [each for each in items if each.status is status]

    same = [page for page in diff.pages if page.reads_the_same]
    lists = {
        "Pages added": having(Status.ADDED, diff.pages),
        "Pages removed": having(Status.REMOVED, diff.pages),
        "Pages whose text changed": [page for page in diff.pages if page.text],
        **{f"Files {status}": having(status, diff.files) for status in Status},
    }
    found = [_DiffSection(title, len(items), items) for title, items in lists.items()]
    found.append(_DiffSection("Pages with the same text but other markup or assets", len(same), same[:_EXAMPLES]))
    return [section for section in found if section.total]


def _summary(diff: Diff) -> str:
    if not diff.exit_code:
        return f"No change in {count(diff.unchanged, 'page')}"
    same = sum(page.reads_the_same for page in diff.pages)
    aside = f" ({same:,} with the same text)" if same else ""
    parts = [
        f"{count(number, noun)} {status}" + (aside if (noun, status) == ("page", Status.CHANGED) else "")
        for noun, items in (("page", diff.pages), ("file", diff.files))
        for status in Status
        if (number := sum(each.status is status for each in items))
    ]
    return f"{', '.join(parts)}; {count(diff.unchanged, 'page')} unchanged"


def _note(item: Difference) -> str:
    """What follows the item's path: its title, or else which of its markup and assets changed."""
    if not item.reads_the_same:
        return item.title
    more = [f"{count(len(item.assets) - 2, 'more asset')}"] if len(item.assets) > 2 else []
    return ", ".join([*(["markup"] if item.markup else []), *item.assets[:2], *more])


def _marked_lines(hunk: Hunk) -> Iterator[tuple[str, _Runs]]:
    """Each line with its sign. Where lines were edited in place, long stretches that did not change are cut."""
    if len(hunk.removed) == len(hunk.added):
        for old, new in zip(hunk.removed, hunk.added, strict=True):
            yield from zip("-+", _mark_changed_words(old, new), strict=True)
    else:
        yield from (("-", [(line, False)]) for line in hunk.removed)
        yield from (("+", [(line, False)]) for line in hunk.added)


def _mark_changed_words(old: str, new: str) -> tuple[_Runs, _Runs]:
    before, after = re.findall(_TOKEN, old), re.findall(_TOKEN, new)
    matcher = SequenceMatcher(None, before, after)
    if len(before) + len(after) > _LONGEST_COMPARED or matcher.ratio() < _LEAST_ALIKE:
        return [(old, False)], [(new, False)]
    removed: _Runs = []
    added: _Runs = []
    for tag, start, stop, first, last in matcher.get_opcodes():
        if tag == "equal":
            same = _shortened(
                "".join(before[start:stop]), start == first == 0, (stop, last) == (len(before), len(after))
            )
            removed.append((same, False))
            added.append((same, False))
        else:
            removed.append(("".join(before[start:stop]), True))
            added.append(("".join(after[first:last]), True))
    return removed, added


def _shortened(text: str, is_first: bool, is_last: bool) -> str:
    if len(text) <= 3 * _CONTEXT:
        return text
    head, tail = text[:_CONTEXT].rsplit(" ", 1)[0], text[-_CONTEXT:].split(" ", 1)[-1]
    return ("" if is_first else f"{head} ") + "…" + ("" if is_last else f" {tail}")


def _unified_lines(page: Difference) -> Iterator[str]:
    for number, hunk in enumerate(page.text):
        if hunk.heading or number:
            yield f"@@ {hunk.heading[:200]}".rstrip()
        yield from (f"{sign} {''.join(text for text, _ in runs)}" for sign, runs in _marked_lines(hunk))


def as_text(diff: Diff) -> Iterator[str]:
    for title, total, items in _sections(diff):
        yield f"{title} ({total:,})"
        for item in items:
            yield printable(f"  {item.path}  {_note(item)}".rstrip())
            yield from (printable(f"    {line}") for line in _unified_lines(item))
        if total > len(items):
            yield f"  and {total - len(items):,} more"
        yield ""
    yield _summary(diff)


def as_markdown(diff: Diff) -> Iterator[str]:
    room = _LONGEST_MARKDOWN
    for part in _markdown_parts(diff):
        if (room := room - len(part) - 1) < 0:
            yield "\nThe rest is left out. The other formats have it all."
            return
        yield part


def _markdown_parts(diff: Diff) -> Iterator[str]:
    yield f"**{_summary(diff)}**"
    for title, total, items in _sections(diff):
        yield f"\n### {title} ({total:,})\n"
        for item in items:
            name = " ".join(as_code_span(each[:_MARKDOWN_WIDTH]) for each in (item.path, _note(item)) if each)
            yield f"{name}\n\n{_markdown_changes(item)}\n" if item.text else f"- {name}"
        if total > len(items):
            yield f"- and {total - len(items):,} more"


def _markdown_changes(page: Difference) -> str:
    lines = [line[:_MARKDOWN_WIDTH] + "…" * (len(line) > _MARKDOWN_WIDTH) for line in _unified_lines(page)]
    if len(lines) > _MARKDOWN_LINES:
        lines[_MARKDOWN_LINES:] = [f"… and {len(lines) - _MARKDOWN_LINES:,} more lines"]
    return as_code_block(lines, "diff")


def as_json(diff: Diff) -> Iterator[str]:
    yield json.dumps({"format": 1, **asdict(diff)}, indent=2, default=str)


def as_html_page(diff: Diff) -> Iterator[str]:
    summary = _summary(diff)
    yield html_head(f"kage diff: {summary}")
    yield f"<header><p>kage diff</p><h1>{summary}</h1><p>From {as_html(diff.old)} to {as_html(diff.new)}</header>"
    for title, total, items in _sections(diff):
        yield f'<section class="diff"><h2>{title} ({total:,})</h2><article>'
        for item in items:
            yield f'<h3 class="{item.status}">{as_html(item.path)} <span dir="auto">{as_html(_note(item))}</span></h3>'
            yield from _html_changes(item)
        if total > len(items):
            yield f"<p>and {total - len(items):,} more</p>"
        yield "</article></section>"


def _html_changes(page: Difference) -> Iterator[str]:
    for hunk in page.text:
        yield f'<div class="hunk"><p dir="auto">{as_html(hunk.heading)}</p>'
        yield from (_html_line("del" if sign == "-" else "ins", runs) for sign, runs in _marked_lines(hunk))
        yield "</div>"


def _html_line(tag: str, runs: _Runs) -> str:
    pieces = (f"<mark>{as_html(text)}</mark>" if is_changed else as_html(text) for text, is_changed in runs if text)
    return f'<{tag} dir="auto">{"".join(pieces)}</{tag}>'


FORMATS = {"text": as_text, "markdown": as_markdown, "json": as_json, "html": as_html_page}
