"""Tabs, accordions and menus work in the copy, and the copy stays sealed."""

import json
from functools import partial
from html import escape

import pytest

import kage_py
from tests.support.mirror import Mirror
from tests.support.server import html, links, png, reply, serving, slowly
from tests.support.viewer import reading_sealed, viewing

pytestmark = pytest.mark.browser


# Like a framework, this builds each panel anew, and adds a component's rules when it first appears.
TABS = """
const panels = {
  One: async () => '<p>apples</p><button aria-expanded=false>Core</button><p hidden>pips</p>',
  Two: async () => (await fetch('/panel')).text(),
  Three: async () => (css.sheet.insertRule('.plum{color:rgb(1,2,3)}'), '<table><tr><td class=plum>plums</table>'),
};
const tabs = [...document.querySelectorAll('[role=tab]')];
async function show(tab) {
  for (const each of tabs) { each.ariaSelected = each == tab; each.tabIndex = each == tab ? 0 : -1 }
  out.innerHTML = await panels[tab.textContent]();
}
tabs.forEach(tab => tab.onmousedown = () => show(tab));
out.onclick = ({target}) => target.ariaExpanded && (target.ariaExpanded = !(target.nextSibling.hidden ^= 1));
show(tabs[0])"""
PANEL = """<p onclick="alert(1)">pears</p><img src="/pear.png"><a href="/hidden">deep</a><script>alert(1)</script>
<button aria-expanded=false>Peel</button><p hidden>rind</p>"""
ACCORDION = """const all = [...document.querySelectorAll('button')];
const set = (b, open) => { b.ariaExpanded = open; b.nextSibling.hidden = !open;
  b.firstChild.data = (open ? '-' : '+') + b.id };
for (const b of all) b.onclick = () => {
  const open = b.ariaExpanded != 'true'; if (EXCLUSIVE) all.forEach(each => set(each, false)); set(b, open) }"""
MENU = """let menu;
const close = () => { menu?.remove(); menu = null; b.ariaExpanded = false; document.body.style.pointerEvents = '' };
onkeydown = event => event.key == 'Escape' && close();
b.onpointerdown = () => {
  const {left, bottom} = b.getBoundingClientRect();
  document.body.insertAdjacentHTML('beforeend', `<div role=menu style="position:fixed;left:${left}px;top:${bottom}px;
    pointer-events:auto"><div role=menuitem tabindex=-1>quinces</div></div>`);
  menu = document.body.lastChild; b.ariaExpanded = true; document.body.style.pointerEvents = 'none' }"""
COMPONENT = """customElements.define('x-fold', class extends HTMLElement { connectedCallback() {
  const root = this.attachShadow({mode: 'closed'});
  root.innerHTML = '<div role=button tabindex=0 aria-expanded=false>Fold</div>';
  const button = root.firstChild;
  button.onclick = () => {
    if (button.nextSibling) button.nextSibling.remove(); else button.after(document.createElement('x-leaf'));
    button.ariaExpanded = Boolean(button.nextSibling) } } });
customElements.define('x-leaf', class extends HTMLElement { connectedCallback() {
  const root = this.attachShadow({mode: 'open'}), sheet = new CSSStyleSheet();
  sheet.replaceSync('p{color:rgb(1,2,3)}'); root.adoptedStyleSheets = [sheet]; root.innerHTML = '<p>figs</p>' } })"""
TWO_BUTTONS = """for (const b of [heading, arrow]) b.onclick = async () => {
  heading.ariaExpanded = arrow.ariaExpanded = !out.textContent;
  out.textContent = out.textContent ? '' : (await import('/lazy.js')).default }"""
REPLACED = """const draw = (box, open) => box.innerHTML =
  `<button aria-expanded=${open}>${open ? '-' : '+'}${box.id}</button>${open ? `<p>in-${box.id}</p>` : ''}`;
for (const box of [a, b]) { draw(box, false); box.onclick = () => draw(box, !box.children[1]) }"""
RISKY = """<form action="/sent"><button aria-expanded=false onclick="fetch('/pressed')">Send</button></form>
<button aria-expanded=false onclick="fetch('/posted', {method: 'POST'})">Post</button>
<button aria-expanded=false onclick="document.forms[0].submit()">Submit</button>
<button aria-expanded=false onclick="location = '/hidden'">Leave</button>
<button aria-expanded=false onclick="this.ariaExpanded = !(last.hidden ^= 1)">Last</button>
<p id=last hidden>dates</p>"""
FORGED_STEPS = [
    {"node": 2, "from": -1, "to": -2},
    {"node": 3, "from": -1, "to": -2},
    {"node": 4, "order": ["@import '{other}/leak';"], "added": [], "gone": []},
    {"node": 1, "order": [5], "added": [5], "gone": []},
]
FORGED_RECORDING = json.dumps({"controls": [{"node": 1, "steps": FORGED_STEPS}], "styles": []})
# It has no script, so it is saved without the browser, markers and all.
FORGED = html(
    "<button data-kage-node=1>Go</button><img data-kage-node=2><a data-kage-node=3>link</a>"
    "<style data-kage-node=4></style>",
    f'<template data-kage-controls="{escape(FORGED_RECORDING)}"></template>'
    "<template data-kage-part><div data-kage-node=-1></div>"
    '<div data-kage-node=-2 src="{other}/leak" srcset="{other}/leak" href="java&#115;cript:alert(1)"></div>'
    '<p data-kage-node=5>forged<img src="{other}/leak"><meta http-equiv=refresh content="0;{other}/leak"></template>',
)


def accordion(exclusive, first_open=False):
    def item(name, is_open):
        button = f"<button id={name} aria-expanded={str(is_open).lower()}>{'-' if is_open else '+'}{name}</button>"
        return f"<div>{button}<p {'' if is_open else 'hidden'}>in-{name}</p></div>"

    items = "".join(item(name, first_open and name == "a") for name in "abc")
    return html(items, script=ACCORDION.replace("EXCLUSIVE", str(int(exclusive))))


ROUTES = {
    "/tabs": html(
        "<div role=tablist><b role=tab>One</b><b role=tab>Two</b><b role=tab>Three</b></div><div id=out></div>",
        "<style id=css></style>",
        TABS,
    ),
    "/free": accordion(False),
    "/exclusive": accordion(True),
    "/exclusive-open": accordion(True, first_open=True),
    "/menu": html("<button id=b aria-haspopup=menu style='margin:1500px 0'>Menu</button>", script=MENU),
    "/component": html("<x-fold></x-fold>", script=COMPONENT),
    "/lazy": html(
        "<button id=heading aria-expanded=false>Title</button><button id=arrow aria-expanded=false>Arrow</button>"
        "<p id=out></p><form><input name=matches hidden></form>",
        script=TWO_BUTTONS,
    ),
    "/replaced": html("<div id=a></div><div id=b></div>", script=REPLACED),
    "/removed": html(
        "<p><button aria-expanded=false onclick=\"this.replaceWith('rest')\">More</button></p>"
        '<button aria-expanded=true onclick="this.ariaExpanded = !(this.nextSibling.hidden ^= 1)">Filters</button>'
        "<p>sizes</p>"
    ),
    "/risky": html(RISKY),
    "/native": html("<details><summary>More</summary>plain</details>", script="0"),
    "/forged": FORGED,
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    others = {"/": links(*ROUTES), "/panel": PANEL, "/pear.png": png("green"), "/hidden": html("found")}
    others["/lazy.js"] = slowly(0.4, reply("export default 'limes'", "text/javascript"))
    with serving(ROUTES | others) as server:
        yield server, Mirror(kage_py.clone(server.url, out=tmp_path_factory.mktemp("interact")))


@pytest.fixture
def visit(site, browser):
    return partial(reading_sealed, browser, site[1])


def after(view, *labels):
    for label in labels:
        view.page.get_by_text(label).first.click()
    return view.text


def test_a_button_that_is_replaced_when_pressed_keeps_toggling(visit):
    with visit("/replaced") as view:
        for _ in range(4):
            assert after(view, "+a", "+b").split() == ["-a", "in-a", "-b", "in-b"]
            assert after(view, "-a", "-b").split() == ["+a", "+b"]


def test_the_neighbour_of_a_button_that_removes_itself_keeps_its_own_work(visit):
    with visit("/removed") as view:
        assert after(view, "More", "Filters").split() == ["rest", "Filters"]


def test_tabs_filled_on_click_with_controls_inside(visit):
    with visit("/tabs") as view:
        assert view.text == "One Two Three apples Core"
        assert after(view, "Two", "Peel") == "One Two Three pears deep Peel rind"
        view.page.wait_for_function("() => document.images[0].naturalWidth == 80")
        assert after(view, "Three") == "One Two Three plums"
        assert view.page.locator(".plum").evaluate("e => getComputedStyle(e).color") == "rgb(1, 2, 3)"
        assert after(view, "One", "Core") == "One Two Three apples Core pips"
        after(view, "Two", "deep")
        view.page.wait_for_url("**/hidden/index.html")


def test_arrow_keys_move_through_tabs(visit):
    with visit("/tabs") as view:
        for key in ("Tab", "ArrowRight", "ArrowRight"):
            view.page.keyboard.press(key)
        assert "plums" in view.text
        assert view.page.locator("[aria-selected=true]:focus").inner_text() == "Three"


@pytest.mark.parametrize(
    ("path", "states"),
    [
        ("/free", ["+a -b in-b +c", "+a -b in-b -c in-c", "-a in-a -b in-b -c in-c", "+a -b in-b -c in-c"]),
        ("/exclusive", ["+a -b in-b +c", "+a +b -c in-c", "-a in-a +b +c", "+a +b +c"]),
        ("/exclusive-open", ["+a -b in-b +c", "+a +b -c in-c", "-a in-a +b +c", "+a +b +c"]),
    ],
)
def test_accordions(visit, path, states):
    with visit(path) as view:
        assert [view.page.click(f"#{name}") or view.text for name in "bcaa"] == states


def test_menu_in_a_portal_opens_at_its_button_and_closes(visit):
    with visit("/menu") as view:
        assert after(view, "Menu") == "Menu quinces"
        button, menu = (view.page.locator(selector).bounding_box() for selector in ("#b", "[role=menu]"))
        assert menu["y"] == pytest.approx(button["y"] + button["height"], abs=3)
        view.page.keyboard.press("Escape")
        assert view.text == "Menu"
        view.page.keyboard.press("Enter")
        assert view.text == "Menu quinces"
        view.page.mouse.click(900, 20)
        assert view.text == "Menu"


def test_two_buttons_for_one_panel_whose_code_loads_late(visit):
    with visit("/lazy") as view:
        assert after(view, "Arrow") == "Title Arrow limes"
        assert after(view, "Title") == "Title Arrow"


def test_web_components(visit):
    with visit("/component") as view:
        assert after(view, "Fold") == "Fold figs"
        view.page.wait_for_function(
            "p => getComputedStyle(p).color == 'rgb(1, 2, 3)'", arg=view.page.get_by_text("figs").element_handle()
        )
        view.page.keyboard.press("Space")
        assert view.text == "Fold"


def test_nothing_is_submitted_or_posted(site, visit):
    server, _ = site
    assert {hit.method for hit in server.hits} == {"GET"}
    assert not [path for path in server.paths if path.startswith(("/sent", "/pressed"))]
    with visit("/risky") as view:
        assert "dates" in after(view, "Last")


def test_only_our_script_and_only_where_needed(site):
    _, mirror = site
    assert mirror.text("/tabs").count("<script") == 1 and "alert" not in mirror.text("/tabs")
    assert "<script" not in mirror.text("/native") and "data-kage-node" not in mirror.text("/native")
    assert "script-src 'none'" in mirror.text("/native")


def test_forged_recording_gains_nothing(visit):
    with visit("/forged") as view:
        assert "forged" in after(view, "Go")
        assert view.page.locator("body :is([href^=java],[ping],[src^=http],[srcset],meta)").count() == 0


def test_with_no_interact_there_is_a_hint_and_no_script(serve, clone):
    routes = {path: ROUTES[path] for path in ("/free", "/native", "/forged")}
    server = serve(routes | {"/": links(*routes)})
    mirror = clone(server.url, interact=False)
    assert not any("<script" in mirror.text(path) for path in routes)
    assert [each.url for each in mirror.result.warnings if "--no-interact" in each.reason] == [f"{server.url}/free"]


def test_control_that_hangs_does_not_lose_the_page(serve, clone):
    page = html('<p>safe</p><button aria-expanded=false onclick="for (;;);">Hang</button>')
    mirror = clone(serve({"/": page}).url, render_timeout="5s")
    assert "safe" in mirror.text("/") and "data-kage-node" not in mirror.text("/")
    assert [each.reason for each in mirror.result.warnings] == ["not all its controls could be recorded"]


def test_out_of_time_keeps_the_controls_recorded_so_far(serve, clone, browser):
    item = '<button aria-expanded=false onclick="this.ariaExpanded = !(this.nextSibling.hidden ^= 1)">Item</button>'
    mirror = clone(serve({"/": html(f"{item}<p hidden>inside</p>" * 500)}).url, render_timeout="5s")
    assert all("be recorded" in each.reason for each in mirror.result.warnings) and mirror.result.warnings
    with viewing(browser, mirror.file("/").as_uri()) as view:
        assert "inside" in after(view, "Item")
