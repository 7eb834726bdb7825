"""What a URL gives away stays out of the mirror and the output."""

import pytest

from kage_py import urls
from tests.support.crawling import hrefs
from tests.support.mirror import kage, tree
from tests.support.server import html, png, reply


@pytest.mark.parametrize(
    "name", ["access_token", "api_key", "apiKey", "auth", "password", "X-Amz-Signature", "client_secret", "token"]
)
def test_a_credential_is_hidden_but_tells_pages_apart(name):
    for mark in ("?", "#", "#/view?"):
        assert urls.without_secrets(f"http://h/{mark}{name}=Hunter2&p=1") == f"http://h/{mark}p=1"
    assert urls.without_secrets(f"http://h/?next=%2F%3F{name}%3DHunter2") == "http://h/"
    assert urls.crawl_key(f"http://h/?{name}=Hunter2") != urls.crawl_key(f"http://h/?{name}=Hunter3")


@pytest.mark.parametrize("query", ["session_id=1", "sessionId=intro-to-python-3", "auth=login", "key=C", "author=Ann"])
def test_an_ordinary_value_is_kept(query):
    assert urls.crawl_key(url := f"http://h/?{query}") == urls.without_secrets(url) == url


@pytest.mark.parametrize("value", ["9f86d081884c7d659a2feaa0", "123e4567-e89b-12d3-a456-426614174000"])
def test_an_opaque_session_id_is_hidden_and_may_choose_the_page(serve, clone, value):
    targets = [f"/?{name}={value[:-1]}{end}" for name in ("session_id", "sid") for end in "12"]
    routes = {"/": "".join(f'<a href="{target}">go</a>' for target in targets)}
    mirror = clone(serve(routes | {path: html("abcd"[number]) for number, path in enumerate(targets)}).url)
    assert (mirror.result.pages, mirror.result.warnings) == (5, ())
    assert value[:-1] not in repr((list(tree(mirror.folder)), mirror.entries))


@pytest.mark.parametrize("value", ["YOUR_KEY", "your-api-key", "%3Ckey%3E", "${API_KEY}", "MAPS_API_KEY", "xxxx"])
def test_a_manuals_placeholder_is_no_secret(value):
    assert urls.without_secrets(url := f"http://h/?api_key={value}&q=1") == url


def test_tokens_are_sent_and_never_shown(serve, clone, tmp_path):
    targets = ("/s?token=Hunter1", "/s?token=Hunter2", "/gone?api_key=Hunter3", "{other}/?access_token=Hunter4Zq8Xk2Lm")
    home = "".join(f'<a href="{target}">link</a>' for target in targets)
    home += '<img src="/p.png?signature=Hunter5"><img src="/no.png?signature=Hunter6">'
    routes = {"/": home, "/s": lambda r: reply(html("Share " + r.query["token"][-1]))(r), "/p.png": png("red")}
    server = serve(routes)
    done = kage("clone", seed := server.url + "/?access_token=Hunter0", "-o", tmp_path)
    assert "/no.png" in done.stdout
    assert "Hunter" not in done.stdout + done.stderr + repr(tree(next(tmp_path.glob("127*"))))
    assert {"/?access_token=Hunter0", "/p.png?signature=Hunter5"} <= set(server.paths)
    server.routes["/"] += "News"
    mirror = clone(seed.replace("Hunter0", "Hunter9"))
    assert "News" in (mirror.folder / "index.html").read_text()
    one, two = ((mirror.folder / link).read_text() for link in hrefs(mirror, "/")[:2])
    assert ("Share 1" in one, "Share 2" in two) == (True, True)


@pytest.mark.slow
@pytest.mark.parametrize("password", ["Xy9secret/Q", "Xy9secret#Q", "a@Xy9secret:x/Q"])
def test_a_password_that_breaks_the_url_is_not_printed(tmp_path, password):
    done = kage("clone", f"http://ann:{password}@127.0.0.1:1/", "-o", tmp_path)
    assert (done.returncode, "secret" in done.stderr, "%2F" in done.stderr) == (2, False, True)


def test_the_error_for_a_seed_hides_its_token(serve, tmp_path):
    done = kage("clone", serve({}).url + "/?api_key=Hunter2", "-o", tmp_path)
    assert (done.returncode, "HTTP 404" in done.stderr, "Hunter" in done.stderr) == (1, True, False)
