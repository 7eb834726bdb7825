"""One of the two mirrors, read so that neither line endings nor the site's address make a difference."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote

from kage_py import urls
from kage_py.errors import StoreError
from kage_py.mirror.generated import without_search_link
from kage_py.mirror.manifest import Manifest, ManifestEntry, digest_of
from kage_py.mirror.names import host_folder
from kage_py.records import Kind
from kage_py.rewrite.html import Document
from kage_py.rewrite.text import Line, read_lines, title_of

_LARGEST_TEXT = 2**26
_FRAME_DEPTH, _MOST_FRAMES = 8, 200
_HASH_OF_A_URL = re.compile(r"(?:\b[0-9a-f]{16}|-[0-9a-f]{8})(?=\.\w)")  # in the names that mirror/names.py gives
_REFERENCE = re.compile(r' (?:href|src|srcset|poster|data)="[^"<>]*"|url\([^()<>]*\)|@import\s*"[^"]*"')


class Addresses:
    """Blanks what tells staging from production. Between mirrors of one origin it does nothing."""

    def __init__(self, *homes: str) -> None:
        names = {name.removeprefix("www.") for home in homes for name in (urls.host(home), host_folder(home))}
        hosts = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        pattern = rf"(?<![\w-])(?:https?://)?(?:www\.)?(?:{hosts})(?![\w-]|[.:]\w)"
        self._pattern = re.compile(pattern) if len(set(map(urls.origin, homes))) > 1 else None

    def blank(self, text: str) -> str:
        return self._pattern.sub("\0", text) if self._pattern else text

    def blank_name(self, file: str) -> str:
        return _HASH_OF_A_URL.sub("\0", self.blank(file)) if self._pattern else file

    def blank_markup(self, text: str) -> str:
        return self.blank(_REFERENCE.sub(lambda found: self.blank_name(found[0]), text)) if self._pattern else text


class MirrorSide:
    def __init__(self, folder: Path, listing: Manifest, addresses: Addresses) -> None:
        self._folder = folder.resolve()
        self._listing = listing
        self._addresses = addresses
        self._home = urls.host(listing.seeds[0]).removeprefix("www.")
        self._frames_left = 0
        self.fingerprint = lru_cache(maxsize=8192)(self._fingerprint)

    def entries(self) -> Iterator[ManifestEntry]:
        """Its pages and linked files, in the order of their names."""
        return (entry for entry in self._listing if entry["kind"] in (Kind.PAGE, Kind.FILE))

    def path(self, entry: ManifestEntry) -> str:
        url = urls.without_secrets(entry["url"])
        is_home = urls.is_web(url) and urls.host(url).removeprefix("www.") == self._home
        return url.removeprefix(urls.origin(url)) if is_home else url

    def identity(self, entry: ManifestEntry) -> tuple[str, str]:
        path = self.path(entry)
        return entry["kind"], self._addresses.blank(path.partition("://")[2]) if urls.is_web(path) else path

    def spelling(self, entry: ManifestEntry) -> tuple[str, str]:
        """The same for /a, /a/ and /a/index.html."""
        kind, path = self.identity(entry)
        return kind, path.removesuffix("/index.html").rstrip("/")

    def assets(self, entry: ManifestEntry) -> dict[tuple[str, str], str]:
        """The file of each, by what must be the same in the other mirror."""
        listed = entry.get("assets")
        files: Iterable[str] = map(str, listed) if isinstance(listed, list) else ()
        return {(self._addresses.blank_name(file), self.fingerprint(file)): file for file in files}

    def title(self, file: str) -> str:
        return title_of(self._document(file))

    def lines(self, file: str) -> list[Line]:
        self._frames_left = _MOST_FRAMES
        return self._lines(file, ())

    def _lines(self, file: str, around: tuple[str, ...]) -> list[Line]:
        def read_frame(source: str) -> list[Line]:
            frame = posixpath.normpath(posixpath.join(posixpath.dirname(file), unquote(source.partition("#")[0])))
            is_page = frame.lower().endswith((".html", ".htm")) and ":" not in source and frame not in (file, *around)
            self._frames_left -= 1
            has_room = len(around) < _FRAME_DEPTH and self._frames_left >= 0
            return self._lines(frame, (*around, file)) if is_page and has_room else []

        return read_lines(self._document(file), read_frame)

    def _document(self, file: str) -> Document:
        return Document(self._locate(file).read_bytes().decode("utf-8-sig", "replace"), "")

    def _fingerprint(self, file: str) -> str:
        """Of the file as it is now: after a checkout or an edit, the manifest's hash may be untrue."""
        path = self._locate(file)
        if path.stat().st_size > _LARGEST_TEXT:
            return digest_of(path)
        data = path.read_bytes()
        if b"\0" not in data[:8000]:  # git's test for text
            # --search is no change of the site
            text = without_search_link(data.replace(b"\r\n", b"\n")).decode("latin-1")
            data = self._addresses.blank_markup(text).encode("latin-1")
        return sha256(data).hexdigest()

    def _locate(self, file: str) -> Path:
        """A checkout may come from anyone, and what we read we print."""
        path = Path(os.path.realpath(self._folder / file.replace("\0", "%00")))
        if not path.is_relative_to(self._folder):
            raise StoreError(f"{self._folder / file} leads out of its mirror")
        if not path.is_file():
            raise StoreError(f"{self._folder} lacks its file {file}; is that ignored by git?")
        return path
