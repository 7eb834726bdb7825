"""The ways into a site besides its seeds: the folders of --scope-prefix, and the pages of its sitemaps."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple
from urllib.parse import quote

from kage_py import reasons, urls
from kage_py.concurrency import in_parallel
from kage_py.crawl.scheduler import Scheduler
from kage_py.download.filter import SiteFiles
from kage_py.download.redirects import NoContent, check_status
from kage_py.errors import Unavailable, UrlError
from kage_py.options import Options
from kage_py.policy.robots import LARGEST, SitemapEntry, is_whole, read_sitemap
from kage_py.reasons import Cause
from kage_py.store.store import Store

DEEPEST_INDEX = 4
MOST_SITEMAPS = 5000
_AT_ONCE = 4  # each may be 50 MB
_TOO_MANY = reasons.in_sitemap("too many, or nested too deep")
_SPOILED = "cut short, or not a sitemap"
_ADVICE = "nothing is pruned until it is back, or you give --prune"

_Reading = tuple[list[SitemapEntry], UrlError | None]  # what a sitemap lists, and what is wrong with it


class _Source(Enum):
    GUESS = auto()  # /sitemap.xml
    ROBOTS = auto()
    INDEX = auto()


class _Sitemap(NamedTuple):
    url: str
    source: _Source
    depth: int = 0


class Starts:
    def __init__(
        self,
        seeds: Sequence[str],
        scheduler: Scheduler,
        site_files: SiteFiles,
        mask_url: Callable[[str], str],
        store: Store,
        options: Options,
    ) -> None:
        self._seeds = seeds
        self._scheduler = scheduler
        self._site_files = site_files
        self._mask_url = mask_url
        self._store = store
        self._options = options

    def add_prefixes(self) -> None:
        paths = [quote(prefix, safe="/#!$&'()*+,:;=@") for prefix in self._options.scope_prefix]
        starts = [origin + path for origin in self._origins() for path in paths]
        seeds = {urls.spelling(urls.crawl_key(seed)) for seed in self._seeds}
        new = [self._as_linked(start) for start in starts if urls.spelling(urls.crawl_key(start)) not in seeds]
        self._scheduler.add_starts(new, 0, "")

    async def add_sitemaps(self) -> None:
        waiting, seen = await self._first_sitemaps()
        expected = set(() if self._options.prune or self._options.force else self._store.state.sitemaps)
        relied_on: set[str] = set()  # what the next crawl will expect
        async for sitemap, (listed, trouble) in self._read_in_order(waiting):
            public = urls.without_secrets(sitemap.url)
            # /sitemap.xml has moved if robots.txt has come to name another, and that one was sound.
            has_moved = sitemap.source is _Source.GUESS and urls.origin(public) in map(
                urls.origin, relied_on - expected
            )
            is_missed = trouble is not None and public in expected and Cause.GONE not in trouble.cause and not has_moved
            if sitemap.source is not _Source.INDEX and (is_missed or not trouble):
                relied_on.add(public)
            if trouble and ((is_news := _is_news(sitemap, trouble)) or is_missed):
                detail = trouble.detail or ("" if is_news else _ADVICE)
                self._store.warn(public, reasons.in_sitemap(trouble.reason), detail)
            for child in (each.url for each in listed if each.is_sitemap and each.url not in seen):
                if sitemap.depth >= DEEPEST_INDEX or len(seen) >= MOST_SITEMAPS:
                    self._store.warn(sitemap.url, _TOO_MANY)
                    break
                seen.add(child)
                waiting.append(_Sitemap(child, _Source.INDEX, sitemap.depth + 1))
            pages = [self._mask_url(each.url) for each in listed if not each.is_sitemap]
            with self._store.database.transaction():
                self._scheduler.add_starts(pages, 1, sitemap.url)
        self._store.state.sitemaps = sorted(relied_on)
        self._store.state.has_read_sitemaps = True

    async def _first_sitemaps(self) -> tuple[deque[_Sitemap], set[str]]:
        """The sitemaps that robots.txt names, then each /sitemap.xml. Also the URLs of all that were named."""
        guesses, named = [f"{origin}/sitemap.xml" for origin in self._origins()], list[str]()
        for guess in guesses:
            with suppress(UrlError):
                declared = (urls.absolute(url, guess) for url in (await self._site_files.robots(guess)).sitemaps)
                named += (url for url in declared if url and urls.is_web(url))
        if len(named) > MOST_SITEMAPS:
            self._store.warn(named[MOST_SITEMAPS], _TOO_MANY)
        waiting = deque(_Sitemap(url, _Source.ROBOTS) for url in islice(named, MOST_SITEMAPS))
        waiting += (_Sitemap(guess, _Source.GUESS) for guess in guesses if guess not in named)
        return waiting, {*named, *guesses}

    async def _read_in_order(self, waiting: deque[_Sitemap]) -> AsyncIterator[tuple[_Sitemap, _Reading]]:
        """Several are requested at once. The caller may add to `waiting`."""
        while batch := [waiting.popleft() for _ in range(min(len(waiting), _AT_ONCE))]:
            for each in zip(batch, await in_parallel(self._read, batch, _AT_ONCE), strict=True):
                yield each

    async def _read(self, sitemap: _Sitemap) -> _Reading:
        try:
            response = await self._site_files.get(sitemap.url, LARGEST)
            check_status(response.status, response.url)
            data = response.body.read()
            listed, is_sound = await asyncio.to_thread(lambda: (list(read_sitemap(data, response.url)), is_whole(data)))
        except UrlError as error:
            return [], error
        return listed, None if is_sound else Unavailable(_SPOILED)

    def _origins(self) -> list[str]:
        moved = {seed: twin for twin, seed in self._store.state.twins.items()}
        return list(dict.fromkeys(moved.get(origin, origin) for origin in map(urls.origin, self._seeds)))

    def _as_linked(self, start: str) -> str:
        """Many servers know a folder only with its closing slash."""
        known = (url for url in (start, f"{start}/") if self._store.frontier.state(urls.crawl_key(url)))
        return next(known, start)


def _is_news(sitemap: _Sitemap, trouble: UrlError) -> bool:
    """Many hosts answer any address with a page or a 403, which is worth a warning only where a sitemap should be."""
    if trouble.reason == _SPOILED:
        return sitemap.source is _Source.INDEX
    return sitemap.source is not _Source.GUESS or not isinstance(trouble, NoContent)
