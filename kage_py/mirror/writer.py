"""Writes planned files. Each batch opens the store itself, so that several processes can share the work."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from kage_py.errors import KageError
from kage_py.mirror.generated import html_page, with_footer, with_search_link, without_search_link
from kage_py.mirror.links import LinkResolver, RelativeLinks
from kage_py.mirror.manifest import SUPPORT, ManifestEntry, is_inside
from kage_py.mirror.pending import PendingFiles, file_body
from kage_py.options.output import LayoutOptions
from kage_py.records import HTML_TYPES, Body, Kind, Problem, Resource
from kage_py.redaction.redactor import REPLACED, alters_text
from kage_py.rewrite.localise import localise
from kage_py.store.exchanges import received
from kage_py.store.files import PlannedFile
from kage_py.store.store import Store, read_store

log = logging.getLogger(__name__)

_PLACEHOLDER_PAGE = html_page("Not copied", "<p>kage could not write this page.")


@dataclass(frozen=True)
class WriteSettings:
    state: Path
    pending: PendingFiles
    layout: LayoutOptions
    traits: frozenset[str]  # the CSS features that any stylesheet of the site uses
    generated: Path  # a folder with kage's own files, laid out like the mirror
    has_search: bool


class FileChange(NamedTuple):
    """A file that is pending, or that a killed run put in place without recording it."""

    file: str
    digest: str
    last_digest: str | None  # if the mirror's file has another digest, the user has edited it
    is_pending: bool
    is_fresh: bool  # newly written from the site's content, so --each-file runs on it


class WrittenFile(NamedTuple):
    entry: ManifestEntry
    change: FileChange | None = None
    warning: Problem | None = None
    failure: Problem | None = None


def write_batch(settings: WriteSettings, batch: Sequence[PlannedFile]) -> list[WrittenFile]:
    store = read_store(settings.state)
    with closing(store.database):
        return list(map(_FileWriter(store, settings).write, batch))


class _FileWriter:
    def __init__(self, store: Store, settings: WriteSettings) -> None:
        self._settings = settings
        self._store = store
        self._mirror = settings.pending.mirror
        self._resolver = LinkResolver(store)
        self._publisher = store.state.publisher
        self._needs_of_asset = lru_cache(maxsize=4096)(lambda key: store.resources.needs(key, is_asset=True))

    def write(self, planned: PlannedFile) -> WrittenFile:
        if planned.entry:
            return self._keep_inherited(planned, planned.entry)
        if planned.is_generated:
            digest, change = self._put(planned, file_body(self._settings.generated / planned.file))
            return WrittenFile({"file": planned.file, "kind": SUPPORT, "sha256": digest}, change)
        resource = self._store.resources.get(planned.key, is_asset=planned.is_asset)
        assert resource
        return self._write_resource(planned, resource)

    def _keep_inherited(self, planned: PlannedFile, entry: ManifestEntry) -> WrittenFile:
        """The store has no copy to write it from. An unedited page can still gain or lose its search link."""
        if entry["kind"] != Kind.PAGE or not is_inside(self._mirror, planned.file):
            return WrittenFile(entry)
        data = (self._mirror / planned.file).read_bytes()
        if (present := sha256(data).hexdigest()) not in (entry.get("sha256"), planned.last_digest):
            return WrittenFile(entry)
        digest, change = self._put(planned, self._linked(without_search_link(data), planned.file), present)
        return WrittenFile(entry | {"sha256": digest}, change)

    def _write_resource(self, planned: PlannedFile, resource: Resource) -> WrittenFile:
        """If a bug stops its conversion, it keeps its old file or gets a placeholder, and the others are written."""
        settings, failure = self._settings, None
        links = RelativeLinks(self._resolver, planned.file, resource.key, settings.layout, settings.traits)
        try:
            data = localise(resource, links)
        except (KageError, OSError):
            raise
        except Exception as error:
            log.debug("unforeseen error", exc_info=True)
            failure = Problem.public(resource.key, "a bug in kage", ascii(error)[:300])
            if planned.last_digest and (self._mirror / planned.file).is_file():
                return WrittenFile(self._entry(planned, resource, planned.last_digest), failure=failure)
            data = _PLACEHOLDER_PAGE if resource.mime in HTML_TYPES else b""
        if data and resource.kind is Kind.PAGE:
            data = self._linked(self._with_footer(data, resource), planned.file)
        content, warning = self._redacted(resource, data)
        digest, change = self._put(planned, content)
        return WrittenFile(self._entry(planned, resource, digest), change, warning, failure)

    def _with_footer(self, data: bytes, page: Resource) -> bytes:
        if not (footer := self._settings.layout.footer):
            return data
        return with_footer(data, footer, self._publisher.source(page.key), received(self._store.database, page))

    def _linked(self, page: bytes, file: str) -> bytes:
        return with_search_link(page, file) if self._settings.has_search else page

    def _redacted(self, resource: Resource, data: bytes | None) -> tuple[bytes | Body, Problem | None]:
        """`data`, or else the resource's body, without secrets; and a warning if a reader would see the difference."""
        redactor = self._publisher.redactor
        hidden = (
            None if redactor.is_idle else redactor.hide_file(resource.body.checked_path() if data is None else data)
        )
        if hidden is None:
            return resource.body if data is None else data, None
        is_visible = resource.mime not in HTML_TYPES or alters_text(data or b"", hidden)
        return hidden, Problem(resource.key, REPLACED) if is_visible else None

    def _put(
        self, planned: PlannedFile, content: bytes | Body, present: str | None = None
    ) -> tuple[str, FileChange | None]:
        """`present` is the digest of the mirror's file, if that is known to be ours."""
        digest, is_pending = self._settings.pending.put(planned.file, content)
        if not is_pending and digest == planned.last_digest:
            return digest, None
        is_fresh = not (planned.entry or planned.is_generated)
        return digest, FileChange(planned.file, digest, present or planned.last_digest, is_pending, is_fresh)

    def _entry(self, planned: PlannedFile, resource: Resource, digest: str) -> ManifestEntry:
        url = self._publisher.source(planned.key)
        entry: ManifestEntry = {"file": planned.file, "kind": resource.kind, "url": url, "sha256": digest}
        entry |= {"flaws": resource.flaws} if resource.flaws else {}
        return entry if resource.kind is Kind.ASSET else entry | {"assets": self._assets_of(planned.key)}

    def _assets_of(self, key: str) -> list[str]:
        """The files that a page needs, itself or through its stylesheets and frames."""
        waiting = self._store.resources.needs(key, is_asset=False)
        seen = set(waiting)
        while waiting:
            fresh = set(self._needs_of_asset(waiting.pop())) - seen
            seen |= fresh
            waiting += fresh
        return sorted(found[0] for found in map(self._resolver.asset, seen) if found)
