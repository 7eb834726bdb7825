"""The contents page that --search adds."""

import pytest

from kage_py.mirror.search.titles import TitleShortener
from tests.support.server import links
from tests.support.viewer import viewing

TITLES = {
    "/about.html": "About",
    "/2020/05/only/": "A lone post",
    "/guide/": "The guide",
    "/guide/z.html": "Part 2",
    "/guide/a.html": "part 10",
    "/guide/deep/er/1.html": "Zebra",
    "/guide/deep/er/2.html": "Éclair",
    **{f"/v{version}/{n}.html": f"Note {n}" for version in (10, 9) for n in range(12)},
}


@pytest.mark.browser
def test_sections_fold_and_titles_sort_naturally_without_the_sites_name(browser, serve, clone):
    pages = {path: f"<meta charset=utf-8><title>{title} | Acme</title>{path}" for path, title in TITLES.items()}
    mirror = clone(serve({"/": "<title>Acme</title>" + links(*pages), **pages}).url, render="never", search=True)
    with viewing(browser, (mirror.folder / "_kage/contents.html").as_uri()) as view:

        def shown():
            return view.page.locator("li a, summary > bdi").filter(visible=True).all_text_contents()

        assert shown() == ["Acme", "The guide", "v9/", "v10/", "A lone post", "About"]
        view.page.click("summary:has-text('guide/ · 5 pages')")
        view.page.click("summary:has-text('deep/er/')")
        assert shown()[2:-4] == ["The guide", "deep/er/", "Éclair", "Zebra", "Part 2", "part 10"]


@pytest.mark.parametrize(
    ("titles", "shortened"),
    [
        (["os — Files — Docs 3", "re — Patterns — Docs 3", "Intro — Docs 3"], ["os — Files", "re — Patterns", "Intro"]),
        (["Acme: One", "Acme: Two", "Acme: Three", "Acme"], ["One", "Two", "Three", "Acme"]),
        (["一｜会社", "二｜会社"], ["一", "二"]),
        (["Soup - hot", "Tea - hot", "Ice - cold"], ["Soup - hot", "Tea - hot", "Ice - cold"]),
        (["Only | Acme"], ["Only | Acme"]),
    ],
)
def test_only_what_many_titles_repeat_is_dropped(titles, shortened):
    assert list(map(TitleShortener(titles, len(titles)).shorten, titles)) == shortened
