"""What fills the frontier, and for each group of URLs the option that leaves it out."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from urllib.parse import unquote_plus

from kage_py import queries, urls
from kage_py.credentials import may_be_token
from kage_py.errors import UsageError
from kage_py.options import parse_options
from kage_py.options.declare import flag
from kage_py.policy.filters import Filters
from kage_py.policy.scope import Scope
from kage_py.reasons import Cause
from kage_py.records import Progress, Suggestion, UrlGroup
from kage_py.redaction.redactor import REDACTED
from kage_py.store.store import Store
from kage_py.summary.shapes import ANY, Cluster, cluster

_MOST_GROUPS = 6
_SAMPLE = 2000
_TRIED = 50  # URLs of a group, and seeds, that a suggestion is tried on
_LONGEST_NAME = 100
_LEAST_VIEWS = 3
_FIRST_NOTICE = 200  # URLs in the queue
_QUEUED = "state IN ('queued', 'active')"  # an interruption leaves some active
_ADMITTED = "state IN ('queued', 'active', 'saved')"
# A multiplicative hash. Every tenth rank would pick the same link of each page that has ten.
_HASHED_RANK = "(rank * 2654435761) % 4294967296 / 4294967296.0"


class Survey:
    """It reads a sample of the frontier, so its memory does not grow with the crawl."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database

    def of_queue(self) -> tuple[UrlGroup, ...]:
        return self._groups(_QUEUED)

    def of_site(self) -> tuple[UrlGroup, ...]:
        """What has been read, together with what is queued."""
        return self._groups(_ADMITTED)

    def _groups(self, condition: str) -> tuple[UrlGroup, ...]:
        if not (total := self._database.value(f"SELECT count(*) FROM frontier WHERE {condition}")):
            return ()
        sql = f"SELECT key FROM frontier WHERE {condition} AND {_HASHED_RANK} < ? ORDER BY depth, rank"
        keys = [key for (key,) in self._database.rows(sql, _SAMPLE / total)]
        found = cluster(keys, self._may_show, lambda key: self._store.frontier.state(key) is not None)
        starts = [key for (key,) in self._database.rows("SELECT key FROM frontier WHERE depth = 0 LIMIT ?", _TRIED)]
        views = self._view_parameters()
        found = [each._replace(names_page=False) if unquote_plus(each.parameter) in views else each for each in found]
        return tuple(self._group(each, total / len(keys), starts) for each in found[:_MOST_GROUPS])

    def _view_parameters(self) -> set[str]:
        """Those with which several pages have shown nothing more than without."""
        sql = f"SELECT key, target FROM aliases JOIN frontier USING (key) WHERE cause & {Cause.SEEN} LIMIT ?"
        pairs = (map(queries.address, row) for row in self._database.rows(sql, _SAMPLE))
        counts = Counter(name for view, original in pairs for name in view.names() - original.names())
        return {name for name, number in counts.items() if number >= _LEAST_VIEWS}

    def _may_show(self, word: str) -> bool:
        is_secret = REDACTED in self._store.state.publisher.redactor.hide(word) or may_be_token(word)
        return len(word) <= _LONGEST_NAME and not is_secret

    def _group(self, found: Cluster, scale: float, starts: list[str]) -> UrlGroup:
        is_home = found.shape.origin in {*map(urls.origin, starts[:1]), *self._store.state.twins}
        return UrlGroup(
            path=("" if is_home else found.shape.origin) + found.shape.path,
            parameter=found.parameter,
            count=round(len(found.keys) * scale),
            example=self._store.state.publisher.so_far(found.keys[0]),
            option=_suggestion(found, starts),
        )


def _suggestion(found: Cluster, starts: list[str]) -> Suggestion | None:
    """Ignoring a parameter is best, as links with it then lead to the saved page."""
    name = unquote_plus(found.parameter)
    own = queries.address(found.keys[0]).only(lambda pair: pair[0] == name)
    if own != own.without_paging():
        return None  # all that only the further pages of a list lead to would be lost
    may_ignore = not found.names_page or own != own.without_sorting()
    if name and may_ignore and name.isprintable() and name == name.strip() and ANY not in name:
        return Suggestion(("--ignore-param", name))
    for option, value in _rules(found):
        try:
            refuses = _matcher(option, value)
        except UsageError:  # the path has characters that the option does not take
            continue
        if all(map(refuses, found.keys[:_TRIED])) and not any(map(refuses, starts)):
            return Suggestion((flag(option), value))
    return None


def _rules(found: Cluster) -> Iterator[tuple[str, str]]:
    """The options that may leave the group out, plainest first."""
    *folders, last = found.shape.segments
    pattern = "/".join((urls.host(found.shape.origin), *(each.replace(ANY, "*[name]") for each in folders), last))
    if found.parameter:
        yield "filter", f"-{pattern}?{found.parameter}=*"
        yield "filter", f"-{pattern}?*{found.parameter}*"
    else:
        if ANY not in folders:
            yield "exclude", found.shape.path.removesuffix(f"/{ANY}") or "/"
        if found.shape.segments != (ANY,):
            yield "filter", f"-{pattern}"


def _matcher(option: str, value: str) -> Callable[[str], bool]:
    """Whether the option refuses a URL, by the code that a crawl would ask."""
    options = parse_options({option: value})
    scope, filters = Scope((), options), Filters(options.filter)
    return lambda url: scope.excludes(url) or not filters.ruling(url).by_url.admits


class QueueWatcher:
    """Passes progress on, and adds a survey each time that the queue has doubled."""

    def __init__(self, store: Store, report: Callable[[Progress], None]) -> None:
        self._survey = Survey(store)
        self._report = report
        self._next_notice = _FIRST_NOTICE

    def __call__(self, progress: Progress) -> None:
        if progress.waiting >= self._next_notice:
            self._next_notice = 2 * progress.waiting
            progress = replace(progress, queue=self._survey.of_queue())
        self._report(progress)
