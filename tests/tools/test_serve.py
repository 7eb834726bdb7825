"""What `kage serve` and `kage open` tell the browser."""

import http.client
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from selectolax.lexbor import LexborHTMLParser

import kage_py
from kage_py.tools.serve import preview_server, zim_server
from tests.support.preview import running
from tests.support.server import html, links, serving

TEXTS = {"/new.txt": "Crème brûlée".encode(), "/old.txt": "Crème brûlée".encode("latin-1")}


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    with serving({"/": links("/docs/a", *TEXTS), "/docs/a": html("a")} | TEXTS) as site:
        return kage_py.clone(site.url, out=tmp_path_factory.mktemp("serve"), render="never", search=True).mirror


@pytest.fixture(scope="module", params=["serve", "open"])
def get(request, mirror):
    server = preview_server(mirror, "0") if request.param == "serve" else zim_server(kage_py.pack(mirror).file, "0")

    def get(path, **headers):
        with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
            connection.request("GET", path, headers={name.replace("_", "-"): each for name, each in headers.items()})
            answer = connection.getresponse()
            return answer.status, answer.headers, answer.read()

    with running(server) as url:
        yield get


@pytest.mark.parametrize("path", ["/index.html", "/docs/a", "/new.txt", "/none"])
def test_the_browser_never_shows_its_own_copy(get, path):
    status, headers, _ = get(path, If_Modified_Since="Fri, 01 Jan 2100 00:00:00 GMT")
    assert status != 304
    assert headers["Cache-Control"] == "no-store"


def test_the_charset_is_named_where_it_is_known(get):
    assert [get(path)[1].get_content_charset() for path in ("/index.html", *TEXTS)] == ["utf-8", "utf-8", None]


@pytest.mark.parametrize("path", ["/%3Cb%3Enone", "/docs/", "/" + "x" * 300])
def test_a_missing_page_leads_to_home_search_and_contents(get, path):
    status, _, body = get(path)
    page = LexborHTMLParser(body)
    assert (status, page.css("b"), [link.text() for link in page.css("a")]) == (404, [], ["Home", "Search", "Contents"])
    assert {get(link.attrs["href"])[0] for link in page.css("a")} <= {200, 302}
