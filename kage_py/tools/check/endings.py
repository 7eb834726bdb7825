"""What the crawl has already learned about a link or an anchor."""

from urllib.parse import unquote

from kage_py import reasons, urls
from kage_py.policy.link_status import WORKS, LinkStatus, LinkVerdict, error_of, judge
from kage_py.policy.scope import Scope
from kage_py.reasons import Cause
from kage_py.records import Kind, State
from kage_py.store.store import Store
from kage_py.tools.check.link_graph import Crawled, Mentions
from kage_py.tools.check.page import SCRIPTED


class Endings:
    def __init__(self, store: Store, scope: Scope, crawled: Crawled, mentions: Mentions) -> None:
        self._scope = scope
        self._frontier = store.frontier
        self._resources = store.resources
        self._crawled = crawled
        self._mentions = mentions

    def resolved(self, key: str) -> tuple[str, str]:
        """`#/guide?id=install` as a page and an anchor, unless the crawl found it to be a page of its own."""
        if not (split := urls.split_heading(key)):
            return key, ""
        is_place = self._resources.follow(key)[0] == self._resources.follow(split[0])[0]
        is_unread = self._frontier.state(key) in (None, State.QUEUED)
        was_found = is_unread and self._mentions.place(self._resources.follow(split[0])[0], split[1]) is not None
        return split if is_place or was_found else (key, "")

    def of_link(self, key: str) -> LinkVerdict | None:
        """None if it takes a request to tell."""
        if not urls.is_web(key) or not urls.absolute(key, key):
            return LinkVerdict(LinkStatus.BROKEN, "not a valid URL")
        final = self._resources.follow(self.resolved(key)[0])[0]
        state, reason, cause, detail = self._crawled.ending(final) or (State.QUEUED, "", 0, "")
        if state == State.SAVED:
            return WORKS
        if state == State.ALIAS:
            return LinkVerdict(LinkStatus.BROKEN, reasons.TOO_MANY_REDIRECTS)
        if state == State.QUEUED or cause & Cause.OUT_OF_SCOPE:
            is_view = urls.route(final) and self._scope.has_host(final)
            return LinkVerdict(LinkStatus.SKIPPED, "hash routes that the crawl did not reach") if is_view else None
        ruling = judge(error_of(state, reason, cause, detail), is_own=self._scope.has_host(final), external=False)
        return ruling if final == key or detail else ruling._replace(detail=f"redirects to {final}")

    def of_anchor(self, key: str, anchor: str) -> LinkVerdict:
        final, imposed = self._resources.follow(self.resolved(key)[0])
        saved = self._resources.get(final, is_asset=False)
        if imposed and final != key and not urls.split_heading(key):
            return WORKS  # a redirect's own fragment takes the place of the link's
        if not saved or saved.kind is not Kind.PAGE:
            return LinkVerdict(LinkStatus.SKIPPED, "anchors in files, and in pages that were not read")
        places = [self._mentions.place(final, name) for name in (anchor, unquote(anchor))]
        if any(places):
            return WORKS
        if False in places:
            return LinkVerdict(LinkStatus.UNVERIFIED, "only in a shadow root, where a browser does not look")
        if "=" in anchor:
            return LinkVerdict(LinkStatus.UNVERIFIED, "no such anchor, but it may be meant for a script")
        if self._mentions.place(final, SCRIPTED) is not None or (self._crawled.ending(final) or ("", ""))[1]:
            return LinkVerdict(LinkStatus.UNVERIFIED, "no such anchor, but the page's scripts did not run")
        return LinkVerdict(
            LinkStatus.BROKEN, "no such anchor", "" if final == key or urls.route(key) else f"in {final}"
        )
