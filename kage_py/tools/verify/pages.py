"""Opens a page twice, as a copy and live, and records how the two differ in words and pixels."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from kage_py.errors import UrlError
from kage_py.mirror.manifest import Manifest
from kage_py.policy.scope import parse_seed
from kage_py.quantities import count
from kage_py.render.observation import Observation, Viewer
from kage_py.tools.live import Live, live_options, open_live
from kage_py.tools.verify.disk import DiskVerifier
from kage_py.tools.verify.pixels import ScreenshotPair, Thumbnails, surroundings
from kage_py.tools.verify.results import MOST_EXAMPLES, Check, Comparison, Fault
from kage_py.tools.verify.words import PageWords, WordEdit, is_within, split

_MOST_RESTLESS = 0.5  # of a page's words or area; beyond that a match would prove little


class PageComparison:
    def __init__(self, live: Observation, other: Observation) -> None:
        self._text = PageWords(live.passages)
        self._pair = ScreenshotPair(live.picture, other.picture)
        self._recycled = set(split(live.recycled))
        self._edits = [edit for edit in self._text.edits(PageWords(other.passages)) if not self._is_recycled(edit)]
        self._cells = self._pair.differing

    def _is_recycled(self, edit: WordEdit) -> bool:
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

    def excuse(self, own: "PageComparison") -> None:
        """Leave out the places where the same live page differs from a second visit."""
        restless = self._text.restless(own._edits)
        self._edits = [edit for edit in self._edits if not is_within(edit, restless)]
        self._cells = self._cells - surroundings(own._cells)

    def record(self, check: Check) -> Thumbnails:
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


class PageVerifier:
    def __init__(self, disk: DiskVerifier, viewer: Viewer, live: Live, workers: int) -> None:
        self.workers = workers
        self._disk = disk
        self._viewer = viewer
        self._live = live

    async def examine(self, check: Check) -> Thumbnails | None:
        if not (copy := await self._see_copy(check)):
            return None
        try:
            live, check.notes = await self._live.see(check.url)
            difference = await asyncio.to_thread(PageComparison, live, copy)
            if difference.matters:
                difference = await self._look_again(check, live, copy, difference)
        except UrlError as error:
            check.obstacle = f"the live page could not be fetched: {error}"
            return None
        return await asyncio.to_thread(difference.record, check)

    async def _look_again(
        self, check: Check, live: Observation, copy: Observation, difference: PageComparison
    ) -> PageComparison:
        """A clock or an advertisement is no fault of the copy, and a second visit shows where they are."""
        again, _ = await self._live.see(check.url)
        if again == live:
            return difference
        second = await asyncio.to_thread(PageComparison, again, copy)
        if not second.matters:
            return second
        own = await asyncio.to_thread(PageComparison, live, again)
        difference.excuse(own)
        check.notes.append("The live page differs from one visit to the next. Those parts are left out.")
        if own.is_most_of_page:
            check.obstacle = "most of the live page differs from one visit to the next"
        return difference

    async def _see_copy(self, check: Check) -> Observation | None:
        path = self._disk.mirror / check.file
        if self._disk.locate(path.as_uri())[0]:
            return None  # which the check of the disk has reported
        try:
            view = await self._viewer.view(path, lambda url: self._disk.note_file(check, url))
        except UrlError as error:
            check.add(Fault.UNREADABLE, [str(error)])
            return None
        check.add(Fault.OUTSIDE_REQUEST, sorted(view.outside))
        return view.observation


@asynccontextmanager
async def open_page_verifier(
    disk: DiskVerifier, listing: Manifest, given: dict[str, object], scratch: Path
) -> AsyncIterator[PageVerifier]:
    options = live_options(listing, given)
    seeds = [parse_seed(seed) for seed in listing.seeds]
    async with open_live(seeds, options, disk.mirror, scratch) as live, aclosing(Viewer(options)) as viewer:
        yield PageVerifier(disk, viewer, live, options.tabs)
