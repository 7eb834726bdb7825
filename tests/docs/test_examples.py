"""Runs the commands of the manual, block by block, against a local site that stands in for example.com."""

import json
import re
import shlex
import shutil
import ssl
import subprocess
import sys
from urllib.request import urlopen

import pytest
import trustme

from tests.support.manual import PAGES, blocks
from tests.support.mirror import kage
from tests.support.server import html, links, serving

# These name a second machine or need a display. test_docs.py checks that they parse, and each has tests of its own.
ELSEWHERE = re.compile(r"--browser|--proxy|--resolve|ftp://|^kage login")
TAKE_A_MIRROR = ("verify", "rebuild", "explain", "pack", "open", "diff")
PATHS = ("/docs", "/docs/", "/docs/missing", "/blog", "/a", "/b", "/data")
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
    config = blocks(next(page for page in PAGES if page.stem == "config"), "toml")[0]
    (folder / "kage.toml").write_text(local(config, site))
    (folder / "rules.txt").write_text("-*.zip\n")
    (folder / "cookies.txt").write_text("example.localhost\tFALSE\t/\tFALSE\t0\tsession\t1\n")
    (folder / "login.json").write_text(json.dumps({"cookies": [], "origins": []}))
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


@pytest.mark.parametrize("lines", BLOCKS)
def test_the_commands_succeed(lines, site, cloned, tmp_path):
    lay_out_files(tmp_path, lines, site, cloned)
    for line in lines:
        name = line.split()[1]
        arguments = shlex.split(local(line, site, "_" if name in TAKE_A_MIRROR else ":"), comments=True)[1:]
        if name in ("serve", "open"):
            assert "Sign out" in fetch_home_page(arguments, tmp_path)
        else:
            done = kage(*arguments, cwd=tmp_path)
            assert done.returncode == 0, (line, done.stdout, done.stderr)
