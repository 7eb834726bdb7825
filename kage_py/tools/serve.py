"""Read-only web servers for previews: one for a mirror's folder, and one for a ZIM file."""

import codecs
import ipaddress
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO
from urllib.parse import quote, unquote

from kage_py import mimes
from kage_py.errors import KageError, UsageError, require
from kage_py.mirror.generated import CONTENTS_PAGE, SEARCH_PAGE, html_page
from kage_py.tools.escapes import as_html

if TYPE_CHECKING:
    from libzim.reader import Archive, Item

_LONGEST_RANGE = 2**22
_SNIFFED = 2**16
_STYLE = '<meta name="viewport" content="width=device-width"><style>body{font:1.1em/1.6 system-ui;margin:2em}</style>'


def _with_charset(mime: str, start: bytes) -> str:
    """Pages and stylesheets are UTF-8. A download keeps its bytes, and a browser must guess at any other encoding."""
    if ";" in mime or not (mime.startswith("text/") or mime in ("application/json", "application/javascript")):
        return mime
    try:
        codecs.getincrementaldecoder("utf-8")().decode(start)  # the last character may be cut off
    except UnicodeError:
        return mime
    return f"{mime}; charset=utf-8"


class _PreviewHandler(BaseHTTPRequestHandler):
    def has_trusted_host(self) -> bool:
        """Stops DNS rebinding: on loopback, a foreign Host header comes from a web page, not from the user."""
        name = re.sub(r":\d+$", "", self.headers.get("Host", "localhost")).lower()
        is_local = re.fullmatch(r"(.+\.)?localhost|[\d.]+|\[.*\]", name)
        return bool(is_local) or not ipaddress.ip_address(self.connection.getsockname()[0]).is_loopback

    def requested_range(self, size: int) -> range | None:
        """The bytes that a Range header asks for. Browsers need ranges to seek in a video."""
        wanted = re.fullmatch(r"bytes=(\d{1,15})-(\d{0,15})", self.headers.get("Range", ""))
        if not wanted or (first := int(wanted[1])) >= size:
            return None
        return range(first, min(max(int(wanted[2] or size), first) + 1, first + _LONGEST_RANGE, size))

    def send_headers(self, mime: str, size: int, byte_range: range | None) -> None:
        self.send_response(HTTPStatus.PARTIAL_CONTENT if byte_range else HTTPStatus.OK)
        self.send_header("Content-Type", mime)
        self.send_header("Content-Length", str(len(byte_range) if byte_range else size))
        if byte_range:
            self.send_header("Content-Range", f"bytes {byte_range[0]}-{byte_range[-1]}/{size}")
        self.end_headers()

    def end_headers(self) -> None:
        """The next mirror is served at the same address, so nothing may be cached, not even a redirect."""
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def send_missing(self, has_file: Callable[[str], bool]) -> None:
        pages = {"Search": SEARCH_PAGE, "Contents": CONTENTS_PAGE}
        links = "".join(f'<li><a href="/{file}">{name}</a>' for name, file in pages.items() if has_file(file))
        address = as_html(unquote(self.path)[:300])
        body = f'<h1>Not in this copy</h1><p>It has no page at <code>{address}</code>.<ul><li><a href="/">Home</a>'
        page = html_page("Not in this copy", f"{body}{links}</ul>", _STYLE)
        self.send_response(HTTPStatus.NOT_FOUND)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(page)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class _Server(ThreadingHTTPServer):
    def handle_error(self, request: Any, client_address: Any) -> None:
        pass  # browsers hang up all the time


class _Server6(_Server):
    address_family = socket.AF_INET6


def _listen(address: str, handler: Callable[..., _PreviewHandler]) -> ThreadingHTTPServer:
    match = re.fullmatch(r"(?:\[?(.*?)\]?:)?(\d{1,5})", address.strip())
    if not match or int(match[2]) > 65535:
        raise UsageError(f"--addr: {address!r} is not HOST:PORT, such as 127.0.0.1:8800")
    host = match[1] or "127.0.0.1"
    try:
        return (_Server6 if ":" in host else _Server)((host, int(match[2])), handler)
    except (OSError, TypeError) as error:
        raise KageError(f"cannot listen on {address}: {getattr(error, 'strerror', error)}") from None


class _FolderHandler(_PreviewHandler, SimpleHTTPRequestHandler):
    def send_head(self) -> BytesIO | BinaryIO | None:
        root, path = Path(self.directory), Path(self.translate_path(self.path))
        if not self.has_trusted_host():
            self.send_error(HTTPStatus.NOT_FOUND)
            return None
        if not (_is_public_file(root, path) or _is_public_file(root, path / "index.html")):
            self.send_missing(lambda file: _is_public_file(root, root / file))
            return None
        del self.headers["If-Modified-Since"]  # the browser's copy may be of another mirror, with a later date
        if not path.is_file() or not (byte_range := self.requested_range(size := path.stat().st_size)):
            return super().send_head()
        with path.open("rb") as file:
            file.seek(byte_range.start)
            self.send_headers(self.guess_type(path), size, byte_range)
            return BytesIO(file.read(len(byte_range)))

    def guess_type(self, path: Any) -> str:
        mime = mimes.type_of(Path(path).suffix) or "application/octet-stream"
        with suppress(OSError), Path(path).open("rb") as file:
            return _with_charset(mime, file.read(_SNIFFED))
        return mime


def _is_public_file(root: Path, path: Path) -> bool:
    """Dot files are not served, because the hidden state folder holds what a logged-in crawl was sent."""
    with suppress(OSError, ValueError):  # the name is too long or has a NUL, or the file lies outside
        real = path.resolve()
        return not any(part.startswith(".") for part in real.relative_to(root).parts) and real.is_file()
    return False


def preview_server(mirror: Path, address: str) -> ThreadingHTTPServer:
    return _listen(address, partial(_FolderHandler, directory=str(mirror.resolve())))


class _ZimHandler(_PreviewHandler):
    def __init__(self, archive: "Archive", *arguments: Any) -> None:
        self._archive = archive
        super().__init__(*arguments)

    def do_GET(self) -> None:
        path = unquote(self.path.partition("?")[0]).removeprefix("/")
        if not self.has_trusted_host():
            return self.send_error(HTTPStatus.NOT_FOUND)
        try:
            item = self._find(path)
            content = item.content if item else memoryview(b"")
        except RuntimeError:
            return self.send_error(HTTPStatus.INTERNAL_SERVER_ERROR, "The ZIM file is damaged")
        if not item:
            return self.send_missing(self._archive.has_entry_by_path)
        if item.path != path:  # relative links resolve against the real path
            self.send_response(HTTPStatus.FOUND)
            self.send_header("Location", "/" + quote(item.path).replace("/", "%2F", item.path.startswith("/")))
            return self.end_headers()
        byte_range = self.requested_range(item.size)
        mime = item.mimetype if item.mimetype.isprintable() else "application/octet-stream"
        self.send_headers(_with_charset(mime, bytes(content[:_SNIFFED])), item.size, byte_range)
        if self.command == "GET":
            self.wfile.write(content[byte_range.start : byte_range.stop] if byte_range else content)
        return None

    do_HEAD = do_GET

    def _find(self, path: str) -> "Item | None":
        archive = self._archive
        if not path and archive.has_main_entry:
            return archive.main_entry.get_item()
        found = filter(archive.has_entry_by_path, (path, f"{path.rstrip('/')}/index.html"))
        return next((archive.get_entry_by_path(each).get_item() for each in found), None)


def zim_server(file: Path, address: str) -> ThreadingHTTPServer:
    if not file.is_file():
        raise UsageError(f"{file} is a folder; use: kage serve" if file.is_dir() else f"there is no file {file}")
    require("zim", "libzim")
    from libzim.reader import Archive

    try:
        archive = Archive(file)
    except RuntimeError as error:
        raise UsageError(f"{file} is not a whole ZIM file: {str(error).strip()}") from None
    return _listen(address, partial(_ZimHandler, archive))
