"""Answers the browser during one attempt at a page, and notes what the page got and what it had to do without."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from functools import cache, partial
from urllib.parse import urlsplit

from kage_py import reasons, urls
from kage_py.capture import extract
from kage_py.capture.flaws import Endpoints, FailureLog, fault_of, is_no_script
from kage_py.capture.inputs import InputLog
from kage_py.concurrency import ProcessPool
from kage_py.credentials import is_credential_name
from kage_py.download.cache import CachingClient, DataCache, is_jsonp
from kage_py.download.downloader import RedirectChain
from kage_py.download.filter import RequestFilter
from kage_py.download.redirects import check_status, is_outage
from kage_py.errors import Failed, Skipped, Stalled, TimedOut, Unavailable, UrlError
from kage_py.guards.unsafe_links import UnsafeLinks, without_tokens
from kage_py.net.fetcher import Fetcher
from kage_py.net.politeness import wanted_since
from kage_py.net.websocket import WebSocket, open_websocket
from kage_py.options import Options
from kage_py.policy.scope import Scope
from kage_py.reasons import Action
from kage_py.records import Body, Headers, Priority, Request, ResourceType, Response, Snapshot
from kage_py.records.crawl import ScriptError
from kage_py.records.http import DOCUMENT_LIMIT
from kage_py.records.visit import FailedRequest, ParsedPage
from kage_py.rewrite.text import outline

_STATIC = (ResourceType.SCRIPT, ResourceType.STYLE, ResourceType.PICTURE, ResourceType.MEDIA)
_SHAPES_CONTENT = (ResourceType.SCRIPT, ResourceType.STYLE, ResourceType.FRAME, ResourceType.DATA)
_DEFEATS_CACHE = ("age", "date", "expires", "pragma", "vary")
_MOST_INPUTS = 200
OnFaults = Callable[[str, Sequence[FailedRequest], Sequence[ScriptError]], None]  # is told of each rendered page


@dataclass(frozen=True, slots=True)
class PageLoad:
    """What the network saw of an attempt."""

    url: str  # of the document that is in the main frame
    inputs: tuple[Response, ...]  # its source, then the good answers to GET that may hold its content
    json: tuple[Body, ...]  # that the site gave it, which may name an anti-forgery token
    failed: tuple[FailedRequest, ...]
    warnings: tuple[tuple[str, str], ...]
    downloads: tuple[str, ...]
    refused: UrlError | None  # why it could not go on to another page


class RequestHandler:
    def __init__(
        self,
        source: Response,
        chain: RedirectChain,
        url: str,
        *,
        client: CachingClient,
        data: DataCache,
        filter: RequestFilter,
        unsafe_links: UnsafeLinks,
        endpoints: Endpoints,
        fetcher: Fetcher,
        scope: Scope,
        pool: ProcessPool,
        options: Options,
        on_faults: OnFaults | None,
        log: InputLog | None = None,
    ) -> None:
        """`source` is the response for `url`, which the browser's first navigation gets."""
        self.refused: UrlError | None = None
        self.held_up = ""  # a request to the site that met an outage, or was lost to a pause which the site asked for
        self._chain, self._client, self._data, self._filter = chain, client, data, filter
        self._unsafe_links, self._endpoints, self._fetcher = unsafe_links, endpoints, fetcher
        self._is_own, self._pool, self._options = scope.is_first_party, pool, options
        self._on_faults, self._log = on_faults, log
        self._url = url
        self._began = time.monotonic()
        self._has_navigated = False
        self._inputs = [source]
        self._parsed_source: ParsedPage | None = None
        self._json: list[Body] = []
        self._failures = FailureLog(scope.is_first_party)
        self._warnings: list[tuple[str, str]] = []
        self._downloads: list[str] = []
        self._asked: set[str] = set()
        self._redirect_targets: set[str] = set()

    async def __call__(self, request: Request, type: ResourceType) -> Response:
        """Raises UrlError if the page is to get no response."""
        return await (self._log.watch(self._answer, request, type) if self._log else self._answer(request, type))

    async def _answer(self, request: Request, type: ResourceType) -> Response:
        """The way of a browser request."""
        if not urls.is_web(request.url):
            raise Skipped("not a web address")
        if type in (ResourceType.PAGE, ResourceType.FRAME) and request.method != "GET":
            raise Skipped("a form is never submitted")
        request = self._without_secrets(request)
        if type is ResourceType.PAGE:
            return self._with_cookies(await self._navigate(request))
        await self._admit(request, type)
        response = await self._wait_for(request, type)
        self._note_response(request, type, response)
        return response

    def open_socket(self, url: str, origin: str, protocols: Sequence[str]) -> AbstractAsyncContextManager[WebSocket]:
        return open_websocket(self._fetcher, url, origin, protocols)

    def finish(self, is_cut_short: bool, snapshot: Snapshot | None = None) -> PageLoad:
        """Call once, when the page has been read."""
        is_waiting = cache(lambda: snapshot is not None and outline(snapshot.html).awaits_content)
        if snapshot:
            self._failures.add_seen_by_page(snapshot.unparsed, snapshot.unopened, is_waiting)
        failed = self._failures.close(self._url, is_cut_short, is_waiting)
        if self._on_faults and snapshot:
            self._on_faults(self._url, self._failures.every, snapshot.errors)
        inputs, json, warnings = tuple(self._inputs), tuple(self._json), tuple(self._warnings)
        return PageLoad(self._url, inputs, json, failed, warnings, tuple(self._downloads), self.refused)

    def _without_secrets(self, request: Request) -> Request:
        """A browser copies a script's headers onto a redirect, and would hand another site its API key."""
        logins, url, headers = self._fetcher.logins, urls.without_credentials(request.url), request.headers
        if urls.without_fragment(url) in self._redirect_targets and not logins.trusts(url):
            headers = Headers(each for each in logins.unsigned(headers) if not is_credential_name(each[0]))
        return replace(request, url=self._fetcher.secrets.redactor.mask_url(url), headers=headers)

    # The main frame.

    async def _navigate(self, request: Request) -> Response:
        if not self._has_navigated:
            self._has_navigated = True
            return self._inputs[0]
        source = await self._source()
        if source.redirect_delay and source.redirect == request.url:
            raise Skipped("a refresh")  # which would take the page away whenever it is slow to settle
        try:
            response = await self._chain.step(request)
            if not response.location:
                check_status(response.status, response.url)
                if not response.is_html:
                    self._downloads.append(request.url)
                    raise Skipped("starts a download")
                self._url, self.refused = request.url, None
                self._inputs, self._parsed_source = [response], None
        except UrlError as error:
            self.refused = error
            raise
        return response

    def _with_cookies(self, response: Response) -> Response:
        """Each visit starts with an empty browser, and scripts read cookies that an earlier response set."""
        cookies = (*self._fetcher.logins.jar(response.url).readable(response.url), *response.headers.all("set-cookie"))
        kind = [("Content-Type", "text/html")] if response.ok and not response.headers.mime else []
        return replace(response, headers=response.headers.plus([*(("Set-Cookie", each) for each in cookies), *kind]))

    async def _source(self) -> ParsedPage:
        """What the document in the main frame refers to, as the server sent it."""
        self._parsed_source = self._parsed_source or await self._pool.run(extract.parse_source, self._inputs[0])
        return self._parsed_source

    # What the page loads.

    async def _admit(self, request: Request, type: ResourceType) -> None:
        """A script's request is sent even with a token, unless it is a member's write or fetches a link that acts."""
        url = request.url
        if type is not ResourceType.DATA:
            return self._filter.admit_resource(url, is_frame=type is ResourceType.FRAME)
        self._filter.apply_filters(url)
        if self._unsafe_links.is_allowed(url):
            return None
        if action := self._unsafe_links.write_of(request) or await self._action_of_link(request):
            self._warnings.append((f"{action} was not sent; --allow-action PATTERN sends it", without_tokens(url)))
            raise Skipped(action)
        return None

    async def _action_of_link(self, request: Request) -> Action | None:
        """What it would do, if the request is a script's prefetch of one of the page's links."""
        url = request.url
        if request.method != "GET" or not self._is_own(url) or "json" in request.headers.get("accept"):
            return None
        name = urlsplit(url).path.rstrip("/").rpartition("/")[2].encode()
        if not self._parsed_source and name not in self._inputs[0].body.read():
            return None  # which spares most pages a second parse
        source, key = await self._source(), urls.crawl_key(url)
        if source.links.get(key) != urls.without_fragment(url):
            return None
        return source.actions.get(key) or self._unsafe_links.action(url, tokens=source.tokens)

    async def _wait_for(self, request: Request, type: ResourceType) -> Response:
        """Fetch it, for as long as the page can wait."""
        endpoint, began = self._endpoints.of(request, self._url), time.monotonic()
        is_in_doubt = not request.is_safe and self._is_own(request.url)
        try:
            response = await endpoint.ask(request, partial(self._fetch, request, type), self._patience(request, type))
            is_in_doubt &= response.status >= 500
        except asyncio.CancelledError:
            if not self._note_if_held_up(request, type, began):
                self._failures.add_silence(endpoint, request, type, is_pending=True)
            raise
        except (TimeoutError, TimedOut):
            if not self._note_if_held_up(request, type, began):
                endpoint.note_hang(request)
                self._failures.add_silence(endpoint, request, type, is_pending=False)
            raise Stalled(reasons.NO_ANSWER) from None
        except (Failed, Unavailable) as error:
            if not isinstance(error, Stalled):  # a stream that never ends is meant not to
                self._failures.add(request, type, error.reason, is_outage=error.reason != reasons.ENDLESS)
            raise
        finally:
            if self._met_outage(request, began):
                self.held_up = request.url
            if is_in_doubt and self._fetcher.writes.may_have_reached(request.url, began):
                self._chain.hops.has_failed_write = True
        if response.ok:
            self._failures.add_answer(endpoint)
        return response

    def _patience(self, request: Request, type: ResourceType) -> float | None:
        is_vital = type in _SHAPES_CONTENT and self._is_own(request.url)
        return None if type is ResourceType.MEDIA else self._options.render_timeout * (2 if is_vital else 1) / 3

    async def _fetch(self, request: Request, type: ResourceType) -> Response:
        if type is ResourceType.DATA:
            is_repeat = (url := urls.without_fragment(request.url)) in self._asked
            self._asked.add(url)
            return await self._data.get(request, is_repeat=is_repeat)
        if type not in _STATIC or request.method != "GET":
            return await self._client.get(request, DOCUMENT_LIMIT)
        limit = self._options.max_file_size if type is ResourceType.MEDIA else DOCUMENT_LIMIT
        priority = Priority.BULK if type in (ResourceType.PICTURE, ResourceType.MEDIA) else Priority.AWAITED
        wanted_since.set(self._began)  # for the host's limiter, and only in this request's task
        response = await self._client.get_static(request, limit, priority=priority)
        if _is_for_another_origin(request, response):
            response = await self._client.get(request, limit)
        if not response.ok or is_jsonp(response) or (type is ResourceType.SCRIPT and is_no_script(response)):
            return response
        # The browser's memory cache then answers the next pages by itself.
        headers = response.headers.without(*_DEFEATS_CACHE).plus([("Cache-Control", "max-age=31536000")])
        return replace(response, headers=headers)

    def _note_if_held_up(self, request: Request, type: ResourceType, began: float) -> bool:
        """Whether the wait was an outage or mostly a pause. Then it is no long poll, and the page lacks something."""
        if self._met_outage(request, began):
            self._failures.add(request, type, reasons.NO_ANSWER, is_outage=True)
            return True
        is_held_up = self._fetcher.host(request.url).paused_until > (began + time.monotonic()) / 2
        if is_held_up:
            self._failures.add(request, type, "the site asked us to wait", is_outage=True)
            if type in (ResourceType.SCRIPT, ResourceType.DATA) and self._is_own(request.url):
                self.held_up = request.url
        return is_held_up

    def _met_outage(self, request: Request, began: float) -> bool:
        return self._is_own(request.url) and self._fetcher.outages(request.url).away_until > began

    def _note_response(self, request: Request, type: ResourceType, response: Response) -> None:
        if response.location and (target := urls.absolute(response.location, request.url)):
            self._redirect_targets.add(urls.without_fragment(target))
        if fault := fault_of(request, type, response, urls.without_fragment(request.url) in self._redirect_targets):
            self._failures.add(request, type, fault, is_outage=is_outage(response.status))
        elif type is ResourceType.DATA and request.method == "GET" and response.ok and len(self._inputs) < _MOST_INPUTS:
            self._inputs.append(response)
        if "json" in response.headers.mime and self._is_own(request.url) and len(self._json) < _MOST_INPUTS:
            self._json.append(response.body)


class Attempts:
    """Makes a new handler whenever the browser has to show the page again. Only the last one counts."""

    def __init__(self, new_handler: Callable[[], RequestHandler]) -> None:
        self._new_handler = new_handler
        self.last = new_handler()
        self._is_used = False

    def start(self) -> RequestHandler:
        if self._is_used:
            self.last = self._new_handler()
        self._is_used = True
        return self.last


def _is_for_another_origin(request: Request, response: Response) -> bool:
    """Servers often send CORS headers only to the origin that asks, and the shared response may be another's."""
    origin = request.headers.get("origin")
    if not response.ok or origin in ("", urls.origin(request.url)):
        return False
    return response.headers.get("access-control-allow-origin") not in ("*", origin)
