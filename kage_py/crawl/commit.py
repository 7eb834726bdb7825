"""Commits how each visit ended, so that any kill is survivable and the order of the answers makes no difference.

A page at its own URL is committed at once, together with its links. Those join the frontier only in the page's turn,
when all visits before it have ended. A visit that a redirect led to another URL waits for its turn as a whole.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile

from kage_py import urls
from kage_py.crawl.assets import keep
from kage_py.crawl.context import CrawlContext
from kage_py.crawl.scheduler import Findings, Scheduler, state_for
from kage_py.crawl.visit import Outcome
from kage_py.download.redirects import Alias, RedirectChain, is_respelling
from kage_py.errors import Blocked, Failed, Unavailable, UrlError
from kage_py.policy.robots import page_directives
from kage_py.reasons import TOO_MANY_REDIRECTS
from kage_py.records import Entry, Kind, Progress, Resource, State
from kage_py.update.regressions import Acceptance, Attempt, RegressionCheck, flaws_of_html, with_flaws

Ending = Outcome | UrlError
_NOINDEX = "noindex (--meta-robots)"


class Committer:
    def __init__(
        self, site: CrawlContext, intake: Scheduler, setbacks: RegressionCheck, report: Callable[[Progress], None]
    ) -> None:
        self._options = site.options
        self._store = site.store
        self._frontier = site.store.frontier
        self._secrets = site.fetcher.secrets
        self._intake = intake
        self._setbacks = setbacks
        self._report = report
        self._must_forget = site.options.force
        self.pages = self._frontier.count(Kind.PAGE)
        self.waiting: dict[str, tuple[RedirectChain, Ending]] = {}  # for their turn
        self.under_way = 0

    def end(self, trail: RedirectChain, ending: Ending) -> None:
        self.under_way -= 1
        if isinstance(ending, Outcome):
            stayed = ending.contents[0].resource.key == trail.entry.key
        else:
            stayed = len(trail.keys) == 1 and not isinstance(ending, Alias)
        if stayed:
            self._commit(trail, ending)
        else:
            self.waiting[trail.entry.key] = (trail, ending)
        self.take_turns()

    def take_turns(self) -> None:
        while first := self._frontier.first_open():
            entry, findings = first
            if findings is not None:
                with self._store.database.transaction():
                    self._frontier.set_findings(entry.key, None)
                    self._intake.take(entry, Findings.unpacked(findings))
            elif entry.key in self.waiting:
                trail, ending = self.waiting.pop(entry.key)
                trail.entry = entry  # it may have been brought forward
                self._commit(trail, self._owner(trail, ending))
            else:
                return

    def revoke(self, key: str, error: Failed) -> None:
        """What an ended visit brought has turned out not to be its page."""
        if key in self.waiting:
            self.waiting[key] = (self.waiting[key][0], error)
            return
        with self._store.database.transaction():
            was_saved = self._frontier.state(key) is State.SAVED
            self.pages -= was_saved and self._is_page(key)
            self._store.updates.take_back(key, was_saved)
            self._frontier.mark(Entry(key, key, 0, 0), State.FAILED, error.reason, error.detail)

    def _owner(self, trail: RedirectChain, ending: Ending) -> Ending:
        """A trail ends at the first URL that has a visit of its own."""
        if isinstance(ending, Blocked):
            return ending
        for url in trail.urls:
            if (key := urls.crawl_key(url)) != trail.entry.key and self._frontier.has_own_visit(key):
                ending = Alias(url)
                break
        if isinstance(ending, Alias) and self._frontier.leads_to(urls.crawl_key(ending.url), trail.entry.key):
            return Unavailable(TOO_MANY_REDIRECTS)
        return ending

    def _commit(self, trail: RedirectChain, ending: Ending) -> None:
        key, reason = trail.entry.key, ""
        with self._store.database.transaction():
            if isinstance(ending, Outcome):
                key = ending.contents[0].resource.key
                state, reason = self._arrive(trail, ending)
            elif isinstance(ending, Alias):
                state, reason = State.ALIAS, ending.reason
                self._lead_to(trail, urls.crawl_key(ending.url), ending.url, ending.anchor)
            else:
                state, reason = state_for(ending), ending.reason
                self._frontier.mark(trail.entry, state, reason, urls.without_secrets(ending.detail))
        left = self._frontier.queued + self.under_way + len(self.waiting)
        self._report(Progress(self._store.state.publisher.so_far(key), state, reason, self.pages, left))

    def _arrive(self, trail: RedirectChain, outcome: Outcome) -> tuple[State, str]:
        entry = replace(trail.entry, key=outcome.contents[0].resource.key, url=outcome.url)
        is_refused = self._options.meta_robots and not entry.seed and "noindex" in page_directives(outcome.robots)
        if self._must_forget and not is_refused:  # only now is it sure that something will take the old mirror's place
            self._store.forget_earlier_crawls()
            self._must_forget = False
        if entry.key != trail.entry.key:
            self._lead_to(trail, entry.key, entry.url, urls.anchor(entry.url))
        if is_refused:
            self._frontier.mark(entry, State.SKIPPED, _NOINDEX)
        else:
            self._save(entry, outcome)
        self._frontier.set_findings(entry.key, Findings.of(outcome, self._options).packed())
        return (State.SKIPPED, _NOINDEX) if is_refused else (State.SAVED, "")

    def _save(self, entry: Entry, outcome: Outcome) -> None:
        content, *assets = outcome.contents
        verdict = self._judge(outcome)
        content = replace(content, resource=replace(content.resource, flaws=verdict.flaws))
        twin = self._saved_twin(content.resource) if verdict.is_accepted else None
        self.pages += content.resource.kind is Kind.PAGE and self._frontier.state(entry.key) is not State.SAVED
        failure = verdict.failure
        if verdict.is_accepted:
            for each in (content, *assets):
                keep(self._store, each, whole=not failure)
            for each in assets:
                self._store.wanted.mark(each.resource.key, State.SAVED)
        self._frontier.mark(entry, State.SAVED, *((failure.reason, failure.detail) if failure else ()))
        if twin:
            kept, dropped = sorted((entry.key, twin), key=lambda key: (not key.endswith("/"), key.startswith("http:")))
            self._alias(replace(entry, key=dropped), kept, "", permanent=True)
        for reason, detail in (*outcome.warnings, *verdict.warnings):
            self._store.warn(entry.key, reason, self._secrets.redactor.hide(detail))

    def _judge(self, outcome: Outcome) -> Acceptance:
        if outcome.contents[0].resource.kind is Kind.FILE:
            file = with_flaws(outcome.contents[0]).resource
            return (
                Acceptance(False, setback)
                if (setback := self._setbacks.of(file))
                else Acceptance(True, flaws=file.flaws)
            )
        documents = [each.resource for each in outcome.contents if each.resource.mime == "text/html"]
        return self._setbacks.judge(
            Attempt(documents, flaws_of_html(outcome.inputs[0].body), outcome.misses, outcome.inputs)
        )

    def visit_again(self, keys: list[str]) -> None:
        self._store.requeue(keys)
        self.pages = self._frontier.count(Kind.PAGE)

    def _lead_to(self, trail: RedirectChain, target: str, url: str, anchor: str) -> None:
        """The hops become aliases, and the target takes the entry's place."""
        self._frontier.add(replace(trail.entry, key=target, url=url))
        following, permanent = target, True
        for key in reversed(list(takewhile(target.__ne__, trail.keys))):
            permanent = permanent and (key in trail.moved or is_respelling(key, following))
            self._alias(replace(trail.entry, key=key, url=key), target, anchor, permanent)
            following = key

    def _alias(self, entry: Entry, target: str, anchor: str, permanent: bool) -> None:
        if self._frontier.state(entry.key) is State.SAVED:
            self.pages -= self._is_page(entry.key)
            self._store.resources.drop(entry.key)
        self._frontier.mark(entry, State.ALIAS)
        self._store.resources.alias(entry.key, target, anchor, permanent)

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
