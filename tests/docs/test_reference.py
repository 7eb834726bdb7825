"""The manual says what the product does."""

import re
import runpy
import shlex

import pytest

from kage_py.cli.main import kage
from kage_py.cli.options import DeclaredOption, set_by_user
from kage_py.options import parse_options
from tests.support.manual import PAGES, ROOT, blocks, write_example_files
from tests.support.server import html


def test_the_option_reference_is_current(capsys):
    runpy.run_path(str(ROOT / "scripts/option_reference.py"), run_name="__main__")
    assert capsys.readouterr().out == (ROOT / "docs/options.md").read_text("utf-8"), "run: make docs"


def test_every_link_leads_to_a_page_and_heading():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\(([\w/.]+\.md)#?([\w-]*)\)", page.read_text("utf-8"))
    ]
    assert len(links) > 10
    for page, (file, anchor) in links:
        headings = re.findall(r"^#+ (.*)", (page.parent / file).read_text("utf-8"), re.MULTILINE)
        assert anchor in ["", *(heading.lower().replace(" ", "-") for heading in headings)]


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
