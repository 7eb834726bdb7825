"""What the current crawl has learned about pages and their views. guards/views/ gives it meaning."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from kage_py.records import Entry
from kage_py.store.database import Database


class Tally(NamedTuple):
    looks: int = 0
    finds: int = 0


class Original(NamedTuple):
    """The first saved page that had some hash."""

    key: str
    note: int


class Evidence:
    """All of it is part of the caller's transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def clear(self) -> None:
        for table in ("shown", "originals", "offers", "tallies", "blanks"):
            self._database.run(f"DELETE FROM {table}")

    def add(self, hashes: Iterable[int]) -> int:
        """Returns how many of them are new."""
        return self._database.run("INSERT OR IGNORE INTO shown SELECT value FROM json_each(?)", json.dumps([*hashes]))

    def has(self, hash: int) -> bool:
        return self._database.row("SELECT 1 FROM shown WHERE hash = ?", hash) is not None

    def tally(self, name: str) -> Tally:
        return Tally(*self._database.row("SELECT looks, finds FROM tallies WHERE name = ?", name) or ())

    def count(self, name: str, looks: int = 0, finds: int = 0) -> None:
        sql = "INSERT INTO tallies VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET looks = looks + ?2, finds = finds + ?3"
        self._database.run(sql, name, looks, finds)

    def original(self, hash: int) -> Original | None:
        sql = "SELECT key, note FROM originals JOIN frontier USING (key) WHERE hash = ? AND state = 'saved'"
        return Original(*row) if (row := self._database.row(sql, hash)) else None

    def set_original(self, hash: int, key: str, note: int = 0) -> None:
        self._database.run("REPLACE INTO originals VALUES (?, ?, ?)", hash, key, note)

    def forget_original(self, key: str) -> None:
        self._database.run("DELETE FROM originals WHERE key = ?", key)

    def offers(self, key: str) -> list[int]:
        return list(json.loads(self._database.value("SELECT hashes FROM offers WHERE key = ?", key) or "[]"))

    def set_offers(self, key: str, hashes: list[int]) -> None:
        self._database.run("REPLACE INTO offers VALUES (?, ?)", key, json.dumps(hashes))

    def add_blank(self, key: str) -> None:
        self._database.run("INSERT OR IGNORE INTO blanks VALUES (?)", key)

    def keep_way_to(self, key: str) -> None:
        """This page no longer counts as blank, nor do those that led to it or stand in for it."""
        if not self._database.row("SELECT 1 FROM blanks WHERE key = ?", key):
            return
        self._database.run(
            """WITH RECURSIVE way (key) AS (SELECT ?
                UNION SELECT referrer FROM way JOIN blanks USING (key) JOIN frontier USING (key)
                UNION SELECT target FROM way JOIN blanks USING (key) JOIN aliases USING (key))
            DELETE FROM blanks WHERE key IN way""",
            key,
        )

    def saved_blanks(self) -> list[Entry]:
        """Each comes after the page that led to it."""
        sql = """SELECT key, url, depth, rank, referrer FROM blanks JOIN frontier USING (key)
            WHERE state = 'saved' ORDER BY depth, rank"""
        return [Entry(*row) for row in self._database.rows(sql)]
