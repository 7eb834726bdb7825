"""The read-only view of a mirror that every format is written from."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from kage_py import urls
from kage_py.errors import StoreError
from kage_py.export import PackOptions
from kage_py.mirror.manifest import MANIFEST, Manifest, ManifestEntry, path_of
from kage_py.records import Kind
from kage_py.rewrite.html import Document
from kage_py.rewrite.text import description_of, flat_document
from kage_py.store.store import Store

SOFTWARE = f"kage {version('kage-py')}"


@dataclass(frozen=True)
class MirrorView:
    folder: Path
    manifest: Manifest
    store: Store | None  # None if the mirror came without its state
    options: PackOptions

    def pages(self) -> Iterator[ManifestEntry]:
        return (entry for entry in self.manifest if entry["kind"] == Kind.PAGE)

    @cached_property
    def page_count(self) -> int:
        return sum(1 for _ in self.pages())

    @cached_property
    def home(self) -> ManifestEntry:
        """The page at the root, or else the one that index.html leads to."""
        link = self.has_generated_index() and flat_document(path_of(self.folder, "index.html"))[1].tree.css_first("a")
        file = link.text() if link else "index.html"
        saved = (entry for entry in self.manifest if entry["kind"] in (Kind.PAGE, Kind.FILE))
        home = min(saved, key=lambda entry: (entry["file"] != file, len(entry["file"])), default=None)
        if not home:
            raise StoreError(f"{self.folder} holds no pages")
        return home

    def has_generated_index(self) -> bool:
        return any(entry["file"] == "index.html" and "url" not in entry for entry in self.manifest)

    @cached_property
    def _home_title_and_document(self) -> tuple[str, Document]:
        is_page = self.home["kind"] == Kind.PAGE
        return flat_document(path_of(self.folder, self.home["file"])) if is_page else ("", Document("", ""))

    @property
    def home_document(self) -> Document:
        return self._home_title_and_document[1]

    @property
    def site(self) -> str:
        return urls.host(self.manifest.seeds[0])

    @property
    def title(self) -> str:
        return self.options.title or self._home_title_and_document[0] or self.site

    @property
    def description(self) -> str:
        return self.options.description or description_of(self.home_document) or f"A copy of {self.site}"

    @cached_property
    def last_exchange_date(self) -> str | None:
        """None if there is no state, or it has recorded no request."""
        return self.store.database.value("SELECT max(date) FROM exchanges") if self.store else None

    @cached_property
    def captured(self) -> datetime:
        """When the site was copied. It is never the present time, so that packing again gives the same bytes."""
        if self.last_exchange_date:
            return datetime.fromisoformat(self.last_exchange_date)
        return datetime.fromtimestamp((self.folder / MANIFEST).stat().st_mtime, UTC)
