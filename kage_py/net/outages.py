"""Tells a host that has gone away from a URL that is broken, and holds requests back until the host returns.

The evidence is a witness: a page or static file that the host has served in this run.
If that fails too, the host is away.
"""

import asyncio
import logging
import math
import re
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Sequence
from itertools import count
from typing import NamedTuple

from kage_py import reasons
from kage_py.concurrency import cancel_all
from kage_py.errors import Transient
from kage_py.records import Priority, Request

log = logging.getLogger(__name__)

_WITNESSES = 2  # of each kind, since one may have broken by itself
_STATIC = ("script", "style", "font", "image")
_STATIC_FILE = re.compile(r"[^?]*\.(?:(?:m?js|css|woff2?)(?:\?.*)?|png|jpe?g|gif|svg|webp|avif|ico)", re.IGNORECASE)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 3.0
_REMINDER_SECONDS = 30.0
_VERDICT_SECONDS = 10.0  # once we have given up, the host is not asked more often


class RequestKind(NamedTuple):
    """A proxy may go on serving files while the application behind it is down, so like is compared with like."""

    lane: Priority
    destination: str


_PAGES = RequestKind(Priority.PAGE, "document")
Probe = Callable[[Request, Priority], Awaitable[bool]]  # whether the host answers this request again


class OutageWatch:
    """For one host."""

    def __init__(self, name: str, patience: float, probe: Probe, is_action: Callable[[str], object]) -> None:
        self.away_until = 0.0  # when the last outage that we waited for ended; infinite during one
        self._name = name
        self._patience = patience
        self._probe = probe
        self._is_action = is_action
        self._witnesses = defaultdict[RequestKind, deque[Request]](lambda: deque(maxlen=_WITNESSES))
        self._given_up: dict[RequestKind, float] = {}  # with the time at which each may be asked for again
        self._check: asyncio.Task[None] | None = None  # a task, so that it outlives a page that stops waiting

    async def close(self) -> None:
        await cancel_all([self._check] if self._check else [])

    def note_answer(self, request: Request, kind: RequestKind) -> None:
        self._given_up.pop(kind, None)
        if self._may_witness(request) and all(each.url != request.url for each in self._witnesses[kind]):
            self._witnesses[kind].appendleft(request)

    def _may_witness(self, request: Request) -> bool:
        """Only pages and static files. A script's request may count or change something, even as a picture."""
        url, destination = request.url, request.context.destination
        is_static = destination in _STATIC and bool(_STATIC_FILE.fullmatch(url))
        return request.method == "GET" and (destination == "document" or is_static) and not self._is_action(url)

    async def wait(self) -> None:
        """Returns when the host is back, or has been given up."""
        if self._check and self.away_until == math.inf:
            await asyncio.shield(self._check)

    async def admit(self, request: Request, kind: RequestKind) -> None:
        """Call before each attempt. Raises if the host has been given up, and is still away."""
        await self.wait()
        if self._given_up.get(kind, math.inf) <= time.monotonic():
            await self._look_into(request, kind)
        if kind in self._given_up:
            raise Transient(reasons.HOST_AWAY, "a longer --outage-wait waits for it")

    async def outlast(self, request: Request, kind: RequestKind, began: float) -> bool:
        """Call when a request has failed for good. True if an outage since `began` was to blame, and is over."""
        if self.away_until < began and kind not in self._given_up:
            await self._look_into(request, kind)
        await self.wait()
        return self.away_until > began and kind not in self._given_up

    def ask_again(self) -> None:
        """The next request looks whether a host that was given up has returned."""
        self._given_up = dict.fromkeys(self._given_up, 0.0)

    async def _look_into(self, request: Request, kind: RequestKind) -> None:
        if not self._check or self._check.done():
            self._check = asyncio.create_task(self._check_host(request.url, kind))
        await asyncio.shield(self._check)

    async def _check_host(self, failed_url: str, kind: RequestKind) -> None:
        lane, witnesses = self._choose_witnesses(failed_url, kind)
        for witness in witnesses:
            if await self._probe(witness, lane):
                break
        else:
            # After giving up on one kind we wait for no other, or the limit would apply several times over.
            if witnesses and (self._given_up or not await self._wait_for_return(witnesses, lane)):
                self._given_up[kind] = time.monotonic() + _VERDICT_SECONDS
                return
        self._given_up.pop(kind, None)

    def _choose_witnesses(self, failed_url: str, kind: RequestKind) -> tuple[Priority, list[Request]]:
        for each in (kind, _PAGES, *self._witnesses):
            if witnesses := [request for request in self._witnesses.get(each, ()) if request.url != failed_url]:
                return each.lane, witnesses
        return kind.lane, []

    async def _wait_for_return(self, witnesses: Sequence[Request], lane: Priority) -> bool:
        began, self.away_until = time.monotonic(), math.inf
        reminders = asyncio.create_task(self._remind(began + self._patience))
        try:
            async with asyncio.timeout(self._patience):
                for turn in count():
                    await asyncio.sleep(min(_FIRST_PAUSE * (turn + 1), _LONGEST_PAUSE))
                    if await self._probe(witnesses[turn % len(witnesses)], lane):
                        break
        except TimeoutError:
            log.warning("%s has not come back in %.0f s; giving up on it", self._name, self._patience)
            return False
        finally:
            self.away_until = time.monotonic()
            reminders.cancel()
        log.info("%s is back after %.0f s", self._name, self.away_until - began)
        return True

    async def _remind(self, deadline: float) -> None:
        while (left := deadline - time.monotonic()) > 0:
            log.info("%s is not answering; waiting up to %.0f s for it (--outage-wait)", self._name, left)
            await asyncio.sleep(_REMINDER_SECONDS)
