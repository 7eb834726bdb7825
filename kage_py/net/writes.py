"""Whether a POST or the like may have reached a site, for a caller that stopped waiting for its outcome."""

import time
from collections.abc import Awaitable

from cachetools import LRUCache

from kage_py import reasons, urls
from kage_py.errors import UrlError
from kage_py.net.client import RawResponse
from kage_py.records import Request

_MOST_ORIGINS = 1024


class WriteLog:
    def __init__(self) -> None:
        self._under_way: list[str] = []  # the origin of each
        self._latest = LRUCache[str, float](_MOST_ORIGINS)

    async def watch(self, request: Request, sending: Awaitable[RawResponse]) -> RawResponse:
        if request.is_safe:
            return await sending
        self._under_way.append(origin := urls.origin(request.url))
        may_have_acted = True
        try:
            response = await sending
            may_have_acted = response.status != 429
        except UrlError as error:
            may_have_acted = error.reason != reasons.CANNOT_CONNECT
            raise
        finally:
            self._under_way.remove(origin)
            if may_have_acted:
                self._latest[origin] = time.monotonic()
        return response

    def may_have_reached(self, url: str, since: float) -> bool:
        origin = urls.origin(url)
        return origin in self._under_way or self._latest.get(origin, 0.0) >= since
