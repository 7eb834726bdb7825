"""Notices when the site stops giving its pages: a challenge or a login for every URL, or a login that has expired.

Honest sites repeat pages too, and may use any words, so neither proves anything. The proof is that a page which was
fine has turned into the same, or that an address which cannot exist gets the same. Without proof, pages are saved with
a warning.
"""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from kage_py import reasons, urls
from kage_py.errors import Blocked, Skipped, UrlError, isolate_errors
from kage_py.guards.fingerprints import BlockKind, Fingerprint, Fingerprinter, offers_logout
from kage_py.guards.unsafe_links import is_login
from kage_py.mirror.saved_pages import SavedPages
from kage_py.options import Options
from kage_py.records import Entry
from kage_py.records.visit import VisitResult
from kage_py.rewrite.discover import discover_html
from kage_py.store.database import Database
from kage_py.store.store import Store

_REMEMBERED = 16
_ALIKE_BEFORE_PROBE = {
    BlockKind.NONE: 5,
    BlockKind.ERROR: 3,
    BlockKind.REFUSAL: 3,
    BlockKind.LOGIN: 2,
    BlockKind.CHALLENGE: 1,
}
_ALIKE_DEMANDS = 3  # so many refusals, or requests that a member log in, with the very same words need no probe
_LEAST_RUN = 4  # a catalogue's pages are alike too, but others come between them
_LONGEST_WAIT = 200  # URLs between two probes
_LEAST_FINAL = 8
_NOWHERE = "no-such-page-for-kage"


class Judgement(NamedTuple):
    result: VisitResult  # with Blocked as its outcome, if that is what it really is
    also_blocked: dict[str, Blocked]  # earlier visits that turn out to have been blocked too, by key


@dataclass(eq=False)
class _Cluster:
    """URLs whose responses are alike."""

    fingerprint: Fingerprint
    first: str
    probe_at: int  # the size at which the next probe is due
    size: int = 0
    identical: int = 0  # how many have the very words of the first
    run: int = 1  # how many came in a row; once that is enough for a probe, it stands until the probe
    unproven: list[str] = field(default_factory=list)  # the keys that came since the last probe
    verdict: str = ""  # why they are blocked, once that is proved
    is_gallery: bool | None = None  # whether each has pictures of its own; None while all have shown the same

    @property
    def is_suspect(self) -> bool:
        return self.fingerprint.kind is not BlockKind.NONE or bool(self.fingerprint.destination)


class BlockDetector:
    def __init__(
        self,
        fingerprinter: Fingerprinter,
        visit: Callable[[Entry], Awaitable[VisitResult]],
        is_served: Callable[[Entry], Awaitable[bool]],
        has_got_past_seeds: Callable[[], bool],
        earlier: SavedPages | None,
        store: Store,
        options: Options,
        is_logged_in: bool,
    ) -> None:
        self._fingerprinter = fingerprinter
        self._visit = visit
        self._is_served = is_served
        self._has_got_past_seeds = has_got_past_seeds
        self._earlier = earlier
        self._store = store
        self._options = options
        self._is_logged_in = is_logged_in
        self._suspects = _Suspects(store.database)
        self._clusters: list[_Cluster] = []  # the one that was met last is last
        self._good_pages: deque[tuple[Entry, Fingerprint]] = deque(maxlen=_REMEMBERED)
        self._seed_with_login = ""  # a seed that offers to log in
        self._signed_in: Entry | None = None  # the last page that offered to log out
        self._signed_out = _Cluster(Fingerprint(), "", 1)  # and the responses since that did not
        self._lock = asyncio.Lock()

    async def judge(self, result: VisitResult) -> Judgement:
        """Commit the judgement before the next await, since the next one may revoke it."""
        if not self._options.keep_walls:
            with suppress(UrlError), isolate_errors():
                if blocked := await self._blocked(result):
                    result = replace(result, outcome=blocked)
        return Judgement(result, self._take_proven())

    async def finish(self) -> AsyncIterator[dict[str, Blocked]]:
        """Settle what is still in doubt when the crawl ends. Revoke each batch before taking the next."""
        for cluster in (self._signed_out, *self._clusters):
            is_plain = cluster.fingerprint.kind is BlockKind.NONE
            least = len(cluster.unproven) if is_plain else int(not self._is_logged_in)
            if cluster.unproven and cluster.size > least and self._is_worth_a_probe(cluster):
                await self._probe(cluster)
                yield self._take_proven()
        if (last := self._suspects.last_of_crawl(_LEAST_FINAL)) and self._is_demand(last.kind):
            for keys in self._suspects.keys(last):
                yield dict.fromkeys(keys, self._error(last.kind))
        self._warn()

    def _warn(self) -> None:
        for kind in filter(self._is_demand, BlockKind):
            self._suspects.warn(kind, f"saved, though it seems that {kind}", ("saved", "alias"))
        if not self._is_logged_in:
            self._suspects.warn(BlockKind.LOGIN, "leads to a login; `kage login` saves one", ("alias",))
        elif self._seed_with_login and not self._signed_in and self._has_session():
            self._store.warn(self._seed_with_login, "the login may have expired: the site offers no way to log out")

    def _has_session(self) -> bool:
        """Unlike a password that only lets us onto a staging server."""
        options = self._options
        return bool(options.cookies or options.storage_state) or any(h.name.lower() == "cookie" for h in options.header)

    def _is_demand(self, kind: BlockKind) -> bool:
        """Whether we should not meet such a page. Without a login of our own, a login form is an ordinary one."""
        return kind is BlockKind.CHALLENGE or (kind is BlockKind.LOGIN and self._is_logged_in)

    def _error(self, verdict: str, detail: str = "") -> Blocked:
        return Blocked(reasons.LOGIN_EXPIRED if verdict == BlockKind.LOGIN and self._is_logged_in else verdict, detail)

    def _take_proven(self) -> dict[str, Blocked]:
        blocked: dict[str, Blocked] = {}
        for cluster in (self._signed_out, *self._clusters):
            while cluster.verdict and cluster.unproven:
                blocked[cluster.unproven.pop()] = self._error(cluster.verdict)
        return blocked

    async def _blocked(self, result: VisitResult) -> Blocked | None:
        entry, outcome = result.entry, result.outcome
        if entry.seed and (evidence := await self._login_before_seed(result)):
            return self._error(BlockKind.LOGIN, evidence)
        if is_login(entry.key) or not (seen := await self._fingerprinter.of(result)):
            return None
        async with self._lock:
            verdict = (
                await self._by_lost_logout(entry, seen)
                or await self._by_itself(result, seen)
                or await self._by_cluster(entry, seen, is_page=bool(result.page))
            )
        if not verdict:
            return None
        led_to = f"redirects to {urls.without_secrets(result.hops.goal)}" if seen.destination else ""
        return self._error(verdict, led_to or (outcome.reason if isinstance(outcome, UrlError) else ""))

    # Evidence from one response. Each of these returns a verdict, or nothing.

    async def _login_before_seed(self, result: VisitResult) -> str:
        """What shows that a login stands before a seed, if anything does."""
        seed, goal, last = result.entry.url, result.final_url, result.hops.last
        if goal != seed and not is_login(seed) and (is_login(goal) or "client_id=" in goal):
            return f"redirects to {goal.partition('?')[0]}"
        if not result.page:
            is_login_page = last and last.status == 403 and await self._fingerprinter.is_login_page(last)
            return reasons.http(last.status) if last and (last.status == 401 or is_login_page) else ""
        capture, parsed = result.page.capture, result.page.capture.main.parsed
        if capture.is_file or any(offers_logout(part.parsed) for part in capture.parts):
            return ""
        if await self._fingerprinter.only_asks_to_log_in(parsed, capture.main.resource.body):
            return "the page has nothing else; --keep-walls saves it as it is"
        if not (parsed.has_password_field or any(map(is_login, result.page.links))):
            return ""
        self._seed_with_login = capture.key
        is_meant = self._options.force or (self._options.prune and not self._is_logged_in)
        earlier = self._earlier.documents(capture.key) if self._earlier and not is_meant else []
        if any(offers_logout(discover_html(each.decode(errors="replace"), goal, "utf-8")) for each in earlier):
            return "the earlier copy offered to log out, and the page now offers to log in"
        return ""

    async def _by_itself(self, result: VisitResult, seen: Fingerprint) -> str:
        """A page that has a password field may be the real one. A redirect to a login, or a refusal, is not."""
        entry = result.entry
        is_login_doubtful = self._is_logged_in and not (self._signed_in or self._options.prune)
        if seen.kind is BlockKind.REFUSAL and is_login_doubtful and not seen.offers_logout:
            return BlockKind.LOGIN if self._store.resources.condition(entry.key, is_asset=False) else ""
        if not self._is_demand(seen.kind):
            return ""
        is_withheld = seen.destination or not (result.page or entry.seed or self._signed_in)
        is_proven = (seen.says_log_in and is_withheld) or await self._fingerprinter.was_otherwise(entry.key, seen)
        return seen.kind if is_proven else ""

    # Evidence from several.

    async def _by_lost_logout(self, entry: Entry, seen: Fingerprint) -> str:
        if seen.offers_logout and seen.kind is BlockKind.NONE and not seen.destination:
            self._signed_in = entry
        elif seen.kind is BlockKind.LOGIN:
            self._signed_out.probe_at = 0
        return await self._join(self._signed_out, entry.key) if self._signed_in and not seen.offers_logout else ""

    async def _by_cluster(self, entry: Entry, seen: Fingerprint, is_page: bool) -> str:
        alike = (each for each in self._clusters if each.fingerprint.resembles(seen))
        if cluster := next(alike, None) if seen.is_comparable else None:
            cluster.run = cluster.run + 1 if cluster is self._clusters[-1] or cluster.run >= _LEAST_RUN else 1
            self._clusters.remove(cluster)
        elif is_page and not seen.destination:
            self._good_pages.append((entry, seen))
        if not seen.is_comparable:
            return ""
        self._clusters.append(cluster := cluster or _Cluster(seen, entry.key, _ALIKE_BEFORE_PROBE[seen.kind]))
        if len(self._clusters) > _REMEMBERED:  # ordinary pages give way first, so that they do not push out a suspect
            self._clusters.remove(min(self._clusters[: _REMEMBERED // 2], key=lambda each: each.is_suspect))
        if cluster.is_gallery is None and seen.pictures != cluster.fingerprint.pictures and not seen.destination:
            # A challenge has a new picture each time, and a gallery's page keeps its own.
            cluster.is_gallery = (now := await self._revisit(entry)) is not None and now.pictures == seen.pictures
        is_identical = not cluster.is_gallery and (
            bool(seen.destination) or seen.wording == cluster.fingerprint.wording
        )
        cluster.identical += is_identical
        if seen.kind not in (BlockKind.NONE, BlockKind.ERROR):
            self._suspects.note(
                entry.key, _Group(cluster.fingerprint.kind, cluster.first if is_identical else entry.key)
            )
        return await self._join(cluster, entry.key)

    async def _join(self, cluster: _Cluster, key: str) -> str:
        cluster.size += 1
        if not cluster.verdict and self._is_plainly_withheld(cluster):
            cluster.verdict = cluster.fingerprint.kind
        if not cluster.verdict and cluster.size >= cluster.probe_at and self._is_worth_a_probe(cluster):
            await self._probe(cluster)
        if not cluster.verdict:
            cluster.unproven.append(key)
        return cluster.verdict

    def _is_plainly_withheld(self, cluster: _Cluster) -> bool:
        """A login that had expired before the crawl began leaves no good page that could turn."""
        seen = cluster.fingerprint
        is_plain = seen.is_refusal if seen.kind is BlockKind.CHALLENGE else seen.says_log_in and not self._signed_in
        return is_plain and self._is_demand(seen.kind) and cluster.identical >= _ALIKE_DEMANDS

    def _is_worth_a_probe(self, cluster: _Cluster) -> bool:
        """A probe costs a whole visit. Behind a login, public pages may come between the blocked ones."""
        return cluster.is_suspect or cluster.run >= _LEAST_RUN or self._is_logged_in

    async def _probe(self, cluster: _Cluster) -> None:
        cluster.probe_at, cluster.run = cluster.size + min(cluster.size, _LONGEST_WAIT), 0
        if cluster is self._signed_out:
            if self._signed_in and (now := await self._revisit(self._signed_in)) and not now.offers_logout:
                cluster.verdict = BlockKind.LOGIN
        elif await self._has_spread(cluster) or await self._answers_nowhere(cluster):
            cluster.verdict = cluster.fingerprint.kind
        if not cluster.verdict and (cluster.size >= _ALIKE_DEMANDS or not self._is_demand(cluster.fingerprint.kind)):
            cluster.unproven.clear()

    async def _has_spread(self, cluster: _Cluster) -> bool:
        """Whether a good page has turned into the same. With a login one may be public, so the nearest three count."""
        unlike = [
            (entry, then) for entry, then in reversed(self._good_pages) if not then.resembles(cluster.fingerprint)
        ]
        folders = set(cluster.first.split("/"))
        unlike.sort(key=lambda each: -len(folders.intersection(each[0].key.split("/"))))
        is_only_status = cluster.fingerprint == Fingerprint(BlockKind.ERROR)  # as for the dead links of most sites
        for entry, then in unlike[: 3 if self._is_logged_in else 1]:
            if is_only_status and await self._is_served(entry):
                continue
            if (now := await self._revisit(entry)) and now.resembles(cluster.fingerprint) and not now.resembles(then):
                return True
        return False

    async def _answers_nowhere(self, cluster: _Cluster) -> bool:
        """Whether an address that cannot exist gets the same. Not for logins: a members' area asks for one anywhere."""
        kind = cluster.fingerprint.kind
        is_refusal = kind is BlockKind.REFUSAL and not self._signed_in and not self._has_got_past_seeds()
        if not (kind is BlockKind.CHALLENGE or is_refusal) or cluster.is_gallery:
            return False
        url = urls.absolute(_NOWHERE, cluster.first) or cluster.first
        there = await self._revisit(Entry(url, url, 1, 0))
        return there is not None and there.resembles(cluster.fingerprint)

    async def _revisit(self, entry: Entry) -> Fingerprint | None:
        """Nothing is saved."""
        result = await self._visit(entry)
        if isinstance(result.outcome, UrlError) and result.hops.last and result.hops.goal not in result.hops.requested:
            result = replace(result, outcome=Skipped(result.outcome.reason))  # only for a seed is that a failure
        with suppress(UrlError), isolate_errors():
            return await self._fingerprinter.of(result)
        return None


class _Group(NamedTuple):
    """Entries that got the same login, challenge or refusal."""

    kind: BlockKind
    first: str

    def __str__(self) -> str:
        return f"{self.kind.name} {self.first}"


class _Suspects:
    """Keeps each entry's group in the frontier, since a crawl may have more of them than memory holds."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def note(self, key: str, group: _Group) -> None:
        self._database.run("UPDATE frontier SET barrier = ? WHERE key = ?", str(group), key)

    def last_of_crawl(self, least: int) -> _Group | None:
        """A group of at least this size that outnumbers the saved pages, if no page came beside or after it."""
        row = self._database.row(
            """SELECT barrier, count(*) AS met, min(depth), max(depth) FROM frontier
            WHERE barrier NOT NULL AND state != 'failed' GROUP BY barrier ORDER BY met DESC LIMIT 1"""
        )
        if not row or row[1] < least:
            return None
        group, met, first, last = row
        # The target of a redirect has the place of the entry that led there.
        pages, later = self._database.row(
            """SELECT count(*), total(depth <= ?3 AND (depth, rank) >
                (SELECT depth, min(rank) FROM frontier WHERE barrier = ?1 AND depth = ?2))
            FROM frontier WHERE state = 'saved'
            AND (depth, rank) NOT IN (SELECT depth, rank FROM frontier WHERE barrier NOT NULL)""",
            group,
            first,
            last,
        ) or (0, 0)
        kind, _, key = group.partition(" ")
        return _Group(BlockKind[kind], key) if met > pages and not later else None

    def keys(self, group: _Group) -> Iterator[list[str]]:
        """In batches, so that the caller may change the frontier between them."""
        sql, last = "SELECT key FROM frontier WHERE key > ? AND barrier = ? ORDER BY key LIMIT 500", ""
        while batch := [key for (key,) in self._database.rows(sql, last, str(group))]:
            yield batch
            last = batch[-1]

    def warn(self, kind: BlockKind, reason: str, states: tuple[str, ...]) -> None:
        """Note a warning for each entry of this kind that ended in one of these states."""
        self._database.run(
            """INSERT OR IGNORE INTO warnings (url, reason, detail) SELECT key, ?, '' FROM frontier
            WHERE barrier LIKE ? || ' %' AND state IN (SELECT value FROM json_each(?))""",
            reason,
            kind.name,
            json.dumps(states),
        )
