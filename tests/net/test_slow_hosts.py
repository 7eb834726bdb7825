"""Hosts that refuse, trickle or keep us waiting, and which request goes first."""

import asyncio
from io import BytesIO
from types import SimpleNamespace

import pytest
from aiohttp import web

from kage_py.net import client, politeness
from kage_py.net.fetcher import Fetcher
from kage_py.options import parse_options
from kage_py.records import Headers, Priority, Request
from tests.support.crawling import drop, reasons
from tests.support.server import html, links, reply


@pytest.mark.slow
@pytest.mark.parametrize("fault", [reply(status=429, Retry_After="3600"), drop])
def test_a_failing_third_party_is_soon_left_alone(serve, clone, fault):
    server = serve({"/": html("".join(f'<img src="{{other}}/p.png?{n}">' for n in range(60))), "/p.png": fault})
    result = clone(server.url).result
    assert (len(result.warnings), result.exit_code) == (60, 0)
    assert len([path for path in server.paths if "png" in path]) < 30


@pytest.mark.browser
def test_a_page_gets_its_data_after_a_pause_of_the_site(serve, clone, caplog, monkeypatch):
    monkeypatch.setattr(politeness, "_NOTICEABLE_PAUSE", 1)
    caplog.set_level("INFO", "kage_py")
    answers = [reply("Arrived", "text/plain"), reply(status=429, Retry_After="4")]
    page = html("Shell", script="fetch('/data').then(r => r.text()).then(t => document.body.append(t))")
    server = serve({"/": page, "/data": lambda request: answers.pop()(request)})
    mirror = clone(server.url, render_timeout=3)
    assert ("Arrived" in mirror.text("/"), mirror.result.exit_code) == (True, 0)
    assert "waiting 4 s" in caplog.text


@pytest.mark.slow
def test_a_site_that_only_refuses_is_given_up_and_can_be_continued(serve, clone):
    paths = [f"/{number}" for number in range(40)]
    server = serve({"/": links(*paths)} | dict.fromkeys(paths, reply(status=429, Retry_After="0")))
    result = clone(server.url, outage_wait=0).result
    assert (result.exit_code, len(result.failures), len(server.paths) < 40) == (3, 40, True)
    server.routes |= {path: html(path) for path in paths}
    assert clone(server.url, retry_failed=True).result.exit_code == 0


def test_a_trickle_of_known_length_is_cut_off(serve, clone, monkeypatch):
    async def trickle(request):
        response = web.StreamResponse(headers={"Content-Type": "image/png", "Content-Length": "5000000"})
        await response.prepare(request)
        while True:
            await response.write(bytes(50))
            await asyncio.sleep(0.05)

    monkeypatch.setattr(client, "_UNSIZED_TIMEOUTS", 0.5 / 1000)
    server = serve({"/a.png": trickle, "/": html("<img src={other}/a.png>")})
    result = clone(server.url, timeout=1000, retries=0).result
    assert (reasons(result.warnings), result.exit_code) == ({"/a.png": "timed out"}, 0)


@pytest.mark.parametrize(("head", "times"), [([], 1 + 3), ([b"Content-Length: 9000000"], 1 + 12)])
def test_a_download_gets_more_time_as_it_makes_headway(head, times):
    async def receive():
        deadline = SimpleNamespace(expired=lambda: False, reschedule=moments.append)
        pace = SimpleNamespace(timeout=1, max_rate=0)
        receiver = client._Receiver(
            Request("http://h/"), client.RawResponse(BytesIO(), Headers()), 10**8, pace, deadline
        )
        for line in (b"HTTP/1.1 200 OK", *head, b""):
            receiver.on_header(line)
        for _ in range(3 * 16):
            receiver.on_data(bytes(2**16))

    moments = []
    asyncio.run(receive())
    assert len(moments) == times


@pytest.mark.parametrize("limit", [{"connections": 1}, {"max_requests": 50}])
def test_what_a_tab_waits_for_overtakes_the_pages_in_line(serve, tmp_path, limit):
    site = serve({"/page": html(), "/script": html()})

    async def fetch_all():
        fetcher = Fetcher(parse_options(limit | {"allow_private": True}), tmp_path)
        wanted = [("page", Priority.PAGE)] * 12 + [("script", Priority.AWAITED)]
        requests = (fetcher.fetch(Request(f"{site.url}/{path}"), 0, lane=lane) for path, lane in wanted)
        for answer in await asyncio.gather(*requests):
            answer.body.close()
        await fetcher.close()

    asyncio.run(fetch_all())
    assert site.paths.index("/script") <= 4
