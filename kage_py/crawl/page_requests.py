"""Answers the browser during one attempt at a page, and notes what the page had to do without."""

import asyncio
import re
import time
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from urllib.parse import urlsplit

from kage_py import urls
from kage_py.crawl.site import Site
from kage_py.crawl.source import check_status, is_live_script
from kage_py.crawl.trail import Trail
from kage_py.credentials import is_credential_name
from kage_py.errors import Failed, Skipped, Stalled, TimedOut, UrlError
from kage_py.net.websocket import WebSocket, open_websocket
from kage_py.records import Headers, Lane, Request, Response, Use, reasons
from kage_py.records.http import DOCUMENT_LIMIT

_STATIC = (Use.SCRIPT, Use.STYLE, Use.PICTURE, Use.MEDIA)
_SHAPES_CONTENT = (Use.SCRIPT, Use.STYLE, Use.FRAME, Use.DATA)
_DEFEATS_CACHE = ("age", "date", "expires", "pragma", "vary")
_NOT_FOR_PAGES = re.compile(r"/(?:api|graphql)\b|\.(?:json|md|txt|csv|xml)$")
_SERIAL = re.compile(r"(?<![\w-])(?=[\w-]*\d)[\w-]+")  # an id, a version or a token
_STALLS_TO_LEARN, _LEARNED_PATIENCE, _MOST_STALLS = 2, 2.0, 1000


class PageRequests:
    def __init__(self, site: Site, trail: Trail, first: Response, url: str) -> None:
        self.shown = url  # the document that is in the main frame
        self.refused: UrlError | None = None  # why the page could not go on to another
        self.downloads: list[str] = []
        self.warnings: list[tuple[str, str]] = []
        self.loss: Failed | None = None  # the site's own script or data that failed
        self.held = ""  # a request of that kind that was lost to a pause which its host asked for
        self._site = site
        self._trail = trail
        trail.flaws = set()  # those of an earlier attempt or document do not count
        self._first: Response | None = first
        self._asked: set[str] = set()
        self._led_away: set[str] = set()  # where redirects have sent requests that the page meant for elsewhere

    async def __call__(self, request: Request, use: Use) -> Response:
        if not urls.is_web(request.url):
            raise Skipped("not a web address")
        if use in (Use.PAGE, Use.FRAME) and request.method != "GET":
            raise Skipped("a form is never submitted")
        request = self._without_secrets(request)
        if use is Use.PAGE:
            return self._with_cookies(await self._navigate(request))
        self._site.gate.admit_resource(request.url)
        try:
            response = await self._patiently(request, use)
        except Failed as error:
            self._note_failure(request, use, error)
            raise
        if response.location and (target := urls.absolute(response.location, request.url)):
            self._led_away.add(urls.without_fragment(target))
        if response.status >= 400 and self._site.on_refusal:
            self._site.on_refusal(self.shown, request, use, response.status)
        if response.status >= 500 or response.status == 429:
            self._note_failure(request, use, Failed(reasons.http(response.status)))
        elif use in (Use.SCRIPT, Use.DATA) and self._site.scope.is_first_party(request.url):
            self._note_flaw(request, use, response)
        return response

    def open_socket(self, url: str, origin: str, protocols: Sequence[str]) -> AbstractAsyncContextManager[WebSocket]:
        return open_websocket(self._site.fetcher, url, origin, protocols)

    def _without_secrets(self, request: Request) -> Request:
        """A browser copies a script's headers onto a redirect, and would hand a stranger its API key."""
        fetcher, url, headers = self._site.fetcher, urls.without_credentials(request.url), request.headers
        if urls.without_fragment(url) in self._led_away and not fetcher.logins.trusts(url):
            harmless = (each for each in fetcher.logins.unsigned(headers) if not is_credential_name(each[0]))
            headers = Headers(harmless)
        return replace(request, url=fetcher.secrets.censor.disguise(url), headers=headers)

    async def _navigate(self, request: Request) -> Response:
        if self._first:
            first, self._first = self._first, None
            return first
        try:
            response = await self._trail.step(request)
            if not response.location:
                check_status(response)
                if not response.is_html:
                    self.downloads.append(request.url)
                    raise Skipped("starts a download")
                self.shown, self.refused = request.url, None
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

    async def _patiently(self, request: Request, use: Use) -> Response:
        stalls, endpoint = self._site.stalls, _endpoint(request)
        # A long poll looks like a slow answer, until it has kept several pages waiting.
        is_known = stalls.get(endpoint, 0) >= _STALLS_TO_LEARN
        began = time.monotonic()
        try:
            async with asyncio.timeout(_LEARNED_PATIENCE if is_known else self._patience(request, use)):
                response = await self._fetch(request, use)
        except asyncio.CancelledError:
            self._note_if_held(request, use, began)
            raise
        except (TimeoutError, TimedOut):  # the page is spared the same way, whichever limit ends the wait
            if not self._note_if_held(request, use, began) and (len(stalls) < _MOST_STALLS or endpoint in stalls):
                stalls[endpoint] = stalls.get(endpoint, 0) + 1
            raise Stalled("no answer") from None
        stalls.pop(endpoint, None)
        return response

    def _note_if_held(self, request: Request, use: Use, began: float) -> bool:
        """Whether most of the wait was a pause of its host. Then it is no long poll, and the page lacks something."""
        is_held = self._site.fetcher.host(request.url).paused_until > (began + time.monotonic()) / 2
        if is_held and use in (Use.SCRIPT, Use.DATA) and self._site.scope.is_first_party(request.url):
            self.held = request.url
            self._note_failure(request, use, Failed("the site asked us to wait"))
        return is_held

    def _patience(self, request: Request, use: Use) -> float | None:
        is_vital = use in _SHAPES_CONTENT and self._site.scope.is_first_party(request.url)
        return None if use is Use.MEDIA else self._site.options.render_timeout * (2 if is_vital else 1) / 3

    async def _fetch(self, request: Request, use: Use) -> Response:
        source = self._site.source
        if use is Use.DATA:
            return await self._site.data.get(request, self._asked)
        if use not in _STATIC or request.method != "GET":
            return await source.get(request, DOCUMENT_LIMIT)
        limit = self._site.options.max_file_size if use is Use.MEDIA else DOCUMENT_LIMIT
        lane = Lane.BULK if use in (Use.PICTURE, Use.MEDIA) else Lane.AWAITED
        response = await source.get_static(request, limit, lane=lane)
        if _is_for_another_origin(request, response):
            response = await source.get(request, limit)
        if not response.ok or is_live_script(response) or (use is Use.SCRIPT and _is_no_script(response)):
            return response
        # The browser's memory cache then answers the next pages by itself.
        headers = response.headers.without(*_DEFEATS_CACHE).plus([("Cache-Control", "max-age=31536000")])
        return replace(response, headers=headers)

    def _note_flaw(self, request: Request, use: Use, response: Response) -> None:
        """Many pages do well without what they ask for, so only a comparison with the earlier copy can judge it."""
        status, path = reasons.http(response.status), urlsplit(request.url).path
        if response.status >= 400 and (request.method == "GET" or status in reasons.NEEDS_LOGIN):
            flaw = status
        elif response.ok and use is Use.SCRIPT and _is_no_script(response):
            flaw = "no script"
        elif response.ok and use is Use.DATA and self._wants_no_page(request, path) and _is_document(response):
            flaw = "an HTML page"
        else:
            return
        self._trail.flaws.add(f"{flaw} at {_SERIAL.sub('*', self._site.fetcher.secrets.censor.hide(path))[:200]}")
        if use is Use.SCRIPT and status in reasons.GONE:
            self.warnings.append((reasons.MISSING_SCRIPT, urls.without_secrets(request.url)))

    def _wants_no_page(self, request: Request, path: str) -> bool:
        return bool("json" in request.headers.get("accept") or _NOT_FOR_PAGES.search(path)) or (
            urls.without_fragment(request.url) in self._led_away
        )

    def _note_failure(self, request: Request, use: Use, error: Failed) -> None:
        """Stylesheets and pictures are assets, and are reported as such."""
        if use not in (Use.SCRIPT, Use.DATA) or not self._site.scope.is_first_party(request.url):
            return
        detail = f"{urls.without_secrets(request.url)}: {error.reason}"
        # A request that never ends may be a long poll, and a POST may be telemetry.
        if use is Use.DATA and (isinstance(error, Stalled) or request.method != "GET"):
            self.warnings.append(("saved without an answer that it asked for", detail))
        else:
            self.loss = self.loss or Failed("its script or data failed to load", detail)


def _is_document(response: Response) -> bool:
    return response.body.read(0, 256).lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith((b"<!doctype html", b"<html"))


def _is_no_script(response: Response) -> bool:
    return not response.body.size or _is_document(response)


def _endpoint(request: Request) -> bytes:
    return re.sub("=[^&]*", "", request.url).encode() + (request.body or b"")[:500]


def _is_for_another_origin(request: Request, response: Response) -> bool:
    """Servers often send CORS headers only to the origin that asks, and the shared answer may be another's."""
    origin = request.headers.get("origin")
    if not response.ok or origin in ("", urls.origin(request.url)):
        return False
    return response.headers.get("access-control-allow-origin") not in ("*", origin)
