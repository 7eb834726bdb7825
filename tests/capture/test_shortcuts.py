"""What makes kage fast must not change what it writes. Timings are in benchmarks/."""

import os
import signal
import subprocess
import sys

import psutil
import pytest
from aiohttp import web

from kage_py import BrowserError
from kage_py.machine import default_tabs
from tests.support.mirror import tree
from tests.support.server import html, links, reply


@pytest.fixture
def no_browser(tmp_path):
    """Options with which any start of a browser fails."""
    (broken := tmp_path / "broken-browser").write_text("#!/bin/sh\nexit 1\n")
    broken.chmod(0o755)
    return {"chrome": broken}


def test_auto_starts_no_browser_for_plain_pages(serve, clone, no_browser):
    site = serve({"/": links("/a"), "/a": html("plain words", "<style>p{color:red}</style>")})
    assert "plain words" in clone(site.url, **no_browser).text("/a")


@pytest.mark.parametrize(
    "page",
    [
        html("<SCRIPT src=a.js></SCRIPT>"),
        html("<img src=x\nONERROR =go()>"),
        html("<svg/onload=go()>"),
        html("<iframe src=/other></iframe>"),
        html("<x-card></x-card>"),
        reply(html("déjà").encode("cp1252")),
    ],
)
def test_auto_renders_whatever_a_browser_might_change(serve, clone, no_browser, page):
    with pytest.raises(BrowserError):
        clone(serve({"/": page}).url, **no_browser)


def test_never_needs_no_browser_and_warns_of_shells(serve, clone, no_browser):
    fallback = html(
        "<noscript><p>These are the words for a browser that runs no scripts at all.</noscript>", script="1"
    )
    site = serve(
        {
            "/": links("/shell", "/fallback"),
            "/shell": html("<noscript>You need to enable JavaScript to run this app.</noscript>", script="1"),
            "/fallback": fallback,
        }
    )
    mirror = clone(site.url, render="never", **no_browser)
    assert [(p.url, p.reason[:11]) for p in mirror.result.warnings] == [(f"{site.url}/shell", "looks empty")]
    assert "<p>These are the words" in mirror.text("/fallback")


def test_worker_processes_write_the_same_mirror_and_then_end(serve, clone, tmp_path, monkeypatch):
    pages = {f"/{n}/": links(f"/{(n + 1) % 150}/#top", "/gone") for n in range(150)}
    site, workers = serve({"/": links(*pages), **pages}), set()

    def watch(_):
        workers.update(each for each in psutil.Process().children() if "kage_py.worker" in " ".join(each.cmdline()))

    monkeypatch.setattr("kage_py.concurrency.cores", lambda: 2)
    shared = clone(site.url, out=tmp_path / "shared", progress=watch)
    monkeypatch.setattr("kage_py.concurrency.cores", lambda: 1)
    alone = clone(site.url, out=tmp_path / "alone", workers=1)
    assert [worker.is_running() for worker in workers] == [False, False]
    assert shared.result.pages == 151
    assert tree(shared.folder) == tree(alone.folder)


@pytest.mark.parametrize("part", ["--type=renderer", "--remote-debugging-pipe", "run-driver"])
def test_a_killed_part_of_the_browser_is_replaced(serve, clone, part):
    pages = {f"/{n}": html(script="document.write('made' + 1)") for n in range(12)}
    before, killed = set(psutil.Process().children(recursive=True)), []

    def kill(progress):
        if progress.saved == 4 and not killed:
            ours = set(psutil.Process().children(recursive=True)) - before
            killed.extend(each for each in ours if each.status() != "zombie" and part in " ".join(each.cmdline()))
            for process in killed:
                os.kill(process.pid, signal.SIGKILL)

    mirror = clone(serve({"/": links(*pages), **pages}).url, workers=2, progress=kill)
    assert killed
    assert mirror.result.failures == ()
    assert all("made1" in mirror.text(path) for path in pages)


def test_the_browser_is_a_batch_job_and_its_caller_is_not(serve, clone):
    own = os.sched_getscheduler(0)
    before, policies = set(psutil.Process().children(recursive=True)), {}

    def watch(_):
        ours = set(psutil.Process().children(recursive=True)) - before
        renderers = [each for each in ours if each.status() != "zombie" and "renderer" in " ".join(each.cmdline())]
        policies.update(renderers={os.sched_getscheduler(each.pid) for each in renderers}, own=os.sched_getscheduler(0))

    clone(serve({"/": html("words", script="1")}).url, progress=watch)
    assert policies == {"renderers": {os.SCHED_BATCH if own == os.SCHED_OTHER else own}, "own": own}


def test_the_command_is_a_batch_job_while_it_renders(serve, tmp_path):
    own, policies = os.sched_getscheduler(0), []

    def data(_):
        policies.append(os.sched_getscheduler(command.pid))
        return web.Response()

    site = serve({"/": html("words", script="fetch('/data')"), "/data": data})
    command = subprocess.Popen([sys.executable, "-m", "kage_py", "clone", site.url, "-q", "-o", tmp_path])
    assert (command.wait(60), policies) == (0, [os.SCHED_BATCH if own == os.SCHED_OTHER else own])


def test_tabs_are_collected_and_replaced_without_losing_a_page(serve, clone, monkeypatch):
    monkeypatch.setattr("kage_py.render.tab._PAGES_PER_COLLECTION", 2)
    monkeypatch.setattr("kage_py.render.tab._PAGES_PER_TAB", 5)
    pages = {f"/{n}": html("<script src=/make.js></script>") for n in range(7)}
    site = serve({"/": links(*pages), **pages, "/make.js": reply("document.write('made' + 1)", "text/javascript")})
    mirror = clone(site.url, workers=1)
    assert all("made1" in mirror.text(path) for path in pages)


def test_the_browser_leaves_nothing_in_the_temporary_folder(serve, clone, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(folder := tmp_path_factory.mktemp("t")))
    seen = []
    clone(serve({"/": html("words", script="1")}).url, progress=lambda _: seen.extend(folder.iterdir()))
    assert seen
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(("cores", "memory", "tabs"), [(2, 8e9, 4), (8, 1e9, 2), (1, 2e8, 1), (64, 256e9, 16)])
def test_the_number_of_tabs_follows_the_machine(cores, memory, tabs):
    assert default_tabs(cores, memory) == tabs


def test_modules_that_only_a_later_page_of_a_tab_imports_are_awaited(serve, clone):
    script = "text/javascript"
    site = serve(
        {
            "/": html("<a href=/later>later</a>", script="1"),
            "/later": html(script="setTimeout(() => import('/a.js'), 500)"),
            "/a.js": reply("import word from '/b.js'; document.body.append(word)", script),
            "/b.js": reply("export default 'imported'", script),
        }
    )
    assert "imported" in clone(site.url, workers=1).text("/later")
