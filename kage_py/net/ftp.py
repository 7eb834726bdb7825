"""FTP as if it were HTTP: a file is a 200, a folder is a page of links, and a missing one is a 404."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from html import escape
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote, urlsplit

from curl_cffi import AsyncCurl, CurlECode, CurlError, CurlOpt
from curl_cffi.curl import CURL_WRITEFUNC_ERROR

from kage_py import mimes, reasons, urls
from kage_py.errors import Failed, TooLarge, Transient, Unavailable
from kage_py.net.client import HttpClient, PartialGet, RawResponse, empty_response
from kage_py.net.connections import Connector, NoTunnel, Route, connection_pool, perform, translate
from kage_py.options.logins import Password
from kage_py.quantities import format_size
from kage_py.records import Headers, Request
from kage_py.records.http import DOCUMENT_LIMIT

FTP_CONNECTIONS = 2  # servers allow each client only a few
IDLE_SECONDS = 15.0
_MISSING = (CurlECode.REMOTE_FILE_NOT_FOUND, CurlECode.REMOTE_ACCESS_DENIED, CurlECode.FTP_COULDNT_RETR_FILE)
# As in "530 Non-anonymous sessions must use encryption" and "534 Policy requires SSL".
_DEMANDS_TLS = re.compile(r"[45]\d\d (?=.*\b(TLS|SSL|AUTH|[Ee]ncrypt\w+)\b).*(requir|must|first|have to|reconnect)")
_TLS_FOR_ALL = 3  # CURLUSESSL_ALL


class _Missing(Exception):
    """The server has no such file or folder."""


class _NoRanges(Exception):
    """The server cannot send part of a file."""


class _Transfer:
    def __init__(
        self, request: Request, route: Route, limit: int, password: Password | None, response: RawResponse
    ) -> None:
        self.request, self.route, self.password, self.response = request, route, password, response
        self.limit = limit
        self.cut_at = 0
        self.size: int | None = None  # of the whole file, if the server tells
        self.reply = ""
        self.is_too_large = self.is_cut = False

    def on_reply(self, line: bytes) -> int:
        if re.match(rb"[1-5]\d\d ", line):
            self.reply = line.decode(errors="replace").strip()
        if match := re.fullmatch(rb"213 (\d{1,19})\s*", line):
            self.size = int(match[1])  # MDTM also replies with 213, but SIZE comes last
        return len(line)

    def on_data(self, data: bytes) -> int:
        if self.request.method == "HEAD":
            return len(data)  # only headers that libcurl makes up
        self.is_cut = 0 < self.cut_at < self.response.size + len(data)
        self.response.size += self.response.body.write(
            data[: self.cut_at - self.response.size] if self.is_cut else data
        )
        self.is_too_large = 0 < self.limit < self.response.size
        return CURL_WRITEFUNC_ERROR if self.is_cut or self.is_too_large else len(data)

    def finish(self, status: int, headers: dict[str, str]) -> None:
        self.response.status, self.response.status_line = status, f"HTTP/1.1 {status}"
        self.response.headers = Headers(headers.items())


class FtpClient:
    def __init__(self, connector: Connector, client: HttpClient, spool: Path) -> None:
        self._connector = connector
        self._client = client
        self._spool = spool
        self._pool: AsyncCurl | None = None  # keeps the control connections
        self._busy = 0
        self._needs_tls: set[str] = set()  # origins
        self._closer: asyncio.Task[None] | None = None

    async def close(self) -> None:
        if self._closer:
            self._closer.cancel()
        await self._disconnect()

    async def send(self, request: Request, route: Route, limit: int, password: Password | None) -> RawResponse:
        if request.method not in ("GET", "HEAD"):
            raise Failed("FTP is only read from")
        transfer = _Transfer(request, route, limit, password, response := empty_response(request, self._spool))
        try:
            await self._respond(transfer)
        except BaseException as error:
            response.body.close()
            if isinstance(error, NoTunnel) and route.proxy and route.proxy.server.startswith("http"):
                return await self._client.send(request, route, limit)  # such a proxy may speak FTP for us
            raise
        return response

    async def _respond(self, transfer: _Transfer) -> None:
        parts = urlsplit(transfer.request.url)
        url = f"ftp://{parts.netloc}{parts.path}"
        try:
            await (self._list if url.endswith("/") else self._download)(transfer, url)
        except _Missing:
            transfer.finish(404, {})

    async def _download(self, transfer: _Transfer, url: str) -> None:
        request, name = transfer.request, PurePosixPath(url)
        span = re.fullmatch(r"bytes=((\d+)-\d*)", request.headers.get("range"))
        settings: dict[CurlOpt, object] = {CurlOpt.NOBODY: int(request.method == "HEAD")}
        if isinstance(request, PartialGet) or request.method == "HEAD":
            transfer.limit, transfer.cut_at = 0, request.length if isinstance(request, PartialGet) and not span else 0
        settings |= {CurlOpt.RANGE: span[1]} if span else {CurlOpt.MAXFILESIZE_LARGE: transfer.limit}
        try:
            is_file = await self._run_on_file(transfer, url, settings)
        except _NoRanges:
            transfer.request = replace(request, headers=request.headers.without("range"))
            return await self._download(transfer, url)
        if not is_file:
            return transfer.finish(301, {"Location": f"{url}/"})
        headers = {"Content-Type": mimes.type_of(name.suffix) or "application/octet-stream"}
        if span:
            end = int(span[2]) + transfer.response.size - 1
            headers["Content-Range"] = f"bytes {span[2]}-{end}/{transfer.size or '*'}"
            return transfer.finish(206 if transfer.response.size else 416, headers)
        return transfer.finish(200, headers | ({} if transfer.size is None else {"Content-Length": str(transfer.size)}))

    async def _run_on_file(self, transfer: _Transfer, url: str, settings: dict[CurlOpt, object]) -> bool:
        """Transfer the file. Returns False if `url` turns out to be a folder."""
        with suppress(_Missing):
            await self._run(transfer, url, settings)
            # Where the server knows no SIZE, a HEAD succeeds on anything.
            is_sure = transfer.request.method == "GET" or transfer.size is not None
            return is_sure or not await self._is_folder(transfer, url)
        if await self._is_folder(transfer, url):
            return False
        raise _Missing

    async def _is_folder(self, transfer: _Transfer, url: str) -> bool:
        with suppress(_Missing):
            await self._run(transfer, f"{url}/", {CurlOpt.NOBODY: 1})
            transfer.response.size = transfer.response.body.truncate(0)
            return True
        return False

    async def _list(self, transfer: _Transfer, url: str) -> None:
        transfer.limit, response, has_facts = DOCUMENT_LIMIT, transfer.response, True
        try:
            await self._run(transfer, url, {CurlOpt.CUSTOMREQUEST: "MLSD"})
        except _Missing:
            has_facts = False
            await self._run(transfer, url, {CurlOpt.DIRLISTONLY: 1})
        response.body.seek(0)
        page = _listing_page(url, response.body.read(), has_facts).encode()
        response.body.seek(0)
        response.body.truncate()
        response.size = response.body.write(page)
        transfer.finish(200, {"Content-Type": "text/html; charset=utf-8"})

    async def _run(self, transfer: _Transfer, url: str, settings: dict[CurlOpt, object]) -> None:
        curl = self._connector.handle(url, transfer.route)
        # Data comes from the address that was checked, whichever one the server names.
        settings |= {CurlOpt.FTP_SKIP_PASV_IP: 1, CurlOpt.HTTPPROXYTUNNEL: 1}
        settings |= {CurlOpt.HEADERFUNCTION: transfer.on_reply, CurlOpt.WRITEFUNCTION: transfer.on_data}
        settings[CurlOpt.SERVER_RESPONSE_TIMEOUT] = max(1, round(self._connector.timeout))
        if transfer.password:
            settings |= {CurlOpt.USERNAME: transfer.password.user, CurlOpt.PASSWORD: transfer.password.password}
        if uses_tls := urls.origin(url) in self._needs_tls:
            settings[CurlOpt.USE_SSL] = _TLS_FOR_ALL
        for setting, value in settings.items():
            curl.setopt(setting, value)
        try:
            async with self._open_pool() as pool:
                await perform(pool, curl)
        except CurlError as error:
            # Only on demand: many servers that merely offer TLS have a certificate that nobody trusts.
            if not uses_tls and _DEMANDS_TLS.match(transfer.reply):
                self._needs_tls.add(urls.origin(url))
                await self._run(transfer, url, settings)
            elif not transfer.is_cut and error.code != CurlECode.BAD_DOWNLOAD_RESUME:
                raise _translate(error, transfer) from None

    @asynccontextmanager
    async def _open_pool(self) -> AsyncIterator[AsyncCurl]:
        if self._closer and self._pool:
            self._closer.cancel()
        self._pool = self._pool or connection_pool()
        self._busy += 1
        try:
            yield self._pool
        finally:
            self._busy -= 1
            if not self._busy:
                self._closer = asyncio.create_task(self._disconnect(IDLE_SECONDS))

    async def _disconnect(self, after: float = 0) -> None:
        await asyncio.sleep(after)
        pool, self._pool = self._pool, None
        if pool:
            await pool.close()  # type: ignore[no-untyped-call]


def _translate(error: CurlError, transfer: _Transfer) -> Exception:
    if transfer.is_too_large or error.code == CurlECode.FILESIZE_EXCEEDED:
        return TooLarge(reasons.TOO_LARGE, f"over {format_size(transfer.limit)}")
    if transfer.reply.startswith("4"):
        return Transient("the FTP server is busy", transfer.reply[:3])
    if error.code == CurlECode.LOGIN_DENIED or transfer.reply.startswith("530"):
        return Unavailable("the FTP server refuses the login", "--auth gives one")
    if error.code == CurlECode.FTP_COULDNT_USE_REST and transfer.request.headers.get("range"):
        return _NoRanges()
    if error.code == CurlECode.URL_MALFORMAT:
        return Unavailable("not a name that FTP can carry")
    return _Missing() if error.code in _MISSING else translate(error)


def _listing_page(url: str, listing: bytes, has_facts: bool) -> str:
    """From the reply to MLSD or, without `has_facts`, to NLST. Dates are left out, or copies would differ."""
    title = escape(f"Index of {unquote(path := urlsplit(url).path)}")
    rows = [] if path == "/" else ['<li><a href="../" rel="nofollow">../</a>']
    for name, size in sorted(_entries(listing, has_facts)):
        note = f" ({int(size):,} bytes)" if size.isdigit() and len(size) < 20 else ""
        rows.append(f'<li><a href="./{quote(name)}">{escape(name.decode(errors="replace"))}</a>{note}')
    return f"<!doctype html><title>{title}</title><h1>{title}</h1><ul>\n" + "\n".join(rows) + "\n</ul>"


def _entries(listing: bytes, has_facts: bool) -> Iterator[tuple[bytes, bytes]]:
    for line in listing.splitlines():
        written, _, name = line.partition(b" ") if has_facts else (b"", b"", line)
        facts = dict(each.partition(b"=")[::2] for each in written.lower().split(b";"))
        name, kind = name.rstrip(b"/").rpartition(b"/")[2], facts.get(b"type")
        if name not in (b"", b".", b"..") and kind not in (b"cdir", b"pdir"):
            yield (name + b"/", b"") if kind == b"dir" else (name, facts.get(b"size", b""))
