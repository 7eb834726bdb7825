"""`_kage/manifest.json`: all that we wrote, sorted and without dates."""

import json
import os
from collections.abc import Iterable, Iterator
from hashlib import file_digest
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Any

from kage_py.errors import StoreError, UsageError
from kage_py.mirror.names import OWN_FOLDER
from kage_py.records import Kind
from kage_py.store.store import Store

FORMAT = 1
MANIFEST = f"{OWN_FOLDER}/manifest.json"
SUPPORT = "support"  # the kind of a file that is ours, not the site's
# GitHub Pages would drop _kage/, and git would convert line endings.
DOT_FILES = {".nojekyll": b"", ".gitattributes": b"* -text\n"}

ManifestEntry = dict[str, Any]


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def manifest_text(head: dict[str, object], entries: Iterable[ManifestEntry]) -> Iterator[str]:
    """One entry a line, so that it streams and diffs well."""
    yield json.dumps({"format": FORMAT, **head}, ensure_ascii=False).removesuffix("}") + ', "files": ['
    for number, entry in enumerate(entries):
        yield ("," if number else "") + "\n" + json.dumps(entry, ensure_ascii=False)
    yield "\n]}\n"


def read_manifest(mirror: Path) -> dict[str, Any]:
    path = mirror / MANIFEST
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        if manifest["format"] > FORMAT:
            raise StoreError(
                f"{path} has format {manifest['format']}, and this kage reads up to {FORMAT}: upgrade kage"
            )
        for entry in manifest["files"]:
            check_entry(entry)
    except (ValueError, KeyError, TypeError) as error:
        raise StoreError(
            f"{path} is damaged ({type(error).__name__}: {error}); restore it or use another --out"
        ) from None
    return manifest


def listed_files(mirror: Path, store: Store) -> Iterator[ManifestEntry]:
    """The entries of the mirror's manifest; a line at a time if it is as we wrote it."""
    path = mirror / MANIFEST
    if not path.is_file():
        return
    last = store.last_manifest
    if not last.is_file() or (digest_of(last) != digest_of(path) and not _is_garbled(path)):
        yield from read_manifest(mirror)["files"]
        return
    yield from entries_in(last)


def entries_in(manifest: Path) -> Iterator[ManifestEntry]:
    """Of a manifest that is as we wrote it."""
    with manifest.open("rb") as lines:
        yield from (json.loads(line.rstrip(b",\n")) for line in islice(lines, 1, None) if line.startswith(b"{"))


def _is_garbled(path: Path) -> bool:
    """As by a merge conflict. The state's copy then stands in for it."""
    try:
        json.loads(path.read_bytes())
    except ValueError:
        return True
    return False


def check_entry(entry: ManifestEntry) -> None:
    """A checkout may come from anyone, and what it lists we may delete."""
    file = PureWindowsPath(entry["file"])
    is_hidden = any(part.startswith(".") for part in file.parts) and entry["file"] not in DOT_FILES
    if file.anchor or is_hidden or not file.parts:
        raise ValueError(f"{entry['file']!r} is not a file of the mirror")
    if entry["kind"] != SUPPORT and not (Kind(entry["kind"]) and isinstance(entry["url"], str)):
        raise ValueError(f"{entry['file']!r} has no URL")


def claim_mirror(mirror: Path, store: Store) -> None:
    """Learn which files in the folder are ours, and refuse a folder that is someone else's."""
    path = mirror / MANIFEST
    if os.path.lexists(mirror) and not mirror.is_dir():
        raise UsageError(f"{mirror} is a file, not a mirror; move it or choose another --out")
    if path.is_symlink() or path.parent.is_symlink() or path.is_dir() or path.parent.is_file():
        raise UsageError(f"{path.parent} is not as kage wrote it; move it or choose another --out")
    if path.is_file():
        is_known = (digest := digest_of(path)) in store.state.manifests
        if not is_known and not (store.last_manifest.is_file() and _is_garbled(path)):
            _inherit(read_manifest(mirror), digest, store)
        return
    _disown_replaced(mirror, store)
    if store.files.owns_any():
        return
    if store.folder.is_relative_to(mirror):  # --in-place, where other files are expected
        if (mirror / "hts-cache").is_dir():
            raise UsageError(f"{mirror} is HTTrack's, and kage replaces only its own files; use another folder")
    elif any(not each.name.startswith(".") for each in mirror.glob("*")):
        raise UsageError(f"{mirror} holds files that kage did not write; move it or choose another --out")


def _disown_replaced(mirror: Path, store: Store) -> None:
    """The state has outlived the manifest. Someone else's files may now have the names that ours had."""
    if not store.last_manifest.exists():
        return
    written = {entry["file"]: entry.get("sha256") for entry in json.loads(store.last_manifest.read_bytes())["files"]}
    with store.database.transaction():
        store.files.disown(
            file
            for file, digest in written.items()
            if not (mirror / file).is_file() or digest_of(mirror / file) != digest
        )
    store.last_manifest.unlink()


def _inherit(manifest: dict[str, Any], digest: str, store: Store) -> None:
    """The mirror came without its state, as in a fresh checkout. Its pages stay until the crawl replaces them."""
    store.drop_draft()  # it was an update of something else
    with store.database.transaction():
        for entry in manifest["files"]:
            if entry["kind"] != SUPPORT:
                store.files.inherit(entry["kind"] == Kind.ASSET, entry["url"], entry)
        store.files.drop_outdated_pages()
        store.files.own(manifest["files"])
        store.state.manifests = [digest]
        store.state.inherited_settings = manifest.get("crawl")
        sitemaps = manifest.get("sitemaps")
        store.state.sitemaps = list(map(str, sitemaps)) if isinstance(sitemaps, list) else []
