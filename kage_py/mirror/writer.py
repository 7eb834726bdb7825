"""Writes planned files to the stage. A batch stands alone, so that several processes can share the work."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from kage_py.errors import KageError
from kage_py.mirror import generated
from kage_py.mirror.generated import with_footer, with_search_link, without_search_link
from kage_py.mirror.links import LinkResolver, RelativeLinks
from kage_py.mirror.manifest import SUPPORT, ManifestEntry, is_inside
from kage_py.mirror.pending import PendingFiles, file_body
from kage_py.options.layout import LayoutOptions
from kage_py.records import HTML_TYPES, Body, Kind, Problem, Resource
from kage_py.redaction.redactor import REPLACED, alters_text
from kage_py.rewrite.localise import localise
from kage_py.store.files import PlannedFile
from kage_py.store.store import Store, read_store

log = logging.getLogger(__name__)

_STAND_IN = generated.html_page("Not copied", "<p>kage could not write this page.")


class FileChange(NamedTuple):
    """A file that is staged, or that a killed run put in place and did not record."""

    file: str
    digest: str
    last_digest: str | None  # anything else in the mirror is the user's
    is_staged: bool
    is_fresh: bool  # a file of the site's, which --each-file is to see


@dataclass
class WrittenBatch:
    entries: list[ManifestEntry] = field(default_factory=list)
    changes: list[FileChange] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    failures: list[Problem] = field(default_factory=list)


@dataclass(frozen=True)
class WriteSettings:
    state: Path
    stage: PendingFiles
    traits: frozenset[str]
    support: Path  # holds the files that are kage's own
    has_search: bool
    layout: LayoutOptions


def write_batch(orders: WriteSettings, batch: Sequence[PlannedFile]) -> WrittenBatch:
    store = read_store(orders.state)
    with closing(store.database):
        writer = _FileWriter(store, orders)
        writer.written.entries = [writer.write(planned) for planned in batch]
        return writer.written


class _FileWriter:
    def __init__(self, store: Store, orders: WriteSettings) -> None:
        self.written = WrittenBatch()
        self._orders = orders
        self._store = store
        self._mirror = orders.stage.mirror
        self._atlas = LinkResolver(store, orders.traits)
        self._needs_of_asset = lru_cache(maxsize=4096)(lambda key: store.resources.needs(key, is_asset=True))

    def write(self, planned: PlannedFile) -> ManifestEntry:
        file, key = planned.file, planned.key
        if planned.entry:
            return self._keep(planned, planned.entry)
        if key.startswith("support:"):
            digest = self._put(planned, file_body(self._orders.support / file))
            return {"file": file, "kind": SUPPORT, "sha256": digest}
        resource = self._store.resources.get(key, is_asset=planned.is_asset)
        assert resource
        digest = self._write_resource(planned, resource)
        entry: ManifestEntry = {
            "file": file,
            "kind": resource.kind,
            "url": self._atlas.publisher.source(key),
            "sha256": digest,
        }
        entry |= {"flaws": resource.flaws} if resource.flaws else {}
        return entry if resource.kind is Kind.ASSET else entry | {"assets": self._assets_of(key)}

    def _keep(self, planned: PlannedFile, entry: ManifestEntry) -> ManifestEntry:
        """The store has no copy of it. A page that is still as we wrote it gains or loses its link to the search."""
        if entry["kind"] != Kind.PAGE or not is_inside(self._mirror, planned.file):
            return entry
        data = (self._mirror / planned.file).read_bytes()
        if (digest := sha256(data).hexdigest()) not in (entry.get("sha256"), planned.last_digest):
            return entry
        page = self._linked(without_search_link(data), planned.file)
        return entry | {"sha256": self._put(planned, page, present=digest)}

    def _linked(self, page: bytes, file: str) -> bytes:
        return with_search_link(page, file) if self._orders.has_search else page

    def _write_resource(self, planned: PlannedFile, resource: Resource) -> str:
        """One that cannot be converted keeps the file it had, or gets a stand-in, and costs the others nothing."""
        try:
            data = localise(resource, RelativeLinks(self._atlas, planned.file, resource.key, self._orders.layout))
        except (KageError, OSError):
            raise
        except Exception as error:
            log.debug("unforeseen error", exc_info=True)
            self.written.failures.append(Problem.public(resource.key, "a bug in kage", ascii(error)[:300]))
            if planned.last_digest and (self._mirror / planned.file).is_file():
                return planned.last_digest
            data = _STAND_IN if resource.mime in HTML_TYPES else b""
        if data and resource.kind is Kind.PAGE:
            if footer := self._orders.layout.footer:
                data = with_footer(data, footer, resource, self._store)
            data = self._linked(data, planned.file)
        redactor = self._atlas.publisher.redactor
        hidden = (
            None if redactor.is_idle else redactor.hide_file(resource.body.checked_path() if data is None else data)
        )
        if hidden is None:
            return self._put(planned, resource.body if data is None else data)
        if resource.mime not in HTML_TYPES or alters_text(data or b"", hidden):
            self.written.warnings.append(Problem(resource.key, REPLACED))
        return self._put(planned, hidden)

    def _put(self, planned: PlannedFile, content: bytes | Body, present: str | None = None) -> str:
        """`present` is the digest of the mirror's file, if that is known to be ours."""
        digest, is_staged = self._orders.stage.put(planned.file, content)
        if is_staged or digest != planned.last_digest:
            is_fresh = not (planned.entry or planned.key.startswith("support:"))
            change = FileChange(planned.file, digest, present or planned.last_digest, is_staged, is_fresh)
            self.written.changes.append(change)
        return digest

    def _assets_of(self, key: str) -> list[str]:
        """The files that a page needs, itself or through its stylesheets and frames."""
        waiting = self._store.resources.needs(key, is_asset=False)
        seen = set(waiting)
        while waiting:
            fresh = set(self._needs_of_asset(waiting.pop())) - seen
            seen |= fresh
            waiting += fresh
        return sorted(found[0] for found in map(self._atlas.asset, seen) if found)
