"""Every layout gives distinct, portable names, and a mirror that the other commands can work with."""

import re
from itertools import islice
from pathlib import Path, PureWindowsPath
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kage_py import diff, explain, pack, rebuild, urls, verify
from kage_py.mirror.manifest import find_mirror
from kage_py.mirror.names import folded, is_active, layout_candidates
from kage_py.options.output import LayoutOptions
from kage_py.records import Body, Kind, Resource
from kage_py.redaction.redactor import OwnHosts, Publisher, Redactor
from tests.cli.httrack.support import httrack
from tests.support.server import html, links, reply

PUBLIC = Publisher(OwnHosts.of([]), False, Redactor())
PIECES = [
    "/",
    ".",
    "%2e%2e",
    "%2f",
    "%5c",
    "con",
    "_kage",
    ".git",
    ".html",
    ".htmlx",
    "?id=",
    "é",
    "x" * 150,
    "%00",
    ":",
]


@given(
    st.lists(st.sampled_from(PIECES), max_size=8).map("".join),
    st.sampled_from(["text/html", "image/png", "application/octet-stream"]),
    st.sampled_from([None, "0", "100", "1004", "99", "../%p/%[id]", "/%k/%n.html", "%sp/%sN/"]),
    st.sampled_from(["long", "dos", "iso9660"]),
)
def test_names_are_safe(path, mime, structure, names):
    key = urls.crawl_key(urls.absolute(f"http://h/{path}", "http://h/"))
    resource = Resource(Kind.PAGE if mime == "text/html" else Kind.FILE, key, key, mime, Body("", 0, Path()))
    paths = list(islice(layout_candidates(resource, ["h"], LayoutOptions(structure=structure, names=names), PUBLIC), 4))
    assert len({folded("/".join(parts)) for parts in paths}) == 4
    for parts in paths:
        assert is_active(Path(parts[-1]).suffix) == (mime == "text/html")
        for part in parts:
            assert re.fullmatch(r"\w{1,8}(\.\w{1,3})?" if names == "dos" else r'[^.<>:"/\\|?*\0][^<>:"/\\|?*\0]*', part)
            assert not PureWindowsPath(part).is_reserved()


@pytest.mark.parametrize(
    ("template", "file"),
    [
        ("%r/%h%p/%N", "https/example.com/a/b/list.html"),
        ("%n%k.%t", "list_id=7&e=.html"),
        ("%M-%q", "26f9e7a78cc8d14bd1f9381fc2788c61-3b23.html"),
        ("%[id:a:b:c:d]-%[e:a:b:c:d]-%[no:a:b:c:d]", "a7b-acb-d.html"),
    ],
)
def test_fields(template, file):
    page = Resource(Kind.PAGE, "https://example.com/a/b/list.php?id=7&e=", "", "text/html", Body("", 0, Path()))
    assert "/".join(next(layout_candidates(page, [], LayoutOptions(structure=template), PUBLIC))) == file


@pytest.mark.slow
@pytest.mark.parametrize("words", ["", "-N1003 -x -%I", "-N199 -K3", "-L0 -K4", "-N same%%"])
def test_a_layout_works_with_every_command(site, run, mirror, tmp_path, words):
    alike = ["LongPageName1.html", "LongPageName2.html", "longpagename1.html", "sub/LongPageName1.html"]
    site.routes |= {"/a/b/c/": links(*alike), **{f"/a/b/c/{name}": html(name) for name in alike}}
    first = run(words)
    assert (first.code, "Saved 8 pages" in first.out, len({*map(folded, first.site)})) == (0, True, len(first.site))
    assert httrack(site, other := tmp_path / "other", words).files == first.files
    assert find_mirror(mirror) == mirror
    assert verify(mirror, offline=True).ok
    assert explain(mirror, "/x/").records[0].rule == "outside the folders that --travel allows"
    rebuild(mirror)
    assert "Nothing has changed" in run("--update", None).out
    assert pack(mirror, format="warc").pages == 8
    assert len(ZipFile(pack(mirror, format="zip").file).namelist()) == len(first.files)
    site.routes["/a/b/list.php"] = reply(html("Changed"))
    assert run("--update", None).site == first.site
    assert len(diff(other, mirror).pages) == 1


def test_rebuild_changes_the_layout_and_leaves_nothing_behind(site, run, mirror, tmp_path):
    run("")
    rebuild(mirror, structure=2, links="absolute")
    assert run("--clean", None).files == httrack(site, tmp_path / "other", "-N2K").files


@pytest.mark.parametrize("words", ["-N100", "-N1003"])
def test_a_site_takes_no_name_that_the_next_run_reads(site, run, words):
    theirs = ("Cookies.txt", "hts-log.txt", "hts-cache/doit.log", ".kage/manifest.json", "_kage/manifest.json")
    site.routes |= {"/": links(*theirs), "*": reply("Theirs", "text/plain")}
    first = run(words, "/")
    tops = [folded(name).partition("/")[0] for name, data in first.files.items() if data == b"Theirs"]
    assert len(tops) == len(theirs) and not {"cookies.txt", "hts-log.txt", "hts-cache", "_kage"} & {*tops}
    assert run("--update", None).files == first.files
