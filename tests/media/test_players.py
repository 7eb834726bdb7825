"""Players, facades and viewers that worked through the site's scripts, as a reader finds them in the copy."""

import pytest

import kage_py
from tests.support.films import FREE_CODECS, packaged
from tests.support.mirror import Mirror, tree
from tests.support.server import html, links, png, reply, serving
from tests.support.viewer import viewing

pytestmark = pytest.mark.browser

BOX = "<div style='position:relative;width:320px'><video width=320 height=200 style=display:block %s></video>%s</div>"
ON_IT = "position:absolute;left:0;top:0;width:320px;height:200px"
COVER = f"<button style='{ON_IT};background:url(/p.png)'>Play</button>"
BAR = "<div><button aria-label=Pause></button><input type=range> 0:00</div>"
NO_CONTROLS = "<style>::-webkit-media-controls{display:none!important}</style>"
FILM = "src=/a.webm"
REPLACED = {
    "cover": NO_CONTROLS + BOX % (FILM, COVER),
    "cover-over-controls": BOX % (f"{FILM} controls", COVER),
    "titled-cover": BOX % (FILM, f"<div style='{ON_IT}'><h2>Kept words</h2><button>Play</button></div>"),
    "silent-with-a-bar": BOX % (f"{FILM} muted autoplay", BAR),
    "lazy-source": BOX % ("data-src=/a.webm", COVER),
    "shadow": f"<div><template shadowrootmode=open>{BOX % (FILM, COVER)}</template></div>",
    "sound": f"<div><b>Kept words</b><div hidden><audio {FILM}></audio></div>{BAR}</div>",
    "sound-in-a-script": "<p><button id=playButton>Go</button><script>new Audio('/a.webm')</script>",
}
LEFT_ALONE = {
    "background": BOX % (f"{FILM} muted autoplay loop", f"<div style='{ON_IT}'><button>Pause</button></div>"),
    "chime": f"<div><audio {FILM}></audio><button>Send</button></div>",
    "plain": BOX % (f"{FILM} controls", "") + "<button>Play a game</button>",
    "card": "<div data-url={other}/story data-video-thumb={other}/t data-id=abcdefghijk><button>Read</button></div>",
    "loaded-embed": "<div data-embed={other}/embed/1><iframe src=/plain></iframe><button>Share</button></div>",
}
STILL = "<img src=/p.png width=320 height=200>"
YOUTUBE = "https://www.youtube.com/watch?v=abcdefghijk"
FACADES = {
    "address": (f"<div data-src={{other}}/embed/1>{STILL}</div>", "/embed/1"),
    "element": (f"<lite-youtube videoid=abcdefghijk style=display:block>{STILL}</lite-youtube>", YOUTUBE),
    "id": (f"<div class=vimeo-box data-video-id=1234567>{STILL}</div>", "https://vimeo.com/1234567"),
    "noscript": (f"<div>{STILL}<noscript><iframe src={{other}}/embed/2></iframe></noscript></div>", "/embed/2"),
    "thumbnail": (
        "<p style='cursor:pointer;height:200px;background:url(/ytimg.com/vi/abcdefghijk/0.jpg)'>",
        YOUTUBE,
    ),
    "consent": ("<div><iframe data-blocked-src={other}/map width=320 height=200></iframe></div>", "/map"),
}

# Like real players, this asks for its manifest, feeds a MediaSource, and leaves no address in the markup.
PLAYER = """async function play(video, url, wait) {
  const source = new MediaSource;
  video.src = URL.createObjectURL(source);
  await new Promise(done => { source.onsourceopen = done });
  await new Promise(done => setTimeout(done, wait));
  const text = await new Response((await fetch(url)).body).text();
  source.duration = text.match(/#EXTINF/g).length;
  const init = await (await fetch(new URL('init.mp4', new URL(url, location)))).arrayBuffer();
  source.addSourceBuffer('video/mp4;codecs="vp09.00.10.08"').appendBuffer(init);
}"""
VIDEOS = "<video id=a controls></video><video id=b controls></video>"
VIEWER = html("<canvas width=400 height=500></canvas>", script="fetch('{other}/files/7').then(r => r.arrayBuffer())")


def routes():
    markup = REPLACED | LEFT_ALONE | {name: each for name, (each, _) in FACADES.items()}
    pages = {f"/{name}": html(body, script="0") for name, body in markup.items()} | {
        "/streams": html(VIDEOS, script=PLAYER + "play(a, '/long/a.m3u8', 200); play(b, '/short/a.m3u8', 0)"),
        "/unknown": html("<video id=a poster=/p.png></video>", script="a.src = URL.createObjectURL(new MediaSource)"),
        "/viewer": html("<iframe src=/viewer.html width=500 height=500></iframe>"),
    }
    stream = {"codecs": (FREE_CODECS[0], None), "hls_segment_type": "fmp4"}
    return {
        **pages,
        **packaged("/a.webm", codecs=FREE_CODECS),
        **packaged("/long/a.m3u8", seconds=6, **stream),
        **packaged("/short/a.m3u8", seconds=2, **stream),
        "/": links(*pages),
        "/p.png": png("red"),
        "/ytimg.com/vi/abcdefghijk/0.jpg": png("red"),
        "/viewer.html": VIEWER,
        "/files/7": reply(b"%PDF-1.4 whole", "application/octet-stream", Access_Control_Allow_Origin="*"),
    }


@pytest.fixture(scope="module")
def site():
    with serving(routes()) as server:
        yield server


@pytest.fixture(scope="module")
def mirror(site, tmp_path_factory):
    return Mirror(kage_py.clone(site.url, out=tmp_path_factory.mktemp("players")))


def altered(mirror, name):
    return [each.reason for each in mirror.result.altered if each.url.endswith(f"/{name}")]


@pytest.mark.parametrize("name", REPLACED)
def test_the_browsers_play_button_takes_the_place_of_the_sites(browser, mirror, name):
    with viewing(browser, mirror.file(f"/{name}").as_uri()) as copy:
        media = copy.page.locator("video,audio").element_handle()
        copy.page.wait_for_function("media => media.readyState > 2", arg=media)
        media.evaluate("media => media.pause()")
        box = media.bounding_box()
        media.click(position={"x": 24, "y": box["height"] - (20 if name.startswith("sound") else 48)})
        copy.page.wait_for_function("media => !media.paused", arg=media)
        assert copy.page.locator("button,input").count() == 0
        assert ("Kept words" in copy.text) == ("Kept words" in REPLACED[name])
        assert bool(media.get_attribute("poster")) == (COVER in REPLACED[name])
    assert ["--verbatim" in reason for reason in altered(mirror, name)] == [True]


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_what_is_no_dead_player_is_left_alone(mirror, name):
    text = mirror.text(f"/{name}")
    assert (altered(mirror, name), "<button" in text, "<a " in text) == ([], True, False)
    assert (' controls=""' in text) == (name == "plain")


@pytest.mark.parametrize("name", FACADES)
def test_a_facade_links_to_its_embed(browser, site, mirror, name):
    with viewing(browser, mirror.file(f"/{name}").as_uri()) as copy:
        address = copy.page.evaluate("document.elementFromPoint(150, 100).href")
    assert (address.removeprefix(site.other), len(altered(mirror, name))) == (FACADES[name][1], 1)


def test_each_player_gets_its_own_stream(browser, mirror):
    with viewing(browser, mirror.file("/streams").as_uri()) as copy:
        copy.page.wait_for_function("a.duration && b.duration")
        assert copy.page.evaluate("[a, b].map(video => Math.round(video.duration))") == [6, 2]


def test_a_stream_without_a_manifest_links_to_the_live_page(browser, site, mirror):
    with viewing(browser, mirror.file("/unknown").as_uri()) as copy:
        assert copy.page.get_attribute("a:has(video[poster])", "href") == f"{site.url}/unknown"
    assert [each.url for each in mirror.result.warnings] == [f"{site.url}/unknown"]


def test_a_viewer_links_to_its_saved_file(browser, mirror):
    with viewing(browser, mirror.file("/viewer").as_uri()) as copy:
        address = copy.page.frames[1].get_by_text("Open the whole PDF").evaluate("link => link.href")
    file = mirror.file("/files/7")
    assert (address, file.suffix, file.read_bytes()) == (file.as_uri(), ".pdf", b"%PDF-1.4 whole")


def test_a_repeat_gives_the_same_bytes(site, clone, tmp_path):
    first, second = (clone(f"{site.url}/streams", out=tmp_path / name).folder for name in "ab")
    assert tree(first) == tree(second)


def test_verbatim_changes_no_player_and_no_facade(serve, clone):
    body = REPLACED["cover"] + FACADES["address"][0]
    mirror = clone(serve(routes() | {"/": html(body, script="0")}).url, verbatim=True)
    assert (mirror.result.altered, "<button" in mirror.text("/"), "<a " in mirror.text("/")) == ((), True, False)
