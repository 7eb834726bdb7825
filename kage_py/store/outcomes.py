"""The queries behind reports and `explain`: how each URL ended, and how the mirror changed."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from kage_py import urls
from kage_py.reasons import Cause
from kage_py.records import Changes, Kind, State, UrlRecord
from kage_py.store.database import Database, Row
from kage_py.store.store import Store

# Every URL that the crawl met or pruned: key, is_asset, outcome, url as requested, referrer, depth, reason, detail
_MET = """
SELECT key, 0 AS is_asset, iif(state = 'saved' AND reason != '', 'incomplete', state) AS outcome, url, referrer, depth,
    reason, detail FROM frontier
UNION ALL SELECT key, 1, state, url, referrer, NULL, reason, detail FROM wanted
UNION ALL SELECT key, 0, iif(is_removed, 'removed', 'kept'), key, '', NULL, fate, '' FROM fates
    WHERE NOT EXISTS (SELECT 1 FROM frontier WHERE key = fates.key)"""
_RECORDS = f"""
SELECT without_secrets(met.key), met.is_asset, kind, outcome,
    (SELECT status FROM exchanges WHERE url = substr(met.url, 1, instr(met.url || '#', '#') - 1) AND crawl = ?1
        AND outcome NOT IN ('queued', 'active', 'kept', 'removed') ORDER BY id DESC LIMIT 1),
    referrer, depth, file, reason,
    iif(outcome = 'unavailable' AND NOT met.is_asset AND (SELECT is_removed FROM fates WHERE key = met.key),
        'its earlier copy was removed', iif(detail = met.url, '', detail)),
    (SELECT target FROM aliases WHERE key = met.key AND outcome = 'alias')
FROM ({_MET}) AS met LEFT JOIN plan USING (is_asset, key) LEFT JOIN resources USING (is_asset, key)"""
_PAGES = "SELECT url FROM listed WHERE kind IN ('page', 'file') AND is_new = "
_CHANGED = {
    "added": f"{_PAGES} 1 EXCEPT {_PAGES} 0",
    "changed": f"""SELECT url FROM ({_PAGES.replace("url", "url, sha256")} 1
        EXCEPT {_PAGES.replace("url", "url, sha256")} 0 AND file NOT IN touched) INTERSECT {_PAGES} 0""",
    "removed": f"{_PAGES} 0 EXCEPT {_PAGES} 1",
}


def _record(hide: Callable[[str], str], row: Row) -> UrlRecord:
    url, is_asset, kind, outcome, status, referrer, depth, file, reason, detail, target = row
    referrer, detail, target = (text and hide(text) for text in (referrer, detail, target))
    why, is_skipped = urls.scrubbed(reason) or None, outcome == "skipped"
    return UrlRecord(
        url=url,
        kind="asset" if is_asset else kind or "link",
        outcome={"active": "queued", "alias": "redirected"}.get(outcome) or outcome,
        status=status,
        referrer=urls.without_secrets(referrer) or None,
        depth=depth,
        file=file,
        rule=why if is_skipped else None,
        reason=None if is_skipped else why,
        detail=urls.scrubbed(detail) or None,
        target=target and urls.without_secrets(target),
    )


class Outcomes:
    """How each URL of the last crawl ended, with secrets hidden."""

    def __init__(self, store: Store) -> None:
        self._database = store.database
        self._crawl = store.crawl
        self._record = partial(_record, store.state.publisher.redactor.hide)

    def all(self) -> Iterator[UrlRecord]:
        return map(self._record, self._database.rows(f"{_RECORDS} ORDER BY 1, 2, file, outcome", self._crawl))

    def of(self, key: str) -> list[UrlRecord]:
        """The records of one URL: at most one as a link and one as an asset."""
        return list(
            map(self._record, self._database.rows(f"{_RECORDS} WHERE met.key = ?2 ORDER BY 2", self._crawl, key))
        )

    def find(self, key: str) -> str | None:
        """The key itself if the crawl knows it, or else one that is spelled much the same."""
        sql = f"SELECT key FROM ({_MET}) WHERE"
        found: str | None = self._database.value(f"{sql} key = ?", key) or self._database.value(
            f"{sql} spelling(key) = spelling(?) ORDER BY key LIMIT 1", key
        )
        return found

    def troubles(self) -> Iterator[Row]:
        """The URL, referrer, state, reason, cause and detail of each link and asset that led to nothing."""
        rows = "SELECT url, referrer, state, reason, cause, detail FROM {} WHERE referrer != '' AND state IN (?1, ?2)"
        sql = " UNION ALL ".join(map(rows.format, ("frontier", "wanted")))
        return self._database.rows(sql, State.FAILED, State.UNAVAILABLE)

    def missing_scripts(self) -> int:
        sql = "SELECT count(DISTINCT detail) FROM warnings WHERE cause = ?"
        return int(self._database.value(sql, Cause.MISSING_SCRIPT))


class ManifestComparison:
    """Compares the old manifest with the new one, in temporary tables so that memory stays bounded."""

    def __init__(self, database: Database) -> None:
        self._database = database
        for name, columns in (("listed", "is_new, file, kind, url, sha256"), ("touched", "file PRIMARY KEY")):
            database.run(f"DROP TABLE IF EXISTS temp.{name}")
            database.run(f"CREATE TEMP TABLE {name} ({columns})")

    def add(self, entries: Iterable[dict[str, Any]], *, is_new: bool) -> None:
        rows = ((is_new, e["file"], e["kind"], str(e.get("url")), str(e.get("sha256"))) for e in entries)
        with self._database.transaction():
            self._database.run_many("INSERT INTO listed VALUES (?, ?, ?, ?, ?)", rows)
            if is_new:  # /a that has become /a/ is still the same page
                self._database.run(
                    """UPDATE listed SET url = new.url FROM listed AS new WHERE new.is_new AND NOT listed.is_new
                    AND new.file = listed.file AND new.url != listed.url AND spelling(new.url) = spelling(listed.url)
                    AND listed.url NOT IN (SELECT url FROM listed WHERE is_new)
                    AND new.url NOT IN (SELECT url FROM listed WHERE NOT is_new)"""
                )

    def touch(self, files: Iterable[str]) -> None:
        """Count these files as changed even if the manifests agree, because they were written or removed."""
        self._database.run_many("INSERT OR IGNORE INTO touched VALUES (?)", ((file,) for file in files))

    def totals(self) -> tuple[int, int, int]:
        """The pages, linked files and assets that the mirror now has."""
        counts: dict[str, int] = dict(self._database.rows("SELECT kind, count(*) FROM listed WHERE is_new GROUP BY 1"))
        return counts.get(Kind.PAGE, 0), counts.get(Kind.FILE, 0), counts.get(Kind.ASSET, 0)

    def urls(self, change: str) -> Iterator[str]:
        return (url for (url,) in self._database.rows(f"{_CHANGED[change]} ORDER BY 1"))

    def changes(self) -> Changes:
        files = "SELECT file FROM listed GROUP BY file HAVING count(*) = 1 OR min(sha256) != max(sha256)"
        files += " UNION SELECT file FROM touched"
        return Changes(*(self._database.value(f"SELECT count(*) FROM ({sql})") for sql in (*_CHANGED.values(), files)))
