"""Opens each page twice, as a copy and live, and records how they differ."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path

from kage_py import urls
from kage_py.capture.request_handler import Attempts
from kage_py.concurrency import ProcessPool
from kage_py.crawl.context import CrawlContext, open_context
from kage_py.errors import Failed, StoreError, UrlError, UsageError
from kage_py.mirror.manifest import MANIFEST, Manifest
from kage_py.options import DECLARATIONS, Options, parse_options
from kage_py.policy.scope import parse_seed
from kage_py.quantities import count
from kage_py.records import Entry
from kage_py.records.visit import first_failure
from kage_py.render.observation import Observation, Viewer, observe_redacted
from kage_py.store.store import DATABASE, open_store, read_store, state_folder
from kage_py.tools.verify.compare import PageWords, ScreenshotPair, WordEdit, cells_near, is_volatile, split_words
from kage_py.tools.verify.disk import DiskVerifier
from kage_py.tools.verify.report import MOST_EXAMPLES, Check, Comparison, Fault, Thumbnails

_QUIET_SECONDS = 1.0
_MOST_VOLATILE = 0.5  # of a page's words or area; beyond that a match would prove little


def _live_options(manifest: Manifest, given: Mapping[str, object]) -> Options:
    """The recorded options under those given. A manifest may be anyone's, so it cannot name a file or a program."""
    recorded = {
        name: manifest.crawl.get(name)
        for name, declared in DECLARATIONS.items()
        if declared.shapes_crawl and not declared.is_path
    }
    recorded["scroll"] = recorded["scroll"] or (False if manifest.crawl.get("no_scroll") else None)
    recorded |= {"render": "always", "interact": False, "no_robots": True}
    try:
        settle = max(parse_options(recorded | {"render_timeout": "24h"}).settle, _QUIET_SECONDS)
    except UsageError as error:
        raise StoreError(f"{MANIFEST} is damaged ({error})") from None
    chosen = {name: value for name, value in given.items() if value not in (None, ())}
    if manifest.crawl.get("page_script") and "page_script" not in chosen:
        raise UsageError("this mirror was made with --page-script, which its manifest does not hold; give it again")
    settle = parse_options({"settle": chosen.get("settle", settle), "render_timeout": "24h"}).settle
    patience = {"settle": settle, "render_timeout": min(Options().render_timeout + 3 * settle, 86_400)}
    return parse_options(recorded | patience | chosen)


class LiveSite:
    def __init__(self, context: CrawlContext) -> None:
        self._context = context

    async def see(self, url: str) -> tuple[Observation, list[str]]:
        """The page, and what the reader of a report should know about this visit. Raises UrlError."""
        hide = self._context.secrets.hide
        try:
            observation, notes = await self._see(url)
        except UrlError as error:
            raise Failed(hide(error.reason), hide(urls.scrubbed(error.detail))) from None
        return observation, list(map(hide, notes))

    async def _see(self, url: str) -> tuple[Observation, list[str]]:
        context = self._context
        self._admit(url)
        # As a seed it is exempt from the rules, which chose the pages when they were saved.
        chain = context.new_chain(Entry(urls.crawl_key(url), url, 0, 0, seed=True))
        if not (response := await chain.follow(url)).is_html:
            raise Failed("no longer a page")
        attempts = Attempts(partial(context.new_handler, response, chain, chain.url))
        observe = partial(observe_redacted, context.secrets.redactor_for_live)
        seen = await context.browser().visit(chain.url, attempts.start, observe)
        load = attempts.last.finish(bool(seen.cut_short))
        if failure := first_failure(load.failed):
            raise failure
        notes = ["The live page had not settled when time ran out."] if seen.cut_short else []
        if urls.crawl_key(load.url) != urls.crawl_key(url):
            notes.append(f"The live page now leads to {urls.without_secrets(load.url)}")
        return seen.result, notes

    def _admit(self, url: str) -> None:
        context = self._context
        if urls.absolute(url, url) != url or not urls.is_web(url):
            raise Failed("not a web address")
        for seed in context.seeds:
            context.extensions.adopt_twin(seed, url)
        context.scope.add_host(urls.host(url))
        if url not in context.seeds:
            context.unsafe_links.refuse(url)


def _known_tokens(mirror: Path) -> list[str]:
    """The tokens that the crawl found: a live page may show one that only another page names."""
    if (state_folder(mirror) / DATABASE).is_file():
        with suppress(StoreError), read_store(state_folder(mirror)) as store:
            return store.state.tokens()
    return []


class _PageDiff:
    """How a live page differs from its copy, or from a second visit to itself."""

    def __init__(self, live: Observation, other: Observation) -> None:
        self._words = PageWords(live.passages)
        self._screenshots = ScreenshotPair(live.picture, other.picture)
        self._recycled = set(split_words(live.recycled))
        self._edits = [edit for edit in self._words.edits(PageWords(other.passages)) if not self._is_recycled(edit)]
        self._cells = self._screenshots.differing

    def _is_recycled(self, edit: WordEdit) -> bool:
        """A virtual list shows a few rows at a time, and the copy holds them all. Those extra rows are no fault."""
        words = [*(self._words.words[place] for place in edit.missing), *edit.added]
        return self._recycled.issuperset(words) and len(edit.added) >= len(edit.missing)

    @property
    def matters(self) -> bool:
        return bool(self._edits) or self._screenshots.is_too_much(self._cells)

    @property
    def is_most_of_page(self) -> bool:
        comparison = self._scores()
        return min(comparison.word_match, comparison.pixel_match) < 1 - _MOST_VOLATILE

    def ignore_volatile(self, between_visits: "_PageDiff") -> None:
        """Leave out the places where the same live page differs from a second visit."""
        volatile = self._words.places_near(between_visits._edits)
        self._edits = [edit for edit in self._edits if not is_volatile(edit, volatile)]
        self._cells = self._cells - cells_near(between_visits._cells)

    def record(self, check: Check) -> Thumbnails:
        check.comparison = found = self._scores()
        if self._edits:
            check.add(Fault.WORDS, [f"{count(found.missing_words, 'word')} missing, {found.added_words:,} added"])
        if self._screenshots.is_too_much(self._cells):
            check.add(Fault.PIXELS, [f"in {max(1 - found.pixel_match, 0.001):.1%} of what it shows"])
        return self._screenshots.thumbnails(self._cells)

    def _scores(self) -> Comparison:
        return Comparison(
            words=len(self._words.words),
            missing_words=sum(len(edit.missing) for edit in self._edits),
            added_words=sum(len(edit.added) for edit in self._edits),
            changes=tuple(map(self._words.quote, self._edits[:MOST_EXAMPLES])),
            pixel_match=self._screenshots.match(self._cells),
        )


class PageVerifier:
    def __init__(self, disk: DiskVerifier, viewer: Viewer, live: LiveSite, workers: int) -> None:
        self.workers = workers
        self._disk = disk
        self._viewer = viewer
        self._live = live

    async def verify(self, check: Check) -> Thumbnails | None:
        """Add to `check` how the copy differs from the live page. Returns thumbnails if the two could be compared."""
        if not (copy := await self._observe_copy(check)):
            return None
        try:
            live, check.notes = await self._live.see(check.url)
            difference = await asyncio.to_thread(_PageDiff, live, copy)
            if difference.matters:
                difference = await self._compare_again(check, live, copy, difference)
        except UrlError as error:
            check.obstacle = f"the live page could not be fetched: {error}"
            return None
        return await asyncio.to_thread(difference.record, check)

    async def _compare_again(
        self, check: Check, live: Observation, copy: Observation, difference: _PageDiff
    ) -> _PageDiff:
        """Visit the live page again, to find clocks and advertisements, which are no fault of the copy."""
        again, _ = await self._live.see(check.url)
        if again == live:
            return difference
        second = await asyncio.to_thread(_PageDiff, again, copy)
        if not second.matters:
            return second
        between_visits = await asyncio.to_thread(_PageDiff, live, again)
        difference.ignore_volatile(between_visits)
        check.notes.append("The live page differs from one visit to the next. Those parts are left out.")
        if between_visits.is_most_of_page:
            check.obstacle = "most of the live page differs from one visit to the next"
        return difference

    async def _observe_copy(self, check: Check) -> Observation | None:
        path = self._disk.mirror / check.file
        if self._disk.locate(path.as_uri())[0]:
            return None  # DiskVerifier has reported that the file is missing
        try:
            view = await self._viewer.view(path, lambda url: self._disk.check_target(check, url))
        except UrlError as error:
            check.add(Fault.UNREADABLE, [str(error)])
            return None
        check.add(Fault.OUTSIDE_REQUEST, sorted(view.outside))
        return view.observation


@asynccontextmanager
async def open_page_verifier(
    disk: DiskVerifier, manifest: Manifest, given: dict[str, object], scratch: Path
) -> AsyncIterator[PageVerifier]:
    options = _live_options(manifest, given)
    seeds = [parse_seed(seed) for seed in manifest.seeds]
    with open_store(scratch, "live") as store, closing(ProcessPool()) as pool:
        async with open_context(seeds, store, options, pool) as context, aclosing(Viewer(options)) as viewer:
            context.secrets.learn(_known_tokens(disk.mirror))
            yield PageVerifier(disk, viewer, LiveSite(context), options.tabs)
