"""The manual says what the product does."""

import re
import runpy
import shlex

import pytest

from kage_py.cli.main import kage
from kage_py.cli.options import DeclaredOption, set_by_user
from kage_py.options import parse_options
from tests.support.manual import PAGES, ROOT, anchors, blocks, prose, write_example_files
from tests.support.server import html


def test_the_option_reference_is_current(capsys):
    runpy.run_path(str(ROOT / "scripts/option_reference.py"), run_name="__main__")
    assert capsys.readouterr().out == (ROOT / "docs/options.md").read_text("utf-8"), "run: make docs"


def test_every_link_leads_to_a_page_and_heading():
    links = [
        (page.parent / file if file else page, anchor, page.name)
        for page in (*PAGES, ROOT / "CHANGELOG.md")
        for file, anchor in re.findall(r"\]\(([\w/.-]*)#?([\w-]*)\)", prose(page))
    ]
    sources = [*ROOT.glob("kage_py/**/*.py"), *ROOT.glob("scripts/*.py"), *ROOT.glob("benchmarks/*.py")]
    links += [
        (ROOT / file, anchor, source.name)
        for source in (*sources, ROOT / "Makefile")
        for file, anchor in re.findall(r"\b(docs/(?!intro\b)\w+\.md)#?([\w-]*)", source.read_text("utf-8"))
    ]
    assert len(links) > 100
    assert [link for link in links if not link[0].is_file() or (link[1] and link[1] not in anchors(link[0]))] == []


def test_troubleshooting_quotes_words_that_kage_says():
    source = "".join(each.read_text("utf-8") for kind in ("py", "js") for each in ROOT.glob(f"kage_py/**/*.{kind}"))
    quoted = set(re.findall(r'"([^"\n]+)"', prose(ROOT / "docs/troubleshooting.md"))) - {"Load more"}  # a site's button
    assert len(quoted) > 20
    assert [words for words in quoted if words not in source] == []


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in prose(PAGES[0])] == []


@pytest.mark.parametrize(
    "line",
    [
        line
        for page in PAGES
        for line in re.findall(r"^kage \w+ .*", page.read_text("utf-8").replace("\\\n", ""), re.MULTILINE)
        if line.split()[1] in kage.commands
    ],
)
def test_every_command_is_accepted_with_its_values(line, tmp_path, monkeypatch):
    write_example_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    _, name, *arguments = shlex.split(line, comments=True)
    with kage.commands[name].make_context(name, arguments) as context:
        # Click passes the values of declared options on as they were typed.
        declared = {
            each.name: context.params[each.name] for each in context.command.params if isinstance(each, DeclaredOption)
        }
        parse_options(set_by_user(declared))


def test_the_python_examples_run(serve, tmp_path, monkeypatch, capsys):
    site = serve({"/": html("words")})
    monkeypatch.chdir(tmp_path)
    for example in blocks(ROOT / "docs/python.md", "python"):
        exec(example.replace("example.com", site.url))
    index = tmp_path / f"mirrors/127.0.0.1_{site.port}/index.html"
    assert capsys.readouterr().out == f"1 pages; open {index}\n1 {site.url}/\n"
