"""What a page's scripts ran into: requests that failed, and errors that nothing caught."""

from collections.abc import Callable, Iterator, Sequence

from kage_py import reasons, urls
from kage_py.policy.link_status import LinkStatus, LinkVerdict
from kage_py.records import ResourceType
from kage_py.records.crawl import ScriptError
from kage_py.records.visit import FailedRequest
from kage_py.tools.check.link_graph import LinkGraph
from kage_py.tools.check.report import Subject

_SUBJECTS = {ResourceType.SCRIPT: Subject.SCRIPT, ResourceType.DATA: Subject.DATA}
_GONE = tuple(map(reasons.http, (404, 410)))
# This is how a site learns that nobody is logged in.
_NO_LOGIN = (*map(reasons.http, (401, 403)), reasons.GRAPHQL_NO_LOGIN)
_BUSY = tuple(map(reasons.http, (408, 429, 502, 503, 504)))
_BAD_DATA = (reasons.BROKEN_JSON, reasons.GRAPHQL_ERROR)


def is_refusal(reason: str) -> bool:
    return reason.startswith(("HTTP 4", "HTTP 5"))


def _status_of(failed: FailedRequest) -> LinkStatus | None:
    """None for what is no finding, such as the telemetry of another site."""
    reason, is_script = failed.reason, failed.type is ResourceType.SCRIPT
    if not failed.is_own:
        return LinkStatus.BROKEN if is_script and reason in _GONE else None
    if is_script and (is_refusal(reason) or reason == reasons.NO_SCRIPT):
        return LinkStatus.BROKEN
    if reason in _BUSY or (failed.is_outage and not is_refusal(reason)):
        return LinkStatus.FAILED
    if is_script:
        return None  # an empty file is a script too
    is_broken = (is_refusal(reason) or reason in _BAD_DATA) and reason not in _NO_LOGIN
    return LinkStatus.BROKEN if is_broken else LinkStatus.UNVERIFIED


class ScriptFaults:
    def __init__(self, graph: LinkGraph, hide: Callable[[str], str]) -> None:
        self._graph = graph
        self._hide = hide

    def note(self, page: str, failures: Sequence[FailedRequest], errors: Sequence[ScriptError]) -> None:
        for kind, key, verdict in self._findings(failures, errors):
            self._graph.add(urls.crawl_key(page), {(kind, key): key})
            self._graph.set_verdict(kind, key, verdict)

    def _findings(
        self, failures: Sequence[FailedRequest], errors: Sequence[ScriptError]
    ) -> Iterator[tuple[Subject, str, LinkVerdict]]:
        for failed in failures:
            if (kind := _SUBJECTS.get(failed.type)) and (status := _status_of(failed)):
                how = "" if failed.method == "GET" else failed.method
                verdict = LinkVerdict(status, failed.reason, (how + failed.operation).strip())
                yield kind, self._hide(urls.without_fragment(failed.url)), verdict
        for error in errors:
            message, source = (self._hide(urls.scrubbed(each)) for each in (error.message, error.source))
            yield Subject.ERROR, f"{source} {message}", LinkVerdict(LinkStatus.BROKEN, message, source)
