"""Answers the browser during one attempt at a page, and notes what the page had to do without."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

from kage_py import reasons, urls
from kage_py.capture.flaws import NO_ANSWER, NO_JSON, Endpoint, FailedRequest, fault_of, is_no_script, is_outage
from kage_py.crawl.context import CrawlContext
from kage_py.credentials import is_credential_name
from kage_py.download.cache import check_status, is_live_script
from kage_py.download.redirects import RedirectChain
from kage_py.errors import Failed, Skipped, Stalled, TimedOut, Unavailable, UrlError
from kage_py.guards.unsafe_links import verb_in, without_tokens
from kage_py.net.websocket import WebSocket, open_websocket
from kage_py.reasons import Action
from kage_py.records import Headers, Priority, Request, ResourceType, Response, Snapshot
from kage_py.records.http import DOCUMENT_LIMIT
from kage_py.rewrite.discover import ParsedPage, discover_html
from kage_py.rewrite.static import decode_html

_STATIC = (ResourceType.SCRIPT, ResourceType.STYLE, ResourceType.PICTURE, ResourceType.MEDIA)
_SHAPES_CONTENT = (ResourceType.SCRIPT, ResourceType.STYLE, ResourceType.FRAME, ResourceType.DATA)
_DEFEATS_CACHE = ("age", "date", "expires", "pragma", "vary")
_CAN_BE_MISSED = (
    ResourceType.SCRIPT,
    ResourceType.DATA,
    ResourceType.FRAME,
)  # stylesheets and pictures are assets, and are reported as such
_WRITES = ("PUT", "PATCH", "DELETE")
_MOST_NOTED = 200


class RequestHandler:
    def __init__(self, site: CrawlContext, trail: RedirectChain, first: Response, url: str) -> None:
        self.shown = url  # the document that is in the main frame
        self.refused: UrlError | None = None  # why the page could not go on to another
        self.downloads: list[str] = []
        self.warnings: list[tuple[str, str]] = []
        self.inputs = [first]  # the good answers to GET that may hold its content
        self.held = ""  # a script or data that was lost to a pause which its host asked for
        self._site = site
        self._trail = trail
        self._misses: dict[str, FailedRequest] = {}  # by flaw
        self._answered: set[Endpoint] = set()
        self._unanswered: dict[Endpoint, FailedRequest] = {}
        self._abandoned: dict[Endpoint, FailedRequest] = {}  # still under way when the page was read
        self._source_links: ParsedPage | None = None
        self._first: Response | None = first
        self._asked: set[str] = set()
        self._led_away: set[str] = set()  # where redirects have sent requests that the page meant for elsewhere

    async def __call__(self, request: Request, use: ResourceType) -> Response:
        if not urls.is_web(request.url):
            raise Skipped("not a web address")
        if use in (ResourceType.PAGE, ResourceType.FRAME) and request.method != "GET":
            raise Skipped("a form is never submitted")
        request = self._without_secrets(request)
        if use is ResourceType.PAGE:
            return self._with_cookies(await self._navigate(request))
        await self._admit(request, use)
        try:
            response = await self._patiently(request, use)
        except (Failed, Unavailable) as error:
            if not isinstance(error, Stalled):  # a stream that never ends is meant not to
                self._note(request, use, error.reason, is_outage=error.reason != reasons.ENDLESS)
            raise
        if response.location and (target := urls.absolute(response.location, request.url)):
            self._led_away.add(urls.without_fragment(target))
        if response.status >= 400 and self._site.on_refusal:
            self._site.on_refusal(self.shown, request, use, response.status)
        if fault := fault_of(request, use, response, urls.without_fragment(request.url) in self._led_away):
            self._note(request, use, fault, is_outage=is_outage(response.status))
        elif use is ResourceType.DATA and request.method == "GET" and response.ok and len(self.inputs) < _MOST_NOTED:
            self.inputs.append(response)
        return response

    def note_failures(self, capture: Snapshot, awaits_content: Callable[[], bool]) -> None:
        """Those that only the page saw. A socket may be refused to every visitor, so it is judged like a long poll."""
        known = {miss.url for miss in self._misses.values()}
        for url in _web_addresses(capture.unparsed):
            if url not in known:
                self._note(Request(url), ResourceType.DATA, NO_JSON, is_outage=False)
        for url in _web_addresses("http" + each.removeprefix("ws") for each in capture.unopened):
            self._note(Request(url), ResourceType.DATA, NO_ANSWER, is_outage=awaits_content())

    def finish(self, *, is_cut_short: bool, awaits_content: Callable[[], bool]) -> list[FailedRequest]:
        """All that the page had to do without. Call once, when it has been read."""
        unanswered = (self._abandoned if is_cut_short else {}) | self._unanswered
        for endpoint in self._answered - unanswered.keys() - self._abandoned.keys():
            endpoint.answers = True
        for endpoint, miss in unanswered.items():
            is_poll = (
                miss.use is not ResourceType.SCRIPT and not endpoint.answers and not (miss.is_own and awaits_content())
            )
            if not endpoint.answers:
                endpoint.pages.append(urls.crawl_key(self.shown))
            self._misses.setdefault(miss.flaw, replace(miss, is_outage=not is_poll))
        return [self._misses[flaw] for flaw in sorted(self._misses)]

    async def _admit(self, request: Request, use: ResourceType) -> None:
        """A script's own requests are those of any visit, token and all. But it may also fetch the page's links."""
        gate, url = self._site.gate, request.url
        if use is not ResourceType.DATA:
            return gate.admit_resource(url, is_frame=use is ResourceType.FRAME)
        gate.apply_filters(url)
        action = None if gate.allows_action(url) else await self._action_of(request)
        if action:
            self.warnings.append((f"{action} was not sent; --allow-action PATTERN sends it", without_tokens(url)))
            raise Skipped(action)
        return None

    async def _action_of(self, request: Request) -> Action | None:
        site, url = self._site, request.url
        method = (request.headers.get("x-http-method-override") or request.method).upper()
        if site.fetcher.is_logged_in and site.scope.is_first_party(url):
            # A POST may be a query, with any name.
            verb = verb_in(url)
            if method in _WRITES or (verb and (method == "GET" or verb is not Action.CREATE)):
                return verb or Action.WRITE
        if method != "GET" or not site.scope.is_first_party(url) or "json" in request.headers.get("accept"):
            return None
        name = urlsplit(url).path.rstrip("/").rpartition("/")[2].encode()
        if not self._source_links and name not in self.inputs[0].body.read():
            return None  # which spares most pages a second parse
        found, key = await self._source(), urls.crawl_key(url)
        is_link = found.links.get(key) == urls.without_fragment(url)
        return found.actions.get(key) or site.gate.action(url, tokens=found.tokens) if is_link else None

    async def _source(self) -> ParsedPage:
        """What the document in the main frame refers to, as the server sent it."""
        self._source_links = self._source_links or await self._site.pool.run(_links_of, self.inputs[0])
        return self._source_links

    def open_socket(self, url: str, origin: str, protocols: Sequence[str]) -> AbstractAsyncContextManager[WebSocket]:
        return open_websocket(self._site.fetcher, url, origin, protocols)

    def _without_secrets(self, request: Request) -> Request:
        """A browser copies a script's headers onto a redirect, and would hand a stranger its API key."""
        fetcher, url, headers = self._site.fetcher, urls.without_credentials(request.url), request.headers
        if urls.without_fragment(url) in self._led_away and not fetcher.logins.trusts(url):
            harmless = (each for each in fetcher.logins.unsigned(headers) if not is_credential_name(each[0]))
            headers = Headers(harmless)
        return replace(request, url=fetcher.secrets.redactor.mask_url(url), headers=headers)

    async def _navigate(self, request: Request) -> Response:
        if self._first:
            first, self._first = self._first, None
            return first
        source = await self._source()
        if source.redirect_delay and source.redirect == request.url:
            raise Skipped("a refresh")  # which would take the page away whenever it is slow to settle
        try:
            response = await self._trail.step(request)
            if not response.location:
                check_status(response)
                if not response.is_html:
                    self.downloads.append(request.url)
                    raise Skipped("starts a download")
                self.shown, self.refused = request.url, None
                self.inputs, self._source_links = [response], None
        except UrlError as error:
            self.refused = error
            raise
        return response

    def _with_cookies(self, response: Response) -> Response:
        """Each visit starts with an empty browser, and scripts read cookies that an earlier answer set."""
        known = [
            ("Set-Cookie", cookie) for cookie in self._site.fetcher.logins.jar(response.url).readable(response.url)
        ]
        fresh = [("Set-Cookie", cookie) for cookie in response.headers.all("set-cookie")]
        kind = [("Content-Type", "text/html")] if response.ok and not response.headers.mime else []
        return replace(response, headers=response.headers.plus(known + fresh + kind))

    async def _patiently(self, request: Request, use: ResourceType) -> Response:
        endpoint, began = self._site.hangs.endpoint(request, self.shown), time.monotonic()
        try:
            response = await endpoint.ask(request, partial(self._fetch, request, use), self._patience(request, use))
        except asyncio.CancelledError:
            if not self._note_if_held(request, use, began) and use in _CAN_BE_MISSED:
                self._abandoned[endpoint] = self._miss(request, use, NO_ANSWER, is_outage=False)
            raise
        except (TimeoutError, TimedOut):  # the page is spared the same way, whichever limit ends the wait
            if not self._note_if_held(request, use, began):
                endpoint.note_hang(request)
                if use in _CAN_BE_MISSED:
                    self._unanswered[endpoint] = self._miss(request, use, NO_ANSWER, is_outage=False)
            raise Stalled(NO_ANSWER) from None
        if response.ok:
            self._answered.add(endpoint)
        return response

    def _note_if_held(self, request: Request, use: ResourceType, began: float) -> bool:
        """Whether most of the wait was a pause of its host. Then it is no long poll, and the page lacks something."""
        is_held = self._site.fetcher.host(request.url).paused_until > (began + time.monotonic()) / 2
        if is_held:
            self._note(request, use, "the site asked us to wait", is_outage=True)
        if is_held and use in (ResourceType.SCRIPT, ResourceType.DATA) and self._site.scope.is_first_party(request.url):
            self.held = request.url
        return is_held

    def _patience(self, request: Request, use: ResourceType) -> float | None:
        is_vital = use in _SHAPES_CONTENT and self._site.scope.is_first_party(request.url)
        return None if use is ResourceType.MEDIA else self._site.options.render_timeout * (2 if is_vital else 1) / 3

    async def _fetch(self, request: Request, use: ResourceType) -> Response:
        source = self._site.source
        if use is ResourceType.DATA:
            return await self._site.data.get(request, self._asked)
        if use not in _STATIC or request.method != "GET":
            return await source.get(request, DOCUMENT_LIMIT)
        limit = self._site.options.max_file_size if use is ResourceType.MEDIA else DOCUMENT_LIMIT
        lane = Priority.BULK if use in (ResourceType.PICTURE, ResourceType.MEDIA) else Priority.AWAITED
        response = await source.get_static(request, limit, lane=lane)
        if _is_for_another_origin(request, response):
            response = await source.get(request, limit)
        if not response.ok or is_live_script(response) or (use is ResourceType.SCRIPT and is_no_script(response)):
            return response
        # The browser's memory cache then answers the next pages by itself.
        headers = response.headers.without(*_DEFEATS_CACHE).plus([("Cache-Control", "max-age=31536000")])
        return replace(response, headers=headers)

    def _note(self, request: Request, use: ResourceType, cause: str, *, is_outage: bool) -> None:
        miss = self._miss(request, use, cause, is_outage=is_outage)
        if use in _CAN_BE_MISSED and (len(self._misses) < _MOST_NOTED or miss.loss):
            self._misses.setdefault(miss.flaw, miss)

    def _miss(self, request: Request, use: ResourceType, cause: str, *, is_outage: bool) -> FailedRequest:
        return FailedRequest.of(
            request, use, cause, is_own=self._site.scope.is_first_party(request.url), is_outage=is_outage
        )


def _web_addresses(texts: Iterable[str]) -> Iterator[str]:
    return (url for text in texts if (url := urls.absolute(text, "about:blank")) and urls.is_web(url))


def _links_of(page: Response) -> ParsedPage:
    html, encoding = decode_html(page)
    return discover_html(html, page.url, encoding)


def _is_for_another_origin(request: Request, response: Response) -> bool:
    """Servers often send CORS headers only to the origin that asks, and the shared answer may be another's."""
    origin = request.headers.get("origin")
    if not response.ok or origin in ("", urls.origin(request.url)):
        return False
    return response.headers.get("access-control-allow-origin") not in ("*", origin)
