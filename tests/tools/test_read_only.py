"""Commands that only read a mirror, on a disk that cannot be written; and packs on a disk that is full."""

import subprocess
import sys

import pytest

from tests.support.sites import clone_every_outcome

READ = """
import kage_py, sys
mirror = sys.argv[1]
assert len(kage_py.explain(mirror, "/private/x").linked_from) == 3
assert kage_py.pack(mirror, "site.wacz").pages == kage_py.pack(mirror, "site.zip").pages
assert not kage_py.diff(mirror, mirror).exit_code
print(kage_py.verify(mirror, offline=True).report)
kage_py.pack(mirror, format="zip")
"""


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    return clone_every_outcome(tmp_path_factory.mktemp("out"))[1].mirror


def after_mounting(what, folder, *arguments, cwd):
    """In a mount namespace of its own, since permissions do not bind root."""
    script = f'mount {what} "$0" && exec "$@"'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder, sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, cwd=cwd)


@pytest.mark.browser
def test_a_read_only_mirror_can_be_explained_packed_compared_and_verified(mirror, tmp_path):
    done = after_mounting('--bind -o ro "$0"', mirror.parent, "-c", READ, mirror, cwd=tmp_path)
    assert done.stdout == f"{tmp_path / mirror.name}-verify.html\n", done.stderr
    assert done.stderr.endswith("Read-only file system; name another place with -o\n")


def test_a_zim_file_on_a_full_disk_says_so(mirror, tmp_path):
    arguments = ["-m", "kage_py", "pack", mirror, "-o", tmp_path / "site.zim"]
    done = after_mounting("-t tmpfs -o size=24k tmpfs", tmp_path, *arguments, cwd=mirror)
    assert (done.returncode, done.stderr.count("\n"), "the disk is full" in done.stderr) == (1, 1, True)
