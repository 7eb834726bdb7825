"""Hands every request of the browser to the tab that made it.

This is `Fetch.enable` on a browser-level CDP session. Playwright's `route` never sees redirect hops or the
requests of shared workers, and it turns the browser's cache off.
"""

import asyncio
import re
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.client import responses
from typing import Any

from playwright.async_api import CDPSession, Error

from kage_py.records import Headers, Request

# Fetch events name no context, so each tab marks its requests. A header of our own would cause CORS preflights.
_MARK = " kage-tab/"
_IDENTITY = ("user-agent", "sec-ch-ua", "sec-ch-ua-mobile", "sec-ch-ua-platform")  # the fetcher says who we are
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROLS = re.compile(r"[\0\r\n]")


def marked(user_agent: str, mark: str) -> str:
    return user_agent + _MARK + mark


@dataclass(frozen=True, slots=True)
class Paused:
    """A request that waits for our answer."""

    request: Request
    resource_type: str
    frame: str
    id: str
    redirected: str  # the id of the hop before
    has_hints: bool
    _session: CDPSession

    async def fulfil(self, status: int, headers: Headers, body: bytes, phrase: str = "") -> None:
        """Chromium passes over a malformed header from a server, but refuses a whole answer of ours that has one."""
        await self._send(
            "Fetch.fulfillRequest",
            responseCode=status,
            responsePhrase=_CONTROLS.sub("", phrase) or responses.get(status, "Unknown"),  # it must have one
            responseHeaders=[
                {"name": name, "value": _CONTROLS.sub(" ", value)} for name, value in headers if _NAME.fullmatch(name)
            ],
            body=b64encode(body).decode(),
        )

    async def fail(self, reason: str = "Aborted") -> None:
        """Any other reason than Aborted commits an error page, which can break the tab's next navigation."""
        await self._send("Fetch.failRequest", errorReason=reason)

    async def let_pass(self) -> None:
        await self._send("Fetch.continueRequest")

    async def _send(self, method: str, **parameters: object) -> None:
        with suppress(Error):  # the page may have withdrawn the request, or be gone
            await self._session.send(method, {"requestId": self.id, **parameters})


Listener = Callable[[Paused], None]


class Interception:
    def __init__(self, session: CDPSession) -> None:
        self._session = session
        self._listeners: dict[str, Listener] = {}  # by mark, and by browser context id
        self._frames: dict[str, str] = {}
        self._lookups: set[asyncio.Task[None]] = set()

    async def enable(self) -> None:
        self._session.on("Fetch.requestPaused", self._dispatch)
        await self._session.send("Fetch.enable", {"patterns": [{"urlPattern": "*"}]})

    def listen(self, mark: str, context_id: str, listener: Listener) -> None:
        self._listeners |= {mark: listener, context_id: listener}

    def forget(self, mark: str, context_id: str) -> None:
        for name in (mark, context_id):
            self._listeners.pop(name, None)
        self._frames = {frame: owner for frame, owner in self._frames.items() if owner != mark}

    def _dispatch(self, event: dict[str, Any]) -> None:
        sent, frame = event["request"], event.get("frameId", "")
        headers = Headers(sent["headers"].items())
        body = b"".join(b64decode(part.get("bytes", "")) for part in sent.get("postDataEntries", ()))
        url = sent["url"] + sent.get("urlFragment", "")
        request = Request(url, sent["method"], headers.without(*_IDENTITY), body or None)
        ids = event["requestId"], event.get("redirectedRequestId", "")
        paused = Paused(request, event["resourceType"], frame, *ids, bool(headers.get("sec-ch-ua")), self._session)
        mark = headers.get("user-agent").partition(_MARK)[2] or self._frames.get(frame, "")
        if listener := self._listeners.get(mark):
            self._frames[frame] = mark
            listener(paused)
        else:
            lookup = asyncio.create_task(self._dispatch_unmarked(paused))
            self._lookups.add(lookup)
            lookup.add_done_callback(self._lookups.discard)

    async def _dispatch_unmarked(self, paused: Paused) -> None:
        """A shared worker's, or not ours at all. Passing it on is safe: our contexts have a dead proxy."""
        with suppress(Error):
            target = await self._session.send("Target.getTargetInfo", {"targetId": paused.frame})
            if listener := self._listeners.get(target["targetInfo"].get("browserContextId")):
                return listener(paused)
        return await paused.let_pass()
