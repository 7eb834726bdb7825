"""Shares answers to fetch() and XHR between pages, where a browser's HTTP cache would."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kage_py import urls
from kage_py.crawl.source import Source, Standing
from kage_py.net.fetcher import Fetcher
from kage_py.policy.freshness import is_ordinary, seconds_fresh, variant
from kage_py.records import Request, Response
from kage_py.records.http import DOCUMENT_LIMIT

REMEMBERED = 4096  # heads only: the bodies are in the store


class _Kept(NamedTuple):
    response: Response
    variant: tuple[str, ...]
    standing: Standing
    expires: float


class DataCache:
    def __init__(self, source: Source, fetcher: Fetcher, learn_from: Callable[[Path], Awaitable[None]]) -> None:
        self._learn_from = learn_from  # told each body, which may hand a member a token
        self._source = source
        self._fetcher = fetcher
        self._kept: dict[str, _Kept] = {}  # least recently used first

    async def get(self, request: Request, asked: set[str]) -> Response:
        """`asked` holds the URLs that this page has requested. A page that asks again is waiting for a change."""
        url, sent = urls.without_fragment(request.url), self._fetcher.headers_for(request)
        is_shareable = request.method == "GET" and is_ordinary(sent) and url not in asked
        standing = self._source.standing(request)
        asked.add(url)
        kept = self._kept.pop(url, None)  # whatever else is asked of this URL may change its answer
        if (
            is_shareable
            and kept
            and kept.expires > time.time()
            and kept.standing == standing
            and kept.variant == variant(sent, kept.response.headers)
        ):
            self._keep(url, kept)
            return kept.response
        response = await self._source.get(request, DOCUMENT_LIMIT)
        await self._learn_from(response.body.path)
        seconds = seconds_fresh(response.status, response.headers, time.time())
        if is_shareable and seconds > 0:
            replay = replace(response, headers=response.headers.without("set-cookie"))
            self._keep(url, _Kept(replay, variant(sent, response.headers), standing, time.time() + seconds))
        return response

    def _keep(self, url: str, kept: _Kept) -> None:
        self._kept[url] = kept
        if len(self._kept) > REMEMBERED:
            del self._kept[next(iter(self._kept))]
