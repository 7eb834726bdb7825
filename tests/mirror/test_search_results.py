"""Search gets the reader there: by another word form or a typo, to the right place in the page."""

import pytest
from playwright.sync_api import expect

import kage_py
from tests.mirror.test_search import titles
from tests.support.mirror import Mirror
from tests.support.server import links, serving
from tests.support.viewer import viewing

GAP = "<p>Nothing much.</p>" * 80


def page(title, body, language="en"):
    return (
        f"<!doctype html><html lang='{language}'><meta charset=utf-8><title>{title} | Acme</title><main>{body}</main>"
    )


PAGES = {
    "/one": page("Shipping", "<p>Deploy the studies, then run. Bake while making tea.</p>"),
    "/exact": page("Exact", "<p>He connected it.</p>"),
    "/other": page("Other", "<p>Each connection counts.</p>"),
    "/two": page("Path", "<p>A path with asyncio and a dictionary.</p>"),
    "/three": page("Part", "<p>One part.</p>"),
    "/de": page("Deutsch", "<p>Die Häuser am Fluss.</p>", "de-AT"),
    "/de2": page("Einzahl", "<p>Ein Haus.</p>", "de"),
    "/fr": page("Français", "<p>Les chevaux mangeaient.</p>", "fr"),
    "/fr2": page("Singulier", "<p>Un cheval.</p>", "fr"),
    "/ru": page("Русский", "<p>Новая книга о настройке servers.</p>", "ru"),
    "/ko": page("한국어", "<p>서울은 크다</p>", "ko"),
    "/odd": page("Odd", "<p>Walruses \ufdd0swim</p>", "ü-?"),
    "/long": page(
        "Manual",
        f"<nav><a href=#fit>Fitting the valve</a></nav><h1 id=top>Manual</h1><p>Mind the valve.</p>{GAP}"
        f"<h2 id=fit>Fitting the valve</h2>{GAP}<p id='ö 1:~:'>Start.</p>{GAP}"
        f"<p>Oil the well-worn, <b>rusty</b> hinge &amp; latch.</p>{GAP}"
        f"<pre>first   line\n  gasket  = 1</pre>{GAP}<p>我们今天去北京大学看猫。</p>{GAP}"
        f"<details><summary>More</summary><p>A folded sprocket.</p></details>{GAP}",
    ),
}


@pytest.fixture(scope="module")
def search_page(tmp_path_factory):
    with serving({"/": links(*PAGES), **PAGES}) as site:
        mirror = Mirror(kage_py.clone(site.url, out=tmp_path_factory.mktemp("results"), render="never", search=True))
    return (mirror.folder / "_kage/search.html").as_uri()


@pytest.fixture(scope="module")
def view(browser, search_page):
    with viewing(browser, search_page) as view:
        yield view


@pytest.mark.parametrize(
    ("query", "found", "marks"),
    [
        ("deploying", ["Shipping"], ["Deploy"]),
        ("study running baking", ["Shipping"], ["studies", "run", "Bake"]),
        ("connected", ["Exact", "Other"], ["connected", "connection"]),
        ("connection", ["Other", "Exact"], ["connection", "connected"]),
        ('"connected"', ["Exact"], ["connected"]),
        ("häuser", ["Deutsch", "Einzahl"], ["Häuser", "Haus"]),
        ("chevaux", ["Français", "Singulier"], ["chevaux", "cheval"]),
        ("manger", ["Français"], ["mangeaient"]),
        ("книгами server", ["Русский"], ["книга", "servers"]),
        ("서울에서", ["한국어"], ["서울"]),
        ("大学今天", ["Manual"], ["今天", "大学"]),
        ("walrus", ["Odd"], ["Walruses"]),
        ("asycnio dictonery", ["Path"], ["asyncio", "dictionary"]),
        ("paht", ["Path"], ["path"]),
        ("zsyncio", ["Path"], ["asyncio"]),
        ('"asycnio"', [], []),
        ("kubernetes", [], []),
    ],
)
def test_other_forms_and_typos_find_the_word(view, query, found, marks):
    assert titles(view, query) == found
    assert view.page.locator("ol p mark").all_text_contents() == marks


def test_a_correction_is_named_as_the_site_spells_it(view):
    assert titles(view, "натсройке") == ["Русский"]
    assert "“настройке”" in view.page.text_content("[role=status]")


@pytest.mark.parametrize(
    ("query", "target"),
    [
        ("valve", "h2"),
        ("worn rusty hinges", "b"),
        ("gasket", "pre"),
        ("京大", "text=北京"),
        ("北京", "text=北京"),
        ("sprocket", "details p"),
        ("manual", "h1"),
    ],
)
def test_a_result_opens_at_its_place(browser, search_page, query, target):
    with viewing(browser, f"{search_page}?q={query}") as view:
        view.page.click("ol a")
        view.page.wait_for_selector("#fit")
        expect(view.page.locator(target)).to_be_in_viewport()


def test_without_text_fragments_it_opens_at_the_nearest_anchor(browser, view):
    titles(view, "hinge")
    plain, _, directive = view.page.eval_on_selector("ol a", "link => link.href").partition(":~:")
    with viewing(browser, plain) as opened:
        assert directive and opened.page.text_content(":target") == "Start."
