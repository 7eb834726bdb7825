"""Commits how each visit ended, so that any kill is survivable and the order of the responses makes no difference.

A page at its own URL is committed at once, together with its links. Those join the frontier only in the page's turn,
when all visits before it have ended. A visit that a redirect led to another URL waits for its turn as a whole.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import takewhile

from kage_py import reasons, urls
from kage_py.crawl.assets import AssetSaver
from kage_py.crawl.scheduler import Outlinks, Scheduler, state_for
from kage_py.errors import Alias, Blocked, Unavailable
from kage_py.guards.views.verdicts import Omission
from kage_py.options import Options
from kage_py.policy.robots import page_directives
from kage_py.records import Entry, Kind, Progress, Resource, State
from kage_py.records.visit import Capture, Page, VisitResult
from kage_py.store.store import Store
from kage_py.update.regressions import RegressionCheck
from kage_py.update.rollback import Rollback

_NOINDEX = reasons.Reason("noindex (--meta-robots)", reasons.Cause.META_ROBOTS)


class Committer:
    def __init__(
        self,
        scheduler: Scheduler,
        assets: AssetSaver,
        regressions: RegressionCheck,
        store: Store,
        options: Options,
        hide: Callable[[str], str],
        report: Callable[[Progress], None],
    ) -> None:
        self.pages = store.frontier.count(Kind.PAGE)  # saved by this crawl
        self.under_way = 0
        self.waiting: dict[str, VisitResult] = {}  # for their turn
        self._scheduler = scheduler
        self._assets = assets
        self._regressions = regressions
        self._store = store
        self._frontier = store.frontier
        self._rollback = Rollback(store)
        self._options = options
        self._hide = hide
        self._report = report
        self._must_forget = options.force

    def begin(self, entry: Entry) -> None:
        self._frontier.mark(entry, State.ACTIVE)
        self.under_way += 1

    def commit(self, result: VisitResult) -> None:
        self.under_way -= 1
        if result.page:
            has_stayed = result.page.capture.key == result.entry.key
        else:
            has_stayed = len(result.hops.keys(result.entry)) == 1 and not isinstance(result.outcome, Alias)
        if has_stayed:
            self._write(result)
        else:
            self.waiting[result.entry.key] = result
        self.take_turns()

    def take_turns(self) -> None:
        """Go through the frontier in order, as far as its visits have ended."""
        while first := self._frontier.first_open():
            entry, outlinks = first
            if outlinks is not None:
                with self._store.database.transaction():
                    self._frontier.set_outlinks(entry.key, None)
                    if omission := self._scheduler.take_turn(entry, Outlinks.from_json(outlinks)):
                        self._take_out(replace(entry, key=omission.key), omission)
            elif entry.key in self.waiting:
                result = replace(self.waiting.pop(entry.key), entry=entry)  # it may have been brought forward
                self._write(self._alias_if_visited(result))
            else:
                return

    def drop_dead_ends(self) -> None:
        with self._store.database.transaction():
            for entry, omission in self._scheduler.dead_ends():
                self._take_out(entry, omission)

    def _take_out(self, entry: Entry, omission: Omission) -> None:
        self._unsave(entry.key)
        self._store.withdraw_warnings(entry.key)
        self._scheduler.leave_out(entry, omission)

    def revoke(self, blocked: Mapping[str, Blocked]) -> None:
        """What the ended visits of these keys brought has turned out not to be their pages."""
        for key, error in blocked.items():
            if key in self.waiting:
                self.waiting[key] = replace(self.waiting[key], outcome=error)
                continue
            with self._store.database.transaction():
                was_saved = self._frontier.state(key) is State.SAVED
                self.pages -= was_saved and self._is_page(key)
                self._rollback.take_back(key, was_saved)
                self._frontier.mark(Entry(key, key, 0, 0), State.FAILED, error.reason, error.detail)

    def requeue(self, keys: list[str]) -> None:
        self._rollback.requeue(keys)
        self.recount()

    def recount(self) -> None:
        self._frontier.recount()
        self.pages = self._frontier.count(Kind.PAGE)

    def _alias_if_visited(self, result: VisitResult) -> VisitResult:
        """A chain of redirects ends at the first URL that has a visit of its own."""
        own, outcome = result.entry.key, result.outcome
        if isinstance(outcome, Blocked):
            return result
        for url in result.hops.requested:
            if (key := urls.crawl_key(url)) != own and self._frontier.has_own_visit(key):
                outcome = Alias(url)
                break
        if isinstance(outcome, Alias) and self._frontier.leads_to(urls.crawl_key(outcome.url), own):
            outcome = Unavailable(reasons.TOO_MANY_REDIRECTS)
        return replace(result, outcome=outcome)

    def _write(self, result: VisitResult) -> None:
        key, outcome = result.entry.key, result.outcome
        with self._store.database.transaction():
            if isinstance(outcome, Page):
                key = outcome.capture.key
                state, reason = self._write_page(result, outcome)
            elif isinstance(outcome, Alias):
                state, reason = State.ALIAS, outcome.reason
                self._write_redirects(result, urls.crawl_key(outcome.url), outcome.url, outcome.anchor)
            else:
                state, reason = state_for(outcome), outcome.reason
                self._frontier.mark(result.entry, state, reason, urls.without_secrets(outcome.detail))
        left = self._frontier.queued + self.under_way + len(self.waiting)
        self._report(Progress(self._store.state.publisher.so_far(key), state, reason, self.pages, left))

    def _write_page(self, result: VisitResult, page: Page) -> tuple[State, str]:
        entry = replace(result.entry, key=page.capture.key, url=page.capture.url)
        is_noindex = self._options.meta_robots and not entry.seed and "noindex" in page_directives(page.robots)
        if self._must_forget and not is_noindex:  # only now is it sure that something will take the old mirror's place
            self._store.forget_earlier_crawls()
            self._must_forget = False
        if entry.key != result.entry.key:
            self._write_redirects(result, entry.key, entry.url, urls.anchor(entry.url))
        has_copy = self._store.resources.condition(entry.key, is_asset=False) is not None
        if is_noindex:
            self._frontier.mark(entry, State.SKIPPED, _NOINDEX)
        else:
            self._save(entry, page.capture)
        self._frontier.set_outlinks(entry.key, Outlinks.of(page, self._options, has_copy).to_json())
        return (State.SKIPPED, _NOINDEX) if is_noindex else (State.SAVED, "")

    def _save(self, entry: Entry, capture: Capture) -> None:
        acceptance = self._regressions.judge(capture)
        failure, twin = acceptance.failure, self._saved_twin(capture.main.resource) if acceptance.is_accepted else None
        self.pages += not capture.is_file and self._frontier.state(entry.key) is not State.SAVED
        if capture.is_reused:
            self._store.state.pages_reused += 1
        if acceptance.is_accepted:
            for part in (acceptance.noted_in(capture.main), *capture.assets):
                self._assets.keep(part, whole=not failure)
            for asset in capture.assets:
                self._store.asset_queue.mark(asset.resource.key, State.SAVED)
        self._frontier.mark(entry, State.SAVED, *((failure.reason, failure.detail) if failure else ()))
        if twin:
            kept, dropped = sorted((entry.key, twin), key=lambda key: (not key.endswith("/"), key.startswith("http:")))
            self._write_alias(replace(entry, key=dropped), kept, "", permanent=True)
        for reason, detail in (*capture.warnings, *acceptance.warnings):
            self._store.warn(entry.key, reason, self._hide(detail))

    def _write_redirects(self, result: VisitResult, target: str, url: str, anchor: str) -> None:
        """The hops become aliases, and the target takes the entry's place in the frontier."""
        self._frontier.add(replace(result.entry, key=target, url=url))
        following, permanent = target, True
        for key in reversed(list(takewhile(target.__ne__, result.hops.keys(result.entry)))):
            permanent = permanent and (key in result.hops.moved or urls.is_respelling(key, following))
            self._write_alias(replace(result.entry, key=key, url=key), target, anchor, permanent)
            following = key

    def _write_alias(self, entry: Entry, target: str, anchor: str, permanent: bool) -> None:
        self._unsave(entry.key)
        self._frontier.mark(entry, State.ALIAS)
        self._store.resources.alias(entry.key, target, anchor, permanent)

    def _unsave(self, key: str) -> None:
        if self._frontier.state(key) is State.SAVED:
            self.pages -= self._is_page(key)
            self._store.resources.drop(key)

    def _is_page(self, key: str) -> bool:
        saved = self._store.resources.get(key, is_asset=False)
        return saved is not None and saved.kind is Kind.PAGE

    def _saved_twin(self, page: Resource) -> str | None:
        """The same page under its other usual address: with or without index.html, or with the other scheme."""
        scheme, _, rest = page.key.partition(":")
        for key in filter(None, (urls.index_twin(page.key), f"{'http' if scheme == 'https' else 'https'}:{rest}")):
            twin = self._frontier.state(key) is State.SAVED and self._store.resources.get(key, is_asset=False)
            if twin and twin.body.digest == page.body.digest:
                return key
        return None
