"""One run of `clone`: lock the store, crawl, plan the update, write the mirror, report."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, aclosing, closing, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kage_py.capture.reuse import drop_old_captures
from kage_py.concurrency import ProcessPool
from kage_py.crawl.context import open_context
from kage_py.download.probe import warn_of_broken_links
from kage_py.errors import BrowserError, KageError, SeedError, UsageError
from kage_py.mirror.build import BuildResult, build_mirror
from kage_py.mirror.names import host_folder
from kage_py.mirror.ownership import claim_mirror
from kage_py.options import Options
from kage_py.options.config import LAST_RUN_FILE, describe_run
from kage_py.policy.scope import Seed, parse_seed
from kage_py.records import Progress, Result
from kage_py.report import Reporter, absent_texts, unmet
from kage_py.store.cache import ResultCache, open_cache
from kage_py.store.store import Store, cannot_write, erase_state, open_state, state_folder
from kage_py.summary.live_links import group_live_links
from kage_py.summary.result import sum_up
from kage_py.summary.rules import warn_of_rules
from kage_py.summary.survey import QueueWatcher
from kage_py.update import resume
from kage_py.update.page_status import PageStatuses, Pruning
from kage_py.update.plan import UpdateDecision
from kage_py.update.repair import Repair
from kage_py.update.resume import Staging, open_staging
from kage_py.update.rollback import Rollback


def parse_seeds(addresses: Sequence[str]) -> list[Seed]:
    if not addresses:
        raise UsageError("give at least one URL, or --url-list")
    return [parse_seed(address) for address in addresses]


def mirror_folder(first: Seed, options: Options) -> Path:
    return options.out.absolute() / ("" if options.in_place else host_folder(first.url))


class _Ending(NamedTuple):
    """How a crawl that had begun came to its end."""

    decision: UpdateDecision = UpdateDecision()
    is_interrupted: bool = False
    error: BrowserError | None = None  # that interrupted it

    @property
    def is_accepted(self) -> bool:
        return not self.is_interrupted and not self.decision.refusal


class Run:
    """Cancelling `go` interrupts the crawl. `result` is still set if it had begun, and a first crawl is written."""

    def __init__(
        self,
        addresses: Sequence[str],
        options: Options,
        progress: Callable[[Progress], None],
        given: Mapping[str, object] | None = None,
    ) -> None:
        addresses = [*addresses, *(options.url_list or ())]
        self.result: Result | None = None
        self._seeds = parse_seeds(addresses)
        self._options = options
        self._progress = progress
        self._mirror = mirror_folder(self._seeds[0], options)
        self.state = state_folder(self._mirror, options.in_place)
        public = [seed.url if seed.login else address for seed, address in zip(self._seeds, addresses, strict=True)]
        self._command = describe_run(public, any(seed.login for seed in self._seeds), given or {}, options)
        self._pool = ProcessPool()
        self._repair = Repair(self._mirror)
        self._began = time.monotonic()
        self._has_begun = self._continues = False
        self._staging: Staging | None = None  # a first crawl has no mirror to protect, and works in the store itself
        self._cache: ResultCache | None = None
        self._reporter = Reporter([seed.url for seed in self._seeds], options.report)

    async def go(self) -> Result:
        if self._options.out.exists() and not self._options.out.is_dir():
            raise UsageError(f"--out: {self._options.out} is not a folder")
        self._reporter.check_destination(self._mirror)
        try:
            with open_state(self.state) as store, closing(self._pool):
                self._claim(store)
                with open_staging(store) as self._staging, self._open_cache(store) as self._cache:
                    result = await self._crawl_and_write(self._staging.store if self._staging else store)
            if self._options.no_state:
                erase_state(self.state)
                self.result = result = replace(result, report=self._options.report)
            return result
        except (KageError, OSError) as error:
            self._reporter.failure(None, failure := self._explained(error))
            raise failure from error.__cause__

    def _open_cache(self, store: Store) -> AbstractContextManager[ResultCache | None]:
        if self._options.render == "always" or self._options.no_state:
            return nullcontext()
        return open_cache(store, starts_empty=self._options.force)

    def _claim(self, store: Store) -> None:
        self._reporter.withdraw(store)
        try:
            claim_mirror(self._mirror, store)
        except (KageError, OSError) as error:
            self._reporter.failure(store, self._explained(error))
            raise

    async def _crawl_and_write(self, store: Store) -> Result:
        try:
            try:
                decision = await self._crawl(store)
            except (asyncio.CancelledError, BrowserError) as cause:
                if self._has_begun:
                    error = cause if isinstance(cause, BrowserError) else None
                    await self._finish_on_thread(store, _Ending(is_interrupted=True, error=error))
                raise
            return await self._finish_on_thread(store, _Ending(decision))
        except (KageError, OSError, asyncio.CancelledError) as error:
            failure = None if isinstance(error, asyncio.CancelledError) else self._explained(error)
            self._reporter.failure(store, failure, has_crawled=self._has_begun)
            if self._staging and isinstance(error, SeedError) and not self._staging.is_resumed:
                self._staging.reject()
            raise

    async def _crawl(self, store: Store) -> UpdateDecision:
        staging, mirror, options = self._staging, self._mirror, self._options
        async with open_context(self._seeds, store, options, self._pool, self._cache) as context:
            await context.check_browser_options()
            self._continues = context.begin(staging)
            await self._repair.before_crawl(store, staging.accepted if staging else None)
            self._has_begun = True  # not earlier: an interruption would write a state that was not checked
            store.deleted.take_stock(mirror, options.keep_deleted)
            if not staging:
                self._keep_command()
            elif staging.is_resumed:
                await context.outage_check(staging.accepted, mirror).requeue_doubtful()
            try:
                await context.crawler(QueueWatcher(store, self._progress), mirror).run()
            except SeedError:
                resume.end(store, limited=False)
                raise
            warn_of_rules(store, options, context.filter.filters, self._continues)
            if options.test_links:
                async with aclosing(context.prober(external=True)) as prober:
                    await warn_of_broken_links(prober, store)
            outages = context.outage_check(staging.accepted, mirror) if staging else None
            return await context.update_planner(mirror).decide(outages)

    async def _finish_on_thread(self, store: Store, ending: _Ending) -> Result:
        finishing = asyncio.ensure_future(asyncio.to_thread(self._finish, store, ending))
        try:
            return await asyncio.shield(finishing)
        except asyncio.CancelledError:
            while not finishing.done():  # the store must not be closed under it
                with suppress(asyncio.CancelledError):
                    await asyncio.shield(finishing)
            raise

    def _finish(self, store: Store, ending: _Ending) -> Result:
        staging, options, built = self._staging, self._options, None
        is_update = staging is not None and staging.is_update
        absent = absent_texts(store, options.expect_text) if ending.is_accepted else []
        if absent and is_update and not (options.prune or options.force):
            ending = _Ending(UpdateDecision("the expected text is missing"))
        if staging and ending.decision.refusal:
            staging.reject()
        elif not (ending.is_interrupted and is_update):
            store = staging.accept() if staging else store
            built = self._write_mirror(store, ending)
        if not ending.decision.refusal:
            self._keep_command()
        result = self._sum_up(store, built, ending)
        conditions = unmet(store, options, result) if ending.is_accepted else ()
        self.result = result = replace(result, unmet=(*conditions, *absent))
        self._reporter.result(store, result, built.comparison if built else None, ending.error)
        return result

    def _write_mirror(self, store: Store, ending: _Ending) -> BuildResult | None:
        built = None
        if not store.resources.is_empty():
            with store.database.transaction():
                Rollback(store).settle()
            self._repair.before_writing(store)
            built = build_mirror(store, self._mirror, self._pool, self._options, self._options.each_file, self._cache)
        if not ending.is_interrupted:
            Pruning(store).drop_old_exchanges()
            if self._cache:
                drop_old_captures(self._cache, store)
            store.links.drop_unused()
            self._repair.after_pruning(store)
            resume.end(store, resume.is_limited(store, self._options))
        return built

    def _keep_command(self) -> None:
        (self.state / LAST_RUN_FILE).write_text(self._command)

    def _sum_up(self, store: Store, built: BuildResult | None, ending: _Ending) -> Result:
        result = sum_up(store, self._options, self._mirror, time.monotonic() - self._began)
        if built:
            result = replace(
                result,
                index=built.index,
                changes=built.comparison.changes(),
                kept=PageStatuses(store).kept(),
                failures=(*result.failures, *built.failures),
                live_links=group_live_links(store, built.live_links) if self._options.links == "relative" else (),
            )
        return replace(
            result,
            continued=self._continues,
            reused=store.state.pages_reused,
            interrupted=ending.is_interrupted,
            refusal=ending.decision.refusal,
            profiles=tuple(store.state.profiles),
            unpruned=ending.decision.unpruned,
        )

    def _explained(self, error: KageError | OSError) -> KageError:
        return error if isinstance(error, KageError) else cannot_write(error, self._mirror)
