"""Finds out which of a page's links are files, and how large they are."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from kage_py import mimes, urls
from kage_py.capture.extract import offered_name
from kage_py.concurrency import in_parallel
from kage_py.download.downloader import fetch_file
from kage_py.download.filter import ROBOTS, RequestFilter, SiteFiles
from kage_py.errors import Failed, NoTls, SeedError, Skipped, TimedOut, Transient, Unavailable, UnknownHost, UrlError
from kage_py.guards.unsafe_links import UnsafeLinks, verb_in, without_tokens
from kage_py.net.client import PartialGet, RawResponse
from kage_py.net.fetcher import Fetcher
from kage_py.policy.scope import Scope, is_twin
from kage_py.quantities import count
from kage_py.reasons import Action, Cause
from kage_py.records import HTML_TYPES, Headers, Problem, Request, Response
from kage_py.redaction.redactor import Redactor
from kage_py.store.bodies import Bodies
from kage_py.tools.trawl.links import Anchor, PageReader, base_name, has_file_ending, last_segment
from kage_py.tools.trawl.options import MB, Link, TrawlOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ProbedLink:
    anchor: Anchor
    url: str  # after redirects
    is_page: bool
    name: str  # as the site has it, so not yet safe for a disk
    size: int | None
    type: str

    @property
    def link(self) -> Link:
        return Link(self.anchor.url, self.anchor.title, None if self.size is None else self.size / MB, self.type)


class LinkProber:
    """Learns what a link leads to without downloading it."""

    def __init__(
        self,
        seed: str,
        fetcher: Fetcher,
        filter: RequestFilter,
        site_files: SiteFiles,
        unsafe_links: UnsafeLinks,
        scope: Scope,
        bodies: Bodies,
    ) -> None:
        self._seed, self._fetcher, self._filter, self._site_files = seed, fetcher, filter, site_files
        self._unsafe_links, self._scope, self._bodies = unsafe_links, scope, bodies

    async def admit(self, url: str) -> None:
        """A page's files are often on another host. There only robots.txt counts, as it does for a seed."""
        if url != self._seed and url.startswith("http"):
            self._unsafe_links.refuse(url, is_link=True)
            verb = None if self._unsafe_links.is_allowed(url) else verb_in(url)
            if verb in (Action.LOGOUT, Action.DELETE, Action.EDIT):
                raise Skipped(verb)  # logged in or not, no file lies behind it
        try:
            await self._filter.admit_page(url, is_seed=url == self._seed or not self._scope.has_host(url))
        except UrlError as error:
            raise (Skipped(ROBOTS, "--no-robots ignores it") if error.reason == ROBOTS else error) from None
        await self._site_files.wait_crawl_delay(url)

    async def probe(self, anchor: Anchor) -> ProbedLink:
        """By HEAD, and where that is refused or leaves a doubt, by a GET that is dropped after its first bytes."""
        if anchor.body:
            return ProbedLink(anchor, anchor.url, False, anchor.name, anchor.body.size, anchor.mime)
        if not urls.is_web(anchor.url):
            raise Unavailable("its content cannot be taken from the page")
        try:
            probed = await self._ask(anchor, Request(anchor.url, "HEAD", anchor.headers, decode=False))
            if probed.type and not (probed.is_page and has_file_ending(probed.name)):
                return probed
        except (Skipped, NoTls, TimedOut, UnknownHost):
            raise
        except UrlError:
            pass
        return await self._ask(anchor, PartialGet(anchor.url, headers=anchor.headers, decode=False))

    def shows_page(self, url: str, response: RawResponse) -> bool:
        """Whether a browser would show it as a page, and not offer it for saving."""
        headers = response.headers
        if headers.get("content-disposition").lower().startswith("attachment") or headers.mime not in ("", *HTML_TYPES):
            return False
        response.body.seek(0)
        return Response(url, response.status, headers, self._bodies.put(response.body.read(512))).is_html

    async def _ask(self, anchor: Anchor, request: Request) -> ProbedLink:
        persist = anchor.names_file or self._scope.is_first_party(anchor.url)  # other sites' pages get little patience
        url, response = await fetch_file(self._fetcher, request, admit=self.admit, persist=persist)
        with response.body:
            is_page = self.shows_page(url, response)
        headers, length = response.headers, response.headers.get("content-length")
        size = int(length) if re.fullmatch("[0-9]{1,18}", length) else None
        return ProbedLink(anchor, url, is_page, _name(anchor, url, headers, is_page), size, headers.get("content-type"))


def _name(anchor: Anchor, url: str, headers: Headers, is_page: bool) -> str:
    if offered := base_name(offered_name(headers)):
        return offered
    names = [name for name in (last_segment(url), anchor.name, anchor.download) if name]
    if named := next(filter(has_file_ending, names), None):
        return named
    suffix = "" if is_page or headers.mime in HTML_TYPES else mimes.extension(headers.mime)
    name, suffix = names[-1] if names else "file", suffix.removesuffix(".bin")
    is_source = not suffix and "?" not in url  # the program's own source, not its output
    return name if is_source else mimes.PROGRAM_SUFFIX.sub("", name) + suffix


class Survey:
    """Finds the links of a page, and which of them are files."""

    def __init__(
        self,
        seed: str,
        reader: PageReader,
        prober: LinkProber,
        scope: Scope,
        redactor: Callable[[], Redactor],
        options: TrawlOptions,
    ) -> None:
        self.warnings: list[Problem] = []
        self.failures: list[Problem] = []
        self.redactor = redactor  # it learns tokens as the trawl goes on
        self._seed, self._reader, self._prober, self._scope, self._options = seed, reader, prober, scope, options
        self._seen: set[str] = set()
        self._unasked: defaultdict[str, list[str]] = defaultdict(list)  # URLs, by reason

    def hide(self, text: str) -> str:
        return self.redactor().hide(text)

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
        """All links but those that turn out to be dead."""

        async def describe(anchor: Anchor) -> Link | None:
            try:
                return (await self._prober.probe(anchor)).link
            except Skipped:
                return Link(anchor.url, anchor.title, None, "")
            except UrlError as error:
                self.note(anchor, error)
                return None

        links = await in_parallel(describe, await self._start(), self._options.processes)
        return [self.shown(link) for link in links if link]

    async def files(self) -> list[ProbedLink]:
        """The files that the lists allow: the page's own first, then those of the pages that it links to."""
        goes_on = self._options.include_links_from_linked_pages
        all_probed = await self._examine(await self._start(), seeks_pages=goes_on)
        if goes_on:
            ours = [each for each in all_probed if each.is_page and self._is_ours(each.url)]
            for each in ours:
                self._scope.add_host(urls.host(each.url))
            pages = {urls.crawl_key(each.url): each.anchor for each in ours}
            pages.pop(urls.crawl_key(self._seed), None)
            linked = await in_parallel(self._read_linked, pages.values(), self._options.processes)
            all_probed += await self._examine(self._new(anchor for anchors in linked for anchor in anchors))
        for reason, unasked in self._unasked.items():
            example = without_tokens(urls.without_secrets(min(unasked)))
            log.warning("%s not checked for a file: %s, such as %s", count(len(unasked), "link"), reason, example)
        files: dict[str, ProbedLink] = {}
        for each in all_probed:
            if not each.is_page and self._options.wants(each.name):
                files.setdefault(urls.crawl_key(each.url), each)
        return list(files.values())

    def _is_ours(self, url: str) -> bool:
        return urls.is_web(url) and (self._scope.has_host(url) or is_twin(self._seed, url))

    async def _start(self) -> list[Anchor]:
        seed = Anchor(self._seed)
        try:
            if not seed.names_page and await self._is_file(seed):
                return [seed]
            return self._new(await self._read(seed))
        except UrlError as error:
            raise SeedError(f"{urls.without_secrets(seed.url)}: {urls.scrubbed(self.hide(str(error)))}") from None

    async def _is_file(self, seed: Anchor) -> bool:
        try:
            return not (await self._prober.probe(seed)).is_page
        except Transient:
            raise
        except UrlError:
            return False  # a visit goes further, as by taking the login to the site's twin

    async def _read(self, page: Anchor) -> list[Anchor]:
        anchors, loss = await self._reader.read(page)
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
            return may_be_page or not anchor.sure_name or self._options.wants(anchor.sure_name)

        all_probed = await in_parallel(self._examine_one, filter(could_matter, anchors), self._options.processes)
        return list(filter(None, all_probed))

    async def _examine_one(self, anchor: Anchor) -> ProbedLink | None:
        if anchor.names_page:
            return ProbedLink(anchor, anchor.url, True, "", None, "")
        try:
            probed = await self._prober.probe(anchor)
        except UrlError as error:
            if isinstance(error, Skipped) and not anchor.names_file:
                self._unasked[error.reason if Cause.ACTION in error.cause else str(error)].append(anchor.url)
            elif anchor.names_file or self._is_ours(anchor.url):
                self.note(anchor, error)
            else:  # most likely a page of another site, and no fault of this trawl
                self.note(anchor, Unavailable(error.reason, error.detail))
            return None
        is_folder = probed.url == f"{anchor.url}/"
        if probed.is_page and not is_folder and anchor.sure_name and self._options.wants(anchor.sure_name):
            self.note(anchor, Unavailable("answers with a web page"))
        return probed
