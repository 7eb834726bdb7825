"""--remove, --wait-for, --click and --page-script."""

import pytest

from kage_py.errors import UsageError
from tests.support.mirror import kage, tree
from tests.support.server import html, links, png

pytestmark = pytest.mark.browser


def reasons(mirror):
    return [warning.reason for warning in mirror.result.warnings]


def test_remove_reaches_shadow_roots_and_frames_and_lifts_locks(serve, clone):
    body = '<p style="height:2000px">stays</p><div id="host"></div><iframe src="/frame"></iframe>'
    body += '<aside style="position:fixed;inset:0">UNWANTED <a href="/offer">offer</a><img src="/ad.png"></aside>'
    script = "host.attachShadow({mode:'open'}).innerHTML = '<b class=ad>UNWANTED</b>';"
    script += "document.body.style.overflow = 'hidden'"
    routes = {"/": html(body, script=script), "/frame": html("<p class=ad>UNWANTED</p>framed"), "/ad.png": png("red")}
    server = serve(routes)
    mirror = clone(server.url, remove=["aside", ".ad"])
    files = b"".join(tree(mirror.folder).values())
    assert b"stays" in files and b"framed" in files and b"UNWANTED" not in files
    assert "overflow: hidden" not in mirror.text("/")
    assert "/offer" not in server.paths and "/ad.png" not in mirror.saved("asset")


def test_wait_for_outlasts_the_usual_patience(serve, clone):
    script = "let n = 0; setInterval(() => ++n == 45 && (document.body.innerHTML = '<p id=late>arrived</p>'), 100)"
    mirror = clone(serve({"/": html("waiting", script=script)}).url, wait_for="#late")
    assert "arrived" in mirror.text("/") and not reasons(mirror)


def test_wait_for_that_never_matches_is_reported(serve, clone):
    mirror = clone(serve({"/": html("here")}).url, wait_for="#never", render_timeout="4s")
    assert "here" in mirror.text("/")
    assert reasons(mirror) == ["saved although nothing matched --wait-for"]


def test_click_loads_all_and_ends(serve, clone):
    body = '<div id="list"></div><button id="more">More</button><button class="idle">Idle</button>'
    body += '<a class="idle" href="/away">Away</a><button class="idle" onclick="fold.hidden ^= 1">Fold</button>'
    body += '<p id="fold" hidden>folded</p>'
    script = """let n = 0; more.onclick = async () => {
      list.append(await (await fetch('/rows?' + ++n)).text()); if (n == 4) more.remove() }"""
    routes = {"/": html(body, script=script), "/away": html("away")} | {f"/rows?{n}": f"row{n} " for n in range(1, 5)}
    mirror = clone(serve(routes).url, click=["#more", ".idle"], interact=False)
    assert "row1 row2 row3 row4" in mirror.text("/") and '<p id="fold">' in mirror.text("/")
    assert not reasons(mirror)


def test_endless_click_is_cut_and_reported(serve, clone):
    page = html("""<button onclick="this.before('row ')">More</button>""")
    mirror = clone(serve({"/": page}).url, click="button", render_timeout="5s")
    assert "row row" in mirror.text("/")
    assert "--click stopped before its element was gone" in reasons(mirror)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_page_script_as_windows_saves_it(serve, clone, tmp_path, encoding):
    source = "await new Promise(done => setTimeout(done, 50)) // SECRET\r\ndocument.body.append('café') // end"
    (script := tmp_path / "script.js").write_bytes(source.encode(encoding))
    policy = """<meta http-equiv="Content-Security-Policy" content="script-src 'none'">"""
    mirror = clone(serve({"/": html("a ", policy)}).url, page_script=script)
    assert "a café" in mirror.text("/")
    assert b"SECRET" not in b"".join(tree(mirror.folder).values())


def test_changed_page_script_is_another_crawl_and_its_error_is_reported(serve, clone, tmp_path):
    server, script = serve({"/": links("/a", "/b"), "*": html("leaf")}), tmp_path / "script.js"
    script.write_text("document.body.append('first')")
    clone(server.url, page_script=script, max_pages=1)
    assert clone(server.url, page_script=script, max_pages=2).result.continued
    script.write_text("document.body.append('second'); missing()")
    mirror = clone(server.url, page_script=script, max_pages=3)
    assert not mirror.result.continued and "second" in mirror.text("/")
    assert set(reasons(mirror)) == {"--page-script failed: ReferenceError: missing is not defined"}


@pytest.mark.parametrize("flag", ["--remove", "--wait-for", "--click", "--page-script"])
def test_bad_value_is_one_line_and_asks_the_site_for_nothing(serve, tmp_path, flag):
    server = serve({"/": html("here")})
    run = kage("clone", server.url, "-o", tmp_path, flag, "p:contains(x)")
    assert run.returncode == 2 and run.stderr.count("\n") == 1 and flag in run.stderr
    assert not server.paths


def test_page_script_with_a_syntax_error(serve, clone, tmp_path):
    (script := tmp_path / "script.js").write_text("if (")
    with pytest.raises(UsageError, match="syntax error"):
        clone(serve({"/": html("here")}).url, page_script=script)
