"""ZIM files, read back by libzim and by `kage open`."""

import io
import struct
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from libzim.reader import Archive
from libzim.search import Query, Searcher
from PIL import Image

import kage_py
from kage_py import pack
from kage_py.tools.serve import zim_server
from tests.support.preview import running
from tests.support.server import html, png
from tests.support.viewer import viewing


@pytest.fixture(scope="module")
def zim(packable, tmp_path_factory):
    return pack(packable.folder, tmp_path_factory.mktemp("zim") / "a.zim").file


def entries(archive):
    return [archive._get_entry_by_id(number) for number in range(archive.all_entry_count)]


def facts(archive):
    return [archive.get_metadata(name).decode() for name in ("Title", "Description", "Language")]


def icon(archive):
    picture = Image.open(io.BytesIO(archive.get_illustration_item(48).content))
    return picture.size, picture.getpixel((24, 24))


@pytest.mark.browser
def test_it_holds_every_file_and_describes_itself_as_the_site_does(packable, zim):
    archive = Archive(zim)
    assert archive.check() and archive.main_entry.get_item().path == "index.html" and archive.article_count == 6
    assert facts(archive) == ["Lontras", "All about otters", "por"]
    assert icon(archive) == ((48, 48), (0, 128, 128, 255))
    for file in (entry["file"] for entry in packable.entries if "url" in entry):
        content = bytes(archive.get_entry_by_path(file).get_item().content)
        assert content.replace(b"&#61;", b"=") == ((packable.folder / file).read_bytes() or b"\n")


@pytest.mark.browser
@pytest.mark.parametrize(("word", "page"), [("urchins", "story"), ("shadow", "guide"), ("framed", "frames")])
def test_its_text_can_be_searched(zim, word, page):
    assert list(Searcher(Archive(zim)).search(Query().set_query(word)).getResults(0, 9)) == [f"{page}/index.html"]


@pytest.mark.browser
def test_it_has_what_the_zimcheck_of_debian_asks_for(zim):
    archive, data = Archive(zim), zim.read_bytes()
    (table,), count = struct.unpack_from("<Q", data, 40), archive.all_entry_count
    order = struct.unpack_from(f"<{count}I", data, table)
    titles = [archive._get_entry_by_id(number).title.encode() for number in order[: archive.entry_count]]
    assert sorted(order) == list(range(count)) and titles == sorted(titles)
    assert b' src&#61;"x.png"' in bytes(archive.get_entry_by_path("guide/index.html").get_item().content)


def test_a_link_to_a_page_with_a_query_has_no_entity_for_zimcheck_to_trip_on(serve, clone):
    links = '<a href="/list?a=1&b=2">ours</a> <a href="http://other.invalid/a&b?c&d" title="e&f">theirs</a>'
    mirror = clone(serve({"/": html(links), "/list": html("list")}).url, render="never")
    archive = Archive(pack(mirror.folder).file)
    page = bytes(archive.get_entry_by_path("index.html").get_item().content)
    assert b'href="list@a=1%26b=2.html"' in page and archive.has_entry_by_path("list@a=1&b=2.html")
    assert b'href="http://other.invalid/a&amp;b?c&amp;d" title="e&amp;f"' in page


@pytest.mark.browser
def test_options_set_the_metadata_and_leave_the_entries(packable, zim, tmp_path):
    (tmp_path / "i.png").write_bytes(png("red"))
    details = {
        "title": "水獺",
        "description": "d",
        "language": "ZH, fr",
        "date": "2020-02-29",
        "icon": tmp_path / "i.png",
    }
    archive = Archive(pack(packable.folder, tmp_path / "b.zim", **details).file)
    assert facts(archive) == ["水獺", "d", "zho,fra"] and archive.get_metadata("Date") == b"2020-02-29"
    assert icon(archive) == ((48, 48), (255, 0, 0, 255))
    first, second = (
        [(e.path, e.title, bytes(e.get_item().content)) for e in entries(each)[: each.entry_count]]
        for each in (archive, Archive(zim))
    )
    assert first == second


def test_a_site_that_starts_below_its_root_opens_there_and_can_be_searched(serve, clone, browser):
    site = serve({"/a": html("first"), "/docs/start": html("<a href=/a>second</a>")})
    mirror = clone([f"{site.url}/docs/start", f"{site.url}/a"], render="never", search=True)
    with running(zim_server(pack(mirror.folder).file, "0")) as url, viewing(browser, url, allowed=(url,)) as view:
        assert (view.page.url, view.text) == (f"{url}docs/start/index.html", "second")
        view.page.click("#kage-search")
        view.page.fill("input", "first")
        view.page.click("ol a")
        view.page.wait_for_url(f"{url}a/index.html*")


@pytest.mark.browser
def test_open_serves_ranges_and_folders_and_only_to_its_own_name(zim):
    with running(zim_server(zim, "0")) as url:
        with urlopen(Request(f"{url}%C3%A9.pdf?x", headers={"Range": "bytes=1-3"})) as answer:
            assert (answer.status, answer.headers["Content-Type"], answer.read()) == (206, "application/pdf", b"PDF")
        with urlopen(f"{url}guide") as answer:
            assert answer.url == f"{url}guide/index.html"
        for request in (f"{url}nothing", f"{url}%00%ff", Request(url, headers={"Host": "example.com"})):
            with pytest.raises(HTTPError, match="404"):
                urlopen(request)


@pytest.mark.browser
def test_open_refuses_what_is_no_zim(zim, tmp_path):
    (tmp_path / "cut.zim").write_bytes(zim.read_bytes()[:999])
    for name, message in (("cut.zim", "not a whole ZIM"), ("none.zim", "no file"), ("", "kage serve")):
        with pytest.raises(kage_py.UsageError, match=message):
            zim_server(tmp_path / name, "0")
