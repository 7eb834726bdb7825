"""Works out the context of each request of one visit, which interception does not tell."""

import re
from dataclasses import replace

from kage_py import urls
from kage_py.records import Headers, Request
from kage_py.records.http import OPAQUE, RequestContext, SameSite, media_destination
from kage_py.render.interception import Paused
from kage_py.render.markers import Markers

_DESTINATIONS = {"Script": "script", "Stylesheet": "style", "Image": "image", "Font": "font", "TextTrack": "track"}
_OPTION = re.compile(r"(?:^|, )x-kage-([a-z-]+)")  # set by js/fetch_options.js


class Contexts:
    def __init__(self, markers: Markers) -> None:
        self._markers = markers
        self._frames: dict[str, tuple[str, ...]] = {}  # for each, the origins that may lie above it, then its own
        self._requests: dict[str, Request] = {}  # by id, for their redirects

    def describe(self, paused: Paused, main_frame: str | None) -> Request:
        """The request as the network would get it."""
        url, headers, is_main = paused.request.url, paused.request.headers, paused.frame == main_frame
        allowed, cookie = self._markers.read(url, headers.get("cookie"))
        options = _OPTION.findall(language := headers.get("content-language"))
        own = (("Cookie", cookie), ("Content-Language", _OPTION.sub("", language)))
        headers = headers.without("cookie", "content-language").plus(each for each in own if each[1])
        if "fresh" in options:
            headers = headers.plus([("Cache-Control", "no-cache")])
        if paused.resource_type != "XHR" and "image/jxl," in (accept := headers.get("accept")):
            headers = headers.plus([("Accept", accept.replace("image/jxl,", ""))])  # few other browsers show it
        if earlier := self._requests.get(paused.redirected):
            context = replace(earlier.redirected(url).context, cookies=allowed)
        else:
            frames, initiator = self._askers(paused)
            destination = _destination(paused, is_main)
            mode = next((each for each in options if each != "fresh"), "") or _mode(paused, destination, initiator)
            context = RequestContext(
                destination, mode, frames, initiator, allowed, by_user=False, has_hints=paused.has_hints
            )
            if not is_main and _is_from_sandbox(paused.request, context):
                context = replace(context, frames=(*frames, OPAQUE), initiator=OPAQUE)
        if paused.resource_type == "Document":
            self._frames[paused.frame] = (*(() if is_main else context.frames), urls.origin(url))
        self._requests[paused.id] = request = replace(paused.request, headers=headers, context=context)
        return request

    def _askers(self, paused: Paused) -> tuple[tuple[str, ...], str]:
        """The origins of the documents that may be behind a request, and the one that most likely made it."""
        headers, known = paused.request.headers, self._frames.get(paused.frame, ())
        named = _named_origin(headers)
        if known and paused.resource_type != "Document":
            frames, initiator = known, known[-1]  # a Referer may be that of a stylesheet
        else:  # a navigation, a worker, or a frame without an address
            chains = list(self._frames.values())
            chains = [chain for chain in chains if chain[-1] == named] or chains
            frames = tuple(dict.fromkeys(origin for chain in (*chains, known) for origin in chain))
            initiator = named or (chains[0][-1] if chains else "")
        return frames, initiator


def _is_from_sandbox(request: Request, context: RequestContext) -> bool:
    """Whether the browser keeps cookies from it, and neither the frames that we know of nor its mode explain that."""
    if request.headers.get("origin") == OPAQUE and context.mode == "cors":
        return True
    is_denied = context.cookies is not None and context.cookies < SameSite.STRICT
    may_omit = context.mode == "cors" and _named_origin(request.headers)
    return is_denied and not may_omit and not context.is_cross_site(request.url)


def _named_origin(headers: Headers) -> str:
    return next((urls.origin(each) for each in map(headers.get, ("origin", "referer")) if urls.is_web(each)), "")


def _destination(paused: Paused, is_main: bool) -> str:
    request = paused.request
    match paused.resource_type:
        case "Document":
            return "document" if is_main else "iframe"
        case "Media":
            return media_destination(request.url) if request.headers.get("range") else "track"
        case "Other":
            return "image" if request.headers.get("accept").startswith("image/") else "worker"
    return _DESTINATIONS.get(paused.resource_type, "empty")


def _mode(paused: Paused, destination: str, initiator: str) -> str:
    if paused.resource_type == "Document":
        return "navigate"
    if destination == "worker":
        return "same-origin"
    if paused.request.headers.get("origin"):
        return "cors"
    if destination == "empty" and initiator == urls.origin(paused.request.url):
        return "cors"
    return "same-origin" if destination == "track" else "no-cors"
