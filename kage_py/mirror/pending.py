"""Holds new files aside, on the mirror's own file system, until all of them can move in."""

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
        """Returns the SHA-256, and whether the file was staged: it is not if the mirror has it already."""
        digest, size = (
            (content.digest, content.size) if isinstance(content, Body) else (sha256(content).hexdigest(), len(content))
        )
        path = self.mirror / file
        if path.is_file() and path.stat().st_size == size and digest_of(path) == digest:
            return digest, False
        (staged := self.folder / file).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Body):
            shutil.copyfile(content.checked_path(), staged)
        else:
            staged.write_bytes(content)
        return digest, True

    def add_new(self) -> None:
        """Move in what has a new name: all of it, or none. Unlike a replacement, that can fail for lack of room."""
        with ExitStack() as undo:
            for staged, path in _pairs(self.folder, self.mirror):
                if not os.path.lexists(path):
                    _move(staged, path)
                    undo.callback(_move, path, staged)
            undo.pop_all()

    def move_in(self) -> None:
        for staged, path in _pairs(self.folder, self.mirror):
            _move(staged, path)


def file_body(path: Path) -> Body:
    return Body(digest_of(path), path.stat().st_size, path)


def _pairs(staged: Path, target: Path) -> Iterator[tuple[Path, Path]]:
    """What is to move, and where to. A folder that the mirror lacks moves as a whole."""
    for each in sorted(staged.iterdir()):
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
    """Yields a stage for the files, and one for the manifest, which moves in last."""
    is_new, folder = not mirror.exists(), mirror / _IN_MIRROR
    shutil.rmtree(folder, ignore_errors=True)  # left by a kill
    try:
        mirror.mkdir(parents=True, exist_ok=True)
        before = mirror.stat()
        folder.mkdir()
        with suppress(OSError):  # it stays where it is if the state is on another file system
            folder = folder.rename(spool / "new")
            os.utime(mirror, ns=(before.st_atime_ns, before.st_mtime_ns))  # a run that changes nothing leaves no trace
        stages = PendingFiles(mirror, folder / "0"), PendingFiles(mirror, folder / "1")
        for stage in stages:
            stage.folder.mkdir()
        yield stages
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        if is_new:
            with suppress(OSError):
                mirror.rmdir()


@contextmanager
def holding_room(folder: Path, size: int) -> Iterator[None]:
    """Take up this much of the disk, which is then sure to be free afterwards."""
    path = folder / "room"
    try:
        with path.open("wb") as file:
            file.writelines(bytes(_CHUNK) for _ in range(0, size, _CHUNK))
        yield
    finally:
        path.unlink(missing_ok=True)
