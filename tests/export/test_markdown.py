"""The folder of Markdown, as a CommonMark reader with tables gets it."""

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

import kage_py
from tests.support.mirror import tree
from tests.support.server import html, links, png, serving

CODE = "```js\nif (a) {\n\n    b(`*c*`)\n}\n```"
TEXT = "# 2 * 3 * 4 ``` <b> &amp; [a](b)"
ROWS = 3000
PAGES = {
    "/docs/code": f"<ol start=9><li>a<li><dl><dt>f()<dd><p>Does it.<pre>{CODE}</pre></dl></ol>",
    "/docs/numbered": "<table><tr><td class=linenos><pre>1\n2</pre><td><pre><div>a</div><div>  b</div></pre></table>",
    "/docs/table": "<table><caption>Sizes</caption><tr><th colspan=2>Both<th>C"
    "<tr><td rowspan=2>a | b<td><code>x |\ny</code><td><p>one<p>two"
    "<tr><td><a href=code>see</a><td>2<sup>10</sup></table>",
    "/docs/text": f"<p>{TEXT.replace('&', '&amp;').replace('<', '&lt;')}</p>",
    "/docs/links": "<a href='/a b.html#top'>a</a> <a href=#end>b</a> <a href=/f.pdf>c</a> <img src=/i.png alt=d>",
    "/a b.html": "<h2>Spaced</h2>",
    "/long": "<table><tr><th>n<th>m" + "".join(f"<tr><td>{n}<td><b>{n}</b>" for n in range(ROWS)) + "</table>",
}


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    routes = {path: html(f"<main>{body}</main>" if path != "/long" else body) for path, body in PAGES.items()}
    routes["/a b.html"] = '<title>A [b]</title><meta name=description content="About *b*">' + PAGES["/a b.html"]
    with serving(routes | {"/": links(*PAGES), "/f.pdf": b"%PDF-", "/i.png": png("red")}) as site:
        return kage_py.clone(site.url, out=tmp_path_factory.mktemp("markdown"), render="never").mirror


@pytest.fixture(scope="module")
def folder(mirror):
    return kage_py.pack(mirror, format="markdown").file


def rendered(file):
    body = file.read_text("utf-8").partition("\n---\n")[2]
    return LexborHTMLParser(MarkdownIt().enable("table").render(body))


def test_code_is_intact_also_in_a_list_and_without_its_line_numbers(folder):
    page = rendered(folder / "docs/code/index.md")
    assert [each.text() for each in page.css("ol[start='9'] > li + li > pre")] == [f"{CODE}\n"]
    assert [each.text() for each in rendered(folder / "docs/numbered/index.md").css("pre")] == ["a\n  b\n"]


def test_each_cell_keeps_its_column(folder):
    rows = rendered(folder / "docs/table/index.md").css("p + table tr")
    assert [[cell.inner_html for cell in row.iter()] for row in rows] == [
        ["Both", "", "C"],
        ["a | b", "<code>x | y</code>", "one<br>two"],
        ["", '<a href="../code/index.md">see</a>', "2<sup>10</sup>"],
    ]


def test_a_long_table_is_whole(folder):
    assert len(rendered(folder / "long/index.md").css("td > strong")) == ROWS


def test_text_stays_text(folder):
    assert [each.text() for each in rendered(folder / "docs/text/index.md").css("body *")] == [TEXT]


def test_pages_and_pictures_are_linked_in_the_folder_and_downloads_on_the_site(folder):
    page = rendered(file := folder / "docs/links/index.md")
    other, anchor, download = (each.attrs["href"] for each in page.css("a"))
    assert (other, anchor) == ("../../a%20b.md#top", "#end")
    url = download.replace("/f.pdf", "/docs/links")
    assert file.read_text().startswith(f'---\ntitle: "Test"\nurl: "{url}"\n---\n')
    assert (file.parent / page.css_first("img").attrs["src"]).read_bytes() == png("red")


def test_llms_txt_lists_every_page_by_section(folder):
    text = (folder / "llms.txt").read_text()
    assert text.startswith("# Test\n\n> A copy of 127.0.0.1")
    assert "## Pages\n\n- [Test](index.md)\n- [A \\[b\\]](a%20b.md): About \\*b\\*\n" in text
    assert "\n## docs\n\n- [Test](docs/code/index.md)\n" in text
    assert text.count("\n- [") == len(list(folder.rglob("*.md"))) == len(PAGES) + 1


def test_packing_again_replaces_only_what_kage_wrote(serve, clone, tmp_path):
    server, target = serve({"/": links("/old"), "/old": html("old"), "/new": html("new")}), tmp_path / "text"

    def pack():
        return kage_py.pack(clone(server.url, render="never").folder, target, format="markdown")

    pack()
    (target / "notes.md").write_text("mine")
    (outside := tmp_path / "outside.md").write_text("mine")
    with (target / ".kage-files").open("a") as listing:
        listing.write(f"../outside.md\nold/../../outside.md\n{outside}\n")
    server.routes["/"] = links("/new")
    del server.routes["/old"]
    assert pack().file == target
    assert sorted(tree(target)) == [".kage-files", "index.md", "llms.txt", "new/index.md", "notes.md"]
    assert outside.exists()
    assert not (target / "old").exists()
    server.routes |= {"/": links("/new", "/notes.html"), "/notes.html": html("theirs")}
    before = tree(target)
    with pytest.raises(kage_py.UsageError, match=r"notes\.md was not written by kage"):
        pack()
    assert tree(target) == before


def test_a_folder_of_other_files_gets_the_pack_inside_it(serve, clone, tmp_path):
    mirror = clone(serve({"/": html("home")}).url, render="never").folder
    assert kage_py.pack(mirror, tmp_path, format="markdown").file == tmp_path / f"{mirror.name}-markdown"
