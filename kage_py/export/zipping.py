"""Members of a zip file that are the same on every day and machine."""

import shutil
from pathlib import Path
from stat import S_IFREG
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

_UNIX = 3


def add_member(archive: ZipFile, name: str, source: Path, *, compress: bool) -> None:
    member = ZipInfo(name)
    member.create_system, member.external_attr = _UNIX, (S_IFREG | 0o644) << 16
    member.compress_type = ZIP_DEFLATED if compress else ZIP_STORED
    member.file_size = source.stat().st_size  # which says whether it needs ZIP64
    with source.open("rb") as reader, archive.open(member, "w") as writer:
        shutil.copyfileobj(reader, writer)
