"""The links of a mirror that still lead to the site, grouped by why their targets have no copy."""

from collections import Counter, defaultdict

from kage_py import urls
from kage_py.mirror.live_links import LiveLinkCounter
from kage_py.reasons import Cause
from kage_py.records import LiveLinks, State
from kage_py.store.store import Store
from kage_py.summary.skips import shown_url

_COMMONEST = 2


def group_live_links(store: Store, counter: LiveLinkCounter) -> tuple[LiveLinks, ...]:
    links, targets = Counter[str](), Counter[str]()
    commonest: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for key, number in counter.commonest_first():
        reason, cause = _why_missing(store, key)
        links[reason] += number
        targets[reason] += 1
        if targets[reason] <= _COMMONEST:
            commonest[reason].setdefault(shown_url(store, key, cause), number)
    return tuple(LiveLinks(why, number, targets[why], commonest[why]) for why, number in links.most_common())


def _why_missing(store: Store, key: str) -> tuple[str, Cause]:
    sql = "SELECT state, reason, cause FROM frontier WHERE key = ?"
    own = store.database.row(sql, key) or ("", "", 0)
    state, reason, cause = store.database.row(sql, store.resources.follow(key)[0]) or own
    is_waiting = state in (State.QUEUED, State.ACTIVE)
    return "not reached" if is_waiting else urls.scrubbed(reason) or "not crawled", Cause(cause | own[2])
