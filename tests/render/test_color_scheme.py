"""Which theme a copy shows to a reader whose system is light or dark."""

import pytest

import kage_py
from tests.support.mirror import Mirror
from tests.support.server import html, serving
from tests.support.viewer import viewing

pytestmark = pytest.mark.browser

HEAD = """<meta name=color-scheme content="light dark">
<style>@media (prefers-color-scheme: dark){#a{display:none}}</style>
<style media="(prefers-color-scheme:light)">#b{display:none}</style>"""
BODY = "<p id=a>light</p><p id=b>dark</p>"
CHOOSES = "document.body.append(matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light')"
TEXT_COLOURS = {"light": "rgb(0, 0, 0)", "dark": "rgb(255, 255, 255)"}


@pytest.mark.parametrize(
    ("script", "options", "system", "shown"),
    [
        ("", {}, "dark", "dark"),
        (CHOOSES, {}, "dark", "light"),
        (CHOOSES, {"color_scheme": "dark"}, "light", "dark"),
        ("", {"color_scheme": "dark", "render": "never"}, "light", "dark"),
    ],
    ids=["css-follows-the-reader", "script-pins", "option", "option-without-browser"],
)
def test_the_whole_page_has_one_theme(browser, tmp_path, script, options, system, shown):
    with serving({"/": html(BODY, HEAD, script)}) as site:
        mirror = Mirror(kage_py.clone(site.url, out=tmp_path, **options))
    with viewing(browser, mirror.file("/").as_uri(), color_scheme=system) as view:
        assert set(view.text.split()) == {shown}
        assert view.page.evaluate("getComputedStyle(document.body).color") == TEXT_COLOURS[shown]
