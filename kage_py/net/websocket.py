"""A WebSocket by the fetcher's rules: its address guard, proxy, certificates and login."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from curl_cffi import AsyncSession, AsyncWebSocket, CurlError, CurlOpt, CurlWsFlag

from kage_py import urls
from kage_py.errors import Skipped
from kage_py.net.connections import translate
from kage_py.net.fetcher import Fetcher
from kage_py.records import Headers, Request
from kage_py.records.context import Context
from kage_py.records.http import DOCUMENT_LIMIT


class WebSocket:
    def __init__(self, socket: AsyncWebSocket) -> None:
        self._socket = socket

    async def send(self, message: str | bytes) -> None:
        await self._socket.send(message, CurlWsFlag.TEXT if isinstance(message, str) else CurlWsFlag.BINARY)

    async def receive(self) -> str | bytes | None:
        with suppress(CurlError):
            data, flags = await self._socket.recv()
            if not flags & CurlWsFlag.CLOSE:
                return data.decode(errors="replace") if flags & CurlWsFlag.TEXT else data
        return None


@asynccontextmanager
async def open_websocket(
    fetcher: Fetcher, address: str, origin: str, protocols: Sequence[str]
) -> AsyncIterator[WebSocket]:
    url = urls.absolute("http" + address.removeprefix("ws"), "about:blank") if address.startswith("ws") else None
    if not url or not urls.is_web(url) or not "".join(protocols).isprintable():
        raise Skipped("not a WebSocket address")
    route = await fetcher.addresses.route(url)
    offered = [("Sec-WebSocket-Protocol", ", ".join(protocols))] if protocols else []
    context = Context("empty", "websocket", (origin,), origin)
    headers = fetcher.headers_for(Request(url, headers=Headers([("Origin", origin), *offered]), context=context))
    settings = fetcher.connections.settings(url, route) | {CurlOpt.HTTPPROXYTUNNEL: 1}
    try:
        async with AsyncSession(curl_options=settings, timeout=fetcher.connections.timeout) as session:
            socket = await session.ws_connect(
                "ws" + url.removeprefix("http"),
                headers=list(headers),
                allow_redirects=False,
                quote=False,
                max_message_size=DOCUMENT_LIMIT,
                drain_on_error=True,
            )
            try:
                yield WebSocket(socket)
            finally:
                socket.terminate()
    except CurlError as error:
        raise translate(error) from None
