"""Once a crawl has ended: which earlier pages go, and whether the update loses too much to be believed."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kage_py.crawl import resume
from kage_py.crawl.copies import Copies
from kage_py.crawl.renames import find_renamed
from kage_py.crawl.site import Site
from kage_py.crawl.stand_ins import StandIns
from kage_py.errors import UrlError
from kage_py.records import Entry, State, reasons
from kage_py.store.fates import Fate
from kage_py.store.store import Store

_SAVED_ELSEWHERE = (Fate.RESPELLED, Fate.RENAMED)
_OBSOLETE = (Fate.GONE, Fate.UNLINKED, *_SAVED_ELSEWHERE)
_WITHHELD = (Fate.REDIRECTS, Fate.DENIED, Fate.WORSE, Fate.BEHIND)
_OUT_OF_REACH = (Fate.OUTSIDE, Fate.UNVISITED, Fate.LINKED)


class Decision(NamedTuple):
    refusal: str = ""
    unpruned: str = ""  # why pages that look obsolete are kept


class Review:
    def __init__(self, site: Site, before: Store | None, mirror: Path) -> None:
        """`before` is the store as the mirror was last written from it."""
        self._site = site
        self._store = site.store
        self._options = site.options
        self._fates = site.store.fates
        self._before = before
        self._mirror = mirror
        self._copies = Copies(site.store, mirror)

    async def decide(self) -> Decision:
        """Unless it is a refusal, the store is then ready for the tree to be written."""
        store, options = self._store, self._options
        is_guarded = self._before and not options.prune and not store.database.fact("forced")
        stand_ins = StandIns(self._site, self._before, self._mirror) if self._before and is_guarded else None
        alike = await stand_ins.lookalikes() if stand_ins else {}
        spoiled = [key for key, is_certain in alike.items() if is_certain]
        with store.database.transaction():
            for key in spoiled:
                store.updates.take_back(key, was_saved=True)
                store.frontier.mark(Entry(key, key, 0, 0), State.SAVED, reasons.WORSE, Fate.REPLACED)
            store.updates.settle_sheets()
            self._copies.adopt_assets()
            self._fates.classify()
        obstacle = "a limit cut the crawl" if resume.is_limited(store, options) else store.pruning.obstacle()
        obstacle = "--keep-old" if options.keep_old else obstacle
        doomed = () if obstacle else (*_OBSOLETE, *([Fate.REDIRECTS] if options.prune else []))
        await self._spare(doomed)
        for key in alike:
            self._fates.set(key, Fate.REPLACED)
        if stand_ins and (refusal := await self._refusal(stand_ins, doomed)):
            return Decision(refusal)
        with store.database.transaction():
            for key in spoiled:
                self._fates.set(key, Fate.WORSE)
            self._prune(doomed)
        return Decision(unpruned=obstacle if self._fates.count(*_OBSOLETE) else "")

    async def _spare(self, doomed: tuple[Fate, ...]) -> None:
        """A page that the crawl never heard of may be out of its scope, or lie behind one that it could not read."""
        for key in self._fates.keys(Fate.UNLINKED):
            if not await self._is_in_scope(key):
                self._fates.set(key, Fate.OUTSIDE)
        with self._store.database.transaction():
            starts = map(self._store.library.follow, resume.earlier_starts(self._store))
            unmet = (key for key, _ in starts if self._store.frontier.state(key) is not State.SAVED)
            resume.keep_starts(self._store, [key for key in unmet if self._fates.hold_start(key)])
        await self._follow_links((*_OUT_OF_REACH, Fate.FAILED), Fate.LINKED)
        await self._follow_links(tuple(fate for fate in _WITHHELD if fate not in doomed), Fate.BEHIND)

    async def _is_in_scope(self, key: str) -> bool:
        if self._site.gate.objection(key):
            return False
        with suppress(UrlError):
            return self._options.no_robots or (await self._site.gate.robots(key)).allows(key)
        return False

    async def _follow_links(self, roots: tuple[Fate, ...], spared: Fate) -> None:
        waiting = self._fates.count(*_OBSOLETE)
        while waiting and (key := self._fates.take_unread(*roots)):
            # A page that only the mirror has cannot be rewritten, so its links must go on working.
            needed = (Fate.UNLINKED,) if self._store.library.get(key, is_asset=False) else _OBSOLETE
            for link in self._copies.links(key):
                if self._fates.get(target := self._store.library.follow(link)[0]) in needed:
                    self._fates.set(target, spared)
                    waiting -= 1
            await asyncio.sleep(0)  # for Ctrl-C

    async def _refusal(self, stand_ins: StandIns, doomed: tuple[Fate, ...]) -> str:
        before = stand_ins.before
        lost = (*_WITHHELD, Fate.MERGED, Fate.REPLACED, *(fate for fate in doomed if fate not in _SAVED_ELSEWHERE))
        if doomed and self._excess(before, lost, stand_ins.earlier_start):
            await find_renamed(self._site)
        if excess := self._excess(before, lost, stand_ins.earlier_start):
            return excess
        return "one page answers in place of the others" if await stand_ins.answers_everywhere() else ""

    def _excess(self, before: Store, lost: tuple[Fate, ...], start: str) -> str:
        """What would be lost, if that is over half."""
        fates = self._fates
        gone_assets = self._store.pruning.gone_assets() if Fate.GONE in lost else 0
        pages, files, assets = before.catalogue.totals()
        lost_pages, lost_documents = fates.count(*lost, only_pages=True), fates.count(*lost)
        if fates.get(start) in lost:  # then a part of a larger mirror is judged by itself
            pages -= fates.count(*_OUT_OF_REACH, only_pages=True)
        for losses, total, noun in (
            (lost_pages, pages, "pages"),
            (lost_documents, pages + files, "pages and linked files"),
            (lost_documents + gone_assets, pages + files + assets, "files"),
        ):
            if 2 * losses > total:
                causes = "; ".join(f"{fate}: {number:,}" for fate in lost if (number := fates.count(fate)))
                return f"it would lose {losses:,} of {total:,} {noun} ({causes or Fate.GONE})"
        return ""

    def _prune(self, doomed: tuple[Fate, ...]) -> None:
        if self._options.keep_old:
            self._store.updates.doubt_moves()
        else:
            self._fates.condemn(*doomed)
            self._store.pruning.remove_condemned()
        if doomed:
            self._store.pruning.remove_gone()
