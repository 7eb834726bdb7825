"""What pages share is worked out once, and each page still has the bytes that `--render always` gives."""

import pytest

from kage_py.render.memo import Memo
from tests.support.mirror import tree
from tests.support.server import html, links, png, reply
from tests.support.shortcuts import both_ways

PAGES = range(1, 6)  # the fourth is the exception, after three that agree
SHOW = "const show = (text) => document.body.append(`[${text}]`);"
STORE = """const store = (use) => new Promise(done => { const opening = indexedDB.open('d');
  opening.onupgradeneeded = () => opening.result.createObjectStore('s');
  opening.onsuccess = () => {
    use(opening.result.transaction('s', 'readwrite').objectStore('s')).onsuccess = e => done(e.target.result) } });"""
INDEXER = """let words;
onmessage = async ({data}) => {
  if (data.setup) words = await (await fetch('words.txt', {cache: 'no-store'})).text();
  postMessage(data.setup ? 'ready' : words.split(' ')[data.find]) }"""
SEARCH = """worker.postMessage({setup: true});
worker.onmessage = ({data}) => data == 'ready' ? worker.postMessage({find: %s}) : show(data)"""
LISTEN = "worker.onmessage = ({data}) => show(data); worker.postMessage('go')"
SLOW = "onmessage = () => { postMessage('preview'); setTimeout(postMessage, 150, 'full') }"
# By name: the worker, and the page's script.
WORKERS = {
    "index": (INDEXER, SEARCH % "0"),
    "query": (INDEXER, SEARCH % "+(n == 4)"),
    "greeting": ("postMessage('hello'); onmessage = () => postMessage('done')", LISTEN),
    "silent": (
        "let t; onmessage = ({data}) => { clearTimeout(t); postMessage(data); "
        "if (data == 'go') t = setTimeout(postMessage, 250, 'anyone?') }",
        "worker.onmessage = ({data}) => { show(data); if (data == 'go' && n != 4) worker.postMessage('on') };"
        "worker.postMessage('go')",
    ),
    "ended": (SLOW, LISTEN + "; worker.addEventListener('message', () => n < 4 && worker.terminate())"),
    "ending": (SLOW, LISTEN + "; worker.addEventListener('message', () => n == 4 && worker.terminate())"),
    "identity": (
        "onmessage = ({data}) => { const b = {}; postMessage([data[0] == data[1], b, b]) }",
        "worker.onmessage = ({data}) => show([data[0], data[1] == data[2]]); const a = {}; worker.postMessage([a, a])",
    ),
    "map": (
        "onmessage = ({data}) => postMessage(data.get('n'))",
        "worker.onmessage = ({data}) => show(data); worker.postMessage(new Map([['n', +(n == 4)]]))",
    ),
    "database": (
        STORE + "onmessage = () => store(s => s.put('kept', 1)).then(() => postMessage('done'))",
        STORE + "worker.onmessage = () => n == 4 && store(s => s.get(1)).then(show); worker.postMessage('go')",
    ),
    "left": (  # the read waits until the write is committed
        STORE + "onmessage = () => store(s => s.put('kept', 1)).then(() => store(s => s.get(1))).then(postMessage)",
        STORE + "worker.onmessage = () => { worker.terminate(); if (n == 4) store(s => s.get(1)).then(show) };"
        "worker.postMessage('start')",
    ),
    "post": ("onmessage = () => fetch('words.txt', {method: 'POST'}).then(() => postMessage('sent'))", LISTEN),
}
HEADER = "<nav><button id=b aria-expanded=false>Menu</button><p id=panel hidden>plums</p></nav>"
TOGGLE = "b.onclick = () => { b.ariaExpanded = !(panel.hidden ^= 1); if (n == 4 && !panel.hidden) { %s } }"
# What the fourth page does besides, when the menu that all pages share is opened.
MENUS = {
    "same": TOGGLE % "",
    "text": TOGGLE % "panel.append(' and pears')",
    "timer": TOGGLE % "setTimeout(() => panel.append(' and pears'), 200)",
    "picture": TOGGLE % "Object.assign(new Image, {src: '/p.png', onload: () => panel.append(' and pears')})",
    "module": TOGGLE % "import('/m.js').then(m => panel.append(m.default))",
    "observer": TOGGLE % ""
    + "; if (n == 4) new ResizeObserver(() => panel.hidden || (out.textContent = 'and pears')).observe(panel)",
    "scrolled": TOGGLE % "list.scrollTop = 50"
    + """; const list = document.createElement('div'); out.after(list); list.innerHTML = '<p style="height: 99px">';
      list.style = 'height: 20px; overflow: auto'; list.onscroll = () => out.textContent = 'and pears'""",
    "clipped": """const box = document.createElement('div'); out.before(box); box.append(out);
      document.head.innerHTML += '<style>div { height: 0; overflow: hidden } .open div { height: 50px }</style>';
      if (n == 4) new IntersectionObserver(([e]) => e.isIntersecting && (out.textContent = 'and pears')).observe(out);
      b.onclick = () => b.ariaExpanded = document.body.classList.toggle('open')""",
}


def pages(name, script, header=""):
    script = f"const n = +location.pathname.at(-1); {SHOW} {script}"
    return {f"/{name}/{n}": html(f"{header}<h1>{name} {chr(96 + n) * 5}</h1><p id=out>", script=script) for n in PAGES}


def with_worker(name, worker, script):
    files = {f"/{name}/worker.js": worker, f"/{name}/words.txt": reply("apples figs", "text/plain")}
    return pages(name, f"const worker = new Worker('worker.js'); {script}") | files


def with_menu(name, script):
    found = pages(name, f"fetch('loaded', {{cache: 'no-store'}}); {script}", HEADER.replace("Menu", name))
    return found | {f"/{name}/loaded": reply("", "text/plain")}


def linked(routes):
    return routes | {"/": links(*(path for path in routes if path[-1].isdigit()))}


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    routes = {"/p.png": png("red"), "/m.js": "export default ' and pears'"}
    for name, scripts in WORKERS.items():
        routes |= with_worker(name, *scripts)
    for name, script in MENUS.items():
        routes |= with_menu(name, script)
    return both_ways(linked(routes), tmp_path_factory.mktemp("copies"))


@pytest.mark.browser
@pytest.mark.parametrize("name", [*WORKERS, *MENUS])
def test_pages_are_those_without_the_memo(copies, name):
    quick, full = (tree(each.folder / name) for each in copies[:2])
    assert len(full) == len(PAGES)
    assert quick == full


@pytest.mark.browser
@pytest.mark.parametrize(
    ("name", "shown", "runs"),
    [
        ("index", "[apples]", 2),
        ("query", "[figs]", 3),
        ("greeting", "[hello][done]", 0),
        ("silent", "[go][anyone?]", 0),
        ("ended", "[preview][full]", 0),
        ("ending", "[preview]</body>", 0),
        ("identity", "[true,true]", 0),
        ("map", "[1]", 0),
        ("database", "[kept]", 0),
        ("left", "[kept]", 0),
        ("post", "[sent]", len(PAGES)),
    ],
)
def test_a_worker_is_asked_only_what_earlier_pages_have_not_asked(copies, name, shown, runs):
    mirror, _, requests = copies
    assert shown in mirror.text(f"/{name}/4")
    assert requests[f"/{name}/words.txt"] == runs


@pytest.mark.browser
@pytest.mark.parametrize("name", MENUS)
def test_a_shared_menu_keeps_what_it_does_on_one_page(copies, name):
    mirror, _, requests = copies
    assert ("and pears" in mirror.text(f"/{name}/4")) == (name != "same")
    assert requests[f"/{name}/loaded"] == len(PAGES) + (name in ("picture", "module"))  # loaded again


@pytest.mark.browser
def test_an_update_keeps_pages_whose_worker_says_the_same(serve, clone):
    server = serve(linked(with_worker("index", *WORKERS["index"])))
    clone(server.url, workers=1)
    assert clone(server.url, workers=1).result.reused == len(PAGES) - 1

    server.routes["/index/words.txt"] = reply("limes figs", "text/plain")
    mirror = clone(server.url, workers=1)
    assert all("[limes]" in mirror.text(f"/index/{n}") for n in PAGES)


@pytest.mark.browser
def test_an_update_renders_pages_whose_worker_reads_the_clock(serve, clone):
    script = "worker.onmessage = ({data}) => n == 4 && show(data); worker.postMessage('go')"
    server = serve(linked(with_worker("clock", "onmessage = () => postMessage(Date.now().toString(36))", script)))
    before = clone(server.url, workers=1).text("/clock/4")
    assert clone(server.url, workers=1).text("/clock/4") != before


def test_a_fact_needs_two_pages_of_one_origin_and_none_that_disagrees():
    memo = Memo()
    for url, value in (("http://a.test/1", "x"), ("http://b.test/1", "x")):
        memo.learn(url, {"key": value})
    assert memo.facts("http://a.test/") == ""
    memo.learn("http://a.test/2", {"key": "x"})
    assert '"key": "x"' in memo.facts("http://a.test/")
    assert memo.facts("http://b.test/") == ""
    for value in "yxx":
        memo.learn("http://a.test/3", {"key": value})
    assert memo.facts("http://a.test/") == ""
