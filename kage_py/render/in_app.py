"""Shows a page by moving a running single-page app to its route, which spares loading the app again.

The app is started at one route, its home. Each page is opened from there, and the app must then come back to exactly
that state, show the page a second time just as the first, and come back again. capture/in_app.py decides which of the
pages that pass are also checked against a full load.
"""

import secrets
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from hashlib import sha256

from cachetools import LRUCache

from kage_py.errors import Skipped
from kage_py.records import Request, ResourceType, Response
from kage_py.records.crawl import Move
from kage_py.render.behaviours import LivePage, prepare, run_behaviours
from kage_py.render.gate import only_reads
from kage_py.render.network import MessageSocket, Responder
from kage_py.render.scripts import call

_MOST_ANSWERS = 500

_Answers = LRUCache[tuple[str, str, bytes | None], Response]


class Doubtful(Exception):
    """The page has to be loaded in full."""


@dataclass(frozen=True)
class App:
    shell: str  # the same for all addresses that get this HTML
    home: str
    responder: Responder  # for what the app asks on its way to and from a page, which is no part of that page


class RunningApp:
    """An app in one tab."""

    def __init__(self, app: App) -> None:
        self.shell = app.shell
        self._id = secrets.token_hex(8)
        self._answers = _Answers(_MOST_ANSWERS)
        self._home_markup = ""

    async def start(self, live: LivePage, app: App) -> None:
        live.network.begin_page(_Recording(app.responder, self._answers, may_navigate=True))
        await live.page.goto(app.home, wait_until="commit", timeout=0)
        await live.settle()
        await prepare(live)
        await live.settle()
        self._home_markup = await call(live.page.main_frame, "routes.noteHome")

    async def open(self, live: LivePage, url: str, responder: Responder) -> Move:
        live.network.begin_page(_Recording(responder, self._answers))
        await call(live.page.main_frame, "routes.open", url)
        await live.settle()
        if not (touched := await call(live.page.main_frame, "routes.notePage", url)):
            raise Doubtful
        await run_behaviours(live)
        return Move(self._id, sha256(f"{self._home_markup}{touched}".encode(errors="replace")).hexdigest())

    async def go_home(self, live: LivePage, app: App) -> None:
        network, frame = live.network, live.page.main_frame
        if network.has_unanswered or (network.gate and network.gate.has_stopped_data) or network.served.pages > 1:
            raise Doubtful  # the app may remember that a request failed
        network.begin_page(_Replaying(app.responder, self._answers))
        if not await call(frame, "routes.retraces"):
            raise Doubtful
        await live.settle()
        if not await call(frame, "routes.isAtHome"):
            raise Doubtful


class _Recording:
    def __init__(self, responder: Responder, answers: _Answers, *, may_navigate: bool = False) -> None:
        self._responder = responder
        self._answers = answers
        self._may_navigate = may_navigate  # once

    async def __call__(self, request: Request, resource_type: ResourceType, /) -> Response:
        if resource_type is ResourceType.PAGE:
            if not self._may_navigate:
                raise Skipped("leaves the app")
            self._may_navigate = False
        response = await self._responder(request, resource_type)
        self._answers[request.method, request.url, request.body] = response
        return response

    def open_socket(
        self, url: str, origin: str, protocols: Sequence[str], /
    ) -> AbstractAsyncContextManager[MessageSocket]:
        return self._responder.open_socket(url, origin, protocols)


class _Replaying(_Recording):
    """Our checks must not cost the site more requests than full loads would, nor be counted as visits."""

    async def __call__(self, request: Request, resource_type: ResourceType, /) -> Response:
        response = self._answers.get((request.method, request.url, request.body))
        if response and resource_type is not ResourceType.PAGE:
            return response
        if not only_reads(request):
            raise Skipped("not part of a page")
        return await super().__call__(request, resource_type)
