"""The mirror as a zip file, which unpacks into one folder."""

import shutil
from itertools import chain
from pathlib import Path
from stat import S_IFREG
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from kage_py.export.view import MirrorView
from kage_py.mirror.manifest import MANIFEST, path_of

_UNIX = 3
_COMPRESSED = (".jpg", ".jpeg", ".png", ".gif", ".webp", ".avif", ".woff2", ".mp3", ".mp4", ".webm", ".zip", ".gz")


def write(view: MirrorView, path: Path) -> int:
    with ZipFile(path, "w") as archive:
        for file in chain([MANIFEST], (entry["file"] for entry in view.manifest)):
            compress = not file.lower().endswith(_COMPRESSED)
            add_member(archive, f"{view.folder.name}/{file}", path_of(view.folder, file), compress=compress)
    return view.page_count


def add_member(archive: ZipFile, name: str, source: Path, *, compress: bool) -> None:
    """Add a file with a fixed date and mode, so that the archive is the same on every day and machine."""
    member = ZipInfo(name)
    member.create_system, member.external_attr = _UNIX, (S_IFREG | 0o644) << 16
    member.compress_type = ZIP_DEFLATED if compress else ZIP_STORED
    member.file_size = source.stat().st_size  # so that zipfile knows whether to use ZIP64
    with source.open("rb") as reader, archive.open(member, "w") as writer:
        shutil.copyfileobj(reader, writer)
