"""Lets links into the frontier, or notes the rule that keeps them out.

Pages are taken in the order of the frontier, however their visits ended, so nothing decided here depends on timing.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Self

from kage_py.crawl.context import CrawlContext
from kage_py.crawl.visit import Outcome, assets_of, inline_pictures
from kage_py.errors import Failed, Skipped, Unavailable, UrlError
from kage_py.guards import traps
from kage_py.guards.traps import Novelty
from kage_py.mimes import is_named_as_file
from kage_py.options import Options
from kage_py.policy.robots import page_directives
from kage_py.reasons import Action
from kage_py.records import Entry, State
from kage_py.store.frontier import Deferred

_NOFOLLOW = "rel=nofollow"
_META_NOFOLLOW = "nofollow (--meta-robots)"


def state_for(error: UrlError) -> State:
    if isinstance(error, Skipped):
        return State.SKIPPED
    return State.FAILED if isinstance(error, Failed) else State.UNAVAILABLE


@dataclass(frozen=True, slots=True)
class Findings:
    """What a page brings to the frontier. It waits in the store for the page's turn."""

    links: dict[str, str]
    unfollowed: dict[str, str]  # keys, each with the reason
    sayings: list[list[int]]
    shapes: list[str]
    guessed: list[str]
    actions: dict[str, str] = field(default_factory=dict)  # keys, each with the reason

    @classmethod
    def of(cls, outcome: Outcome, options: Options) -> Self:
        page, links = outcome.contents[0], outcome.links
        unfollowed = {} if options.follow_nofollow else dict.fromkeys(outcome.nofollow, _NOFOLLOW)
        if options.meta_robots and "nofollow" in page_directives(outcome.robots):
            unfollowed = dict.fromkeys(links, _META_NOFOLLOW)
        key, text, sayings = page.resource.key, page.found.text, []
        if text is not None and traps.family(key):
            sayings = traps.sayings(key, text, links, assets_of(outcome), inline_pictures(outcome))
        shapes = traps.shapes(key, text or "", links, page.found.needs)
        return cls(links, unfollowed, sayings, shapes, outcome.guessed, dict(outcome.actions))

    def packed(self) -> str:
        return json.dumps([self.links, self.unfollowed, self.sayings, self.shapes, self.guessed, self.actions])

    @classmethod
    def unpacked(cls, text: str) -> Self:
        return cls(*json.loads(text))


class Scheduler:
    def __init__(self, site: CrawlContext) -> None:
        self._gate = site.gate
        self._follows_traps = site.options.follow_traps
        self._detours = site.detours
        self._guesses = None if site.options.script_links == "none" else site.store.guesses
        self._frontier = site.store.frontier
        self._novelty = Novelty(site.store.database, site.store.state)
        self._rank = self._frontier.highest_rank()

    def enqueue(
        self,
        links: dict[str, str],
        depth: int,
        referrer: str,
        doubt: Callable[[str], UrlError | None] = lambda _: None,
        actions: Mapping[str, str] | None = None,
    ) -> None:
        """`links` maps crawl keys to URLs. `doubt` objects to a link, and leaves its URL free to come by another."""
        keys = list(links)
        for position in self._frontier.unsettled(keys, depth):
            key, self._rank = keys[position], self._rank + 1
            entry = Entry(key, links[key], depth, self._rank, referrer)
            if action := (actions and key in actions and Action(actions[key])) or self._gate.action(entry.url):
                # A plain link may yet lead to the same key: one without the method, or without the token.
                revocable = action == Action.METHOD or (action == Action.TOKEN and key != entry.url)
                self._frontier.add(entry, State.SKIPPED, action, revocable=revocable)
            elif (objection := self._gate.objection(key)) and not self._detours.is_premature(objection.reason, depth):
                revocable = self._detours.may_reconsider(objection.reason)
                self._frontier.add(entry, state_for(objection), objection.reason, revocable=revocable)
            elif objection := doubt(key):
                self._frontier.add(entry, state_for(objection), objection.reason, revocable=True)
            else:
                self._frontier.add(entry)

    def take(self, page: Entry, findings: Findings) -> None:
        is_new, lengthens = self._says_something_new(page, findings), self._lengthens(page, findings.shapes)

        def doubt(key: str) -> UrlError | None:
            if reason := findings.unfollowed.get(key):
                return Skipped(reason)
            if self._follows_traps:
                return None
            if page.depth >= traps.DEEPEST_LINK:
                return Unavailable(traps.TOO_DEEP)
            if lengthens and traps.is_deeper(key, page.key):
                return Unavailable(traps.LENGTHENS)
            if traps.repeats_further(key, page.key):
                return Unavailable(traps.REPEATS)
            if not is_new and (kin := traps.family(key)) and self._novelty.count_barren(kin.name) > kin.trap.patience:
                return Unavailable(kin.trap.reason)
            return None

        if self._guesses:
            self._guesses.note(findings.links, findings.guessed)
        self._detours.note_links(page, (key for key in findings.links if key not in findings.unfollowed))
        self.enqueue(findings.links, page.depth + 1, page.key, doubt, findings.actions)

    def _says_something_new(self, page: Entry, findings: Findings) -> bool:
        if not findings.sayings or not (kin := traps.family(page.key)):
            return True
        news = [self._novelty.note(hashes) for hashes in findings.sayings]
        is_new = all(news) or self._leads_out_of(kin, page, findings)
        (self._novelty.revive if is_new else self._novelty.wither)(kin.name)
        return is_new

    def _leads_out_of(self, kin: traps.Family, page: Entry, findings: Findings) -> bool:
        """A list of pictures or downloads may have the same words on every page, and still lead to something new."""
        keys = traps.ways_out(kin, page.key, [key for key in findings.links if key not in findings.unfollowed])
        return any(not self._gate.objection(keys[each]) for each in self._frontier.unsettled(keys, page.depth + 1))

    def _lengthens(self, page: Entry, shapes: list[str]) -> bool:
        """Whether links to deeper folders have led to the same page too often in a row."""
        is_below, lengthens = traps.is_deeper(page.key, page.referrer), False
        for own, above in zip(*(traps.echo_marks(key, shapes) for key in (page.key, page.referrer)), strict=True):
            echoes = len(list(takewhile(self._novelty.has, above))) if is_below else 0
            self._novelty.note(own[: echoes + 1])
            lengthens = lengthens or echoes == len(own)
        return lengthens


class Deferral:
    def __init__(self, site: CrawlContext, take_turns: Callable[[], None]) -> None:
        self._frontier = site.store.frontier
        self._deferred = Deferred(site.store.database)
        self._take_turns = take_turns
        self._is_on = site.options.pages_first

    def next(self, deepest: int | None) -> Entry | None:
        while (entry := self._frontier.next(deepest)) and self._is_on and entry.depth and is_named_as_file(entry.key):
            self._deferred.hold(entry.key)
            self._take_turns()  # the pages behind it were waiting for its turn
        return entry

    def end(self) -> bool:
        """Whether any file has waited, in this run or in one that was killed."""
        self._is_on = False
        return self._deferred.release()
