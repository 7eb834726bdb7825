"""Rendering on browsers that are already running."""

import json
import threading
from urllib.request import urlopen

import pytest
from aiohttp import web

from kage_py import BrowserError
from tests.support.browser_servers import cdp_server, playwright_server
from tests.support.mirror import kage
from tests.support.server import html, links

PAGE = html(
    "<iframe src={other}/frame></iframe>",
    script="fetch('/data').then(r => r.text()).then(t => document.body.append(t))",
)
PAGES = {f"/{n}": PAGE for n in range(16)}
SITE = {"/": links(*PAGES), "/data": "fetched words", "/frame": html(script="document.write('framed' + 1)"), **PAGES}


def assert_whole(mirror):
    assert mirror.result.failures == ()
    assert all("fetched words" in mirror.text(path) for path in PAGES)
    assert ["framed1" in frame.read_text() for frame in (mirror.folder / "_kage/_made").iterdir()] == [True]


def targets(server):
    address = server.endpoint.replace("ws:", "http:").partition("/devtools")[0]
    with urlopen(f"{address}/json/list") as answer:
        return [target["url"] for target in json.load(answer)]


@pytest.mark.browser
@pytest.mark.parametrize("dying", [0, 1])
def test_pages_are_spread_and_one_server_may_die(serve, clone, tmp_path, caplog, dying):
    with cdp_server(tmp_path / "one") as one, playwright_server(tmp_path / "two") as two:
        shown_on_one = set()

        def watch(progress):
            if progress.saved < 6:
                shown_on_one.update(targets(one))
            elif progress.saved == 6:
                (one, two)[dying].kill()

        site = serve(SITE)
        endpoints = [one.endpoint, two.endpoint]
        assert_whole(clone(site.url, browser=endpoints, workers=4, progress=watch))
    assert any(url.startswith(site.url) for url in shown_on_one)
    assert "carrying on without it" in caplog.text


@pytest.mark.browser
def test_other_tabs_are_left_alone(serve, tmp_path):
    crawl_has_begun, has_asked_since = threading.Event(), threading.Event()

    def tick(request):
        if crawl_has_begun.is_set() and "kage" not in request.headers["User-Agent"]:
            has_asked_since.set()
        return web.Response()

    def data(_):
        crawl_has_begun.set()
        return web.Response(text="fetched words")

    theirs = serve({"/": html(script="setInterval(() => fetch('/tick'), 50)"), "/tick": tick})
    site = serve(SITE | {"/data": data})
    with cdp_server(tmp_path / "profile", theirs.url) as server:
        address = server.endpoint.split("/")[2]
        assert kage("clone", site.url, "-o", tmp_path, "--control-url", address).returncode == 0
        assert targets(server) == [f"{theirs.url}/"]
    assert has_asked_since.is_set()
    assert not any("kage" in hit.headers["User-Agent"] for hit in theirs.hits)


def test_no_server_at_all_is_an_error_that_keeps_the_token_secret(serve, clone):
    site = serve(SITE)
    with pytest.raises(BrowserError, match=f"cannot use the browser at 127.0.0.1:{site.port}") as caught:
        clone(site.url, browser=f"ws://127.0.0.1:{site.port}/x?token=s3cret")
    assert "s3cret" not in str(caught.value)
