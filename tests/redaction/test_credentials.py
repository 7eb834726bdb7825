"""What is a secret, and the ordinary inputs that are none."""

import json

import pytest

from kage_py.credentials import is_opaque, names_forgery_token
from kage_py.redaction.redactor import OwnHosts, Publisher, Redactor
from kage_py.redaction.tokens import issued_in_data, issued_in_page

MADE_UP = r"""
    3fa91c07be 1234567a90 Xk3pQz9LmN hTbqWvzKpd 9f86d081 d41d8cd98f00b204e9800998ecf8427e q83vEjRWeJq83vEj+/8=
    eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln 0a4d55a8d778e5022fab701977c5d840bbc486d0+\
    123e4567-e89b-12d3-a456-426614174000 k2j5h8g1f4d7s0a3l6p9o2i5u8
""".split()  # noqa: SIM905
ORDINARY = """
    Tolkien JRRTolkien blanket summer-sale-2024 iPhone15ProMax McDonalds JohnSmith 2024-01-15 20240115 20240115T101500Z
    v1.2.3 1.0.0beta2 1234567890 Main_Page XMLHttpRequest getElementById chapter12 DSC01234 IMG_20240115 1920x1080
    internationalization SpecialRecentChanges covid19vaccine html5video PostgreSQL ORDER12345 primary500 deadbeef
    My-First-Blog-Post en-US/docs/Web/API/URL MacBookPro2021 report2024Q3
""".split()  # noqa: SIM905


def test_a_made_up_value_is_told_from_an_ordinary_one() -> None:
    assert [value for value in MADE_UP + ORDINARY if is_opaque(value)] == MADE_UP


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("csrf _csrf X-XSRF-TOKEN csrfmiddlewaretoken nonce _wpnonce _ajax_nonce restNonce sesskey sectok", True),
        ("form_key authenticity_token _token __RequestVerificationToken form_token antiForgeryToken", True),
        ("token access_token page_token nextPageToken annonce announce key format id", False),
    ],
)
def test_names_of_anti_forgery_tokens(names: str, expected: bool) -> None:
    assert [name for name in names.split() if names_forgery_token(name) != expected] == []


KEY = "hk_7Gq2Zp9Lm4Xv8Bn3Kc5W"
OWN = OwnHosts.of(["https://www.site.test/"])
# Each link, and what is left of its query with no login and with one. None is all of it.
LINKS = [
    ("https://meet.test/j/1?pwd=abc123XYZ", None, None),
    ("https://books.test/?auth=Tolkien", None, None),
    (f"https://maps.test/?api_key={KEY}&key={KEY}&token={KEY}&password=letmein", None, None),
    ("https://forum.test/?sid=9f86d081884c7d659a2feaa0&csrf=explained", None, None),
    ("https://site.test/?auth=Tolkien&sig=John+Hancock&session_id=intro-3&api_key=YOUR_KEY", None, None),
    (f"https://site.test/?id={KEY}&page_token={KEY}&nextPageToken={KEY}", None, None),
    (f"https://cdn.test/f?Expires=9999999999&Signature={KEY}", None, "Expires=9999999999"),
    (f"https://api.test/?a=1&access_token={KEY}", None, "a=1"),
    (f"https://site.test/?a=1&token={KEY}&pwd=abc", None, "a=1"),
    (f"https://wiki.site.test/?a=1&wltoken={KEY}", None, "a=1"),
    (f"/feed?a=1&feed_key={KEY}", None, "a=1"),
    (f"/?a=1&_wpnonce=1234567890&PHPSESSID=x&sid=9f86d081884c7d659a2feaa0&signature={KEY}", "a=1", "a=1"),
    (f"https://s3.test/f?a=1&X-Amz-Date=20240101T000000Z&X-Amz-Expires=60&X-Amz-Signature={KEY}", "a=1", "a=1"),
    (f"https://cdn.test/f?a=1&Expires=1700000000&Signature={KEY}", "a=1", "a=1"),
]


@pytest.mark.parametrize(("url", "public", "members"), LINKS)
def test_a_link_loses_only_what_is_the_members_or_one_visits(url, public, members):
    for is_member, query in ((False, public), (True, members)):
        publisher = Publisher(OWN, is_member, Redactor())
        assert publisher.link(url, "https://site.test/") == (f"{url.partition('?')[0]}?{query}" if query else url)
        assert publisher.name(publisher.source(url)) == publisher.name(url)


@pytest.mark.parametrize(
    "markup",
    [
        f'<link rel=alternate href="/api.php?a=1&amp;wltoken={KEY}&amp;b=2">',
        f'<a href="https://other.test/?access_token={KEY}">',
        f'<a href="https://other.test/?u=https%3A%2F%2Fsite.test%2F%3Ftoken%3D{KEY}">',
        f'<link rel=alternate href="/issues.atom?open=1&amp;key={KEY}">',
        f'<input readonly value="{KEY}" name="api_key">',
        f'<div data-state="{{&quot;refreshToken&quot;:&quot;{KEY}&quot;}}">',
        f"<script>app({{watchToken: '{KEY}'}})</script>",
        rf'<script>JSON.parse("{{\"client_secret\":\"{KEY}\"}}")</script>',
    ],
)
def test_a_page_hands_a_member_a_token(markup):
    assert issued_in_page(markup, OWN) == {KEY}


@pytest.mark.parametrize(
    "data", [{"token": KEY}, {"a": [{"apiKey": KEY}]}, {"api_keys": [{"value": KEY}]}, {"url": f"/f?feed_token={KEY}"}]
)
def test_json_hands_a_member_a_token(data):
    assert issued_in_data(json.dumps(data), OWN) == {KEY}


def test_a_nonce_may_be_all_digits():
    assert issued_in_page('<a href="/c.php?c=1234567890&amp;_wpnonce=2181616034">', OWN) == {"2181616034"}
    assert issued_in_data('{"nonce": "1700000000", "csrf_expires": 3600}', OWN) == set()


def test_ordinary_values_are_no_tokens():
    uuid = "123e4567-e89b-12d3-a456-426614174000"
    data = dict.fromkeys(["id", "key", "sha", "nextPageToken", "continuation_token", "author", "token_id"], KEY)
    data |= {"session_id": uuid, "token_type": "Bearer", "api_key": "YOUR_API_KEY", "password": "Enter password 2"}
    data |= {"tokens": ["color-primary-500", "0x" + "3fa9" * 10], "link": f"https://other.test/?token={KEY}"}
    data |= {"refresh_token": "2024-01-15T10:00:00Z", "newPassword": "settings.password.label2"}
    data |= {"picture": f"/feedback/show?key={KEY}", "feed": f"https://other.test/rss?key={KEY}"}
    assert issued_in_data(json.dumps(data), OWN) == set()
    page = f'<p>api_key={KEY}</p><a href="https://meet.test/?pwd={KEY}&token={KEY}" data-token="blue500x2y">'
    assert issued_in_page(page + "<script>a = {token: state.oauth2Token1x}</script>", OWN) == set()
