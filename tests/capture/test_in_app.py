"""A single-page app is started once, and its pages still have the bytes that full loads give."""

import math
import re

import pytest

from kage_py.capture import in_app
from kage_py.capture.in_app import _section
from tests.support.mirror import tree
from tests.support.server import html, links, reply
from tests.support.shortcuts import both_ways

pytestmark = pytest.mark.browser

ROUTER = """fetch('/%(name)s/started', {cache: 'no-store'});
let memory = [], serial = 0;
async function draw() {
  const n = +(location.hash || location.pathname).split('/').pop();
  const words = await (await fetch('/words/' + n)).text();
  out.innerHTML = `<h1>${words}</h1><button onclick="this.nextSibling.hidden ^= 1">More</button><p hidden>rest</p>`;
  if (n != %(untitled)s) document.title = words;
  %(extra)s
}
onpopstate = draw; draw()"""
# Each does something to one or two pages, or to those after them, that a reader who loads them would not see.
TRAPS = {
    "history": "if (n == 5) out.append('Seen: ' + memory); memory.push(n)",
    "leftover": "if (n == 5) document.body.className = 'dark'",
    "counter": "if (n == 4 || n == 5) out.firstChild.id = 'tab' + ++serial",
    "variable": "if (n == 4) serial = 1; if (n > 1) out.append(serial && n != 4 ? 'euros' : 'pounds')",
    "untitled": "",
    "language": "out.append(window.language ??= location.search)",
    "undo": "out.children[1].onmousedown = () => { setTimeout(() => fetch('/act', {method: 'DELETE'}), 2000) }",
    "sync": "if (serial) fetch('/act', {method: 'POST'}).catch(() => {}); out.onmousedown = () => serial++",
}
TRAP_PAGES, PLAIN_PAGES = range(1, 8), range(1, 16)
ADDRESSES = {
    **{name: [f"/{name}/{n}" for n in TRAP_PAGES] for name in TRAPS},
    "language": [f"/language/{n}{'?de' * (n == 5)}" for n in TRAP_PAGES],
    "hash": [f"/hash/#/{n}" for n in TRAP_PAGES],
    "plain": [f"/plain/{n}" for n in PLAIN_PAGES],
}


def routes():
    found = {"/": links(*(address for each in ADDRESSES.values() for address in each))}
    found |= {f"/words/{n}": reply(f"chapter {chr(96 + n) * 4}", "text/plain") for n in PLAIN_PAGES}
    for name, addresses in ADDRESSES.items():
        script = ROUTER % {"name": name, "untitled": 5 if name == "untitled" else 0, "extra": TRAPS.get(name, "")}
        found |= {re.split("[#?]", address)[0]: html("<div id=out></div>", script=script) for address in addresses}
        found[f"/{name}/started"] = reply("", "text/plain")
    return found


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:  # the shortcut would not pay for such small and light apps
        patch.setattr(in_app, "_FEWEST_PAGES_LEFT", 12)
        patch.setattr(in_app, "_FIRST_MOVE_ALLOWANCE", math.inf)
        return both_ways(routes(), tmp_path_factory.mktemp("copies"))


@pytest.mark.parametrize("name", ADDRESSES)
def test_pages_are_those_of_full_loads(copies, name):
    quick, full = ({file: data for file, data in tree(each.folder).items() if name in file} for each in copies[:2])
    assert len(full) == len(ADDRESSES[name])
    assert quick == full


@pytest.mark.parametrize("name", ["plain", "hash"])
def test_app_is_loaded_only_to_find_and_check_the_shortcut(copies, name):
    # Two pages before the trial, the start of the app, the first page that it shows, and the last.
    assert copies[2][f"/{name}/started"] == 5


def test_going_back_and_forth_costs_the_site_no_request(copies):
    assert copies[2]["/words/12"] == 1


def test_what_a_press_left_to_do_is_not_sent_from_a_later_page(copies):
    assert copies[2]["/act"] == 0


def starts_of_app(serve, clone, extra):
    """How often an app of `PLAIN_PAGES` is started, if `extra` runs as it draws each route."""
    shell = html("<div id=out></div>", script=ROUTER % {"name": "plain", "untitled": 0, "extra": extra})
    server = serve(routes() | dict.fromkeys(ADDRESSES["plain"], shell) | {"/": links(*ADDRESSES["plain"])})
    assert clone(server.url, workers=1).result.pages == len(PLAIN_PAGES) + 1
    return server.paths.count("/plain/started")


def test_small_app_is_not_even_tried(serve, clone):
    assert starts_of_app(serve, clone, "") == len(PLAIN_PAGES)


def test_app_whose_moves_are_slower_than_its_loads_is_loaded_page_by_page(serve, clone, monkeypatch):
    monkeypatch.setattr(in_app, "_FEWEST_PAGES_LEFT", 12)
    slow_moves = "for (const end = performance.now() + 600 * serial; performance.now() < end;); serial = 1"
    assert starts_of_app(serve, clone, slow_moves) == len(PLAIN_PAGES) + 1  # one start for the trial


@pytest.mark.parametrize(
    ("one", "other", "share"),
    [
        ("/guide/a", "/guide/b", True),
        ("/guide/a/", "/guide/b/", True),
        ("/guide/a/", "/api/a/", False),
        ("/de/", "/fr/", False),
    ],
)
def test_pages_of_one_folder_share_a_sample(one, other, share):
    assert (_section(f"http://a.test{one}") == _section(f"http://a.test{other}")) == share
