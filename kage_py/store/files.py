"""The tables behind the mirror's folder.

The *plan* gives each resource its file. *Owned* files are those that kage wrote, and so may replace or remove.
*Inherited* files are known only from a manifest, as in a checkout that came without its state.
"""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from kage_py.store.database import Database

SUPPORT_KEY = "support:"  # begins the plan's key for a file that kage generates


class PlannedFile(NamedTuple):
    file: str
    is_asset: bool
    key: str
    entry: dict[str, Any] | None  # its manifest entry, if the file is inherited and stays as it is
    last_digest: str | None  # of the file as we last wrote it

    @property
    def is_generated(self) -> bool:
        return self.key.startswith(SUPPORT_KEY)


class MirrorFiles:
    def __init__(self, database: Database) -> None:
        self._database = database

    def start_plan(self) -> None:
        self._database.run("DELETE FROM names")
        self._database.run("DELETE FROM plan")

    def unplanned(self) -> Iterator[tuple[bool, str]]:
        """The resources that have no file yet. Plain URLs come first, so that they get the plain names."""
        rows = self._database.rows(
            """SELECT is_asset, key FROM resources WHERE NOT EXISTS (
                SELECT 1 FROM plan WHERE is_asset = resources.is_asset AND key = resources.key)
            ORDER BY is_asset, instr(key, '#') > 0, instr(key, '?') > 0,
            instr(key, '?') > 0 AND key NOT IN (SELECT key FROM frontier), -- as with a token that has since changed
            key NOT LIKE '%/', key NOT LIKE 'https:%', key"""
        )
        return ((bool(is_asset), key) for is_asset, key in rows)

    def taken(self, folded: str) -> tuple[str, bool] | None:
        """If this case-folded path is taken: how it is spelled, and whether it is a folder."""
        row = self._database.row("SELECT name, is_folder FROM names WHERE folded = ?", folded)
        return (row[0], bool(row[1])) if row else None

    def take(self, folded: str, name: str, is_folder: bool) -> bool:
        """Mark a path as taken. Returns False if it already was."""
        return bool(self._database.run("INSERT OR IGNORE INTO names VALUES (?, ?, ?)", folded, name, is_folder))

    def assign(self, is_asset: bool, key: str, file: str, is_kept: bool = False) -> None:
        self._database.run("INSERT OR IGNORE INTO plan VALUES (?, ?, ?, ?)", is_asset, key, file, is_kept)

    def file(self, is_asset: bool, key: str) -> str | None:
        file: str | None = self._database.value("SELECT file FROM plan WHERE is_asset = ? AND key = ?", is_asset, key)
        return file

    def has_origin(self, origin: str) -> bool:
        """Whether a URL there has a file, or leads to one. "0" is the character after "/"."""
        within = "key >= ?1 || '/' AND key < ?1 || '0'"
        sql = f"SELECT 1 FROM plan WHERE is_asset IN (0, 1) AND {within} UNION ALL SELECT 1 FROM aliases WHERE {within}"
        return self._database.row(f"{sql} LIMIT 1", origin) is not None

    def first_page(self) -> str | None:
        file: str | None = self._database.value(
            "SELECT file FROM plan WHERE NOT is_asset ORDER BY length(file), file LIMIT 1"
        )
        return file

    def planned(self) -> Iterator[PlannedFile]:
        for file, is_asset, key, entry, digest in self._database.rows(
            """SELECT file, plan.is_asset, plan.key, CASE WHEN is_kept THEN entry END, sha256
            FROM plan LEFT JOIN inherited USING (file) LEFT JOIN owned USING (file) ORDER BY file"""
        ):
            yield PlannedFile(file, bool(is_asset), key, entry and json.loads(entry), digest)

    def owns(self, file: str) -> bool:
        return self._database.row("SELECT 1 FROM owned WHERE file = ?", file) is not None

    def owns_any(self) -> bool:
        return self._database.row("SELECT 1 FROM owned LIMIT 1") is not None

    def own(self, entries: Iterable[dict[str, Any]]) -> None:
        """Note the files of these manifest entries as ours, and what we wrote in them."""
        rows = ((entry["file"], str(entry.get("sha256"))) for entry in entries)
        self._database.run_many("REPLACE INTO owned VALUES (?, ?)", rows)

    def disown(self, files: Iterable[str]) -> None:
        self._database.run_many("DELETE FROM owned WHERE file = ?", ((file,) for file in files))

    def own_plan(self) -> None:
        """Called before the first write, so that no kill leaves a file of ours unclaimed."""
        self._database.run("INSERT OR IGNORE INTO owned SELECT file, NULL FROM plan")

    def leftovers(self) -> list[tuple[str, str | None]]:
        """The files that are no longer planned, each with the digest that we last wrote."""
        return list(self._database.rows("SELECT file, sha256 FROM owned WHERE file NOT IN (SELECT file FROM plan)"))

    def disown_leftovers(self) -> list[tuple[str, str | None]]:
        disowned = self.leftovers()
        self.disown(file for file, _ in disowned)
        return disowned

    def inherit(self, is_asset: bool, key: str, entry: dict[str, Any]) -> None:
        """Record a manifest entry. Its key is stored without tokens, as the next crawl may be given other ones."""
        self._database.run(
            "REPLACE INTO inherited VALUES (?, ?, without_secrets(?), ?)",
            entry["file"],
            is_asset,
            key,
            json.dumps(entry),
        )

    def inherited_entry(self, key: str) -> dict[str, Any] | None:
        entry = self._database.value("SELECT entry FROM inherited WHERE is_asset = 0 AND key = ?", key)
        return json.loads(entry) if entry else None

    def inherited_unfetched(self) -> list[tuple[str, str]]:
        """The key and file of each asset that this crawl wanted, and that only the mirror has."""
        rows = self._database.rows(
            """SELECT wanted.key, file FROM wanted
            CROSS JOIN inherited ON is_asset = 1 AND inherited.key = without_secrets(wanted.key)
            WHERE state IN ('failed', 'unavailable')
            AND NOT EXISTS (SELECT 1 FROM resources WHERE is_asset = 1 AND key = wanted.key)"""
        )
        return [(key, file) for key, file in rows]

    def key_of(self, file: str) -> str | None:
        sql = "SELECT key FROM inherited WHERE file = ?1 UNION ALL SELECT key FROM plan WHERE file = ?1"
        key: str | None = self._database.value(sql, file)
        return None if key and key.startswith(SUPPORT_KEY) else key

    def drop_outdated_pages(self) -> None:
        """Drop stored pages that a run elsewhere has since rewritten. Call between `inherit` and `own`."""
        outdated = """(SELECT inherited.key FROM inherited LEFT JOIN owned USING (file)
            WHERE NOT is_asset AND sha256 IS NOT json_extract(entry, '$.sha256'))"""
        self._database.run(f"DELETE FROM needs WHERE is_asset = 0 AND owner IN {outdated}")
        self._database.run(f"DELETE FROM resources WHERE is_asset = 0 AND key IN {outdated}")

    def drop_superseded_inheritance(self) -> None:
        """Forget inherited pages and files that the store now has, and assets that only those needed."""
        self._database.run(
            """DELETE FROM inherited WHERE NOT is_asset
            AND key IN (SELECT without_secrets(key) FROM resources WHERE is_asset = 0)"""
        )
        self._database.run(
            """DELETE FROM inherited WHERE is_asset AND file NOT IN (
                SELECT asset.value FROM inherited AS page, json_each(page.entry, '$.assets') AS asset
                WHERE NOT page.is_asset)"""
        )

    def inherited(self) -> Iterator[tuple[str, bool, str]]:
        rows = self._database.rows("SELECT file, is_asset, key FROM inherited ORDER BY file")
        return ((file, bool(is_asset), key) for file, is_asset, key in rows)


class DeletedFiles:
    """What the user deleted from the mirror, which --keep-deleted does not write again."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def take_stock(self, mirror: Path, is_respected: bool) -> None:
        if not is_respected:
            self._database.run("DELETE FROM deleted")
            return
        written = self._database.rows(
            "SELECT is_asset, key, file FROM plan JOIN owned USING (file) WHERE sha256 NOT NULL"
        )
        gone = ((is_asset, key) for is_asset, key, file in written if not os.path.lexists(mirror / file))
        self._database.run_many("INSERT OR IGNORE INTO deleted VALUES (?, ?)", gone)

    def has(self, key: str, *, is_asset: bool) -> bool:
        return self._database.row("SELECT 1 FROM deleted WHERE is_asset = ? AND key = ?", is_asset, key) is not None
