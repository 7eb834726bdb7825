"""SQLite files: the store's, with its format and migrations, and temporary ones for more than fits in memory."""

import os
import re
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any
from uuid import uuid4

from kage_py import reasons
from kage_py.errors import StoreError
from kage_py.reasons import Cause

FORMAT = 2
_NEARLY_FULL = 2**20
_WORDS_OF_FORMAT_1 = {
    "not found": Cause.GONE,
    "blocked: .*": Cause.BLOCKED | Cause.DENIED,
    "too large": Cause.TOO_LARGE,
    "worse than the earlier copy.*": Cause.WORSE,
    "outside (the site|--scope-prefix|the folders that --travel allows)": Cause.OUT_OF_SCOPE,
    "an? (logout|delete|edit) link|a link (with an anti-forgery|that (sends|asks|creates|changes)) .*": Cause.ACTION,
    "altered: .*": Cause.ALTERED,
    "a script of the site is missing": Cause.MISSING_SCRIPT,
    "now redirects; .*": Cause.NOW_REDIRECTS,
}
Row = tuple[Any, ...]


def _cause_in_format_1(reason: str) -> Cause:
    """That format kept only the words."""
    label, _, rest = reason.partition(": ")
    if status := re.fullmatch(r"HTTP (\d{3})", reason):
        return reasons.http(int(status[1])).cause
    if label in ("redirect", "sitemap"):
        return (Cause.REDIRECTED if label == "redirect" else Cause.SITEMAP) | _cause_in_format_1(rest)
    return next((cause for words, cause in _WORDS_OF_FORMAT_1.items() if re.fullmatch(words, reason)), Cause.OTHER)


def _script(name: str) -> str:
    return (files(__package__) / name).read_text("utf-8")


def check_sqlite() -> str:
    """Returns its version. Python uses the system's library, which may be older than our SQL."""
    if sqlite3.sqlite_version_info < (3, 35):
        raise StoreError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and kage needs 3.35 or later; "
            "use a Python from python.org, uv or conda-forge"
        )
    return sqlite3.sqlite_version


def is_read_only(path: Path) -> bool:
    """SQLite needs to write beside a database even to read it, unless it is told otherwise."""
    return path.exists() and not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK))


def _read_only_uri(path: Path) -> str:
    """A run that was killed leaves its last changes in the write-ahead log, which `immutable` would not read."""
    has_log = path.with_name(f"{path.name}-wal").exists() and path.with_name(f"{path.name}-shm").exists()
    return f"{path.absolute().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"


class Database:
    def __init__(self, path: Path, *, migrates: bool = True) -> None:
        """Without `migrates`, an older format stays as it is, and the column `cause` may be missing."""
        check_sqlite()
        self._path = path
        self._is_read_only = not migrates and is_read_only(path)
        name = _read_only_uri(path) if self._is_read_only else path
        with self._translated():
            # The mirror is written on another thread, but never while the crawl runs.
            self._connection = sqlite3.connect(
                name, isolation_level=None, check_same_thread=False, uri=self._is_read_only
            )
        try:
            self._prepare(migrates)
        except StoreError:
            self.close()
            raise

    def _prepare(self, migrates: bool) -> None:
        version = self.value("PRAGMA user_version")
        if version > FORMAT:
            raise StoreError(f"{self._path} has format {version}, and this kage reads up to {FORMAT}: upgrade kage")
        if self._is_read_only:
            return
        self.run("PRAGMA journal_mode = WAL")
        self.run("PRAGMA synchronous = NORMAL")
        self.run("PRAGMA cache_size = -16384")  # KiB
        self.run("PRAGMA wal_autocheckpoint = 25000")  # each checkpoint stalls the crawl until the disk has it
        if version == 0:
            schema = _script("schema.sql") + _script("views.sql") + _script("links.sql")
            with self._translated():
                self._connection.executescript(f"BEGIN; {schema} PRAGMA user_version = {FORMAT}; COMMIT;")
        elif version == 1 and migrates:
            self._migrate()

    def _migrate(self) -> None:
        """From format 1 to 2."""
        with self.transaction():
            for table in ("frontier", "wanted", "warnings"):
                self.run(f"ALTER TABLE {table} ADD COLUMN cause INTEGER NOT NULL DEFAULT 0")
                for (reason,) in list(self.rows(f"SELECT DISTINCT reason FROM {table}")):
                    if cause := _cause_in_format_1(reason):
                        kept = reason.removeprefix("altered: ")
                        self.run(f"UPDATE {table} SET cause = ?, reason = ? WHERE reason = ?", cause, kept, reason)
            for statement in (_script("views.sql") + _script("links.sql")).split(";\n"):
                self.run(statement)
            self.run("PRAGMA user_version = 2")

    def close(self, *, waits_for_disk: bool = True) -> None:
        """A file that is about to be deleted need not reach the disk."""
        if not waits_for_disk:
            with suppress(StoreError):
                self.run("PRAGMA synchronous = OFF")
        self._connection.close()

    def define(self, name: str, function: Callable[[str], str]) -> None:
        self._connection.create_function(name, 1, lambda text: text and function(text), deterministic=True)

    def copy_from(self, source: "Database") -> None:
        """Replace all of this database, in one transaction."""
        with self._translated():
            source._connection.backup(self._connection)

    def run(self, sql: str, *values: object) -> int:
        """Execute, and return the number of rows changed."""
        try:
            return self._connection.execute(sql, values).rowcount
        except sqlite3.Error as error:
            raise self._error(error) from error

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._translated():
            self._connection.executemany(sql, rows)

    def rows(self, sql: str, *values: object) -> Iterator[Row]:
        with self._translated():
            yield from self._connection.execute(sql, values)

    def row(self, sql: str, *values: object) -> Row | None:
        try:
            found: list[Row] = self._connection.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._error(error) from error
        return found[0] if found else None

    def value(self, sql: str, *values: object) -> Any:
        row = self.row(sql, *values)
        return row[0] if row else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. Never await inside: every task shares the one connection."""
        self.run("BEGIN")
        try:
            yield
            self.run("COMMIT")
        finally:
            self._connection.rollback()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._error(error) from error

    def _error(self, error: sqlite3.Error) -> StoreError:
        damaged = getattr(error, "sqlite_errorname", "") in ("SQLITE_NOTADB", "SQLITE_CORRUPT")
        advice = f"; delete {self._path.parent} and run again, which keeps the mirror" if damaged else ""
        with suppress(OSError):
            if not damaged and shutil.disk_usage(self._path.parent).free < _NEARLY_FULL:
                advice = "; the disk is full: make room and run again to continue"
        return StoreError(f"cannot use {self._path}: {error}{advice}")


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
