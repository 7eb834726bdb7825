"""What the current crawl has learned about pages and their views. guards/views/ gives it meaning."""

import json
from collections.abc import Iterable
from typing import NamedTuple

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
        for table in ("shown", "originals", "offers", "tallies"):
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
