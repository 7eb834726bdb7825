"""What kage may touch on disk, and what its state holds."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime

import pytest

import kage_py
from tests.support.crawling import Hang, chain, hrefs, running
from tests.support.mirror import tree
from tests.support.server import HOST, html, links, redirect, reply
from tests.support.sites import RICH


def state_of(mirror):
    return mirror.folder.parent / ".kage" / mirror.folder.name


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("was_a_mirror", [False, True])
def test_someone_elses_folder_is_refused(serve, clone, tmp_path, force, was_a_mirror):
    server = serve(chain(2))
    folder = tmp_path / f"{HOST}_{server.port}"
    if was_a_mirror:
        shutil.rmtree(clone(server.url).folder)
    folder.mkdir()
    (folder / "index.html").write_text("mine")
    with pytest.raises(kage_py.UsageError, match="did not write"):
        clone(server.url, force=force)
    assert tree(folder) == {"index.html": b"mine"}


@pytest.mark.parametrize("part", ["", "_kage", "1"])
def test_deleted_parts_of_a_mirror_come_back(serve, clone, part):
    server = serve(chain(2))
    before = tree(folder := clone(server.url).folder)
    shutil.rmtree(folder / part)
    assert tree(clone(server.url).folder) == before


@pytest.mark.parametrize("force", [False, True])
def test_files_and_links_of_the_users_are_stepped_around(serve, clone, tmp_path, force):
    server = serve({"/": links("/was/x", "/dropped/x"), "*": html("CrawlContext")})
    folder, outside = clone(server.url).folder, tmp_path / "outside"
    (outside / "x").mkdir(parents=True)
    for file in (outside / "x/index.html", outside / "target", folder / "mine.html", folder / "plain"):
        file.write_text("mine")
    for name in ("was", "dropped"):
        shutil.rmtree(folder / name)
        (folder / name).symlink_to(outside)
    (folder / "link.html").symlink_to(outside / "target")
    (folder / "dangling.html").symlink_to(outside / "nothing")
    server.routes["/"] = links("/was/x", "/mine.html", "/plain/x", "/link.html", "/dangling.html")
    mirror = clone(server.url, force=force)
    assert ["CrawlContext" in (folder / link).read_text() for link in hrefs(mirror, "/")] == [True] * 5
    assert tree(outside) == {"x/index.html": b"mine", "target": b"mine"}
    assert {(folder / name).read_text() for name in ("mine.html", "plain", "link.html")} == {"mine"}
    assert all((folder / name).is_symlink() for name in ("was", "dropped", "link.html", "dangling.html"))


def test_nothing_is_written_through_a_link_in_place_of_our_own_folder(serve, clone, tmp_path):
    server = serve(chain(1))
    own = clone(server.url).folder / "_kage"
    own.symlink_to(own.rename(tmp_path / "moved"))
    with pytest.raises(kage_py.UsageError, match="_kage"):
        clone(server.url)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 99}, "format 99.*upgrade"), ({"files": [{"file": "../x", "kind": "support"}]}, "damaged")],
)
def test_a_newer_or_damaged_manifest_is_refused(serve, clone, change, message):
    server = serve(chain(1))
    manifest = clone(server.url).folder / "_kage/manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(kage_py.StoreError, match=message):
        clone(server.url, force=True)


def test_a_newer_store_is_refused_and_kept(serve, clone):
    server = serve(chain(1))
    path = state_of(clone(server.url)) / "store.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    with pytest.raises(kage_py.StoreError, match=r"format 99.*upgrade"):
        clone(server.url, force=True)
    assert path.read_bytes() == before


def test_two_runs_do_not_share_a_mirror(serve, clone, tmp_path):
    server = serve({"/": (hang := Hang())})
    with running("clone", server.url, "-o", tmp_path):
        assert hang.reached.wait(60)
        with pytest.raises(kage_py.StoreError, match="another kage"):
            clone(server.url)
        assert list(tmp_path.glob(".kage/*/store.sqlite"))


@pytest.mark.browser
def test_the_store_keeps_whole_exchanges_without_credentials(serve, clone):
    script = "fetch('/api', {method: 'POST', body: 'question', headers: {'X-Api-Key': 'hunter' + 2}})"
    routes = {"/": redirect("/home", Set_Cookie="id=hunter2"), "/home": html(script=script)}
    server = serve(routes | {"/api": reply("answer", "text/plain", X_B="2", X_A="1")})
    state = state_of(clone(server.url.replace("//", "//ann:hunter2@"), no_robots=True, no_sitemap=True))
    with closing(sqlite3.connect(state / "store.sqlite")) as database:
        hops = database.execute("SELECT method, url, status FROM exchanges ORDER BY id").fetchall()
        sql = "SELECT date, headers, request_body, body FROM exchanges WHERE method = 'POST'"
        date, headers, *digests = database.execute(sql).fetchone()
    assert hops == [
        ("GET", server.url + "/", 302),
        ("GET", server.url + "/home", 200),
        ("POST", server.url + "/api", 200),
    ]
    assert datetime.fromisoformat(date).tzinfo
    assert json.loads(headers)[:2] == [["X-B", "2"], ["X-A", "1"]]
    assert [next(state.rglob(digest)).read_text() for digest in digests] == ["question", "answer"]
    login = server.hits[-1].headers["Authorization"].encode()
    assert not [name for name, data in tree(state.parent.parent).items() if b"hunter2" in data or login in data]
    assert state.stat().st_mode & 0o077 == 0


def test_a_second_run_is_refused_until_the_first_is_gone(serve, clone, tmp_path):
    server = serve(chain(2) | {"/1": (hang := Hang())})
    with running("clone", server.url, "-o", tmp_path):
        assert hang.reached.wait(60)
        with pytest.raises(kage_py.KageError, match="another kage is working on"):
            clone(server.url)
    server.routes["/1"] = html()
    mirror = clone(server.url)
    assert (mirror.saved(), mirror.result.continued, server.paths.count("/")) == (["/", "/1"], True, 1)


def test_git_leaves_line_endings_alone(serve, clone, tmp_path):
    before = tree(folder := clone(serve(RICH | {"/s.css": "p{\r\n}"}).url).folder)
    git = ["git", "-C", tmp_path, "-c", "core.autocrlf=true"]
    for command in ("init", "add ."):
        subprocess.run([*git, *command.split()], check=True, capture_output=True)
    shutil.rmtree(folder)
    subprocess.run([*git, "checkout-index", "--all"], check=True)
    assert tree(folder) == before
