"""The workflows in docs/ci.md: one run night after night, and one for a pull request."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from tests.support.server import html, links, reply

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/ci.md").read_text("utf-8")
NIGHTLY, PULL_REQUEST = (
    list(map(dedent, re.findall(r"run: \|\n((?: {10}.*\n)+)", workflow)))[1:]  # after "Install"
    for workflow in re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
)
KAGE = f'kage() {{ "{sys.executable}" -m kage_py "$@"; }}\n'


def shell(script, folder, **variables):
    """As a runner starts it."""
    settings = {"RUNNER_TEMP": f"{folder}.temp", "GITHUB_STEP_SUMMARY": f"{folder}.md", "PYTHONPATH": str(ROOT)}
    settings |= {"GIT_CONFIG_GLOBAL": os.devnull, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    command = ["bash", "-e", "-c", KAGE + script]
    return subprocess.run(
        command, cwd=folder, env=os.environ | settings | variables, capture_output=True, text=True, check=False
    )


@pytest.mark.slow
def test_the_recipe_commits_changes_and_fails_when_it_should(serve, tmp_path):
    site = serve({"/": links("/a", "/b", "/c"), "/a": html("Example Domain"), "/b": html("one"), "/c": html("sea")})
    config = re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1].replace("https://example.com", site.url)
    assert shell("git init --bare origin", tmp_path).returncode == 0

    def night(name, cached=None):
        """The exit code, the number of commits and the job summary. The cache has the state of the night `cached`."""
        shell(f"git clone origin {name}; mkdir {name}.temp; touch {name}.md", tmp_path)
        (tmp_path / name / "kage.toml").write_text(config)
        (tmp_path / name / ".gitignore").write_text("b/\n")
        keep, *steps = NIGHTLY
        assert shell(keep, tmp_path / name).returncode == 0
        if cached:
            shutil.copytree(tmp_path / cached / "snapshot/.kage", tmp_path / name / "snapshot/.kage")
        code = next(filter(None, (shell(step, tmp_path / name).returncode for step in steps)), 0)
        commits = int(shell("git -C origin rev-list --count --all", tmp_path).stdout)
        return code, commits, (tmp_path / f"{name}.md").read_text("utf-8")

    assert night("first") == (0, 1, "")
    assert ".kage" not in shell("git -C first ls-files", tmp_path).stdout
    assert night("quiet") == (0, 1, "**No change in 4 pages**\n")

    site.routes["/b"] = html("two")
    del site.routes["/c"]
    code, commits, summary = night("edited", cached="first")
    assert (code, commits) == (4, 2)
    assert "- one\n+ two" in summary
    assert "### Pages removed (1)" in summary
    assert f'name="{site.url}/c"' in (tmp_path / "edited/reports/links.xml").read_text()

    site.routes = {"/": html("Back soon"), "*": reply(status=404)}
    assert night("maintenance", cached="first") == (3, 2, "")
    assert json.loads((tmp_path / "maintenance/reports/clone.json").read_text())["outcome"] == "refused"


@pytest.mark.browser
def test_a_pull_request_is_compared_with_its_base(tmp_path):
    for side, style in (("base", ""), ("head", "a { display: none }")):
        (dist := tmp_path / "work" / side / "dist").mkdir(parents=True)
        (dist / "index.html").write_text(html('<a href="/">Buy now</a> or later', f"<style>{style}</style>"))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    _build, *steps = PULL_REQUEST
    for step in steps:
        assert (done := shell(step, tmp_path / "work", PORT=port)).returncode == 0, done.stderr
    visual, every = (tmp_path / "work.md").read_text("utf-8").split("## All changes")
    assert "    1 page looks different" in visual
    assert "+ a { display: none }" in every
    assert (tmp_path / "work/changes.html").read_text("utf-8").count("<img") == 4
