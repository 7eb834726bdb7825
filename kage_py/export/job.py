"""What every format is made from."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from kage_py import urls
from kage_py.errors import StoreError
from kage_py.export.archive import last_date
from kage_py.export.privacy import is_private
from kage_py.mirror.manifest import MANIFEST, Manifest, ManifestEntry, path_of
from kage_py.options.packing import PackOptions
from kage_py.records import Kind
from kage_py.rewrite.html import Document
from kage_py.rewrite.text import flat_document
from kage_py.store.store import Store


@dataclass
class MirrorView:
    mirror: Path
    listing: Manifest
    store: Store | None  # None if the mirror came without its state
    options: PackOptions

    def pages(self) -> Iterator[ManifestEntry]:
        return (entry for entry in self.listing if entry["kind"] == Kind.PAGE)

    @cached_property
    def home(self) -> ManifestEntry:
        """The page at the root, or else the one that index.html leads to."""
        link = self._has_signpost() and flat_document(path_of(self.mirror, "index.html"))[1].tree.css_first("a")
        file = link.text() if link else "index.html"
        saved = (entry for entry in self.listing if entry["kind"] in (Kind.PAGE, Kind.FILE))
        home = min(saved, key=lambda entry: (entry["file"] != file, len(entry["file"])), default=None)
        if not home:
            raise StoreError(f"{self.mirror} holds no pages")
        return home

    def _has_signpost(self) -> bool:
        return any(entry["file"] == "index.html" and "url" not in entry for entry in self.listing)

    @cached_property
    def front(self) -> tuple[str, Document]:
        """The title and document of the home page."""
        is_page = self.home["kind"] == Kind.PAGE
        return flat_document(path_of(self.mirror, self.home["file"])) if is_page else ("", Document("", ""))

    @property
    def site(self) -> str:
        return urls.host(self.listing.seeds[0])

    @property
    def title(self) -> str:
        return self.options.title or self.front[0] or self.site

    @property
    def description(self) -> str:
        meta = self.front[1].tree.css_first(":is(meta[name=description i], meta[property='og:description'])")
        own = " ".join(meta.attrs.sget("content").split()) if meta else ""
        return self.options.description or own or f"A copy of {self.site}"

    @cached_property
    def captured(self) -> datetime:
        """Never the present, so that packing again gives the same bytes."""
        if date := self.store and last_date(self.store):
            return datetime.fromisoformat(date)
        return datetime.fromtimestamp((self.mirror / MANIFEST).stat().st_mtime, UTC)

    @cached_property
    def is_private(self) -> bool:
        return self.store is not None and is_private(self.store)
