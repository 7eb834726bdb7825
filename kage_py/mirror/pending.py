"""Keeps new files in a temporary folder, on the mirror's own file system, until all of them can move in."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from kage_py.mirror.manifest import digest_of
from kage_py.records import Body

_IN_MIRROR = ".kage-new"
_CHUNK = 2**16


@dataclass(frozen=True)
class PendingFiles:
    """A folder that is laid out like the mirror. Several processes may fill it."""

    mirror: Path
    folder: Path

    def put(self, file: str, content: bytes | Body) -> tuple[str, bool]:
        """Write a file, unless the mirror has the same bytes. Returns its SHA-256, and whether it was written."""
        digest, size = (
            (content.digest, content.size) if isinstance(content, Body) else (sha256(content).hexdigest(), len(content))
        )
        path = self.mirror / file
        if path.is_file() and path.stat().st_size == size and digest_of(path) == digest:
            return digest, False
        (pending := self.folder / file).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Body):
            shutil.copyfile(content.checked_path(), pending)
        else:
            pending.write_bytes(content)
        return digest, True

    def add_new(self) -> None:
        """Move in all files with new names, or none. This can fail on a full disk, which replacing a file cannot."""
        with ExitStack() as undo:
            for pending, path in _pairs(self.folder, self.mirror):
                if not os.path.lexists(path):
                    _move(pending, path)
                    undo.callback(_move, path, pending)
            undo.pop_all()

    def move_in(self) -> None:
        """Move in the rest, replacing what is there."""
        for pending, path in _pairs(self.folder, self.mirror):
            _move(pending, path)


def file_body(path: Path) -> Body:
    return Body(digest_of(path), path.stat().st_size, path)


def _pairs(pending: Path, target: Path) -> Iterator[tuple[Path, Path]]:
    """What is to move, and where to. A folder that the mirror lacks moves as a whole."""
    for each in sorted(pending.iterdir()):
        if (path := target / each.name).is_dir() and each.is_dir():
            yield from _pairs(each, path)
        else:
            yield each, path


def _move(source: Path, target: Path) -> None:
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        shutil.move(source, target)  # a folder inside the mirror is a mount point


@contextmanager
def pending_files(mirror: Path, spool: Path) -> Iterator[tuple[PendingFiles, PendingFiles]]:
    """Yields one folder for the files, and one for the manifest, which moves in last."""
    is_new, folder = not mirror.exists(), mirror / _IN_MIRROR
    shutil.rmtree(folder, ignore_errors=True)  # left by a run that was killed
    try:
        mirror.mkdir(parents=True, exist_ok=True)
        before = mirror.stat()
        folder.mkdir()
        with suppress(OSError):  # it stays where it is if the state is on another file system
            folder = folder.rename(spool / "new")
            os.utime(mirror, ns=(before.st_atime_ns, before.st_mtime_ns))  # a run that changes nothing leaves no trace
        folders = PendingFiles(mirror, folder / "0"), PendingFiles(mirror, folder / "1")
        for each in folders:
            each.folder.mkdir()
        yield folders
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        if is_new:
            with suppress(OSError):
                mirror.rmdir()


@contextmanager
def reserving_space(folder: Path, size: int) -> Iterator[None]:
    """Fill this much of the disk during the block, so that it is sure to be free afterwards."""
    path = folder / "room"
    try:
        with path.open("wb") as file:
            file.writelines(bytes(_CHUNK) for _ in range(0, size, _CHUNK))
        yield
    finally:
        path.unlink(missing_ok=True)
