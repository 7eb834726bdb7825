"""Temporary SQLite files for more than fits in memory: a lookup table and a sorter."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from uuid import uuid4

from kage_py.errors import StoreError


def write_lookup(path: Path, pairs: Iterable[tuple[str, str]]) -> None:
    try:
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute("CREATE TABLE pairs (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID")
            connection.executemany("INSERT OR IGNORE INTO pairs VALUES (?, ?)", pairs)
    except sqlite3.Error as error:
        raise StoreError(f"cannot write in {path.parent}: {error}") from error


@contextmanager
def looking_up(path: Path) -> Iterator[Callable[[str], str]]:
    """Yields a function from a key to its value, or to an empty string."""
    with closing(sqlite3.connect(path)) as connection:
        yield lambda key: "".join(connection.execute("SELECT value FROM pairs WHERE key = ?", (key,)).fetchone() or ())


class Sorter:
    """Sorts (key, value) pairs by key. Pairs with equal keys keep their order."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def add(self, pairs: Iterable[tuple[str | bytes, str]]) -> None:
        self._connection.executemany("INSERT INTO pairs VALUES (?, ?)", pairs)

    def __iter__(self) -> Iterator[tuple[bytes, str]]:
        return self._connection.execute("SELECT CAST(key AS BLOB), value FROM pairs ORDER BY key, rowid")


@contextmanager
def sorting(folder: Path) -> Iterator[Sorter]:
    path = folder / uuid4().hex
    try:
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript("PRAGMA journal_mode = OFF; CREATE TABLE pairs (key, value)")
            yield Sorter(connection)
    except sqlite3.Error as error:
        raise StoreError(f"cannot sort in {folder}: {error}") from error
    finally:
        path.unlink(missing_ok=True)
