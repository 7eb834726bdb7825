"""Gives every saved resource a file of its own, the same whatever order it was crawled in."""

from collections.abc import Collection, Iterator
from pathlib import Path

from kage_py.mirror.manifest import MANIFEST
from kage_py.mirror.names import folded, short_hash
from kage_py.mirror.structure import candidates
from kage_py.options.layout import LayoutOptions
from kage_py.records import Resource
from kage_py.store.store import Store

INDEX = "index.html"


class FilePlanner:
    def __init__(self, store: Store, mirror: Path, home_hosts: Collection[str], layout: LayoutOptions) -> None:
        self._layout = layout
        self._store = store
        self._files = store.files
        self._mirror = mirror
        self._home_hosts = home_hosts

    def plan(self) -> None:
        files, publisher = self._files, self._store.state.publisher
        self._store.deleted.take_stock(self._mirror, self._layout.keep_deleted)
        files.start_plan()
        self._take(MANIFEST)
        for file, is_asset, key in files.inherited():
            if (self._mirror / file).is_file():
                self._take(file)
                if files.file(is_asset, key):  # their URLs differed only in a secret
                    key = f"{key} {file}"
                # A newer copy of an asset is written where the inherited pages look for it.
                files.assign(is_asset, key, file, is_kept=not self._store.resources.get(key, is_asset=is_asset))
        for is_asset, key in files.unplanned():
            resource = self._store.resources.get(key, is_asset=is_asset)
            assert resource
            if self._is_wanted(resource, is_asset):
                self.place(is_asset, key, candidates(resource, self._home_hosts, self._layout, publisher))

    def place(self, is_asset: bool, key: str, paths: Iterator[list[str]]) -> str:
        """Give it the first of these that is free."""
        self._take(file := next(filter(None, map(self._free, paths))))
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
        self._files.assign(True, f"support:{file}", file)
        return True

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
        return path if (on_disk.is_dir() and not on_disk.is_symlink()) or not self._is_foreign(path) else None

    def _is_foreign(self, file: str) -> bool:
        path = self._mirror / file
        if path.is_symlink() or not path.exists():
            return path.is_symlink()
        if not path.is_dir():
            return not self._files.owns(file)
        # A folder that holds only our leftovers is gone before anything is written.
        inside = [f"{file}/{each.name}" for each in path.iterdir()]
        return not inside or any(map(self._is_foreign, inside))

    def _take(self, file: str) -> None:
        path, is_folder = file, False
        while path and self._files.take(folded(path), path, is_folder):
            path, is_folder = path.rpartition("/")[0], True
