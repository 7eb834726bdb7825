"""The mirror as a ZIM file, with a full-text index.

libzim works in a process of its own: it prints to standard output, and cannot be interrupted while it finishes a file.
"""

import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path
from tempfile import TemporaryFile

from kage_py.errors import StoreError
from kage_py.export.cover import icon, metadata
from kage_py.export.job import MirrorView
from kage_py.export.zim_entries import create
from kage_py.export.zim_titles import add_title_table
from kage_py.mirror.manifest import path_of
from kage_py.records import Kind

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import work; work()"


def write(job: MirrorView, path: Path) -> int:
    orders, pages = (job.mirror, path, job.home["file"], metadata(job), icon(job)), 0
    for entry in job.listing:
        path_of(job.mirror, entry["file"])  # a missing file is better found now than after an hour
        pages += entry["kind"] == Kind.PAGE
    _create_apart(orders, path.parent)
    add_title_table(path)
    return pages


def _create_apart(orders: tuple[object, ...], scratch: Path) -> None:
    command = [sys.executable, "-c", _START, *sys.path]
    with (
        TemporaryFile(dir=scratch) as log,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=log, start_new_session=True
        ) as process,
    ):
        assert process.stdin
        try:
            pickle.dump(orders, process.stdin)
            process.stdin.flush()
            status = process.wait()
        finally:
            process.kill()
            process.wait()
        if status:
            log.seek(0)
            said = log.read().decode(errors="replace").strip().rpartition("\n")[2].strip()
            raise StoreError(f"libzim could not write the file: {said or f'status {status}'}")


def work() -> None:
    def end_with_parent() -> None:
        os.read(0, 1)
        os._exit(1)

    orders = pickle.load(sys.stdin.buffer)
    threading.Thread(target=end_with_parent, daemon=True).start()
    create(*orders)
