"""The headers that Chromium adds to a request after interception: fetch metadata and client hints."""

import re

from kage_py import sites, urls
from kage_py.records.context import Context, SameSite

_PLATFORMS = {"Android": "Android", "CrOS": "Chrome OS", "Windows": "Windows", "Macintosh": "macOS", "Linux": "Linux"}
Fields = list[tuple[str, str]]


def client_hints(user_agent: str) -> Fields:
    """Those that agree with the User-Agent. Only Chromium sends any."""
    if not (version := re.search(r"Chrome/(\d+)", user_agent)):
        return []
    platform = next((name for word, name in _PLATFORMS.items() if word in user_agent), "Unknown")
    return [
        ("Sec-CH-UA", f'"Not:A-Brand";v="8", "Chromium";v="{version[1]}"'),
        ("Sec-CH-UA-Mobile", "?1" if " Mobile" in user_agent else "?0"),
        ("Sec-CH-UA-Platform", f'"{platform}"'),
    ]


def metadata(url: str, context: Context, hints: Fields) -> Fields:
    fields = [("Upgrade-Insecure-Requests", "1")] if context.mode == "navigate" else []
    if context.mode == "websocket":
        return fields
    if sites.is_secure(url):
        fields += hints if context.has_hints else []
        fields += [("Sec-Fetch-Site", _site(url, context)), ("Sec-Fetch-Mode", context.mode)]
        fields += [("Sec-Fetch-User", "?1")] if context.by_user else []
        fields += [("Sec-Fetch-Dest", context.destination)]
        is_embedded = context.destination != "document" and context.is_cross_site(url)
        if is_embedded and context.same_site(url) is SameSite.NONE:
            fields += [("Sec-Fetch-Storage-Access", "active")]
    return fields


def _site(url: str, context: Context) -> str:
    if not context.initiator:
        return "none"
    others = {*context.hops, urls.origin(url)} - {context.initiator}
    if not others:
        return "same-origin"
    return "same-site" if all(sites.is_same_site(context.initiator, each) for each in others) else "cross-site"
