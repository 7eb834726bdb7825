"""Puts a finished pack in its place, and leaves the earlier one alone until then."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout

from kage_py.errors import StoreError, UsageError
from kage_py.mirror.manifest import is_inside

_LISTING = ".kage-files"  # in a pack that is a folder: the files that kage wrote, and so may replace


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a path to write, in a folder for scratch files. It becomes `target` only if all goes well.

    The folder's name is always the same, so the next pack clears away what a killed one left behind.
    """
    name = f".kage-pack-{sha256(os.fsencode(target.name)).hexdigest()[:12]}"
    folder = (target if target.is_dir() else target.parent) / name  # on the same disk
    target.parent.mkdir(parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    lock, scratch = FileLock(folder / "lock", timeout=0), folder / "scratch"
    try:
        lock.acquire()
    except Timeout:
        raise StoreError(f"another kage is writing {target}") from None
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        yield (draft := scratch / f"pack{target.suffix.lower()}")
        (_replace_folder if draft.is_dir() else _replace_file)(draft, target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        lock.release()
        shutil.rmtree(folder, ignore_errors=True)


def _replace_file(draft: Path, target: Path) -> None:
    with draft.open("r+b") as file:
        os.fsync(file.fileno())  # or a power cut could leave an empty file in place of the earlier one
    with suppress(FileNotFoundError):
        shutil.copymode(target, draft)
    draft.replace(target)


def _replace_folder(draft: Path, target: Path) -> None:
    """File by file, so that whatever the user has added stays, such as .git."""
    new = sorted(path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file())
    old = set(_listed(target))
    if theirs := next((file for file in new if file not in old and os.path.lexists(target / file)), None):
        raise UsageError(f"{target / theirs} was not written by kage; move it, or name another --output")
    for file in old.difference(new):
        (target / file).unlink()
        for folder in Path(file).parents[:-1]:
            with suppress(OSError):  # it is not empty
                (target / folder).rmdir()
    (draft / _LISTING).write_text("".join(f"{file}\n" for file in new), "utf-8", newline="\n")
    for file in (_LISTING, *new):  # the list first, so that the next pack finishes what a killed one began
        (target / file).parent.mkdir(parents=True, exist_ok=True)
        (draft / file).replace(target / file)


def _listed(folder: Path) -> list[str]:
    """The list may come from anyone's checkout, so a file that lies elsewhere does not count."""
    lines = (folder / _LISTING).read_text("utf-8", "replace").splitlines() if is_inside(folder, _LISTING) else []
    return [file for file in lines if not file.startswith((".", "/")) and is_inside(folder, file)]


def may_become_pack(folder: Path) -> bool:
    """Whether it is absent, an earlier pack, or empty but for hidden files."""
    return not folder.is_dir() or (folder / _LISTING).is_file() or not any(folder.glob("[!.]*"))


def size_of(pack: Path) -> int:
    return sum((pack / file).stat().st_size for file in _listed(pack)) if pack.is_dir() else pack.stat().st_size
