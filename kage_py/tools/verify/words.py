"""Where two pages read differently. Any difference counts, however long the page."""

import re
from collections.abc import Sequence, Set
from difflib import SequenceMatcher
from itertools import accumulate, chain, groupby
from typing import NamedTuple

from kage_py.tools.verify.results import WordChange

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han: each character is a word
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
_CONTEXT, _LONGEST_QUOTE = 6, 60
_NEAR = 4  # the day and the hour stand this close to the seconds, which is all that moves between two visits
_MOST_STEPS = 4_000_000  # beyond which the matcher takes its shortcut for common items


class WordEdit(NamedTuple):
    missing: range  # places in the live text
    added: Sequence[str]


def split(passage: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(passage))


class PageWords:
    def __init__(self, passages: Sequence[str]) -> None:
        self.passages = [words for words in map(split, passages) if words]
        self.words = list(chain.from_iterable(self.passages))
        self._starts = list(accumulate(map(len, self.passages), initial=0))

    def edits(self, other: "PageWords") -> list[WordEdit]:
        """What turns this text into `other`: passages are matched first, then the words of those left over."""
        found = []
        for ours, theirs in _differences(self.passages, other.passages) if self.words != other.words else ():
            start = self._starts[ours.start]
            old = self.words[start : self._starts[ours.stop]]
            new = other.words[other._starts[theirs.start] : other._starts[theirs.stop]]
            for missing, added in _differences(old, new):
                found.append(
                    WordEdit(range(start + missing.start, start + missing.stop), new[added.start : added.stop])
                )
        return found

    def restless(self, edits: Sequence[WordEdit]) -> set[int]:
        """The places that `edits` touch, and those near them in the same passage."""
        touched = {place for edit in edits for place in edit.missing or [max(edit.missing.start - 1, 0)]}
        near: set[int] = set()
        for start, stop in zip(self._starts, self._starts[1:], strict=False):
            for place in touched.intersection(range(start, stop)):
                near.update(range(max(start, place - _NEAR), min(stop, place + _NEAR + 1)))
        return near

    def quote(self, edit: WordEdit) -> WordChange:
        start, stop = edit.missing.start, edit.missing.stop
        before, after = self.words[max(start - _CONTEXT, 0) : start], self.words[stop : stop + _CONTEXT]
        return WordChange(*map(_join, (before, self.words[start:stop], edit.added, after)))


def is_within(edit: WordEdit, restless: Set[int]) -> bool:
    """Whether the live page itself varies there, by about as much."""
    places = edit.missing or [max(edit.missing.start - 1, 0)]
    return all(place in restless for place in places) and len(edit.added) <= 3 * len(edit.missing) + _NEAR


def _differences(old: Sequence[object], new: Sequence[object]) -> list[tuple[range, range]]:
    matcher = SequenceMatcher(None, old, new, autojunk=len(old) * len(new) > _MOST_STEPS)
    found = [(range(*code[1:3]), range(*code[3:])) for code in matcher.get_opcodes() if code[0] != "equal"]
    if len(old) != len(new):
        return found
    # Among items that repeat, the matcher may see a change in place as one item added and another removed.
    runs = [list(run) for differs, run in groupby(range(len(old)), lambda at: old[at] != new[at]) if differs]
    in_place = [(range(run[0], run[-1] + 1),) * 2 for run in runs]
    return min(in_place, found, key=lambda pairs: sum(max(map(len, pair)) for pair in pairs))


def _join(words: Sequence[str]) -> str:
    text = re.sub(f"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])", "", " ".join(words[:_LONGEST_QUOTE]))
    return text[:500] + (" …" if len(words) > _LONGEST_QUOTE or len(text) > 500 else "")
