"""Linked files keep their bytes, and get a name that opens them."""

import gzip
from urllib.parse import unquote

import pytest

from tests.support.crawling import hrefs
from tests.support.server import html, links, reply

PDF, PACKED = b"%PDF-1.4\n" + bytes(range(256)), gzip.compress(b"<a>hello</a>" * 50)
FILES = {  # path: name, bytes, type, headers
    "/data.xml.gz": ("data.xml.gz", PACKED, "application/xml", {}),
    "/x.tar.gz": ("x.tar.gz", PACKED, "application/x-gzip", {"Content_Encoding": "gzip"}),
    "/feed.xml": ("feed.xml.txt", b"Warning\n<rss><title>T</title></rss>", "application/rss+xml", {}),
    "/a.php": ("a.php.pdf", PDF, "text/html", {"Content_Disposition": "attachment"}),
    "/b.php": ("b.php.pdf", PDF, "text/html", {}),
    "/c.php": ("c.php.csv", b"a,b\n", "text/html", {"Content_Disposition": "attachment; filename=r.csv"}),
    "/d": ("d.blend", b"x", "application/x-odd", {"Content_Disposition": "attachment; filename=r.blend"}),
    "/e": ("e.bin", b"<script>", "application/x-odd", {"Content_Disposition": "attachment; filename=r.html"}),
    "/f": ("f.docx", b"PK", "application/vnd.openxmlformats-officedocument.wordprocessingml.document", {}),
    "/w.docx": ("w.docx", b"PK", "application/zip", {}),
    "/v1.2": ("v1.2.zip", b"PK", "application/zip", {}),
    "/ep.m4a": ("ep.m4a", b"x", "audio/x-m4a", {}),
    "/v.m4v": ("v.m4v", b"x", "video/mp4", {}),
    "/m.mkv": ("m.mkv", b"x", "video/x-matroska", {}),
    "/t.ape": ("t.ape", b"x", "audio/x-odd", {}),
}


def test_files_keep_their_bytes_under_a_fitting_name(serve, clone):
    routes = {path: reply(data, mime, **headers) for path, (_, data, mime, headers) in FILES.items()}
    routes["/twice.gz"] = reply(gzip.compress(PACKED), "application/gzip", Content_Encoding="gzip")
    mirror = clone(serve(routes | {"/": links(*routes)}).url)
    saved = {link: (mirror.folder / unquote(link)).read_bytes() for link in hrefs(mirror, "/")}
    assert saved == {name: data for name, data, *_ in FILES.values()} | {"twice.gz": PACKED}


@pytest.mark.parametrize("script", ["", "1"])
@pytest.mark.parametrize("first", [[], ["/app.zip"]])
def test_a_page_that_starts_a_download_is_kept(serve, clone, first, script):
    refresh = '<meta http-equiv="refresh" content="0; url=/app.zip">'
    routes = {"/thanks": html('Guide <a href="/next">n</a>', refresh, script), "/stub": html("Wait", refresh)}
    mirror = clone(serve(routes | {"/": links(*first, *routes), "/app.zip": b"PK", "/next": html()}).url)
    assert (mirror.saved(), mirror.saved("file")) == (["/", "/next", "/thanks"], ["/app.zip"])
    assert hrefs(mirror, "/")[-2:] == ["thanks/index.html", "app.zip"]


def test_a_sprite_with_undeclared_prefixes_is_embedded(serve, clone):
    symbol = '<symbol id="a" ink:label="x"><ink:view/><use xlink:href="#b"/></symbol><path id="b" d="M0 0h9"/>'
    sprite = f'<svg xmlns="http://www.w3.org/2000/svg">{symbol}<x:script>alert(1)</x:script></svg>'
    mirror = clone(serve({"/": html('<svg><use href="/i.svg#a"/></svg>'), "/i.svg": sprite}).url)
    assert mirror.result.exit_code == 0
    assert '-b"></use>' in mirror.text("/")
    assert "M0 0h9" in mirror.text("/")
    assert "alert" not in mirror.text("/i.svg")
