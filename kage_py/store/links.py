"""Which pages link where, so that `explain` need not read them. A document has one row, with a hash for each link."""

from collections.abc import Iterable, Iterator
from hashlib import blake2b

from kage_py.records import Kind, Resource
from kage_py.store.database import Database

# A row counts only while the store has the body that it was made from. An earlier copy may have been put back.
_CURRENT = "links JOIN resources USING (is_asset, key, body)"


def _hashed(key: str) -> bytes:
    return blake2b(key.encode(errors="replace"), digest_size=8).digest()


class LinkIndex:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, document: Resource, keys: Iterable[str]) -> None:
        """`document` is a page or a frame."""
        identity = (document.kind is Kind.ASSET, document.key, document.body.digest)
        sql = """INSERT INTO links VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT DO UPDATE SET body = ?3, targets = ?4 WHERE (body, targets) != (?3, ?4)"""
        self._database.run(sql, *identity, b"".join(map(_hashed, keys)))

    def drop_unused(self) -> None:
        self._database.run("DELETE FROM links WHERE (is_asset, key) NOT IN (SELECT is_asset, key FROM resources)")

    def unlisted(self, pages: Iterable[str]) -> Iterator[str]:
        """Those pages of which it knows nothing, since an older kage saved them or only the mirror has them."""
        sql, exists = f"SELECT 1 FROM {_CURRENT} WHERE is_asset = 0 AND key = ?", self._exists()
        return (key for key in pages if not (exists and self._database.row(sql, key)))

    def pages_linking_to(self, key: str) -> list[str]:
        """Themselves, or in a frame."""
        sql = f"""WITH RECURSIVE linking (is_asset, key) AS (
            SELECT is_asset, key FROM {_CURRENT} WHERE instr(targets, ?)
            UNION SELECT needs.is_asset, owner FROM linking JOIN needs ON linking.is_asset AND asset = key)
            SELECT key FROM linking WHERE NOT is_asset"""
        return [page for (page,) in self._database.rows(sql, _hashed(key))] if self._exists() else []

    def _exists(self) -> bool:
        """A command that only reads leaves a state of format 1 as it is."""
        return bool(self._database.row("SELECT 1 FROM sqlite_master WHERE name = 'links'"))
