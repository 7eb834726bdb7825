"""Recorded controls show, step by step, what the live ones show in the same browser."""

import pytest
from selenium.webdriver import Keys

from tests.browsers.copies import FORMS, copying
from tests.browsers.readers import Reader, eventually, settled
from tests.render import test_disclosures as disclosures
from tests.render import test_widgets as widgets
from tests.support.server import html, links, png, reply

pytestmark = pytest.mark.browser


def clicks(*targets):
    return [(Reader.click, target) for target in targets]


def keys(*names):
    return [(Reader.type, key) for key in names]


STEPS = {
    "/tabs": clicks("Core", "Two", "Peel", "Three", "Two", "deep"),
    "/free": clicks("css=#b", "css=#c", "css=#b"),
    "/exclusive-open": clicks("css=#b", "css=#c", "css=#a", "css=#a"),
    "/menu": clicks("Menu") + keys(Keys.ESCAPE),
    "/component": clicks("Fold", "Fold"),
    "/lazy": clicks("Arrow", "Title"),
    "/more": clicks("Read more", "Less"),
    "/modal": clicks("Terms", "Shut"),
    "/dialog": clicks("Open", "Shut", "Open") + keys(Keys.ESCAPE) + clicks("Open"),
    "/switch": clicks("css=input", "css=input"),
    "/thumbs": clicks("css=[alt=blue]", "css=[alt=green]"),
    "/carousel": clicks("Next", "Next", "Next", "Previous", "css=#dots > :nth-child(2)"),
    "/pager": clicks("2", "→", "←"),
    "/deck": keys(Keys.RIGHT, Keys.RIGHT),
    "/hover": [(Reader.point_at, "Shop"), (Reader.point_at, "elsewhere")],
    "/popup": clicks("No thanks"),
    "/links": clicks("Row"),
    "/checkbox": clicks("Menu", "Menu"),
}
ROUTES = {path: (disclosures.ROUTES | widgets.PAGES)[path] for path in STEPS} | {
    "/carousel": widgets.PAGES["/carousel"].replace("setInterval", "void"),  # or it would turn between the steps
    "/component": disclosures.ROUTES["/component"].replace("'closed'", "'open'"),  # or the live one could not be read
    "/panel": disclosures.PANEL.replace("alert(1)", ""),
    "/pear.png": png("green"),
    "/hidden": html("found"),
    "/lazy.js": reply("export default 'limes'", "text/javascript"),
    "/rows": widgets.rows,
}
# Text alone would miss a slide that has moved, and a picture that has changed.
_ON_SCREEN = """[document.querySelector('#track') && document.elementFromPoint(100, 60).textContent,
  [...document.images].map(each => each.naturalWidth)]"""


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    with copying(widgets.OTHERS | ROUTES | {"/": links(*STEPS)}, tmp_path_factory.mktemp("controls")) as copies:
        yield copies


@pytest.mark.parametrize("path", STEPS)
def test_control(reader, copies, path):
    def look():
        colour = path == "/thumbs" and reader.picture().getpixel((40, 40))
        return reader.text(), reader.value(_ON_SCREEN), colour

    reader.open(copies.site.url + path)
    eventually(reader.text)
    live = [settled(look)]
    for act, target in STEPS[path]:
        act(reader, target)
        assert eventually(look, lambda seen: seen != live[-1]) != live[-1], f"{target} does nothing on the live page"
        live.append(settled(look))
    for form in FORMS:
        with copies.reading(reader, form, path):
            assert eventually(look, live[0].__eq__) == live[0], form
            for (act, target), expected in zip(STEPS[path], live[1:], strict=True):
                act(reader, target)
                assert eventually(look, expected.__eq__) == expected, f"{form}, after {target}"
