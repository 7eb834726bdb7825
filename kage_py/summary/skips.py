"""For each reason that URLs were skipped for: how many, an example, and the option that lifts the rule."""

from collections.abc import Iterator
from dataclasses import replace

from kage_py import urls
from kage_py.guards.unsafe_links import without_tokens
from kage_py.guards.views.rules import ViewRules
from kage_py.options import Options
from kage_py.options.rules import parse_rules
from kage_py.policy.scope import Scope
from kage_py.reasons import META_NOFOLLOW, NOFOLLOW, Cause, filtered, redirected
from kage_py.records import SkipGroup, Suggestion
from kage_py.store.store import Store

# SQLite takes the other columns from the row that has the minimum. That is one on a subdomain of the site, which the
# user is the likeliest to want, and then the shortest, which is the easiest to read.
_GROUPS = f"""SELECT reason, count(*), url, cause, target,
    min(printf('%d%08d', NOT (cause & {Cause.OUT_OF_SCOPE} AND instr(url, ?)), length(url)) || url) FROM (
    SELECT key AS url, reason, cause, iif(cause & {Cause.REDIRECTED}, detail, '') AS target
        FROM frontier WHERE state = 'skipped'
    UNION SELECT url, reason, cause, '' FROM wanted WHERE state = 'skipped') GROUP BY reason ORDER BY reason"""
# Links that act have no entry: a ready-made --allow-action would invite pasting it unread.
_SWITCHES = {
    Cause.ROBOTS: Suggestion(("--no-robots",)),
    Cause.VIEW: Suggestion(("--keep-views",)),
    Cause.PROFILE: Suggestion(("--no-profile",)),
    Cause.META_ROBOTS: Suggestion(("--meta-robots",), remove=True),
    Cause.ONLY_PAGES: Suggestion(("--only-pages",), remove=True),
    Cause.DELETED: Suggestion(("--keep-deleted",), remove=True),
}
# These wait in the store as JSON, which keeps no cause.
_BY_TEXT = {NOFOLLOW: Suggestion(("--follow-nofollow",)), META_NOFOLLOW: _SWITCHES[Cause.META_ROBOTS]}


def skip_groups(store: Store, options: Options) -> Iterator[SkipGroup]:
    hosts = [urls.host(each) for each in (*store.state.seeds, *store.state.twins)]
    for reason, number, url, flags, target, _ in store.database.rows(_GROUPS, f".{urls.without_www(hosts[0])}/"):
        option = _lifting(reason, cause := Cause(flags), target or url, hosts, options)
        yield SkipGroup(reason, number, shown_url(store, url, cause), option)


def _lifting(reason: str, cause: Cause, url: str, hosts: list[str], options: Options) -> Suggestion | None:
    if reason in _BY_TEXT:
        return _BY_TEXT[reason]
    if Cause.OUT_OF_SCOPE in cause:
        return _widening(url, hosts, options)
    if Cause.EXCLUDED in cause:
        paths = [path for path in options.exclude if Scope(hosts, Options(exclude=(path,))).excludes(url)]
        return Suggestion(tuple(word for path in paths for word in ("--exclude", path)), remove=True) if paths else None
    if Cause.IGNORED_PARAMETER in cause:
        names = (name for name in options.ignore_param if ViewRules(Options(ignore_param=(name,))).omission(url, None))
        return Suggestion(tuple(word for name in names for word in ("--ignore-param", name)), remove=True)
    if Cause.FILTERED in cause:
        rules = (rule.text for text in (*options.filter_file, *options.filter) for rule in parse_rules(text))
        rule = next((each for each in rules if reason in (filtered(each), redirected(filtered(each)))), None)
        return Suggestion(("--filter", rule), remove=True) if rule else None
    return next((option for flag, option in _SWITCHES.items() if flag in cause), None)


def _widening(url: str, hosts: list[str], options: Options) -> Suggestion | None:
    """The scope has several rules, and this lifts the first that refuses the URL."""
    if not urls.is_web(url):
        return None
    if not Scope(hosts, options).reaches(url):
        if Scope(hosts, replace(options, subdomains=True)).reaches(url):
            return Suggestion(("--subdomains",))
        return Suggestion(("--external-depth", str(options.external_depth + 1)))
    if Scope(hosts, options).refusal(url):
        words = (word for path in options.scope_prefix for word in ("--scope-prefix", path))
        return Suggestion(tuple(words), remove=True)
    return Suggestion(("--travel", "both"))


def shown_url(store: Store, url: str, cause: Cause) -> str:
    """Without secrets. The token of a link that acts may have any name."""
    name = store.state.publisher.name(url)
    return without_tokens(name) if Cause.ACTION in cause else name
