"""A file of ours that the user has changed is theirs, and is moved out of harm's way."""

import shutil
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from kage_py.mirror.manifest import digest_of
from kage_py.records import Problem
from kage_py.store.store import EDITED, Store

_LARGEST_TEXT = 2**25


def is_as_written(path: Path, digest: str | None) -> bool:
    return digest_of(path) == digest or _unix_digest(path) == digest


def rescue(mirror: Path, file: str, last_digest: str | None, store: Store) -> list[Problem]:
    """Call before replacing or removing the file, which is left in place. Returns a warning if it had to be copied."""
    path = mirror / file
    if not path.is_file() or is_as_written(path, last_digest):
        return []
    shelter = store.folder / EDITED / digest_of(path)[:12] / file
    shutil.copy2(path, partial := store.spool / uuid4().hex)
    shelter.parent.mkdir(parents=True, exist_ok=True)
    partial.replace(shelter)
    return [Problem(str(path), "changed since kage wrote it; your version was moved", f"to {shelter}")]


def _unix_digest(path: Path) -> str:
    """Line endings that git converted are no edit."""
    is_small = path.stat().st_size < _LARGEST_TEXT
    return sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest() if is_small else ""
