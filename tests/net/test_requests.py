"""A server sees from kage what it sees from a plain Chromium."""

import asyncio
import json

import pytest

import kage_py
from kage_py.policy.http_cache import asks_the_same
from kage_py.records import Headers
from tests.support.chromium import hits_meanwhile, in_chromium
from tests.support.mirror import Mirror, tree
from tests.support.server import HOST, html, png, redirect, reply, serving

# From AT, with paths that begin with WHO.
ELEMENTS = """<link rel=stylesheet href=AT/WHO.css><script src=AT/WHO.js></script>
<script type=module src=AT/WHO.mjs></script>
<img src=AT/WHO.png><img crossorigin src=AT/WHO-cors.js.png><img src=AT/WHO-unnamed.png referrerpolicy=no-referrer>
<video src=AT/WHO.mp4></video><audio src=AT/WHO.mp3></audio><iframe src=AT/WHO-frame></iframe>"""
FETCHES = {
    "plain": {},
    "omit": {"credentials": "omit"},
    "include": {"credentials": "include"},
    "no-cors": {"mode": "no-cors"},
    "no-cors-post": {"mode": "no-cors", "method": "POST"},
    "post": {"method": "POST"},
    "text": {"method": "POST", "body": "a"},
    "put": {"method": "PUT", "credentials": "include"},
    "delete": {"method": "DELETE"},
    "language": {"mode": "no-cors", "headers": {"Content-Language": "de"}},
    "moved": {"mode": "no-cors"},
}
SCRIPT = f"""for (const [name, options] of Object.entries({json.dumps(FETCHES)})) fetch('AT/WHO-' + name, options);
fetch('AT/WHO-bytes', {{method: 'POST', body: new Uint8Array(2)}}); new Worker('/WHO-worker.js');"""
SHOW = """fetch('/absent').then(r => document.body.append(
  `[${r.status} ${r.statusText} ${r.headers.get('content-length')}]`))"""
COMPARED = """content-type content-length content-language origin referer cookie upgrade-insecure-requests
sec-fetch-site sec-fetch-mode sec-fetch-dest sec-fetch-user sec-ch-ua-mobile"""
COOKIES = [
    {"name": name, "value": "1", "domain": HOST, "path": "/", "sameSite": name, "httpOnly": True}
    for name in ("Strict", "Lax")
]


def asking(who, at, more="", script=""):
    return html(ELEMENTS + more, script=SCRIPT + script).replace("WHO", who).replace("AT", at)


def anything(request):
    allowed = {"Access_Control_Allow_Origin": request.headers.get("Origin", "*"), "Access_Control_Allow_Methods": "PUT"}
    mime = {"png": "image/png", "css": "text/css", "js": "text/javascript", "mjs": "text/javascript"}
    kind = mime.get(request.path.rpartition(".")[2], "text/plain")
    body = png("red") if kind == "image/png" else ""
    return reply(body, kind, Access_Control_Allow_Credentials="true", **allowed)(request)


def site():
    frames = "<iframe src={other}/stranger></iframe><iframe sandbox=allow-scripts src=/sandboxed></iframe>"
    routes = {
        "/": asking("own", "", frames + asking("out", "{other}"), SHOW),
        "/stranger": asking("stranger", "{origin}", "<iframe src={origin}/nested></iframe>"),
        "/nested": asking("nested", ""),
        "/sandboxed": html("<img src=/sandboxed.png>"),
        "/own.css": "body { background: url({other}/own-sheet.png) }",
        "/out.css": "html { background: url({origin}/out-sheet.png) }",
        "/absent": lambda request: (answer := reply("four", status=404)(request)).set_status(404, "Lost") or answer,
        "*": anything,
    }
    for who in ("own", "out", "stranger", "nested"):
        routes[f"/{who}-moved"] = redirect(f"/{who}-landed")
        routes[f"/{who}-worker.js"] = f"fetch('/{who}-from-worker').then(() => postMessage(0))"
    return routes


def compared(headers):
    same = {name: headers.get(name) for name in COMPARED.split()}
    return same | {"cookie": sorted(headers.get("cookie", "").split("; "))}


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    (login := folder / "login.json").write_text(json.dumps({"cookies": COOKIES}))
    with serving(site()) as server:
        with hits_meanwhile(server) as ours:
            options = {"storage_state": login, "no_robots": True, "allow_action": "*"}  # or PUT and DELETE are withheld
            mirror = Mirror(kage_py.clone(server.url, out=folder, **options))
        ours = {name: each for name, each in ours.items() if "sitemap" not in name and "robots" not in name}

        async def visit(page):
            await page.goto(server.url, wait_until="networkidle")
            async with asyncio.timeout(20):
                while {name for name in ours if "favicon" not in name} - {f"{h.method} {h.path}" for h in server.hits}:
                    await asyncio.sleep(0.05)

        with hits_meanwhile(server) as theirs:
            in_chromium(visit, storage_state=login)
    return ours, theirs, mirror


@pytest.mark.browser
def test_each_request_is_as_chromium_sends_it(both):
    ours, theirs, _ = both
    assert len(theirs) > 90
    assert theirs.keys() - ours.keys() == set()
    differences = {
        (name, header, str(value), str(expected[header]))
        for name in theirs
        for expected in [compared(theirs[name][0])]
        for each in ours[name]
        for header, value in compared(each).items()
        if value != expected[header]
    }
    assert sorted(differences) == []


@pytest.mark.browser
def test_no_picture_is_asked_for_as_jpeg_xl(both):
    ours, theirs, _ = both
    assert ours["GET /own.png"][0]["accept"] == theirs["GET /own.png"][0]["accept"].replace("image/jxl,", "")
    assert not [each for requests in ours.values() for each in requests if "jxl" in each["accept"]]


@pytest.mark.browser
def test_a_script_sees_the_status_text_and_the_length(both):
    assert "[404 Lost 4]" in both[2].text("/")


@pytest.mark.browser
def test_requests_without_a_browser_are_as_chromium_sends_them(serve, clone):
    page = html("<link rel=stylesheet href=/a.css><img src=/moved.png><img src={other}/b.png><iframe src=/f></iframe>")
    page += "<a href=/next>next</a>"
    routes = {"/": redirect("/start"), "/start": page, "/next": html(), "/f": html("<img src=/f.png>"), "*": anything}
    server = serve(routes | {"/a.css": "body { background: url(/c.png) }"})
    server.routes["/moved.png"] = redirect(server.other + "/landed.png", Set_Cookie="hop=1")

    async def visit(tab):
        await tab.goto(server.url)
        await tab.click("a")
        await tab.wait_for_url("**/next")

    with hits_meanwhile(server) as theirs:
        in_chromium(visit)
    with hits_meanwhile(server) as ours:
        clone(server.url, render="never")
    racing = {"cookie": None, "referer": None}
    assert len(theirs) >= 10
    assert {name: compared(ours[name][0]) | racing for name in theirs} == {
        name: compared(each[0]) | racing for name, each in theirs.items()
    }


@pytest.mark.browser
def test_the_page_and_the_server_are_told_the_same_browser(serve, clone):
    script = "document.body.append(navigator.webdriver, navigator.userAgentData.brands.map(each => each.brand))"
    text = clone((server := serve({"/": html(script=script)})).url).text("/")
    assert ("false" in text, "Chromium" in text, "Headless" in text + repr(server.hits)) == (True, True, False)
    assert '"Chromium";v="156"' in server.hits[-1].headers["Sec-CH-UA"]


def test_only_a_secure_address_gets_metadata(serve, clone):
    server = serve({"/": html()})
    clone(f"http://site.test:{server.port}", resolve=f"site.test:{server.port}:{HOST}")
    assert not [name for hit in server.hits for name in hit.headers if name.lower().startswith("sec-")]
    assert server.hits[-1].headers["Upgrade-Insecure-Requests"] == "1"


@pytest.mark.parametrize(("mime", "is_same"), [("image/webp", True), ("image/jxl", False)])
def test_an_answer_to_a_request_without_metadata_is_still_revalidated(mime, is_same):
    earlier = Headers([("Accept", "image/jxl,image/webp")])
    now = Headers(
        [("Accept", "image/webp,image/apng"), ("Sec-Fetch-Dest", "image"), ("Upgrade-Insecure-Requests", "1")]
    )
    assert asks_the_same(earlier, now, Headers([("Content-Type", mime)])) == is_same


@pytest.mark.browser
def test_a_blob_frame_has_the_same_name_each_time(serve, clone, tmp_path):
    script = "frames[0].location = URL.createObjectURL(new Blob(['<h1>blob</h1>'], {type: 'text/html'}))"
    url = serve({"/": html("<iframe></iframe>", script=script)}).url
    first, second = (tree(clone(url, out=tmp_path / name).folder) for name in "ab")
    assert (first.keys(), "<h1>blob" in repr(first)) == (second.keys(), True)
