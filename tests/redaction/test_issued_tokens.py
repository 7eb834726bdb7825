"""What a site hands a member stays out of all that is written, and what it shows to anyone stays in."""

import json
import shutil
from itertools import count

import pytest

import kage_py
from kage_py.redaction.redactor import REPLACED
from tests.support.crawling import hrefs, reasons
from tests.support.logins import SESSION
from tests.support.mirror import kage, tree
from tests.support.server import html, links, png, reply

KEY, FEED = "hk_7Gq2Zp9Lm4Xv8Bn3Kc5W", "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"
LOGIN = f"Cookie: sid={SESSION}"
OUTSIDE = ["https://meet.example.org/j/1?pwd=abc123XYZ", "https://books.example.org/?auth=Tolkien"]


def members_site():
    """The home page shows the key, and only a page that is two links away is told what it is."""
    home = f"<title>{KEY}</title><p>Key {KEY}</p><img src=/me.png?t={KEY}><img src=/no/{KEY}.png>"
    return {
        "/": html(home + links(*OUTSIDE, "/a", "/a.csv", f"/gone/{KEY}", "/blob", "/get/" + KEY)),
        "/me.png": png("red"),
        "/a.csv": reply(f"ä,{KEY},{SESSION}".encode("utf-16"), "text/csv"),
        "/blob": reply(f"{FEED} {SESSION}".encode(), "application/octet-stream"),
        f"/get/{KEY}": reply("mine", "text/plain"),
        f"/get/{FEED}": reply("feed", "text/plain"),
        "/a": html(links("/b", "/get/" + FEED), f'<link rel=alternate href="/api?wltoken={FEED}&amp;x=1">'),
        "/b": html("<p id=out>", script="fetch('/me').then(r => r.json()).then(j => out.append(j.access_token))"),
        "/me": reply(json.dumps({"access_token": KEY}), "text/plain"),
    }


@pytest.mark.browser
def test_a_token_is_hidden_in_what_was_saved_before_it_was_named(serve, tmp_path):
    server = serve(members_site())
    done = kage("clone", server.url, "-o", tmp_path, "--header", LOGIN, "--search", "--error-pages")
    folder = next(tmp_path.glob("127*"))
    files, report = tree(folder), (tmp_path / ".kage" / folder.name / "report.json").read_text()
    public = repr((files, report, done.stdout, done.stderr)).lower()
    assert [each for each in (KEY[3:], FEED, SESSION) if each.lower() in public] == []
    assert files["a.csv"].decode("utf-16") == "ä,REDACTED,REDACTED"
    assert {b"mine", b"feed", png("red"), b"REDACTED REDACTED"} <= set(files.values())
    assert all(each.encode() in files["index.html"] for each in (*OUTSIDE, "Key REDACTED"))
    altered = {each["url"].removeprefix(server.url) for each in json.loads(report)["altered"]}
    assert altered == {"/", "/a", "/a.csv", "/b", "/blob"}
    (folder / "index.html").unlink()
    kage_py.rebuild(folder)
    assert tree(folder) == files
    assert not kage_py.verify(folder, header=LOGIN).exit_code


def test_a_token_is_found_in_xml_and_in_a_path(serve, clone):
    xml = reply(f"<user><api_key>{KEY}</api_key></user>", "text/xml")
    server = serve({"/": links("/me.xml", f"/rss/token/{FEED}"), "/me.xml": xml, "*": reply("feed", "text/plain")})
    written = repr(tree(clone(server.url, header=[LOGIN]).folder))
    assert (KEY in written, FEED in written, "<api_key>REDACTED" in written) == (False, False, True)


def test_an_update_over_a_bare_mirror_knows_a_file_by_its_hidden_address(serve, clone, tmp_path):
    routes = {
        "/": links(f"/get/{KEY}", "/me"),
        f"/get/{KEY}": reply("mine", "text/plain"),
        "/me": members_site()["/me"],
    }
    server = serve(routes)
    before = tree(clone(server.url, header=LOGIN).folder)
    shutil.rmtree(tmp_path / ".kage")
    server.routes[f"/get/{KEY}"] = reply(status=500)
    assert tree(clone(server.url, header=LOGIN, retries=0).folder) == before
    assert before["get/REDACTED.txt"] == b"mine"


@pytest.mark.browser
def test_check_verify_and_explain_show_no_token(serve, clone, tmp_path):
    routes = {"/": html(f"<p>Key {KEY}</p>" + links("/a", f"/in/{KEY}", f"/gone/{KEY}")), f"/in/{KEY}": links("/no")}
    routes |= {
        "/a": html("<p>A", script=f"fetch('/me').then(() => fetch('/data/{KEY}'))"),
        "/me": members_site()["/me"],
    }
    server = serve(routes | {f"/data/{KEY}": reply("{}", "application/json")})
    folder = clone(server.url, header=LOGIN).folder
    assert not kage_py.verify(folder, header=LOGIN, sample=1).exit_code  # the home page does not name its key
    server.routes[f"/data/{KEY}"] = reply(status=500)
    for command, shown in (
        (("check", server.url, "--header", LOGIN, "--retries", "0"), "/gone/REDACTED"),
        (("verify", folder, "--header", LOGIN, "--retries", "0", "--report", tmp_path / "v.html"), "/data/REDACTED"),
        (("explain", folder, "/no"), "/in/REDACTED"),
    ):
        done = kage(*command)
        assert shown in done.stdout + done.stderr
        assert KEY not in done.stdout + done.stderr
    assert KEY not in (tmp_path / "v.html").read_text()


@pytest.mark.parametrize("limit", [0, 1])
def test_secrets_are_kept_only_while_that_is_asked_for(serve, clone, limit):
    def unchanging(body, mime):
        fresh = reply(body, mime, ETag='"1"')
        return lambda request: (reply(status=304) if "If-None-Match" in request.headers else fresh)(request)

    home = html(f"<meta name=api-token content={KEY}><p>{SESSION} {KEY}</p><img src=/a.svg>" + links("/blob", "/a"))
    routes = {"/": unchanging(home, "text/html"), "/a": "A", "/blob": unchanging(f"{KEY} {SESSION}", "text/plain")}
    server = serve(routes | {"/a.svg": unchanging(f"<svg><text>{SESSION}</text></svg>", "image/svg+xml")})
    mirror = clone(server.url, header=LOGIN, keep_secrets=True, max_pages=limit)
    assert f"{SESSION} {KEY}" in mirror.text("/")
    assert REPLACED not in reasons(mirror.result.altered).values()
    files = tree(clone(server.url, header=LOGIN).folder)
    assert [name for name, data in files.items() if SESSION.encode() in data or KEY.encode() in data] == []


@pytest.mark.browser
def test_with_no_login_text_and_links_are_public_and_copies_repeat(serve, clone, tmp_path):
    visits = count(100)

    def home(request):
        token = f"f3Kq9Zx7Tb2Wm{next(visits)}Hn"
        body = links(*OUTSIDE, f"/share?token={KEY}") + f"<p>Try {KEY}</p><input name=token value={KEY}>"
        body += f"<input type=hidden name=token value={token}><img src=/p.png?sig={token}x><a href=/no?x={token}>a</a>"
        return reply(html(body, script=f"fetch('/me', {{headers: {{'X-Api-Key': '{KEY}'}}}})"))(request)

    server = serve({"/": home, "/me": members_site()["/me"], "/share": html("Shared"), "/p.png": png("red")})
    mirror = clone(server.url)
    assert hrefs(mirror, "/")[:2] == OUTSIDE
    assert (mirror.text("/").count(KEY), mirror.result.altered) == (3, ())
    assert "Shared" in mirror.text(f"/share?token={KEY}")
    before = tree(mirror.folder)
    shutil.rmtree(tmp_path / ".kage")
    assert tree(clone(server.url).folder) == before


@pytest.mark.slow
def test_trawl_saves_and_prints_no_secret(serve, tmp_path):
    offered = reply(f"{KEY} {SESSION}", "text/csv", Content_Disposition=f"attachment; filename={SESSION}.csv")
    home = links("/export", f"/{KEY}.txt", f"/gone/{KEY}.zip", "/me.json") + f"<a href=/p.png>{SESSION}</a>"
    routes = {"/": home, "/export": offered, f"/{KEY}.txt": reply("a", "text/plain"), "/p.png": png("red")}
    server = serve(routes | {"/me.json": members_site()["/me"], f"/gone/{KEY}.zip": reply(status=404)})
    server.routes["/"] += f"<meta name=api-token content={KEY}>"
    runs = [kage("trawl", server.url, "--target", tmp_path, "--header", LOGIN) for _ in range(2)]
    files = tree(tmp_path)
    assert sorted(files) == ["REDACTED.csv", "REDACTED.txt", "me.json", "p.png"]
    assert (files["REDACTED.csv"], files["p.png"]) == (b"REDACTED REDACTED", png("red"))
    public = repr((files, [run.stdout + run.stderr for run in runs], kage_py.get_links(server.url, header=LOGIN)))
    assert [each for each in (KEY, SESSION, REPLACED) if each in public] == [REPLACED]
