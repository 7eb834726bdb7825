"""robots.txt and sitemaps: how they are read, and what they do to a crawl."""

import gzip
import time
from itertools import pairwise

import pytest

import kage_py
from kage_py.policy.robots import Robots, read_sitemap
from tests.support.crawling import chain
from tests.support.server import html, links, png, redirect, reply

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
RULES = "User-agent: *\nDisallow: /\n\nUser-agent: Kage/1.0\nDisallow: /no\nAllow: /no/yes\nDisallow: /*.pdf$\n"


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("text", SITEMAPS, ids=["text", "xml"])
def test_a_sitemap_means_the_same_however_it_was_saved(text, way):
    listed = read_sitemap(SAVED[way](text), "http://h/sitemap")
    assert [each.url for each in listed] == ["http://h/%C3%A9", "http://h/b?x=1&y=2"]


@pytest.mark.parametrize("way", SAVED)
def test_robots_means_the_same_however_it_was_saved(way):
    robots = Robots(
        SAVED[way]("USER-AGENT: KAGE\nDISALLOW: /No\nallow: /No/é\nCRAWL-DELAY: 2\nSITEMAP: http://h/Map\n")
    )
    assert [robots.allows(f"http://h/{path}") for path in ("No", "no", "No/%C3%A9")] == [False, True, True]
    assert (robots.delay, robots.sitemaps) == (2, ["http://h/Map"])


@pytest.mark.parametrize(
    "robots",
    [
        RULES.encode(),
        RULES.replace("\n", "\r\n").encode("utf-8-sig"),
        RULES.replace("\n", "\r").encode(),
        RULES.encode("utf-16"),
        RULES.lower().replace(": ", ":\t").replace("\n", " # why\n").encode(),
        b"User-agent: ka\nDisallow: /a\n" + RULES.encode(),
    ],
)
def test_robots_governs_pages_and_files_but_not_assets(serve, clone, robots):
    home = links("/a", "/no", "/no/yes", "/f.pdf", "/via") + '<img src="/no/a.png">'
    routes = {"/robots.txt": robots, "/": home, "/via": redirect("/no/target"), "/no/a.png": png("red"), "*": html()}
    server = serve(routes)
    mirror = clone(server.url)
    assert (mirror.saved(), mirror.saved("asset")) == (["/", "/a", "/no/yes"], ["/no/a.png"])
    assert not {"/no", "/f.pdf", "/no/target"} & set(server.paths)
    assert server.paths.count("/robots.txt") == 1


@pytest.mark.parametrize(
    "robots", [reply(status=403), html("Not here"), "User-agent: *\nDisallow: /\nUser-agent: kage"]
)
def test_robots_that_forbids_us_nothing(serve, clone, robots):
    assert clone(serve(chain(2) | {"/robots.txt": robots}).url).saved() == ["/", "/1"]


def test_robots_that_fails_forbids_all_until_it_is_ignored(serve, clone):
    server = serve(chain(2) | {"/robots.txt": reply(status=503)})
    with pytest.raises(kage_py.SeedError, match=r"503.*--no-robots"):
        clone(server.url, retries=0)
    assert clone(server.url, retries=0, no_robots=True).saved() == ["/", "/1"]


@pytest.mark.slow
@pytest.mark.parametrize(("declared", "option"), [("0.2", None), ("9999", "200ms")])
def test_pages_are_kept_apart_by_the_crawl_delay(serve, clone, declared, option):
    moments = []

    def page(request):
        moments.append(time.monotonic())
        return reply(links("/a", "/b", "/c"))(request)

    server = serve({"/robots.txt": f"User-agent: *\nCrawl-delay: {declared}", "*": page})
    clone(server.url, crawl_delay=option, no_sitemap=True)
    assert len(list(pairwise(moments))) == 3
    assert moments[-1] - moments[0] > 0.4  # a lower bound with slack, which no slow machine breaks


def test_sitemaps_in_every_form(serve, clone):
    server = serve({})

    def urlset(path, pattern="{}"):
        return f"<urlset><url><loc>\n {pattern.format(server.url + path)} </loc></url></urlset>"

    maps = {
        "/cdata.xml": urlset("/cdata?a=1&b=2", "<![CDATA[{}]]>"),
        "/bom.xml": ('<?xml version="1.0"?>' + urlset("/bom?a=1&amp;b=2")).encode("utf-8-sig"),
        "/wide.xml": urlset("/wide").encode("utf-16"),
        "/bare.xml": urlset("/bare?a=1&b=2"),
        "/list.txt": "{origin}/text\r\n\r\n{other}/foreign\r\n",
        "/wide.txt": f"{server.url}/wide-text".encode("utf-16"),
        "/packed.xml.gz": gzip.compress(urlset("/packed").encode()),
        "/transit.xml.gz": reply(gzip.compress(urlset("/transit").encode()), "text/xml", Content_Encoding="gzip"),
        "/broken.xml.gz": b"\x1f\x8bjunk",
    }
    index = "".join(f"<sitemap><loc>{{origin}}{path}</loc></sitemap>" for path in (*maps, "/index.xml"))
    server.routes = maps | {"/index.xml": f"<sitemapindex>{index}</sitemapindex>", "*": html()}
    server.routes |= {"/robots.txt": "sitemap: {origin}/index.xml", "/sitemap.xml": urlset("/guessed")}
    mirror = clone(server.url)
    queries = [f"/{name}?a=1&b=2" for name in ("bare", "bom", "cdata")]
    assert mirror.saved() == ["/", *queries, "/guessed", "/packed", "/text", "/transit", "/wide", "/wide-text"]
    assert [problem.url for problem in mirror.result.warnings] == [server.url + "/broken.xml.gz"]
