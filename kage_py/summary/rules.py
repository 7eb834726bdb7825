"""Warnings about the user's own rules: one that matched nothing, and a filter that refused a stylesheet."""

from collections.abc import Iterator

from kage_py import urls
from kage_py.options import Options
from kage_py.options.rules import parse_rules
from kage_py.policy.filters import Filters
from kage_py.policy.scope import Scope
from kage_py.reasons import Cause, Reason
from kage_py.records import Suggestion
from kage_py.store.store import Store

_UNMATCHED = Reason("a rule matched nothing that the crawl met", Cause.UNMATCHED_RULE)
_REFUSED_STYLE = "a filter refused a stylesheet, so pages may look broken"
# A prefix is itself added as a start, which shows nothing if the site has no page there.
_MET = "SELECT key FROM frontier WHERE referrer != '' OR seed OR state NOT IN ('unavailable', 'failed')"
_REDIRECT_TARGETS = (
    f"SELECT detail FROM frontier WHERE state = 'skipped' AND cause & {Cause.REDIRECTED} AND detail != ''"
)


def warn_of_rules(store: Store, options: Options, filters: Filters, is_continued: bool) -> None:
    """`filters` are those that this run has used."""
    database = store.database
    unmatched = {str(each) for each in (*_unmatched_paths(store, options), *_unmatched_filters(options, filters))}
    with database.transaction():
        earlier = list(database.rows("DELETE FROM warnings WHERE cause = ? RETURNING detail", Cause.UNMATCHED_RULE))
        if is_continued:  # an earlier run may have matched a script's request, of which the store has no record
            unmatched &= {detail for (detail,) in earlier}
        for option in unmatched:
            store.warn(store.state.seeds[0], _UNMATCHED, option)
        sql = "SELECT url, reason FROM wanted WHERE role = 'style' AND state = 'skipped' AND cause & ?"
        for url, reason in list(database.rows(sql, Cause.FILTERED)):
            store.warn(url, _REFUSED_STYLE, reason)


def _unmatched_paths(store: Store, options: Options) -> Iterator[Suggestion]:
    for option, paths in (("--exclude", options.exclude), ("--scope-prefix", options.scope_prefix)):
        for path in paths:
            is_under = Scope((), Options(exclude=(path,))).excludes  # both options match a path in the same way
            met = store.database.rows(f"{_REDIRECT_TARGETS} UNION ALL {_MET}")
            if not any(urls.is_web(url) and is_under(url) for (url,) in met):
                yield Suggestion((option, path))


def _unmatched_filters(options: Options, filters: Filters) -> Iterator[Suggestion]:
    """A file may be a list for many sites, so it is enough that one of its rules matched."""
    for text in options.filter:
        for rule in parse_rules(text):
            is_untried = rule.is_mime and options.only_pages  # no file was fetched, so no type is known
            if rule.text not in filters.matched and not is_untried:
                yield Suggestion(("--filter", rule.text))
    if any(
        text and filters.matched.isdisjoint(each.text for each in parse_rules(text)) for text in options.filter_file
    ):
        yield Suggestion(("--filter-file",))
