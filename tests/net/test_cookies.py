"""kage's jar keeps and sends the cookies that Chromium's does."""

import pytest

from kage_py.net.cookies import CookieJar
from kage_py.records import Headers, Request
from kage_py.records.http import SameSite
from kage_py.redaction.tracker import SecretTracker
from tests.support.chromium import in_chromium

SHOP, LOCAL = "http://www.shop.co.uk/a/b", "http://localhost/a/b"
PAST = ("Thu, 01 Jan 1970 00:00:00 GMT", "Sunday, 06-Nov-94 08:49:37 GMT", "Sun Nov  6 08:49:37 1994", "1 Jan 70 0:0:1")
ATTRIBUTES = [
    *(f"Domain={each}" for each in ("", "localhost", "shop.co.uk", ".SHOP.co.uk", "co.uk", "uk", "else.co.uk")),
    *(f"Path={each}" for each in ('"/"', "a", "", "/", "/a/", "/ab", "/a/c")),
    *(f"Max-Age={each}" for each in ("soon", "1.5", "", "0", "-1", "60", f"60; Expires={PAST[0]}")),
    *(f"Expires={each}" for each in (*PAST, "never", "Fri, 01 Jan 2100 00:00:00 GMT")),
    *("Secure", "SameSite=None", "SameSite=None; Secure", "SameSite=odd"),
]
LINES = [f"c{number}=1; {each}" for number, each in enumerate(ATTRIBUTES)]
LINES += ["__Host-a=1; Path=/", "__Host-b=1; Secure", "__Host-c=1; Secure; Path=/", "__Secure-d=1", "nameless"]
LINES += ['quoted="a b"', "json={}", "long=" + "x" * 5000]
ASKED = [LOCAL, SHOP, "http://localhost/", "http://shop.co.uk/a", "http://else.co.uk/a/b", "http://www.shop.co.uk/abc"]


@pytest.mark.browser
def test_the_jar_agrees_with_chromium(tmp_path):
    theirs = {}

    async def answer(route):
        url = route.request.url
        theirs[url] = (await route.request.all_headers()).get("cookie", "")
        await route.fulfill(body="page", headers={"Set-Cookie": "\n".join(LINES)} if url.endswith("?set") else {})

    async def visit(page):
        await page.route("**", answer)
        for url in (SHOP + "?set", LOCAL + "?set", *ASKED):
            await page.goto(url)

    in_chromium(visit)
    jar = CookieJar(SecretTracker(tmp_path))
    for url in (SHOP, LOCAL):
        jar.remember(Request(url), Headers(("Set-Cookie", line) for line in LINES), is_own_site=False)
    assert theirs[SHOP].count(";") > 15
    assert {url: set(jar.header(url, SameSite.STRICT).split("; ")) for url in ASKED} == {
        url: set(theirs[url].split("; ")) for url in ASKED
    }


@pytest.mark.parametrize(("allowed", "sent"), [("OMIT", ""), ("NONE", "n=1"), ("LAX", "n=1; l=1")])
def test_same_site(tmp_path, allowed, sent):
    lines = ("n=1; SameSite=None; Secure", "l=1", "s=1; SameSite=Strict")
    (jar := CookieJar(SecretTracker(tmp_path))).remember(
        Request(LOCAL), Headers(("Set-Cookie", each) for each in lines), False
    )
    assert jar.header(LOCAL, SameSite[allowed]) == sent
