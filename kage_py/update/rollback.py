"""Puts an earlier copy back when its replacement turns out to be worse.

A page is stored before its stylesheets are fetched, and before later pages show it to be a block page. So the table
`earlier` keeps each replaced page and stylesheet until the crawl is settled.
"""

from collections.abc import Iterable

from kage_py.reasons import Cause
from kage_py.store.resources import HAS_COPY, LONGEST_ALIAS_CHAIN
from kage_py.store.state import THIS_CRAWL
from kage_py.store.store import Store

_UNSTYLED = "a new stylesheet of it is missing; the earlier copy is kept"
_REDIRECTS = "now redirects; the earlier copy is kept, unless you give --prune"
_COLUMNS = "is_asset, key, kind, base, mime, body, size, encoding, traits, whole, offered_name, flaws, crawl"
# Each resource that uses a stylesheet which failed or is still awaited, with the asset through which it does.
# A stylesheet or frame that was unavailable counts too, if only the mirror has its earlier copy.
_WITHOUT_SHEET = f"""
WITH RECURSIVE broken (key) AS (
    SELECT key FROM wanted WHERE ((role = 'style' AND state IN ('queued', 'active', 'failed'))
        OR (role IN ('style', 'frame') AND state IN ('failed', 'unavailable') AND NOT cause & {Cause.GONE}
            AND EXISTS (SELECT 1 FROM inherited WHERE is_asset = 1 AND key = without_secrets(wanted.key))))
    AND NOT EXISTS (SELECT 1 FROM resources WHERE is_asset = 1 AND key = wanted.key)
    UNION SELECT owner FROM needs JOIN broken ON is_asset = 1 AND asset = key)
SELECT is_asset, owner, asset FROM needs WHERE asset IN broken"""


class Rollback:
    def __init__(self, store: Store) -> None:
        self._database = store.database
        self._resources = store.resources
        self._frontier = store.frontier

    def settle(self) -> None:
        """Make the crawl's copies final. Part of the caller's transaction, as is all here but `requeue`."""
        self._settle_redirects(self.settle_sheets())
        run = self._database.run
        run("DELETE FROM earlier")
        run("DELETE FROM missing WHERE key NOT IN (SELECT asset FROM needs)")
        run("DELETE FROM missing WHERE key IN (SELECT key FROM wanted WHERE state IN ('saved', 'unavailable'))")
        run(f"INSERT OR IGNORE INTO missing SELECT key FROM wanted WHERE cause & {Cause.GONE}")

    def doubt_moves(self) -> None:
        """Keep the earlier copies of pages that have moved, unless only their spelling has changed."""
        self._database.run("UPDATE aliases SET permanent = 0 WHERE key IN (SELECT key FROM fates WHERE home NOT NULL)")

    def settle_sheets(self) -> set[str]:
        """Returns the pages that lack a stylesheet."""
        unstyled = list(self._database.rows(_WITHOUT_SHEET))
        for is_asset, key, asset in unstyled:
            if self._go_back(is_asset, key, asset):
                # Either mark makes a continued crawl fetch it again.
                table, state = ("wanted", "failed") if is_asset else ("frontier", "saved")
                self._database.run(
                    f"UPDATE {table} SET state = ?, reason = ?, cause = 0 WHERE key = ?", state, _UNSTYLED, key
                )
        return {key for is_asset, key, _ in unstyled if not is_asset}

    def take_back(self, key: str, was_saved: bool) -> None:
        """What this crawl found at `key` has turned out not to be its page."""
        self._database.run("DELETE FROM aliases WHERE key = ?", key)
        is_fresh = f"SELECT 1 FROM resources WHERE is_asset = 0 AND key = ? AND crawl = {THIS_CRAWL}"
        if was_saved and self._database.row(is_fresh, key):  # or it is the earlier copy, which was never replaced
            self._restore(False, key)

    def requeue(self, keys: Iterable[str]) -> None:
        """Undo the saving of these pages, and have them visited again."""
        with self._database.transaction():
            for key in keys:
                if self._database.run("UPDATE frontier SET state = 'queued' WHERE key = ? AND state = 'saved'", key):
                    self.take_back(key, was_saved=True)
                    self._database.run("DELETE FROM warnings WHERE url = ?", key)
        self._frontier.recount()

    def _restore(self, is_asset: bool, key: str) -> None:
        run, this = self._database.run, "is_asset = ?1 AND earlier.key = ?2"
        self._resources.drop(key, is_asset=is_asset)
        run(f"INSERT INTO resources SELECT {_COLUMNS} FROM earlier WHERE {this}", is_asset, key)
        run(f"INSERT INTO needs SELECT ?1, ?2, value FROM earlier, json_each(assets) WHERE {this}", is_asset, key)

    def _go_back(self, is_asset: bool, key: str, asset: str) -> bool:
        """Put the earlier copy back, if there is one and it did without this asset."""
        row, this = self._database.row, "is_asset = ?1 AND key = ?2"
        if row(
            f"SELECT 1 FROM earlier WHERE {this} AND whole AND ?3 NOT IN (SELECT value FROM json_each(assets))",
            is_asset,
            key,
            asset,
        ):
            self._restore(is_asset, key)
            return True
        if not is_asset and row(f"SELECT 1 FROM inherited WHERE {this}", is_asset, key):
            self._resources.drop(key)
            return True
        return False

    def _settle_redirects(self, unstyled: set[str]) -> None:
        run = self._database.run
        run("DELETE FROM warnings WHERE cause = ?", Cause.NOW_REDIRECTS)
        sql = f"SELECT key, target FROM aliases JOIN frontier USING (key) WHERE state = 'alias' AND {HAS_COPY}"
        for key, target in list(self._database.rows(sql)):
            home = self.new_home(key)
            if home and home not in unstyled:
                self._resources.drop(key)
                run("DELETE FROM inherited WHERE is_asset = 0 AND key = ?", key)
                run("UPDATE fates SET is_removed = 1 WHERE key = ?", key)
            else:
                run("INSERT INTO warnings VALUES (?, ?, ?, ?)", key, _REDIRECTS, f"to {target}", Cause.NOW_REDIRECTS)

    def destination(self, key: str) -> str:
        """Where this crawl was led from `key`, whatever earlier copies lie on the way."""
        sql = "SELECT target FROM aliases JOIN frontier USING (key) WHERE key = ? AND state = 'alias'"
        for _ in range(LONGEST_ALIAS_CHAIN):
            if not (target := self._database.value(sql, key)):
                break
            key = target
        return key

    def new_home(self, key: str) -> str | None:
        """Where permanent redirects alone lead from `key`, if this crawl saved that whole."""
        for _ in range(LONGEST_ALIAS_CHAIN):
            if self._database.row("SELECT 1 FROM frontier WHERE key = ? AND state = 'saved' AND reason = ''", key):
                return key
            key = self._database.value("SELECT target FROM aliases WHERE key = ? AND permanent", key)
        return None
