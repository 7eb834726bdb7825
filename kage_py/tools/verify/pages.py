"""Opens each page as a copy and live, and records how they differ."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from kage_py.errors import UrlError
from kage_py.mirror.manifest import Manifest
from kage_py.options.rendering import PHONE, Viewport
from kage_py.quantities import count
from kage_py.render.observation import Observation, Viewer
from kage_py.tools.verify.disk import DiskVerifier
from kage_py.tools.verify.live import LiveSite, open_live_site
from kage_py.tools.verify.phone import needs_comparing, phone_faults
from kage_py.tools.verify.report import Check, Fault
from kage_py.tools.visual.page_diff import PageDiff
from kage_py.tools.visual.pixels import ScreenshotPair
from kage_py.tools.visual.report import Thumbnails
from kage_py.tools.visual.words import PageWords, excerpt

# A removal takes the content if it has this share of a page's words, and is too long for a notice on an empty page.
_MOST_REMOVED, _SHORT_NOTICE = 0.9, 100
_EXAMPLE_WORDS = 12


class PageVerifier:
    def __init__(self, disk: DiskVerifier, viewer: Viewer, live: LiveSite) -> None:
        self.workers = live.options.tabs
        self._disk = disk
        self._viewer = viewer
        self._live = live

    async def verify(self, check: Check) -> list[Thumbnails]:
        """Add to `check` how the copy differs from the live page. Returns the pictures that the report shows."""
        thumbnails = []
        if copy := await self._observe_copy(check):
            try:
                thumbnails.append(await self._compare(check, copy))
                thumbnails += await self._compare_on_phone(check, copy)
            except UrlError as error:
                check.obstacle = f"the live page could not be fetched: {error}"
        return thumbnails

    async def _compare(self, check: Check, copy: Observation) -> Thumbnails:
        live, check.notes = await self._live.see(check.url)
        _judge_removals(check, live)
        difference = await asyncio.to_thread(PageDiff, live, copy)
        if difference.matters:
            difference = await self._compare_again(check, live, copy, difference)
        _judge_difference(check, difference)
        return await asyncio.to_thread(difference.thumbnails)

    async def _compare_again(
        self, check: Check, live: Observation, copy: Observation, difference: PageDiff
    ) -> PageDiff:
        """Visit the live page again, to find clocks and advertisements, which are no fault of the copy."""
        again, _ = await self._live.see(check.url)
        if again == live:
            return difference
        second = await asyncio.to_thread(PageDiff, again, copy)
        if not second.matters:
            return second
        between_visits = await asyncio.to_thread(PageDiff, live, again)
        difference.ignore_volatile(between_visits)
        check.notes.append("The live page differs from one visit to the next. Those parts are left out.")
        if between_visits.is_most_of_page:
            check.obstacle = "most of the live page differs from one visit to the next"
        return difference

    async def _compare_on_phone(self, check: Check, wide: Observation) -> list[Thumbnails]:
        """Returns pictures only of a fault. Text that is invisible in any window is not reported a second time."""
        if Fault.INVISIBLE in check.faults or self._live.options.viewport.width <= PHONE.width:
            return []
        copy = await self._observe_copy(check, PHONE)
        if not copy or not needs_comparing(wide, copy):
            return []
        live, _ = await self._live.see(check.url, PHONE)
        check.add(Fault.PHONE, phone_faults(live, copy))
        if Fault.PHONE not in check.faults:
            return []
        screenshots = await asyncio.to_thread(ScreenshotPair, live.picture, copy.picture)
        return [await asyncio.to_thread(screenshots.tinted, screenshots.differing)]

    async def _observe_copy(self, check: Check, viewport: Viewport | None = None) -> Observation | None:
        path = self._disk.mirror / check.file
        if self._disk.locate(path.as_uri())[0]:
            return None  # DiskVerifier has reported that the file is missing
        try:
            view = await self._viewer.view(path, lambda url: self._disk.check_target(check, url), viewport)
        except UrlError as error:
            check.add(Fault.UNREADABLE, [str(error)])
            return None
        check.add(Fault.OUTSIDE_REQUEST, sorted(view.outside))
        return view.observation


def _judge_difference(check: Check, difference: PageDiff) -> None:
    """The gravest fault comes first."""
    found = check.comparison = difference.scores()
    invisible = list(difference.invisible())
    check.add(Fault.INVISIBLE, (line for _, line in invisible))
    if (missing := found.missing_words - sum(number for number, _ in invisible)) or found.added_words:
        check.add(Fault.WORDS, [f"{count(missing, 'word')} missing, {found.added_words:,} added"])
    if difference.looks_different:
        check.add(Fault.PIXELS, [f"in {max(1 - found.pixel_match, 0.001):.1%} of what it shows"])


def _judge_removals(check: Check, live: Observation) -> None:
    """A consent notice and what --remove names are left out of both sides. That must not hide the loss of the page."""
    if not (removed := PageWords([each.text for each in live.removed]).words):
        return
    what = f'{count(len(removed), "word")}, as in "{excerpt(removed[:_EXAMPLE_WORDS])}"'
    share = len(removed) / (len(removed) + len(PageWords(live.passages).words))
    if any(each.holds_main for each in live.removed) or (share > _MOST_REMOVED and len(removed) > _SHORT_NOTICE):
        check.add(Fault.REMOVED, [f"by --remove or as a consent notice: {what}"])
    else:
        check.notes.append(f"Left out on purpose: {what}")


@asynccontextmanager
async def open_page_verifier(
    disk: DiskVerifier, manifest: Manifest, given: dict[str, object], scratch: Path
) -> AsyncIterator[PageVerifier]:
    async with open_live_site(disk.mirror, manifest, given, scratch) as live, aclosing(Viewer(live.options)) as viewer:
        yield PageVerifier(disk, viewer, live)
