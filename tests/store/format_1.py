"""The crawls in format_1.tar.xz. scripts/format_1_archive.py runs them with the commits named at the end.

The test server acts as the proxy, so the stored URLs hold no port. A name under .localhost is never looked up.
"""

import signal
from pathlib import Path

from tests.support.crawling import Hang, signalled
from tests.support.logins import SESSION
from tests.support.mirror import kage
from tests.support.server import html, links, png, redirect, reply

ARCHIVE = Path(__file__).with_name("format_1.tar.xz")
NAME = "site.localhost"
URL, OUTSIDE = f"http://{NAME}", "http://outside.localhost"
LOGIN = f"Cookie: sid={SESSION}"
TOKEN = "hk_7Gq2Zp9Lm4Xv8Bn3Kc5W"

FRUIT = ["/apples", "/pears", "/plums", "/figs", "/dates"]
SITE = {
    "/": links(*FRUIT),
    **{path: html(f"All about {path[1:]} <img src=/i.png>", "<link rel=stylesheet href=/s.css>") for path in FRUIT},
    "/i.png": png("red"),
    "/s.css": "p{color:red}",
}
TROUBLED = SITE | {
    "/": links(*FRUIT, "/missing", "/denied", "/old", "/away", "/big.zip", "/broken", f"{OUTSIDE}/"),
    "/denied": reply(status=403),
    "/old": redirect("/apples", 301),
    "/away": redirect(f"{OUTSIDE}/away"),
    "/big.zip": bytes(20_000),
    "/broken": html("<img src=/missing.png>"),
    "/robots.txt": f"Sitemap: {URL}/map.xml\nSitemap: {URL}/missing.xml\n",
    "/map.xml": reply(status=403),
}
WORSENED = SITE | {"/pears": "", "/plums": redirect("/apples")}
EDITED = SITE | {
    "/pears": reply(status=403),
    "/dates": html("All about dates <a href=/new>New</a>"),
    "/new": html("Quinces are new"),
}
MEMBERS = SITE | {"/": links(*FRUIT, "/account", "/logout"), "/account": html(f"Your session is {SESSION}")}
ALTERED = {
    "/": links("/account") + f"Your key is {TOKEN} <a href=/apples data-method=delete>Remove</a>",
    "/account": html(head=f'<link rel=alternate href="/feed?access_token={TOKEN}">'),
}
SCRIPTED = {"/": html("<script src=/missing.js></script>", script="document.write('made' + 1)")}


def command(server, out, *options):
    return ["clone", f"{URL}/", "--out", out, "--proxy", server.url, "--retries", 0, *options]


def _clone(server, routes, out, *options, exit_code=0):
    server.routes = dict(routes)
    done = kage(*command(server, out, *options))
    assert done.returncode == exit_code, done


def finished(server, out):
    _clone(server, TROUBLED, out, "--max-file-size", "10kB")


def limited(server, out):
    _clone(server, SITE, out, "--max-pages", 3)


def updated(server, out):
    _clone(server, SITE, out)
    _clone(server, WORSENED, out, exit_code=3)


def interrupted(server, out):
    _clone(server, SITE, out)
    server.routes = EDITED | {"/new": (hang := Hang())}
    assert signalled(signal.SIGINT, hang, *command(server, out)).returncode == 130


def logged_in(server, out):
    _clone(server, MEMBERS, out, "--header", LOGIN)


def rendered(server, out):
    _clone(server, SCRIPTED, out)


def altered(server, out):
    _clone(server, ALTERED, out, "--header", LOGIN)


# Only the later commit stores alterations and the tokens that a site hands out.
WRITERS = {"71139c5": (finished, limited, updated, interrupted, logged_in, rendered), "b02dbfd": (altered,)}
CRAWLS = {crawl.__name__: crawl for crawls in WRITERS.values() for crawl in crawls}
