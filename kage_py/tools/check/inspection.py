"""One run of `check`: crawl, read the pages, ask about what is left, and sum up."""

from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from kage_py import urls
from kage_py.concurrency import for_each
from kage_py.crawl.context import CrawlContext, temporary_context
from kage_py.download.probe import Prober
from kage_py.errors import StoreError
from kage_py.options import Options
from kage_py.policy.link_status import WORKS, LinkStatus, LinkVerdict, error_of, judge
from kage_py.records import Kind, Progress, Request, ResourceType, State
from kage_py.store.database import Row
from kage_py.tools.check.endings import Endings
from kage_py.tools.check.link_graph import Crawled, Mentions
from kage_py.tools.check.page import read_page
from kage_py.tools.check.results import LinkReport, Subject
from kage_py.tools.check.tally import IGNORED, Tally

_LARGEST_FILE = 2**18  # the head of a larger one shows that it exists
_AT_ONCE = 8
_ASKED_BY_SCRIPTS = {ResourceType.SCRIPT: Subject.SCRIPT, ResourceType.DATA: Subject.DATA}


async def check_site(
    addresses: Sequence[str],
    options: Options,
    external: bool,
    ignore: Sequence[str],
    report: Callable[[Progress], None],
) -> LinkReport:
    # A consent notice has links and anchors too.
    options = replace(options, max_file_size=_LARGEST_FILE, keep_overlays=True)
    try:
        async with temporary_context(addresses, options) as site:
            return await _Inspection(site, external, ignore).go(report)
    except OSError as error:
        raise StoreError(f"cannot write {error.filename or 'a temporary file'}: {error.strerror or error}") from error


class _Inspection:
    def __init__(self, site: CrawlContext, external: bool, ignore: Sequence[str]) -> None:
        self._site = site
        self._store = site.store
        self._external = external
        self._tally = Tally(ignore, site.secrets.hide)
        self._mentions = Mentions(site.store.database)
        self._crawled = Crawled(site.store.database)
        self._endings = Endings(site.store, site.scope, self._crawled, self._mentions)

    async def go(self, report: Callable[[Progress], None]) -> LinkReport:
        site = self._site
        await site.check_browser_options()
        site.begin()
        await site.crawler(report, on_error_status=self._note_refusal).run()
        await for_each(self._read, self._crawled.pages(), _AT_ONCE)
        self._add_seeds_and_sitemaps()
        async with aclosing(site.prober(self._external)) as prober:
            await for_each(partial(self._decide, prober), self._mentions.undecided(), _AT_ONCE)
        self._count_links()
        self._count_assets()
        self._count_gaps()
        return self._tally.report(self._store.frontier.count(Kind.PAGE), self._store.frontier.unvisited())

    def _note_refusal(self, page: str, request: Request, use: ResourceType, status: int) -> None:
        """A 401 from an API is how a site learns that nobody is logged in, and a POST may be telemetry."""
        kind, url = _ASKED_BY_SCRIPTS.get(use), urls.without_fragment(request.url)
        is_ours = self._site.scope.is_first_party(url)
        is_fault = status in (404, 410) or (status == 500 and is_ours)
        if kind and is_fault and request.method == "GET" and (is_ours or kind is Subject.SCRIPT):
            url = self._site.secrets.hide(url)
            self._mentions.add(urls.crawl_key(page), {(kind, url): url})
            self._mentions.rule(kind, url, LinkVerdict(LinkStatus.BROKEN, f"HTTP {status}"))

    async def _read(self, key: str) -> None:
        resources, scope = self._store.resources, self._site.scope
        page = resources.get(key, is_asset=False)
        assert page
        frames = filter(None, (resources.get(frame, is_asset=True) for frame in self._crawled.frames(key)))
        own_frames = [frame for frame in frames if urls.is_web(frame.base) and scope.has_host(frame.base)]
        reading = await self._site.pool.run(read_page, page, own_frames)
        with self._store.database.transaction():
            self._mentions.add(key, reading.targets)
            self._mentions.add_anchors(key, reading.anchors, reading.names)

    def _add_seeds_and_sitemaps(self) -> None:
        """These may name what no page links to."""
        for key, referrer, is_seed in self._crawled.troubles():
            is_unlinked = not self._store.resources.get(self._store.resources.follow(referrer)[0], is_asset=False)
            if is_seed or (referrer and is_unlinked):
                self._mentions.add(referrer, {(Subject.LINK, key): key})

    async def _decide(self, prober: Prober, target: Row) -> None:
        kind, key, url = target
        known = self._endings.of_link(key) if kind == Subject.LINK else None
        self._mentions.rule(kind, key, known or (IGNORED if self._tally.ignores(key) else await self._ask(prober, url)))

    async def _ask(self, prober: Prober, url: str) -> LinkVerdict:
        error, last = await prober.probe(url)
        if not error:
            return WORKS
        ruling = judge(error, is_own=self._site.scope.has_host(last), external=self._external)
        return ruling if last == urls.without_fragment(url) else ruling._replace(detail=f"redirects to {last}")

    def _count_links(self) -> None:
        add, holders = self._tally.add, self._holders
        for kind, key, *ruling in self._mentions.decided():
            heading = self._endings.resolved(key)[1] if kind == Subject.LINK and ruling[0] == LinkStatus.WORKING else ""
            if heading:
                add(Subject.ANCHOR, key, self._endings.of_anchor(key, heading), partial(holders, kind, key))
            else:
                add(Subject(kind), key, LinkVerdict(*ruling), partial(holders, kind, key))
        for key, anchor, standing in self._mentions.anchors():
            if standing == LinkStatus.WORKING:
                pages = partial(holders, Subject.ANCHOR, key, anchor)
                add(Subject.ANCHOR, f"{key}#{anchor}", self._endings.of_anchor(key, anchor), pages)

    def _holders(self, kind: str, key: str, anchor: str = "") -> list[str]:
        """A script's request is noted during the visit, before the page may turn out to be another."""
        return [self._store.resources.follow(page)[0] for page in self._mentions.holders(kind, key, anchor)]

    def _count_assets(self) -> None:
        is_ours = self._site.scope.is_first_party
        for key, url, referrer, state, reason, cause, detail in self._crawled.assets():
            error = error_of(state, reason, cause, detail)
            ruling = WORKS if state == State.SAVED else judge(error, is_own=is_ours(url), external=self._external)
            if ruling.status is LinkStatus.BROKEN and urls.is_web(referrer) and not (is_ours(url) or is_ours(referrer)):
                ruling = LinkVerdict(LinkStatus.UNVERIFIED, reason, f"named by another site, in {referrer}")
            elif ruling.status is LinkStatus.BROKEN and self._store.resources.get(referrer, is_asset=True):
                ruling = ruling._replace(detail=detail or f"named in {referrer}")
            self._tally.add(Subject.ASSET, url, ruling, partial(self._crawled.pages_needing, key))

    def _count_gaps(self) -> None:
        for key, reason, detail in self._crawled.partial_pages():
            self._tally.add(Subject.LINK, key, LinkVerdict(LinkStatus.FAILED, reason, detail), list)
        for url, reason, detail in self._crawled.sitemap_troubles():
            self._tally.add(Subject.LINK, url, LinkVerdict(LinkStatus.UNVERIFIED, reason, detail), list)
