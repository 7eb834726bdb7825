"""`kage check`."""

import json
import socket

import pytest
from aiohttp import web
from lxml import etree

from kage_py import check
from kage_py.tools.check.report import FORMATS
from tests.support.crawling import Hang
from tests.support.mirror import kage
from tests.support.server import html, links, png, redirect, reply, serving

STYLE = '<link rel="stylesheet" href="/s.css">'
GOOD = ("#top", "#", "/a#TOP", "/a#here", "/a#old", "/a#é", "/a#%C3%A9", "/a#50%25", "/a#:~:text=x", "/a#here:~:text=x")
SITE = {
    "/": links(
        "/a", "/b", "/gone", "/moved", "/loop", "/error", "/admin", "/empty", "http://[bad", "mailto:a@b", *GOOD
    ),
    "/a": html(
        '<p id="here"><a name="old"></a><p id="é"><p id="50%25"><a href="/gone#x">g</a><a href="#no">n</a>', STYLE
    ),
    "/b": html(
        '<img src="ok.png"><img src="no.png"><a href="/a#no">n</a><a href="/to-a#here">h</a><a href="/to-a#lost">l</a>'
        '<a href="/to-here#any">r</a><a href="/a#tab=2">t</a><a href="/gone?utm_source=b">g</a><a href="/secret">s</a>'
        '<a href="/a#x&#27;[2J&#xffff;]]>&lt;">e</a><a href="/list.pdf#page=2">p</a><a href="{other}/out">o</a>',
        STYLE,
    ),
    "/s.css": "p { background: url(none.png) }",
    "/ok.png": png("red"),
    "/list.pdf": b"%PDF-1.4",
    "/moved": redirect("/nowhere"),
    "/loop": redirect("/loop"),
    "/to-a": redirect("/a"),
    "/to-here": redirect("/a#here"),
    "/error": reply(status=500),
    "/admin": reply(status=401),
    "/empty": reply(status=204),
    "/robots.txt": "User-agent: *\nDisallow: /secret",
    "/sitemap.xml": "<urlset><url><loc>{origin}/listed</loc></url></urlset>",
}


def brief(findings, site):
    return {
        (each.kind, each.url.removeprefix(site.url)): [page.removeprefix(site.url) for page in each.pages]
        for each in findings
    }


@pytest.fixture(scope="module")
def checked():
    with serving(SITE) as site:
        yield site, check(site.url, retries=0)


def test_all_that_is_broken_is_listed_with_all_its_pages(checked):
    site, report = checked
    assert brief(report.broken, site) == {
        ("link", "/gone"): ["/", "/a", "/b"],
        ("link", "/moved"): ["/"],
        ("link", "/loop"): ["/"],
        ("link", "/error"): ["/"],
        ("link", "/listed"): ["/sitemap.xml"],
        ("link", "http://[bad"): ["/"],
        ("anchor", "/a#no"): ["/a", "/b"],
        ("anchor", "/to-a#lost"): ["/b"],
        ("anchor", "/a#x\x1b[2J\uffff]]><"): ["/b"],
        ("asset", "/no.png"): ["/b"],
        ("asset", "/none.png"): ["/a", "/b"],
    }
    assert (report.pages, report.failed, report.exit_code) == (3, (), 4)


def test_what_proves_nothing_is_not_broken(checked):
    site, report = checked
    assert brief(report.unverified, site) == {("link", "/admin"): ["/"], ("anchor", "/a#tab=2"): ["/b"]}
    assert sum(report.skipped.values()) == 3
    assert not {"/secret", "/out"} & set(site.paths)


def test_the_sites_text_stays_text(checked):
    documents = {name: "\n".join(write(checked[1])) for name, write in FORMATS.items()}
    assert all(text.replace("\n", "").isprintable() for text in documents.values())
    assert len(json.loads(documents["json"])["broken"]) == 11
    (suite,) = etree.fromstring(documents["junit"].encode())
    assert (suite.get("failures"), len(suite.findall("*/failure")), suite.get("tests")) == ("11", 11, str(len(suite)))
    assert all(each.text.startswith(each.get("message")) for each in suite.findall("*/failure"))
    assert "skipped" not in suite.getparent().attrib


@pytest.mark.browser
def test_what_scripts_make_and_ask_for(serve):
    script = """
        fetch("/api/gone"); fetch("/api/me"); fetch("/api/log", {method: "POST"});
        made.id = "late";
        host.attachShadow({mode: "open"}).innerHTML = '<p id="inner"><a href="/from-shadow">s</a>';
        if (location.hash.startsWith("#/guide")) view.innerHTML = '<h2 id="setup">Setup</h2><a href="#setup">s</a>';
    """
    targets = (
        "#late",
        "#made",
        "#inner",
        "#/guide",
        "#/guide?id=setup",
        "#/guide?id=lost",
        "#/guide#setup",
        "#/guide#no",
    )
    body = '<p id="made"><div id="host"></div><div id="view"></div><script src="/gone.js"></script>'
    body += "".join(f'<a href="{"/" * target.startswith("#/")}{target}">x</a>' for target in targets)
    frame = '<iframe src="/frame"></iframe>'
    site = serve({"/": html(body + frame, script=script), "/frame": links("/from-frame"), "/api/me": reply(status=401)})
    report, both = check(site.url, workers=1), ["/", "/#/guide"]
    found = brief(report.broken, site)
    assert found == {
        ("link", "/from-frame"): both,
        ("link", "/from-shadow"): both,
        ("anchor", "/#made"): ["/"],
        ("anchor", "/#/guide#made"): ["/#/guide"],
        ("anchor", "/#/guide#no"): both,
        ("anchor", "/#/guide?id=lost"): both,
        ("script", "/gone.js"): both,
        ("data", "/api/gone"): both,
        ("data", "/api/log"): both,
    }
    assert set(brief(report.unverified, site)) == {
        ("anchor", "/#inner"),
        ("anchor", "/#/guide#inner"),
        ("data", "/api/me"),
    }


@pytest.mark.browser
def test_refused_scripts_and_uncaught_errors(serve):
    body = "".join(f'<script src="/{name}.js"></script>' for name in ("a1", "a2", "shell", "empty", "throws"))
    script = """
        addEventListener("error", (event) => event.message.includes("handled") && event.preventDefault());
        setTimeout(() => { throw Error("handled") });
        setTimeout(() => { throw Error("known noise") });
        Promise.reject(Error("no cart"));
        fetch("/api/cart", {method: "PUT"});
    """
    site = serve(
        {
            "/": html(body, script=script),
            "/a1.js": reply(status=400),
            "/a2.js": reply(status=403),
            "/shell.js": html("The app"),
            "/empty.js": "",
            "/throws.js": "null.price",
            "/api/cart": reply(status=422),
        }
    )
    report = check(site.url, ignore=["*known noise", "/shell.js"], retries=0)
    assert [(each.kind, each.url.removeprefix(site.url), each.reason, each.detail) for each in report.broken] == [
        ("script", "/a1.js", "HTTP 400", ""),
        ("script", "/a2.js", "HTTP 403", ""),
        ("data", "/api/cart", "HTTP 422", "PUT"),
    ]
    assert {each.url.removeprefix(site.url): each.reason.split()[-1] for each in report.warnings} == {
        "/throws.js:1:6": "'price')",
        "inline script": "cart",
    }

    site.routes["/"] = html('<script src="/throws.js"></script>')
    done = kage("check", site.url, "--fail-on", "script-errors")
    assert done.returncode == 4
    assert f"(reading 'price'))\n            on {site.url}/\n" in done.stdout


def test_without_a_browser_scripts_are_probed_and_their_anchors_doubted(serve):
    site = serve({"/": html('<a href="#late">x</a><script src="/gone.js"></script>')})
    report = check(site.url, render="never")
    assert (brief(report.broken, site), brief(report.unverified, site)) == (
        {("script", "/gone.js"): ["/"]},
        {("anchor", "/#late"): ["/"]},
    )


@pytest.mark.parametrize("limit", [{"no_follow": True}, {"max_pages": 1}, {"scope_prefix": "/docs"}])
def test_links_beyond_a_limit_are_probed_but_not_read(serve, limit):
    page = links("/a#x", "/gone", "/admin/x", "/secret", "/sly")
    site = serve(
        {"/docs": page, "/a": links("/deeper"), "/sly": redirect("/admin/y"), "/robots.txt": SITE["/robots.txt"]}
    )
    report = check(f"{site.url}/docs", exclude="/admin", **limit)
    assert brief(report.broken, site) == {("link", "/gone"): ["/docs"]}
    assert [hit.method for hit in site.hits if hit.path == "/a"] == ["HEAD"]
    assert not {"/deeper", "/admin/x", "/admin/y", "/secret"} & set(site.paths)


def test_a_large_file_is_not_downloaded(serve):
    async def never_ends(request):
        response = web.StreamResponse(headers={"Content-Type": "application/zip", "Content-Length": "50000000"})
        await response.prepare(request)
        await Hang()(request)

    report = check(serve({"/": links("/big.zip"), "/big.zip": never_ends}).url)
    assert (report.working, report.exit_code, report.unverified) == (1, 0, ())


@pytest.mark.slow
def test_other_sites_are_asked_with_head_then_get_and_without_credentials(serve, monkeypatch):
    monkeypatch.setenv("KAGE_HEADER", "X-Key: 7f3a9c1e5b2d8f60")
    outside = serve(
        {
            "/fine": html(),
            "/no-head": lambda request: reply(status=404 if request.method == "HEAD" else 200)(request),
            "/wall": reply(status=403),
            "/busy": reply(status=429, Retry_After="0"),
        }
    )
    page = links(
        *(
            f"{outside.other}/{name}"
            for name in ("fine", "no-head", "gone", "wall", "busy", "known", "7f3a9c1e5b2d8f60")
        ),
        "/away",
    )
    site = serve({"/": reply(page, Set_Cookie="id=1"), "/away": redirect(f"{outside.url}/lost")})
    report = check(site.url.replace("//", "//me:pw@"), external=True, ignore="/known", allow_private=True, retries=0)
    assert {each.url for each in report.broken} == {f"{outside.other}/gone", f"{site.url}/away"}
    assert {each.reason for each in report.unverified} == {"HTTP 403", "HTTP 429"}
    asked = {path: [hit.method for hit in outside.hits if hit.path == path] for path in ("/fine", "/no-head", "/known")}
    assert asked == {"/fine": ["HEAD"], "/no-head": ["HEAD", "GET"], "/known": []}
    assert not any("7f3a" in path for path in outside.paths)
    assert not any({"Cookie", "Authorization", "Referer", "X-Key"} & hit.headers.keys() for hit in outside.hits)


def test_outside_links_stay_behind_the_address_guard(serve):
    site = serve({"/": links("{other}/inner")})
    report = check(site.url, external=True)
    assert ([each.reason for each in report.unverified], report.exit_code) == (["private address"], 0)
    assert "/inner" not in site.paths


def test_a_site_that_partly_does_not_answer_does_not_pass(serve):
    site = serve({"/": links("/down"), "/down": reply(status=503)})
    report = check(site.url, retries=0)
    assert (brief(report.failed, site), report.exit_code) == ({("link", "/down"): ["/"]}, 3)


def test_one_file_serves_the_function_and_arguments_win(serve, tmp_path):
    site = serve({"/": links("/gone", "/lost")})
    (config := tmp_path / "kage.toml").write_text(
        f'url = "{site.url}"\nout = "x"\n[check]\nignore = "/go*"\nformat = "json"'
    )
    assert list(brief(check(config=config).broken, site)) == [("link", "/lost")]
    assert list(brief(check(config=config, ignore="/lost").broken, site)) == [("link", "/gone")]
    done = kage("check", "--config", config)
    assert (done.returncode, json.loads(done.stdout)["broken"][0]["url"]) == (4, f"{site.url}/lost")
    assert list(tmp_path.iterdir()) == [config]


def test_a_server_that_is_down_exits_with_1_and_says_so_in_the_report(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = kage("check", f"http://127.0.0.1:{deaf.getsockname()[1]}", "--retries=0", "--report", tmp_path / "r.xml")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "cannot connect" in etree.parse(tmp_path / "r.xml").find("*/*/error").get("message")


@pytest.mark.browser
@pytest.mark.parametrize("render", ["never", "always"])
def test_what_the_head_points_at_is_checked(serve, render):
    kinds = ("alternate", "canonical", "manifest")
    head = "".join(f'<link rel="{kind}" href="/{kind}">' for kind in kinds) + '<meta property="og:image" content="/og">'
    server = serve({"/": html("Home", head)})
    broken = [each.url for each in check(server.url, render=render).broken]
    assert broken == [f"{server.url}/{path}" for path in (*kinds, "og")]
