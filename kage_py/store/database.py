"""The SQLite file, its schema and its format version."""

import json
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

from kage_py.errors import StoreError
from kage_py.redaction.finder import SecretFinder
from kage_py.redaction.redactor import OwnHosts, Publisher, Redactor

FORMAT = 1
_NEARLY_FULL = 2**20
_TOKEN = "token "  # before each that the site has handed a member, as the name of a fact
_TOKENS = "name >= 'token ' AND name < 'token!'"
Row = tuple[Any, ...]


def _schema() -> str:
    return "".join((files(__package__) / name).read_text("utf-8") for name in ("crawl.sql", "library.sql"))


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._translated():
            # The tree is written on another thread, but never while the crawl runs.
            self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self.define("without_secrets", lambda url: self.publisher.name(url))
        try:
            self._prepare()
        except StoreError:
            self.close()
            raise

    def _prepare(self) -> None:
        version = self.value("PRAGMA user_version")
        if version > FORMAT:
            raise StoreError(f"{self._path} has format {version}, and this kage reads up to {FORMAT}: upgrade kage")
        self.run("PRAGMA journal_mode = WAL")
        self.run("PRAGMA synchronous = NORMAL")
        self.run("PRAGMA wal_autocheckpoint = 8000")  # each checkpoint stalls the crawl until the disk has it
        if version == 0:
            with self._translated():
                self._connection.executescript(f"BEGIN; {_schema()} PRAGMA user_version = {FORMAT}; COMMIT;")

    def close(self) -> None:
        self._connection.close()

    def define(self, name: str, function: Callable[[str], str]) -> None:
        self._connection.create_function(name, 1, lambda text: text and function(text), deterministic=True)

    def copy_from(self, source: "Database") -> None:
        """Replace all of this database, in one transaction."""
        with self._translated():
            source._connection.backup(self._connection)
        self.issued.add(self.tokens())
        vars(self).pop("publisher", None)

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

    def fact(self, name: str, default: object = None) -> Any:
        text = self.value("SELECT value FROM facts WHERE name = ?", name)
        return default if text in (None, "null") else json.loads(text)

    def set_fact(self, name: str, value: object) -> None:
        self.run("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))
        vars(self).pop("publisher", None)

    @cached_property
    def publisher(self) -> Publisher:
        """What may be shown of the URLs and bodies in here."""
        hosts = OwnHosts.of([*self.fact("settings", {}).get("seeds", ()), *self.fact("twins", {})])
        is_member = bool(self.fact("private"))
        hides = is_member and not self.fact("keeps_secrets")
        return Publisher(hosts, is_member, Redactor(issued=self.issued) if hides else Redactor())

    @cached_property
    def issued(self) -> SecretFinder:
        return SecretFinder(self.tokens())

    def tokens(self) -> list[str]:
        return [name.removeprefix(_TOKEN) for (name,) in self.rows(f"SELECT name FROM facts WHERE {_TOKENS}")]

    def add_tokens(self, tokens: Iterable[str], crawl: int) -> None:
        """They are kept, since the tree may be written by another run than the one that met them."""
        for token in tokens:
            self.issued.add([token])
            is_new = not self.row("SELECT 1 FROM facts WHERE name = ?", _TOKEN + token)
            self.run("REPLACE INTO facts VALUES (?, ?)", _TOKEN + token, crawl)
            if is_new:  # a manifest that was written before it was known
                self.run("UPDATE inherited SET key = without_secrets(key) WHERE instr(key, ?)", token)

    def drop_old_tokens(self) -> None:
        """Those that were last met before the oldest copy was made."""
        self.run(f"DELETE FROM facts WHERE {_TOKENS} AND value + 0 < (SELECT min(crawl) FROM resources)")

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
