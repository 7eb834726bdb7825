"""Asks whether a URL that the crawl did not visit exists, without taking its content."""

import asyncio
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from kage_py import urls
from kage_py.concurrency import for_each
from kage_py.download.filter import ROBOTS, RequestFilter, SiteFiles
from kage_py.download.redirects import check_status, follow_redirects
from kage_py.errors import Skipped, TimedOut, TooLarge, Transient, UrlError
from kage_py.guards.unsafe_links import UnsafeLinks
from kage_py.net.client import RawResponse
from kage_py.net.fetcher import Fetcher
from kage_py.options import Options
from kage_py.policy.scope import OUTSIDE, Scope
from kage_py.reasons import Cause
from kage_py.records import Headers, Request
from kage_py.records.http import redirect_location
from kage_py.redaction.redactor import REDACTED
from kage_py.store.store import Store

_NOT_ASKED = f"{OUTSIDE}; --external checks these"
_PAUSE = 0.2
_AT_ONCE = 8
_ACCEPT = Headers([("Accept", "text/html,application/xhtml+xml,*/*;q=0.8")])
# All that other sites get of the user's options. A list of what to leave out could miss a credential.
_ANONYMOUS = ("timeout", "retries", "user_agent", "language", "resolve", "allow_private", "proxy", "cacert", "insecure")
_PACE = ("connections", "max_requests", "max_rate", "http10")


class Prober:
    def __init__(
        self,
        fetcher: Fetcher,
        filter: RequestFilter,
        site_files: SiteFiles,
        unsafe_links: UnsafeLinks,
        scope: Scope,
        spool: Path,
        options: Options,
        external: bool,
    ) -> None:
        self._fetcher = fetcher
        self._filter = filter
        self._site_files = site_files
        self._unsafe_links = unsafe_links
        self._scope = scope
        self._external = external
        self._pause = max(_PAUSE, options.crawl_delay or 0)
        # A fetcher keeps masked URLs beside its spool, and this one must not find those of the site.
        (spool := spool / "anonymous" / "spool").mkdir(parents=True)
        # It trusts no seed, so its address guard stays up even for a site on localhost.
        self._anonymous = Fetcher(Options(**{name: getattr(options, name) for name in _ANONYMOUS + _PACE}), spool)
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def aclose(self) -> None:
        await self._anonymous.close()

    async def probe(self, url: str) -> tuple[UrlError | None, str]:
        """What stood in the way, if anything, and the URL that redirects led to."""
        hops: list[str] = []

        async def send(hop: Request) -> RawResponse:
            hops.append(hop.url)
            self._unsafe_links.refuse(hop.url, is_link=len(hops) == 1)
            return await self._head_or_get(Request(hop.url, "HEAD", _ACCEPT))

        try:
            response = await follow_redirects(Request(urls.without_fragment(url)), send)
            check_status(response.status, hops[-1])
        except UrlError as error:
            return error, hops[-1]
        return None, hops[-1]

    async def _head_or_get(self, head: Request) -> RawResponse:
        """Many servers refuse HEAD, or answer it wrongly, so only GET can show that a link is broken."""
        try:
            response = await self._send(head)
            is_redirect = redirect_location(response.status, response.headers)
            if 200 <= response.status < 300 or is_redirect or response.status == 429:
                return response
        except Transient as error:
            if isinstance(error, TimedOut):
                raise
        return await self._send(replace(head, method="GET"))

    async def _send(self, request: Request) -> RawResponse:
        self._filter.apply_filters(request.url)
        response = await (self._ask_site if self._scope.has_host(request.url) else self._ask_outside)(request)
        response.body.close()
        return response

    async def _ask_site(self, request: Request) -> RawResponse:
        if (objection := self._filter.objection(request.url)) and objection.cause is not Cause.OUT_OF_SCOPE:
            raise objection
        if not await self._site_files.robots_allow(request.url):
            raise Skipped(ROBOTS)
        await self._site_files.wait_crawl_delay(request.url)
        return await self._fetcher.fetch(request, 1)

    async def _ask_outside(self, request: Request) -> RawResponse:
        if not self._external:
            raise Skipped(_NOT_ASKED)
        if REDACTED in self._fetcher.secrets.redactor.hide(request.url):
            raise Skipped("would give your login to another site")
        async with self._locks[urls.host(request.url)]:
            await self._anonymous.pause_before_page(request.url, self._pause)
            return await self._anonymous.fetch(request, 1, persist=False)


async def warn_of_broken_links(prober: Prober, store: Store) -> None:
    """--test-links: probe the links that lie outside the scope."""

    async def test(link: tuple[str, str, str]) -> None:
        key, url, referrer = link
        error, _ = await prober.probe(url)
        if error and not isinstance(error, Skipped | TooLarge):
            reason = f"untested link: {error}" if error.reason == "private address" else f"tested link: {error.reason}"
            store.warn(key, reason, f"from {referrer}")

    if not store.state.was_out_of_budget:  # else the run that finishes the crawl will ask
        await for_each(test, store.frontier.out_of_scope(), _AT_ONCE)
