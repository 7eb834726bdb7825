"""Lets links into the frontier, or notes the rule that keeps them out.

Pages are taken in the order of the frontier, however their visits ended, so nothing decided here depends on timing.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from kage_py import urls
from kage_py.download.filter import RequestFilter
from kage_py.download.scope_extensions import ScopeExtensions
from kage_py.errors import Failed, Skipped, UrlError
from kage_py.guards import traps
from kage_py.guards.traps import TrapDetector
from kage_py.guards.unsafe_links import UnsafeLinks, verb_in
from kage_py.guards.views.detector import ViewDetector
from kage_py.guards.views.profiles import Profile
from kage_py.guards.views.rules import ViewRules
from kage_py.guards.views.verdicts import Hold, Omission, Signals, Verdict
from kage_py.mimes import is_named_as_file
from kage_py.options import Options
from kage_py.policy.robots import page_directives
from kage_py.reasons import META_NOFOLLOW, NOFOLLOW, Action, Cause, cause_of
from kage_py.records import Entry, State
from kage_py.records.visit import ContentDigest, Page
from kage_py.store.store import Store

_BATCH = 500


def state_for(error: UrlError) -> State:
    if isinstance(error, Skipped):
        return State.SKIPPED
    return State.FAILED if isinstance(error, Failed) else State.UNAVAILABLE


@dataclass(frozen=True, slots=True)
class Outlinks:
    """What a page brings to the frontier. It waits in the store for the page's turn, as a JSON list of these fields."""

    links: dict[str, str]
    unfollowed: dict[str, str]  # keys, each with the reason
    content_hashes: list[list[int]]
    shapes: list[str]
    guessed: list[str]
    actions: dict[str, str] = field(default_factory=dict)  # keys, each with the reason
    nofollow: list[str] = field(default_factory=list)  # keys that are followed late
    claims: list[str] = field(default_factory=list)
    signals: Signals = field(default_factory=Signals)

    @classmethod
    def of(cls, page: Page, options: Options, has_earlier_copy: bool) -> Self:
        nofollow = [] if options.follow_nofollow else sorted(page.nofollow)
        # Sites also mark links so to keep robots from acting. In an FTP listing the mark is ours, on the way up.
        unfollowed = {key: NOFOLLOW for key in nofollow if key.startswith("ftp:") or verb_in(key)}
        if options.meta_robots and "nofollow" in page_directives(page.robots):
            unfollowed = dict.fromkeys(page.links, META_NOFOLLOW)
        hashes, shapes = traps.content_hashes(page), traps.shapes(page)
        about = page.capture.main.parsed.claims, Signals.of(page, has_earlier_copy)
        return cls(page.links, unfollowed, hashes, shapes, page.guessed, dict(page.actions), nofollow, *about)

    def to_json(self) -> str:
        return json.dumps([getattr(self, name) for name in self.__slots__])

    @classmethod
    def from_json(cls, text: str) -> Self:
        """An earlier version may have stored fewer fields."""
        stored = cls(*json.loads(text))
        signals = Signals(*stored.signals)
        return replace(stored, signals=signals._replace(digest=signals.digest and ContentDigest(*signals.digest)))


class _Source(NamedTuple):
    """Where links were found."""

    outlinks: Outlinks
    profile: Profile | None = None
    verdict: Verdict | None = None  # None for a sitemap, whose links are never held
    trap_of: Callable[[str], str | None] | None = None
    nofollow: frozenset[str] = frozenset()


class Scheduler:
    def __init__(
        self,
        filter: RequestFilter,
        unsafe_links: UnsafeLinks,
        extensions: ScopeExtensions,
        rules: ViewRules,
        traps: TrapDetector,
        views: ViewDetector,
        store: Store,
        options: Options,
    ) -> None:
        self._filter = filter
        self._unsafe_links = unsafe_links
        self._extensions = extensions
        self._rules = rules
        self._traps = traps
        self._views = views
        self._store = store
        self._frontier = store.frontier
        self._guesses = None if options.script_links == "none" else store.guesses
        self._follows_traps = options.follow_traps
        self._reads_indexes = not (options.no_sitemap or options.no_follow)
        self._postpones_files = options.pages_first
        self._rank = store.frontier.highest_rank()

    def add_starts(self, addresses: Iterable[str], depth: int, referrer: str) -> None:
        """URLs that no page links to, as from a sitemap."""
        links: dict[str, str] = {}
        for url in addresses:
            links.setdefault(urls.crawl_key(url), url)
        self._enqueue(links, depth, referrer, _Source(Outlinks(links, {}, [], [], [])))

    def take_turn(self, page: Entry, outlinks: Outlinks) -> Omission | None:
        """Judge a page and add its links. Returns what the caller is to take out of the mirror, if anything."""
        followed = [key for key in outlinks.links if key not in outlinks.unfollowed]

        def has_new(keys: list[str]) -> bool:
            unsettled = self._frontier.unsettled(keys, page.depth + 1, max(Hold))
            return any(not self._filter.objection(keys[position]) for position in unsettled)

        verdict = self._views.judge(
            page, outlinks.signals, followed, lambda: has_new([k for k in followed if "?" not in k])
        )
        trap_of = self._traps.assess(page, outlinks.content_hashes, outlinks.shapes, followed, has_new)
        if self._guesses:
            self._guesses.note(outlinks.links, outlinks.guessed)
        nofollow = frozenset(outlinks.nofollow)
        self._extensions.note_links(page, [key for key in followed if key not in nofollow])
        profile = self._rules.profile(outlinks.claims)
        source = _Source(outlinks, profile, verdict, None if self._follows_traps else trap_of, nofollow)
        links = {key: url for key, url in outlinks.links.items() if key not in verdict.repeated_links}
        self._enqueue(links, page.depth + 1, page.key, source)
        if profile:
            self._adopt(profile, page, followed)
        return verdict.omission

    def _adopt(self, profile: Profile, page: Entry, links: list[str]) -> None:
        """Note that the profile is in use, and add its index once a link shows where that is."""
        if profile.name not in self._store.state.profiles:
            self._store.state.profiles = [*self._store.state.profiles, profile.name]
        if self._reads_indexes:
            own = (link for link in (page.key, *links) if urls.host(link) == urls.host(page.key))
            self.add_starts(profile.index(own), page.depth + 1, page.key)

    def release_held(self, deepest: int | None) -> bool:
        """Decide on the next links that are held. Call only while no visit is under way. False if there are none."""
        held = self._frontier.first_held(deepest, _BATCH)
        with self._store.database.transaction():
            for link, omission in self._views.decide(held):
                if omission:
                    self.leave_out(link, omission, revocable=True)
                else:
                    self._frontier.release(link.key)
        return bool(held)

    def dead_ends(self) -> Iterable[tuple[Entry, Omission]]:
        """Saved pages that were only worth keeping if they led somewhere. That is known once the queue is empty."""
        return () if self._frontier.queued else self._views.blank_dates.dead_ends()

    def leave_out(self, entry: Entry, omission: Omission, *, revocable: bool = False) -> None:
        detail = omission.stand_in and f"its links lead to {urls.without_secrets(omission.stand_in)}"
        self._frontier.mark(entry, State.SKIPPED, omission.reason, detail, revocable=revocable)
        if omission.stand_in:
            self._store.resources.alias(entry.key, omission.stand_in, "", permanent=False)

    def postpone(self, entry: Entry) -> bool:
        """--pages-first: a linked file waits until no page is left. False if the entry is to be visited now."""
        if is_postponed := bool(self._postpones_files and entry.depth and is_named_as_file(entry.key)):
            self._frontier.postpone(entry.key)
        return is_postponed

    def release_postponed(self) -> bool:
        """False if no file has waited, in this run or in one that was killed."""
        self._postpones_files = False
        return self._frontier.release_postponed()

    def _enqueue(self, links: dict[str, str], depth: int, referrer: str, source: _Source) -> None:
        keys, verdict = list(links), source.verdict
        level = Hold.NONE if not verdict else Hold.UNTIL_CONTENT_IS_DONE if verdict.is_content else Hold.UNTIL_LAST
        for position in self._frontier.unsettled(keys, depth, level):
            key, self._rank = keys[position], self._rank + 1
            self._admit(Entry(key, links[key], depth, self._rank, referrer), source)

    def _admit(self, entry: Entry, source: _Source) -> None:
        """A revocable refusal is of this link alone, and leaves its URL free to come in by another."""
        key, actions = entry.key, source.outlinks.actions
        if action := Action(actions[key]) if key in actions else self._unsafe_links.action(entry.url):
            # A plain link may yet lead to the same key: one without the method, or without the token.
            revocable = action is Action.METHOD or (action is Action.TOKEN and key != entry.url)
            self._frontier.add(entry, State.SKIPPED, action, revocable=revocable)
        elif (objection := self._filter.objection(key)) and not self._extensions.is_premature(
            objection.reason, entry.depth
        ):
            revocable = self._extensions.may_reconsider(objection.reason)
            self._frontier.add(entry, state_for(objection), objection.reason, revocable=revocable)
        elif reason := source.outlinks.unfollowed.get(key):
            self._frontier.add(entry, State.SKIPPED, reason, revocable=True)
        elif self._frontier.has_own_visit(key):
            self._frontier.bring_forward(entry)
        else:
            self._apply_rules(entry, source)

    def _apply_rules(self, entry: Entry, source: _Source) -> None:
        """A profile speaks only for its own application's links, so another page may still bring the URL in."""
        profile = source.profile if source.profile and source.profile.covers(entry.key, entry.referrer) else None
        if not (omission := self._rules.omission(entry.key, profile)):
            self._queue(entry, source)
            return
        is_by_profile = Cause.PROFILE in cause_of(omission.reason)
        if not (is_by_profile and self._frontier.state(entry.key)):
            self.leave_out(entry, omission, revocable=is_by_profile)
        if omission.stand_in:
            plain = {omission.stand_in: self._rules.without_ignored(entry.url, profile)}
            self._enqueue(plain, entry.depth, entry.referrer, source)

    def _queue(self, entry: Entry, source: _Source) -> None:
        is_nofollow = entry.key in source.nofollow
        hold = self._views.hold(entry, source.verdict, is_nofollow) if source.verdict else Hold.NONE
        may_be_endless = hold is not Hold.UNTIL_LAST or self._views.is_untried(entry)  # the rest is only sampled
        if source.trap_of and may_be_endless and (reason := source.trap_of(entry.key)):
            self._frontier.add(entry, State.UNAVAILABLE, reason, revocable=True)
        elif hold:
            self._frontier.hold(entry, hold)
        else:
            self._frontier.add(entry)
