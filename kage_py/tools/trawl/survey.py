"""Finds the links of a page, and which of them are files."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from kage_py import urls
from kage_py.concurrency import in_parallel
from kage_py.crawl.context import CrawlContext
from kage_py.errors import Failed, SeedError, Skipped, Transient, Unavailable, UrlError
from kage_py.guards.unsafe_links import without_tokens
from kage_py.policy.scope import is_twin
from kage_py.quantities import count
from kage_py.reasons import Cause
from kage_py.records import Problem
from kage_py.redaction.redactor import Redactor
from kage_py.tools.trawl.anchor import Anchor
from kage_py.tools.trawl.orders import Link, Orders
from kage_py.tools.trawl.pages import read_page
from kage_py.tools.trawl.probe import ProbedLink, probe

log = logging.getLogger(__name__)


class Survey:
    def __init__(self, site: CrawlContext, orders: Orders) -> None:
        self.warnings: list[Problem] = []
        self.failures: list[Problem] = []
        self._site = site
        self._orders = orders
        self._seen: set[str] = set()
        self._unasked: defaultdict[str, list[str]] = defaultdict(list)  # URLs, by reason

    @property
    def redactor(self) -> Redactor:
        return Redactor() if self._site.options.keep_secrets else self._site.fetcher.secrets.redactor

    def hide(self, text: str) -> str:
        return self.redactor.hide(text)

    def shown(self, link: Link) -> Link:
        return link._replace(href=self.hide(link.href), title=self.hide(link.title))

    def note(self, anchor: Anchor, error: UrlError) -> None:
        problem = Problem.public(*map(self.hide, (anchor.url, error.reason, error.detail, anchor.page)))
        is_failure = isinstance(error, Failed)
        (self.failures if is_failure else self.warnings).append(problem)
        log.warning(
            "%s %s: %s", "failed" if is_failure else "left out", problem.url, urls.scrubbed(self.hide(str(error)))
        )

    async def links(self) -> list[Link]:
        """All but those that turn out to be dead."""

        async def describe(anchor: Anchor) -> Link | None:
            try:
                return (await probe(self._site, anchor)).link
            except Skipped:
                return Link(anchor.url, anchor.title, None, "")
            except UrlError as error:
                self.note(anchor, error)
                return None

        links = await in_parallel(describe, await self._start(), self._orders.processes)
        return [self.shown(link) for link in links if link]

    async def files(self) -> list[ProbedLink]:
        """Those that the lists allow: the page's own first, then those of the pages that it links to."""
        goes_on = self._orders.include_links_from_linked_pages
        findings = await self._examine(await self._start(), seeks_pages=goes_on)
        if goes_on:
            ours = [each for each in findings if each.is_page and self._is_ours(each.url)]
            for each in ours:
                self._site.scope.add_host(urls.host(each.url))
            pages = {urls.crawl_key(each.url): each.anchor for each in ours}
            pages.pop(urls.crawl_key(self._site.seeds[0]), None)
            linked = await in_parallel(self._read_linked, pages.values(), self._orders.processes)
            findings += await self._examine(self._new(anchor for anchors in linked for anchor in anchors))
        for reason, unasked in self._unasked.items():
            example = without_tokens(urls.without_secrets(min(unasked)))
            log.warning("%s not checked for a file: %s, such as %s", count(len(unasked), "link"), reason, example)
        files: dict[str, ProbedLink] = {}
        for each in findings:
            if not each.is_page and self._orders.wants(each.name):
                files.setdefault(urls.crawl_key(each.url), each)
        return list(files.values())

    def _is_ours(self, url: str) -> bool:
        return urls.is_web(url) and (self._site.scope.has_host(url) or is_twin(self._site.seeds[0], url))

    async def _start(self) -> list[Anchor]:
        seed = Anchor(self._site.seeds[0])
        await self._site.check_browser_options()
        try:
            if not seed.names_page and await self._is_file(seed):
                return [seed]
            return self._new(await self._read(seed))
        except UrlError as error:
            raise SeedError(f"{urls.without_secrets(seed.url)}: {urls.scrubbed(self.hide(str(error)))}") from None

    async def _is_file(self, seed: Anchor) -> bool:
        try:
            return not (await probe(self._site, seed)).is_page
        except Transient:
            raise
        except UrlError:
            return False  # a visit goes further, as by taking the login to the site's twin

    async def _read(self, page: Anchor) -> list[Anchor]:
        anchors, loss = await read_page(self._site, page)
        if loss:
            self.note(page, loss)  # links may be missing
        return anchors

    async def _read_linked(self, page: Anchor) -> list[Anchor]:
        try:
            return await self._read(page)
        except UrlError as error:
            self.note(page, error)
            return []

    def _new(self, anchors: Iterable[Anchor]) -> list[Anchor]:
        """Each link once, with the first title that it has."""
        new: dict[str, Anchor] = {}
        for anchor in anchors:
            if (key := urls.crawl_key(anchor.url)) not in self._seen:
                first = new.get(key, anchor)
                new[key] = replace(first, title=first.title or anchor.title)
        self._seen.update(new)
        return list(new.values())

    async def _examine(self, anchors: list[Anchor], seeks_pages: bool = False) -> list[ProbedLink]:
        def could_matter(anchor: Anchor) -> bool:
            may_be_page = seeks_pages and self._is_ours(anchor.url)  # as /wiki/Node.js is
            return may_be_page or not anchor.sure_name or self._orders.wants(anchor.sure_name)

        findings = await in_parallel(self._examine_one, filter(could_matter, anchors), self._orders.processes)
        return list(filter(None, findings))

    async def _examine_one(self, anchor: Anchor) -> ProbedLink | None:
        if anchor.names_page:
            return ProbedLink(anchor, anchor.url, True, "", None, "")
        try:
            finding = await probe(self._site, anchor)
        except UrlError as error:
            if isinstance(error, Skipped) and not anchor.names_file:
                self._unasked[error.reason if Cause.ACTION in error.cause else str(error)].append(anchor.url)
            elif anchor.names_file or self._is_ours(anchor.url):
                self.note(anchor, error)
            else:  # most likely a page of another site, and no fault of this trawl
                self.note(anchor, Unavailable(error.reason, error.detail))
            return None
        is_folder = finding.url == f"{anchor.url}/"
        if finding.is_page and not is_folder and anchor.sure_name and self._orders.wants(anchor.sure_name):
            self.note(anchor, Unavailable("answers with a web page"))
        return finding
