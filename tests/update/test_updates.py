"""What a second crawl may and may not take away."""

import asyncio
import shutil
import signal

import pytest

from kage_py.mirror import writer
from tests.support.crawling import Hang, hrefs, reasons, signalled
from tests.support.mirror import tree
from tests.support.server import html, links, redirect, reply


def styled(sheet, body=""):
    return html(body, f'<link rel="stylesheet" href="/{sheet}.css">')


def move_to_a_failing_page():
    """/a answers once /b has been asked, and /b only after that."""
    asked, moved = asyncio.Event(), asyncio.Event()

    async def move(request):
        await asked.wait()
        moved.set()
        return redirect("/b", 301)(request)

    async def fail(request):
        asked.set()
        await moved.wait()
        return reply(status=503)(request)

    return {"/a": move, "/b": fail}


@pytest.mark.slow
@pytest.mark.parametrize("has_state", [True, False])
@pytest.mark.parametrize(
    "change",
    [
        {"/a": redirect("/maint"), "/maint": html("Back soon")},
        {"/a": redirect("/hop", 301), "/hop": redirect("/maint", 307), "/maint": html("Back soon")},
        "to a page that is under way, and fails",
    ],
)
def test_a_doubtful_redirect_keeps_the_earlier_copy(serve, clone, tmp_path, change, has_state):
    server = serve({"/": links("/a", "/b"), "/a": html("First"), "/b": html()})
    clone(server.url)
    if not has_state:
        shutil.rmtree(tmp_path / ".kage")
    server.routes |= change if isinstance(change, dict) else move_to_a_failing_page()
    mirror = clone(server.url, retries=0)
    assert "First" in (mirror.folder / hrefs(mirror, "/")[0]).read_text()
    assert "--prune" in reasons(mirror.result.warnings)["/a"]


@pytest.mark.slow
@pytest.mark.parametrize(("target", "status"), [("/new", 301), ("/new", 308), ("/a/", 302), ("/a/index.html", 302)])
def test_a_move_replaces_the_earlier_copy(serve, clone, target, status):
    server = serve({"/": links("/a"), "/a": html("First")})
    clone(server.url)
    server.routes |= {"/a": redirect(target, status), target: html("Moved")}
    mirror = clone(server.url)
    assert (mirror.saved(), mirror.result.warnings) == (["/", target], ())
    assert "Moved" in (mirror.folder / hrefs(mirror, "/")[0]).read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "has_state"),
    [
        ({"/": styled("v2", "New")}, True),
        ({"/": styled("v2", "New")}, False),
        ({"/": styled("outer", "New"), "/outer.css": "@import 'v2.css';"}, True),
        ({"/v1.css": "@import 'v2.css';"}, True),
    ],
)
def test_a_new_version_waits_for_its_stylesheet(serve, clone, tmp_path, change, has_state):
    server = serve({"/": styled("v1"), "/v1.css": "p{color:red}", "/v2.css": reply(status=503)})
    before = tree(clone(server.url).folder)
    if not has_state:
        shutil.rmtree(tmp_path / ".kage")
    server.routes |= change
    mirror = clone(server.url, retries=0)
    assert (tree(mirror.folder), mirror.result.exit_code) == (before, 3)
    server.routes["/v2.css"] = "p{color:blue}"
    assert "blue" in clone(server.url).text("/v2.css")


def test_a_stylesheet_that_always_failed_holds_nothing_back(serve, clone):
    server = serve({"/": styled("v1"), "/v1.css": reply(status=503)})
    clone(server.url, retries=0)
    server.routes["/"] = styled("v1", "New")
    assert "New" in clone(server.url, retries=0).text("/")


@pytest.mark.slow
def test_an_interruption_before_the_new_stylesheet_keeps_the_earlier_copy(serve, clone, tmp_path):
    server = serve({"/": styled("v1"), "/v1.css": "p{color:red}", "/v2.css": (hang := Hang())})
    before = tree(folder := clone(server.url).folder)
    server.routes["/"] = styled("v2", "New")
    signalled(signal.SIGINT, hang, "clone", server.url, "-o", tmp_path)
    assert tree(folder) == before
    server.routes["/v2.css"] = "p{}"
    mirror = clone(server.url)
    assert ("New" in mirror.text("/"), mirror.saved("asset"), mirror.result.exit_code) == (True, ["/v2.css"], 0)


def test_inherited_pages_keep_their_assets(serve, clone, tmp_path):
    server = serve({"/": styled("v1", '<a href="/old">o</a>'), "/old": styled("v1"), "/v1.css": "p{}", "/v2.css": ""})
    clone(server.url)
    shutil.rmtree(tmp_path / ".kage")
    server.routes["/v1.css"] = "b{}"
    for sheet in ("v1", "v2", "v2"):
        server.routes["/"] = styled(sheet)
        mirror = clone(server.url, keep_old=True)
        assert (mirror.saved(), mirror.text("/v1.css")) == (["/", "/old"], "b{}")


@pytest.mark.slow
@pytest.mark.parametrize("has_state", [True, False])
def test_the_users_edits_are_moved_not_lost(serve, clone, tmp_path, has_state):
    server = serve({"/home": links("/a", "/b", "/c"), "*": html("One"), "/sitemap.xml": reply(status=404)})
    folder = clone(server.url + "/home").folder
    if not has_state:
        shutil.rmtree(tmp_path / ".kage")
    edited = ["a/index.html", "b/index.html", "index.html"]
    for file in edited:
        (folder / file).write_text(f"my {file}")
    server.routes |= {"/home": links("/a", "/c"), "*": html("Two")}
    warnings = clone(server.url + "/home", force=True).result.warnings
    assert [each.url for each in warnings] == [str(folder / file) for file in edited]
    assert [(folder / each.detail.removeprefix("to ")).read_text() for each in warnings] == [f"my {f}" for f in edited]


def test_a_page_that_cannot_be_written_costs_no_other(serve, clone, monkeypatch):
    server = serve({"/": links("/a"), "/a": html("First")})
    clone(server.url)
    server.routes |= {"/": links("/a", "/b"), "/a": html("Odd"), "/b": html("Odd")}
    localise = writer.localise
    monkeypatch.setattr(writer, "localise", lambda r, n: int("odd") if b"Odd" in r.body.read() else localise(r, n))
    mirror = clone(server.url)
    assert (set(reasons(mirror.result.failures)), mirror.result.exit_code) == ({"/a", "/b"}, 3)
    assert hrefs(mirror, "/") == ["a/index.html", "b/index.html"]
    assert "First" in mirror.text("/a")
    assert "could not write" in mirror.text("/b")
