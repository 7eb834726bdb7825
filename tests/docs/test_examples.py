"""Runs the commands of the manual, block by block, against a local site that stands in for example.com."""

import re
import shlex
import shutil
import ssl
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from urllib.request import urlopen

import pytest
import trustme

from tests.support.manual import PAGES, blocks, write_example_files
from tests.support.mirror import kage
from tests.support.server import html, links, serving
from tests.support.viewer import viewing

pytestmark = pytest.mark.browser


# These name a second machine or need a display. test_reference.py checks their options, and each has tests of its own.
ELSEWHERE = re.compile(r"--browser|--proxy|--resolve|ftp://|^kage login")
TAKE_A_MIRROR = ("verify", "rebuild", "explain", "pack", "open", "diff")
PATHS = ("/docs", "/docs/", "/docs/missing", "/blog", "/a", "/b", "/data")
SUMMARIES = {
    "clone": r"^Saved [1-9]\d* pages?(?s:.*)\nOpen file:|^Read [1-9]\d* pages(?s:.*)\nA dry run",
    "rebuild": r"^Rebuilt [1-9]\d* pages(?s:.*)\nOpen file:",
    "httrack": r"^kage (clone|check) ",
    "check": r"^Read 8 pages: 8 working",
    "verify": r"Checked [1-9]\d* files",
    "diff": r"^No (visible )?change in 2 pages",
    "explain": r"Outcome +saved",
    "pack": r"^Packed [1-9]\d* pages into ",
    "trawl": r"a\.zip",
    "filter-test": r"refused by .*\n.*admitted by ",
}
BLOCKS = [
    pytest.param(lines, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, block in enumerate(blocks(page, "bash"))
    if (lines := [line for line in block.splitlines() if line.startswith("kage ") and not ELSEWHERE.search(line)])
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("example.localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(pem := tmp_path_factory.mktemp("tls") / "authority.pem")
    words = "<ul class=results><li>Sign out</ul>"
    routes = {"/": links(*PATHS) + words, **dict.fromkeys(PATHS, html(words + "<a href=/a.zip>a</a>")), "/a.zip": b"PK"}
    with serving(routes, tls) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", str(pem))
        yield server


@pytest.fixture(scope="module")
def cloned(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    assert kage("clone", f"example.localhost:{site.port}", "--max-pages", 2, cwd=folder).returncode == 0
    return folder


def local(text, site, separator=":"):
    return re.sub(r"(\w+\.)?example\.com|localhost:3000", f"example.localhost{separator}{site.port}", text)


def lay_out_files(folder, lines, site, cloned):
    """All that the manual takes for granted."""
    write_example_files(folder)
    (folder / "kage.toml").write_text(local((folder / "kage.toml").read_text(), site))
    if lines[0].split()[1] in (*TAKE_A_MIRROR, "serve"):
        for place in (".", "DIR", "last-week", "today", "staging", "production"):
            shutil.copytree(cloned, folder / place, dirs_exist_ok=True)


def fetch_home_page(arguments, folder):
    command = [sys.executable, "-m", "kage_py", *arguments, "--addr", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            with urlopen(re.search(r"http://\S+", server.stdout.readline())[0]) as answer:
                return answer.read().decode()
        finally:
            server.terminate()


def assert_did_its_work(arguments, printed, folder):
    """The command has said what it did, and the files that it names or was told to write are there."""
    assert re.search(SUMMARIES[arguments[0]], printed), (arguments, printed)
    for address in re.findall(r"^Open (file:.*)", printed, re.MULTILINE):
        with urlopen(address) as page:
            assert b"Sign out" in page.read()
    written = [file for flag, file in pairwise(arguments) if flag == "--report"]
    written += re.findall(r"^Packed .* into (\S+)", printed)
    written += [f"{target}/a.zip" for flag, target in pairwise(arguments) if (arguments[0], flag) == ("trawl", "-t")]
    assert [file for file in written if not (folder / file).stat().st_size] == []


@pytest.mark.parametrize("lines", BLOCKS)
def test_the_commands_do_their_work(lines, site, cloned, tmp_path):
    lay_out_files(tmp_path, lines, site, cloned)
    for line in lines:
        name = line.split()[1]
        arguments = shlex.split(local(line, site, "_" if name in TAKE_A_MIRROR else ":"), comments=True)[1:]
        if name in ("serve", "open"):
            assert "Sign out" in fetch_home_page(arguments, tmp_path)
        else:
            done = kage(*arguments, cwd=tmp_path)
            assert done.returncode == 0, (line, done.stdout, done.stderr)
            assert_did_its_work(arguments, done.stdout, tmp_path)


def test_the_demo_makes_one_mirror_that_reads_offline(browser, tmp_path):
    demo = [sys.executable, Path(__file__).parents[2] / "scripts/demo.py", ""]
    for _ in range(2):
        done = subprocess.run(demo, cwd=tmp_path, capture_output=True, text=True, check=True)
    (index,) = tmp_path.glob("demo/127*/index.html")
    assert "Saved 8 pages, 1 file" in done.stdout
    assert f"Open {index.as_uri()}" in done.stdout
    with viewing(browser, index.as_uri()) as view:
        assert view.page.locator("img").evaluate_all("all => all.map(img => img.naturalWidth > 0)") == [True] * 6
        view.page.get_by_text("Crux").click()
        view.page.wait_for_url("**/sky/crux/index.html")
        assert "smallest constellation" in view.text
        assert not view.outside + view.missing
