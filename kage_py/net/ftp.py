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

from kage_py import mimes, reasons
from kage_py.errors import Failed, TooLarge, Transient, Unavailable
from kage_py.net.client import HttpClient, PartialGet, RawResponse, empty_response
from kage_py.net.connections import Connector, NoTunnel, Route, perform, translate
from kage_py.options.logins import Password
from kage_py.quantities import format_size
from kage_py.records import Headers, Request
from kage_py.records.http import DOCUMENT_LIMIT


def listing_page(url: str, listing: bytes, has_facts: bool) -> str:
    """From the answer to MLSD, or without `has_facts` to NLST. It holds no dates, which would make copies differ."""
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


FTP_CONNECTIONS = 2  # servers allow each client only a few
IDLE_SECONDS = 15.0
_MISSING = (CurlECode.REMOTE_FILE_NOT_FOUND, CurlECode.REMOTE_ACCESS_DENIED, CurlECode.FTP_COULDNT_RETR_FILE)


class _Missing(Exception):
    pass


class _NoRanges(Exception):
    pass


class _Transfer:
    def __init__(
        self, request: Request, route: Route, limit: int, password: Password | None, answer: RawResponse
    ) -> None:
        self.request, self.route, self.password, self.answer = request, route, password, answer
        self.limit = limit
        self.cut_at = 0
        self.size: int | None = None  # of the whole file, if the server tells
        self.reply = ""
        self.is_too_large = self.is_cut = False

    def hear(self, line: bytes) -> int:
        if re.match(rb"[1-5]\d\d ", line):
            self.reply = line.decode(errors="replace").strip()
        if match := re.fullmatch(rb"213 (\d{1,19})\s*", line):
            self.size = int(match[1])  # after that of MDTM, if any
        return len(line)

    def chunk(self, data: bytes) -> int:
        if self.request.method == "HEAD":
            return len(data)  # libcurl's own account of the file
        self.is_cut = 0 < self.cut_at < self.answer.size + len(data)
        self.answer.size += self.answer.body.write(data[: self.cut_at - self.answer.size] if self.is_cut else data)
        self.is_too_large = 0 < self.limit < self.answer.size
        return CURL_WRITEFUNC_ERROR if self.is_cut or self.is_too_large else len(data)

    def finish(self, status: int, headers: dict[str, str]) -> None:
        self.answer.status, self.answer.status_line = status, f"HTTP/1.1 {status}"
        self.answer.headers = Headers(headers.items())


class FtpClient:
    def __init__(self, connections: Connector, client: HttpClient, spool: Path) -> None:
        self._connections = connections
        self._client = client
        self._spool = spool
        self._pool: AsyncCurl | None = None  # keeps the control connections
        self._busy = 0
        self._closer: asyncio.Task[None] | None = None

    async def close(self) -> None:
        if self._closer:
            self._closer.cancel()
        await self._hang_up()

    async def send(self, request: Request, route: Route, limit: int, password: Password | None) -> RawResponse:
        if request.method not in ("GET", "HEAD"):
            raise Failed("FTP is only read from")
        transfer = _Transfer(request, route, limit, password, answer := empty_response(request, self._spool))
        try:
            await self._answer(transfer)
        except BaseException as error:
            answer.body.close()
            if isinstance(error, NoTunnel) and route.proxy and route.proxy.server.startswith("http"):
                return await self._client.send(request, route, limit)  # such a proxy may speak FTP for us
            raise
        return answer

    async def _answer(self, transfer: _Transfer) -> None:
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
        headers = {
            "Content-Type": "text/html"
            if name.suffix.lower() in (".html", ".htm")
            else mimes.type_of(name.suffix) or "application/octet-stream"
        }
        if span:
            end = int(span[2]) + transfer.answer.size - 1
            headers["Content-Range"] = f"bytes {span[2]}-{end}/{transfer.size or '*'}"
            return transfer.finish(206 if transfer.answer.size else 416, headers)
        return transfer.finish(200, headers | ({} if transfer.size is None else {"Content-Length": str(transfer.size)}))

    async def _run_on_file(self, transfer: _Transfer, url: str, settings: dict[CurlOpt, object]) -> bool:
        """False if it is a folder."""
        with suppress(_Missing):
            await self._run(transfer, url, settings)
            # Where the server knows no SIZE, a HEAD succeeds on anything.
            return (
                transfer.request.method == "GET"
                or transfer.size is not None
                or not await self._is_folder(transfer, url)
            )
        if await self._is_folder(transfer, url):
            return False
        raise _Missing

    async def _is_folder(self, transfer: _Transfer, url: str) -> bool:
        with suppress(_Missing):
            await self._run(transfer, f"{url}/", {CurlOpt.NOBODY: 1})
            transfer.answer.size = transfer.answer.body.truncate(0)
            return True
        return False

    async def _list(self, transfer: _Transfer, url: str) -> None:
        transfer.limit, answer, has_facts = DOCUMENT_LIMIT, transfer.answer, True
        try:
            await self._run(transfer, url, {CurlOpt.CUSTOMREQUEST: "MLSD"})
        except _Missing:
            has_facts = False
            await self._run(transfer, url, {CurlOpt.DIRLISTONLY: 1})
        answer.body.seek(0)
        page = listing_page(url, answer.body.read(), has_facts).encode()
        answer.body.seek(0)
        answer.body.truncate()
        answer.size = answer.body.write(page)
        transfer.finish(200, {"Content-Type": "text/html; charset=utf-8"})

    async def _run(self, transfer: _Transfer, url: str, settings: dict[CurlOpt, object]) -> None:
        curl = self._connections.handle(url, transfer.route)
        # Data comes from the address that was checked, whichever one the server names.
        settings |= {CurlOpt.FTP_SKIP_PASV_IP: 1, CurlOpt.HTTPPROXYTUNNEL: 1}
        settings |= {CurlOpt.HEADERFUNCTION: transfer.hear, CurlOpt.WRITEFUNCTION: transfer.chunk}
        settings[CurlOpt.SERVER_RESPONSE_TIMEOUT] = max(1, round(self._connections.timeout))
        if transfer.password:
            settings |= {CurlOpt.USERNAME: transfer.password.user, CurlOpt.PASSWORD: transfer.password.password}
        for setting, value in settings.items():
            curl.setopt(setting, value)
        try:
            async with self._open_pool() as pool:
                await perform(pool, curl)
        except CurlError as error:
            if not transfer.is_cut and error.code != CurlECode.BAD_DOWNLOAD_RESUME:
                raise _explain(error, transfer) from None

    @asynccontextmanager
    async def _open_pool(self) -> AsyncIterator[AsyncCurl]:
        if self._closer and self._pool:
            self._closer.cancel()
        self._pool = self._pool or AsyncCurl()
        self._busy += 1
        try:
            yield self._pool
        finally:
            self._busy -= 1
            if not self._busy:
                self._closer = asyncio.create_task(self._hang_up(IDLE_SECONDS))

    async def _hang_up(self, after: float = 0) -> None:
        await asyncio.sleep(after)
        pool, self._pool = self._pool, None
        if pool:
            await pool.close()  # type: ignore[no-untyped-call]


def _explain(error: CurlError, transfer: _Transfer) -> Exception:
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
