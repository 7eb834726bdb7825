"""What is done to a page between loading and reading it: waiting, the user's own steps, removing overlays, scrolling.

A new behaviour is a function that takes a `LivePage`, and an entry in `BEHAVIOURS` at the end of this module. The part
of it that runs inside the page goes in js/behaviours/, and is listed in scripts.py.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from playwright.async_api import Error, Frame, Page

from kage_py.errors import UsageError
from kage_py.options import Options
from kage_py.options.declare import flag
from kage_py.render.network import PageNetwork
from kage_py.render.scripts import KAGE, call
from kage_py.rewrite.static import COOKIE_WORDS, DATA_WORDS

_STEP_SHARE = 0.7  # of the time that is left, so that one step cannot starve those after it
_POLL_SECONDS = 0.05
_POLL_ENDED = "a request that the page keeps repeating was no longer answered; --verbatim answers it"
_TIMER_SUSPENDED = "altered: a timer that turns slides or removes a notice was stopped; --verbatim lets it run"
_NAVIGATION_ERRORS = ("context was destroyed", "navigat", "find context", "Promise was collected")
_REJECTS_SELECTOR = "s => { try { document.querySelector(s) } catch { return true } }"
_SYNTAX_ERROR = "s => { try { new (async () => {}).constructor(s) } catch (error) { return error.message } }"


class HarmfulTimers(Exception):
    """Timers have taken content away, so the page has to be loaded again with them suspended."""

    def __init__(self, names: Iterable[object]) -> None:
        self.names = tuple(map(str, names))


class LivePage:
    """What a behaviour works with: a page, its network, the options, and the time that is left."""

    def __init__(self, page: Page, network: PageNetwork, options: Options, seconds: float) -> None:
        self.page = page
        self.network = network
        self.options = options
        self.suspended_timers: tuple[str, ...] = ()
        self._deadline = time.monotonic() + seconds

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def step_seconds(self) -> float:
        """How long a step may take, if it starts now."""
        return self.seconds_left * _STEP_SHARE

    async def warn(self, warning: str) -> None:
        await call(self.page.main_frame, "warnings.add", warning)

    async def settle(self) -> None:
        """Return when no request is in flight and every frame has been quiet for a moment since the last one."""
        monitor = self.network.monitor
        while True:
            await monitor.wait_until_idle()
            request_count = monitor.request_count
            settled = await asyncio.gather(*map(self._settle_frame, self.page.frames))
            if all(settled) and monitor.is_quiet_since(request_count):
                return

    async def _settle_frame(self, frame: Frame) -> bool:
        if not frame.url and frame.parent_frame:
            return True  # it has no document yet, and evaluating would wait for one
        try:
            held = self.network.gate.held_count if self.network.gate else 0
            return await call(frame, "settleForCrawler", self.network.has_unanswered, held) is not False
        except Error as error:
            if frame.parent_frame:
                return not _is_navigation(error)
            if not _is_navigation(error):
                raise
            return False


async def run_behaviours(live: LivePage) -> None:
    """Run `BEHAVIOURS` in order, and start again whenever the page navigates to another."""
    while True:
        try:
            for behaviour in BEHAVIOURS:
                await behaviour(live)
            return
        except Error as error:
            if not _is_navigation(error):
                raise


def _is_navigation(error: Error) -> bool:
    return any(sign in error.message for sign in _NAVIGATION_ERRORS)


async def check_user_steps(page: Page, options: Options) -> None:
    """Raise UsageError for a bad selector or script. Only the browser knows which ones it accepts."""
    waited = (options.wait_for,) if options.wait_for else ()
    for name, selectors in (("wait_for", waited), ("click", options.click), ("remove", options.remove)):
        for selector in selectors:
            if await page.evaluate(_REJECTS_SELECTOR, selector):
                raise UsageError(f"{flag(name)}: {selector!r} is not a CSS selector")
    if options.page_script and (error := await page.evaluate(_SYNTAX_ERROR, options.page_script.source)):
        raise UsageError(f"--page-script: syntax error: {error}")


async def suspend_timers(live: LivePage) -> None:
    if live.suspended_timers:
        await call(live.page.main_frame, "clock.suspend", live.suspended_timers)
        await live.warn(_TIMER_SUSPENDED)


async def wait_until_quiet(live: LivePage) -> None:
    if quiet := live.options.settle:
        # A page that never stops changing gets three times as long, not all the time there is.
        longest = max(quiet, min(3 * quiet, live.seconds_left / 2))
        await call(live.page.main_frame, "stayQuiet", quiet * 1000, longest * 1000)
        await live.settle()


async def wait_for_selector(live: LivePage) -> None:
    async def wait(selector: str) -> None:
        while not any([await _ask(frame, "hasMatch", selector) for frame in live.page.frames]):
            await asyncio.sleep(_POLL_SECONDS)

    if live.options.wait_for:
        await _in_real_time(live, wait(live.options.wait_for), "saved although nothing matched --wait-for")


async def run_page_script(live: LivePage) -> None:
    async def run(source: str) -> None:
        attempt = f"async () => {{ try {{ await (async () => {{\n{source}\n}})() }} catch (e) {{ return `${{e}}` }} }}"
        if error := await live.page.evaluate(attempt):
            await live.warn(f"--page-script failed: {error[:200]}")

    if live.options.page_script:
        await _in_real_time(live, run(live.options.page_script.source), "saved before --page-script finished")


async def _in_real_time(live: LivePage, step: Awaitable[None], timeout_warning: str) -> None:
    """Run `step` with no timer of the page suspended, since it may be waiting for any of them."""
    await _set_clocks(live.page, "free")
    try:
        await asyncio.wait_for(step, live.step_seconds)
    except TimeoutError:
        await live.warn(timeout_warning)
    await _set_clocks(live.page, "bounded")
    await live.settle()


async def _set_clocks(page: Page, mode: str) -> None:
    for frame in page.frames:
        await _ask(frame, "clock.setMode", mode)


async def click_selectors(live: LivePage) -> None:
    until = time.monotonic() + live.step_seconds
    for frame in live.page.frames if live.options.click else ():
        while await _ask(frame, "clickNext", list(live.options.click), time.monotonic() < until):
            await live.settle()


async def _ask(frame: Frame, function: str, *arguments: object) -> bool:
    """Like `call`, but False for a child frame that has no document or has been removed."""
    if not frame.parent_frame:
        return bool(await call(frame, function, *arguments))
    with suppress(Error):
        return bool(frame.url and await call(frame, function, *arguments))
    return False


async def uncover_content(live: LivePage) -> None:
    """Remove overlays, load lazy frames, and scroll if the user asks for it or the page hides content until then."""
    woke_frames, needs_scrolling = await prepare(live)
    if woke_frames:
        await live.settle()
    if scrolls := live.options.scroll or needs_scrolling:
        await _scroll(live, live.page.main_frame)
        for frame in live.page.frames[1:] if live.options.scroll else ():
            with suppress(Error):
                await _scroll(live, frame)
        await click_selectors(live)
    if woke_frames or scrolls:  # some overlays appear only now
        await asyncio.gather(*(_remove_overlays(live, frame) for frame in live.page.frames))


async def prepare(live: LivePage) -> tuple[bool, bool]:
    """Move the pointer, remove overlays and wake lazy frames. Returns whether any woke, and whether to scroll."""
    main = call(live.page.main_frame, "prepare", _page_options(live))
    answer, *_ = await asyncio.gather(main, *(_remove_overlays(live, frame) for frame in live.page.frames[1:]))
    answer = answer or {}
    if "harmfulTimers" in answer:
        raise HarmfulTimers(answer["harmfulTimers"])
    if "again" in answer:
        await live.settle()
        return await prepare(live)
    return bool(answer.get("wokeFrames")), bool(answer.get("scrolls"))


async def _remove_overlays(live: LivePage, frame: Frame) -> None:
    with suppress(Error):  # a frame may be removed at any moment
        if frame.url and (notice := await call(frame, "removeOverlays", _page_options(live))):
            await (await frame.frame_element()).evaluate(f"(e, words) => {KAGE}.dropFrame(e, words)", notice)


def _page_options(live: LivePage) -> dict[str, object]:
    """What our scripts know as `kage.options`."""
    options = live.options
    # The user's steps may wait for any timer, and must not run twice.
    has_steps = options.settle or options.wait_for or options.page_script or options.click
    return {
        "remove": list(options.remove),
        "keepOverlays": options.keep_overlays,
        "verbatim": options.verbatim,
        "cookieWords": COOKIE_WORDS,
        "dataWords": DATA_WORDS,
        "suspendsTimers": not (has_steps or options.verbatim or live.suspended_timers),
        "interact": options.records_controls,
        "isMember": options.has_login,
        "wake": options.scroll is not False,
        "scroll": bool(options.scroll),
    }


async def _scroll(live: LivePage, frame: Frame) -> None:
    while frame.url and await call(frame, "scroll", live.step_seconds * 1000) is False:
        await live.settle()


async def report_ended_poll(live: LivePage) -> None:
    if url := live.network.ended_poll:
        await call(live.page.main_frame, "reportChange", _POLL_ENDED, url.partition("?")[0])


BEHAVIOURS: tuple[Callable[[LivePage], Awaitable[None]], ...] = (
    suspend_timers,
    LivePage.settle,
    wait_until_quiet,  # --settle
    wait_for_selector,  # --wait-for
    run_page_script,  # --page-script
    click_selectors,  # --click
    uncover_content,  # --remove, --keep-overlays, --scroll
    report_ended_poll,
)
