"""Finds out which cookies the browser would send with a request.

The real cookies are in kage's jar, and an intercepted request says neither its credentials mode nor which frames lie
above it. So the tab holds one marker cookie for each value of SameSite, and those that come along tell what may go.
"""

import asyncio
from contextlib import suppress
from typing import Literal

from playwright.async_api import BrowserContext, Error

from kage_py import sites, urls
from kage_py.records.http import SameSite

_VALUES: tuple[Literal["None", "Lax", "Strict"], ...] = ("None", "Lax", "Strict")
_MARKERS = {f"kage-{value}=1": SameSite[value.upper()] for value in _VALUES}


class Markers:
    def __init__(self, context: BrowserContext) -> None:
        self._context = context
        self._domains: set[str] = set()

    async def place(self, domains: tuple[str, ...]) -> None:
        if missing := set(domains) - self._domains:
            await asyncio.gather(*map(self._place, missing))

    async def clear_cookies(self) -> None:
        self._domains.clear()
        await self._context.clear_cookies()

    def read(self, url: str, header: str) -> tuple[SameSite | None, str]:
        """What may go to `url`, unless it has no markers, and the Cookie header without them."""
        pairs = header.split("; ")
        allowed = max((_MARKERS[pair] for pair in pairs if pair in _MARKERS), default=None)
        if allowed is None and self._domains:
            host = urls.hostname(url)
            if any(sites.is_below(host, each[1:]) if each[0] == "." else host == each for each in self._domains):
                allowed = SameSite.OMIT
        return allowed, "; ".join(pair for pair in pairs if pair not in _MARKERS)

    async def _place(self, domain: str) -> None:
        with suppress(Error):  # its requests are then judged by their frames
            await self._context.add_cookies(
                [
                    {
                        "name": f"kage-{value}",
                        "value": "1",
                        "domain": f"[{domain}]" if ":" in domain else domain,
                        "path": "/",
                        "httpOnly": True,
                        "secure": value == "None",
                        "sameSite": value,
                    }
                    for value in _VALUES
                ]
            )
            self._domains.add(domain)
