"""Writes the planned files into a temporary folder on the mirror's own file system, from which they move in together.

Each batch opens the store itself, so that several processes can share the work.
"""

import errno
import logging
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, fields
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from kage_py.errors import KageError
from kage_py.mirror.conversions import Conversion
from kage_py.mirror.generated import html_page, with_footer, with_search_link, without_search_link
from kage_py.mirror.links import LinkResolver, RelativeLinks, identity
from kage_py.mirror.manifest import SUPPORT, ManifestEntry, digest_of, is_inside
from kage_py.options.output import LayoutOptions
from kage_py.records import HTML_TYPES, Body, Kind, Problem, Resource
from kage_py.redaction.redactor import REPLACED, alters_text
from kage_py.rewrite.localise import localise
from kage_py.store.cache import ResultCache, fingerprint, read_cache
from kage_py.store.exchanges import received
from kage_py.store.files import PlannedFile
from kage_py.store.store import Store, read_store

log = logging.getLogger(__name__)

_PLACEHOLDER_PAGE = html_page("Not copied", "<p>kage could not write this page.")
_IN_MIRROR = ".kage-new"
_CHUNK = 2**16
# How systems refuse a name. Windows says that a path which is too long does not exist.
_BAD_NAME = (errno.ENAMETOOLONG, errno.ENOENT, errno.EINVAL, errno.EILSEQ)
_NAME_REFUSED = "this system refuses its file name; try a shorter --out"


@dataclass(frozen=True)
class PendingFiles:
    """A folder that is laid out like the mirror. Several processes may fill it."""

    mirror: Path
    folder: Path

    def put(self, file: str, content: bytes | Body) -> tuple[str, bool]:
        """Write a file, unless the mirror has the same bytes. Returns its SHA-256, and whether it was written."""
        digest, size = (
            (content.digest, content.size) if isinstance(content, Body) else (sha256(content).hexdigest(), len(content))
        )
        path = self.mirror / file
        if path.is_file() and path.stat().st_size == size and digest_of(path) == digest:
            return digest, False
        (pending := self.folder / file).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Body):
            shutil.copyfile(content.checked_path(), pending)
        else:
            pending.write_bytes(content)
        return digest, True

    def add_new(self) -> None:
        """Move in all files with new names, or none. This can fail on a full disk, which replacing a file cannot."""
        with ExitStack() as undo:
            for pending, path in _pairs(self.folder, self.mirror):
                if not os.path.lexists(path):
                    _move(pending, path)
                    undo.callback(_move, path, pending)
            undo.pop_all()

    def move_in(self) -> None:
        """Move in the rest, replacing what is there."""
        for pending, path in _pairs(self.folder, self.mirror):
            _move(pending, path)


def file_body(path: Path) -> Body:
    return Body(digest_of(path), path.stat().st_size, path)


def _pairs(pending: Path, target: Path) -> Iterator[tuple[Path, Path]]:
    """What is to move, and where to. A folder that the mirror lacks moves as a whole."""
    for each in sorted(pending.iterdir()):
        if (path := target / each.name).is_dir() and each.is_dir():
            yield from _pairs(each, path)
        else:
            yield each, path


def _move(source: Path, target: Path) -> None:
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        shutil.move(source, target)  # a folder inside the mirror is a mount point


@contextmanager
def pending_files(mirror: Path, spool: Path) -> Iterator[tuple[PendingFiles, PendingFiles]]:
    """Yields one folder for the files, and one for the manifest, which moves in last."""
    is_new, folder = not mirror.exists(), mirror / _IN_MIRROR
    shutil.rmtree(folder, ignore_errors=True)  # left by a run that was killed
    try:
        mirror.mkdir(parents=True, exist_ok=True)
        before = mirror.stat()
        folder.mkdir()
        with suppress(OSError):  # it stays where it is if the state is on another file system
            folder = folder.rename(spool / "new")
            os.utime(mirror, ns=(before.st_atime_ns, before.st_mtime_ns))  # a run that changes nothing leaves no trace
        folders = PendingFiles(mirror, folder / "0"), PendingFiles(mirror, folder / "1")
        for each in folders:
            each.folder.mkdir()
        yield folders
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        if is_new:
            with suppress(OSError):
                mirror.rmdir()


@contextmanager
def reserving_space(folder: Path, size: int) -> Iterator[None]:
    """Fill this much of the disk during the block, so that it is sure to be free afterwards."""
    path = folder / "room"
    try:
        with path.open("wb") as file:
            file.writelines(bytes(_CHUNK) for _ in range(0, size, _CHUNK))
        yield
    finally:
        path.unlink(missing_ok=True)


@dataclass(frozen=True)
class WriteSettings:
    state: Path
    pending: PendingFiles
    layout: LayoutOptions
    traits: frozenset[str]  # the CSS features that any stylesheet of the site uses
    generated: Path  # a folder with kage's own files, laid out like the mirror
    has_search: bool
    uses_cache: bool


class FileChange(NamedTuple):
    """A file that is pending, or that a killed run put in place without recording it."""

    file: str
    digest: str
    last_digest: str | None  # if the mirror's file has another digest, the user has edited it
    is_pending: bool
    is_fresh: bool  # newly written from the site's content, so --each-file runs on it


class WrittenFile(NamedTuple):
    entry: ManifestEntry | None  # None if there is no file
    change: FileChange | None = None
    warning: Problem | None = None
    failure: Problem | None = None
    live_links: Iterable[str] = ()
    conversion: Conversion | None = None  # a new one, for the cache


def write_batch(settings: WriteSettings, batch: Sequence[PlannedFile]) -> list[WrittenFile]:
    with read_store(settings.state) as store, read_cache(store) if settings.uses_cache else nullcontext() as cache:
        return list(map(_FileWriter(store, cache, settings).write, batch))


class _FileWriter:
    def __init__(self, store: Store, cache: ResultCache | None, settings: WriteSettings) -> None:
        self._cache = cache
        self._settings = settings
        self._store = store
        self._mirror = settings.pending.mirror
        self._resolver = LinkResolver(store)
        self._publisher = store.state.publisher
        self._needs_of_asset = lru_cache(maxsize=4096)(lambda key: store.resources.needs(key, is_asset=True))
        layout = [getattr(settings.layout, each.name) for each in fields(LayoutOptions)]
        hosts = sorted({*store.state.seeds, *store.state.twins})
        self._shared_source = fingerprint(layout, sorted(settings.traits), settings.has_search, hosts)

    def write(self, planned: PlannedFile) -> WrittenFile:
        if planned.entry:
            return self._keep_inherited(planned, planned.entry)
        if planned.is_generated:
            digest, change = self._put(planned, file_body(self._settings.generated / planned.file))
            return WrittenFile({"file": planned.file, "kind": SUPPORT, "sha256": digest}, change)
        resource = self._store.resources.get(planned.key, is_asset=planned.is_asset)
        assert resource
        if not self._cache:
            return self._write_resource(planned, resource)
        source, earlier = self._source(resource), self._cache.get(Conversion, planned.file)
        is_recorded = earlier and earlier.digest == planned.last_digest
        if earlier and is_recorded and earlier.holds(source, self._resolver, self._mirror / planned.file):
            return WrittenFile(self._entry(planned, resource, earlier.digest), live_links=earlier.live_links)
        return self._write_resource(planned, resource, source)

    def _source(self, resource: Resource) -> str:
        has_footer = self._settings.layout.footer and resource.kind is Kind.PAGE
        return fingerprint(
            self._shared_source, identity(resource), has_footer and received(self._store.database, resource)
        )

    def _keep_inherited(self, planned: PlannedFile, entry: ManifestEntry) -> WrittenFile:
        """The store has no copy to write it from. An unedited page can still gain or lose its search link."""
        if entry["kind"] != Kind.PAGE or not is_inside(self._mirror, planned.file):
            return WrittenFile(entry)
        data = (self._mirror / planned.file).read_bytes()
        if (present := sha256(data).hexdigest()) not in (entry.get("sha256"), planned.last_digest):
            return WrittenFile(entry)
        digest, change = self._put(planned, self._linked(without_search_link(data), planned.file), present)
        return WrittenFile(entry | {"sha256": digest}, change)

    def _write_resource(self, planned: PlannedFile, resource: Resource, source: str = "") -> WrittenFile:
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
            if earlier := self._earlier_entry(planned, resource):
                return WrittenFile(earlier, failure=failure)
            data = _PLACEHOLDER_PAGE if resource.mime in HTML_TYPES else b""
        if data and resource.kind is Kind.PAGE:
            data = self._linked(self._with_footer(data, resource), planned.file)
        content, warning = self._redacted(resource, data)
        try:
            digest, change = self._put(planned, content)
        except OSError as error:
            if error.errno not in _BAD_NAME:
                raise
            earlier = self._earlier_entry(planned, resource)
            return WrittenFile(earlier, failure=Problem.public(resource.key, _NAME_REFUSED, planned.file))
        written = WrittenFile(self._entry(planned, resource, digest), change, warning, failure, links.live)
        if not source or warning or failure:
            return written
        targets = self._resolver.fingerprint(links.lookups)
        return written._replace(conversion=Conversion(source, links.lookups, targets, digest, links.live))

    def _earlier_entry(self, planned: PlannedFile, resource: Resource) -> ManifestEntry | None:
        """For the file as we last wrote it, if that is still there."""
        if planned.last_digest and is_inside(self._mirror, planned.file):
            return self._entry(planned, resource, planned.last_digest)
        return None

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
