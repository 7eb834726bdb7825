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
from kage_py.tools.verify.disk import DiskVerifier
from kage_py.tools.verify.live import LiveSite, live_options, open_live
from kage_py.tools.verify.pixels import ScreenshotPair, Thumbnails, cells_near
from kage_py.tools.verify.results import MOST_EXAMPLES, Check, Comparison, Fault
from kage_py.tools.verify.words import PageWords, WordEdit, is_volatile, split_words

_MOST_VOLATILE = 0.5  # of a page's words or area; beyond that a match would prove little


class _PageDiff:
    """How a live page differs from its copy, or from a second visit to itself."""

    def __init__(self, live: Observation, other: Observation) -> None:
        self._words = PageWords(live.passages)
        self._screenshots = ScreenshotPair(live.picture, other.picture)
        self._recycled = set(split_words(live.recycled))
        self._edits = [edit for edit in self._words.edits(PageWords(other.passages)) if not self._is_recycled(edit)]
        self._cells = self._screenshots.differing

    def _is_recycled(self, edit: WordEdit) -> bool:
        """A virtual list shows a few rows at a time, and the copy holds them all. Those extra rows are no fault."""
        words = [*(self._words.words[place] for place in edit.missing), *edit.added]
        return self._recycled.issuperset(words) and len(edit.added) >= len(edit.missing)

    @property
    def matters(self) -> bool:
        return bool(self._edits) or self._screenshots.is_too_much(self._cells)

    @property
    def is_most_of_page(self) -> bool:
        comparison = self._scores()
        return min(comparison.word_match, comparison.pixel_match) < 1 - _MOST_VOLATILE

    def ignore_volatile(self, between_visits: "_PageDiff") -> None:
        """Leave out the places where the same live page differs from a second visit."""
        volatile = self._words.places_near(between_visits._edits)
        self._edits = [edit for edit in self._edits if not is_volatile(edit, volatile)]
        self._cells = self._cells - cells_near(between_visits._cells)

    def record(self, check: Check) -> Thumbnails:
        check.comparison = found = self._scores()
        if self._edits:
            check.add(Fault.WORDS, [f"{count(found.missing_words, 'word')} missing, {found.added_words:,} added"])
        if self._screenshots.is_too_much(self._cells):
            check.add(Fault.PIXELS, [f"in {max(1 - found.pixel_match, 0.001):.1%} of what it shows"])
        return self._screenshots.thumbnails(self._cells)

    def _scores(self) -> Comparison:
        return Comparison(
            words=len(self._words.words),
            missing_words=sum(len(edit.missing) for edit in self._edits),
            added_words=sum(len(edit.added) for edit in self._edits),
            changes=tuple(map(self._words.quote, self._edits[:MOST_EXAMPLES])),
            pixel_match=self._screenshots.match(self._cells),
        )


class PageVerifier:
    def __init__(self, disk: DiskVerifier, viewer: Viewer, live: LiveSite, workers: int) -> None:
        self.workers = workers
        self._disk = disk
        self._viewer = viewer
        self._live = live

    async def verify(self, check: Check) -> Thumbnails | None:
        """Add to `check` how the copy differs from the live page. Returns thumbnails if the two could be compared."""
        if not (copy := await self._observe_copy(check)):
            return None
        try:
            live, check.notes = await self._live.see(check.url)
            difference = await asyncio.to_thread(_PageDiff, live, copy)
            if difference.matters:
                difference = await self._compare_again(check, live, copy, difference)
        except UrlError as error:
            check.obstacle = f"the live page could not be fetched: {error}"
            return None
        return await asyncio.to_thread(difference.record, check)

    async def _compare_again(
        self, check: Check, live: Observation, copy: Observation, difference: _PageDiff
    ) -> _PageDiff:
        """Visit the live page again, to find clocks and advertisements, which are no fault of the copy."""
        again, _ = await self._live.see(check.url)
        if again == live:
            return difference
        second = await asyncio.to_thread(_PageDiff, again, copy)
        if not second.matters:
            return second
        between_visits = await asyncio.to_thread(_PageDiff, live, again)
        difference.ignore_volatile(between_visits)
        check.notes.append("The live page differs from one visit to the next. Those parts are left out.")
        if between_visits.is_most_of_page:
            check.obstacle = "most of the live page differs from one visit to the next"
        return difference

    async def _observe_copy(self, check: Check) -> Observation | None:
        path = self._disk.mirror / check.file
        if self._disk.locate(path.as_uri())[0]:
            return None  # DiskVerifier has reported that the file is missing
        try:
            view = await self._viewer.view(path, lambda url: self._disk.check_target(check, url))
        except UrlError as error:
            check.add(Fault.UNREADABLE, [str(error)])
            return None
        check.add(Fault.OUTSIDE_REQUEST, sorted(view.outside))
        return view.observation


@asynccontextmanager
async def open_page_verifier(
    disk: DiskVerifier, manifest: Manifest, given: dict[str, object], scratch: Path
) -> AsyncIterator[PageVerifier]:
    options = live_options(manifest, given)
    seeds = [parse_seed(seed) for seed in manifest.seeds]
    async with open_live(seeds, options, disk.mirror, scratch) as live, aclosing(Viewer(options)) as viewer:
        yield PageVerifier(disk, viewer, live, options.tabs)
