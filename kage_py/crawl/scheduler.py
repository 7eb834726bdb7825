"""Lets links into the frontier, or notes the rule that keeps them out.

Pages are taken in the order of the frontier, however their visits ended, so nothing decided here depends on timing.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from kage_py import urls
from kage_py.download.filter import RequestFilter
from kage_py.download.scope_extensions import ScopeExtensions
from kage_py.errors import Failed, Skipped, Unavailable, UrlError
from kage_py.guards import traps
from kage_py.guards.traps import TrapDetector
from kage_py.guards.unsafe_links import UnsafeLinks
from kage_py.mimes import is_named_as_file
from kage_py.options import Options
from kage_py.policy.robots import page_directives
from kage_py.reasons import META_NOFOLLOW, NOFOLLOW, Action
from kage_py.records import Entry, State
from kage_py.records.visit import Page
from kage_py.store.store import Store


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

    @classmethod
    def of(cls, page: Page, options: Options) -> Self:
        unfollowed = {} if options.follow_nofollow else dict.fromkeys(page.nofollow, NOFOLLOW)
        if options.meta_robots and "nofollow" in page_directives(page.robots):
            unfollowed = dict.fromkeys(page.links, META_NOFOLLOW)
        hashes, shapes = traps.content_hashes(page), traps.shapes(page)
        return cls(page.links, unfollowed, hashes, shapes, page.guessed, dict(page.actions))

    def to_json(self) -> str:
        return json.dumps([self.links, self.unfollowed, self.content_hashes, self.shapes, self.guessed, self.actions])

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(*json.loads(text))


class Scheduler:
    def __init__(
        self,
        filter: RequestFilter,
        unsafe_links: UnsafeLinks,
        extensions: ScopeExtensions,
        traps: TrapDetector,
        store: Store,
        options: Options,
    ) -> None:
        self._filter = filter
        self._unsafe_links = unsafe_links
        self._extensions = extensions
        self._traps = traps
        self._frontier = store.frontier
        self._guesses = None if options.script_links == "none" else store.guesses
        self._follows_traps = options.follow_traps
        self._postpones_files = options.pages_first
        self._rank = store.frontier.highest_rank()

    def add_starts(self, addresses: Iterable[str], depth: int, referrer: str) -> None:
        """URLs that no page links to, as from a sitemap."""
        links: dict[str, str] = {}
        for url in addresses:
            links.setdefault(urls.crawl_key(url), url)
        self._enqueue(links, depth, referrer, lambda _: None, {})

    def add_links(self, page: Entry, outlinks: Outlinks) -> None:
        followed = [key for key in outlinks.links if key not in outlinks.unfollowed]

        def has_new(keys: list[str]) -> bool:
            unsettled = self._frontier.unsettled(keys, page.depth + 1)
            return any(not self._filter.objection(keys[position]) for position in unsettled)

        trap_of = self._traps.assess(page, outlinks.content_hashes, outlinks.shapes, followed, has_new)

        def doubt(key: str) -> UrlError | None:
            if reason := outlinks.unfollowed.get(key):
                return Skipped(reason)
            return Unavailable(reason) if not self._follows_traps and (reason := trap_of(key)) else None

        if self._guesses:
            self._guesses.note(outlinks.links, outlinks.guessed)
        self._extensions.note_links(page, followed)
        self._enqueue(outlinks.links, page.depth + 1, page.key, doubt, outlinks.actions)

    def postpone(self, entry: Entry) -> bool:
        """--pages-first: a linked file waits until no page is left. False if the entry is to be visited now."""
        if is_postponed := bool(self._postpones_files and entry.depth and is_named_as_file(entry.key)):
            self._frontier.postpone(entry.key)
        return is_postponed

    def release_postponed(self) -> bool:
        """False if no file has waited, in this run or in one that was killed."""
        self._postpones_files = False
        return self._frontier.release_postponed()

    def _enqueue(
        self,
        links: dict[str, str],
        depth: int,
        referrer: str,
        doubt: Callable[[str], UrlError | None],
        actions: Mapping[str, str],
    ) -> None:
        """`doubt` objects to this link alone, and leaves its URL free to come in by another."""
        keys = list(links)
        for position in self._frontier.unsettled(keys, depth):
            key, self._rank = keys[position], self._rank + 1
            entry = Entry(key, links[key], depth, self._rank, referrer)
            if action := Action(actions[key]) if key in actions else self._unsafe_links.action(entry.url):
                # A plain link may yet lead to the same key: one without the method, or without the token.
                revocable = action is Action.METHOD or (action is Action.TOKEN and key != entry.url)
                self._frontier.add(entry, State.SKIPPED, action, revocable=revocable)
            elif (objection := self._filter.objection(key)) and not self._extensions.is_premature(
                objection.reason, depth
            ):
                revocable = self._extensions.may_reconsider(objection.reason)
                self._frontier.add(entry, state_for(objection), objection.reason, revocable=revocable)
            elif objection := doubt(key):
                self._frontier.add(entry, state_for(objection), objection.reason, revocable=True)
            else:
                self._frontier.add(entry)
