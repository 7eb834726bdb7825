"""Proxies, the address guard and retries. Nothing here connects to anything but its own loopback servers."""

import asyncio
import socket
import time
from contextlib import asynccontextmanager

import pytest

import kage_py
from kage_py.errors import Unavailable
from kage_py.net.addresses import Resolver, is_public, permitted
from kage_py.net.fetcher import Fetcher
from kage_py.net.websocket import Tunnel
from kage_py.options import parse_options
from kage_py.records import Request
from kage_py.urls import parse_refresh
from tests.support.crawling import chain, reasons
from tests.support.logins import pins
from tests.support.proxies import LOGIN
from tests.support.server import HOST, html, links, redirect, reply

PRIVATE = ["127.0.0.1", "0.0.0.0", "10.1.2.3", "192.168.0.1", "100.64.0.1", "224.0.0.1", "::1", "::", "fd00::1"]
PRIVATE += ["fec0::1", "::ffff:127.0.0.1", "::7f00:1", "64:ff9b::a00:1", "64:ff9b:1::1", "2002:7f00:1::"]
LINK_LOCAL = ["169.254.0.7", "fe80::1", "::ffff:169.254.0.7"]
PUBLIC = ["1.2.3.4", "2600::1", "64:ff9b::102:304"]


@pytest.fixture
def dns(monkeypatch):
    """Names and their addresses, in place of the system's resolver."""
    names, real = {}, socket.getaddrinfo

    def look_up(name, *arguments, **settings):
        if name[0].isdigit():
            return real(name, *arguments, **settings)
        if name not in names:
            raise socket.gaierror
        return [(0, 0, 0, "", (address, 0)) for address in names[name]]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return names


@asynccontextmanager
async def closed_after(thing):
    try:
        yield thing
    finally:
        await thing.close()


async def through_tunnel(host, folder, **options):
    async with (
        closed_after(Fetcher(parse_options(options), folder)) as fetcher,
        closed_after(Tunnel(fetcher)) as tunnel,
    ):
        reader, writer = await asyncio.open_connection(HOST, await tunnel.open())
        writer.write(f"CONNECT {host} HTTP/1.1\r\n\r\nGET / HTTP/1.0\r\n\r\n".encode())
        answer = await reader.read()
        writer.close()
        return answer


def test_which_addresses_a_site_may_reach():
    everything = PRIVATE + LINK_LOCAL + PUBLIC
    assert list(filter(is_public, everything)) == list(permitted(everything, site_is_private=False)) == PUBLIC
    assert list(permitted(everything, site_is_private=True)) == PRIVATE + PUBLIC


@pytest.mark.parametrize(
    ("seeds", "target", "options", "addresses"),
    [
        (["open.test"], "inner.test", {}, None),
        (["open.test"], "x.localhost.", {}, None),
        (["open.test"], "inner.test", {"allow_private": True}, ("10.0.0.1",)),
        (["inner.test"], "10.0.0.2", {}, ("10.0.0.2",)),
        (["inner.test", "open.test"], "10.0.0.2", {}, None),
        (["inner.test", "open.test"], "inner.test", {}, ("10.0.0.1",)),
        (["both.test"], "inner.test", {}, None),
        (["both.test"], "both.test", {}, ("1.2.3.4",)),
        (["open.test"], "inner.test", {"proxy": "proxy.test"}, None),
        (["open.test"], "10.0.0.2", {"proxy": "socks5h://proxy.test"}, None),
        (["open.test"], "wiki.internal", {"proxy": "socks5h://proxy.test"}, None),
        (["wiki"], "files", {"proxy": "proxy.test"}, ()),
    ],
)
def test_a_route_is_judged_before_any_connection(dns, seeds, target, options, addresses):
    dns |= {"open.test": ["1.2.3.4"], "inner.test": ["10.0.0.1"], "both.test": ["127.0.0.1", "1.2.3.4"]}
    parsed = parse_options(options)

    async def route():
        guard = Resolver((), parsed.allow_private, parsed.proxy)
        for seed in seeds:
            await guard.trust(f"http://{seed}/")
        try:
            return (await guard.route(f"http://{target}/")).addresses
        except Unavailable:
            return None

    assert asyncio.run(route()) == addresses


@pytest.mark.browser
def test_a_public_page_reaches_nothing_private(serve, clone, proxy, dns, tmp_path):
    """The site is public because only the proxy knows its name."""
    inner, dns["rebound.test"] = serve({"*": "inner words"}), [HOST]
    (file := tmp_path / "local.txt").write_text("inner words")
    targets = [inner.url, f"http://rebound.test:{inner.port}/", f"ftp://{HOST}:{inner.port}/", "/away", "/file"]
    script = f"fetch('{inner.url}').catch(() => {{}}); new WebSocket('ws://{HOST}:{inner.port}/');"
    script += f"new Worker(URL.createObjectURL(new Blob([`new WebSocket('ws://{HOST}:{inner.port}/').onclose = () => "
    script += "postMessage(0)`]))).onmessage = () => document.body.append('refused')"
    page = html("".join(f'<iframe src="{url}"></iframe>' for url in targets), script=script)
    page += f'<img src="{inner.url}/p.png"><img src="{file.as_uri()}"><a href="{file.as_uri()}">file</a>'
    site = serve({"/": page, "/away": redirect(inner.url), "/file": redirect(file.as_uri())})
    mirror = clone(f"http://open.test:{site.port}", proxy=f"{LOGIN}@{proxy.address}")
    assert (inner.hits, set(proxy.targets)) == ([], {("open.test", site.port)})
    assert "private address" in reasons(mirror.result.warnings).values()
    assert not [path for path in mirror.folder.rglob("*.*") if path.is_file() and b"inner words" in path.read_bytes()]


def test_the_browsers_tunnel_is_guarded(serve, tmp_path):
    server = serve({"/": "through"})
    assert (asyncio.run(through_tunnel(f"{HOST}:{server.port}", tmp_path)), server.hits) == (b"", [])
    assert asyncio.run(through_tunnel(f"{HOST}:{server.port}", tmp_path, allow_private=True)).endswith(b"through")


def test_the_address_that_was_checked_is_used_whatever_the_name(serve, clone):
    server = serve({"/": html()})
    assert clone(f"http://-a.test:{server.port}", resolve=pins(server, "-a.test")).result.pages == 1


@pytest.mark.parametrize("scheme", ["http", "socks5h"])
@pytest.mark.parametrize("is_secure", [False, True])
def test_a_proxy_with_a_login(serve, secure, clone, proxy, dns, tmp_path, scheme, is_secure):
    server = (secure if is_secure else serve)(chain(2))
    name, options = f"site.test:{server.port}", {"cacert": tmp_path / "ca.pem"}
    assert clone(name, proxy=f"{scheme}://{LOGIN}@{proxy.address}", **options).result.pages == 2
    assert set(proxy.targets) == {("site.test", server.port)}
    with pytest.raises(kage_py.SeedError, match=r"the proxy refuses our login.*USER:PASSWORD@") as raised:
        clone(f"{server.scheme}://{name}", proxy=f"{scheme}://ann:hunter2@{proxy.address}", **options)
    assert "hunter2" not in str(raised.value)


def test_a_proxy_over_tls(secure, clone, dns, tmp_path):
    proxy = secure({"/": html("Relayed")})
    assert "Relayed" in clone("http://site.test/", proxy=proxy.url, cacert=tmp_path / "ca.pem").text("/")


def test_a_dead_proxy_is_named_and_never_bypassed(serve, clone):
    server = serve({"/": html()})
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        with pytest.raises(kage_py.SeedError, match=r"^https://.*cannot use the proxy"):
            clone(f"{HOST}:{server.port}", proxy=f"{HOST}:{closed.getsockname()[1]}", retries=0)
    assert not server.hits


def test_the_usual_proxy_variables(serve, clone, proxy, dns, monkeypatch):
    server = serve({"/": html()})
    monkeypatch.setenv("http_proxy", f"http://{LOGIN}@{proxy.address}")
    assert clone(f"http://site.test:{server.port}").result.pages == 1
    monkeypatch.setenv("no_proxy", ".test")
    with pytest.raises(kage_py.SeedError, match="unknown host"):
        clone(f"http://site.test:{server.port}")


@pytest.mark.parametrize(("exempt", "is_direct"), [("a.test, 127.0.0.0/8", True), ("10.0.0.0/8", False)])
def test_no_proxy_may_name_a_network(serve, proxy, monkeypatch, tmp_path, exempt, is_direct):
    monkeypatch.setenv("no_proxy", exempt)
    options = {"proxy": f"{LOGIN}@{proxy.address}", "allow_private": True}
    assert asyncio.run(through_tunnel(f"{HOST}:{serve({'/': 'through'}).port}", tmp_path, **options)).endswith(
        b"through"
    )
    assert (not proxy.targets) == is_direct


def test_curl_does_not_leave_the_route_that_was_checked(serve, clone, proxy, monkeypatch):
    """It reads no_proxy in its own way, and would then look up a name that we left to the proxy."""
    server = serve({"/": html()})
    monkeypatch.setenv("no_proxy", "localhost.")
    assert clone(f"http://localhost:{server.port}", proxy=f"socks5h://{LOGIN}@{proxy.address}").result.pages == 1
    assert set(proxy.targets) == {("localhost", server.port)}


@pytest.mark.parametrize("scheme", ["http", "socks5h"])
def test_the_browsers_tunnel_goes_through_the_proxy(serve, proxy, dns, tmp_path, scheme):
    server = serve({"/": "through"})
    answer = through_tunnel(f"site.test:{server.port}", tmp_path, proxy=f"{scheme}://{LOGIN}@{proxy.address}")
    assert asyncio.run(answer).endswith(b"through")
    assert proxy.targets == [("site.test", server.port)]


@pytest.mark.parametrize(("method", "attempts"), [("GET", 2), ("POST", 1)])
def test_only_an_idempotent_request_is_tried_again(serve, tmp_path, method, attempts):
    server = serve({"/": reply(status=503)})

    async def ask():
        async with closed_after(Fetcher(parse_options({"retries": 1, "allow_private": True}), tmp_path)) as fetcher:
            (await fetcher.fetch(Request(server.url + "/", method), 0)).body.close()

    asyncio.run(ask())
    assert len(server.hits) == attempts


def test_a_429_holds_back_the_whole_host_and_loses_nothing(serve, clone):
    times, pages = [], [f"/{number}" for number in range(8)]

    def limited(request):
        times.append(time.monotonic())
        return (reply(status=429, Retry_After="0.5") if len(times) == 5 else reply(html(request.path)))(request)

    result = clone(serve({"/": links(*pages)} | dict.fromkeys(pages, limited)).url, workers=1).result
    assert (result.pages, result.exit_code) == (9, 0)
    assert times[5] - times[4] >= 0.5


@pytest.mark.parametrize(
    ("written", "is_followed"), [("2; URL='/next?t={}'", True), ("2; /next?t={}", True), ("url=/next?t={}", False)]
)
def test_a_refresh_header_loses_its_secret_and_can_still_be_followed(serve, tmp_path, written, is_followed):
    secret = "Zq8Xk2Lm9Rw4Tb7Y"
    server = serve({"/": reply(Refresh=written.format(secret)), "/next": "next"})
    options = parse_options({"allow_private": True, "header": [f"Authorization: Bearer {secret}"]})
    (spool := tmp_path / "spool").mkdir()

    async def follow():
        async with closed_after(Fetcher(options, spool)) as fetcher:
            (response := await fetcher.fetch(Request(server.url + "/"), 0)).body.close()
            refresh = response.headers.get("refresh")
            assert "REDACTED" in refresh and secret not in refresh
            target, delay = parse_refresh(refresh, server.url)
            if target and delay == 2:
                (await fetcher.fetch(Request(target), 0)).body.close()

    asyncio.run(follow())
    assert (f"/next?t={secret}" in server.paths) == is_followed
