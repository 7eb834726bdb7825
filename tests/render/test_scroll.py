"""What only scrolling brings up."""

import pytest
from aiohttp import web

import kage_py
from tests.render.fidelity.case import GAP, RED, mount, page
from tests.support.mirror import Mirror
from tests.support.server import html, serving, slowly
from tests.support.viewer import viewing

pytestmark = pytest.mark.browser


WHEN_SEEN = (
    "const whenSeen = (e, f) => new IntersectionObserver(es => es.forEach(x => f(x.isIntersecting))).observe(e);"
)
FILL = WHEN_SEEN + "whenSeen(end, seen => seen && fetch('data').then(r => r.text()).then(t => end.textContent = t))"
ROWS = " ".join(f"row{n}" for n in range(500))
WINDOW = (
    "const draw = () => { const first = Math.min(480, Math.floor(box.scrollTop / 30)); %s }; "
    "box.onscroll = draw; draw()"
)
EACH_ROW = "Array.from({length: 20}, (_, i) => first + i)"
BOX = "#box{height:400px;overflow:auto;position:relative} #list>*{height:30px}"
FADES = "section{opacity:0;transition:.4s} .in{opacity:1}"

CASES = {
    "observer": page(f"{GAP}<p id=end>…</p>{GAP}", FILL, data="arrived"),
    "inner-box": page(
        f"<main style='position:fixed;inset:0;overflow:auto'>{GAP}<p id=end>…</p></main>", FILL, data="arrived"
    ),
    "sideways": page(
        "<div style='display:flex;height:200px;overflow:auto'><img style='flex:0 0 5000px'><p id=end>…</p></div>",
        FILL,
        data="arrived",
    ),
    "in-a-frame": page(
        "<iframe src=in></iframe>", data="arrived", **{"in": html(f"{GAP}<p id=end>…</p>", script=FILL)}
    ),
    "debounced": page(
        f"{GAP}<p id=end>…</p>",
        (
            "let id; onscroll = () => { clearTimeout(id); id = setTimeout(() => "
            "scrollY > 999 && (end.textContent = 'arrived'), 250) }"
        ),
    ),
    "polled": page(f"{GAP}<p id=end>…</p>", "setInterval(() => scrollY > 999 && (end.textContent = 'arrived'), 250)"),
    "feed": page(
        "<div id=list></div><p id=end>",
        WHEN_SEEN + "let n = 0; whenSeen(end, async seen => { if (seen && n < 4)"
        "list.innerHTML += `<p style='height:1500px'>${await (await fetch('data?n=' + ++n)).text()}` })",
        data=slowly(0.2, lambda request: web.Response(text="arrived" if request.query["n"] == "4" else "more")),
    ),
    "feed-on-a-timer": page(
        "<div id=list></div><p id=end>",
        WHEN_SEEN + "let n = 0; whenSeen(end, seen => seen && n < 7 && setTimeout(() => "
        "list.innerHTML += `<p style='height:1500px'>${++n < 7 ? 'more' : 'arrived'}`, 1000))",
    ),
    "endless-feed": page(
        "<div id=list></div><p id=end>",
        WHEN_SEEN + "whenSeen(end, seen => seen && list.insertAdjacentHTML('beforeend', '<p style=height:900px>x'))",
    ),
    "fades-out-again": page(
        f"{GAP}<section id=s>arrived</section>{GAP}",
        WHEN_SEEN + "whenSeen(s, seen => s.classList.toggle('in', seen))",
        FADES,
    ),
    "fades-by-its-parent": page(
        f"{GAP}<div id=s><section>arrived</section></div>{GAP}",
        "onscroll = () => s.dataset.on = Math.abs(s.getBoundingClientRect().top - 400) < 400",
        FADES + "[data-on=true] section{opacity:1}",
    ),
    "back-to-top": page(
        f"<a id=up style='position:fixed;bottom:-50px;opacity:0'>up</a>top{GAP}",
        "onscroll = () => Object.assign(up.style, scrollY ? {opacity: 1, bottom: 0} : {opacity: 0, bottom: '-50px'})",
    ),
    "slides": page(
        f"{GAP}<div style='display:grid'><section id=s>first</section><section id=t>second</section></div>{GAP}",
        "onscroll = () => { s.className = scrollY ? 'in' : ''; t.className = scrollY ? '' : 'in' }",
        "section{grid-area:1/1;opacity:0} .in{opacity:1}",
    ),
    "rows-placed": page(
        "<div id=box><div id=list style='height:15000px'></div></div>",
        WINDOW
        % (
            f"list.innerHTML = {EACH_ROW}.map(n => "
            f"`<div style='position:absolute;top:${{n * 30}}px'>row${{n}}</div>`).join('')"
        ),
        BOX,
    ),
    "rows-padded": page(
        "<div id=box><div id=list></div></div><hr><hr>",
        WINDOW
        % (
            f"list.style.padding = `${{first * 30}}px 0 ${{(480 - first) * 30}}px`; "
            f"list.innerHTML = {EACH_ROW}.map(n => `<div>row${{n}}</div>`).join('')"
        ),
        BOX,
    ),
    "rows-reused": page(
        f"<div id=box><div style='height:15000px'><div id=list>{'<div><b>x</b></div>' * 20}</div></div></div>",
        WINDOW
        % (
            "list.style.transform = `translateY(${first * 30}px)`; [...list.children].forEach((row, i) => "
            "row.firstChild.firstChild.data = 'row' + (first + i))"
        ),
        BOX,
    ),
    "box-in-a-box": page(
        f"<main style='height:500px;overflow:auto'>top{GAP}<div style='height:99px;overflow:auto'>{GAP}</div></main>",
        "onscroll = () => {}",
    ),
    "never-shown": page("<div hidden><img data-src=a.png class=lazyload></div>", a_png=RED),
}


@pytest.fixture(scope="module")
def site():
    with serving(mount(CASES)) as server:
        yield server


@pytest.fixture(scope="module")
def mirror(site, tmp_path_factory):
    return Mirror(kage_py.clone(site.url, out=tmp_path_factory.mktemp("out"), scroll=True, render_timeout="90s"))


def read(browser, mirror, name):
    with viewing(browser, mirror.file(f"/{name}/").as_uri()) as view:
        return view.text


@pytest.mark.parametrize(
    "name", ["observer", "inner-box", "sideways", "in-a-frame", "debounced", "polled", "feed", "feed-on-a-timer"]
)
def test_late_content_is_saved(browser, mirror, name):
    assert "arrived" in read(browser, mirror, name)


@pytest.mark.parametrize("name", ["fades-out-again", "fades-by-its-parent"])
def test_sections_stay_visible(browser, mirror, name):
    assert read(browser, mirror, name) == "arrived"


def test_the_page_is_saved_as_it_is_at_the_top(browser, mirror):
    assert read(browser, mirror, "back-to-top") == "top"
    assert read(browser, mirror, "slides") == "second"
    assert "scroll-initial-target" not in mirror.text("/box-in-a-box/")


@pytest.mark.parametrize("name", ["rows-placed", "rows-padded", "rows-reused"])
def test_recycled_rows_are_all_there_and_in_place(browser, mirror, name):
    with viewing(browser, mirror.file(f"/{name}/").as_uri()) as view:
        assert view.text == ROWS
        assert view.page.evaluate("[box.scrollHeight, list.lastChild.offsetTop]") == [15000, 14970]


def test_an_endless_feed_is_cut_and_reported(site, mirror):
    warnings = [(problem.url, problem.reason) for problem in mirror.result.warnings]
    assert warnings == [(f"{site.url}/endless-feed/", "scrolling stopped before the end of the page")]


def test_a_picture_that_was_never_shown_is_saved(browser, mirror):
    with viewing(browser, mirror.file("/never-shown/").as_uri()) as view:
        assert view.page.evaluate("document.images[0].naturalWidth") == 80
