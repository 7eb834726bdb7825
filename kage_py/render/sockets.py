"""Relays a page's WebSockets through the fetcher, for when the browser cannot connect as the user asked."""

import asyncio
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, suppress
from typing import Protocol, runtime_checkable

from playwright.async_api import BrowserContext, Error, Frame, Page, WebSocketRoute

from kage_py import urls
from kage_py.errors import UrlError
from kage_py.records.http import OPAQUE
from kage_py.render.scripts import script

_ABNORMAL = 1006


class Socket(Protocol):
    async def send(self, message: str | bytes) -> None: ...

    async def receive(self) -> str | bytes | None:
        """None once the server has closed it."""


@runtime_checkable
class OpensSockets(Protocol):
    def open_socket(self, url: str, origin: str, protocols: Sequence[str]) -> AbstractAsyncContextManager[Socket]: ...


class Sockets:
    def __init__(self) -> None:
        self._visit: tuple[Page, OpensSockets] | None = None
        self._relays: set[asyncio.Task[None]] = set()

    async def take_over(self, context: BrowserContext) -> None:
        await context.route_web_socket(lambda _: True, self._accept)
        await context.add_init_script(script("claim"))

    def begin(self, page: Page, fetch: object) -> None:
        self._visit = (page, fetch) if isinstance(fetch, OpensSockets) else None

    async def end(self) -> None:
        self._visit = None
        for relay in self._relays:
            relay.cancel()
        await asyncio.gather(*self._relays, return_exceptions=True)

    async def _accept(self, route: WebSocketRoute) -> None:
        """The page sees its socket open when this returns."""
        if self._visit:
            opened = asyncio.Event()
            self._relays.add(relay := asyncio.create_task(_relay(route, *self._visit, opened)))
            relay.add_done_callback(self._relays.discard)
            relay.add_done_callback(lambda _: opened.set())
            await opened.wait()


async def _relay(route: WebSocketRoute, page: Page, opener: OpensSockets, opened: asyncio.Event) -> None:
    outgoing: asyncio.Queue[str | bytes | None] = asyncio.Queue()
    route.on_message(outgoing.put_nowait)
    route.on_close(lambda *_: outgoing.put_nowait(None))
    code = 1000
    try:
        async with opener.open_socket(route.url, await _origin(page, route.url), route.protocols) as socket:
            opened.set()
            await _converse(route, socket, outgoing)
    except UrlError:
        code = _ABNORMAL
    with suppress(Error):
        await route.close(code=code)


async def _converse(route: WebSocketRoute, socket: Socket, outgoing: asyncio.Queue[str | bytes | None]) -> None:
    async def up() -> None:
        while (message := await outgoing.get()) is not None:
            await socket.send(message)

    async def down() -> None:
        while (message := await socket.receive()) is not None:
            route.send(message)

    ways = [asyncio.create_task(up()), asyncio.create_task(down())]
    try:
        await asyncio.wait(ways, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for way in ways:
            way.cancel()
        await asyncio.gather(*ways, return_exceptions=True)


async def _origin(page: Page, url: str) -> str:
    for frame in (each for each in page.frames if each.url):
        with suppress(Error):
            if origin := await frame.evaluate("url => window[Symbol.for('kage.claim')]?.(url)", url):
                return OPAQUE if origin == urls.origin(page.url) and _is_below_another(frame, origin) else str(origin)
    return OPAQUE


def _is_below_another(frame: Frame, origin: str) -> bool:
    """A page of the site that a stranger shows in a frame has no more rights than the stranger."""
    parent = frame.parent_frame
    return parent is not None and (
        (urls.is_web(parent.url) and urls.origin(parent.url) != origin) or _is_below_another(parent, origin)
    )
