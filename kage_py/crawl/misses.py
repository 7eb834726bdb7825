"""A script, data or frame that a page asked for, and got no good answer to."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from kage_py import urls
from kage_py.crawl.hangs import operation
from kage_py.errors import Failed
from kage_py.records import Request, Response, Use, reasons

NO_ANSWER, NO_JSON = "no answer", "broken JSON"
_NO_LOGIN = "a GraphQL error that asks for a login"
LOGIN_ENDED = (*map(reasons.http, (401, 419, 440)), _NO_LOGIN)  # the last two statuses are Laravel's and IIS's
_NOT_FOR_PAGES = re.compile(r"/(?:api|graphql)\b|\.(?:json|md|txt|csv|xml)$")
_SERIAL = re.compile(r"(?<![\w-])(?=[\w-]*\d)[\w-]+")  # an id, a version or a token
_LONGEST_ERROR = 10_000
_TAIL = 64


@dataclass(frozen=True, slots=True)
class Miss:
    url: str
    use: Use
    cause: str
    operation: str
    is_own: bool
    is_outage: bool  # the server is out of order, as opposed to saying no

    @classmethod
    def of(cls, request: Request, use: Use, cause: str, *, is_own: bool, is_outage: bool) -> "Miss":
        return cls(request.url, use, cause, operation(request), is_own, is_outage)

    @property
    def place(self) -> str:
        """The same from run to run."""
        place = ("" if self.is_own else urls.host(self.url)) + urlsplit(self.url).path
        return _SERIAL.sub("*", place)[:200] + self.operation

    @property
    def flaw(self) -> str:
        """As a copy remembers it."""
        return f"{self.cause} at {self.place}"

    @property
    def detail(self) -> str:
        return f"{urls.without_secrets(self.url)}: {self.cause}"

    @property
    def loss(self) -> Failed | None:
        return Failed(reasons.DATA_FAILED, self.detail) if self.is_own and self.is_outage else None

    def warning(self, is_logged_in: bool) -> tuple[str, str] | None:
        """None for how sites commonly learn that a file is not there, or that nobody is logged in."""
        is_expected = self.cause in reasons.GONE or (self.cause in LOGIN_ENDED and not is_logged_in)
        if self.use is Use.FRAME and not self.is_outage:
            return None  # the copy shows the same refusal as the live page
        if not self.is_own:
            return "saved without a script, data or frame of another site", f"{urls.origin(self.url)}: {self.cause}"
        if self.use is Use.SCRIPT and self.cause in reasons.GONE:
            return reasons.MISSING_SCRIPT, urls.without_secrets(self.url)
        return None if is_expected else ("saved without an answer that it asked for", self.detail)


def is_outage(status: int) -> bool:
    return status >= 500 or status in (408, 429)


def fault_of(request: Request, use: Use, response: Response, was_redirected: bool) -> str | None:
    """What keeps this answer from being a good one."""
    if response.status >= 400:
        return reasons.http(response.status)
    if not response.ok:
        return None
    if use is Use.SCRIPT and is_no_script(response):
        return "no script"
    if use is not Use.DATA:
        return None
    wants_data = "json" in request.headers.get("accept") or _NOT_FOR_PAGES.search(urlsplit(request.url).path)
    if (wants_data or was_redirected) and _is_document(response):
        return "an HTML page"
    if "json" not in response.headers.mime or response.status != 200:
        return None
    return NO_JSON if _is_cut_off(request, response) else _graphql_error(response)


def is_no_script(response: Response) -> bool:
    return not response.body.size or _is_document(response)


def _is_document(response: Response) -> bool:
    return response.body.read(0, 256).lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith((b"<!doctype html", b"<html"))


def _is_cut_off(request: Request, response: Response) -> bool:
    """A POST may rightly get an empty answer."""
    if not response.body.size:
        return request.method == "GET"
    first, last = response.body.read(0, 1), response.body.read(max(response.body.size - _TAIL, 0)).rstrip()[-1:]
    return first in (b"{", b"[") and last not in (b"}", b"]", b"")


def _graphql_error(response: Response) -> str | None:
    """It comes with status 200, alone or in a batch."""
    if response.body.size > _LONGEST_ERROR or b'"errors"' not in (data := response.body.read()):
        return None
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        answer = json.loads(data)
        errors = [each["errors"][0] for each in (answer if isinstance(answer, list) else [answer]) if "errors" in each]
        if any("message" in error for error in errors):
            return _NO_LOGIN if b'"UNAUTHENTICATED"' in data else "a GraphQL error"
    return None
