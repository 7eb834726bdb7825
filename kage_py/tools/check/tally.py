"""Sorts rulings into a report. Only what needs attention is held in memory."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from kage_py import urls
from kage_py.guards.unsafe_links import without_tokens
from kage_py.policy.filters import UrlPatterns
from kage_py.policy.link_status import LinkStatus, LinkVerdict
from kage_py.reasons import Cause
from kage_py.tools.check.results import Finding, LinkReport, Subject

_EXAMPLES = 3
IGNORED = LinkVerdict(LinkStatus.SKIPPED, "matches --ignore")


class Tally:
    def __init__(self, ignore: Sequence[str], hide: Callable[[str], str]) -> None:
        self._hide = hide
        self.ignores = UrlPatterns(ignore).match
        self._working = 0
        self._actions: list[Finding] = []
        self._skipped: Counter[str] = Counter()
        self._found: dict[LinkStatus, dict[tuple[Subject, str], Finding]] = {standing: {} for standing in LinkStatus}

    def add(self, kind: Subject, url: str, ruling: LinkVerdict, holders: Callable[[], Iterable[str]]) -> None:
        standing, reason, detail, cause = (
            IGNORED if ruling.status != LinkStatus.WORKING and self.ignores(url) else ruling
        )
        if standing == LinkStatus.WORKING:
            self._working += 1
        elif standing == LinkStatus.SKIPPED:
            self._skipped[reason] += 1
            if cause & Cause.ACTION and self._skipped[reason] <= _EXAMPLES:
                self._actions.append(Finding(kind, without_tokens(self._shown(url)), reason))
        else:
            found, url = self._found[LinkStatus(standing)], self._shown(url)
            earlier = found[kind, url].pages if (kind, url) in found else ()  # under another token
            pages = tuple(sorted({*earlier, *map(self._shown, holders())}))
            found[kind, url] = Finding(kind, url, reason, self._hide(urls.scrubbed(detail)), pages)

    def _shown(self, url: str) -> str:
        return self._hide(urls.without_secrets(url))

    def report(self, pages: int, unread: int) -> LinkReport:
        broken, failed, unverified = (
            tuple(sorted(self._found[standing].values(), key=lambda each: (list(Subject).index(each.kind), each.url)))
            for standing in (LinkStatus.BROKEN, LinkStatus.FAILED, LinkStatus.UNVERIFIED)
        )
        return LinkReport(
            pages,
            self._working,
            broken,
            failed,
            unverified,
            dict(sorted(self._skipped.items())),
            unread,
            tuple(self._actions),
        )
