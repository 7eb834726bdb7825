"""`kage_py.open_url`."""

import asyncio
import gzip
import hashlib
import random
import tempfile
import threading

import pytest
from aiohttp import web

from kage_py import UsageError, open_url
from kage_py.tools.open_url import _REGISTRY, FetchError, Scheme, register_scheme
from tests.support.ftp import FILES, serving_ftp, without
from tests.support.server import redirect, reply

DATA = random.Random(1).randbytes(100_000)
PARTS = [(10, 0), (1000, 50_000), (50, 99_990), (-1, 99_000), (5, 100_000), (5, 2**70), (2**70, 3), (0, 7)]


@pytest.fixture(autouse=True)
def leaves_nothing(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr("kage_py.tools.open_url._REGISTRY", dict(_REGISTRY))
    yield
    assert not list(folder.iterdir())
    assert "kage-url" not in [thread.name for thread in threading.enumerate()]


@pytest.fixture
def ranged(tmp_path):
    (tmp_path / "data").write_bytes(DATA)
    return lambda _: web.FileResponse(tmp_path / "data")


def test_it_is_fetched_once_when_asked_and_removed_on_close(serve):
    site = serve({"/a.tar.gz": redirect("/b"), "/b": DATA})
    with open_url(f"{site.url}/a.tar.gz?v=1") as resource:
        for attribute in ("path", "md5", "sha256"):
            with pytest.raises(UsageError, match="call retrieve"):
                getattr(resource, attribute)
        assert not site.hits
        path = resource.retrieve()
        assert (resource.path, path.suffixes, path.read_bytes()) == (path, [".tar", ".gz"], DATA)
        assert (resource.md5, resource.sha256) == (hashlib.md5(DATA).hexdigest(), hashlib.sha256(DATA).hexdigest())
        assert (resource.read(), resource.read(3, 4)) == (DATA, DATA[4:7])
    assert (site.paths, path.exists()) == (["/a.tar.gz?v=1", "/b"], False)
    with pytest.raises(UsageError, match="closed"):
        resource.read()


def test_parts_come_as_ranges_on_one_connection_also_inside_a_running_loop(serve, ranged):
    ports = set()
    site = serve({"/a": lambda request: ports.add(request.transport.get_extra_info("peername")) or ranged(request)})

    async def notebook():
        with open_url(f"{site.url}/a") as resource:
            return [
                resource.read(10, 20),
                resource.read(offset=99_998),
                resource.read(9, 99_999),
                resource.read(1, 10**6),
            ]

    assert asyncio.run(notebook()) == [DATA[20:30], DATA[-2:], DATA[-1:], b""]
    asked = ["bytes=20-29", "bytes=99998-", "bytes=99999-100007", "bytes=1000000-1000000"]
    assert ([hit.headers["Range"] for hit in site.hits], len(ports)) == (asked, 1)


@pytest.mark.parametrize("path", ["/ranged", "/plain", "/packed", "/stingy"])
def test_parts_are_right_whatever_the_server_makes_of_a_range(serve, ranged, path):
    def stingy(request):
        first = reply(DATA[:4], "application/zip", 206, Content_Range="bytes 0-3/100000")
        return (first if "Range" in request.headers else reply(DATA, "application/zip"))(request)

    packed = reply(gzip.compress(DATA), "text/plain", Content_Encoding="gzip")
    site = serve({"/ranged": ranged, "/plain": DATA, "/packed": packed, "/stingy": stingy})
    for size, offset in PARTS:
        with open_url(site.url + path) as resource:
            assert resource.read(size, offset) == DATA[offset:][: None if size < 0 else size]


def test_a_range_that_was_not_asked_for_counts_only_if_it_is_the_whole(serve):
    site = serve({f"/{size}": reply("abcd", "text/plain", 206, Content_Range=f"bytes 0-3/{size}") for size in (4, 9)})
    with open_url(f"{site.url}/4") as whole, open_url(f"{site.url}/9") as part:
        assert whole.read() == b"abcd"
        with pytest.raises(FetchError, match="206"):
            part.retrieve()


def test_a_failure_is_our_error_and_can_be_tried_again(serve):
    site = serve({})
    with open_url(site.url.replace("//", "//me:hunter2@") + "/a?api_key=hunter2", retries=0) as resource:
        with pytest.raises(FetchError) as caught:
            resource.retrieve()
        assert str(caught.value) == f"{site.url}/a: HTTP 404"
        site.routes["/a"] = b"now"
        assert resource.read() == b"now"
    assert "Authorization" in site.hits[-1].headers


@pytest.mark.parametrize(
    "url",
    ["", "h.test/a", "http:", "http://", "http:///a", "http://a b/", "http://h.test:99999", "gopher://h.test", None],
)
def test_a_bad_url_is_refused_at_once(url):
    with pytest.raises(UsageError):
        open_url(url)


def test_a_resource_that_is_dropped_cleans_up(serve):
    path = open_url(serve({"/": b"data"}).url).retrieve()
    assert not path.exists()


def test_a_scheme_of_the_user():
    calls = []

    class Twice(Scheme):
        def __init__(self, url, times=2):
            self.data = bytes.fromhex(url.partition(":")[2]) * times
            super().__init__(url)

        def retrieve(self, file):
            calls.append("retrieve")
            file.write(self.data)

        def close(self):
            calls.append("close")

    register_scheme("Hex", Twice)
    with open_url("HEX:6162", times=3) as resource:
        assert (resource.read(3, 1), resource.read()) == (b"bab", b"ababab")
    assert calls == ["retrieve", "close"]
    with pytest.raises(UsageError, match="not a valid hex URL"):
        open_url("hex:zz")
    with pytest.raises(UsageError, match="not the name of a scheme"):
        register_scheme("hex://", Twice)


def test_a_file_behind_a_login_in_parts_and_whole(tmp_path):
    with serving_ftp(tmp_path, anonymous=False) as server:
        (tmp_path / "data.bin").write_bytes(data := bytes(range(256)) * 300)
        with open_url(f"{server.url}/data.bin", auth="ann:hunter2") as resource:
            assert server.connections == 0
            assert (resource.read(5, 300), resource.read(offset=76_790)) == (data[300:305], data[-10:])
            assert (resource.read(50, 76_799), resource.read(5, 10**6)) == (data[-1:], b"")
            assert resource.sha256 == hashlib.sha256(data).hexdigest()
        with open_url(f"{server.url}/data.bin") as resource, pytest.raises(FetchError, match="refuses the login"):
            resource.retrieve()


def test_a_part_from_a_server_that_cannot_skip_ahead(tmp_path):
    with serving_ftp(tmp_path, **without("REST")) as server, open_url(f"{server.url}/a.txt") as resource:
        assert resource.read(3, 2) == FILES["a.txt"][2:5]
