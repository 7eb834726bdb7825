"""A stranger's frame gets nothing of the login, by any way, and takes nothing from the site's own pages."""

import json

import pytest

import kage_py
from tests.support.chromium import hits_meanwhile
from tests.support.logins import SESSION, cookie_file, cookie_line, echo_socket, socket_script
from tests.support.mirror import Mirror, tree
from tests.support.server import HOST, html, png, reply, serving

# Whatever a stranger causes has "theirs" in its path.
STRANGER = html(
    """<script src={origin}/me.js></script><img src={origin}/theirs.png><img src={origin}/avatar.png>
    <img src={origin}/theirs-1.png srcset='{origin}/theirs-1.png 1x, {origin}/theirs-unused.png 9x'>
    <link rel=stylesheet href={origin}/theirs.css><iframe src={origin}/theirs-frame></iframe>
    <iframe srcdoc='<script src={origin}/theirs-srcdoc.js></script>'></iframe>""",
    "<meta name=referrer content=no-referrer><base href={origin}/>",
    """document.body.append('frame:' + window.me);
    for (const path of ['theirs-fetch', 'data']) fetch('{origin}/' + path, {mode: 'no-cors', credentials: 'include'});
    const code = `fetch('{origin}/theirs-worker', {mode: 'no-cors', credentials: 'include'})
      .then(() => postMessage(0))`;
    new Worker(URL.createObjectURL(new Blob([code])))""",
)
OWN = "fetch('/data').then(r => r.text()).then(text => document.body.append(`page:${me} data:${text}`));"
OWN += "fetch('/omitted', {credentials: 'omit'})"
CREDENTIALS = {"cookie", "authorization", "badge"}


def who(request):
    return "member" if CREDENTIALS & set(map(str.lower, request.headers)) else "guest"


def cacheable(make, mime):
    def answer(request):
        cookie = {"Set_Cookie": "sid=guest"} if who(request) == "guest" else {}
        return reply(make(who(request)), mime, Cache_Control="max-age=600", **cookie)(request)

    return answer


def site(server, stranger, first):
    frame = html(f"<iframe src={stranger}/widget></iframe><a href=/NEXT>next</a>")
    own = html(
        "<script src=/me.js></script><img loading=lazy hidden src=/avatar.png><a href=/NEXT>next</a>", script=OWN
    )
    pages = [frame, own] if first == "stranger" else [own, frame]
    return {
        "/": html("<a href=/0>first</a>"),
        "/0": pages[0].replace("NEXT", "1"),
        "/1": pages[1].replace("NEXT", "2"),
        "/2": own,
        "/widget": STRANGER.replace("{origin}", server.url),
        "/me.js": cacheable(lambda name: f"me = '{name}'", "text/javascript"),
        "/data": cacheable(str, "text/plain"),
        "/avatar.png": cacheable(lambda name: png("green" if name == "member" else "red"), "image/png"),
        "/theirs.css": "body { background: url(theirs-sheet.png) } .unused { background: url(theirs-rule.png) }",
        "/theirs-frame": html(
            "<img src=/theirs-nested.png><iframe loading=lazy src=/theirs-inner></iframe>",
            script=socket_script().replace("/ws", "/ws?theirs") + "fetch('/theirs-api')",
        ),
        "/ws": echo_socket,
        "*": reply(png("blue"), "image/png"),
    }


@pytest.mark.browser
@pytest.mark.parametrize(
    ("login", "first", "is_same_site"),
    [("saved", "stranger", False), ("given", "member", False), ("file", "stranger", True), ("set", "member", False)],
)
def test_a_stranger_is_a_guest_and_the_site_a_member(serve, tmp_path, login, first, is_same_site):
    cookie = {"name": "sid", "value": SESSION, "domain": HOST, "sameSite": "Strict", "httpOnly": True}
    (state := tmp_path / "state.json").write_text(json.dumps({"cookies": [cookie]}))
    options = {
        "saved": {"storage_state": state},
        "file": {"cookies": cookie_file(tmp_path, cookie_line()), "auth": "ann:hunter2"},
        "given": {"header": [f"Cookie: sid={SESSION}", "Badge: open-7Gq2"], "auth": "ann:hunter2"},
        "set": {},
    }[login]
    server, neighbour = serve({}), serve({})
    server.routes = neighbour.routes = site(server, neighbour.url if is_same_site else server.other, first)
    if login == "set":
        server.routes["/"] = reply(server.routes["/"], Set_Cookie=f"sid={SESSION}; HttpOnly")
    with hits_meanwhile(server) as hits:
        mirror = Mirror(kage_py.clone(server.url, out=tmp_path, workers=1, **options))
    theirs = {name: each for name, each in hits.items() if "theirs" in name}
    assert len(theirs) == 14
    if login == "set":  # with no login, the browser opens sockets itself
        assert theirs["GET /ws?theirs"][0].pop("cookie") == "kage-None=1"
    assert not {name for name, requests in theirs.items() for each in requests if CREDENTIALS & each.keys()}
    files = tree(mirror.folder)
    assert ("frame:guest" in repr(files), "frame:member" in repr(files)) == (True, False)
    assert all("page:member data:member" in mirror.text(path) for path in ("/1" if first == "stranger" else "/0", "/2"))
    assert next(mirror.folder.rglob("avatar.png")).read_bytes() == png("green")
    assert hits["GET /2"][0]["cookie"] == f"sid={SESSION}"
    assert {frozenset(CREDENTIALS & each.keys()) - {"badge"} for each in hits["GET /omitted"]} == {frozenset()}


def test_a_strangers_frame_is_a_guest_without_a_browser_too(serve, clone):
    server = serve({})
    server.routes = site(server, server.other, "stranger")
    with hits_meanwhile(server) as hits:
        clone(server.url, render="never", auth="ann:hunter2")
    theirs = [each for name, requests in hits.items() if "theirs" in name for each in requests]
    assert (len(theirs) >= 8, [each for each in theirs if CREDENTIALS & each.keys()]) == (True, [])
    assert "authorization" in hits["GET /avatar.png"][-1]


@pytest.mark.browser
def test_a_second_seed_has_the_login_when_the_first_asks_it(tmp_path):
    script = "fetch('{other}/api', {credentials: 'include'}); fetch('{other}/plain')"
    with serving({"/": html(script=script), "/api/": html()}) as server, hits_meanwhile(server) as hits:
        cookies = cookie_file(tmp_path, cookie_line(domain="127.0.0.2"))
        kage_py.clone([server.url, server.other + "/api/"], out=tmp_path, cookies=cookies, auth="ann:hunter2")
    assert CREDENTIALS & hits["GET /api"][0].keys() == {"cookie", "authorization"}
    assert CREDENTIALS & hits["GET /plain"][0].keys() == {"authorization"}
