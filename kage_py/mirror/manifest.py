"""`_kage/manifest.json`, which lists every file that kage wrote, and safe access to the files that it names.

A mirror may be checked out from anyone's repository, so neither its manifest nor its symbolic links are trusted.
"""

import heapq
import json
import os
from collections.abc import Iterable, Iterator
from hashlib import file_digest, sha256
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Any

from kage_py import urls
from kage_py.errors import StoreError, UsageError
from kage_py.mirror.names import OWN_FOLDER
from kage_py.records import Kind

FORMAT = 1
MANIFEST = f"{OWN_FOLDER}/manifest.json"
SUPPORT = "support"  # the "kind" of a file that kage generated, such as the search page
# Without these, GitHub Pages would drop _kage/, and git would convert line endings.
DOT_FILES = {".nojekyll": b"", ".gitattributes": b"* -text\n"}
MOST_FRAMES = 20  # how many frames of a page count towards its text
_MALFORMED = (ValueError, KeyError, TypeError)

ManifestEntry = dict[str, Any]


def manifest_text(head: dict[str, object], entries: Iterable[ManifestEntry]) -> Iterator[str]:
    """The text of a manifest. It has one entry a line, so that it streams and diffs well."""
    yield json.dumps({"format": FORMAT, **head}, ensure_ascii=False).removesuffix("}") + ', "files": ['
    for number, entry in enumerate(entries):
        yield ("," if number else "") + "\n" + json.dumps(entry, ensure_ascii=False)
    yield "\n]}\n"


class Manifest:
    """A manifest file. Iterating gives its entries.

    A file in kage's own layout is streamed. One that another tool has reformatted or re-encoded is held in memory.
    Opening it checks every entry and raises StoreError for damage, unless it is `trusted` because kage just wrote it.
    """

    def __init__(self, path: Path, *, trusted: bool = False) -> None:
        self._path = path
        self._entries: list[ManifestEntry] | None = None
        try:
            with path.open("rb") as file:
                self.head: dict[str, Any] = json.loads(file.readline() + b"]}")
            if self.head["files"] != []:
                raise ValueError("not one entry a line")
            if not trusted:
                self._check()
        except _MALFORMED:
            self._read_whole()

    def _read_whole(self) -> None:
        try:
            self.head = json.loads(self._path.read_bytes())
            self._check_format()
            self._entries = list(self.head["files"])
            self._check()
        except _MALFORMED as error:
            raise StoreError(
                f"{self._path} is damaged ({type(error).__name__}: {error}); restore it or use another --out"
            ) from None

    def _check_format(self) -> None:
        if (found := self.head["format"]) > FORMAT:
            raise StoreError(f"{self._path} has format {found}, and this kage reads up to {FORMAT}: upgrade kage")

    def _check(self) -> None:
        self._check_format()
        for entry in self:
            _check_entry(entry)

    def __iter__(self) -> Iterator[ManifestEntry]:
        return self._stream() if self._entries is None else iter(self._entries)

    def _stream(self) -> Iterator[ManifestEntry]:
        """Raises ValueError unless the file is valid JSON in the layout of `manifest_text`."""
        with self._path.open("rb") as file:
            file.readline()
            has_next, is_first = True, True
            for line in map(bytes.strip, file):
                if line == b"]}" and (is_first or not has_next) and not file.read().strip():
                    return
                if not has_next:
                    break
                has_next, is_first = line.endswith(b","), False
                yield json.loads(line.removesuffix(b","))
        raise ValueError("not one entry a line")

    @property
    def crawl(self) -> dict[str, Any]:
        """The settings of the crawl."""
        crawl = self.head.get("crawl")
        return crawl if isinstance(crawl, dict) else {}

    @property
    def seeds(self) -> list[str]:
        seeds = self.crawl.get("seeds")
        return seeds if isinstance(seeds, list) else []

    @property
    def links_stay_inside(self) -> bool:
        """False if --links made them lead to the live site."""
        return "links" not in self.head

    def sample(self, size: int) -> set[str]:
        """The files of the seeds, then of pages spread over the site. The choice is the same each time."""
        seeds = self.seeds

        def rank(entry: ManifestEntry) -> tuple[bool, bytes]:
            return entry["url"] not in seeds, sha256(ascii(entry["file"]).encode()).digest()

        pages = (entry for entry in self if entry["kind"] == Kind.PAGE)
        return {entry["file"] for entry in heapq.nsmallest(size, pages, key=rank)}


def read_manifest(mirror: Path) -> Manifest:
    """The manifest of a folder that the user says is a mirror."""
    path = mirror / MANIFEST
    if not path.is_file():
        raise UsageError(f"{mirror} has no {MANIFEST}, so it is not a mirror that kage wrote")
    manifest = Manifest(path)
    if not manifest.seeds or not all(urls.is_web(str(seed)) for seed in manifest.seeds):
        raise StoreError(f"{path} is damaged: it does not say which site was cloned")
    return manifest


def _check_entry(entry: ManifestEntry) -> None:
    """An update may delete any listed file, so none may be hidden or lie outside the mirror."""
    file = PureWindowsPath(entry["file"])
    is_hidden = any(part.startswith(".") for part in file.parts) and entry["file"] not in DOT_FILES
    if file.anchor or is_hidden or not file.parts:
        raise ValueError(f"{entry['file']!r} is not a file of the mirror")
    if entry["kind"] != SUPPORT and not (Kind(entry["kind"]) and isinstance(entry["url"], str)):
        raise ValueError(f"{entry['file']!r} has no URL")


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def is_inside(mirror: Path, file: str) -> bool:
    """Whether this is a regular file of the mirror, reached through no symbolic link."""
    root = mirror.resolve()
    return os.path.isfile(path := root / file) and path.is_relative_to(root) and path.resolve() == path  # noqa: PTH113


def path_of(mirror: Path, file: str) -> Path:
    """The path of a listed file. Raises StoreError unless it `is_inside`."""
    if not is_inside(mirror, file):
        raise StoreError(f"{mirror / file} is missing or a symbolic link; restore it, or clone the site again")
    return mirror / file


def assets_of(entry: ManifestEntry) -> list[str]:
    """The files that a page needs, itself or through its stylesheets and frames."""
    assets = entry.get("assets")
    return list(map(str, assets)) if isinstance(assets, list) else []


def documents_of(mirror: Path, entry: ManifestEntry) -> tuple[Path, ...]:
    """The files that hold a page's text: the page, then its frames."""
    names = (file for file in assets_of(entry) if file.lower().endswith((".html", ".htm")))
    frames = (mirror / file for file in names if is_inside(mirror, file))
    return path_of(mirror, entry["file"]), *islice(frames, MOST_FRAMES)


def find_mirror(folder: Path) -> Path:
    """`folder`, or the one mirror directly inside it."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    inside = sorted(manifest.parent.parent for manifest in folder.glob(f"*/{MANIFEST}"))
    if (folder / MANIFEST).is_file() or (not inside and (folder / "index.html").is_file()):
        return folder
    if len(inside) != 1:
        raise UsageError(
            f"name one of the mirrors: {', '.join(map(str, inside))}" if inside else f"{folder} holds no mirror"
        )
    return inside[0]
