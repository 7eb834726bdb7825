"""An update renders and converts only what has changed, and still gives the bytes of a fresh clone."""

import time
from datetime import datetime

import pytest
from aiohttp import web
from warcio import ArchiveIterator

import kage_py
from kage_py.capture import clock
from kage_py.records import Request, ResourceType
from kage_py.records.crawl import PageReads
from kage_py.store.bodies import Bodies
from tests.support.mirror import Mirror, tree
from tests.support.server import html, links, png, reply, serving

DAY = 86_400
SHOW = (
    "const show = (text) => document.body.append(`[${text}]`); const get = (...a) => fetch(...a).then(r => r.text());"
)
GRAPHQL = """get('/graphql', {method: 'POST', body: '{"query": "{ stock }"}'}).then(show)"""
MORE = "this.ariaExpanded = true; get('/more.txt').then(show)"
OFFER = "get(location.pathname + '.txt').then(end => show(Date.now() < (+end || Infinity) ? 'on' : 'over'))"


def page(script="", head="", body="Page"):
    return html(body, f"<script src=/show.js></script>{head}", script)


def site(deadline):
    """A page's name says what happens to it between the clone and the update."""
    names = ("shared", "offer", "rota", "timed", "dated", "tip")
    shared, offer, rota, timed, dated, tip = (f"<script defer src=/{name}.js></script>" for name in names)
    pages = {
        "/same": page("get('/same.txt').then(show)"),
        "/same-404": page("fetch('/never.txt').then(r => show(r.status))"),
        "/same-query": page(GRAPHQL),
        "/same-date": page("show(new Intl.DateTimeFormat('en').format(new Date(2020, 5, 5)))"),
        "/timed-1": page(head=timed),
        "/timed-2": page(head=timed),
        "/dated-1": page(head=dated),  # both are rendered, though they come out as before
        "/dated-2": page(head=dated),
        "/data": page("get('/price.txt').then(show)"),
        "/header": page("fetch('/count').then(r => show(r.headers.get('x-total')))"),
        "/found": page("fetch('/soon.txt').then(r => show(r.status))"),
        "/script-1": page(head=shared),
        "/script-2": page(head=shared),  # from the tab's cache
        "/picture": page("onload = () => show(document.images[0].width)", body="<img src=/size.png>"),
        "/frame": page(body="<iframe src=/inner></iframe>"),
        "/pressed": page(body=f'<button aria-expanded=false onclick="{MORE}">More</button>'),
        "/post": page("get('/ask', {method: 'POST'}).then(show)"),
        "/no-offer": page(head=offer),
        "/offer": page(head=offer),
        "/inline-offer": page(f"show(Date.now() / 7 < {deadline * 1000 / 7} ? 'on' : 'over')"),
        "/no-tip": page(head=tip),
        "/tip": page(head=tip, body="<p data-tip></p>"),
        "/rota-1": page(head=rota),
        "/rota-2": page(head=rota),
    }
    # Pages that come to read alike would be taken for an outage.
    pages = {path: text.replace("<body>", f"<body>{chr(97 + n) * 5} ") for n, (path, text) in enumerate(pages.items())}
    return pages | {
        "/": links(*pages),
        "/show.js": SHOW,
        "/timed.js": "show(Date.now() - Date.now() < 5000); show(new Date('2020-06-05').toISOString())",
        "/dated.js": "show(new Date() < new Date('2099-06-05'))",
        "/shared.js": "show('old script')",
        "/offer.js": OFFER,
        "/rota.js": "show(Date.now().toString(36))",
        "/tip.js": "const now = Date.now(); document.querySelector('[data-tip]')?.append(now.toString(36))",
        "/offer.txt": str(deadline * 1000),
        "/no-offer.txt": "",
        "/inner": page("get('/price.txt').then(show)"),
        "/size.png": png("red", (80, 60)),
        "/count": reply("", "text/plain", X_Total="old total"),
        **dict.fromkeys(("/same.txt", "/graphql"), "steady"),
        **{f"/{name}": f"old {name}" for name in ("price.txt", "more.txt", "ask")},
    }


@pytest.fixture(scope="module")
def updated(tmp_path_factory):
    """The update's mirror, and the requests that it made."""
    out, options = tmp_path_factory.mktemp("reuse"), {"workers": 1}
    with serving(site(0)) as server:
        # An offer must end between the two runs, however long the first takes. So it begins with its visit.
        deadlines = []

        def once(path):
            def answer(_):
                deadlines.append(int(time.time()) + 3)
                server.routes[path] = text = site(deadlines[-1])[path]
                return web.Response(text=text, content_type="text/plain" if "." in path else "text/html")

            return answer

        server.routes |= {path: once(path) for path in ("/offer.txt", "/inline-offer")}
        kage_py.clone(server.url, out=out, **options)
        time.sleep(max(0, max(deadlines) - time.time()))
        server.hits.clear()
        server.routes |= {f"/{name}": f"new {name}" for name in ("price.txt", "more.txt", "ask", "soon.txt")}
        server.routes |= {"/shared.js": "show('new script')", "/size.png": png("red", (90, 60))}
        server.routes["/count"] = reply("", "text/plain", X_Total="new total")
        result = kage_py.clone(server.url, out=out, **options)
        yield Mirror(result), server


@pytest.mark.browser
@pytest.mark.parametrize(
    ("path", "shown"),
    {
        "/same": "[steady]",
        "/same-404": "[404]",
        "/data": "[new price.txt]",
        "/header": "[new total]",
        "/found": "[200]",
        "/script-1": "[new script]",
        "/script-2": "[new script]",
        "/picture": "[90]",
        "/pressed": "[new more.txt]",
        "/post": "[new ask]",
        "/offer": "[over]",
        "/inline-offer": "[over]",
    }.items(),
)
def test_every_change_arrives(updated, path, shown):
    mirror, server = updated
    assert shown in mirror.text(server.url + path)


@pytest.mark.browser
def test_only_unchanged_pages_are_kept(updated):
    mirror, server = updated
    assert mirror.result.reused == 5  # the four that are the same, and the second that only measures time
    assert (mirror.result.exit_code, mirror.result.changes.changed) == (0, 14)  # all that show the clock among them
    assert not any(b"old price" in data for data in tree(mirror.result.mirror).values())
    assert [server.paths.count(path) for path in ("/ask", "/show.js", "/graphql", "/same.txt")] == [1, 1, 1, 1]


@pytest.mark.browser
def test_an_archive_has_what_a_kept_page_loaded(updated, tmp_path):
    mirror, server = updated
    kage_py.pack(mirror.folder, tmp_path / "site.warc.gz", format="warc")
    with (tmp_path / "site.warc.gz").open("rb") as file:
        archived = {each.rec_headers["WARC-Target-URI"] for each in ArchiveIterator(file)}
    assert {server.url + path for path in ("/same", "/same.txt", "/never.txt", "/graphql")} <= archived


APP = """const asked = {};
const ask = (n) => asked[n] ??= fetch('/graphql', {method: 'POST', body: `{"query": "{ ${n} }"}`}).then(r => r.text());
async function draw() {
  const n = +location.pathname.split('/').pop();
  out.innerHTML = `<h1>${await ask(n)}</h1>${n == 14 ? await ask(12) : ''}`;
}
onpopstate = draw; draw()"""


@pytest.mark.browser
def test_an_answer_that_a_running_app_remembered_is_an_input(serve, clone):
    words = {n: f"chapter {chr(96 + n) * 4}" for n in range(1, 17)}

    async def graphql(request):
        return web.Response(text=words[int((await request.json())["query"].strip("{ }"))])

    pages = dict.fromkeys((f"/app/{n}" for n in words), html("<div id=out></div>", script=APP))
    server = serve(pages | {"/": links(*pages), "/graphql": graphql})
    clone(server.url, workers=1)
    words[12] = "rewritten"
    mirror = clone(server.url, workers=1)
    assert "rewritten" in mirror.text("/app/14")
    assert mirror.result.reused >= 11


NOW = datetime(2027, 6, 1).timestamp()


@pytest.mark.parametrize(
    ("where", "text", "holds"),
    [
        ("content", "price 1999, path 0.1811808000123, phone 2025550123456789012345", True),
        ("content", f'{{"ends": {NOW + 90 * DAY:.0f}}}', False),
        ("content", f"posted={(NOW - 900 * DAY) * 1000:.0f}", False),
        ("content", f"<code class=log><b>time</b>: {(NOW - 900 * DAY) * 1000:.0f}</code>", True),
        ("content", f"<code>a</code> {(NOW - 900 * DAY) * 1000:.0f} <code>b</code>", False),
        ("content", f"<code data-at={(NOW - 900 * DAY) * 1000:.0f}>a</code>", False),
        ("content", f"<code>{(NOW + DAY) * 1000:.0f}</code>", False),
        ("script", "1732584193, 1779033703, 2147483647, 1e9, 1e12, 4294967296", True),
        ("script", f"Date.now() < {NOW + 3 * DAY:.0f}", False),
        ("script", f"Date.now() < {(NOW + 400 * DAY) / 100:.0f}e5", False),
        ("script", f"Date.now() < {(NOW + DAY) * 1000:_.0f}", False),
        ("script", f"Date.now() < {(NOW + DAY) / 1e9:.7f}e12", False),
        (ResourceType.SCRIPT, f"/app.js?v={NOW - DAY:.0f}", True),
        (ResourceType.SCRIPT, f"/data.js?_={NOW * 1000:.0f}", False),
        (ResourceType.DATA, f"/events?since={NOW - 99 * DAY:.0f}", False),
    ],
)
def test_signs_that_a_page_depends_on_the_clock(tmp_path, where, text, holds):
    body, nothing = Bodies(tmp_path, tmp_path).put(text.encode()), frozenset()
    reads = PageReads(nothing, nothing, nothing, frozenset({"app.js:1:1"}), uses_calendar=False, uses_year=False)
    sent = [(where, Request(text))] if isinstance(where, ResourceType) else []
    content, scripts = [body] * (where == "content"), [body] * (where == "script" and not sent)
    assert clock.expiry(reads, content, scripts, sent, NOW) == (NOW + 7 * DAY if holds else 0)


def test_a_page_that_shows_the_year_holds_until_it_ends():
    reads = PageReads(*[frozenset({"x"})] * 4, uses_calendar=False, uses_year=True)
    new_year = datetime(2028, 1, 1).timestamp()
    assert new_year - DAY < clock.expiry(reads, [], [], [], new_year - 3 * DAY) <= new_year


STATIC = {
    "/": links("/a", "/b", "/later"),
    "/a": html(
        '<a href="/later">Later</a><svg><use href="/icons.svg#dot"/></svg>', "<link rel=stylesheet href=/s.css>"
    ),
    "/b": html('<img src="/late.png"> walrus'),
    "/s.css": "p { mask: url(/icons.svg) }",
    "/icons.svg": '<svg xmlns="http://www.w3.org/2000/svg"><circle id="dot" r="1"/></svg>',
}


@pytest.mark.parametrize(
    ("changed", "options"),
    [
        ({}, {}),
        ({"/later": html("Here")}, {}),
        ({"/late.png": png("red")}, {}),
        ({"/icons.svg": STATIC["/icons.svg"].replace('"1"', '"2"')}, {}),
        ({"/s.css": "a[href] { color: red }"}, {}),
        ({"/b": html("narwhal")}, {}),
        ({}, {"replace_external": True, "error_pages": True}),
        ({}, {"search": False}),
    ],
)
def test_an_update_converts_whatever_would_differ(serve, tmp_path, changed, options):
    server, first = serve(STATIC), {"render": "never", "search": True}
    kage_py.clone(server.url, out=tmp_path / "old", **first)
    server.routes |= changed
    update, fresh = (kage_py.clone(server.url, out=tmp_path / out, **first | options) for out in ("old", "new"))
    assert tree(update.mirror) == tree(fresh.mirror)


@pytest.mark.parametrize("cache", [None, b"not a database" * 500], ids=["whole", "damaged"])
def test_edited_and_deleted_files_are_written_again(serve, clone, tmp_path, cache):
    server = serve(STATIC)
    mirror = clone(server.url, render="never", search=True).result.mirror
    written = tree(mirror)
    next(mirror.rglob("search.html")).unlink()
    next(mirror.rglob("*.css")).unlink()
    (mirror / "index.html").write_text("mine")
    if cache:
        next(tmp_path.glob(".kage/*/cache.sqlite")).write_bytes(cache)
    result = clone(server.url, render="never", search=True).result
    assert tree(mirror) == written
    assert any("your version was moved" in each.reason for each in result.warnings)
