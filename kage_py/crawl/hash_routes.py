"""Tells `#/guide?id=install`, a place in a page, from `#/product?id=7`, a page of its own."""

import asyncio
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

from kage_py import urls
from kage_py.crawl.context import CrawlContext
from kage_py.crawl.visit import Outcome, Visit, fetch_ambiguous
from kage_py.download.redirects import Alias, RedirectChain
from kage_py.errors import UrlError
from kage_py.records import Entry, Resource, State
from kage_py.rewrite.discover import discover_html
from kage_py.rewrite.html import Document
from kage_py.rewrite.text import outline

_REMEMBERED = 64


_HEADINGS = ":is(h1,h2,h3,h4,h5,h6)"
# The id of a card or a row may as well be that of the item's own page, which only a visit can tell.
_PLACES = f"{_HEADINGS}[id],{_HEADINGS} [id],a[name]"


class _RouteView(NamedTuple):
    places: frozenset[str]
    names: frozenset[str]  # all that a fragment can point at
    content: tuple[str, ...]  # its words, then its assets


def _outline(page: Resource) -> _RouteView:
    html = page.body.read().decode(errors="replace")
    places = frozenset(each.attrs.get("id") or each.attrs.sget("name") for each in Document(html, "").select(_PLACES))
    whole = outline(html)
    return _RouteView(places, whole.names, (whole.text, *discover_html(html, page.base, page.encoding).needs))


class HashRoutes:
    def __init__(self, site: CrawlContext) -> None:
        self._site = site
        self._outlines: dict[str, _RouteView | None] = {}
        self._turn = asyncio.Lock()

    async def visit(self, trail: RedirectChain) -> Outcome:
        """Visit the entry, unless it is a place in another page. Links to places in itself are left out."""
        page, name = urls.split_heading(trail.entry.key) or ("", "")
        plain = await self._outline_of(page, trail.entry) if page else None
        if plain and name in plain.places:
            raise Alias(page, quote(name))
        outcome = await Visit(trail, self._site).run()
        own = outcome.contents[0].resource
        if plain and plain.content == _outline(own).content:
            raise Alias(page, quote(name) if name in plain.names else "")
        inward = {key: split[1] for key in outcome.links if (split := urls.split_heading(key)) and split[0] == own.key}
        names = _outline(own).places if inward else ()
        outcome.links = {key: url for key, url in outcome.links.items() if inward.get(key) not in names}
        await fetch_ambiguous(self._site, outcome)
        return outcome

    async def _outline_of(self, key: str, near: Entry) -> _RouteView | None:
        async with self._turn:
            if key not in self._outlines:
                if len(self._outlines) >= _REMEMBERED:
                    del self._outlines[next(iter(self._outlines))]
                self._outlines[key] = await self._look_at(key, near)
            return self._outlines[key]

    async def _look_at(self, key: str, near: Entry) -> _RouteView | None:
        store = self._site.store
        if store.frontier.state(key) is State.SAVED and (saved := store.resources.get(key, is_asset=False)):
            return _outline(saved)
        # Only a look: nothing may link to the page without its query, and then it is not to be saved.
        try:
            outcome = await Visit(RedirectChain(replace(near, key=key, url=key), self._site), self._site).run()
        except UrlError:
            return None
        return _outline(outcome.contents[0].resource)
