"""What holds for every format."""

import json
import os
import signal
import sys
from zipfile import ZipFile

import pytest
from filelock import FileLock

import kage_py
from kage_py import pack
from kage_py.export.pack import replacing
from tests.export.conftest import ARTICLE
from tests.support.crawling import running
from tests.support.mirror import kage, tree

pytestmark = pytest.mark.browser


@pytest.mark.parametrize("name", ["a.zip", "a.JSONL", "a.warc", "a.warc.gz", "a.wacz"])
def test_packing_again_gives_the_same_bytes_and_changes_no_mirror(packable, tmp_path, name):
    before = tree(packable.folder)
    first = pack(packable.folder, tmp_path / name)
    for path in packable.folder.rglob("*"):
        os.utime(path, (path.stat().st_mtime + 86400,) * 2)
    second = pack(packable.folder.parent, tmp_path / "new" / f"other-{name}")
    assert first.file.read_bytes() == second.file.read_bytes()
    assert (first.format, first.pages) == (name.lower().split(".")[1], 6)
    assert tree(packable.folder) == before and len(tree(tmp_path)) == 2


def test_a_zip_unpacks_to_the_mirror_and_holds_nothing_else(packable, checkout, tmp_path):
    (checkout / ".env").write_text("mine")
    with ZipFile(pack(checkout, f"{tmp_path}/packs/", format="ZIP").file) as archive:
        archive.extractall(tmp_path / "out")
    assert tree(tmp_path / "out" / checkout.name) == tree(packable.folder)


def test_jsonl_holds_the_main_content_of_each_page(packable, checkout):
    records = map(json.loads, pack(checkout, format="jsonl").file.read_text("utf-8").splitlines())
    pages = {record["url"].removeprefix(packable.origin): record for record in records}
    assert pages["/"] == {
        "url": f"{packable.origin}/",
        "title": "Lontras",
        "markdown": "Bem-vindo",
        "file": "index.html",
    }
    assert {
        path: page["markdown"].replace(packable.origin, "ORIGIN") for path, page in pages.items() if path != "/"
    } == {
        "/story": f"# Story\n\n{ARTICLE.strip()}",
        "/guide": "# Guide\n\n- [one](ORIGIN/)\n- **two**\n\n"
        '```html\n<img src="x.png">\n  more\n```\n\nfrom the shadow',
        "/frames": "## Framed",
        "/odd": "```\none\u2028line\n```",
        "/app": "RENDERED",
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"format": "tar"}, "is not one of zim, wacz"),
        ({"output": "a.tar"}, "cannot tell the format"),
        ({"output": "a.zim", "format": "zip"}, "is the name of a zim file"),
        ({"output": "-", "format": "jsonl"}, "not a regular file"),
        ({"output": "{mirror}/a.zip"}, "inside the mirror"),
        ({"output": "{mirror}/index.html/../../earlier.zim/a.zip"}, "cannot write"),
        ({"date": "31/3/2025"}, "--date: .* is not a date"),
        ({"language": "klingonese"}, "--language: .* is not a language code"),
        ({"title": " "}, "--title"),
        ({"icon": "earlier.zim"}, "--icon: .* is not a picture"),
        ({"format": "warc"}, "made from the server's answers in .*kage.*clone the site again"),
        ({"format": "wacz"}, "made from the server's answers"),
    ],
)
def test_what_cannot_be_done_is_said_and_nothing_changes(checkout, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "earlier.zim").write_text("earlier")
    before = tree(tmp_path)
    with pytest.raises(kage_py.KageError, match=message):
        pack(checkout, **{name: value.format(mirror=checkout) for name, value in arguments.items()})
    assert tree(tmp_path) == before and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("format", ["zip", "jsonl", "zim"])
@pytest.mark.parametrize("fault", ["is missing", "symbolic link"])
def test_a_damaged_mirror_leaves_the_earlier_pack(checkout, tmp_path, format, fault):
    (earlier := tmp_path / f"a.{format}").write_text("earlier")
    (page := checkout / "story/index.html").unlink()
    if fault == "symbolic link":
        page.symlink_to(earlier)
    with pytest.raises(kage_py.StoreError, match=fault):
        pack(checkout, earlier)
    assert earlier.read_text() == "earlier" and set(tmp_path.iterdir()) == {checkout, earlier}


def test_a_manifest_cannot_name_a_frame_outside_the_mirror(checkout, tmp_path):
    (tmp_path / "mine.html").write_text("confidential")
    manifest = json.loads((checkout / "_kage/manifest.json").read_bytes())
    for entry in manifest["files"]:
        entry["assets"] = [str(tmp_path / "mine.html"), "../mine.html", "\0.html", "x" * 300 + ".html"]
    (checkout / "_kage/manifest.json").write_text(json.dumps(manifest, indent=1))
    assert "confidential" not in pack(checkout, format="jsonl").file.read_text("utf-8")


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_pack_leaves_the_earlier_one(checkout, tmp_path, number, code):
    (earlier := tmp_path / "a.zim").write_text("earlier")
    os.mkfifo(icon := checkout / "icon")
    with running("pack", checkout, "-o", earlier, "--icon", icon) as process, icon.open("wb"):  # it waits for the icon
        process.send_signal(number)
        assert process.wait(60) == code
    assert earlier.read_text() == "earlier"
    if number == signal.SIGKILL:
        with replacing(earlier) as draft:
            draft.write_text("later")
    assert set(tmp_path.iterdir()) == {checkout, earlier}


def test_a_busy_mirror_or_target_is_refused(packable, tmp_path):
    lock = FileLock(packable.folder.parent / ".kage" / packable.folder.name / "lock")
    with lock, pytest.raises(kage_py.StoreError, match="another kage is working"):
        pack(packable.folder, tmp_path / "a.zip")
    with replacing(tmp_path / "a.zip") as draft, pytest.raises(kage_py.StoreError, match="another kage is writing"):
        draft.touch()
        pack(packable.folder, tmp_path / "a.zip")


@pytest.mark.parametrize(("module", "format", "extra"), [("libzim", None, "zim"), ("trafilatura", "jsonl", "text")])
def test_a_missing_extra_is_named(checkout, monkeypatch, module, format, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(kage_py.KageError, match=rf"pip install 'kage-py\[{extra}\]'"):
        pack(checkout, format=format)


def test_the_command_writes_a_zim_beside_the_mirror_and_says_only_that(checkout):
    done = kage("pack", checkout)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith(f"Packed 6 pages into {checkout}.zim (") and done.stdout.count("\n") == 1
