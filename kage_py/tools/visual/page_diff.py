"""How one observation of a page differs from another, and whether a reader would mind.

The old and the new may be a live page and its copy, two visits, or the same page in two mirrors.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from kage_py.quantities import count
from kage_py.render.observation import PICTURE_HEIGHT, Concealment, Observation
from kage_py.tools.visual.pixels import EXACT, LENIENT, ScreenshotPair, Tolerance, cells_near, cells_outside
from kage_py.tools.visual.report import Comparison, Thumbnails, WordChange
from kage_py.tools.visual.words import PageWords, WordEdit, count_words, excerpt, is_volatile, split_words

_MOST_VOLATILE = 0.5  # of a page's words or area; beyond that a match would prove little
_EXAMPLE_WORDS = 8
_MOST_CHANGES = 20


def concealed_only_in(page: Observation, other: Observation) -> dict[Concealment, Counter[str]]:
    """The words that `page` holds out of sight, apart from those that `other` hides in the same way."""

    def words(observation: Observation, why: Concealment) -> Counter[str]:
        return count_words(text for each, text in observation.concealed if each is why)

    return {why: words(page, why) - words(other, why) for why in Concealment}


def describe_invisible(words: Sequence[str], concealed: dict[Concealment, Counter[str]]) -> Iterator[tuple[int, str]]:
    """For each reason why some of `words` cannot be seen: how many they are, and a line that says so."""
    for why, budget in concealed.items():
        found, words = _take(words, budget)
        if found:
            yield len(found), f'{count(len(found), "word")} {why}, as in "{excerpt(found[:_EXAMPLE_WORDS])}"'


def _take(words: Sequence[str], budget: Counter[str]) -> tuple[list[str], list[str]]:
    """The words that `budget` has, each no more often than it has it, and the rest."""
    left, taken, rest = budget.copy(), list[str](), list[str]()
    for word in words:
        (taken if left[word] > 0 else rest).append(word)
        left[word] -= 1
    return taken, rest


def _first_to_differ(old: Observation, new: Observation, tolerance: Tolerance) -> ScreenshotPair:
    """Of the screenshots that a long page takes, one below the other."""
    strips = enumerate(zip([old.picture, *old.below], [new.picture, *new.below], strict=False))
    pair = None
    for number, (before, after) in strips:
        if before != after and (pair := ScreenshotPair(before, after, tolerance, number * PICTURE_HEIGHT)).differing:
            break
    return pair or ScreenshotPair(old.picture, new.picture, tolerance)


class PageDiff:
    def __init__(self, old: Observation, new: Observation, *, is_exact: bool = False) -> None:
        """Two copies are compared exactly. A live page and its copy are not."""
        self._is_exact = is_exact
        self._words, new_words = PageWords(old.passages), PageWords(new.passages)
        self._screenshots = _first_to_differ(old, new, EXACT if is_exact else LENIENT)
        self._cells = cells_outside(self._screenshots.differing, () if is_exact else old.unsteady)
        self._concealed = concealed_only_in(new, old)
        self._recycled = set(split_words(old.recycled))
        # A copy may show what the live page keeps at hand, such as the other slides of a carousel.
        at_hand = Counter() if is_exact else sum(concealed_only_in(old, new).values(), count_words(old.passing))
        self._edits = [
            edit
            for edit in self._words.edits(new_words)
            if not self._is_recycled(edit) and (edit.missing or not Counter(edit.added) <= at_hand)
        ]
        shown = " ".join(chain(new_words.words, *map(split_words, new.passing)))
        self._lost_passing = [words for words in map(split_words, old.passing) if " ".join(words) not in shown]

    def _is_recycled(self, edit: WordEdit) -> bool:
        """A virtual list shows a few rows at a time, and the copy holds them all. Those extra rows are no fault."""
        words = [*(self._words.words[place] for place in edit.missing), *edit.added]
        return bool(self._recycled) and self._recycled.issuperset(words) and len(edit.added) >= len(edit.missing)

    @property
    def looks_different(self) -> bool:
        return self._screenshots.is_too_much(self._cells)

    @property
    def matters(self) -> bool:
        return bool(self._edits or self._lost_passing) or self.looks_different

    @property
    def is_most_of_page(self) -> bool:
        comparison = self.scores()
        return min(comparison.word_match, comparison.pixel_match) < 1 - _MOST_VOLATILE

    def ignore_volatile(self, between_visits: "PageDiff") -> None:
        """Leave out the places where the same live page differs from a second visit."""
        volatile = self._words.places_near(between_visits._edits)
        self._edits = [edit for edit in self._edits if not is_volatile(edit, volatile)]
        self._lost_passing = [words for words in self._lost_passing if words not in between_visits._lost_passing]
        self._cells = self._cells - cells_near(between_visits._cells)

    def invisible(self) -> Iterator[tuple[int, str]]:
        """Why words that the old page shows cannot be seen in the new one, as `describe_invisible` says it."""
        return describe_invisible(self._missing_words(), self._concealed)

    def thumbnails(self) -> Thumbnails:
        return self._screenshots.outlined() if self._is_exact else self._screenshots.tinted(self._cells)

    def scores(self) -> Comparison:
        changes = list(map(self._words.quote, self._edits[:_MOST_CHANGES]))
        if self._lost_passing:
            changes.append(WordChange("", excerpt(list(chain(*self._lost_passing))), "", ""))
        return Comparison(
            words=len(self._words.words) + sum(map(len, self._lost_passing)),
            missing_words=len(self._missing_words()),
            added_words=sum(len(edit.added) for edit in self._edits),
            changes=tuple(changes[:_MOST_CHANGES]),
            pixel_match=self._screenshots.match(self._cells),
        )

    def _missing_words(self) -> list[str]:
        in_place = (self._words.words[place] for edit in self._edits for place in edit.missing)
        return list(chain(in_place, *self._lost_passing))
