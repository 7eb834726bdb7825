"""Sorts rulings into a report. Only what needs attention is held in memory."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from kage_py import urls
from kage_py.audit.check.results import Finding, LinkReport, Subject
from kage_py.policy.actions import without_tokens
from kage_py.policy.patterns import UrlPatterns
from kage_py.policy.rulings import Ruling, Standing
from kage_py.records.reasons import is_action

_EXAMPLES = 3
IGNORED = Ruling(Standing.SKIPPED, "matches --ignore")


class Tally:
    def __init__(self, ignore: Sequence[str], hide: Callable[[str], str]) -> None:
        self._hide = hide
        self.ignores = UrlPatterns(ignore).match
        self._working = 0
        self._actions: list[Finding] = []
        self._skipped: Counter[str] = Counter()
        self._found: dict[Standing, dict[tuple[Subject, str], Finding]] = {standing: {} for standing in Standing}

    def add(self, kind: Subject, url: str, ruling: Ruling, holders: Callable[[], Iterable[str]]) -> None:
        standing, reason, detail = IGNORED if ruling.standing != Standing.WORKING and self.ignores(url) else ruling
        if standing == Standing.WORKING:
            self._working += 1
        elif standing == Standing.SKIPPED:
            self._skipped[reason] += 1
            if is_action(reason) and self._skipped[reason] <= _EXAMPLES:
                self._actions.append(Finding(kind, without_tokens(self._shown(url)), reason))
        else:
            found, url = self._found[Standing(standing)], self._shown(url)
            earlier = found[kind, url].pages if (kind, url) in found else ()  # under another token
            pages = tuple(sorted({*earlier, *map(self._shown, holders())}))
            found[kind, url] = Finding(kind, url, reason, self._hide(urls.scrubbed(detail)), pages)

    def _shown(self, url: str) -> str:
        return self._hide(urls.without_secrets(url))

    def report(self, pages: int, unread: int) -> LinkReport:
        broken, failed, unverified = (
            tuple(sorted(self._found[standing].values(), key=lambda each: (list(Subject).index(each.kind), each.url)))
            for standing in (Standing.BROKEN, Standing.FAILED, Standing.UNVERIFIED)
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
