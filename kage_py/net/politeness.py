"""Limits on how hard servers are pressed: for each host, and for the whole run."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from contextvars import ContextVar

from kage_py.concurrency import RankedSemaphore
from kage_py.errors import Failed
from kage_py.net.congestion import LatencyLimit, RefusalLimit, Window
from kage_py.options.network import FlowOptions
from kage_py.records.http import Priority, moment

log = logging.getLogger(__name__)

wanted_since = ContextVar[float]("wanted_since")
"""When the page that asks began to load. Its pictures queue from then, so that pages end one by one."""

_BULK_SHARE = 0.85  # pictures and downloads leave room for what a page is waiting on
# Only this many requests of lower priority may queue for a connection, so one that a tab awaits has few ahead of it.
_QUEUE_SLOTS = 2
_LONGEST_PAUSE = 300.0
_FIRST_GAP, _WIDEST_GAP = 0.05, 5.0
_NOTICEABLE_PAUSE = 5.0
# A third party may cost this much waiting, or this many failures in a row. Then we give up on it for a while.
_WAITING_BUDGET, _FAILURE_BUDGET, _GIVE_UP_SECONDS = 10.0, 6, 120.0
_WIDEST_THIRD_PARTY_GAP = 0.25
# We give up on the site itself only when it has refused every request for --outage-wait and over this many pauses.
_MOST_PAUSES = 2


class Pacer:
    """Lets callers through one at a time, with a gap after each."""

    def __init__(self) -> None:
        self._next = 0.0
        self._lock = asyncio.Lock()

    def hold(self, seconds: float) -> None:
        self._next = max(self._next, time.monotonic() + seconds)

    @property
    def is_held(self) -> bool:
        return self._next > time.monotonic()

    async def wait(self, gap: float) -> None:
        async with self._lock:
            while self.is_held:
                await asyncio.sleep(self._next - time.monotonic())
            self.hold(gap)


class HostLimiter:
    """Limits the connections to one host, and backs off when it asks us to or stops answering."""

    def __init__(self, name: str, connections: int, outage_wait: float) -> None:
        self.pages = Pacer()
        self.paused_until = 0.0
        self.by_refusals = RefusalLimit(connections)
        self.by_latency = LatencyLimit(connections)
        self.window = Window(self.by_refusals, lambda: self.by_latency.latency)
        self._page_window = Window(self.by_latency, lambda: self.by_latency.latency)
        self._name = name
        self._outage_wait = outage_wait
        self._requests = Pacer()
        self._gap = 0.0
        self._waited, self._failures = 0.0, 0
        self._refusing_since, self._pauses = 0.0, 0
        self._given_up_until, self._reason = 0.0, ""
        self._users = 0
        self._connections = asyncio.Semaphore(connections)
        self._queue_slots = asyncio.Semaphore(_QUEUE_SLOTS)
        self._bulk = RankedSemaphore(round(connections * _BULK_SHARE))

    @property
    def is_idle(self) -> bool:
        """Whether it holds no state worth keeping, so that it can be dropped."""
        is_held = self.pages.is_held or max(self.paused_until, self._given_up_until) > time.monotonic()
        return not (self._users or is_held or self._gap >= _FIRST_GAP)

    @property
    def pages_under_way(self) -> int:
        """At most, since a page may have its place and still wait for a connection."""
        return min(self._page_window.crowd, self.window.crowd)

    @property
    def is_given_up(self) -> bool:
        return time.monotonic() < self._given_up_until

    @asynccontextmanager
    async def connection(self, priority: Priority, throttle: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            self._users += 1
            held.callback(self._leave)
            if priority is Priority.BULK:
                await held.enter_async_context(self._bulk.slot(wanted_since.get(time.monotonic())))
            elif priority is Priority.PAGE:
                await held.enter_async_context(self._page_window.place())
            async with nullcontext() if priority is Priority.AWAITED else self._queue_slots:
                await held.enter_async_context(self._connections)
                await held.enter_async_context(self.window.place())
                self._check_not_given_up()
                await self._requests.wait(self._gap)
                self._check_not_given_up()
                await throttle()
            yield

    def _leave(self) -> None:
        self._users -= 1

    def _check_not_given_up(self) -> None:
        if self.is_given_up:
            raise Failed(self._reason)

    async def sit_out_pause(self) -> None:
        await asyncio.sleep(self.paused_until - time.monotonic())

    def slow_down(self, retry_after: str, is_first_party: bool) -> None:
        """Pause as asked, and space out later requests. Refusals in one burst count once."""
        now, pause = time.monotonic(), min(_seconds(retry_after), _LONGEST_PAUSE)
        if not is_first_party:
            self._waited += max(now + pause - max(now, self.paused_until), self._gap)
            if self._waited > _WAITING_BUDGET:
                self._waited = _WAITING_BUDGET
                self._give_up("its host asks for too much waiting", pause)
                return
        elif self._pauses >= _MOST_PAUSES and now - self._refusing_since > self._outage_wait:
            self._give_up("the site keeps refusing with 429 or 503", pause)
            return
        if now >= self.paused_until:
            self._refusing_since = self._refusing_since if self._pauses else now
            self._pauses += 1
            self._gap = min(max(2 * self._gap, _FIRST_GAP), _WIDEST_GAP if is_first_party else _WIDEST_THIRD_PARTY_GAP)
        if is_first_party and now + pause - max(now, self.paused_until) >= _NOTICEABLE_PAUSE:
            log.info("%s asks us to slow down; waiting %.0f s", self._name, pause)
        self.paused_until = max(self.paused_until, now + pause)
        self._requests.hold(pause)
        self.pages.hold(pause)  # or the pages that pass --crawl-delay meanwhile would all start at once

    def note_response(self) -> None:
        self._gap *= 0.99
        self._waited, self._failures, self._pauses = max(0.0, self._waited - 1), 0, 0

    def note_return(self) -> None:
        """The refusals of an outage say nothing about the rate that the host can take."""
        self._gap = 0.0

    def note_third_party_failure(self) -> None:
        self._failures += 1
        if self._failures >= _FAILURE_BUDGET:
            self._give_up("its host does not answer")

    def abandon(self) -> None:
        self._give_up("its host was abandoned (--abandon-host)", math.inf)

    def _give_up(self, reason: str, seconds: float = 0.0) -> None:
        self._given_up_until, self._reason = time.monotonic() + max(seconds, _GIVE_UP_SECONDS), reason


def _seconds(retry_after: str) -> float:
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    return max(0.0, then - time.time()) if (then := moment(retry_after)) else 1.0


class Throttle:
    """--max-requests and --max-rate, over all hosts."""

    def __init__(self, options: FlowOptions) -> None:
        self.received = 0
        self._options = options
        self._requests = Pacer()
        self._paid_until = 0.0

    async def wait_for_turn(self) -> None:
        if self._options.max_requests:
            await self._requests.wait(1 / self._options.max_requests)

    async def pay(self, began: float, size: int) -> None:
        """Wait until --max-rate allows these bytes. libcurl limits each transfer, but not the sum of parallel ones."""
        self.received += size
        if self._options.max_rate:
            self._paid_until = max(self._paid_until, began) + size / self._options.max_rate
            await asyncio.sleep(self._paid_until - time.monotonic())
