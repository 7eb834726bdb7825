"""`kage rebuild`."""

import json
import shutil

import pytest

import kage_py
from kage_py import rebuild
from tests.support.crawling import chain
from tests.support.mirror import kage, tree
from tests.support.server import reply
from tests.support.sites import RICH, SITE, clone_every_outcome


@pytest.fixture(scope="module")
def cloned(tmp_path_factory):
    return clone_every_outcome(tmp_path_factory.mktemp("out"))


def test_rebuild_restores_a_damaged_mirror_offline(cloned, tmp_path):
    folder = shutil.copytree(cloned[1].mirror.parent, tmp_path / "moved") / cloned[1].mirror.name
    (folder / "f.pdf").unlink()
    (folder / "a/index.html").write_text("Edited")
    done = kage("rebuild", folder)
    assert (done.returncode, "your version was moved" in done.stdout) == (0, True)
    assert tree(folder) == tree(cloned[1].mirror)
    with pytest.raises(kage_py.UsageError, match="not of rebuild"):
        rebuild(folder, scroll=True)


def test_rebuild_keeps_the_layout_unless_told_otherwise(serve, clone, tmp_path):
    server = serve(chain(2))
    plain = tree(folder := clone(server.url).folder)
    searchable = tree(clone(server.url, out=tmp_path / "other", search=True).folder)
    assert tree(rebuild(folder, search=True).mirror) == searchable != plain
    for flags, expected in (([], searchable), (["--no-search"], plain)):
        assert (kage("rebuild", folder, *flags).returncode, tree(folder)) == (0, expected)


def test_rebuild_names_what_only_the_mirror_had(serve, clone, tmp_path):
    server = serve(RICH)
    clone(server.url)
    shutil.rmtree(tmp_path / ".kage")
    server.routes["/figs"] = reply(status=403)
    shutil.rmtree(folder := clone(server.url).folder)
    result = rebuild(folder)
    assert (result.pages, result.assets, len(result.failures), result.exit_code) == (5, 0, 4, 3)
    for each in (*tmp_path.glob(".kage/*/bodies"), folder):
        shutil.rmtree(each)
    with pytest.raises(kage_py.StoreError, match="the state has lost"):
        rebuild(folder)


def test_the_state_repairs_a_garbled_manifest_and_reports_a_newer_one(serve, clone):
    server = serve(SITE)
    result = clone(server.url).result
    before, manifest = tree(result.mirror), result.mirror / "_kage/manifest.json"
    for repair in (lambda: rebuild(result.mirror), lambda: clone(server.url)):
        manifest.write_text("<<<<<<< HEAD\n")
        repair()
        assert tree(result.mirror) == before
    manifest.write_text('{"format": 99}')
    with pytest.raises(kage_py.StoreError):
        clone(server.url)
    assert json.loads(result.report.read_text())["outcome"] == "failed"
