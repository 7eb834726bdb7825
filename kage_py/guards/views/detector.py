"""Decides which visited pages stay, how long a link waits, and whether it is looked at in the end."""

import re
from collections.abc import Callable, Iterable, Iterator

from kage_py import queries
from kage_py.guards import traps
from kage_py.guards.views import verdicts
from kage_py.guards.views.calendars import BlankDates
from kage_py.guards.views.marks import Mark, Marks
from kage_py.guards.views.originals import Originals
from kage_py.guards.views.stamps import Stamps
from kage_py.guards.views.unindexed import UnindexedViews
from kage_py.guards.views.verdicts import Hold, Omission, Signals, Verdict
from kage_py.mimes import is_named_as_file
from kage_py.queries import Address, address
from kage_py.records import Entry
from kage_py.records.visit import ContentDigest
from kage_py.store.store import Store

SAMPLES = 3  # of each kind of combination
PAGING_SAMPLES = 20  # a list may begin with known items, and go on to others
SAMPLES_PER_FIND = 5
_FEW_PARAMETERS = 2  # their combinations are few enough to look at
_NUMBER = re.compile(r"\d+")


class ViewDetector:
    def __init__(self, store: Store, is_kept: Callable[[str], bool]) -> None:
        """`is_kept` tells the keys that the user wants, whatever they show."""
        self._frontier = store.frontier
        self._resources = store.resources
        self._evidence = store.evidence
        self._stamps = Stamps(store.evidence)
        self._marks = Marks(store.evidence)
        self._originals = Originals(store)
        self._unindexed = UnindexedViews(store)
        self._is_kept = is_kept
        self.blank_dates = BlankDates(store)

    # A page that has been visited.

    def judge(self, page: Entry, signals: Signals, links: list[str], leads_on: Callable[[], bool]) -> Verdict:
        """`leads_on` tells whether the page links to a plain address that the crawl does not know yet."""
        may_go = not (page.seed or signals.must_stay or self._is_kept(page.key))
        verdict = self._verdict(page, signals, links, may_go, leads_on)
        self.blank_dates.note(page, signals.undated, verdict, may_go)
        return verdict

    def _verdict(
        self, page: Entry, signals: Signals, links: list[str], may_go: bool, leads_on: Callable[[], bool]
    ) -> Verdict:
        is_noindex = self._unindexed.is_noindex(page, signals)
        is_marked = is_noindex and signals.is_nofollow
        has_own_text = is_marked and not queries.has_query(page.key) and self._originals.has_own_text(page)
        is_unindexed = self._unindexed.judge(page, is_marked, has_own_text)
        omission = Omission(page.key, verdicts.UNINDEXED) if is_unindexed and may_go and not leads_on() else None
        if not queries.has_query(page.key):
            if not omission and (variant := self._originals.replaced_by(page.key)):
                omission = Omission(variant, verdicts.DUPLICATE, page.key)
            return Verdict(not is_noindex, True, omission)
        if not (digest := signals.digest):  # a file that a list offers of itself, such as a CSV export, is no find
            self._count_visit(page, address(page.key).path != address(page.referrer).path)
            return Verdict()
        if (original := self._originals.showing(page.key, digest, signals.canonical)) and may_go:
            omission = Omission(page.key, verdicts.DUPLICATE, original)
        elif may_go and (verdict := self._as_stamped_again(page, digest, links)):
            self._count_visit(page, is_find=False)
            return verdict
        is_new = not omission and self._originals.shows_something_new(page.key, digest)
        if may_go and not (omission or is_new):
            omission = self._as_mere_view(page, digest)
        if not omission:
            self._originals.add(page, digest, is_replaceable=may_go)
        if not is_new and len((own := address(page.key)).pairs) == 1:
            self._marks.add_to_choices(Mark.VIEW, own)
        self._count_visit(page, is_new and not is_unindexed)
        seems_view = is_noindex or signals.canonical or self._unsorted(page)
        is_content = is_new and (not seems_view or leads_on())
        return Verdict(is_content or bool(page.seed), is_new, omission)

    def _as_stamped_again(self, page: Entry, digest: ContentDigest, links: list[str]) -> Verdict | None:
        """For a page that differs from a saved one only in the made-up values of its links."""
        if not (twin := self._originals.twin(page.key, digest)):
            return None
        stamps = self._stamps.in_links(page.key, twin, links)
        if not stamps or not self._originals.offers_all(twin, page.key, digest.offers, stamps.values()):
            return None
        return Verdict(False, False, Omission(page.key, verdicts.DUPLICATE, twin), frozenset(stamps))

    def _as_mere_view(self, page: Entry, digest: ContentDigest) -> Omission | None:
        """A page that differs and shows nothing new stays if it may be a selection, such as a category."""
        own, referrer = address(page.key), address(page.referrer)
        if _is_only_way_back(page) and (original := self._originals.at(own.without_way_back(referrer))):
            return Omission(page.key, verdicts.DUPLICATE, original)  # but for a clock or a counter
        if original := self._unsorted(page):
            is_selection = self._originals.lists_more(original, digest)  # as with ?order=Passeriformes
            return None if is_selection else Omission(page.key, verdicts.SORTED, original)
        if self._adds_views(page) and not (own.is_page_of(referrer) and self._originals.at(referrer)):
            return Omission(page.key, verdicts.SAMPLED, self._originals.nearest(page))
        return None

    def _unsorted(self, page: Entry) -> str | None:
        """For a page with a sort order, the saved one without it."""
        own = address(page.key)
        return self._originals.at(unsorted) if (unsorted := own.without_sorting()) != own else None

    def _count_visit(self, page: Entry, is_find: bool) -> None:
        self._marks.add_to_choices(Mark.TRIED, own := address(page.key))
        if self._marks.has(Mark.SAMPLE, page.key):
            self._evidence.count(self._sample_kind(page)[0], finds=is_find)
            return
        self._evidence.count(_step(page), looks=1, finds=is_find)
        if not own.is_page_of(address(page.referrer)):
            self._marks.add(Mark.SELECTION, str(own.without_paging()))

    # A link that has just been found.

    def hold(self, link: Entry, found_on: Verdict, is_nofollow: bool) -> Hold:
        if self._is_kept(link.key):
            return Hold.NONE
        later = Hold.UNTIL_CONTENT_IS_DONE
        if not queries.has_query(link.key) or is_named_as_file(link.key):
            return later if is_nofollow or self._unindexed.alike(link) else Hold.NONE
        own, page = address(link.key), address(link.referrer)
        if own.is_page_of(page) and found_on.is_new:
            return Hold.NONE
        if not found_on.is_content:
            # A calendar needs more patience than samples give, since its events may be far apart.
            return later if traps.is_other_date(link.key, link.referrer) else Hold.UNTIL_LAST
        if is_nofollow:
            return later
        if own.path != page.path and not self._frontier.state(own.path) and self._marks.add(Mark.LINKED, own.path):
            return Hold.NONE  # the first way to this path
        looks, finds = self._evidence.tally(_step(link))
        mostly_finds = finds >= SAMPLES and 2 * finds > looks  # as ?id= does
        return Hold.NONE if mostly_finds and not self._adds_views(link) else later

    def is_untried(self, link: Entry) -> bool:
        """Whether it has a value that no link to its path has had, apart from what it takes from its page."""
        page = address(link.referrer)
        return not self._marks.all_choices_have(Mark.TRIED, address(link.key).without_way_back(page).added_to(page))

    # Links that have been held.

    def decide(self, held: Iterable[tuple[Entry, int]]) -> Iterator[tuple[Entry, Omission | None]]:
        """Each link with its omission, or with None if it is to be visited. One that is not yielded stays held."""
        sampled = set[str]()
        for link, hold in held:
            has_copy = self._resources.condition(link.key, is_asset=False) is not None  # which must not go stale
            if not has_copy and self._unindexed.rules_out(link, hold):
                yield link, Omission(link.key, verdicts.LIKE_UNINDEXED)
                continue
            if not self._deserves_own_look(link, hold):
                kind, least = self._sample_kind(link)
                looks, finds = self._evidence.tally(kind)
                if not has_copy and looks >= least + SAMPLES_PER_FIND * finds:
                    if kind not in sampled:  # or else it waits for what those samples show
                        yield link, Omission(link.key, verdicts.COMBINATION, self._originals.nearest(link))
                    continue
                sampled.add(kind)
                self._marks.add(Mark.SAMPLE, link.key)
                self._evidence.count(kind, looks=1)
            self._marks.add_to_choices(Mark.TRIED, address(link.key))
            yield link, None

    def _deserves_own_look(self, link: Entry, hold: int) -> bool:
        is_from_content = hold == Hold.UNTIL_CONTENT_IS_DONE and not self._adds_views(link)
        if is_from_content and _is_only_way_back(link):  # a list may hand its address to each item: one look will do
            is_from_content = self._marks.add(Mark.WAY_BACK, _step(link), link.referrer)
        if is_from_content or self.is_untried(link) or not self._originals.nearest(link):
            return True
        if self._unproved(link).pairs and self._is_cheap_to_look(link):
            return True
        page = address(link.referrer)
        is_second_page = page == page.without_paging()
        return self._continues_selection(link) and (is_second_page or bool(self._originals.at(page)))

    def _unproved(self, link: Entry) -> Address:
        """The parameters that it adds to its page's, and that have not proved by themselves to show nothing new."""
        page = address(link.referrer)
        added = address(link.key).without_way_back(page).added_to(page).without_sorting().without_paging()
        return added.only(lambda pair: not self._marks.all_choices_have(Mark.VIEW, Address(added.path, (pair,))))

    def _is_cheap_to_look(self, link: Entry) -> bool:
        """Filters stack in any order, without end. A level of a hierarchy, such as a season's rounds, has one place."""
        page = address(link.referrer)
        own = address(link.key).without_way_back(page).without_paging()
        if len(own.pairs) <= _FEW_PARAMETERS:
            return True
        names, levels = sorted(own.names()), self._unproved(link).names()
        for name in levels - page.names():
            if self._marks.add(Mark.LEVEL, own.path, name):
                self._marks.add(Mark.LEVEL, own.path, name, *names)
        return all(self._marks.has(Mark.LEVEL, own.path, name, *names) for name in levels)

    def _sample_kind(self, link: Entry) -> tuple[str, int]:
        """What it would be a sample of, with the number of samples that this gets in any case."""
        if self._continues_selection(link):
            return f"pages of {_step(link)}", PAGING_SAMPLES
        return f"samples of {_step(link)}", SAMPLES

    def _continues_selection(self, link: Entry) -> bool:
        """Whether it is a further page of a list that is neither sorted nor a sample."""
        own = address(link.key)
        is_paging = own.is_page_of(address(link.referrer)) and own == own.without_sorting()
        return is_paging and self._marks.has(Mark.SELECTION, str(own.without_paging()))

    def _adds_views(self, link: Entry) -> bool:
        """Whether it adds to its page's parameters only a sort order, or such as each showed nothing new alone."""
        own, page = address(link.key), address(link.referrer)
        is_combination = own.path == page.path and len(own.choices()) > 1
        return is_combination and self._marks.all_choices_have(Mark.VIEW, own.added_to(page).without_sorting())


def _is_only_way_back(link: Entry) -> bool:
    """Whether its query does nothing but hold the address of the page that it is on."""
    pairs, page = address(link.key).pairs, address(link.referrer)
    return any(value for _, value in pairs) and all(not value or page.is_held_in(value) for _, value in pairs)


def _step(link: Entry) -> str:
    """The shape of its path, and the names of the parameters that it does not take over from its page."""
    added = address(link.key).added_to(address(link.referrer))
    return _NUMBER.sub("0", f"{added.path}?{'&'.join(sorted(added.names()))}")
