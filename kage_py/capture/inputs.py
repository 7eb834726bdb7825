"""The inputs of a rendered capture: noting them, and asking whether they still hold."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from cachetools import LRUCache

from kage_py import urls
from kage_py.concurrency import for_each
from kage_py.credentials import is_credential_name
from kage_py.download.cache import is_jsonp
from kage_py.download.redirects import MOST_REDIRECTS
from kage_py.errors import Skipped, Stalled, TimedOut, UrlError
from kage_py.net.logins import Logins
from kage_py.reasons import Cause, cause_of
from kage_py.records import Request, ResourceType, Response, Snapshot
from kage_py.records.visit import Answer, Trace
from kage_py.render.gate import only_reads
from kage_py.store.cache import ResultCache, fingerprint

Respond = Callable[[Request, ResourceType], Awaitable[Response]]

_MOST_ANSWERS = 2000
_MOST_CONFIRMED = 4096
_AT_ONCE = 16
_FILES = (ResourceType.SCRIPT, ResourceType.STYLE, ResourceType.PICTURE, ResourceType.MEDIA)
# The headers that the browser or kage acts on. Any other matters only if a script reads it.
_ACTED_ON = (
    *("content-type", "content-language", "content-disposition", "content-security-policy", "link", "location"),
    *("access-control-allow-", "access-control-expose-", "cross-origin-", "x-frame-options", "x-content-type-options"),
    *("referrer-policy", "permissions-policy", "feature-policy", "document-policy", "origin-trial", "default-style"),
)
# These differ between two transfers of one answer. A script that reads all headers is taken to have no use for them.
_OF_TRANSFER = {"date", "age", "expires", "connection", "keep-alive", "transfer-encoding", "set-cookie"}


@dataclass(frozen=True, slots=True)
class Input:
    request: Request
    type: ResourceType
    outcome: str  # see `outcome_of`
    is_shared: bool  # asking once a crawl is enough


def outcome_of(response: Response, read: Collection[str] = ()) -> str:
    """A fingerprint of all that a page can tell of the response, if its scripts read these headers."""

    def matters(name: str, value: str) -> bool:
        if name == "set-cookie" and "httponly" in value.lower():
            return False
        return name.startswith(_ACTED_ON) or name in read or ("*" in read and name not in _OF_TRANSFER)

    fields = ((name.lower(), value) for name, value in response.headers)
    headers = sorted(
        (name, value.partition(";")[0] if name == "set-cookie" else value)
        for name, value in fields
        if matters(name, value)
    )
    return fingerprint(response.status, response.body.digest, headers)


def _input(answer: Answer, read: Collection[str], *, is_borrowed: bool = False) -> Input:
    request, response = answer.request, answer.response
    if not response:
        return Input(request, answer.type, answer.error, is_borrowed)
    is_file = answer.type in _FILES and request.method == "GET" and not is_jsonp(response)
    return Input(request, answer.type, outcome_of(response, () if is_file else read), is_file or is_borrowed)


class InputLog:
    """The answers that one page gets, over all attempts at it."""

    def __init__(self, of_crawl: ResultCache, logins: Logins) -> None:
        """`of_crawl` has the last answer for each URL, which a tab's cache may give to a later page."""
        self._of_crawl = of_crawl
        self._logins = logins
        self._answers: list[Answer] = []
        self._unanswered = 0
        self._is_whole = True

    async def watch(self, respond: Respond, request: Request, type: ResourceType) -> Response:
        asked = Answer(self._without_site_cookies(request), type)
        is_awaited = type not in (ResourceType.PICTURE, ResourceType.MEDIA)  # a page is read with those still pending
        self._unanswered += is_awaited
        try:
            response = await respond(request, type)
        except UrlError as error:
            self._is_whole &= not isinstance(error, Stalled | TimedOut)
            self._add(replace(asked, error=error.reason, is_skipped=isinstance(error, Skipped)), is_awaited)
            raise
        self._add(replace(asked, response=response), is_awaited)
        return response

    def _without_site_cookies(self, request: Request) -> Request:
        """The next crawl gets its own. Those that a script wrote stay."""
        cookie = self._logins.jar(request.url).without_ours(request.headers.get("cookie"))
        return replace(request, headers=request.headers.without("cookie").plus([("Cookie", cookie)] * bool(cookie)))

    def _add(self, answer: Answer, was_awaited: bool) -> None:
        self._unanswered -= was_awaited
        self._is_whole &= len(self._answers) < _MOST_ANSWERS
        if self._is_whole:
            self._answers.append(answer)
        if answer.response:
            self._is_whole &= self._of_crawl.put(urls.without_fragment(answer.request.url), answer)

    def trace(self, snapshot: Snapshot) -> Trace | None:
        """None if timing may have shaped the snapshot, or a frame left before it could tell what it had read."""
        reads = snapshot.reads
        has_trouble = any(cause_of(reason) is not Cause.ALTERED for reason, _ in snapshot.warnings)
        if not reads or not self._is_whole or self._unanswered or snapshot.is_cut_short or has_trouble:
            return None
        frames = (each for each in self._answers if each.type is ResourceType.FRAME)
        shown = {each.request.url for each in frames if each.response and each.response.ok and each.response.is_html}
        if not set(map(urls.without_fragment, shown)) <= set(map(urls.without_fragment, reads.documents)):
            return None
        return Trace(tuple(self._answers), reads, tuple(self._borrowed(reads.resources)))

    def _borrowed(self, loaded: Collection[str]) -> Iterator[Answer]:
        """What the page got without asking. A URL that no page has asked for was answered by kage itself."""
        asked = {urls.without_fragment(each.request.url) for each in self._answers}
        for url in sorted(set(map(urls.without_fragment, loaded)) - asked):
            for _ in range(MOST_REDIRECTS):
                if not (answer := self._of_crawl.get(Answer, url)):
                    break
                yield answer
                if not (answer.response and answer.response.location):
                    break
                url = urls.without_fragment(urls.absolute(answer.response.location, url) or "")


def inputs_of(trace: Trace, page: str) -> list[Input] | None:
    """None if they cannot all be asked for again."""
    read = trace.reads.headers if trace.reads else ()
    found: dict[tuple[Request, ResourceType], Input] = {}
    for is_borrowed, answers in ((False, trace.answers), (True, trace.borrowed)):
        for answer in answers:
            if _is_telemetry(answer, page):
                continue
            new = _input(answer, read, is_borrowed=is_borrowed)
            # Two answers to one request, as to a poll, depend on when it is made.
            if not _can_repeat(answer) or found.setdefault((new.request, new.type), new).outcome != new.outcome:
                return None
    has_moved_on = sum(type is ResourceType.PAGE for _, type in found) > 1
    return None if has_moved_on else list(found.values())


def _is_telemetry(answer: Answer, page: str) -> bool:
    """A write that told the page nothing. The site's own endpoint may have something to say another time."""
    request, response = answer.request, answer.response
    if only_reads(request) or answer.type is ResourceType.PAGE:
        return False
    is_foreign = not urls.is_same_site(urls.origin(request.url), urls.origin(page))
    return answer.is_skipped or bool(is_foreign and response and response.ok and not response.body.size)


def _can_repeat(answer: Answer) -> bool:
    """The state keeps no credential, not even one that a script made up."""
    request, response = answer.request, answer.response
    is_signed = any(is_credential_name(name) for name, _ in request.headers.without("cookie"))
    return only_reads(request) and not is_signed and not (response and response.headers.mime == "text/event-stream")


class _Changed(Exception):
    pass


class InputCheck:
    """Asks for inputs again, by the way that the browser's requests take."""

    def __init__(self) -> None:
        self._confirmed = LRUCache[tuple[str, ...], bool](_MOST_CONFIRMED)

    async def holds(self, inputs: Sequence[Input], read: Collection[str], respond: Respond) -> bool:
        """Files go first: the data that a changed script used to ask for may be of no interest now."""
        if not all(only_reads(each.request) for each in inputs):
            return False  # the record may be anyone's
        if sum(each.type is ResourceType.PAGE for each in inputs) > 1:
            return False

        async def check(known: Input) -> None:
            if self._is_confirmed(known):
                return
            try:
                answer = Answer(known.request, known.type, await respond(known.request, known.type))
            except UrlError as error:
                answer = Answer(known.request, known.type, error=error.reason)
            if _input(answer, read).outcome != known.outcome:
                raise _Changed
            if known.is_shared:
                self._confirmed[_identity(known)] = True

        waiting = [each for each in inputs if not self._is_confirmed(each)]
        try:
            for is_shared in (True, False):
                if wave := [each for each in waiting if each.is_shared is is_shared]:
                    await for_each(check, wave, min(len(wave), _AT_ONCE))
        except _Changed:
            return False
        return True

    def _is_confirmed(self, known: Input) -> bool:
        return known.is_shared and self._confirmed.get(_identity(known), False)


def _identity(known: Input) -> tuple[str, ...]:
    return known.request.url, known.request.headers.get("origin"), known.outcome
