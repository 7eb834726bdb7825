"""robots.txt and sitemaps mean the same however an editor saved them."""

import pytest

from kage_py.policy.robots import Robots
from kage_py.policy.sitemaps import read_sitemap

SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank-lines": lambda text: ("\n \n" + text.replace("\n", " \t\n\n")).encode(),
    "utf-16": lambda text: ("\r\n" + text.replace("\n", "\r\n")).encode("utf-16"),
}
SITEMAPS = [
    "http://h/é\nHTTP://H/b?x=1&y=2\n",
    '<?xml version="1.0" encoding="UTF-8"?>\n<urlset>\n<url><loc>http://h/é</loc></url>\n'
    "<URL><LOC>\nHTTP://H/b?x=1&amp;y=2\n</LOC></URL>\n</urlset>",
]


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("text", SITEMAPS, ids=["text", "xml"])
def test_sitemaps(text, way):
    listed = read_sitemap(SAVED[way](text), "http://h/sitemap")
    assert [each.url for each in listed] == ["http://h/%C3%A9", "http://h/b?x=1&y=2"]


@pytest.mark.parametrize("way", SAVED)
def test_robots(way):
    robots = Robots(
        SAVED[way]("USER-AGENT: KAGE\nDISALLOW: /No\nallow: /No/é\nCRAWL-DELAY: 2\nSITEMAP: http://h/Map\n")
    )
    assert [robots.allows(f"http://h/{path}") for path in ("No", "no", "No/%C3%A9")] == [False, True, True]
    assert (robots.delay, robots.sitemaps) == (2, ["http://h/Map"])
