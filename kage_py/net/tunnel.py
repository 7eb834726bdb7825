"""The browser's only way out besides interception, which never sees WebSockets."""

import asyncio
import re

from curl_cffi import CurlError

from kage_py import urls
from kage_py.errors import Failed, UrlError
from kage_py.net.fetcher import Fetcher


class Tunnel:
    """A CONNECT proxy on loopback that applies our address guard, `--resolve` and the user's proxy."""

    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher = fetcher
        self._server: asyncio.Server | None = None
        self._relays: set[asyncio.Task[None]] = set()

    async def open(self) -> int:
        """Listen, if not yet, and return the port."""
        self._server = self._server or await asyncio.start_server(self._accept, "127.0.0.1", 0)
        return int(self._server.sockets[0].getsockname()[1])

    async def close(self) -> None:
        if self._server:
            self._server.close()
        for relay in self._relays:
            relay.cancel()
        await asyncio.gather(*self._relays, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        relay = asyncio.create_task(self._relay(reader, writer))
        self._relays.add(relay)
        relay.add_done_callback(self._relays.discard)

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            async with asyncio.timeout(self._fetcher.connections.timeout):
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
        return await self._fetcher.connections.open_stream(url, await self._fetcher.addresses.route(url))


async def _pipe(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
    finally:
        writer.close()
