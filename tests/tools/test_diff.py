"""`kage diff`."""

import json
import shutil
from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

import kage_py
from kage_py import diff
from kage_py.rewrite.html import Document
from kage_py.rewrite.text import read_lines
from kage_py.tools.alignment import align
from kage_py.tools.diff.report import FORMATS
from tests.support.mirror import kage
from tests.support.server import html, links, png, serving

HOSTILE = "\x1b[2J ``` </del><img src=x> [a](b) @you ##[error] \u202e"
BEFORE = {
    "/": links("/price", "/gone", "/class", "/picture", "/frame", "/list.csv", "/same", "/new", "/a", "/A"),
    "/price": html("<h2>Team</h2><p>Costs <b>$12</b> a month.</p><p>Stays</p>"),
    "/gone": html("bye"),
    "/class": html('<p class="a">words</p>'),
    "/picture": html('<img src="p.png">'),
    "/p.png": png("red"),
    "/frame": html('<iframe src="inner"></iframe><iframe srcdoc="made"></iframe>'),
    "/inner": html("log-20250101.txt"),
    "/list.csv": "a\nb\n",
    "/same": html('<pre>curl {origin}/x\nnext</pre><a href="/missing">m</a>', '<link rel="stylesheet" href="s.css">'),
    "/s.css": "p {\n color: red }",
    "/a": html("lower"),
    "/A": html("upper"),
}
CHANGES = {
    "/price": html("<h2>Team</h2><p>Costs <b>$15</b> a month.</p><p>Stays</p><p>" + HOSTILE.replace("<", "&lt;")),
    "/new": "<title>`&lt;b>New`</title>hello",
    "/class": html('<p class="b">words</p>'),
    "/p.png": png("blue"),
    "/inner": html("log-20250102.txt"),
    "/list.csv": "a\nc\n",
}
AFTER = {path: route for path, route in (BEFORE | CHANGES).items() if path != "/gone"}


@pytest.fixture(scope="module")
def mirrors(tmp_path_factory):
    """Two of the same site and one of the changed site, each from another port, and without state."""
    folder = tmp_path_factory.mktemp("mirrors")
    for name, routes in (("old", BEFORE), ("staging", BEFORE), ("new", AFTER)):
        with serving(routes) as site:
            kage_py.clone(site.url, out=folder / name, render="never", search=name == "staging")
        shutil.rmtree(folder / name / ".kage")
    return folder


@pytest.fixture(scope="module")
def changes(mirrors):
    return diff(mirrors / "old", mirrors / "new")


def test_another_host_and_other_line_endings_are_no_change(mirrors, tmp_path):
    for path in shutil.copytree(mirrors / "staging", tmp_path / "checkout").rglob("*"):
        if path.suffix in (".html", ".css", ".json", ".csv"):
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    done = kage("diff", mirrors / "old", tmp_path / "checkout")
    assert (done.returncode, done.stdout) == (0, "No change in 9 pages\n")


def test_each_kind_of_change_is_told_apart(changes):
    assert {page.path: (page.status, bool(page.text), page.markup, len(page.assets)) for page in changes.pages} == {
        "/class": ("changed", False, True, 0),
        "/frame": ("changed", True, False, 1),
        "/gone": ("removed", False, False, 0),
        "/new": ("added", False, False, 0),
        "/picture": ("changed", False, False, 1),
        "/price": ("changed", True, True, 0),
    }
    assert [(file.path, file.status) for file in changes.files] == [("/list.csv", "changed")]
    assert astuple(changes.pages[-1].text[0]) == ("Team", ("Costs $12 a month.",), ("Costs $15 a month.",))


def test_text_only_passes_over_pages_that_read_the_same(mirrors):
    found = diff(mirrors / "old", mirrors / "new", text_only=True)
    assert [page.path for page in found.pages] == ["/frame", "/gone", "/new", "/price"]


def test_the_command_prints_text_and_writes_the_format_of_the_extension(mirrors, tmp_path):
    done = kage("diff", mirrors / "old", mirrors / "new", "--report", tmp_path / "out/changes.json")
    assert done.returncode == 4
    assert "  /price  Test\n    @@ Team\n    - Costs $12 a month.\n    + Costs $15 a month.\n" in done.stdout
    assert "\n1 page added, 1 page removed, 5 changes on 4 pages, 1 file changed;" in done.stdout
    assert json.loads((tmp_path / "out/changes.json").read_text())["pages"][-1]["text"][1]["added"] == [HOSTILE]


@pytest.mark.parametrize("form", FORMATS)
def test_the_sites_text_stays_text(changes, form):
    text = "\n".join(FORMATS[form](changes))
    assert text.replace("\n", "").isprintable()
    assert form == "json" or "##[" not in text
    if form in ("markdown", "html"):
        page = LexborHTMLParser(MarkdownIt().render(text) if form == "markdown" else text)
        assert not page.css("img[src=x],a,b")
        assert "``` </del><img src=x> [a](b) @you" in page.text()
        assert "`<b>New`" in page.text()


def test_a_missing_file_or_a_link_out_of_the_mirror_is_an_error(mirrors, tmp_path):
    (page,) = shutil.copytree(mirrors / "old", tmp_path / "copy").glob("*/price/index.html")
    page.unlink()
    with pytest.raises(kage_py.StoreError, match="lacks its file price/index"):
        diff(mirrors / "old", tmp_path / "copy")
    (tmp_path / "private").write_text("not the site's")
    page.symlink_to(tmp_path / "private")
    with pytest.raises(kage_py.StoreError, match="leads out"):
        diff(mirrors / "old", tmp_path / "copy")


@pytest.mark.parametrize(
    ("markup", "lines"),
    [
        ("<p>un<b>believ</b>able\n  words<br>next", ["unbelievable words", "next"]),
        ("<table><tr><th>a<td>b<tr><td>c<td>d</table>", ["a | b", "c | d"]),
        ('<p hidden>a<p style="display: none">b<p>c<style>d</style><!--e-->', ["c"]),
        ("<pre>if x:\n    <b>y</b></pre>", ["if x:", "    y"]),
        (
            '<x-a><template shadowrootmode="open"><p><slot name="n"></slot> b <slot></slot> <slot name="z">d</slot>'
            '</template>c<i slot="n">a</i><i slot="none">unseen</i></x-a>',
            ["a b c d"],
        ),
        pytest.param("<div>" * 3000 + "deep", ["deep"], id="deep"),
    ],
)
def test_text_is_read_as_it_is_shown(markup, lines):
    assert [line.text for line in read_lines(Document(markup, ""), lambda _: [])] == lines


@given(*[st.lists(st.sampled_from("abcdefghij"), max_size=12)] * 2)
def test_the_differences_turn_one_text_into_the_other(old, new):
    patched = list(old)
    for was, now in reversed(list(align(old, new))):
        patched[was.start : was.stop] = new[now.start : now.stop]
    assert patched == new


def test_every_second_line_of_a_long_page():
    old, new = ([f"row {n}{mark * (n % 2)}" for n in range(40_000)] for mark in ("", "x"))
    assert list(align(old, new)) == [(range(n, n + 1),) * 2 for n in range(1, 40_000, 2)]


def test_a_closing_slash_makes_no_other_page(serve, clone):
    sites = (serve({"/": html(f'<a href="{path}">a</a>'), path: html("A")}) for path in ("/a", "/a/"))
    assert diff(*(clone(site.url).folder for site in sites)).exit_code == 0
