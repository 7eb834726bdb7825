"""Sums up a crawl from its store."""

from pathlib import Path

from kage_py.guards.traps import one_per_family
from kage_py.guards.unsafe_links import without_tokens
from kage_py.options import Options
from kage_py.records import Changes, Kind, Problem, Result, State
from kage_py.store.store import Store
from kage_py.summary.skips import skip_groups
from kage_py.summary.survey import Survey

_EXAMPLES = 3


def sum_up(store: Store, options: Options, mirror: Path, seconds: float) -> Result:
    """The result of a first run that was not interrupted, and has written nothing. The caller adds the rest."""
    skips, actions = tuple(skip_groups(store, options)), store.frontier.actions(_EXAMPLES)
    return Result(
        mirror=mirror,
        index=None,
        report=store.report,
        pages=0 if options.only_files else store.frontier.count(Kind.PAGE),
        files=store.frontier.count(Kind.FILE),
        assets=store.asset_queue.count(),
        changes=Changes(),
        kept=0,
        skipped={each.reason: each.count for each in skips},
        skips=skips,
        actions=tuple(Problem.public(without_tokens(url), reason) for url, reason in actions),
        altered=store.alterations(),
        warnings=one_per_family(store.problems(State.UNAVAILABLE)),
        failures=store.problems(State.FAILED),
        remaining=store.frontier.unvisited() + store.asset_queue.count(State.QUEUED),
        unfollowed=count_unfollowed(store, options),
        survey=() if options.no_follow else Survey(store).of_queue(),
        continued=False,
        interrupted=False,
        seconds=seconds,
    )


def count_unfollowed(store: Store, options: Options) -> int:
    """The links that wait in the queue only because of --no-follow."""
    sql = "SELECT count(*) FROM frontier WHERE state = 'queued' AND NOT seed"
    return int(store.database.value(sql)) if options.no_follow else 0
