"""The workflow in docs/ci.md, run night after night."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from tests.support.server import html, links, reply

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/ci.md").read_text("utf-8")
_INSTALL, *STEPS = map(dedent, re.findall(r"run: \|\n((?: {10}.*\n)+)", PAGE))
KAGE = f'kage() {{ "{sys.executable}" -m kage_py "$@"; }}\n'


def shell(script, folder):
    """As a runner starts it."""
    settings = {"RUNNER_TEMP": f"{folder}.temp", "GITHUB_STEP_SUMMARY": f"{folder}.md", "PYTHONPATH": str(ROOT)}
    settings |= {"GIT_CONFIG_GLOBAL": os.devnull, "PATH": os.environ["PATH"]}
    command = ["bash", "-e", "-c", KAGE + script]
    return subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_the_recipe_commits_changes_and_fails_when_it_should(serve, tmp_path):
    site = serve({"/": links("/a", "/b", "/c"), "/a": html("Example Domain"), "/b": html("one"), "/c": html("sea")})
    config = re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1].replace("https://example.com", site.url)
    assert shell("git init --bare origin", tmp_path).returncode == 0

    def night(name):
        """The exit code, the number of commits and the job summary."""
        shell(f"git clone origin {name}; mkdir {name}.temp; touch {name}.md", tmp_path)
        (tmp_path / name / "kage.toml").write_text(config)
        code = next(filter(None, (shell(step, tmp_path / name).returncode for step in STEPS)), 0)
        commits = int(shell("git -C origin rev-list --count --all", tmp_path).stdout)
        return code, commits, (tmp_path / f"{name}.md").read_text("utf-8")

    assert night("first") == (0, 1, "")
    assert night("quiet") == (0, 1, "**No change in 4 pages**\n")

    site.routes["/b"] = html("two")
    del site.routes["/c"]
    code, commits, summary = night("edited")
    assert (code, commits) == (4, 2)
    assert "- one\n+ two" in summary
    assert "### Pages removed (1)" in summary
    assert f'name="{site.url}/c"' in (tmp_path / "edited/reports/links.xml").read_text()

    site.routes = {"/": html("Back soon"), "*": reply(status=404)}
    assert night("maintenance") == (3, 2, "")
    assert json.loads((tmp_path / "maintenance/reports/clone.json").read_text())["outcome"] == "refused"
