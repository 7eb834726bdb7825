"""The responses of a crawl: fetched, recorded in the store, and shared between pages where that is safe."""

import asyncio
import math
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache

from kage_py import urls
from kage_py.concurrency import cancel_all
from kage_py.errors import Failed, KageError, TooLarge, UrlError
from kage_py.net.client import RawResponse
from kage_py.net.fetcher import Fetcher
from kage_py.policy import http_cache
from kage_py.policy.scope import Scope
from kage_py.reasons import Cause
from kage_py.records import Headers, Priority, Request, Response
from kage_py.records.http import DOCUMENT_LIMIT
from kage_py.store.exchanges import Earlier
from kage_py.store.store import Store

_HASHED_ON_THREAD = 2**20
_FAILURE_SECONDS = 20.0  # long enough to spare the next pages the wait, short enough to outlive an outage
_MOST_REMEMBERED = 1000
_MOST_DATA_ANSWERS = 4096  # heads only: the bodies are in the store
_CONDITIONS = ("if-none-match", "if-modified-since")
_PARTIAL = ("range", "if-range", *_CONDITIONS)


class NotCached(KageError):
    """Only cached responses are wanted, and this is not one."""


class Audience(NamedTuple):
    """How a request to the site differs from those of its own pages. Responses are shared only between equals."""

    withheld: tuple[str, ...] = ()
    is_stranger: bool = False  # another site's frame asks; our pages may also have cookies that scripts set


class _Download(NamedTuple):
    outcome: Response | UrlError
    limit: int


_OWN = Audience()
_Key = tuple[str, Audience]


class CachingClient:
    """Makes single hops. Redirects and rules are for its callers."""

    def __init__(self, fetcher: Fetcher, store: Store, scope: Scope, trusts_cache: bool) -> None:
        self._fetcher = fetcher
        self._store = store
        self._scope = scope
        self._trusts_cache = trusts_cache
        self._is_offline = False
        self._downloads: dict[_Key, asyncio.Task[_Download]] = {}
        self._failures = LRUCache[_Key, tuple[float, _Download]](_MOST_REMEMBERED)  # with the time that each expires
        self._for_strangers = LRUCache[_Key, Response](_MOST_REMEMBERED)  # the store has only what our pages got

    async def close(self) -> None:
        await cancel_all(self._downloads.values())

    @contextmanager
    def offline(self) -> Iterator[None]:
        """Meanwhile `get_static` raises NotCached for what this crawl has not fetched."""
        self._is_offline = True
        try:
            yield
        finally:
            self._is_offline = False

    def begin_second_pass(self) -> None:
        """What has failed is asked for once more."""
        self._failures.clear()
        self._fetcher.begin_second_pass()

    def audience(self, request: Request) -> Audience:
        logins = self._fetcher.logins
        return Audience(logins.withheld(request), logins.trusts(request.url) and logins.is_strangers(request))

    async def get(
        self, request: Request, limit: int, *, priority: Priority = Priority.AWAITED, share: bool = False
    ) -> Response:
        """Asks the server. If it says that an earlier response still holds, that is returned."""
        is_for_other_audience = self.audience(request) != _OWN
        request = replace(request, url=urls.without_fragment(request.url))
        response = await self._get(request, limit, priority, share and not is_for_other_audience)
        return replace(
            response, cookie_domains=self._fetcher.logins.cookie_domains, is_for_other_audience=is_for_other_audience
        )

    async def get_static(self, request: Request, limit: int, *, priority: Priority = Priority.AWAITED) -> Response:
        """Asks the server once a crawl. The download goes on if the caller stops waiting."""
        url, audience = key = urls.without_fragment(request.url), self.audience(request)
        exchanges = self._store.exchanges
        if response := exchanges.shared(url, self._store.crawl) if audience == _OWN else self._for_strangers.get(key):
            return response
        if self._is_offline:
            raise NotCached
        expires, download = self._failures.get(key, (0.0, None))
        if download is None or expires < time.monotonic():
            if key not in self._downloads:
                whole = Request(url, headers=request.headers.without(*_PARTIAL), context=request.context)
                self._downloads[key] = asyncio.create_task(self._download(key, whole, limit, priority))
            download = await asyncio.shield(self._downloads[key])
        if not isinstance(outcome := download.outcome, UrlError):
            return outcome
        if outcome.cause is Cause.TOO_LARGE and 0 < download.limit < (limit or math.inf):
            self._failures.pop(key, None)
            return await self.get_static(request, limit, priority=priority)
        raise type(outcome)(outcome.reason, outcome.detail)

    async def _download(self, key: _Key, request: Request, limit: int, priority: Priority) -> _Download:
        outcome: Response | UrlError
        try:
            outcome = await self.get(request, limit, priority=priority, share=True)
        except UrlError as error:
            outcome = error.with_traceback(None)
        finally:
            del self._downloads[key]
        if isinstance(outcome, UrlError) or outcome.status >= 500:
            seconds = math.inf if isinstance(outcome, TooLarge) else _FAILURE_SECONDS
            self._failures[key] = (time.monotonic() + seconds, _Download(outcome, limit))
        elif key[1] != _OWN and _is_static(outcome):
            self._for_strangers[key] = replace(outcome, headers=outcome.headers.without("set-cookie"))
        return _Download(outcome, limit)

    async def _get(self, request: Request, limit: int, priority: Priority, share: bool) -> Response:
        if self._trusts_cache and (earlier := self._usable_unasked(request, limit)):
            return self._reuse(earlier, share)
        if not (earlier := self._worth_revalidating(request, limit)):
            return await self._record(request, await self._fetch(request, limit, priority), share)
        condition = http_cache.condition(earlier.response.headers)
        raw = await self._fetch(replace(request, headers=request.headers.plus(condition)), limit, priority)
        if raw.status == 304:
            raw.body.close()
            if headers := http_cache.confirmed(earlier.response.headers, raw.headers):
                return replace(self._reuse(earlier, share), headers=headers)
            raw = await self._fetch(request, limit, priority)
        raw.sent = raw.sent.without(*_CONDITIONS)
        return await self._record(request, raw, share)

    def _reuse(self, earlier: Earlier, share: bool) -> Response:
        self._store.exchanges.confirm(earlier, self._store.crawl, share and _is_static(earlier.response))
        return earlier.response

    def _may_reuse(self, request: Request) -> bool:
        """The store keeps no credentials, so it cannot tell one login's response from another's."""
        is_anyones = not self._fetcher.is_logged_in and not self._fetcher.logins.withheld(request)
        return request.method == "GET" and request.decode and is_anyones

    def _usable_unasked(self, request: Request, limit: int) -> Earlier | None:
        earlier = self._store.exchanges.earlier(request.url, unasked=True) if self._may_reuse(request) else None
        is_too_large = earlier and 0 < limit < earlier.response.body.size and not earlier.response.is_html
        return None if is_too_large else earlier

    def _worth_revalidating(self, request: Request, limit: int) -> Earlier | None:
        is_update = self._store.crawl > 1 and self._may_reuse(request)
        earlier = self._store.exchanges.earlier(request.url) if is_update else None
        if not earlier or (limit and earlier.response.body.size > limit):
            return None
        is_same = http_cache.asks_the_same(earlier.sent, self._fetcher.headers_for(request), earlier.response.headers)
        return earlier if is_same else None

    async def _fetch(self, request: Request, limit: int, priority: Priority) -> RawResponse:
        persist = self._scope.is_first_party(request.url)
        raw = await self._fetcher.fetch(request, limit, lane=priority, persist=persist)
        if raw.status == 206 and not request.headers.get("range") and not is_whole_range(raw.headers):
            raw.body.close()
            raise Failed("only a part was sent", raw.headers.get("content-range"))
        return raw

    async def _record(self, request: Request, raw: RawResponse, share: bool) -> Response:
        with raw.body:
            put = self._store.bodies.put_stream
            body = await asyncio.to_thread(put, raw.body) if raw.size > _HASHED_ON_THREAD else put(raw.body)
        response = Response(request.url, raw.status, raw.headers, body, raw.phrase)
        sent = replace(request, headers=raw.sent, body=request.body and self._redacted(request.body))
        revalidates = self._may_reuse(request) and http_cache.can_revalidate(raw.sent, response)
        shared = share and _is_static(response)
        self._store.exchanges.add(sent, raw.status_line, response, self._store.crawl, shared, revalidates)
        return response

    def _redacted(self, body: bytes) -> bytes:
        text = self._fetcher.secrets.redactor.hide(body.decode(errors="surrogateescape"))
        return text.encode(errors="surrogateescape")


class _FreshData(NamedTuple):
    response: Response
    variant: tuple[str, ...]
    audience: Audience
    expires: float


class DataCache:
    """Shares responses to fetch() and XHR between pages, where a browser's HTTP cache would."""

    def __init__(self, client: CachingClient, fetcher: Fetcher, learn_from: Callable[[Path], Awaitable[None]]) -> None:
        """`learn_from` is given each new body, which may hand a member a token."""
        self._client = client
        self._fetcher = fetcher
        self._learn_from = learn_from
        self._fresh = LRUCache[str, _FreshData](_MOST_DATA_ANSWERS)

    async def get(self, request: Request, *, is_repeat: bool) -> Response:
        """A page that repeats a request is waiting for a change, so it always asks the server."""
        url, sent = urls.without_fragment(request.url), self._fetcher.headers_for(request)
        is_shareable = request.method == "GET" and http_cache.is_ordinary(sent) and not is_repeat
        audience = self._client.audience(request)
        fresh = self._fresh.pop(url, None)  # whatever else is asked of this URL may change its response
        if (
            is_shareable
            and fresh
            and fresh.expires > time.time()
            and fresh.audience == audience
            and fresh.variant == http_cache.variant(sent, fresh.response.headers)
        ):
            self._fresh[url] = fresh
            return fresh.response
        response = await self._client.get(request, DOCUMENT_LIMIT)
        await self._learn_from(response.body.path)
        seconds = http_cache.seconds_fresh(response.status, response.headers, time.time())
        if is_shareable and seconds > 0:
            replay = replace(response, headers=response.headers.without("set-cookie"))
            variant = http_cache.variant(sent, response.headers)
            self._fresh[url] = _FreshData(replay, variant, audience, time.time() + seconds)
        return response


def is_jsonp(response: Response) -> bool:
    """Such a script is really data, and may differ each time."""
    is_uncached = "no-store" in response.headers.get("cache-control")
    return "?" in response.url and "script" in response.headers.mime and is_uncached


def is_whole_range(headers: Headers) -> bool:
    """Some servers send a range unasked, which is the file only if it runs from end to end."""
    span = re.fullmatch(r"bytes 0-(\d{1,19})/(\d{1,19})", headers.get("content-range"))
    return span is not None and int(span[1]) + 1 == int(span[2])


def _is_static(response: Response) -> bool:
    if response.location:
        return not response.headers.get("set-cookie")  # replayed without its cookie, it would loop
    return (response.ok and not is_jsonp(response)) or response.status in (404, 410)
