"""The same site gives the same mirror, whatever the workers and however the answers are timed."""

import asyncio
import random
import signal

import pytest

from tests.support.crawling import Hang, signalled
from tests.support.mirror import tree
from tests.support.server import html, links, redirect, reply, slowly

SIZE = 36


def tangle(seed, delays):
    """Redirects, refreshes, twins, files, dead ends and nofollow links. Each page shows how its URL was spelled."""
    shape = random.Random(seed)

    def address():
        return f"/{shape.randrange(SIZE)}/" + shape.choice(["", "", "index.html", f"?utm_source={shape.random()}"])

    def page(name):
        anchors = "".join(f'<a href="{address()}" rel="{shape.choice("ab")}">link</a>' for _ in range(4))
        anchors += f'<a href="{address()}" rel="nofollow">link</a><img src="/{shape.randrange(3)}.png">'
        return lambda request: reply(html(f"{name} {request.query_string} {anchors}"))(request)

    routes = {"/": page("home")}
    for number in range(SIZE):
        refresh = reply(html(head=f'<meta http-equiv="refresh" content="0; url={address()}">'))
        odd = [redirect(address(), shape.choice([301, 302])), redirect(address()), refresh]
        odd += [reply(status=404), reply(b"%PDF-", "application/pdf")]
        answer = shape.choice(odd) if number % 3 == 2 else page(number)
        routes[f"/{number}/"] = routes[f"/{number}/index.html"] = answer
    sitemap = {"/sitemap.xml": "\n".join("{origin}" + address() for _ in range(3))}
    return sitemap | {path: slowly(delays.random() ** 4 / 25, answer) for path, answer in routes.items()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "limit"), list(enumerate([{"max_pages": 4}, {"max_pages": 15}, {"max_depth": 2}, {}]))
)
def test_workers_and_delays_make_no_difference(serve, clone, tmp_path, seed, limit):
    server, copies = serve({}), []
    for workers in (1, 16):
        server.routes = tangle(seed, random.Random(workers))
        result = clone(server.url, out=tmp_path / str(workers), workers=workers, **limit).result
        copies.append((tree(result.mirror), result.pages, result.warnings, result.skipped, result.failures))
    assert copies[0][1] >= 4
    assert copies[0] == copies[1]


def test_a_kill_behind_a_slow_page_changes_nothing_and_repeats_no_page(serve, clone, tmp_path):
    def echo(request):
        return reply(html(request.query_string))(request)

    slow, hang = links("/c?utm_source=slow"), Hang()
    routes = {"/": links("/slow", "/a", "/b"), "/slow": slow, "/a": links("/c?utm_source=a"), "/b": html(), "/c": echo}
    server = serve(routes)
    undisturbed = tree(clone(server.url, out=tmp_path / "whole").folder)
    server.routes |= {"/slow": Hang(), "/b": hang}
    signalled(signal.SIGKILL, hang, "clone", server.url, "-o", tmp_path, "--workers", 2)
    server.routes, server.hits = routes, []
    assert tree(clone(server.url, workers=2).folder) == undisturbed
    assert sorted(set(server.paths) - {"/robots.txt"}) == ["/b", "/c?utm_source=slow", "/slow"]


def test_pages_and_sitemaps_are_requested_side_by_side_and_keep_their_order(serve, clone):
    others = {"/linked", "/second.xml"}

    async def first_sitemap(request):
        while not others <= set(server.paths):
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.1)
        return reply(f"{server.url}/echo?utm_source=first", "text/plain")(request)

    children = "".join(f"<sitemap><loc>{{origin}}/{name}.xml</loc></sitemap>" for name in ("first", "second"))
    server = serve({"/": links("/linked"), "/linked": links("/echo?utm_source=page"), "/echo": html()})
    server.routes |= {"/first.xml": first_sitemap, "/second.xml": "{origin}/echo?utm_source=second"}
    server.routes["/sitemap.xml"] = f"<sitemapindex>{children}</sitemapindex>"
    clone(server.url, timeout=5, retries=0)
    assert [path for path in server.paths if "echo" in path] == ["/echo?utm_source=first"]


@pytest.mark.parametrize("workers", [1, 4])
def test_a_postponed_file_keeps_the_page_that_links_to_it(serve, clone, workers):
    server = serve({"/": links("/a", "/f.pdf"), "/a": html(), "/f.pdf": b"%PDF-", "/sitemap.xml": "{origin}/f.pdf"})
    clone(server.url, pages_first=True, workers=workers)
    assert [hit.headers["Referer"] for hit in server.hits if hit.path == "/f.pdf"] == [f"{server.url}/"]
