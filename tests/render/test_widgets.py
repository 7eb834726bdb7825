"""Controls that markup does not describe are found by what they do, and work in the copy. No press changes the site."""

import json
from functools import partial

import pytest
from aiohttp import web

import kage_py
from tests.support.mirror import Mirror, tree
from tests.support.server import html, links, png, reply, serving
from tests.support.viewer import reading_sealed

pytestmark = pytest.mark.browser

PHONE = {"viewport": {"width": 390, "height": 800}}
GAP = "<div style='height:3000px'></div>"
VIEWPORT = "<meta name=viewport content='width=device-width'>"
WORDS = ("ash", "birch", "cedar")

CAROUSEL = """let at = 0;
const show = n => { at = (n + 3) % 3; track.style.transform = `translateX(${-at * box.clientWidth}px)`;
  [...dots.children].forEach((dot, i) => dot.className = i == at ? 'on' : '') };
const fit = () => { for (const slide of track.children) slide.style.width = box.clientWidth + 'px'; show(at) };
back.onclick = () => show(at - 1); forth.onclick = () => show(at + 1);
[...dots.children].forEach((dot, i) => dot.onclick = () => show(i));
addEventListener('resize', fit); fit(); setInterval(() => show(at + 1), 3000)"""
SLIDES = "".join(f"<p style='flex:none;height:100px;width:100%'>{word} tree</p>" for word in WORDS)
TRACK = f"<div id=box style=overflow:hidden><div id=track style=display:flex>{SLIDES}</div></div>"
# It builds the pager anew with each page, and shows only the numbers around the current one.
PAGER = """const show = async n => {
  rows.innerHTML = await (await fetch('/rows?page=' + n)).text();
  const button = (to, label) => `<button data-to=${to} ${to < 1 || to > 5 ? 'disabled' : ''}>${label}</button>`;
  bar.innerHTML = button(n - 1, '←') + [n - 1, n, n + 1].filter(k => k && k < 6).map(k => button(k, k)).join('')
    + button(n + 1, '→') };
bar.onclick = ({target}) => target.dataset.to && show(+target.dataset.to); show(1)"""
DECK = """let at = 0; const all = [...document.querySelectorAll('section')];
const show = () => all.forEach((slide, i) => slide.hidden = i != at);
document.addEventListener('keydown', ({key}) => {
  if (key == 'ArrowRight' && at < 2) { at++; location.hash = '/' + at; show() } }); show()"""
ROUTER = """const draw = () => app.innerHTML = location.pathname == '/router'
  ? '<p role=link data-to=/router/a>First</p><p role=link data-to=/router/b>Second</p>' : 'at ' + location.pathname;
let shown; const go = path => { if (path != shown) { shown = path; app.innerHTML = 'at ' + path } };
app.onclick = ({target}) => { const to = target.dataset.to; if (to) { history.pushState(0, '', to); go(to) } };
onpopstate = draw; draw()"""
GRAPHQL = """const ask = query => fetch('/graphql', {method: 'POST', body: JSON.stringify({query})});
for (const tab of [one, two, three]) tab.onclick = async () => {
  for (const each of [one, two, three]) each.ariaSelected = each == tab;
  try { out.textContent = await (await ask(tab.dataset.query)).text() } catch { out.textContent = 'It went wrong' } }"""
ACTIONS = """like.onclick = () => { fetch('/act/like'); like.textContent = 'Liked' };
pixel.onclick = () => new Image().src = '/act/pixel.gif';
jsonp.onclick = () => document.head.append(Object.assign(document.createElement('script'), {src: '/act/j?callback=f'}));
later.onclick = () => setTimeout(() => fetch('/act/later'), 900);
const retry = () => fetch('/act/retry').catch(() => setTimeout(retry, 400)); again.onclick = retry;
stock.onclick = () => fetch('/act/stock').catch(() => out.textContent = 'It went wrong');
spin.onclick = () => { wait.textContent = 'Loading…'; fetch('/act/spin').catch(() => {}) };
more.onclick = () => { story.hidden = !story.hidden; fetch('/act/telemetry', {method: 'POST'}).catch(() => {}) };
tag.onclick = () => document.head.append(Object.assign(document.createElement('script'), {src: '/act/a.php?f=done'}));
for (const each of [approve, archive]) each.onclick = () => fetch('/act/' + each.id);
for (const star of stars.children) star.onclick = () => fetch('/act/rate?stars=' + star.textContent)"""
POPUP = "position:fixed;inset:0;background:#000a;color:white"

PAGES = {
    "/more": html(
        "<p id=text>Once</p><a href='#' id=b>Read more</a>",
        script="b.onclick = () => { const open = b.text == 'Read more'; b.text = open ? 'Less' : 'Read more';"
        "text.textContent = open ? 'Once upon a time' : 'Once'; return false }",
    ),
    "/modal": html(
        f"<span id=b style='cursor:pointer'>Terms</span><div id=m hidden style='{POPUP}'><p>be kind</p>"
        "<b>Shut</b></div>",
        "<style>b{cursor:pointer}</style>",
        "document.addEventListener('click', ({target}) => m.hidden = target != b)",
    ),
    "/dialog": html(
        "<button onclick='d.showModal()'>Open</button>"
        "<dialog id=d>hello <button onclick='d.close()'>Shut</button></dialog>"
    ),
    "/switch": html(
        "<label>Yearly <input type=checkbox id=s></label><p id=price>10 coins</p>",
        script="s.onchange = () => price.textContent = s.checked ? '100 coins' : '10 coins'",
    ),
    "/thumbs": html(
        "<div><img id=large src=/red.png><p>"
        + "".join(
            f"<img width=30 alt={name} src=/{name}.png onclick='large.src = this.src + \"?large\"'>"
            for name in ("green", "blue")
        )
        + "</p></div>"
    ),
    "/carousel": html(
        f"<div class=carousel>{TRACK}<button id=back>Previous</button><button id=forth>Next</button>"
        "<p id=dots><i>•</i><i>•</i><i>•</i></p></div>",
        VIEWPORT,
        CAROUSEL,
    ),
    "/dragged": html(TRACK, script="box.addEventListener('pointerdown', () => {})"),
    "/pager": html("<div id=rows></div><div id=bar></div>", script=PAGER),
    "/deck": html("".join(f"<section>{word}</section>" for word in WORDS), script=DECK),
    "/hover": html(
        "<nav><span id=item>Shop</span></nav><p style='margin-top:300px'>elsewhere</p>",
        script="item.onmouseenter = () => item.insertAdjacentHTML('beforeend', '<ul><li>"
        "<a href=/behind/hover>Hats</a></ul>');"
        "item.onmouseleave = () => item.lastElementChild.remove()",
    ),
    "/popup": html(
        f"<p>article</p><div id=p style='{POPUP}'>Join us <button>No thanks</button><button>Later</button></div>",
        script="for (const b of p.children) b.onclick = () => p.remove()",
    ),
    "/age": html(
        f"<p>wine</p><div style='{POPUP}'>How old? <button onclick=\"document.cookie = 'old=1';"
        ' location.reload()">Adult</button></div>'
    ),
    "/links": html(
        "<table><tr onclick=\"location = '/behind/row'\"><td>Row</table>"
        "<a href=\"javascript:open('/behind/window')\">Window</a>"
        "<select onchange='location = value'><option value=''>Year<option value=/behind/1999>1999</select>"
        "<button onclick=\"location = '/act/delete?csrf_token=a1b2c3d4e5f6a7b8c9d0'\">Remove</button>"
        f"<button onclick=\"end.scrollIntoView({{behavior: 'smooth'}})\">Down</button>{GAP}<h2 id=end>The end</h2>{GAP}"
    ),
    "/router": html("<div id=app></div>", script=ROUTER),
    "/graphql-tabs": html(
        "<div role=tablist><b role=tab id=one aria-selected=true data-query='{a}'>One</b>"
        "<b role=tab id=two aria-selected=false data-query='query { b }'>Two</b>"
        "<b role=tab id=three aria-selected=false data-query='mutation { c }'>Three</b></div><p id=out>{a}</p>",
        script=GRAPHQL,
    ),
    "/actions": html(
        "".join(
            f"<p><button id={name}>{name}</button>"
            for name in ("like", "pixel", "jsonp", "later", "again", "stock", "spin", "more", "tag")
        )
        + "<p class='pageRow paginated'><button id=approve>Approve</button><button id=archive>Archive older</button>"
        "<p id=stars><button>1</button><button>2</button></p><p id=out></p><p id=wait></p>"
        "<p id=story hidden>a long story</p>"
        + '<button class=phone aria-expanded=false onclick="this.ariaExpanded = true;'
        " fetch('/rows?page=9')\">Fold</button>",
        "<style>@media (min-width: 700px) { .phone { display: none } }</style>",
        ACTIONS,
    ),
    "/phone": html(
        "<button id=b>☰</button><div id=wide style='background:red'>chart</div>",
        VIEWPORT + "<style>@media (min-width: 900px) { #b { display: none } }</style>",
        "wide.style.width = innerWidth - 16 + 'px';"
        "b.onclick = () => b.nextSibling == wide ? b.after(Object.assign(document.createElement('a'),"
        " {href: '/behind/phone', text: 'Contact'})) : b.nextSibling.remove()",
    ),
    "/checkbox": html(
        "<input type=checkbox id=c><label for=c role=button aria-expanded=false>Menu</label><p>entries</p>",
        "<style>p { display: none } :checked ~ p { display: block }</style>",
        "c.onchange = () => c.nextSibling.ariaExpanded = c.checked",
    ),
    "/idle": html(
        "<p>Cart <b id=n>0</b></p><button onclick='n.textContent++'>Add</button>"
        "<button onclick=\"this.textContent = 'Copied'\">Copy</button>"
    ),
    "/calendar": html(
        "<h1 id=year>2000</h1><button onclick='year.textContent++'>Next</button><p>Monday</p>",
    ),
    "/worker": html(
        "<b role=tab id=one aria-selected=true>One</b><b role=tab id=two aria-selected=false>Two</b><p id=out>1</p>",
        script="const worker = new Worker(URL.createObjectURL(new Blob(['onmessage = () => postMessage(2)'])));"
        "const send = worker.postMessage.bind(worker); worker.onmessage = ({data}) => out.textContent = data;"
        "two.onclick = () => { two.ariaSelected = true; out.textContent = 'Loading…'; send(0) }; send(0)",
    ),
    "/reviews": html(
        "".join(f"<p><span>{word}</span><button>Read more</button>" for word in ("ok", "fine", "good", "long"))
        + "<label><input type=checkbox>Yearly</label><p id=price>10 coins",
        script="document.onclick = ({target: {previousSibling: text}}) =>"
        " { if (text?.textContent == 'long') text.textContent = 'long story' };"
        "document.onchange = ({target}) => price.textContent = target.checked ? '100 coins' : '10 coins'",
    ),
    "/repeated": html(
        "".join(f"<div class=card><p hidden>{word} tree</p><button>Unfold</button></div>" for word in WORDS)
        + "<p id=out></p>",
        script="for (const b of document.querySelectorAll('button')) b.onclick = () => {"
        "const text = b.previousSibling; text.hidden = !text.hidden;"
        "if (text.textContent.startsWith('cedar')) out.textContent = text.hidden ? '' : 'an evergreen' }",
    ),
    "/tool": html(
        f"<button onclick='d.hidden = false'>Try it</button><div id=d role=dialog hidden style='{POPUP}'>"
        f"{'<input><button>Clear</button>' * 11}</div><button id=c>Copy</button><p id=out></p>",
        script="onkeydown = () => d.hidden = true; const say = text => () => out.textContent = text;"
        "c.onclick = () => navigator.clipboard.writeText('a').then(say('It was copied'), say('It went wrong'))",
    ),
    "/options": html(
        "<button id=b aria-expanded=false>Language</button><ul id=list hidden>"
        + "".join(f"<li role=option style=cursor:pointer>Tongue {n}" for n in range(500))
        + "</ul>",
        script="b.onclick = list.onclick = () => { b.ariaExpanded = list.hidden; list.hidden = !list.hidden }",
    ),
    "/spoiled": html(
        "<button id=b>Menu</button><div id=m hidden><p>entries</p><button id=n>Note</button></div><p id=out></p>",
        script="b.onclick = () => m.hidden = !m.hidden; n.onclick = () => out.textContent = 'a lasting note'",
    ),
    # Work of 300 ms lies between the two timers, as on a slow machine.
    "/timers": html(
        "<button id=b>Start</button><p id=out></p>",
        script="b.onclick = () => { out.textContent = ''; setTimeout(() => out.append('second'), 200);"
        "for (const end = performance.now() + 300; performance.now() < end;);"
        "setTimeout(() => out.append('first, '), 50) }",
    ),
    "/preloaded": html(
        "<button id=b>View photo</button><p id=out hidden>a caption</p>",
        script="b.onclick = () => out.hidden ? Object.assign(new Image, {src: '/red.png?large',"
        " onload: () => out.hidden = false}) : out.hidden = true",
    ),
    "/region": html(
        f"<button onclick='m.hidden = false'>Region</button><div id=m hidden style='{POPUP}'><p>Pick one</p>"
        "<button id=e>Europe</button></div><p id=out>offices in Lima</p>",
        script="e.onclick = () => { m.hidden = true; out.textContent = 'offices in Oslo' }",
    ),
    "/batches": html(
        "<div id=list></div><button id=b>Further comments</button>",
        script=f"const words = {list(WORDS)}; b.onclick = () => words.length && list.insertAdjacentHTML('beforeend',"
        " `<p>${words.shift()} <button onclick=\"this.replaceWith('in other words')\">Translate</button></p>`)",
    ),
    "/outside": html(
        "<p class=card><button onclick='one.hidden ^= 1'>Toggle</button><b id=one hidden>first</b></p>"
        "<p class=card><button onclick='note.hidden ^= 1'>Toggle</button></p><p id=note>a note</p>"
    ),
    "/long": html(
        "<p><button onclick=\"list.classList.toggle('open')\">Archive</button></p>"
        f"<div id=list>{'<b><i>row</i></b> ' * 650}<p>the tail</p></div>",
        "<style>#list:not(.open) p { display: none }</style>",
    ),
    "/share": html(
        "<button id=b>Share</button><p id=out hidden>tell your friends</p>",
        script="b.onclick = async () => { await navigator.clipboard.writeText('a'); out.hidden = !out.hidden }",
    ),
    "/listings": html(
        "".join(
            f"<div class={word}><button class=copy>Copy</button><pre><span>{word}</span> <span>=</span> <span>1</span>"
            f"<span hidden>\nprint({word})</span></pre><button class=copy>Whole {word}</button></div>"
            for word in WORDS
        )
        + "<p id=out></p>",
        script="let copies = 0; onclick = ({target}) => { const rest = target.parentNode.children[1].lastChild;"
        "if (target.textContent == 'Copy') navigator.clipboard.writeText(target.title = ++copies);"
        "else { rest.hidden ^= 1; out.textContent = rest.hidden ? '' : `${copies} copied` } }",
    ),
    "/drawing": html(
        "<button onclick=\"t.textContent = t.textContent == 'Sales rose' ? 'Costs fell' : 'Sales rose'\">Swap</button>"
        "<svg><rect/><text id=t y=20>Sales rose</text></svg>"
    ),
    "/imported": html(
        "<button id=b>Terms</button><p id=out></p>",
        script="b.onclick = async () => out.textContent = out.textContent ? '' : (await import('/terms.js')).default",
    ),
    "/confirm": html(
        "<button id=b>Close ticket</button><p id=out>",
        script="b.onclick = () => out.innerHTML = 'Really? <a href=/behind/row>Yes</a>'",
    ),
    "/unrecorded": html(
        "<table><thead><tr><th onclick='this.textContent += 1'>Price</table>"
        "<select aria-label=Size onchange='out.textContent = value'><option>small<option>large</select>"
        "<p id=out>small</p><iframe srcdoc='<button aria-expanded=false>Details</button>'></iframe>"
    ),
    "/notice": html("<p id=n>We are closed on Monday</p><p>bread</p>", script="setTimeout(() => n.remove(), 2000)"),
    "/splash": html(
        f"<p id=out>Loading…</p><div id=s style='{POPUP}'>Welcome to our bakery</div>",
        script="setTimeout(() => s.remove(), 1200); setInterval(() => out.textContent = 'rye bread', 2000)",
    ),
}
OTHERS = {f"/behind/{name}": html(f"behind {name}") for name in ("row", "window", "1999", "hover", "phone", "page5")}
OTHERS |= {f"/{name}.png": png(name) for name in ("red", "green", "blue")}
OTHERS |= {"/terms.js": reply("export default 'be kind'", "text/javascript")}
OTHERS |= {"/router/a": PAGES["/router"], "/router/b": PAGES["/router"], "/": links(*PAGES)}


def rows(request):
    page = request.query["page"]
    return reply(f"<p>row {page}a</p>" + ("<a href=/behind/page5>last</a>" if page == "5" else f"<p>row {page}b</p>"))(
        request
    )


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    queries = []

    async def graphql(request):
        queries.append(json.loads(await request.text())["query"])
        return web.Response(text=f"answer to {queries[-1]}")

    with serving(PAGES | OTHERS | {"/rows": rows, "/graphql": graphql}) as server:
        server.queries = queries
        yield server, Mirror(kage_py.clone(server.url, out=tmp_path_factory.mktemp("widgets")))


@pytest.fixture
def visit(site, browser):
    return partial(reading_sealed, browser, site[1])


def after(view, *labels):
    for label in labels:
        view.page.get_by_text(label, exact=True).first.click()
    return view.text


def slide_in_view(view):
    return view.page.evaluate("document.elementFromPoint(100, 60).textContent")


def warnings(mirror, path):
    return [each for each in mirror.result.warnings if each.url.endswith(path)]


def test_read_more_opens_and_closes(visit):
    with visit("/more") as view:
        assert [after(view, label) for label in ("Read more", "Less")] == ["Once upon a time Less", "Once Read more"]


def test_modal_closes_by_its_button_and_by_escape(visit):
    with visit("/modal") as view:
        assert after(view, "Terms") == "Terms be kind Shut"
        assert after(view, "Shut") == "Terms"
        after(view, "Terms")
        view.page.keyboard.press("Escape")
        assert view.text == "Terms"


def test_dialog_element_is_modal_again(visit):
    with visit("/dialog") as view:
        after(view, "Open")
        assert view.page.locator("dialog:modal").count() == 1
        assert after(view, "Shut", "Open", "Shut") == "Open"


def test_switch(visit):
    with visit("/switch") as view:
        assert after(view, "Yearly") == "Yearly 100 coins" and view.page.is_checked("input")
        assert after(view, "Yearly") == "Yearly 10 coins" and not view.page.is_checked("input")


def test_thumbnails_show_pictures_that_were_saved(visit, site):
    with visit("/thumbs") as view:
        for name in ("blue", "green"):
            view.page.get_by_alt_text(name).click()
            view.page.wait_for_function(f"() => large.src.includes('{name}') && large.naturalWidth == 80")


@pytest.mark.parametrize("settings", [{}, PHONE])
def test_carousel_starts_on_its_first_slide_and_goes_round(visit, settings):
    with visit("/carousel", **settings) as view:
        seen = [slide_in_view(view)]
        for selector in ("#forth", "#forth", "#forth", "#back", "#dots > :nth-child(2)", "#back"):
            view.page.click(selector)
            seen.append(slide_in_view(view))
        assert [text.split()[0] for text in seen] == ["ash", "birch", "cedar", "ash", "cedar", "birch", "ash"]


def test_carousel_without_buttons_scrolls_with_no_script(visit, site):
    assert "<script" not in site[1].text("/dragged")
    with visit("/dragged") as view:
        view.page.mouse.move(100, 60)
        view.page.mouse.wheel(5000, 0)
        view.page.wait_for_function("() => document.elementFromPoint(100, 60).textContent == 'cedar tree'")


def test_pager_is_followed_to_its_end(visit, site):
    assert "/behind/page5" in site[1].saved()
    with visit("/pager") as view:
        assert [after(view, label).split()[1] for label in "2→45←3"] == ["2a", "3a", "4a", "5a", "4a", "3a"]


def test_deck_turns_by_keyboard(visit):
    with visit("/deck") as view:
        keys = ("ArrowRight", "Space", "ArrowRight", "ArrowLeft")
        assert [view.page.keyboard.press(key) or view.text for key in keys] == ["birch", "cedar", "cedar", "birch"]


def test_hover_menu(visit):
    with visit("/hover") as view:
        view.page.get_by_text("Shop").hover()
        assert "Hats" in view.text
        view.page.get_by_text("elsewhere").hover()
        view.page.get_by_text("Hats").wait_for(state="detached")
        view.page.get_by_text("Shop").hover()
        after(view, "Hats")
        view.page.wait_for_url("**/behind/hover/index.html")


@pytest.mark.parametrize(
    ("path", "label", "text"),
    [("/popup", "No thanks", "article"), ("/popup", "Later", "article"), ("/age", "Adult", "wine")],
)
def test_pop_ups_can_be_dismissed(visit, path, label, text):
    with visit(path) as view:
        assert after(view, label) == text


@pytest.mark.parametrize(
    ("path", "label", "target"),
    [
        ("/links", "Row", "behind/row"),
        ("/links", "Window", "behind/window"),
        ("/router", "First", "router/a"),
        ("/router", "Second", "router/b"),
    ],
)
def test_buttons_that_lead_to_pages_are_links(visit, path, label, target):
    with visit(path) as view:
        view.page.get_by_text(label).click()
        view.page.wait_for_url(f"**/{target}/index.html")


def test_select_of_addresses_and_button_that_scrolls(visit):
    with visit("/links") as view:
        after(view, "Down")
        view.page.wait_for_function("() => Math.abs(end.getBoundingClientRect().top) < 2")
        view.page.select_option("select", label="1999")
        view.page.wait_for_url("**/behind/1999/index.html")


def test_tab_may_send_a_graphql_query_but_no_mutation(visit, site):
    server, mirror = site
    assert "query { b }" in server.queries and not any("mutation" in query for query in server.queries)
    with visit("/graphql-tabs") as view:
        assert after(view, "Two").endswith("answer to query { b }")
    assert "went wrong" not in mirror.text("/graphql-tabs")
    assert [(each.reason, each.detail) for each in warnings(mirror, "/graphql-tabs")] == [
        ("has controls that work only on the live site", "Three")
    ]


def test_spinner_that_waits_for_a_silenced_worker_is_not_recorded(site):
    assert "Loading" not in site[1].text("/worker")
    assert [each.detail for each in warnings(site[1], "/worker")] == ["Two"]


def test_idle_buttons_do_not_hide_a_working_one_and_a_delegated_switch_works(visit):
    with visit("/reviews") as view:
        view.page.get_by_text("Read more").last.click()
        text = after(view, "Yearly")
    assert "long story" in text and "100 coins" in text


def test_each_of_a_repeated_widget_works_also_outside_its_own_box(visit):
    with visit("/repeated") as view:
        for button in view.page.get_by_text("Unfold").all():
            button.click()
        assert all(f"{word} tree" in view.text for word in WORDS) and "an evergreen" in view.text


def test_a_change_inside_a_drawing_is_recorded(visit):
    with visit("/drawing") as view:
        after(view, "Swap")
        assert view.page.text_content("#t") == "Costs fell"


def test_only_two_copy_buttons_are_pressed_but_all_their_neighbours(visit):
    with visit("/listings") as view:
        text = after(view, f"Whole {WORDS[-1]}")
    assert len(WORDS) > 2 and f"print({WORDS[-1]})" in text and "2 copied" in text


def test_neither_a_tool_nor_the_answer_of_a_copy_button_is_recorded(site):
    assert "<script" not in site[1].text("/tool")
    assert [each.detail for each in warnings(site[1], "/tool")] == ["Try it"]


def test_each_option_of_a_long_list_closes_it(visit, site):
    with visit("/options") as view:
        assert "Tongue 499" in after(view, "Language")
        assert "Tongue" not in after(view, "Tongue 499")
    assert [each.detail for each in warnings(site[1], "/options")] == ["choosing from a long list"]


def test_menu_closes_although_a_press_inside_it_could_not_be_undone(visit):
    with visit("/spoiled") as view:
        assert "entries" in after(view, "Menu")
        assert after(view, "Menu") == "Menu"


def test_order_of_timers_does_not_depend_on_how_long_work_takes(visit):
    with visit("/timers") as view:
        assert "first, second" in after(view, "Start")


@pytest.mark.parametrize(
    ("path", "labels", "text"),
    [
        ("/imported", ["Terms"], "be kind"),
        ("/preloaded", ["View photo"], "a caption"),
        ("/region", ["Region", "Europe"], "offices in Oslo"),
        ("/batches", ["Further comments"] * 3, "cedar"),
        ("/share", ["Share"], "tell your friends"),
    ],
)
def test_what_comes_late_or_after_other_presses_is_recorded(visit, path, labels, text):
    with visit(path) as view:
        assert text not in view.text
        assert text in after(view, *labels)


def test_change_far_from_the_control_is_seen(visit):
    with visit("/outside") as view:
        view.page.get_by_text("Toggle").last.click()
        assert "a note" not in view.text
    with visit("/long") as view:
        assert "the tail" in after(view, "Archive")
        assert "the tail" not in after(view, "Archive")


def test_controls_that_are_not_recorded_are_named(site):
    found = warnings(site[1], "/unrecorded")
    assert {each.reason for each in found} == {"has controls that work only on the live site"}
    assert {name for each in found for name in each.detail.split(" | ")} == {"sorting by Price", "Size", "Details"}


def test_no_press_reaches_the_site_and_no_refusal_is_recorded(visit, site):
    server, mirror = site
    assert [path for path in server.paths if path.startswith("/act/")] == []
    assert "/rows?page=9" in server.paths  # so the gate was open again after those presses
    assert not any(words in mirror.text("/actions") for words in ("went wrong", "Loading", "Liked"))
    with visit("/actions") as view:
        assert "a long story" in after(view, "more")


@pytest.mark.parametrize("width", [390, 800])
def test_phone_menu_opens(visit, width):
    with visit("/phone", viewport={"width": width, "height": 800}) as view:
        assert after(view, "☰") == "☰ Contact chart"
        assert view.page.evaluate("document.documentElement.scrollWidth") == width
        assert after(view, "☰") == "☰ chart"


def test_menu_that_needs_no_script_still_works(visit):
    with visit("/checkbox") as view:
        assert [after(view, "Menu") for _ in range(3)] == ["Menu entries", "Menu", "Menu entries"]


def test_buttons_that_show_nothing_new_leave_the_page_without_script(site):
    assert "<script" not in site[1].text("/idle") and not warnings(site[1], "/idle")


def test_endless_stepper_is_cut_short(visit, site):
    assert "2020" not in site[1].text("/calendar")
    with visit("/calendar") as view:
        assert after(view, "Next", "Next").startswith("2002")


def test_timers_take_no_content_away(visit, site):
    with visit("/notice") as view:
        assert view.text == "We are closed on Monday bread"
    with visit("/splash") as view:
        assert view.text == "rye bread"
    assert "--verbatim" in str(site[1].result.altered)


def test_copy_repeats(site, tmp_path):
    server, mirror = site
    assert tree(kage_py.clone(server.url, out=tmp_path, workers=3).mirror) == tree(mirror.folder)


def test_for_a_member_only_routes_and_link_roles_are_followed(serve, clone):
    server = serve(PAGES | OTHERS | {"/": links("/links", "/router", "/confirm")})
    mirror = clone(server.url, header="Cookie: session=abcdefgh12345678")
    assert mirror.saved() == ["/", "/confirm", "/links", "/router", "/router/a", "/router/b"]
