"""ETag and Last-Modified, and what the store keeps from one crawl to the next."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.mirror import tree
from tests.support.server import html, links, png, redirect, reply

THEN, NOW = "Mon, 01 Jan 2024 00:00:00 GMT", "Mon, 01 Jan 2024 00:00:01 GMT"


def unchanging(body, mime="text/html", **headers):
    """Answers 304 to any condition."""

    def answer(request):
        is_conditional = "If-None-Match" in request.headers or "If-Modified-Since" in request.headers
        return reply(body, mime, 304 if is_conditional else 200, **headers)(request)

    return answer


def exchanges(mirror):
    with closing(sqlite3.connect(mirror.result.report.with_name("store.sqlite"))) as database:
        rows = database.execute("SELECT url, status FROM exchanges WHERE status != 404 ORDER BY url, id").fetchall()
    return [("/" + url.split("/", 3)[3], status) for url, status in rows]


@pytest.mark.parametrize(
    ("headers", "condition"),
    [({"ETag": '"1"'}, ("If-None-Match", '"1"')), ({"Last_Modified": THEN, "Date": NOW}, ("If-Modified-Since", THEN))],
)
def test_what_has_not_changed_is_not_sent_again(serve, clone, headers, condition):
    routes = {"/": (links("/f.pdf") + '<img src="/p.png">',), "/p.png": (png("red"), "image/png")}
    routes["/f.pdf"] = (b"%PDF-", "application/pdf")
    server = serve({path: unchanging(*content, **headers) for path, content in routes.items()})
    before = tree(clone(server.url).folder)
    for _ in range(2):
        server.hits.clear()
        mirror = clone(server.url)
        assert sorted(hit.path for hit in server.hits if condition in hit.headers.items()) == sorted(routes)
        assert (tree(mirror.folder), exchanges(mirror)) == (before, [(path, 200) for path in sorted(routes)])


@pytest.mark.parametrize(
    ("headers", "options"),
    [
        ({"Last_Modified": THEN, "Date": THEN}, {}),
        ({"Last_Modified": THEN, "Date": THEN, "ETag": '"65920080-4e"'}, {}),
        ({"Last_Modified": "Thu, 01 Jan 1970 00:00:01 GMT"}, {}),
        ({"ETag": '"1"', "Cache_Control": "no-store"}, {}),
        ({"ETag": '"1"', "Set_Cookie": "a=1"}, {}),
        ({"ETag": '"1"', "Vary": "Cookie"}, {}),
        ({"ETag": '"1"'}, {"user_agent": "Phone/1"}),
        ({"ETag": '"1"'}, {"resolve": "other.test:80:127.0.0.1"}),
        ({"ETag": '"1"'}, {"force": True}),
    ],
)
def test_a_validator_that_may_mislead_is_not_used(serve, clone, headers, options):
    server = serve({"/": unchanging(html("Old"), **headers)})
    clone(server.url)
    server.routes["/"] = unchanging(html("New"), **headers)
    assert "New" in clone(server.url, **options).text("/")


@pytest.mark.parametrize("logins", [("", "ann:a@"), ("ann:a@", "bob:b@"), ("ann:a@", "")])
def test_one_logins_page_is_not_taken_for_anothers(serve, clone, logins):
    server = serve({})
    for login, text in zip(logins, ("First", "Second"), strict=True):
        server.routes["/"] = unchanging(html(text), ETag='"1"')
        assert text in clone(server.url.replace("//", "//" + login)).text("/")


def test_a_rollback_to_an_older_file_is_noticed(serve, clone):
    server = serve({"/": unchanging(html("New"), Last_Modified=NOW)})
    clone(server.url)
    server.routes["/"] = unchanging(html("Old"), Last_Modified=THEN)
    assert "Old" in clone(server.url).text("/")


@pytest.mark.browser
def test_a_304_is_converted_under_the_options_of_this_run(serve, clone):
    server = serve({"/": unchanging(html(script="document.body.append('Made' + 'Here')"), ETag='"1"')})
    assert "MadeHere" not in clone(server.url, render="never").text("/")
    assert "MadeHere" in clone(server.url).text("/")


def test_the_store_drops_what_nothing_refers_to(serve, clone):
    pages = {"/old": html('Dropped <img src="/old.png">'), "/old.png": b"Dropped", "/denied": html("Stays")}
    server = serve({"/": links("/old", "/denied", "/a") + "Dropped", "/a": html()} | pages)
    clone(server.url)
    server.routes |= {"/": links("/denied", "/a"), "/denied": redirect("/a")}
    mirror = clone(server.url)
    assert exchanges(mirror) == [("/", 200), ("/a", 200), ("/denied", 200), ("/denied", 302)]
    bodies = b"".join(tree(mirror.result.report.with_name("bodies")).values())
    assert (b"Dropped" in bodies, b"Stays" in bodies) == (False, True)
