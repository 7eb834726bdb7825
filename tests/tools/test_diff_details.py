"""What `kage diff` says of links, head tags, hidden text, pictures and styles, and what --visual makes of them."""

import json

import pytest
from selectolax.lexbor import LexborHTMLParser

import kage_py
from kage_py import Aspect, UsageError, diff
from kage_py.tools.diff.mirrors import OriginMask
from kage_py.tools.diff.styles import changed_rules, names_in
from tests.support.mirror import kage
from tests.support.server import html, links, png, serving

PAGES = ("/buy", "/about", "/tour", "/tall", "/menu", "/ad")
NOINDEX = '<meta name="robots" content="noindex">'


def site(is_new):
    def either(old, new):
        return new if is_new else old

    sheet, logo = f"/site.{either('3f9a1c2e', '77b0d4aa')}.css", f"/logo-{either('BxK3_a9Z', 'Qw8rTy1u')}.png"
    rules = ".cta{background:gold}" + either("", ".cta{display:none}.nobody{color:red}")
    rules += either("", "@media(max-width:500px){#menu{color:teal}}")
    offer = f'<script type="application/ld+json">{{"offers": {{"price": {either(12, 15)}}}}}</script>'
    tab = f"<div hidden><pre>pip install {either('kage', 'cage')}</pre></div>"

    def page(name, body, head=""):
        version = f"<meta name=description content='{name} of Acme {either(2, 3)}.0 here'>"
        return html(f'<img src="{logo}">{body}', f'<link rel="stylesheet" href="{sheet}">{version}{head}')

    return {
        "/": links(*PAGES),
        "/buy": page("Buy", '<a class="cta" href="/about">Buy now</a><p>Thanks', offer),
        "/about": page("About", f'<a href="{either("/buy", "/tour")}">Next</a>{tab}', either("", NOINDEX)),
        "/tour": page("Tour", f'<h1>The {either("twelve", "eleven")} rooms</h1><img src="/hall.png">'),
        "/tall": page("Tall", '<div style="height:9000px"></div><img src="/hall.png">'),
        "/menu": page("Menu", '<p id="menu">Soup'),
        "/ad": page("Ad", f'<div class="ad">{either("Tea", "Rum")}<img src="/{either("tea", "rum")}.png"></div>'),
        sheet: rules,
        logo: png("green"),
        "/hall.png": png(either("red", "blue")),
        "/tea.png": png("white"),
        "/rum.png": png("black"),
    }


@pytest.fixture(scope="module")
def mirrors(tmp_path_factory):
    found = []
    with serving({}) as server:
        for is_new in (False, True):
            server.routes = site(is_new)
            found.append(kage_py.clone(server.url, out=tmp_path_factory.mktemp("mirror"), render="never").mirror)
    return found


def test_each_change_is_told_once_with_its_pages(mirrors):
    found = diff(*mirrors, ignore=".ad").changes
    told = {(each.aspect, each.where, *each.removed, *each.added): each.pages for each in found if not each.files}
    sheet = "/site.77b0d4aa.css"
    assert told == {
        ("text", "", "The twelve rooms", "The eleven rooms"): ("/tour",),
        ("hidden text", "", "pip install kage", "pip install cage"): ("/about",),
        ("head", "description", "About of Acme 2.0 here", "About of Acme 3.0 here"): tuple(sorted(PAGES)),
        ("head", "robots", "noindex"): ("/about",),
        ("head", "structured data", "offers.price: 12", "offers.price: 15"): ("/buy",),
        ("link", "Next", "/buy", "/tour"): ("/about",),
        ("style", sheet, ".cta { display: none }"): ("/buy",),
        ("style", sheet, "@media (max-width:500px) #menu { color: teal }"): ("/menu",),
        ("style", sheet, ".nobody { color: red }"): (),
    }
    assert [(each.where, each.pages) for each in found if each.files] == [("/hall.png", ("/tall", "/tour"))]


def test_what_is_not_ignored_counts_and_pictures_are_shown(mirrors, tmp_path):
    found = diff(*mirrors, report=tmp_path / "changes.html")
    assert {each.aspect for each in found.changes if each.pages == ("/ad",)} == {Aspect.TEXT, Aspect.PICTURE}
    pictures = LexborHTMLParser((tmp_path / "changes.html").read_text("utf-8")).css("img")
    assert len({each.attrs["src"] for each in pictures}) == 4
    assert found
    assert not diff(mirrors[0], mirrors[0])


def test_the_urls_that_check_ignores_are_not_taken_for_selectors(mirrors, tmp_path):
    (tmp_path / "kage.toml").write_text('ignore = ["/api/*"]\n[diff]\ntext-only = true')
    assert [page.path for page in diff(*mirrors, config=tmp_path / "kage.toml").pages] == ["/ad", "/tour"]


@pytest.mark.parametrize(
    "options",
    [{"ignore": "a["}, {"width": 390}, {"visual": True, "width": 5}, {"visual": True, "text_only": True}, {"out": "x"}],
)
def test_bad_options_are_refused(mirrors, options):
    with pytest.raises(UsageError):
        diff(*mirrors, **options)


@pytest.mark.browser
def test_visual_reports_only_what_shows_and_groups_it_by_cause(mirrors, tmp_path):
    (tmp_path / "kage.toml").write_text('[diff]\nvisual = true\nwidth = [520, 390]\nignore = [".ad"]')
    done = kage("diff", *mirrors, "--config", tmp_path / "kage.toml", "--report", tmp_path / "out.json")
    assert done.returncode == 4
    pages = json.loads((tmp_path / "out.json").read_text())["pages"]
    widths = {page["path"]: [view["width"] for view in page["views"]] for page in pages}
    assert widths == {"/buy": [520, 390], "/menu": [390], "/tall": [520, 390], "/tour": [520, 390]}
    assert "    + .cta { display: none }\n    /buy at 520 px: 2 words gone" in done.stdout
    assert done.stdout.endswith("4 pages look different; 3 pages with no visible change\n")


def rules(old, new):
    return changed_rules([("a", old)], [("a", new)], OriginMask("http://a/"))


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("a{color:red;top:0}", "/* b */ a {\n  color: red;\n  top: 0 }", []),
        ("a{color:red;top:0}", "a{color:blue;top:0}", ["a { color: red }", "a { color: blue }"]),
        ("a{top:0}b{top:1px}i{top:0}", "b{top:1px}i{top:0}a{top:0}", ["a { /* moved */ }"]),
        ("a{background:url(../m/x.3f9a1c2e.png)}", "a{background:url(../m/x.77b0d4aa.png)}", []),
        ("@font-face{font-weight:400}", "", ["@font-face { font-weight: 400 }"]),
    ],
)
def test_rules_are_compared_by_what_they_say(old, new, lines):
    assert [line for each in rules(old, new) for line in (*each.change.removed, *each.change.added)] == lines


@pytest.mark.parametrize(
    ("selector", "may_match"),
    [
        *((each, True) for each in ("p", ".a", "#top .a", ".z, .a", "p:not(.z)", ":is(.z, .a)", "[class='.z']")),
        *((each, True) for each in (r".md\:\[\&\>p\]", ".A::before")),
        *((each, False) for each in (".z", ".a .z", "#a", ".top", ".z:not(.a)")),
    ],
)
def test_a_rule_is_unused_only_if_it_cannot_match(selector, may_match):
    (rule,) = rules("", selector + "{top:0}")
    assert rule.may_affect(names_in('<p class="a md:[&amp;&gt;p]" id="top">')) is may_match


@pytest.mark.browser
def test_what_a_control_brings_up_is_compared_unless_its_place_is_ignored(serve, clone, tmp_path):
    server, folders = serve({}), []
    for number in (1, 2):
        show = f"this.ariaExpanded = !p.firstChild; p.innerHTML = p.firstChild ? '' : 'Run <pre>npm i v{number}</pre>'"
        data = f'<script type="application/ld+json">{{"name": "</b>&{number}"}}</script>'
        body = f'<button aria-expanded=false aria-controls=p onclick="{show}">Install</button><div id=p></div>'
        server.routes = {"/": html(body, data)}
        folders.append(clone(server.url, out=tmp_path / str(number)).folder)
    assert [each.added for each in diff(*folders).changes] == [("npm i v2",), ("name: </b>&2",)]
    assert not diff(*folders, ignore=["#p", "[data-kage-json-ld]"])
