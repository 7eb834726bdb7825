"""ftp:// against a real server."""

import asyncio

import pytest
import trustme
from pyftpdlib.handlers import TLS_FTPHandler

import kage_py
from kage_py.crawl.context import temporary_context
from kage_py.net import ftp
from kage_py.net.client import PartialGet
from kage_py.options import Options
from kage_py.records import Headers, Request
from tests.support.crawling import hrefs, reasons
from tests.support.ftp import FILES, serving_ftp, without
from tests.support.mirror import tree
from tests.support.proxies import LOGIN
from tests.support.server import HOST, OTHER_HOST, links, reply


def assert_whole(mirror):
    assert (mirror.result.exit_code, mirror.result.pages, mirror.result.warnings) == (0, 3, ())
    files = [mirror.folder / entry["file"] for entry in mirror.entries if entry["kind"] == "file"]
    assert sorted(file.read_bytes() for file in files) == sorted(FILES.values())


@pytest.mark.parametrize("settings", [{}, without("MLSD", "MLST")], ids=["MLSD", "NLST"])
def test_folders_are_pages_and_connections_are_reused(clone, tmp_path, settings):
    with serving_ftp(tmp_path / "root", **settings) as server:
        assert_whole(mirror := clone(server.url))
    assert server.connections <= ftp.FTP_CONNECTIONS
    assert hrefs(mirror, "/") == ["a.txt", "sub/index.html"]
    assert "b &lt;i&gt;#é%.bin" in mirror.text("/sub/")


def test_data_comes_from_the_checked_address_whatever_the_server_says(clone, tmp_path):
    with serving_ftp(tmp_path / "root", masquerade_address=OTHER_HOST, **without("EPSV")) as server:
        assert_whole(clone(server.url))


def test_a_login(clone, tmp_path):
    with serving_ftp(tmp_path / "root", anonymous=False) as server:
        with pytest.raises(kage_py.SeedError, match="refuses the login"):
            clone(server.url)
        assert_whole(clone(server.url, auth="ann:hunter2"))
        assert_whole(mirror := clone(server.url.replace("//", "//ann:hunter2@")))
    assert "hunter2" not in repr(tree(mirror.folder))


@pytest.mark.parametrize("scheme", ["http", "socks5h"])
def test_through_a_proxy(clone, proxy, tmp_path, scheme):
    with serving_ftp(tmp_path / "root") as server:
        assert_whole(clone(server.url, proxy=f"{scheme}://{LOGIN}@{proxy.address}"))
    assert len({port for _, port in proxy.targets}) > 1  # the data connections too


def test_a_proxy_that_will_not_tunnel_is_asked_to_speak_ftp(serve, clone):
    gateway = serve({"*": lambda request: reply("Listed", status=403 if request.method == "CONNECT" else 200)(request)})
    assert "Listed" in clone(f"ftp://{HOST}:1/", proxy=gateway.url, no_sitemap=True).text("/")


def test_the_crawl_goes_down_from_a_folder(clone, tmp_path):
    with serving_ftp(tmp_path / "root") as server:
        assert clone(f"{server.url}/sub").saved() == ["/sub/", "/sub/deep/"]


def test_links_from_a_page(serve, clone, tmp_path):
    with serving_ftp(tmp_path / "root") as server:
        big = f"{server.url}/sub/b%20%3Ci%3E%23%C3%A9%25.bin"
        site = serve({"/": links(f"{server.url}/a.txt", f"{server.url}/gone.txt", big)})
        mirror = clone(site.url, filter=f"+{HOST}:{server.port}/*", max_file_size="10KB")
    assert (mirror.folder / hrefs(mirror, site.url + "/")[0]).read_bytes() == FILES["a.txt"]
    assert sorted(reasons(mirror.result.warnings).values()) == ["not found", "too large"]


def test_parts_of_a_file_and_hanging_up_when_idle(tmp_path, monkeypatch):
    async def ask(server):
        async with temporary_context([url := f"{server.url}/a.txt"], Options()) as site:
            requests = [
                Request(url, "HEAD"),
                Request(url, headers=Headers([("Range", "bytes=2-5")])),
                PartialGet(url, length=3),
            ]
            answers = [await site.fetcher.fetch(each, 0) for each in requests]
            server.hung_up.clear()
            monkeypatch.setattr(ftp, "IDLE_SECONDS", 0)
            answers.append(await site.fetcher.fetch(Request(url), 0))
            assert await asyncio.to_thread(server.hung_up.wait, 60)
            for answer in answers:
                with answer.body:
                    answer.body.seek(0)
                    yield (
                        answer.status,
                        answer.headers.get("content-length") or answer.headers.get("content-range"),
                        answer.body.read(),
                    )

    async def collect(server):
        return [each async for each in ask(server)]

    with serving_ftp(tmp_path / "root") as server:
        found = asyncio.run(collect(server))
    assert found == [(200, "9", b""), (206, "bytes 2-5/9", b"e\r\nt"), (200, "9", b"one"), (200, "9", FILES["a.txt"])]


def test_tls_is_used_where_the_server_demands_it(clone, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "server.pem")
    demands = {"certfile": str(pem), "tls_control_required": True, "tls_data_required": True}
    with serving_ftp(tmp_path / "root", base=TLS_FTPHandler, **demands) as server:
        with pytest.raises(kage_py.SeedError, match="bad certificate"):
            clone(server.url)
        assert_whole(clone(server.url, cacert=tmp_path / "ca.pem"))
