"""The rows that take a file or a second run, and what becomes of the user's own files."""

import shlex
from email.utils import parsedate_to_datetime

import pytest
from selectolax.lexbor import LexborHTMLParser

from kage_py import rebuild
from tests.cli.httrack.support import START, call, covers
from tests.support.mirror import tree
from tests.support.server import OTHER_HOST, html, links, redirect, reply, slowly

LIST, ZIP = "example.com/a/b/list0002.html", "example.com/a/b/LongFileName.zip"


@covers("--update", "-i", "-O DIR")
def test_update_and_continue_need_only_the_folder(site, run, mirror, monkeypatch):
    first = run("-r2 -N100 -*.zip")
    site.routes["/a/b/list.php"] = reply(html("Changed"))
    monkeypatch.chdir(mirror)
    site.hits.clear()
    assert (call("httrack", "--continue")[0], site.paths) == (0, [])
    assert call("httrack", "--update")[0] == 0
    assert "Changed" in (mirror / "a/b/list0002.html").read_text()
    assert run("--update", None).site == first.site
    assert run("--update -r3", None).has("a/b/c/deep.html")


def test_a_run_that_its_budget_stopped_continues(run, tmp_path):
    assert run("-M1").lacks(LIST)
    continued = run("-i -M0", None)
    assert ("/a/b/" in continued.paths, "continuing" in continued.out) == (False, True)
    assert continued.files == run("--force").files


@covers("-C1", "-C2")
def test_the_cache_is_trusted_or_tested(site, run):
    run("")
    site.routes["/a/b/list.php"] = reply(html("Changed"))
    assert b"Changed" not in run("-C1").files[LIST]
    assert b"Changed" in run("-C1C2").files[LIST]


@covers("-X")
def test_purging_and_no_error_page_over_a_good_one(site, run):
    good = run("").files[LIST]
    site.routes["/a/b/list.php"] = reply(status=500)
    assert run("-R0").files[LIST] == good
    del site.routes["/a/b/list.php"]
    assert run("-X0").files[LIST] == good
    assert run("-X0X").lacks(LIST)


@covers("-%n")
def test_deleted_files_stay_deleted(site, run, mirror):
    run("")
    for file in (*mirror.rglob("*.zip"), *mirror.rglob("*.png")):
        file.unlink()
    for _ in range(2):
        ran = run("-%n")
        assert ran.lacks(ZIP) and not [path for path in ran.paths if path.endswith(("zip", "png"))]
    assert ran.hrefs[2].startswith("http://")
    assert run("").has(ZIP, "example.com/img/i.png")


@covers("--clean")
def test_clean_deletes_the_state_but_not_the_users_edits(run, mirror):
    before = run("")
    after = run("--clean", None)
    assert (after.code, after.has_state, after.files, after.hits) == (0, False, before.files, [])
    next(mirror.rglob("deep.html")).write_text("Mine")
    assert run("").files == before.files
    run("--clean", None)
    assert b"Mine" in tree(mirror / ".kage").values()


@covers("-%L FILE", "-%S FILE")
def test_lists_are_read_and_remembered(site, run, tmp_path):
    (urls := tmp_path / "urls").write_text(f"http://other.com:{site.port}/o/\r\n", "utf-16")
    (rules := tmp_path / "rules").write_text("-*.zip\n")
    first = run(f"-%L {urls} -%S {rules}")
    assert first.has("other.com/o/next.html") and first.lacks(ZIP, "other.com/up.html")
    assert first.files["index.html"].count(b"<li>") == 2
    urls.unlink()
    rules.unlink()
    assert run("--update", None).files == first.files


@covers("-V COMMAND")
@pytest.mark.parametrize("name", ["$0", '"$0"', "'$0'"])
def test_a_command_gets_each_new_file_as_one_argument(site, run, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    odd = "a b;touch x;$(touch y)'`touch z`.zip"
    site.routes |= {"/": links(odd), "*": b"PK\x03\x04"}
    command = shlex.quote(f"printf '%s\\n' {name} >> seen")
    for _ in range(2):
        run(f"-V {command}", "/")
    assert [line.rpartition("/")[2] for line in (tmp_path / "seen").read_text().splitlines()] == [odd, "index.html"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mirror", "seen"]
    assert "--each-file, which is not kept" in run("--update", None).err


def test_a_quoted_name_takes_a_suffix_and_a_quoted_program_stays_as_it_is(run, mirror):
    assert run("-r1 -V " + shlex.quote("awk 'END {print $0}' $0 > '$0.last'")).files[f"{START}.last"].strip()


@covers("-p7")
@pytest.mark.parametrize("words", ["", "-r2", "-c1"])
def test_pages_come_first(site, run, words):
    site.routes |= {"/a/b/odd.txt": reply(links("behind.zip", "cgi.html")), "/a/b/behind.zip": b"PK\x03\x04"}
    ran = run(f"-p7 {words}")
    late = {"LongFileName.zip", "odd.txt", "behind.zip", "cgi.html", "i.png"}
    is_late = [path.rpartition("/")[2] in late for path in ran.paths]
    assert is_late == sorted(is_late) and ran.has(ZIP)
    assert ran.files == run(f"--force {words}").files


def test_files_that_waited_are_saved_by_the_next_run(run):
    assert run("-p7 -#L2").lacks(ZIP)
    assert run("-i -#L0", None).has(ZIP)


def test_a_footer_is_the_users_markup_around_the_sites_text(site, run, mirror):
    site.routes |= {"/": links("p?a=--&gt;&quot;'&lt;i&gt;&amp;lt;"), "/p": html("Page")}
    ran = run("""-%F "<b title='%s%s'>%s</b>" """, "/")
    (page,) = (LexborHTMLParser(data) for data in ran.files.values() if b">Page<" in data)
    (footer,) = page.css("body *")
    assert (footer.tag, list(footer.attributes), footer.attributes["title"][-4:]) == ("b", ["title"], "&lt;")
    assert parsedate_to_datetime(footer.text()).tzname() == "UTC"
    rebuild(mirror)
    assert run("--clean", None).files == ran.files


@covers("-#h")
def test_version():
    assert call("httrack", "--version")[1].startswith("kage --version\nkage 0.")


@pytest.mark.parametrize("words", ["", "-N100", "-N1003", "-L0", "-g", "-g -N100"])
def test_the_users_files_are_never_touched(site, run, mirror, words):
    mine = ("index.html", "i.png", "INDEX.HTM", "a/b/index.html", f"example.com_{site.port}/a/b/index.html", "img")
    for name in mine:
        (mirror / name).parent.mkdir(parents=True, exist_ok=True)
        (mirror / name).write_text("Mine")
    for again in ("", "--force"):
        ran = run(f"{words} {again}")
        assert (ran.code, [(mirror / name).read_text() for name in mine]) == (0, ["Mine"] * len(mine))
        assert sum(b">link</a>" in data for data in ran.files.values()) == 1


def test_a_mirror_of_httracks_is_refused(run, mirror):
    (mirror / "hts-cache").mkdir(parents=True)
    ran = run("")
    assert (ran.code, ran.hits, ran.has_state, "is HTTrack's" in ran.err) == (2, [], False, True)


def test_get_leaves_only_the_files(site, run):
    ran = run(f"-g http://example.com:{site.port}/x/f.zip", "/a/b/LongFileName.zip")
    assert (ran.files, ran.has_state) == ({"LongFileName.zip": b"PK\x03\x04" * 500, "f.zip": b"PK\x03\x04"}, False)


def test_hosts_that_travel_brings_in_get_no_login(site, run, mirror):
    mirror.mkdir()
    (mirror / "cookies.txt").write_text("example.com\tTRUE\t/\tFALSE\t0\tsid\tk3J9xQ2mZp7Lw4Rt8Vb1\n")
    ran = run(f"http://ann:Tr0ub4dor@example.com:{site.port}/a/b/ -e -Y -%e1 -t -%X 'Badge: Bd7Gq2Xx91' -v -%x0", None)
    got = {(hit.host.partition(":")[0], len({"Cookie", "Authorization", "Badge"} & {*hit.headers})) for hit in ran.hits}
    assert got == {("example.com", 3), ("blog.example.com", 0), ("other.com", 0), ("far.org", 0)}
    public = repr((ran.out, ran.err, ran.files, (mirror / ".kage/_here/recipe.json").read_text()))
    assert "Tr0ub4dor" not in public and "Bd7Gq2Xx91" not in public


def test_the_start_folder_is_where_the_url_lands(site, run):
    site.routes["/a/b"] = redirect("/a/b/", 301)
    ran = run("", "/a/b")
    assert ran.has(START, LIST) and ran.lacks("example.com/a/index.html")


def test_a_link_to_where_a_slower_seed_lands_is_followed(site, run):
    site.routes |= {"/a/": links("/x/f.zip", "/up.html"), "/old": slowly(0.2, redirect("/old/"))}
    site.routes |= {"/old/": redirect("/x/")}
    ran = run(f"http://example.com:{site.port}/old", "/a/")
    assert ran.has("example.com/x/f.zip", "example.com/x/y.html") and "/up.html" not in ran.paths


def test_a_wrong_guess_is_no_broken_link(site, run):
    site.routes |= {"/": html('<a href="/next">n</a>', script="f('no.png', 'soft.png', 'linked.html')")}
    site.routes |= {"/soft.png": reply(html("Any page")), "/next": links("linked.html")}
    ran = run("--render never", "/")
    assert "2  a wrong guess" in ran.out and "1  HTTP 404" in ran.out
    assert [name for name in ran.files if "png" in name] == []


def test_a_detour_follows_redirects_and_the_nearest_link_counts(site, run):
    other = f"http://other.com:{site.port}"
    site.routes |= {"/": links(f"{other}/o/", f"{other}/moved", "/in"), "/moved": redirect("/far/")}
    site.routes |= {"/in": links("/further"), "/further": links(f"{other}/up.html")}
    ran = run("-%e1", "/")
    assert ran.has("other.com/far/index.html", "other.com/up.html") and ran.lacks("other.com/o/next.html")


def test_a_command_as_winhttrack_writes_it(site, mirror, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = ["-qwC2%Ps2u1%s%uN0%I0p3DaK0H0%kf2A25000%f#f", "-F", "Mozilla/4.5 (compatible)", "-%l", "en, *"]
    code, *_ = call("httrack", *options, f"{site.url}/a/b/c/", "-O1", mirror, "+*.png", "-mime:application/foobar")
    assert (code, list(tmp_path.iterdir())) == (0, [mirror])
    assert {"index.html", "hts-log.txt", f"127.0.0.1_{site.port}/a/b/c/deep.html"} <= tree(mirror).keys()


@pytest.mark.parametrize("folder", ["mirror", "cache", "."])
def test_cookies_are_found_where_httrack_looks(site, run, tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    (tmp_path / folder).mkdir(exist_ok=True)
    line = f"example.com:{site.port}\tTRUE\t/\tFALSE\t0\tsid\tk3J9xQ2mZp7Lw4Rt8Vb1\r\n"
    (tmp_path / folder / "cookies.txt").write_text(line, "utf-8-sig")
    assert run("-O mirror,cache", "/x/").sent("Cookie") == {"sid=k3J9xQ2mZp7Lw4Rt8Vb1"}
    assert run("-O mirror,cache -b0", "/x/").sent("Cookie") == {None}


def test_a_private_link_is_not_called_tested(site, run):
    site.routes["/"] = links(f"http://{OTHER_HOST}:{site.port}/dead")
    barred = run("-t", "/")
    assert "untested link: private address" in barred.out and "--allow-private" in barred.out
    assert "/dead" not in barred.paths
    assert "1  tested link: HTTP 404" in run("-t --allow-private", "/").out


def test_no_link_is_tested_once_the_budget_is_spent(run):
    assert "/far/" not in run("-t -M1").paths
    assert "/far/" in run("-i -M0", None).paths
