"""Limits how many pages are open, and chooses which waiting page gets the next tab."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from itertools import count

_BATCH_SIZE = 6
_ASK_EVERY = 0.05  # seconds


class TabQueue:
    """Lends `tabs` tabs, and up to `most` for as long as `has_capacity` says that one more would be of use.

    Pages that a site lists side by side tend to share pictures and scripts, and each tab has its own cache. So a tab
    gets a batch of consecutive pages. A plain queue would have every tab load the same files.
    """

    def __init__(self, tabs: int, most: int, has_capacity: Callable[[], bool]) -> None:
        self._tabs, self._most, self._has_capacity = tabs, most, has_capacity
        self._arrivals = count()
        self._active: list[int] = []  # the batch of each page that has a tab
        self._waiting: dict[asyncio.Future[None], int] = {}  # the batch of each page that has none
        self._asking: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        batch, ticket = next(self._arrivals) // _BATCH_SIZE, asyncio.get_running_loop().create_future()
        self._waiting[ticket] = batch
        if len(self._active) < self._tabs:
            self._admit(after=None)
        self._ask_later()
        try:
            await asyncio.shield(ticket)  # so that a ticket is done only if it holds a tab
            yield
        finally:
            if ticket.done():
                self._active.remove(batch)
                if len(self._active) < self._tabs or self._has_capacity():
                    self._admit(after=batch)
            else:
                del self._waiting[ticket]

    def _admit(self, after: int | None) -> None:
        """Prefer the next page of batch `after`, then the first of a batch that no tab has, then the first of all."""
        if self._waiting:
            ticket, batch = min(self._waiting.items(), key=lambda each: (each[1] != after, each[1] in self._active))
            del self._waiting[ticket]
            self._active.append(batch)
            ticket.set_result(None)

    def _ask_later(self) -> None:
        if self._waiting and not self._asking and self._most > self._tabs:
            self._asking = asyncio.get_running_loop().call_later(_ASK_EVERY, self._ask)

    def _ask(self) -> None:
        self._asking = None
        if len(self._active) < self._most and self._has_capacity():
            self._admit(after=None)
        self._ask_later()
