"""Tells a worse copy from a changed one. Each copy remembers its flaws, so one that the site always had is no alarm."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kage_py.crawl.contents import Content
from kage_py.crawl.copies import Copies
from kage_py.crawl.losses import edited_away, shows_less
from kage_py.crawl.misses import LOGIN_ENDED, NO_ANSWER, Miss
from kage_py.errors import Failed, Walled
from kage_py.options import Options
from kage_py.records import Body, Kind, Resource, Response, Use, reasons
from kage_py.store.store import Store

_EMPTY, _UNENDED = "empty", "no closing html tag"
_INCOMPLETE = "incomplete"  # saved during an outage, so that it is no measure for the next copy
_HARMLESS = "harmless: "  # before a flaw that once came and cost the page nothing
_TAIL = 1024
_MOST_FLAWS = 50
_LARGEST_RECEIPT = 100  # telemetry is answered with "ok" or nothing


def with_flaws(content: Content) -> Content:
    """For an asset or a linked file."""
    resource = content.resource
    return content if resource.body.size else replace(content, resource=replace(resource, flaws=(_EMPTY,)))


def flaws_of_html(body: Body) -> set[str]:
    if any(b"</html" in body.read(start).lower() for start in (max(body.size - _TAIL, 0), 0)):
        return set()
    return {_UNENDED if body.size else _EMPTY}


@dataclass(frozen=True)
class Attempt:
    """A new copy of a page, and how it came about."""

    documents: Sequence[Resource]  # the page, then its frames
    flaws: set[str]  # of its source
    misses: Sequence[Miss] = ()
    inputs: Sequence[Response] = ()  # the good answers that it was made from


@dataclass(frozen=True)
class Verdict:
    is_accepted: bool
    failure: Failed | None = None
    flaws: tuple[str, ...] = ()  # for an accepted copy to remember
    warnings: list[tuple[str, str]] = field(default_factory=list)


class Setbacks:
    def __init__(self, store: Store, options: Options, mirror: Path | None = None, is_logged_in: bool = False) -> None:
        """Without the `mirror`, a page is taken to have lost something by any new flaw."""
        self._store = store
        self._library = store.library
        self._accepts_worse = options.prune
        self._is_logged_in = is_logged_in
        self._copies = Copies(store, mirror) if mirror else None

    def of(self, new: Resource) -> Failed | None:
        """Why the earlier copy of an asset or a linked file must stay, if it must."""
        earlier = self._library.condition(new.key, is_asset=new.kind is Kind.ASSET) if new.flaws else None
        flaws = [flaw for flaw in new.flaws if flaw not in earlier[1]] if earlier and not self._accepts_worse else ()
        return Failed(reasons.WORSE, flaws[0]) if flaws else None

    def judge(self, attempt: Attempt) -> Verdict:
        """Whether a page may take the place of its earlier copy, and what the user must be told of it."""
        page = attempt.documents[0]
        if not (earlier := self._library.condition(page.key, is_asset=False)):
            return self._accept(attempt)
        kind, remembered = earlier
        if kind == Kind.FILE:
            is_accepted = self._accepts_worse and not any(miss.loss for miss in attempt.misses)
            in_place = Failed(reasons.WORSE, "a page answers in place of the file")
            return self._accept(attempt) if is_accepted else Verdict(False, in_place)
        if not (attempt.flaws or attempt.misses or remembered):
            return Verdict(True)
        known = {str(flaw).removeprefix(_HARMLESS) for flaw in remembered}
        harmless = {flaw for flaw in known if _HARMLESS + flaw in remembered}
        fresh = [miss for miss in attempt.misses if miss.flaw not in known]
        was_whole = self._library.has_whole_page(page.key) and _INCOMPLETE not in known
        objection = self._objection(fresh, attempt.flaws - known, was_whole)
        if objection and self._has_less(attempt, fresh):
            return Verdict(False, objection)
        if objection and was_whole:
            failed_before = {flaw.partition(" at ")[2] for flaw in known - harmless}
            harmless |= {miss.flaw for miss in fresh if miss.place not in failed_before}
        # While the page stays the same, a tracker that comes and goes must not change the manifest each time.
        stored = self._library.get(page.key, is_asset=False)
        is_same = was_whole and (stored.body.digest == page.body.digest if stored else bool(harmless))
        return self._accept(attempt, harmless, [_HARMLESS + flaw for flaw in harmless] if is_same else ())

    def _objection(self, fresh: Sequence[Miss], flaws: set[str], was_whole: bool) -> Failed | None:
        """What to say if the page has lost something. --prune accepts all but an outage and a lost login."""
        own = [miss for miss in fresh if miss.is_own]
        if outage := next((miss for miss in own if miss.is_outage or miss.cause == NO_ANSWER), None):
            return Failed(reasons.DATA_FAILED + reasons.KEPT, outage.detail)
        denied = next((miss for miss in own if miss.cause in (*reasons.NEEDS_LOGIN, *LOGIN_ENDED)), None)
        if denied and self._is_logged_in and (denied.cause in LOGIN_ENDED or not self._accepts_worse):
            return Walled(Walled.PREFIX + reasons.LOGIN_EXPIRED, denied.detail)
        first = min((*flaws, *(miss.flaw for miss in own or fresh)), default=None)
        return Failed(reasons.WORSE, first) if first and was_whole and not self._accepts_worse else None

    def _accept(self, attempt: Attempt, harmless: Iterable[str] = (), carried: Iterable[str] = ()) -> Verdict:
        harmless = set(harmless)
        open_misses = [miss for miss in attempt.misses if miss.flaw not in harmless]
        failure = next(filter(None, (miss.loss for miss in open_misses)), None)
        flaws = {_HARMLESS * (miss.flaw in harmless) + miss.flaw for miss in attempt.misses}.union(carried)
        remembered = {*sorted(flaws)[:_MOST_FLAWS], *attempt.flaws, *([_INCOMPLETE] if failure else ())}
        warnings = (miss.warning(self._is_logged_in) for miss in open_misses if not miss.loss)
        return Verdict(True, failure, tuple(sorted(remembered)), list(filter(None, warnings)))

    def _has_less(self, attempt: Attempt, fresh: Sequence[Miss]) -> bool:
        if not self._copies or not (old := self._copies.documents(attempt.documents[0].key)):
            return not self._copies
        new = [document.body.read() for document in attempt.documents]
        # The site may have edited the page in the same night. But if data is missing, its source may lack that too.
        is_bystander = bool(fresh) and not attempt.flaws and all(map(self._brought_no_content, fresh))
        earlier_answers = self._store.exchanges.earlier_bodies
        edits = ((earlier_answers(each.url, self._store.crawl), each.body) for each in attempt.inputs if is_bystander)
        return shows_less(
            new, old, lambda: {word for was, now in edits for word in edited_away(was, now)}, any_number=is_bystander
        )

    def _brought_no_content(self, miss: Miss) -> bool:
        if miss.use is Use.SCRIPT:
            return True
        largest = self._store.exchanges.largest_earlier(miss.url, self._store.crawl)
        return largest is not None and largest <= _LARGEST_RECEIPT
