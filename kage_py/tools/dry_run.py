"""--dry-run: reads the first pages of a site into a store that is thrown away, and tells what a clone would meet."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from kage_py.crawl.context import CrawlContext, temporary_context
from kage_py.errors import KageError
from kage_py.options import Options
from kage_py.reasons import Cause
from kage_py.records import Progress, Result
from kage_py.report import Reporter, absent_texts, unmet
from kage_py.run import mirror_folder, parse_seeds
from kage_py.store.store import cannot_write
from kage_py.summary.result import sum_up
from kage_py.summary.rules import warn_of_rules
from kage_py.summary.survey import QueueWatcher, Survey

_PAGES = 100  # unless --max-pages gives another number


class DryRun:
    """Used like `Run`. It does not open the mirror or its state, and writes only the file of --report."""

    def __init__(self, addresses: Sequence[str], options: Options, progress: Callable[[Progress], None]) -> None:
        self.result: Result | None = None
        self._addresses = [*addresses, *(options.url_list or ())]
        seeds = parse_seeds(self._addresses)
        self._options = options
        self._progress = progress
        self._mirror = mirror_folder(seeds[0], options)
        self._reporter = Reporter([seed.url for seed in seeds], options.report)
        self._began = time.monotonic()

    async def go(self) -> Result:
        self._reporter.check_destination(self._mirror)
        options = replace(self._options, max_pages=self._options.max_pages or _PAGES, only_pages=True, only_files=False)
        options = replace(options, interact=bool(options.interact))  # pressing controls takes most of a page's time
        try:
            async with temporary_context(self._addresses, options) as context:
                return await self._crawl(context)
        except (KageError, OSError) as error:
            failure = error if isinstance(error, KageError) else cannot_write(error, self._mirror)
            self._reporter.failure(None, failure)
            raise failure from error.__cause__

    async def _crawl(self, context: CrawlContext) -> Result:
        await context.check_browser_options()
        context.begin()
        try:
            await context.crawler(QueueWatcher(context.store, self._progress)).run()
        except asyncio.CancelledError:
            self._finish(context, is_interrupted=True)
            raise
        warn_of_rules(context.store, context.options, context.filter.filters, is_continued=False)
        return self._finish(context, is_interrupted=False)

    def _finish(self, context: CrawlContext, is_interrupted: bool) -> Result:
        store, options = context.store, context.options
        if not self._options.only_pages:  # a clone would save these, so they must not show as skipped
            for table in ("frontier", "wanted"):
                store.database.run(f"DELETE FROM {table} WHERE cause & ?", Cause.ONLY_PAGES)
        if self._options.records_controls:  # and it would press these
            store.database.run("DELETE FROM warnings WHERE instr(reason, '--no-interact')")
        result = replace(
            sum_up(store, options, self._mirror, time.monotonic() - self._began),
            report=options.report,
            survey=Survey(store).of_site(),
            interrupted=is_interrupted,
            dry_run=True,
        )
        if not is_interrupted:
            result = replace(result, unmet=(*unmet(store, options, result), *absent_texts(store, options.expect_text)))
        self._reporter.result(store, result, None, None)
        self.result = result
        return result
