"""How a login is given, and who gets it."""

import json
import ssl
from base64 import b64encode

import pytest

import kage_py
from kage_py.options import parse_options
from kage_py.policy.scope import parse_seed
from tests.support.logins import SESSION, cookie_file, cookie_line, is_private, pins, query, sent
from tests.support.server import HOST, OTHER_HOST, html, links, redirect, reply

BASIC = "Basic " + b64encode(b"ann:hunter2").decode()
CLEAN = f"# comment\n#HttpOnly_{cookie_line()}\n{cookie_line('empty', '', expires='4102444800')}\n"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n").encode(),
        CLEAN.replace("FALSE", "false").replace("HttpOnly", "httponly").encode(),
        CLEAN.replace("\t", "    ").encode(),
        CLEAN.replace("\t0\t", "\t\t").encode(),
    ],
    ids=["bom", "utf-16", "crlf", "case", "spaces", "no-expiry"],
)
def test_a_cookie_file_as_people_save_it(tmp_path, data):
    (file := tmp_path / "cookies.txt").write_bytes(data)
    assert parse_options({"cookies": file}).cookies.cookies == (
        (HOST, "/", "sid", SESSION, 0, False, True, ""),
        (HOST, "/", "empty", "", 4102444800, False, False, ""),
    )


def test_the_fields_of_a_cookie_never_shift(tmp_path):
    (cookie,) = parse_options({"cookies": cookie_file(tmp_path, cookie_line("my cart", "a b"))}).cookies.cookies
    assert (cookie.name, cookie.value) == ("my cart", "a b")
    with pytest.raises(kage_py.UsageError, match="line 2"):
        parse_options({"cookies": cookie_file(tmp_path, cookie_line(expires="2E+09"))})


@pytest.mark.parametrize("host", [HOST, "localhost"])
def test_cookies_log_in_and_follow_the_sites_changes(serve, clone, tmp_path, host):
    server = serve({"/": reply(links("/a"), Set_Cookie="sid=next; Path=/"), "/a": html()})
    lines = (
        "#HttpOnly_" + cookie_line(domain=host),
        cookie_line("old", domain=host, expires="1"),
        cookie_line("deep", domain=host, path="/deep"),
    )
    mirror = clone(f"http://{host}:{server.port}", cookies=cookie_file(tmp_path, *lines))
    cookies = {hit.path: hit.headers.get("Cookie") for hit in server.hits}
    assert (cookies["/robots.txt"], cookies["/"], cookies["/a"]) == (f"sid={SESSION}", f"sid={SESSION}", "sid=next")
    assert is_private(mirror)
    assert is_private(clone(f"http://{host}:{server.port}", force=True))


@pytest.mark.parametrize(
    ("fields", "why"),
    [({"domain": "else.test"}, "other hosts"), ({"expires": "1"}, "expired"), ({"secure": "TRUE"}, "need https")],
)
def test_it_says_when_no_cookie_applies(serve, clone, tmp_path, caplog, fields, why):
    server, file = serve({"/": html()}), cookie_file(tmp_path, cookie_line(**{"domain": "site.test"} | fields))
    clone(f"http://site.test:{server.port}", cookies=file, resolve=pins(server, "site.test"))
    assert ("no cookie applies" in caplog.text, why in caplog.text) == (True, True)
    assert sent(server, "Cookie") == {"site.test": {None}}


@pytest.mark.parametrize("subdomains", [False, True])
def test_credentials_go_only_to_the_sites_hosts(serve, clone, tmp_path, subdomains):
    server, other_port = serve({}), serve({})
    names = ("site.test", "cdn.site.test", "else.test")
    pictures = [f"http://{name}:{server.port}/p.png" for name in names] + [f"http://site.test:{other_port.port}/p.png"]
    page = html("".join(f'<img src="{url}">' for url in (*pictures, "/away.png")))
    server.routes = {"/": reply(page, Set_Cookie="new=1; Domain=site.test"), "/away.png": redirect(pictures[2] + "?")}
    file = cookie_file(tmp_path, cookie_line(domain=".site.test", wide="TRUE"), cookie_line(domain="else.test"))
    login = {"cookies": file, "auth": "ann:hunter2", "header": "Badge: open-7Gq2"}
    resolve = pins(server, *names) + pins(other_port, "site.test")
    mirror = clone(f"http://site.test:{server.port}", resolve=resolve, subdomains=subdomains, **login)
    for header in ("Cookie", "Authorization", "Badge"):
        got = sent(server, header)
        assert None not in got["site.test"]
        assert (got["cdn.site.test"] != {None}) == subdomains
        assert got["else.test"] == sent(other_port, header)["site.test"] == {None}
    stored = repr(query(mirror, "SELECT request_headers, headers FROM exchanges"))
    assert "User-Agent" in stored
    assert not [secret for secret in ("Badge", "7Gq2", SESSION, BASIC) if secret in stored]


def test_a_login_goes_up_to_https_and_never_down(serve, secure, clone, tmp_path):
    plain, safe = serve({}), secure({"/up": html()})
    low, high = f"http://site.test:{plain.port}", f"https://site.test:{safe.port}"
    plain.routes, safe.routes["/down"] = {"/up": redirect(f"{high}/up"), "/down": html()}, redirect(f"{low}/down")
    options = {"auth": "ann:hunter2", "cookies": cookie_file(tmp_path, cookie_line(domain="site.test"))}
    options |= {"cacert": tmp_path / "ca.pem", "resolve": pins(plain, "site.test") + pins(safe, "site.test")}
    clone(f"{high}/down", **options)
    assert sent(plain, "Authorization") == sent(plain, "Cookie") == {"site.test": {None}}
    safe.hits.clear()
    clone(f"{low}/up", **options)
    assert sent(safe, "Authorization") == {"site.test": {BASIC}}


def test_a_bare_name_with_a_login_never_means_http(serve, clone):
    server = serve({"/": html()})
    with pytest.raises(kage_py.SeedError, match="begin the URL with http://"):
        clone(f"{HOST}:{server.port}", header="Badge: 1")
    assert not server.hits


def test_the_login_in_a_url_is_for_that_seed_alone(serve, clone):
    server = serve({"/": html()})
    assert is_private(clone([server.url.replace("//", "//ann:hunter2@"), server.other]))
    assert sent(server, "Authorization") == {HOST: {BASIC}, OTHER_HOST: {None}}


def test_secrets_come_from_the_environment(serve, clone, monkeypatch):
    monkeypatch.setenv("KAGE_AUTH", "ann:hunter2")
    monkeypatch.setenv("KAGE_HEADER", "A: 1\nCookie: b=2\n")
    clone((server := serve({"/": html()})).url)
    assert [sent(server, name)[HOST] for name in ("Authorization", "A", "Cookie")] == [{BASIC}, {"1"}, {"b=2"}]


def test_only_a_login_makes_a_store_private(serve, clone):
    server = serve({"/": reply(html(), Set_Cookie=f"sid={SESSION}")})
    assert not is_private(clone(server.url, header="DNT: 1"))
    assert is_private(clone(f"{server.url}/?access_token={SESSION}"))


def test_another_language_is_another_crawl(serve, clone):
    server = serve({"/": links("/a"), "/a": links("/b"), "/b": html()})
    clone(server.url, language="de_CH", max_pages=1)
    assert sent(server, "Accept-Language") == {HOST: {"de-CH,de;q=0.9"}}
    assert clone(server.url, language="de-CH", max_pages=2).result.continued
    mirror = clone(server.url, language="fr, en")
    assert not mirror.result.continued
    assert json.loads((mirror.folder / "_kage/manifest.json").read_text())["crawl"]["language"] == "fr,en;q=0.9"


def test_certificates(secure, clone, tmp_path):
    url = secure({"/": html("Secure")}).url
    with pytest.raises(kage_py.SeedError, match=r"bad certificate.*--cacert"):
        clone(url)
    pem = (tmp_path / "ca.pem").read_text()
    (tmp_path / "ca.cer").write_bytes(ssl.PEM_cert_to_DER_cert(pem))
    (tmp_path / "windows.pem").write_bytes(pem.replace("\n", "\r\n").encode("utf-16"))
    for options in ({"cacert": tmp_path / "ca.cer"}, {"cacert": tmp_path / "windows.pem"}, {"insecure": True}):
        assert clone(url, **options).result.exit_code == 0


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("auth", "hunter2"),
        ("header", "hunter2"),
        ("header", "A: hunter2\r\nB: 1"),
        ("proxy", "gopher://ann:hunter2@host"),
        ("proxy", "http://ann:hunter2"),
        ("cookies", "sid=hunter2"),
        ("storage_state", '{"cookies": "hunter2"}'),
        *((name, None) for name in ("cookies", "storage_state", "cacert")),
    ],
)
def test_a_bad_value_is_refused_without_being_shown(tmp_path, name, value):
    (file := tmp_path / "file").write_text("sid=hunter2")
    with pytest.raises(kage_py.UsageError, match=f"^--{name[:4]}") as raised:
        parse_options({name: value or file})
    assert "hunter2" not in str(raised.value)


def test_no_repr_shows_a_secret(tmp_path):
    given = {"auth": ("ann", "hunter2"), "header": "A: hunter2", "proxy": "ann:hunter2@host:1"}
    options = parse_options(given | {"cookies": cookie_file(tmp_path, cookie_line(value="hunter2"))})
    assert "hunter2" not in repr((options, parse_seed("ann:hunter2@site.test")))


@pytest.mark.parametrize("login", ["ann:123/xyz", "ann:/xyz", "ann:123?xyz", "a.b:123#xyz", "ann:p@123x/xyz"])
@pytest.mark.parametrize("host", ["site.test/docs", "127.0.0.1:1"])
def test_a_password_that_reads_as_a_port_is_refused(login, host):
    with pytest.raises(kage_py.UsageError, match="%2F") as raised:
        parse_seed(f"http://{login}@{host}")
    assert not [part for part in ("123", "xyz") if part in str(raised.value)]


@pytest.mark.parametrize(
    "url", ["localhost:3000/?to=a@b.com", "wiki:8080/@ann", "a.test:81/pkg@1.2/", "a.test/x@b.com"]
)
def test_an_at_sign_in_a_path_is_no_login(url):
    assert parse_seed(f"http://{url}").url == f"http://{url}"
