"""Removes what a page has stored in its tab, by the cheapest means that leaves nothing for the next page."""

import asyncio

from playwright.async_api import CDPSession, Frame, Page

from kage_py.render.markers import Markers
from kage_py.render.scripts import call
from kage_py.render.traffic import Traffic

_STORAGE = "local_storage,indexeddb,cache_storage,file_systems,storage_buckets"  # the first includes sessionStorage


class Traces:
    def __init__(self, page: Page, session: CDPSession, markers: Markers) -> None:
        self._page = page
        self._session = session
        self._markers = markers
        self._had_frames = False
        page.on("frameattached", self._note_frame)

    def _note_frame(self, _: Frame) -> None:
        self._had_frames = True

    async def remove(self, traffic: Traffic) -> bool:
        """False if only a new context would be clean."""
        _, *answers = await asyncio.gather(
            self._session.send("Page.resetNavigationHistory"),  # pages show a way back if `history` is long
            *(call(frame, "leave") for frame in self._page.frames if frame.url),
        )
        found = {name for answer in answers if answer for name, is_so in answer.items() if is_so}
        if "usedDatabase" in found:
            return False
        # A frame may be gone or have moved on, and neither it nor a worker can tell us what it stored.
        is_unknown, self._had_frames = self._had_frames or "hadWorkers" in found, False
        await asyncio.gather(*map(self._clear, traffic.origins if is_unknown else ()))
        if is_unknown or traffic.sets_cookies or "wroteCookie" in found:
            await self._markers.clear_cookies()
        return True

    async def _clear(self, origin: str) -> None:
        await self._session.send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": _STORAGE})
