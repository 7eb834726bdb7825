"""Linked files keep their bytes up to the size limit, and get a name that opens them."""

import asyncio
import gzip
from urllib.parse import unquote

import pytest

import kage_py
from tests.support.crawling import hrefs, reasons, unsized
from tests.support.mirror import Mirror
from tests.support.server import html, links, png, redirect, reply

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


@pytest.mark.browser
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


def test_linked_files_up_to_the_size_limit(serve, clone, tmp_path):
    data = bytes(range(256)) * 12_000
    offered = reply(b"%PDF", "application/octet-stream", Content_Disposition='attachment; filename="../../Q1.PDF"')
    files = {"/get": reply(data, "application/zip"), "/get?id=3": offered, "/big.zip": data * 2}
    files["/stream"] = unsized(data * 2)
    server = serve(files | {"/": links(*files)})
    mirror = clone(server.url, max_file_size="4MB")
    assert hrefs(mirror, "/") == ["get.zip", "get@id=3.pdf", server.url + "/big.zip", server.url + "/stream"]
    assert mirror.file("/get").read_bytes() == data
    assert reasons(mirror.result.warnings) == {"/big.zip": "too large", "/stream": "too large"}
    assert (mirror.result.exit_code, mirror.result.pages, mirror.result.files) == (0, 1, 2)
    assert sorted(each.name for each in tmp_path.iterdir()) == [".kage", mirror.folder.name]
    server.hits.clear()
    assert clone(server.url, max_file_size=0).file("/stream").read_bytes() == data * 2
    assert sorted(server.paths) == ["/big.zip", "/stream"]


def test_a_video_over_the_limit_keeps_its_poster_and_a_link(serve, clone):
    routes = {"/": html('<video src="/v.mp4" poster="/p.png"></video>'), "/v.mp4": bytes(5000), "/p.png": png("red")}
    server = serve(routes)
    mirror = clone(server.url, max_file_size="1KB")
    assert (mirror.saved("asset"), reasons(mirror.result.warnings)) == (["/p.png"], {"/v.mp4": "too large"})
    assert hrefs(mirror, "/") == [server.url + "/v.mp4"]


def test_a_seed_may_be_a_file(serve, clone):
    mirror = clone(serve({"/a/b.pdf": b"%PDF"}).url + "/a/b.pdf")
    assert mirror.result.index.read_bytes() == b"%PDF"


def test_a_long_download_of_unknown_length_is_no_endless_stream(serve, tmp_path):
    sent = []

    class HastyLoop(asyncio.SelectorEventLoop):
        """Its clock gains 5 s with each MiB sent, so that the download takes five times --timeout."""

        def time(self):
            return super().time() + 5 * len(sent)

    async def steady(request):
        response = await unsized(b"PK")(request)
        for _ in range(60):
            sent.append(await response.write(bytes(2**20)))
        return response

    url = serve({"/": links("/a.zip"), "/a.zip": steady}).url
    with asyncio.Runner(loop_factory=HastyLoop) as runner:
        mirror = Mirror(runner.run(kage_py.clone_async(url, out=tmp_path, timeout="60s", max_file_size="100MB")))
    assert mirror.file("/a.zip").stat().st_size == 2 + 60 * 2**20


def test_one_size_limit_does_not_cost_another_request_its_file(serve, clone):
    home = html('<img src="/mv"><a href="/a">a</a>')
    routes = {"/": home, "/a": html('<img src="/big.png">'), "/mv": redirect("/big.png"), "/big.png": bytes(80_000)}
    assert "/big.png" in clone(serve(routes).url, filter=["-*/mv*[>50]"]).saved("asset")
