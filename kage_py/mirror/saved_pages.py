"""Reads a saved page: from the store, or from the mirror if that came without its state."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from kage_py import mimes
from kage_py.mirror.manifest import assets_of, is_inside
from kage_py.mirror.names import MIRROR_BASE
from kage_py.records import Kind, Resource
from kage_py.rewrite.discover import discover_html
from kage_py.store.store import Store


class SavedPages:
    def __init__(self, store: Store, mirror: Path) -> None:
        self._store = store
        self._mirror = mirror

    def page(self, key: str) -> Path | None:
        """Where the HTML of this page lies."""
        if saved := self._store.resources.get(key, is_asset=False):
            return saved.body.path if saved.kind is Kind.PAGE else None
        entry = self._store.files.inherited_entry(key)
        return self._on_disk(entry["file"]) if entry and entry["kind"] == Kind.PAGE else None

    def documents(self, key: str) -> list[bytes]:
        """The HTML of a page and of its frames."""
        if saved := self._store.resources.get(key, is_asset=False):
            return [document.body.read() for document in self._store.resources.with_frames(saved)]
        return [path.read_bytes() for path in map(self._on_disk, self._inherited_documents(key)) if path]

    def links(self, key: str) -> set[str]:
        """The keys that a page and its frames link to."""
        if saved := self._store.resources.get(key, is_asset=False):
            return {
                link
                for each in self._store.resources.with_frames(saved)
                for link in discover_html(each.body.read().decode(errors="replace"), each.base, each.encoding).links
            }
        return {link for file in self._inherited_documents(key) for link in self._links_of(file)}

    def _inherited_documents(self, key: str) -> list[str]:
        entry = self._store.files.inherited_entry(key)
        files = [entry["file"], *assets_of(entry)] if entry else []
        return [file for file in files if file.lower().endswith((".html", ".htm"))]

    def adopt_assets(self) -> None:
        """An asset that could not be fetched, and that only the mirror has, becomes the store's earlier copy."""
        for key, file in self._store.files.inherited_unfetched():
            mime = mimes.type_of(Path(file).suffix) or "application/octet-stream"
            # The links in these have been rewritten. Their pages keep the earlier copy instead.
            if mime not in ("text/css", "text/html") and (path := self._on_disk(file)):
                with path.open("rb") as stream:
                    body = self._store.bodies.put_stream(stream)
                self._store.resources.put(Resource(Kind.ASSET, key, key, mime, body), (), ())

    def _links_of(self, file: str) -> Iterator[str]:
        html = path.read_bytes().decode(errors="replace") if (path := self._on_disk(file)) else ""
        for link in discover_html(html, MIRROR_BASE + quote(file), "utf-8").links:
            if not link.startswith(MIRROR_BASE):
                yield link
            elif key := self._store.files.key_of(unquote(urlsplit(link).path[1:])):
                yield key

    def _on_disk(self, file: str) -> Path | None:
        """A checkout may come from anyone, and its links may lead anywhere."""
        return self._mirror / file if is_inside(self._mirror, file) else None
