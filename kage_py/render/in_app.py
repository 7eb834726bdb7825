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
from kage_py.render.gate import endpoint_of, only_reads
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
        live.network.begin_page(_StartResponder(app.responder, self._answers))
        await live.page.goto(app.home, wait_until="commit", timeout=0)
        await live.settle()
        await prepare(live)
        await live.settle()
        self._home_markup = await call(live.page.main_frame, "routes.noteHome")

    async def open(self, live: LivePage, url: str, responder: Responder) -> Move:
        live.network.begin_page(reading := _PageResponder(responder, self._answers))
        await call(live.page.main_frame, "routes.open", url)
        await live.settle()
        if not (touched := await call(live.page.main_frame, "routes.notePage", url)):
            raise Doubtful
        await run_behaviours(live)
        pattern = f"{self._home_markup} {touched} {sorted(reading.refused)}"
        return Move(self._id, sha256(pattern.encode(errors="replace")).hexdigest())

    async def go_home(self, live: LivePage, app: App) -> None:
        network, frame = live.network, live.page.main_frame
        if network.has_unanswered or (network.gate and network.gate.has_stopped_data) or network.served.pages > 1:
            raise Doubtful  # the app may remember that a request failed
        network.begin_page(remembered := _MemoryResponder(app.responder, self._answers))
        if not await call(frame, "routes.retraces"):
            raise Doubtful
        await live.settle()
        if remembered.lacked_data or not await call(frame, "routes.isAtHome"):
            raise Doubtful


class _AppResponder:
    """Passes on the requests that `_may_send` allows, and remembers their answers."""

    def __init__(self, responder: Responder, answers: _Answers) -> None:
        self.refused: set[str] = set()  # methods and URLs, without queries
        self._responder = responder
        self._answers = answers

    async def __call__(self, request: Request, resource_type: ResourceType, /) -> Response:
        if not self._may_send(request, resource_type):
            self.refused.add(endpoint_of(request))
            raise Skipped("not sent while moving within an app")
        response = await self._responder(request, resource_type)
        if resource_type is not ResourceType.PAGE:
            self._answers[request.method, request.url, request.body] = response
        return response

    def open_socket(
        self, url: str, origin: str, protocols: Sequence[str], /
    ) -> AbstractAsyncContextManager[MessageSocket]:
        return self._responder.open_socket(url, origin, protocols)

    def _may_send(self, request: Request, resource_type: ResourceType) -> bool:
        raise NotImplementedError


class _StartResponder(_AppResponder):
    """As for any load, except that the app cannot go on to another document."""

    _has_document = False

    def _may_send(self, request: Request, resource_type: ResourceType) -> bool:
        is_second_document = self._has_document and resource_type is ResourceType.PAGE
        self._has_document |= resource_type is ResourceType.PAGE
        return not is_second_document


class _PageResponder(_AppResponder):
    """Only reads, since the app may now want to save what a press on an earlier page has changed."""

    def _may_send(self, request: Request, resource_type: ResourceType) -> bool:
        return resource_type is not ResourceType.PAGE and only_reads(request)


class _MemoryResponder(_AppResponder):
    """Sends nothing. A read that the app has not made before may be the late effect of a press."""

    lacked_data = False

    async def __call__(self, request: Request, resource_type: ResourceType, /) -> Response:
        remembered = self._answers.get((request.method, request.url, request.body))
        return remembered or await super().__call__(request, resource_type)

    def _may_send(self, request: Request, resource_type: ResourceType) -> bool:
        self.lacked_data |= resource_type in (ResourceType.DATA, ResourceType.SCRIPT) and only_reads(request)
        return False
