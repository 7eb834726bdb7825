"""Small sites without scripts that several test files use."""

import kage_py
from tests.support.server import html, links, png, redirect, reply, serving

NAMES = ("apples", "pears", "plums", "figs", "dates")
PAGES = [f"/{name}" for name in NAMES]
SITE = {"/": links(*PAGES)} | {f"/{name}": html(f"All about {name}") for name in NAMES}
CLOSED = html("Down for maintenance")
RICH = SITE | {
    "/figs": links("/f.pdf") + '<img src="/i.png"><link rel="stylesheet" href="/s.css">',
    "/f.pdf": b"%PDF-1",
    "/i.png": png("red"),
    "/s.css": "p{color:red}",
}


def sitemap(*paths):
    return "<urlset>" + "".join(f"<url><loc>{{origin}}{path}</loc></url>" for path in paths) + "</urlset>"


EVERY_OUTCOME = {
    "/": links("/a", "/b", "/gone?token=Hunter2", "/bad", "/private/x", "/was", "/f.pdf") + '<img src="/p.png">',
    "/a": links("/private/x", "/b") + '<img src="/p.png">',
    "/b": html('<iframe src="/frame"></iframe>'),
    "/c": links("/was"),
    "/frame": links("/private/x"),
    "/was": redirect("/b", 301),
    "/bad": reply(status=500),
    "/p.png": png("red"),
    "/f.pdf": b"%PDF-",
    "/sitemap.xml": "<urlset><url><loc>{origin}/c</loc></url></urlset>",
}


def clone_every_outcome(out):
    """The site's origin, and the result. The server has stopped by then."""
    with serving(EVERY_OUTCOME) as server:
        options = {"exclude": "/private", "retries": 0, "render": "never", "report": out / "new/copy.json"}
        return server.url, kage_py.clone(server.url, out=out, **options)
