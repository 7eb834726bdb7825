"""Tells `#/guide?id=install`, a place in a page, from `#/product?id=7`, a page of its own."""

import asyncio
from dataclasses import replace
from functools import cached_property
from urllib.parse import quote

from cachetools import FIFOCache

from kage_py import urls
from kage_py.crawl.visit import Visitor
from kage_py.errors import Alias
from kage_py.records import Entry, Resource, State
from kage_py.records.visit import Hops, ParsedPage, VisitResult
from kage_py.rewrite.discover import discover_html, find_places
from kage_py.rewrite.html import Document
from kage_py.rewrite.text import Outline, outline
from kage_py.store.store import Store

_REMEMBERED = 64


class _Route:
    """A page is parsed again only for what the crawl's own parse has not told."""

    def __init__(self, page: Resource, parsed: ParsedPage | None = None) -> None:
        self._page = page
        self._places = parsed.places if parsed else None

    @cached_property
    def places(self) -> set[str]:
        """Its headings and named anchors."""
        return find_places(Document(self._html(), "")) if self._places is None else self._places

    @cached_property
    def outline(self) -> Outline:
        return outline(self._html())

    @cached_property
    def content(self) -> tuple[str, ...]:
        """Its words, then its assets."""
        return self.outline.text, *discover_html(self._html(), self._page.base, self._page.encoding).needs

    def _html(self) -> str:
        return self._page.body.read().decode(errors="replace")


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
        own = _Route(page.capture.main.resource, page.capture.main.parsed)
        plain, name = urls.split_heading(result.entry.key) or ("", "")
        if plain and (route := await self._route(plain, result.entry)) and route.content == own.content:
            return replace(result, outcome=Alias(plain, quote(name) if name in route.outline.names else ""))
        headings = ((key, urls.split_heading(key)) for key in page.links if "#" in key)
        inward = {key: split[1] for key, split in headings if split and split[0] == page.capture.key}
        if not inward:
            return result
        links = {key: url for key, url in page.links.items() if inward.get(key) not in own.places}
        return replace(result, outcome=replace(page, links=links))

    async def _route(self, key: str, near: Entry) -> _Route | None:
        async with self._lock:
            if key not in self._routes:
                self._routes[key] = await self._look_at(key, near)
            return self._routes[key]

    async def _look_at(self, key: str, near: Entry) -> _Route | None:
        if self._store.frontier.state(key) is State.SAVED and (saved := self._store.resources.get(key, is_asset=False)):
            return _Route(saved)
        # It is not committed: nothing may link to the page without its query, and then it is not to be saved.
        page = (await self._visitor.visit(replace(near, key=key, url=key))).page
        return _Route(page.capture.main.resource, page.capture.main.parsed) if page else None
