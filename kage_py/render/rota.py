"""Which waiting page gets the tab that has just come free.

Pages that a site lists side by side tend to share pictures and scripts, and each tab has a cache of its own. So a tab
is given a run of neighbours, where a plain queue would deal them out to all tabs and have each load the same things.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count

_RUN = 6


class Rota:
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
