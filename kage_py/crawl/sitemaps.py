"""Finds a site's sitemaps and reads the pages out of them."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from itertools import islice
from urllib.parse import quote

from kage_py import reasons, urls
from kage_py.crawl.context import CrawlContext
from kage_py.crawl.scheduler import Scheduler
from kage_py.download.cache import NoContent, check_status
from kage_py.errors import Unavailable, UrlError
from kage_py.policy.sitemaps import LARGEST, SitemapEntry, is_whole, read_sitemap
from kage_py.reasons import Cause
from kage_py.records import Request
from kage_py.urls import spelling

DEEPEST_INDEX = 4
MOST_SITEMAPS = 5000
_TOO_MANY = reasons.in_sitemap("too many, or nested too deep")
_SPOILED = "cut short, or not a sitemap"
_WAY_OUT = "nothing is pruned until it is back, or you give --prune"


async def sitemap_pages(site: CrawlContext, origins: Iterable[str]) -> AsyncIterator[tuple[str, list[str]]]:
    """Each sitemap's URL, with the pages that it lists."""
    waiting: deque[tuple[str, int]] = deque()
    guesses = [f"{origin}/sitemap.xml" for origin in origins]
    for guess in guesses:
        with suppress(UrlError):
            declared = (urls.absolute(url, guess) for url in (await site.gate.robots(guess)).sitemaps)
            waiting += ((url, 0) for url in declared if url and urls.is_web(url))
    seen = {url for url, _ in waiting}
    if len(waiting) > MOST_SITEMAPS:
        site.store.warn(waiting[MOST_SITEMAPS][0], _TOO_MANY)
        waiting = deque(islice(waiting, MOST_SITEMAPS))
    waiting += ((guess, -1) for guess in guesses if guess not in seen)
    seen.update(guesses)
    state, accepts_all = site.store.state, site.options.prune or site.options.force
    earlier = set(() if accepts_all else state.sitemaps)
    # Many hosts answer any address with a page or a 403, which is news only where a sitemap was.
    relied_on: set[str] = set()
    while waiting:
        url, depth = waiting.popleft()
        public, listed = urls.without_secrets(url), list[SitemapEntry]()
        try:
            listed, is_sound = await _read(site, url)
            trouble: UrlError | None = None if is_sound else Unavailable(_SPOILED)
            is_news = depth > 0
        except UrlError as error:
            trouble, is_news = error, depth >= 0 or not isinstance(error, NoContent)
        # robots.txt has come to name another, and that one was sound.
        has_moved = depth < 0 and any(urls.origin(each) == urls.origin(url) for each in relied_on - earlier)
        is_missed = trouble is not None and public in earlier and Cause.GONE not in trouble.cause and not has_moved
        if depth <= 0 and (is_missed or not trouble):
            relied_on.add(public)
        if trouble and (is_missed or is_news):
            hint = _WAY_OUT if not is_news else ""
            site.store.warn(public, reasons.in_sitemap(trouble.reason), trouble.detail or hint)
        for child in (each.url for each in listed if each.is_sitemap and each.url not in seen):
            if depth >= DEEPEST_INDEX or len(seen) >= MOST_SITEMAPS:
                site.store.warn(url, _TOO_MANY)
                break
            seen.add(child)
            waiting.append((child, max(depth, 0) + 1))
        yield url, [site.fetcher.secrets.redactor.mask_url(each.url) for each in listed if not each.is_sitemap]
    state.sitemaps = sorted(relied_on)


async def _read(site: CrawlContext, url: str) -> tuple[list[SitemapEntry], bool]:
    response = await site.source.follow(Request(url), LARGEST, admit=site.gate.refuse_actions)
    check_status(response)
    data = response.body.read()
    return await asyncio.to_thread(lambda: (list(read_sitemap(data, response.url)), is_whole(data)))


def enqueue_prefixes(site: CrawlContext, intake: Scheduler) -> None:
    paths = [quote(prefix, safe="/#!$&'()*+,:;=@") for prefix in site.options.scope_prefix]
    starts = [origin + path for origin in _origins(site) for path in paths]
    seeds = {spelling(urls.crawl_key(seed)) for seed in site.seeds}
    starts = [_as_linked(site, start) for start in starts if spelling(urls.crawl_key(start)) not in seeds]
    intake.enqueue(_keyed(starts), 0, "")


async def enqueue_sitemaps(site: CrawlContext, intake: Scheduler) -> None:
    async for sitemap, pages in sitemap_pages(site, _origins(site)):
        with site.store.database.transaction():
            intake.enqueue(_keyed(pages), 1, sitemap)


def _origins(site: CrawlContext) -> list[str]:
    moved = {seed: twin for twin, seed in site.twins.items()}
    return list(dict.fromkeys(moved.get(origin, origin) for origin in map(urls.origin, site.seeds)))


def _as_linked(site: CrawlContext, start: str) -> str:
    """Many servers know a folder only with its closing slash."""
    known = (url for url in (start, f"{start}/") if site.store.frontier.state(urls.crawl_key(url)))
    return next(known, start)


def _keyed(addresses: list[str]) -> dict[str, str]:
    keyed: dict[str, str] = {}
    for url in addresses:
        keyed.setdefault(urls.crawl_key(url), url)
    return keyed
