"""Repairs a damaged state in the course of a clone.

A lost body is taken from the mirror if a file there has its bytes, and else fetched again. Where the site no longer
has it, the mirror's file stays, like that of a checkout that came without its state.
"""

import asyncio
import json
import logging
from collections.abc import Collection
from pathlib import Path

from kage_py import urls
from kage_py.concurrency import for_each
from kage_py.machine import cores
from kage_py.mirror.manifest import SUPPORT, ManifestEntry, is_inside
from kage_py.mirror.ownership import listed_files
from kage_py.quantities import count
from kage_py.records import Kind
from kage_py.store.store import USED_BODIES, Store
from kage_py.update.page_status import PageStatuses

Identity = tuple[bool, str]  # whether it is an asset, and its key

_LOST = "(SELECT value FROM json_each(?1))"
_LOST_EXCHANGES = f"exchanges WHERE body IN {_LOST} OR request_body IN {_LOST}"


class LostBodies:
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
        """The resources that use these, also through stylesheets and frames."""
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
            self._store.resources.drop(key, is_asset=is_asset)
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


log = logging.getLogger(__name__)

_KEPT = "damaged in the state, and not fetched again; the mirror's file is kept"
_NOT_IN_MIRROR = "damaged in the state, and not fetched again; the mirror lacks it"
_UNARCHIVED = "damaged in the state, and not fetched again; warc and wacz will lack it"


class Repair:
    def __init__(self, mirror: Path) -> None:
        self._mirror = mirror
        self._is_needed = False
        self._forgotten: set[Identity] = set()

    async def before_crawl(self, store: Store, accepted: Store | None) -> None:
        """`accepted` is the original of a staged `store`. Afterwards the crawl can reach no damaged body."""
        bodies = store.bodies
        await for_each(lambda prefix: asyncio.to_thread(bodies.drop_damaged, prefix), bodies.prefixes(), cores())
        if not (lost := LostBodies(store).digests | (LostBodies(accepted).digests if accepted else set())):
            return
        log.warning("repairing the state, which has %s damaged or missing", count(len(lost), "file"))
        self._is_needed = True
        self._take_from_mirror(store, lost)
        # The crawl compares documents with their earlier copies. The rest can wait, and is then likely to be back.
        if accepted:
            with accepted.database.transaction():
                losses = LostBodies(accepted)
                self._fall_back(accepted, losses, losses.copies(only_documents=True))
        with store.database.transaction():
            losses = LostBodies(store)
            losses.queue_again(losses.copies())
            self._forgotten = self._fall_back(store, losses, losses.copies(only_documents=True))
            losses.queue_again(self._forgotten)

    def before_writing(self, store: Store) -> None:
        if not self._is_needed:
            return
        with store.database.transaction():
            store.resources.drop_unneeded_assets()
            losses = LostBodies(store)
            lost = self._fall_back(store, losses, losses.copies())
            for is_asset, key in lost | self._forgotten:
                if store.resources.get(key, is_asset=is_asset):
                    continue
                if store.resources.condition(key, is_asset=is_asset):
                    store.warn(key, _KEPT)
                elif (is_asset, key) in lost or not (is_asset or PageStatuses(store).get(key)):  # unless it was pruned
                    store.warn(key, _NOT_IN_MIRROR)

    def after_pruning(self, store: Store) -> None:
        if self._is_needed:
            with store.database.transaction():
                for url in LostBodies(store).drop_exchanges():
                    store.warn(url, _UNARCHIVED)

    def _take_from_mirror(self, store: Store, lost: Collection[str]) -> None:
        """Pictures, fonts and downloads are there unchanged."""
        for entry in listed_files(self._mirror, store):
            if str(entry.get("sha256")) in lost and is_inside(self._mirror, entry["file"]):
                with (self._mirror / entry["file"]).open("rb") as stream:
                    store.bodies.put_stream(stream)

    def _fall_back(self, store: Store, losses: LostBodies, lost: set[Identity]) -> set[Identity]:
        """Let the mirror's files stand for the lost copies. Returns the copies that the store has given up."""
        entries = self._in_mirror(store, lost)
        # Written anew, a page would lose a stylesheet or frame that only the mirror has.
        entries |= self._in_mirror(store, losses.users(entries))
        files = {file for entry in entries.values() for file in (entry["file"], *map(str, entry.get("assets") or ()))}
        for entry in listed_files(self._mirror, store):
            if entry["file"] in files and entry["kind"] != SUPPORT:
                store.files.inherit(entry["kind"] == Kind.ASSET, entry["url"], entry)
        losses.forget(given_up := lost | set(entries))
        return given_up

    def _in_mirror(self, store: Store, copies: set[Identity]) -> dict[Identity, ManifestEntry]:
        keys = {(is_asset, urls.without_secrets(key)): (is_asset, key) for is_asset, key in copies}
        return {
            copy: entry
            for entry in listed_files(self._mirror, store)
            if (copy := keys.get((entry["kind"] == Kind.ASSET, str(entry.get("url")))))
            and is_inside(self._mirror, entry["file"])
        }
