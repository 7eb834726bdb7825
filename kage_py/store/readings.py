"""Finds pages that used to read differently and now read the same."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kage_py.store.database import Database

_SHARED = "SELECT prose FROM readings WHERE is_new GROUP BY prose HAVING count(*) > 1"
# Pages may always have differed by numbers alone, so each digest is compared with its own earlier value.
_NEWLY_ALIKE = """SELECT key FROM readings WHERE is_new AND {0} IN (
    SELECT now.{0} FROM readings AS now JOIN readings AS was ON was.is_new = 0 AND was.key = now.key
    WHERE now.is_new GROUP BY now.{0} HAVING 2 * count(DISTINCT was.{0}) > max(count(*), 2))"""


class Reading(NamedTuple):
    """Digests of what a page shows."""

    exact: str
    rough: str  # without what an error page says about the request: its path, a time, an id
    prose: str  # without any number or path


class Readings:
    def __init__(self, database: Database) -> None:
        self._database = database
        database.run("DROP TABLE IF EXISTS temp.readings")
        database.run("CREATE TEMP TABLE readings (is_new, key, exact, rough, prose, PRIMARY KEY (is_new, key))")

    def add(self, readings: Iterable[tuple[str, Reading]], *, is_new: bool) -> None:
        rows = ((is_new, key, *reading) for key, reading in readings)
        self._database.run_many("INSERT INTO readings VALUES (?, ?, ?, ?, ?)", rows)

    def now_alike(self) -> Iterator[str]:
        sql = f"SELECT key FROM readings WHERE is_new AND prose IN ({_SHARED}) ORDER BY prose"
        return (key for (key,) in self._database.rows(sql))

    def newly_alike(self) -> dict[str, bool]:
        """Needs the old readings of all that are `now_alike`. False for those that only `prose` shows to be alike."""
        found: dict[str, bool] = {}
        for digest in reversed(Reading._fields):
            found |= {key: digest != "prose" for (key,) in self._database.rows(_NEWLY_ALIKE.format(digest))}
        return found
