"""`kage explain`."""

import re
import shutil

import pytest

import kage_py
from kage_py import explain
from tests.support.mirror import kage
from tests.support.server import links
from tests.support.sites import SITE, clone_every_outcome


@pytest.fixture(scope="module")
def cloned(tmp_path_factory):
    return clone_every_outcome(tmp_path_factory.mktemp("out"))


@pytest.mark.parametrize(
    ("address", "outcome", "linkers"),
    [
        ("/private/x", "skipped", ["/", "/a", "/b"]),
        ("{origin}/b/", "saved", ["/", "/a", "/c"]),
        ("b/index.html", "saved", ["/", "/a", "/c"]),
        ("/c", "saved", ["/sitemap.xml"]),
        ("/p.png", "saved", ["/", "/a"]),
        ("/gone", "unavailable", ["/"]),
    ],
)
def test_explain_names_all_who_link(cloned, address, outcome, linkers):
    origin, result = cloned
    found = explain(result.mirror, address.format(origin=origin))
    assert ([each.outcome for each in found.records], "Hunter" in repr(found)) == ([outcome], False)
    assert list(found.linked_from) == [origin + each for each in linkers]


def test_explain_on_the_command_line(cloned, tmp_path):
    origin, result = cloned
    done = kage("explain", result.mirror.parent, origin.removeprefix("http://") + "/private/x")
    assert re.search(r"skipped\n  Rule +matches --exclude\n.*Linked from .*/a\n", done.stdout, re.DOTALL)
    unknown = kage("explain", result.mirror, "/never")
    assert (done.returncode, unknown.returncode, "never heard" in unknown.stdout) == (0, 1, True)
    with pytest.raises(kage_py.UsageError, match="state"):
        explain(shutil.copytree(result.mirror, tmp_path / "checkout"), "/")


def test_explain_takes_a_completed_path_and_names_the_pattern_and_a_removal(serve, clone):
    server = serve(SITE)
    clone(server.url)
    del server.routes["/figs"]
    folder = clone(server.url, exclude=["/none", "/plums"]).folder
    assert explain(folder, str(folder / "pears/index.html")).url == f"{server.url}/pears"
    details = [explain(folder, path).records[0].detail for path in ("/plums", "/figs")]
    assert details == ["--exclude /plums", "its earlier copy was removed"]


def test_explain_reads_no_page_and_follows_an_update(serve, clone, tmp_path):
    server = serve(SITE | {"/pears": links("/figs"), "/plums": links("/figs")})
    clone(server.url)
    server.routes |= {"/pears": links("/dates"), "/apples": links("/figs")}
    folder = clone(server.url).folder
    shutil.rmtree(next(tmp_path.glob(".kage/*/bodies")))
    assert list(explain(folder, "/figs").linked_from) == [server.url + path for path in ("/", "/apples", "/plums")]
