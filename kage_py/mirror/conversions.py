"""Spares an update the conversion of a file whose source and link targets are as they were, and likewise the search."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from kage_py.concurrency import ProcessPool
from kage_py.mirror.links import LinkResolver, Lookups
from kage_py.mirror.manifest import digest_of, is_inside
from kage_py.mirror.search.build import build_search, pages_to_index
from kage_py.records import Body
from kage_py.store.cache import ResultCache, fingerprint
from kage_py.store.store import Store


@dataclass(frozen=True, slots=True)
class Conversion:
    """How a file of the mirror came about."""

    source: str  # a fingerprint of the resource and the settings
    lookups: Lookups
    targets: str  # and one of what those found
    digest: str
    live_links: set[str]

    def holds(self, source: str, resolver: LinkResolver, path: Path) -> bool:
        """Whether converting again would give the bytes that `path` has."""
        if source != self.source or resolver.fingerprint(self.lookups) != self.targets:
            return False
        return path.is_file() and digest_of(path) == self.digest


@dataclass(frozen=True, slots=True)
class SearchIndex:
    source: str  # a fingerprint of the pages
    files: dict[str, str]  # with the digest of each


def provide_search(
    store: Store, mirror: Path, home: str, pool: ProcessPool, into: Path, cache: ResultCache | None
) -> None:
    """Like `build_search`, but copies the mirror's own files if they were made from the same pages."""
    if not cache:
        return build_search(store, mirror, home, pool, into)
    source, earlier = _pages_fingerprint(store, mirror, home), cache.get(SearchIndex, "")
    if earlier and earlier.source == source and all(_is_intact(mirror, *each) for each in earlier.files.items()):
        for file in earlier.files:
            (into / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(mirror / file, into / file)
        return None
    build_search(store, mirror, home, pool, into)
    files = {path.relative_to(into).as_posix(): digest_of(path) for path in into.rglob("*") if path.is_file()}
    cache.put("", SearchIndex(source, files))
    return None


def _pages_fingerprint(store: Store, mirror: Path, home: str) -> str:
    found = fingerprint(store.state.seeds[0], home)
    for _, file, documents in pages_to_index(store, mirror):
        found = fingerprint(
            found, file, [each.digest if isinstance(each, Body) else digest_of(each) for each in documents]
        )
    return found


def _is_intact(mirror: Path, file: str, digest: str) -> bool:
    """The name comes from the state, which may be anyone's."""
    return not Path(file).is_absolute() and is_inside(mirror, file) and digest_of(mirror / file) == digest
