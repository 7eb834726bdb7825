"""What the summary says of skips, of links that still lead to the site, and of the user's rules."""

import pytest

import kage_py
from tests.support.mirror import kage
from tests.support.server import html, links, redirect

STYLED = '<link rel="stylesheet" href="/theme.css">'
NOFOLLOW = html("<a href=/x>x</a>", head='<meta name="robots" content="nofollow">')


@pytest.mark.parametrize(
    ("routes", "options", "advice"),
    [
        ({"/robots.txt": "User-agent: *\nDisallow: /x"}, {}, "add --no-robots"),
        ({}, {"exclude": ["/y", "/x"]}, "drop --exclude /x"),
        ({"/": links("/x", "/r"), "/r": redirect("/x")}, {"exclude": "/x"}, "drop --exclude /x"),
        ({}, {"filter": "-*/x"}, "drop --filter '-*/x'"),
        ({}, {"scope_prefix": "/docs"}, "drop --scope-prefix /docs"),
        ({"/": links("{other}/x")}, {}, "add --external-depth 1"),
        ({"/": NOFOLLOW}, {"meta_robots": True}, "drop --meta-robots"),
        ({"/": html('<a href="/x/delete" rel="nofollow">x</a>')}, {}, "add --follow-nofollow"),
    ],
)
def test_each_skip_has_an_example_and_its_option(routes, options, advice, serve, clone):
    skips = clone(serve({"/": links("/x")} | routes).url, render="never", **options).result.skips
    assert {f"{'drop' if each.option.remove else 'add'} {each.option}" for each in skips} == {advice}
    assert "/x" in skips[0].example


def test_of_other_hosts_a_subdomain_is_the_example(serve, clone):
    server = serve({})
    server.routes["/"] = links("http://a.test/", docs := f"http://docs.site.localhost:{server.port}/guide")
    (skip,) = clone(f"http://site.localhost:{server.port}", render="never").result.skips
    assert (skip.count, skip.example, str(skip.option)) == (2, docs, "--subdomains")


def test_links_that_need_the_server_are_counted_by_reason_on_every_run(serve, tmp_path):
    page = links("/", "/a", "/private/1", "/private/1#top", "/gone", "{other}/", "mailto:ann@example.com")
    routes = {"/": page + links("/private/2", "/old"), "/a": page, "/old": redirect("/a")}
    server = serve(routes | {"/robots.txt": "User-agent: *\nDisallow: /private"})
    expected = f"""Links that still need the site's server: 5, to 3 URLs
      3  forbidden by robots.txt
           {server.url}/private/1 (on 2 pages)
           {server.url}/private/2 (on 1 page)
      2  HTTP 404
           {server.url}/gone (on 2 pages)
"""
    for _ in range(2):
        printed = kage("clone", server.url, "--render", "never", "-o", tmp_path).stdout
        assert expected in printed
    assert f"robots.txt; to include, add --no-robots\n           {server.url}/private/1\n" in printed


@pytest.mark.parametrize(
    ("options", "warned"),
    [
        ({"exclude": ["/blog", "/blgo"]}, ["--exclude /blgo"]),
        ({"scope_prefix": ["/blog", "/dcos"]}, ["--scope-prefix /dcos"]),
        ({"filter": ["-*/blog/*", "-*.zip", "+*/blog/1"]}, ["--filter '-*.zip'"]),
        ({"filter": "-*.css"}, ["filter -*.css"]),
        ({"exclude": "/moved"}, []),
    ],
)
def test_a_rule_that_matches_nothing_or_refuses_a_stylesheet_is_a_warning(options, warned, serve, clone):
    routes = {"/": links("/blog/1", "/old") + STYLED, "/blog/1": html("1"), "/old": redirect("/moved")}
    server = serve(routes | {"/theme.css": "p{}", "/moved": html("moved")})
    warnings = clone(server.url, render="never", **options).result.warnings
    assert [each.detail for each in warnings if each.reason != "HTTP 404"] == warned


def test_a_rule_that_matches_in_a_continued_crawl_is_no_longer_a_warning(serve, clone):
    server = serve({"/": links("/a"), "/a": links("/blog/1", "/f.zip")})
    options = {"render": "never", "exclude": "/blog", "filter": "-*.zip"}
    assert len(clone(server.url, max_pages=1, **options).result.warnings) == 2
    assert not clone(server.url, **options).result.warnings


@pytest.mark.browser
def test_a_script_that_every_page_lacks_is_one_warning(serve, clone):
    page = '<script src="/gone.js"></script>'
    server = serve({"/": links("/a", "/b") + page, "/a": html("a") + page, "/b": html("b") + page})
    (warning,) = clone(server.url).result.warnings
    assert warning.detail == f"{server.url}/gone.js, on 3 pages"


def test_no_follow_has_no_limit_to_raise(serve, tmp_path):
    server = serve({"/": links("/a", "/b", "/c")})
    printed = kage("clone", server.url, "--no-follow", "--render", "never", "-o", tmp_path).stdout
    assert printed.startswith("Saved 1 page")
    assert not [word for word in ("your limit", "Still queued") if word in printed]
    assert not kage_py.check(server.url, no_follow=True, render="never").unread


def test_check_stops_at_a_limit_and_probes_no_further(serve):
    paths = [f"/{number}" for number in range(40)]
    server = serve({"/": links(*paths) + "words " * 500})
    report = kage_py.check(server.url, max_total_size="1k", render="never")
    assert (report.exit_code, report.unread) == (0, 40)
    assert not set(paths) & set(server.paths)
