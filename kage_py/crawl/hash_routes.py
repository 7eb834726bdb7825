"""Tells `#/guide?id=install`, a place in a page, from `#/product?id=7`, a page of its own."""

import asyncio
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

from cachetools import FIFOCache

from kage_py import urls
from kage_py.crawl.visit import Visitor
from kage_py.errors import Alias
from kage_py.records import Entry, Resource, State
from kage_py.records.visit import Hops, VisitResult
from kage_py.rewrite.discover import discover_html
from kage_py.rewrite.html import Document
from kage_py.rewrite.text import outline
from kage_py.store.store import Store

_REMEMBERED = 64
_HEADINGS = ":is(h1,h2,h3,h4,h5,h6)"
# The id of a card or a row may as well be that of the item's own page, which only a visit can tell.
_PLACES = f"{_HEADINGS}[id],{_HEADINGS} [id],a[name]"


class _Route(NamedTuple):
    places: frozenset[str]  # its headings and named anchors
    names: frozenset[str]  # all that a fragment can point at
    content: tuple[str, ...]  # its words, then its assets

    @classmethod
    def of(cls, page: Resource) -> "_Route":
        html = page.body.read().decode(errors="replace")
        places = (each.attrs.get("id") or each.attrs.sget("name") for each in Document(html, "").select(_PLACES))
        whole, assets = outline(html), discover_html(html, page.base, page.encoding).needs
        return cls(frozenset(places), whole.names, (whole.text, *assets))


class HashRoutes:
    def __init__(self, visitor: Visitor, store: Store) -> None:
        self._visitor = visitor
        self._store = store
        self._routes = FIFOCache[str, _Route | None](_REMEMBERED)
        self._lock = asyncio.Lock()

    async def known_anchor(self, entry: Entry) -> VisitResult | None:
        """An alias, if the entry names a heading of another page. It then needs no visit."""
        page, name = urls.split_heading(entry.key) or ("", "")
        if page and (route := await self._route(page, entry)) and name in route.places:
            return VisitResult(entry, Hops(entry.url), Alias(page, quote(name)))
        return None

    async def resolve(self, result: VisitResult) -> VisitResult:
        """An alias, if the page shows the same as without its `?id=`. Else the page, less links to its own headings."""
        if not (page := result.page):
            return result
        own, (plain, name) = page.capture.main.resource, urls.split_heading(result.entry.key) or ("", "")
        if plain and (route := await self._route(plain, result.entry)) and route.content == _Route.of(own).content:
            return replace(result, outcome=Alias(plain, quote(name) if name in route.names else ""))
        headings = ((key, urls.split_heading(key)) for key in page.links if "#" in key)
        inward = {key: split[1] for key, split in headings if split and split[0] == own.key}
        if not inward:
            return result
        places = _Route.of(own).places
        links = {key: url for key, url in page.links.items() if inward.get(key) not in places}
        return replace(result, outcome=replace(page, links=links))

    async def _route(self, key: str, near: Entry) -> _Route | None:
        async with self._lock:
            if key not in self._routes:
                self._routes[key] = await self._look_at(key, near)
            return self._routes[key]

    async def _look_at(self, key: str, near: Entry) -> _Route | None:
        if self._store.frontier.state(key) is State.SAVED and (saved := self._store.resources.get(key, is_asset=False)):
            return _Route.of(saved)
        # It is not committed: nothing may link to the page without its query, and then it is not to be saved.
        page = (await self._visitor.visit(replace(near, key=key, url=key))).page
        return _Route.of(page.capture.main.resource) if page else None
