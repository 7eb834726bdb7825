"""The HTML reports read as they do in Chromium."""

import pytest

import kage_py
from tests.browsers.readers import HEIGHT, WIDTH, eventually
from tests.support.mirror import kage
from tests.support.server import html, links, png, serving
from tests.support.viewer import viewing

pytestmark = pytest.mark.browser

SITE = {"/": links("/a", "/b"), "/a": html("<h1>Apples are red</h1><img src=/i.png>"), "/b": html("Pears")}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    out = tmp_path_factory.mktemp("reports")
    with serving(SITE | {"/i.png": png("red")}) as site:
        old = kage_py.clone(site.url, out=out / "old").mirror
        site.routes |= {"/a": SITE["/a"].replace("red", "green and " + "long" * 60), "/i.png": png("green")}
        new = kage_py.clone(site.url, out=out / "new").mirror
        kage_py.verify(old, report=out / "verify.html")
    kage("diff", old, new, "--report", out / "diff.html")
    return out


@pytest.mark.parametrize("name", ["verify", "diff"])
def test_report(browser, reader, reports, name):
    url = (reports / f"{name}.html").as_uri()
    with viewing(browser, url, viewport={"width": WIDTH, "height": HEIGHT}) as chromium:
        words, pictures = chromium.text, chromium.page.locator("img").count()
    assert "green" in words
    reader.open(url)
    reader.picture().save(reports / f"{name}-{reader.name}.png")
    assert reader.text() == words
    assert reader.value("document.documentElement.scrollWidth <= innerWidth")
    reader.run("for (const each of document.images) each.loading = 'eager'")
    assert eventually(lambda: reader.value("[...document.images].filter(each => each.naturalWidth).length") == pictures)
