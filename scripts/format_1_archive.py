"""Makes tests/store/format_1.tar.xz again, with earlier commits that wrote format 1 of the store.

Run it from the root of a full checkout: python -m scripts.format_1_archive
"""

import os
import subprocess
import tarfile
from contextlib import chdir
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.store.format_1 import ARCHIVE, CRAWLS, WRITERS
from tests.support.server import serving


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def unpack_source(commit: str, folder: Path) -> None:
    command = ["git", "-C", ARCHIVE.parents[2], "archive", commit, "kage_py"]
    with tarfile.open(fileobj=BytesIO(subprocess.check_output(command))) as source:
        source.extractall(folder, filter="data")


def main() -> None:
    with TemporaryDirectory() as folder, chdir(folder):
        for commit, crawls in WRITERS.items():
            unpack_source(commit, source := Path(folder, commit))
            os.environ["PYTHONPATH"] = str(source)  # ahead of an installed kage
            for crawl in crawls:
                with serving({}) as server:
                    crawl(server, Path(crawl.__name__))
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            for name in CRAWLS:
                archive.add(name, filter=anonymous)


if __name__ == "__main__":
    main()
