"""Every request of a run goes through here, so retries, limits, cookies and the address guard exist once."""

import logging
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from cachetools import LRUCache

from kage_py import urls
from kage_py.errors import Failed, NoTls, TimedOut, TooSlow, Transient, UnknownHost, UrlError
from kage_py.net.addresses import Resolver
from kage_py.net.client import HttpClient, PartialGet, RawResponse
from kage_py.net.congestion import LoopLag
from kage_py.net.connections import Connector, Route, UnknownIssuer
from kage_py.net.ftp import FTP_CONNECTIONS, FtpClient
from kage_py.net.logins import Logins
from kage_py.net.outages import OutageWatch, RequestKind
from kage_py.net.politeness import HostLimiter, Throttle
from kage_py.net.ranges import ResumableTransfer
from kage_py.net.retries import UNAVAILABLE, Outcome, discard, may_retry, retry_policy
from kage_py.net.writes import WriteLog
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
_MOST_OUTAGES = 3  # that one request waits for, as it may be what brings the server down
_MOST_EXHAUSTED = 4096
_HANDSHAKE_SECONDS = 5.0
_HOSTS_PER_SWEEP = 1000


@dataclass(frozen=True, slots=True)
class _Job:
    """One call of `fetch`, over all its attempts."""

    request: Request
    limit: int
    lane: Priority
    persist: bool
    transfer: ResumableTransfer
    watch: OutageWatch | None  # None if an outage is not waited for

    @property
    def kind(self) -> RequestKind:
        return RequestKind(self.lane, self.request.context.destination)


class Fetcher:
    def __init__(
        self,
        options: Options,
        spool: Path,
        on_login: Callable[[], None] | None = None,
        is_action: Callable[[str], object] = lambda _: False,
    ) -> None:
        """`on_login` is called whenever a request shows that a --page-script may have logged in.

        `is_action` tells the URLs that may change the site, and so are never asked for to see whether it is up.
        """
        self.secrets = SecretTracker(spool.parent / "disguises")
        self.logins = Logins(options, self.secrets, on_login)
        self.connector = Connector(options, spool)
        self.addresses = Resolver(options.resolve, options.allow_private, options.proxy)
        self.user_agent = options.user_agent or USER_AGENT
        self.throttle = Throttle(options)
        self.writes = WriteLog()
        self._is_action = is_action
        self._options = options
        given = (each.value for each in options.header if each.name.lower() == "user-agent")
        self._hints = _client_hints(next(given, self.user_agent))
        self._client = HttpClient(self.connector, spool)
        self._ftp = FtpClient(self.connector, self._client, spool)
        self._hosts: dict[str, HostLimiter] = {}
        self._outages: dict[str, OutageWatch] = {}
        self._exhausted = LRUCache[str, bool](_MOST_EXHAUSTED)  # URLs that have used up their retries
        self._is_second_pass = False
        self._lag = LoopLag()
        if options.proxy and (login := options.proxy.login):
            self.secrets.add_password(login.user, login.password, login.basic)

    async def close(self) -> None:
        for watch in self._outages.values():
            await watch.close()
        self._lag.stop()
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

    def latency(self, url: str) -> float:
        """The seconds that its host has lately taken to answer."""
        return self.host(url).by_latency.latency

    def host(self, url: str) -> HostLimiter:
        name, most = urls.host(url), self._options.connections
        if url.startswith("ftp:"):
            name, most = urls.origin(url), min(most, FTP_CONNECTIONS)
        if name not in self._hosts:
            if len(self._hosts) % _HOSTS_PER_SWEEP == 0:  # an LRU cache could drop a limiter that is in use
                self._hosts = {each: host for each, host in self._hosts.items() if not host.is_idle}
            self._hosts[name] = HostLimiter(name, most, self._options.outage_wait)
        return self._hosts[name]

    async def pause_before_page(self, url: str, delay: float) -> None:
        await self.host(url).pages.wait(delay)

    def outages(self, url: str) -> OutageWatch:
        """Only for the site's own hosts, since each is kept for the whole run."""
        if (origin := urls.origin(url)) not in self._outages:
            self._outages[origin] = OutageWatch(
                urls.host(url), self._options.outage_wait, self._answers_again, self._is_action
            )
        return self._outages[origin]

    def begin_second_pass(self) -> None:
        """From now on a URL that has used up its retries gets a single attempt."""
        self._is_second_pass = True
        for watch in self._outages.values():
            watch.ask_again()

    async def fetch(
        self, request: Request, limit: int, *, lane: Priority = Priority.AWAITED, persist: bool = True
    ) -> RawResponse:
        """Send one request, without following redirects, and retry it if that is safe.

        `limit` caps the size of the body, and 0 is no cap. Without `persist`, as for a third party, there is only one
        retry and little waiting.
        """
        sent = replace(request, url=self.secrets.redactor.unmask_url(request.url))
        waits = persist and self._options.retries and self._options.outage_wait
        with closing(ResumableTransfer(sent, limit, self._options)) as transfer:
            job = _Job(sent, limit, lane, persist, transfer, self.outages(sent.url) if waits else None)
            for outages in count():
                began = time.monotonic()
                outcome = await self._with_retries(job)
                if not may_retry(sent, outcome) or outages == _MOST_OUTAGES or self.host(sent.url).is_given_up:
                    break
                if not await self._outlast(job, outcome, began):
                    self._exhausted[sent.url] = True
                    self.host(sent.url).by_refusals.note_broken(sent.url)
                    break
        if isinstance(outcome, Transient):
            raise outcome
        return outcome

    async def _with_retries(self, job: _Job) -> Outcome:
        is_spent = self._is_second_pass and job.request.url in self._exhausted
        policy = retry_policy(job.request, 0 if is_spent else self._options.retries, self._options.timeout, job.persist)
        outcome: Outcome = await policy(self._attempt, job)
        return outcome

    async def _outlast(self, job: _Job, outcome: Outcome, began: float) -> bool:
        """Whether its host was away, and has returned. The outcome is then discarded."""
        with ExitStack() as unless_kept:
            unless_kept.callback(discard, outcome)
            if job.watch and await job.watch.outlast(job.request, job.kind, began):
                self.host(job.request.url).note_return()
                return True
            unless_kept.pop_all()
        return False

    async def _attempt(self, job: _Job) -> Outcome:
        request = job.request
        try:
            if job.watch:
                await job.watch.admit(request, job.kind)
            response = await job.transfer.attempt(partial(self._exchange, job.limit, job.lane, job.persist))
        except Transient as error:
            return error
        if job.watch and response.status in (200, 304):
            job.watch.note_answer(request, job.kind)
        if self._options.ignore_cookies or self.logins.is_shut_out(request):
            response.headers = response.headers.without("set-cookie")
        self.logins.note_response(request, response.headers)
        self._hide_secrets(request, response)
        return response

    async def _answers_again(self, witness: Request, lane: Priority) -> bool:
        """A 500 shows an outage only for a page. A file may just be broken."""
        request = PartialGet(witness.url, headers=witness.headers, context=witness.context)
        try:
            response = await self._exchange(0, Priority.AWAITED, True, request)
        except UrlError as error:
            return not isinstance(error, Failed)
        response.body.close()
        return response.status not in UNAVAILABLE and (response.status, lane) != (500, Priority.PAGE)

    async def _exchange(
        self, limit: int, lane: Priority, persist: bool, request: Request, broken: list[RawResponse] | None = None
    ) -> RawResponse:
        """One request, within the limits of its host, which learns from the answer."""
        route = await self.addresses.route(request.url)
        host = self.host(request.url)
        async with host.connection(lane, self.throttle.wait_for_turn):
            began, lag, crowd = time.monotonic(), self._lag.read(), host.pages_under_way
            try:
                response = await self._send(replace(request, headers=self.headers_for(request)), route, limit, broken)
            except UrlError as error:
                self._log(request, error.reason)
                received = sum(part.size for part in broken or ())
                self._note_failure(host, request, error, persist, has_answered=bool(received))
                await self.throttle.pay(began, received)
                raise
            self._log(request, response.status)
            self._note_status(host, request, response, persist)
            if lane is Priority.PAGE and response.head_at and response.status == 200:
                latency = max(0.0, response.head_at - began - (self._lag.read() - lag))
                host.by_latency.note_answer(began, crowd, latency)
            await self.throttle.pay(began, response.size)
        return response

    async def _send(self, request: Request, route: Route, limit: int, broken: list[RawResponse] | None) -> RawResponse:
        if request.url.startswith("ftp:"):
            send = partial(self._ftp.send, request, route, limit, self.logins.password(request.url))
        else:
            send = partial(self._client.send, request, route, limit, broken)
        return await self.writes.watch(request, self._with_trust(request.url, route, send))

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

    def _note_status(self, host: HostLimiter, request: Request, response: RawResponse, persist: bool) -> None:
        status, retry_after = response.status, response.headers.get("retry-after")
        if status == 429 or (status == 503 and retry_after):
            host.slow_down(retry_after, persist)
        else:
            host.note_response()
        if status in (429, *UNAVAILABLE):
            host.by_refusals.note_refusal(request.url, host.window.crowd - 1)
        elif status == 500:
            host.by_refusals.note_error(request.url, host.window.crowd - 1)
        else:
            host.by_refusals.note_answer(request.url)

    def _note_failure(
        self, host: HostLimiter, request: Request, error: UrlError, persist: bool, *, has_answered: bool
    ) -> None:
        if isinstance(error, Transient) and not has_answered:
            if persist:
                host.by_refusals.note_refusal(request.url, host.window.crowd - 1)
            else:  # it is soon given up, which would only take longer one request at a time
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
