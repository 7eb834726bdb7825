"""Which answers to fetch() are shared between pages."""

import json
from collections import Counter
from email.utils import formatdate

import pytest

import kage_py
from kage_py.policy.http_cache import seconds_fresh
from kage_py.records import Headers
from tests.support.server import html, reply, serving

PAGES = 3
LONG = {"Cache_Control": "max-age=600"}
# For each URL: its response headers, the options of each fetch() in a page, and the requests that the server gets.
CASES = {
    "explicit": (LONG, [{}], 1),
    "heuristic": ({"Last_Modified": "Mon, 01 Jan 2001 00:00:00 GMT"}, [{}], 1),
    "varies-by-encoding": (LONG | {"Vary": "Accept-Encoding"}, [{}], 1),
    "varies-by-page": (LONG | {"Vary": "Referer"}, [{}], PAGES),
    "says-nothing": ({}, [{}], PAGES),
    "no-store": ({"Cache_Control": "max-age=600, no-store"}, [{}], PAGES),
    "custom-header": (LONG, [{"headers": {"X-Page": "1"}}], PAGES),
    "authorised": (LONG, [{"headers": {"Authorization": "Bearer a"}}], PAGES),
    "asks-for-fresh": (LONG, [{"headers": {"Cache-Control": "no-cache"}}], PAGES),
    "mode-no-store": (LONG, [{"cache": "no-store"}], PAGES),
    "mode-no-cache": (LONG, [{"cache": "no-cache"}], PAGES),
    "mode-reload": (LONG, [{"cache": "reload"}], PAGES),
    "mode-force-cache": (LONG, [{"cache": "force-cache"}], 1),
    "polled": (LONG, [{}, {}], 2 * PAGES),
    "changed": (LONG, [{}, {"method": "POST"}], 2 * PAGES),
}


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    calls = [(f"/{name}", options) for name, (_, each, _) in CASES.items() for options in each]
    script = f"""(async () => {{
      for (const [url, options] of {json.dumps(calls)}) document.body.append(await (await fetch(url, options)).text());
    }})()"""
    routes = {f"/{name}": reply(f"[{name}]", "text/plain", **headers) for name, (headers, _, _) in CASES.items()}
    with serving(routes | {"*": html(script=script)}) as server:
        seeds = [f"{server.url}/page{number}" for number in range(PAGES)]
        result = kage_py.clone(seeds, out=tmp_path_factory.mktemp("cache"), workers=1)
    assert not [hit for hit in server.hits if "Content-Language" in hit.headers]
    return Counter(server.paths), (result.mirror / f"page{PAGES - 1}/index.html").read_text()


@pytest.mark.browser
@pytest.mark.parametrize("name", CASES)
def test_an_answer_is_shared_only_where_a_browser_would_reuse_it(crawl, name):
    requests, last_page = crawl
    assert requests[f"/{name}"] == CASES[name][2]
    assert f"[{name}]" in last_page


NOW = 1_800_000_000


def at(seconds):
    return formatdate(NOW + seconds, usegmt=True)


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (200, {"Cache-Control": 'Private, Max-Age="60"', "Expires": at(5)}, 60),
        (200, {"Cache-Control": "max-age=60", "Age": "45"}, 15),
        (200, {"Cache-Control": "max-age=60", "Date": at(-50)}, 10),
        (200, {"Expires": at(30), "Date": at(0)}, 30),
        (200, {"Last-Modified": at(-1000)}, 100),
        (200, {"Last-Modified": at(-1000), "Expires": "0"}, 0),
        (200, {"Last-Modified": at(-1000), "Cache-Control": "max-age=soon"}, 0),
        (200, {"Last-Modified": at(-1000), "Cache-Control": "no-cache"}, 0),
        (200, {"Last-Modified": at(-1000), "Pragma": "no-cache"}, 0),
        (200, {"Last-Modified": "yesterday"}, 0),
        (200, {"Cache-Control": "s-maxage=60"}, 0),
        (200, {"Cache-Control": "max-age=60", "Vary": "Accept, *"}, 0),
        (404, {"Cache-Control": "max-age=60"}, 60),
        (503, {"Cache-Control": "max-age=60"}, 0),
    ],
)
def test_freshness(status, headers, seconds):
    assert max(0, seconds_fresh(status, Headers(headers.items()), NOW)) == seconds
