"""The manual says what the product does."""

import re
import runpy
import shlex

import pytest

from kage_py.cli.main import kage
from tests.support.manual import PAGES, ROOT, blocks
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
def test_every_command_is_accepted(line, tmp_path, monkeypatch):
    (tmp_path / "kage.toml").write_text(blocks(ROOT / "docs/config.md", "toml")[0])
    monkeypatch.chdir(tmp_path)
    _, name, *arguments = shlex.split(line, comments=True)
    assert kage.commands[name].make_context(name, arguments).params


def test_the_python_examples_run(serve, tmp_path, monkeypatch, capsys):
    site = serve({"/": html("words")})
    monkeypatch.chdir(tmp_path)
    for example in blocks(ROOT / "docs/python.md", "python"):
        exec(example.replace("example.com", site.url))
    index = tmp_path / f"mirrors/127.0.0.1_{site.port}/index.html"
    assert capsys.readouterr().out == f"1 pages; open {index}\n1 {site.url}/\n"
