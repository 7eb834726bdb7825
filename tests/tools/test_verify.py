"""`kage verify` against the live site: what it must catch, and what it must let pass."""

import itertools
import json
import shutil
from base64 import b64encode
from hashlib import sha256

import pytest
from aiohttp import web

import kage_py
from kage_py import Fault, Verdict
from tests.support.mirror import kage, tree
from tests.support.server import html, links, png, reply, serving
from tests.support.viewer import viewing

pytestmark = pytest.mark.browser


SHEET = '<link rel="stylesheet" href="/site.css">'
LONG = "".join(f"<p>Paragraph {n} says that the tide comes in twice a day.</p>" for n in range(1500))
MARKUP = "<script>alert(1)</script><img/src=x>"
COMPONENT = """
  document.querySelector('#host').attachShadow({mode: 'closed'}).innerHTML = '<p>closed secret</p>';
  document.querySelector('#sum').append('4', '2');
  setTimeout(() => document.body.append('late words'), 200);
"""
PAGES = ("styled", "long", "shadow", "framed", "picture", "plain")


def routes():
    ticks = itertools.count(1000, 1111)
    return {
        "/": links(*PAGES, "clock"),
        "/site.css": "body { background: #246; color: white } h1 { border: 20px solid gold }",
        "/styled": html("<h1>Harbour</h1>", SHEET),
        "/long": html(LONG),
        "/shadow": html('<div id="host"></div><p id="sum"></p><p hidden>unseen</p>', script=COMPONENT),
        "/framed": html('<iframe src="{other}/inner"></iframe>'),
        "/inner": html("<p>inner words</p>"),
        "/picture": html('<img src="boat.png"><p style="height:3000px">Boats</p><img data-src="boat.png">', script="1"),
        "/boat.png": png("red", (200, 150)),
        "/plain": html('<p>Nothing much</p><dialog id="d">Hello</dialog>', script="d.showModal()"),
        "/clock": lambda request: reply(
            html(f"<p>Visitor {next(ticks)}</p>" + "<p>The ferry leaves from the old quay at dawn.</p>" * 8)
        )(request),
    }


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with serving(routes()) as server:
        yield kage_py.clone(server.url, out=tmp_path_factory.mktemp("original")).mirror


def verify(mirror, **options):
    checks = {}
    result = kage_py.verify(
        mirror, settle="100ms", retries=0, progress=lambda check: checks.update({check.file: check}), **options
    )
    return result, checks


def edit(mirror, pattern, old, new):
    """Also puts the manifest right, so that only a comparison can tell."""
    (path,) = (path for path in mirror.rglob(pattern) if old in path.read_bytes())
    before, after = path.read_bytes(), path.read_bytes().replace(old, new, 1)
    path.write_bytes(after)
    manifest = mirror / "_kage/manifest.json"
    manifest.write_text(manifest.read_text().replace(sha256(before).hexdigest(), sha256(after).hexdigest()))


@pytest.fixture(scope="module")
def damaged(original, tmp_path_factory):
    """A copy without its state, and with one injury to each page."""
    mirror = shutil.copytree(original, tmp_path_factory.mktemp("damaged") / "copy")
    next(mirror.rglob("site.css")).unlink()
    edit(mirror, "*.html", b"1400 says that the tide", b"1400 says that the moon")
    edit(mirror, "*.html", b"closed secret", b"closed")
    edit(mirror, "*.html", b"inner words", b"inner words " + MARKUP.replace("<", "&lt;").encode() + b"\x1b[2J")
    edit(mirror, "*.html", b"old quay", b"new quay")
    edit(mirror, "*.png", png("red", (200, 150)), png("blue", (200, 150)))
    # An escape hides this from a reading of the file, but not from the browser.
    edit(mirror, "*.html", b"<p>Nothing", rb'<p style="background:u\72l(http://127.0.0.2:1/a.png)">Nothing')
    return verify(mirror)


def test_an_untouched_copy_passes_and_stays_untouched(original, tmp_path):
    before = tree(original.parent)
    result, checks = verify(original.parent, report=tmp_path / "new/report.html")
    assert {check.verdict for check in checks.values()} == {Verdict.PASSED}
    assert (result.exit_code, result.pages, result.compared, result.worst) == (0, 8, 8, ())
    assert checks["shadow/index.html"].comparison.words == len(["closed", "secret", "42", "late", "words"])
    assert "differs from one visit to the next" in checks["clock/index.html"].notes[0]
    assert tree(original.parent) == before


def test_a_deleted_stylesheet_is_caught(damaged):
    result, checks = damaged
    assert checks["styled/index.html"].faults.keys() == {Fault.MISSING_FILE, Fault.PIXELS}
    assert (result.exit_code, result.ok) == (4, False)
    assert checks["index.html"].verdict is Verdict.PASSED


@pytest.mark.parametrize(
    ("page", "missing", "added"),
    [("long", "tide", "moon"), ("shadow", "secret", ""), ("framed", "", MARKUP + "\x1b[2J"), ("clock", "old", "new")],
)
def test_one_changed_word_is_caught(damaged, page, missing, added):
    check = damaged[1][f"{page}/index.html"]
    assert Fault.WORDS in check.faults
    assert [(change.missing, change.added) for change in check.comparison.changes] == [(missing, added)]


def test_another_picture_is_caught(damaged):
    assert damaged[1]["picture/index.html"].faults.keys() == {Fault.PIXELS}


def test_a_request_that_only_the_policy_stops_counts(damaged):
    assert damaged[1]["plain/index.html"].faults == {Fault.OUTSIDE_REQUEST: ["http://127.0.0.2:1/a.png"]}


def test_the_report_stands_alone_and_keeps_text_as_text(damaged, browser):
    result, _ = damaged
    assert result.report == result.mirror.parent / "copy-verify.html"
    with viewing(browser, result.report.as_uri(), allowed=result.report.as_uri()) as view:
        titles = view.page.locator("article h2").all_inner_texts()
        assert titles.index("styled/index.html") < titles.index("long/index.html") < titles.index("index.html")
        assert MARKUP in view.text
        assert view.page.locator("script").count() == 0
        assert view.page.evaluate("[...document.images].map(each => each.naturalWidth > 0)") == [True] * 16
        assert not view.outside + view.missing + view.blocked


def test_the_report_opens_with_what_falls_short_and_fits_a_phone(damaged, browser):
    result, _ = damaged
    with viewing(browser, result.report.as_uri(), allowed=result.report.as_uri()) as view:
        view.page.set_viewport_size({"width": 390, "height": 844})
        items = view.page.locator("nav li")
        assert [each.split("\n")[0] for each in items.all_inner_texts()] == [check.file for check in result.worst]
        assert result.worst[0].reasons[0] in items.first.inner_text()
        assert items.first.bounding_box()["y"] < 300
        assert view.page.evaluate("document.documentElement.scrollWidth") == 390
        items.last.locator("a").click()
        assert view.page.locator(":target h2").inner_text() == result.worst[-1].file


def test_the_command_samples_and_keeps_text_as_text(serve, clone):
    server = serve({"/": links("a", "b"), "*": html("<p>Other</p>")})
    mirror = clone(server.url).folder
    server.routes["/"] = html("<p>News\x1b[2J</p>")
    server.hits.clear()
    done = kage("verify", mirror, "--sample", "1", "--settle", "0")
    assert done.returncode == 4
    assert done.stdout.startswith("index.html: falls short\n  words differ")
    assert "compared 1 of 3 pages" in done.stdout
    assert r'live "News\x1b[2J", copy "a b"' in done.stdout
    assert set(server.paths) == {"/"}


def test_a_page_that_cannot_be_compared_never_passes(serve, clone):
    words = (" ".join(f"w{n}x{each}" for each in range(40)) for n in itertools.count())
    server = serve({"/": links("gone", "random"), "/gone": html("Here")})
    server.routes["/random"] = lambda request: reply(html(next(words)))(request)
    mirror = clone(server.url).folder
    server.routes["/gone"] = reply(status=503)
    result, checks = verify(mirror)
    assert (result.exit_code, result.uncompared, result.short) == (3, 2, 0)
    assert "HTTP 503" in checks["gone/index.html"].obstacle
    assert "most of the live page differs" in checks["random/index.html"].obstacle


def test_the_live_side_has_the_recorded_options_and_the_login(serve, clone):
    def guarded(request):
        if request.headers.get("Authorization") != "Basic " + b64encode(b"ann:s3cret").decode():
            return web.Response(status=401)
        return reply(html(script="document.body.append(innerWidth, ' ', navigator.userAgent)"))(request)

    server = serve({"/": guarded})
    login = server.url.replace("//", "//ann:s3cret@")
    mirror = clone(login, viewport="700x500", user_agent="Reader/1").folder
    assert "HTTP 401" in verify(mirror)[0].worst[0].obstacle
    result, _ = verify(mirror, auth="ann:s3cret")
    assert (result.ok, result.compared) == (True, 1)
    assert "s3cret" not in result.report.read_text()


def test_a_manifest_cannot_choose_a_program(original, tmp_path):
    mirror = shutil.copytree(original, tmp_path / "copy")
    manifest = json.loads((mirror / "_kage/manifest.json").read_text())
    manifest["crawl"] |= {"chrome": str(tmp_path / "absent")}
    (mirror / "_kage/manifest.json").write_text(json.dumps(manifest))
    assert verify(mirror, sample=1)[0].ok


def test_a_list_that_recycles_its_rows_passes_with_all_of_them(serve, clone):
    draw = """(box.onscroll = () => {
      const rows = [...Array(100).keys()].slice(box.scrollTop / 30).slice(0, 15);
      list.innerHTML = rows.map(n => `<p style="position:absolute;margin:0;top:${n * 30}px">Row ${n}</p>`).join('');
    })()"""
    box = '<div id="box" style="height:400px;overflow:auto;position:relative"><div id="list" style="height:3000px">'
    mirror = clone(serve({"/": html(box + "</div></div>", script=draw)}).url, scroll=True)
    assert "Row 99" in mirror.text("/")
    assert verify(mirror.folder)[0].ok


def test_a_copy_shaped_by_the_users_steps_passes(serve, clone, tmp_path):
    body = """<p id="ad">Buy now</p><button id="more" onclick="this.replaceWith('The rest')">More</button>
      <button id="menu" aria-expanded="false" aria-controls="panel">Menu</button><p id="panel" hidden>Inside</p>"""
    toggle = "menu.onclick = () => { menu.ariaExpanded = panel.hidden; panel.hidden = !panel.hidden }"
    (script := tmp_path / "step.js").write_text("document.body.append('Signed')")
    url = serve({"/": html(body, script=toggle)}).url
    mirror = clone(url, remove="#ad", click="#more", interact=True, page_script=script)
    assert "<script" in mirror.text("/")
    assert verify(mirror.folder, page_script=script)[0].worst == ()
    with pytest.raises(kage_py.UsageError, match="made with --page-script"):
        verify(mirror.folder)


def test_a_tall_page_does_not_change_the_fonts_of_the_next(serve, clone):
    code = html("<textarea>some typed words</textarea><pre>and some more of them</pre>")
    server = serve({"/": links("a", "b"), "/a": html('<p style="height:3000px">Tall</p>'), "/b": code})
    assert verify(clone(server.url).folder, workers=1)[0].worst == ()
