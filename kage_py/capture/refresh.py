"""Tells a page that is only a way to another from one that a reader gets to read before it moves on."""

import re
from typing import NamedTuple

from kage_py import urls
from kage_py.download.downloader import RedirectChain
from kage_py.errors import Alias, UrlError
from kage_py.records.visit import Capture
from kage_py.rewrite.discover import discover_html
from kage_py.rewrite.text import outline

_PROMPT_SECONDS = 3  # a later refresh is something else, such as the end of a session
_SAYS_MOVED = re.compile("redirect|moved|forward|weiterge?leit|redirig|https?://", re.IGNORECASE)
_STUB_LENGTH = 200  # "You are being redirected", with room to spare


class Refresh(NamedTuple):
    target: str
    is_redirect: bool  # else the page is saved, and the target is one of its links


def refresh_of(capture: Capture) -> Refresh | None:
    """From its meta tag, or else its Refresh header."""
    parsed, response = capture.main.parsed, capture.response
    in_header = urls.parse_refresh(response.headers.get("refresh"), response.url)
    target, delay = (parsed.redirect, parsed.redirect_delay) if parsed.redirect else in_header
    if not target or delay > _PROMPT_SECONDS or capture.is_file:
        return None
    if not delay:
        return Refresh(target, is_redirect=True)
    page = outline(html := capture.main.html)
    says_moved = bool(_SAYS_MOVED.search(page.text)) and not says_more(html, target, capture.url)
    return Refresh(target, page.is_empty or says_moved)


def says_more(html: str, target: str, url: str) -> bool:
    """Whether the page at `url` is more than a stub that leads to `target`."""
    other_links = discover_html(html, url, "utf-8").links.keys() - {urls.crawl_key(target)}
    return bool(other_links) or len(outline(html).text) >= _STUB_LENGTH


def check_worth_saving(html: str, url: str, refusal: UrlError, chain: RedirectChain) -> None:
    """For a page that leads on to where we may not go. Raises `refusal`, unless the page says something itself."""
    if isinstance(refusal, Alias):
        if says_more(html, refusal.url, url) and chain.leads_to_file(refusal):
            return  # it starts a download
        raise refusal
    page = outline(html)
    if page.is_empty or (chain.entry.seed and len(page.text) < _STUB_LENGTH):
        raise refusal
