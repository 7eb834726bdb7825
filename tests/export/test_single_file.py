"""A mirror packed as one HTML file reads as the folder does."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

import kage_py
from kage_py.export.single_file import LARGEST
from tests.export.single_file_site import NOISE, ROUTES
from tests.support.server import html, reply, serving
from tests.support.viewer import viewing

pytestmark = pytest.mark.browser

INSIDE = ("file:", "blob:")


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    with serving(ROUTES) as site:
        return kage_py.clone(site.url, out=tmp_path_factory.mktemp("single"), search=True).mirror


@pytest.fixture(scope="module")
def packed(mirror, tmp_path_factory):
    """Alone in its folder, and under a name that needs escaping."""
    return kage_py.pack(mirror, tmp_path_factory.mktemp("alone") / "a&copy; 'é'.html").file


@pytest.fixture
def copy(mirror, tmp_path):
    return shutil.copytree(mirror, tmp_path / mirror.name)


@pytest.fixture
def read(browser, packed):
    @contextmanager
    def open_pack(address=""):
        with viewing(browser, packed.as_uri() + address, INSIDE) as view:
            yield view.page
            assert (view.outside, view.missing, view.blocked) == ([], [], [])

    return open_pack


def click(page, label):
    page.get_by_text(label, exact=True).click()


def heading(page):
    return expect(page.locator("h1"))


def test_links_anchors_and_history(read):
    with read() as page:
        heading(page).to_have_text("Home")
        page.evaluate("window.isSameLoad = true")
        click(page, "Bottom")
        heading(page).to_be_in_viewport()
        click(page, "Down")
        expect(page.locator("#end")).to_be_in_viewport()
        page.go_back()
        expect(page.get_by_text("Down")).to_be_in_viewport()
        page.go_back()
        expect(page.get_by_text("Bottom")).to_be_in_viewport()
        click(page, "Long")
        expect(page.locator("#end")).to_be_in_viewport()
        expect(page.locator("#end")).to_have_css("color", "rgb(1, 2, 3)")
        page.go_back()
        heading(page).to_have_text("Home")
        page.go_forward()
        expect(page.locator("#end")).to_be_in_viewport()
        assert page.evaluate("window.isSameLoad")


@pytest.mark.parametrize(("label", "text"), [("Odd", "Odd name"), ("Long", "The end"), ("Notes", "notes.txt")])
def test_an_address_can_be_bookmarked(read, packed, label, text):
    with read("?utm_source=mail") as page:
        click(page, label)
        expect(page.get_by_text(text)).to_be_in_viewport()
        bookmark = "?" + page.url.partition("?")[2]
    with read(bookmark) as page:
        expect(page.get_by_text(text)).to_be_in_viewport()


def test_new_windows_closed_shadow_roots_and_quirks_mode(read):
    with read() as page:
        with page.expect_popup() as popup:
            click(page, "Window")
        heading(popup.value).to_have_text("Long")
        page.locator("p > span").click()
        heading(page).to_have_text("Long")
        click(page, "Home")
        click(page, "Quirks")
        expect(page).to_have_title("Quirks")
        heading(page).to_have_css("padding-top", "30px")  # only that mode takes a length without a unit


def test_pictures_stylesheets_and_sound(read):
    with read() as page:
        expect(page.locator("img")).to_have_js_property("naturalWidth", 80)
        assert page.locator("h1").evaluate("h1 => getComputedStyle(h1).backgroundImage").startswith('url("blob:')
        assert page.get_by_text("Out").get_attribute("href").startswith("http://127.0.0.2")
        click(page, "Media")
        expect(page.locator("audio")).to_have_js_property("duration", 2)
        expect(page.frame_locator("iframe").locator("body")).to_have_text("first frame")


def test_links_between_frames(read):
    with read() as page:
        click(page, "Frames")
        menu, main = (page.locator("frame").nth(number).content_frame for number in range(2))
        click(menu, "Second")
        expect(main.locator("img")).to_have_js_property("naturalWidth", 80)
        page.evaluate("history.back()")
        expect(main.locator("body")).to_have_text("first frame")
        click(menu, "Whole")
        heading(page).to_have_text("Long")


def test_links_in_an_embedded_drawing(read):
    with read() as page:
        click(page, "Media")
        while not (drawing := next((each for each in page.frames if each.url.startswith("blob:")), None)):
            page.wait_for_timeout(20)
        drawing.wait_for_load_state()
        drawing.locator("a").click()
        heading(page).to_have_text("Long")


def test_linked_files_are_shown_or_saved(read):
    with read() as page:
        for label, name, data in (("Data", "data.zip", NOISE[::-1]), ("Keep", "mine.txt", "Crème brûlée".encode())):
            with page.expect_download() as download:
                click(page, label)
            assert (download.value.suggested_filename, download.value.path().read_bytes()) == (name, data)
        click(page, "Notes")
        expect(page.frame_locator("iframe").locator("body")).to_have_text("Crème brûlée")


def test_recorded_controls_work_on_each_visit(read):
    with read() as page:
        click(page, "Fold")
        for _ in range(2):
            click(page, "More")
            expect(page.locator("img")).to_have_js_property("naturalWidth", 80)
            click(page, "Deep")
            heading(page).to_have_text("Long")
            page.go_back()


@pytest.mark.parametrize("start", ["Home", "Odd"])
def test_search_from_the_sites_box_to_the_place_and_back(read, start):
    with read() as page:
        click(page, start)
        expect(page.locator("h1")).to_contain_text(start)
        page.locator("input").fill("rusty")
        page.keyboard.press("Enter")
        expect(page.locator("mark")).to_have_text("rusty")
        page.locator("input").fill("hinge")
        expect(page.locator("mark")).to_have_text("hinge")
        page.locator("#results a").click()
        heading(page).to_have_text("Long")
        expect(page.get_by_text("Oil the rusty")).to_be_in_viewport()
        page.go_back()
        expect(page.locator("mark")).to_have_text("hinge")


def test_what_pages_and_files_repeat_is_held_once(packed):
    assert 2 * len(NOISE) < packed.stat().st_size * 3 / 4 < 3 * len(NOISE)


def test_the_bytes_depend_on_the_mirror_alone(copy, packed):
    assert kage_py.pack(copy, format="html").file.read_bytes() == packed.read_bytes()


def test_an_edited_mirror_runs_nothing_and_reaches_nothing(browser, copy, serve):
    site, run = serve({"*": reply()}), "document.title = 'ran'"
    page = html(
        f'<h1>Edited</h1><img src=x onerror="{run}"><a href="javascript:{run}">Run</a><img src=\'{site.url}/i\'>'
        f"<iframe srcdoc=\"<img src='{site.url}/f'>\"></iframe><form action='{site.url}/form'><button>Send</button>",
        f"<title>kept</title><meta http-equiv=refresh content='0;url={site.url}/r'>"
        f"<script data-kage-controls='{{}}'>{run}</script>",
        run,
    )
    (copy / "index.html").write_text(page)
    packed = kage_py.pack(copy, format="html").file
    with viewing(browser, packed.as_uri(), (*INSIDE, site.url)) as view:
        click(view.page, "Run")
        view.page.get_by_text("Send").click(no_wait_after=True)
        assert view.page.evaluate("document.title") == "Test"
    assert site.paths == []


def test_a_wrong_address_and_a_file_cut_short_say_so(browser, read, packed, tmp_path):
    with read("?page=<b>gone") as page:
        expect(page.get_by_role("alert")).to_have_text("This copy has no page “<b>gone”.")
        click(page, "Home")
        heading(page).to_have_text("Home")
    (short := tmp_path / "short.html").write_bytes(packed.read_bytes()[:-100])
    with viewing(browser, short.as_uri()) as view:
        expect(view.page.get_by_role("alert")).to_contain_text("incomplete")


def test_a_mirror_that_is_too_large_is_refused_unread(copy):
    with (copy / "red.png").open("wb") as file:
        file.truncate(LARGEST)  # zeros, which would fit if they were read and compressed
    with pytest.raises(kage_py.UsageError, match=r"limit is 250MB.*--format zim"):
        kage_py.pack(copy, format="html")
    assert [path.name for path in copy.parent.iterdir()] == [copy.name]
