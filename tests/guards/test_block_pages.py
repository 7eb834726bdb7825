"""Challenges, logins that are lost, and honest sites that only look like either."""

import asyncio
import random
import time
from itertools import count

import pytest

from tests.support.crawling import reasons
from tests.support.mirror import tree
from tests.support.server import html, links, redirect, reply

WORDS = ["".join(random.Random(number).choices("abcdefghijklmnop", k=7)) for number in range(400)]
PATHS = [f"/{word}" for word in WORDS[:20]]
FORM = "<form>Please log in <input name=user><input type=password></form>"
NONCES = count(10**9)
MENU = "".join(f'<a href="https://shop.test/{word}" class="{"item " * 150}">{word}</a>' for word in WORDS[:50])


def article(path):
    return " ".join(random.Random(path).sample(WORDS, 20))


def with_login(server):
    return server.url.replace("://", "://ann:secret@")


def site(wall, after=5, around=""):
    """`wall` answers every request for a page after the first few."""
    served = count()

    def answer(request):
        if next(served) >= after and wall:
            return wall(request)
        return reply(around + (links(*PATHS) if request.path == "/" else html(article(request.path))))(request)

    return dict.fromkeys(["/", *PATHS], answer) | {"/login": html(FORM), "/halt": html("Einen Augenblick bitte")}


def showing(text, status=200):
    return lambda request: reply(html(text.format(url=request.url, nonce=next(NONCES))), status=status)(request)


WALLS = {
    "challenge-403": showing("Just a moment... Ray ID: a{nonce:x}", 403),
    "challenge-200": showing("Checking your browser before accessing {url}"),
    "bare-403": reply(status=403),
    "challenge-405": showing("Let us confirm you are human", 405),
    "blocked-406": showing("Request blocked", 406),
    "missing-404": reply(status=404),
    "captcha": showing("Are you human? <img src='/p.png?{nonce}'>"),
    "challenge-large": showing(MENU + "Just a moment <style>" + "a b c " * 3000 + "</style>"),
    "unknown-large": showing(MENU + " ".join(WORDS * 2) + " Zugriff auf {url} gesperrt, Vorgang {nonce}"),
    "login-long": showing(FORM + " ".join(WORDS * 2) + " {url}"),
    "login-200": showing(FORM + "<input type=hidden value={nonce}> to see {url}"),
    "unknown-200": showing("Zugriff auf {url} gesperrt, Vorgang {nonce}. Bitte versuchen Sie es morgen wieder"),
    "to-login": lambda request: redirect(f"/login?next={request.path}")(request),
    "to-unknown": redirect("/halt"),
    "to-another-site": lambda request: redirect(f"http://127.0.0.2:{request.url.port}/v{next(NONCES)}")(request),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", WALLS)
def test_a_wall_fails_its_urls_and_keeps_their_earlier_copies(serve, clone, tmp_path, name):
    server = serve(site(None))
    before = tree(clone(server.url).folder)
    for out, pages in ((tmp_path, ["/", *sorted(PATHS)]), (tmp_path / "first", None)):
        server.routes = site(WALLS[name])
        mirror = clone(server.url, out=out)
        failed = reasons(mirror.result.failures)
        assert (mirror.result.exit_code, len(failed)) == (3, 16)
        assert all(reason.startswith("blocked: ") for reason in failed.values())
        saved = [path for path in mirror.saved() if path in ("/", *PATHS)]
        assert saved == (pages or sorted({"/", *PATHS} - set(failed)))
        assert all(article(path) in mirror.text(path) for path in saved[1:])
    assert tree(tmp_path / mirror.folder.name)["index.html"] == before["index.html"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["challenge-200", "challenge-403", "captcha"])
def test_a_wall_that_spares_the_first_urls_for_good(serve, clone, name):
    server = serve(site(None) | dict.fromkeys(PATHS[4:], WALLS[name]))
    mirror = clone(server.url)
    assert sorted(reasons(mirror.result.failures)) == sorted(PATHS[4:])
    assert not set(mirror.saved()) & set(PATHS[4:])


def gallery(around):
    return {path: html(f"Photo <img src='/p.png?{path}'>{around}") for path in PATHS}


HONEST = {
    "dead-links": dict.fromkeys(PATHS[2:], reply(status=404)),
    "endpoints": dict.fromkeys(PATHS[2:], reply("Use POST", status=405)),
    "gallery-with-captcha": gallery("<form>Leave a comment. Are you human? <input></form>"),
    "gallery-with-login-box": gallery(FORM),
    "long-with-login-box": {
        path: html(FORM + " ".join(WORDS * 2) + " ".join(path + c for c in "xyz").replace("/", "")) for path in PATHS
    },
    "contact-forms": {path: html(f"Our {path[1:]} office <textarea></textarea> Are you human?") for path in PATHS},
    "same-contact-form": dict.fromkeys(PATHS, html("Ask us <textarea></textarea> Are you human? <input>")),
    "quizzes": {path: html(f"The {path[1:]} quiz: are you a robot? Find out now, with us") for path in PATHS},
    "members-area": dict.fromkeys(PATHS[1:], reply("Members only", status=403)),
    "forbidden": dict.fromkeys(PATHS[-6:], reply("Forbidden", status=403)),
    "members": dict.fromkeys(PATHS[::2], WALLS["to-login"]),
    "duplicates": dict.fromkeys(PATHS, html("The same words on every page")),
    "large-duplicates": dict.fromkeys(PATHS, html(MENU)),
    "soft-404": dict.fromkeys(PATHS[2:], showing("Sorry, we found nothing at {url}")),
    "back-home": dict.fromkeys(PATHS[2:], redirect("/")),
    "shells": dict.fromkeys(PATHS, html("<div id=app></div>", script="boot()")),
    "wiki": dict.fromkeys(PATHS[2:], showing("This topic does not exist yet. Log in to create {url}")),
    "login-box": {path: FORM + links(*PATHS) + str(number) for number, path in enumerate(["/", *PATHS])},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", HONEST)
def test_an_honest_site_raises_no_alarm(serve, clone, name):
    server = serve(site(None) | HONEST[name])
    result = clone(server.url, render="never").result
    assert (result.exit_code, result.failures) == (0, ())
    assert len([path for path in server.paths if "png" not in path]) < len(PATHS) + 18


@pytest.mark.slow
@pytest.mark.parametrize(
    "afterwards",
    [
        showing(FORM),
        showing("Anmelden <input type=password>", 403),
        WALLS["to-login"],
        reply(status=404),
        showing("Hi"),
    ],
)
def test_a_lost_login_is_noticed(serve, clone, afterwards):
    server = serve(site(None, around='<a href="/logout">Leave</a>'))
    clone(with_login(server))
    server.routes = site(afterwards, after=20, around='<a href="/logout">Leave</a>')
    mirror = clone(with_login(server))
    assert list(reasons(mirror.result.failures).values()) == ["blocked: the login has expired, or is not accepted"]
    assert mirror.result.exit_code == 3
    assert all(article(path) in mirror.text(path) for path in PATHS)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["missing-404", "login-long", "login-200"])
@pytest.mark.parametrize("after", [5, 20])
def test_a_lost_login_is_noticed_with_no_logout_link(serve, clone, name, after):
    result = clone(with_login(serve(site(WALLS[name], after)))).result
    assert (result.exit_code, result.pages) == (3, after)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "after"), [("missing-404", 20), ("to-another-site", 5)])
def test_a_wall_is_noticed_when_its_answers_overtake_the_last_good_pages(serve, clone, name, after):
    routes = site(WALLS[name], after)

    async def pages_lag(request):
        response = routes[request.path](request)
        await asyncio.sleep(0.5 if response.status == 200 and request.path != "/" else 0)
        return response

    result = clone(with_login(serve(dict.fromkeys(["/", *PATHS], pages_lag))), connections=20).result
    assert (result.exit_code, len(result.failures)) == (3, 21 - after)


@pytest.mark.parametrize("wall", [showing(FORM), showing(FORM, 403)])
def test_a_login_that_never_worked_is_noticed(serve, clone, wall):
    result = clone(with_login(serve(site(None) | dict.fromkeys(PATHS[2:5], wall)))).result
    assert (result.exit_code, sorted(reasons(result.failures)), result.warnings) == (3, sorted(PATHS[2:5]), ())


@pytest.mark.parametrize("menu", ["", '<a href="/logout">Leave</a>'])
def test_a_members_page_with_a_password_field_is_saved_with_a_warning(serve, clone, menu):
    forms = {path: html(article(path) + FORM) for path in PATHS[3:7]}
    result = clone(with_login(serve(site(None, around=menu) | forms))).result
    assert (result.exit_code, result.pages, sorted(reasons(result.warnings))) == (0, 21, sorted(forms))


def test_what_a_member_may_not_see_is_no_lost_login(serve, clone):
    menu = '<a href="/logout">Leave</a>'
    others = [reply(menu + "Denied", status=403), reply(status=404), html("No menu"), menu + "<input type=password>"]
    server = serve(site(None, around=menu) | dict(zip(PATHS, others * 3, strict=False)))
    assert clone(with_login(server)).result.failures == ()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["login-200", "to-login", "challenge-200"])
def test_a_wall_before_the_seed_leaves_the_mirror_as_it_is(serve, clone, name):
    server = serve(site(None))
    before = tree(clone(with_login(server)).folder)
    server.routes = site(WALLS[name], after=0)
    mirror = clone(with_login(server))
    assert (mirror.result.exit_code, tree(mirror.folder)) == (3, before)


@pytest.mark.slow
def test_being_told_to_wait_is_no_wall_and_loses_nothing(serve, clone):
    routes, asked, until = site(None), count(), []

    def limited(request):
        if next(asked) == 5:
            until.append(time.monotonic() + 1)
        is_early = until and time.monotonic() < until[0]
        return (reply(status=429, Retry_After="1") if is_early else routes[request.path])(request)

    server = serve(dict.fromkeys(["/", *PATHS], limited))
    result = clone(server.url, retries=1).result
    assert (result.pages, result.exit_code) == (21, 0)
    assert len(server.paths) < 2 * 21


def test_a_catalogue_of_pages_that_look_alike_costs_no_second_visit(serve, clone):
    paths = [f"/{number}" for number in range(30)]
    kinds = {path: html(f"{article(number % 3)} {number}") for number, path in enumerate(paths)}
    server = serve({"/": links(*paths)} | kinds)
    assert clone(server.url, workers=1).result.pages == 31
    assert len(server.paths) == len(set(server.paths))


def test_a_public_site_that_is_mostly_for_members_gets_warnings(serve, clone):
    result = clone(serve(site(None) | dict.fromkeys(PATHS[1:], WALLS["to-login"])).url).result
    assert (result.exit_code, sorted(reasons(result.warnings))) == (0, sorted(PATHS[1:]))


@pytest.mark.slow
def test_words_alone_give_a_warning_and_an_address_that_cannot_exist_gives_proof(serve, clone, tmp_path):
    server = serve(site(None) | dict.fromkeys(PATHS[:3], WALLS["challenge-200"]))
    result = clone(server.url).result
    assert (result.exit_code, sorted(reasons(result.warnings))) == (0, sorted(PATHS[:3]))
    server.routes["*"] = WALLS["challenge-200"]
    result = clone(server.url, out=tmp_path / "again").result
    assert (result.exit_code, sorted(reasons(result.failures))) == (3, sorted(PATHS[:3]))
    assert clone(server.url, out=tmp_path / "kept", keep_walls=True).result.exit_code == 0


def test_a_page_that_gains_a_question_is_no_wall(serve, clone):
    server = serve({"/": html(article("/"))})
    clone(server.url)
    server.routes["/"] = html(article("/") + " Are you human? <input>")
    assert "human" in clone(server.url).text("/")


@pytest.mark.browser
def test_dead_links_do_not_have_a_good_page_rendered_again(serve, clone):
    home = html(links("/gone", "/lost", "/nowhere"), script="fetch('/ran', {cache: 'no-store'})")
    server = serve({"/": home, "/ran": reply("", "text/plain")})
    clone(server.url)
    assert server.paths.count("/") > 1
    assert server.paths.count("/ran") == 1
