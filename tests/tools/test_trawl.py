"""`kage trawl` and its Python functions."""

import asyncio
import gzip
import re
import signal
from hashlib import md5
from pathlib import Path

import pytest
from aiohttp import web

from kage_py import SeedError, UsageError, get_file_links, get_links, trawl
from kage_py.tools.open_url import _REGISTRY
from kage_py.tools.trawl.options import Link
from tests.support.crawling import Hang, reasons, signalled
from tests.support.ftp import FILES, serving_ftp, without
from tests.support.mirror import kage, tree
from tests.support.server import html, links, redirect, reply


def gets(site):
    return sorted(hit.path for hit in site.hits if hit.method == "GET" and hit.path != "/robots.txt")


def names(found):
    return [link.href.rpartition("/")[2] for link in found]


def unsized(chunks, head=200):
    """No Content-Length. With no `chunks`, it sends some bytes and never ends."""

    async def answer(request):
        if request.method == "HEAD":
            return web.StreamResponse(status=head, headers={"Content-Type": "application/zip"})
        response = web.StreamResponse(headers={"Content-Type": "application/zip"})
        await response.prepare(request)
        for _ in range(chunks or 1):
            await response.write(b"x" * 1000)
        if not chunks:
            await asyncio.Event().wait()
        return response

    return answer


def by_method(head, get):
    return lambda request: (head if request.method == "HEAD" else get)(request)


def test_links_are_described_without_downloading_them(serve):
    page = """<a href="a.zip"></a> <a href="a.zip#x"> The\n<b>data</b> </a> <a href="gone.zip">Gone</a>
    <a href="{other}/b.pdf"><img alt="Paper"></a> <a href="more">More</a> <a href="mailto:x@h.test">Mail</a>
    <a href="private/c.zip">Private</a> <a href="#top">Top</a>"""
    routes = {"/": html(page), "/a.zip": b"z" * 2500, "/b.pdf": reply("pdf", "application/PDF; v=1"), "/more": "four"}
    site = serve(routes | {"/robots.txt": "User-agent: *\nDisallow: /private"})
    files = [Link(f"{site.url}/a.zip", "The data", 0.0025, "application/zip")]
    files += [Link(f"{site.other}/b.pdf", "Paper", 0.000003, "application/PDF; v=1")]
    assert get_file_links(site.url) == files
    others = [Link(f"{site.url}/more", "More", 0.000004, "text/html; charset=utf-8")]
    assert get_links(site.url) == [*files, *others, Link(f"{site.url}/private/c.zip", "Private", None, "")]
    assert set(gets(site)) == {"/", "/gone.zip"}
    assert "/private/c.zip" not in site.paths


def test_where_head_is_refused_or_misleads_only_the_start_is_fetched(serve):
    site = serve(
        {
            "/": links("endless", "mislabelled.pdf", "wall.pdf"),
            "/endless": unsized(0, head=405),
            "/mislabelled.pdf": reply("%PDF-1.7"),
            "/wall.pdf": reply(html("Log in")),
        }
    )
    assert [(link.title, link.mb) for link in get_file_links(site.url)] == [
        ("endless", None),
        ("mislabelled.pdf", 8e-6),
    ]


@pytest.mark.browser
def test_links_made_by_scripts_count_also_inside_a_running_loop(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = "document.body.innerHTML = '<a href=' + ['made', 'csv'].join('.') + '>Made</a>'"
    site = serve({"/": html(script=script), "/made.csv": b"1,2"})

    async def notebook():
        return trawl(site.url)

    assert [link.title for link in asyncio.run(notebook()).links] == ["Made"]
    assert tree(tmp_path) == {"download/made.csv": b"1,2"}


@pytest.mark.browser
def test_files_that_are_in_the_page_itself(serve, tmp_path):
    body = """<a download="../t.csv" href="data:text/csv;utf8,é%2C1">T</a> <a href="data:image/png;base64,YQ">A</a>
    <a href="data:text/html,page">Page</a> <a download="bad.zip" href="data:;base64,Y">Bad</a>
    <a download="a.exe" href="data:,exe">Unwanted</a> <a download="big.txt" href="data:,12345678901">Big</a>"""
    script = """const files = [["r.dat", new Uint8Array([0, 255])], ["r.dat", "other"], ["p.html", "<p>"]];
    for (const [download, data] of files) {
        const href = URL.createObjectURL(new Blob([data], {type: download == "p.html" ? "text/html" : ""}));
        document.body.append(Object.assign(document.createElement("a"), {href, download}));
    }"""
    haul = trawl(serve({"/": html(body, script=script)}).url, tmp_path, blacklist="exe", mb_per_file_limit=0.00001)
    blobs = {"r.dat": b"\0\xff", "r-2.dat": b"other", "p.html": b"<p>"}
    assert tree(tmp_path) == {"t.csv": "é,1".encode(), "file.png": b"a"} | blobs
    assert haul.links[0][1:] == ("T", 0.000004, "text/csv")
    assert [each.reason for each in haul.warnings] == ["its content cannot be taken from the page", "too large"]


def test_the_download_attribute_names_a_file_that_has_no_better_name(serve, tmp_path):
    page = '<a href="f/81" download="sales.csv"></a> <a href="real.csv" download="other.csv"></a>'
    trawl(serve({"/": html(page), "*": b"data"}).url, tmp_path, whitelist="csv")
    assert sorted(tree(tmp_path)) == ["real.csv", "sales.csv"]


def test_a_url_may_redirect_to_another_site_which_gets_no_login(serve):
    site = serve({"/data": links("more.html", "a.zip"), "/more.html": links("b.zip"), "*": b"data"})
    site.routes |= {"/": redirect(f"{site.other}/data"), "/private": redirect(f"{site.other}/login")}
    found = get_file_links(site.url, include_links_from_linked_pages=True, auth="me:secret")
    assert [link.href for link in found] == [f"{site.other}/a.zip", f"{site.other}/b.zip"]
    assert {hit.host for hit in site.hits if "Authorization" in hit.headers} == {site.url.removeprefix("http://")}
    site.routes["/login"] = links("terms.pdf")
    with pytest.raises(SeedError, match="redirects to a login"):
        get_file_links(f"{site.url}/private")


def test_linked_pages_count_on_www_and_under_a_name_like_a_files(serve):
    site = serve({"/Node.js": reply(links("a.zip")), "/more.html": links("b.zip"), "*": b"data"})
    site.routes["/"] = links("Node.js", f"http://www.h.test:{site.port}/more.html")
    resolve = [f"{name}:{site.port}:127.0.0.1" for name in ("h.test", "www.h.test")]
    found = get_file_links(f"http://h.test:{site.port}", "zip", include_links_from_linked_pages=True, resolve=resolve)
    assert names(found) == ["a.zip", "b.zip"]


def test_the_manuals_examples_run(serve, tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs/trawl.md").read_text("utf-8")
    site = serve({"/data": links("table.zip", "a.exe"), "*": b"PK345678"})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("kage_py.tools.open_url._REGISTRY", dict(_REGISTRY))
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example.replace("https://example.com", site.url), {})
    printed = ["table.zip 8e-06", "['table.zip']", "b'PK' b'567'", f"8 {md5(b'PK345678').hexdigest()}", "b'ell'"]
    assert capsys.readouterr().out.splitlines() == printed


@pytest.mark.parametrize(
    ("whitelist", "blacklist", "expected"),
    [
        ("zip xls*", None, "a.ZIP b.xls c.xlsx get.php?id=1"),
        (["xls*", ".zip"], "*.xlsx, zip", "b.xls"),
        (None, ["xls*", "zip"], "d.xls.pdf e.tar.gz f.gz"),
        ("tar.gz", None, "e.tar.gz"),
        ("tar* pdf", None, "d.xls.pdf e.tar.gz"),
    ],
)
def test_the_lists_go_by_ending_and_the_blacklist_wins(serve, whitelist, blacklist, expected):
    page = links("a.ZIP", "b.xls", "c.xlsx", "d.xls.pdf", "e.tar.gz", "f.gz", "get.php?id=1")
    site = serve({"/": page, "/get.php": reply("PK", "application/zip"), "*": b"data"})
    assert names(get_file_links(site.url, whitelist, blacklist)) == expected.split()


def test_linked_pages_are_one_hop_on_the_same_host(serve):
    site = serve(
        {
            "/": links("one", "{other}/foreign.html", "away", "stub.html", "a.zip", "/"),
            "/one": links("b.zip", "a.zip", "two.html", "{other}/c.zip"),
            "/stub.html": html(head='<meta http-equiv="refresh" content="0; url=big.zip">'),
            "/big.zip": b"x" * 1_100_000,
            "/away": lambda request: redirect(f"{site.other}/foreign.html")(request),
            "/two.html": links("deep.zip"),
            "/foreign.html": links("foreign.zip"),
            "*": b"data",
        }
    )
    assert names(get_file_links(site.url)) == ["a.zip"]
    found = get_file_links(site.url, include_links_from_linked_pages=True)
    assert names(found) == ["a.zip", "b.zip", "c.zip", "big.zip"]
    assert not {"/two.html", "/foreign.html"} & set(gets(site))


def test_names_are_safe_and_distinct(serve, tmp_path):
    def offering(name):
        return reply("offered", "application/pdf", Content_Disposition=f"attachment; {name}")

    long = "n" * 300
    routes = {
        "/up": offering('filename="../../up.pdf"'),
        "/dot": offering('filename=".bashrc"'),
        "/utf": offering("filename*=UTF-8''r%C3%A9sum%C3%A9%1B.pdf"),
        "/download/7/": reply("pdf", "application/pdf"),
        "/latest": redirect("/v2/tool.tar.gz"),
    }
    plain = ["x/a.zip", "y/A.zip", "con.txt", "-rf.zip", "%2e%2e%2fb.zip", f"{long}1.zip", f"{long}2.zip"]
    site = serve(
        routes | {"/": links(*routes, "v2/tool.tar.gz", *plain), "*": lambda r: reply(r.path, "application/zip")(r)}
    )
    *short, first, second = [file.name for file in trawl(site.url, tmp_path / "new/t").files]
    assert short[:5] == ["up.pdf", "_bashrc", "résumé_.pdf", "7.pdf", "tool.tar.gz"]
    assert short[5:] == ["a.zip", "A-2.zip", "_con.txt", "_rf.zip", "_._b.zip"]
    assert first != second and all(len(name) < 120 and name.endswith(".zip") for name in (first, second))
    assert set(tree(tmp_path)) == {f"new/t/{name}" for name in (*short, first, second)}
    assert (tmp_path / "new/t/A-2.zip").read_text() == "/y/A.zip"


def test_nothing_in_the_target_is_replaced_and_a_second_run_adds_nothing(serve, tmp_path):
    site = serve({"/": links("a.zip", "b.zip", "c.zip"), "*": b"theirs"})
    (target := tmp_path / "t").mkdir()
    (target / "a.zip").write_bytes(b"my own")
    (target / "b.zip").symlink_to(tmp_path / "outside")
    (target / "c.zip").mkdir()
    expected = {"t/a.zip": b"my own"} | {f"t/{stem}-2.zip": b"theirs" for stem in "abc"}
    for _ in range(2):
        assert [file.name for file in trawl(site.url, target).files] == ["a-2.zip", "b-2.zip", "c-2.zip"]
        assert tree(tmp_path) == expected


def test_limits_hold_without_a_length_and_what_is_left_out_does_not_count(serve, tmp_path, caplog):
    routes = {"/big.zip": b"x" * 2001, "/long.zip": unsized(3), "/fits.zip": unsized(2), "/b.zip": b"b", "/c.zip": b"c"}
    site = serve(routes | {"/": links(*routes)})
    haul = trawl(site.url, tmp_path, mb_per_file_limit=0.002, no_of_files_limit=2)
    assert tree(tmp_path) == {"fits.zip": b"x" * 2000, "b.zip": b"b"}
    expected = {"/big.zip": "too large", "/long.zip": "too large", "/c.zip": "over --no-of-files-limit"}
    assert (reasons(haul.warnings), len(caplog.records), haul.exit_code) == (expected, 3, 0)
    assert gets(site) == ["/", "/b.zip", "/fits.zip", "/long.zip"]


def test_a_failed_file_leaves_nothing_and_costs_only_itself(serve, tmp_path):
    async def halfway(request):
        response = web.StreamResponse(headers={"Content-Length": "100"})
        await response.prepare(request)
        await response.write(b"half")
        request.transport.close()
        return response

    fine, packed = reply("PK", "application/zip"), gzip.compress(b"text")
    routes = {
        "/half.zip": by_method(fine, halfway),
        "/wall.zip": by_method(fine, reply(html("Log in"))),
        "/a.gz": reply(packed, "text/plain", Content_Encoding="gzip"),
        "/a.txt": reply(packed, "text/plain", Content_Encoding="gzip"),
    }
    haul = trawl(serve(routes | {"/": links(*routes, "gone.zip")}).url, tmp_path, retries=0)
    assert tree(tmp_path) == {"a.gz": packed, "a.txt": b"text"}
    assert reasons(haul.failures) == {"/half.zip": "connection dropped", "/wall.zip": "answers with a web page"}
    assert (reasons(haul.warnings), haul.exit_code) == ({"/gone.zip": "HTTP 404"}, 3)


def test_a_file_grows_in_the_target_and_a_retry_starts_it_afresh(serve, tmp_path):
    seen = []

    def answer(request):
        seen.append([file.suffix for file in tmp_path.iterdir()])
        return (reply("data", "application/zip") if seen[1:] else reply("Too busy just now", status=500))(request)

    trawl(serve({"/": links("a.zip"), "/a.zip": by_method(reply("", "application/zip"), answer)}).url, tmp_path)
    assert (seen, tree(tmp_path)) == ([[".part"]] * 2, {"a.zip": b"data"})


def test_a_download_that_is_called_html_may_be_larger_than_a_page(serve, tmp_path, monkeypatch):
    monkeypatch.setattr("kage_py.net.client.DOCUMENT_LIMIT", 1000)
    site = serve({"/": links("get"), "/get": reply(bytes(1001), Content_Disposition="attachment; filename=a.iso")})
    trawl(site.url, tmp_path)
    assert tree(tmp_path) == {"a.iso": bytes(1001)}


def test_a_login_goes_to_the_site_alone_and_is_not_put_at_risk(serve, tmp_path):
    site = serve({"/": links("a.zip", "logout", "doc?do=edit", "{other}/b.zip"), "*": b"data"})
    assert len(trawl(site.url.replace("//", "//me:secret@"), tmp_path).files) == 2
    sent = {(hit.path, "Authorization" in hit.headers) for hit in site.hits if hit.path.endswith(".zip")}
    assert sent == {("/a.zip", True), ("/b.zip", False)}
    assert not {"/logout", "/doc?do=edit"} & set(site.paths)


@pytest.mark.parametrize("path", ["/a.zip", "/latest"])
def test_a_url_that_is_a_file_is_its_own_link(serve, path):
    site = serve({"*": b"data"})
    assert [link.href for link in get_file_links(site.url + path)] == [site.url + path]
    assert gets(site) == []


def test_a_page_that_cannot_be_read_is_an_error(serve, tmp_path):
    with pytest.raises(SeedError, match="/nowhere: HTTP 404"):
        trawl(serve({}).url + "/nowhere", tmp_path / "t")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "bad",
    [
        *({"mb_per_file_limit": value} for value in (-1, "big", float("nan"), [])),
        *({"whitelist": value} for value in (5, ["application/pdf"])),
        *({"no_of_files_limit": -1}, {"processes": 0}, {"max_pages": 3}, {"target": __file__}),
    ],
)
def test_bad_arguments_are_refused_before_any_request(serve, bad):
    site = serve({})
    with pytest.raises(UsageError, match=next(iter(bad)).replace("_", ".")):
        trawl(site.url, **bad)
    assert not site.hits


@pytest.mark.slow
def test_the_command_in_both_spellings(serve, tmp_path):
    site = serve({"/": links("more.html", "a.zip", "b.exe"), "/more.html": links("c.xlsx"), "*": b"data"})
    listed = kage("trawl", site.url, "--include_links_from_linked_pages", "-m", 0, "-b", "exe", "-t", tmp_path)
    assert listed.stdout == f"      4B  {site.url}/a.zip\n      4B  {site.url}/c.xlsx\nFound 2 files\n"
    assert (gets(site), tree(tmp_path)) == (["/", "/more.html"], {})
    done = kage("trawl", site.url, "-iq", "-w", "zip xls*", "--mb-per-file-limit", 1, "-p", 1, "-n", 5, "-t", tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert sorted(tree(tmp_path)) == ["a.zip", "c.xlsx"]


def test_ctrl_c_keeps_the_whole_files_and_no_part_of_another(serve, tmp_path):
    hang = Hang()
    site = serve(
        {"/": links("a.zip", "b.zip"), "/a.zip": b"a", "/b.zip": by_method(reply("", "application/zip"), hang)}
    )
    done = signalled(signal.SIGINT, hang, "trawl", site.url, "-p", 1, "-t", tmp_path)
    assert (done.returncode, tree(tmp_path)) == (130, {"a.zip": b"a"})


@pytest.mark.parametrize("settings", [{}, without("MLSD", "SIZE")], ids=["new", "old"])
def test_a_folder_is_trawled(tmp_path, settings):
    with serving_ftp(root := tmp_path / "root", **settings) as server:
        (root / "sub").rename(root / "sub.zip")
        for name in (odd := {"delete": b"", "source.php": b""}):
            (root / name).touch()
        haul = trawl(server.url, tmp_path / "t", include_links_from_linked_pages=True)
    assert tree(tmp_path / "t") == {"a.txt": FILES["a.txt"], "b _i__é_.bin": FILES["sub/b <i>#é%.bin"]} | odd
    assert haul.warnings + haul.failures == ()
