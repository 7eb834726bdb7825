"""The inputs of a rendered capture: noting them, and asking whether they still hold."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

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
from kage_py.records.crawl import PageReads
from kage_py.records.visit import Answer, Trace
from kage_py.render.gate import only_reads
from kage_py.store.cache import ResultCache, fingerprint

Respond = Callable[[Request, ResourceType], Awaitable[Response]]

_MOST_ANSWERS = 2000
_MOST_REMEMBERED, _MOST_RECENT = 4096, 1024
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
    is_file: bool  # a script, style or picture, which is the same whichever page asks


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


class LatestAnswers:
    """The last answer of this crawl for each URL. A tab's cache may give it to a later page."""

    def __init__(self, cache: ResultCache, tabs: int) -> None:
        self.of_apps = LRUCache[str, list[InputLog]](tabs + 2)  # for each running app, the logs of its pages
        self.are_complete = True
        self._all = cache.temporary()
        self._recent = LRUCache[str, Answer | None](_MOST_RECENT)

    def add(self, answer: Answer) -> None:
        self._recent[url := urls.without_fragment(answer.request.url)] = answer
        self.are_complete &= self._all.put(url, answer)

    def leading_from(self, url: str) -> Iterator[Answer]:
        """With its redirects. A URL that no page has asked for was answered by kage itself."""
        for _ in range(MOST_REDIRECTS):
            if url not in self._recent:
                self._recent[url] = self._all.get(Answer, url)
                self.are_complete &= not self._all.is_damaged
            if not (answer := self._recent[url]):
                return
            yield answer
            if not (answer.response and answer.response.location):
                return
            url = urls.without_fragment(urls.absolute(answer.response.location, url) or "")


class InputLog:
    """The answers that one page gets, over all attempts at it."""

    def __init__(self, latest: LatestAnswers, logins: Logins) -> None:
        self._latest = latest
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
        if answer.response and answer.type is not ResourceType.PAGE:
            self._latest.add(answer)

    def trace(self, snapshot: Snapshot) -> Trace | None:
        """Call once. None if timing may have shaped the snapshot, or not all that it was made from is known."""
        logs = self._with_earlier_pages(snapshot.move.instance) if snapshot.move else [self]
        if not (reads := snapshot.reads) or snapshot.is_cut_short:
            return None
        if any(cause_of(why) is not Cause.ALTERED and why not in reads.steady_warnings for why, _ in snapshot.warnings):
            return None
        answers = [answer for log in logs for answer in log._answers]
        has_start = any(each.type is ResourceType.PAGE for each in answers)
        if not has_start or any(log._unanswered or not log._is_whole for log in logs) or _lost_frame(answers, reads):
            return None
        asked = {urls.without_fragment(each.request.url) for each in answers}
        for url in sorted(set(map(urls.without_fragment, reads.resources)) - asked):
            answers += self._latest.leading_from(url)
        return Trace(tuple(answers), reads) if self._latest.are_complete else None

    def _with_earlier_pages(self, instance: str) -> list["InputLog"]:
        """A running app may remember any answer that it has had since it started."""
        logs = self._latest.of_apps.setdefault(instance, [])
        logs.append(self)
        if sum(len(log._answers) for log in logs) > _MOST_ANSWERS:
            logs.clear()  # with its start, so that its later pages get no trace either
        return logs


def _lost_frame(answers: Sequence[Answer], reads: PageReads) -> bool:
    """Whether one was removed or went elsewhere before it could tell what it had read."""
    frames = (each for each in answers if each.type is ResourceType.FRAME)
    shown = {each.request.url for each in frames if each.response and each.response.ok and each.response.is_html}
    return not set(map(urls.without_fragment, shown)) <= set(map(urls.without_fragment, reads.documents))


def inputs_of(trace: Trace, page: str) -> list[Input] | None:
    """None if they cannot all be asked for again."""
    read = trace.reads.headers if trace.reads else frozenset()
    found: dict[tuple[Request, ResourceType], Input] = {}
    for answer in trace.answers:
        if _is_telemetry(answer, page):
            continue
        # Two answers to one request, as to a poll, depend on when it is made.
        if not (new := _input(answer, read)) or found.setdefault((new.request, new.type), new) != new:
            return None
    return inputs if _are_repeatable(inputs := list(found.values())) else None


def _is_telemetry(answer: Answer, page: str) -> bool:
    """A write that told the page nothing. The site's own endpoint may have something to say another time."""
    request, response = answer.request, answer.response
    if only_reads(request) or answer.type is ResourceType.PAGE:
        return False
    is_foreign = not urls.is_same_site(urls.origin(request.url), urls.origin(page))
    return answer.is_skipped or bool(is_foreign and response and response.ok and not response.body.size)


@lru_cache(maxsize=_MOST_REMEMBERED)  # pages share most of theirs
def _input(answer: Answer, read: frozenset[str]) -> Input | None:
    """None for a stream, and for a credential: the state keeps none, not even one that a script made up."""
    request, response = answer.request, answer.response
    if any(is_credential_name(name) for name, _ in request.headers.without("cookie")):
        return None
    if not response:
        return Input(request, answer.type, answer.error, is_file=False)
    if response.headers.mime == "text/event-stream":
        return None
    is_file = answer.type in _FILES and request.method == "GET" and not is_jsonp(response)
    return Input(request, answer.type, outcome_of(response, () if is_file else read), is_file)


def _are_repeatable(inputs: Sequence[Input]) -> bool:
    """Nothing that could change the site is sent again, and a page that went on to another is not followed."""
    return (
        all(only_reads(each.request) for each in inputs) and sum(each.type is ResourceType.PAGE for each in inputs) <= 1
    )


class _Changed(Exception):
    pass


@dataclass
class _Verdict:
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)
    holds: bool | None = None


class InputCheck:
    """Asks for inputs again, each once a crawl, by the way that the browser's requests take."""

    def __init__(self) -> None:
        self._verdicts = LRUCache[Hashable, _Verdict](_MOST_REMEMBERED)

    async def holds(self, inputs: Sequence[Input], read: Collection[str], respond: Respond) -> bool:
        """Files go first: the data that a changed script used to ask for may be of no interest now."""
        if not _are_repeatable(inputs):  # the record may be anyone's
            return False

        async def check(pair: tuple[Input, _Verdict]) -> None:
            known, verdict = pair
            async with verdict.asking:
                if verdict.holds is None:
                    verdict.holds = await _outcome_now(known, read, respond) == known.outcome
            if not verdict.holds:
                raise _Changed

        pairs = [(each, verdict) for each in inputs if not (verdict := self._verdict(each)).holds]
        if any(verdict.holds is False for _, verdict in pairs):
            return False
        try:
            for is_file in (True, False):
                if wave := [pair for pair in pairs if pair[0].is_file is is_file]:
                    await for_each(check, wave, min(len(wave), _AT_ONCE))
        except _Changed:
            return False
        return True

    def _verdict(self, known: Input) -> _Verdict:
        request = known.request
        key = (request.url, request.headers.get("origin"), known.outcome) if known.is_file else known
        if (verdict := self._verdicts.get(key)) is None:
            verdict = self._verdicts[key] = _Verdict()
        return verdict


async def _outcome_now(known: Input, read: Collection[str], respond: Respond) -> str:
    try:
        return outcome_of(await respond(known.request, known.type), () if known.is_file else read)
    except UrlError as error:
        return error.reason
