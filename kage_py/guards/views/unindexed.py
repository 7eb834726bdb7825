"""Views that many pages have of themselves and that the site itself marks noindex and nofollow, such as histories."""

import re
from urllib.parse import unquote

from kage_py import urls
from kage_py.guards.views.marks import Mark, Marks
from kage_py.guards.views.verdicts import Hold, Signals
from kage_py.queries import Address, address
from kage_py.records import Entry
from kage_py.store.store import Store

LEAST_SUBJECTS = 3  # so many pages must have a view before it counts as one that every page has
MOST_LOOKS = 100  # after so many in vain, it is no longer cheap to look
_PAGE = re.compile(r"/page[/-]?\d+/?$")
_NUMBER = re.compile(r"\d+")


class UnindexedViews:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._evidence = store.evidence
        self._marks = Marks(store.evidence)

    def is_noindex(self, page: Entry, signals: Signals) -> bool:
        """It says nothing on a site whose seed has it too, as a staging site's does."""
        if signals.is_noindex:
            self._marks.add(Mark.NOINDEX, page.key)
        elif page.seed:
            self._store.state.indexable_in_crawl = self._store.crawl
        return signals.is_noindex and self._store.state.indexable_in_crawl == self._store.crawl

    def judge(self, page: Entry, is_marked: bool, has_own_text: bool) -> bool:
        """Whether a visited page is one. `is_marked` is for both noindex and nofollow."""
        if not (kind := _kind(page)) or self._marks.has(Mark.NOINDEX, page.referrer):
            return False
        if not is_marked:
            self._evidence.count(kind, finds=1)
            return False
        self._evidence.count(kind, looks=self._marks.add(Mark.HAS_UNINDEXED_VIEW, kind, page.referrer))
        is_common = self._evidence.tally(kind).looks >= LEAST_SUBJECTS
        self._evidence.count(kind, finds=is_common and has_own_text)  # the first ones have the words of their template
        return is_common and not has_own_text

    def alike(self, link: Entry) -> int:
        """How many views like it were marked, if all of them were."""
        kinds = filter(None, (_kind(link), *_kinds_by_pair(address(link.key))))
        return max((looks for looks, finds in map(self._evidence.tally, kinds) if not finds), default=0)

    def rules_out(self, link: Entry, hold: int) -> bool:
        return self.alike(link) >= (MOST_LOOKS if hold == Hold.UNTIL_CONTENT_IS_DONE else LEAST_SUBJECTS)


def _kind(link: Entry) -> str | None:
    """For a link that names its own page, what it asks of it: `action=history`, `oldid=0` or `/backlinks/*`."""
    own, page, host = address(link.key), address(link.referrer), urls.host(link.key)
    name = unquote(page.path).rstrip("/").rpartition("/")[2]
    if not own.pairs:
        segments = unquote(own.path).split("/")[3:]
        if page.pairs or not name or name not in segments or own.path == page.path or _PAGE.search(own.path):
            return None
        after = segments[segments.index(name) + 1 :]
        return f"{host} /*/{'/'.join(after)}" if after else f"{host} /{'/'.join(segments[:-1])}/*"
    names = {name, *(value for _, value in page.pairs)}
    added = own.only(lambda pair: pair[1] not in names)
    is_about = len(added.pairs) < len(own.pairs) or (own.path == page.path and not page.pairs)
    if not is_about or own.is_page_of(page):
        return None
    # A word says more than a number, which may be the id of anything.
    return min(_kinds_by_pair(added), key=lambda kind: kind.endswith("0"), default=None)


def _kinds_by_pair(own: Address) -> list[str]:
    return [f"{urls.host(own.path)} {name}={_NUMBER.sub('0', value)}" for name, value in own.pairs]
