"""Where two pages differ in their words."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from itertools import accumulate, chain
from typing import NamedTuple

from kage_py.tools.alignment import UNSPACED, align
from kage_py.tools.visual.report import WordChange

_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
_CONTEXT, _LONGEST_QUOTE = 6, 60
_NEAR = 4  # words; only a clock's seconds change between two visits, but its day and hour differ from the copy's too


class WordEdit(NamedTuple):
    missing: range  # places in the first text
    added: Sequence[str]


def split_words(passage: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(passage))


def count_words(passages: Iterable[str]) -> Counter[str]:
    return Counter(chain.from_iterable(map(split_words, passages)))


class PageWords:
    """The words of a page, in passages. A place is an index into `words`."""

    def __init__(self, passages: Sequence[str]) -> None:
        self.passages = [words for words in map(split_words, passages) if words]
        self.words = list(chain.from_iterable(self.passages))
        self._starts = list(accumulate(map(len, self.passages), initial=0))

    def edits(self, other: "PageWords") -> list[WordEdit]:
        """What turns this text into `other`: passages are matched first, then the words of those left over."""
        found = []
        for ours, theirs in align(self.passages, other.passages) if self.words != other.words else ():
            start = self._starts[ours.start]
            old = self.words[start : self._starts[ours.stop]]
            new = other.words[other._starts[theirs.start] : other._starts[theirs.stop]]
            for missing, added in align(old, new):
                found.append(
                    WordEdit(range(start + missing.start, start + missing.stop), new[added.start : added.stop])
                )
        return found

    def places_near(self, edits: Sequence[WordEdit]) -> set[int]:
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
        return WordChange(*map(excerpt, (before, self.words[start:stop], edit.added, after)))


def is_volatile(edit: WordEdit, volatile: Set[int]) -> bool:
    """Whether the edit lies where the live page differs between visits, and is about as large as those differences."""
    places = edit.missing or [max(edit.missing.start - 1, 0)]
    return all(place in volatile for place in places) and len(edit.added) <= 3 * len(edit.missing) + _NEAR


def excerpt(words: Sequence[str]) -> str:
    text = re.sub(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])", "", " ".join(words[:_LONGEST_QUOTE]))
    return text[:500] + (" …" if len(words) > _LONGEST_QUOTE or len(text) > 500 else "")
