"""The pool of browsers."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from itertools import count

from kage_py.errors import BrowserError, Failed
from kage_py.options import Options
from kage_py.records import Snapshot
from kage_py.render.session import Session
from kage_py.render.snapshot import take_snapshot
from kage_py.render.station import BrowserLost, Station, TabBroke
from kage_py.render.tab import Look, Seen, T
from kage_py.render.traffic import Fetch

log = logging.getLogger(__name__)


class BrowserPool:
    def __init__(self, options: Options, user_agent: str, open_tunnel: Callable[[], Awaitable[int]]) -> None:
        async def launch(session: Session) -> None:
            await session.launch(options, user_agent, await open_tunnel())

        remote = [partial(Session.connect, options=options, user_agent=user_agent, endpoint=e) for e in options.browser]
        self._stations = [Station(start) for start in remote] or [Station(launch)]
        self._in_service = list(self._stations)
        self._rota = TabQueue(options.tabs)

    async def close(self) -> None:
        await asyncio.gather(*(station.close() for station in self._stations))

    async def check_options(self) -> None:
        """Raises UsageError for a selector or script that the browser rejects."""
        while True:
            try:
                return await (station := self._in_service[0]).check_options()
            except BrowserError as error:
                self._retire(station, error)

    async def render(self, url: str, start_visit: Callable[[], Fetch]) -> Snapshot:
        seen = await self.visit(url, start_visit, take_snapshot)
        seen.result.warnings += seen.warnings
        seen.result.is_cut_short = seen.cut_short is not None
        return seen.result

    async def visit(self, url: str, start_visit: Callable[[], Fetch], look: Look[T]) -> Seen[T]:
        """`start_visit` is called for each attempt, and returns what answers the requests of that attempt."""
        breaks = 0
        async with self._rota.turn():
            while True:
                station = min(self._in_service, key=lambda each: each.busy)
                try:
                    return await station.visit(url, start_visit(), look, fresh=breaks > 0)
                except BrowserError as error:
                    self._retire(station, error)
                except TabBroke as error:
                    breaks += 1
                    # A lost browser is seldom the fault of any one page in it.
                    if breaks > (len(self._stations) + 1 if isinstance(error, BrowserLost) else 1):
                        raise Failed("the browser could not show it", str(error)) from None

    def _retire(self, station: Station, error: BrowserError) -> None:
        if self._in_service == [station]:
            raise error
        if station in self._in_service:
            self._in_service.remove(station)
            log.warning("%s; carrying on without it", error)


_RUN = 6


class TabQueue:
    def __init__(self, tabs: int) -> None:
        self._tabs = tabs
        self._arrivals = count()
        self._shown: list[int] = []  # the run of each page that has a tab
        self._waiting: dict[asyncio.Future[None], int] = {}

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        run, ticket = next(self._arrivals) // _RUN, asyncio.get_running_loop().create_future()
        self._waiting[ticket] = run
        self._admit(after=None)
        try:
            await asyncio.shield(ticket)  # so that a ticket is done only if it holds a tab
            yield
        finally:
            if ticket.done():
                self._shown.remove(run)
                self._admit(after=run)
            else:
                del self._waiting[ticket]

    def _admit(self, after: int | None) -> None:
        """The next of the same run, else the first of a run that no tab is on, else the first."""
        if self._waiting and len(self._shown) < self._tabs:
            ticket, run = min(self._waiting.items(), key=lambda each: (each[1] != after, each[1] in self._shown))
            del self._waiting[ticket]
            self._shown.append(run)
            ticket.set_result(None)
