"""`kage verify` judges by what a reader gets to see: while scrolling, on a phone, and on the unfiltered site."""

import json
import shutil

import pytest

import kage_py
from kage_py import Fault
from tests.support.server import html, reply, serving
from tests.tools.test_verify import edit, verify

pytestmark = pytest.mark.browser

GAP = '<div style="height:1200px"></div>'
SENTENCE = "The ferry leaves from the old quay at dawn and is back before the tide turns in the evening."
# What the copy's style gains, and the reason that verify must give.
CONCEALED = {
    "opacity:0": "transparent",
    "visibility:hidden": "hidden",
    "transform:translateX(-200vw)": "off the page",
    "height:0;overflow:hidden": "cut off",
    "clip-path:inset(0 100% 0 0)": "cut off",
    "position:fixed;top:2000px": "cut off",
}
WITHIN_REACH = """
  <div style="height:30px;overflow:auto"><p style="margin-top:500px">scrolled</p></div>
  <div dir="rtl" style="width:90px;overflow:auto"><p style="width:900px;text-align:left">backwards</p></div>
  <div style="height:0;overflow:hidden"><p style="position:absolute;right:0">escaped</p></div>"""
# As AOS does it: a handler decides anew, after each scroll and now and then, which sections show.
FADES = html(
    f"{GAP}<section><h2>Services</h2><p>{SENTENCE}</p></section>{GAP}<a id=up>Back to top</a>",
    "<style>section { opacity: 0; translate: 0 90px; background: teal } section.in { opacity: 1; translate: none }"
    "#up { position: fixed; bottom: 0; visibility: hidden }</style>",
    script="""const section = document.querySelector('section');
      const update = () => {
        section.className = section.offsetTop < scrollY + innerHeight - 120 ? 'in' : '';
        up.style.visibility = scrollY ? 'visible' : '';
      };
      addEventListener('scroll', update);
      addEventListener('resize', update);
      new MutationObserver(() => section.className && !scrollY && setTimeout(update))
        .observe(section, {attributes: true});""",
)
PAGES = {
    "/styles": html("".join(f'<div style="--n:{n}">way{n}</div>' for n in range(len(CONCEALED))) + WITHIN_REACH),
    "/cut": html(f'<div style="overflow:hidden"><p style="--n:0">{SENTENCE}</p></div>'),
    "/wide": html(f'<p style="--n:1">{SENTENCE}</p>'),
    "/covered": html(f'<p>{SENTENCE}</p><div style="position:fixed;inset:0 0 0 100%;background:navy"></div>'),
    "/player": html('<div><audio src="data:audio/wav,"></audio><p><button>Play</button> 0:00</p></div>', script="1"),
    "/wide-by-design": html(f'<p style="width:900px">{SENTENCE}</p>'),
}


@pytest.fixture(scope="module")
def checks(tmp_path_factory):
    """Of a copy in which every page but /player and /wide-by-design has been damaged."""
    with serving(PAGES) as server:
        seeds = [server.url + path for path in PAGES]
        mirror = kage_py.clone(seeds, out=tmp_path_factory.mktemp("reader"), no_follow=True, interact=False).mirror
        for n, style in enumerate(CONCEALED):
            edit(mirror, "styles/*.html", f"--n:{n}".encode(), style.encode())
        edit(mirror, "cut/*.html", b"--n:0", b"width:1264px")
        edit(mirror, "wide/*.html", b"--n:1", b"width:1264px")
        edit(
            mirror,
            "covered/*.html",
            b"</head>",
            b"<style>@media (width < 500px) { div { left: 0 !important } }</style>",
        )
        return {file.partition("/")[0]: check for file, check in verify(mirror)[1].items()}


def test_each_way_to_hide_text_is_named(checks):
    lines = checks["styles"].faults[Fault.INVISIBLE]
    for n, reason in enumerate(CONCEALED.values()):
        assert any(reason in line and f"way{n}" in line for line in lines)
    assert Fault.WORDS not in checks["styles"].faults


def test_text_that_scrolling_reaches_counts_as_seen(checks):
    assert checks["styles"].comparison.words == len(CONCEALED) + len(["scrolled", "backwards", "escaped"])


def test_a_section_that_fades_out_again_must_show_in_the_copy(serve, clone):
    mirror = clone(serve({"/": FADES}).url, scroll=False, interact=False).folder
    (check,) = verify(mirror)[0].worst
    assert check.reasons[0].startswith('text is invisible: 20 words transparent, as in "Services The ferry')
    edit(mirror, "index.html", b"<section", b'<section style="opacity:1;translate:none"')
    assert verify(mirror)[0].worst == ()


@pytest.mark.parametrize(
    ("page", "detail"), [("cut", "words cut off"), ("wide", "1,272 px wide"), ("covered", "words covered")]
)
def test_a_copy_that_breaks_only_on_a_phone_is_caught(checks, page, detail):
    assert checks[page].faults.keys() == {Fault.PHONE}
    assert detail in checks[page].faults[Fault.PHONE][0]


def test_a_page_that_is_too_wide_on_the_live_site_too_passes(checks):
    assert checks["wide-by-design"].faults == {}


def test_a_player_that_got_the_browsers_controls_passes(checks):
    assert checks["player"].faults == {}
    assert checks["player"].notes == ['Left out on purpose: 2 words, as in "Play 0:00"']


def test_what_a_filter_refused_shows_but_a_filtered_write_is_not_sent(serve, clone):
    head = '<link rel="stylesheet" href="/extra.css"><script src="/extra.js" defer></script>'
    server = serve(
        {
            "/": html("<h1>Harbour</h1>", head, script="fetch('/extra.log', {method: 'POST'})"),
            "/extra.css": "h1 { border: 20px solid gold }",
            "/extra.js": "document.body.append('Timetable')",
            "/extra.log": reply("ok"),
        }
    )
    (check,) = verify(clone(server.url, filter="-*/extra.*").folder)[0].worst
    assert {Fault.WORDS, Fault.PIXELS} <= check.faults.keys()
    assert check.comparison.changes[0].missing == "Timetable"
    assert "/extra.log" not in server.paths


def test_a_removal_is_noted_and_fails_only_if_it_takes_the_content(serve, clone):
    notice = '<div style="position:fixed;bottom:0">We use cookies on this site. <button>Accept all</button></div>'
    server = serve(
        {
            "/": html(f'<main>{SENTENCE} <a href="/lost">More</a></main>{notice}'),
            "/lost": html(f'<h1>Ferries</h1><div class="ad"><main>{SENTENCE}</main></div>'),
        }
    )
    _, checks = verify(clone(server.url, remove=".ad").folder)
    assert checks["index.html"].faults == {}
    assert "We use cookies" in checks["index.html"].notes[0]
    assert checks["lost/index.html"].faults.keys() == {Fault.REMOVED}


@pytest.mark.parametrize("has_state", [True, False])
def test_an_action_that_an_older_version_saved_is_not_requested(serve, clone, tmp_path, has_state):
    token = "/trash?id=4&_wpnonce=9f86d08188"
    marked = '<a href="/wipe" data-method="post">Wipe</a> <a href="/close" data-confirm="Sure?">Close</a>'
    server = serve({"/": html(f'{marked} <a href="{token}">Trash</a>'), "*": html("Done")})
    mirror = clone(server.url, allow_action="*").folder
    manifest = json.loads((mirror / "_kage/manifest.json").read_text())
    del manifest["crawl"]["allow_action"]
    (mirror / "_kage/manifest.json").write_text(json.dumps(manifest))
    server.hits.clear()
    result, _ = verify(mirror if has_state else shutil.copytree(mirror, tmp_path / "checkout/copy"))
    assert set(server.paths) == {"/"}
    assert (result.exit_code, result.uncompared) == (3, 3)
    assert "9f86d08188" not in result.report.read_text()
