"""Every recorded exchange as WARC 1.1. The rendered pages are not in it, because the server never sent them.

An anonymous crawl sends only what the site gave it, and replay needs that unchanged. What a logged-in crawl sends may
come from the user's cookies, storage or password, so its URLs and request bodies are archived without their secrets.
"""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from http.client import responses
from io import BytesIO
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import quote
from uuid import NAMESPACE_URL, uuid5

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from kage_py import urls
from kage_py.credentials import SENT_PASSWORD
from kage_py.errors import StoreError, UsageError
from kage_py.export.view import SOFTWARE, MirrorView
from kage_py.records import Headers, Response
from kage_py.store.exchanges import load_headers
from kage_py.store.store import state_folder

log = logging.getLogger(__name__)

_WIRE_HEADERS = ("content-encoding", "transfer-encoding", "content-length")
# Only these request headers are archived. Any other may hold a login under a name of the site's choosing.
_HARMLESS_HEADERS = ("accept", "accept-language", "content-type", "origin", "range", "referer", "user-agent")


def write(view: MirrorView, path: Path) -> int:
    crawl = RecordedCrawl(view)
    for _ in write_records(view, crawl, path):
        pass
    return view.page_count - crawl.warn_of_missing_pages()


@dataclass(frozen=True, slots=True)
class Exchange:
    date: str
    method: str
    request_headers: Headers
    request_body: bytes
    status_line: str
    response: Response


class RecordedCrawl:
    """The exchanges in a mirror's state, as an archive may show them. Raises a KageError if they cannot be packed."""

    def __init__(self, view: MirrorView) -> None:
        if not view.store or not view.last_exchange_date:
            raise StoreError(
                f"warc and wacz are made from the server's answers in {state_folder(view.folder)}"
                ", which is missing or cannot be read; clone the site again, or use --format zim, zip or jsonl"
            )
        self._store = view.store
        self._last_date = view.last_exchange_date
        self._is_private = self._has_secrets()
        if self._is_private and not view.options.include_private:
            raise UsageError(
                "the crawl was logged in, so the server's raw answers can hold tokens; add --include-private to pack "
                "them all the same, or use --format zim, zip or jsonl"
            )

    def _has_secrets(self) -> bool:
        """Whether the crawl was given a login, started at a URL with a token, or sent a password."""
        state = self._store.state
        if state.has_login or any(urls.without_secrets(seed) != seed for seed in state.seeds):
            return True
        return any(SENT_PASSWORD.search(each.request_body) for each in self._read("WHERE request_body IS NOT NULL"))

    def exchanges(self) -> Iterator[Exchange]:
        """In the order in which they were recorded."""
        return (_public(exchange, self._is_private) for exchange in self._read())

    def _read(self, condition: str = "") -> Iterator[Exchange]:
        bodies = self._store.bodies
        for date, method, url, sent, payload, status, status_line, headers, digest, size in self._store.database.rows(
            f"""SELECT date, method, url, request_headers, request_body, status, status_line, headers, body, size
            FROM exchanges {condition} ORDER BY id"""
        ):
            response = Response(url, status, load_headers(headers), bodies.get(digest, size))
            request_body = bodies.get(payload).checked_path().read_bytes() if payload else b""
            yield Exchange(date, method, load_headers(sent), request_body, status_line, response)

    def page_visit(self, file: str) -> tuple[str, str] | None:
        """The URL at which replay finds the page in this file, and when it was last fetched."""
        database = self._store.database
        key = database.value("SELECT key FROM plan WHERE file = ?", file)
        if not key or not (page := self._store.resources.get(key, is_asset=False)):
            return None
        linked = database.value("SELECT url FROM frontier WHERE key = ?", key) or key
        sql = "SELECT max(date) FROM exchanges WHERE url = ? AND method = 'GET' AND status < 400"
        for url in map(urls.without_fragment, (linked, key, page.base)):
            if date := database.value(sql, url):
                return self._public_url(url + (f"#{route}" if (route := urls.route(key)) else "")), date
        return self._public_url(key), self._last_date  # a script navigated here without a request

    def _public_url(self, url: str) -> str:
        return urls.without_secrets(url) if self._is_private else url

    def warn_of_missing_pages(self) -> int:
        """Pages inherited from a mirror without state have no exchanges. Returns how many there are."""
        missing = sum(not is_asset and file.endswith(".html") for file, is_asset, _ in self._store.files.inherited())
        if missing:
            log.warning("left out %d of the pages, which only the mirror has; clone again to capture them", missing)
        return missing


class WarcEntry(NamedTuple):
    """An exchange as it was written, and where its response lies in the file."""

    exchange: Exchange
    digest: str
    offset: int
    length: int


def write_records(view: MirrorView, crawl: RecordedCrawl, path: Path) -> Iterator[WarcEntry]:
    with path.open("wb") as file:
        records = _RecordWriter(file, compress=path.suffix != ".warc")
        records.write_info(view)
        for exchange in crawl.exchanges():
            if not exchange.response.url.startswith("ftp:"):
                yield records.write_exchange(exchange)
            elif (exchange.method, exchange.response.status) == ("GET", 200):
                yield records.write_ftp_transfer(exchange)


class _RecordWriter:
    def __init__(self, file: IO[bytes], compress: bool) -> None:
        self._file = file
        self._writer = WARCWriter(file, gzip=compress, warc_version="1.1")
        self._info: dict[str, str] = {}

    def write_info(self, view: MirrorView) -> None:
        fields = {"software": SOFTWARE, "format": "WARC File Format 1.1", "isPartOf": view.site}
        fields |= {"title": view.title, "description": view.description}
        text = "".join(f"{name}: {value}\r\n" for name, value in fields.items()).encode()
        record = self._write("warcinfo", "", view.captured.isoformat(timespec="milliseconds"), BytesIO(text), len(text))
        self._info = {"WARC-Warcinfo-ID": record.get_header("WARC-Record-ID")}

    def write_exchange(self, exchange: Exchange) -> WarcEntry:
        url, body, offset = exchange.response.url, exchange.response.body, self._file.tell()
        with body.checked_path().open("rb") as stream:
            response = self._write("response", url, exchange.date, stream, body.size, _response_head(exchange))
        entry = WarcEntry(exchange, response.get_header("WARC-Payload-Digest"), offset, self._file.tell() - offset)
        sent, pair = exchange.request_body, {"WARC-Concurrent-To": response.get_header("WARC-Record-ID")}
        self._write("request", url, exchange.date, BytesIO(sent), len(sent), _request_head(exchange), pair)
        return entry

    def write_ftp_transfer(self, exchange: Exchange) -> WarcEntry:
        """FTP has no headers, and the page for a folder is kage's version of its listing."""
        response, offset = exchange.response, self._file.tell()
        kind = "conversion" if response.url.endswith("/") else "resource"
        with response.body.checked_path().open("rb") as stream:
            typed = {"Content-Type": response.headers.get("content-type")}
            record = self._write(kind, response.url, exchange.date, stream, response.body.size, None, typed)
        return WarcEntry(exchange, record.get_header("WARC-Payload-Digest"), offset, self._file.tell() - offset)

    def _write(
        self, kind: str, url: str, date: str, body: IO[bytes], size: int, head: Any = None, more: Any = None
    ) -> Any:
        """Returns the record's WARC fields. Its id follows from its place and date, so it is the same each time."""
        identity = uuid5(NAMESPACE_URL, f"{url} {date} {self._file.tell()} {self._info}").urn
        fields = {"WARC-Type": kind, "WARC-Record-ID": f"<{identity}>", "WARC-Date": date.replace("+00:00", "Z")}
        record = self._writer.create_warc_record(
            url, kind, body, size, warc_headers_dict=fields | self._info | (more or {}), http_headers=head
        )
        self._writer.write_record(record)
        return record.rec_headers


class _HttpHead(StatusAndHeaders):  # type: ignore[misc]
    def to_ascii_bytes(self, filter_func: object = None) -> bytes:
        """warcio would escape UTF-8, as in the name of a download, into something that the server did not send."""
        return bytes(self.to_bytes())


def _response_head(exchange: Exchange) -> _HttpHead:
    """The body is stored decoded, so the headers that describe its encoding on the wire get an X-Orig- prefix."""
    response = exchange.response
    fields = response.headers
    if exchange.method != "HEAD" and response.status not in (204, 304):
        length = ("content-length", str(response.body.size))
        fields = Headers(
            (f"X-Orig-{name}" if name.lower() in _WIRE_HEADERS and (name.lower(), value) != length else name, value)
            for name, value in fields
        )
        fields = fields if fields.get(length[0]) else fields.plus([("Content-Length", length[1])])
    protocol, _, reason = (*exchange.status_line.split(None, 2), "", "")[:3]
    status = f"{response.status} {reason or responses.get(response.status, 'Unknown')}"
    return _HttpHead(status, list(fields), protocol if re.fullmatch(r"HTTP/1\.[01]", protocol) else "HTTP/1.1")


def _request_head(exchange: Exchange) -> _HttpHead:
    url, payload = exchange.response.url, exchange.request_body
    length = [("Content-Length", str(len(payload)))] if payload else []
    fields = [("Host", urls.host(url)), *exchange.request_headers, *length]
    return _HttpHead(f"{exchange.method} {url.removeprefix(urls.origin(url))} HTTP/1.1", fields, is_http_request=True)


def _public(exchange: Exchange, is_private: bool) -> Exchange:
    sent = Headers(field for field in exchange.request_headers if field[0].lower() in _HARMLESS_HEADERS)
    if not is_private:
        return replace(exchange, request_headers=sent)
    response = exchange.response
    return replace(
        exchange,
        request_headers=_scrubbed(sent),
        request_body=_redacted(exchange.request_body, sent.mime),
        response=replace(response, url=urls.without_secrets(response.url), headers=_scrubbed(response.headers)),
    )


def _scrubbed(headers: Headers) -> Headers:
    """Remove secrets from URLs in any header. Those in Location, Link and Refresh may be relative."""
    address = re.compile(r"[^\s<>\"]*[?#][^\s<>\"]+")
    return Headers((name, address.sub(lambda url: urls.without_secrets(url[0]), value)) for name, value in headers)


def _redacted(body: bytes, mime: str) -> bytes:
    """A form or JSON body without its secrets. Any other body is left out, as it cannot be checked."""
    kept = b""
    with suppress(ValueError, RecursionError):
        if mime == "application/x-www-form-urlencoded" and not body.startswith((b"{", b"[")):
            kept = urls.without_secrets(f"?{body.decode()}").removeprefix("?").encode()
        else:
            parsed = json.loads(body)
            cleaned = _without_secrets(parsed)
            kept = body if cleaned == parsed else json.dumps(cleaned, separators=(",", ":")).encode()
    return b"" if SENT_PASSWORD.search(kept) else kept


def _without_secrets(value: object, name: str = "") -> object:
    if isinstance(value, dict):
        return {key: _without_secrets(each, key) for key, each in value.items()}
    if isinstance(value, list):
        return [_without_secrets(each, name) for each in value]
    pair = f"?{quote(name)}={quote(str(value), safe='')}"
    return value if value is None or isinstance(value, bool) or urls.without_secrets(pair) == pair else ""
