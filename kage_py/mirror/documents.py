"""The files that hold the text of a page in the manifest."""

import os
from itertools import islice
from pathlib import Path

from kage_py.errors import StoreError
from kage_py.mirror.manifest import ManifestEntry

MOST_FRAMES = 20


def is_inside(mirror: Path, file: str) -> bool:
    """A checkout may come from anyone, and its links could lead to any file of the user's."""
    root = mirror.resolve()
    return os.path.isfile(path := root / file) and path.is_relative_to(root) and path.resolve() == path  # noqa: PTH113


def path_of(mirror: Path, file: str) -> Path:
    if not is_inside(mirror, file):
        raise StoreError(f"{mirror / file} is missing or a symbolic link; restore it, or clone the site again")
    return mirror / file


def documents_of(mirror: Path, entry: ManifestEntry) -> tuple[Path, ...]:
    """The page, then its frames."""
    assets = entry.get("assets")
    names = map(str, assets if isinstance(assets, list) else ())
    frames = (mirror / file for file in names if file.lower().endswith((".html", ".htm")) and is_inside(mirror, file))
    return path_of(mirror, entry["file"]), *islice(frames, MOST_FRAMES)
