"""What becomes of each earlier page or linked file that the current crawl has not saved anew."""

from collections.abc import Iterable, Iterator
from enum import StrEnum

from kage_py import urls
from kage_py.reasons import Cause
from kage_py.records import Kind, State
from kage_py.store.frontier import UNREAD_SITEMAP
from kage_py.store.state import THIS_CRAWL
from kage_py.store.store import Store
from kage_py.update.rollback import Rollback

_BATCH = 500
_HOMES = "SELECT home FROM fates GROUP BY home HAVING count(*)"
_REMOVED = "(SELECT key FROM fates WHERE is_removed)"
_OLD_PAGES = f"SELECT * FROM resources WHERE is_asset = 0 AND crawl < {THIS_CRAWL}"
# Assets that are still named and that the site no longer has, unless an earlier copy of a page needs them.
_GONE_ASSETS = f"""
WITH RECURSIVE held (key) AS (
    SELECT asset FROM needs WHERE is_asset = 0 AND owner IN (SELECT key FROM ({_OLD_PAGES}))
    UNION SELECT asset FROM needs JOIN held ON is_asset = 1 AND owner = key)
SELECT key FROM wanted JOIN resources USING (key) WHERE cause & {Cause.GONE} AND is_asset = 1 AND key NOT IN held"""


class PageStatus(StrEnum):
    """The values are shown in reports."""

    GONE = "gone from the site"
    UNLINKED = "no longer linked"
    RESPELLED = "saved under another spelling of its URL"
    MOVED = "moved"
    RENAMED = "moved, and no longer linked"
    MERGED = "redirects for good to a page that others share"
    REDIRECTS = "now redirects"
    DENIED = "access is denied"
    WORSE = "came back worse"
    BEHIND = "linked only from pages that redirect or are denied"
    FAILED = "could not be saved anew"
    OUTSIDE = "outside this run's scope"
    UNVISITED = "not reached within the limits"
    LINKED = "linked from a page that is kept"
    REPLACED = "now reads the same as other pages"  # the one status of a page that was saved anew


_BY_CAUSE = {Cause.DENIED: PageStatus.DENIED, Cause.GONE: PageStatus.GONE, Cause.WORSE: PageStatus.WORSE}


def _among(statuses: Iterable[PageStatus]) -> str:
    return "fate IN ({})".format(",".join("'{}'".format(status.replace("'", "''")) for status in statuses))


class PageStatuses:
    def __init__(self, store: Store) -> None:
        self._database = store.database
        self._rollback = Rollback(store)

    def classify(self) -> None:
        """By what the crawl met at each URL. One that it never heard of starts as unlinked."""
        run = self._database.run
        run("DELETE FROM fates")
        run(
            f"""INSERT OR IGNORE INTO fates (key, kind, spelling, fate) SELECT key, kind, spelling(key), ? FROM (
                SELECT key, kind FROM resources WHERE is_asset = 0 AND crawl < {THIS_CRAWL}
                UNION ALL SELECT key, json_extract(entry, '$.kind') FROM inherited WHERE is_asset = 0
                AND key NOT IN (SELECT without_secrets(key) FROM resources WHERE is_asset = 0))""",
            PageStatus.UNLINKED,
        )
        for key in self.keys(PageStatus.UNLINKED):
            if met := self._database.row("SELECT state, cause FROM frontier WHERE key = ?", key):
                self.set(key, self._status(key, *met))
        if self.count(PageStatus.UNLINKED):
            self._classify_by_other_names()
        self._find_merged()

    def _classify_by_other_names(self) -> None:
        """A link may spell the URL differently, or name an address that used to redirect to it."""
        rows = self._database.rows(
            """SELECT fates.key, met.key, state, reason, cause FROM frontier AS met LEFT JOIN aliases USING (key)
            CROSS JOIN fates ON spelling IN (spelling(met.key), CASE WHEN state != 'alias' THEN spelling(target) END)
            WHERE fate = ? ORDER BY state != 'saved'""",
            PageStatus.UNLINKED,
        )
        for key, other, state, reason, cause in rows:
            status = PageStatus.RESPELLED if state == State.SAVED and not reason else self._status(other, state, cause)
            if status is not PageStatus.GONE:  # that says nothing about this name
                self.set(key, PageStatus.RESPELLED if status is PageStatus.MOVED else status)

    def _status(self, key: str, state: str, cause: int) -> PageStatus:
        if state == State.ALIAS:
            return PageStatus.MOVED if self._rollback.new_home(key) else PageStatus.REDIRECTS
        if state == State.SKIPPED:
            return PageStatus.REDIRECTS if cause & Cause.REDIRECTED else PageStatus.OUTSIDE
        if state in (State.QUEUED, State.ACTIVE):
            return PageStatus.UNVISITED
        return next((status for flag, status in _BY_CAUSE.items() if cause & flag), PageStatus.FAILED)

    def _find_merged(self) -> None:
        for key in self.keys(PageStatus.MOVED):
            if urls.spelling(home := self._rollback.new_home(key) or key) != urls.spelling(key):
                self.set_home(key, home)
        self._database.run(f"UPDATE fates SET fate = ? WHERE home IN ({_HOMES} > 1)", PageStatus.MERGED)

    def set_home(self, key: str, home: str) -> None:
        self._database.run("UPDATE fates SET home = ? WHERE key = ?", home, key)

    def find_renamed(self) -> None:
        """Unlinked pages with a new home that no other page shares."""
        sql = f"UPDATE fates SET fate = ? WHERE fate = ? AND home IN ({_HOMES} = 1)"
        self._database.run(sql, PageStatus.RENAMED, PageStatus.UNLINKED)

    def keys(self, *statuses: PageStatus) -> Iterator[str]:
        """A batch at a time, so that the caller may change statuses meanwhile."""
        sql, last = f"SELECT key FROM fates WHERE key > ? AND {_among(statuses)} ORDER BY key LIMIT {_BATCH}", ""
        while batch := [key for (key,) in self._database.rows(sql, last)]:
            yield from batch
            last = batch[-1]

    def get(self, key: str) -> PageStatus | None:
        status = self._database.value("SELECT fate FROM fates WHERE key = ?", key)
        return PageStatus(status) if status else None

    def set(self, key: str, status: PageStatus) -> None:
        sql = "INSERT INTO fates (key, kind, fate) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET fate = ?3"
        self._database.run(sql, key, Kind.PAGE, status)

    def count(self, *statuses: PageStatus, only_pages: bool = False) -> int:
        sql = f"SELECT count(*) FROM fates WHERE {_among(statuses)} AND (kind = 'page' OR NOT ?)"
        return int(self._database.value(sql, only_pages))

    def kept(self) -> int:
        return int(
            self._database.value("SELECT count(*) FROM fates WHERE NOT is_removed AND fate != ?", PageStatus.REPLACED)
        )

    def hold_start(self, start: str) -> bool:
        """Keep the page that an earlier run began at, or failing that all below its path. False if there is none."""
        for where in ("spelling = ?1", "spelling > ?1 || '/' AND spelling < ?1 || '0'"):
            sql = f"UPDATE fates SET fate = iif(fate = ?2, ?3, fate) WHERE {where} AND fate != ?4"
            if self._database.run(sql, urls.spelling(start), PageStatus.UNLINKED, PageStatus.OUTSIDE, PageStatus.GONE):
                return True
        return False

    def take_unread(self, *statuses: PageStatus) -> str | None:
        """A page whose links have not been followed yet."""
        key: str | None = self._database.value(
            f"""UPDATE fates SET is_read = 1 WHERE key = (
                SELECT key FROM fates WHERE is_read = 0 AND {_among(statuses)} LIMIT 1) RETURNING key"""
        )
        return key


class Pruning:
    """Takes out of the store what the mirror no longer holds. All of it is part of the caller's transaction."""

    def __init__(self, store: Store) -> None:
        self._database = store.database
        self._store = store

    def obstacle(self) -> str:
        """Why the crawl may have missed links, so that it says nothing about the pages that it did not meet."""
        troubles = {
            "a page failed": """frontier WHERE state = 'failed' OR (state = 'saved' AND reason != '')
                UNION ALL SELECT 1 FROM wanted WHERE state = 'failed' AND role = 'frame'""",
            "a sitemap could not be read": f"warnings WHERE {UNREAD_SITEMAP}",
        }
        return next((why for why, rows in troubles.items() if self._database.row(f"SELECT 1 FROM {rows} LIMIT 1")), "")

    def gone_assets(self) -> int:
        return int(self._database.value(f"SELECT count(*) FROM ({_GONE_ASSETS})"))

    def remove_pages(self, *statuses: PageStatus) -> None:
        run = self._database.run
        run(f"UPDATE fates SET is_removed = 1 WHERE {_among(statuses)}")
        # Hash routes share the exchange of the address before their `#`.
        run(
            f"""DELETE FROM exchanges WHERE status < 300 AND url IN (
                SELECT key FROM {_REMOVED} UNION SELECT base FROM resources WHERE is_asset = 0 AND key IN {_REMOVED}
                AND base NOT IN (SELECT key FROM frontier WHERE state = 'saved'))
            AND NOT EXISTS (SELECT 1 FROM resources WHERE is_asset = 0 AND key > url || '#' AND key < url || '$')"""
        )
        for table, column in (("resources", "key"), ("needs", "owner"), ("inherited", "key")):
            run(f"DELETE FROM {table} WHERE is_asset = 0 AND {column} IN {_REMOVED}")

    def remove_gone(self) -> None:
        """Assets and redirects that the site no longer has."""
        run = self._database.run
        run(f"DELETE FROM exchanges WHERE status < 300 AND url IN ({_GONE_ASSETS})")
        run(f"DELETE FROM resources WHERE is_asset = 1 AND key IN ({_GONE_ASSETS})")
        run(
            f"""DELETE FROM aliases WHERE key IN (
                SELECT key FROM frontier WHERE cause & {Cause.GONE}
                OR (state = 'skipped' AND cause & {Cause.REDIRECTED}))"""
        )
        if not self._database.row("SELECT 1 FROM fates WHERE NOT is_removed LIMIT 1"):
            run("DELETE FROM aliases WHERE key NOT IN (SELECT key FROM frontier)")

    def drop_old_exchanges(self) -> None:
        """We do not know which scripts and data a kept page used, so all those of its crawl stay."""
        if self._store.crawl <= 1:
            return
        self._store.exchanges.drop_superseded()
        self._database.run(
            f"""WITH crawls AS MATERIALIZED (SELECT DISTINCT crawl AS number FROM ({_OLD_PAGES}))
            DELETE FROM exchanges WHERE crawl < {THIS_CRAWL}
            AND NOT EXISTS (SELECT 1 FROM crawls WHERE number BETWEEN first_crawl AND crawl)
            AND url NOT IN (SELECT key FROM resources WHERE is_asset UNION SELECT base FROM resources WHERE is_asset)"""
        )
