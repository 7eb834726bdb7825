"""Limits on all the traffic of a run: --max-requests and --max-rate."""

import asyncio
import time

from kage_py.net.hosts import Pace
from kage_py.options.flow import FlowOptions


class Throttle:
    def __init__(self, options: FlowOptions) -> None:
        self.received = 0
        self._options = options
        self._requests = Pace()
        self._paid_until = 0.0

    async def wait_for_turn(self) -> None:
        if self._options.max_requests:
            await self._requests.wait(1 / self._options.max_requests)

    async def pay(self, began: float, size: int) -> None:
        """libcurl limits each transfer by itself. Those that ran side by side wait here until the sum is right."""
        self.received += size
        if self._options.max_rate:
            self._paid_until = max(self._paid_until, began) + size / self._options.max_rate
            await asyncio.sleep(self._paid_until - time.monotonic())
