"""How many requests a host gets at once: --connections, or fewer while it refuses them or only queues them.

Refusals limit all requests. Latency limits only pages: they are what costs a server, and their latencies compare with
each other, while a run of quick pictures would pass for a server that has recovered.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from statistics import median, median_high
from typing import NamedTuple

from cachetools import LRUCache

_MOST_URLS = 256
_FIRST_CALM, _LONGEST_CALM = 8, 128  # good answers before a host that has refused gets one more connection
_ROUND = 8  # answers whose latency is judged together
_LEAST_QUEUEING = 0.2  # seconds
_LEAST_CROWD = 4  # with fewer requests at once, halving them would show too little
_KEPT_THROUGHPUT = 0.8
_ROUNDS_BEFORE_DOUBT = 8  # a limit that has stayed low for this long is tested again
_LEAST_HOLD, _HOLD_LATENCIES = 2.0, 4
_TICK = 0.02


class RefusalLimit:
    """Falls when the host refuses requests, and rises by one after a run of good answers."""

    def __init__(self, most: int) -> None:
        self.size = self._most = most
        self._taken = LRUCache[str, int](_MOST_URLS)  # the connections that each failing URL has cost
        self._errors = LRUCache[str, int](_MOST_URLS)  # for each URL that got a 500, the requests then under way
        self._since_refusal = math.inf
        self._answers, self._calm = 0, _FIRST_CALM
        self._has_risen = False

    def note_refusal(self, url: str, others: int) -> None:
        """`others` are still under way, so the host can take that many. A single URL is no evidence."""
        is_alone = self.size == self._most and (url in self._taken or self._since_refusal > self._most)
        before, self._since_refusal = self.size, 0
        if not is_alone:
            self._fall_to(min(self.size - 1, others))
        self._taken[url] = self._taken.get(url, 0) + before - self.size

    def note_error(self, url: str, others: int) -> None:
        """A 500 is most often a fault of the page, so it counts only once the same URL has worked."""
        self._errors[url] = others

    def note_answer(self, url: str) -> None:
        self._taken.pop(url, None)
        self._since_refusal += 1
        self._answers += 1
        if (others := self._errors.pop(url, None)) is not None:
            self.note_refusal(url, others)
        elif self.size < self._most and self._answers >= (self.size if self._has_risen else self._calm):
            self.size, self._answers, self._has_risen = self.size + 1, 0, True

    def note_broken(self, url: str) -> None:
        """It fails however often it is asked, so the load was not the cause."""
        if taken := self._taken.get(url):
            self.size, self._taken[url], self._calm = min(self.size + taken, self._most), 0, _FIRST_CALM

    def _fall_to(self, size: int) -> None:
        if self._has_risen:
            self._calm = min(2 * self._calm, _LONGEST_CALM)
        self.size, self._answers, self._has_risen = max(size, 1), 0, False


class _Load(NamedTuple):
    crowd: float  # requests under way
    latency: float

    @property
    def throughput(self) -> float:
        return self.crowd / max(self.latency, 1e-6)


class LatencyLimit:
    """Halves when answers have become slow, and stays down only if the host then gets as much done as before.

    Latency alone cannot tell a queue at the server from pages that are slow to make.
    """

    def __init__(self, most: int) -> None:
        self.size = self._most = most
        self.latency = 0.0  # the usual one of late
        self._unloaded = deque[float](maxlen=4)  # latencies that owe nothing to our other requests
        self._round: list[_Load] = []
        self._round_began = 0.0
        self._before_halving: _Load | None = None
        self._size_before_halving = most
        self._low_rounds = 0

    def note_answer(self, began: float, crowd: int, latency: float) -> None:
        if crowd == 1:
            self._unloaded.append(latency)
        self.latency = self.latency or latency
        if began >= self._round_began:  # an earlier request was sent under another limit
            self._round.append(_Load(crowd, latency))
        if len(self._round) == _ROUND:
            size = self.size
            self._judge(_Load(*map(median, zip(*self._round, strict=True))))
            self._round = []
            if self.size != size:
                self._round_began = time.monotonic()

    def _judge(self, load: _Load) -> None:
        before, self._before_halving, self.latency = self._before_halving, None, load.latency
        unloaded = median_high(self._unloaded or [load.latency])
        if before and load.throughput < _KEPT_THROUGHPUT * before.throughput:
            self.size = self._size_before_halving
            self._unloaded.extend([before.latency] * 4)
        elif load.latency < unloaded + max(unloaded, _LEAST_QUEUEING):
            self.size = min(self.size + 1, self._most)
        elif load.crowd >= _LEAST_CROWD:
            self._size_before_halving, self._before_halving = self.size, load
            self.size = int(load.crowd) // 2
        elif self._low_rounds < _ROUNDS_BEFORE_DOUBT:
            self._low_rounds += 1
        else:
            self.size, self._low_rounds = min(2 * self.size, self._most), 0


class Window:
    """Admits requests in order, as far as a changing limit allows."""

    def __init__(self, limit: RefusalLimit | LatencyLimit, usual_latency: Callable[[], float]) -> None:
        self._limit = limit
        self._usual_latency = usual_latency
        self._under_way: list[float] = []  # when each began
        self._line = asyncio.Lock()
        self._has_changed = asyncio.Event()

    @property
    def crowd(self) -> int:
        return len(self._under_way)

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        async with self._line:
            while (seconds := self._seconds_until_room()) > 0:
                self._has_changed.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        await self._has_changed.wait()
            self._under_way.append(began := time.monotonic())
        try:
            yield
        finally:
            self._under_way.remove(began)
            self._has_changed.set()

    def _seconds_until_room(self) -> float:
        """A long poll or a large download stops counting after a while, or it would hold up a small window."""
        if self.crowd < (size := self._limit.size):
            return 0
        longest = max(_LEAST_HOLD, _HOLD_LATENCIES * self._usual_latency())
        return self._under_way[-size] + longest - time.monotonic()


class LoopLag:
    """Adds up how late the event loop runs. That time is ours, and no part of a server's latency."""

    def __init__(self) -> None:
        self._total = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def read(self) -> float:
        """The seconds since the first reading. A timer takes further readings until `stop`."""
        loop = asyncio.get_running_loop()
        if self._timer:
            self._total += max(0.0, loop.time() - self._timer.when())
        self.stop()
        self._timer = loop.call_later(_TICK, self.read)
        return self._total

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
