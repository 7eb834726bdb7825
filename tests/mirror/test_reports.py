"""report.json, the count of changes, and the conditions that give exit 4."""

import json
import re
import signal
from pathlib import Path

import pytest

import kage_py
from tests.support.crawling import Hang, chain, signalled
from tests.support.mirror import kage
from tests.support.server import html, links, redirect, reply
from tests.support.sites import SITE, clone_every_outcome


@pytest.fixture(scope="module")
def cloned(tmp_path_factory):
    return clone_every_outcome(tmp_path_factory.mktemp("out"))


def test_the_report_has_every_url_in_order_and_no_secret(cloned):
    origin, result = cloned
    text = result.report.read_text()
    assert (text, "Hunter" in text) == ((result.mirror.parent / "new/copy.json").read_text(), False)
    report = json.loads(text.replace(origin, ""))
    fields = ("url", "outcome", "status", "referrer", "file", "rule")
    assert [tuple(each[name] for name in fields) for each in report["urls"]] == [
        ("/", "saved", 200, None, "index.html", None),
        ("/a", "saved", 200, "/", "a/index.html", None),
        ("/b", "saved", 200, "/", "b/index.html", None),
        ("/bad", "failed", 500, "/", None, None),
        ("/c", "saved", 200, "/sitemap.xml", "c/index.html", None),
        ("/f.pdf", "saved", 200, "/", "f.pdf", None),
        ("/frame", "saved", 200, "/b", f"_kage/{result.mirror.name}/frame.html", None),
        ("/gone", "unavailable", 404, "/", None, None),
        ("/p.png", "saved", 200, "/", f"_kage/{result.mirror.name}/p.png", None),
        ("/private/x", "skipped", None, "/", None, "matches --exclude"),
        ("/was", "redirected", 301, "/", None, None),
    ]
    assert (report["outcome"], report["exit_code"], len(report["added"])) == ("finished", 3, 5)


def test_the_manual_names_every_field_of_the_report(cloned):
    report = json.loads(cloned[1].report.read_text())
    manual = set(re.findall(r"`(\w+)`", (Path(__file__).parents[2] / "docs/reports.md").read_text("utf-8")))
    assert {*report, *report["counts"], *report["urls"][0], *report["warnings"][0]} <= manual


def test_the_report_and_summary_name_what_changed(serve, clone, tmp_path):
    server = serve({"/": links("/a", "/b", "/same"), "/a": html("A"), "/b": html("B"), "/c": "C", "/same": html()})
    path = clone(server.url).result.report
    server.routes |= {"/": links("/a", "/c", "/same"), "/a": html("A again")}
    done = kage("clone", server.url, "-o", tmp_path, "--fail-on", "changes")
    assert (done.returncode, "1 page added, 2 changed, 1 removed" in done.stdout) == (4, True)
    report = json.loads(path.read_text().replace(server.url, ""))
    assert (report["added"], report["changed"], report["removed"]) == (["/c"], ["/", "/a"], ["/b"])
    assert [(e["outcome"], e["reason"]) for e in report["urls"] if e["url"] == "/b"] == [
        ("removed", "no longer linked")
    ]


@pytest.mark.parametrize("is_update", [False, True])
def test_a_run_that_fails_leaves_a_report(serve, clone, tmp_path, is_update):
    server = serve(chain(2))
    if is_update:
        clone(server.url)
    server.routes = {"/": reply(status=503)}
    with pytest.raises(kage_py.SeedError):
        clone(server.url + "/?api_key=Hunter2", retries=0, report=tmp_path / "copy.json")
    text = next(tmp_path.glob(".kage/*/report.json")).read_text()
    assert (text, "Hunter" in text) == ((tmp_path / "copy.json").read_text(), False)
    report = json.loads(text)
    assert (report["outcome"], report["exit_code"], report["urls"][0]["status"]) == ("failed", 1, 503)


def test_an_interrupted_run_leaves_a_report(serve, tmp_path):
    server = serve(chain(3) | {"/1": (hang := Hang())})
    signalled(signal.SIGTERM, hang, "clone", server.url, "-o", tmp_path)
    report = json.loads(next(tmp_path.glob(".kage/*/report.json")).read_text())
    assert (report["outcome"], [each["outcome"] for each in report["urls"]]) == ("interrupted", ["saved", "queued"])


@pytest.mark.parametrize(
    ("body", "options", "code"),
    [
        ('<a href="/gone">a</a>', {"fail_on": "broken-links"}, 4),
        ('<a href="/bad">a</a>', {"fail_on": "broken-links"}, 4),
        ('<img src="/gone.png">', {"fail_on": "broken-links"}, 4),
        ('<a href="/big.zip">a</a><a href="{other}/gone">b</a>', {"fail_on": "broken-links"}, 0),
        ('<a href="/big.zip">a</a>', {"fail_on": "warnings"}, 4),
        ('<a href="/private">a</a>', {"fail_on": "broken-links"}, 0),
        ('<p hidden>Sign out</p><p style="display:none">Sign out</p>', {"expect_text": "Sign out"}, 4),
        ("The rapid", {"expect_text": "Therapid"}, 4),
        (
            '<input type="submit" value="Buy now"><table><td>In<td>2024',
            {"expect_text": ["Buy now", "In 2024", 2024]},
            0,
        ),
        ("Fine", {"fail_on": ["warnings", "broken-links"]}, 0),
        ("Sig<b>ned</b>\n in&nbsp;as Zoe\u0308", {"expect_text": ["Signed in as Zoë", "in"]}, 0),
        ('<p title="Signed in">Signed out<!-- Signed in -->', {"expect_text": ["Signed", "Signed in"]}, 4),
    ],
)
def test_conditions_give_exit_4(serve, clone, body, options, code):
    server = serve({"/": html(body), "/bad": reply(status=500), "/big.zip": b"PK" * 50})
    server.routes["/private"] = reply(status=401)
    assert clone(server.url, retries=0, max_file_size=10, **options).result.exit_code == code


def test_a_changed_asset_is_a_change_and_a_kept_page_is_not_the_site(serve, clone):
    server = serve({"/": links("/a", "/b") + '<img src="/p.png">', "/a": html("Members"), "/b": "", "/p.png": b"1"})
    clone(server.url)
    assert clone(server.url, fail_on="changes", expect_text="Members").result.exit_code == 0
    server.routes |= {"/p.png": b"2", "/a": reply(status=403)}
    assert len(clone(server.url, fail_on="changes", expect_text="Members", prune=True).result.unmet) == 2


@pytest.mark.parametrize(
    "options",
    [{"prune": True, "keep_old": True}, {"fail_on": "typos"}, {"expect_text": " "}, {"report": "."}, {"report": "-"}],
)
def test_bad_options_are_refused_before_the_crawl(serve, clone, options):
    server = serve({})
    with pytest.raises(kage_py.UsageError):
        clone(server.url, **options)
    assert not server.hits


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


def test_a_kill_leaves_no_stale_report(serve, clone, tmp_path):
    server, copy = serve(SITE), tmp_path / "copy.json"
    report = clone(server.url, report=copy).result.report
    server.routes["/figs"] = hang = Hang()
    signalled(signal.SIGKILL, hang, "clone", server.url, "-o", tmp_path, "--report", copy)
    assert (report.exists(), copy.exists()) == (False, False)
