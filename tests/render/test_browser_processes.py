"""The browser's processes: recovery from a crash, their priority, and what they leave behind."""

import os
import signal
import subprocess
import sys

import psutil
import pytest
from aiohttp import web

from kage_py.machine import default_tabs
from tests.support.server import html, links


@pytest.mark.browser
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


@pytest.mark.browser
def test_the_browser_is_a_batch_job_and_its_caller_is_not(serve, clone):
    own = os.sched_getscheduler(0)
    before, policies = set(psutil.Process().children(recursive=True)), {}

    def watch(_):
        ours = set(psutil.Process().children(recursive=True)) - before
        renderers = [each for each in ours if each.status() != "zombie" and "renderer" in " ".join(each.cmdline())]
        policies.update(renderers={os.sched_getscheduler(each.pid) for each in renderers}, own=os.sched_getscheduler(0))

    clone(serve({"/": html("words", script="1")}).url, progress=watch)
    assert policies == {"renderers": {os.SCHED_BATCH if own == os.SCHED_OTHER else own}, "own": own}


@pytest.mark.browser
def test_the_command_is_a_batch_job_while_it_renders(serve, tmp_path):
    own, policies = os.sched_getscheduler(0), []

    def data(_):
        policies.append(os.sched_getscheduler(command.pid))
        return web.Response()

    site = serve({"/": html("words", script="fetch('/data')"), "/data": data})
    command = subprocess.Popen([sys.executable, "-m", "kage_py", "clone", site.url, "-q", "-o", tmp_path])
    assert (command.wait(60), policies) == (0, [os.SCHED_BATCH if own == os.SCHED_OTHER else own])


@pytest.mark.browser
def test_the_browser_leaves_nothing_in_the_temporary_folder(serve, clone, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(folder := tmp_path_factory.mktemp("t")))
    seen = []
    clone(serve({"/": html("words", script="1")}).url, progress=lambda _: seen.extend(folder.iterdir()))
    assert seen
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(("cores", "memory", "tabs"), [(2, 8e9, 4), (8, 1e9, 2), (1, 2e8, 1), (64, 256e9, 16)])
def test_the_number_of_tabs_follows_the_machine(cores, memory, tabs):
    assert default_tabs(cores, memory) == tabs
