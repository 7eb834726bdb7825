"""A pytest plugin that keeps browsers out of `make test-fast`.

A test without the `browser` marker is given a stand-in for the browser, which notes that it was started and exits.
It is named in KAGE_CHROME, so it also reaches subprocesses and the shared fixtures that such a test sets up.
"""

import shlex
import tempfile
from pathlib import Path

import pytest

STAND_IN = pytest.StashKey[Path]()


def pytest_configure(config):
    config.add_cleanup((folder := tempfile.TemporaryDirectory(prefix="kage-tests-")).cleanup)
    script = config.stash[STAND_IN] = Path(folder.name, "browser")
    script.write_text(f"#!/bin/sh\n: > {shlex.quote(str(script.with_name('started')))}\nexit 1\n")
    script.chmod(0o755)


def pytest_itemcollected(item):
    if "browser" in item.fixturenames:
        item.add_marker("browser")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("browser"):
            patch.setenv("KAGE_CHROME", str(item.config.stash[STAND_IN]))
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if (started := item.config.stash[STAND_IN].with_name("started")).exists():
        started.unlink()
        report.outcome, report.longrepr = "failed", "This test starts a browser: mark it with @pytest.mark.browser"
    return report
