"""What fills the queue, in the summary, while running and in a dry run."""

import json
import shlex

import pytest

import kage_py
from kage_py.cli.main import kage as command
from kage_py.summary.shapes import cluster
from tests.support.mirror import kage, tree
from tests.support.server import html, links, png, reply

SITE = "https://example.com"


def numbered(pattern, count=20):
    return [pattern.format(number) for number in range(count)]


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (numbered("/issues/{}/edit"), [("/issues/*/edit", "", 20)]),
        (numbered("/tag/t{}/") + numbered("/tag/t{0}/x{0}"), [("/tag/*", "", 40)]),
        (numbered("/2023/{}/feed"), [("/*/*/feed", "", 20)]),
        (numbered("/#/users/u{}"), [("/#/users/*", "", 20)]),
        (numbered("/list?sort={0}&n{0}=1") + numbered("/list?q={}", 5), [("/list", "sort", 20), ("/list", "q", 5)]),
        (numbered("/w?id={}&do=edit") + numbered("/w?id={}", 5), [("/w", "do", 20), ("/w", "id", 5)]),
        (["/a", "/b?x=1"], []),
    ],
)
def test_urls_are_grouped_by_shape_and_parameter(paths, expected):
    keys = [SITE + path for path in paths]
    found = cluster(keys, lambda _: True, keys.__contains__)
    assert [(each.shape.path, each.parameter, len(each.keys)) for each in found] == expected


@pytest.mark.parametrize("noise", ["/tags/t{}", "/issues/{}/log", "/list?sort=s{}", "/index.php?id={}", "/a%20b/x{}"])
def test_the_suggested_option_can_be_pasted(noise, serve, tmp_path):
    server = serve({"/": links("/issues/1", "/index.php", *numbered(noise)), "*": page_of})
    (group,) = kage_py.clone(server.url, out=tmp_path, render="never", max_pages=1).survey
    assert group.count == 20
    arguments = ["clone", server.url, "--render", "never", "-o", str(tmp_path), *shlex.split(str(group.option))]
    assert not command.main(arguments, standalone_mode=False)
    assert {"/issues/1", "/index.php"} <= set(server.paths)
    assert not set(numbered(noise)) & set(server.paths)


def page_of(request):
    return reply(html(request.path_qs))(request)


@pytest.mark.parametrize(("link", "option"), [("/p{}?view=print", "--ignore-param view"), ("/p{}?page=2", "None")])
def test_a_parameter_of_many_pages_is_ignored_unless_it_turns_the_page(link, option, serve, clone):
    (group,) = clone(serve({"/": links(*numbered(link))}).url, render="never", max_pages=1).result.survey
    assert str(group.option) == option


def test_no_option_is_offered_that_takes_a_seed(serve, clone):
    server = serve({"/docs/": links(*numbered("/docs/p{}"))})
    (group,) = clone(f"{server.url}/docs/", render="never", max_pages=1).result.survey
    assert (group.path, group.option) == ("/docs/*", None)


def test_a_long_queue_is_surveyed_while_running_and_at_the_end(serve, tmp_path):
    server = serve({"/": links("/a", "/b", *numbered("/tags/t{}", 250)), "/a": html("a"), "/b": html("b")})
    done = kage("clone", server.url, "--render", "never", "-p", 3, "-o", tmp_path)
    line = "    250  /tags/*  to leave out, add --exclude /tags\n"
    assert done.stderr.count(f"most of them at\n{line}") == 1
    assert f"Still queued\n{line}" in done.stdout


def test_a_secret_in_a_path_is_not_shown(serve, clone):
    secret = "9f86d081884c7d659a2feaa0c55ad015"
    server = serve({"/": links(*numbered(f"/feeds/{secret}/p{{}}"))})
    result = clone(server.url, render="never", max_pages=1, header=f"Authorization: Bearer {secret}").result
    assert result.survey
    assert secret not in repr(result) + result.report.read_text()


def test_a_dry_run_reads_only_pages_and_leaves_the_mirror_alone(serve, clone, tmp_path):
    home = links("/f.pdf", *numbered("/tags/t{}", 120)) + '<img src="/i.png"><link rel="stylesheet" href="/s.css">'
    server = serve({"/": home, "/i.png": png("red"), "/s.css": "p{}", "*": page_of})
    clone(server.url, out=tmp_path / "out", render="never", max_pages=1)
    before, server.hits = tree(tmp_path / "out"), []
    options = ["--render", "never", "--filter", "-*.css", "--filter", "-mime:image/*", "--report", tmp_path / "r.json"]
    done = kage("clone", server.url, "--dry-run", "--force", "-o", tmp_path / "out", *options)
    assert (done.returncode, tree(tmp_path / "out")) == (0, before)
    assert not {"/f.pdf", "/i.png", "/s.css"} & set(server.paths)
    assert done.stdout.startswith("Read 100 pages")
    assert "Pages found\n    120  /tags/*  to leave out, add --exclude /tags\n" in done.stdout
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["dry_run"]
    assert [each["reason"] for each in report["skipped"]] == ["filter -*.css"]
    assert [each["url"] for each in report["warnings"]] == [f"{server.url}/s.css"]


@pytest.mark.browser
def test_a_dry_run_follows_links_that_scripts_make_and_has_no_warning_of_its_own(serve, tmp_path):
    menu = "<button aria-expanded=false aria-controls=m>Menu</button><p id=m hidden>Closed</p>"
    script = "document.body.insertAdjacentHTML('beforeend', '<a href=/a>a</a>')"
    result = kage_py.clone(serve({"/": html(menu, script=script), "/a": html("a")}).url, out=tmp_path, dry_run=True)
    assert (result.pages, result.warnings) == (2, ())


def test_a_dry_run_of_a_site_that_is_down_fails_and_writes_nothing(serve, tmp_path):
    with pytest.raises(kage_py.SeedError):
        kage_py.clone(serve({}).url, out=tmp_path / "out", dry_run=True, render="never")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "pages"), [("sort", 1), ("theme", 3)])
def test_a_parameter_of_one_page_is_ignored_if_it_makes_views(name, pages, serve, clone):
    views = numbered(f"/list?{name}=v{{}}", 30)
    routes = {
        "/": links("/list", *views[:5], "/list?id=1", *views[5:]),
        "/list?id=1": html("One"),
        "/list": html("All"),
    }
    (group,) = clone(serve(routes).url, render="never", max_pages=pages, workers=1).result.survey
    assert str(group.option) == f"--ignore-param {name}"
