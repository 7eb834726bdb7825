"""Remembers the pages and assets whose failure may pass, for one more try when the crawl ends."""

from kage_py import reasons
from kage_py.errors import Failed, TimedOut, Transient, UrlError
from kage_py.reasons import Cause
from kage_py.records import AssetRef
from kage_py.records.visit import Page, VisitResult
from kage_py.store.store import Store

_NOTED = "key IN (SELECT key FROM second_pass WHERE is_asset = ?)"
_REQUEUE = "SET state = 'queued', reason = '', cause = 0, detail = ''"
_FAILED_PAGE = f"state = 'failed' AND NOT cause & {Cause.BLOCKED}"
_INCOMPLETE_PAGE = "state = 'saved' AND reason != ''"
_FAILED_ASSET = "state IN ('failed', 'unavailable')"


class SecondPass:
    def __init__(self, store: Store) -> None:
        self._database = store.database
        self._database.run("CREATE TEMP TABLE IF NOT EXISTS second_pass (is_asset, key, PRIMARY KEY (is_asset, key))")

    def note_visit(self, result: VisitResult) -> None:
        outcome = result.outcome
        error = outcome.capture.failure if isinstance(outcome, Page) else outcome
        if error and _may_pass(error) and not result.hops.has_failed_write:
            self._note(False, outcome.capture.key if isinstance(outcome, Page) else result.entry.key)

    def note_asset(self, asset: AssetRef, error: UrlError, is_loss: bool) -> None:
        """What is no loss to the site, such as a third party's picture, is not worth another timeout."""
        if _may_pass(error) and (is_loss or not isinstance(error, TimedOut)):
            self._note(True, asset.key)

    def count(self) -> int:
        count: int = self._database.value("SELECT count(*) FROM second_pass")
        return count

    def requeue_incomplete_pages(self) -> None:
        """Those saved without their script or data. The copies stay, in case the next visit brings even less."""
        keys = f"SELECT key FROM frontier WHERE {_INCOMPLETE_PAGE} AND {_NOTED}"
        with self._database.transaction():
            self._database.run(f"DELETE FROM warnings WHERE url IN ({keys})", False)
            self._database.run(f"UPDATE frontier {_REQUEUE} WHERE key IN ({keys})", False)

    def requeue_failed_pages(self) -> None:
        self._database.run(f"UPDATE frontier {_REQUEUE} WHERE {_FAILED_PAGE} AND {_NOTED}", False)

    def requeue_assets(self) -> None:
        self._database.run(f"UPDATE wanted {_REQUEUE} WHERE {_FAILED_ASSET} AND {_NOTED}", True)

    def _note(self, is_asset: bool, key: str) -> None:
        self._database.run("INSERT OR IGNORE INTO second_pass VALUES (?, ?)", is_asset, key)


def _may_pass(error: UrlError) -> bool:
    """A network error, or a status of an outage, for the URL itself or for what its page needs."""
    is_outage = isinstance(error, Failed) and Cause.HTTP_ERROR in error.cause
    return is_outage or isinstance(error, Transient) or error.reason == reasons.DATA_FAILED
