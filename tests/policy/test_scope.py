"""--scope-prefix, --exclude, and the limits on pages and depth."""

import pytest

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
