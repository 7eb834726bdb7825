"""The `pack` command: choose the format and the file, and write that file in one step."""

import errno
import logging
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

from kage_py.errors import StoreError, UsageError, require
from kage_py.export import EXTENSIONS, Pack, PackOptions, jsonl, markdown_folder, single_file, wacz, warc, zim, zip
from kage_py.export.output import may_become_pack, replacing, size_of
from kage_py.export.view import MirrorView
from kage_py.mirror.manifest import is_inside, read_manifest
from kage_py.mirror.ownership import is_as_written
from kage_py.quantities import count
from kage_py.store.database import is_read_only
from kage_py.store.store import DATABASE, STATE_FOLDER, Store, open_state, read_store, state_folder

log = logging.getLogger(__name__)

_METADATA_OPTIONS = ("title", "description", "language", "date", "icon")
_TEXT_EXTRA = ("text", "markdownify", "trafilatura")
_ADVICE = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), "; the disk is full: make room, or name another place with -o"),
    **dict.fromkeys((errno.EROFS, errno.EACCES), "; name another place with -o"),
}


class ExportFormat(NamedTuple):
    write: Callable[[MirrorView, Path], int]  # returns the number of pages
    metadata: tuple[str, ...] = ()  # which of _METADATA_OPTIONS it uses
    requires: tuple[str, ...] = ()  # the extra to install, then its modules; the format imports them only when used
    holds_files: bool = True  # whether it is made from the mirror's files, and so shows edits to them


FORMATS = {
    "zim": ExportFormat(zim.write, _METADATA_OPTIONS, requires=("zim", "libzim", "langcodes")),
    "wacz": ExportFormat(wacz.write, ("title", "description")),
    "warc": ExportFormat(warc.write, ("title", "description"), holds_files=False),
    "zip": ExportFormat(zip.write),
    "html": ExportFormat(single_file.write),
    "jsonl": ExportFormat(jsonl.write, requires=_TEXT_EXTRA),
    "markdown": ExportFormat(markdown_folder.write, ("title", "description"), requires=_TEXT_EXTRA),
}
_BY_EXTENSION = {extension: name for name, extension in EXTENSIONS.items()} | {".warc": "warc", ".ndjson": "jsonl"}


def pack_mirror(mirror: Path, options: PackOptions, names_folder: bool) -> Pack:
    """`names_folder` says that --output ended in a slash."""
    target = options.output or mirror
    try:
        target, name = _choose_target(mirror, options, names_folder)
        format = FORMATS[name]
        if format.requires:
            require(*format.requires)
        for option in _METADATA_OPTIONS:
            if getattr(options, option) and option not in format.metadata:
                log.warning("--%s has no effect on %s", option, name)
        with _locked_state(mirror) as store:
            view = MirrorView(mirror, read_manifest(mirror), store, options)
            with replacing(target) as draft:
                pages = format.write(view, draft)
            if format.holds_files:
                _warn_of_changed_files(view)
        return Pack(target, name, pages, size_of(target))
    except OSError as error:
        cause = f"{error.filename}: " if error.filename and ".kage-pack-" not in str(error.filename) else ""
        advice = _ADVICE.get(error.errno or 0, "") * (not cause or not Path(error.filename).is_relative_to(mirror))
        raise StoreError(f"cannot write {target}: {cause}{error.strerror or error}{advice}") from error


def _warn_of_changed_files(view: MirrorView) -> None:
    """Only a warning: the change may be damage, but it may be an edit that the user wants packed."""
    digests = ((entry["file"], entry.get("sha256")) for entry in view.manifest if is_inside(view.folder, entry["file"]))
    if changed := [file for file, digest in digests if not is_as_written(view.folder / file, digest)]:
        log.warning(
            "%s changed since kage wrote the mirror, such as %s; unless that is your edit, "
            "run kage rebuild and pack again",
            count(len(changed), "file"),
            changed[0],
        )


def _locked_state(mirror: Path) -> AbstractContextManager[Store | None]:
    """The mirror's state, if it can be read. Its lock keeps a clone from changing the mirror during the pack."""
    if not os.access((state := state_folder(mirror)) / DATABASE, os.R_OK):
        return nullcontext()
    return read_store(state) if is_read_only(state / DATABASE) else open_state(state)


def _choose_target(mirror: Path, options: PackOptions, names_folder: bool) -> tuple[Path, str]:
    """The file and its format."""
    output = options.output or mirror.parent
    is_folder = options.format == "markdown" or (not options.format and output.name.endswith(EXTENSIONS["markdown"]))
    if (not options.output or not may_become_pack(output)) if is_folder else (names_folder or output.is_dir()):
        output /= mirror.name + EXTENSIONS["markdown" if is_folder else options.format or "zim"]
    implied = next((format for ending, format in _BY_EXTENSION.items() if output.name.lower().endswith(ending)), None)
    if implied and options.format not in (None, implied):
        raise UsageError(f"--format is {options.format}, but {output.name} is the name of a {implied} file")
    if output.suffix and not implied and not options.format:
        endings = ", ".join(_BY_EXTENSION)
        raise UsageError(f"cannot tell the format from {output.name}; end it in {endings}, or use --format")
    if str(output) == "-" or (output.exists() and not (output.is_dir() if is_folder else output.is_file())):
        raise UsageError(f"--output: {output} is not a {'folder' if is_folder else 'regular file'}")
    path = Path(os.path.realpath(output))
    if path.is_relative_to(mirror) or path.is_relative_to(mirror.parent / STATE_FOLDER):
        raise UsageError(f"--output: {path} is inside the mirror or its state, which pack never changes")
    return path, options.format or implied or "zim"
