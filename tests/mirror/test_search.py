"""`--search`, used as a reader would: from file://, in a browser, with the network cut."""

import shutil
from html import escape
from urllib.parse import quote

import pytest

import kage_py
from kage_py import diff, rebuild
from kage_py.mirror.search.terms import count_terms
from kage_py.tools.serve import preview_server
from tests.support.mirror import Mirror, tree
from tests.support.preview import running
from tests.support.server import html, links, serving
from tests.support.viewer import viewing

HOSTILE = '</script><img src=x onerror="document.title=1"> &amp; <b>mischief</b>'


def page(title, body):
    return (
        f"<!doctype html><title>{escape(title)}</title><nav>menuword</nav><main>{body}</main><footer>colophon</footer>"
    )


PAGES = {
    "/otters": page("Otters", "<p>They hold hands, and eat sea urchins.</p>"),
    "/heading": page("Mammals", "<h2>Otters</h2><p>They swim.</p>"),
    "/mention": page("Rivers", f"<p>{'Water flows. ' * 200}Two otters live here. {'Reeds grow. ' * 50}</p>"),
    "/a/b&c/é": page("Code", "<p>Call <code>create_task</code> un<b>believ</b>ably</p><p>soon</p>"),
    "/apart": page("Loose", "<p>The lock is global. Split a str, split a str. Use the lock, globally.</p>"),
    "/together": page("Tight", f"<p>A Global\n<b>lock</b> guards str.split. {'Filler text. ' * 40}</p>"),
    "/defines": page("Built in", f"<dl><dt>emit(text, file)<dd>Writes. {'Filler text. ' * 40}</dl>"),
    "/takes": page("Logging", "<dl><dt>log(text, emit)<dd>May emit.<dt>warn(emit)<dd>May emit.</dl>"),
    "/sidebar": page(
        "Sidebar", f"<aside>{'<a href=/>menuword</a> ' * 5}</aside><aside>A <a href=/>footnote</a></aside>"
    ),
    "/zh": page("中文", "<p>我们今天去北京大学看猫。</p>"),
    "/ja": page("日本語", "<p>東京でガラスとPythonを買う。</p>"),
    "/ko": page("한국어", "<p>서울에서 만나요</p>"),
    "/ru": page("Русский", "<p>Зелёная ЁЛКА растёт</p>"),
    "/ar": page("عربي", "<p>قرأت الكِتَاب أمس</p>"),
    "/hi": page("हिन्दी", "<p>यह किताब अच्छी है</p>"),
    "/th": page("ไทย", "<p>ฉันชอบกินข้าวผัด</p>"),
    "/fr": page("Français", "<p>ﬁn œuvre 😀 Straße İstanbul: une crème brûle\u0301e, ΟΔΟΣ constructor</p>"),
    "/hostile": page(HOSTILE, f"<p>{escape(HOSTILE)}</p>"),
    "/shadow": page("Shadow", "<div><template shadowrootmode=open><p>penumbra</p><slot></slot></template>lit</div>"),
    "/frames": '<title>Frames</title><frameset cols="*"><frame src="/inner"></frameset>',
    "/_kage/search.html": page("Theirs", "namesake"),
    **{f"/n/{n}": page(f"Number {n}", " ".join(f"w{n}x{m}" for m in range(900)) + " common end") for n in range(25)},
}


@pytest.fixture(scope="module")
def site():
    with serving({"/": links(*PAGES), "/inner": html("inset"), **PAGES}) as server:
        yield server


def cloned(site, out, **options):
    return Mirror(kage_py.clone(site.url, out=out, render="never", **options))


@pytest.fixture(scope="module")
def mirror(site, tmp_path_factory):
    return cloned(site, tmp_path_factory.mktemp("search"), search=True)


@pytest.fixture(scope="module")
def view(browser, mirror):
    with viewing(browser, (mirror.folder / "_kage/search.html").as_uri()) as view:
        yield view
        assert (view.outside, view.missing, view.blocked) == ([], [], [])


def titles(view, query=None):
    if query is not None:
        view.page.fill("input", query)
    view.page.wait_for_selector("ol[aria-busy=false]", state="attached")
    return view.page.locator("ol a").all_text_contents()


def test_a_title_ranks_above_a_heading_and_that_above_a_mention(view):
    assert titles(view, "OTTERS")[:2] == ["Otters", "Mammals"]
    snippet = view.page.locator("li", has_text="Rivers").locator("p").text_content()
    assert "Two otters live here" in snippet and len(snippet) < 300


def test_joined_words_and_defined_names_rank_first(view):
    assert titles(view, "str.split") == ["Tight", "Loose"]
    assert titles(view, "emit") == ["Built in", "Logging"]


@pytest.mark.parametrize(
    ("query", "title", "marks"),
    [
        ("urchins hands", "Otters", ["hands", "urchins"]),
        ("urch", "Otters", ["urchins"]),
        ('"global lock"', "Tight", ["Global lock"]),
        ("guards “GLOBAL lock", "Tight", ["Global lock", "guards"]),
        ('"北京大学"', "中文", ["北京大学"]),
        ('"ガラスとpython"', "日本語", ["ガラスとPython"]),
        ("footnotes", "Sidebar", ["footnote"]),
        ("create_task", "Code", ["create_task"]),
        ("task unbelievably soon", "Code", ["task", "unbelievably", "soon"]),
        ("北京大学", "中文", ["北京大学"]),
        ("猫", "中文", ["猫"]),
        ("ｶﾞﾗｽ python", "日本語", ["ガラス", "Python"]),
        ("서울", "한국어", ["서울"]),
        ("елка", "Русский", ["ЁЛКА"]),
        ("كتاب امس", "عربي", ["الكِتَاب", "أمس"]),
        ("किताब", "हिन्दी", ["किताब"]),
        ("ข้าว", "ไทย", ["ข้าว"]),
        ("creme brulee", "Français", ["crème", "brûle\u0301e"]),
        ("fin oeuvre STRASSE istanbul οδός", "Français", ["ﬁn", "œuvre", "Straße", "İstanbul", "ΟΔΟΣ"]),
        ("constructor", "Français", ["constructor"]),
        ("penumbra lit", "Shadow", ["penumbra", "lit"]),
        ("inset", "Frames", ["inset"]),
        ("namesake colophon", "Theirs", ["namesake", "colophon"]),
    ],
)
def test_words_are_found_and_marked(view, query, title, marks):
    assert titles(view, query) == [title]
    assert view.page.locator("ol p mark").all_text_contents() == marks


@pytest.mark.parametrize(
    "query",
    ["urchins reeds", '"lock global"', '"urch"', '""', "menuword", "北大", "(.*[\\", "__nothing__", "\U0002a6d6"],
)
def test_what_is_on_no_page_is_not_found(view, query):
    assert titles(view, query) == []


def test_the_page_cuts_words_as_the_index_does(view):
    words = "ǅungla Ⅻ ½ x² ẞ ΣΑΣ ΆΛΦΑ Việt ﷲ والبيت می‌خواهم שָׁלוֹם தமிழ் 𠮷 ｆｕｌｌ soft\xadhyphen ㍿ a1_b2 " + "𐐀" * 60
    for word in words.split():
        asked = view.page.evaluate("word => kage.parse(word).words.flatMap(({terms}) => terms)", word)
        assert asked and set(asked) <= set(count_terms(word)), word


def test_the_sites_text_stays_text(browser, view, mirror):
    assert titles(view, "mischief") == [HOSTILE]
    assert HOSTILE in view.page.text_content("ol p")
    assert view.page.locator("img, b").count() == 0
    with viewing(browser, (mirror.folder / "_kage/contents.html").as_uri()) as contents:
        assert HOSTILE in contents.text and contents.page.locator("img, b, script").count() == 0


@pytest.mark.parametrize(("query", "status"), [("common", "25 results"), ('"common end"', "At least 10 results")])
def test_more_results_come_on_request(view, query, status):
    assert len(titles(view, query)) == 10
    assert view.page.text_content("[role=status]") == status
    for _ in range(2):
        view.page.click("button")
        found = titles(view)
    assert sorted(found) == sorted(f"Number {n}" for n in range(25))
    assert view.page.locator("button").is_hidden() and view.page.text_content("[role=status]") == "25 results"


def test_back_returns_to_the_same_place_in_the_results(browser, mirror):
    with viewing(browser, (mirror.folder / "_kage/search.html").as_uri()) as view:
        titles(view, "common")
        view.page.click("button")
        found, chosen = titles(view), view.page.locator("ol a").nth(17)
        chosen.scroll_into_view_if_needed()
        position = chosen.bounding_box()
        chosen.click()
        view.page.wait_for_selector("footer")
        view.page.go_back()
        assert titles(view) == found and len(found) == 20
        assert chosen.bounding_box() == position and chosen.evaluate("link => link === document.activeElement")


def test_a_reader_goes_from_a_page_to_a_result_and_back_and_loads_one_piece_of_each_table(browser, mirror):
    with viewing(browser, mirror.file("/n/3").as_uri()) as view:
        loaded = []
        view.page.on("request", lambda request: request.url.endswith(".js") and loaded.append(request.url))
        view.page.get_by_role("link", name="Search this copy").click()
        assert titles(view, "create_task") == ["Code"]
        assert len(loaded) == 4 < len(list(mirror.folder.glob("_kage/_search/*.js"))) - 3
        view.page.click("ol a")
        view.page.wait_for_selector("code")
        view.page.go_back()
        assert titles(view) == ["Code"]


def test_the_contents_lead_to_every_page_and_pages_hold_no_script(browser, mirror):
    pages = [mirror.folder / entry["file"] for entry in mirror.entries if entry["kind"] == "page"]
    with viewing(browser, (mirror.folder / "_kage/contents.html").as_uri()) as view:
        listed = view.page.eval_on_selector_all("li a", "all => all.map(a => decodeURIComponent(a.pathname))")
    assert sorted(listed) == sorted(map(str, pages)) and len(pages) == len(PAGES) + 1
    assert [path.name for path in pages if b'search.html" target' not in path.read_bytes()] == ["index.html"]  # frames
    assert not [path for path in pages if b"<script" in path.read_bytes()]


def test_it_works_when_served_and_says_when_a_piece_is_missing(browser, mirror, tmp_path):
    folder = shutil.copytree(mirror.folder, tmp_path / "copy")
    with (
        running(preview_server(folder, "0")) as url,
        viewing(browser, f"{url}_kage/search.html?q={quote('北京')}", allowed=(url,)) as view,
    ):
        assert titles(view) == ["中文"]
        shutil.rmtree(folder / "_kage/_search")
        assert titles(view, "hands") == [] and "Cannot load" in view.text


@pytest.mark.browser
def test_verify_passes(serve, clone):
    mirror = clone(serve({"/": html("a few words")}).url, search=True)
    assert kage_py.verify(mirror.folder, settle="0s").ok


@pytest.mark.slow
def test_rebuild_adds_it_and_diff_sees_only_the_site(site, mirror, tmp_path):
    folder = cloned(site, tmp_path).folder
    assert diff(folder, mirror.folder).pages == ()
    rebuild(folder, search=True)
    assert tree(folder) == tree(mirror.folder)


@pytest.mark.slow
def test_it_comes_and_goes_with_the_option_also_in_a_checkout_without_state(site, mirror, tmp_path):
    plain = tree(cloned(site, tmp_path).folder)
    assert not [name for name in plain if "_search" in name]
    for search, expected in ((True, tree(mirror.folder)), (False, plain)):
        shutil.rmtree(tmp_path / ".kage")
        assert tree(cloned(site, tmp_path, search=search, max_pages=2).folder) == expected


def test_a_file_of_the_users_is_not_replaced(serve, clone):
    site = serve({"/": html("words")})
    mine = clone(site.url, render="never").folder / "_kage/search.html"
    mine.write_text("mine")
    mirror = clone(site.url, render="never", search=True)
    assert mine.read_text() == "mine" and "kage-search" not in mirror.text("/")
    assert [problem.url for problem in mirror.result.failures] == [str(mine)]
