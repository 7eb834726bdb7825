"""Which file a pack goes to, and how it gets there in one step."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout

from kage_py.errors import StoreError, UsageError
from kage_py.options.packing import EXTENSIONS, PackOptions
from kage_py.store.store import STATE_FOLDER

_FORMATS = {extension: format for format, extension in EXTENSIONS.items()} | {".warc": "warc", ".ndjson": "jsonl"}


def choose_target(mirror: Path, options: PackOptions, names_folder: bool) -> tuple[Path, str]:
    """The file and its format."""
    output = options.output or mirror.parent
    if names_folder or output.is_dir():
        output /= mirror.name + EXTENSIONS[options.format or "zim"]
    implied = next((format for ending, format in _FORMATS.items() if output.name.lower().endswith(ending)), None)
    if implied and options.format not in (None, implied):
        raise UsageError(f"--format is {options.format}, but {output.name} is the name of a {implied} file")
    if output.suffix and not implied and not options.format:
        raise UsageError(f"cannot tell the format from {output.name}; end it in {', '.join(_FORMATS)}, or use --format")
    if str(output) == "-" or (output.exists() and not output.is_file()):
        raise UsageError(f"--output: {output} is not a regular file")
    path = Path(os.path.realpath(output))
    if path.is_relative_to(mirror) or path.is_relative_to(mirror.parent / STATE_FOLDER):
        raise UsageError(f"--output: {path} is inside the mirror or its state, which pack never changes")
    return path, options.format or implied or "zim"


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a path to write, in a folder for scratch files. It becomes `target` only if all goes well.

    The folder's name is always the same, so the next pack clears away what a kill left.
    """
    folder = target.with_name(f".kage-pack-{sha256(os.fsencode(target.name)).hexdigest()[:12]}")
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
        with draft.open("r+b") as file:
            os.fsync(file.fileno())  # or a power cut could leave an empty file in place of the earlier one
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        lock.release()
        shutil.rmtree(folder, ignore_errors=True)
