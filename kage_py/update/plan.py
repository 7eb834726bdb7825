"""Once a crawl has ended: which earlier pages go, and whether the update loses too much to be believed."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kage_py import reasons, urls
from kage_py.download.downloader import RedirectChain
from kage_py.download.filter import RequestFilter, SiteFiles
from kage_py.errors import Alias, UrlError, isolate_errors
from kage_py.mirror.saved_pages import SavedPages
from kage_py.options import Options
from kage_py.records import Entry, State
from kage_py.store.store import Store
from kage_py.update import resume
from kage_py.update.outage import OutageCheck
from kage_py.update.page_status import PageStatus, PageStatuses, Pruning
from kage_py.update.rollback import Rollback

_SAVED_ELSEWHERE = (PageStatus.RESPELLED, PageStatus.RENAMED)
_OBSOLETE = (PageStatus.GONE, PageStatus.UNLINKED, *_SAVED_ELSEWHERE)
_WITHHELD = (PageStatus.REDIRECTS, PageStatus.DENIED, PageStatus.WORSE, PageStatus.BEHIND)
_OUT_OF_REACH = (PageStatus.OUTSIDE, PageStatus.UNVISITED, PageStatus.LINKED)
_PATIENCE = 20  # requests in vain for a page's new address, beyond one for each page that has moved
Statuses = tuple[PageStatus, ...]


class UpdateDecision(NamedTuple):
    refusal: str = ""
    unpruned: str = ""  # why pages that look obsolete are kept


class UpdatePlanner:
    def __init__(
        self,
        store: Store,
        mirror: Path,
        filter: RequestFilter,
        site_files: SiteFiles,
        new_chain: Callable[[Entry], RedirectChain],
        options: Options,
    ) -> None:
        self._store = store
        self._filter = filter
        self._site_files = site_files
        self._new_chain = new_chain
        self._options = options
        self._saved = SavedPages(store, mirror)
        self._rollback = Rollback(store)
        self._statuses = PageStatuses(store)
        self._pruning = Pruning(store)

    async def decide(self, outages: OutageCheck | None) -> UpdateDecision:
        """Unless it refuses, the store is then ready for the mirror to be written. A first clone has no `outages`."""
        options = self._options
        outages = None if options.prune or self._store.state.is_forced else outages
        alike = await outages.lookalikes() if outages else {}
        certainly_alike = [key for key, is_certain in alike.items() if is_certain]
        self._classify(certainly_alike)
        obstacle = self._obstacle()
        to_remove = () if obstacle else (*_OBSOLETE, *([PageStatus.REDIRECTS] if options.prune else []))
        await self._spare(to_remove)
        for key in alike:
            self._statuses.set(key, PageStatus.REPLACED)
        if outages and (refusal := await self._refusal(outages, to_remove)):
            return UpdateDecision(refusal)
        with self._store.database.transaction():
            for key in certainly_alike:
                self._statuses.set(key, PageStatus.WORSE)
            self._prune(to_remove)
        return UpdateDecision(unpruned=obstacle if self._statuses.count(*_OBSOLETE) else "")

    def _classify(self, certainly_alike: list[str]) -> None:
        """Put back the earlier copies that are better, and give each earlier page its status."""
        with self._store.database.transaction():
            for key in certainly_alike:
                self._rollback.take_back(key, was_saved=True)
                self._store.frontier.mark(Entry(key, key, 0, 0), State.SAVED, reasons.WORSE, PageStatus.REPLACED)
            self._rollback.settle_sheets()
            self._saved.adopt_assets()
            self._statuses.classify()

    def _obstacle(self) -> str:
        """Why nothing may be pruned, if anything stands in the way."""
        if self._options.keep_old:
            return "--keep-old"
        return "a limit cut the crawl" if resume.is_limited(self._store, self._options) else self._pruning.obstacle()

    async def _spare(self, to_remove: Statuses) -> None:
        """A page that the crawl never heard of may be out of its scope, or lie behind one that it could not read."""
        store = self._store
        for key in self._statuses.keys(PageStatus.UNLINKED):
            if not await self._is_in_scope(key):
                self._statuses.set(key, PageStatus.OUTSIDE)
        with store.database.transaction():
            starts = map(store.resources.follow, resume.earlier_starts(store))
            unmet = (key for key, _ in starts if store.frontier.state(key) is not State.SAVED)
            resume.keep_starts(store, [key for key in unmet if self._statuses.hold_start(key)])
        await self._spare_linked((*_OUT_OF_REACH, PageStatus.FAILED), PageStatus.LINKED)
        await self._spare_linked(tuple(each for each in _WITHHELD if each not in to_remove), PageStatus.BEHIND)

    async def _is_in_scope(self, key: str) -> bool:
        with suppress(UrlError):
            return not self._filter.objection(key) and await self._site_files.robots_allow(key)
        return False

    async def _spare_linked(self, roots: Statuses, spared: PageStatus) -> None:
        """Give the status `spared` to the obsolete pages that a page with one of the statuses `roots` links to."""
        waiting = self._statuses.count(*_OBSOLETE)
        while waiting and (key := self._statuses.take_unread(*roots)):
            # A page that only the mirror has cannot be rewritten, so its links must go on working.
            needed = (PageStatus.UNLINKED,) if self._store.resources.get(key, is_asset=False) else _OBSOLETE
            for link in self._saved.links(key):
                if self._statuses.get(target := self._store.resources.follow(link)[0]) in needed:
                    self._statuses.set(target, spared)
                    waiting -= 1
            await asyncio.sleep(0)  # for Ctrl-C

    async def _refusal(self, outages: OutageCheck, to_remove: Statuses) -> str:
        removed = (each for each in to_remove if each not in _SAVED_ELSEWHERE)
        lost = (*_WITHHELD, PageStatus.MERGED, PageStatus.REPLACED, *removed)
        if to_remove and self._excess(outages, lost):
            await self._find_renamed()
        if excess := self._excess(outages, lost):
            return excess
        return "one page answers in place of the others" if await outages.one_page_answers_everywhere() else ""

    def _excess(self, outages: OutageCheck, lost: Statuses) -> str:
        """What would be lost, if that is over half."""
        statuses = self._statuses
        gone_assets = self._pruning.gone_assets() if PageStatus.GONE in lost else 0
        pages, files, assets = outages.before.resources.totals()
        lost_pages, lost_documents = statuses.count(*lost, only_pages=True), statuses.count(*lost)
        if statuses.get(outages.earlier_start) in lost:  # then a part of a larger mirror is judged by itself
            pages -= statuses.count(*_OUT_OF_REACH, only_pages=True)
        for losses, total, noun in (
            (lost_pages, pages, "pages"),
            (lost_documents, pages + files, "pages and linked files"),
            (lost_documents + gone_assets, pages + files + assets, "files"),
        ):
            if 2 * losses > total:
                causes = "; ".join(f"{each}: {number:,}" for each in lost if (number := statuses.count(each)))
                return f"it would lose {losses:,} of {total:,} {noun} ({causes or PageStatus.GONE})"
        return ""

    async def _find_renamed(self) -> None:
        """A site that renames its pages changes its links too, so the crawl never met the redirects. Ask for them."""
        patience = _PATIENCE
        for key in self._statuses.keys(PageStatus.UNLINKED):
            if home := await self._new_home(key):
                self._statuses.set_home(key, home)
            if not (patience := patience + (1 if home else -1)):
                break
        self._statuses.find_renamed()

    async def _new_home(self, key: str) -> str | None:
        chain = self._new_chain(Entry(key, key, 1, 0))
        try:
            with isolate_errors():
                await chain.follow(key)
        except UrlError as error:
            if isinstance(error, Alias) and chain.hops.moved.issuperset(chain.hops.keys(chain.entry)):
                return self._rollback.new_home(urls.crawl_key(error.url))
        return None

    def _prune(self, to_remove: Statuses) -> None:
        if self._options.keep_old:
            self._rollback.doubt_moves()
        else:
            self._pruning.remove_pages(*to_remove)
        if to_remove:
            self._pruning.remove_gone()
