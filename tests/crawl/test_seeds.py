"""Where a crawl starts, and which hosts are the site."""

import socket
import ssl
from base64 import b64encode

import pytest
import trustme
from aiohttp import web

import kage_py
from tests.support.crawling import chain, drop, hrefs
from tests.support.mirror import kage
from tests.support.server import HOST, html, links, redirect


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def tls(authority):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("site.test").configure_cert(context)
    return context


@pytest.fixture
def trusted(authority, tmp_path, monkeypatch):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    for name in ("CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))


def pins(server, *names):
    return [f"{name}:{server.port}:{HOST}" for name in names]


def by_host(**routes):
    """Answers by the first label of the host name."""

    def answer(request):
        route = routes[request.host.partition(".")[0]]
        return web.Response(text=route, content_type="text/html") if isinstance(route, str) else route(request)

    return answer


def test_a_bare_name_means_https(serve, tls, trusted, tmp_path):
    server = serve({"/": html("Secure")}, tls)
    done = kage("clone", f"site.test:{server.port}", "--resolve", *pins(server, "site.test"), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Secure" in (tmp_path / f"site.test_{server.port}/index.html").read_text()


def test_a_bare_name_means_http_where_nothing_speaks_tls(serve, clone):
    server = serve({"/": html("Plain")})
    assert "Plain" in clone(f"{HOST}:{server.port}").text(server.url + "/")


def test_a_bad_certificate_never_leads_to_http(serve, tls, clone):
    server = serve({"/": html()}, tls)
    with pytest.raises(kage_py.SeedError, match=r"^https://.*bad certificate"):
        clone(f"site.test:{server.port}", resolve=pins(server, "site.test"))
    assert not server.hits


def test_credentials_never_fall_back_to_http(serve, clone):
    server = serve({"/": html()})
    with pytest.raises(kage_py.SeedError, match=r"^https://.*TLS") as raised:
        clone(f"ann:hunter2@{HOST}:{server.port}", retries=0)
    assert not server.hits
    assert "hunter2" not in str(raised.value)


def test_credentials_go_to_the_seed_alone(serve, clone):
    server = serve({"/": html('<img src="{other}/a.png">')})
    clone(f"http://ann:p%40ss@{HOST}:{server.port}/")
    sent = {(hit.host.partition(":")[0], hit.headers.get("Authorization")) for hit in server.hits}
    assert sent == {(HOST, "Basic " + b64encode(b"ann:p@ss").decode()), ("127.0.0.2", None)}


def test_an_outage_does_not_turn_an_https_crawl_into_another(serve, tls, trusted, clone):
    server = serve(chain(3), tls)
    name = f"site.test:{server.port}"
    clone(name, resolve=pins(server, "site.test"), max_pages=1)
    down = clone(name, resolve=f"{name}:127.0.0.3", retries=0, max_pages=2).result
    assert (down.continued, down.exit_code) == (True, 3)


def test_the_https_twin_is_the_site(serve, tls, trusted, clone):
    secure = serve(chain(2), tls)
    plain = serve({"*": lambda request: redirect(f"https://site.test:{secure.port}{request.path}")(request)})
    mirror = clone(f"http://site.test:{plain.port}/", resolve=pins(plain, "site.test") + pins(secure, "site.test"))
    assert mirror.file("/1") == mirror.folder / "1/index.html"


@pytest.mark.parametrize(("typed", "real"), [("site.test", "www.site.test"), ("www.site.test", "site.test")])
def test_the_www_twin_is_the_site_also_when_continuing(serve, clone, typed, real):
    server = serve({})
    onward = redirect(f"http://{real}:{server.port}/")
    server.routes = {"/": by_host(**{typed.split(".")[0]: onward, real.split(".")[0]: links("/a")}), "/a": links("/b")}
    server.routes["/b"] = html()
    url, resolve = f"http://{typed}:{server.port}/", pins(server, typed, real)
    clone(url, resolve=resolve, max_pages=1)
    mirror = clone(url, resolve=resolve)
    assert mirror.folder.name == f"{typed}_{server.port}"
    assert mirror.result.index == mirror.folder / "index.html"
    assert mirror.file("/b") == mirror.folder / "b/index.html"


@pytest.mark.parametrize("subdomains", [False, True])
def test_subdomains_get_folders_of_their_own(serve, clone, subdomains):
    server = serve({})
    blog, stranger = (f"http://{name}:{server.port}/" for name in ("blog.site.test", "notsite.test"))
    server.routes["/"] = by_host(www=links(blog, stranger), blog=html("Blog"))
    resolve = pins(server, "www.site.test", "blog.site.test", "notsite.test")
    mirror = clone(f"http://www.site.test:{server.port}/", subdomains=subdomains, resolve=resolve)
    local = f"blog.site.test_{server.port}/index.html"
    assert hrefs(mirror, f"http://www.site.test:{server.port}/") == [local if subdomains else blog, stranger]
    assert (mirror.folder / local).exists() == subdomains


def test_the_first_of_several_seeds_names_the_mirror(serve, clone):
    server = serve({"/a": html("A"), "/b": html("B")})
    mirror = clone([server.url + "/a", server.other + "/b"])
    assert mirror.folder.name == f"{HOST}_{server.port}"
    assert mirror.file("/b") == mirror.folder / f"127.0.0.2_{server.port}/b/index.html"
    assert 'url=a/index.html"' in (mirror.folder / "index.html").read_text()


@pytest.mark.parametrize(
    ("routes", "cause"),
    [
        ({}, "HTTP 404"),
        ({"/": drop}, "connection dropped"),
        ({"/robots.txt": drop, "/": html()}, "robots.txt.*connection dropped.*--no-robots"),
        ({"/robots.txt": "User-agent: *\nDisallow: /", "/": html()}, "robots.txt.*--no-robots"),
        ({"/": redirect("http://elsewhere.test/x")}, "another site.*http://elsewhere.test/x"),
        ({"/": html(head='<meta http-equiv="refresh" content="0;url={other}/x">')}, "another site.*127.0.0.2"),
        ({"/": redirect("/")}, "too many redirects"),
        ({"/": redirect("/old"), "/old": html()}, "--exclude.*/old"),
    ],
)
def test_a_seed_that_gives_nothing_names_the_cause_and_leaves_no_mirror(serve, clone, tmp_path, routes, cause):
    server = serve(routes)
    with pytest.raises(kage_py.SeedError, match=cause):
        clone(server.url, out=tmp_path / "new/out", retries=0, exclude="/old")
    assert [each.name for each in tmp_path.glob("new/out/.kage/*/*")] == ["report.json"]
    assert [each.name for each in tmp_path.glob("new/out/*")] == [".kage"]
    assert "/login" not in server.paths


def test_a_failed_first_clone_leaves_its_neighbours_alone(serve, clone, tmp_path):
    clone(serve({"/": html()}).url)
    before = sorted(tmp_path.rglob("*"))
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        with pytest.raises(kage_py.SeedError, match="cannot connect"):
            clone(f"{HOST}:{closed.getsockname()[1]}", retries=0)
    (folder, report) = sorted(set(tmp_path.rglob("*")) ^ set(before))
    assert report == folder / "report.json"


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n\r\n")])
def test_a_url_list_gives_more_seeds(serve, clone, tmp_path, encoding, end):
    server = serve({"*": html()})
    lines = [f"{server.url}/a", "# a note", f"  {server.url.upper()}/b\t", "", f"{server.url}/a"]
    (listed := tmp_path / "urls.txt").write_bytes(end.join(lines).encode(encoding))
    assert clone(server.url + "/c", url_list=listed).saved() == ["/a", "/b", "/c"]


def test_a_url_list_needs_no_other_url(serve, tmp_path):
    (listed := tmp_path / "urls.txt").write_text(serve({"/": html()}).url)
    assert "Saved 1 page" in kage("clone", "--url-list", listed, "-o", tmp_path).stdout
    listed.write_text("\n")
    with pytest.raises(kage_py.UsageError, match="lists no URL"):
        kage_py.clone([], url_list=listed)
