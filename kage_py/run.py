"""One run of `clone`: lock the store, crawl, review, write the tree, report."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace

from kage_py.concurrency import ProcessPool
from kage_py.crawl.context import CrawlContext, open_context
from kage_py.crawl.crawler import Crawler
from kage_py.download.probe import try_unfollowed
from kage_py.errors import BrowserError, KageError, SeedError, UsageError
from kage_py.guards.unsafe_links import without_tokens
from kage_py.mirror.build import BuildResult, build_mirror
from kage_py.mirror.names import host_folder
from kage_py.mirror.ownership import claim_mirror
from kage_py.options import Options
from kage_py.options.last_run import LAST_RUN_FILE, describe_run
from kage_py.policy.scope import Seed, parse_seed
from kage_py.records import Changes, Kind, Problem, Progress, Result, State
from kage_py.report import Reporter, absent_texts, unmet
from kage_py.store.store import Store, cannot_write, erase_state, open_state, state_folder
from kage_py.update import resume
from kage_py.update.outage import OutageCheck
from kage_py.update.plan import UpdateDecision, UpdatePlanner
from kage_py.update.repair import Repair
from kage_py.update.staging import Staging, open_staging

_EXAMPLES = 3


class Run:
    """Cancelling `go` interrupts the crawl. `result` is still set if it had begun, and a first crawl is written."""

    def __init__(
        self,
        addresses: Sequence[str],
        options: Options,
        progress: Callable[[Progress], None],
        given: Mapping[str, object] | None = None,
    ) -> None:
        if not (addresses := [*addresses, *(options.url_list or ())]):
            raise UsageError("give at least one URL, or --url-list")
        self.result: Result | None = None
        self._seeds: list[Seed] = [parse_seed(address) for address in addresses]
        self._options = options
        self._progress = progress
        self._mirror = options.out.absolute() / ("" if options.in_place else host_folder(self._seeds[0].url))
        self.state = state_folder(self._mirror, options.in_place)
        public = [seed.url if seed.login else address for seed, address in zip(self._seeds, addresses, strict=True)]
        self._recipe = describe_run(public, any(seed.login for seed in self._seeds), given or {}, options)
        self._pool = ProcessPool()
        self._repair = Repair(self._mirror)
        self._began = time.monotonic()
        self._continued: bool | None = None  # until the crawl begins
        self._reporter = Reporter([seed.url for seed in self._seeds], options.report)

    async def go(self) -> Result:
        if self._options.out.exists() and not self._options.out.is_dir():
            raise UsageError(f"--out: {self._options.out} is not a folder")
        self._reporter.check_destination(self._mirror)
        try:
            with open_state(self.state) as store, closing(self._pool):
                self._claim(store)
                with open_staging(store) as draft:
                    result = await self._crawl_and_write(draft.store if draft else store, draft)
            if self._options.no_state:
                erase_state(self.state)
                self.result = result = replace(result, report=self._options.report)
            return result
        except (KageError, OSError) as error:
            self._reporter.failure(None, failure := self._explained(error))
            raise failure from error.__cause__

    def _claim(self, store: Store) -> None:
        self._reporter.withdraw(store)
        try:
            claim_mirror(self._mirror, store)
        except (KageError, OSError) as error:
            self._reporter.failure(store, self._explained(error))
            raise

    async def _crawl_and_write(self, store: Store, draft: Staging | None) -> Result:
        try:
            try:
                decision = await self._crawl(store, draft)
            except (asyncio.CancelledError, BrowserError) as cause:
                if self._continued is not None:
                    await self._write(store, draft, None, cause if isinstance(cause, BrowserError) else None)
                raise
            return await self._write(store, draft, decision, None)
        except (KageError, OSError, asyncio.CancelledError) as error:
            failure = None if isinstance(error, asyncio.CancelledError) else self._explained(error)
            self._reporter.failure(store, failure, has_crawled=self._continued is not None)
            if draft and isinstance(error, SeedError) and not draft.is_resumed:
                draft.reject()
            raise

    async def _crawl(self, store: Store, draft: Staging | None) -> UpdateDecision:
        async with open_context(self._seeds, store, self._options, self._pool) as site:
            if self._options.needs_browser:
                await site.renderer.check_options()
            continued = resume.begin(site, draft)
            await self._repair.before_crawl(store, draft.accepted if draft else None)
            self._continued = continued  # not earlier: an interruption would write a state that was not checked
            store.deleted.take_stock(self._mirror, self._options.keep_deleted)
            if not draft:
                self._keep_recipe()
            if draft and draft.is_resumed:
                await OutageCheck(site, draft.accepted, self._mirror).visit_again()
            await self._coordinate(site)
            if self._options.test_links:
                await try_unfollowed(site)
            return await UpdatePlanner(site, draft.accepted if draft else None, self._mirror).decide()

    async def _coordinate(self, site: CrawlContext) -> None:
        coordinator = Crawler(site, self._progress, self._mirror)
        try:
            await coordinator.run()
        except (asyncio.CancelledError, BrowserError):
            await coordinator.save_fetched_assets()
            raise
        except SeedError:
            resume.end(site.store, limited=False)
            raise

    async def _write(
        self, store: Store, draft: Staging | None, decision: UpdateDecision | None, error: KageError | None
    ) -> Result:
        writing = asyncio.ensure_future(asyncio.to_thread(self._finish, store, draft, decision, error))
        try:
            return await asyncio.shield(writing)
        except asyncio.CancelledError:
            while not writing.done():  # the store must not be closed under it
                with suppress(asyncio.CancelledError):
                    await asyncio.shield(writing)
            raise

    def _finish(
        self, store: Store, draft: Staging | None, decision: UpdateDecision | None, error: KageError | None
    ) -> Result:
        """Without a decision, the crawl was interrupted."""
        tree, options = None, self._options
        absent = absent_texts(store, options.expect_text) if decision and not decision.refusal else []
        if absent and draft and draft.is_update and not (options.prune or options.force):
            decision = UpdateDecision("the expected text is missing")
        if draft and decision and decision.refusal:
            draft.reject()
        elif decision or not draft or not draft.is_update:
            store = draft.accept() if draft else store
            if not store.resources.is_empty():
                with store.database.transaction():
                    store.updates.settle()
                self._repair.before_writing(store)
                tree = build_mirror(store, self._mirror, self._pool, self._options, self._options.each_file)
            if decision:
                store.drop_old_exchanges()
                self._repair.after_pruning(store)
                resume.end(store, resume.is_limited(store, self._options))
        if not (decision and decision.refusal):
            self._keep_recipe()
        result = self._sum_up(store, tree, decision)
        conditions = unmet(store, options, result) if decision and not decision.refusal else ()
        self.result = result = replace(result, unmet=(*conditions, *absent))
        self._reporter.result(store, result, tree.comparison if tree else None, error)
        return result

    def _keep_recipe(self) -> None:
        (self.state / LAST_RUN_FILE).write_text(self._recipe)

    def _sum_up(self, store: Store, tree: BuildResult | None, decision: UpdateDecision | None) -> Result:
        skipped = store.frontier.skipped()
        return Result(
            mirror=self._mirror,
            index=tree.index if tree else None,
            report=store.report,
            pages=0 if self._options.only_files else store.frontier.count(Kind.PAGE),
            files=store.frontier.count(Kind.FILE),
            assets=store.wanted.count(),
            changes=tree.comparison.changes() if tree else Changes(),
            kept=store.fates.kept() if tree else 0,
            skipped=skipped,
            actions=tuple(
                Problem.public(without_tokens(url), reason) for url, reason in store.frontier.actions(_EXAMPLES)
            ),
            altered=store.alterations(),
            warnings=store.problems(State.UNAVAILABLE),
            failures=(*store.problems(State.FAILED), *(tree.failures if tree else ())),
            remaining=store.frontier.unvisited() + store.wanted.count(State.QUEUED),
            continued=bool(self._continued),
            interrupted=decision is None,
            seconds=time.monotonic() - self._began,
            **(decision or UpdateDecision())._asdict(),
        )

    def _explained(self, error: KageError | OSError) -> KageError:
        return error if isinstance(error, KageError) else cannot_write(error, self._mirror)
