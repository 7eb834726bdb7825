"""Repairs a damaged state in the course of a clone.

A lost body is taken from the mirror if a file there has its bytes, and else fetched again. Where the site no longer
has it, the mirror's file stays, like that of a checkout that came without its state.
"""

import asyncio
import logging
from collections.abc import Collection
from pathlib import Path

from kage_py import urls
from kage_py.export.documents import is_inside
from kage_py.export.manifest import SUPPORT, ManifestEntry, listed_files
from kage_py.quantities import count
from kage_py.records import Kind
from kage_py.store.losses import Identity, Losses
from kage_py.store.store import Store

log = logging.getLogger(__name__)

_KEPT = "damaged in the state, and not fetched again; the mirror's file is kept"
_LOST = "damaged in the state, and not fetched again; the mirror lacks it"
_UNARCHIVED = "damaged in the state, and not fetched again; warc and wacz will lack it"


class Repair:
    def __init__(self, mirror: Path) -> None:
        self._mirror = mirror
        self._is_needed = False
        self._forgotten: set[Identity] = set()

    async def before_crawl(self, store: Store, accepted: Store | None) -> None:
        """`accepted` is the store that `store` is a draft of. Afterwards the crawl can reach no damaged body."""
        for prefix in store.bodies.prefixes():
            await asyncio.to_thread(store.bodies.drop_damaged, prefix)
        if not (lost := Losses(store).digests | (Losses(accepted).digests if accepted else set())):
            return
        log.warning("repairing the state, which has %s damaged or missing", count(len(lost), "file"))
        self._is_needed = True
        self._take_from_mirror(store, lost)
        # The crawl compares documents with their earlier copies. The rest can wait, and is then likely to be back.
        if accepted:
            with accepted.database.transaction():
                losses = Losses(accepted)
                self._fall_back(accepted, losses, losses.copies(only_documents=True))
        with store.database.transaction():
            losses = Losses(store)
            losses.queue_again(losses.copies())
            self._forgotten = self._fall_back(store, losses, losses.copies(only_documents=True))
            losses.queue_again(self._forgotten)

    def before_writing(self, store: Store) -> None:
        if not self._is_needed:
            return
        with store.database.transaction():
            store.library.drop_unneeded_assets()
            losses = Losses(store)
            lost = self._fall_back(store, losses, losses.copies())
            for is_asset, key in lost | self._forgotten:
                if store.library.get(key, is_asset=is_asset):
                    continue
                if store.library.condition(key, is_asset=is_asset):
                    store.warn(key, _KEPT)
                elif (is_asset, key) in lost or not (is_asset or store.fates.get(key)):  # unless it was pruned
                    store.warn(key, _LOST)

    def after_pruning(self, store: Store) -> None:
        if self._is_needed:
            with store.database.transaction():
                for url in Losses(store).drop_exchanges():
                    store.warn(url, _UNARCHIVED)

    def _take_from_mirror(self, store: Store, lost: Collection[str]) -> None:
        """Pictures, fonts and downloads are there unchanged."""
        for entry in listed_files(self._mirror, store):
            if str(entry.get("sha256")) in lost and is_inside(self._mirror, entry["file"]):
                with (self._mirror / entry["file"]).open("rb") as stream:
                    store.bodies.put_stream(stream)

    def _fall_back(self, store: Store, losses: Losses, lost: set[Identity]) -> set[Identity]:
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
