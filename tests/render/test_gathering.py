"""What is drawn only in view, or scrolls only by script, can be reached in a default copy with the wheel alone."""

import pytest
from playwright.sync_api import expect

import kage_py
from tests.render.fidelity.case import mount, page
from tests.render.test_scroll import WHEN_SEEN
from tests.support.mirror import Mirror, tree
from tests.support.server import serving
from tests.support.viewer import viewing

pytestmark = pytest.mark.browser

ROWS = [f"row{n}" for n in range(40)]
PARAGRAPHS = "".join(f"<p>{row}</p>" for row in ROWS)
CSS = "body{margin:0} p{margin:0;height:50px} #box{height:400px;width:600px;overflow:auto;position:relative}"
CLIPPED = CSS + "#box{overflow:hidden}"
FIXED = CSS + "#frame{position:fixed;inset:0;overflow:hidden}"
FRAMED = f"<div id=frame><div id=all>{PARAGRAPHS}</div></div>"
SOME = "const some = (first, n, f) => Array.from({length: n}, (_, i) => f(first + i)).join('');"
WHEEL = "let y = 0; const turn = (e, most) => y = Math.max(0, Math.min(most, y + e.deltaY));"

CASES = {
    "pinned-header": page(
        "<div id=box><div id=list style='height:2050px'></div></div>",
        SOME
        + """const at = (y, text) => `<p style="position:absolute;top:${y}px">${text}</p>`;
        (box.onscroll = () => list.innerHTML = at(box.scrollTop, 'head')
            + some(Math.min(31, Math.floor(box.scrollTop / 50)), 9, n => at(n * 50 + 50, 'row' + n)))()""",
        CSS,
    ),
    "rows-of-the-page": page(
        "<div id=list></div>",
        SOME
        + """(onscroll = () => { const first = Math.min(22, Math.floor(scrollY / 50));
            list.style.padding = `${first * 50}px 0 ${(22 - first) * 50}px`;
            list.innerHTML = some(first, 18, n => `<p>row${n}</p>`) })()""",
        CSS + "*{overflow-anchor:none}",
    ),
    "viewer": page(
        "<div id=box></div>",
        SOME
        + WHEEL
        + """const draw = () => box.innerHTML =
            some(Math.floor(y / 50), 12, n => `<p>${n % 2 ? '' : 'row' + n / 2}</p>`);
        box.addEventListener('wheel', e => draw(turn(e, 3400))); draw()""",
        CLIPPED + "#box{height:600px}",
    ),
    "emptied-posts": page(
        "<p></p>" * 40,
        WHEN_SEEN
        + "document.querySelectorAll('p').forEach((p, n) => whenSeen(p, on => p.innerHTML = on ? 'row' + n : ''))",
        CSS,
    ),
    "grows-upwards": page(
        "<div id=box style='overflow-anchor:none'><hr id=edge></div>",
        SOME
        + WHEN_SEEN
        + """let n = 40; const older = () => {
            edge.insertAdjacentHTML('afterend', some(n -= 10, 10, n => `<p>row${n}</p>`)); box.scrollTop += 500 };
        older(); whenSeen(edge, seen => seen && n && older())""",
        CSS,
    ),
    "scripted-scrollbar": page(
        f"<div id=box>{PARAGRAPHS}</div>", "box.onwheel = e => box.scrollTop += e.deltaY", CLIPPED
    ),
    "moved-by-wheel": page(
        FRAMED, WHEEL + "onwheel = e => all.style.transform = `translateY(${-turn(e, 1200)}px)`", FIXED
    ),
    "follows-the-page": page(
        FRAMED,
        "document.body.style.height = '2000px'; onscroll = () => all.style.transform = `translateY(${-scrollY}px)`",
        FIXED,
    ),
    "stacked-sections": page(
        "<main>" + "".join(f"<section><p>{'</p><p>'.join(ROWS[n : n + 10])}</section>" for n in (0, 10, 20, 30)),
        """let n = 0, last = 0; const all = document.querySelectorAll('section');
        const show = () => all.forEach((each, i) => each.className = i == n ? 'on' : ''); show();
        onwheel = e => { if (Date.now() - last < 800) return;
            last = Date.now(); n = Math.max(0, Math.min(3, n + Math.sign(e.deltaY))); show() }""",
        CSS + "html,body,main{height:100%;overflow:hidden} section{position:absolute;inset:0;visibility:hidden}"
        ".on{visibility:visible} section:not(.on) p{opacity:0}",
    ),
}
COLUMNS = page(
    "<div style='width:600px'><div id=box role=grid><div id=list style='width:4000px;height:99px'></div></div></div>",
    SOME
    + """const draw = () => list.innerHTML = some(Math.floor(box.scrollLeft / 100), box.clientWidth / 100,
        n => `<p style="position:absolute;left:${n * 100}px">row${n}</p>`);
    box.onscroll = draw; new ResizeObserver(draw).observe(box)""",
    CSS,
)
CLAMPED = page(
    f"<div id=root><div id=box>{PARAGRAPHS}</div></div>", "root.addEventListener('wheel', () => {})", CLIPPED
)
ON_SCREEN = """() => [...document.querySelectorAll('p')].filter(p => {
    const {x, y} = p.getBoundingClientRect(); return document.elementFromPoint(x + 5, y + 10) == p
}).map(p => p.textContent)"""


@pytest.fixture(scope="module")
def site():
    with serving(mount(CASES | {"columns": COLUMNS, "clamped": CLAMPED})) as server:
        yield server


@pytest.fixture(scope="module")
def mirror(site, tmp_path_factory):
    return Mirror(kage_py.clone(site.url, out=tmp_path_factory.mktemp("out"), render_timeout="90s"))


def wheel_to(view, text, by):
    """Turn the wheel over the content, and wait until `text` is on the screen."""
    view.page.mouse.move(200, 200)
    view.page.mouse.wheel(*by)
    expect(view.page.get_by_text(text)).to_be_in_viewport(ratio=0.9)
    assert text in view.page.evaluate(ON_SCREEN)


@pytest.mark.parametrize("name", CASES)
def test_every_row_is_there_once_and_the_wheel_reaches_the_last(browser, mirror, name):
    with viewing(browser, mirror.file(f"/{name}/").as_uri()) as view:
        assert view.text.removeprefix("head ").split() == ROWS
        wheel_to(view, "row39", (0, 9000))


def test_empty_lines_are_kept(mirror):
    assert mirror.text("/viewer/").count("<p></p>") == 40


def test_a_list_that_grew_upwards_opens_at_its_end(browser, mirror):
    with viewing(browser, mirror.file("/grows-upwards/").as_uri()) as view:
        assert "row39" in view.page.evaluate(ON_SCREEN)


def test_every_column_is_reached_sideways(browser, mirror):
    with viewing(browser, mirror.file("/columns/").as_uri()) as view:
        assert view.text.split() == ROWS
        wheel_to(view, "row39", (9000, 0))


def test_a_box_that_the_wheel_does_not_move_stays_clipped(browser, mirror):
    with viewing(browser, mirror.file("/clamped/").as_uri()) as view:
        assert view.page.evaluate("getComputedStyle(box).overflowY") == "hidden"


def test_gathered_pages_repeat_without_warnings(site, mirror, clone):
    assert not mirror.result.warnings
    assert tree(clone(site.url, render_timeout="90s").folder) == tree(mirror.folder)
