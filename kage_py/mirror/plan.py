"""Decides which files the mirror has, and gives each a name of its own, the same whatever order it was crawled in."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kage_py import urls
from kage_py.concurrency import ProcessPool
from kage_py.mirror import generated
from kage_py.mirror.conversions import provide_search
from kage_py.mirror.links import LinkResolver
from kage_py.mirror.manifest import DOT_FILES, MANIFEST
from kage_py.mirror.names import (
    OWN_FOLDER,
    folded,
    host_folder,
    layout_candidates,
    page_name,
    short_hash,
    url_parts,
    variants,
    within_limit,
)
from kage_py.mirror.ownership import spelled_on_disk
from kage_py.options.output import LayoutOptions
from kage_py.records import Problem, Resource
from kage_py.store.cache import ResultCache
from kage_py.store.files import SUPPORT_KEY
from kage_py.store.store import Store


@dataclass(frozen=True)
class MirrorPlan:
    """The names themselves are in `store.files`."""

    start: str  # the file of the first seed, if any
    generated: Path  # a folder with kage's own files, laid out like the mirror
    has_search: bool
    failures: list[Problem]


def plan_mirror(
    store: Store, mirror: Path, pool: ProcessPool, layout: LayoutOptions, cache: ResultCache | None
) -> MirrorPlan:
    """Name the saved resources, then generate kage's own files under the names that are left."""
    store.files.drop_superseded_inheritance()
    store.resources.drop_unneeded_assets()
    allocator = _NameAllocator(store, mirror, layout)
    allocator.name_resources()
    start, entry_pages = _start_files(store, layout)

    folder = store.spool / "generated"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    if layout.search and entry_pages:
        provide_search(store, mirror, entry_pages[0], pool, folder, cache)
    search_files = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    taken = [file for file in search_files if not allocator.reserve(file)]
    for file, data in _generated_files(store, mirror, layout, allocator, entry_pages):
        (path := folder / file).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)

    store.files.own_plan()
    has_search = generated.SEARCH_PAGE in search_files and generated.SEARCH_PAGE not in taken
    failures = [Problem(str(mirror / file), "--search needs this name, which is taken") for file in taken]
    return MirrorPlan(start, folder, has_search, failures)


def _start_files(store: Store, layout: LayoutOptions) -> tuple[str, list[str]]:
    """The file of the first seed, and the files that the index page leads to."""
    resolver, settings = LinkResolver(store), store.state.settings

    def files_of(seeds: list[str]) -> list[str]:
        return list(dict.fromkeys(found[0] for found in map(resolver.page, seeds) if found))

    starts = files_of(settings["seeds"])
    if not starts and not layout.only_files:
        starts = list(filter(None, [store.files.first_page()]))
    # Sorted, so that parts of a site that are cloned in turn all write the same index page.
    earlier = files_of(settings.get("earlier_seeds", []))
    entry_pages = sorted({*starts, *earlier}) if earlier else starts
    return starts[0] if starts else "", entry_pages if layout.structure else entry_pages[:1]


def _generated_files(
    store: Store, mirror: Path, layout: LayoutOptions, allocator: "_NameAllocator", entry_pages: list[str]
) -> Iterator[tuple[str, bytes]]:
    """Each with its content. A file with a fixed name is left out if that name is taken."""
    fixed = dict(DOT_FILES)
    if store.folder.is_relative_to(mirror):  # --in-place: it would govern the user's files too
        del fixed[".gitattributes"]
    if entry_pages and not layout.no_index:
        fixed["index.html"] = generated.index_page(entry_pages)
    if layout.replace_external:
        fixed[generated.EXTERNAL_PAGE] = generated.external_page()
    yield from ((file, data) for file, data in fixed.items() if allocator.reserve(file))
    if layout.error_pages and not layout.only_files:
        yield from _error_pages(store, allocator)


def _error_pages(store: Store, allocator: "_NameAllocator") -> Iterator[tuple[str, bytes]]:
    """They have a folder of their own, so that none ever takes the name of a good page."""
    publisher = store.state.publisher
    for key, reason in store.frontier.http_errors():
        if not store.files.file(False, key):
            folders, name, _ = url_parts(url := publisher.name(key))
            folders = [OWN_FOLDER, "_errors", host_folder(key), *folders]
            paths = variants(folders, page_name(name)[0] or "index", ".html", key, url)
            file = allocator.place(True, generated.error_key(key), paths)
            yield file, generated.error_page(publisher.source(key), reason)


def _home_hosts(store: Store) -> list[str]:
    """The hosts whose pages lie at the root of the mirror: the first seed's, and its other spellings."""
    seed = store.state.settings["seeds"][0]
    twins = (twin for twin, origin in store.state.twins.items() if origin == urls.origin(seed))
    return [urls.host(url) for url in (seed, *twins)]


class _NameAllocator:
    """Hands out names that collide neither with each other, even ignoring case, nor with the user's files."""

    def __init__(self, store: Store, mirror: Path, layout: LayoutOptions) -> None:
        self._layout = layout
        self._store = store
        self._files = store.files
        self._mirror = mirror

    def name_resources(self) -> None:
        files, publisher, home_hosts = self._files, self._store.state.publisher, _home_hosts(self._store)
        self._store.deleted.take_stock(self._mirror, self._layout.keep_deleted)
        files.start_plan()
        self._take(MANIFEST)
        for file, is_asset, key in files.inherited():
            if (self._mirror / file).is_file():
                self._take(file)
                if files.file(is_asset, key):  # two inherited URLs differed only in a secret
                    key = f"{key} {file}"
                # A newer copy of an asset is written where the inherited pages look for it.
                files.assign(is_asset, key, file, is_kept=not self._store.resources.get(key, is_asset=is_asset))
        for is_asset, key in files.unplanned():
            resource = self._store.resources.get(key, is_asset=is_asset)
            assert resource
            if self._is_wanted(resource, is_asset):
                self.place(is_asset, key, layout_candidates(resource, home_hosts, self._layout, publisher))

    def place(self, is_asset: bool, key: str, paths: Iterator[list[str]]) -> str:
        """Give a key the first of these paths that is free."""
        self._take(file := next(filter(None, map(self._free_and_short, paths))))
        self._files.assign(is_asset, key, file)
        return file

    def _is_wanted(self, resource: Resource, is_asset: bool) -> bool:
        if self._layout.only_files and resource.mime == "text/html":
            return False
        return not (self._layout.keep_deleted and self._store.deleted.has(resource.key, is_asset=is_asset))

    def reserve(self, file: str) -> bool:
        """Take the name for a file of our own, if it is free."""
        if self._free(file.split("/")) != file:
            return False
        self._take(file)
        self._files.assign(True, SUPPORT_KEY + file, file)
        return True

    def _free_and_short(self, parts: list[str]) -> str | None:
        """A folder that steps around a file gets a longer name, so the path may have to be cut again."""
        while (file := self._free(within_limit(parts))) and within_limit(parts := file.split("/")) != parts:
            pass
        return file

    def _free(self, parts: list[str]) -> str | None:
        """The path, with its folders spelled as they already are, or None if the name is taken."""
        prefix = ""
        for part in parts[:-1]:
            while not (folder := self._as_folder(prefix + part)):
                part = f"{part}-{short_hash(part)}"
            prefix = f"{folder}/"
        file = prefix + parts[-1]
        return None if self._files.taken(folded(file)) or self._is_foreign(file) else file

    def _as_folder(self, path: str) -> str | None:
        if holder := self._files.taken(folded(path)):
            spelling, is_folder = holder
            return spelling if is_folder else None
        on_disk = self._mirror / path
        is_free = not os.path.lexists(on_disk) or (on_disk.is_dir() and not on_disk.is_symlink())
        return path if is_free or not self._is_foreign(path) else None

    def _is_foreign(self, file: str) -> bool:
        """Whether something that kage did not write has this name."""
        path = self._mirror / file
        if not os.path.lexists(path):  # which, unlike pathlib, does not raise on a name that the disk refuses
            return False
        if path.is_symlink():
            return True
        if not path.is_dir():
            return not (self._files.owns(file) or self._files.owns(spelled_on_disk(self._mirror, file)))
        # A folder that holds only our leftovers is gone before anything is written.
        inside = [f"{file}/{each.name}" for each in path.iterdir()]
        return not inside or any(map(self._is_foreign, inside))

    def _take(self, file: str) -> None:
        path, is_folder = file, False
        while path and self._files.take(folded(path), path, is_folder):
            path, is_folder = path.rpartition("/")[0], True
