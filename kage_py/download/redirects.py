"""Following HTTP redirects, and telling whether the last response has content."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from kage_py import reasons, urls
from kage_py.errors import Failed, Unavailable
from kage_py.net.client import RawResponse
from kage_py.records import Request, Response
from kage_py.records.http import redirect_location

MOST_REDIRECTS = 20
R = TypeVar("R", Response, RawResponse)


class NoContent(Unavailable):
    """The server's status says that there is nothing to get."""


async def follow_redirects(request: Request, send: Callable[[Request], Awaitable[R]]) -> R:
    """The first response that is no redirect. `send` makes one hop, and raises for one that may not be made."""
    for _ in range(MOST_REDIRECTS + 1):
        response = await send(request)
        if not (location := redirect_location(response.status, response.headers)):
            return response
        if not (target := urls.absolute(location, request.url)) or not urls.is_web(target):
            raise Unavailable(reasons.NOT_WEB)
        _, mark, fragment = request.url.partition("#")
        request = request.redirected(target if "#" in target else target + mark + fragment)
    raise Unavailable(reasons.TOO_MANY_REDIRECTS)


def is_outage(status: int) -> bool:
    return status >= 500 or status in (408, 429)


def check_status(status: int, url: str) -> None:
    """Raise unless a response with this status has content."""
    if is_outage(status):
        raise Failed(reasons.http(status))
    if status == 404 and url.startswith("ftp"):
        raise NoContent(reasons.NOT_FOUND)
    if not 200 <= status < 300 or status in (204, 205):
        raise NoContent(reasons.http(status))
