"""The guard that keeps browsers out of `make test-fast`."""

import pytest

from tests.support.manual import ROOT

TESTS = """
from tests.support.mirror import kage
from tests.support.server import html, serving

def clone(page, out):
    with serving({"/": page}) as site:
        kage("clone", site.url, "-o", out)

def test_unmarked(tmp_path):
    clone(html(script="1"), tmp_path)

def test_static(tmp_path):
    clone(html("words"), tmp_path)
"""


@pytest.mark.slow
def test_only_the_test_that_starts_a_browser_fails_even_in_a_subprocess(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    pytester.makepyfile(TESTS)
    result = pytester.runpytest_subprocess("-p", "tests.support.markers")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*_ test_unmarked _*", "This test starts a browser*"], consecutive=True)
