"""Reads the exchanges back, for web archives."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kage_py import urls
from kage_py.records import Headers, Response
from kage_py.store.store import Store

_COLUMNS = "date, method, url, request_headers, request_body, status, status_line, headers, body, size"


@dataclass(frozen=True, slots=True)
class Exchange:
    date: str
    method: str
    request_headers: Headers
    request_body: Path | None
    status_line: str
    response: Response


def exchanges(store: Store, *, only_with_request_body: bool = False) -> Iterator[Exchange]:
    """In the order of their capture."""
    condition = "WHERE request_body IS NOT NULL" if only_with_request_body else ""
    for row in store.database.rows(f"SELECT {_COLUMNS} FROM exchanges {condition} ORDER BY id"):
        date, method, url, sent, payload, status, status_line, headers, digest, size = row
        response = Response(url, status, _headers(headers), store.bodies.get(digest, size))
        request_body = store.bodies.get(payload).checked_path() if payload else None
        yield Exchange(date, method, _headers(sent), request_body, status_line, response)


def last_date(store: Store) -> str | None:
    date: str | None = store.database.value("SELECT max(date) FROM exchanges")
    return date


def page_visit(store: Store, file: str) -> tuple[str, str] | None:
    """The URL at which replay finds the page in this file, and when it was last fetched."""
    key = store.database.value("SELECT key FROM plan WHERE file = ?", file)
    if not key or not (page := store.resources.get(key, is_asset=False)):
        return None
    linked = store.database.value("SELECT url FROM frontier WHERE key = ?", key) or key
    sql = "SELECT max(date) FROM exchanges WHERE url = ? AND method = 'GET' AND status < 400"
    for url in map(urls.without_fragment, (linked, key, page.base)):
        if date := store.database.value(sql, url):
            return url + (f"#{route}" if (route := urls.route(key)) else ""), date
    return key, last_date(store) or ""  # a script moved here, with no request


def _headers(stored: str) -> Headers:
    return Headers(map(tuple, json.loads(stored)))
