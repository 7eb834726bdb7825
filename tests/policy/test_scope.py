"""Filters, limits, robots.txt and sitemaps."""

import gzip
import time
from itertools import pairwise

import pytest

import kage_py
from tests.support.crawling import chain, hrefs
from tests.support.server import html, links, png, redirect, reply

DOCS = ["/docs", "/docs.html", "/docs/old", "/docs/old/x", "/docs/older", "/docsify", "/blog/x", "/shop"]


def test_filters_match_whole_segments(serve, clone):
    server = serve({"/": links(*DOCS), "*": html('<img src="/docs/old/a.png">'), "/docs/old/a.png": png("red")})
    mirror = clone(server.url, scope_prefix=["/docs", "blog/"], exclude="/docs/old", no_sitemap=True)
    assert mirror.saved() == ["/", "/blog/", "/blog/x", "/docs", "/docs.html", "/docs/older"]
    assert mirror.saved("asset") == ["/docs/old/a.png"]
    assert mirror.result.skipped == {"matches --exclude": 2, "outside --scope-prefix": 2}
    assert server.url + "/docsify" in hrefs(mirror, "/")


def test_the_seed_passes_the_filters(serve, clone):
    server = serve({"/old/a": redirect("/old/a/"), "/old/a/": links("/old/b", "/new"), "*": html()})
    assert clone(server.url + "/old/a", exclude="/old").saved() == ["/new", "/old/a/"]


@pytest.mark.parametrize(
    ("options", "pages"),
    [
        ({"max_depth": 1}, ["/", "/1", "/listed"]),
        ({"max_depth": 2}, ["/", "/1", "/2", "/behind", "/listed"]),
        ({"max_depth": 0, "max_pages": 0, "no_sitemap": True}, ["/", "/1", "/2", "/3"]),
        ({"max_pages": 3}, ["/", "/1", "/listed"]),
        ({"no_follow": True}, ["/"]),
    ],
)
def test_limits(serve, clone, options, pages):
    server = serve(chain(4) | {"/sitemap.xml": "{origin}/listed", "/listed": links("/behind"), "/behind": html()})
    mirror = clone(server.url, **options)
    assert (mirror.saved(), mirror.result.pages, mirror.result.exit_code) == (pages, len(pages), 0)


def test_only_saved_pages_count_towards_the_limit(serve, clone):
    routes = {"/moved": redirect("/"), "/f.pdf": b"%PDF", "/d/": html("D"), "/d/index.html": html("D"), "*": html()}
    server = serve(routes | {"/": links("/gone", "/moved", "/f.pdf", "/d/", "/d/index.html", "/a", "/b")})
    server.routes["/gone"] = reply(status=404)
    assert clone(server.url, max_pages=3).saved() == ["/", "/a", "/d/"]


RULES = "User-agent: *\nDisallow: /\n\nUser-agent: Kage/1.0\nDisallow: /no\nAllow: /no/yes\nDisallow: /*.pdf$\n"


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
