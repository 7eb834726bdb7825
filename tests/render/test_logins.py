"""A login in the browser: localStorage, language, sockets, strangers' frames, and `kage login`."""

import json
import subprocess
import threading

import pytest
from aiohttp import web

import kage_py
from tests.support.browser_servers import cdp_server, executable
from tests.support.crawling import running
from tests.support.logins import SESSION, echo_socket, sent, socket_script
from tests.support.mirror import Mirror, kage, tree
from tests.support.proxies import LOGIN
from tests.support.server import HOST, OTHER_HOST, html, redirect, reply, serving

TOKEN = "eyJhbGciOi.p9Xw2Lq7Zt4Mv8.Kd3"
SHOW = "document.body.append(' ', navigator.language, ' visits:', localStorage.visits++, ' ', localStorage.token);"


def state(*origins):
    cookie = {"name": "sid", "value": SESSION, "domain": HOST, "path": "/", "expires": -1, "httpOnly": True}
    items = [{"name": "token", "value": TOKEN}, {"name": "visits", "value": "5"}]
    return json.dumps({"cookies": [cookie], "origins": [{"origin": each, "localStorage": items} for each in origins]})


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    folder, anyone = tmp_path_factory.mktemp("out"), {"Access_Control_Allow_Origin": "*"}
    stranger = "fetch('{origin}/theirs'); document.body.append('stored:', localStorage.length);"
    routes = {
        "/": html("<a href=/a>a</a> <a href=/b>b</a> <a href=/live>c</a>", script=SHOW),
        "/a": html("A", script=SHOW + "localStorage.extra = 1"),
        "/b": html("B", script=SHOW + "document.body.append(' items:', localStorage.length)"),
        "/live": html(
            "<iframe src={other}/frame></iframe>",
            script=socket_script() + "fetch('/moved', {headers: {Badge: localStorage.token}})",
        ),
        "/frame": html(script=stranger + socket_script("'{origin}'").replace("/ws", "/ws?theirs")),
        "/theirs": reply(**anyone),
        "/landed": reply(Access_Control_Allow_Headers="*", **anyone),
        "/ws": echo_socket,
    }
    with serving(routes) as server:
        server.routes["/moved"] = redirect(server.other + "/landed")
        (file := folder / "state.json").write_text(state(server.url, server.other))
        options = {"storage_state": file, "auth": "ann:hunter2"}
        yield server, Mirror(kage_py.clone(server.url, out=folder, workers=1, language="de-CH", **options)), options


def headers(server, path):
    return next(hit.headers for hit in server.hits if hit.path == path and hit.method == "GET")


@pytest.mark.browser
def test_each_visit_starts_with_the_saved_storage(crawl):
    _, mirror, _ = crawl
    assert all("de-CH visits:5 REDACTED" in mirror.text(path) for path in ("/", "/a", "/b"))
    assert "items:2" in mirror.text("/b")


@pytest.mark.browser
def test_the_language_goes_with_every_request(crawl):
    assert sent(crawl[0], "Accept-Language") == {host: {"de-CH,de;q=0.9"} for host in (HOST, OTHER_HOST)}


@pytest.mark.browser
def test_a_socket_has_the_login(crawl):
    server, mirror, _ = crawl
    handshake = headers(server, "/ws")
    assert (handshake["Cookie"], handshake["Origin"], "Authorization" in handshake) == (
        f"sid={SESSION}",
        server.url,
        True,
    )
    assert "heard hello" in mirror.text("/live")


@pytest.mark.browser
def test_a_strangers_frame_gets_no_login_and_cannot_use_ours(crawl):
    server, mirror, _ = crawl
    for path in ("/frame", "/theirs", "/ws?theirs"):
        assert not {"Cookie", "Authorization"} & headers(server, path).keys()
    assert "stored:0" in repr(tree(mirror.folder))


@pytest.mark.browser
def test_a_scripts_header_does_not_follow_a_redirect_to_a_stranger(crawl):
    assert (headers(crawl[0], "/moved")["Badge"], headers(crawl[0], "/landed").get("Badge")) == (TOKEN, None)


@pytest.mark.browser
def test_verify_logs_in_and_reports_no_secret(crawl):
    _, mirror, options = crawl
    result = kage_py.verify(mirror.folder, sample=1, settle="0.01s", **options)
    assert (result.ok, result.compared) == (True, 1)
    assert TOKEN not in result.report.read_text() + repr(tree(mirror.folder))


@pytest.mark.browser
def test_a_browser_server_has_sockets_through_a_proxy_and_our_authority(secure, clone, proxy, tmp_path):
    server = secure({"/": html(script=socket_script()), "/ws": echo_socket})
    options = {"proxy": f"socks5h://{LOGIN}@{proxy.address}", "cacert": tmp_path / "ca.pem"}
    with cdp_server(tmp_path / "profile") as remote:
        mirror = clone(f"https://site.test:{server.port}", browser=remote.endpoint, **options)
    assert "heard hello" in mirror.text("/")


@pytest.mark.browser
def test_login_saves_what_a_clone_needs(serve, clone, tmp_path):
    """The page logs itself in, and the browser shows no window, since tests have no display."""
    logged_in = threading.Event()
    script = "localStorage.token = 't'; fetch('/session').then(() => fetch('/done'))"
    server = serve({"/login": html(script=script), "/session": reply(Set_Cookie=f"sid={SESSION}; HttpOnly")})
    server.routes |= {"/done": lambda _: logged_in.set() or web.Response(), "/": html()}
    (chrome := tmp_path / "chrome").write_text(f'#!/bin/sh\nexec "{executable()}" --headless "$@"\n')
    chrome.chmod(0o755)
    file = tmp_path / "state.json"
    with running("login", server.url + "/login", "-o", file, "--chrome", chrome, stdin=subprocess.PIPE) as process:
        assert logged_in.wait(60)
        out, err = process.communicate("\n", timeout=60)
    assert (process.returncode, "--storage-state" in out, SESSION in out + err) == (0, True, False)
    assert file.stat().st_mode & 0o777 == 0o600
    assert json.loads(file.read_text())["origins"][0]["localStorage"] == [{"name": "token", "value": "t"}]
    clone(server.url, storage_state=file)
    for name in ("Cookie", "User-Agent", "Accept-Language"):
        assert headers(server, "/")[name] == headers(server, "/done")[name]


def test_login_replaces_no_other_file(tmp_path):
    (file := tmp_path / "notes.txt").write_text("mine")
    done = kage("login", f"http://{HOST}:1", "-o", file)
    assert (done.returncode, "not a saved login" in done.stderr, file.read_text()) == (2, True, "mine")
