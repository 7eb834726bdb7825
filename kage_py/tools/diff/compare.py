"""Pairs the pages and files of two mirrors, and tells how each pair differs."""

import heapq
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256
from itertools import accumulate, groupby
from pathlib import Path

from kage_py import urls
from kage_py.errors import StoreError
from kage_py.mirror.generated import without_search_link
from kage_py.mirror.manifest import Manifest, ManifestEntry, assets_of, digest_of, read_manifest
from kage_py.mirror.names import host_folder, linked_file
from kage_py.records import Kind
from kage_py.rewrite.html import Document
from kage_py.rewrite.text import Line, read_lines, title_of
from kage_py.tools.alignment import patience_diff
from kage_py.tools.diff.report import Diff, Difference, Hunk, Status

_LARGEST_TEXT = 2**26
_FRAME_DEPTH, _MOST_FRAMES = 8, 200
_HASH_OF_A_URL = re.compile(r"(?:\b[0-9a-f]{16}|-[0-9a-f]{8})(?=\.\w)")  # in the names that mirror/names.py gives
_REFERENCE = re.compile(r' (?:href|src|srcset|poster|data)="[^"<>]*"|url\([^()<>]*\)|@import\s*"[^"]*"')
_EntryPair = tuple[ManifestEntry | None, ManifestEntry | None]


class _OriginMask:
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


class _ComparedMirror:
    """One of the two mirrors, read so that neither line endings nor the site's address make a difference."""

    def __init__(self, folder: Path, manifest: Manifest, mask: _OriginMask) -> None:
        self._folder = folder.resolve()
        self._manifest = manifest
        self._mask = mask
        self._home = urls.bare_host(manifest.seeds[0])
        self._frames_left = 0
        self.fingerprint = lru_cache(maxsize=8192)(self._fingerprint)

    def entries(self) -> Iterator[ManifestEntry]:
        """Its pages and linked files, in the order of their names."""
        return (entry for entry in self._manifest if entry["kind"] in (Kind.PAGE, Kind.FILE))

    def path(self, entry: ManifestEntry) -> str:
        url = urls.without_secrets(entry["url"])
        is_home = urls.is_web(url) and urls.bare_host(url) == self._home
        return url.removeprefix(urls.origin(url)) if is_home else url

    def identity(self, entry: ManifestEntry) -> tuple[str, str]:
        """The key by which an entry finds its partner in the other mirror."""
        path = self.path(entry)
        return entry["kind"], self._mask.blank(path.partition("://")[2]) if urls.is_web(path) else path

    def loose_identity(self, entry: ManifestEntry) -> tuple[str, str]:
        """Like `identity`, but the same for /a, /a/ and /a/index.html."""
        kind, path = self.identity(entry)
        return kind, path.removesuffix("/index.html").rstrip("/")

    def assets(self, entry: ManifestEntry) -> dict[tuple[str, str], str]:
        """The file of each asset, by its masked name and fingerprint, which an unchanged asset has in both mirrors."""
        return {(self._mask.blank_name(file), self.fingerprint(file)): file for file in assets_of(entry)}

    def describe(self, entry: ManifestEntry, status: Status) -> Difference:
        title = title_of(self._document(entry["file"])) if entry["kind"] == Kind.PAGE else ""
        return Difference(status, self.path(entry), entry["url"], entry["file"], title)

    def lines(self, file: str) -> list[Line]:
        self._frames_left = _MOST_FRAMES
        return self._lines(file, ())

    def _lines(self, file: str, parents: tuple[str, ...]) -> list[Line]:
        def read_frame(source: str) -> list[Line]:
            frame = linked_file(file, source.partition("#")[0])
            is_page = frame.lower().endswith((".html", ".htm")) and ":" not in source and frame not in (file, *parents)
            self._frames_left -= 1
            has_room = len(parents) < _FRAME_DEPTH and self._frames_left >= 0
            return self._lines(frame, (*parents, file)) if is_page and has_room else []

        return read_lines(self._document(file), read_frame)

    def _document(self, file: str) -> Document:
        return Document(self._locate(file).read_bytes().decode("utf-8-sig", "replace"), "")

    def _fingerprint(self, file: str) -> str:
        """A hash of the file as it is now. After a checkout or an edit, the manifest's hash may be out of date."""
        path = self._locate(file)
        if path.stat().st_size > _LARGEST_TEXT:
            return digest_of(path)
        data = path.read_bytes()
        if b"\0" not in data[:8000]:  # git's test for text
            # --search is no change of the site
            text = without_search_link(data.replace(b"\r\n", b"\n")).decode("latin-1")
            data = self._mask.blank_markup(text).encode("latin-1")
        return sha256(data).hexdigest()

    def _locate(self, file: str) -> Path:
        """The file's real path. A checkout may come from anyone, and a link out of it could leak a private file."""
        path = Path(os.path.realpath(self._folder / file.replace("\0", "%00")))
        if not path.is_relative_to(self._folder):
            raise StoreError(f"{self._folder / file} leads out of its mirror")
        if not path.is_file():
            raise StoreError(f"{self._folder} lacks its file {file}; is that ignored by git?")
        return path


def compare_mirrors(old: Path, new: Path, text_only: bool) -> Diff:
    found: dict[str, list[Difference]] = {Kind.PAGE: [], Kind.FILE: []}
    unchanged = 0
    try:
        mirrors = _MirrorPair(old, new, text_only)
        for before, after in mirrors.pairs():
            kind = (after or before or {})["kind"]
            if difference := mirrors.difference(before, after):
                found[kind].append(difference)
            else:
                unchanged += kind == Kind.PAGE
    except OSError as error:
        raise StoreError(f"cannot read {error.filename}: {error.strerror}") from error
    pages, files = (tuple(sorted(each, key=lambda one: (one.path, one.file))) for each in found.values())
    return Diff(old, new, pages, files, unchanged)


class _MirrorPair:
    def __init__(self, old: Path, new: Path, text_only: bool) -> None:
        before, after = read_manifest(old), read_manifest(new)
        self._mask = _OriginMask(before.seeds[0], after.seeds[0])
        self._old, self._new = _ComparedMirror(old, before, self._mask), _ComparedMirror(new, after, self._mask)
        self._text_only = text_only

    def pairs(self) -> Iterator[_EntryPair]:
        """Both manifests are sorted by file, so only what has no partner of the same name is held in memory."""
        unpaired_old: dict[tuple[str, str], list[ManifestEntry]] = {}
        unpaired_new: list[ManifestEntry] = []
        sides = (((False, each) for each in self._old.entries()), ((True, each) for each in self._new.entries()))
        for _, group in groupby(heapq.merge(*sides, key=lambda item: item[1]["file"]), lambda item: item[1]["file"]):
            before, after = map(dict(group).get, (False, True))
            if before and after and self._old.loose_identity(before) == self._new.loose_identity(after):
                yield before, after
                continue
            if before:
                unpaired_old.setdefault(self._old.identity(before), []).append(before)
            unpaired_new += [after] if after else []
        for entry in unpaired_new:
            partners = unpaired_old.get(self._new.identity(entry))
            yield partners.pop(0) if partners else None, entry
        yield from ((entry, None) for rest in unpaired_old.values() for entry in rest)

    def difference(self, before: ManifestEntry | None, after: ManifestEntry | None) -> Difference | None:
        if not before or not after:
            side, status = (self._new, Status.ADDED) if after else (self._old, Status.REMOVED)
            return side.describe(after or before or {}, status)
        differs = self._old.fingerprint(before["file"]) != self._new.fingerprint(after["file"])
        assets = self._assets(before, after)
        if not differs and not assets:
            return None
        if after["kind"] == Kind.FILE:
            is_reported = differs or not self._text_only
            return replace(self._new.describe(after, Status.CHANGED), assets=assets) if is_reported else None
        text = tuple(self._hunks(self._old.lines(before["file"]), self._new.lines(after["file"])))
        if self._text_only and not text:
            return None
        return replace(self._new.describe(after, Status.CHANGED), text=text, markup=differs, assets=assets)

    def _assets(self, before: ManifestEntry, after: ManifestEntry) -> tuple[str, ...]:
        old, new = self._old.assets(before), self._new.assets(after)
        names = {name for name, _ in new}
        lost = (file for (name, _), file in old.items() if name not in names)
        return tuple(sorted({*lost, *(file for key, file in new.items() if key not in old)}))

    def _hunks(self, old: list[Line], new: list[Line]) -> Iterator[Hunk]:
        before, after = ([self._mask.blank(line.text) for line in lines] for lines in (old, new))
        headings = list(accumulate(new, lambda last, line: line.text if line.is_heading else last, initial=""))
        for was, now in patience_diff(before, after):
            removed, added = old[was.start : was.stop], new[now.start : now.stop]
            heading = "" if (added or removed)[0].is_heading else headings[now.start]
            yield Hunk(heading, tuple(line.text for line in removed), tuple(line.text for line in added))
