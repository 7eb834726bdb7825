"""Learns what a link leads to without downloading it."""

import re
from dataclasses import dataclass
from functools import partial

from kage_py import mimes, urls
from kage_py.capture.extract import offered_name
from kage_py.crawl.context import CrawlContext
from kage_py.download.downloader import fetch_file
from kage_py.download.filter import ROBOTS
from kage_py.errors import NoTls, Skipped, TimedOut, Unavailable, UnknownHost, UrlError
from kage_py.guards.unsafe_links import verb_in
from kage_py.net.client import PartialGet, RawResponse
from kage_py.reasons import Action
from kage_py.records import HTML_TYPES, Headers, Request, Response
from kage_py.tools.trawl.anchor import Anchor, base_name, has_file_ending, last_segment
from kage_py.tools.trawl.orders import MB, Link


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


async def admit(site: CrawlContext, url: str) -> None:
    """A page's files are often on another host. There only robots.txt counts, as it does for a seed."""
    if url not in site.seeds and url.startswith("http"):
        site.unsafe_links.refuse(url, is_link=True)
        verb = None if site.unsafe_links.is_allowed(url) else verb_in(url)
        if verb in (Action.LOGOUT, Action.DELETE, Action.EDIT):
            raise Skipped(verb)  # logged in or not, no file lies behind it
    try:
        await site.filter.admit_page(url, is_seed=url in site.seeds or not site.scope.has_host(url))
        await site.site_files.wait_crawl_delay(url)
    except UrlError as error:
        raise (Skipped(ROBOTS, "--no-robots ignores it") if error.reason == ROBOTS else error) from None


async def probe(site: CrawlContext, anchor: Anchor) -> ProbedLink:
    """By HEAD, and where that is refused or leaves a doubt, by a GET that is dropped after its first bytes."""
    if anchor.body:
        return ProbedLink(anchor, anchor.url, False, anchor.name, anchor.body.size, anchor.mime)
    if not urls.is_web(anchor.url):
        raise Unavailable("its content cannot be taken from the page")
    try:
        finding = await _ask(site, anchor, Request(anchor.url, "HEAD", anchor.headers, decode=False))
        if finding.type and not (finding.is_page and has_file_ending(finding.name)):
            return finding
    except (Skipped, NoTls, TimedOut, UnknownHost):
        raise
    except UrlError:
        pass
    return await _ask(site, anchor, PartialGet(anchor.url, headers=anchor.headers, decode=False))


async def _ask(site: CrawlContext, anchor: Anchor, request: Request) -> ProbedLink:
    persist = anchor.names_file or site.scope.is_first_party(anchor.url)  # other sites' pages get little patience
    url, answer = await fetch_file(site.fetcher, request, admit=partial(admit, site), persist=persist)
    with answer.body:
        is_page = shows_page(site, url, answer)
    headers, length = answer.headers, answer.headers.get("content-length")
    size = int(length) if re.fullmatch("[0-9]{1,18}", length) else None
    return ProbedLink(anchor, url, is_page, _name(anchor, url, headers, is_page), size, headers.get("content-type"))


def shows_page(site: CrawlContext, url: str, answer: RawResponse) -> bool:
    """Whether a browser would show it as a page, and not offer it for saving."""
    if answer.headers.get("content-disposition").lower().startswith("attachment"):
        return False
    if answer.headers.mime not in ("", *HTML_TYPES):
        return False
    answer.body.seek(0)
    return Response(url, answer.status, answer.headers, site.store.bodies.put(answer.body.read(512))).is_html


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
