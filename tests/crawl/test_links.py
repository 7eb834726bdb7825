"""Redirects, hash routes and the assets of a page."""

import pytest

from tests.support.crawling import hrefs, reasons
from tests.support.server import html, links, png, redirect, reply, slowly


def test_links_follow_redirects_to_one_copy(serve, clone):
    refresh = html(head='<meta http-equiv="refresh" content="0; url=/new/">')
    routes = {"/old": redirect("/mid", 301), "/mid": redirect("/new/#part"), "/stub": refresh, "/new/": links("../")}
    server, seen = serve(routes | {"/": links("/old", "/stub", "/new/#top", "/new/?utm_source=x")}), []
    mirror = clone(server.url, progress=seen.append, workers=1)
    assert hrefs(mirror, "/") == ["new/index.html#part", "new/index.html", "new/index.html#top", "new/index.html"]
    assert hrefs(mirror, "/new/") == ["../index.html"]
    assert [each.url for each in seen if each.state == "saved"] == [server.url + "/", server.url + "/new/"]


@pytest.mark.browser
def test_every_hop_passes_the_gate(serve, clone):
    server = serve({"/": links("/a", "/b", "/c", "/d"), "/a": redirect("/hop"), "/hop": redirect("/secret")})
    server.routes |= {"/b": redirect(server.other + "/secret"), "/d": redirect("mailto:a@b.test"), "/secret": html()}
    server.routes["/c"] = html(script="location = '/secret'")
    mirror = clone(server.url, exclude="/secret")
    assert "/secret" not in server.paths
    assert hrefs(mirror, "/") == [server.url + path for path in ("/a", "/b", "/c", "/d")]
    assert mirror.result.exit_code == 0


def test_a_bounce_that_sets_a_cookie_is_no_loop(serve, clone):
    def guarded(request):
        page = reply(links("/a", "/b") + request.path)
        return (page if "seen" in request.cookies else redirect(f"/set?to={request.path}"))(request)

    def set_cookie(request):
        return redirect(request.query["to"], Set_Cookie="seen=1")(request)

    server = serve({"/": guarded, "/a": guarded, "/b": guarded, "/set": set_cookie})
    assert clone(server.url).saved() == ["/", "/a", "/b"]


def test_loops_are_reported_and_cost_no_other_page(serve, clone):
    routes = {"/a": redirect("/b"), "/b": redirect("/a"), "/self": redirect("/self"), "/fine": html()}
    mirror = clone(serve(routes | {"/": links("/a", "/b", "/self", "/fine")}).url)
    assert mirror.saved() == ["/", "/fine"]
    assert set(reasons(mirror.result.warnings).values()) == {"too many redirects"}
    assert all(link.startswith("http") for link in hrefs(mirror, "/")[:3])


def test_a_url_is_requested_as_written_and_distinct_queries_are_pages(serve, clone):
    paths = ["/p?a=%252F", "/p?a=%2F", "/p?a=/", "/p?b=%41&a=%zz", "/caf%c3%a9"]
    server = serve({"/": links(*paths, "/caf%C3%A9", "/café"), "*": lambda request: reply(request.raw_path)(request)})
    mirror = clone(server.url, no_sitemap=True, no_robots=True, keep_views=True)
    assert sorted(path.lower() for path in server.paths) == sorted(path.lower() for path in ["/", *paths])
    assert len(set(hrefs(mirror, "/"))) == len(paths)


@pytest.mark.browser
def test_hash_routes_are_pages_and_their_headings_are_anchors(serve, clone):
    script = """
    const [view, id] = location.hash.replace(/^#!?\\/?/, '').split('?id=');
    const targets = ['#/guide?id=setup', '#!news', '#/item?id=7', '#/item?id=8', '#/guide', '#plain'];
    document.body.innerHTML = view === 'guide' ? '<h2 id="setup">Setup</h2>'
      : view ? `${view} ${id}` : targets.map(target => `<a href="${target}">link</a>`).join('');"""
    mirror = clone(serve({"/": html(script=script)}).url)
    assert mirror.saved() == ["/", "/#!news", "/#/guide", "/#/item?id=7", "/#/item?id=8"]
    assert hrefs(mirror, "/")[:3] == ["guide/index.html#setup", "news/index.html", "item@id=7.html"]
    assert "item 8" in mirror.text("/#/item?id=8")


@pytest.mark.browser
def test_links_come_from_shadow_roots_and_frames(serve, clone):
    script = "document.querySelector('p').attachShadow({mode: 'closed'}).innerHTML = '<a href=/shadow>x</a>'"
    home = html('<p></p><iframe src="/frame"></iframe>', script=script)
    server = serve({"/": home, "/frame": links("/framed"), "/shadow": html(), "/framed": html()})
    assert clone(server.url).saved() == ["/", "/framed", "/shadow"]


@pytest.mark.browser
@pytest.mark.parametrize("render", ["always", "never"])
def test_assets_are_saved_once_whatever_the_depth_or_host(serve, clone, render):
    def needs_referer(request):
        return (reply(png("blue"), "image/png") if "Referer" in request.headers else reply(status=403))(request)

    def ranged(request):
        part = reply(b"12", "video/mp4", 206, Content_Range="bytes 0-1/6")
        return (part if "Range" in request.headers else reply(b"123456", "video/mp4"))(request)

    body = '<img src="{other}/1.png" srcset="/2.png 2x"><div hidden><img data-src="/3.png"></div><video src="/v.mp4">'
    page = html('<a href="/a">a</a><a href="/b">b</a>' + body, '<link rel="stylesheet" href="/s.css">')
    assets = {"/1.png": png("red"), "/2.png": needs_referer, "/3.png": png("green"), "/f.woff2": b"wOF2"}
    assets |= {"/s.css": "@font-face { font-family: unused; src: url(f.woff2) }", "/v.mp4": ranged}
    server = serve(assets | {"/": page, "/a": page, "/b": page})
    mirror = clone(server.url, max_depth=1, render=render)
    assert mirror.saved("asset") == sorted(assets)
    assert sorted(path for path in server.paths if path in assets) == sorted(assets)
    assert mirror.file("/v.mp4").read_bytes() == b"123456"


def test_each_link_through_a_redirect_keeps_its_own_anchor(serve, clone):
    mirror = clone(serve({"/": links("/a#one", "/a#two", "/a"), "/a": redirect("/a/"), "/a/": html()}).url)
    assert hrefs(mirror, "/") == ["a/index.html#one", "a/index.html#two", "a/index.html"]


def test_an_unforeseen_error_costs_only_its_own_page(serve, clone, monkeypatch):
    monkeypatch.setattr("kage_py.capture.extract.offered_name", lambda _: 1 / 0)
    routes = {"/": links("/odd", "/a") + '<img src="/odd2">', "/odd": b"?", "/odd2": b"?", "/a": html()}
    mirror = clone(serve(routes).url)
    assert mirror.saved() == ["/", "/a"]
    assert reasons(mirror.result.failures) == {"/odd": "a bug in kage", "/odd2": "a bug in kage"}


def test_an_asset_that_redirects_to_a_failing_third_party_is_only_a_warning(serve, clone):
    server = serve({"/": html('<img src="/proxy">'), "/down.png": reply(status=500)})
    server.routes["/proxy"] = redirect(server.other + "/down.png")
    result = clone(server.url, retries=0).result
    assert (reasons(result.warnings), result.exit_code) == ({"/proxy": "HTTP 500"}, 0)


@pytest.mark.browser
@pytest.mark.parametrize("render", ["never", "always"])
def test_a_page_with_a_refresh_keeps_its_text(serve, clone, render):
    def refreshing(seconds, body):
        return html(body, f'<meta http-equiv="refresh" content="{seconds};url=/new">')

    pages = {
        "/thanks": refreshing(3, "Thank you for your order"),
        "/slow": refreshing(1, "Thank you<script>setInterval(() => fetch('/wait'), 10)</script>"),
        "/header": reply(html("Thank you"), Refresh="2;url=/new"),
    }
    stubs = {"/moved": refreshing(2, "This page has <a href=/new>moved</a>"), "/now": refreshing(0, "Never seen")}
    server = serve({"/": links(*pages, *stubs), "/new": html("New"), "/wait": slowly(1.5, reply())} | pages | stubs)
    mirror = clone(server.url, render=render, render_timeout=4)
    assert mirror.saved() == sorted(["/", "/new", *pages])
    assert all("Thank you" in mirror.text(path) for path in pages)
