"""The mirror as a zip file, which unpacks into one folder."""

from pathlib import Path
from zipfile import ZipFile

from kage_py.export.job import MirrorView
from kage_py.export.zipping import add_member
from kage_py.mirror.manifest import MANIFEST, path_of
from kage_py.records import Kind

_COMPRESSED = (".jpg", ".jpeg", ".png", ".gif", ".webp", ".avif", ".woff2", ".mp3", ".mp4", ".webm", ".zip", ".gz")


def write(job: MirrorView, path: Path) -> int:
    pages = 0
    with ZipFile(path, "w") as archive:

        def add(file: str) -> None:
            compress = not file.lower().endswith(_COMPRESSED)
            add_member(archive, f"{job.mirror.name}/{file}", path_of(job.mirror, file), compress=compress)

        add(MANIFEST)
        for entry in job.listing:
            add(entry["file"])
            pages += entry["kind"] == Kind.PAGE
    return pages
