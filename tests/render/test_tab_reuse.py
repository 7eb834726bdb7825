"""A page that follows another in the same tab finds what it would find in a new one."""

import pytest
from aiohttp import web
from playwright.async_api import BrowserContext, CDPSession

import kage_py
from tests.support.mirror import Mirror
from tests.support.server import html, links, reply, serving

pytestmark = pytest.mark.browser


KEEP = "localStorage.a = sessionStorage.a = name = 1; document.cookie = 'a=1;path=/';"
FRAME = "const frame = document.body.appendChild(document.createElement('iframe'));"
WRITERS = {
    "storage": KEEP,
    "while-leaving": f"onpagehide = onpageswap = () => {{ {KEEP} }}",
    "history": "history.pushState(0, '', '#a'); history.pushState(0, '', '#b')",
    "database": "indexedDB.open('d')",
    "bucket": "navigator.storageBuckets.open('b'); setTimeout(() => fetch('/blank'), 1000)",
    "worker": "new Worker('/worker.js')",
    "blank-frame": FRAME + "frames[0].localStorage.a = frames[0].sessionStorage.a = 1; frame.remove()",
    "removed-frame": FRAME + "frame.src = '/keeps'; frame.onload = () => frame.remove()",
    "removed-foreign-frame": FRAME + "frame.src = '{other}/keeps'; frame.onload = () => frame.remove()",
    "frame-that-moves-on": FRAME + "frame.src = '/keeps?moves'",
    "private-answer": "document.cookie = 'a=1;path=/'; fetch('/who')",
}
STORED = "[localStorage.length, sessionStorage.length, document.cookie]"
READ = f"""onmessage = async ({{data}}) => document.body.append(JSON.stringify([
    data, {STORED}, name, history.length, navigation.canGoBack, navigation.activation.from?.url,
    await indexedDB.databases(), await navigator.storageBuckets.keys(), await (await fetch('/who')).text()]))"""
READER = html("<iframe hidden src={other}/reads></iframe>", script=READ)


def who(request):
    return web.Response(text=request.headers.get("Cookie", ""), headers={"Cache-Control": "private, max-age=600"})


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    pages = {"/first": READER}
    for name, script in WRITERS.items():
        pages |= {f"/{name}": html("words", script=script), f"/after-{name}": READER}
    parts = {
        "/blank": html(),
        "/who": who,
        "/keeps": html(script=KEEP + "if (location.search) location.replace('/blank')"),
        "/reads": html(script=f"parent.postMessage({STORED}, '*')"),
        "/worker.js": reply("indexedDB.open('d').onsuccess = () => postMessage(0)", "text/javascript"),
    }
    with serving({"/": links(*pages), **pages, **parts}) as site:
        return Mirror(kage_py.clone(site.url, out=tmp_path_factory.mktemp("out"), workers=1))


def found(mirror, path):
    return mirror.text(path).partition("[[")[2].rpartition("]")[0]


@pytest.mark.parametrize("name", WRITERS)
def test_a_page_finds_nothing_of_the_one_before(mirror, name):
    assert found(mirror, f"/after-{name}") == found(mirror, "/first") != ""


def test_tabs_are_collected_and_replaced_without_losing_a_page(serve, clone, monkeypatch):
    monkeypatch.setattr("kage_py.render.tab._PAGES_PER_COLLECTION", 2)
    monkeypatch.setattr("kage_py.render.tab._PAGES_PER_TAB", 5)
    events, send, new_page = [], CDPSession.send, BrowserContext.new_page

    def noting_send(session, method, *arguments):
        if method == "HeapProfiler.collectGarbage":
            events.append("collection")
        return send(session, method, *arguments)

    monkeypatch.setattr(CDPSession, "send", noting_send)
    monkeypatch.setattr(BrowserContext, "new_page", lambda context: events.append("tab") or new_page(context))
    pages = {f"/{n}": html("<script src=/make.js></script>") for n in range(8)}
    site = serve({"/": links(*pages), **pages, "/make.js": reply("document.write('made' + 1)", "text/javascript")})
    mirror = clone(site.url, workers=1)
    assert all("made1" in mirror.text(path) for path in pages)
    assert events == ["tab", "collection", "collection", "tab", "collection"]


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
