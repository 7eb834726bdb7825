"""Getting about in both copies: links, history, frames, files and search."""

import pytest
from selenium.webdriver import Keys

from tests.browsers.copies import FORMS, copying
from tests.browsers.readers import eventually
from tests.export.single_file_site import NOISE, ROUTES

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    with copying(ROUTES, tmp_path_factory.mktemp("reading"), search=True) as copies:
        yield copies


@pytest.fixture(params=FORMS)
def form(request):
    return request.param


@pytest.fixture
def home(reader, copies, form):
    with copies.reading(reader, form, "/"):
        yield reader


def test_links_anchors_and_history(home):
    home.click("Bottom")
    home.click("Down")
    assert home.sees("The end")
    home.back()
    assert home.sees("Down")
    home.back()
    assert home.sees("Bottom")
    home.click("Long")
    assert home.sees("css=#end:target")
    home.back()
    assert home.sees("Odd")
    home.run("history.forward()")
    assert home.sees("The end")


@pytest.mark.parametrize(("label", "text"), [("Odd", "Odd name"), ("Long", "The end"), ("Quirks", "No doctype")])
def test_bookmarks(home, label, text):
    home.click(label)
    assert home.sees(text)
    home.open(home.value("location.href"))
    assert home.sees(text)


def test_sound(home):
    home.click("Media")
    assert eventually(lambda: home.value("document.querySelector('audio')?.duration")) == 2


@pytest.mark.parametrize("form", ["file"])
def test_links_between_frames(home):
    home.click("Frames")
    home.click("Second")
    assert home.sees("css=img") and home.sees("second frame")
    home.back()
    assert home.sees("first frame")
    home.click("Whole")
    assert home.sees("Down")


def test_links_in_an_embedded_drawing(home):
    home.click("Media")
    assert eventually(lambda: home.value("find('css=object') && document.readyState == 'complete'"))
    home.click("css=object")
    assert home.sees("Down")


@pytest.mark.parametrize("form", ["file"])
def test_linked_files(home):
    home.click("Big")
    assert home.sees("Download")
    assert eventually(lambda: (220, 20, 60) in {colour for _, colour in home.picture().getcolors(1 << 24)})
    home.back()
    if home.name == "firefox":  # WebKit's driver has no say in where a download goes
        home.click("Data")
        assert eventually(lambda: [path.read_bytes() for path in home.downloads.glob("*.zip")] == [NOISE[::-1]])


@pytest.mark.parametrize("link", ["Odd", None])
def test_search_from_the_sites_box_to_the_place_and_back(home, link):
    if link:
        home.click(link)
        assert home.sees("Odd name")
    home.click("css=input")
    home.type("hinges" + Keys.ENTER)
    assert home.sees("hinge")
    home.click("css=#results a")
    assert home.sees("Oil the rusty hinge.")
    home.back()
    assert home.sees("css=#results mark")
    home.click("css=input")
    home.type(Keys.END + " rutsy")
    assert home.sees("rusty")
    home.click("Contents")
    assert home.sees("Quirks")
