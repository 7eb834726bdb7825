"""The rows about speed, patience and the wire. Times are asserted only from below."""

import asyncio
import threading
import time

import pytest
from aiohttp import web

from tests.cli.httrack.support import START, covers, httrack
from tests.support.crawling import Hang
from tests.support.proxies import LOGIN, proxying
from tests.support.server import html, links, reply, slowly

# Both answer in the end, and soon enough for the default limits.
LATE = slowly(20, reply(html("Late")))


async def trickle(request):
    await (response := web.StreamResponse(headers={"Content-Length": "40000"})).prepare(request)
    for _ in range(400):
        await response.write(b"." * 100)
        await asyncio.sleep(0.05)
    return response


@pytest.mark.slow
@covers("-AN", "-%cN")
@pytest.mark.parametrize("words", ["-A40000", "-%c10"])
def test_speed_is_capped_over_all_connections(site, run, words):
    site.routes |= {"/": links(*range(6)), "*": bytes(4000)}
    began = time.monotonic()
    assert len(run(f"-s0 {words}", "/").site) == 8
    assert time.monotonic() - began >= 0.6


@covers("-cN")
@pytest.mark.parametrize("most", [1, 10])
def test_connections_are_as_many_as_asked_for(site, run, most):
    open_now, peaks, full = set(), [], asyncio.Event()

    async def answer(request):
        open_now.add(request.path)
        peaks.append(len(open_now))
        if len(open_now) == most:
            full.set()
        await full.wait()
        await asyncio.sleep(0.01)
        open_now.remove(request.path)
        return reply(html(request.path))(request)

    site.routes |= {"/": links(*(f"p{letter}" for letter in "abcdefghijkl")), "*": answer}
    assert (run(f"-c{most}", "/").code, max(peaks)) == (0, most)


@covers("-RN")
@pytest.mark.parametrize("retries", [0, 1])
def test_retries(site, run, retries):
    site.routes["/"] = reply(status=500)
    assert run(f"-R{retries}", "/").paths.count("/") == 1 + retries


@pytest.mark.slow
@covers("-TN", "-JN", "-H0", "-H1", "-H2", "-H3")
@pytest.mark.parametrize(
    ("words", "route", "is_abandoned"),
    [("-H3H0", LATE, False), ("-H1", LATE, True), ("-H2", LATE, False), ("-H2", trickle, True), ("-H3", trickle, True)],
)
def test_a_silent_or_slow_host_is_abandoned(site, tmp_path, words, route, is_abandoned):
    def attempt(number):
        line = f"http://example.com:{site.port}/next -s0 -c1 -R0 -T1 -J1000000 {words}"
        ran = httrack(site, tmp_path / str(number), line, "/")
        return ran.code, "timed out" in ran.err, "abandoned" in ran.err, len(ran.hits)

    site.routes["*"] = route
    # A machine that stalls makes any server look silent, which spoils that attempt and no other.
    assert (1, True, is_abandoned, 1 if is_abandoned else 2) in map(attempt, range(5))


@covers("-EN")
def test_time_runs_out(site, run):
    site.routes["/"] = Hang()
    assert "--max-time ran out" in run("-E0.2", "/").err


@covers("-GN")
def test_a_pause_lasts_until_the_lock_is_deleted(site, run, mirror):
    asked_meanwhile, is_over = [], threading.Event()

    def lift():
        while not is_over.wait(0.01):
            for lock in mirror.glob(".kage/*/paused.lock"):
                asked_meanwhile.append(list(site.paths))
                lock.unlink(missing_ok=True)

    site.routes |= {"/": links("/a/") + " " * 2000}
    (thread := threading.Thread(target=lift)).start()
    try:
        ran = run("-G1000 -s0", "/")
    finally:
        is_over.set()
        thread.join()
    assert (asked_meanwhile, ran.paths, "paused after" in ran.err) == ([["/"]], ["/", "/a/"], True)


@covers("-%h")
def test_http_10(site, run):
    site.routes["/a/b/"] = lambda request: reply(html(str(tuple(request.version))))(request)
    assert b"(1, 1)" in run("").files[START]
    assert b"(1, 0)" in run("-%h").files[START]


@covers("-P PROXY")
def test_a_proxy_is_used_and_its_password_not_shown_or_kept(run, mirror, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with proxying() as proxy:
        ran = run(f"-r1 -P {LOGIN}@{proxy.address}")
    assert (ran.has(START), len(proxy.targets)) == (True, len(ran.hits))
    assert f"--proxy '***@{proxy.address}'" in ran.out
    assert LOGIN not in ran.out + ran.err + (mirror / ".kage/_here/recipe.json").read_text()
    assert "--proxy, which is not kept" in run("--update", None).err
