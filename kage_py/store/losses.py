"""The rows of a store whose bodies are lost."""

import json
from collections.abc import Collection

from kage_py.store.store import USED_BODIES, Store

Identity = tuple[bool, str]  # whether it is an asset, and its key

_LOST = "(SELECT value FROM json_each(?1))"
_LOST_EXCHANGES = f"exchanges WHERE body IN {_LOST} OR request_body IN {_LOST}"


def check_library(store: Store) -> None:
    """Raise unless every page, file and asset is intact."""
    for digest, size in store.database.rows("SELECT DISTINCT body, size FROM resources"):
        store.bodies.get(digest, size).checked_path()


class Losses:
    """What is missing at the time that this is made. Changes are part of the caller's transaction."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database
        self.digests = {digest for (digest,) in store.database.rows(USED_BODIES) if not store.bodies.has(digest)}
        self._digests = json.dumps(list(self.digests))

    def copies(self, *, only_documents: bool = False) -> set[Identity]:
        rows = self._database.rows(
            f"""SELECT is_asset, key FROM (
                SELECT is_asset, key, mime, body FROM resources UNION ALL SELECT is_asset, key, mime, body FROM earlier)
            WHERE body IN {_LOST} AND (mime LIKE '%html%' OR NOT ?2)""",
            self._digests,
            only_documents,
        )
        return {(bool(is_asset), key) for is_asset, key in rows}

    def users(self, copies: Collection[Identity]) -> set[Identity]:
        """All that need these, also through stylesheets and frames."""
        rows = self._database.rows(
            """WITH RECURSIVE users (is_asset, key) AS (
                SELECT is_asset, owner FROM needs WHERE asset IN (SELECT value FROM json_each(?))
                UNION SELECT needs.is_asset, owner FROM needs JOIN users ON users.is_asset AND asset = key)
            SELECT * FROM users""",
            json.dumps([key for is_asset, key in copies if is_asset]),
        )
        return {(bool(is_asset), key) for is_asset, key in rows}

    def forget(self, copies: Collection[Identity]) -> None:
        for is_asset, key in copies:
            self._store.library.drop(key, is_asset=is_asset)
        self._database.run_many("DELETE FROM earlier WHERE is_asset = ? AND key = ?", copies)

    def queue_again(self, copies: Collection[Identity]) -> None:
        """Have a continued crawl fetch these once more, and whatever led to an exchange that is lost."""
        made = [(is_asset, key) for is_asset, key in copies if key.startswith("kage:")]  # only by their page
        addresses = {key for _, key in (*copies, *self.users(made))}
        for url, sent in self._database.rows(f"SELECT url, request_headers FROM {_LOST_EXCHANGES}", self._digests):
            addresses |= {url, *(value for name, value in json.loads(sent) if name.lower() == "referer")}
        for table in ("frontier", "wanted"):
            self._database.run(
                f"UPDATE {table} SET state = 'queued' WHERE state = 'saved' AND (key IN {_LOST} OR url IN {_LOST})",
                json.dumps(list(addresses)),
            )
        self._database.run(f"UPDATE exchanges SET shared = 0 WHERE body IN {_LOST}", self._digests)
        self._store.frontier.recount()

    def drop_exchanges(self) -> list[str]:
        """Returns the URLs that were not answered again since."""
        rows = self._database.rows(
            f"""SELECT DISTINCT url FROM (SELECT * FROM {_LOST_EXCHANGES}) AS lost
            WHERE NOT EXISTS (SELECT 1 FROM exchanges WHERE url = lost.url AND id > lost.id AND status < 400)
            AND status < 400""",
            self._digests,
        )
        unanswered = [url for (url,) in rows]
        self._database.run(f"DELETE FROM {_LOST_EXCHANGES}", self._digests)
        return unanswered
