"""What a default clone does for a page that waits for a reader, and what it leaves alone."""

import pytest

import kage_py
from tests.render.fidelity.case import GAP, RED, mount, page
from tests.render.test_scroll import CASES as SCROLLED
from tests.render.test_scroll import WHEN_SEEN, read
from tests.support.mirror import Mirror, kage, tree
from tests.support.server import serving

pytestmark = pytest.mark.browser

HELD = """let moves = 0;
    const start = () => { if (++moves == 2) fetch('data').then(r => r.text()).then(t => o.append(t)) };
    for (const type of ['mousemove', 'keydown']) addEventListener(type, start)"""
WAITING = {
    **{name: SCROLLED[name] for name in ("observer", "inner-box", "fades-out-again")},
    "held-scripts": page("<p id=o>", HELD, data="arrived"),
    "by-handler": page(
        f"{GAP}<p id=o style='opacity:0'>has arrived</p>{GAP}",
        "addEventListener('scroll', () => scrollY > 1200 && (o.style.opacity = 1))",
    ),
    "short-feed": page(
        f"{GAP}<div id=o></div>",
        """let n = 0; const more = () => n < 6 && scrollY + innerHeight > document.body.scrollHeight - 99
            && o.insertAdjacentHTML('beforeend', `<p style="height:900px">${++n < 6 ? 'more' : 'arrived'}`);
        addEventListener('scroll', more); more()""",
    ),
    "feed-that-measures-late": page(
        "<ul id=o>" + "<li style='height:300px'>post" * 6 + "</ul>",
        "onscroll = () => scrollY + innerHeight > document.body.offsetHeight - 99 && o.append('arrived')",
    ),
    "at-the-fold": page(
        f"<div style='height:740px'></div><p id=o style='opacity:0'>has arrived</p>{GAP}",
        "onscroll = () => o.style.opacity = Number(scrollY > 100)",
    ),
    "counter-on-a-shared-loop": page(
        f"{GAP}<h2 id=o>0</h2>",
        WHEN_SEEN
        + """let since; whenSeen(o, seen => seen && (since ??= performance.now()));
        const tick = now => { if (since && o.textContent != 'arrived')
            o.textContent = now - since > 2500 ? 'arrived' : Math.round(now - since); requestAnimationFrame(tick) };
        tick()""",
    ),
    "counter": page(f"{GAP}<h2 id=o>0</h2>", WHEN_SEEN + "whenSeen(o, seen => seen && (o.textContent = 'arrived'))"),
    "lazy-picture": page(
        f"{GAP * 4}<img loading=lazy src=a.png width=80 height=60 style='opacity:0' onload='this.after(`arrived`)'>",
        a_png=RED,
    ),
}
NOTE = "addEventListener('%s', () => o.textContent = 'touched');"
ORDINARY = {
    "scroll-listener": page(f"<p id=o>calm</p>{GAP}<p>The end", NOTE % "scroll"),
    "contents": page(
        f"<p id=o>calm</p>{GAP}<h2 id=h>Setup</h2>", NOTE % "scroll" + WHEN_SEEN + "whenSeen(h, () => {})"
    ),
    "prefetch": page(
        f"<p id=o>calm</p>{GAP}<a id=a href=#>on</a>", NOTE % "scroll" + WHEN_SEEN + "whenSeen(a, () => {})"
    ),
    "tooltip": page(f"<p id=o>calm</p>{GAP}<p style='position:absolute;opacity:0'>a long tip", NOTE % "scroll"),
    "cursor": page("<p id=o>calm</p>", NOTE % "mousemove"),
}


@pytest.fixture(scope="module")
def site():
    with serving(mount(WAITING | ORDINARY | {"endless-feed": SCROLLED["endless-feed"]})) as server:
        yield server


@pytest.fixture(scope="module")
def mirror(site, tmp_path_factory):
    return Mirror(kage_py.clone(site.url, out=tmp_path_factory.mktemp("out")))


@pytest.mark.parametrize("name", WAITING)
def test_a_page_that_waits_is_woken(browser, mirror, name):
    assert "arrived" in read(browser, mirror, name)


@pytest.mark.parametrize("name", ORDINARY)
def test_a_page_that_waits_for_nothing_is_left_alone(browser, mirror, name):
    assert read(browser, mirror, name).startswith("calm")


def test_a_feed_grows_only_a_little_and_says_so(site, mirror):
    warnings = [(problem.url, problem.reason) for problem in mirror.result.warnings]
    assert warnings == [(f"{site.url}/endless-feed/", "loads more as it is scrolled; --scroll goes on")]
    assert 2 < mirror.text("/endless-feed/").count("height:900px") < 16


def test_woken_pages_repeat(site, mirror, clone):
    assert tree(clone(site.url, workers=1).folder) == tree(mirror.folder)


def test_no_scroll_wakes_nothing_and_verify_tells(site, tmp_path):
    pages = [f"{site.url}/{name}/" for name in ("held-scripts", "observer")]
    assert kage("clone", *pages, "--no-follow", "--no-scroll", "-o", tmp_path).returncode == 0
    assert b"arrived" not in b"".join(tree(folder := next(tmp_path.glob("127*"))).values())
    assert kage_py.verify(folder, settle="0s").short == 2
