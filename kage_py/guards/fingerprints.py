"""What kind of page a response is: a challenge, a request to log in or a refusal, and whether two are alike."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import filterfalse
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from kage_py import reasons, urls
from kage_py.concurrency import ProcessPool
from kage_py.errors import Failed
from kage_py.guards.unsafe_links import is_login, is_logout
from kage_py.records import Body, Entry, Kind, Response, Role
from kage_py.records.visit import Capture, ParsedPage, VisitResult
from kage_py.rewrite.discover import discover_html
from kage_py.rewrite.html import Document, check_html
from kage_py.rewrite.text import read_lines, title_of
from kage_py.store.store import Store

SAYS_LOG_IN = re.compile(
    r"\b(?:(?:log(?:ged|ging)?|sign(?:ed|ing)?)[ -]?(?:in|on)|authenticat(?:e|ion)|anmeld(?:en|ung)|einloggen|inloggen"
    r"|connexion|connecte[rz]|inici\w+ (?:de )?sesi[oó]n|accedi|войти|войдите)\b|ログイン|登录|로그인",
    re.IGNORECASE,
)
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


_CHALLENGE_TEXT, _SHORT_TEXT, _LONGEST_TEXT = 1000, 4000, 50_000
_WORD = re.compile(r"\b[^\W\d]+\b")  # a nonce, a time or a number has a digit in it
_VARIES = re.compile(r"[\d/]")
_NONCE = re.compile(r"\b\w*\d\w*")
_LARGEST_BLOCK_PAGE = 2_000_000
_CHALLENGE = re.compile(
    r"just a moment\b|checking (?:your browser|if the site connection)|attention required|unusual traffic"
    r"|(?:verify|verifying|prove|confirm|making sure|make sure)(?: that)? you(?: are|.re) (?:a )?(?:human|not a )"
    r"|are you (?:a )?(?:human|robot)|(?:complete|solve) the (?:captcha|security check|challenge)"
    r"|you have been blocked|enable javascript and cookies to continue"
)
_SAYS_LOG_OUT = re.compile(r"\b(?:log|sign) ?(?:out|off)\b")


class BlockKind(StrEnum):
    """What an answer seems to be. The value is the reason that its URL fails with, if it is blocked."""

    NONE = "the site now gives one page for every URL"
    REFUSAL = "the site now refuses every URL"
    ERROR = "the site now gives an error for every URL"
    LOGIN = reasons.ASKS_FOR_LOGIN
    CHALLENGE = "the site answers with a challenge"


@dataclass(frozen=True, slots=True)
class Fingerprint:
    kind: BlockKind = BlockKind.NONE
    destination: str = ""  # of a redirect, without the parts that vary
    words: frozenset[str] = frozenset()
    own_words: frozenset[str] = frozenset()  # those of the URL, which a block page may repeat
    says_log_in: bool = False
    offers_logout: bool = False
    is_long: bool = False  # then most of its words may be menus, so a few of its own set it apart
    is_refusal: bool = False  # its status withholds the page
    wording: int = 0  # a hash of all its words, but for numbers and addresses
    pictures: int = 0  # a hash of their URLs. No part of likeness, since a challenge may have a new one each time

    @property
    def is_comparable(self) -> bool:
        return bool(self.words or self.destination) or self.kind is not BlockKind.NONE

    def resembles(self, other: "Fingerprint") -> bool:
        if self.destination or other.destination:
            return self.destination == other.destination
        allowed = 2 if self.is_long or other.is_long else max(2, len(self.words) // 8)
        if self.kind is not other.kind or abs(len(self.words) - len(other.words)) > allowed + len(self.own_words) + 8:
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
    kind = BlockKind.REFUSAL if is_refusal else BlockKind.NONE
    if len(text) < _CHALLENGE_TEXT and not takes_message and _CHALLENGE.search(text):
        kind = BlockKind.CHALLENGE
    elif has_login_form and text and not offers_logout:
        kind = BlockKind.LOGIN
    pieces = set(text.split())
    others = () if is_long else _WORD.findall(" ".join(filterfalse(str.isalpha, pieces)))  # the pattern is slow
    words = frozenset((*filter(str.isalpha, pieces), *others))
    own_words = frozenset(_WORD.findall(f"{url} {unquote(url)}".lower()))
    says_log_in = kind is BlockKind.LOGIN and bool(SAYS_LOG_IN.search(text))
    wording = 0 if kind is BlockKind.NONE else hash(tuple(word for word in text.split() if not _VARIES.search(word)))
    return Fingerprint(kind, "", words, own_words, says_log_in, offers_logout, is_long, is_refusal, wording)


def _destination(url: str) -> str:
    return _NONCE.sub("", re.split("[?#]", url)[0])


def offers_logout(page: ParsedPage) -> bool:
    return page.has_logout_button or any(map(is_logout, page.links))


def _parse(body: Body, url: str) -> ParsedPage:
    check_html(html := body.read(0, _LARGEST_BLOCK_PAGE).decode(errors="replace"))
    return discover_html(html, url, "utf-8")


def _only_asks_to_log_in(body: Body, url: str) -> bool:
    return only_asks_to_log_in(body.read().decode(errors="replace"), url)


class Fingerprinter:
    def __init__(self, store: Store, pool: ProcessPool, is_logged_in: bool) -> None:
        self._store = store
        self._pool = pool
        self._is_logged_in = is_logged_in
        # Some sites have a login form on every page, and there it means nothing.
        self._has_login_box = store.state.login_box_in_crawl == store.crawl

    async def of(self, result: VisitResult) -> Fingerprint | None:
        """None for a file, and for what says nothing of a block: a failure, or a URL that a rule keeps out."""
        key, last, goal = result.entry.key, result.hops.last, result.final_url
        is_led_away = not urls.is_respelling(key, urls.crawl_key(goal))
        if result.page:
            seen = await self._of_page(result.entry, result.page.capture, is_led_away)
        elif isinstance(result.outcome, Failed) or not last:
            return None
        elif 400 <= last.status < 500:
            seen = await self._of_error(key, last)
        else:
            seen = Fingerprint() if is_led_away else None
        if not seen or not is_led_away:
            return seen
        is_form = seen.kind is BlockKind.LOGIN and not seen.is_long
        seen = replace(seen, kind=BlockKind.NONE) if seen.is_long else seen
        if key not in result.hops.moved and not seen.offers_logout and (is_form or is_login(goal)):
            seen = replace(seen, kind=BlockKind.LOGIN, says_log_in=True)
        return replace(seen, destination=_destination(goal))

    async def was_otherwise(self, key: str, now: Fingerprint) -> bool:
        """Whether there is an earlier copy, and it is not of this kind."""
        earlier = self._store.resources.get(key, is_asset=False)
        if earlier is None or earlier.kind is Kind.FILE:
            return earlier is not None
        parsed = await self._pool.run(_parse, earlier.body, earlier.base)
        was = await self._of_document(key, parsed, earlier.body)
        if now.kind is BlockKind.LOGIN:
            return not parsed.has_password_field and was.kind is not BlockKind.LOGIN
        # A page that has gained a question about being human is still that page.
        return was.kind is not now.kind and (not was.words or 2 * len(was.words & now.words) < len(was.words))

    async def only_asks_to_log_in(self, parsed: ParsedPage, body: Body) -> bool:
        if parsed.text is None or body.size > _LARGEST_BLOCK_PAGE or offers_logout(parsed):
            return False
        says_so = SAYS_LOG_IN.search(parsed.text) or "ontinue with " in parsed.text
        may_ask = parsed.has_password_field or says_so or any(map(is_login, parsed.links))
        return bool(may_ask) and await self._pool.run(_only_asks_to_log_in, body, parsed.referrer)

    async def is_login_page(self, response: Response) -> bool:
        return await self.only_asks_to_log_in(await self._pool.run(_parse, response.body, response.url), response.body)

    async def _of_error(self, key: str, response: Response) -> Fingerprint:
        """Honest sites have many errors other than 401 and 403. Unless one is a challenge, its words do not matter."""
        if response.status in (404, 410):
            return Fingerprint(BlockKind.ERROR)
        parsed = await self._pool.run(_parse, response.body, response.url)
        seen = await self._of_document(key, parsed, response.body, is_refusal=True)
        if response.status == 401:
            seen = replace(seen, kind=BlockKind.LOGIN, says_log_in=True)
        is_telling = response.status in (401, 403) or seen.kind is BlockKind.CHALLENGE
        return seen if is_telling else Fingerprint(BlockKind.ERROR)

    async def _of_page(self, entry: Entry, capture: Capture, is_led_away: bool) -> Fingerprint | None:
        if capture.is_file:
            return None
        seen = await self._of_document(entry.key, capture.main.parsed, capture.main.resource.body)
        if entry.seed and seen.kind is BlockKind.LOGIN and not is_led_away:
            self._has_login_box, self._store.state.login_box_in_crawl = True, self._store.crawl
            return seen
        return replace(seen, kind=BlockKind.NONE) if self._has_login_box and seen.kind is BlockKind.LOGIN else seen

    async def _of_document(self, url: str, parsed: ParsedPage, body: Body, *, is_refusal: bool = False) -> Fingerprint:
        has_logout, has_form = self._is_logged_in and offers_logout(parsed), parsed.has_password_field
        if self._is_logged_in and not (has_form or has_logout) and SAYS_LOG_IN.search(parsed.text or ""):
            has_form = await self.only_asks_to_log_in(parsed, body)
        seen = fingerprint_of(
            url,
            parsed.text,
            is_refusal=is_refusal,
            has_login_form=has_form,
            takes_message=parsed.takes_message,
            links_to_logout=has_logout,
        )
        pictures = (key for key, asset in parsed.needs.items() if asset.role in (Role.IMAGE, Role.MEDIA))
        return seen if seen.kind is BlockKind.NONE or is_refusal else replace(seen, pictures=hash(frozenset(pictures)))
