"""A copy of nothing but a request to log in is a failure, and says how to log in."""

import shutil

import pytest

import kage_py
from kage_py.guards.fingerprints import only_asks_to_log_in
from tests.support.mirror import kage, tree
from tests.support.server import html, links, redirect, reply

BOX = "<form><label>Name <input></label><label>Password <input type=password></label><button>Log in</button></form>"
MENU = "<nav>" + links(*(f"/page/{number}" for number in range(30))) + "</nav>"
PROSE = "<p>We meet on Sundays at the boathouse.</p>"
COOKIE = "Cookie: sessionid=c9f3K2mQ7xL0pZ4vB8n1T6yR"

ASKING = [
    BOX,
    f"<h1>Sign in to Acme</h1><p>Welcome back, good to see you.</p>{BOX}{links('/terms', '/privacy', '/forgot')}",
    f"{MENU}<main><h1>Login required</h1>Please <a href=/Special:UserLogin>log in</a> to view other pages.</main>More",
    "<h1>Anmeldung erforderlich</h1>Du musst dich <a href=/Spezial:Anmelden>anmelden</a>. Zurück zur Hauptseite.",
    "<h1>Acme Portal</h1><a href=/auth/google>Continue with Google</a>",
    "<h1>Welcome</h1><p>Enter your email and we send you a link.</p><input type=email><button>Sign in</button>",
    f"<h1>Staff</h1><h2>The board requires you to be registered and logged in to view it.</h2>{BOX}Read the rules.",
    "<h1>Private site</h1><p>You must be logged in to see this.</p>",
    f"<x-app><template shadowrootmode=open>{BOX}</template></x-app>",
]
ORDINARY = [
    f"<h1>Rowing club</h1>{PROSE}{BOX}",
    f"<h1>Rowing club</h1>{PROSE}<a href=/login>Log in</a>",
    "<h1>Rowing club</h1><p>We meet on Sundays. Members <a href=/login>log in</a> here.</p>",
    f"<header>{BOX}</header><h1>Rowing club</h1>",
    f"<h1>Home</h1>{links('/news')}<a href=/login>Log in</a>",
    f"<h1>Topics</h1>{BOX}{links('/a', '/b', '/c', '/d')}",
    "<h1>Holiday</h1>" + "<img src=a.jpg>" * 6 + BOX,
    "<h1>How to sign in</h1>" + "<p>Open the menu, choose the second entry and then sign in.</p>" * 6 + links("/login"),
    f"<main>{PROSE}</main><div>{BOX}</div>",
    "<h1>Hello</h1>",
    "",
]


@pytest.mark.parametrize("markup", ASKING + ORDINARY)
def test_what_only_asks_to_log_in(markup):
    assert only_asks_to_log_in(html(markup), "http://h/") == (markup in ASKING)


SEEDS = {
    "single-sign-on": {"/": html(ASKING[4])},
    "rails": {
        "/": redirect("/session/new"),
        "/session/new": html("<input type=email><button>Send a link</button>"),
    },
    "form": {"/": html(BOX)},
    "link": {"/": html(ASKING[2])},
    "made-by-script": {"/": html(script=f"document.body.innerHTML = '{BOX}'")},
    "redirect": {"/": redirect("/login?next=/"), "/login": html("<div id=app></div>")},
    "provider": {"/": lambda request: redirect(f"http://127.0.0.2:{request.url.port}/a?client_id=1")(request)},
    "401": {"/": reply(status=401)},
    "403": {"/": reply(html(BOX), status=403)},
}


@pytest.mark.browser
@pytest.mark.parametrize("name", SEEDS)
def test_a_seed_that_only_asks_is_a_failure(serve, clone, name):
    server = serve(SEEDS[name])
    with pytest.raises(kage_py.SeedError, match=f"asks for a login.*kage login {server.url}/ "):
        clone(server.url)
    with pytest.raises(kage_py.SeedError, match=r"login has expired.*log in again"):
        clone(server.url, header=[COOKIE])


def test_an_option_saves_a_login_page(serve, clone):
    assert clone(serve(SEEDS["form"]).url, keep_walls=True).saved() == ["/"]


PAGES = ["/a", "/b", "/c"]
APP = "fetch('/api').then(r => r.ok ? r.text() : 'Oops').then(text => document.body.append(text))"
EXPIRIES = {
    "seed": ("", {"/": html(ASKING[2])}),
    "public-seed": ("/logout", {"/": PROSE + links("/login"), **dict.fromkeys(PAGES, reply(status=404))}),
    "refusals": ("", dict.fromkeys(PAGES, reply(status=403))),
    "redirects": ("", dict.fromkeys(PAGES, redirect("/login"))),
    "requests": ("", dict.fromkeys(PAGES, html(ASKING[7]))),
    "api": ("", {"/api": reply(status=401)}),
    "api-419": ("", {"/api": reply(status=419)}),
    "button": ("", {"/": PROSE + links(*PAGES, "/login"), **{path: html(f"Teaser {path[1] * 5}") for path in PAGES}}),
}


@pytest.mark.browser
@pytest.mark.parametrize("name", EXPIRIES)
def test_an_expired_login_is_named_and_prune_is_not_the_advice(serve, clone, tmp_path, name):
    logout, expiry = EXPIRIES[name]
    pages = {path: html(f"Minutes of {path[1] * 5} ", script=APP * ("api" in name)) for path in PAGES}
    home = PROSE + links(*PAGES, logout) + "<form method=post><button>Log out</button></form>" * (name == "button")
    server = serve({"/": home, "/api": "Secret plans", "/login": html(BOX)} | pages)
    before = tree(folder := clone(server.url, header=[COOKIE]).folder)
    if name == "public-seed":
        shutil.rmtree(tmp_path / ".kage")
    server.routes |= expiry
    done = kage("clone", server.url, "-o", tmp_path, "--header", COOKIE)
    assert (done.returncode, tree(folder)) == (3, before)
    assert ("login has expired" in done.stdout, "kage login" in done.stdout, "--prune" in done.stdout) == (
        True,
        True,
        False,
    )


def test_a_login_that_the_site_ignores_is_a_warning(serve, clone):
    server = serve({"/": PROSE + links("/login"), "/login": html(BOX)})
    assert ["may have expired" in each.reason for each in clone(server.url, header=[COOKIE]).result.warnings] == [True]
