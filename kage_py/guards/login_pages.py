"""Whether a page does nothing but ask the visitor to log in. Runs in a worker process."""

import re

from selectolax.lexbor import LexborNode

from kage_py import urls
from kage_py.guards.unsafe_links import is_login
from kage_py.rewrite.html import Document
from kage_py.rewrite.text import read_lines, title_of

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
