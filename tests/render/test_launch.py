"""Which browser is used. Each candidate is a script that says who it is and how it was started, then fails."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import kage_py
from kage_py.options import Options
from kage_py.render.executables import chosen_browser, system_browser
from tests.support.mirror import kage
from tests.support.server import html

ORDER = ["--chrome", "KAGE_CHROME", "CHROME_BIN", "playwright", "chromium-headless-shell", "chromium"]


def program(path, code):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{code}\n")
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def machine(serve, tmp_path):
    """The environment of a machine with no browser, whose downloads fail."""
    (tmp_path / "bin").mkdir()
    for tool in ("dirname", "cat"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    kept = {name: value for name, value in os.environ.items() if name not in ORDER and "proxy" not in name.lower()}
    return kept | {
        "PATH": str(tmp_path / "bin"),
        "PLAYWRIGHT_BROWSERS_PATH": str(tmp_path / "playwright"),
        "PLAYWRIGHT_DOWNLOAD_HOST": serve({}).url,
    }


@pytest.fixture
def attempt(serve, machine, tmp_path):
    url = serve({"/": html(script="document.body.append(1)")}).url
    return lambda *flags: kage("clone", url, "-o", tmp_path / "out", *flags, env=machine)


def playwrights_own(machine):
    """Where Playwright looks, which it tells only by failing."""
    code = "from playwright.sync_api import sync_playwright as s; s().start().chromium.launch()"
    failure = subprocess.run([sys.executable, "-c", code], env=machine, capture_output=True, text=True, check=False)
    return Path(failure.stderr.partition("doesn't exist at ")[2].splitlines()[0])


@pytest.mark.slow
@pytest.mark.parametrize("best", ORDER)
def test_the_order_of_discovery(machine, attempt, tmp_path, best):
    flags, log = [], tmp_path / "log"
    for name in ORDER[ORDER.index(best) :]:
        if name == "playwright" and best not in ("CHROME_BIN", name):
            continue
        path = playwrights_own(machine) if name == "playwright" else tmp_path / "bin" / name.lstrip("-")
        program(path, f'echo "{name} $*" >> {log}; exit 1')
        flags += [name, path] if name == "--chrome" else []
        machine |= {name: str(path)} if name.isupper() else {}
    done = attempt(*flags)
    is_systems = best.startswith("chromium")  # a download is then tried too
    assert (done.returncode, done.stderr.count("\n")) == (1, 1 + is_systems)
    assert "did not start as a browser" in done.stderr
    name, *arguments = log.read_text().split()
    assert (name, "--no-sandbox" in arguments) == (best, os.geteuid() == 0)


@pytest.mark.slow
def test_with_no_browser_it_tries_a_download_then_says_what_to_install(attempt):
    done = attempt()
    trying, advice = done.stderr.splitlines()
    assert (done.returncode, "downloading" in trying) == (1, True)
    assert "apt-get install chromium-headless-shell" in advice


@pytest.mark.slow
@pytest.mark.parametrize("user", [0, 1000])
def test_set_up_tries_apt_then_playwright_then_says_what_to_install(machine, tmp_path, user):
    log = tmp_path / "log"
    program(tmp_path / "bin/id", f"echo {user}")
    program(tmp_path / "bin/sudo", '[ "$1" = -n ] || echo prompted; exit 1')
    program(tmp_path / "bin/env", 'shift; "$@"')
    program(tmp_path / "bin/apt-get", f'echo "$*" >> {log}; exit 100')
    script = ["/bin/sh", Path(__file__).parents[2] / "scripts/install-browser", sys.executable]
    done = subprocess.run(script, env=machine, capture_output=True, text=True, check=False)
    assert (done.returncode, "Downloading Playwright" in done.stdout, "prompted" in done.stdout) == (1, True, False)
    assert "sudo apt-get install chromium-headless-shell" in done.stderr
    assert (log.exists() and "chromium-headless-shell fonts" in log.read_text()) == (user == 0)


@pytest.mark.parametrize("in_container", [False, True])
def test_the_sandbox_is_dropped_only_where_a_container_prevents_it(serve, clone, tmp_path, monkeypatch, in_container):
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    monkeypatch.setattr("kage_py.render.launch._in_container", lambda: in_container)
    log = tmp_path / "log"
    chrome = program(tmp_path / "chrome", f'echo "$*" >> {log}; echo "No usable sandbox!" >&2; exit 1')
    with pytest.raises(kage_py.BrowserError, match="sandbox"):
        clone(serve({"/": html(script="document.body.append(1)")}).url, chrome=chrome)
    starts = ["--no-sandbox" in line for line in log.read_text().splitlines()]
    assert (starts[0], starts[-1]) == (False, in_container)


@pytest.mark.browser
@pytest.mark.parametrize(
    "place",
    [
        "bin/google-chrome",
        "Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
        "Local/Google/Chrome/Application/chrome.exe",
    ],
)
def test_a_stub_does_not_hide_the_next_browser(machine, attempt, tmp_path, place):
    machine |= {"HOME": str(tmp_path), "LOCALAPPDATA": str(tmp_path / "Local")}
    program(tmp_path / "bin/chromium-browser", "echo snap install chromium >&2; exit 1")
    if not (real := chosen_browser(Options()) or system_browser()):
        pytest.skip("needs a browser besides Playwright's")
    program(tmp_path / place, f'PATH="{os.environ["PATH"]}" exec "{real}" "$@"')
    assert (done := attempt()).returncode == 0, done.stderr


@pytest.mark.slow
def test_every_feature_that_playwright_disables_stays_disabled(attempt, tmp_path):
    attempt("--chrome", program(tmp_path / "chrome", f'echo "$*" > {tmp_path}/log; exit 1'))
    lists = re.findall(r"--disable-features=(\S+)", (tmp_path / "log").read_text())
    playwrights, ours = (set(each.split(",")) for each in lists)
    assert playwrights - ours == set()
