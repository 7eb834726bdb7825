"""A WACZ, replayed by ReplayWeb.page in a real browser."""

import shutil
from zipfile import ZipFile

import pytest
from aiohttp import web
from playwright.sync_api import expect

import kage_py
from tests.support.manual import ROOT
from tests.support.server import html, png, reply, serving

READER = ROOT / "build/replaywebpage"
SCRIPT = """
const post = (body, type) => fetch('/api', {method: 'POST', body, headers: type ? {'content-type': type} : {}});
const form = new FormData(); form.set('say', 'parts');
Promise.all([
  fetch('/data/?z=1&a=%32'), fetch('/data//deep'),
  post('{"say": "json", "ids": [1, 2]}', 'application/json'), post('{"say": "other"}', 'application/json'),
  post(new URLSearchParams({say: 'a form'})), post(form), post('say words'),
].map(asked => asked.then(answer => answer.text()))).then(words => {
  document.body.insertAdjacentHTML('beforeend', `<h1>${words.join(' ')}</h1><img src="/Teal%20Sea.png">
    <a href="/docs/">Next</a>`);
})"""
WORDS = ("json", "other", "form", "parts", "words")
# pywb's key for /docs/ sorts before these, and ReplayWeb.page's after them.
BETWEEN = [f"/{name}-{number}.css" for name in ("data", "docs") for number in range(9)]
SHEETS = "".join(f'<link rel="stylesheet" href="{path}">' for path in ("/site.css", *BETWEEN))


async def api(request):
    body = await request.text()
    return web.Response(text=next(word for word in WORDS if word in body.replace("form-data", "")).upper())


ROUTES = dict.fromkeys(BETWEEN, "") | {
    "/": html('<script src="/app.js"></script>', SHEETS),
    "/app.js": SCRIPT,
    "/site.css": "h1 { color: rgb(1, 2, 3) }",
    "/Teal Sea.png": png("teal"),
    "/data/": reply("GET", "text/plain"),
    "/data//deep": reply("DEEP", "text/plain"),
    "/api": api,
    "/docs/": html(script="document.write('<h1>Second' + ' page</h1>')"),
}


@pytest.fixture(scope="module")
def cloned(tmp_path_factory):
    """The site is gone by the time that it is replayed."""
    if not (READER / "sw.js").is_file():
        (pytest.fail if shutil.which("npm") else pytest.skip)(
            "needs ReplayWeb.page, which `make replayweb` has npm fetch"
        )
    with serving(ROUTES) as site:
        return site.url, kage_py.clone(site.url, out=tmp_path_factory.mktemp("replayed")).mirror


@pytest.mark.parametrize("is_large", [False, True])
def test_a_scripted_site_replays(cloned, serve, browser, tmp_path, monkeypatch, is_large):
    """A small one is chosen from disk. A large one has many blocks in its index, and is read by ranges from a URL."""
    url, mirror = cloned
    if is_large:
        monkeypatch.setattr("kage_py.export.wacz._BLOCK_LINES", 3)
    wacz = kage_py.pack(mirror, tmp_path / "site.wacz").file
    with ZipFile(wacz) as archive:
        assert (archive.read("indexes/index.idx").count(b"offset") > 10) == is_large
    files = {"/": READER / "index.html", "/ui.js": READER / "ui.js", "/sw.js": READER / "sw.js", "/site.wacz": wacz}
    reader = serve({path: lambda _, file=file: web.FileResponse(file) for path, file in files.items()})
    with browser.new_context() as context:
        context.add_init_script("delete window.showOpenFilePicker")  # Playwright can fill only a file input
        page = context.new_page()
        page.goto(reader.url + ("/?source=/site.wacz" if is_large else "/"))
        if not is_large:
            page.set_input_files("input[type=file]", wacz)
            page.get_by_role("button", name="Load").click()
        page.locator("wr-page-entry a", has_text=url).filter(has_not_text="/docs/").first.click()
        replayed = page.frame_locator("wr-coll-replay iframe")
        expect(replayed.locator("h1")).to_have_text("GET DEEP JSON OTHER FORM PARTS WORDS", timeout=30_000)
        expect(replayed.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
        expect(replayed.locator("img")).to_have_js_property("naturalWidth", 80, timeout=30_000)
        replayed.get_by_role("link", name="Next").click()
        expect(replayed.locator("h1")).to_have_text("Second page", timeout=30_000)
