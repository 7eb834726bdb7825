"""Results that a later run may use in place of working them out again: captures, conversions and the search index.

Each says what it was made from, so it stays true whether or not its update is accepted. The file is apart from the
store and promises no format: another version of kage empties it, and damage only costs time.
"""

import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from msgspec import DecodeError, msgpack

from kage_py.errors import StoreError
from kage_py.records import Headers
from kage_py.store.database import Database
from kage_py.store.store import Store

T = TypeVar("T")

_FILE = "cache.sqlite"
_COLUMNS = "(kind TEXT, key TEXT, value BLOB, UNIQUE (kind, key))"
_PUTS_PER_COMMIT = 64  # a commit costs more than the row
_DIGEST = re.compile("[0-9a-f]{64}")
_LIBRARIES = ("ada-url", "lxml", "playwright", "pystemmer", "selectolax", "tinycss2", "w3lib")  # that shape a result


def fingerprint(*values: object) -> str:
    """Of values whose `repr` says all about them. Sets must be sorted first."""
    return sha256(repr(values).encode(errors="backslashreplace")).hexdigest()


@cache
def _code_fingerprint() -> str:
    digest = sha256(repr(list(map(version, _LIBRARIES))).encode())
    for folder in sorted(each for each in Path(__file__).parents[1].glob("**") if each.name != "__pycache__"):
        for path in sorted(folder.glob("*.*")):
            digest.update(path.read_bytes() if path.is_file() else b"")
    return digest.hexdigest()


class _CacheDatabase(Database):
    def _prepare(self, migrates: bool) -> None:
        self.run("PRAGMA journal_mode = WAL")
        self.run("PRAGMA synchronous = NORMAL")
        self.run(f"CREATE TABLE IF NOT EXISTS results {_COLUMNS}")


class ResultCache:
    """Dataclasses by type and key. They are checked against their type when read, as the state may be anyone's.

    The latest results wait in memory until `flush`, so a kill loses them.
    """

    def __init__(self, store: Store, database: Database, table: str = "results") -> None:
        self.is_damaged = False
        self._store = store
        self._database = database
        self._table = table
        self._unwritten: dict[tuple[str, str], bytes] = {}

    def temporary(self) -> "ResultCache":
        """Another cache, which ends with the run."""
        self._database.run(f"CREATE TEMP TABLE scratch {_COLUMNS}")
        return ResultCache(self._store, self._database, "scratch")

    def get(self, kind: type[T], key: str) -> T | None:
        """None also for a result whose body the store has dropped."""
        sql = f"SELECT value FROM {self._table} WHERE kind = ? AND key = ?"
        with self._tolerantly(), suppress(DecodeError, zlib.error, TypeError):
            if data := self._unwritten.get((kind.__name__, key)) or self._database.value(sql, kind.__name__, key):
                return msgpack.decode(zlib.decompress(data), type=kind, dec_hook=self._decode)
        return None

    def put(self, key: str, result: object) -> bool:
        """False if it cannot be kept, as with text that is not valid Unicode."""
        try:
            key.encode()  # or SQLite would refuse it later, with the whole batch
            data = zlib.compress(msgpack.encode(result, enc_hook=_encode), 1)  # which also adds a checksum
        except (UnicodeError, OverflowError):
            return False
        self._unwritten[type(result).__name__, key] = data
        if len(self._unwritten) >= _PUTS_PER_COMMIT:
            self.flush()
        return not self.is_damaged

    def flush(self) -> None:
        rows, self._unwritten = [(*name, data) for name, data in self._unwritten.items()], {}
        with self._tolerantly(), self._database.transaction():
            self._database.run_many(f"REPLACE INTO {self._table} VALUES (?, ?, ?)", rows)

    def drop(self, kind: type, key: str) -> None:
        self._unwritten.pop((kind.__name__, key), None)
        with self._tolerantly():
            self._database.run(f"DELETE FROM {self._table} WHERE kind = ? AND key = ?", kind.__name__, key)

    def drop_unless(self, kind: type, is_needed: Callable[[str], object]) -> None:
        self.flush()
        with self._tolerantly():
            keys = self._database.rows(f"SELECT key FROM {self._table} WHERE kind = ?", kind.__name__)
            for key in [key for (key,) in keys if not is_needed(key)]:
                self.drop(kind, key)

    @contextmanager
    def _tolerantly(self) -> Iterator[None]:
        try:
            yield
        except StoreError:
            self.is_damaged = True

    def _decode(self, kind: type, value: Any) -> object:
        if kind is Headers:
            return Headers((str(name), str(text)) for name, text in value)
        if _DIGEST.fullmatch(value) and (path := self._store.bodies.path(value)).exists():
            return path
        raise ValueError("no such body")


def _encode(value: object) -> str:
    """A body's path goes by its name alone, since the state may move. A `Reason` loses its cause."""
    if isinstance(value, Path):
        return value.name
    if isinstance(value, str):
        return str(value)
    raise NotImplementedError(f"{type(value)} cannot be cached")


@contextmanager
def open_cache(store: Store, *, starts_empty: bool = False) -> Iterator[ResultCache | None]:
    """For the process that holds the store's lock. None if there is no room for it."""
    database = None if starts_empty else _open_current(store)
    if not database:
        _erase(store)
        with suppress(StoreError):
            database = _CacheDatabase(store.folder / _FILE)
    if not database:
        yield None
        return
    results = ResultCache(store, database)
    try:
        results.put("", _code_fingerprint())
        yield results
    finally:
        results.flush()
        database.close()
        if results.is_damaged:
            _erase(store)


@contextmanager
def read_cache(store: Store) -> Iterator[ResultCache]:
    """For a worker process, while `open_cache` is in effect."""
    with closing(_CacheDatabase(store.folder / _FILE)) as database:
        yield ResultCache(store, database)


def _open_current(store: Store) -> Database | None:
    """None unless this very code wrote it."""
    with suppress(StoreError):
        database = _CacheDatabase(store.folder / _FILE)
        if ResultCache(store, database).get(str, "") == _code_fingerprint():
            return database
        database.close()
    return None


def _erase(store: Store) -> None:
    for path in store.folder.glob(f"{_FILE}*"):
        path.unlink(missing_ok=True)
