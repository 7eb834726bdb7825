"""A script or data that gets no good answer never costs a good copy, and is never called a success."""

import asyncio
import shutil
from itertools import count

import pytest
from aiohttp import web

from kage_py.capture import flaws
from kage_py.update.regressions import shows_less
from tests.support.crawling import Hang, drop, reasons
from tests.support.mirror import tree
from tests.support.server import html, links, reply

QUICK = {"retries": 0, "render_timeout": "4.5s", "workers": 8}
DOWN = reply(status=502)


def data(text):
    return reply(f'{{"text": "{text}"}}', "application/json", Access_Control_Allow_Origin="*")


def app(call, waiting=""):
    show = "then(r => r.json()).then(j => j.text.trim()).catch(() => 'Something went wrong').then(t => o.innerText = t)"
    return html(f"<h1>Item</h1><p id=o>{waiting}</p>", script=f"{call}.{show}")


CALLS = {
    "post": ("fetch('/api/post', {method: 'POST', body: '1'})", DOWN),
    "reset": ("fetch('/api/reset')", drop),
    "hang": ("fetch('/api/hang')", Hang()),
    "huge": ("fetch('/api/huge')", reply(bytes(2_000_000), "application/json")),
    "refused": ("fetch('/api/refused', {method: 'POST'})", reply(status=422)),
    "graphql": ("fetch('/api/graphql', {method: 'POST'})", reply('{"errors": [{"message": "x"}]}', "application/json")),
    "batch": ("fetch('/api/batch')", reply('[{"errors": [{"message": "x"}]}]', "application/json")),
    "cut": ("fetch('/api/cut')", reply('{"text": "All ab', "application/json")),
    "empty": ("fetch('/api/empty')", reply("", "application/json")),
    "words": ("fetch('/api/words', {method: 'POST'})", reply("Down for maintenance", "text/plain")),
    "hosted": ("fetch('{other}/api/hosted')", DOWN),
    "hosted-hang": ("fetch('{other}/api/hosted-hang')", Hang()),
}


@pytest.mark.browser
@pytest.mark.parametrize("has_state", [True, False])
def test_no_failure_replaces_a_good_copy(serve, clone, tmp_path, monkeypatch, has_state):
    monkeypatch.setattr("kage_py.download.cache.DOCUMENT_LIMIT", 1_000_000)
    pages = {f"/{name}": app(call) for name, (call, _) in CALLS.items()}
    good = {f"/api/{name}": data(f"All about {name}") for name in CALLS}
    server = serve({"/": links(*pages)} | pages | good)
    before = tree(folder := clone(server.url, **QUICK).folder)
    if not has_state:
        shutil.rmtree(tmp_path / ".kage")
    server.routes |= {f"/api/{name}": Hang() if "hang" in name else failure for name, (_, failure) in CALLS.items()}
    result = clone(server.url, **QUICK).result
    assert (set(reasons(result.failures)), result.exit_code, tree(folder)) == (set(pages), 3, before)
    server.routes |= good
    assert (clone(server.url, **QUICK).result.exit_code, tree(folder)) == (0, before)


@pytest.mark.browser
def test_prune_accepts_a_dead_third_party_and_never_an_outage_of_the_site(serve, clone):
    pages = {"/own": app("fetch('/api')"), "/hosted": app("fetch('{other}/api')")}
    server = serve({"/": links(*pages), "/api": data("Real content")} | pages)
    clone(server.url)
    server.routes["/api"] = DOWN
    mirror = clone(server.url, prune=True, retries=0)
    assert ["Real content" in mirror.text(path) for path in pages] == [True, False]
    assert list(reasons(mirror.result.failures)) == ["/own"]


@pytest.mark.browser
def test_a_first_clone_fails_for_the_site_and_warns_for_a_third_party_until_they_are_back(serve, clone, tmp_path):
    pages = {"/own": app("fetch('/api', {method: 'POST'})"), "/hosted": app("fetch('{other}/api')")}
    server = serve({"/": links(*pages), "/api": DOWN} | pages)
    for failure in (DOWN, DOWN, drop):
        server.routes["/api"] = failure
        result = clone(server.url, retries=0).result
        assert (list(reasons(result.failures)), list(reasons(result.warnings))) == (["/own"], ["/hosted"])
        shutil.rmtree(tmp_path / ".kage")
    server.routes["/api"] = data("Back")
    mirror = clone(server.url)
    assert (mirror.result.exit_code, mirror.result.warnings, "Back" in mirror.text("/own")) == (0, (), True)


@pytest.mark.browser
def test_a_socket_that_does_not_open_replaces_no_copy(serve, clone):
    async def greet(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_str("Live prices")
        await socket.close()
        return socket

    script = "w = new WebSocket(`ws://${location.host}/ws`); w.onmessage = w.onerror = e => o.append(e.data ?? 'Off')"
    server = serve({"/": html("<h1>Market</h1><p id=o>", script=script), "/ws": greet})
    clone(server.url)
    server.routes["/ws"] = DOWN
    mirror = clone(server.url)
    assert (mirror.result.exit_code, "Live prices" in (mirror.folder / "index.html").read_text()) == (3, True)


def test_a_few_pages_that_turn_into_one_error_page_keep_their_copies(serve, clone):
    pages = {f"/{name}": html(f"All about {name}") for name in ("apples", "pears", "plums", "figs", "dates", "nuts")}
    server = serve({"/": links(*pages), "/deep": html("Deep")} | pages | {"/figs": html("Figs" + links("/deep"))})
    before = tree(folder := clone(server.url).folder)
    server.routes |= dict.fromkeys(("/figs", "/nuts"), html("Too many connections"))
    result = clone(server.url).result
    assert (set(reasons(result.failures)), result.refusal, tree(folder)) == ({"/figs", "/nuts"}, "", before)
    assert "Too many" in clone(server.url, prune=True).text("/figs")


@pytest.mark.browser
def test_telemetry_that_fails_holds_nothing_back(serve, clone):
    minutes = count(11)

    def home(text):
        text += f"<p>It is 10:<script>document.write(10 + {next(minutes)})</script>"
        return html(text, script="fetch('/collect?at=' + Date.now(), {method: 'POST'}); fetch('{other}/track')")

    server = serve({"/": home("Open on Monday"), "/collect": "ok", "/track": data("")})
    clone(server.url)
    server.routes |= {"/collect": DOWN, "/track": drop}
    for day in ("Tuesday", "Tuesday", "Friday"):
        server.routes["/"] = home(f"Open on {day}")
        mirror = clone(server.url, retries=0)
        assert (mirror.result.exit_code, mirror.result.warnings, day in mirror.text("/")) == (0, (), True)


@pytest.mark.browser
def test_an_outage_behind_the_source_too_is_no_edit(serve, clone):
    text = "The whole article " * 10
    server = serve({"/": app("fetch('/api')", text), "/api": data(text)})
    clone(server.url)
    server.routes |= {"/": app("fetch('/api')"), "/api": DOWN}
    mirror = clone(server.url, retries=0)
    assert (mirror.result.exit_code, "whole article" in mirror.text("/")) == (3, True)


@pytest.mark.parametrize(
    ("old", "new", "is_less"),
    [
        ("<p>one two", "<p>two, <b>one</b> and three", False),
        ("<img src=a.png>", "<img src=b.png>", False),
        ("<p>one two", "<p>one", True),
        ("<img src=a.png>", "", True),
        ("<svg><rect/><rect/></svg>", "<svg></svg>", True),
        (
            f'<canvas style="background:url(kage:{"a" * 64})">',
            f'<canvas style="background:url(kage:{"b" * 64})">',
            True,
        ),
        (f'<canvas style="background:url(_made/{"a" * 16}.png)">', f'<canvas style="x:url(kage:{"a" * 64})">', False),
    ],
)
def test_what_counts_as_less(old, new, is_less):
    assert shows_less([new.encode()], [old.encode()], set) == is_less


def items(count, call):
    pages = {f"/items/{chr(97 + number) * 3}": app(call) for number in range(count)}
    return {"/": links(*pages)} | pages


@pytest.mark.browser
def test_an_endpoint_that_answers_other_pages_is_no_long_poll(serve, clone):
    async def api(request):
        await asyncio.sleep(60 if request.path[-1] in "ab" else 0)
        return data("Real content")(request)

    server = serve(items(4, "fetch('/api' + location.pathname)") | {"*": api, "/sitemap.xml": reply(status=404)})
    result = clone(server.url, no_robots=True, **QUICK | {"workers": 1, "render_timeout": "2s"}).result
    assert (list(reasons(result.failures)), result.pages) == (["/items/aaa", "/items/bbb"], 5)


@pytest.mark.browser
def test_pages_that_stopped_waiting_too_soon_are_visited_again(serve, clone, monkeypatch):
    monkeypatch.setattr(flaws, "_BRIEF", 0.1)
    delays = [60, 60]

    async def api(request):
        await asyncio.sleep(delays.pop() if delays else 0.5)
        return data("Real content")(request)

    server = serve(items(4, "fetch('/api')") | {"/api": api})
    mirror = clone(server.url, **QUICK | {"workers": 1, "render_timeout": "3s"})
    assert ["Real content" in mirror.text(path) for path in mirror.saved()[1:]] == [True] * 4
    assert (mirror.result.exit_code, mirror.result.warnings, mirror.result.pages) == (0, (), 5)


@pytest.mark.browser
def test_a_long_poll_is_a_warning_and_soon_costs_little(serve, clone, monkeypatch):
    monkeypatch.setattr(flaws, "_BRIEF", 0.1)
    waits = []

    async def poll(request):
        began = asyncio.get_running_loop().time()
        if "since" not in request.query:
            return web.Response()
        try:
            await asyncio.sleep(60)
        finally:
            waits.append(asyncio.get_running_loop().time() - began)

    pages = {
        f"/{name}": html(name, script="fetch('/poll').then(() => fetch('/poll?since=' + Date.now()))")
        for name in "abcdef"
    }
    server = serve({"/": links(*pages), "/poll": poll} | pages)
    result = clone(server.url, **QUICK | {"workers": 1, "render_timeout": "3s"}).result
    assert (result.exit_code, list(reasons(result.warnings))) == (0, list(pages))
    assert min(waits) < max(waits) / 2


@pytest.mark.browser
def test_a_page_that_is_still_loading_is_a_failure(serve, clone):
    server = serve({"/": app("fetch('/api')", "Loading…"), "/api": Hang()})
    assert clone(server.url, render_timeout="2s").result.exit_code == 3
