"""Trackers' frames, players and polls are cut short and reported. Ordinary frames and requests are left alone."""

from itertools import count

import pytest
from aiohttp import web

from kage_py.render.snapshot import PLAYER
from tests.support.mirror import tree
from tests.support.server import html, reply, slowly

STREAM = "v.src = URL.createObjectURL(new MediaSource)"
FRAMES = {  # the attributes of another site's frame, and its document
    "shown-by-a-rule": ('hidden class="shown"', ""),
    "closed-tab": ('width="560" style="display:none"', ""),
    "article-with-a-video": ('width="900" height="600"', html("<video id=v></video>", script=STREAM)),
    "page-with-music": ("", html("<audio id=v></audio>", script=STREAM)),
}
GUESSED = {
    "hidden": ("hidden", ""),
    "dot": ('width="1" height="1"', ""),
    "player": ("", html("<video id=v></video>", script=STREAM)),
}
WIDGETS = "for (let n = 0; n < 200; n++) fetch('/rate').then(r => r.text()).then(t => document.body.append(t))"
POLL = "(function poll() { fetch('/job').then(r => r.text()).then(t => t ? document.body.append(t) : poll()) })()"


def site(frames, script, **routes):
    body = "".join(f'<iframe src="{{other}}/{name}" {attributes}></iframe>' for name, (attributes, _) in frames.items())
    documents = {f"/{name}": f"{document}<p>INSIDE-{name}" for name, (_, document) in frames.items()}
    page = html(body, "<style>.shown{display:block}</style>", script)
    return documents | {"/": page} | {f"/{name}": route for name, route in routes.items()}


def kept(mirror, frames):
    return [name for name in frames if any(f"INSIDE-{name}".encode() in data for data in tree(mirror.folder).values())]


@pytest.mark.browser
def test_ordinary_frames_and_requests_are_left_alone(serve, clone):
    mirror = clone(serve(site(FRAMES, WIDGETS, rate=slowly(0.05, reply("EUR")))).url)
    assert kept(mirror, FRAMES) == list(FRAMES)
    assert mirror.text("/").count("EUR") == 200
    assert mirror.result.altered == ()


@pytest.mark.browser
@pytest.mark.parametrize("verbatim", [False, True])
def test_what_is_cut_is_reported_unless_verbatim(serve, clone, verbatim):
    polls = count(1)
    server = serve(site(GUESSED, POLL, job=lambda _: web.Response(text="READY" * (next(polls) > 60))))
    mirror = clone(server.url, verbatim=verbatim)
    assert kept(mirror, GUESSED) == list(GUESSED) * verbatim
    assert ("READY" in mirror.text("/")) == verbatim
    other = server.other.removeprefix("http://")
    details = [each.detail for each in mirror.result.altered if "--verbatim" in each.reason]
    assert details == ([] if verbatim else [other, f"{server.url}/job", other])


@pytest.mark.parametrize(
    ("url", "is_player"),
    [
        ("https://www.youtube.com/embed/x", True),
        ("https://www.dailymotion.com/player.html?video=x", True),
        ("https://www.loom.com/embedding-guide", False),
        ("https://player.vimeo.com.example.org/", False),
    ],
)
def test_a_player_is_known_by_its_whole_address(url, is_player):
    assert bool(PLAYER.match(url)) == is_player
