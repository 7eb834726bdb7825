"""Every request and its answer, whole enough to derive a WARC from."""

import json
from datetime import UTC, datetime
from typing import NamedTuple

from kage_py import urls
from kage_py.credentials import is_credential_header
from kage_py.records import Body, Headers, Request, Resource, Response
from kage_py.store.bodies import Bodies
from kage_py.store.database import Database
from kage_py.store.state import COMPARABLE_SINCE


def _stored(headers: Headers) -> str:
    return json.dumps([field for field in headers if not is_credential_header(field[0])])


def load_headers(headers: str) -> Headers:
    return Headers(map(tuple, json.loads(headers)))


class Earlier(NamedTuple):
    id: int
    sent: Headers
    response: Response


class Exchanges:
    def __init__(self, database: Database, bodies: Bodies) -> None:
        self._database = database
        self._bodies = bodies

    def add(
        self, request: Request, status_line: str, response: Response, crawl: int, shared: bool, revalidates: bool
    ) -> None:
        """`shared` lets the rest of this crawl reuse the answer, and `revalidates` lets a later one."""
        self._database.run(
            "INSERT INTO exchanges VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?11, ?13)",
            datetime.now(UTC).isoformat(timespec="milliseconds"),
            request.method,
            request.url,
            _stored(request.headers),
            self._bodies.put(request.body).digest if request.body else None,
            response.status,
            status_line.encode(errors="replace").decode(),
            _stored(response.headers),
            response.body.digest,
            response.body.size,
            crawl,
            shared,
            # Without its cookie or token, which we do not keep, it would not be the same answer.
            revalidates and not any(is_credential_header(name) for name, _ in response.headers),
        )

    def earlier(self, url: str, unasked: bool = False) -> Earlier | None:
        """The last answer for `url`, if the server may be asked whether it still holds, or is to stay `unasked`."""
        row = self._database.row(
            f"""SELECT iif(?2, method = 'GET' AND status IN (200, 301, 308, 404, 410), revalidates),
            id, request_headers, status, headers, body, size FROM exchanges
            WHERE url = ?1 AND crawl >= {COMPARABLE_SINCE}
            AND status < 500 ORDER BY crawl DESC, id DESC LIMIT 1""",
            url,
            unasked,
        )
        if not row or not row[0]:
            return None
        _, number, sent, status, headers, digest, size = row
        body = self._bodies.get(digest, size)
        is_intact = body.path.is_file() and body.path.stat().st_size == size
        return (
            Earlier(number, load_headers(sent), Response(url, status, load_headers(headers), body))
            if is_intact
            else None
        )

    def confirm(self, earlier: Earlier, crawl: int, shared: bool) -> None:
        """A 304 is not recorded. The whole exchange that it vouches for becomes one of this crawl."""
        sql = "UPDATE exchanges SET shared = ?1 OR (shared AND crawl = ?2), crawl = ?2 WHERE id = ?3"
        self._database.run(sql, shared, crawl, earlier.id)

    def shared(self, url: str, crawl: int) -> Response | None:
        row = self._database.row(
            "SELECT status, headers, body, size FROM exchanges WHERE url = ? AND crawl = ? AND shared LIMIT 1",
            url,
            crawl,
        )
        if not row:
            return None
        status, headers, digest, size = row
        return Response(url, status, load_headers(headers), self._bodies.get(digest, size))

    def earlier_bodies(self, url: str, crawl: int) -> list[Body]:
        """Of the good answers to a GET that crawls before this one got."""
        sql = (
            "SELECT DISTINCT body, size FROM exchanges WHERE url = ? AND crawl < ? AND method = 'GET' AND status = 200"
        )
        return [self._bodies.get(*row) for row in self._database.rows(f"{sql} LIMIT 4", url, crawl)]

    def largest_earlier(self, url: str, crawl: int) -> int | None:
        """The size of the largest good answer at this path, whatever the query, in the crawls before this one."""
        size: int | None = self._database.value(
            """SELECT max(size) FROM exchanges WHERE (url = ?1 OR (url >= ?1 || '?' AND url < ?1 || '@'))
            AND first_crawl < ?2 AND status < 300""",
            url.partition("?")[0],
            crawl,
        )
        return size

    def drop_superseded(self) -> None:
        """Keep, for each URL, the exchanges of the last crawl with a useful answer, and those of a kept page."""
        self._database.run(
            """DELETE FROM exchanges WHERE EXISTS (SELECT 1 FROM exchanges AS newer WHERE newer.url = exchanges.url
            AND newer.crawl > exchanges.crawl AND newer.status != 304
            AND (newer.status < 400 OR exchanges.status >= 400))
            AND NOT EXISTS (SELECT 1 FROM resources WHERE is_asset = 0 AND key = exchanges.url
                AND resources.crawl BETWEEN exchanges.first_crawl AND exchanges.crawl)"""
        )


def received(database: Database, page: Resource) -> datetime | None:
    """When its source last came in full. One that has no request of its own takes the time of the last of all."""
    date = database.value(
        """SELECT coalesce((SELECT max(date) FROM exchanges WHERE url IN (?, ?) AND status = 200),
        (SELECT date FROM exchanges ORDER BY id DESC LIMIT 1))""",
        urls.without_fragment(page.key),
        urls.without_fragment(page.base),
    )
    return datetime.fromisoformat(date) if date else None
