"""Input past a stated limit is refused with a warning, and costs nothing else."""

import asyncio
import gzip
import re

import pytest
from aiohttp import web

from kage_py import reasons
from kage_py.crawl import assets
from tests.support.server import html, links, redirect, reply


def packed(piece, times, mime):
    return lambda request: reply(gzip.compress(piece * times, 1), mime, Content_Encoding="gzip")(request)


def endless(text, mime):
    """Each answer names the next number, or with {0} and {1} the next two."""

    def answer(request):
        number = int(re.sub(r"\D", "", request.path) or 1)
        return reply(text.format(2 * number, 2 * number + 1), mime)(request)

    return answer


SHEET, PICTURE, LINK = '<link rel=stylesheet href="/x">', '<img src="/x">', links("/x")
INDEX = "<sitemapindex><sitemap><loc>/m{0}</loc></sitemap></sitemapindex>"
CASES = {
    "page-bomb": (LINK, "/x", packed(b" ", 51 * 10**6, "text/html"), "too large"),
    "sheet-bomb": (SHEET, "/x", packed(b" ", 51 * 10**6, "text/css"), "too large"),
    "tags": (LINK, "/x", packed(b"<br>", 2_000_001, "text/html"), "too many tags"),
    "svg-tags": (PICTURE, "/x", packed(b"<g/>", 2_000_001, "image/svg+xml"), "too many tags"),
    "blocks": (LINK, "/x", packed(b"<div>", 200_000, "text/html"), "nested too deep"),
    "sheet-urls": (SHEET, "/x", packed(b"a{b:url(c)}", 200_001, "text/css"), "too many URLs in a stylesheet"),
    "imports": (SHEET, "*", endless('@import "/s{0}";', "text/css"), "nested more than 16 deep"),
    "import-tree": (
        SHEET,
        "*",
        endless('@import "/s{0}"; @import "/s{1}";', "text/css"),
        "too many nested stylesheets",
    ),
    "frames": ("<iframe src=/x></iframe>", "*", endless("<iframe src=/f{0}>", "text/html"), "too many frames"),
    "redirects": (LINK, "/x", lambda request: redirect(f"/x?{request.query_string}a")(request), "too many redirects"),
    "long-url": (links("/" + "x" * 5000), "/x", "", "URL longer than 4096 characters; --follow-traps goes on"),
    "sitemap-bomb": ("", "/sitemap.xml", lambda r: reply(gzip.compress(bytes(53 * 10**6), 1))(r), "sitemap: too large"),
    "sitemap-tags": ("", "/sitemap.xml", packed(b"<a/>", 2_000_001, "text/xml"), "sitemap: too many entries"),
    "sitemap-lines": ("", "/sitemap.xml", packed(b"http://a/\n", 500_001, "text/plain"), "sitemap: too many entries"),
    "sitemap-nest": ("", "*", endless(INDEX, "text/xml"), "sitemap: too many, or nested too deep"),
}


@pytest.mark.parametrize("name", CASES)
def test_what_is_past_a_limit_is_a_warning(serve, clone, monkeypatch, name):
    monkeypatch.setattr(assets, "_MOST_NESTED", 20)
    body, path, answer, reason = CASES[name]
    server = serve({"/": html(body + links("/fine")), "/fine": html(), path: answer})
    mirror = clone(server.url, render="never")
    assert reason in {problem.reason for problem in mirror.result.warnings}
    assert (mirror.saved(), mirror.result.exit_code) == (["/", "/fine"], 0)
    assert len(server.paths) < 120


@pytest.mark.slow
def test_an_endless_stream_is_left_out(serve, clone):
    async def radio(request):
        await (response := web.StreamResponse(headers={"Content-Type": "audio/mpeg"})).prepare(request)
        for _ in range(600):
            await response.write(bytes(2000))
            await asyncio.sleep(0.05)
        return response

    mirror = clone(serve({"/": html("<audio src=/live></audio>"), "/live": radio}).url, render="never", timeout="2s")
    assert [problem.reason for problem in mirror.result.warnings] == [reasons.ENDLESS]
    assert (mirror.saved(), mirror.saved("asset"), mirror.result.exit_code) == (["/"], [], 0)
