"""Reads a malformed HTTP/1 response that libcurl refuses and browsers show.

`http.client` is no help: it drops every header after a malformed one, and it blocks.
"""

import asyncio
import gzip
import io
import re
import ssl
import zlib
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import ExitStack, suppress

from curl_cffi import CurlECode

from kage_py import reasons, urls
from kage_py.errors import Failed, TimedOut, Transient
from kage_py.net.connections import LONGEST_HEAD, Connector, Route
from kage_py.records import Headers, Request
from kage_py.records.http import DOCUMENT_LIMIT

# With these, libcurl got a response and objects to its form.
REFUSALS = (
    *(CurlECode.WEIRD_SERVER_REPLY, CurlECode.UNSUPPORTED_PROTOCOL, CurlECode.TOO_LARGE),
    *(CurlECode.BAD_CONTENT_ENCODING, CurlECode.WRITE_ERROR),
)
_PIECE = 2**16
_STATUS = re.compile(rb"(?i)HTTP/[\d.]+ +(\d{3})")
_FIELD = re.compile(rb"[^\s:/]+\s*:")
_MALFORMED = "malformed answer"


class Undecodable(Failed):
    """The body is compressed in a way that only libcurl can undo."""


async def exchange(connector: Connector, request: Request, route: Route) -> AsyncGenerator[bytes, None]:
    """Yields the status line and the well-formed headers as one piece, then the decoded body in pieces.

    Each request has its own connection, since we cannot be sure where a malformed response ends.
    """
    try:
        with ExitStack() as stack:
            async with asyncio.timeout(connector.timeout):
                tls = connector.tls_context(request.url) if request.url.startswith("https:") else None
                reader, writer = await connector.open_stream(request.url, route, tls)
                stack.callback(writer.transport.abort)
                writer.write(_message(request))
                status, lines = await _read_head(reader)
            fields = (line.decode("latin-1").split(":", 1) for line in lines[1:])
            headers = Headers((name.strip(), value.strip().lower()) for name, value in fields)
            if any(len(set(headers.all(name))) > 1 for name in ("content-length", "location")):
                raise ValueError("two lengths or locations")
            yield b"\n".join(lines)
            if request.method != "HEAD" and status not in (204, 304):
                body = _read_body(reader, headers, connector.timeout)
                async for piece in _decoded(body, headers.get("content-encoding") if request.decode else ""):
                    yield piece
    except TimeoutError:
        raise TimedOut("timed out") from None
    except ssl.SSLCertVerificationError as error:
        raise Failed(reasons.BAD_CERTIFICATE, error.verify_message) from None
    except (ValueError, zlib.error, gzip.BadGzipFile) as error:
        raise Failed(_MALFORMED, str(error)) from None
    except (OSError, EOFError) as error:
        raise Transient("connection dropped", str(error)) from None


def _message(request: Request) -> bytes:
    path = urls.without_fragment(request.url).split("/", 3)[3]
    headers = Headers([("Host", urls.host(request.url)), ("Accept-Encoding", "identity")]).plus(request.headers)
    headers = headers.plus([("Connection", "close")])
    if request.body or request.method in ("POST", "PUT"):
        headers = headers.plus([("Content-Length", str(len(request.body or b"")))])
    head = f"{request.method} /{path} HTTP/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in headers)
    return head.encode(errors="replace") + b"\r\n" + (request.body or b"")


async def _read_line(reader: asyncio.StreamReader) -> bytes:
    if not (line := await reader.readline()):
        raise EOFError("before the end of the answer")
    return line.rstrip(b"\r\n")


async def _read_head(reader: asyncio.StreamReader) -> tuple[int, list[bytes]]:
    while True:
        head = await _read_line(reader) or await _read_line(reader)
        if not (status := _STATUS.match(head)):
            raise Failed("not an HTTP resource")
        while line := await _read_line(reader):
            head += line if line.startswith((b" ", b"\t")) else b"\n" + line
            if len(head) > LONGEST_HEAD or b"\0" in line:
                raise ValueError("its headers are too long, or hold a NUL")
        if int(status[1]) >= 200:
            first, *lines = head.splitlines()
            return int(status[1]), [first, *filter(_FIELD.match, lines)]


async def _read_body(reader: asyncio.StreamReader, headers: Headers, timeout: float) -> AsyncIterator[bytes]:
    is_chunked = "chunked" in ",".join(headers.all("transfer-encoding"))
    length = headers.get("content-length")
    left = 0 if is_chunked else int(length) if re.fullmatch("[0-9]{1,18}", length) else None
    while True:
        async with asyncio.timeout(timeout):
            if is_chunked and not left:
                line = await _read_line(reader) or await _read_line(reader)
                left = int(size[0], 16) if (size := re.match(rb"[\da-fA-F]+\b", line)) else None
                if left is None:
                    raise ValueError("a chunk has no size")
            piece = await reader.read(_PIECE if left is None else min(left, _PIECE))
        if not piece and left:
            raise EOFError("before the end of the answer")
        if not piece:
            return
        left = left and left - len(piece)
        yield piece


async def _decoded(body: AsyncIterator[bytes], encoding: str) -> AsyncIterator[bytes]:
    """As in a browser, an unknown encoding such as "utf-8", a wrong checksum and bytes after the stream are ignored."""
    if encoding not in ("gzip", "x-gzip"):
        if re.search("gzip|deflate|br|zstd", encoding):
            raise Undecodable(_MALFORMED, f"{encoding} was not asked for")
        async for piece in body:
            yield piece
        return
    packed = io.BytesIO()
    async for piece in body:
        packed.write(piece)
        if packed.tell() > DOCUMENT_LIMIT:
            raise Undecodable(_MALFORMED, "gzip was not asked for")
    packed.seek(0)
    with gzip.GzipFile(fileobj=packed) as file:
        yield file.read1(_PIECE)  # raises if this is no gzip at all
        with suppress(gzip.BadGzipFile):
            while piece := file.read1(_PIECE):
                yield piece
