"""What the rules for traps and walls remember of the current crawl."""

import json
from collections.abc import Iterator

from kage_py.store.database import Database


class Novelty:
    def __init__(self, database: Database, crawl: int) -> None:
        self._database = database
        if database.fact("novelty_of") != crawl:
            with database.transaction():
                database.run("DELETE FROM said")
                database.run("DELETE FROM families")
                database.set_fact("novelty_of", crawl)

    def note(self, hashes: list[int]) -> bool:
        """True if any of them is new."""
        return self._database.run("INSERT OR IGNORE INTO said SELECT value FROM json_each(?)", json.dumps(hashes)) > 0

    def has(self, mark: int) -> bool:
        return self._database.row("SELECT 1 FROM said WHERE hash = ?", mark) is not None

    def revive(self, family: str) -> None:
        self._database.run("DELETE FROM families WHERE name = ?", family)

    def wither(self, family: str) -> None:
        self._database.run("INSERT OR IGNORE INTO families VALUES (?, 0)", family)

    def count_barren(self, family: str) -> int:
        """Count one more URL if the family has withered, and return how many there were since."""
        sql = "UPDATE families SET barren = barren + 1 WHERE name = ? RETURNING barren"
        return self._database.value(sql, family) or 0


class Barriers:
    """Which entries answered with the same login, challenge or refusal."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def note(self, key: str, barrier: str) -> None:
        self._database.run("UPDATE frontier SET barrier = ? WHERE key = ?", barrier, key)

    def final(self, least: int) -> str | None:
        """One that at least so many entries met, more than got a page, and beside or after which no page came."""
        row = self._database.row(
            """SELECT barrier, count(*) AS met, min(depth), max(depth) FROM frontier
            WHERE barrier NOT NULL AND state != 'failed' GROUP BY barrier ORDER BY met DESC LIMIT 1"""
        )
        if not row or row[1] < least:
            return None
        barrier, met, first, last = row
        # The target of a redirect has the place of the entry that led there.
        pages, later = self._database.row(
            """SELECT count(*), total(depth <= ?3 AND (depth, rank) >
                (SELECT depth, min(rank) FROM frontier WHERE barrier = ?1 AND depth = ?2))
            FROM frontier WHERE state = 'saved'
            AND (depth, rank) NOT IN (SELECT depth, rank FROM frontier WHERE barrier NOT NULL)""",
            barrier,
            first,
            last,
        ) or (0, 0)
        return barrier if met > pages and not later else None

    def warn(self, sign: str, reason: str, states: tuple[str, ...]) -> None:
        """Note a warning for each entry that had this sign, and ended in one of these states."""
        self._database.run(
            """INSERT OR IGNORE INTO warnings SELECT key, ?, '' FROM frontier
            WHERE barrier LIKE ? || ' %' AND state IN (SELECT value FROM json_each(?))""",
            reason,
            sign,
            json.dumps(states),
        )

    def behind(self, barrier: str) -> Iterator[str]:
        key = ""
        while key := self._database.value(
            "SELECT key FROM frontier WHERE key > ? AND barrier = ? ORDER BY key LIMIT 1", key, barrier
        ):
            yield key
