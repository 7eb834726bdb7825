"""WebSockets, which request interception misses. A relay and a tunnel put them under the fetcher's rules."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from curl_cffi import AsyncSession, AsyncWebSocket, CurlError, CurlOpt, CurlWsFlag

from kage_py import urls
from kage_py.concurrency import BackgroundTasks, cancel_all
from kage_py.errors import Failed, Skipped, UrlError
from kage_py.net.connections import translate
from kage_py.net.fetcher import Fetcher
from kage_py.records import Headers, Request
from kage_py.records.http import DOCUMENT_LIMIT, RequestContext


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
    context = RequestContext("empty", "websocket", (origin,), origin)
    headers = fetcher.headers_for(Request(url, headers=Headers([("Origin", origin), *offered]), context=context))
    settings = fetcher.connector.settings(url, route) | {CurlOpt.HTTPPROXYTUNNEL: 1}
    try:
        async with AsyncSession(curl_options=settings, timeout=fetcher.connector.timeout) as session:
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


class Tunnel:
    """A CONNECT proxy on loopback that applies our address guard, `--resolve` and the user's proxy."""

    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher = fetcher
        self._server: asyncio.Server | None = None
        self._relays = BackgroundTasks()

    async def open(self) -> int:
        """Listen, if not yet, and return the port."""
        self._server = self._server or await asyncio.start_server(self._accept, "127.0.0.1", 0)
        return int(self._server.sockets[0].getsockname()[1])

    async def close(self) -> None:
        if self._server:
            self._server.close()
        await cancel_all(self._relays)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._relays.start(self._relay(reader, writer))

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            async with asyncio.timeout(self._fetcher.connector.timeout):
                head = await reader.readuntil(b"\r\n\r\n")
                if not (match := re.match(rb"CONNECT ([\w.:\[\]-]+) ", head)):
                    return
                remote_reader, remote_writer = await self._connect(match[1].decode())
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(_pipe(reader, remote_writer), _pipe(remote_reader, writer))
        except (OSError, EOFError, CurlError, UrlError, asyncio.LimitOverrunError):
            pass  # the page sees its socket close
        finally:
            writer.close()

    async def _connect(self, host: str) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        if not (url := urls.absolute(f"https://{host}/", "https://-/")):
            raise Failed("not a host")
        return await self._fetcher.connector.open_stream(url, await self._fetcher.addresses.route(url))


async def _pipe(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
    finally:
        writer.close()
