"""A full disk, and a folder that cannot be written."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

import kage_py
from kage_py.errors import StoreError
from kage_py.store.database import Database
from tests.support.crawling import chain
from tests.support.mirror import tree
from tests.support.server import links

_WITH_SIZE_LIMIT = (
    "import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0})); "
    "runpy.run_module('kage_py', run_name='__main__')"
)
_ROOM = 900_000


def clone_with_little_room(url, out):
    """A write past the limit fails as one to a full disk does, and for root too."""
    command = [sys.executable, "-c", _WITH_SIZE_LIMIT.format(_ROOM), "clone", url, "-q", "-o", out]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    "routes",
    [
        pytest.param(chain(40), id="database"),
        pytest.param(chain(2) | {"/1": links("/a.zip"), "/a.zip": bytes(_ROOM + 1)}, id="body"),
    ],
)
def test_a_full_disk_is_one_line_and_the_crawl_continues(serve, clone, tmp_path, routes):
    server = serve(routes)
    stopped = clone_with_little_room(server.url, tmp_path)
    assert (stopped.returncode, len(stopped.stderr.splitlines())) == (1, 1), stopped.stderr
    assert str(tmp_path) in stopped.stderr
    mirror = clone(server.url)
    assert (mirror.result.continued, server.paths.count("/")) == (True, 1)
    assert tree(mirror.folder) == tree(clone(server.url, out=tmp_path / "whole").folder)


def test_a_tree_that_cannot_be_written_is_finished_without_fetching_again(serve, clone, tmp_path):
    server = serve(chain(3))
    whole = clone(server.url, out=tmp_path / "whole").folder
    obstacle = tmp_path / whole.name

    def last_page(request):
        obstacle.touch()  # permissions would not stop root
        server.routes = chain(3)
        return server.answer(request)

    server.routes["/2"] = last_page
    with pytest.raises(kage_py.KageError, match=f"cannot write .*{whole.name}"):
        clone(server.url)
    obstacle.unlink()
    server.hits.clear()
    assert tree(clone(server.url).folder) == tree(whole)
    assert not set(server.paths) & set(chain(3))


def test_an_error_of_the_store_names_a_full_disk(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(StoreError, match="the disk is full"):
        Database(tmp_path)
