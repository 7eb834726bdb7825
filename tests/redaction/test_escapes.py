"""A secret is found however it is written, and all around it stays as it is."""

import html
import json
from base64 import b64encode
from itertools import product
from random import Random
from urllib.parse import quote, quote_plus

import pytest

from kage_py.redaction.redactor import Redactor
from tests.support.server import png

SECRETS = ("Tr0ub4'dor&3", 'pä"ß w0rd/<😀>', r"a\b%41&amp;9Zq", "k3J9xQ2mZp7Lw4Rt8Vb1")


def each_character(form, only_signs=False):
    return lambda text: "".join(c if only_signs and c.isalnum() else form.format(ord(c)) for c in text)


ESCAPES = [
    str,
    html.escape,
    quote,
    lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    lambda text: html.escape(text).replace("&#x27;", "&apos;").replace("ä", "&auml;").replace("/", "&sol;"),
    lambda text: "".join(f"%{byte:02x}" for byte in text.encode()),
    lambda text: "".join(f"\\x{byte:02X}" for byte in text.encode()),
    *(each_character(form) for form in ("&#{};", "&#x{:04X}", "\\u{{{:x}}}", "\\{:06x}")),
    *(each_character(form, only_signs=True) for form in ("&#{:04};", "\\{:x} ")),
]


@pytest.mark.parametrize("secret", SECRETS)
def test_any_escape_inside_any_other(secret):
    redactor = Redactor(secrets=(secret,))
    for inner, outer in product(ESCAPES, repeat=2):
        assert redactor.hide(f"é &lt;%20 ({outer(inner(secret))}) \\n") == "é &lt;%20 (REDACTED) \\n"


@pytest.mark.parametrize("secret", SECRETS[:2])
def test_mixed_escapes_and_those_of_forms_and_csv(secret):
    choose, redactor = Random(1).choice, Redactor(secrets=(secret,))
    mixed = ("".join(choose(ESCAPES[1:8])(each) for each in secret) for _ in range(50))
    assert {redactor.hide(each) for each in (*mixed, quote_plus(secret), secret.replace('"', '""'))} == {"REDACTED"}


@pytest.mark.parametrize(
    ("secret", "charset"),
    [("pässw0rd!", each) for each in ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-8-sig", "cp1252", "mac-roman")]
    + [("пароль-42x", "koi8-r"), ("秘密の鍵-42x", "shift_jis")],
)
def test_any_charset(secret, charset):
    text = f"{secret[1]},{{}}\r\n"
    hidden = Redactor(secrets=(secret,)).hide_file(text.format(secret).encode(charset))
    assert hidden == text.format("REDACTED").encode(charset)


def test_inline_data_and_a_long_file():
    def inline(text):
        return f"url(data:image/svg+xml;base64,{b64encode(f'<svg>{text}</svg>'.encode()).decode()})"

    redactor, secret = Redactor(secrets=SECRETS), SECRETS[-1]
    assert redactor.hide(inline(secret)) == inline("REDACTED")
    filler = b"x" * (2**22 - 10) + b"\n"
    assert redactor.hide_file(filler + secret.encode() + b"\nend") == filler + b"REDACTED\nend"


def test_one_among_thousands():
    redactor = Redactor(secrets=tuple(f"tok_{number}Zp9Lm4Xv8" for number in range(3000)))
    assert redactor.hide("a_tok%5F77Zp9Lm4Xv8.png tok_Zp9Lm4Xv8") == "a_REDACTED.png tok_Zp9Lm4Xv8"


def test_ordinary_files_are_left_alone():
    secret = SECRETS[-1].encode()
    texts = [b"Tr0ub4dor 100% \\ &#99999999999; \\u{ffffff} \\ud83d &x; \xff", b"xabc123 abc1234", b""]
    binaries = [b"%PDF-1.4\n" + secret, png("red") + secret, Random(1).randbytes(2000) + secret]
    assert {Redactor(secrets=(*SECRETS, "abc123")).hide_file(each) for each in texts + binaries} == {None}
