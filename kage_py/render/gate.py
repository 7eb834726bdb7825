"""What may leave the browser while a control is pressed. A press must never change the site."""

import asyncio
import json
import re
from typing import TYPE_CHECKING

from kage_py.records import Headers, Request, ResourceType

if TYPE_CHECKING:  # `only_reads` is also used where no browser is needed
    from kage_py.render.interception import PausedRequest

_JSONP = re.compile(r"[?&]\w*(?:callback|jsonp|cb)=", re.IGNORECASE)  # a call to an API, in the form of a script
_SCRIPT = re.compile(r"[^?]*(?:\.[cm]?js|(?:load|script|bundle|combo)[^/?]*)\?.*|[^?]*")  # any other query may act
_QUERY = re.compile(r"(?:\s|#.*\n)*+(?:\{|(?:query|fragment)\b[^{]*\{)")
_MUTATION = re.compile(r"\bmutation\b")
# Scripts lay a picture out by its size, and treat a single pixel as a failure.
_STAND_IN = b'<svg xmlns="http://www.w3.org/2000/svg" width="800" height="600"/>'
_STAND_IN_HEADERS = Headers((("Content-Type", "image/svg+xml"), ("Cache-Control", "no-store")))


class PressGate:
    """Lets the page's scripts and styles through. With `may_read`, also whatever only reads."""

    def __init__(self) -> None:
        self.may_read = False
        self.has_stopped_data = False
        self._held: list[PausedRequest] = []
        self._abandoned = 0
        self._refused: set[str] = set()

    @property
    def held_count(self) -> int:
        return len(self._held) + self._abandoned

    def allows(self, request: Request, resource_type: ResourceType) -> bool:
        if resource_type is ResourceType.PAGE:
            return False
        if self.may_read:
            return only_reads(request) and endpoint_of(request) not in self._refused  # a retry may come at any time
        if resource_type is ResourceType.SCRIPT:
            return request.method == "GET" and bool(_SCRIPT.fullmatch(request.url)) and not _JSONP.search(request.url)
        return resource_type is ResourceType.STYLE and request.method == "GET"

    async def stop(self, paused: "PausedRequest", resource_type: ResourceType) -> None:
        """Keep a request from the site in the way that changes the page least. What it shows is saved later."""
        if paused.cdp_type in ("XHR", "Fetch") or resource_type is ResourceType.SCRIPT:
            self.has_stopped_data = True
            self._held.append(paused)
            if not self.may_read and paused.request.method == "GET":
                self._refused.add(endpoint_of(paused.request))
        elif resource_type is ResourceType.PICTURE:
            await paused.fulfil(200, _STAND_IN_HEADERS, _STAND_IN)
        elif resource_type is not ResourceType.MEDIA:  # left pending, so that the player shows no error
            await paused.fail()

    async def refuse_held(self) -> None:
        held, self._held = self._held, []
        await asyncio.gather(*(paused.fail("Failed") for paused in held))

    def abandon_held(self) -> None:
        """Never answer what the page asks again after a refusal, or it might go on without end."""
        self._abandoned += len(self._held)
        self._held = []


def endpoint_of(request: Request) -> str:
    return f"{request.method} {request.url.partition('?')[0]}"


def only_reads(request: Request) -> bool:
    if request.method in ("GET", "HEAD", "OPTIONS"):
        return True
    return request.method == "POST" and _is_graphql_query((request.body or b"").decode(errors="replace"))


def _is_graphql_query(body: str) -> bool:
    try:
        sent = json.loads(body)
    except (ValueError, RecursionError):
        return False
    queries = [
        each.get("query") if isinstance(each, dict) else None for each in (sent if isinstance(sent, list) else [sent])
    ]
    return bool(queries) and all(
        isinstance(query, str) and _QUERY.match(query) and not _MUTATION.search(query) for query in queries
    )
