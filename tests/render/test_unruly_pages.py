"""One bad page costs only itself, and no page affects the next."""

import asyncio
import io
import wave

import pytest
from aiohttp import web

import kage_py
from tests.render.fidelity.case import mount, page
from tests.support.mirror import Mirror
from tests.support.server import html, links, reply, serving, slowly

pytestmark = pytest.mark.browser


async def radio(request):
    response = web.StreamResponse(headers={"Content-Type": "audio/mpeg"})
    await response.prepare(request)
    for _ in range(600):
        await response.write(bytes(2000))
        await asyncio.sleep(0.1)
    return response


SILENT = slowly(60, reply())
CASES = {
    "silent-picture": page(
        "<img src={other}/silent-picture/a.png>", "onload = () => document.body.append('words')", a_png=SILENT
    ),
    "silent-script": page("<script src={other}/silent-script/a.js></script>words", a_js=SILENT),
    "long-poll": page("words", "fetch('poll').catch(() => document.body.remove())", poll=SILENT),
    "radio": page("words<audio src=live autoplay></audio>", "1", live=radio),
    "busy-after-load": page("words", "onload = () => setTimeout(() => { for (;;); })"),
    "prompt-loop": page("words", "while (prompt('?') !== 'yes');"),
    "loop-on-leaving": page("words", "onpagehide = onbeforeunload = () => { for (;;); }"),
    "restless": page(
        "words<b id=b></b>",
        "const c = new MessageChannel; (c.port1.onmessage = () => c.port2.postMessage(b.title = Math.random()))()",
    ),
    "frame-without-a-document": page("words<iframe src=file:///nothing></iframe>", "1"),
    "pop-up": page("words<a id=a href=secret target=_blank></a>", "open('secret'); a.click(); a.remove()"),
    "submits-itself": page(
        "words<form id=f method=post action=secret></form>", "f.submit(); navigator.sendBeacon('secret')"
    ),
}


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    with serving(mount(CASES)) as site:
        options = {"render_timeout": "9s", "timeout": "4s", "retries": 0, "workers": 6}
        return site, Mirror(kage_py.clone(site.url, out=tmp_path_factory.mktemp("out"), **options))


@pytest.mark.parametrize("name", CASES)
def test_the_page_is_saved(crawl, name):
    assert "words" in crawl[1].text(f"/{name}/")


def test_a_stopped_script_is_reported(crawl):
    site, mirror = crawl
    stopped = {problem.url for problem in mirror.result.warnings if "script that never ends" in problem.reason}
    assert stopped == {f"{site.url}/busy-after-load/", f"{site.url}/prompt-loop/"}
    assert mirror.result.exit_code == 0


def test_a_long_poll_that_outlasts_the_timeout_is_no_failure(serve, clone):
    site = serve({"/": html("words", script="fetch('poll').catch(() => document.body.remove())"), "/poll": SILENT})
    mirror = clone(site.url, timeout="2s", retries=0)
    assert "words" in mirror.text("/")
    assert mirror.result.exit_code == 0


def test_no_window_opens_and_no_form_or_beacon_is_sent(crawl):
    assert [path for path in crawl[0].paths if "secret" in path] == []


def test_a_script_that_waits_for_its_prefetch_goes_on_and_nothing_is_fetched(serve, clone):
    script = """const link = Object.assign(document.createElement('link'), {rel: 'prefetch', href: '/next.js'});
        link.onload = () => document.body.append('went ' + 'on'); document.head.append(link)"""
    site = serve({"/": html("words", script=script), "/next.js": reply("1", "text/javascript")})
    text = clone(site.url).text("/")
    assert "went on" in text and "prefetch" not in text
    assert "/next.js" not in site.paths


def test_scripts_read_cookies_that_the_server_set_on_an_earlier_page(serve, clone):
    home = reply(links("/next"), Set_Cookie="theme=dark")
    mirror = clone(serve({"/": home, "/next": html(script="document.body.append(document.cookie)")}).url)
    assert "theme=dark" in mirror.text("/next")


def test_a_sheet_that_many_components_adopt_is_stored_once(serve, clone):
    script = """const sheet = new CSSStyleSheet; sheet.replaceSync('.unique{color:red}'.repeat(5000));
    for (let n = 0; n < 500; n++)
      document.body.appendChild(document.createElement('p'))
        .attachShadow({mode: 'open'}).adoptedStyleSheets = [sheet]"""
    mirror = clone(serve({"/": html("words", script=script)}).url)
    assert sum(path.read_bytes().count(b".unique") for path in mirror.folder.rglob("*.*") if path.is_file()) == 5000


def test_settle_waits_in_real_time(serve, clone):
    script = (
        "let n = 0; const id = setInterval(() => ++n == 3 && (document.body.append('late'), clearInterval(id)), 1500)"
    )
    assert "late" in clone(serve({"/": html("words", script=script)}).url, settle="2s").text("/")


def test_media_is_saved_whole_and_scripts_can_read_it(serve, clone):
    with wave.open(data := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000 * 400))
    script = "a.onloadedmetadata = () => document.body.append(`${a.duration} seconds`)"
    site = serve({"/": html("<audio id=a src=a.wav></audio>", script=script), "/a.wav": data.getvalue()})
    mirror = clone(site.url)
    assert "400 seconds" in mirror.text("/")
    assert mirror.file("/a.wav").read_bytes() == data.getvalue()
    assert site.paths.count("/a.wav") == 1


def test_an_embedded_player_becomes_a_picture_and_a_link(serve, clone):
    player = html("<video id=v></video>", script="v.src = URL.createObjectURL(new MediaSource)")
    site = serve({"/": html("<iframe src={other}/player></iframe>"), "/player": player})
    made = {path.suffix: path for path in (clone(site.url).folder / "_kage/_made").iterdir()}
    assert f'<a href="{site.other}/player" target="_top"><img src="{made[".png"].name}"' in made[".html"].read_text()
