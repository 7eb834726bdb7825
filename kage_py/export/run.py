"""One run of `pack`."""

import logging
import os
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from pathlib import Path

from kage_py.errors import StoreError, require
from kage_py.export.job import MirrorView
from kage_py.export.result import Pack
from kage_py.export.target import choose_target, replacing
from kage_py.mirror.manifest import is_inside, read_manifest
from kage_py.mirror.ownership import is_as_written
from kage_py.options.packing import PackOptions
from kage_py.quantities import count
from kage_py.store.store import DATABASE, Store, open_state, state_folder

log = logging.getLogger(__name__)

_EXTRAS = {"zim": ("zim", "libzim", "langcodes"), "jsonl": ("text", "markdownify", "trafilatura")}
_DETAILS = ("title", "description", "language", "date", "icon")
_USED = {"zim": _DETAILS, "wacz": _DETAILS[:2], "warc": _DETAILS[:2]}


def pack_mirror(mirror: Path, options: PackOptions, names_folder: bool) -> Pack:
    target = options.output or mirror
    try:
        target, format = choose_target(mirror, options, names_folder)
        if format in _EXTRAS:
            require(*_EXTRAS[format])
        for name in _DETAILS:
            if getattr(options, name) and name not in _USED.get(format, ()):
                log.warning("--%s has no effect on %s", name, format)
        with _state(mirror) as store:
            job = MirrorView(mirror, read_manifest(mirror), store, options)
            with replacing(target) as draft:
                # Each format is a module with this function, which returns the number of pages.
                pages: int = import_module(f"{__package__}.{format}").write(job, draft)
            if format != "warc":
                _note_changed(job)
        return Pack(target, format, pages, target.stat().st_size)
    except OSError as error:
        cause = f"{error.filename}: " if error.filename and ".kage-pack-" not in str(error.filename) else ""
        raise StoreError(f"cannot write {target}: {cause}{error.strerror or error}") from error


def _note_changed(job: MirrorView) -> None:
    """An edit cannot be told from damage, and edits are meant to be packed."""
    present = (entry for entry in job.listing if is_inside(job.mirror, entry["file"]))
    if changed := [
        each["file"] for each in present if not is_as_written(job.mirror / each["file"], each.get("sha256"))
    ]:
        log.warning(
            "%s changed since kage wrote the mirror, such as %s; unless that is your edit, "
            "run kage rebuild and pack again",
            count(len(changed), "file"),
            changed[0],
        )


def _state(mirror: Path) -> AbstractContextManager[Store | None]:
    """Its lock keeps a clone from changing the mirror under us."""
    is_usable = os.access(state_folder(mirror) / DATABASE, os.R_OK | os.W_OK)
    return open_state(state_folder(mirror)) if is_usable else nullcontext()
