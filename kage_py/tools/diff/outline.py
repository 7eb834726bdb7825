"""What the formats for people have in common: the sections, and which words of a line changed."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from kage_py.quantities import count
from kage_py.tools.diff.results import Diff, Difference, Hunk, Status

_TOKEN = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+|\s+|.")
_CONTEXT = 60  # characters on each side of a change
_LONGEST_COMPARED = 4000  # tokens
_LEAST_ALIKE = 0.5
_EXAMPLES = 20

Runs = list[tuple[str, bool]]  # the pieces of a line, and whether each is among what changed


class Section(NamedTuple):
    title: str
    total: int
    items: Sequence[Difference]  # all of them, unless one stylesheet may have changed every page


def sections(diff: Diff) -> list[Section]:
    def having(status: Status, items: Sequence[Difference]) -> list[Difference]:
        return [each for each in items if each.status is status]

    same = [page for page in diff.pages if page.reads_the_same]
    lists = {
        "Pages added": having(Status.ADDED, diff.pages),
        "Pages removed": having(Status.REMOVED, diff.pages),
        "Pages whose text changed": [page for page in diff.pages if page.text],
        **{f"Files {status}": having(status, diff.files) for status in Status},
    }
    found = [Section(title, len(items), items) for title, items in lists.items()]
    found.append(Section("Pages with the same text but other markup or assets", len(same), same[:_EXAMPLES]))
    return [section for section in found if section.total]


def summary(diff: Diff) -> str:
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


def note(item: Difference) -> str:
    """What to say after its path."""
    if not item.reads_the_same:
        return item.title
    more = [f"{count(len(item.assets) - 2, 'more asset')}"] if len(item.assets) > 2 else []
    return ", ".join([*(["markup"] if item.markup else []), *item.assets[:2], *more])


def marked_lines(hunk: Hunk) -> Iterator[tuple[str, Runs]]:
    """Each line with its sign. Where lines were edited in place, long stretches that did not change are cut."""
    if len(hunk.removed) == len(hunk.added):
        for old, new in zip(hunk.removed, hunk.added, strict=True):
            yield from zip("-+", _compared(old, new), strict=True)
    else:
        yield from (("-", [(line, False)]) for line in hunk.removed)
        yield from (("+", [(line, False)]) for line in hunk.added)


def _compared(old: str, new: str) -> tuple[Runs, Runs]:
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    matcher = SequenceMatcher(None, before, after)
    if len(before) + len(after) > _LONGEST_COMPARED or matcher.ratio() < _LEAST_ALIKE:
        return [(old, False)], [(new, False)]
    removed: Runs = []
    added: Runs = []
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
