"""Answers that look like success and are worse than what the mirror has."""

import shutil
import signal

import pytest

from tests.support.crawling import Hang, reasons, signalled
from tests.support.mirror import tree
from tests.support.server import html, links, redirect, reply
from tests.support.sites import CLOSED, PAGES, RICH, SITE, sitemap

APP = """fetch('/api/me'); fetch('/api' + location.pathname, {headers: {Accept: 'application/json'}})
    .then(r => r.json()).catch(() => 'Please sign in').then(text => document.body.append(text))"""


@pytest.mark.slow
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


@pytest.mark.browser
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_continued_update_does_not_repeat_a_redesign(serve, clone, tmp_path):
    server = serve(SITE)
    clone(server.url)
    server.routes |= {page: f"<html>{page[1:]} anew</html>" for page in PAGES} | {PAGES[-1]: (hang := Hang())}
    signalled(signal.SIGINT, hang, "clone", server.url, "-o", tmp_path, "--workers", 1)
    server.routes[PAGES[-1]], server.hits = SITE[PAGES[-1]], []
    assert (clone(server.url).result.exit_code, PAGES[0] in server.paths) == (0, False)


@pytest.mark.slow
@pytest.mark.parametrize(("status", "shared", "code"), [(301, False, 0), (302, False, 3), (301, True, 3)])
def test_pages_renamed_with_their_links_are_not_lost(serve, clone, update, status, shared, code):
    server = serve(SITE)
    clone(server.url)
    homes = {page: "/new" + (PAGES[0] if shared else page) for page in PAGES}
    server.routes |= {"/": links(*homes.values())} | {home: SITE[page] for page, home in homes.items()}
    server.routes |= {page: redirect(home, status) for page, home in homes.items()}
    mirror = update(server.url)
    assert (mirror.result.exit_code, set(mirror.saved())) == (code, {"/", *(PAGES if code else homes.values())})


@pytest.mark.slow
@pytest.mark.parametrize("left", [reply(status=403), CLOSED])
def test_a_sitemap_that_has_moved_holds_nothing_back(serve, clone, update, left):
    server = serve(SITE | {"/sitemap.xml": sitemap("/orphan"), "/orphan": html("Alone")})
    clone(server.url)
    server.routes |= {"/sitemap.xml": left, "/robots.txt": "Sitemap: {origin}/new.xml", "/new.xml": sitemap("/")}
    mirror = update(server.url)
    assert ("/orphan" in mirror.saved(), mirror.result.warnings) == (False, ())


@pytest.mark.slow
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
