"""Every captured exchange as WARC 1.1. The rendered pages are not in it: the server never sent them."""

import logging
import re
from collections.abc import Iterator
from http.client import responses
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import IO, Any, NamedTuple
from uuid import NAMESPACE_URL, uuid5

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from kage_py import urls
from kage_py.errors import StoreError, UsageError
from kage_py.export.archive import Exchange, exchanges, last_date
from kage_py.export.job import MirrorView
from kage_py.export.privacy import published
from kage_py.records import Headers
from kage_py.store.store import Store, state_folder

log = logging.getLogger(__name__)

SOFTWARE = f"kage {version('kage-py')}"
_OF_THE_WIRE = ("content-encoding", "transfer-encoding", "content-length")


class WarcEntry(NamedTuple):
    """An exchange as it was written, and where its response lies in the file."""

    exchange: Exchange
    payload: bytes
    digest: str
    offset: int
    length: int


def write(job: MirrorView, path: Path) -> int:
    for _ in write_records(job, path):
        pass
    return sum(1 for _ in job.pages()) - note_unarchived(job)


def state_of(job: MirrorView) -> Store:
    if not job.store or not last_date(job.store):
        raise StoreError(
            f"warc and wacz are made from the server's answers in {state_folder(job.mirror)}"
            ", which is missing or read-only; clone the site again, or use --format zim, zip or jsonl"
        )
    return job.store


def note_unarchived(job: MirrorView) -> int:
    """Returns how many pages only a manifest told the state of."""
    missing = sum(not is_asset and file.endswith(".html") for file, is_asset, _ in state_of(job).files.inherited())
    if missing:
        log.warning("left out %d of the pages, which only the mirror has; clone again to capture them", missing)
    return missing


def write_records(job: MirrorView, path: Path) -> Iterator[WarcEntry]:
    store = state_of(job)
    if job.is_private and not job.options.include_private:
        raise UsageError(
            "the crawl was logged in, so the server's raw answers can hold tokens; add --include-private to pack "
            "them all the same, or use --format zim, zip or jsonl"
        )
    with path.open("wb") as file:
        records = _Records(file, compress=path.suffix != ".warc")
        records.write_info(job)
        for exchange in exchanges(store):
            if not exchange.response.url.startswith("ftp:"):
                yield records.write_exchange(*published(exchange, job.is_private))
            elif (exchange.method, exchange.response.status) == ("GET", 200):
                yield records.write_transfer(published(exchange, job.is_private)[0])


class _Records:
    def __init__(self, file: IO[bytes], compress: bool) -> None:
        self._file = file
        self._writer = WARCWriter(file, gzip=compress, warc_version="1.1")
        self._info: dict[str, str] = {}

    def write_info(self, job: MirrorView) -> None:
        fields = {"software": SOFTWARE, "format": "WARC File Format 1.1", "isPartOf": job.site}
        fields |= {"title": job.title, "description": job.description}
        text = "".join(f"{name}: {value}\r\n" for name, value in fields.items()).encode()
        record = self._write("warcinfo", "", job.captured.isoformat(timespec="milliseconds"), BytesIO(text), len(text))
        self._info = {"WARC-Warcinfo-ID": record.get_header("WARC-Record-ID")}

    def write_exchange(self, exchange: Exchange, payload: bytes) -> WarcEntry:
        url, body, offset = exchange.response.url, exchange.response.body, self._file.tell()
        with body.checked_path().open("rb") as stream:
            response = self._write("response", url, exchange.date, stream, body.size, _response_head(exchange))
        capture = WarcEntry(
            exchange, payload, response.get_header("WARC-Payload-Digest"), offset, self._file.tell() - offset
        )
        pair = {"WARC-Concurrent-To": response.get_header("WARC-Record-ID")}
        self._write(
            "request", url, exchange.date, BytesIO(payload), len(payload), _request_head(exchange, payload), pair
        )
        return capture

    def write_transfer(self, exchange: Exchange) -> WarcEntry:
        """FTP has no headers, and the page for a folder is kage's version of its listing."""
        answer, offset = exchange.response, self._file.tell()
        kind = "conversion" if answer.url.endswith("/") else "resource"
        with answer.body.checked_path().open("rb") as stream:
            typed = {"Content-Type": answer.headers.get("content-type")}
            record = self._write(kind, answer.url, exchange.date, stream, answer.body.size, None, typed)
        return WarcEntry(exchange, b"", record.get_header("WARC-Payload-Digest"), offset, self._file.tell() - offset)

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


class _Head(StatusAndHeaders):  # type: ignore[misc]
    def to_ascii_bytes(self, filter_func: object = None) -> bytes:
        """warcio would escape UTF-8, as in the name of a download, into something that the server did not send."""
        return bytes(self.to_bytes())


def _response_head(exchange: Exchange) -> _Head:
    """The body is stored decoded. The fields that said otherwise are kept under other names."""
    answer = exchange.response
    fields = answer.headers
    if exchange.method != "HEAD" and answer.status not in (204, 304):
        true = ("content-length", str(answer.body.size))
        fields = Headers(
            (f"X-Orig-{name}" if name.lower() in _OF_THE_WIRE and (name.lower(), value) != true else name, value)
            for name, value in fields
        )
        fields = fields if fields.get(true[0]) else fields.plus([("Content-Length", true[1])])
    protocol, _, reason = (*exchange.status_line.split(None, 2), "", "")[:3]
    status = f"{answer.status} {reason or responses.get(answer.status, 'Unknown')}"
    return _Head(status, list(fields), protocol if re.fullmatch(r"HTTP/1\.[01]", protocol) else "HTTP/1.1")


def _request_head(exchange: Exchange, payload: bytes) -> _Head:
    url = exchange.response.url
    length = [("Content-Length", str(len(payload)))] if payload else []
    fields = [("Host", urls.host(url)), *exchange.request_headers, *length]
    return _Head(f"{exchange.method} {url.removeprefix(urls.origin(url))} HTTP/1.1", fields, is_http_request=True)
