"""Which pages an update removes, and when it is refused."""

import json
import random
import shutil
import signal

import pytest

import kage_py
from kage_py import rebuild
from tests.support.crawling import Hang, signalled
from tests.support.mirror import kage, tree
from tests.support.server import html, links, png, redirect, reply
from tests.support.sites import CLOSED, PAGES, SITE, sitemap

LOGIN = html('Sign in <form><input type="password"></form>')


def stamps(folder):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in (folder, *folder.rglob("*"))}


def random_site(luck, site):
    """Edit `site` in place, and return its routes."""
    paths = ["/a", "/A", "/a/", "/a/b", "/a/b.html", "/a/b.html/c", "/c", "/c?p=2", "/d/", "/d/index.html", "/é"]
    assets = ["/1.png", "/2.png", "/a/1.png"]
    for path in luck.sample(paths, 4 if site else 9) + ["/"] * (not site or luck.random() < 0.5):
        targets = luck.sample([*paths, "/f.pdf"], 5 if path == "/" else 2)
        body = links(*targets) + f'{path} {luck.random()} <img src="{luck.choice(assets)}">'
        page = body + f'<link rel="stylesheet" href="/{luck.choice("st")}.css">'
        others = [reply(status=404), reply(status=410), redirect("/moved" + path.partition("?")[0], 301)]
        site[path] = page if path == "/" or luck.random() < 0.6 else luck.choice(others)
        site["/moved" + path.partition("?")[0]] = page + "moved"
    site[luck.choice(assets)] = luck.choice([png("red"), png("blue"), reply(status=404)])
    site[f"/{luck.choice('st')}.css"] = f"p{{background:url({luck.choice(assets)})}}"
    site["/f.pdf"] = luck.choice([b"%PDF-1", b"%PDF-2", reply(status=404)])
    site["/sitemap.xml"] = sitemap(*luck.sample(paths, 2))
    return dict(site)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_an_updated_mirror_is_a_fresh_clone(serve, clone, update, tmp_path, seed):
    luck, site = random.Random(seed), {}
    server = serve(random_site(luck, site))
    clone(server.url)
    for night in range(3):
        server.routes = random_site(luck, site)
        folder, fresh = update(server.url, prune=True).folder, clone(server.url, out=tmp_path / str(night)).folder
        assert tree(folder) == tree(fresh)
        assert {p.relative_to(folder) for p in folder.rglob("*")} == {p.relative_to(fresh) for p in fresh.rglob("*")}
    before = stamps(folder)
    assert not update(server.url).result.changes
    assert stamps(folder) == before
    shutil.rmtree(folder)
    assert tree(rebuild(folder).mirror) == tree(fresh)


@pytest.mark.parametrize(("status", "stays"), [(404, False), (410, False), (401, True), (403, True), (503, True)])
def test_only_a_page_that_is_gone_goes_with_all_behind_it(serve, clone, update, status, stays):
    deep = {"/figs": links("/figs/dried") + '<img src="/fig.png"><img src="/none.png">', "/fig.png": png("red")}
    server = serve(SITE | deep | {"/figs/dried": links("/figs/jam"), "/figs/jam": html("Jam")})
    before = tree(clone(server.url).folder)
    server.routes["/figs"] = reply(status=status)
    mirror = update(server.url)
    assert (tree(mirror.folder) == before, mirror.result.changes.removed) == (stays, 0 if stays else 3)
    assert (mirror.folder / "figs").exists() == bool(mirror.saved("asset")) == stays


@pytest.mark.parametrize(
    ("options", "change"),
    [
        ({"keep_old": True}, {}),
        ({"keep_old": True}, {"/": html("Nothing to see")}),
        ({"keep_old": True}, {"/figs": redirect("/pears", 301)}),
        ({"max_pages": 3}, {}),
        ({"max_depth": 1}, {"/apples": links("/deeper")}),
        ({"no_follow": True}, {}),
        ({"exclude": ["/figs", "/dates"]}, {}),
        ({}, {"/robots.txt": "User-agent: *\nDisallow: /figs\nDisallow: /dates"}),
        ({}, {"/apples": reply(status=500)}),
        ({}, {"/sitemap.xml": reply(status=503)}),
    ],
)
def test_nothing_is_pruned_that_the_run_cannot_judge(serve, clone, update, options, change):
    server = serve(SITE)
    before = clone(server.url).saved()
    server.routes |= {"/": links(*PAGES[:-1]), "/figs": reply(status=404)} | change
    mirror = update(server.url, **options)
    assert (mirror.saved(), mirror.result.refusal) == (before, "")
    server.routes = SITE | {"/": links(*PAGES[:-1]), "/figs": reply(status=404)}
    assert update(server.url).saved() == ["/", "/apples", "/pears", "/plums"]


@pytest.mark.slow
@pytest.mark.parametrize("way", ["seeds", "redirecting seeds", "prefixes"])
def test_parts_cloned_in_turn_are_all_kept(serve, clone, update, way):
    docs = {"/docs/start": links(*(f"/docs{page}" for page in PAGES))} | {f"/docs{p}": SITE[p] for p in PAGES}
    docs["/docs"] = redirect("/docs/start") if way == "redirecting seeds" else links("/docs/start")
    server = serve(docs | {"/": html("Home"), "/blog": links("/blog/1", "/blog/2"), "/blog/1": "1", "/blog/2": "2"})

    def part(run, path):
        return run(server.url, scope_prefix=path) if way == "prefixes" else run(server.url + path)

    first = part(clone, "/docs").saved()
    assert part(update, "/blog").saved() == (both := sorted([*first, "/blog", "/blog/1", "/blog/2"]))
    server.routes["/blog"] = links("/blog/1")
    assert part(update, "/blog").saved() == [page for page in both if page != "/blog/2"]
    server.routes |= {"/blog": CLOSED, "/blog/1": CLOSED}
    if way != "prefixes":
        assert part(update, "/blog").result.refusal


@pytest.mark.browser
def test_hash_routes_are_pruned_and_a_change_in_the_data_alone_arrives(serve, clone):
    script = """fetch('/api' + (location.hash.slice(1) || '/')).then(r => r.text())
        .then(text => document.body.innerHTML = text)"""
    shell = lambda r: reply(html(script=script), status=304 if "If-None-Match" in r.headers else 200, ETag='"1"')(r)  # noqa: E731
    server = serve({"/": shell, "/api/": links("#/a", "#/b"), "/api/a": "Old", "/api/b": "Other"})
    assert clone(server.url).saved() == ["/", "/#/a", "/#/b"]
    server.routes |= {"/api/": links("#/a"), "/api/a": "News"}
    mirror = clone(server.url)
    assert (mirror.saved(), "News" in mirror.text("/#/a")) == (["/", "/#/a"], True)
    assert any("If-None-Match" in hit.headers for hit in server.hits)


def tagged(request):
    return reply(html(f"Back soon. Request {abs(hash(request.path)) + 10**9} for {request.path}"))(request)


OUTAGES = {
    "one page for all": {"*": CLOSED},
    "and the sitemap stays": {"*": tagged, "/sitemap.xml": sitemap(*PAGES)},
    "all but the home page": {"*": CLOSED, "/": SITE["/"] + "News"},
    "a redirect to the login": {"*": redirect("/login"), "/login": LOGIN, "/robots.txt": ""},
    "a permanent one": {"*": redirect("/login", 301), "/login": LOGIN, "/robots.txt": ""},
    "denied": {"*": reply(LOGIN, status=403), "/": SITE["/"] + "Sign in"},
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("outage", "options"),
    [
        *((outage, {}) for outage in OUTAGES),
        ("one page for all", {"keep_old": True}),
        ("a permanent one", {"keep_old": True}),
    ],
)
def test_an_outage_is_refused_and_changes_nothing(serve, clone, update, outage, options):
    server = serve(SITE)
    before = stamps(folder := clone(server.url).folder)
    server.routes = OUTAGES[outage]
    result = update(server.url, **options).result
    assert (result.exit_code, json.loads(result.report.read_text())["outcome"]) == (3, "refused")
    assert stamps(folder) == before
    server.routes = SITE
    assert (clone(server.url).result.exit_code, stamps(folder)) == (0, before)


def test_half_may_go_and_more_needs_prune(serve, clone, tmp_path):
    server = serve(SITE)
    folder = clone(server.url).folder
    before, server.routes["/"] = tree(folder), links("/apples")
    done = kage("clone", server.url, "-o", tmp_path, "-q")
    assert (done.returncode, "lose 4 of 6 pages" in done.stderr, "--prune" in done.stderr) == (3, True, True)
    assert tree(rebuild(folder).mirror) == before
    assert clone(server.url, retry_failed=True).result.refusal
    server.routes["/"] = links("/apples", "/pears")
    assert clone(server.url).saved() == ["/", "/apples", "/pears"]
    server.routes["/"] = html("Closed for good")
    assert clone(server.url, prune=True).saved() == ["/"]


def test_a_redesign_of_every_page_is_no_loss(serve, clone, update):
    server = serve(SITE)
    clone(server.url)
    server.routes = {"/": links(*PAGES) + "New"} | {page: html(f"Quite another text, on {page[1:]}") for page in PAGES}
    result = update(server.url).result
    assert (result.exit_code, result.changes.changed) == (0, 6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "closed"),
    [(signal.SIGINT, {"/apples": CLOSED}), (signal.SIGKILL, dict.fromkeys(PAGES[:2], html("All about to close")))],
)
def test_an_update_stopped_in_an_outage_spoils_neither_rebuild_nor_the_next_run(serve, clone, tmp_path, number, closed):
    server = serve(SITE)
    before = tree(folder := clone(server.url).folder)
    server.routes |= closed | {"/plums": html("All about ripe plums"), "/figs": (hang := Hang())}
    signalled(number, hang, "clone", server.url, "-o", tmp_path, "--workers", 1)
    assert tree(folder) == before
    shutil.rmtree(folder)
    assert tree(rebuild(folder).mirror) == before
    server.routes, server.hits = SITE | {"/plums": html("All about ripe plums"), "/pears": reply(status=503)}, []
    mirror = clone(server.url, retries=0)
    assert {"/", "/plums"}.isdisjoint(server.paths)
    assert ([file for file, data in tree(folder).items() if data != before[file] and "json" not in file]) == [
        "plums/index.html"
    ]
    assert mirror.result.warnings == ()


def test_refresh_starts_again_after_an_interruption(serve, clone, tmp_path):
    server = serve(SITE)
    clone(server.url)
    server.routes |= {"/apples": html("Short-lived"), "/pears": (hang := Hang())}
    signalled(signal.SIGINT, hang, "clone", server.url, "-o", tmp_path, "--workers", 1)
    server.routes = SITE
    result = clone(server.url, refresh=True).result
    assert (result.continued, bool(result.changes)) == (False, False)


def test_retry_failed_does_only_what_failed_and_then_prunes(serve, clone):
    server = serve(SITE)
    with pytest.raises(kage_py.UsageError, match="earlier run"):
        clone(server.url, retry_failed=True)
    clone(server.url)
    server.routes |= {"/": links(*PAGES[:-1]) + '<img src="/p.png">', "/figs": reply(status=500)}
    server.routes["/p.png"] = reply(status=500)
    assert clone(server.url, retries=0).result.unpruned == "a page failed"
    server.routes |= {"/figs": links("/new"), "/new": html(), "/p.png": png("red")}
    server.hits.clear()
    mirror = clone(server.url, retry_failed=True)
    assert (sorted(server.paths), mirror.result.exit_code) == (["/figs", "/new", "/p.png"], 0)
    assert mirror.saved() == ["/", "/apples", "/figs", "/new", "/pears", "/plums"]


@pytest.mark.parametrize("status", [403, 503])
@pytest.mark.parametrize("asset", ["/p.png", "/s.css", "/q.png", "/frame"])
def test_an_asset_that_fails_keeps_its_file(serve, clone, update, asset, status):
    home = html('<img src="/p.png"><iframe src="/frame"></iframe>', '<link rel="stylesheet" href="/s.css">')
    assets = {"/p.png": png("red"), "/q.png": png("blue"), "/s.css": "p{background:url(q.png)}", "/frame": html("In")}
    server = serve({"/": home} | assets)
    before = tree(clone(server.url, render="never").folder)
    server.routes[asset] = reply(status=status)
    assert tree(update(server.url, render="never").folder) == before


def test_a_kept_page_of_a_checkout_keeps_working_links(serve, clone, tmp_path):
    server = serve(SITE | {"/apples": links("/pears")})
    clone(server.url)
    shutil.rmtree(tmp_path / ".kage")
    server.routes |= {"/apples": reply(status=403), "/pears": reply(status=404), "/figs": reply(status=404)}
    assert clone(server.url).saved() == ["/", "/apples", "/dates", "/pears", "/plums"]


def test_a_mirror_that_was_updated_elsewhere_wins_over_an_older_state(serve, clone, tmp_path):
    server = serve(SITE)
    folder = clone(server.url).folder
    server.routes["/figs"] = html("Newer")
    shutil.copytree(clone(server.url, out=tmp_path / "elsewhere").folder, folder, dirs_exist_ok=True)
    server.routes["/figs"] = reply(status=403)
    assert "Newer" in clone(server.url).text("/figs")
