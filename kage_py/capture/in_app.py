"""Decides which pages of a single-page app are reached through its router, and checks those against full loads.

Addresses that get the same HTML belong to one app. render/in_app.py refuses a page at any doubt. Of the others, the
first of each pattern of move is also loaded in full, and so is the last that each tab showed. One difference ends the
shortcut for that app, and all pages that came from it are visited again. The first comparison also shows whether the
shortcut is faster at all.
"""

import asyncio
import re
from collections.abc import Callable, Hashable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from cachetools import LRUCache

from kage_py import urls
from kage_py.capture.capturers import BrowserCapturer
from kage_py.download.downloader import RedirectChain
from kage_py.errors import UrlError
from kage_py.options import Options
from kage_py.records import Response
from kage_py.records.visit import Capture
from kage_py.store.frontier import Frontier

_FEWEST_ADDRESSES = 3  # two may be only two spellings of one page
_FEWEST_PAGES_LEFT = 50  # the checks cost a dozen full loads, and a move saves about a quarter of one
_FIRST_MOVE_ALLOWANCE = 1.2  # it runs code that the browser has yet to compile
_FREE_LOADS = 4  # after these, at most every third page may need a full load as well
_FAR = 0.15  # seconds of latency, from which pages that took turns would leave the cores idle
_MOST_SHELLS = 256
_LANGUAGE = re.compile(r"[a-z]{2}(-\w+)?")


class _Shown(NamedTuple):
    response: Response
    chain: RedirectChain
    capture: Capture


@dataclass
class _Shell:
    """What is known of the app that one HTML document starts."""

    home: str
    # While its first page is being tried, the others take turns to load, so that most can follow that one's way.
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    addresses: int = 0
    extra_loads: int = 0
    has_trial: bool = False
    is_proven: bool = False
    is_refuted: bool = False
    is_slow: bool = False  # it starts so quickly that moving there and back twice takes longer than a load
    samples: dict[Hashable, asyncio.Event] = field(default_factory=dict)  # by pattern; set when it has been compared
    keys: list[str] = field(default_factory=list)  # of the pages that came from the shortcut alone
    last_pages: dict[str, _Shown] = field(default_factory=dict)  # by instance

    @property
    def is_on_trial(self) -> bool:
        return not self.is_proven and not self.is_given_up

    @property
    def is_given_up(self) -> bool:
        most_loads = _FREE_LOADS + len(self.keys) / 2 if self.is_proven else 0
        return self.is_refuted or self.is_slow or self.extra_loads > most_loads


class InAppCapturer:
    def __init__(
        self, browser: BrowserCapturer, frontier: Frontier, latency: Callable[[str], float], options: Options
    ) -> None:
        self._browser = browser
        self._frontier = frontier
        self._latency = latency
        # The user's own steps may do anything to a page.
        self._is_on = options.render == "auto" and not (options.needs_browser or options.settle)
        self._shells = LRUCache[str, _Shell](_MOST_SHELLS)
        self._tried: list[_Shell] = []

    async def capture(self, response: Response, chain: RedirectChain) -> Capture | None:
        if not self._is_on:
            return None
        shell = f"{_read_at_start(chain.url)} {response.body.digest}"
        app = self._shells.setdefault(shell, _Shell(chain.url))
        app.addresses += 1
        if not app.has_trial:
            if app.addresses < _FEWEST_ADDRESSES or self._frontier.unvisited() < _FEWEST_PAGES_LEFT:
                return None
            app.has_trial = True
            self._tried.append(app)
        elif app.is_on_trial:
            async with app.turn if self._latency(chain.url) < _FAR else nullcontext():
                if app.is_on_trial:
                    return await self._browser.capture(response, chain)
        return None if app.is_given_up else await self._capture_in(app, shell, response, chain)

    async def _capture_in(self, app: _Shell, shell: str, response: Response, chain: RedirectChain) -> Capture | None:
        capture = await self._browser.capture_in_app(response, chain, shell, app.home)
        if not capture or not capture.move:
            app.extra_loads += 1
            return None
        shown = _Shown(response, chain, capture)
        troubles = (*(each.flaw for each in capture.failed), *(why for why, _ in capture.warnings))
        pattern = (capture.move.pattern, _section(chain.url), troubles)
        if pattern not in app.samples:
            app.samples[pattern] = compared = asyncio.Event()
            app.last_pages.pop(capture.move.instance, None)
            try:
                return await self._load_and_compare(app, shown)
            finally:
                compared.set()
        await app.samples[pattern].wait()
        if app.is_refuted:
            return None
        app.keys.append(capture.key)
        app.last_pages[capture.move.instance] = shown
        return capture

    async def _load_and_compare(self, app: _Shell, shown: _Shown) -> Capture:
        is_same = False
        try:
            full = await self._browser.capture(shown.response, shown.chain)
            is_same = _outcome(full) == _outcome(shown.capture)
        finally:
            app.is_refuted |= not is_same
        app.is_slow |= not app.is_proven and shown.capture.seconds > _FIRST_MOVE_ALLOWANCE * full.seconds
        app.is_proven = True
        app.extra_loads += 1
        return full

    async def finish(self) -> list[str]:
        """Like `take_refuted`, at the end. A tab's last page shows what earlier pages left in the app's memory."""
        self._is_on = False

        async def check(app: _Shell, shown: _Shown) -> None:
            with suppress(UrlError):  # which refutes the app
                await self._load_and_compare(app, shown)

        pages = [(app, app.last_pages.popitem()[1]) for app in self._tried for _ in range(len(app.last_pages))]
        await asyncio.gather(*(check(app, shown) for app, shown in pages if not app.is_refuted))
        return self.take_refuted()

    def take_refuted(self) -> list[str]:
        """The keys of the pages that have to be visited again. Each is given once, when it has been committed."""
        taken: list[str] = []
        for app in (each for each in self._tried if each.is_refuted and each.keys):
            taken += (key for key in app.keys if not self._frontier.is_unvisited(key))
            app.keys = list(filter(self._frontier.is_unvisited, app.keys))
        return taken


def _read_at_start(url: str) -> str:
    """The part of an address that a router may not answer to, such as `?lang=de`."""
    address = urlsplit(url)
    if address.fragment:
        return f"{urls.without_fragment(url)} {urlsplit(address.fragment).query}"
    return f"{urls.origin(url)} {address.query}"


def _section(url: str) -> str:
    """An app may take its language or version from the route, only once. So each folder of routes gets a sample."""
    address = urlsplit(url)
    *folders, name = (address.fragment or address.path).partition("?")[0].rstrip("/").split("/")
    return "/".join(each for each in (*folders, name * bool(_LANGUAGE.fullmatch(name))) if not each.isdigit())


def _outcome(capture: Capture) -> object:
    return capture.url, [part.resource for part in capture.parts], capture.failed, capture.warnings, capture.targets
