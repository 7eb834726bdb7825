"""Whether a page shows anything new, and which saved page can stand in for one that does not."""

from collections.abc import Iterable
from functools import lru_cache

from kage_py.guards.views.marks import Mark, Marks
from kage_py.queries import Address, address
from kage_py.records import Entry, Kind
from kage_py.records.visit import ContentDigest
from kage_py.rewrite.digest import long_hash, short_hashes
from kage_py.rewrite.discover import discover_html
from kage_py.store.store import Store

_LEAST_FIGURES = 3  # fewer new numbers may be a count of results and the time of day


class Originals:
    """The saved pages of each path that has variants, by what they show and by their parameters."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._evidence = store.evidence
        self._marks = Marks(store.evidence)
        self._read_again = lru_cache(maxsize=16)(self._read)

    def shows_something_new(self, key: str, digest: ContentDigest) -> bool:
        facts, figures = self._evidence.add(digest.facts), self._evidence.add(digest.figures)
        if facts or figures >= _LEAST_FIGURES:
            self._marks.add(Mark.NEW, key)
        return self._marks.has(Mark.NEW, key)  # a page that is tried again is as new as it was

    def has_own_text(self, page: Entry) -> bool:
        """Whether a page at a plain address shows something that its referrer lacks, and all others that were read."""
        if referrer := self._digest_of(page.referrer):
            self._evidence.add([*referrer.facts, *referrer.figures])
        return not (digest := self._read(page.key)) or self.shows_something_new(page.key, digest)

    def add(self, page: Entry, digest: ContentDigest, is_replaceable: bool) -> None:
        own, evidence = address(page.key), self._evidence
        evidence.set_offers(page.key, digest.offers)
        for hash, note in (
            (_in_order(own.path, digest), is_replaceable),
            (_in_any_order(own.path, digest), digest.link_order),
            (_place(own.without_way_back(address(page.referrer))), 0),
        ):
            if not own.pairs or not evidence.original(hash):
                evidence.set_original(hash, page.key, note)

    def showing(self, key: str, digest: ContentDigest, canonical: str) -> str | None:
        """A saved page that shows all that this variant does."""
        self._evidence.forget_original(key)
        path = address(key).path
        if self._marks.add(Mark.HAS_VARIANTS, path) and (plain := self._read(path)):
            self._add_plain(path, plain)
        if (twin := self.twin(key, digest)) and self.offers_all(twin, key, digest.offers):
            return twin
        # The same links in another order make a sorted list. Words alone in another order may say something else.
        shuffled = self._evidence.original(_in_any_order(path, digest))
        if shuffled and shuffled.note != digest.link_order:
            return shuffled.key
        if not (whole := self._digest_of(canonical)):
            return None
        # A part with links may be a category of the list. One without any is the page for printing, or the like.
        parts, all_parts = set(digest.parts), set(whole.parts)
        return canonical if parts == all_parts or (parts < all_parts and not digest.targets) else None

    def twin(self, key: str, digest: ContentDigest) -> str | None:
        """A saved page that shows the same, though its links may have other queries."""
        same = self._evidence.original(_in_order(address(key).path, digest))
        return same.key if same else None

    def lists_more(self, original: str, digest: ContentDigest) -> bool:
        """Whether the variant is a selection from it. Sorting a paged list brings in about as many links as go."""
        own, theirs = set(digest.targets), set(whole.targets if (whole := self._digest_of(original)) else ())
        return len(theirs - own) > 2 * len(own - theirs)

    def replaced_by(self, path: str) -> str | None:
        """If `/a?from=list` came before `/a` and shows the same, the plain address takes its place."""
        if not self._marks.has(Mark.HAS_VARIANTS, path) or not (digest := self._read(path)):
            return None
        same = self._evidence.original(_in_order(path, digest))
        self._add_plain(path, digest)
        if same and same.note and self.offers_all(path, same.key, self._evidence.offers(same.key)):
            return same.key
        return None

    def at(self, own: Address) -> str | None:
        """The saved page with these parameters, in any order and with any way back."""
        if found := self._evidence.original(_place(own)):
            return found.key
        return own.path if not own.pairs and self._store.frontier.is_settled_page(own.path) else None

    def nearest(self, link: Entry) -> str:
        """The saved page that is most like a link, by their addresses. Empty if its path has none."""
        page = address(link.referrer)
        own = address(link.key).without_way_back(page)
        for near in (own, own.without_sorting(), own.added_to(page)):
            if key := self.at(near):
                return key
        return link.referrer if own.path == page.path else ""

    def _add_plain(self, path: str, digest: ContentDigest) -> None:
        self.shows_something_new(path, digest)
        self.add(Entry(path, path, 0, 0), digest, is_replaceable=False)

    def offers_all(self, original: str, variant: str, offers: list[int], stamps: Iterable[Address] = ()) -> bool:
        """Whether a reader of `original` finds each link of `variant`, but for those that hand on an own parameter."""
        own = short_hashes(
            choice for each in (address(original), address(variant), *stamps) for choice in each.choices()
        )
        return set(offers) <= {*own, *self._evidence.offers(original)}

    def _read(self, key: str) -> ContentDigest | None:
        """Plain pages are read only once they have a variant, so that a site without any pays nothing."""
        saved = self._store.resources.get(key, is_asset=False) if self._store.frontier.is_settled_page(key) else None
        if not saved or saved.kind is not Kind.PAGE:
            return None
        return discover_html(saved.body.read().decode(errors="replace"), saved.base, saved.encoding, key).digest

    def _digest_of(self, key: str) -> ContentDigest | None:
        return self._read_again(key) if self._store.frontier.is_settled_page(key) else None


def _in_order(path: str, digest: ContentDigest) -> int:
    return long_hash("in order", path, str(digest.whole))


def _in_any_order(path: str, digest: ContentDigest) -> int:
    return long_hash("in any order", path, str(digest.unordered))


def _place(own: Address) -> int:
    return long_hash("at", str(own))
