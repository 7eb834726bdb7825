"""Tells a worse copy from a changed one.

Each copy remembers its flaws. An API that has always answered 401 is therefore no alarm, and one that begins to is, if
the page also shows less than it did.
"""

import html
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from kage_py import reasons, urls
from kage_py.errors import Blocked, Failed
from kage_py.mirror.saved_pages import SavedPages
from kage_py.reasons import Cause, cause_of
from kage_py.records import Body, Kind, Resource, ResourceType
from kage_py.records.visit import Capture, Extracted, FailedRequest, Flaw, first_failure
from kage_py.rewrite.html import Document
from kage_py.rewrite.text import take_text
from kage_py.store.store import Store

_EMPTY, _UNENDED = Flaw("empty"), Flaw("no closing html tag")
_INCOMPLETE = Flaw("incomplete")  # saved during an outage, so that it is no measure for the next copy
_LOGIN_ENDED = (*map(reasons.http, (401, 419, 440)), reasons.GRAPHQL_NO_LOGIN)  # 419 is Laravel's, and 440 IIS's
_TAIL, _SMALL = 1024, 8192  # a small page is read whole at once
_MOST_FLAWS = 50
_LARGEST_RECEIPT = 100  # telemetry is answered with "ok" or nothing
_WORD, _NUMBER = re.compile(r"\w+"), re.compile(r"\d+")
_DRAWN = ":is(img,video,audio,iframe,:is(path,rect,circle,line,polygon,polyline):not(defs *))"
_GENERATED_PICTURE = re.compile(r"(?:kage:|_made/)([\da-f]{16})")


@dataclass(frozen=True)
class Acceptance:
    """Whether a new copy may take the place of the earlier one, and what the user must be told."""

    is_accepted: bool
    failure: Failed | None = None
    flaws: tuple[str, ...] = ()  # for an accepted copy to remember
    warnings: tuple[tuple[str, str], ...] = ()

    def noted_in(self, copy: Extracted) -> Extracted:
        return replace(copy, resource=replace(copy.resource, flaws=self.flaws))


class RegressionCheck:
    def __init__(self, store: Store, earlier: SavedPages | None, accepts_worse: bool, is_logged_in: bool) -> None:
        """Without the `earlier` pages, any new flaw is taken to have cost the page something."""
        self._store = store
        self._resources = store.resources
        self._earlier = earlier
        self._accepts_worse = accepts_worse
        self._is_logged_in = is_logged_in

    def judge_file(self, new: Resource) -> Acceptance:
        """For an asset or a linked file, whose only flaw is to be empty."""
        if new.body.size:
            return Acceptance(True)
        earlier = self._resources.condition(new.key, is_asset=new.kind is Kind.ASSET)
        if earlier and str(_EMPTY) not in earlier.flaws and not self._accepts_worse:
            return Acceptance(False, Failed(reasons.WORSE, str(_EMPTY)))
        return Acceptance(True, flaws=(str(_EMPTY),))

    def judge(self, capture: Capture) -> Acceptance:
        if capture.is_file:
            return self.judge_file(capture.main.resource)
        in_source = _flaws_of_source(capture.inputs[0].body)
        if not (earlier := self._resources.condition(capture.key, is_asset=False)):
            return self._accept(capture, in_source)
        if earlier.kind == Kind.FILE:
            if self._accepts_worse and not capture.failure:
                return self._accept(capture, in_source)
            return Acceptance(False, Failed(reasons.WORSE, "a page answers in place of the file"))
        if not (in_source or capture.failed or earlier.flaws):
            return Acceptance(True)
        return self._compare(capture, in_source, [Flaw.parse(str(each)) for each in earlier.flaws])

    def _compare(self, capture: Capture, in_source: set[Flaw], known: list[Flaw]) -> Acceptance:
        harmless = {flaw for flaw in known if flaw.is_harmless}
        new = [failed for failed in capture.failed if failed.flaw not in known]
        was_whole = self._resources.has_whole_page(capture.key) and _INCOMPLETE not in known
        objection = self._objection(new, in_source.difference(known), was_whole)
        if objection and self._has_lost(capture, in_source, new):
            return Acceptance(False, objection)
        if objection and was_whole:
            failed_before = {flaw.place for flaw in known if flaw not in harmless}
            harmless |= {failed.flaw for failed in new if failed.flaw.place not in failed_before}
        # While the page stays the same, a tracker that comes and goes must not change the manifest each time.
        stored = self._resources.get(capture.key, is_asset=False)
        is_same = was_whole and (stored.body.digest == capture.main.resource.body.digest if stored else bool(harmless))
        return self._accept(capture, in_source, harmless, harmless if is_same else ())

    def _objection(self, new: Sequence[FailedRequest], in_source: set[Flaw], was_whole: bool) -> Failed | None:
        """The error to report if the new copy shows less. --prune accepts all but an outage and an expired login."""
        own = [failed for failed in new if failed.is_own]
        if outage := next((each for each in own if each.is_outage or each.reason == reasons.NO_ANSWER), None):
            return Failed(f"{reasons.DATA_FAILED}; the earlier copy is kept", outage.detail)
        denials = (each for each in own if each.reason in _LOGIN_ENDED or Cause.NEEDS_LOGIN in cause_of(each.reason))
        denied = next(denials, None) if self._is_logged_in else None
        if denied and (denied.reason in _LOGIN_ENDED or not self._accepts_worse):
            return Blocked(reasons.LOGIN_EXPIRED, denied.detail)
        first = min(map(str, (*in_source, *(failed.flaw for failed in own or new))), default=None)
        return Failed(reasons.WORSE, first) if first and was_whole and not self._accepts_worse else None

    def _accept(
        self, capture: Capture, in_source: set[Flaw], harmless: Collection[Flaw] = (), carried: Iterable[Flaw] = ()
    ) -> Acceptance:
        """`carried` are harmless flaws to remember although they did not come up this time."""
        serious = [failed for failed in capture.failed if failed.flaw not in harmless]
        failure = first_failure(serious)
        of_requests = {failed.flaw for failed in capture.failed}.union(carried)
        texts = sorted(str(replace(flaw, is_harmless=flaw in harmless)) for flaw in of_requests)[:_MOST_FLAWS]
        flaws = sorted({*texts, *map(str, in_source), *([str(_INCOMPLETE)] if failure else ())})
        warnings = (self._warning(failed) for failed in serious if not failed.failure)
        return Acceptance(True, failure, tuple(flaws), tuple(filter(None, warnings)))

    def _warning(self, failed: FailedRequest) -> tuple[str, str] | None:
        """None for how sites commonly learn that a file is not there, or that nobody is logged in."""
        is_gone = Cause.GONE in cause_of(failed.reason)
        if failed.type is ResourceType.FRAME and not failed.is_outage:
            return None  # the copy shows the same refusal as the live page
        if not failed.is_own:
            where = urls.origin(failed.url)
            return reasons.MISSING_THIRD_PARTY, f"{where}: {failed.reason}"
        if failed.type is ResourceType.SCRIPT and is_gone:
            return reasons.MISSING_SCRIPT, urls.without_secrets(failed.url)
        is_expected = is_gone or (failed.reason in _LOGIN_ENDED and not self._is_logged_in)
        return None if is_expected else (reasons.MISSING_ANSWER, failed.detail)

    def _has_lost(self, capture: Capture, in_source: set[Flaw], new: Sequence[FailedRequest]) -> bool:
        if not self._earlier or not (old := self._earlier.documents(capture.key)):
            return not self._earlier
        # The site may have edited the page in the same night. But if data is missing, its source may lack that too.
        allows_edits = bool(new) and not in_source and all(map(self._brought_no_content, new))

        def edits() -> set[str]:
            earlier_bodies, crawl = self._store.exchanges.earlier_bodies, self._store.crawl
            inputs = capture.inputs if allows_edits else ()
            return {word for each in inputs for word in _edited_away(earlier_bodies(each.url, crawl), each.body)}

        documents = [document.resource.body.read() for document in capture.documents]
        return shows_less(documents, old, edits, any_number=allows_edits)

    def _brought_no_content(self, failed: FailedRequest) -> bool:
        """Whether it is a script, or used to get a mere receipt, as telemetry does."""
        if failed.type is ResourceType.SCRIPT:
            return True
        largest = self._store.exchanges.largest_earlier(failed.url, self._store.crawl)
        return largest is not None and largest <= _LARGEST_RECEIPT


def _flaws_of_source(body: Body) -> set[Flaw]:
    starts = (body.size - _TAIL, 0) if body.size > _SMALL else (0,)
    if any(b"</html" in body.read(start).lower() for start in starts):
        return set()
    return {_UNENDED if body.size else _EMPTY}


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


def _shown(documents: Iterable[bytes]) -> tuple[set[str], Counter[str]]:
    """The words, and how many pictures and shapes there are. A canvas counts by what is drawn on it."""
    words, drawn = set[str](), Counter[str]()
    for data in documents:
        document = Document(data.decode(errors="replace"), "")
        drawn["pictures"] += sum(1 for _ in document.select(_DRAWN))
        for canvas in document.select("canvas"):
            drawn.update(_GENERATED_PICTURE.findall(canvas.attrs.sget("style")))
        words.update(_WORD.findall(take_text(document, "script,style,noscript,title,#kage-search")))
    return words, drawn


def _edited_away(earlier: Iterable[Body], now: Body) -> set[str]:
    """The words that a source or data file had, and no longer has."""
    was = [_words_in(body) for body in earlier if body.digest != now.digest]
    return set[str]().union(*was) - _words_in(now) if was else set()


def _words_in(body: Body) -> set[str]:
    return set(_WORD.findall(html.unescape(body.read().decode(errors="replace"))))
