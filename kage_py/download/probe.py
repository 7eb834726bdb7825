"""Asks whether a URL that the crawl did not visit exists, without taking its content."""

import asyncio
from collections import defaultdict
from contextlib import aclosing
from pathlib import Path

from kage_py import reasons, urls
from kage_py.concurrency import for_each
from kage_py.crawl.context import CrawlContext
from kage_py.download.cache import MOST_REDIRECTS, check_status, redirect_target
from kage_py.download.filter import ROBOTS
from kage_py.errors import Skipped, TimedOut, TooLarge, Transient, Unavailable, UrlError
from kage_py.net.client import RawResponse
from kage_py.net.fetcher import Fetcher
from kage_py.options import Options
from kage_py.policy.scope import OUTSIDE
from kage_py.reasons import Cause
from kage_py.records import Body, Headers, Request, Response
from kage_py.redaction.redactor import REDACTED

_NOT_ASKED = f"{OUTSIDE}; --external checks these"
_PAUSE = 0.2
_ACCEPT = Headers([("Accept", "text/html,application/xhtml+xml,*/*;q=0.8")])
# All that other sites get of the user's options. A list of what to leave out could miss a credential.
_ANONYMOUS = ("timeout", "retries", "user_agent", "language", "resolve", "allow_private", "proxy", "cacert", "insecure")
_PACE = ("connections", "max_requests", "max_rate", "http10")


class Prober:
    def __init__(self, site: CrawlContext, external: bool) -> None:
        self._site = site
        self._external = external
        # It trusts no seed, so its address guard stays up even for a site on localhost.
        anonymous = Options(**{name: getattr(site.options, name) for name in _ANONYMOUS + _PACE})
        spool = site.store.spool / "stranger" / "spool"  # beside the site's own lie the secrets of its URLs
        spool.mkdir(parents=True)
        self._stranger = Fetcher(anonymous, spool)
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def aclose(self) -> None:
        await self._stranger.close()

    async def probe(self, url: str) -> tuple[UrlError | None, str]:
        """What stood in the way, if anything, and the URL that redirects led to."""
        url = urls.without_fragment(url)
        try:
            for hops in range(MOST_REDIRECTS + 1):
                self._site.gate.refuse_actions(url, is_link=not hops)
                response = await self._ask(url)
                if not (target := redirect_target(response, url)):
                    check_status(response)
                    return None, url
                url = target
            raise Unavailable(reasons.TOO_MANY_REDIRECTS)
        except UrlError as error:
            return error, url

    async def _ask(self, url: str) -> Response:
        """Many servers refuse HEAD, or answer it wrongly, so only GET can condemn a link."""
        try:
            response = await self._send("HEAD", url)
            if response.ok or response.location or response.status == 429:
                return response
        except Transient as error:
            if isinstance(error, TimedOut):
                raise
        return await self._send("GET", url)

    async def _send(self, method: str, url: str) -> Response:
        site, request = self._site, Request(url, method, _ACCEPT)
        site.gate.apply_filters(url)
        if site.scope.has_host(url):
            await self._admit_own(url)
            return _head(url, await site.fetcher.fetch(request, 1))
        if not self._external:
            raise Skipped(_NOT_ASKED)
        if REDACTED in site.fetcher.secrets.redactor.hide(url):
            raise Skipped("would give your login to another site")
        async with self._turns[urls.host(url)]:
            await self._stranger.pause_before_page(url, max(_PAUSE, site.options.crawl_delay or 0))
            return _head(url, await self._stranger.fetch(request, 1, persist=False))

    async def _admit_own(self, url: str) -> None:
        gate = self._site.gate
        if (objection := gate.objection(url)) and objection.cause is not Cause.OUT_OF_SCOPE:
            raise objection
        if not self._site.options.no_robots and not (await gate.robots(url)).allows(url):
            raise Skipped(ROBOTS)
        await gate.pause(url)


def _head(url: str, answer: RawResponse) -> Response:
    answer.body.close()
    return Response(url, answer.status, answer.headers, Body("", 0, Path()))


_AT_ONCE = 8
_PRIVATE = "private address"


async def try_unfollowed(site: CrawlContext) -> None:
    async def ask(link: tuple[str, str, str]) -> None:
        key, url, referrer = link
        error, _ = await prober.probe(url)
        if error and not isinstance(error, Skipped | TooLarge):
            is_barred = error.reason == _PRIVATE
            reason = f"untested link: {error}" if is_barred else f"tested link: {error.reason}"
            site.store.warn(key, reason, f"from {referrer}")

    if site.store.state.was_out_of_budget:
        return  # the run that finishes the crawl will ask
    links = site.store.frontier.out_of_scope()
    async with aclosing(Prober(site, external=True)) as prober:
        await for_each(ask, links, _AT_ONCE)
