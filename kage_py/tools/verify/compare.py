"""A copy against its live page."""

from kage_py.quantities import count
from kage_py.render.observation import Observation
from kage_py.tools.results import MOST_EXAMPLES, Check, Comparison, Fault
from kage_py.tools.verify.pixels import Pair, Pictures, surroundings
from kage_py.tools.verify.words import Edit, Text, is_within, split

_MOST_RESTLESS = 0.5  # of a page's words or area; beyond that a match would prove little


class Difference:
    def __init__(self, live: Observation, other: Observation) -> None:
        self._text = Text(live.passages)
        self._pair = Pair(live.picture, other.picture)
        self._recycled = set(split(live.recycled))
        self._edits = [edit for edit in self._text.edits(Text(other.passages)) if not self._is_recycled(edit)]
        self._cells = self._pair.differing

    def _is_recycled(self, edit: Edit) -> bool:
        """The copy holds all the rows of a list that shows only a few at a time."""
        words = [*(self._text.words[place] for place in edit.missing), *edit.added]
        return self._recycled.issuperset(words) and len(edit.added) >= len(edit.missing)

    @property
    def matters(self) -> bool:
        return bool(self._edits) or self._pair.is_too_much(self._cells)

    @property
    def is_most_of_page(self) -> bool:
        comparison = self._comparison()
        return min(comparison.word_match, comparison.pixel_match) < 1 - _MOST_RESTLESS

    def excuse(self, own: "Difference") -> None:
        """Leave out the places where the same live page differs from a second visit."""
        restless = self._text.restless(own._edits)
        self._edits = [edit for edit in self._edits if not is_within(edit, restless)]
        self._cells = self._cells - surroundings(own._cells)

    def record(self, check: Check) -> Pictures:
        check.comparison = found = self._comparison()
        if self._edits:
            check.add(Fault.WORDS, [f"{count(found.missing_words, 'word')} missing, {found.added_words:,} added"])
        if self._pair.is_too_much(self._cells):
            check.add(Fault.PIXELS, [f"in {max(1 - found.pixel_match, 0.001):.1%} of what it shows"])
        return self._pair.pictures(self._cells)

    def _comparison(self) -> Comparison:
        return Comparison(
            words=len(self._text.words),
            missing_words=sum(len(edit.missing) for edit in self._edits),
            added_words=sum(len(edit.added) for edit in self._edits),
            changes=tuple(map(self._text.quote, self._edits[:MOST_EXAMPLES])),
            pixel_match=self._pair.match(self._cells),
        )
