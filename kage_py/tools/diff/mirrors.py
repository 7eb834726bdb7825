"""Reads two mirrors so that neither line endings nor the site's address make a difference, and pairs their pages."""

import heapq
import os
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from hashlib import sha256
from itertools import groupby
from pathlib import Path

from kage_py import urls
from kage_py.errors import StoreError
from kage_py.mirror.generated import without_search_link
from kage_py.mirror.manifest import Manifest, ManifestEntry, digest_of
from kage_py.mirror.names import host_folder
from kage_py.records import Kind

_LARGEST_TEXT = 2**26
_HASH_OF_A_URL = re.compile(r"(?:\b[0-9a-f]{16}|-[0-9a-f]{8})(?=\.\w)")  # in the names that mirror/names.py gives
_REFERENCE = re.compile(r' (?:href|src|srcset|poster|data)="[^"<>]*"|url\([^()<>]*\)|@import\s*"[^"]*"')


class OriginMask:
    """Blanks the hosts of both mirrors, so that staging equals production. For one origin it does nothing."""

    def __init__(self, *homes: str) -> None:
        names = {urls.without_www(name) for home in homes for name in (urls.host(home), host_folder(home))}
        hosts = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        pattern = rf"(?<![\w-])(?:https?://)?(?:www\.)?(?:{hosts})(?![\w-]|[.:]\w)"
        self._pattern = re.compile(pattern) if len(set(map(urls.origin, homes))) > 1 else None

    def blank(self, text: str) -> str:
        return self._pattern.sub("\0", text) if self._pattern else text

    def blank_name(self, file: str) -> str:
        return _HASH_OF_A_URL.sub("\0", self.blank(file)) if self._pattern else file

    def blank_markup(self, text: str) -> str:
        return self.blank(_REFERENCE.sub(lambda found: self.blank_name(found[0]), text)) if self._pattern else text


class ComparedMirror:
    def __init__(self, folder: Path, manifest: Manifest, mask: OriginMask) -> None:
        self.folder = folder.resolve()
        self.mask = mask
        self._manifest = manifest
        self._home = urls.bare_host(manifest.seeds[0])
        self.fingerprint = lru_cache(maxsize=8192)(self._fingerprint)

    def entries(self) -> Iterator[ManifestEntry]:
        """Its pages and linked files, in the order of their names."""
        return (entry for entry in self._manifest if entry["kind"] in (Kind.PAGE, Kind.FILE))

    def path(self, url: str) -> str:
        """The URL without its origin, if that is the site's."""
        url = urls.without_secrets(url)
        is_home = urls.is_web(url) and urls.bare_host(url) == self._home
        return url.removeprefix(urls.origin(url)) if is_home else url

    def path_of_file(self, file: str) -> str:
        url = self._urls.get(file, "")
        return self.path(url) if urls.is_web(url) else file

    @cached_property
    def _urls(self) -> dict[str, str]:
        return {entry["file"]: str(entry.get("url", "")) for entry in self._manifest}

    def identity(self, entry: ManifestEntry) -> tuple[str, str]:
        """The key by which an entry finds its partner in the other mirror."""
        path = self.path(entry["url"])
        return entry["kind"], self.mask.blank(path.partition("://")[2]) if urls.is_web(path) else path

    def loose_identity(self, entry: ManifestEntry) -> tuple[str, str]:
        """Like `identity`, but the same for /a, /a/ and /a/index.html."""
        kind, path = self.identity(entry)
        return kind, path.removesuffix("/index.html").rstrip("/")

    def read(self, file: str) -> str:
        return _as_the_site_had_it(self.locate(file).read_bytes()).decode("utf-8-sig", "replace")

    def _fingerprint(self, file: str) -> str:
        """A hash of the file as it is now. After a checkout or an edit, the manifest's hash may be out of date."""
        path = self.locate(file)
        if path.stat().st_size > _LARGEST_TEXT:
            return digest_of(path)
        data = path.read_bytes()
        if b"\0" not in data[:8000]:  # git's test for text
            data = self.mask.blank_markup(_as_the_site_had_it(data).decode("latin-1")).encode("latin-1")
        return sha256(data).hexdigest()

    def locate(self, file: str) -> Path:
        """The file's real path. A checkout may come from anyone, and a link out of it could leak a private file."""
        path = Path(os.path.realpath(self.folder / file.replace("\0", "%00")))
        if not path.is_relative_to(self.folder):
            raise StoreError(f"{self.folder / file} leads out of its mirror")
        if not path.is_file():
            raise StoreError(f"{self.folder} lacks its file {file}; is that ignored by git?")
        return path


def _as_the_site_had_it(text: bytes) -> bytes:
    """Without what a checkout on Windows and --search add."""
    return without_search_link(text.replace(b"\r\n", b"\n"))


def pair_entries(
    old: ComparedMirror, new: ComparedMirror
) -> Iterator[tuple[ManifestEntry | None, ManifestEntry | None]]:
    """Both manifests are sorted by file, so only what has no partner of the same name is held in memory."""
    unpaired_old: dict[tuple[str, str], list[ManifestEntry]] = {}
    unpaired_new: list[ManifestEntry] = []
    sides = (((False, each) for each in old.entries()), ((True, each) for each in new.entries()))
    for _, group in groupby(heapq.merge(*sides, key=lambda item: item[1]["file"]), lambda item: item[1]["file"]):
        before, after = map(dict(group).get, (False, True))
        if before and after and old.loose_identity(before) == new.loose_identity(after):
            yield before, after
            continue
        if before:
            unpaired_old.setdefault(old.identity(before), []).append(before)
        unpaired_new += [after] if after else []
    for entry in unpaired_new:
        partners = unpaired_old.get(new.identity(entry))
        yield partners.pop(0) if partners else None, entry
    yield from ((entry, None) for rest in unpaired_old.values() for entry in rest)
