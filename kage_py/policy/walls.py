"""How an answer looks, for telling when many URLs give the same challenge or login page."""

import re
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import unquote

from kage_py.records import reasons

_CHALLENGE_TEXT, _SHORT_TEXT, _LONGEST_TEXT = 1000, 4000, 50_000
_WORD = re.compile(r"\b[^\W\d]+\b")  # a nonce, a time or a number has a digit in it
_VARIES = re.compile(r"[\d/]")
_NONCE = re.compile(r"\b\w*\d\w*")
_CHALLENGE = re.compile(
    r"just a moment\b|checking (?:your browser|if the site connection)|attention required|unusual traffic"
    r"|(?:verify|verifying|prove|confirm|making sure|make sure)(?: that)? you(?: are|.re) (?:a )?(?:human|not a )"
    r"|are you (?:a )?(?:human|robot)|(?:complete|solve) the (?:captcha|security check|challenge)"
    r"|you have been blocked|enable javascript and cookies to continue"
)
SAYS_LOG_IN = re.compile(
    r"\b(?:(?:log(?:ged|ging)?|sign(?:ed|ing)?)[ -]?(?:in|on)|authenticat(?:e|ion)|anmeld(?:en|ung)|einloggen|inloggen"
    r"|connexion|connecte[rz]|inici\w+ (?:de )?sesi[oó]n|accedi|войти|войдите)\b|ログイン|登录|로그인",
    re.IGNORECASE,
)
_SAYS_LOG_OUT = re.compile(r"\b(?:log|sign) ?(?:out|off)\b")


class Sign(StrEnum):
    """What an answer seems to be. The value is the reason that its URL fails with, if it is a wall."""

    NONE = "the site now gives one page for every URL"
    REFUSAL = "the site now refuses every URL"
    ERROR = "the site now gives an error for every URL"
    LOGIN = reasons.ASKS_FOR_LOGIN
    CHALLENGE = "the site answers with a challenge"


@dataclass(frozen=True, slots=True)
class Look:
    sign: Sign = Sign.NONE
    destination: str = ""  # of a redirect, without the parts that vary
    words: frozenset[str] = frozenset()
    own_words: frozenset[str] = frozenset()  # those of the URL, which a wall may repeat
    says_log_in: bool = False
    offers_logout: bool = False
    is_long: bool = False  # then most of its words may be menus, so a few of its own set it apart
    is_refusal: bool = False  # its status withholds the page
    wording: int = 0  # a hash of all its words, but for numbers and addresses
    pictures: int = 0  # a hash of their URLs. No part of likeness, since a challenge may have a new one each time

    @property
    def is_comparable(self) -> bool:
        return bool(self.words or self.destination) or self.sign is not Sign.NONE

    def resembles(self, other: "Look") -> bool:
        if self.destination or other.destination:
            return self.destination == other.destination
        allowed = 2 if self.is_long or other.is_long else max(2, len(self.words) // 8)
        if self.sign is not other.sign or abs(len(self.words) - len(other.words)) > allowed + len(self.own_words) + 8:
            return False
        different = len((self.words ^ other.words) - self.own_words - other.own_words)
        shared = len(self.words & other.words)
        return different <= allowed and (different < shared or not (self.words or other.words))


def look(
    url: str, text: str | None, *, is_refusal: bool, has_login_form: bool, takes_message: bool, links_to_logout: bool
) -> Look:
    text = text.lower() if text and len(text) < _LONGEST_TEXT else ""
    is_long = len(text) >= _SHORT_TEXT
    offers_logout = links_to_logout or (has_login_form and bool(_SAYS_LOG_OUT.search(text)))
    sign = Sign.REFUSAL if is_refusal else Sign.NONE
    if len(text) < _CHALLENGE_TEXT and not takes_message and _CHALLENGE.search(text):
        sign = Sign.CHALLENGE
    elif has_login_form and text and not offers_logout:
        sign = Sign.LOGIN
    words = frozenset(filter(str.isalpha, set(text.split())) if is_long else _WORD.findall(text))  # split is faster
    own_words = frozenset(_WORD.findall(f"{url} {unquote(url)}".lower()))
    says_log_in = sign is Sign.LOGIN and bool(SAYS_LOG_IN.search(text))
    wording = 0 if sign is Sign.NONE else hash(tuple(word for word in text.split() if not _VARIES.search(word)))
    return Look(sign, "", words, own_words, says_log_in, offers_logout, is_long, is_refusal, wording)


def destination(url: str) -> str:
    return _NONCE.sub("", re.split("[?#]", url)[0])
