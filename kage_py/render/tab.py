"""One tab in a context of its own, reused from page to page."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from playwright.async_api import BrowserContext, CDPSession, Error, Page

from kage_py import urls
from kage_py.errors import Failed
from kage_py.options import Options
from kage_py.records import Snapshot
from kage_py.render.interaction import record_controls
from kage_py.render.interception import Paused
from kage_py.render.loads import Loads
from kage_py.render.markers import Markers
from kage_py.render.reader import Reader, is_navigation
from kage_py.render.snapshot import expose_closed_roots
from kage_py.render.sockets import Sockets
from kage_py.render.steps import check_steps
from kage_py.render.traces import Traces
from kage_py.render.traffic import Fetch, Traffic

_PAGES_PER_TAB = 100  # renderers and Playwright both grow with each page that a tab shows
_PAGES_PER_COLLECTION = 20  # a renderer would keep the garbage of hundreds, and a new tab costs far more
_ANSWER_SECONDS = 3.0
_COPY_SECONDS = 30.0

T = TypeVar("T")
Look = Callable[[Page], Awaitable[T]]
"""Takes what it wants from a page that has settled."""


@dataclass(frozen=True)
class Seen(Generic[T]):
    result: T
    cut_short: tuple[str, str] | None  # why the page was taken before it settled: a reason and a detail
    warnings: list[tuple[str, str]]  # that one included


class Tab:
    def __init__(
        self, context: BrowserContext, page: Page, session: CDPSession, options: Options, sockets: Sockets
    ) -> None:
        self.is_reusable = True
        self._context = context
        self._page = page
        self._session = session
        self._options = options
        self._sockets = sockets
        self._traffic: Traffic | None = None
        self._markers = Markers(context)
        self._traces = Traces(page, session, self._markers)
        self._visits = 0
        self._tasks: set[asyncio.Task[None]] = set()

    async def close(self) -> None:
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(self._context.close(), _COPY_SECONDS)

    async def check_options(self) -> None:
        await check_steps(self._page, self._options)

    async def visit(self, url: str, fetch: Fetch, look: Look[T]) -> Seen[T]:
        self.is_reusable = False
        self._visits += 1
        if urls.without_fragment(self._page.url) == urls.without_fragment(url):
            await self._page.goto("about:blank")  # or only the fragment would change
        traffic = self._traffic = Traffic(fetch, Loads(self._page), self._markers)
        if self._visits == 1 or self._options.interact:
            traffic.loads.listen()
        self._sockets.begin(self._page, fetch)
        try:
            warning = await self._show(url, traffic)
            async with asyncio.timeout(_COPY_SECONDS):
                if traffic.has_closed_roots:
                    await expose_closed_roots(self._session)
                result = await look(self._page)
            if traffic.loads.missed_script and not warning:
                raise Error("a script came after the page was read")  # the next attempt is a new tab's first visit
            if self._options.interact and isinstance(result, Snapshot):
                await record_controls(self._page, traffic, self._options, result)
        except TimeoutError:
            raise Failed("the page does not respond") from None
        finally:
            self._traffic = None
            await self._sockets.end()
            await traffic.close()
        if not warning:
            with suppress(Error, TimeoutError):
                self.is_reusable = await asyncio.wait_for(self._clean(traffic), _ANSWER_SECONDS)
        return Seen(result, warning, [warning] if warning else [])

    def take(self, paused: Paused) -> None:
        if self._traffic:
            self._traffic.take(paused)
        else:
            task = asyncio.create_task(paused.fail())
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _show(self, url: str, traffic: Traffic) -> tuple[str, str] | None:
        """Load the page and let it finish. If time runs out first, return a warning that says why."""
        reader = Reader(self._page, traffic, self._options, time.monotonic() + self._options.render_timeout)
        try:
            async with asyncio.timeout(self._options.render_timeout):
                await self._page.goto(url, wait_until="commit", timeout=0)
                while not await _read_to_end(reader):
                    pass
        except TimeoutError:
            if not traffic.documents:
                raise
            if await self._stop_endless_script():
                return "saved after stopping a script that never ends", ""
            return "saved before it settled; try a longer --render-timeout", urls.without_secrets(traffic.awaited_url)
        return None

    async def _stop_endless_script(self) -> bool:
        try:
            await asyncio.wait_for(self._page.evaluate("0"), _ANSWER_SECONDS)
        except TimeoutError:
            async with asyncio.timeout(_ANSWER_SECONDS):
                await self._session.send("Emulation.setScriptExecutionDisabled", {"value": True})
                await self._session.send("Runtime.terminateExecution")
                while await self._page.evaluate("document.readyState") == "loading":
                    await asyncio.sleep(0.05)
            return True
        return False

    async def _clean(self, traffic: Traffic) -> bool:
        """False if only a new context would be clean."""
        if traffic.documents > 1 or self._visits >= _PAGES_PER_TAB:
            return False
        if self._visits % _PAGES_PER_COLLECTION == 0:
            await self._session.send("HeapProfiler.collectGarbage")
        return await self._traces.remove(traffic)


async def _read_to_end(reader: Reader) -> bool:
    """False if the page went somewhere else meanwhile."""
    try:
        await reader.read()
    except Error as error:
        if not is_navigation(error):
            raise
        return False
    return True
