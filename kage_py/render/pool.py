"""The entry point for rendering: spreads pages over the browsers, and retries a page whose tab or browser broke."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from itertools import count

from kage_py.errors import BrowserError, Failed
from kage_py.options import Options
from kage_py.records import Snapshot
from kage_py.render.browser import BrowserConnection, BrowserLost, ManagedBrowser, TabBroke
from kage_py.render.controls import record_controls
from kage_py.render.network import Responder
from kage_py.render.snapshot import take_snapshot
from kage_py.render.tab import PageReader, RenderJob, RenderResult, T

log = logging.getLogger(__name__)

_BATCH_SIZE = 6


class BrowserPool:
    """The servers named by --browser, or else one browser of our own."""

    def __init__(self, options: Options, user_agent: str, open_tunnel: Callable[[], Awaitable[int]]) -> None:
        async def launch(connection: BrowserConnection) -> None:
            await connection.launch(await open_tunnel())

        connects = [partial(BrowserConnection.connect, endpoint=endpoint) for endpoint in options.browser]
        servers = [ManagedBrowser(options, user_agent, connect) for connect in connects]
        self._options = options
        self._browsers = servers or [ManagedBrowser(options, user_agent, launch)]
        self._in_service = list(self._browsers)
        self._queue = TabQueue(options.tabs)

    async def close(self) -> None:
        await asyncio.gather(*(browser.close() for browser in self._browsers))

    async def check_options(self) -> None:
        """Raises UsageError for a selector or script that the browser rejects."""
        while True:
            browser = self._in_service[0]
            try:
                return await browser.check_options()
            except BrowserError as error:
                self._retire(browser, error)

    async def render(self, url: str, start_attempt: Callable[[], Responder]) -> Snapshot:
        """Load a page and take its snapshot. `start_attempt` returns what answers the requests of one attempt."""
        job = RenderJob(url, take_snapshot, record_controls if self._options.interact else None)
        rendered = await self._run(job, start_attempt)
        if not rendered.cut_short:
            return rendered.result
        return replace(rendered.result, warnings=[*rendered.result.warnings, rendered.cut_short], is_cut_short=True)

    async def visit(self, url: str, start_attempt: Callable[[], Responder], look: PageReader[T]) -> RenderResult[T]:
        """Like `render`, but read the settled page with `look`."""
        return await self._run(RenderJob(url, look), start_attempt)

    async def _run(self, job: RenderJob[T], start_attempt: Callable[[], Responder]) -> RenderResult[T]:
        failures = 0
        async with self._queue.slot():
            while True:
                browser = min(self._in_service, key=lambda each: each.active_jobs)
                try:
                    return await browser.run(job, start_attempt(), in_new_tab=failures > 0)
                except BrowserError as error:
                    self._retire(browser, error)
                except TabBroke as error:
                    failures += 1
                    # A lost browser is seldom the fault of any one page in it, so its pages get more retries.
                    retries = len(self._browsers) + 1 if isinstance(error, BrowserLost) else 1
                    if failures > retries:
                        raise Failed("the browser could not show it", str(error)) from None

    def _retire(self, browser: ManagedBrowser, error: BrowserError) -> None:
        if self._in_service == [browser]:
            raise error
        if browser in self._in_service:
            self._in_service.remove(browser)
            log.warning("%s; carrying on without it", error)


class TabQueue:
    """Limits how many pages are open, and chooses which waiting page gets the tab that has just come free.

    Pages that a site lists side by side tend to share pictures and scripts, and each tab has its own cache. So a tab
    gets a batch of consecutive pages. A plain queue would have every tab load the same files.
    """

    def __init__(self, tabs: int) -> None:
        self._tabs = tabs
        self._arrivals = count()
        self._active: list[int] = []  # the batch of each page that has a tab
        self._waiting: dict[asyncio.Future[None], int] = {}  # the batch of each page that has none

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        batch, ticket = next(self._arrivals) // _BATCH_SIZE, asyncio.get_running_loop().create_future()
        self._waiting[ticket] = batch
        self._admit(after=None)
        try:
            await asyncio.shield(ticket)  # so that a ticket is done only if it holds a tab
            yield
        finally:
            if ticket.done():
                self._active.remove(batch)
                self._admit(after=batch)
            else:
                del self._waiting[ticket]

    def _admit(self, after: int | None) -> None:
        """Prefer the next page of batch `after`, then the first of a batch that no tab has, then the first of all."""
        if self._waiting and len(self._active) < self._tabs:
            ticket, batch = min(self._waiting.items(), key=lambda each: (each[1] != after, each[1] in self._active))
            del self._waiting[ticket]
            self._active.append(batch)
            ticket.set_result(None)
