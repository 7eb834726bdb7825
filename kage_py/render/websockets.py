"""Relays a page's WebSockets through its responder.

This is for a browser that cannot open them as the user asked: a remote one, or with a login, a proxy or TLS options.
"""

import asyncio
from contextlib import suppress

from playwright.async_api import BrowserContext, Error, Frame, Page, WebSocketRoute

from kage_py import urls
from kage_py.errors import UrlError
from kage_py.records.http import OPAQUE
from kage_py.render.network import MessageSocket, Responder
from kage_py.render.scripts import standalone_script

_ABNORMAL_CLOSURE = 1006


class WebSocketRelay:
    def __init__(self) -> None:
        self._target: tuple[Page, Responder] | None = None
        self._relays: set[asyncio.Task[None]] = set()

    async def install(self, context: BrowserContext) -> None:
        await context.route_web_socket(lambda _: True, self._accept)
        await context.add_init_script(standalone_script("socket_origin"))

    def start(self, page: Page, responder: Responder) -> None:
        self._target = page, responder

    async def stop(self) -> None:
        self._target = None
        for relay in self._relays:
            relay.cancel()
        await asyncio.gather(*self._relays, return_exceptions=True)

    async def _accept(self, route: WebSocketRoute) -> None:
        """The page sees its socket open when this returns."""
        if self._target:
            opened = asyncio.Event()
            self._relays.add(relay := asyncio.create_task(_relay(route, *self._target, opened)))
            relay.add_done_callback(self._relays.discard)
            relay.add_done_callback(lambda _: opened.set())
            await opened.wait()


async def _relay(route: WebSocketRoute, page: Page, responder: Responder, opened: asyncio.Event) -> None:
    outgoing: asyncio.Queue[str | bytes | None] = asyncio.Queue()
    route.on_message(outgoing.put_nowait)
    route.on_close(lambda *_: outgoing.put_nowait(None))
    code = 1000
    try:
        async with responder.open_socket(
            route.url, await _requesting_origin(page, route.url), route.protocols
        ) as socket:
            opened.set()
            await _pump(route, socket, outgoing)
    except UrlError:
        code = _ABNORMAL_CLOSURE
    with suppress(Error):
        await route.close(code=code)


async def _pump(route: WebSocketRoute, socket: MessageSocket, outgoing: asyncio.Queue[str | bytes | None]) -> None:
    async def up() -> None:
        while (message := await outgoing.get()) is not None:
            await socket.send(message)

    async def down() -> None:
        while (message := await socket.receive()) is not None:
            route.send(message)

    directions = [asyncio.create_task(up()), asyncio.create_task(down())]
    try:
        await asyncio.wait(directions, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for direction in directions:
            direction.cancel()
        await asyncio.gather(*directions, return_exceptions=True)


async def _requesting_origin(page: Page, url: str) -> str:
    for frame in (each for each in page.frames if each.url):
        with suppress(Error):
            if origin := await frame.evaluate("url => window[Symbol.for('kage.claim')]?.(url)", url):
                return (
                    OPAQUE
                    if origin == urls.origin(page.url) and _is_inside_other_origin(frame, origin)
                    else str(origin)
                )
    return OPAQUE


def _is_inside_other_origin(frame: Frame, origin: str) -> bool:
    """A page of the site that is framed by a third party gets no more rights than that party."""
    parent = frame.parent_frame
    return parent is not None and (
        (urls.is_web(parent.url) and urls.origin(parent.url) != origin) or _is_inside_other_origin(parent, origin)
    )
