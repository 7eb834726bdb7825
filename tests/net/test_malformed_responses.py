"""Answers that break HTTP's rules: kage reads the common ones that Chromium shows."""

import asyncio
import gzip
import io
import socketserver
import ssl
import struct
import threading
import zlib
from contextlib import contextmanager, suppress

import pytest
import trustme
from aiohttp import web

from kage_py.errors import Failed, TooLarge
from kage_py.net.fetcher import Fetcher
from kage_py.options import parse_options
from kage_py.records import Headers, Request
from tests.support.chromium import in_chromium
from tests.support.proxies import LOGIN, proxying
from tests.support.server import HOST, links

PAGE = b"<!doctype html><script>0</script><!--" + b"0123456789" * 30_000 + b"--><p>The end"
GZIP, GZIPPED = b"Content-Encoding: gzip", gzip.compress(PAGE)
BAD_SUM = GZIPPED[:-8] + bytes(8)
CHUNKED = b"Transfer-Encoding: chunked"


def answer(*lines, body=PAGE, sized=True, mime=b"text/html"):
    length = [b"Content-Length: %d" % len(body)] * sized
    return b"\r\n".join((b"HTTP/1.1 200 OK", b"Content-Type: " + mime, *lines, *length, b"", body))


def chunks(data, size):
    pieces = (data[start : start + size] for start in range(0, len(data), size))
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces)


def named_gzip():
    with gzip.GzipFile("page.html", "wb", fileobj=(data := io.BytesIO())) as file:
        file.write(PAGE)
    return data.getvalue()


SHOWN = {
    "newline-after-gzip": answer(GZIP, body=GZIPPED + b"\n"),
    "comment-after-gzip": answer(GZIP, body=GZIPPED + b"<!-- cached -->"),
    "after-deflate": answer(b"Content-Encoding: deflate", body=zlib.compress(PAGE) + b"<!-- cached page -->"),
    "no-encoding": answer(b"Content-Encoding: utf-8"),
    "checksum": answer(GZIP, body=BAD_SUM),
    "chunks": answer(GZIP, CHUNKED, b"odd", body=chunks(named_gzip() + b"\n" * 30, 3) + b"0\r\n\r\n", sized=False),
    "no-length": answer(sized=False),
    "no-colon": answer(b"X-Frame-Options SAMEORIGIN"),
    "no-colon-or-length": answer(b"odd", sized=False),
    "second-status": answer(b"HTTP/1.1 404 Not Found"),
    "early-hints": b"HTTP/1.1 103 Early Hints\r\n\r\n" + answer(b"odd"),
    "names": answer(b": a", b"X Powered By: b", "Näme: c".encode()),
    "return": answer(b"A: b\rc"),
    "huge-header": answer(b"A: " + b"b" * 150_000),
    "type-twice": answer(b"Content-Type: text/html", mime=b"text/plain"),
    "type-list": answer(mime=b"text/html, text/html"),
    "empty-length": answer(b"Content-Length: ", sized=False),
    "bad-length": answer(b"Content-Length: many", sized=False),
    "binary": answer(b"Transfer-Encoding: binary"),
    "blank-line": b"\r\n" + answer(),
    "lower-case": answer().replace(b"HTTP", b"http"),
}
REFUSED = {
    "nul": answer(b"A: \0"),
    "two-lengths": answer(b"Content-Length: 5"),
    "no-http": PAGE,
    "unasked": answer(b"Content-Encoding: deflate", b"odd", body=zlib.compress(PAGE)),
    "short-gzip": answer(GZIP, b"odd", body=GZIPPED[:-20]),
    "not-gzip": answer(GZIP),
    "short": answer()[:-20],
    "short-and-odd": answer(b"odd")[:-20],
    "no-last-chunk": answer(CHUNKED, b"odd", body=chunks(PAGE, 9000), sized=False),
}
OTHERS = {
    "": answer(body=links(*SHOWN).encode()),
    "two-streams": answer(GZIP, body=gzip.compress(PAGE[:99]) + gzip.compress(PAGE[99:])),
    "bomb": answer(GZIP, b"odd", body=gzip.compress(bytes(10**6)), mime=b"a/b"),
}


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError, IndexError):
            if self.server.tls and self.connection.selected_alpn_protocol() == "h2":
                self.upgrade_over_http2()
                return
            line = self.rfile.readline().decode()
            head = b"".join(iter(lambda: self.rfile.readline().strip(), b""))
            self.server.hits.append(line.split()[:2] + ([self.rfile.read(3)] if b"Content-Length: 3" in head else []))
            self.wfile.write((SHOWN | REFUSED | OTHERS).get(line.split()[1][1:], b"HTTP/1.1 404 Not Found\r\n\r\n"))

    def upgrade_over_http2(self):
        """Status 200 with `upgrade: h2`, which HTTP/2 forbids."""
        self.rfile.read(24)
        self.wfile.write(b"\0\0\0\4\0\0\0\0\0")
        while head := self.rfile.read(9):
            self.rfile.read(int.from_bytes(head[:3]))
            if head[3] == 1:
                block = b"\x88\0\7upgrade\2h2"
                self.wfile.write(struct.pack(">I", len(block))[1:] + b"\1\5" + head[5:] + block)


@contextmanager
def sloppy(protocols=()):
    """With `protocols` it speaks TLS, and closes without close_notify."""
    with socketserver.ThreadingTCPServer((HOST, 0), Handler) as server:
        server.daemon_threads, server.hits, server.tls = True, [], bool(protocols)
        if protocols:
            server.authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            server.authority.issue_cert(HOST, "site.test").configure_cert(context)
            context.set_alpn_protocols(protocols)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url = f"http{'s' * server.tls}://{HOST}:{server.server_address[1]}/"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def fetched(folder, *requests, limit=0, **options):
    async def run():
        fetcher = Fetcher(parse_options({"allow_private": True, "retries": 0} | options), folder)
        try:
            for request in requests:
                with (await fetcher.fetch(request, limit)).body as body:
                    body.seek(0)
                    data = body.read()
        finally:
            await fetcher.close()
        return data

    return asyncio.run(run())


@pytest.fixture(scope="module", params=[(), ("http/1.1",)], ids=["http", "https"])
def server(request, tmp_path_factory):
    with sloppy(request.param) as server:
        server.options = {}
        if server.tls:
            server.options["cacert"] = tmp_path_factory.mktemp("ca") / "ca.pem"
            server.authority.cert_pem.write_to_path(server.options["cacert"])
        yield server


@pytest.mark.browser
def test_chromium_shows_them():
    async def visit(page):
        for name in SHOWN:
            await page.goto(server.url + name)
            assert (name, await page.inner_text("body")) == (name, "The end")

    with sloppy() as server:
        in_chromium(visit)


@pytest.mark.parametrize("name", [*SHOWN, "two-streams"])
def test_it_is_read(server, tmp_path, name):
    assert fetched(tmp_path, Request(server.url + name), **server.options) == PAGE


@pytest.mark.parametrize("name", REFUSED)
def test_it_fails(server, tmp_path, name):
    with pytest.raises(Failed):
        fetched(tmp_path, Request(server.url + name), **server.options)


@pytest.mark.browser
def test_they_are_rendered_and_saved(clone):
    with sloppy() as server:
        mirror = clone(server.url, render="always", retries=0)
    assert [name for name in SHOWN if "The end" not in mirror.text("/" + name)] == []
    assert mirror.result.exit_code == 0


def test_a_server_is_asked_twice_only_once_and_a_post_never(server, tmp_path):
    post = Request(url := server.url + "no-colon", "POST", body=b"a\0b")
    server.hits.clear()
    with pytest.raises(Failed):
        fetched(tmp_path, post, **server.options)
    assert fetched(tmp_path, Request(url), Request(url), post, **server.options) == PAGE
    sent = [["POST", "/no-colon", b"a\0b"]]
    assert server.hits == [*sent, *[["GET", "/no-colon"]] * 3, *sent]


def test_a_post_that_gets_no_answer_is_not_sent_again(serve, tmp_path):
    server = serve({"/": "kept alive", "/api": lambda request: request.transport.close() or web.Response()})
    with pytest.raises(Failed):
        fetched(tmp_path, Request(server.url + "/"), Request(server.url + "/api", "POST"), retries=2)
    assert server.paths == ["/", "/api"]


def test_one_sloppy_answer_does_not_cost_a_later_compressed_one(server, tmp_path):
    requests = (Request(server.url + name) for name in ("no-colon", "after-deflate"))
    assert fetched(tmp_path, *requests, **server.options) == PAGE


def test_the_size_limit_holds(server, tmp_path):
    with pytest.raises(TooLarge):
        fetched(tmp_path, Request(server.url + "bomb"), limit=10**5, **server.options)


def test_the_proxy_is_used(server, tmp_path):
    with proxying() as proxy:
        request = Request(server.url.replace(HOST, "site.test") + "no-colon")
        assert fetched(tmp_path, request, proxy=f"socks5h://{LOGIN}@{proxy.address}", **server.options) == PAGE
    assert len(proxy.targets) == 2


def test_broken_http2_gives_way_to_http1(tmp_path):
    with sloppy(("h2", "http/1.1")) as server:
        assert fetched(tmp_path, Request(server.url + "type-list"), insecure=True) == PAGE


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["text/html; charset=Shift_JIS", "text/html"], ("text/html", "shift_jis")),
        (["text/plain; charset=latin1, text/html"], ("text/html", "")),
        (["text/html", "", "*/*", "utf-8"], ("text/html", "")),
        (['text/css; a="b,c/d"; charset="UTF-8"'], ("text/css", "utf-8")),
        ([], ("", "")),
    ],
)
def test_of_several_types_the_last_counts(values, expected):
    headers = Headers(("Content-Type", value) for value in values)
    assert (headers.mime, headers.charset) == expected
