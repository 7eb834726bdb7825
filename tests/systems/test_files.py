"""File names under the rules of Windows and macOS, and of other versions of Python."""

import sys
import unicodedata
from urllib.parse import unquote

import pytest

from kage_py import mimes
from kage_py.mirror.names import file_name, safe_name, within_limit
from tests.support.crawling import hrefs
from tests.support.mirror import tree
from tests.support.server import html, links, png, reply
from tests.support.systems import blind_to_case, kage_under, short_paths

LONG = "/" + "/".join(["w_1200,h_800,c_fill,q_auto"] * 4) + "/" + "harbour-at-dawn-" * 6 + ".png"


@pytest.mark.slow
@pytest.mark.parametrize(("length", "code"), [(85, 0), (130, 3)])
def test_a_long_path_fits_windows_or_costs_only_its_file(serve, tmp_path_factory, length, code):
    server = serve({"/": html(f'<img src="{LONG}">'), LONG: png("red")})
    base = tmp_path_factory.mktemp("w") / "x"
    out = base.with_name("x" * max(1, length - len(f"{base}/.kage/127.0.0.1_{server.port}/")))
    done = kage_under(short_paths, "clone", server.url, "-o", out)
    files = tree(out / f"127.0.0.1_{server.port}")
    assert (done.returncode, "index.html" in files, png("red") in files.values()) == (code, True, not code)
    assert ("try a shorter --out" in done.stdout + done.stderr) == bool(code)


@pytest.mark.parametrize("structure", [{}, {"structure": "%h%p/%n-%M.%t"}])
def test_no_path_is_longer_than_160(serve, clone, structure):
    folder = "/" + "f" * 70
    paths = [f"{folder}.pdf", f"{folder}.pdf/{'n' * 80}.pdf", f"{folder}/{'😀' * 24}/{'😀' * 24}.pdf"]
    paths += [f"{folder * 2}/{'n' * 99}{end}" for end in ("a.pdf", "A.pdf", "b.pdf")]
    server = serve({"/": links(*paths), "*": lambda request: reply(request.path, "application/pdf")(request)})
    mirror = clone(server.url, **structure)
    assert max(len(name.encode("utf-16-le")) for name in tree(mirror.folder)) <= 2 * 160
    assert [(mirror.file("/").parent / unquote(link)).read_text("utf-8") for link in hrefs(mirror, "/")] == paths


def test_a_path_that_fits_keeps_its_name_and_a_cut_one_its_extension():
    assert within_limit(fits := ["f" * 100, "n" * 55 + ".png"]) == fits
    assert within_limit(["f" * 90, "n" * 90 + ".tar.gz"])[-1].endswith(".tar.gz")


@pytest.mark.slow
def test_a_change_of_case_gives_the_names_that_it_does_on_linux(serve, clone, tmp_path):
    server = serve({})
    for paths in (["/About/", "/Logo.txt", "/Docs/old.txt"], ["/about/", "/logo.txt", "/docs/new.txt"]):
        server.routes = {"/": links(*paths)} | {path: f"Same {path.lower()}" for path in paths}
        done = kage_under(blind_to_case, "clone", server.url, "-o", tmp_path / "blind", "--prune")
        expected = clone(server.url, out=tmp_path / "linux", prune=True).folder
        assert tree(tmp_path / "blind" / expected.name) == tree(expected)
        assert (done.returncode, "changed since" in done.stdout) == (0, False)


@pytest.mark.parametrize(
    ("name", "mime", "expected"),
    [
        ("download.php", "application/octet-stream", "download.php.bin"),
        ("shell.php", "application/x-httpd-php", "shell.php.bin"),
        ("page.mht", "message/rfc822", "page.mht.eml"),
        ("code", "text/javascript", "code.js"),
        ("code", "application/javascript", "code.js"),
        ("notes", "text/markdown", "notes.md"),
        ("conf", "application/yaml", "conf.yaml"),
        ("photo", "image/jpeg", "photo.jpg"),
    ],
)
def test_extensions_are_those_of_our_own_table(name, mime, expected):
    assert "".join(file_name(name, mime, "")) == expected


def test_only_a_type_that_is_sealed_has_an_active_extension():
    active = {mime for suffix, mime in mimes._TYPES.items() if mimes.ACTIVE_SUFFIX.fullmatch(suffix)}
    assert all(mime.endswith(("/html", "xml")) for mime in active)


def test_a_name_keeps_every_printable_character_even_if_this_python_does_not_know_it():
    assert safe_name("\U0001fa77") == "\U0001fa77"  # new in Python 3.12
    known = (each for each in map(chr, range(0x80, sys.maxunicode)) if unicodedata.category(each) not in ("Cn", "Co"))
    assert [each for each in known if ("_" in safe_name(each)) == each.isprintable()] == []
