"""Placeholders give way to the real picture and trackers go. Ordinary pictures stay as they are."""

import io
from base64 import b64encode

import pytest
from PIL import Image
from selectolax.lexbor import LexborHTMLParser

import kage_py
from tests.render.fidelity.case import BLUE, GAP, RED
from tests.support.mirror import Mirror
from tests.support.server import html, png, reply, serving


def clear(size):
    data = io.BytesIO()
    Image.new("RGBA", size).save(data, "PNG")
    return data.getvalue()


# The site serves real.png in blue, the stand-ins below, and any other picture in red.
FILES = {"/real.png": BLUE, "/dot.gif": clear((1, 1)), "/glass.png": clear((80, 60)), "/spin.gif": png("grey", (9, 9))}
FILES["*"] = reply(RED, "image/png")
INLINE = f"data:image/png;base64,{b64encode(RED).decode()}"
LOADER = """const watch = new IntersectionObserver(all => all.forEach(({isIntersecting, target}) => {
  if (isIntersecting) target.src = target.dataset.src.replace('{name}', 'real') }));
document.querySelectorAll('[data-load]').forEach(each => watch.observe(each))"""

ORDINARY = [
    *(
        f'src="{name}" data-src="real.png"'
        for name in ("blanket.jpg", "loading-dock.png", "lazy-susan.png", "pixel.jpg", "transparent/case.png")
    ),
    'name="images" src="wheel-spacer.png" data-original="real.png"',
    'src="boat.png" data-srcset="real.png"',
    'src="boat.png?w=640" width="0" height="0" style="width:100%;height:auto"',
    'src="boat.png?v=2" width="1" height="1" class="square"',
]
ORDINARY_IF_MEASURED = [
    'src="blank.png" data-src="real.png"',
    'src="boat.png" class="lazy" data-original="real.png"',
    f'src="{INLINE}" data-src="real.png"',
    'src="boat.png?v=3" width="1" height="1"',
]
WAITING = [
    'data-src="real.png"',
    'src="" data-lazy-src="real.png"',
    'src="data:image/svg+xml,<svg xmlns=\'http://www.w3.org/2000/svg\'/>" data-src="real.png"',
    'src="spin.gif" class="lazyload" data-src="real.png" hidden',
]
WAITING_IF_MEASURED = [
    'src="dot.gif" data-src="real.png"',
    'src="glass.png" data-src="real.png"',
    'src="preview.png" data-src="{name}.png" data-load',
]
TRACKER = '<img src="{other}/dot.gif?t=1" width="1" height="1">'
FALLBACKS = [
    '<noscript><img src="boat.png"></noscript>',
    '<noscript><img src="{other}/boat.jpg"></noscript>',
    '<noscript><img src="boat.png" style="border:none;overflow:hidden"></noscript>',
    '<img class="lazy" data-src="boat.png"><noscript><img src="boat.png"></noscript>',
]
HIDDEN_FALLBACKS = """<noscript><img src="{other}/t.gif"><img src="{other}/t?id=1" height="1" width="1" alt="">
<iframe src="{other}/t.html" style="display:none"></iframe></noscript>"""


def pictures(cases):
    return "".join(f"<img {case}>" for case in cases)


def shown(mirror, address):
    """The bytes of each picture of a page."""
    file = mirror.file(address)
    images = LexborHTMLParser(file.read_text("utf-8")).css("img")
    sources = [each.attrs.sget("srcset") or each.attrs.sget("src") for each in images]
    return [RED if each == INLINE else each and (file.parent / each).read_bytes() for each in sources]


def reasons(mirror):
    return sorted((each.url.rpartition("/")[2], each.reason) for each in mirror.result.altered)


@pytest.fixture(scope="module")
def site():
    ordinary = pictures(ORDINARY + ORDINARY_IF_MEASURED)
    pages = {
        "/ordinary": html(ordinary, script=LOADER),
        "/ordinary-far-down": html(GAP + ordinary, script=LOADER),
        "/ordinary-without-scripts": html(ordinary),
        "/template": html(GAP + '<img data-src="{name}.png" data-load width="80">', script=LOADER),
        "/waiting": html(GAP + pictures(WAITING + WAITING_IF_MEASURED), script=LOADER),
        "/tracker": html(TRACKER),
    }
    with serving(FILES | pages) as server:
        yield [server.url + path for path in pages]


@pytest.fixture(scope="module")
def mirror(site, tmp_path_factory):
    return Mirror(kage_py.clone(site, out=tmp_path_factory.mktemp("out"), no_sitemap=True))


@pytest.mark.browser
@pytest.mark.parametrize("address", ["/ordinary", "/ordinary-far-down", "/ordinary-without-scripts"])
def test_ordinary_pictures_stay(mirror, address):
    cases = ORDINARY + ORDINARY_IF_MEASURED
    assert [case for case, data in zip(cases, shown(mirror, address), strict=True) if data != RED] == []


@pytest.mark.browser
def test_placeholders_give_way(mirror):
    cases = WAITING + WAITING_IF_MEASURED
    assert [case for case, data in zip(cases, shown(mirror, "/waiting"), strict=True) if data != BLUE] == []
    assert shown(mirror, "/template") == [BLUE]
    assert "data-kage" not in mirror.text("/waiting")


@pytest.mark.browser
def test_a_tracker_goes_and_guesses_are_reported(mirror):
    assert shown(mirror, "/tracker") == [""]
    assert reasons(mirror) == [
        ("tracker", "a tracking pixel was left out; --verbatim keeps it"),
        ("waiting", "a picture out of sight gave way to its data-src; --verbatim keeps it"),
    ]


@pytest.mark.browser
def test_verbatim(site, clone):
    mirror = clone(site[-2:], verbatim=True, no_sitemap=True)
    assert shown(mirror, "/tracker") == [FILES["/dot.gif"]]
    assert FILES["/spin.gif"] in shown(mirror, "/waiting")
    assert reasons(mirror) == []


def test_without_a_browser_the_markup_decides(serve, clone):
    pages = {
        "/ordinary": html(pictures(ORDINARY) + "".join(FALLBACKS)),
        "/frame": html('<noscript><iframe src="/map.html" width="300"></iframe></noscript>'),
        "/waiting": html(pictures([*WAITING, 'src="/img/blank.gif" data-src="real.png"'])),
        "/tracker": html(TRACKER + HIDDEN_FALLBACKS),
    }
    server = serve(FILES | pages | {"/map.html": "Map"})
    mirror = clone([server.url + path for path in pages], render="never", no_sitemap=True)
    assert shown(mirror, "/ordinary") == [RED] * len(ORDINARY + FALLBACKS)
    assert shown(mirror, "/waiting") == [BLUE] * (len(WAITING) + 1)
    assert "Map" in mirror.text("/map.html")
    assert [hit.path for hit in server.hits if hit.host in server.other] == ["/boat.jpg"]
    assert [(page, reason.partition("; ")[2]) for page, reason in reasons(mirror)] == [
        ("tracker", "--render auto measures it"),
        ("waiting", "--render auto measures it"),
    ]
