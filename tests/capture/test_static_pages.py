"""Which pages are saved without a browser."""

import pytest

from kage_py import BrowserError
from tests.support.server import html, links, reply


@pytest.fixture
def no_browser(tmp_path):
    """Options with which any start of a browser fails."""
    (broken := tmp_path / "broken-browser").write_text("#!/bin/sh\nexit 1\n")
    broken.chmod(0o755)
    return {"chrome": broken}


def test_auto_starts_no_browser_for_plain_pages(serve, clone, no_browser):
    site = serve({"/": links("/a"), "/a": html("plain words", "<style>p{color:red}</style>")})
    assert "plain words" in clone(site.url, **no_browser).text("/a")


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        html("<SCRIPT src=a.js></SCRIPT>"),
        html("<img src=x\nONERROR =go()>"),
        html("<svg/onload=go()>"),
        html("<iframe src=/other></iframe>"),
        html("<x-card></x-card>"),
        reply(html("déjà").encode("cp1252")),
    ],
)
def test_auto_renders_whatever_a_browser_might_change(serve, clone, no_browser, page):
    with pytest.raises(BrowserError):
        clone(serve({"/": page}).url, **no_browser)


def test_never_needs_no_browser_and_warns_of_shells(serve, clone, no_browser):
    fallback = html(
        "<noscript><p>These are the words for a browser that runs no scripts at all.</noscript>", script="1"
    )
    site = serve(
        {
            "/": links("/shell", "/fallback"),
            "/shell": html("<noscript>You need to enable JavaScript to run this app.</noscript>", script="1"),
            "/fallback": fallback,
        }
    )
    mirror = clone(site.url, render="never", **no_browser)
    assert [(p.url, p.reason[:11]) for p in mirror.result.warnings] == [(f"{site.url}/shell", "looks empty")]
    assert "<p>These are the words" in mirror.text("/fallback")
