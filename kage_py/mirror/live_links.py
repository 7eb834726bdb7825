"""Counts the links of a mirror that lead to the site itself, in a temporary table so that memory stays bounded."""

from collections import Counter
from collections.abc import Iterable, Iterator

from kage_py.store.database import Database


class LiveLinkCounter:
    def __init__(self, database: Database) -> None:
        self._database = database
        database.run("DROP TABLE IF EXISTS temp.live_links")
        database.run("CREATE TEMP TABLE live_links (key TEXT PRIMARY KEY, links INTEGER) WITHOUT ROWID")

    def add(self, keys: Iterable[str]) -> None:
        """`keys` has a crawl key once for each page that links to it."""
        if counts := Counter(keys):
            with self._database.transaction():
                sql = "INSERT INTO live_links VALUES (?, ?) ON CONFLICT DO UPDATE SET links = links + excluded.links"
                self._database.run_many(sql, counts.items())

    def commonest_first(self) -> Iterator[tuple[str, int]]:
        """Each key, with the number of links to it."""
        return self._database.rows("SELECT key, links FROM live_links ORDER BY links DESC, length(key), key")
