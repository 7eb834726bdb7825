"""A damaged state reaches neither the mirror nor a pack, and the next clone repairs it."""

import shutil
from contextlib import suppress
from hashlib import sha256

import pytest
from aiohttp import web
from libzim.reader import Archive

import kage_py
from kage_py.store.bodies import Bodies
from tests.support.crawling import reasons
from tests.support.mirror import tree
from tests.support.server import html, links, png, reply

PICTURE, DOWNLOAD = png("teal"), bytes(range(256)) * 12_000
SHEET = '<link rel="stylesheet" href="/s.css">'
SITE = {
    "/": links("/a", "/b", "/c", "/d", "/big.zip"),
    "/a": html('ALPHA <img src="/p.png"><iframe src="/frame"></iframe><a href="/under">on</a>', SHEET),
    "/frame": html("FRAMED"),
    "/s.css": '@import "/t.css"; p { background: url(/p.png) }',
    "/t.css": "p { color: THISTLE; background: url(/p.png) }",
    "/p.png": PICTURE,
    "/big.zip": DOWNLOAD,
} | {path: html(f"Page {path}") for path in ("/b", "/c", "/d", "/under")}
MARKS = {"page": b"ALPHA", "frame": b"FRAMED", "sheet": b"THISTLE", "picture": PICTURE, "download": DOWNLOAD}
HARMS = {
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-2]),
    "flipped": lambda path: path.write_bytes((data := path.read_bytes())[:-1] + bytes([data[-1] ^ 1])),
    "emptied": lambda path: path.write_bytes(b""),
    "missing": lambda path: path.unlink(),
}
PLAIN = {"render": "never", "retries": 0}
DAMAGED = "the state has lost data: .*bodies.*run kage clone again"


def bodies_in(out):
    return list(out.glob(".kage/*/bodies/*/*"))


def damage(out, harm="flipped", mark=b""):
    found = [path for path in bodies_in(out) if path.stat().st_size and mark in path.read_bytes()]
    assert found
    for path in found:
        HARMS[harm](path)


def tagged(path, content):
    """Answers 304 to whoever has its tag."""
    mime = {"css": "text/css", "png": "image/png", "zip": "application/zip"}.get(path[-3:], "text/html")
    whole = reply(content, mime, ETag='"1"')
    return lambda request: web.Response(status=304) if "If-None-Match" in request.headers else whole(request)


def assert_repaired(out, folder, whole):
    assert tree(folder) == whole and not list(out.glob(".kage/*/edited"))
    assert all(sha256(path.read_bytes()).hexdigest() == path.name for path in bodies_in(out))
    assert kage_py.pack(folder, format="warc").pages == 6
    shutil.rmtree(folder)
    assert (kage_py.rebuild(folder).exit_code, tree(folder)) == (0, whole)


@pytest.mark.parametrize("harm", HARMS)
def test_a_body_is_checked_when_read_and_mended_when_stored_again(tmp_path, harm):
    bodies = Bodies(tmp_path, tmp_path)
    stored = bodies.put(b"some bytes")
    HARMS[harm](stored.path)
    body = bodies.get(stored.digest, stored.size)
    for read in (body.read, body.checked_path, lambda: body.read(0, 100)):
        with pytest.raises(kage_py.StoreError, match="the state has lost"):
            read()
    bodies.put(b"some bytes")
    assert (body.read(), body.read(5, 2)) == (b"some bytes", b"by")


@pytest.mark.parametrize(("part", "harm"), list(zip(MARKS, [*HARMS, "flipped"], strict=True)))
def test_nothing_is_made_from_a_damaged_state(serve, clone, tmp_path, part, harm):
    before = tree(folder := clone(serve(SITE).url, **PLAIN).folder)
    damage(tmp_path, harm, MARKS[part])
    with pytest.raises(kage_py.StoreError, match=DAMAGED):
        kage_py.rebuild(folder, search=True)
    (packs := tmp_path / "packs").mkdir()
    (packs / "a.wacz").write_text("earlier")
    for name in ("a.warc", "a.wacz"):
        with pytest.raises(kage_py.StoreError, match=DAMAGED):
            kage_py.pack(folder, packs / name)
    assert (tree(folder), tree(packs)) == (before, {"a.wacz": b"earlier"})


@pytest.mark.slow
@pytest.mark.parametrize(("part", "search"), [("page", True), ("page", False), ("download", False)])
def test_damage_during_an_update_does_not_reach_the_mirror(serve, clone, tmp_path, part, search):
    server = serve(SITE | {"/big.zip": b"older", "/a": links("/under")})
    before = tree(folder := clone(server.url, **PLAIN).folder)

    def last_page(request):
        damage(tmp_path, "flipped", MARKS[part])
        return reply(SITE["/under"])(request)

    server.routes = SITE | {"/under": links("/last"), "/last": last_page}
    with pytest.raises(kage_py.StoreError, match=DAMAGED):
        clone(server.url, search=search, workers=1, **PLAIN)
    assert tree(folder) == before
    server.routes["/last"] = SITE["/under"]
    assert tree(clone(server.url, **PLAIN).folder) == tree(clone(server.url, out=tmp_path / "new", **PLAIN).folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("harm", "first", "second"),
    [
        ("flipped", {}, {}),
        ("truncated", {}, {"trust_cache": True}),
        ("flipped", {}, {"retry_failed": True}),
        ("emptied", {"max_pages": 2}, {}),
        ("missing", {}, {}),
    ],
)
def test_a_clone_fetches_again_what_the_state_has_lost(serve, clone, tmp_path, harm, first, second):
    server = serve({path: tagged(path, content) for path, content in SITE.items()})
    whole = tree(clone(server.url, out=tmp_path / "whole", **PLAIN).folder)
    folder = clone(server.url, **PLAIN, **first).folder
    damage(tmp_path, harm)
    (folder / "big.zip").unlink(missing_ok=True)
    result = clone(server.url, **PLAIN, **second).result
    assert (result.exit_code, result.warnings) == (0, ())
    assert result.continued == bool(first or "retry_failed" in second)
    assert_repaired(tmp_path, folder, whole)


@pytest.mark.browser
def test_a_continued_crawl_fetches_a_lost_script_and_drawing_again(serve, clone, tmp_path):
    draw = "const pen = document.querySelector('canvas').getContext('2d'); pen.fillRect(0, 0, 9, 9) // DRAW"
    pages = {"/a": html('<script src="/a.js"></script>'), "/b": html("<canvas></canvas>", script=draw)}
    server = serve(SITE | pages | {"/a.js": "document.write('BU' + 'ILT')", "/c": links("/under")})
    whole = tree(folder := clone(server.url).folder)
    for mark in (b"'BU'", b"\x89PNG"):
        damage(tmp_path, mark=mark)
    shutil.rmtree(folder / "_kage/_made")
    server.hits.clear()
    assert clone(server.url, retry_failed=True).result.warnings == ()
    assert "/d" not in server.paths
    assert_repaired(tmp_path, folder, whole)


@pytest.mark.slow
@pytest.mark.parametrize("part", MARKS)
def test_the_mirror_keeps_what_the_site_no_longer_gives(serve, clone, tmp_path, part):
    server = serve(SITE)
    whole = tree(folder := clone(server.url, search=True, **PLAIN).folder)
    damage(tmp_path, mark=MARKS[part])
    server.routes |= dict.fromkeys(("/a", "/big.zip"), reply(status=500))
    result = clone(server.url, search=True, **PLAIN).result
    is_told = "the mirror's file is kept" in " ".join(each.reason for each in result.warnings if each.url[-2:] == "/a")
    assert (result.exit_code, tree(folder)) == (3, whole)
    assert is_told == (part not in ("picture", "download"))  # the mirror has their very bytes
    assert (kage_py.rebuild(folder).exit_code, tree(folder)) == (0, whole)
    assert kage_py.pack(folder, format="wacz").pages == 6 - is_told
    server.routes = SITE
    assert clone(server.url, search=True, **PLAIN).result.exit_code == 0
    assert_repaired(tmp_path, folder, whole)


def test_what_is_lost_everywhere_is_named(serve, clone, tmp_path):
    server = serve(SITE)
    (clone(server.url, **PLAIN).folder / "a/index.html").unlink()
    damage(tmp_path, mark=MARKS["page"])
    server.routes["/a"] = reply(status=500)
    warnings = [each for each in clone(server.url, **PLAIN).result.warnings if "mirror" in each.reason]
    assert reasons(warnings) == {"/a": "damaged in the state, and not fetched again; the mirror lacks it"}


def test_a_clone_of_a_site_that_is_down_harms_nothing(serve, clone, tmp_path):
    server = serve(SITE)
    whole = tree(folder := clone(server.url, **PLAIN).folder)
    damage(tmp_path)
    server.routes = {"*": reply(status=500), "/robots.txt": ""}
    with pytest.raises(kage_py.SeedError):
        clone(server.url, **PLAIN)
    with suppress(kage_py.StoreError):
        kage_py.rebuild(folder)
    assert tree(folder) == whole
    server.routes = SITE
    clone(server.url, **PLAIN)
    assert_repaired(tmp_path, folder, whole)


@pytest.mark.slow
@pytest.mark.parametrize("format", ["zip", "zim", "jsonl"])
def test_a_pack_of_the_mirrors_files_does_not_rest_on_the_state(serve, clone, tmp_path, format):
    def contents():
        file = kage_py.pack(folder, format=format).file
        return (
            bytes(Archive(file).get_entry_by_path("a/index.html").get_item().content)
            if format == "zim"
            else file.read_bytes()
        )

    folder = clone(serve(SITE).url, **PLAIN).folder
    before = contents()
    damage(tmp_path, "emptied")
    assert contents() == before


@pytest.mark.slow
@pytest.mark.parametrize("format", ["zip", "zim", "jsonl", "wacz"])
def test_a_pack_names_a_file_of_the_mirror_that_has_changed(serve, clone, caplog, format):
    folder = clone(serve(SITE).url, **PLAIN).folder
    (home := folder / "index.html").write_bytes(home.read_bytes().replace(b"\n", b"\r\n"))  # as git may
    HARMS["flipped"](folder / "a/index.html")
    assert kage_py.pack(folder, format=format).pages == 6
    assert "1 file changed since kage wrote the mirror, such as a/index.html" in caplog.text
    kage_py.rebuild(folder)
    caplog.clear()
    kage_py.pack(folder, format=format)
    assert not caplog.text


def test_a_body_is_checked_before_a_members_tokens_are_hidden_in_it(serve, clone, tmp_path):
    """Hiding makes new bytes, which no later check could tell from good ones."""
    token = "9f8e7d6c5b4a39281706f5e4d3c2b1a0"
    server = serve({"/": html("Welcome")})
    member = PLAIN | {"header": ["Authorization: Bearer 0a1b2c3d4e5f6a7b8c9d"], "workers": 1}
    before = tree(folder := clone(server.url, **member).folder)

    def last_page(request):
        damage(tmp_path, "flipped", b"NOTES")
        return reply(html(head=f'<meta name="csrf-token" content="{token}">'))(request)

    server.routes = {
        "/": links("/notes.txt", "/next"),
        "/notes.txt": reply(f"NOTES {token} end", "text/plain"),
        "/next": links("/last"),
        "/last": last_page,
    }
    with pytest.raises(kage_py.StoreError, match=DAMAGED):
        clone(server.url, **member)
    assert tree(folder) == before
