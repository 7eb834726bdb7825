"""The main loop: claim, visit, judge and commit, breadth first, within the user's limits."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from kage_py.capture.flaws import Endpoints
from kage_py.capture.in_app import InAppCapturer
from kage_py.concurrency import ProcessPool, cancel_all
from kage_py.crawl.assets import AssetSaver
from kage_py.crawl.commit import Committer
from kage_py.crawl.hash_routes import HashRoutes
from kage_py.crawl.scheduler import Scheduler
from kage_py.crawl.second_pass import SecondPass
from kage_py.crawl.starts import Starts
from kage_py.crawl.visit import Visitor
from kage_py.download.cache import CachingClient, NotCached
from kage_py.errors import BrowserError, SeedError, UrlError
from kage_py.guards.blocks import BlockDetector
from kage_py.net.politeness import Throttle
from kage_py.options import Options
from kage_py.quantities import format_size
from kage_py.records import Entry, Kind, Problem
from kage_py.records.results import login_advice
from kage_py.store.store import Store

log = logging.getLogger(__name__)

_MOST_WAITING = 200  # visits that have ended and wait in memory for their turn
_LOOK_EVERY = 0.1


class _OutOfBudget(Exception):
    pass


class Budget:
    """Ends or pauses a run that has had its share: --max-time, --max-total-size and --pause-after."""

    def __init__(self, throttle: Throttle, state: Path, options: Options) -> None:
        self.is_spent = False
        self._throttle = throttle
        self._lock = state / "paused.lock"
        self._options = options
        self._next_pause = options.pause_after

    @asynccontextmanager
    async def spending(self) -> AsyncIterator[None]:
        """Leaves the block early, and quietly, when the budget runs out."""
        deadline = asyncio.timeout(self._options.max_time or None)
        try:
            async with deadline:
                yield
        except (_OutOfBudget, TimeoutError) as error:
            if isinstance(error, TimeoutError) and not deadline.expired():
                raise
            self.is_spent = True
            log.info("stopping at %s", "--max-time" if deadline.expired() else "--max-total-size")

    @property
    def is_over_size(self) -> bool:
        return 0 < self._options.max_total_size <= self._throttle.received

    async def pause_if_due(self) -> None:
        if not 0 < self._next_pause <= self._throttle.received:
            return
        self._lock.touch()
        log.warning("paused after %s; to go on, delete %s", format_size(self._throttle.received), self._lock)
        try:
            while self._lock.exists():
                await asyncio.sleep(_LOOK_EVERY)
        finally:
            self._lock.unlink(missing_ok=True)
        self._next_pause = self._throttle.received + self._options.pause_after


class Crawler:
    def __init__(
        self,
        *,
        starts: Starts,
        scheduler: Scheduler,
        visitor: Visitor,
        hash_routes: HashRoutes,
        blocks: BlockDetector,
        committer: Committer,
        assets: AssetSaver,
        endpoints: Endpoints,
        in_app: InAppCapturer,
        second_pass: SecondPass,
        budget: Budget,
        client: CachingClient,
        store: Store,
        pool: ProcessPool,
        options: Options,
    ) -> None:
        self._starts, self._scheduler, self._visitor, self._hash_routes = starts, scheduler, visitor, hash_routes
        self._blocks, self._committer, self._assets, self._endpoints = blocks, committer, assets, endpoints
        self._budget, self._client, self._store, self._pool, self._options = budget, client, store, pool, options
        self._in_app, self._second_pass = in_app, second_pass
        # More than there are tabs, so that the next pages are being fetched and the last ones parsed meanwhile.
        self._pages_at_once = options.workers or options.most_tabs + options.connections
        self._assets_at_once = 0 if options.pages_first else 2 * options.connections
        self._page_tasks: set[asyncio.Task[None]] = set()
        self._asset_tasks: set[asyncio.Task[None]] = set()
        self._may_commit = asyncio.Event()  # not while sitemaps are read, or the frontier's order would be a race
        self._may_commit.set()

    async def run(self) -> None:
        """If it is cancelled or loses its browser, the saved pages still get the assets that were fetched."""
        try:
            async with self._budget.spending():
                await self._crawl()
            if self._budget.is_spent:
                await self._wind_up()
        except (asyncio.CancelledError, BrowserError):
            await self._save_fetched_assets()
            raise
        self._store.guesses.withdraw_wrong()

    async def _crawl_page(self, entry: Entry) -> None:
        result = await self._hash_routes.known_anchor(entry) or await self._visitor.visit(entry)
        result = await self._hash_routes.resolve(result)
        await self._may_commit.wait()
        result, also_blocked = await self._blocks.judge(result)
        self._committer.revoke(also_blocked)
        self._committer.commit(result)
        self._second_pass.note_visit(result)
        if refuted := self._in_app.take_refuted():
            self._committer.requeue(refuted)

    async def _crawl(self) -> None:
        try:
            self._committer.take_turns()
            await self._crawl_to(depth=0)  # where the seeds lead decides what the site is
            if not self._options.no_follow:
                self._starts.add_prefixes()
                await self._crawl_to(depth=0)
            if self._has_start() and not self._options.no_follow:
                await self._add_sitemaps()
                await self._crawl_with_views()
                if self._scheduler.release_postponed():
                    await self._crawl_with_views()
            if doubtful := [*await self._in_app.finish(), *await self._endpoints.misled_pages()]:
                self._committer.requeue(doubtful)
                await self._crawl_with_views()
            await self._finish_assets()
            await self._retry_failures()
            await self._settle_blocks()
            self._committer.drop_dead_ends()
        finally:
            await cancel_all([*self._page_tasks, *self._asset_tasks])
            self._scheduler.release_postponed()

    async def _crawl_with_views(self) -> None:
        """Links that may be mere views are released in batches, each when all other visits have ended."""
        await self._crawl_to(deepest := self._options.depth_limit)
        while self._has_room() and self._scheduler.release_held(deepest):
            await asyncio.sleep(0)  # for Ctrl-C, since a batch may need no visit
            await self._crawl_to(deepest)

    async def _crawl_to(self, depth: int | None) -> None:
        while True:
            self._start_pages(depth)
            self._start_assets()
            if not self._page_tasks:
                return
            await self._wait_for_one()

    async def _finish_assets(self) -> None:
        self._assets_at_once = 2 * self._options.connections
        self._start_assets()
        while self._asset_tasks:
            await self._wait_for_one()

    async def _retry_failures(self) -> None:
        if not self._options.retries or not self._has_saved() or not (count := self._second_pass.count()):
            return
        log.info("trying once more what failed: %d", count)
        self._client.begin_second_pass()
        self._second_pass.requeue_assets()
        # Incomplete pages go first, so that they keep their places within --max-pages.
        for requeue in (self._second_pass.requeue_incomplete_pages, self._second_pass.requeue_failed_pages):
            requeue()
            self._committer.recount()
            await (self._crawl_to(depth=0) if self._options.no_follow else self._crawl_with_views())
            if not self._has_room():
                break
        await self._finish_assets()

    def _claim(self, depth: int | None) -> Entry | None:
        while (entry := self._store.frontier.next(depth)) and self._scheduler.postpone(entry):
            self._committer.take_turns()  # the pages behind it were waiting for its turn
        if entry:
            self._committer.begin(entry)
        return entry

    def _has_room(self) -> bool:
        most, busy, waiting = self._options.max_pages, len(self._page_tasks), len(self._committer.waiting)
        if busy >= self._pages_at_once or (busy and waiting >= _MOST_WAITING):
            return False
        return not most or self._committer.pages + busy + waiting < most

    def _start_pages(self, depth: int | None) -> None:
        self._pool.expect(self._committer.under_way + self._store.frontier.queued)
        while self._has_room() and (entry := self._claim(depth)):
            self._page_tasks.add(asyncio.create_task(self._crawl_page(entry)))

    def _start_assets(self) -> None:
        while len(self._asset_tasks) < self._assets_at_once and (asset := self._store.asset_queue.claim()):
            self._asset_tasks.add(asyncio.create_task(self._assets.save(asset)))

    async def _wait_for_one(self) -> None:
        done, _ = await asyncio.wait([*self._page_tasks, *self._asset_tasks], return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            self._page_tasks.discard(task)
            self._asset_tasks.discard(task)
            task.result()
        if self._budget.is_over_size and self._has_saved():
            raise _OutOfBudget
        await self._budget.pause_if_due()
        self._start_assets()

    async def _add_sitemaps(self) -> None:
        """Their pages come after the seeds' own links, so a small crawl need not read a large sitemap."""
        if self._options.no_sitemap or self._store.state.has_read_sitemaps:
            return
        if self._options.max_pages:
            await self._crawl_to(depth=1)
            if not self._has_room():
                return
        self._may_commit.clear()
        if not self._options.pages_first:  # or a sitemap could take the place of a link that has been postponed
            self._start_pages(depth=1)
        await self._starts.add_sitemaps()
        self._may_commit.set()

    async def _settle_blocks(self) -> None:
        async for blocked in self._blocks.finish():
            self._committer.revoke(blocked)

    def _has_saved(self) -> bool:
        return bool(self._committer.pages or self._store.frontier.count(Kind.FILE))

    def _has_start(self) -> bool:
        """False if the seed is blocked, and there is an earlier mirror to keep. Any other lack of a start raises."""
        if self._has_saved():
            return True
        if self._store.frontier.has_blocked_seed() and not self._store.resources.is_empty():
            return False
        found = [Problem.public(each.url, each.reason, each.detail) for each in self._store.frontier.seed_problems()]
        lines = [*(f"{each.url}: {UrlError(each.reason, each.detail)}" for each in found), login_advice(found)]
        raise SeedError("; ".join(filter(None, lines)) or "the seeds lead to nothing that can be saved")

    async def _wind_up(self) -> None:
        if not self._has_saved():
            raise SeedError("--max-time ran out before anything was saved")
        self._store.state.was_out_of_budget = True
        await self._client.close()
        await self._save_fetched_assets()
        self._store.asset_queue.release()
        await self._settle_blocks()

    async def _save_fetched_assets(self) -> None:
        self._store.asset_queue.release()
        with self._client.offline():
            while asset := self._store.asset_queue.claim():
                with suppress(NotCached):
                    await self._assets.save(asset)
