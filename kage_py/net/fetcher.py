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

from kage_py import sites, urls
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

_PLATFORMS = {"Android": "Android", "CrOS": "Chrome OS", "Windows": "Windows", "Macintosh": "macOS", "Linux": "Linux"}
Fields = list[tuple[str, str]]


def client_hints(user_agent: str) -> Fields:
    """Those that agree with the User-Agent. Only Chromium sends any."""
    if not (version := re.search(r"Chrome/(\d+)", user_agent)):
        return []
    platform = next((name for word, name in _PLATFORMS.items() if word in user_agent), "Unknown")
    return [
        ("Sec-CH-UA", f'"Not:A-Brand";v="8", "Chromium";v="{version[1]}"'),
        ("Sec-CH-UA-Mobile", "?1" if " Mobile" in user_agent else "?0"),
        ("Sec-CH-UA-Platform", f'"{platform}"'),
    ]


def metadata(url: str, context: RequestContext, hints: Fields) -> Fields:
    fields = [("Upgrade-Insecure-Requests", "1")] if context.mode == "navigate" else []
    if context.mode == "websocket":
        return fields
    if sites.is_secure(url):
        fields += hints if context.has_hints else []
        fields += [("Sec-Fetch-Site", _site(url, context)), ("Sec-Fetch-Mode", context.mode)]
        fields += [("Sec-Fetch-User", "?1")] if context.by_user else []
        fields += [("Sec-Fetch-Dest", context.destination)]
        is_embedded = context.destination != "document" and context.is_cross_site(url)
        if is_embedded and context.same_site(url) is SameSite.NONE:
            fields += [("Sec-Fetch-Storage-Access", "active")]
    return fields


def _site(url: str, context: RequestContext) -> str:
    if not context.initiator:
        return "none"
    others = {*context.hops, urls.origin(url)} - {context.initiator}
    if not others:
        return "same-origin"
    return "same-site" if all(sites.is_same_site(context.initiator, each) for each in others) else "cross-site"


if TYPE_CHECKING:
    from kage_py.net.certificates import ChainVerifier

log = logging.getLogger(__name__)
T = TypeVar("T")

# Many sites serve a browser and nothing else. The last word says who we are.
USER_AGENT = (
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0 Safari/537.36 kage"
)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_THROTTLED_RETRIES = 8  # being told to wait is not the server failing
_HANDSHAKE_SECONDS = 5.0
_HOSTS_KEPT = 1000
_REDIRECTS = (("location", re.compile("()(.+)")), ("refresh", re.compile(r"""(.*?url *= *)["']?([^"']+)""", re.I)))


class Fetcher:
    def __init__(self, options: Options, spool: Path, on_login: Callable[[], None] | None = None) -> None:
        """`on_login` is called whenever a request shows that a --page-script may have logged in."""
        self.secrets = SecretTracker(spool.parent / "disguises")
        self.logins = Logins(options, self.secrets, on_login)
        self.connections = Connector(options, spool)
        self.addresses = Resolver(options.resolve, options.allow_private, options.proxy)
        self.user_agent = options.user_agent or USER_AGENT
        self.throttle = Throttle(options)
        self._options = options
        given = (each.value for each in options.header if each.name.lower() == "user-agent")
        self._hints = client_hints(next(given, self.user_agent))
        self._client = HttpClient(self.connections, spool)
        self._ftp = FtpClient(self.connections, self._client, spool)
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
            await self._with_trust(url, route, partial(self._client.shake_hands, url, route, seconds))
        except (NoTls, UnknownHost):
            return False
        return True

    def host(self, url: str) -> HostLimiter:
        name, most = urls.host(url), self._options.connections
        if url.startswith("ftp:"):
            name, most = urls.origin(url), min(most, FTP_CONNECTIONS)
        if name not in self._hosts:
            if len(self._hosts) % _HOSTS_KEPT == 0:
                self._hosts = {each: host for each, host in self._hosts.items() if not host.is_at_rest}
            self._hosts[name] = HostLimiter(name, most)
        return self._hosts[name]

    async def pause_before_page(self, url: str, delay: float) -> None:
        await self.host(url).pages.wait(delay)

    async def fetch(
        self, request: Request, limit: int, *, lane: Priority = Priority.AWAITED, persist: bool = True
    ) -> RawResponse:
        """One hop, retried if that is safe. Without `persist`, there is one more try, and little waiting."""
        retries = self._options.retries if request.is_safe else 0

        def give_up(state: RetryCallState) -> bool:
            assert state.outcome
            if not state.outcome.failed and state.outcome.result().status == 429 and persist:
                return state.attempt_number > (_THROTTLED_RETRIES if self._options.retries else 0)
            # A server that keeps us waiting gets a second chance, not a fourth.
            stalled = state.outcome.failed and (state.seconds_since_start or 0) >= 2 * self._options.timeout
            return stalled or state.attempt_number > (retries if persist else min(retries, 1))

        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Transient) | retry_if_result(lambda a: a.status in _PASSING_STATUSES),
            stop=give_up,
            wait=wait_random_exponential(multiplier=0.5, min=0.2, max=8),
            before_sleep=_discard_answer,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        answer: RawResponse = await retrying(self._attempt, request, limit, lane, persist)
        return answer

    async def _attempt(self, request: Request, limit: int, lane: Priority, persist: bool) -> RawResponse:
        request = replace(request, url=self.secrets.redactor.unmask_url(request.url))
        route = await self.addresses.route(request.url)
        host = self.host(request.url)
        async with host.connection(lane, self.throttle.wait_for_turn):
            began = time.monotonic()
            try:
                answer = await self._send(replace(request, headers=self.headers_for(request)), route, limit)
            except UrlError as error:
                self._log(request, error.reason)
                self._note_failure(host, error, persist)
                raise
            self._log(request, answer.status)
            await self.throttle.pay(began, answer.size)
        if self._options.ignore_cookies or self.logins.is_shut_out(request):
            answer.headers = answer.headers.without("set-cookie")
        self.logins.note(request, answer.headers)
        self._hide_secrets(request, answer)
        retry_after = answer.headers.get("retry-after")
        if answer.status == 429 or (answer.status == 503 and retry_after):
            host.slow_down(retry_after, persist)
        else:
            host.note_answer()
        return answer

    async def _send(self, request: Request, route: Route, limit: int) -> RawResponse:
        if request.url.startswith("ftp:"):
            return await self._ftp.send(request, route, limit, self.logins.password(request.url))
        return await self._with_trust(request.url, route, partial(self._client.send, request, route, limit))

    async def _with_trust(self, url: str, route: Route, connect: Callable[[], Awaitable[T]]) -> T:
        """Nothing is sent before the certificate is accepted, so any request may be tried again."""
        with suppress(UnknownIssuer):
            return await connect()
        certificates = self._certificates  # its first use adds this machine's authorities
        with suppress(UnknownIssuer):
            return await connect()
        await certificates.complete_chain(url, route)
        return await connect()

    @cached_property
    def _certificates(self) -> "ChainVerifier":
        from kage_py.net.certificates import ChainVerifier  # slow to import, and seldom needed

        return ChainVerifier(self.connections, self._client, self.addresses)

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

    def _hide_secrets(self, request: Request, answer: RawResponse) -> None:
        answer.sent, answer.headers = self.logins.unsigned(answer.sent), self.logins.unsigned(answer.headers)
        answer.status_line = self.secrets.redactor.hide(answer.status_line)
        for name, lead in _REDIRECTS if self.is_logged_in else ():
            match = lead.match(answer.headers.get(name))
            target = match and urls.absolute(match[2], request.url)
            if match and target and (hidden := self.secrets.redactor.mask_url(target)) != target:
                answer.headers = answer.headers.plus([(name, match[1] + hidden)])

    def headers_for(self, request: Request) -> Headers:
        """What would be sent now, with our cookies and login."""
        language = self._options.accept_language
        defaults = Headers((("User-Agent", self.user_agent), ("Accept", "*/*"), ("Accept-Language", language)))
        own = request.headers.without("accept-encoding", "content-length", "host")
        if own.get("accept-language") == self._options.locale:  # the browser's, not a script's
            own = own.without("accept-language")
        # A page may ask that strangers be told its whole URL, which may hold a token.
        if self.is_logged_in and (referer := own.get("referer")) and not self.logins.trusts(request.url):
            own = own.plus([("Referer", urls.without_secrets(referer))])
        return self.logins.sign(request, defaults.plus((*own, *metadata(request.url, request.context, self._hints))))


def _discard_answer(state: RetryCallState) -> None:
    if state.outcome and not state.outcome.failed:
        state.outcome.result().body.close()
