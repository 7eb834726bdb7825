"""What becomes of each earlier page or linked file that the current crawl has not saved anew."""

from collections.abc import Iterable, Iterator
from enum import StrEnum

from kage_py import urls
from kage_py.records import Kind, State, reasons
from kage_py.store.database import Database
from kage_py.store.library import THIS_CRAWL
from kage_py.store.updates import Updates

_BATCH = 500
_HOMES = "SELECT home FROM fates GROUP BY home HAVING count(*)"


class Fate(StrEnum):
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
    REPLACED = "now reads the same as other pages"  # the one fate of a page that was saved anew


def spelling(key: str) -> str:
    """The same for URLs that differ only in scheme, `www`, a closing slash, index.html or a secret."""
    return urls.without_secrets(key).partition("://")[2].removeprefix("www.").removesuffix("/index.html").rstrip("/")


def _among(fates: Iterable[Fate]) -> str:
    return "fate IN ({})".format(",".join("'{}'".format(fate.replace("'", "''")) for fate in fates))


class Fates:
    def __init__(self, database: Database, updates: Updates) -> None:
        self._database = database
        self._updates = updates
        database.define("spelling", lambda key: spelling(database.publisher.name(key)))

    def classify(self) -> None:
        """By what the crawl met at each URL. One that it never heard of starts as unlinked."""
        run = self._database.run
        run("DELETE FROM fates")
        run(
            f"""INSERT OR IGNORE INTO fates (key, kind, spelling, fate) SELECT key, kind, spelling(key), ? FROM (
                SELECT key, kind FROM resources WHERE is_asset = 0 AND crawl < {THIS_CRAWL}
                UNION ALL SELECT key, json_extract(entry, '$.kind') FROM inherited WHERE is_asset = 0
                AND key NOT IN (SELECT without_secrets(key) FROM resources WHERE is_asset = 0))""",
            Fate.UNLINKED,
        )
        for key in self.keys(Fate.UNLINKED):
            if met := self._database.row("SELECT state, reason FROM frontier WHERE key = ?", key):
                self.set(key, self._fate(key, *met))
        if self.count(Fate.UNLINKED):
            self._classify_by_other_names()
        self._find_merged()

    def _classify_by_other_names(self) -> None:
        """A link may spell the URL differently, or name an address that used to redirect to it."""
        rows = self._database.rows(
            """SELECT fates.key, met.key, state, reason FROM frontier AS met LEFT JOIN aliases USING (key)
            CROSS JOIN fates ON spelling IN (spelling(met.key), CASE WHEN state != 'alias' THEN spelling(target) END)
            WHERE fate = ? ORDER BY state != 'saved'""",
            Fate.UNLINKED,
        )
        for key, other, state, reason in rows:
            fate = Fate.RESPELLED if state == State.SAVED and not reason else self._fate(other, state, reason)
            if fate is not Fate.GONE:  # that says nothing about this name
                self.set(key, Fate.RESPELLED if fate is Fate.MOVED else fate)

    def _fate(self, key: str, state: str, reason: str) -> Fate:
        if state == State.ALIAS:
            return Fate.MOVED if self._updates.new_home(key) else Fate.REDIRECTS
        if state == State.SKIPPED:
            return Fate.REDIRECTS if reason.startswith(reasons.REDIRECTED) else Fate.OUTSIDE
        if state in (State.QUEUED, State.ACTIVE):
            return Fate.UNVISITED
        if reason.startswith(reasons.DENIED):
            return Fate.DENIED
        return Fate.GONE if reason in reasons.GONE else Fate.WORSE if reason == reasons.WORSE else Fate.FAILED

    def _find_merged(self) -> None:
        for key in self.keys(Fate.MOVED):
            if spelling(home := self._updates.new_home(key) or key) != spelling(key):
                self.set_home(key, home)
        self._database.run(f"UPDATE fates SET fate = ? WHERE home IN ({_HOMES} > 1)", Fate.MERGED)

    def set_home(self, key: str, home: str) -> None:
        self._database.run("UPDATE fates SET home = ? WHERE key = ?", home, key)

    def find_renamed(self) -> None:
        """Unlinked pages with a new home that no other page shares."""
        sql = f"UPDATE fates SET fate = ? WHERE fate = ? AND home IN ({_HOMES} = 1)"
        self._database.run(sql, Fate.RENAMED, Fate.UNLINKED)

    def keys(self, *fates: Fate) -> Iterator[str]:
        """A batch at a time, so that the caller may change fates meanwhile."""
        sql, last = f"SELECT key FROM fates WHERE key > ? AND {_among(fates)} ORDER BY key LIMIT {_BATCH}", ""
        while batch := [key for (key,) in self._database.rows(sql, last)]:
            yield from batch
            last = batch[-1]

    def get(self, key: str) -> Fate | None:
        fate = self._database.value("SELECT fate FROM fates WHERE key = ?", key)
        return Fate(fate) if fate else None

    def set(self, key: str, fate: Fate) -> None:
        sql = "INSERT INTO fates (key, kind, fate) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET fate = ?3"
        self._database.run(sql, key, Kind.PAGE, fate)

    def count(self, *fates: Fate, only_pages: bool = False) -> int:
        sql = f"SELECT count(*) FROM fates WHERE {_among(fates)} AND (kind = 'page' OR NOT ?)"
        return int(self._database.value(sql, only_pages))

    def kept(self) -> int:
        return int(self._database.value("SELECT count(*) FROM fates WHERE NOT is_removed AND fate != ?", Fate.REPLACED))

    def hold_start(self, start: str) -> bool:
        """Keep the page that an earlier run began at, or failing that all below its path. False if there is none."""
        for where in ("spelling = ?1", "spelling > ?1 || '/' AND spelling < ?1 || '0'"):
            sql = f"UPDATE fates SET fate = iif(fate = ?2, ?3, fate) WHERE {where} AND fate != ?4"
            if self._database.run(sql, spelling(start), Fate.UNLINKED, Fate.OUTSIDE, Fate.GONE):
                return True
        return False

    def take_unread(self, *fates: Fate) -> str | None:
        """A page whose links have not been followed yet."""
        key: str | None = self._database.value(
            f"""UPDATE fates SET is_read = 1 WHERE key = (
                SELECT key FROM fates WHERE is_read = 0 AND {_among(fates)} LIMIT 1) RETURNING key"""
        )
        return key

    def condemn(self, *fates: Fate) -> None:
        self._database.run(f"UPDATE fates SET is_removed = 1 WHERE {_among(fates)}")
