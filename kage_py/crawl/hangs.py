"""Tells a long poll, which is meant to get no answer, from an endpoint that is out of order.

One that gave another page all its answers is out of order. One that never has may be a long poll, and every page would
wait for it in vain. So once it has hung often enough, pages wait only briefly, and one request at a time stays open to
see whether the answer was only slow. If it was, the pages that went without it are visited again.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from kage_py.credentials import is_opaque
from kage_py.errors import UrlError
from kage_py.records import Request, Response

_BRIEF = 2.0
_SAME_HANGS, _ANY_HANGS = 2, 8  # of one request, or of any to the endpoint, before pages wait only briefly
_MOST_ENDPOINTS = 2000
_OPERATION = re.compile(rb'"operationName" ?: ?"(\w{1,80})"')
_WORD = re.compile(r"[\w-]+")


def operation(request: Request) -> str:
    """GraphQL has one address for everything, and names in the body what is asked."""
    return f" {match[1].decode()}" if (match := _OPERATION.search(request.body or b"")) else ""


@dataclass(eq=False)
class Endpoint:
    answers: bool = False  # a page got all that it asked of it
    is_slow: bool = False  # an answer came after a page had stopped waiting
    hung: list[str] = field(default_factory=list)  # the first requests that got no answer
    pages: list[str] = field(default_factory=list)  # the keys of those that took it for a long poll
    watch: asyncio.Task[Response] | None = None

    @property
    def works(self) -> bool:
        return self.answers or self.is_slow

    def seems_a_poll(self, request: Request) -> bool:
        if self.works or not self.hung:
            return False
        return len(self.hung) >= _ANY_HANGS or self.hung.count(_without_noise(request)) >= _SAME_HANGS

    def note_hang(self, request: Request) -> None:
        if len(self.hung) < _ANY_HANGS:
            self.hung.append(_without_noise(request))

    async def ask(self, request: Request, fetch: Callable[[], Awaitable[Response]], patience: float | None) -> Response:
        """Raises TimeoutError when the page has waited long enough."""
        if patience is None or not self.seems_a_poll(request):
            async with asyncio.timeout(patience):
                return await fetch()
        brief = min(_BRIEF, patience)
        if self.watch and not self.watch.done():
            return await asyncio.wait_for(fetch(), brief)
        self.watch = watch = asyncio.create_task(asyncio.wait_for(fetch(), patience))
        watch.add_done_callback(lambda task: task.cancelled() or task.exception())  # nobody may be left to read it
        try:
            return await asyncio.wait_for(asyncio.shield(watch), brief)
        except TimeoutError:
            watch.add_done_callback(self._note_late_answer)
            raise

    def _note_late_answer(self, watch: asyncio.Task[Response]) -> None:
        self.is_slow |= not watch.cancelled() and not watch.exception()


class Hangs:
    def __init__(self) -> None:
        self._endpoints: dict[str, Endpoint] = {}  # least recently used first

    def endpoint(self, request: Request, page: str) -> Endpoint:
        name = _endpoint_name(request, page)
        self._endpoints[name] = endpoint = self._endpoints.pop(name, None) or Endpoint()
        if len(self._endpoints) > _MOST_ENDPOINTS:
            del self._endpoints[next(iter(self._endpoints))]
        return endpoint

    async def misled_pages(self) -> list[str]:
        """Those that were saved without the answer of an endpoint that has turned out to work."""
        for watch in self._watches():
            with suppress(TimeoutError, UrlError):
                await watch
        await asyncio.sleep(0)  # for the callbacks of the last one
        return sorted({key for each in self._endpoints.values() if each.works for key in each.pages})

    async def close(self) -> None:
        for watch in self._watches():
            watch.cancel()
        await asyncio.gather(*self._watches(), return_exceptions=True)

    def _watches(self) -> Iterable[asyncio.Task[Response]]:
        return [each.watch for each in self._endpoints.values() if each.watch and not each.watch.done()]


def _endpoint_name(request: Request, page: str) -> str:
    """The same for the requests by which different pages ask for their own data."""
    own, address = set(_WORD.findall(unquote(page.split("/", 3)[-1]))), urlsplit(request.url)
    path = _WORD.sub(
        lambda word: "*" if word[0] in own or re.search(r"\d", word[0]) else word[0], unquote(address.path)
    )
    names = re.sub("=[^&]*", "", address.query)
    return f"{request.method} {address.netloc}{re.sub(r'[*][*/]+', '*', path)}?{names}{operation(request)}"


def _without_noise(request: Request) -> str:
    """Without the times and random numbers that make each poll's address new."""
    text = request.url + (request.body or b"")[:500].decode(errors="replace")
    return _WORD.sub(lambda word: "" if is_opaque(word[0]) or re.fullmatch(r"\d{10,}", word[0]) else word[0], text)
