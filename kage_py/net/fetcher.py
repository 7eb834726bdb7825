"""Every request of a run goes through here, so retries, limits, cookies and the address guard exist once."""

import logging
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, retry_if_result, wait_random_exponential

from kage_py import urls
from kage_py.errors import NoTls, TimedOut, TooSlow, Transient, UnknownHost, UrlError
from kage_py.net.addresses import Resolver
from kage_py.net.client import HttpClient, RawResponse
from kage_py.net.connections import Connector, Route, UnknownIssuer
from kage_py.net.ftp import FTP_CONNECTIONS, FtpClient
from kage_py.net.logins import Logins
from kage_py.net.politeness import HostLimiter, Throttle
from kage_py.options import Options
from kage_py.records import Headers, Priority, Request
from kage_py.records.http import RequestContext, SameSite
from kage_py.redaction.tracker import SecretTracker

if TYPE_CHECKING:
    from kage_py.net.certificates import ChainVerifier

log = logging.getLogger(__name__)
T = TypeVar("T")

# Many sites serve only browsers. The last word identifies kage.
USER_AGENT = (
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0 Safari/537.36 kage"
)
_RETRY_STATUSES = (408, 429, 500, 502, 503, 504)
_THROTTLED_RETRIES = 8  # a 429 only asks us to wait, so it gets more tries than --retries
_HANDSHAKE_SECONDS = 5.0
_HOSTS_PER_SWEEP = 1000


class Fetcher:
    def __init__(self, options: Options, spool: Path, on_login: Callable[[], None] | None = None) -> None:
        """`on_login` is called whenever a request shows that a --page-script may have logged in."""
        self.secrets = SecretTracker(spool.parent / "disguises")
        self.logins = Logins(options, self.secrets, on_login)
        self.connector = Connector(options, spool)
        self.addresses = Resolver(options.resolve, options.allow_private, options.proxy)
        self.user_agent = options.user_agent or USER_AGENT
        self.throttle = Throttle(options)
        self._options = options
        given = (each.value for each in options.header if each.name.lower() == "user-agent")
        self._hints = _client_hints(next(given, self.user_agent))
        self._client = HttpClient(self.connector, spool)
        self._ftp = FtpClient(self.connector, self._client, spool)
        self._hosts: dict[str, HostLimiter] = {}
        if options.proxy and (login := options.proxy.login):
            self.secrets.add_password(login.user, login.password, login.basic)

    async def close(self) -> None:
        await self._ftp.close()
        await self._client.close()

    @property
    def is_logged_in(self) -> bool:
        """Whether the user gave us credentials of any kind."""
        return self.logins.is_logged_in

    async def speaks_tls(self, url: str) -> bool:
        """False only if nothing at `url` speaks TLS; a bad certificate raises."""
        try:
            route = await self.addresses.route(url)
            seconds = min(self._options.timeout, _HANDSHAKE_SECONDS)
            await self._with_trust(url, route, partial(self._client.handshake, url, route, seconds))
        except (NoTls, UnknownHost):
            return False
        return True

    def host(self, url: str) -> HostLimiter:
        name, most = urls.host(url), self._options.connections
        if url.startswith("ftp:"):
            name, most = urls.origin(url), min(most, FTP_CONNECTIONS)
        if name not in self._hosts:
            if len(self._hosts) % _HOSTS_PER_SWEEP == 0:  # an LRU cache could drop a limiter that is in use
                self._hosts = {each: host for each, host in self._hosts.items() if not host.is_idle}
            self._hosts[name] = HostLimiter(name, most)
        return self._hosts[name]

    async def pause_before_page(self, url: str, delay: float) -> None:
        await self.host(url).pages.wait(delay)

    async def fetch(
        self, request: Request, limit: int, *, lane: Priority = Priority.AWAITED, persist: bool = True
    ) -> RawResponse:
        """Send one request, without following redirects, and retry it if that is safe.

        `limit` caps the size of the body, and 0 is no cap. Without `persist`, as for a third party, there is only one
        retry and little waiting.
        """
        retries = self._options.retries if request.is_safe else 0

        def give_up(state: RetryCallState) -> bool:
            assert state.outcome
            if not state.outcome.failed and state.outcome.result().status == 429 and persist:
                return state.attempt_number > (_THROTTLED_RETRIES if self._options.retries else 0)
            # Timeouts are slow, so they are retried for only twice --timeout in all.
            stalled = state.outcome.failed and (state.seconds_since_start or 0) >= 2 * self._options.timeout
            return stalled or state.attempt_number > (retries if persist else min(retries, 1))

        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Transient) | retry_if_result(lambda a: a.status in _RETRY_STATUSES),
            stop=give_up,
            wait=wait_random_exponential(multiplier=0.5, min=0.2, max=8),
            before_sleep=_discard_response,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        response: RawResponse = await retrying(self._attempt, request, limit, lane, persist)
        return response

    async def _attempt(self, request: Request, limit: int, lane: Priority, persist: bool) -> RawResponse:
        request = replace(request, url=self.secrets.redactor.unmask_url(request.url))
        route = await self.addresses.route(request.url)
        host = self.host(request.url)
        async with host.connection(lane, self.throttle.wait_for_turn):
            began = time.monotonic()
            try:
                response = await self._send(replace(request, headers=self.headers_for(request)), route, limit)
            except UrlError as error:
                self._log(request, error.reason)
                self._note_failure(host, error, persist)
                raise
            self._log(request, response.status)
            await self.throttle.pay(began, response.size)
        if self._options.ignore_cookies or self.logins.is_shut_out(request):
            response.headers = response.headers.without("set-cookie")
        self.logins.note_response(request, response.headers)
        self._hide_secrets(request, response)
        retry_after = response.headers.get("retry-after")
        if response.status == 429 or (response.status == 503 and retry_after):
            host.slow_down(retry_after, persist)
        else:
            host.note_response()
        return response

    async def _send(self, request: Request, route: Route, limit: int) -> RawResponse:
        if request.url.startswith("ftp:"):
            return await self._ftp.send(request, route, limit, self.logins.password(request.url))
        return await self._with_trust(request.url, route, partial(self._client.send, request, route, limit))

    async def _with_trust(self, url: str, route: Route, connect: Callable[[], Awaitable[T]]) -> T:
        """Connect, and look further for an unknown issuer. A failed handshake sends nothing, so retrying is safe."""
        with suppress(UnknownIssuer):
            return await connect()
        verifier = self._verifier  # its first use adds this machine's authorities
        with suppress(UnknownIssuer):
            return await connect()
        await verifier.complete_chain(url, route)
        return await connect()

    @cached_property
    def _verifier(self) -> "ChainVerifier":
        from kage_py.net.certificates import ChainVerifier  # slow to import, and seldom needed

        return ChainVerifier(self.connector, self._client, self.addresses)

    def _note_failure(self, host: HostLimiter, error: UrlError, persist: bool) -> None:
        if isinstance(error, Transient) and not persist:
            host.note_third_party_failure()
        cause = "slow" if isinstance(error, TooSlow) else "timeout"
        if isinstance(error, TimedOut) and self._options.abandon_host in (cause, "both"):
            host.abandon()

    def _log(self, request: Request, outcome: object) -> None:
        if log.isEnabledFor(logging.DEBUG):
            log.debug(
                "%s %s: %s", request.method, self.secrets.redactor.hide(urls.without_secrets(request.url)), outcome
            )

    def _hide_secrets(self, request: Request, response: RawResponse) -> None:
        """Take secrets out of the response's head. Redirect targets are masked, so that they can still be followed."""
        response.sent, response.headers = self.logins.unsigned(response.sent), self.logins.unsigned(response.headers)
        response.status_line = self.secrets.redactor.hide(response.status_line)
        if not self.is_logged_in:
            return
        redactor, headers = self.secrets.redactor.for_crawl, response.headers
        target = (location := headers.get("location")) and urls.absolute(location, request.url)
        if target and (masked := redactor.mask_url(target)) != target:
            response.headers = response.headers.plus([("location", masked)])
        target, delay = urls.parse_refresh(refresh := headers.get("refresh"), request.url)
        if target and (masked := redactor.mask_url(target)) != target:
            response.headers = response.headers.plus([("refresh", f"{delay:.0f}; url={masked}")])
        elif (hidden := redactor.hide(refresh)) != refresh:  # malformed, so nothing will follow it
            response.headers = response.headers.plus([("refresh", hidden)])

    def headers_for(self, request: Request) -> Headers:
        """What would be sent now, with our cookies and login."""
        language = self._options.accept_language
        defaults = Headers((("User-Agent", self.user_agent), ("Accept", "*/*"), ("Accept-Language", language)))
        own = request.headers.without("accept-encoding", "content-length", "host")
        if own.get("accept-language") == self._options.locale:  # the browser's, not a script's
            own = own.without("accept-language")
        # A referrer policy may send a third party the whole URL of the page, which may hold a token.
        if self.is_logged_in and (referer := own.get("referer")) and not self.logins.trusts(request.url):
            own = own.plus([("Referer", urls.without_secrets(referer))])
        return self.logins.add_credentials(
            request, defaults.plus((*own, *_fetch_metadata(request.url, request.context, self._hints)))
        )


def _discard_response(state: RetryCallState) -> None:
    if state.outcome and not state.outcome.failed:
        state.outcome.result().body.close()


# Headers that a browser would send.


_PLATFORMS = {"Android": "Android", "CrOS": "Chrome OS", "Windows": "Windows", "Macintosh": "macOS", "Linux": "Linux"}
_Fields = list[tuple[str, str]]


def _client_hints(user_agent: str) -> _Fields:
    """The Sec-CH-UA headers that agree with the User-Agent. Only Chromium sends any."""
    if not (version := re.search(r"Chrome/(\d+)", user_agent)):
        return []
    platform = next((name for word, name in _PLATFORMS.items() if word in user_agent), "Unknown")
    return [
        ("Sec-CH-UA", f'"Not:A-Brand";v="8", "Chromium";v="{version[1]}"'),
        ("Sec-CH-UA-Mobile", "?1" if " Mobile" in user_agent else "?0"),
        ("Sec-CH-UA-Platform", f'"{platform}"'),
    ]


def _fetch_metadata(url: str, context: RequestContext, hints: _Fields) -> _Fields:
    """The Sec-Fetch headers and others that Chromium would add to such a request."""
    fields = [("Upgrade-Insecure-Requests", "1")] if context.mode == "navigate" else []
    if context.mode == "websocket":
        return fields
    if urls.is_secure(url):
        fields += hints if context.has_hints else []
        fields += [("Sec-Fetch-Site", _fetch_site(url, context)), ("Sec-Fetch-Mode", context.mode)]
        fields += [("Sec-Fetch-User", "?1")] if context.by_user else []
        fields += [("Sec-Fetch-Dest", context.destination)]
        is_embedded = context.destination != "document" and context.is_cross_site(url)
        if is_embedded and context.same_site(url) is SameSite.NONE:
            fields += [("Sec-Fetch-Storage-Access", "active")]
    return fields


def _fetch_site(url: str, context: RequestContext) -> str:
    if not context.initiator:
        return "none"
    others = {*context.hops, urls.origin(url)} - {context.initiator}
    if not others:
        return "same-origin"
    return "same-site" if all(urls.is_same_site(context.initiator, each) for each in others) else "cross-site"
