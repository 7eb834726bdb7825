"""Recognises a maintenance or login page that answers, with status 200, in place of the pages of a mirror."""

import asyncio
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from kage_py import urls
from kage_py.crawl.copies import Copies, read_all, reading_of, words_of
from kage_py.crawl.faults import contained
from kage_py.crawl.site import Site
from kage_py.crawl.trail import Elsewhere, Trail
from kage_py.crawl.visit import Visit
from kage_py.errors import UrlError
from kage_py.records import Entry, State
from kage_py.store.readings import Readings
from kage_py.store.store import Store

_BATCH = 32
_MOST_AT_ONCE = 64  # pages that a crawl is likely to have had under way
_MOST_DOUBTED = 3  # more pages than this that an outage spoiled would resemble each other


class StandIns:
    def __init__(self, site: Site, before: Store, mirror: Path) -> None:
        self._site = site
        self._store = site.store
        self.before = before
        self._new, self._old = Copies(site.store, mirror), Copies(before, mirror)
        seed = urls.crawl_key(site.seeds[0])
        self.start = site.store.updates.destination(seed)
        self.earlier_start = before.library.follow(seed)[0]
        if not self._old.page(self.earlier_start):
            self.earlier_start = urls.without_secrets(seed)  # as a manifest has it

    async def lookalikes(self) -> dict[str, bool]:
        """Changed pages that used to differ and no longer do, each with whether even their numbers are the same."""
        readings = Readings(self._store.database)
        changed = ((key, self._new.page(key)) for key in self._store.catalogue.fresh_pages() if self._has_changed(key))
        await self._read(changed, readings, is_new=True)
        await self._read(((key, self._earlier(key)) for key in readings.now_alike()), readings, is_new=False)
        return readings.newly_alike()

    async def visit_again(self) -> None:
        """Before an update is continued: the outage that it met may be over."""
        start = [self.start] if self._dropped_links() else []
        # If it began just before the stop, its page has no lookalike yet.
        rewritten = filter(self._is_rewritten, self._store.catalogue.latest_pages(_MOST_AT_ONCE))
        self._store.requeue([*await self.lookalikes(), *start, *islice(rewritten, _MOST_DOUBTED)])

    def _is_rewritten(self, key: str) -> bool:
        old, new = self._earlier(key), self._new.page(key)
        if not old or not new or old == new:
            return False
        earlier = words_of(old)
        return 2 * len(earlier & words_of(new)) < len(earlier)

    def _dropped_links(self) -> list[str]:
        """The pages that the start page linked to and that the crawl has not heard of, if that is most of them."""
        is_same = self.start == self.earlier_start and not self._has_changed(self.start)
        if is_same or self._store.frontier.state(self.start) is not State.SAVED:
            return []
        links = {self.before.library.follow(key)[0] for key in self._old.links(self.earlier_start)}
        pages = [key for key in links - {self.earlier_start} if self._old.page(key)]
        pages = [key for key in pages if not self._site.gate.objection(key)]
        dropped = sorted(key for key in pages if not self._store.frontier.state(key))
        return dropped if 2 * len(dropped) > len(pages) else []

    async def answers_everywhere(self) -> bool:
        """A stand-in links to nothing, so the crawl sees it only once. Look at a page that the start has dropped."""
        start = self._new.page(self.start)
        if not start or not (dropped := self._dropped_links()):
            return False
        key, shown = dropped[0], reading_of(self.start, start)
        earlier = [reading_of(page, was) for page in (self.earlier_start, key) if (was := self._old.page(page))]
        if any(each.rough == shown.rough for each in earlier):
            return False
        try:
            with contained():
                outcome = await Visit(Trail(Entry(key, key, 1, 0), self._site), self._site).run()
        except UrlError as error:
            return isinstance(error, Elsewhere) and urls.crawl_key(error.url) == self.start
        there = reading_of(key, outcome.contents[0].resource.body.path)
        is_new_prose = all(each.prose != shown.prose for each in earlier)
        return there.rough == shown.rough or (is_new_prose and there.prose == shown.prose)

    def _earlier(self, key: str) -> Path | None:
        return self._old.page(key) or self._old.page(urls.without_secrets(key))

    def _has_changed(self, key: str) -> bool:
        return self._earlier(key) not in (None, self._new.page(key))  # bodies are named by their content

    async def _read(self, pages: Iterable[tuple[str, Path | None]], readings: Readings, is_new: bool) -> None:
        offload, found = self._site.offload, ((key, path) for key, path in pages if path)
        while batches := [batch for _ in range(offload.size) if (batch := list(islice(found, _BATCH)))]:
            for read in await asyncio.gather(*(offload.run(read_all, batch) for batch in batches)):
                readings.add(read, is_new=is_new)
