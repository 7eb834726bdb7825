"""Once a crawl has ended: which earlier pages go, and whether the update loses too much to be believed."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kage_py import reasons, urls
from kage_py.crawl.context import CrawlContext
from kage_py.download.redirects import Alias, RedirectChain
from kage_py.errors import UrlError, isolate_errors
from kage_py.mirror.saved_pages import SavedPages
from kage_py.records import Entry, State
from kage_py.store.store import Store
from kage_py.update import resume
from kage_py.update.outage import OutageCheck
from kage_py.update.page_status import PageStatus

_SAVED_ELSEWHERE = (PageStatus.RESPELLED, PageStatus.RENAMED)
_OBSOLETE = (PageStatus.GONE, PageStatus.UNLINKED, *_SAVED_ELSEWHERE)
_WITHHELD = (PageStatus.REDIRECTS, PageStatus.DENIED, PageStatus.WORSE, PageStatus.BEHIND)
_OUT_OF_REACH = (PageStatus.OUTSIDE, PageStatus.UNVISITED, PageStatus.LINKED)


class UpdateDecision(NamedTuple):
    refusal: str = ""
    unpruned: str = ""  # why pages that look obsolete are kept


class UpdatePlanner:
    def __init__(self, site: CrawlContext, before: Store | None, mirror: Path) -> None:
        """`before` is the store as the mirror was last written from it."""
        self._site = site
        self._store = site.store
        self._options = site.options
        self._fates = site.store.fates
        self._before = before
        self._mirror = mirror
        self._copies = SavedPages(site.store, mirror)

    async def decide(self) -> UpdateDecision:
        """Unless it is a refusal, the store is then ready for the tree to be written."""
        store, options = self._store, self._options
        is_guarded = self._before and not options.prune and not store.state.is_forced
        stand_ins = OutageCheck(self._site, self._before, self._mirror) if self._before and is_guarded else None
        alike = await stand_ins.lookalikes() if stand_ins else {}
        spoiled = [key for key, is_certain in alike.items() if is_certain]
        with store.database.transaction():
            for key in spoiled:
                store.updates.take_back(key, was_saved=True)
                store.frontier.mark(Entry(key, key, 0, 0), State.SAVED, reasons.WORSE, PageStatus.REPLACED)
            store.updates.settle_sheets()
            self._copies.adopt_assets()
            self._fates.classify()
        obstacle = "a limit cut the crawl" if resume.is_limited(store, options) else store.pruning.obstacle()
        obstacle = "--keep-old" if options.keep_old else obstacle
        doomed = () if obstacle else (*_OBSOLETE, *([PageStatus.REDIRECTS] if options.prune else []))
        await self._spare(doomed)
        for key in alike:
            self._fates.set(key, PageStatus.REPLACED)
        if stand_ins and (refusal := await self._refusal(stand_ins, doomed)):
            return UpdateDecision(refusal)
        with store.database.transaction():
            for key in spoiled:
                self._fates.set(key, PageStatus.WORSE)
            self._prune(doomed)
        return UpdateDecision(unpruned=obstacle if self._fates.count(*_OBSOLETE) else "")

    async def _spare(self, doomed: tuple[PageStatus, ...]) -> None:
        """A page that the crawl never heard of may be out of its scope, or lie behind one that it could not read."""
        for key in self._fates.keys(PageStatus.UNLINKED):
            if not await self._is_in_scope(key):
                self._fates.set(key, PageStatus.OUTSIDE)
        with self._store.database.transaction():
            starts = map(self._store.resources.follow, resume.earlier_starts(self._store))
            unmet = (key for key, _ in starts if self._store.frontier.state(key) is not State.SAVED)
            resume.keep_starts(self._store, [key for key in unmet if self._fates.hold_start(key)])
        await self._follow_links((*_OUT_OF_REACH, PageStatus.FAILED), PageStatus.LINKED)
        await self._follow_links(tuple(fate for fate in _WITHHELD if fate not in doomed), PageStatus.BEHIND)

    async def _is_in_scope(self, key: str) -> bool:
        if self._site.gate.objection(key):
            return False
        with suppress(UrlError):
            return self._options.no_robots or (await self._site.gate.robots(key)).allows(key)
        return False

    async def _follow_links(self, roots: tuple[PageStatus, ...], spared: PageStatus) -> None:
        waiting = self._fates.count(*_OBSOLETE)
        while waiting and (key := self._fates.take_unread(*roots)):
            # A page that only the mirror has cannot be rewritten, so its links must go on working.
            needed = (PageStatus.UNLINKED,) if self._store.resources.get(key, is_asset=False) else _OBSOLETE
            for link in self._copies.links(key):
                if self._fates.get(target := self._store.resources.follow(link)[0]) in needed:
                    self._fates.set(target, spared)
                    waiting -= 1
            await asyncio.sleep(0)  # for Ctrl-C

    async def _refusal(self, stand_ins: OutageCheck, doomed: tuple[PageStatus, ...]) -> str:
        before = stand_ins.before
        lost = (
            *_WITHHELD,
            PageStatus.MERGED,
            PageStatus.REPLACED,
            *(fate for fate in doomed if fate not in _SAVED_ELSEWHERE),
        )
        if doomed and self._excess(before, lost, stand_ins.earlier_start):
            await find_renamed(self._site)
        if excess := self._excess(before, lost, stand_ins.earlier_start):
            return excess
        return "one page answers in place of the others" if await stand_ins.answers_everywhere() else ""

    def _excess(self, before: Store, lost: tuple[PageStatus, ...], start: str) -> str:
        """What would be lost, if that is over half."""
        fates = self._fates
        gone_assets = self._store.pruning.gone_assets() if PageStatus.GONE in lost else 0
        pages, files, assets = before.resources.totals()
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
                return f"it would lose {losses:,} of {total:,} {noun} ({causes or PageStatus.GONE})"
        return ""

    def _prune(self, doomed: tuple[PageStatus, ...]) -> None:
        if self._options.keep_old:
            self._store.updates.doubt_moves()
        else:
            self._fates.condemn(*doomed)
            self._store.pruning.remove_condemned()
        if doomed:
            self._store.pruning.remove_gone()


_PATIENCE = 20  # requests in vain, beyond one for each page that has moved


async def find_renamed(site: CrawlContext) -> None:
    """Ask the pages that are no longer linked whether they have moved."""
    fates, patience = site.store.fates, _PATIENCE
    for key in fates.keys(PageStatus.UNLINKED):
        if home := await _new_home(site, key):
            fates.set_home(key, home)
        if not (patience := patience + (1 if home else -1)):
            break
    fates.find_renamed()


async def _new_home(site: CrawlContext, key: str) -> str | None:
    trail = RedirectChain(Entry(key, key, 1, 0), site)
    try:
        with isolate_errors():
            await trail.follow(key)
    except UrlError as error:
        if isinstance(error, Alias) and trail.moved.issuperset(trail.keys):
            return site.store.updates.new_home(urls.crawl_key(error.url))
    return None
