"""One file from the fetcher, through its redirects and past the store, which would only hold a second copy."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from kage_py import reasons, urls
from kage_py.crawl.context import CrawlContext
from kage_py.download.cache import MOST_REDIRECTS, check_status, redirect_target
from kage_py.errors import Unavailable
from kage_py.net.client import RawResponse
from kage_py.records import Body, Request, Response

UNLIMITED = 2**62  # with no limit at all, the client takes a long body of unknown length for an endless stream
_NO_BODY = Body("", 0, Path())


async def follow(
    site: CrawlContext,
    request: Request,
    limit: int = UNLIMITED,
    admit: Callable[[str], Awaitable[None]] | None = None,
    persist: bool = True,
) -> tuple[str, RawResponse]:
    """The last URL, and its answer, which has content or is 416. The caller closes the body."""
    for _ in range(MOST_REDIRECTS + 1):
        url = urls.without_fragment(request.url)
        if admit:
            await admit(url)
        answer = await site.fetcher.fetch(replace(request, url=url), limit, persist=persist)
        head = Response(url, answer.status, answer.headers, _NO_BODY)
        if answer.status in (200, 203) or _is_wanted_range(request, answer):
            return url, answer
        answer.body.close()
        if not (target := redirect_target(head, url)):
            check_status(head)
            raise Unavailable(reasons.http(answer.status))
        request = replace(request, url=target)
    raise Unavailable("too many redirects")


def _is_wanted_range(request: Request, answer: RawResponse) -> bool:
    """Some servers send a range unasked, which is the file only if it runs from end to end."""
    if request.headers.get("range"):
        return answer.status in (206, 416)
    span = re.fullmatch(r"bytes 0-(\d{1,19})/(\d{1,19})", answer.headers.get("content-range"))
    return answer.status == 206 and span is not None and int(span[1]) + 1 == int(span[2])


def is_gzip_name(name: str) -> bool:
    """Some servers call the compression of such a file its Content-Encoding, which must then not be undone."""
    return name.lower().endswith((".gz", ".tgz", ".svgz"))
