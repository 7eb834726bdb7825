"""A site with all that a single-file pack must carry. The tests of other browsers read it too."""

import io
import random
import wave
from base64 import b64encode

from tests.render.fidelity.case import svg
from tests.support.server import html, png, reply

GAP = "<p>Nothing much.</p>" * 80
NOISE = random.Random(1).randbytes(60_000)  # it does not compress, so its copies can be counted by size
ODD = "/caf%C3%A9%20&%20tea+100%25"
LONG_STYLE = f"<style>.noisy{{background:url(data:image/png;base64,{b64encode(NOISE).decode()})}}</style>"
HEAD = f"<link rel=stylesheet href=/css/a.css>{LONG_STYLE}"


def _silence():
    data = io.BytesIO()
    with wave.open(data, "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(b"\x80" * 16000)
    return data.getvalue()


def _links(**targets):
    return " ".join(f'<a href="{target}">{label}</a>' for label, target in targets.items())


ROUTES = {
    "/": html(
        "<h1 style=margin:9px>Home</h1>"
        + _links(Long="/long#end", Odd=ODD, Frames="/frames", Media="/media", Fold="/fold", Notes="/notes.txt")
        + _links(Data="/data.zip", Twin="/twin.zip", Out="{other}/out", Big="/red.png", Quirks="/quirks")
        + "<a href=/notes.txt download=mine.txt>Keep</a> <a href=/long target=_blank>Window</a> <input type=search>"
        "<p><span><template shadowrootmode=closed><a href=/long>Shadow</a></template></span></p>"
        f"<img name=write src=/red.png srcset='/red.png 1x, /blue.png 2x'><form name=open></form>{GAP}"
        "<a href=/long>Bottom</a>",
        HEAD,
    ),
    "/long": html(
        f"<h1>Long</h1>{_links(Down='#end', Home='/')}{GAP}<p>Oil the rusty hinge.</p>"
        f"{GAP}<h2 id=end>The end</h2>{GAP}",
        HEAD,
    ),
    ODD: html("<h1>Odd name</h1><div><template shadowrootmode=open><input type=search name='a b'></template></div>"),
    "/quirks": "<title>Quirks</title><h1 style=padding:30>No doctype</h1>",
    "/frames": '<title>Frames</title><frameset cols="50%,*"><frame src=/menu><frame name=main src=/first></frameset>',
    "/menu": html("<base target=main><a href=/second>Second</a> <a href=/long target=_top>Whole</a>"),
    "/first": html("first frame"),
    "/second": html("second frame <img src=/blue.png>"),
    "/media": html(
        "<h1>Media</h1><audio controls src=/a.wav></audio><iframe src=/first></iframe><object data=/map.svg></object>"
    ),
    "/map.svg": svg('<a href="/long" target="_top"><image href="/blue.png" width="80" height="60"/></a>'),
    "/fold": html(
        "<h1>Fold</h1><button id=b aria-expanded=false>More</button><div id=out></div>",
        script="b.onclick = () => { const open = b.ariaExpanded = !out.innerHTML;"
        "out.innerHTML = open ? 'figs <img src=/blue.png><a href=/long>Deep</a>' : '' }",
    ),
    "/css/a.css": "@import 'b.css'; :target { color: rgb(1, 2, 3) }",
    "/css/b.css": "@import 'a.css'; h1 { background: url(../blue.png) }",
    "/red.png": png("crimson"),
    "/blue.png": png("navy"),
    "/a.wav": _silence(),
    "/notes.txt": reply("Crème brûlée", "text/plain; charset=utf-8"),
    "/data.zip": NOISE[::-1],
    "/twin.zip": NOISE[::-1],
}
