"""What a patient reader does with a page before we copy it: wait for it, clear it of overlays, scroll through it."""

import asyncio
import time
from contextlib import suppress

from playwright.async_api import Error, Frame, Page

from kage_py.options import Options
from kage_py.render.scripts import KAGE, call
from kage_py.render.steps import Steps
from kage_py.render.traffic import Traffic
from kage_py.rewrite.static import COOKIE_WORDS, DATA_WORDS

_SCROLLING_SHARE = 0.7  # of the time that is left
_POLL_ENDED = "a request that the page keeps repeating was no longer answered; --verbatim answers it"


def is_navigation(error: Error) -> bool:
    return any(
        sign in error.message for sign in ("context was destroyed", "navigat", "find context", "Promise was collected")
    )


class Reader:
    def __init__(self, page: Page, traffic: Traffic, options: Options, deadline: float) -> None:
        self._page = page
        self._traffic = traffic
        self._options = options
        self._deadline = deadline
        self._steps = Steps(page, options, deadline, self.settle)
        self._wishes = {
            "remove": list(options.remove),
            "keepOverlays": options.keep_overlays,
            "verbatim": options.verbatim,
            "cookieWords": COOKIE_WORDS,
            "dataWords": DATA_WORDS,
            "hints": not options.interact,
        }

    @property
    def _remaining_ms(self) -> float:
        return (self._deadline - time.monotonic()) * 1000

    async def read(self) -> None:
        self._traffic.ends_polls = not self._options.verbatim
        await self.settle()
        if self._options.settle:
            # A page that never stops changing gets three times as long, not all the time there is.
            wanted = self._options.settle * 1000
            await call(self._page.main_frame, "stayQuiet", wanted, max(wanted, min(3 * wanted, self._remaining_ms / 2)))
            await self.settle()
        await self._steps.take()
        woke_frames, hides = await self._prepare()
        if woke_frames:
            await self.settle()
        if self._options.scroll or hides:
            await self._scroll(self._page.main_frame)
            for frame in self._page.frames[1:] if self._options.scroll else ():
                with suppress(Error):
                    await self._scroll(frame)
            await self._steps.click()
        if woke_frames or self._options.scroll or hides:  # some overlays wait for the reader to scroll
            await asyncio.gather(*map(self._tidy, self._page.frames))
        if poll := self._traffic.ended_poll:
            await call(self._page.main_frame, "alter", _POLL_ENDED, poll.partition("?")[0])

    async def _prepare(self) -> tuple[bool, bool]:
        """Whether lazy frames were woken, and whether content hides until scrolled to. One round trip does it all."""
        steps = "(k.tidy(wishes), k.fixLinkBase(), wishes.hints || k.model.start(), "
        steps += "[k.wakeFrames(), k.hidesUntilScrolled() || k.pictures.needScrolling()])"
        main = self._page.evaluate(f"wishes => (k => k && {steps})({KAGE})", self._wishes)
        answer, *_ = await asyncio.gather(main, *map(self._tidy, self._page.frames[1:]))
        return (answer[0], answer[1]) if answer else (False, False)

    async def _tidy(self, frame: Frame) -> None:
        with suppress(Error):  # a frame may be removed at any moment
            if frame.url and (words := await call(frame, "tidy", self._wishes)):
                await (await frame.frame_element()).evaluate(f"(e, words) => {KAGE}.dropFrame(e, words)", words)

    async def settle(self) -> None:
        """Return when no request is in flight and every frame has had a quiet moment since the last one."""
        while True:
            await self._traffic.idle()
            requests = self._traffic.requests
            settled = await asyncio.gather(*map(self._settle_frame, self._page.frames))
            is_quiet = self._traffic.is_idle and self._traffic.requests == requests
            if all(settled) and is_quiet and not self._traffic.loads.are_pending():
                return

    async def _settle_frame(self, frame: Frame) -> bool:
        if not frame.url and frame.parent_frame:
            return True  # it has no document yet, and evaluating would wait for one
        try:
            return await call(frame, "settleForCrawler", self._traffic.withholds_answers) is not False
        except Error as error:
            if frame.parent_frame:
                return not is_navigation(error)
            if not is_navigation(error):
                raise
            return False

    async def _scroll(self, frame: Frame) -> None:
        while frame.url and await call(frame, "scroll", self._remaining_ms * _SCROLLING_SHARE) is False:
            await self.settle()
