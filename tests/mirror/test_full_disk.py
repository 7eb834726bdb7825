"""A disk that fills while the tree is written leaves the old mirror whole.

Each case runs in a mount namespace of its own, on a small tmpfs.
"""

import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

import kage_py
from tests.support.manual import ROOT
from tests.support.mirror import tree
from tests.support.server import html, links, serving

STEP = 100_000


def edition(number):
    """The second rewrites every page, drops one, and adds a folder and a download."""
    paths = [f"/{page}" for page in range(number, 8)] + ["/new/page"] * number
    pages = {path: html(f"<p>Page {path} in edition {number}" * 2000) for path in paths}
    pages |= {"/new.zip": bytes(300_000)} if number else {}
    return pages | {"/": links(*pages)}


def on_tmpfs(disk, *command):
    script = 'mount -t tmpfs -o size=32m tmpfs "$0" && exec "$@"'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, disk, *command]
    return subprocess.run(command, capture_output=True, text=True, check=False, cwd=ROOT)


def fails_with_room(room, disk, write):
    (filler := disk / ".filler").write_bytes(bytes(shutil.disk_usage(disk).free - room))
    try:
        write()
    except kage_py.StoreError as error:
        assert "the disk is full" in str(error), error
        return True
    finally:
        filler.unlink()
    return False


def write_with_ever_more_room(case, folder):
    disk, is_rebuild = folder / "disk", case == "rebuild"
    with serving(edition(0)) as server:

        def clone(out, **options):
            return kage_py.clone(server.url, out=out, render="never", **options).mirror

        out = folder / "out" if case == "state elsewhere" else disk
        if case == "state elsewhere":
            out.mkdir()
            (out / clone(folder / "name").name).symlink_to(disk)
        (mirror := clone(out)).joinpath("3/index.html").write_text("my edit")
        before = tree(mirror)
        server.routes = edition(0 if is_rebuild else 1)
        expected = tree(clone(folder / "expected", footer="Copied"))

        def write():
            return kage_py.rebuild(mirror, footer="Copied") if is_rebuild else clone(out, footer="Copied")

        for failures in count():
            if not fails_with_room(failures * STEP, disk, write):
                break
            changed = dict(tree(mirror).items() ^ before.items())
            assert not changed, f"{list(changed)} changed with {failures * STEP} bytes free"
    assert failures > 4
    assert tree(mirror) == expected
    assert [path.read_text() for path in out.glob(".kage/*/edited/*/*/*")] == ["my edit"]


@pytest.mark.slow
@pytest.mark.parametrize("case", ["update", "rebuild", "state elsewhere"])
def test_the_mirror_is_the_old_one_until_there_is_room_for_the_new(tmp_path, case):
    (disk := tmp_path / "disk").mkdir()
    if not shutil.which("unshare") or on_tmpfs(disk, "true").returncode:
        pytest.skip("needs Linux, and root or user namespaces, to mount a tmpfs")
    done = on_tmpfs(disk, sys.executable, "-m", __name__, case, tmp_path)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    write_with_ever_more_room(sys.argv[1], Path(sys.argv[2]))
