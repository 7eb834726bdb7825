"""What is a secret, and the ordinary inputs that are none."""

import pytest

from kage_py.credentials import is_opaque, names_forgery_token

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
