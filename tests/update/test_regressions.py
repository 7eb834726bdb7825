"""Answers that look like success and are worse than what the mirror has, and what a run says about its files."""

import json
import shutil
import signal
import subprocess

import pytest

import kage_py
from kage_py import explain, rebuild
from tests.support.crawling import Hang, reasons, signalled
from tests.support.mirror import kage, tree
from tests.support.server import html, links, png, redirect, reply
from tests.update.test_pruning import CLOSED, PAGES, SITE, sitemap, update  # noqa: F401

# ruff: noqa: F811 (the fixture `update` is imported)
RICH = SITE | {
    "/figs": links("/f.pdf") + '<img src="/i.png"><link rel="stylesheet" href="/s.css">',
    "/f.pdf": b"%PDF-1",
    "/i.png": png("red"),
    "/s.css": "p{color:red}",
}
APP = """fetch('/api/me'); fetch('/api' + location.pathname, {headers: {Accept: 'application/json'}})
    .then(r => r.json()).catch(() => 'Please sign in').then(text => document.body.append(text))"""


@pytest.mark.parametrize(
    "change",
    [
        {"/pears": ""},
        {"/pears": SITE["/pears"][:40]},
        {"/f.pdf": b""},
        {"/f.pdf": reply(CLOSED)},
        {"/i.png": b"", "/s.css": ""},
    ],
)
def test_a_worse_copy_waits_for_prune_and_is_then_no_alarm(serve, clone, update, change):
    server = serve(RICH)
    before = tree(clone(server.url).folder)
    server.routes |= change
    result = update(server.url).result
    assert (tree(result.mirror), result.exit_code) == (before, 3)
    assert {path for path, reason in reasons(result.failures).items() if "--prune" in reason} == set(change)
    assert tree(update(server.url, prune=True).folder) != before
    assert update(server.url, fail_on="changes").result.exit_code == 0


def test_a_flaw_that_costs_nothing_is_accepted(serve, clone, update):
    server = serve(SITE)
    clone(server.url)
    server.routes["/pears"] = "<title>Test</title>All about pears and minified"
    mirror = update(server.url)
    assert (mirror.result.exit_code, "minified" in mirror.text("/pears")) == (0, True)


@pytest.mark.parametrize(("span", "code"), [("0-5/500", 3), ("0-5/6", 0)])
def test_a_part_that_was_not_asked_for_is_no_file(serve, clone, span, code):
    server = serve(RICH | {"/f.pdf": reply(b"%PDF-1", "application/pdf", 206, Content_Range=f"bytes {span}")})
    mirror = clone(server.url, retries=0)
    assert (mirror.result.exit_code, mirror.saved("file")) == (code, [] if code else ["/f.pdf"])


def test_an_app_that_loses_its_data_or_script_keeps_its_pages(serve, clone, tmp_path):
    pages = {path: html(f'{path} <script src="/app.js"></script>') for path in PAGES[:3]}
    pages["/figs"] = html('Figs <script src="/figs.js"></script>')
    data = {f"/api{path}": reply('"Real content"', "application/json") for path in PAGES}
    scripts = {"/app.js": APP, "/figs.js": "document.body.append('Ripe')", "/api/me": reply(status=401)}
    server = serve({"/": links(*pages)} | pages | data | scripts)
    before = tree(folder := clone(server.url).folder)
    shutil.rmtree(tmp_path / ".kage")
    server.routes |= {"/api/apples": reply(status=401), "/api/pears": CLOSED, "/figs.js": reply(status=404)}
    server.routes["/api/plums"] = reply('"Other news"', "application/json")  # beside the steady 401
    result = clone(server.url).result
    assert [each.detail for each in result.failures] == [
        "HTTP 401 at /api/apples",
        "HTTP 404 at /figs.js",
        "an HTML page at /api/pears",
    ]
    assert ("3 of 5 pages" in result.refusal, tree(folder)) == (True, before)
    mirror = clone(server.url, prune=True, fail_on="broken-links")
    assert ("Please sign in" in mirror.text("/apples"), mirror.result.exit_code) == (True, 4)


@pytest.mark.parametrize("spoiled", [reply(status=403), reply(CLOSED), "", sitemap("/", "/orphan")[:50]])
def test_a_spoiled_sitemap_prunes_nothing(serve, clone, update, spoiled):
    server = serve(SITE | {"/sitemap.xml": sitemap("/orphan"), "/orphan": html("Alone")})
    clone(server.url)
    server.routes["/sitemap.xml"] = spoiled
    for _ in range(2):
        mirror = update(server.url)
        assert ("/orphan" in mirror.saved(), "--prune" in mirror.result.warnings[-1].detail) == (True, True)
    assert "/orphan" not in update(server.url, prune=True).saved()
    server.routes["/"] = links(*PAGES[1:])
    assert update(server.url).result.changes.removed == 1


def test_a_mirror_that_was_put_back_is_pruned_again(serve, clone, tmp_path):
    server = serve(SITE)
    shutil.copytree(folder := clone(server.url).folder, tmp_path / "committed")
    server.routes["/"] = links(*PAGES[1:])
    updated = tree(clone(server.url).folder)
    shutil.copytree(tmp_path / "committed", folder, dirs_exist_ok=True)
    assert (clone(server.url).result.warnings, tree(folder)) == ((), updated)


def test_an_update_without_the_expected_text_changes_nothing(serve, clone):
    server = serve({"/": html("Welcome")})
    before = tree(folder := clone(server.url).folder)
    server.routes["/"] = CLOSED
    assert (clone(server.url, expect_text="Welcome").result.exit_code, tree(folder)) == (4, before)


def test_rebuild_names_what_only_the_mirror_had(serve, clone, tmp_path):
    server = serve(RICH)
    clone(server.url)
    shutil.rmtree(tmp_path / ".kage")
    server.routes["/figs"] = reply(status=403)
    shutil.rmtree(folder := clone(server.url).folder)
    result = rebuild(folder)
    assert (result.pages, result.assets, len(result.failures), result.exit_code) == (5, 0, 4, 3)
    for each in (*tmp_path.glob(".kage/*/bodies"), folder):
        shutil.rmtree(each)
    with pytest.raises(kage_py.StoreError, match="the state has lost"):
        rebuild(folder)


def test_git_leaves_line_endings_alone(serve, clone, tmp_path):
    before = tree(folder := clone(serve(RICH | {"/s.css": "p{\r\n}"}).url).folder)
    git = ["git", "-C", tmp_path, "-c", "core.autocrlf=true"]
    for command in ("init", "add ."):
        subprocess.run([*git, *command.split()], check=True, capture_output=True)
    shutil.rmtree(folder)
    subprocess.run([*git, "checkout-index", "--all"], check=True)
    assert tree(folder) == before


def test_changes_are_those_of_the_files(serve, clone):
    server = serve(SITE)
    (clone(server.url).folder / "figs/index.html").unlink()
    assert clone(server.url).result.changes == kage_py.Changes(changed=1, mirror_files=1)
    server.routes |= {"/figs": redirect("/figs/", 301), "/figs/": SITE["/figs"]}
    assert clone(server.url).result.changes == kage_py.Changes()


def test_parts_cloned_in_turn_do_not_change_each_other(serve, clone):
    server = serve({"/docs/": html("Docs"), "/blog/": html("Blog")})
    results = [clone(f"{server.url}/{part}/", scope_prefix=f"/{part}").result for part in ("docs", "blog") * 2]
    assert [(bool(each.changes), each.warnings) for each in results[2:]] == [(False, ())] * 2


def test_the_state_repairs_a_garbled_manifest_and_reports_a_newer_one(serve, clone):
    server = serve(SITE)
    result = clone(server.url).result
    before, manifest = tree(result.mirror), result.mirror / "_kage/manifest.json"
    for repair in (lambda: rebuild(result.mirror), lambda: clone(server.url)):
        manifest.write_text("<<<<<<< HEAD\n")
        repair()
        assert tree(result.mirror) == before
    manifest.write_text('{"format": 99}')
    with pytest.raises(kage_py.StoreError):
        clone(server.url)
    assert json.loads(result.report.read_text())["outcome"] == "failed"


def test_a_kill_leaves_no_stale_report(serve, clone, tmp_path):
    server, copy = serve(SITE), tmp_path / "copy.json"
    report = clone(server.url, report=copy).result.report
    server.routes["/figs"] = hang = Hang()
    signalled(signal.SIGKILL, hang, "clone", server.url, "-o", tmp_path, "--report", copy)
    assert (report.exists(), copy.exists()) == (False, False)


def test_explain_takes_a_completed_path_and_names_the_pattern_and_a_removal(serve, clone):
    server = serve(SITE)
    clone(server.url)
    del server.routes["/figs"]
    folder = clone(server.url, exclude=["/none", "/plums"]).folder
    assert explain(folder, str(folder / "pears/index.html")).url == f"{server.url}/pears"
    details = [explain(folder, path).records[0].detail for path in ("/plums", "/figs")]
    assert details == ["--exclude /plums", "its earlier copy was removed"]


def test_a_flag_wins_over_its_opposite_in_the_file(serve, clone, tmp_path):
    server, file = serve(SITE), tmp_path / "kage.toml"
    file.write_text("keep-old = true")
    assert clone(server.url, config=file, prune=True).result.exit_code == 0
    assert kage("clone", server.url, "-o", tmp_path, "--config", file, "--prune").returncode == 0


def test_a_continued_update_does_not_repeat_a_redesign(serve, clone, tmp_path):
    server = serve(SITE)
    clone(server.url)
    server.routes |= {page: f"<html>{page[1:]} anew</html>" for page in PAGES} | {PAGES[-1]: (hang := Hang())}
    signalled(signal.SIGINT, hang, "clone", server.url, "-o", tmp_path, "--workers", 1)
    server.routes[PAGES[-1]], server.hits = SITE[PAGES[-1]], []
    assert (clone(server.url).result.exit_code, PAGES[0] in server.paths) == (0, False)


def test_one_size_limit_does_not_cost_another_request_its_file(serve, clone):
    home = html('<img src="/mv"><a href="/a">a</a>')
    routes = {"/": home, "/a": html('<img src="/big.png">'), "/mv": redirect("/big.png"), "/big.png": bytes(80_000)}
    assert "/big.png" in clone(serve(routes).url, filter=["-*/mv*[>50]"]).saved("asset")


@pytest.mark.parametrize(("status", "shared", "code"), [(301, False, 0), (302, False, 3), (301, True, 3)])
def test_pages_renamed_with_their_links_are_not_lost(serve, clone, update, status, shared, code):
    server = serve(SITE)
    clone(server.url)
    homes = {page: "/new" + (PAGES[0] if shared else page) for page in PAGES}
    server.routes |= {"/": links(*homes.values())} | {home: SITE[page] for page, home in homes.items()}
    server.routes |= {page: redirect(home, status) for page, home in homes.items()}
    mirror = update(server.url)
    assert (mirror.result.exit_code, set(mirror.saved())) == (code, {"/", *(PAGES if code else homes.values())})


@pytest.mark.parametrize("left", [reply(status=403), CLOSED])
def test_a_sitemap_that_has_moved_holds_nothing_back(serve, clone, update, left):
    server = serve(SITE | {"/sitemap.xml": sitemap("/orphan"), "/orphan": html("Alone")})
    clone(server.url)
    server.routes |= {"/sitemap.xml": left, "/robots.txt": "Sitemap: {origin}/new.xml", "/new.xml": sitemap("/")}
    mirror = update(server.url)
    assert ("/orphan" in mirror.saved(), mirror.result.warnings) == (False, ())


@pytest.mark.parametrize(("paths", "options"), [(PAGES, {}), (SITE, {"keep_old": True})])
def test_a_stand_in_may_echo_the_path_and_count(serve, clone, update, paths, options):
    server = serve(SITE)
    before = tree(folder := clone(server.url).folder)
    server.routes |= {path: html(f'To see "{path}", sign in. Attempt {n}') for n, path in enumerate(paths)}
    assert (update(server.url, **options).result.exit_code, tree(folder)) == (3, before)


def test_pages_that_always_differed_by_numbers_alone_may_all_change(serve, clone, update):
    server = serve(SITE | {page: html(f"Week {n}") for n, page in enumerate(PAGES)})
    clone(server.url)
    server.routes |= {page: html(f"Results of week {n}") for n, page in enumerate(PAGES)}
    assert update(server.url).result.changes.changed == len(PAGES)
