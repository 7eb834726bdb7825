"""The manifest, read an entry at a time."""

import heapq
import json
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from kage_py import urls
from kage_py.errors import StoreError, UsageError
from kage_py.mirror.manifest import FORMAT, MANIFEST, ManifestEntry, check_entry, read_manifest
from kage_py.records import Kind


class Listing:
    def __init__(self, mirror: Path) -> None:
        self._path = mirror / MANIFEST
        if not self._path.is_file():
            raise UsageError(f"{mirror} has no {MANIFEST}, so it is not a mirror that kage wrote")
        self._whole: list[ManifestEntry] | None = None
        try:
            head = self._read_by_line()
        except (ValueError, KeyError, TypeError):
            # Reformatted, or damaged, in which case this says how.
            head = read_manifest(mirror)
            self._whole = head["files"]
        crawl = head.get("crawl")
        seeds = crawl.get("seeds") if isinstance(crawl, dict) else None
        if not isinstance(seeds, list) or not seeds or not all(urls.is_web(str(seed)) for seed in seeds):
            raise StoreError(f"{self._path} is damaged: it does not say which site was cloned")
        self.seeds: list[str] = seeds
        self.crawl: dict[str, object] = head["crawl"]
        self.links_stay_inside = "links" not in head  # or --links has them lead to the live site

    def _read_by_line(self) -> dict[str, Any]:
        with self._path.open("rb") as file:
            head: dict[str, Any] = json.loads(file.readline() + b"]}")
        if head["format"] > FORMAT:
            raise ValueError
        for entry in self:
            check_entry(entry)
        return head

    def __iter__(self) -> Iterator[ManifestEntry]:
        if self._whole is not None:
            yield from self._whole
            return
        with self._path.open("rb") as file:
            file.readline()
            for line in file:
                if line.strip() == b"]}":
                    return
                yield json.loads(line.rstrip().removesuffix(b","))
        raise ValueError("cut short")

    def sample(self, size: int) -> set[str]:
        """The files of the seeds, then of pages spread over the site. The choice is the same each time."""

        def luck(entry: ManifestEntry) -> tuple[bool, bytes]:
            return entry["url"] not in self.seeds, sha256(ascii(entry["file"]).encode()).digest()

        pages = (entry for entry in self if entry["kind"] == Kind.PAGE)
        return {entry["file"] for entry in heapq.nsmallest(size, pages, key=luck)}
