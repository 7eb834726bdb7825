"""Which files in the mirror's folder are kage's. Only those are replaced or removed, and edits are saved first."""

import json
import os
import shutil
import unicodedata
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from kage_py.errors import UsageError
from kage_py.mirror.manifest import MANIFEST, SUPPORT, Manifest, ManifestEntry, digest_of
from kage_py.mirror.names import folded
from kage_py.records import Kind, Problem
from kage_py.store.store import EDITED, Store

_LARGEST_TEXT = 2**25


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
            _inherit(Manifest(path), digest, store)
        return
    _disown_replaced(mirror, store)
    if store.files.owns_any():
        return
    if store.folder.is_relative_to(mirror):  # --in-place, where other files are expected
        if (mirror / "hts-cache").is_dir():
            raise UsageError(f"{mirror} is HTTrack's, and kage replaces only its own files; use another folder")
    elif any(not each.name.startswith(".") for each in mirror.glob("*")):
        raise UsageError(f"{mirror} holds files that kage did not write; move it or choose another --out")


def _inherit(manifest: Manifest, digest: str, store: Store) -> None:
    """Adopt a mirror that this state did not write, as in a fresh checkout. Its pages stay until they are replaced."""
    store.drop_draft()  # a half-done update was based on another mirror
    with store.database.transaction():
        for entry in manifest:
            if entry["kind"] != SUPPORT:
                store.files.inherit(entry["kind"] == Kind.ASSET, entry["url"], entry)
        store.files.drop_outdated_pages()
        store.files.own(manifest)
        store.state.manifests = [digest]
        store.state.inherited_settings = manifest.head.get("crawl")
        sitemaps = manifest.head.get("sitemaps")
        store.state.sitemaps = list(map(str, sitemaps)) if isinstance(sitemaps, list) else []


def _disown_replaced(mirror: Path, store: Store) -> None:
    """The mirror's manifest is gone, so someone else's files may have our names. Keep only those with our bytes."""
    if not store.last_manifest.exists():
        return
    with store.database.transaction():
        store.files.disown(
            entry["file"]
            for entry in Manifest(store.last_manifest, trusted=True)
            if not (path := mirror / entry["file"]).is_file() or digest_of(path) != entry.get("sha256")
        )
    store.last_manifest.unlink()


def spelled_on_disk(mirror: Path, file: str) -> str:
    """The name of an existing file as its folders list it. On a disk that ignores case, that may be another."""
    parts: list[str] = []
    for part in file.split("/"):
        names = [unicodedata.normalize("NFC", each.name) for each in mirror.joinpath(*parts).iterdir()]
        parts.append(part if part in names else next((each for each in names if folded(each) == folded(part)), part))
    return "/".join(parts)


def follow_case_changes(mirror: Path, store: Store) -> None:
    """On a disk that ignores case, rename what the plan now spells differently, as /About/ that became /about/.

    Otherwise removing the old file would remove the new one, and its folder would keep a name that links do not use.
    """
    for file, digest in store.files.leftovers():
        for depth in range(1, len(parts := file.split("/")) + 1):
            old = "/".join(parts[:depth])
            new, is_folder = store.files.taken(folded(old)) or (old, False)
            if new == old or not _is_same_entry(mirror / old, mirror / new):
                continue
            (mirror / old).rename(mirror / new)
            if old == file and not is_folder:
                with store.database.transaction():
                    store.files.disown([old])
                    store.files.own([{"file": new, "sha256": digest}])


def _is_same_entry(one: Path, other: Path) -> bool:
    return os.path.lexists(one) and os.path.lexists(other) and os.path.samestat(one.lstat(), other.lstat())


def listed_files(mirror: Path, store: Store) -> Iterator[ManifestEntry]:
    """The entries of the mirror's manifest, if it has one. The state's copy stands in for one that is garbled."""
    path, copy = mirror / MANIFEST, store.last_manifest
    if path.is_file():
        use_copy = copy.is_file() and (digest_of(copy) == digest_of(path) or _is_garbled(path))
        yield from Manifest(copy, trusted=True) if use_copy else Manifest(path)


def _is_garbled(path: Path) -> bool:
    """Whether it is not even JSON, as after a merge conflict."""
    try:
        json.loads(path.read_bytes())
    except ValueError:
        return True
    return False


def is_as_written(path: Path, digest: str | None) -> bool:
    """Whether the file still has this digest. Line endings that git converted do not count as an edit."""
    if digest_of(path) == digest:
        return True
    is_small = path.stat().st_size < _LARGEST_TEXT
    return is_small and sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest() == digest


def back_up_if_edited(mirror: Path, file: str, last_digest: str | None, store: Store) -> list[Problem]:
    """Call before replacing or removing a file. Copies the user's version into the state, and returns a warning."""
    path = mirror / file
    if not path.is_file() or is_as_written(path, last_digest):
        return []
    backup = store.folder / EDITED / digest_of(path)[:12] / file
    shutil.copy2(path, partial := store.spool / uuid4().hex)
    backup.parent.mkdir(parents=True, exist_ok=True)
    partial.replace(backup)
    return [Problem(str(path), "changed since kage wrote it; your version was moved", f"to {backup}")]
