"""Finds the stretches in which two sequences differ: lines, words, tags, style rules or rows of pixels."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han, where each character counts as a word
_MOST_STEPS = 250_000  # beyond this, the matcher may skip very common items, which is faster and less exact


class Replacement(NamedTuple):
    """The items at `old` in the first sequence became those at `new` in the second. Either range may be empty."""

    old: range
    new: range


def align(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Replacement]:
    """A patience diff: items that occur once in each are paired first, and only the gaps between them are compared."""
    old_start = new_start = 0
    for old_stop, new_stop in (*_anchors(old, new), (len(old), len(new))):
        was, now = range(old_start, old_stop), range(new_start, new_stop)
        for i, j, k, m in _edits(old[old_start:old_stop], new[new_start:new_stop]):
            yield Replacement(was[i:j], now[k:m])
        old_start, new_start = old_stop + 1, new_stop + 1


def _edits(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int, int, int]]:
    """The start and stop in `old`, and then in `new`, of each stretch that differs."""
    if old == new:
        return []
    opcodes = SequenceMatcher(None, old, new, autojunk=len(old) * len(new) > _MOST_STEPS).get_opcodes()
    matched = [(i, j, k, m) for tag, i, j, k, m in opcodes if tag != "equal"]
    if len(old) != len(new):
        return matched
    # Among items that repeat, the matcher may see a change in place as one item added and another removed.
    runs = [list(run) for differs, run in groupby(range(len(old)), lambda at: old[at] != new[at]) if differs]
    in_place = [(run[0], run[-1] + 1) * 2 for run in runs]
    return min(matched, in_place, key=lambda edits: sum(max(j - i, m - k) for i, j, k, m in edits))


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The positions in both texts of the most unique lines that keep their order: a longest increasing subsequence."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: place for place, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    ends: list[int] = []  # for each length, the earliest place in `new` at which a chain ends
    previous: dict[int, int] = {}
    partners = {places[line]: place for place, line in enumerate(old) if line in places}
    for place in partners:
        length = bisect_left(ends, place)
        previous[place] = ends[length - 1] if length else -1
        ends[length : length + 1] = [place]
    chain, place = [], ends[-1] if ends else -1
    while place >= 0:
        chain.append((partners[place], place))
        place = previous[place]
    return chain[::-1]
