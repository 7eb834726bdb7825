"""http, https and ftp for `open_url`, on the fetcher that a crawl uses."""

import asyncio
import re
from collections.abc import Mapping
from concurrent.futures import Future, wait
from pathlib import Path
from threading import Thread, current_thread
from typing import BinaryIO
from urllib.parse import urlsplit

from kage_py import urls
from kage_py.crawl.context import CrawlContext, temporary_context
from kage_py.download.downloader import fetch_file, is_gzip_name
from kage_py.errors import UrlError
from kage_py.net.client import Download, PartialGet, RawResponse
from kage_py.options import GROUPS, Options, parse_options
from kage_py.options.declare import refuse_unknown
from kage_py.policy.scope import parse_seed
from kage_py.records import Headers, Request
from kage_py.tools.open_url import FetchError, Scheme


class _Session:
    """A site on a loop and thread of its own: connections last between calls, whatever loop the caller runs."""

    def __init__(self, address: str, options: Options) -> None:
        self._opened: Future[tuple[CrawlContext, asyncio.AbstractEventLoop]] = Future()
        self._closing = asyncio.Event()
        self._thread = Thread(target=asyncio.run, args=[self._hold(address, options)], name="kage-url", daemon=True)
        self._thread.start()
        self._context, self._loop = self._opened.result()

    async def _hold(self, address: str, options: Options) -> None:
        try:
            async with temporary_context([address], options) as context:
                self._opened.set_result((context, asyncio.get_running_loop()))
                await self._closing.wait()
        except Exception as error:
            if self._opened.done():
                raise
            self._opened.set_exception(error)

    def fetch(self, request: Request) -> RawResponse:
        work = asyncio.run_coroutine_threadsafe(fetch_file(self._context.fetcher, request), self._loop)
        try:
            while wait([work], 0.5).not_done:  # on Windows only a timed wait can be interrupted
                pass
            return work.result()[1]
        except UrlError as error:
            raise FetchError(f"{urls.without_secrets(request.url)}: {urls.scrubbed(str(error))}") from None
        finally:
            work.cancel()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        if current_thread() is not self._thread:  # the garbage collector runs on any thread
            self._thread.join()


class Web(Scheme):
    def __init__(self, url: str, options: Mapping[str, object]) -> None:
        refuse_unknown("open_url", options, GROUPS["Network"])
        if not re.match(r"\w+://[^/]", url):
            raise ValueError("it names no host")
        super().__init__(parse_seed(url).url)
        self._address = url  # with its login
        self._options = parse_options(options)
        self._session: _Session | None = None

    def _fetch(self, request: Request) -> RawResponse:
        self._session = self._session or _Session(self._address, self._options)
        return self._session.fetch(request)

    def retrieve(self, file: BinaryIO) -> None:
        """By the name of `file`, which spares a copy, and lets a retry start afresh."""
        request = Download(self.url, decode=not is_gzip_name(urlsplit(self.url).path), file=Path(file.name))
        self._fetch(request).body.close()

    def read(self, size: int | None, offset: int) -> bytes | None:
        wanted = Headers([("Range", f"bytes={offset}-{offset + size - 1 if size else ''}")])
        # A server that ignores the range starts at the beginning, which is of use only if that is what we want.
        response = self._fetch(PartialGet(self.url, headers=wanted, decode=False, length=1 if offset else size or 1))
        with response.body as body:
            body.seek(0)
            if response.headers.get("content-encoding").lower() not in ("", "identity"):
                return None
            if response.status == 416:
                return b""
            is_usable = _is_range(response, size, offset) if response.status == 206 else size and not offset
            return body.read() if is_usable else None

    def close(self) -> None:
        if self._session:
            self._session.close()


def _is_range(response: RawResponse, size: int | None, offset: int) -> bool:
    """Whether it is the range that was asked for. Some servers send less, or round the start."""
    match = re.fullmatch(r"bytes (\d{1,19})-\d+/(\d{1,19}|\*)", response.headers.get("content-range"))
    if not match or int(match[1]) != offset:
        return False
    return response.size == size or (
        match[2] == str(offset + response.size) and response.size < (size or response.size + 1)
    )
