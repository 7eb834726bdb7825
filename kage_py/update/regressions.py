"""Tells a worse copy from a changed one. Each copy remembers its flaws, so one that the site always had is no alarm."""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kage_py import reasons
from kage_py.capture.extract import Extracted
from kage_py.capture.flaws import LOGIN_ENDED, NO_ANSWER, FailedRequest
from kage_py.errors import Blocked, Failed
from kage_py.mirror.saved_pages import SavedPages
from kage_py.options import Options
from kage_py.reasons import Cause, cause_of
from kage_py.records import Body, Kind, Resource, ResourceType, Response
from kage_py.rewrite.html import Document
from kage_py.rewrite.text import take_text
from kage_py.store.store import Store

_EMPTY, _UNENDED = "empty", "no closing html tag"
_INCOMPLETE = "incomplete"  # saved during an outage, so that it is no measure for the next copy
_HARMLESS = "harmless: "  # before a flaw that once came and cost the page nothing
_TAIL = 1024
_MOST_FLAWS = 50
_LARGEST_RECEIPT = 100  # telemetry is answered with "ok" or nothing


def with_flaws(content: Extracted) -> Extracted:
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
    misses: Sequence[FailedRequest] = ()
    inputs: Sequence[Response] = ()  # the good answers that it was made from


@dataclass(frozen=True)
class Acceptance:
    is_accepted: bool
    failure: Failed | None = None
    flaws: tuple[str, ...] = ()  # for an accepted copy to remember
    warnings: list[tuple[str, str]] = field(default_factory=list)


class RegressionCheck:
    def __init__(self, store: Store, options: Options, mirror: Path | None = None, is_logged_in: bool = False) -> None:
        """Without the `mirror`, a page is taken to have lost something by any new flaw."""
        self._store = store
        self._resources = store.resources
        self._accepts_worse = options.prune
        self._is_logged_in = is_logged_in
        self._copies = SavedPages(store, mirror) if mirror else None

    def of(self, new: Resource) -> Failed | None:
        """Why the earlier copy of an asset or a linked file must stay, if it must."""
        earlier = self._resources.condition(new.key, is_asset=new.kind is Kind.ASSET) if new.flaws else None
        flaws = [flaw for flaw in new.flaws if flaw not in earlier[1]] if earlier and not self._accepts_worse else ()
        return Failed(reasons.WORSE, flaws[0]) if flaws else None

    def judge(self, attempt: Attempt) -> Acceptance:
        """Whether a page may take the place of its earlier copy, and what the user must be told of it."""
        page = attempt.documents[0]
        if not (earlier := self._resources.condition(page.key, is_asset=False)):
            return self._accept(attempt)
        kind, remembered = earlier
        if kind == Kind.FILE:
            is_accepted = self._accepts_worse and not any(miss.loss for miss in attempt.misses)
            in_place = Failed(reasons.WORSE, "a page answers in place of the file")
            return self._accept(attempt) if is_accepted else Acceptance(False, in_place)
        if not (attempt.flaws or attempt.misses or remembered):
            return Acceptance(True)
        known = {str(flaw).removeprefix(_HARMLESS) for flaw in remembered}
        harmless = {flaw for flaw in known if _HARMLESS + flaw in remembered}
        fresh = [miss for miss in attempt.misses if miss.flaw not in known]
        was_whole = self._resources.has_whole_page(page.key) and _INCOMPLETE not in known
        objection = self._objection(fresh, attempt.flaws - known, was_whole)
        if objection and self._has_less(attempt, fresh):
            return Acceptance(False, objection)
        if objection and was_whole:
            failed_before = {flaw.partition(" at ")[2] for flaw in known - harmless}
            harmless |= {miss.flaw for miss in fresh if miss.place not in failed_before}
        # While the page stays the same, a tracker that comes and goes must not change the manifest each time.
        stored = self._resources.get(page.key, is_asset=False)
        is_same = was_whole and (stored.body.digest == page.body.digest if stored else bool(harmless))
        return self._accept(attempt, harmless, [_HARMLESS + flaw for flaw in harmless] if is_same else ())

    def _objection(self, fresh: Sequence[FailedRequest], flaws: set[str], was_whole: bool) -> Failed | None:
        """What to say if the page has lost something. --prune accepts all but an outage and a lost login."""
        own = [miss for miss in fresh if miss.is_own]
        if outage := next((miss for miss in own if miss.is_outage or miss.cause == NO_ANSWER), None):
            return Failed(f"{reasons.DATA_FAILED}; the earlier copy is kept", outage.detail)
        denied = next(
            (miss for miss in own if miss.cause in LOGIN_ENDED or Cause.NEEDS_LOGIN in cause_of(miss.cause)), None
        )
        if denied and self._is_logged_in and (denied.cause in LOGIN_ENDED or not self._accepts_worse):
            return Blocked(reasons.LOGIN_EXPIRED, denied.detail)
        first = min((*flaws, *(miss.flaw for miss in own or fresh)), default=None)
        return Failed(reasons.WORSE, first) if first and was_whole and not self._accepts_worse else None

    def _accept(self, attempt: Attempt, harmless: Iterable[str] = (), carried: Iterable[str] = ()) -> Acceptance:
        harmless = set(harmless)
        open_misses = [miss for miss in attempt.misses if miss.flaw not in harmless]
        failure = next(filter(None, (miss.loss for miss in open_misses)), None)
        flaws = {_HARMLESS * (miss.flaw in harmless) + miss.flaw for miss in attempt.misses}.union(carried)
        remembered = {*sorted(flaws)[:_MOST_FLAWS], *attempt.flaws, *([_INCOMPLETE] if failure else ())}
        warnings = (miss.warning(self._is_logged_in) for miss in open_misses if not miss.loss)
        return Acceptance(True, failure, tuple(sorted(remembered)), list(filter(None, warnings)))

    def _has_less(self, attempt: Attempt, fresh: Sequence[FailedRequest]) -> bool:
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

    def _brought_no_content(self, miss: FailedRequest) -> bool:
        if miss.use is ResourceType.SCRIPT:
            return True
        largest = self._store.exchanges.largest_earlier(miss.url, self._store.crawl)
        return largest is not None and largest <= _LARGEST_RECEIPT


_WORD = re.compile(r"\w+")
_NUMBER = re.compile(r"\d+")
_DRAWN = ":is(img,video,audio,iframe,:is(path,rect,circle,line,polygon,polyline):not(defs *))"
_MADE_PICTURE = re.compile(r"(?:kage:|_made/)([\da-f]{16})")


def shows_less(
    new: Iterable[bytes], old: Iterable[bytes], edits: Callable[[], set[str]], *, any_number: bool = False
) -> bool:
    """Each is a page with its frames. `edits` gives the words that the site itself has taken out.

    With `any_number`, a number may give way to another, as on a clock.
    """
    (words, drawn), (old_words, old_drawn) = _shown(new), _shown(old)
    lost = old_words - words
    if any_number:
        patterns = {_NUMBER.sub("0", word) for word in words}
        lost = {word for word in lost if _NUMBER.sub("0", word) not in patterns}
    return bool(old_drawn - drawn) or (bool(lost) and not lost <= edits())


def edited_away(earlier: Iterable[Body], now: Body) -> set[str]:
    """The words that a source or data file had, and no longer has."""
    was = [_words_in(body) for body in earlier if body.digest != now.digest]
    return set[str]().union(*was) - _words_in(now) if was else set()


def _words_in(body: Body) -> set[str]:
    return set(_WORD.findall(html.unescape(body.read().decode(errors="replace"))))


def _shown(documents: Iterable[bytes]) -> tuple[set[str], Counter[str]]:
    """The words, and how many pictures and shapes there are. A canvas counts by what is drawn on it."""
    words, drawn = set[str](), Counter[str]()
    for data in documents:
        document = Document(data.decode(errors="replace"), "")
        drawn["pictures"] += sum(1 for _ in document.select(_DRAWN))
        drawn.update(
            name for each in document.select("canvas") for name in _MADE_PICTURE.findall(each.attrs.sget("style"))
        )
        words.update(_WORD.findall(take_text(document, "script,style,noscript,title,#kage-search")))
    return words, drawn
