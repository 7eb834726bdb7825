"""Responses for the whole crawl: fetched, recorded in the store, and shared where that is safe."""

import asyncio
import math
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kage_py import reasons, urls
from kage_py.errors import Failed, KageError, TooLarge, Unavailable, UrlError
from kage_py.net.client import RawResponse
from kage_py.net.fetcher import Fetcher
from kage_py.policy import http_cache
from kage_py.policy.http_cache import is_ordinary, seconds_fresh, variant
from kage_py.policy.scope import Scope
from kage_py.records import Headers, Priority, Request, Response
from kage_py.records.http import DOCUMENT_LIMIT
from kage_py.records.http import referer as referer
from kage_py.store.exchanges import Earlier
from kage_py.store.store import Store

MOST_REDIRECTS = 20
_HASHED_ON_THREAD = 2**20
_FAILURE_SECONDS = 20.0  # long enough to spare the next pages the wait, short enough to outlive an outage
_FAILURES = _GUESTS_ANSWERS = 1000
_CONDITIONS = ("if-none-match", "if-modified-since")
_PARTIAL = ("range", "if-range", *_CONDITIONS)
_Got = tuple[Response | UrlError, int]  # with the limit that it was fetched under


class NoContent(Unavailable):
    """The server says so by its status."""


def check_status(response: Response) -> None:
    """Raise unless the response has content."""
    if response.status >= 500 or response.status in (408, 429):
        raise Failed(reasons.http(response.status))
    if response.status == 404 and response.url.startswith("ftp"):
        raise NoContent(reasons.NOT_FOUND)
    if not response.ok or response.status in (204, 205):
        raise NoContent(reasons.http(response.status))


def redirect_target(response: Response, requested: str) -> str | None:
    if not response.location:
        return None
    target = urls.absolute(response.location, requested)
    if not target or not urls.is_web(target):
        raise Unavailable(reasons.NOT_WEB)
    _, mark, fragment = requested.partition("#")
    return target if "#" in target else target + mark + fragment


class Audience(NamedTuple):
    """How a request to the site differs from those of its own pages. Answers are shared only between equals."""

    withheld: tuple[str, ...] = ()
    is_strangers: bool = False  # the pages may also have cookies that scripts set, which we do not know of


_OWN = Audience()
_Key = tuple[str, Audience]


class CachingClient:
    def __init__(self, fetcher: Fetcher, store: Store, scope: Scope, trusts_cache: bool) -> None:
        self._trusts_cache = trusts_cache
        self._fetcher = fetcher
        self._store = store
        self._scope = scope
        self._downloads: dict[_Key, asyncio.Task[_Got]] = {}
        self._failures: dict[_Key, tuple[float, _Got]] = {}
        self._for_guests: dict[_Key, Response] = {}  # the store shares only what the site's own pages got
        self.offline = False  # only what this crawl already has

    async def close(self) -> None:
        for download in self._downloads.values():
            download.cancel()
        await asyncio.gather(*self._downloads.values(), return_exceptions=True)

    def standing(self, request: Request) -> Audience:
        logins = self._fetcher.logins
        return Audience(logins.withheld(request), logins.trusts(request.url) and logins.is_strangers(request))

    async def get(
        self, request: Request, limit: int, *, lane: Priority = Priority.AWAITED, share: bool = False
    ) -> Response:
        """One hop, from the network. If the server says that an earlier answer still holds, that is returned."""
        is_guests = self.standing(request) != _OWN
        request = replace(request, url=urls.without_fragment(request.url))
        response = await self._get(request, limit, lane, share and not is_guests)
        return replace(response, cookie_domains=self._fetcher.logins.cookie_domains, is_guests=is_guests)

    async def _get(self, request: Request, limit: int, lane: Priority, share: bool) -> Response:
        if self._trusts_cache and (cached := self._cached(request, limit, share)):
            return cached
        if not (earlier := self._earlier(request, limit)):
            return await self._record(request, await self._fetch(request, limit, lane), share)
        condition = http_cache.condition(earlier.response.headers)
        answer = await self._fetch(replace(request, headers=request.headers.plus(condition)), limit, lane)
        if answer.status == 304:
            answer.body.close()
            if headers := http_cache.confirmed(earlier.response.headers, answer.headers):
                self._store.exchanges.confirm(earlier, self._store.crawl, share and _is_static(earlier.response))
                return replace(earlier.response, headers=headers)
            answer = await self._fetch(request, limit, lane)
        answer.sent = answer.sent.without(*_CONDITIONS)
        return await self._record(request, answer, share)

    def _cached(self, request: Request, limit: int, share: bool) -> Response | None:
        earlier = self._may_revalidate(request) and self._store.exchanges.earlier(request.url, unasked=True)
        if not earlier or (0 < limit < earlier.response.body.size and not earlier.response.is_html):
            return None
        self._store.exchanges.confirm(earlier, self._store.crawl, share and _is_static(earlier.response))
        return earlier.response

    def _may_revalidate(self, request: Request) -> bool:
        """The store keeps no credentials, so it cannot tell one login's answer from another's."""
        is_anyones = not self._fetcher.is_logged_in and not self._fetcher.logins.withheld(request)
        return request.method == "GET" and request.decode and is_anyones

    def _earlier(self, request: Request, limit: int) -> Earlier | None:
        is_update = self._store.crawl > 1 and self._may_revalidate(request)
        earlier = self._store.exchanges.earlier(request.url) if is_update else None
        if not earlier or (limit and earlier.response.body.size > limit):
            return None
        is_same = http_cache.asks_the_same(earlier.sent, self._fetcher.headers_for(request), earlier.response.headers)
        return earlier if is_same else None

    async def _fetch(self, request: Request, limit: int, lane: Priority) -> RawResponse:
        answer = await self._fetcher.fetch(request, limit, lane=lane, persist=self._scope.is_first_party(request.url))
        if answer.status == 206 and not request.headers.get("range") and not _spans_all(answer.headers):
            answer.body.close()
            raise Failed("only a part was sent", answer.headers.get("content-range"))
        return answer

    async def _record(self, request: Request, answer: RawResponse, share: bool) -> Response:
        with answer.body:
            put = self._store.bodies.put_stream
            body = await asyncio.to_thread(put, answer.body) if answer.size > _HASHED_ON_THREAD else put(answer.body)
        response = Response(request.url, answer.status, answer.headers, body, answer.phrase)
        sent = replace(request, headers=answer.sent, body=request.body and self._hidden(request.body))
        revalidates = self._may_revalidate(request) and http_cache.can_revalidate(answer.sent, response)
        shared = share and _is_static(response)
        self._store.exchanges.add(sent, answer.status_line, response, self._store.crawl, shared, revalidates)
        return response

    def _hidden(self, body: bytes) -> bytes:
        return self._fetcher.secrets.redactor.hide(body.decode(errors="surrogateescape")).encode(
            errors="surrogateescape"
        )

    async def get_static(self, request: Request, limit: int, *, lane: Priority = Priority.AWAITED) -> Response:
        """One hop, fetched once a crawl. The download goes on if the caller stops waiting."""
        url = urls.without_fragment(request.url)
        key = url, self.standing(request)
        if response := (
            self._store.exchanges.shared(url, self._store.crawl) if key[1] == _OWN else self._for_guests.get(key)
        ):
            return response
        if self.offline:
            raise NotFetched
        expires, got = self._failures.get(key, (0.0, None))
        if got is None or expires < time.monotonic():
            if key not in self._downloads:
                whole = Request(url, headers=request.headers.without(*_PARTIAL), context=request.context)
                self._downloads[key] = asyncio.create_task(self._download(key, whole, limit, lane))
            got = await asyncio.shield(self._downloads[key])
        outcome, its_limit = got
        if (
            isinstance(outcome, TooLarge)
            and outcome.reason == reasons.TOO_LARGE
            and 0 < its_limit < (limit or math.inf)
        ):
            self._failures.pop(key, None)
            return await self.get_static(request, limit, lane=lane)
        if isinstance(outcome, UrlError):
            raise type(outcome)(outcome.reason, outcome.detail)
        return outcome

    async def follow(self, request: Request, limit: int, *, admit: Callable[[str], None] | None = None) -> Response:
        """A static resource, through its redirects. `admit` raises for a hop that may not be requested."""
        for _ in range(MOST_REDIRECTS + 1):
            if admit:
                admit(request.url)
            response = await self.get_static(request, limit)
            if not (target := redirect_target(response, request.url)):
                return response
            request = request.redirected(target)
        raise Unavailable(reasons.TOO_MANY_REDIRECTS)

    async def _download(self, key: _Key, request: Request, limit: int, lane: Priority) -> _Got:
        outcome: Response | UrlError
        try:
            outcome = await self.get(request, limit, lane=lane, share=True)
        except UrlError as error:
            outcome = error.with_traceback(None)
        finally:
            del self._downloads[key]
        if isinstance(outcome, UrlError) or outcome.status >= 500:
            if len(self._failures) >= _FAILURES:
                self._failures.clear()
            seconds = math.inf if isinstance(outcome, TooLarge) else _FAILURE_SECONDS
            self._failures[key] = (time.monotonic() + seconds, (outcome, limit))
        elif key[1] != _OWN and _is_static(outcome):
            if len(self._for_guests) >= _GUESTS_ANSWERS:
                self._for_guests.clear()
            self._for_guests[key] = replace(outcome, headers=outcome.headers.without("set-cookie"))
        return outcome, limit


class NotFetched(KageError):
    """The source is offline, and does not have it."""


def is_live_script(response: Response) -> bool:
    """JSONP is data in the guise of a script."""
    return (
        "?" in response.url
        and "script" in response.headers.mime
        and "no-store" in response.headers.get("cache-control")
    )


def _spans_all(headers: Headers) -> bool:
    span = re.fullmatch(r"bytes 0-(\d{1,18})/(\d{1,18})", headers.get("content-range"))
    return span is not None and int(span[1]) + 1 == int(span[2])


def _is_static(response: Response) -> bool:
    if response.location:
        return not response.headers.get("set-cookie")  # replayed without its cookie, it would loop
    return (response.ok and not is_live_script(response)) or response.status in (404, 410)


REMEMBERED = 4096  # heads only: the bodies are in the store


class _Kept(NamedTuple):
    response: Response
    variant: tuple[str, ...]
    standing: Audience
    expires: float


class DataCache:
    def __init__(self, source: CachingClient, fetcher: Fetcher, learn_from: Callable[[Path], Awaitable[None]]) -> None:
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
