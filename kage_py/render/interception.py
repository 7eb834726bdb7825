"""Pauses every request of the browser, hands it to its tab, and works out what the browser would have sent.

This uses `Fetch.enable` on a browser-level CDP session. Playwright's `route` never sees redirect hops or the
requests of shared workers, and it turns the browser's cache off.
"""

import asyncio
import re
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from http.client import responses
from typing import Any, Literal

from playwright.async_api import BrowserContext, CDPSession, Error

from kage_py import urls
from kage_py.concurrency import BackgroundTasks
from kage_py.records import Headers, Request
from kage_py.records.http import OPAQUE, RequestContext, SameSite, media_destination

# Fetch events name no context, so each tab tags its user agent. A header of our own would cause CORS preflights.
_TAG_PREFIX = " kage-tab/"
_IDENTITY_HEADERS = ("user-agent", "sec-ch-ua", "sec-ch-ua-mobile", "sec-ch-ua-platform")  # our HTTP client sets them
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_ILLEGAL_IN_HEADER = re.compile(r"[\0\r\n]")
_DESTINATIONS = {"Script": "script", "Stylesheet": "style", "Image": "image", "Font": "font", "TextTrack": "track"}
_FETCH_OPTION = re.compile(r"(?:^|, )x-kage-([a-z-]+)")  # set by js/runtime/fetch_options.js
_SAME_SITE_VALUES: tuple[Literal["None", "Lax", "Strict"], ...] = ("None", "Lax", "Strict")
_MARKER_COOKIES = {f"kage-{value}=1": SameSite[value.upper()] for value in _SAME_SITE_VALUES}


def tagged_user_agent(user_agent: str, tag: str) -> str:
    return user_agent + _TAG_PREFIX + tag


@dataclass(frozen=True, slots=True)
class PausedRequest:
    """A request that waits for our answer."""

    request: Request
    cdp_type: str  # Chromium's name for the type of resource, such as "Document" or "XHR"
    frame: str
    id: str
    redirected_from: str  # the id of the previous hop
    has_hints: bool  # the browser sent client hints
    _session: CDPSession

    async def fulfil(self, status: int, headers: Headers, body: bytes, phrase: str = "") -> None:
        """Malformed headers are cleaned: Chromium skips them from a server, but would reject our whole answer."""
        await self._send(
            "Fetch.fulfillRequest",
            responseCode=status,
            responsePhrase=_ILLEGAL_IN_HEADER.sub("", phrase) or responses.get(status, "Unknown"),  # required
            responseHeaders=[
                {"name": name, "value": _ILLEGAL_IN_HEADER.sub(" ", value)}
                for name, value in headers
                if _HEADER_NAME.fullmatch(name)
            ],
            body=b64encode(body).decode(),
        )

    async def fail(self, reason: str = "Aborted") -> None:
        """Any reason but Aborted shows an error page, which can break the tab's next navigation."""
        await self._send("Fetch.failRequest", errorReason=reason)

    async def pass_through(self) -> None:
        await self._send("Fetch.continueRequest")

    async def _send(self, method: str, **parameters: object) -> None:
        with suppress(Error):  # the page may have withdrawn the request, or be gone
            await self._session.send(method, {"requestId": self.id, **parameters})


RequestListener = Callable[[PausedRequest], None]


class Interceptor:
    def __init__(self, session: CDPSession) -> None:
        self._session = session
        self._listeners: dict[str, RequestListener] = {}  # by tag, and by browser context id
        self._frames: dict[str, str] = {}  # the tag of each frame's tab
        self._lookups = BackgroundTasks()

    async def enable(self) -> None:
        self._session.on("Fetch.requestPaused", self._on_paused)
        await self._session.send("Fetch.enable", {"patterns": [{"urlPattern": "*"}]})

    def add_listener(self, tag: str, context_id: str, listener: RequestListener) -> None:
        self._listeners |= {tag: listener, context_id: listener}

    def remove_listener(self, tag: str, context_id: str) -> None:
        for name in (tag, context_id):
            self._listeners.pop(name, None)
        self._frames = {frame: owner for frame, owner in self._frames.items() if owner != tag}

    def _on_paused(self, event: dict[str, Any]) -> None:
        sent, frame = event["request"], event.get("frameId", "")
        headers = Headers(sent["headers"].items())
        body = b"".join(b64decode(part.get("bytes", "")) for part in sent.get("postDataEntries", ()))
        url = sent["url"] + sent.get("urlFragment", "")
        request = Request(url, sent["method"], headers.without(*_IDENTITY_HEADERS), body or None)
        ids = event["requestId"], event.get("redirectedRequestId", "")
        paused = PausedRequest(
            request, event["resourceType"], frame, *ids, bool(headers.get("sec-ch-ua")), self._session
        )
        tag = headers.get("user-agent").partition(_TAG_PREFIX)[2] or self._frames.get(frame, "")
        if listener := self._listeners.get(tag):
            self._frames[frame] = tag
            listener(paused)
        else:
            self._lookups.start(self._route_untagged(paused))

    async def _route_untagged(self, paused: PausedRequest) -> None:
        """The request is a shared worker's, or not ours. Letting it through is safe: our contexts have a dead proxy."""
        with suppress(Error):
            target = await self._session.send("Target.getTargetInfo", {"targetId": paused.frame})
            if listener := self._listeners.get(target["targetInfo"].get("browserContextId")):
                return listener(paused)
        return await paused.pass_through()


class MarkerCookies:
    """Finds out which cookies the browser would send with a request.

    The real cookies are in kage's jar, and a paused request tells neither its credentials mode nor which frames lie
    above it. So the tab holds one marker cookie for each value of SameSite, and we see which of them a request carries.
    """

    def __init__(self, context: BrowserContext) -> None:
        self._context = context
        self._domains: set[str] = set()

    async def add(self, domains: tuple[str, ...]) -> None:
        if missing := set(domains) - self._domains:
            await asyncio.gather(*map(self._add, missing))

    async def clear_all_cookies(self) -> None:
        """Clear the page's own cookies too."""
        self._domains.clear()
        await self._context.clear_cookies()

    def read(self, url: str, header: str) -> tuple[SameSite | None, str]:
        """Which cookies may go to `url` (None if its host has no markers), and `header` without the markers."""
        pairs = header.split("; ")
        allowed = max((_MARKER_COOKIES[pair] for pair in pairs if pair in _MARKER_COOKIES), default=None)
        if allowed is None and self._domains:
            host = urls.hostname(url)
            if any(urls.is_below(host, each[1:]) if each[0] == "." else host == each for each in self._domains):
                allowed = SameSite.OMIT
        return allowed, "; ".join(pair for pair in pairs if pair not in _MARKER_COOKIES)

    async def _add(self, domain: str) -> None:
        with suppress(Error):  # without markers, the frames behind a request decide its cookies
            await self._context.add_cookies(
                [
                    {
                        "name": f"kage-{value}",
                        "value": "1",
                        "domain": urls.bracketed(domain),
                        "path": "/",
                        "httpOnly": True,
                        "secure": value == "None",
                        "sameSite": value,
                    }
                    for value in _SAME_SITE_VALUES
                ]
            )
            self._domains.add(domain)


class RequestBuilder:
    """Adds to each request of one page the context that interception leaves out: who asks, for what, in which mode."""

    def __init__(self, markers: MarkerCookies) -> None:
        self._markers = markers
        self._frames: dict[str, tuple[str, ...]] = {}  # by frame: the origins that may lie above it, then its own
        self._requests: dict[str, Request] = {}  # by id, since a redirect inherits its context

    def build(self, paused: PausedRequest, is_main_frame: bool) -> Request:
        """The request as the browser would have sent it, without what our scripts and markers added."""
        url, headers = paused.request.url, paused.request.headers
        allowed, cookie = self._markers.read(url, headers.get("cookie"))
        options = _FETCH_OPTION.findall(language := headers.get("content-language"))
        own = (("Cookie", cookie), ("Content-Language", _FETCH_OPTION.sub("", language)))
        headers = headers.without("cookie", "content-language").plus(each for each in own if each[1])
        if "fresh" in options:
            headers = headers.plus([("Cache-Control", "no-cache")])
        if paused.cdp_type != "XHR" and "image/jxl," in (accept := headers.get("accept")):
            headers = headers.plus([("Accept", accept.replace("image/jxl,", ""))])  # few browsers can show it
        if earlier := self._requests.get(paused.redirected_from):
            context = replace(earlier.redirected(url).context, cookies=allowed)
        else:
            context = self._new_context(paused, is_main_frame, allowed, options)
        if paused.cdp_type == "Document":
            self._frames[paused.frame] = (*(() if is_main_frame else context.frames), urls.origin(url))
        self._requests[paused.id] = request = replace(paused.request, headers=headers, context=context)
        return request

    def _new_context(
        self, paused: PausedRequest, is_main_frame: bool, cookies: SameSite | None, fetch_options: list[str]
    ) -> RequestContext:
        frames, initiator = self._requesters(paused)
        destination = _destination(paused, is_main_frame)
        mode = next((each for each in fetch_options if each != "fresh"), "") or _mode(paused, destination, initiator)
        context = RequestContext(
            destination, mode, frames, initiator, cookies, by_user=False, has_hints=paused.has_hints
        )
        if not is_main_frame and _is_from_sandbox(paused.request, context):
            return replace(context, frames=(*frames, OPAQUE), initiator=OPAQUE)
        return context

    def _requesters(self, paused: PausedRequest) -> tuple[tuple[str, ...], str]:
        """The origins of the documents that may be behind a request, and the one that most likely made it."""
        headers, known = paused.request.headers, self._frames.get(paused.frame, ())
        named = _named_origin(headers)
        if known and paused.cdp_type != "Document":
            frames, initiator = known, known[-1]  # not the Referer, which may be a stylesheet
        else:  # a navigation, a worker, or a frame without an address
            chains = list(self._frames.values())
            chains = [chain for chain in chains if chain[-1] == named] or chains
            frames = tuple(dict.fromkeys(origin for chain in (*chains, known) for origin in chain))
            initiator = named or (chains[0][-1] if chains else "")
        return frames, initiator


def _is_from_sandbox(request: Request, context: RequestContext) -> bool:
    """A sandboxed frame shows itself by getting fewer cookies than its origin and the request's mode explain."""
    if request.headers.get("origin") == OPAQUE and context.mode == "cors":
        return True
    is_denied = context.cookies is not None and context.cookies < SameSite.STRICT
    may_omit = context.mode == "cors" and _named_origin(request.headers)
    return is_denied and not may_omit and not context.is_cross_site(request.url)


def _named_origin(headers: Headers) -> str:
    return next((urls.origin(each) for each in map(headers.get, ("origin", "referer")) if urls.is_web(each)), "")


def _destination(paused: PausedRequest, is_main_frame: bool) -> str:
    request = paused.request
    match paused.cdp_type:
        case "Document":
            return "document" if is_main_frame else "iframe"
        case "Media":
            return media_destination(request.url) if request.headers.get("range") else "track"
        case "Other":
            return "image" if request.headers.get("accept").startswith("image/") else "worker"
    return _DESTINATIONS.get(paused.cdp_type, "empty")


def _mode(paused: PausedRequest, destination: str, initiator: str) -> str:
    if paused.cdp_type == "Document":
        return "navigate"
    if destination == "worker":
        return "same-origin"
    if paused.request.headers.get("origin"):
        return "cors"
    if destination == "empty" and initiator == urls.origin(paused.request.url):
        return "cors"
    return "same-origin" if destination == "track" else "no-cors"
