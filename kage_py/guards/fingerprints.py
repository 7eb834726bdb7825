"""What kind of page a response is: a challenge, a login or a refusal, and whether two are alike."""

import re
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from kage_py import reasons, urls
from kage_py.guards.unsafe_links import is_login
from kage_py.rewrite.html import Document
from kage_py.rewrite.text import read_lines, title_of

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


class BlockKind(StrEnum):
    """What an answer seems to be. The value is the reason that its URL fails with, if it is a wall."""

    NONE = "the site now gives one page for every URL"
    REFUSAL = "the site now refuses every URL"
    ERROR = "the site now gives an error for every URL"
    LOGIN = reasons.ASKS_FOR_LOGIN
    CHALLENGE = "the site answers with a challenge"


@dataclass(frozen=True, slots=True)
class Fingerprint:
    sign: BlockKind = BlockKind.NONE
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
        return bool(self.words or self.destination) or self.sign is not BlockKind.NONE

    def resembles(self, other: "Fingerprint") -> bool:
        if self.destination or other.destination:
            return self.destination == other.destination
        allowed = 2 if self.is_long or other.is_long else max(2, len(self.words) // 8)
        if self.sign is not other.sign or abs(len(self.words) - len(other.words)) > allowed + len(self.own_words) + 8:
            return False
        different = len((self.words ^ other.words) - self.own_words - other.own_words)
        shared = len(self.words & other.words)
        return different <= allowed and (different < shared or not (self.words or other.words))


def fingerprint_of(
    url: str, text: str | None, *, is_refusal: bool, has_login_form: bool, takes_message: bool, links_to_logout: bool
) -> Fingerprint:
    text = text.lower() if text and len(text) < _LONGEST_TEXT else ""
    is_long = len(text) >= _SHORT_TEXT
    offers_logout = links_to_logout or (has_login_form and bool(_SAYS_LOG_OUT.search(text)))
    sign = BlockKind.REFUSAL if is_refusal else BlockKind.NONE
    if len(text) < _CHALLENGE_TEXT and not takes_message and _CHALLENGE.search(text):
        sign = BlockKind.CHALLENGE
    elif has_login_form and text and not offers_logout:
        sign = BlockKind.LOGIN
    words = frozenset(filter(str.isalpha, set(text.split())) if is_long else _WORD.findall(text))  # split is faster
    own_words = frozenset(_WORD.findall(f"{url} {unquote(url)}".lower()))
    says_log_in = sign is BlockKind.LOGIN and bool(SAYS_LOG_IN.search(text))
    wording = 0 if sign is BlockKind.NONE else hash(tuple(word for word in text.split() if not _VARIES.search(word)))
    return Fingerprint(sign, "", words, own_words, says_log_in, offers_logout, is_long, is_refusal, wording)


def destination(url: str) -> str:
    return _NONCE.sub("", re.split("[?#]", url)[0])


_AROUND = "body :is(nav,header,footer,aside,[role=navigation],[role=banner],[role=contentinfo],[hidden],select)"
_CONTROLS = ":is(a[href],button,label,[role=button],input)"
_OF_ACCOUNTS = re.compile(
    r"passw|regist|account|e-?mail|user ?name|member|private|permission|session|\bsso\b|©", re.IGNORECASE
)
_WAY_IN = "\ue000"  # stands in the text for a link or button that leads to the login
# The most other words, other links and words in all, for a page that is titled as a login, and for one that is not.
_TITLED, _UNTITLED = (30, 12, 120), (2, 3, 60)


def only_asks_to_log_in(html: str, url: str) -> bool:
    """It must ask in its own content, not in a menu or a box at its side, and have next to nothing else there."""
    document = Document(html, url)
    headings = [title_of(document), *(each.text() for each in document.select("h1"))]
    is_titled = is_login(url) or any(SAYS_LOG_IN.search(each) and len(each.split()) <= 8 for each in headings)
    _keep_only_content(document)
    # A box at the side is headed "Log in" too, but not with a whole sentence.
    is_titled |= any(_says_so_at_length(each.text()) for each in document.select("h2"))
    has_field = any(document.select('input[type="password" i]'))
    other_links, has_way_in = 0, False
    for control in reversed(list(document.select(_CONTROLS))):
        is_way_in = _leads_to_login(control, document.base)
        has_way_in |= is_way_in
        other_links += control.tag == "a" and not is_way_in and not control.attrs.sget("href").startswith("#")
        control.replace_with(f" {_WAY_IN} " if is_way_in else " ")
    document.find_scopes()
    lines = [line for line in read_lines(document, lambda _: []) if not line.text.startswith("Title: ")]
    asks, words, other_words = False, 0, 0
    for line in lines:
        for sentence in re.split(r"(?<=[.!?。])\s", line.text):
            count = len(re.findall(r"\w+", sentence))
            is_request = count > 0 and (_WAY_IN in sentence or bool(SAYS_LOG_IN.search(sentence)))
            asks, words = asks or is_request, words + count
            other_words += 0 if is_request or line.is_heading or _OF_ACCOUNTS.search(sentence) else count
    most_other, most_links, most_words = _TITLED if is_titled and (has_field or has_way_in) else _UNTITLED
    if other_words > most_other or other_links > most_links or len(list(document.select("img"))) > most_links:
        return False
    is_all_there_is = has_way_in and (is_titled or not (other_links or other_words))
    return words <= (most_words if has_field else most_words // 3) and (has_field or asks or is_all_there_is)


def _says_so_at_length(heading: str) -> bool:
    return len(heading.split()) > 8 and bool(SAYS_LOG_IN.search(heading))


def _keep_only_content(document: Document) -> None:
    node = document.tree.css_first(":is(main,[role=main])")
    while node and node.parent and node.tag != "body":
        for sibling in [each for each in node.parent.iter(include_text=True) if each.mem_id != node.mem_id]:
            sibling.decompose()
        node = node.parent
    document.find_scopes()
    for element in reversed(list(document.select(_AROUND))):
        element.decompose()
    document.find_scopes()


def _leads_to_login(control: LexborNode, base: str) -> bool:
    target = urls.absolute(control.attrs.sget("href"), base) if control.tag == "a" else None
    label = control.attrs.sget("value") if control.attrs.sget("type") == "submit" else ""
    is_sso = re.match(r"\s*continue with ", label or control.text(), re.IGNORECASE)
    return bool(
        is_sso or SAYS_LOG_IN.search(label or control.text()) or (target and target != base and is_login(target))
    )
