"""Lines as a report shows them: with the changed words marked, and long stretches cut."""

import re
from collections.abc import Iterator
from hashlib import sha256

from kage_py.tools.alignment import UNSPACED, align
from kage_py.tools.diff.results import Change

_TOKEN = rf"[{UNSPACED}]|[^\W{UNSPACED}]+|\s+|."  # slow to compile, and `import kage_py` loads this module
_DATA = re.compile(r"(data:[\w/+.-]*;base64,)[\w+/=]{40,}")
_CONTEXT = 60  # characters on each side of a change
_LONGEST_COMPARED = 4000  # tokens
_LEAST_ALIKE = 0.5
_AROUND_AN_EDIT = 2  # tokens

Runs = list[tuple[str, bool]]  # the pieces of a line, and whether each is among what changed


def without_data(text: str) -> str:
    """Each long data: URL gives way to its hash."""
    return _DATA.sub(lambda found: found[1] + sha256(found[0].encode()).hexdigest()[:12], text)


def edit_of(old: str, new: str) -> tuple[str, ...]:
    """What two pairs of lines have in common if the same was done to both, as to a version in each page's title."""
    before, after = re.findall(_TOKEN, old), re.findall(_TOKEN, new)
    if len(before) + len(after) > _LONGEST_COMPARED:
        return old, new
    return tuple(
        "".join(tokens[max(span.start - _AROUND_AN_EDIT, 0) : span.stop + _AROUND_AN_EDIT])
        for edit in align(before, after)
        for tokens, span in zip((before, after), edit, strict=True)
    )


def marked_lines(change: Change) -> Iterator[tuple[str, Runs]]:
    """Each line with its sign. Where lines were edited in place, long stretches that did not change are cut."""
    if len(change.removed) == len(change.added):
        for old, new in zip(change.removed, change.added, strict=True):
            yield from zip("-+", _mark_changed_words(old, new), strict=True)
    else:
        yield from (("-", [(line, False)]) for line in change.removed)
        yield from (("+", [(line, False)]) for line in change.added)


def _mark_changed_words(old: str, new: str) -> tuple[Runs, Runs]:
    before, after = re.findall(_TOKEN, old), re.findall(_TOKEN, new)
    total = len(before) + len(after)
    edits = list(align(before, after)) if total <= _LONGEST_COMPARED else []
    if not edits or 1 - sum(len(was) + len(now) for was, now in edits) / total < _LEAST_ALIKE:
        return [(old, False)], [(new, False)]
    return _runs(before, [was for was, _ in edits]), _runs(after, [now for _, now in edits])


def _runs(tokens: list[str], edited: list[range]) -> Runs:
    runs: Runs = []
    start = 0
    for span in edited:
        runs.append((_shortened("".join(tokens[start : span.start]), is_first=not runs), False))
        runs.append(("".join(tokens[span.start : span.stop]), True))
        start = span.stop
    return [*runs, (_shortened("".join(tokens[start:]), is_last=True), False)]


def _shortened(text: str, *, is_first: bool = False, is_last: bool = False) -> str:
    if len(text) <= 3 * _CONTEXT:
        return text
    head, tail = text[:_CONTEXT].rsplit(" ", 1)[0], text[-_CONTEXT:].split(" ", 1)[-1]
    return ("" if is_first else f"{head} ") + "…" + ("" if is_last else f" {tail}")
