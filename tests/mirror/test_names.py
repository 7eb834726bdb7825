"""Crawl keys and file names."""

import re
from itertools import islice
from urllib.parse import unquote

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from kage_py import urls
from kage_py.mirror.names import candidates, folded
from kage_py.records import Kind
from tests.support.crawling import hrefs
from tests.support.server import html, links, reply

PIECES = [
    *"/?#&=;%.!@:\\ *<|aA2eéß漢\u0301\u202e",
    *("%2e", "%2F", "%25", "%41", "%00", "%0a", "%ff", "%5c", "%3", "..", "#/", "#!", "?id=", "index.html", ".PNG"),
    *("utm_a=1", "%75tm_", ";jsessionid=1", ";jsession", "id=", "sid=", "_token=1", "con", "NUL.txt", "_kage", ".git"),
    "long" * 40,
]
addresses = st.lists(st.sampled_from(PIECES), max_size=12).map(lambda p: urls.absolute("./" + "".join(p), "http://h/"))


@pytest.mark.slow
@settings(max_examples=2000)
@given(addresses)
def test_a_crawl_key_is_its_own_key(url):
    key = urls.crawl_key(url)
    assert urls.crawl_key(key) == key
    assert key.startswith("http://h/")


@settings(max_examples=600)
@given(addresses, st.sampled_from(Kind), st.sampled_from(["text/html", "image/png", "application/x-odd"]))
def test_names_are_portable_and_inside_the_mirror(url, kind, mime):
    assume(kind is not Kind.PAGE or mime == "text/html")
    for parts in islice(candidates(kind, urls.crawl_key(url), mime, ["h"]), 4):
        assert len("/".join(parts).encode()) < 260
        assert (folded(parts[0]) == "_kage") == (kind is Kind.ASSET)
        for part in parts:
            assert re.fullmatch(r'(?![. ])[^<>:"/\\|?*\x00-\x1f]+(?<![. ])', part)
            assert part.partition(".")[0].strip().lower() not in ("con", "nul")


def test_every_url_gets_a_file_of_its_own_on_any_disk(serve, clone, tmp_path):
    paths = ["/a", "/A", "/a/", "/a/index.html", "/a.html", "/a.html/b", "/a?b", "/a@b", "/a%3Fb", "/A/c", "//a"]
    paths += ["/%C3%A9", "/e%CC%81", "/%2E%2E%2F%2E%2E%2Fx", "/.git/config", "/_kage/manifest.json", "/aux", "/a."]
    paths += [f"/{name}{end}.pdf" for name in ("x" * 300, "%E6%BC%A2" * 100) for end in "12"]

    def echo(request):
        mime = "application/pdf" if request.path.endswith(".pdf") else "text/html"
        return reply(html(f"[{request.raw_path}]"), mime)(request)

    server = serve({"/": links(*("{origin}" + path for path in paths)), "*": echo})
    mirror = clone(server.url, out=tmp_path / "deep/out")
    files = [unquote(link) for link in hrefs(mirror, "/")]
    assert len({folded(file) for file in files}) == len(paths)
    for path, file in zip(paths, files, strict=True):
        assert f"[{path}]" in (mirror.folder / file).read_text()
        assert (mirror.folder / file).resolve().is_relative_to(mirror.folder)
        assert file.endswith(".pdf" if path.endswith(".pdf") else ".html")


@pytest.mark.slow
@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(addresses, min_size=30, max_size=30, unique=True))
def test_generated_urls_get_distinct_files(serve, clone, found):
    paths = {"/" + urls.without_fragment(url).removeprefix("http://h/") for url in found} - {"/"}
    server = serve({"/": links(*("{origin}" + path for path in sorted(paths)))})
    server.routes["*"] = lambda request: reply(html(request.raw_path.encode().hex()))(request)
    mirror = clone(server.url, keep_views=True)
    files = [folded(entry["file"]) for entry in mirror.entries]
    keys = {urls.crawl_key(server.url + path) for path in {"/", *paths}}
    assert len(set(files)) == len(files)
    assert len(mirror.saved()) == len(keys)
    assert all((mirror.folder / entry["file"]).is_file() for entry in mirror.entries)
