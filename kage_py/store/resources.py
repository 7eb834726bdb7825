"""The last good copy of each page, file and asset, and what each one needs."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kage_py import urls
from kage_py.records import HTML_TYPES, Kind, Resource
from kage_py.records.crawl import origins_of
from kage_py.store.bodies import Bodies
from kage_py.store.database import Database
from kage_py.store.state import THIS_CRAWL

LONGEST_ALIAS_CHAIN = 40
_MOST_OWNERS = 200  # a widget's picture may be in a frame of every page
HAS_COPY = """(EXISTS (SELECT 1 FROM resources WHERE is_asset = 0 AND key = aliases.key)
    OR EXISTS (SELECT 1 FROM inherited WHERE is_asset = 0 AND key = aliases.key))"""
_EVERYTHING = """SELECT kind, key FROM resources UNION ALL SELECT json_extract(entry, '$.kind'), key FROM inherited
    WHERE NOT EXISTS (SELECT 1 FROM resources WHERE is_asset = inherited.is_asset AND key = inherited.key)"""


class Condition(NamedTuple):
    kind: str
    flaws: list[str]


class Resources:
    def __init__(self, database: Database, bodies: Bodies) -> None:
        self._database = database
        self._bodies = bodies

    def put(self, resource: Resource, needs: Iterable[str], traits: Iterable[str], whole: bool = True) -> None:
        identity = (resource.kind is Kind.ASSET, resource.key)
        if resource.mime in ("text/html", "text/css"):
            self._database.run(
                """INSERT OR IGNORE INTO earlier
                SELECT *, (SELECT json_group_array(asset) FROM needs WHERE is_asset = ?1 AND owner = ?2)
                FROM resources WHERE is_asset = ?1 AND key = ?2""",
                *identity,
            )
        self._database.run(
            f"REPLACE INTO resources VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, {THIS_CRAWL})",
            *identity,
            resource.kind,
            resource.base,
            resource.mime,
            resource.body.digest,
            resource.body.size,
            resource.encoding,
            " ".join(sorted(traits)),
            whole,
            resource.offered_name,
            json.dumps(resource.flaws),
        )
        listed = (*identity, json.dumps(list(needs)))  # in an update most rows stay, and are not written again
        self._database.run(
            "DELETE FROM needs WHERE is_asset = ? AND owner = ? AND asset NOT IN (SELECT value FROM json_each(?))",
            *listed,
        )
        self._database.run("INSERT OR IGNORE INTO needs SELECT ?, ?, value FROM json_each(?)", *listed)
        if resource.kind is not Kind.ASSET:
            self._database.run("DELETE FROM aliases WHERE key = ?", resource.key)

    def get(self, key: str, *, is_asset: bool) -> Resource | None:
        row = self._database.row(
            """SELECT kind, base, mime, body, size, encoding, offered_name, flaws FROM resources
            WHERE is_asset = ? AND key = ?""",
            is_asset,
            key,
        )
        if not row:
            return None
        kind, base, mime, digest, size, encoding, offered_name, flaws = row
        body = self._bodies.get(digest, size)
        return Resource(Kind(kind), key, base, mime, body, encoding, offered_name, tuple(json.loads(flaws)))

    def condition(self, key: str, *, is_asset: bool) -> Condition | None:
        """The kind and flaws of the copy that we have, if only in the mirror."""
        row = self._database.row(
            """SELECT kind, flaws FROM resources WHERE is_asset = ?1 AND key = ?2
            UNION ALL SELECT json_extract(entry, '$.kind'), iif(json_type(entry, '$.flaws') = 'array',
                json_extract(entry, '$.flaws'), '[]')
            FROM inherited WHERE is_asset = ?1 AND key = without_secrets(?2)""",
            is_asset,
            key,
        )
        return Condition(row[0], json.loads(row[1])) if row else None

    def is_empty(self) -> bool:
        return self._database.row("SELECT 1 FROM resources UNION ALL SELECT 1 FROM inherited LIMIT 1") is None

    def has_whole_page(self, key: str) -> bool:
        whole = self._database.value("SELECT whole FROM resources WHERE is_asset = 0 AND key = ?", key)
        inherited = "SELECT 1 FROM inherited WHERE is_asset = 0 AND key = without_secrets(?)"
        return bool(self._database.value(inherited, key) if whole is None else whole)

    def is_missing(self, key: str) -> bool:
        """Whether the site said, when last asked, that there is no such asset."""
        return self._database.row("SELECT 1 FROM missing WHERE key = ?", key) is not None

    def needs(self, key: str, *, is_asset: bool) -> list[str]:
        rows = self._database.rows("SELECT asset FROM needs WHERE is_asset = ? AND owner = ?", is_asset, key)
        return [asset for (asset,) in rows]

    def alias(self, key: str, target: str, anchor: str, permanent: bool) -> None:
        """Links to `key` lead to `target`, unless `key` has a copy of its own."""
        self._database.run("REPLACE INTO aliases VALUES (?, ?, ?, ?)", key, target, anchor, permanent)

    def drop(self, key: str, *, is_asset: bool = False) -> None:
        self._database.run("DELETE FROM resources WHERE is_asset = ? AND key = ?", is_asset, key)
        self._database.run("DELETE FROM needs WHERE is_asset = ? AND owner = ?", is_asset, key)

    def follow(self, key: str) -> tuple[str, str]:
        """The key that `key` finally leads to, and the anchor that the way there named."""
        anchor = ""
        for _ in range(LONGEST_ALIAS_CHAIN):
            if not (
                row := self._database.row(f"SELECT target, anchor FROM aliases WHERE key = ? AND NOT {HAS_COPY}", key)
            ):
                break
            key, anchor = row[0], row[1] or anchor
        return key, anchor

    def traits(self) -> frozenset[str]:
        rows = self._database.rows("SELECT DISTINCT traits FROM resources")
        return frozenset(trait for (traits,) in rows for trait in traits.split())

    def drop_unneeded_assets(self) -> None:
        reached = """WITH RECURSIVE reached (key) AS (
                SELECT asset FROM needs WHERE is_asset = 0 UNION SELECT key FROM inherited WHERE is_asset = 1
                UNION SELECT asset FROM needs JOIN reached ON is_asset = 1 AND owner = key)"""
        unneeded = "FROM resources WHERE is_asset = 1 AND key NOT IN reached"
        self._database.run(
            f"{reached} DELETE FROM exchanges WHERE crawl < {THIS_CRAWL} AND url IN (SELECT base {unneeded})"
        )
        self._database.run(f"{reached} DELETE {unneeded}")
        self._database.run(
            "DELETE FROM needs WHERE is_asset = 1 AND owner NOT IN (SELECT key FROM resources WHERE is_asset = 1)"
        )

    def totals(self) -> tuple[int, int, int]:
        """How many pages, linked files and assets there are."""
        counts: dict[str, int] = dict(self._database.rows(f"SELECT kind, count(*) FROM ({_EVERYTHING}) GROUP BY kind"))
        return counts.get(Kind.PAGE, 0), counts.get(Kind.FILE, 0), counts.get(Kind.ASSET, 0)

    def all_pages(self) -> Iterator[str]:
        return self._keys(f"SELECT key FROM ({_EVERYTHING}) WHERE kind = 'page'")

    def fresh_pages(self) -> Iterator[str]:
        return self._keys(f"SELECT key FROM resources WHERE is_asset = 0 AND kind = 'page' AND crawl = {THIS_CRAWL}")

    def latest_pages(self, number: int) -> list[str]:
        sql = "SELECT key FROM frontier WHERE state = 'saved' ORDER BY depth DESC, rank DESC LIMIT ?"
        return list(self._keys(sql, number))

    def with_frames(self, page: Resource) -> list[Resource]:
        keys = self._keys(
            """WITH RECURSIVE shown (is_asset, key) AS (SELECT 0, ? UNION SELECT 1, asset FROM shown
                JOIN needs ON needs.is_asset = shown.is_asset AND owner = shown.key
                JOIN resources ON resources.is_asset = 1 AND resources.key = asset AND mime = 'text/html')
            SELECT key FROM shown WHERE is_asset""",
            page.key,
        )
        frames = (self.get(key, is_asset=True) for key in list(keys))
        return [page, *filter(None, frames)] if page.kind is Kind.PAGE else []

    def users(self, asset: str) -> Iterator[str]:
        """The pages and stylesheets that name an asset. What a page made stands for that page."""
        return self._keys(
            """WITH RECURSIVE named (key) AS (SELECT owner FROM needs WHERE asset = ?
                UNION SELECT owner FROM needs JOIN named ON asset = key AND key LIKE 'kage:%')
            SELECT key FROM named WHERE key NOT LIKE 'kage:%'""",
            asset,
        )

    def aliases_of(self, key: str) -> Iterator[str]:
        return self._keys(
            """WITH RECURSIVE ways (key) AS (
                SELECT ? UNION SELECT aliases.key FROM aliases, ways WHERE target = ways.key)
            SELECT key FROM ways""",
            key,
        )

    def _keys(self, sql: str, *values: object) -> Iterator[str]:
        return (key for (key,) in self._database.rows(sql, *values))

    def embeddings(self, asset: str) -> Iterator[tuple[str, ...]]:
        """For each way from a page to the asset, the origins of the page and of the frames on it."""
        seen = {asset}

        def above(key: str) -> Iterator[tuple[str, ...]]:
            owners = self._database.rows(
                """SELECT is_asset, owner, mime, base FROM needs JOIN resources USING (is_asset)
                WHERE asset = ? AND key = owner""",
                key,
            )
            for is_asset, owner, mime, base in owners:
                if not is_asset:
                    yield origins_of(urls.without_fragment(owner))
                elif owner not in seen and len(seen) < _MOST_OWNERS:
                    seen.add(owner)
                    own = origins_of(base)[-1:] if mime in HTML_TYPES else ()
                    yield from ((*frames, *own) for frames in above(owner))

        return above(asset)

    def check_bodies(self) -> None:
        """Raise unless every page, file and asset is intact."""
        for digest, size in self._database.rows("SELECT DISTINCT body, size FROM resources"):
            self._bodies.get(digest, size).checked_path()
