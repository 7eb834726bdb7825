"""`kage verify --offline`, which needs no browser, no site and no state folder."""

import json
import shutil
import subprocess
import sys
from base64 import b64encode
from hashlib import sha256

import pytest

import kage_py
from kage_py import Fault
from tests.support.mirror import kage
from tests.support.server import html, png, serving

ROUTES = {
    "/": html(
        '<p>High tide</p>\n<a href="/a b#x">a</a> <a href="https://b.test/">b</a> <a href="mailto:a@b.test">c</a>',
        '<link rel="stylesheet" href="/site.css"><link rel="canonical" href="/">',
    ),
    "/a b": html('<img src="logo.svg"><img src="lost.png" data-src="/lost.png">'),
    "/site.css": "p { background: url(dot.png) }",
    "/dot.png": png("red"),
    "/logo.svg": '<svg xmlns="http://www.w3.org/2000/svg"><g/></svg>',
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with serving(ROUTES) as server:
        return kage_py.clone(server.url, out=tmp_path_factory.mktemp("original")).mirror


@pytest.fixture
def mirror(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def faults(mirror):
    return {check.file.rpartition("/")[2]: check.faults for check in kage_py.verify(mirror, offline=True).worst}


def replace(path, old, new):
    assert old.encode() in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


@pytest.mark.browser
def test_an_untouched_copy_passes_without_playwright(mirror):
    code = "import sys, kage_py; print(kage_py.verify(sys.argv[1], offline=True).ok, 'playwright' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, mirror], text=True) == "True False\n"


def test_help_imports_nothing_heavy():
    code = "import sys, kage_py.cli.main; print({'PIL', 'playwright', 'lxml', 'curl_cffi'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.browser
def test_a_deleted_stylesheet_is_caught(mirror):
    next(mirror.rglob("site.css")).unlink()
    done = kage("verify", mirror, "--offline")
    assert done.returncode == 4
    assert "index.html: falls short\n  needs a file that is missing: _kage/" in done.stdout
    assert faults(mirror)["site.css"].keys() == {Fault.ABSENT}


@pytest.mark.browser
def test_a_page_misses_what_its_stylesheet_misses(mirror):
    next(mirror.rglob("dot.png")).unlink()
    found = faults(mirror)
    assert found["index.html"] == found["site.css"] == {Fault.MISSING_FILE: found["dot.png"][Fault.ABSENT]}


@pytest.mark.browser
@pytest.mark.parametrize(("old", "new", "cause"), [("High", "Low", "SHA-256"), ("\n", "\r\n", "line endings")])
def test_an_edit_is_caught(mirror, old, new, cause):
    replace(mirror / "index.html", old, new)
    assert cause in faults(mirror)["index.html"][Fault.ALTERED][0]


@pytest.mark.browser
@pytest.mark.parametrize(
    ("markup", "fault"),
    [
        ('<a href="nowhere.html">', Fault.BROKEN_LINK),
        ('<a href="_kage/">', Fault.BROKEN_LINK),
        (f'<a href="{"long" * 100}%00">', Fault.BROKEN_LINK),
        ('<img srcset="nowhere.png 2x">', Fault.MISSING_FILE),
        ('<a href="../beside.html">', Fault.ESCAPE),
        ('<a href="%2e%2e/beside.html">', Fault.ESCAPE),
        ('<a href="/index.html">', Fault.ESCAPE),
        ('<a href="FILE:///C:/notes.txt">', Fault.ESCAPE),
        ('<img width="1" height="1" src="https://t.test/p?u=1">', Fault.OUTSIDE_REQUEST),
        ('<img src="//cdn.test/a.png">', Fault.OUTSIDE_REQUEST),
        ('<style>@import "https://cdn.test/a.css";</style>', Fault.OUTSIDE_REQUEST),
        ('<link rel="preconnect" href="https://cdn.test">', Fault.OUTSIDE_REQUEST),
        ('<a ping="https://t.test/">', Fault.OUTSIDE_REQUEST),
        ('<meta http-equiv="Refresh" content="60; URL=https://t.test/">', Fault.OUTSIDE_REQUEST),
        ('<iframe srcdoc="<img src=https://t.test/a.png>"></iframe>', Fault.OUTSIDE_REQUEST),
        ('<div><template shadowrootmode="closed"><img src="https://t.test/"></template></div>', Fault.OUTSIDE_REQUEST),
        ("<script>1</script>", Fault.UNSEALED),
        ('<b onclick="1">', Fault.UNSEALED),
        ('<a href=" JavaScript:1">', Fault.UNSEALED),
    ],
)
def test_what_a_page_must_not_hold(mirror, markup, fault):
    (mirror.parent / "beside.html").write_text("not of the mirror")
    replace(mirror / "index.html", "<p>", markup + "<p>")
    assert faults(mirror)["index.html"].keys() == {Fault.ALTERED, fault}


@pytest.mark.browser
def test_svg_files_are_read_too(mirror):
    replace(next(mirror.rglob("logo.svg")), "<g/>", '<script/><image href="https://t.test/a.png"/>')
    assert faults(mirror)["logo.svg"].keys() == {Fault.ALTERED, Fault.UNSEALED, Fault.OUTSIDE_REQUEST}


@pytest.mark.browser
def test_a_symbolic_link_out_of_the_mirror_is_caught(mirror):
    dot = next(mirror.rglob("dot.png"))
    dot.symlink_to(dot.rename(mirror.parent / "dot.png"))
    assert faults(mirror)["dot.png"].keys() == {Fault.ESCAPE}


@pytest.mark.browser
def test_a_script_that_the_policy_names_is_allowed_only_with_interact(mirror):
    replace(mirror / "index.html", "<p>", "<script>1</script><p>")
    replace(
        mirror / "index.html", "script-src 'none'", f"script-src 'sha256-{b64encode(sha256(b'1').digest()).decode()}'"
    )
    assert Fault.UNSEALED not in faults(mirror)["index.html"]
    replace(mirror / "_kage/manifest.json", '"interact": true', '"interact": false')
    assert Fault.UNSEALED in faults(mirror)["index.html"]


@pytest.mark.browser
@pytest.mark.parametrize("indent", [False, True])
def test_a_manifest_as_an_editor_saves_it(mirror, indent):
    path, files = mirror / "_kage/manifest.json", kage_py.verify(mirror, offline=True).files
    text = json.dumps(json.loads(path.read_text()), indent=2) if indent else path.read_text()
    path.write_text(text, "utf-8-sig", newline="\r\n")
    result = kage_py.verify(mirror, offline=True)
    assert (result.ok, result.files) == (True, files)


@pytest.mark.browser
@pytest.mark.parametrize(("old", "new"), [("\n]}", ""), ('"index.html"', '"../a"'), ('"seeds"', '"weeds"')])
def test_a_damaged_manifest_is_an_error(mirror, old, new):
    replace(mirror / "_kage/manifest.json", old, new)
    with pytest.raises(kage_py.StoreError, match="damaged"):
        kage_py.verify(mirror, offline=True)


@pytest.mark.browser
def test_bad_usage_changes_nothing(mirror):
    page = (mirror / "index.html").read_bytes()
    reports = (mirror / "index.html", mirror.parent, mirror.parent / ".kage/copy/report.json")
    for options in ({"sample": 0}, {"scroll": True}, {"timeout": "soon"}, *({"report": each} for each in reports)):
        with pytest.raises(kage_py.UsageError):
            kage_py.verify(mirror, offline=True, **options)
    assert (mirror / "index.html").read_bytes() == page
    assert list(mirror.parent.iterdir()) == [mirror]


@pytest.mark.browser
def test_many_faults_are_all_reported_but_few_are_held(mirror):
    lost = "".join(f'\n{{"file": "p{n}.html", "kind": "page", "url": "http://a.test/{n}"}},' for n in range(500))
    replace(mirror / "_kage/manifest.json", '"files": [', '"files": [' + lost)
    result = kage_py.verify(mirror, offline=True)
    assert (result.short, len(result.worst)) == (500, 40)
    report = result.report.read_text()
    assert all(f">p{n}.html<" in report for n in range(500))
    assert len(report) < 200_000
