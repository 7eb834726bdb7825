"""A secret that a page repeats stays out of the mirror, and a word that only happens to be one stays in."""

from base64 import b64encode
from html import escape
from urllib.parse import quote

import pytest
from aiohttp import web

from kage_py.credentials import is_distinctive
from kage_py.records import Request
from kage_py.redaction.redactor import REPLACED
from kage_py.redaction.tracker import SecretTracker
from tests.support.crawling import hrefs, reasons
from tests.support.logins import SESSION, cookie_file, cookie_line, pins, query
from tests.support.mirror import kage, tree
from tests.support.server import html, links, png, redirect, reply

CSRF, ISSUED, BADGE, PASSWORD = "f3Kq9Zx7Tb2Wm5Hn", "Qw8Er5Ty2Ui9Op4As", "Bd7Gq2-Xx91", "Tr0ub4&dor/3"


def test_no_echo_reaches_the_mirror_or_the_output(serve, tmp_path):
    secrets = (SESSION, CSRF, ISSUED, BADGE, PASSWORD, b64encode(f"ann:{PASSWORD}".encode()).decode())
    body = f"<input type=hidden name=_csrf value={CSRF}><a href=/me.json>c</a><a href=/on>d</a><a href=/r>e</a>"
    for number, (text, safe) in enumerate((escape(each), quote(each, safe="")) for each in secrets):
        body += f'<p title="{text}">Here: {text}</p><a href="/to/{number}/{safe}">a</a>'
        body += f'<a href="{{other}}/?x={safe}">b</a><img src="/p.png?{number}={safe}"><img src="/no.png?x={safe}">'
    head = f'<meta name=who content="{SESSION}"><link rel=stylesheet href=/s.css>'
    server = serve({})
    server.routes = {
        "/": reply(html(body.replace("{other}", server.other), head), Set_Cookie=f"app={ISSUED}; HttpOnly"),
        "/p.png": png("red"),
        "/s.css": f"p::after{{content:'{SESSION}'}}",
        "/me.json": f'{{"a": "{BADGE}"}}',
        "/r": reply(html(), Refresh=f"0; url=/fresh/{SESSION}"),
        f"/fresh/{SESSION}": html("Refreshed"),
        "/on": redirect(f"/at/{SESSION}/"),
        f"/at/{SESSION}/": html("<a href=next>Arrived</a>"),
        f"/at/{SESSION}/next": html("Further"),
        f"/to/0/{SESSION}": html("Linked"),
    }
    login = (
        "--cookies",
        cookie_file(tmp_path, cookie_line()),
        "--auth",
        f"ann:{PASSWORD}",
        "--header",
        f"Badge: {BADGE}",
    )
    done = kage("clone", server.url, "-o", tmp_path / "out", *login)
    mirror = next((tmp_path / "out").glob("127*"))
    reports = [
        path.read_text()
        for path in (tmp_path / "out/.kage" / mirror.name).glob("*")
        if path.suffix in (".json", ".log")
    ]
    public = repr((tree(mirror), done.stdout, done.stderr, reports))
    assert [each for each in (*secrets, "Tr0ub4") if each in public] == []
    assert [
        each for each in ("Here: REDACTED", "Arrived", "Further", "Refreshed", "Linked", "no.png") if each not in public
    ] == []
    assert f"/p.png?0={SESSION}" in server.paths


@pytest.mark.browser
def test_no_echo_is_kept_from_a_sitemap_or_a_scripts_request(serve, clone, tmp_path):
    script = f"fetch('/api', {{method: 'POST', body: 'who={SESSION}'}}); fetch('/hang/{SESSION}', {{method: 'POST'}})"
    routes = {"/": html("Home", script=script), "/api": "ok", f"/hang/{SESSION}": reply(status=500)}
    routes |= {"/sitemap.xml": f"<urlset><url><loc>{{origin}}/at/{SESSION}</loc></url></urlset>"}
    server = serve(routes | {f"/at/{SESSION}": html("Listed")})
    mirror = clone(server.url, cookies=cookie_file(tmp_path, cookie_line()))
    assert SESSION not in repr((tree(mirror.folder), mirror.result, mirror.result.report.read_text()))
    assert "Listed" in repr(tree(mirror.folder))
    posted = query(mirror, "SELECT request_body FROM exchanges WHERE url LIKE '%/api'")[0][0]
    assert next(mirror.result.report.with_name("bodies").rglob(f"*{posted[-20:]}")).read_text() == "who=REDACTED"


def test_a_csrf_token_is_hidden_with_no_login_too(serve, clone):
    body = f"<div hx-headers='{{\"X-CSRFToken\": \"{CSRF}\"}}'></div><a href='/a?t={CSRF}'>a</a>"
    sample = '<code>&lt;input name="csrf" value="a1b2c3d4e5f6"&gt;</code><i data-token="blue500x2y"></i>'
    mirror = clone(serve({"/": html(body + sample), "/a": html("A")}).url)
    assert CSRF not in repr(tree(mirror.folder))
    assert all(each in mirror.text("/") for each in ("a1b2c3d4e5f6", "blue500x2y"))
    assert (mirror.folder / hrefs(mirror, "/")[0]).is_file()


def test_common_words_are_left_alone(serve, clone, tmp_path):
    values = {"theme": "dark", "session": "active", "last": "/docs/getting-started", "seen": "2024-05-17"}
    values |= {"logged_in": "true", "team": "123e4567-e89b-12d3-a456-426614174000", "item": "product-12345"}
    text = "The admin password is secret. " + " ".join(f"{value} ?x={value}" for value in values.values())
    server = serve({"/": html(f"<p class=secret>{text}</p><p>ann:secret, Password: secret, session=active</p>")})
    file = cookie_file(tmp_path, *(cookie_line(*pair) for pair in values.items()))
    page = clone(server.url, cookies=file, auth="ann:secret").text("/")
    assert f'<p class="secret">{text}</p><p>ann:REDACTED, Password: REDACTED, session=REDACTED</p>' in page


def test_a_name_or_preference_is_no_secret_wherever_it_is_kept(serve, clone, tmp_path):
    server = serve({})
    text = f"AnnLee99 in Europe/Berlin ?locale=en-GB http://acme2go.test:{server.port}/ XMLHttpRequest"
    server.routes["/"] = html(text)
    pairs = (("wikiUserName", "AnnLee99"), ("zone", "Europe/Berlin"), ("locale", "en-GB"))
    file = cookie_file(tmp_path, *("#HttpOnly_" + cookie_line(*pair, domain="acme2go.test") for pair in pairs))
    options = {
        "header": ["Tenant: acme2go", "X-Requested-With: XMLHttpRequest"],
        "resolve": pins(server, "acme2go.test"),
    }
    assert text in clone(f"http://acme2go.test:{server.port}", cookies=file, **options).text("/")


def test_a_page_cannot_have_a_secret_filled_in(serve, clone, tmp_path):
    server = serve({"/": html(f'<img src="/p.png?x={SESSION}"><img src="{{other}}/p.png?x=REDACTED">')})
    mirror = clone(server.url, cookies=cookie_file(tmp_path, cookie_line()))
    assert sorted(path for path in server.paths if "png" in path) == ["/p.png?x=REDACTED", f"/p.png?x={SESSION}"]
    assert SESSION not in repr(query(mirror, "SELECT * FROM exchanges"))


@pytest.mark.parametrize("word", ["admin", "Password", "administrator", "1234", "2024-01-01", "let me in", "a1"])
def test_a_word_is_not_distinctive(word):
    assert not is_distinctive(word)


@pytest.mark.parametrize("login", [{}, {"auth": "ann:secret"}])
def test_a_cookie_that_holds_content_hides_nothing(serve, clone, login):
    text = f"iPhone15ProMax by RonaldMcDonald, {CSRF} and {ISSUED}"

    def page(request):
        response = web.Response(text=html(text + links(f"/{CSRF}", "/other")), content_type="text/html")
        cookies = {"/": {"author": "RonaldMcDonald", "seen": "iPhone15ProMax"}, "/other": {"recent": ISSUED}}
        for name, value in cookies.get(request.path, {"last_ticket": CSRF}).items():
            response.set_cookie(name, value, httponly=True)
        return response

    mirror = clone(serve(dict.fromkeys(["/", f"/{CSRF}", "/other"], page)).url, **login)
    assert [text in mirror.text(path) for path in ("/", f"/{CSRF}", "/other")] == [True] * 3


def test_a_secret_outlasts_the_tokens_of_other_pages(tmp_path):
    secrets, request = SecretTracker(tmp_path), Request("http://h/")
    secrets.learn("session", ISSUED, request)
    with secrets.remembering():
        for number in range(200):
            secrets.learn("csrf", f"{CSRF}x{number}x", request)
        assert secrets.redactor.hide(f"{CSRF}x0x") == "REDACTED"
    secrets.learn("csrf", f"{CSRF}y", request)
    assert secrets.redactor.hide(f"{ISSUED} {CSRF}x0x") == f"REDACTED {CSRF}x0x"


@pytest.mark.browser
@pytest.mark.parametrize("render", ["never", "always"])
def test_a_token_that_only_a_script_or_its_data_names_is_hidden(serve, clone, render):
    script = f"""window.csrfToken = "{CSRF}"; fetch('/t').then(r => r.json()).then(j => {{
        document.links[1].search = 't=' + j.csrfToken; return fetch('/down/' + j.csrfToken, {{method: 'POST'}}) }})"""
    routes = {
        "/": html(f"<a href='/act?t={CSRF}'>a</a><a href=/gone>b</a><a href=/manual>c</a>", script=script),
        "/t": reply(f'{{"csrfToken": "{ISSUED}"}}', "application/json"),
        f"/act?t={CSRF}": html(f"Done with {CSRF}"),
        f"/down/{ISSUED}": reply(status=500),
        "/manual": html("<code>a1b2c3d4e5f6</code>", script="example = {csrf: 'a1b2c3d4e5f6'}"),
    }
    mirror = clone(serve(routes).url, render=render)
    public = repr((tree(mirror.folder), mirror.result, mirror.result.report.read_text()))
    assert [each for each in (CSRF, ISSUED, "Done with", "a1b2c3d4e5f6") if each in public] == [
        "Done with",
        "a1b2c3d4e5f6",
    ]
    assert REPLACED in reasons(mirror.result.altered).values()
    assert REPLACED not in repr(mirror.result.warnings)


def test_a_reason_phrase_keeps_no_secret(serve, clone):
    server = serve({"/": links("/a"), "/a": lambda _: web.Response(status=400, reason=f"Bad {BADGE}")})
    stored = repr(query(clone(server.url, header=f"Badge: {BADGE}"), "SELECT * FROM exchanges"))
    assert ("Bad REDACTED" in stored, BADGE in stored) == (True, False)
