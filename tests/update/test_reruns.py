"""Running again: continuing, updating and starting clean."""

import asyncio
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest
from aiohttp import web

import kage_py
from tests.support.crawling import Hang, chain, hrefs, reasons, signalled
from tests.support.mirror import tree
from tests.support.server import html, links, png, redirect, reply


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_crawl_continues(serve, clone, tmp_path, number):
    server = serve(chain(5) | {"/2": (hang := Hang())})
    stopped = signalled(number, hang, "clone", server.url, "-o", tmp_path)
    if number != signal.SIGKILL:
        assert stopped.returncode == 130
        assert "same command to continue" in stopped.stdout
        assert 'href="1/index.html"' in next(tmp_path.glob("127*/index.html")).read_text()
    server.routes, server.hits = chain(5), []
    mirror = clone(server.url)
    assert (server.paths, mirror.result.continued) == (["/2", "/3", "/4"], True)
    assert tree(mirror.folder) == tree(clone(server.url, out=tmp_path / "whole").folder)


@pytest.mark.browser
def test_ctrl_c_while_the_browser_works_is_quiet_and_leaves_a_browsable_tree(serve, tmp_path):
    home = html('<img src="/a.png"><a href="/a">a</a><a href="/b">b</a>', script="document.body.append('Made')")
    waiting = html(script="fetch('/slow')")
    server = serve({"/": home, "/a.png": png("red"), "/a": waiting, "/b": waiting, "/slow": (hang := Hang())})
    stopped = signalled(signal.SIGINT, hang, "clone", server.url, "-o", tmp_path, "-q")
    assert (stopped.returncode, stopped.stdout) == (130, "")
    assert [line.split(";")[0] for line in stopped.stderr.splitlines()] == ["Stopping"]
    assert "Made" in next(tmp_path.glob("127*/index.html")).read_text()
    assert list(tmp_path.glob("127*/_kage/*/a.png"))


@pytest.mark.slow
def test_ctrl_c_before_anything_is_saved_leaves_only_a_report(serve, tmp_path):
    server = serve({"/robots.txt": (hang := Hang())})
    stopped = signalled(signal.SIGINT, hang, "clone", server.url, "-o", tmp_path)
    assert (stopped.returncode, len(stopped.stderr.splitlines())) == (130, 1)
    assert sorted(name.rpartition("/")[2] for name in tree(tmp_path)) == [".gitignore", "report.json"]


@pytest.mark.slow
@pytest.mark.parametrize("turns", range(6))
def test_a_cancellation_as_the_run_starts_harms_nothing(serve, clone, tmp_path, turns):
    name = serve(chain(2)).url.removeprefix("http://")
    before = tree(clone(name).folder)

    async def cancel_early():
        task = asyncio.create_task(kage_py.clone_async(name, out=tmp_path))
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel_early())
    assert tree(next(tmp_path.glob("127*"))) == before


@pytest.mark.slow
@pytest.mark.parametrize("limit", [{"max_pages": 2}, {"max_depth": 1}])
def test_a_raised_limit_continues_and_the_same_limit_does_not(serve, clone, limit):
    server = serve(chain(4))
    assert hrefs(clone(server.url, **limit), "/1") == [server.url + "/2"]
    assert not clone(server.url, **limit).result.continued
    server.hits.clear()
    assert hrefs(clone(server.url), "/1") == ["../2/index.html"]
    assert [path for path in server.paths if path != "/sitemap.xml"] == ["/2", "/3"]


def test_a_crawl_from_before_an_option_existed_continues(serve, clone, tmp_path):
    server = serve(chain(4))
    clone(server.url, max_pages=2)
    with closing(sqlite3.connect(next(tmp_path.glob(".kage/*/store.sqlite")))) as state, state:
        state.execute("UPDATE facts SET value = json_remove(value, '$.allow_action') WHERE name = 'settings'")
    assert clone(server.url).result.continued


def test_a_queue_from_before_links_were_judged_by_their_markup_is_judged_again(serve, clone, tmp_path):
    server = serve({"/": links("/a") + '<a href="/go" data-confirm="Sure?">x</a>', "*": html("words")})
    clone(server.url, max_pages=1, allow_action="/go")
    with closing(sqlite3.connect(next(tmp_path.glob(".kage/*/store.sqlite")))) as state, state:
        state.execute("UPDATE facts SET value = json_remove(value, '$.allow_action') WHERE name = 'settings'")
    assert (clone(server.url).saved(), "/go" in server.paths) == (["/", "/a"], False)


@pytest.mark.browser
def test_an_incomplete_page_behind_the_seeds_redirect_is_retried_as_the_seed(serve, clone):
    page = links("/docs/a") + "<script>fetch('/data').then(r => r.text()).then(t => document.body.append(t))</script>"
    routes = {"/": links("/en"), "/start": redirect("/en"), "/en": page, "/data": reply(status=500), "*": html()}
    server = serve(routes)
    options = {"scope_prefix": "/docs", "retries": 0, "workers": 1}
    assert clone([server.url, server.url + "/start"], max_pages=2, **options).result.exit_code == 3
    server.routes["/data"] = "Arrived"
    assert "Arrived" in clone([server.url, server.url + "/start"], **options).text("/en")


def test_a_finished_crawl_starts_afresh_and_rewrites_only_what_changed(serve, clone):
    server = serve(chain(3))
    folder = clone(server.url).folder
    written = {path: path.stat().st_ino for path in folder.rglob("*.html")}
    server.routes["/2"] = html("News")
    mirror = clone(server.url)
    assert "News" in mirror.text("/2")
    assert not mirror.result.continued
    assert [path for path, inode in written.items() if path.stat().st_ino != inode] == [mirror.file("/2")]


async def half(request):
    response = web.StreamResponse(headers={"Content-Type": request.query["type"], "Content-Length": "1000"})
    await response.prepare(request)
    await response.write(b"half")
    request.transport.close()
    return response


@pytest.mark.parametrize("fault", [reply(status=503), half])
def test_an_update_that_fails_keeps_the_earlier_copy(serve, clone, fault):
    page, picture = "/a?type=text/html", "/p.png?type=image/png"
    server = serve({"/": links(page) + f'<img src="{picture}">', "/a": links("/b"), "/b": html(), "/p.png": png("red")})
    before = tree(clone(server.url).folder)
    server.routes |= {"/a": fault, "/p.png": fault}
    mirror = clone(server.url, retries=0)
    assert (set(reasons(mirror.result.failures)), mirror.result.exit_code) == ({page, picture}, 3)
    assert tree(mirror.folder) == before


@pytest.mark.slow
def test_an_interrupted_update_prunes_nothing(serve, clone, tmp_path):
    server = serve(chain(4))
    folder = clone(server.url).folder
    before, server.routes["/1"] = tree(folder), (hang := Hang())
    assert signalled(signal.SIGINT, hang, "clone", server.url, "-o", tmp_path).returncode == 130
    assert tree(folder) == before


def test_force_starts_clean_but_only_once_the_site_answers(serve, clone):
    server = serve(chain(3))
    folder = clone(server.url).folder
    (folder / "1/notes.txt").write_text("mine")
    before, server.routes = tree(folder), {}
    with pytest.raises(kage_py.SeedError):
        clone(server.url, force=True)
    assert tree(folder) == before
    server.routes = {"/": html()}
    clone(server.url, force=True)
    assert sorted(tree(folder)) == [".gitattributes", ".nojekyll", "1/notes.txt", "_kage/manifest.json", "index.html"]
    assert not (folder / "2").exists()


def test_a_mirror_without_its_state_keeps_its_pages_until_they_are_replaced(serve, clone, tmp_path):
    server = serve(chain(2) | {"/1": html('<img src="/p.png">'), "/p.png": png("red")})
    before = tree(clone(server.url).folder)
    shutil.rmtree(tmp_path / ".kage")
    assert tree(clone(server.url, no_follow=True).folder) == before
    server.routes["/1"] = html("News")
    mirror = clone(server.url)
    assert "News" in (mirror.folder / "1/index.html").read_text()
    assert not list(mirror.folder.rglob("*.png"))
