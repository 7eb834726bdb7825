"""The main loop: claim, visit, commit, breadth first."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from kage_py.crawl.assets import save_asset
from kage_py.crawl.commit import Committer, Ending
from kage_py.crawl.context import CrawlContext
from kage_py.crawl.hash_routes import HashRoutes
from kage_py.crawl.scheduler import Deferral, Scheduler
from kage_py.crawl.sitemaps import enqueue_prefixes, enqueue_sitemaps
from kage_py.download.cache import NotFetched
from kage_py.download.redirects import RedirectChain
from kage_py.errors import SeedError, UrlError, isolate_errors
from kage_py.guards.blocks import BlockDetector
from kage_py.quantities import format_size
from kage_py.records import Entry, Kind, Problem, Progress, State
from kage_py.records.results import login_advice
from kage_py.update.regressions import RegressionCheck

_MOST_WAITING = 200  # visits that have ended and wait in memory for their turn


class Crawler:
    def __init__(self, site: CrawlContext, report: Callable[[Progress], None], mirror: Path | None = None) -> None:
        self._site = site
        self._store = site.store
        self._options = site.options
        # More than there are tabs, so that the next pages are being fetched and the last ones parsed meanwhile.
        self._at_once = site.options.workers or site.options.tabs + 2 * site.options.connections
        self._assets_at_once = 0 if site.options.pages_first else 2 * site.options.connections
        self._budget = Budget(site)
        self._intake = Scheduler(site)
        self._ledger = Committer(
            site, self._intake, RegressionCheck(site.store, site.options, mirror, site.fetcher.is_logged_in), report
        )
        self._walls = BlockDetector(site, self._ledger, mirror)
        self._headings = HashRoutes(site)
        self._deferral = Deferral(site, self._ledger.take_turns)
        self._visits: set[asyncio.Task[None]] = set()
        self._assets: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        async with self._budget.spending():
            await self._crawl()
        if self._budget.is_spent:
            await self._wind_up()
        self._store.guesses.withdraw_wrong()

    async def _wind_up(self) -> None:
        if not self._has_saved():
            raise SeedError("--max-time ran out before anything was saved")
        self._store.state.was_out_of_budget = True
        await self._site.source.close()
        await self.save_fetched_assets()
        self._store.wanted.release()
        self._site.source.offline = False
        await self._walls.finish()

    async def _crawl(self) -> None:
        try:
            self._ledger.take_turns()
            # The seeds go first, since where they lead decides what the site is.
            await self._work(deepest=0)
            if not self._options.no_follow:
                enqueue_prefixes(self._site, self._intake)
                await self._work(deepest=0)
            if self._has_start() and not self._options.no_follow:
                await self._read_sitemaps()
                await self._work(self._options.depth_limit)
                if self._deferral.end():
                    await self._work(self._options.depth_limit)
            if misled := await self._site.hangs.misled_pages():
                self._ledger.visit_again(misled)
                await self._work(self._options.depth_limit)
            await self._walls.finish()
            self._assets_at_once = 2 * self._options.connections
            self._start_assets()
            while self._assets:
                await self._next_done()
        finally:
            tasks = [*self._visits, *self._assets]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            self._deferral.end()

    async def save_fetched_assets(self) -> None:
        """After an interruption: give the saved pages those of their assets that we already have."""
        self._site.source.offline = True
        self._store.wanted.release()
        while need := self._store.wanted.claim():
            with suppress(NotFetched):
                await save_asset(self._site, need)

    async def _work(self, deepest: int | None) -> None:
        while True:
            self._site.pool.expect(self._ledger.under_way + self._store.frontier.queued)
            while self._has_room() and (entry := self._deferral.next(deepest)):
                self._store.frontier.mark(entry, State.ACTIVE)
                self._ledger.under_way += 1
                self._visits.add(asyncio.create_task(self._visit(entry)))
            self._start_assets()
            if not self._visits:
                return
            await self._next_done()

    async def _next_done(self) -> None:
        done, _ = await asyncio.wait([*self._visits, *self._assets], return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            self._visits.discard(task)
            self._assets.discard(task)
            task.result()
        await self._budget.check(self._has_saved)
        self._start_assets()

    def _start_assets(self) -> None:
        while len(self._assets) < self._assets_at_once and (need := self._store.wanted.claim()):
            self._assets.add(asyncio.create_task(save_asset(self._site, need)))

    def _has_room(self) -> bool:
        most, busy, waiting = self._options.max_pages, len(self._visits), len(self._ledger.waiting)
        if busy >= self._at_once or (busy and waiting >= _MOST_WAITING):
            return False
        return not most or self._ledger.pages + busy + waiting < most

    async def _visit(self, entry: Entry) -> None:
        trail = RedirectChain(entry, self._site)
        ending: Ending
        try:
            with isolate_errors():
                ending = await self._headings.visit(trail)
        except UrlError as error:
            ending = error.with_traceback(None)
        with suppress(UrlError), isolate_errors():
            ending = await self._walls.judge(trail, ending)
        self._ledger.end(trail, ending)

    def _has_saved(self) -> bool:
        return bool(self._ledger.pages or self._store.frontier.count(Kind.FILE))

    def _has_start(self) -> bool:
        """False if a wall stands before a mirror that we already have. Any other lack of a start raises."""
        if self._has_saved():
            return True
        found = [Problem.public(p.url, p.reason, p.detail) for p in self._store.frontier.seed_problems()]
        if self._store.frontier.has_blocked_seed() and not self._store.resources.is_empty():
            return False
        problems = [f"{p.url}: {UrlError(p.reason, p.detail)}" for p in found]
        problems += filter(None, [login_advice(found)])
        raise SeedError("; ".join(problems) or "the seeds lead to nothing that can be saved")

    async def _read_sitemaps(self) -> None:
        """Their pages come after the seeds' own links, so a small crawl need not read a large sitemap."""
        if self._options.no_sitemap or self._store.state.has_read_sitemaps:
            return
        if self._options.max_pages:
            await self._work(deepest=1)
            if not self._has_room():
                return
        await enqueue_sitemaps(self._site, self._intake)
        self._store.state.has_read_sitemaps = True


log = logging.getLogger(__name__)

_LOOK_EVERY = 0.1


class _Spent(Exception):
    pass


class Budget:
    def __init__(self, site: CrawlContext) -> None:
        self.is_spent = False
        self._options = site.options
        self._throttle = site.fetcher.throttle
        self._lock = site.store.folder / "paused.lock"
        self._next_pause = site.options.pause_after

    @asynccontextmanager
    async def spending(self) -> AsyncIterator[None]:
        """Leaves the block early, and quietly, when the budget runs out."""
        deadline = asyncio.timeout(self._options.max_time or None)
        try:
            async with deadline:
                yield
        except (_Spent, TimeoutError) as error:
            if isinstance(error, TimeoutError) and not deadline.expired():
                raise
            self.is_spent = True
            log.info("stopping at %s", "--max-time" if deadline.expired() else "--max-total-size")

    async def check(self, has_saved: Callable[[], object]) -> None:
        if 0 < self._options.max_total_size <= self._throttle.received and has_saved():
            raise _Spent
        if 0 < self._next_pause <= self._throttle.received:
            await self._pause()

    async def _pause(self) -> None:
        self._lock.touch()
        log.warning("paused after %s; to go on, delete %s", format_size(self._throttle.received), self._lock)
        try:
            while self._lock.exists():
                await asyncio.sleep(_LOOK_EVERY)
        finally:
            self._lock.unlink(missing_ok=True)
        self._next_pause = self._throttle.received + self._options.pause_after
