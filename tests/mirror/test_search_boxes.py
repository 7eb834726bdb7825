"""With --search, the site's own search box leads to the search page, and its other forms still send nothing."""

import shutil

import pytest

import kage_py
from kage_py.mirror.generated import without_search_link
from kage_py.tools.serve import preview_server, zim_server
from tests.mirror.test_search import cloned, titles
from tests.support.mirror import tree
from tests.support.preview import running
from tests.support.server import html, links, serving
from tests.support.viewer import viewing

# In each, #in is the field and #go the button.
FIELDS = {
    "/form": "<form action=/find method=post><input id=in name=s><input type=hidden name=q><button id=go>Go</button>",
    "/role": "<div role=search><input id=in name='a b+[ü]'><button id=go type=button title=Suchen>→</button></div>",
    "/bare": "<input id=in placeholder='Поиск по сайту'><input type=search required>",
    "/whole": "<form><p><input id=in name=txtSearch><input id=go type=submit value=Search></p><input name=mail></form>",
    "/shadow": "<div><template shadowrootmode=open><input id=in type=search></template></div>",
    "/disabled": "<form role=search><input id=in><button disabled>Search</button></form>",
}
BUTTONS = {
    "/docsearch": "<button id=go type=button class='DocSearch DocSearch-Button'>Szukaj czegoś</button>",
    "/labelled": "<button id=go type=button>Search docs… <kbd>Ctrl</kbd><kbd>K</kbd></button>",
    "/link": "<a id=go href=#>検索</a>",
}
OTHERS = (
    "<form><input name=user><input type=password name=word><button id=a>Log in</button>"
    "<button id=b formmethod=get formaction=/out>Send</button></form>"
    "<form action=http://other.invalid/ method=post><input name=research><button id=c>Join</button></form>"
    "<button id=d type=button>Search engines</button><button id=e class=search-button-close>x</button>"
    "<a href=/otters>Recherche</a>"
)
PAGES = {path: html(body) for path, body in (FIELDS | BUTTONS).items()} | {
    "/otters": "<title>Otters</title><p>They eat Seeigel and crème.",
    "/mixed": html(f"<input type=search>{OTHERS}"),
    "/none": html(OTHERS),
}


@pytest.fixture(scope="module")
def site():
    with serving({"/": links(*PAGES), **PAGES}) as server:
        yield server


@pytest.fixture(scope="module")
def mirror(site, tmp_path_factory):
    return cloned(site, tmp_path_factory.mktemp("boxes"), search=True)


@pytest.mark.parametrize(
    ("path", "button"),
    [*((path, None) for path in FIELDS), *((path, "#go") for path in FIELDS if "id=go" in FIELDS[path])],
)
def test_what_is_typed_in_the_sites_box_is_sought(browser, mirror, path, button):
    with viewing(browser, mirror.file(path).as_uri()) as view:
        view.page.fill("#in", "seeigel crème")
        view.page.click(button) if button else view.page.press("#in", "Enter")
        assert titles(view) == ["Otters"] and view.page.input_value("input") == "seeigel crème"
        assert (view.outside, view.missing, view.blocked) == ([], [], [])


@pytest.mark.parametrize("path", BUTTONS)
def test_a_search_button_opens_the_search_page_ready_for_typing(browser, mirror, path):
    with viewing(browser, mirror.file(path).as_uri()) as view:
        view.page.click("#go")
        assert titles(view) == []
        view.page.keyboard.type("seeigel")
        assert titles(view) == ["Otters"]


def test_when_served_the_box_works_and_other_forms_send_nothing(browser, mirror):
    with (
        running(preview_server(mirror.folder, "0")) as url,
        viewing(browser, f"{url}mixed/index.html", allowed=(url,)) as view,
    ):
        view.page.fill("[type=password]", "secret")
        sent = []
        view.page.on("request", lambda request: request.is_navigation_request() and sent.append(request.url))
        for button in "abcde":
            view.page.click(f"#{button}")
        view.page.fill("[type=search]", "seeigel")
        view.page.keyboard.press("Enter")
        assert titles(view) == ["Otters"] and sent == [f"{url}_kage/search.html?q=seeigel"]


def test_the_box_works_in_a_zim_file(browser, mirror, tmp_path):
    with (
        running(zim_server(kage_py.pack(mirror.folder, tmp_path / "site.zim").file, "0")) as url,
        viewing(browser, f"{url}form/index.html", allowed=(url,)) as view,
    ):
        view.page.fill("#in", "seeigle")
        view.page.click("#go")
        assert titles(view) == ["Otters"]


def test_a_page_without_a_box_keeps_its_policy_and_markup(mirror):
    assert "form-action 'none'" in mirror.text("/none") and "data-kage" not in mirror.text("/none")


@pytest.mark.slow
def test_every_edit_can_be_undone_and_redone_without_the_state(site, mirror, tmp_path):
    plain = cloned(site, tmp_path)
    for path in PAGES:
        assert without_search_link(mirror.file(path).read_bytes()) == plain.file(path).read_bytes()
    shutil.rmtree(tmp_path / ".kage")
    assert tree(cloned(site, tmp_path, search=True, max_pages=1).folder) == tree(mirror.folder)
