"""Opens one page twice, as a copy and live, and records how they differ."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from kage_py.errors import UrlError
from kage_py.mirror.manifest import Manifest
from kage_py.policy.scope import parse_seed
from kage_py.render.observation import Observation, Viewer
from kage_py.tools.live import Live, live_options, open_live
from kage_py.tools.results import Check, Fault
from kage_py.tools.verify.compare import Difference
from kage_py.tools.verify.disk import Disk
from kage_py.tools.verify.pixels import Pictures


class Examiner:
    def __init__(self, disk: Disk, viewer: Viewer, live: Live, workers: int) -> None:
        self.workers = workers
        self._disk = disk
        self._viewer = viewer
        self._live = live

    async def examine(self, check: Check) -> Pictures | None:
        if not (copy := await self._see_copy(check)):
            return None
        try:
            live, check.notes = await self._live.see(check.url)
            difference = await asyncio.to_thread(Difference, live, copy)
            if difference.matters:
                difference = await self._look_again(check, live, copy, difference)
        except UrlError as error:
            check.obstacle = f"the live page could not be fetched: {error}"
            return None
        return await asyncio.to_thread(difference.record, check)

    async def _look_again(
        self, check: Check, live: Observation, copy: Observation, difference: Difference
    ) -> Difference:
        """A clock or an advertisement is no fault of the copy, and a second visit shows where they are."""
        again, _ = await self._live.see(check.url)
        if again == live:
            return difference
        second = await asyncio.to_thread(Difference, again, copy)
        if not second.matters:
            return second
        own = await asyncio.to_thread(Difference, live, again)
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
async def open_examiner(
    disk: Disk, listing: Manifest, given: dict[str, object], scratch: Path
) -> AsyncIterator[Examiner]:
    options = live_options(listing, given)
    seeds = [parse_seed(seed) for seed in listing.seeds]
    async with open_live(seeds, options, disk.mirror, scratch) as live, aclosing(Viewer(options)) as viewer:
        yield Examiner(disk, viewer, live, options.tabs)
