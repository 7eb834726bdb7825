"""Servers that go away, have few workers, or fail for a while."""

import asyncio
from itertools import count

import pytest
from aiohttp import web

from kage_py import reasons as why
from kage_py.net import outages, retries
from tests.support.crawling import drop, reasons
from tests.support.server import html, links, png, reply, slowly

PATHS = [f"/{number}" for number in range(30)]
SITE = {"/": links(*PATHS)} | {path: html(f"Text {path}") for path in PATHS}
FETCH = "fetch('/data', {method: '%s'}).then(r => r.text()).then(t => document.body.append(t))"


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(retries, "_PAUSES", lambda _: 0.01)
    monkeypatch.setattr(outages, "_FIRST_PAUSE", 0.02)


def page(request):
    return reply(SITE[request.path])(request) if request.path in SITE else web.Response(status=404)


def failing(times, fault, then):
    turns = count()
    return lambda request: (fault if next(turns) < times else then)(request)


def going_away(fault, is_back):
    """Answers ten requests, and then none until `is_back()`."""
    turns = count()
    return lambda request: (page if next(turns) < 10 or is_back() else fault)(request)


@pytest.mark.parametrize("fault", [drop, reply(status=502), reply(status=500)])
def test_a_site_that_goes_away_is_waited_for(serve, clone, caplog, fault):
    caplog.set_level("INFO", "kage_py")
    server = serve({"*": going_away(fault, lambda: "is not answering" in caplog.text)})
    result = clone(server.url).result
    assert (result.pages, result.exit_code) == (31, 0)
    assert "is back after" in caplog.text and "once more" not in caplog.text


def test_a_site_that_stays_away_is_given_up_and_can_be_continued(serve, clone):
    server = serve({"*": going_away(reply(status=502), lambda: False)})
    result = clone(server.url, outage_wait=0.3, workers=2).result
    assert result.exit_code == 3 and why.HOST_AWAY in reasons(result.failures).values()
    assert not set(PATHS[-10:]) & set(server.paths)
    server.routes = SITE
    result = clone(server.url, retry_failed=True).result
    assert (result.pages, result.exit_code) == (31, 0)


@pytest.mark.parametrize("fault", [drop, reply(status=503)])
def test_a_broken_page_or_third_party_is_no_outage(serve, clone, caplog, fault):
    caplog.set_level("INFO", "kage_py")
    home = html('<a href="/bad">Bad</a><img src="{other}/a.png">')
    result = clone(serve({"/": home, "/bad": fault, "/a.png": fault}).url).result
    assert (list(reasons(result.failures)), list(reasons(result.warnings))) == (["/bad"], ["/a.png"])
    assert "is not answering" not in caplog.text


def test_a_server_with_two_workers_gets_two_requests_at_once(serve, clone):
    busy, refused = [], []

    async def two_workers(request):
        if len(busy) == 2:
            refused.append(request.path)
            return web.Response(status=503)
        busy.append(request)
        await asyncio.sleep(0.04)
        busy.pop()
        return page(request)

    result = clone(serve({"*": two_workers}).url).result
    assert (result.pages, result.exit_code) == (31, 0)
    assert len(refused) < 15


@pytest.mark.slow
def test_a_server_that_only_queues_gets_fewer_pages_at_once(serve, clone):
    worker, waiting, crowds = asyncio.Lock(), [], []

    async def one_worker(request):
        waiting.append(request)
        crowds.append(len(waiting))
        async with worker:
            await asyncio.sleep(0.1)
        waiting.pop()
        return page(request)

    assert clone(serve({"*": one_worker}).url).result.pages == 31
    assert max(crowds[-5:]) < 8


def test_what_failed_gets_one_more_try_at_the_end(serve, clone):
    down = reply(status=503)
    server = serve(
        {
            "/": html('<a href="/late">Late</a><a href="/never">Never</a><a href="/gone">Gone</a><img src="/a.png">'),
            "/late": failing(4, down, reply(links("/behind"))),
            "/a.png": failing(4, down, reply(png("red"), "image/png")),
            "/behind": html("Behind"),
            "/never": down,
        }
    )
    result = clone(server.url).result
    assert (result.pages, result.assets, reasons(result.failures)) == (3, 1, {"/never": "HTTP 503"})
    assert (server.paths.count("/never"), server.paths.count("/gone")) == (5, 1)


@pytest.mark.browser
def test_a_page_without_its_data_is_visited_again_and_never_lost(serve, clone):
    down, shell = reply(status=502), html("Shell", script=FETCH % "GET")
    server = serve(
        {
            "/": links("/mended", "/vanishes", "/posts"),
            "/mended": shell,
            "/data": failing(4, down, reply("Arrived", "text/plain")),
            "/vanishes": failing(1, reply(shell.replace("/data", "/broken")), down),
            "/posts": html("Shell", script=FETCH.replace("/data", "/write") % "POST"),
            "/broken": down,
            "/write": down,
        }
    )
    mirror = clone(server.url)
    assert "Arrived" in mirror.text("/mended") and "Shell" in mirror.text("/vanishes")
    assert (sorted(reasons(mirror.result.failures)), server.paths.count("/write")) == (["/posts", "/vanishes"], 1)


@pytest.mark.browser
def test_pictures_that_outlast_the_deadline_follow_as_assets(serve, clone):
    pictures = {f"/{n}.png": slowly(0.4, reply(png((n, 0, 0)), "image/png")) for n in range(60)}
    gallery = html("".join(f'<img src="{path}">' for path in pictures), script="document.body.append('Gal' + 'lery')")
    server = serve({"/": gallery} | pictures)
    mirror = clone(server.url, render_timeout=2)
    assert ("Gallery" in mirror.text("/"), mirror.result.assets, mirror.result.exit_code) == (True, 60, 0)


@pytest.mark.browser
def test_a_scripts_request_is_no_witness(serve, clone):
    script = "fetch('/hit').then(() => fetch('/broken'))"
    server = serve({"/": html("Home", script=script), "/hit": reply("{}", "application/json"), "/broken": drop})
    clone(server.url)
    assert server.paths.count("/hit") <= 2  # the page is visited once more at the end


def test_an_allowed_action_is_no_witness(serve, clone):
    server = serve({"/": links("/vote", "/bad"), "/vote": html("Thanks"), "/bad": reply(status=503)})
    clone(server.url, allow_action=["/vote"], workers=1, render="never")
    assert server.paths.count("/vote") == 1


@pytest.mark.browser
def test_a_write_in_doubt_is_not_sent_again_after_an_outage(serve, clone, caplog):
    caplog.set_level("INFO", "kage_py")

    async def write(request):
        while "is back after" not in caplog.text:
            await asyncio.sleep(0.02)
        return web.Response(status=502)

    def home(request):
        is_away = "/write" in server.paths and "is not answering" not in caplog.text
        script = "fetch('/write', {method: 'POST'}); fetch('/data')"
        return (reply(status=502) if is_away else reply(html("Home", script=script)))(request)

    server = serve({"/": home, "/write": write, "/data": reply(status=502)})
    clone(server.url)
    assert ("is back after" in caplog.text, server.paths.count("/write")) == (True, 1)
