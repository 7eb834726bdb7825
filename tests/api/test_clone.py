"""`kage_py.clone` and `kage_py.clone_async`."""

import asyncio

import pytest

import kage_py
from tests.support.crawling import chain
from tests.support.server import html


@pytest.mark.browser
def test_both_python_functions_work_inside_a_running_loop(serve, tmp_path):
    server = serve(chain(2) | {"/1": html(script="document.body.append('Made')")})

    async def main():
        return kage_py.clone(server.url, out=tmp_path / "a"), await kage_py.clone_async(server.url, out=tmp_path / "b")

    for result in asyncio.run(main()):
        assert (result.pages, result.exit_code, result.index) == (2, 0, result.mirror / "index.html")
        assert "Made" in (result.mirror / "1/index.html").read_text()


def test_a_mistyped_python_option_gets_a_hint(clone):
    with pytest.raises(kage_py.UsageError, match="did you mean 'max_pages'"):
        clone("site.test", max_page=3)
