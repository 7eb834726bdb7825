"""One run of `check`: crawl, read the pages' links, probe what the crawl did not settle, and sum up."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from itertools import islice
from urllib.parse import unquote

from kage_py import reasons, urls
from kage_py.concurrency import for_each
from kage_py.crawl.context import CrawlContext, temporary_context
from kage_py.download.probe import Prober
from kage_py.errors import StoreError
from kage_py.guards.unsafe_links import without_tokens
from kage_py.options import Options
from kage_py.policy.filters import UrlPatterns
from kage_py.policy.link_status import WORKS, LinkStatus, LinkVerdict, error_of, judge
from kage_py.policy.scope import Scope
from kage_py.reasons import Cause
from kage_py.records import Kind, Progress, Resource, State
from kage_py.store.database import Row
from kage_py.store.store import Store
from kage_py.summary.result import count_unfollowed
from kage_py.summary.survey import QueueWatcher
from kage_py.tools.check.link_graph import SCRIPTED, CrawlQueries, LinkGraph, read_pages
from kage_py.tools.check.report import SCRIPT_ERRORS, Finding, LinkReport, Subject
from kage_py.tools.check.scripts import ScriptFaults, is_refusal

_EXAMPLES = 3
IGNORED = LinkVerdict(LinkStatus.SKIPPED, "matches --ignore")
_NOT_REACHED = LinkVerdict(LinkStatus.SKIPPED, "not reached within --max-time or --max-total-size")

_LARGEST_FILE = 2**18  # the head of a larger one shows that it exists
_AT_ONCE = 8
_PAGES_PER_CALL = 8


class CrawlFindings:
    """What the crawl has already learned about a link or an anchor."""

    def __init__(self, store: Store, scope: Scope, crawled: CrawlQueries, graph: LinkGraph) -> None:
        self._scope = scope
        self._frontier = store.frontier
        self._resources = store.resources
        self._crawled = crawled
        self._graph = graph

    def resolved(self, key: str) -> tuple[str, str]:
        """`#/guide?id=install` as a page and an anchor, unless the crawl found it to be a page of its own."""
        if not (split := urls.split_heading(key)):
            return key, ""
        is_place = self._resources.follow(key)[0] == self._resources.follow(split[0])[0]
        is_unread = self._frontier.state(key) in (None, State.QUEUED)
        was_found = is_unread and self._graph.place(self._resources.follow(split[0])[0], split[1]) is not None
        return split if is_place or was_found else (key, "")

    def of_link(self, key: str) -> LinkVerdict | None:
        """None if it takes a request to tell."""
        if not urls.is_web(key) or not urls.absolute(key, key):
            return LinkVerdict(LinkStatus.BROKEN, "not a valid URL")
        _, reason, cause, _ = self._crawled.ending(key) or ("", "", 0, "")
        if cause & Cause.VIEW:  # that its stand-in works says nothing about it
            return WORKS if cause & Cause.SEEN else LinkVerdict(LinkStatus.SKIPPED, reason)
        final = self._resources.follow(self.resolved(key)[0])[0]
        state, reason, cause, detail = self._crawled.ending(final) or (State.QUEUED, "", 0, "")
        if state == State.SAVED:
            return WORKS
        if state == State.ALIAS:
            return LinkVerdict(LinkStatus.BROKEN, reasons.TOO_MANY_REDIRECTS)
        if state in (State.QUEUED, State.ACTIVE) or cause & Cause.OUT_OF_SCOPE:
            is_view = urls.route(final) and self._scope.has_host(final)
            return LinkVerdict(LinkStatus.SKIPPED, "hash routes that the crawl did not reach") if is_view else None
        verdict = judge(error_of(state, reason, cause, detail), is_own=self._scope.has_host(final), external=False)
        return verdict if final == key or detail else verdict._replace(detail=f"redirects to {final}")

    def of_anchor(self, key: str, anchor: str) -> LinkVerdict:
        final, imposed = self._resources.follow(self.resolved(key)[0])
        saved = self._resources.get(final, is_asset=False)
        if imposed and final != key and not urls.split_heading(key):
            return WORKS  # a redirect's own fragment takes the place of the link's
        if not saved or saved.kind is not Kind.PAGE:
            return LinkVerdict(LinkStatus.SKIPPED, "anchors in files, and in pages that were not read")
        places = [self._graph.place(final, name) for name in (anchor, unquote(anchor))]
        if any(places):
            return WORKS
        if False in places:
            return LinkVerdict(LinkStatus.UNVERIFIED, "only in a shadow root, where a browser does not look")
        if "=" in anchor:
            return LinkVerdict(LinkStatus.UNVERIFIED, "no such anchor, but it may be meant for a script")
        if self._graph.place(final, SCRIPTED) is not None or (self._crawled.ending(final) or ("", ""))[1]:
            return LinkVerdict(LinkStatus.UNVERIFIED, "no such anchor, but the page's scripts did not run")
        return LinkVerdict(
            LinkStatus.BROKEN, "no such anchor", "" if final == key or urls.route(key) else f"in {final}"
        )


class ReportBuilder:
    """Only what needs attention is held in memory."""

    def __init__(self, ignore: Sequence[str], fail_on: Sequence[str], hide: Callable[[str], str]) -> None:
        self._fails_on_errors = SCRIPT_ERRORS in fail_on
        self._hide = hide
        self.ignores = UrlPatterns(ignore).match
        self._working = 0
        self._actions: list[Finding] = []
        self._errors: list[Finding] = []
        self._skipped: Counter[str] = Counter()
        self._found: dict[LinkStatus, dict[tuple[Subject, str], Finding]] = {status: {} for status in LinkStatus}

    def add(self, kind: Subject, url: str, verdict: LinkVerdict, pages_with: Callable[[], Iterable[str]]) -> None:
        status, reason, detail, cause = (
            IGNORED if verdict.status != LinkStatus.WORKING and self.ignores(url) else verdict
        )
        if status == LinkStatus.WORKING:
            self._working += 1
        elif status == LinkStatus.SKIPPED:
            self._skipped[reason] += 1
            if cause & Cause.ACTION and self._skipped[reason] <= _EXAMPLES:
                self._actions.append(Finding(kind, without_tokens(self._shown(url)), reason))
        else:
            found, url = self._found[LinkStatus(status)], self._shown(url)
            earlier = found[kind, url].pages if (kind, url) in found else ()  # under another token
            pages = tuple(sorted({*earlier, *map(self._shown, pages_with())}))
            found[kind, url] = Finding(kind, url, reason, self._hide(urls.scrubbed(detail)), pages)

    def add_error(self, message: str, source: str, pages: Iterable[str]) -> None:
        if self.ignores(message) or (source and self.ignores(source.rsplit(":", 2)[0])):
            self._skipped[IGNORED.reason] += 1
        else:
            shown = tuple(sorted(set(map(self._shown, pages))))
            self._errors.append(Finding(Subject.ERROR, source or "inline script", message, "", shown))

    def _shown(self, url: str) -> str:
        return self._hide(urls.without_secrets(url))

    def report(self, pages: int, unread: int) -> LinkReport:
        broken, failed, unverified = (
            tuple(sorted(self._found[status].values(), key=lambda each: (list(Subject).index(each.kind), each.url)))
            for status in (LinkStatus.BROKEN, LinkStatus.FAILED, LinkStatus.UNVERIFIED)
        )
        errors = tuple(sorted(self._errors, key=lambda each: (each.url, each.reason)))
        return LinkReport(
            pages,
            self._working,
            broken + errors * self._fails_on_errors,
            failed,
            unverified,
            dict(sorted(self._skipped.items())),
            unread,
            tuple(self._actions),
            () if self._fails_on_errors else errors,
        )


async def check_site(
    addresses: Sequence[str],
    options: Options,
    external: bool,
    ignore: Sequence[str],
    fail_on: Sequence[str],
    report: Callable[[Progress], None],
) -> LinkReport:
    # A consent notice has links and anchors too.
    options = replace(
        options, max_file_size=min(options.max_file_size or _LARGEST_FILE, _LARGEST_FILE), keep_overlays=True
    )
    try:
        async with temporary_context(addresses, options) as context:
            return await _LinkCheck(context, external, ignore, fail_on).go(report)
    except OSError as error:
        raise StoreError(f"cannot write {error.filename or 'a temporary file'}: {error.strerror or error}") from error


class _LinkCheck:
    def __init__(self, context: CrawlContext, external: bool, ignore: Sequence[str], fail_on: Sequence[str]) -> None:
        self._context = context
        self._store = context.store
        self._external = external
        self._report = ReportBuilder(ignore, fail_on, context.secrets.hide)
        self._graph = LinkGraph(context.store.database)
        self._crawled = CrawlQueries(context.store.database)
        self._findings = CrawlFindings(context.store, context.scope, self._crawled, self._graph)
        self._began = time.monotonic()

    async def go(self, report: Callable[[Progress], None]) -> LinkReport:
        context = self._context
        await context.check_browser_options()
        context.begin()
        faults = ScriptFaults(self._graph, context.secrets.hide)
        await context.crawler(QueueWatcher(self._store, report), on_faults=faults.note).run()
        pages = map(self._with_own_frames, self._crawled.pages())
        batches = iter(lambda: list(islice(pages, _PAGES_PER_CALL)), [])  # until one is empty
        await for_each(self._read, batches, _AT_ONCE)
        self._add_seeds_and_sitemaps()
        self._graph.index()
        async with aclosing(context.prober(self._external)) as prober:
            await for_each(partial(self._decide, prober), self._graph.undecided(), _AT_ONCE)
        self._count_links()
        self._count_assets()
        self._count_gaps()
        unread = self._store.frontier.unvisited() - count_unfollowed(self._store, context.options)
        return self._report.report(self._store.frontier.count(Kind.PAGE), unread)

    def _is_out_of_budget(self) -> bool:
        """The limits hold for the probes too."""
        options, received = self._context.options, self._context.fetcher.throttle.received
        return 0 < options.max_time <= time.monotonic() - self._began or 0 < options.max_total_size <= received

    def _with_own_frames(self, key: str) -> tuple[Resource, list[Resource]]:
        resources, scope = self._store.resources, self._context.scope
        page = resources.get(key, is_asset=False)
        assert page
        frames = resources.with_frames(page)[1:]
        return page, [frame for frame in frames if urls.is_web(frame.base) and scope.has_host(frame.base)]

    async def _read(self, pages: list[tuple[Resource, list[Resource]]]) -> None:
        found = await self._context.pool.run(read_pages, pages)
        with self._store.database.transaction():
            for key, links in found.items():
                self._graph.add(key, links.targets)
                self._graph.add_anchors(key, links.anchors, links.names)

    def _add_seeds_and_sitemaps(self) -> None:
        """These may name what no page links to."""
        for key, referrer, is_seed in self._crawled.troubles():
            is_unlinked = not self._store.resources.get(self._store.resources.follow(referrer)[0], is_asset=False)
            if is_seed or (referrer and is_unlinked):
                self._graph.add(referrer, {(Subject.LINK, key): key})

    async def _decide(self, prober: Prober, target: Row) -> None:
        kind, key, url = target
        known = self._findings.of_link(key) if kind == Subject.LINK else None
        self._graph.set_verdict(
            kind, key, known or (IGNORED if self._report.ignores(key) else await self._ask(prober, kind, url))
        )

    async def _ask(self, prober: Prober, kind: str, url: str) -> LinkVerdict:
        if self._is_out_of_budget():
            return _NOT_REACHED
        error, last = await prober.probe(url)
        if not error:
            return WORKS
        verdict = judge(error, is_own=self._context.scope.has_host(last), external=self._external)
        if kind == Subject.SCRIPT and is_refusal(error.reason) and self._context.scope.is_first_party(url):
            verdict = verdict._replace(status=LinkStatus.BROKEN)
        return verdict if last == urls.without_fragment(url) else verdict._replace(detail=f"redirects to {last}")

    def _count_links(self) -> None:
        add, pages_with = self._report.add, self._pages_with
        for kind, key, *verdict in self._graph.decided():
            is_working_link = kind == Subject.LINK and verdict[0] == LinkStatus.WORKING
            if kind == Subject.ERROR:
                self._report.add_error(verdict[1], verdict[2], pages_with(kind, key))
            elif is_working_link and (heading := self._findings.resolved(key)[1]):
                add(Subject.ANCHOR, key, self._findings.of_anchor(key, heading), partial(pages_with, kind, key))
            else:
                add(Subject(kind), key, LinkVerdict(*verdict), partial(pages_with, kind, key))
        for key, anchor, status in self._graph.anchors():
            if status == LinkStatus.WORKING:
                pages = partial(pages_with, Subject.ANCHOR, key, anchor)
                add(Subject.ANCHOR, f"{key}#{anchor}", self._findings.of_anchor(key, anchor), pages)

    def _pages_with(self, kind: str, key: str, anchor: str = "") -> list[str]:
        """A script's request is noted during the visit, before the page may turn out to be another."""
        return [self._store.resources.follow(page)[0] for page in self._graph.pages_with(kind, key, anchor)]

    def _count_assets(self) -> None:
        is_ours = self._context.scope.is_first_party
        for key, url, referrer, state, reason, cause, detail in self._crawled.assets():
            error = error_of(state, reason, cause, detail)
            known = {State.SAVED: WORKS, State.QUEUED: _NOT_REACHED}.get(state)
            verdict = known or judge(error, is_own=is_ours(url), external=self._external)
            is_foreign = urls.is_web(referrer) and not (is_ours(url) or is_ours(referrer))
            if verdict.status is LinkStatus.BROKEN and is_foreign:
                verdict = LinkVerdict(LinkStatus.UNVERIFIED, reason, f"named by another site, in {referrer}")
            elif verdict.status is LinkStatus.BROKEN and self._store.resources.get(referrer, is_asset=True):
                verdict = verdict._replace(detail=detail or f"named in {referrer}")
            self._report.add(Subject.ASSET, url, verdict, partial(self._crawled.pages_needing, key))

    def _count_gaps(self) -> None:
        for key, reason, detail in self._crawled.partial_pages():
            self._report.add(Subject.LINK, key, LinkVerdict(LinkStatus.FAILED, reason, detail), list)
        for url, reason, detail in self._crawled.sitemap_troubles():
            self._report.add(Subject.LINK, url, LinkVerdict(LinkStatus.UNVERIFIED, reason, detail), list)
