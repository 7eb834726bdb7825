"""Tells content from views of it: sort orders, filters, return addresses, histories.

A visited page is judged by what it shows, in its turn. A link with a query is held back until the plain pages are done.
It is then looked at if a page of content has it, or if it has a value that was never tried. Only links that put tried
values together are sampled, and left out if the samples show nothing new.
"""

import re
from collections.abc import Callable
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from kage_py import queries, urls
from kage_py.guards import traps
from kage_py.mimes import is_named_as_file
from kage_py.policy.robots import page_directives
from kage_py.queries import Address, address
from kage_py.reasons import Cause, Reason
from kage_py.records import Entry, Kind
from kage_py.records.visit import ContentDigest, Page
from kage_py.rewrite.digest import long_hash, short_hashes
from kage_py.rewrite.discover import discover_html
from kage_py.store.store import Store

_SEEN = Cause.VIEW | Cause.SEEN
DUPLICATE = Reason("shows the same as a saved page, where its links lead", _SEEN)
SORTED = Reason("a sort order that shows nothing new", _SEEN)
COMBINATION = Reason("a combination of parameters that show nothing new", Cause.VIEW)
SAMPLED = Reason(COMBINATION, _SEEN)
UNINDEXED = Reason("a view of a page that the site marks noindex and nofollow", _SEEN)
LIKE_UNINDEXED = Reason("like other views that the site marks noindex and nofollow", Cause.VIEW)

SAMPLES = 3  # of each kind of combination
PAGING_SAMPLES = 20  # a list may begin with known items, and go on to others
SAMPLES_PER_FIND = 5
LEAST_SUBJECTS = 3  # so many pages must have a view before it counts as one that every page has
MOST_UNINDEXED = 100  # after so many in vain, it is no longer cheap to look
_LEAST_FIGURES = 3  # fewer new numbers may be a count of results and the time of day
_NUMBER = re.compile(r"\d+")


class Signals(NamedTuple):
    """What a visit tells about its page."""

    digest: ContentDigest | None = None  # only for a whole page with a query
    canonical: str = ""  # the key that it names, if that is another
    is_noindex: bool = False
    is_nofollow: bool = False
    must_stay: bool = False  # it is a file, or incomplete, or the mirror has an earlier copy

    @classmethod
    def of(cls, page: Page, has_earlier_copy: bool) -> "Signals":
        capture, parsed, robots = page.capture, page.capture.main.parsed, page_directives(page.robots)
        is_whole = not (capture.is_file or capture.failure)
        canonical = parsed.canonical if parsed.canonical != capture.key else ""
        digest = parsed.digest if is_whole else None
        if digest and not canonical:
            digest = digest._replace(parts=[])  # they are only compared with those of the canonical page
        return cls(digest, canonical, "noindex" in robots, "nofollow" in robots, has_earlier_copy or not is_whole)


class Omission(NamedTuple):
    key: str
    reason: str
    stand_in: str = ""  # the saved page that links to it lead to


class Verdict(NamedTuple):
    is_content: bool = True  # then each of its links is looked at
    is_new: bool = True
    omission: Omission | None = None


class Hold(IntEnum):
    """How long a link waits. The store keeps these numbers."""

    NONE = 0
    UNTIL_CONTENT_IS_DONE = 1
    UNTIL_LAST = 2


class ViewDetector:
    """Call it only in frontier order, and inside a transaction."""

    def __init__(self, store: Store, is_kept: Callable[[str], bool]) -> None:
        """`is_kept` tells the keys that the user wants, whatever they show."""
        self._store = store
        self._evidence = store.evidence
        self._is_kept = is_kept
        self._parts_of = lru_cache(maxsize=16)(self._read_parts)

    # A page that has been visited.

    def judge(self, page: Entry, signals: Signals, leads_on: Callable[[], bool]) -> Verdict:
        """`leads_on` tells whether the page links to a plain address that the crawl does not know yet."""
        if page.seed and not signals.is_noindex:
            self._store.state.indexable_in_crawl = self._store.crawl
        is_noindex = signals.is_noindex and self._store.state.indexable_in_crawl == self._store.crawl
        if signals.is_noindex:
            self._note("noindex", page.key)
        may_go = not (page.seed or signals.must_stay or self._is_kept(page.key))
        is_unindexed = self._is_unindexed_view(page, is_noindex and signals.is_nofollow)
        omission = Omission(page.key, UNINDEXED) if is_unindexed and may_go and not leads_on() else None
        if not queries.has_query(page.key):
            return Verdict(not is_noindex, True, omission or self._replace_variant(page))
        if not signals.digest:  # a file that a view of its own page offers, such as a CSV export, is no find
            self._count_visit(page, address(page.key).path != address(page.referrer).path)
            return Verdict()
        original = self._original(page, signals.digest, signals.canonical)
        if original and may_go:
            omission = Omission(page.key, DUPLICATE, original)
        is_new = not omission and self._shows_something_new(page.key, signals.digest)
        if may_go and not (omission or is_new):
            omission = self._as_rearrangement(page)
        if not omission:
            self._register(page, signals.digest, is_replaceable=may_go)
        is_content = is_new and (not (is_noindex or signals.canonical) or leads_on())
        if not is_new and len((own := address(page.key)).pairs) == 1:
            self._evidence.add(_choice_marks("view", own))
        self._count_visit(page, is_new and not is_unindexed)
        return Verdict(is_content or bool(page.seed), is_new, omission)

    def _as_rearrangement(self, page: Entry) -> Omission | None:
        """A page with nothing new may be a selection, such as a category. A sort order or a combination is not kept."""
        own, referrer = address(page.key), address(page.referrer)
        if (unsorted := own.without_sorting()) != own and (original := self._saved_at(unsorted)):
            return Omission(page.key, SORTED, original)
        if self._adds_views(page) and not (own.is_page_of(referrer) and self._saved_at(referrer)):
            return Omission(page.key, SAMPLED, self._stand_in(page))
        return None

    def _shows_something_new(self, key: str, digest: ContentDigest) -> bool:
        facts, figures = self._evidence.add(digest.facts), self._evidence.add(digest.figures)
        if facts or figures >= _LEAST_FIGURES:
            self._note("new", key)
        return self._has("new", key)  # a page that is tried again is as new as it was

    def _count_visit(self, page: Entry, is_find: bool) -> None:
        self._evidence.add(_choice_marks("tried", address(page.key)))
        if self._has("sample", page.key):
            self._evidence.count(self._sample_kind(page)[0], finds=is_find)
        else:
            self._evidence.count(_step(page), looks=1, finds=is_find)

    def _original(self, page: Entry, digest: ContentDigest, canonical: str) -> str | None:
        """A saved page that shows all that this one does."""
        self._evidence.forget_original(page.key)
        path = address(page.key).path
        if self._note("has variants", path) and (plain := self._read(path)):
            self._shows_something_new(path, plain)
            self._register(Entry(path, path, 0, 0), plain, is_replaceable=False)
        same = self._evidence.original(long_hash(path, str(digest.whole)))
        if same and self._offers_all(same.key, page.key, digest.offers):
            return same.key
        # The same links in another order make a sorted list. Words alone in another order may say something else.
        shuffled = self._evidence.original(long_hash(path, str(digest.unordered), "in any order"))
        if shuffled and shuffled.note != digest.link_order:
            return shuffled.key
        is_part = self._store.frontier.is_settled_page(canonical) and self._parts_of(canonical) >= set(digest.parts)
        return canonical if is_part else None

    def _offers_all(self, original: str, variant: str, offers: list[int]) -> bool:
        """Whether a reader of `original` finds each link of `variant`, but for those that hand on an own parameter."""
        own = short_hashes([*address(original).choices(), *address(variant).choices()])
        return set(offers) <= {*own, *self._evidence.offers(original)}

    def _register(self, page: Entry, digest: ContentDigest, is_replaceable: bool) -> None:
        own, evidence = address(page.key), self._evidence
        evidence.set_offers(page.key, digest.offers)
        for hash, note in (
            (long_hash(own.path, str(digest.whole)), is_replaceable),
            (long_hash(own.path, str(digest.unordered), "in any order"), digest.link_order),
            (_place(own.without_way_back(address(page.referrer))), 0),
        ):
            if not own.pairs or not evidence.original(hash):
                evidence.set_original(hash, page.key, note)

    def _replace_variant(self, page: Entry) -> Omission | None:
        """If `/a?from=list` came before `/a` and shows the same, the plain address takes its place."""
        if not self._has("has variants", page.key) or not (digest := self._read(page.key)):
            return None
        same = self._evidence.original(long_hash(page.key, str(digest.whole)))
        self._shows_something_new(page.key, digest)
        self._register(page, digest, is_replaceable=False)
        if same and same.note and self._offers_all(page.key, same.key, self._evidence.offers(same.key)):
            return Omission(same.key, DUPLICATE, page.key)
        return None

    def _read(self, key: str) -> ContentDigest | None:
        """Plain pages are read only once they have a variant, so that a site without any pays nothing."""
        saved = self._store.resources.get(key, is_asset=False) if self._store.frontier.is_settled_page(key) else None
        if not saved or saved.kind is not Kind.PAGE:
            return None
        return discover_html(saved.body.read().decode(errors="replace"), saved.base, saved.encoding, key).digest

    def _read_parts(self, key: str) -> frozenset[int]:
        return frozenset(digest.parts if (digest := self._read(key)) else ())

    def _is_unindexed_view(self, page: Entry, is_unindexed: bool) -> bool:
        """Whether it is a view that many indexable pages have of themselves, and says noindex and nofollow."""
        if not (marker := _marker(page.key, page.referrer)) or self._has("noindex", page.referrer):
            return False
        if not is_unindexed:
            self._evidence.count(marker, finds=1)
            return False
        self._evidence.count(marker, looks=self._note(marker, page.referrer))
        return self._evidence.tally(marker).looks >= LEAST_SUBJECTS

    # A link that has just been found.

    def hold(self, link: Entry, found_on: Verdict, is_nofollow: bool) -> Hold:
        if self._is_kept(link.key):
            return Hold.NONE
        later = Hold.UNTIL_CONTENT_IS_DONE
        if not queries.has_query(link.key) or is_named_as_file(link.key):
            return later if is_nofollow or self._unindexed_alike(link) else Hold.NONE
        own, page = address(link.key), address(link.referrer)
        if own.is_page_of(page) and found_on.is_new:
            return Hold.NONE
        if not found_on.is_content:
            # A calendar needs more patience than samples give, since its events may be far apart.
            return later if traps.is_other_date(link.key, link.referrer) else Hold.UNTIL_LAST
        if is_nofollow:
            return later
        if own.path != page.path and not self._store.frontier.state(own.path) and self._note("linked", own.path):
            return Hold.NONE  # the first way to this path
        looks, finds = self._evidence.tally(_step(link))
        return Hold.NONE if finds >= SAMPLES and 2 * finds > looks and not self._adds_views(link) else later

    def is_untried(self, link: Entry) -> bool:
        """Whether it has a value that no link to its path has had, apart from what it takes from its page."""
        page = address(link.referrer)
        added = address(link.key).without_way_back(page).added_to(page)
        return not all(map(self._evidence.has, _choice_marks("tried", added)))

    # A link that has been held.

    def sample_kind(self, link: Entry, hold: int) -> str | None:
        """What it would be a sample of. None if it is to be looked at in any case."""
        own, page = address(link.key), address(link.referrer)
        if hold == Hold.UNTIL_CONTENT_IS_DONE and not (self._adds_views(link) or self._is_another_way_back(link)):
            return None
        if self.is_untried(link) or (own.path != page.path and not self._stand_in(link)):
            return None
        if self._continues_selection(link) and (self._saved_at(page) or page == page.without_paging()):
            return None
        return self._sample_kind(link)[0]

    def _continues_selection(self, link: Entry) -> bool:
        """Whether it is a further page of a list that one new filter gave."""
        own = address(link.key)
        is_first = self._has("first with a value", str(own.without_paging()))
        return is_first and own.is_page_of(address(link.referrer)) and own == own.without_sorting()

    def _is_another_way_back(self, link: Entry) -> bool:
        """A list may hand its own address to each item. The first such link of each page is looked at."""
        own = address(link.key)
        if not own.pairs or own.without_way_back(address(link.referrer)).pairs:
            return False
        return not self._note("way back", f"{_step(link)} {link.referrer}")

    def has_room_for_sample(self, link: Entry) -> bool:
        kind, least = self._sample_kind(link)
        looks, finds = self._evidence.tally(kind)
        return looks < least + SAMPLES_PER_FIND * finds

    def note_release(self, link: Entry, sample_kind: str | None) -> None:
        if sample_kind:
            self._note("sample", link.key)
            self._evidence.count(sample_kind, looks=1)
        if self._evidence.add(_choice_marks("tried", address(link.key))):
            self._note("first with a value", str(address(link.key).without_paging()))

    def as_combination(self, link: Entry) -> Omission:
        return Omission(link.key, COMBINATION, self._stand_in(link))

    def as_unindexed(self, link: Entry, hold: int) -> Omission | None:
        least = MOST_UNINDEXED if hold == Hold.UNTIL_CONTENT_IS_DONE else LEAST_SUBJECTS
        return Omission(link.key, LIKE_UNINDEXED) if self._unindexed_alike(link) >= least else None

    def _unindexed_alike(self, link: Entry) -> int:
        """How many views like it said noindex and nofollow, if all of them did."""
        markers = filter(None, (_marker(link.key, link.referrer), *_pair_markers(address(link.key))))
        return max((looks for looks, finds in map(self._evidence.tally, markers) if not finds), default=0)

    def _adds_views(self, link: Entry) -> bool:
        """Whether it adds to its page's parameters only a sort order, or such as each showed nothing new alone."""
        own, page = address(link.key), address(link.referrer)
        is_combination = own.path == page.path and len(own.choices()) > 1
        marks = _choice_marks("view", own.added_to(page).without_sorting())
        return is_combination and all(map(self._evidence.has, marks))

    def _sample_kind(self, link: Entry) -> tuple[str, int]:
        """With the number of samples that it gets in any case."""
        if self._continues_selection(link):
            return f"pages of {_step(link)}", PAGING_SAMPLES
        return f"samples of {_step(link)}", SAMPLES

    def _stand_in(self, link: Entry) -> str:
        """The saved page that is most like a link which is not looked at."""
        page = address(link.referrer)
        own = address(link.key).without_way_back(page)
        for near in (own, own.without_sorting(), own.added_to(page)):
            if key := self._saved_at(near):
                return key
        return link.referrer if own.path == page.path else ""

    def _saved_at(self, own: Address) -> str | None:
        if found := self._evidence.original(_place(own)):
            return found.key
        return own.path if not own.pairs and self._store.frontier.is_settled_page(own.path) else None

    def _note(self, what: str, about: str) -> bool:
        """False if that was known."""
        return bool(self._evidence.add([long_hash(what, about)]))

    def _has(self, what: str, about: str) -> bool:
        return self._evidence.has(long_hash(what, about))


def _place(own: Address) -> int:
    return long_hash("at", str(own))


def _choice_marks(what: str, own: Address) -> list[int]:
    return [long_hash(what, own.path, choice) for choice in own.choices()]


def _step(link: Entry) -> str:
    """The shape of its path, and the names of the parameters that it does not take over from its page."""
    added = address(link.key).added_to(address(link.referrer))
    return _NUMBER.sub("0", f"{added.path}?{'&'.join(sorted({name for name, _ in added.pairs}))}")


def _marker(key: str, referrer: str) -> str | None:
    """For a link that names its own page, what it asks of it: `action=history`, `oldid=0` or `/backlinks/*`."""
    own, page = address(key), address(referrer)
    name = unquote(page.path).rstrip("/").rpartition("/")[2]
    if not own.pairs:
        segments = unquote(own.path).split("/")[3:]
        if page.pairs or not name or name not in segments or own.path == page.path:
            return None
        after = segments[segments.index(name) + 1 :]
        return f"{urls.host(key)} /*/{'/'.join(after)}" if after else f"{urls.host(key)} /{'/'.join(segments[:-1])}/*"
    names = {name, *(value for _, value in page.pairs)}
    added = own.only(lambda pair: pair[1] not in names)
    is_about = len(added.pairs) < len(own.pairs) or (own.path == page.path and not page.pairs)
    if not is_about or own.is_page_of(page):
        return None
    # A word says more than a number, which may be the id of anything.
    return min(_pair_markers(added), key=lambda marker: marker.endswith("0"), default=None)


def _pair_markers(own: Address) -> list[str]:
    return [f"{urls.host(own.path)} {name}={_NUMBER.sub('0', value)}" for name, value in own.pairs]
