"""Blank pages of a calendar. Those on the way to something stay, so that a reader can click through to it."""

from collections.abc import Iterator

from kage_py.guards import traps
from kage_py.guards.views import verdicts
from kage_py.guards.views.marks import Mark, Marks
from kage_py.guards.views.verdicts import Omission, Verdict
from kage_py.records import Entry
from kage_py.store.store import Store


class BlankDates:
    def __init__(self, store: Store) -> None:
        self._resources = store.resources
        self._evidence = store.evidence
        self._marks = Marks(store.evidence)

    def note(self, page: Entry, undated: str, verdict: Verdict, may_go: bool) -> None:
        """A page is blank if it differs only in its date from the one that led to it."""
        if undated:
            self._marks.add(Mark.UNDATED, page.key, undated)
        is_same = undated and self._marks.has(Mark.UNDATED, page.referrer, undated)
        if may_go and is_same and traps.is_other_date(page.key, page.referrer):
            self._evidence.add_blank(page.key)
        elif not verdict.omission or verdict.omission.key != page.key:
            self._evidence.keep_way_to(page.referrer)

    def dead_ends(self) -> Iterator[tuple[Entry, Omission]]:
        """Call when the queue is empty, and leave each out before taking the next."""
        for page in self._evidence.saved_blanks():
            yield page, Omission(page.key, verdicts.BLANK_DATE, self._resources.follow(page.referrer)[0])
