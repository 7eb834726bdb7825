"""TODO"""

import asyncio
import json
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from kage_py import reasons, urls
from kage_py.crawl.commit import Committer, Ending
from kage_py.crawl.context import CrawlContext
from kage_py.crawl.visit import Outcome, Visit
from kage_py.download.redirects import RedirectChain, is_respelling
from kage_py.errors import Blocked, Failed, Skipped, UrlError, isolate_errors
from kage_py.guards.fingerprints import (
    SAYS_LOG_IN,
    BlockKind,
    Fingerprint,
    destination,
    fingerprint_of,
    only_asks_to_log_in,
)
from kage_py.guards.unsafe_links import is_login, is_logout
from kage_py.mirror.saved_pages import SavedPages
from kage_py.records import Body, Entry, Kind, Response, Role
from kage_py.rewrite.discover import ParsedPage, discover_html
from kage_py.rewrite.limits import check_html
from kage_py.store.database import Database


class Barriers:
    """Which entries answered with the same login, challenge or refusal."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def note(self, key: str, barrier: str) -> None:
        self._database.run("UPDATE frontier SET barrier = ? WHERE key = ?", barrier, key)

    def final(self, least: int) -> str | None:
        """One that at least so many entries met, more than got a page, and beside or after which no page came."""
        row = self._database.row(
            """SELECT barrier, count(*) AS met, min(depth), max(depth) FROM frontier
            WHERE barrier NOT NULL AND state != 'failed' GROUP BY barrier ORDER BY met DESC LIMIT 1"""
        )
        if not row or row[1] < least:
            return None
        barrier, met, first, last = row
        # The target of a redirect has the place of the entry that led there.
        pages, later = self._database.row(
            """SELECT count(*), total(depth <= ?3 AND (depth, rank) >
                (SELECT depth, min(rank) FROM frontier WHERE barrier = ?1 AND depth = ?2))
            FROM frontier WHERE state = 'saved'
            AND (depth, rank) NOT IN (SELECT depth, rank FROM frontier WHERE barrier NOT NULL)""",
            barrier,
            first,
            last,
        ) or (0, 0)
        return barrier if met > pages and not later else None

    def warn(self, sign: str, reason: str, states: tuple[str, ...]) -> None:
        """Note a warning for each entry that had this sign, and ended in one of these states."""
        self._database.run(
            """INSERT OR IGNORE INTO warnings (url, reason, detail) SELECT key, ?, '' FROM frontier
            WHERE barrier LIKE ? || ' %' AND state IN (SELECT value FROM json_each(?))""",
            reason,
            sign,
            json.dumps(states),
        )

    def behind(self, barrier: str) -> Iterator[str]:
        key = ""
        while key := self._database.value(
            "SELECT key FROM frontier WHERE key > ? AND barrier = ? ORDER BY key LIMIT 1", key, barrier
        ):
            yield key


_LARGEST_WALL = 2_000_000
_NOWHERE = "no-such-page-for-kage"


def _read(body: Body, url: str) -> ParsedPage:
    check_html(html := body.read(0, _LARGEST_WALL).decode(errors="replace"))
    return discover_html(html, url, "utf-8")


def offers_logout(page: ParsedPage) -> bool:
    return page.has_logout_button or any(map(is_logout, page.links))


def _only_asks(body: Body, url: str) -> bool:
    return only_asks_to_log_in(body.read().decode(errors="replace"), url)


class Fingerprinter:
    def __init__(self, site: CrawlContext) -> None:
        self._site = site
        self._has_login_box = site.store.state.login_box_in_crawl == site.store.crawl

    async def of(self, trail: RedirectChain, ending: Ending) -> Fingerprint | None:
        """None for a file, and for what says nothing of a wall: a failure, or a URL that a rule keeps out."""
        key, last = trail.entry.key, trail.last
        goal = ending.url if isinstance(ending, Outcome) else trail.goal
        is_led_away = not is_respelling(key, urls.crawl_key(goal))
        if isinstance(ending, Outcome):
            seen = await self._of_page(trail.entry, ending, is_led_away)
        elif isinstance(ending, Failed) or not last:
            return None
        elif 400 <= last.status < 500:
            seen = await self._of_error(key, last)
        else:
            seen = Fingerprint() if is_led_away else None
        if not seen or not is_led_away:
            return seen
        is_form = seen.sign is BlockKind.LOGIN and not seen.is_long
        seen = replace(seen, sign=BlockKind.NONE) if seen.is_long else seen
        if key not in trail.moved and not seen.offers_logout and (is_form or is_login(goal)):
            seen = replace(seen, sign=BlockKind.LOGIN, says_log_in=True)
        return replace(seen, destination=destination(goal))

    async def again(self, entry: Entry) -> Fingerprint | None:
        """Visit it once more, and save nothing."""
        trail = RedirectChain(entry, self._site)
        try:
            with isolate_errors():
                return await self.of(trail, await Visit(trail, self._site).run())
        except UrlError as error:
            is_sent_away = trail.last and trail.goal not in trail.urls  # which only for a seed is a failure
            return await self.of(trail, Skipped(error.reason) if is_sent_away else error)

    async def was_otherwise(self, key: str, now: Fingerprint) -> bool:
        """Whether there is an earlier copy, and it does not have this sign."""
        earlier = self._site.store.resources.get(key, is_asset=False)
        if earlier is None or earlier.kind is Kind.FILE:
            return earlier is not None
        found = await self._site.pool.run(_read, earlier.body, earlier.base)
        was = await self._look(key, found, earlier.body)
        if now.sign is BlockKind.LOGIN:
            return not found.has_password_field and was.sign is not BlockKind.LOGIN
        # A page that has gained a question about being human is still that page.
        return was.sign is not now.sign and (not was.words or 2 * len(was.words & now.words) < len(was.words))

    async def of_nowhere(self, near: str) -> Fingerprint | None:
        """How an address looks that cannot exist. Only a wall gives the same answer there as at real ones."""
        url = urls.absolute(_NOWHERE, near) or near
        return await self.again(Entry(url, url, 1, 0))

    async def only_asks_to_log_in(self, found: ParsedPage, body: Body) -> bool:
        says_so = SAYS_LOG_IN.search(found.text or "") or "ontinue with " in (found.text or "")
        may_ask = found.has_password_field or says_so or any(map(is_login, found.links))
        if not may_ask or found.text is None or body.size > _LARGEST_WALL or offers_logout(found):
            return False
        return await self._site.pool.run(_only_asks, body, found.referrer)

    async def is_login_page(self, answer: Response) -> bool:
        return await self.only_asks_to_log_in(await self._site.pool.run(_read, answer.body, answer.url), answer.body)

    async def _of_error(self, key: str, answer: Response) -> Fingerprint:
        """Honest sites have many errors other than 401 and 403. Unless one is a challenge, its words do not matter."""
        if answer.status in (404, 410):
            return Fingerprint(BlockKind.ERROR)
        found = await self._site.pool.run(_read, answer.body, answer.url)
        seen = await self._look(key, found, answer.body, is_refusal=True)
        if answer.status == 401:
            seen = replace(seen, sign=BlockKind.LOGIN, says_log_in=True)
        return seen if answer.status in (401, 403) or seen.sign is BlockKind.CHALLENGE else Fingerprint(BlockKind.ERROR)

    async def _of_page(self, entry: Entry, outcome: Outcome, is_led_away: bool) -> Fingerprint | None:
        page, store = outcome.contents[0], self._site.store
        if page.resource.kind is Kind.FILE:
            return None
        seen = await self._look(entry.key, page.found, page.resource.body)
        if entry.seed and seen.sign is BlockKind.LOGIN and not is_led_away:
            self._has_login_box = True  # some sites have the form on every page, and there it means nothing
            store.state.login_box_in_crawl = store.crawl
            return seen
        return replace(seen, sign=BlockKind.NONE) if self._has_login_box and seen.sign is BlockKind.LOGIN else seen

    async def _look(self, url: str, found: ParsedPage, body: Body, *, is_refusal: bool = False) -> Fingerprint:
        is_logged_in = self._site.fetcher.is_logged_in
        leads_out = is_logged_in and offers_logout(found)
        has_form = found.has_password_field
        if is_logged_in and not (has_form or leads_out) and SAYS_LOG_IN.search(found.text or ""):
            has_form = await self.only_asks_to_log_in(found, body)
        seen = fingerprint_of(
            url,
            found.text,
            is_refusal=is_refusal,
            has_login_form=has_form,
            takes_message=found.takes_message,
            links_to_logout=leads_out,
        )
        pictures = (key for key, need in found.needs.items() if need.role in (Role.IMAGE, Role.MEDIA))
        return seen if seen.sign is BlockKind.NONE or is_refusal else replace(seen, pictures=hash(frozenset(pictures)))


_REMEMBERED = 16
_ALIKE_BEFORE_PROBE = {
    BlockKind.NONE: 5,
    BlockKind.ERROR: 3,
    BlockKind.REFUSAL: 3,
    BlockKind.LOGIN: 2,
    BlockKind.CHALLENGE: 1,
}
_ALIKE_DEMANDS = 3  # word for word the same refusal, or request to a member to log in, are a wall
_LEAST_RUN = 4  # a catalogue's pages are alike too, but others come between them
_LONGEST_WAIT = 200  # URLs between two probes
_LEAST_FINAL = 8


@dataclass(eq=False)
class _Cluster:
    """URLs whose answers are alike."""

    look: Fingerprint
    first: str
    probe_at: int
    size: int = 0
    copies: int = 0  # those with the very words of the first
    run: int = 1  # how many came in a row; once that is enough for a probe, it stands until the probe
    unproven: list[str] = field(default_factory=list)  # those that came since the last probe
    verdict: str = ""
    is_gallery: bool | None = None  # whether each has pictures of its own; None while all have shown the same

    @property
    def is_suspect(self) -> bool:
        return self.look.sign is not BlockKind.NONE or bool(self.look.destination)


class BlockDetector:
    def __init__(self, site: CrawlContext, ledger: Committer, mirror: Path | None) -> None:
        self._site = site
        self._ledger = ledger
        self._looks = Fingerprinter(site)
        self._copies = SavedPages(site.store, mirror) if mirror else None
        self._offers_login = ""  # a seed that has a link to the login
        self._barriers = Barriers(site.store.database)
        self._crowds: list[_Cluster] = []  # the one that was met last is last
        self._witnesses: deque[tuple[Entry, Fingerprint]] = deque(maxlen=_REMEMBERED)  # pages that were fine
        self._signed_in: Entry | None = None  # the last page with a logout link
        self._signed_out = _Cluster(Fingerprint(), "", 1)  # and the answers without one
        self._turn = asyncio.Lock()

    async def judge(self, trail: RedirectChain, ending: Ending) -> Ending:
        """The ending, or the failure that it really is. The caller must hand it to the ledger before it awaits."""
        entry = trail.entry
        if self._site.options.keep_walls:
            return ending
        if entry.seed and (sign := await self._login_before(trail, ending)):
            return self._walled(BlockKind.LOGIN, sign)
        if is_login(entry.key) or not (look := await self._looks.of(trail, ending)):
            return ending
        async with self._turn:
            verdict = await self._without_logout(entry, look) or await self._on_sight(entry, look, ending)
            verdict = verdict or await self._by_company(entry, look, isinstance(ending, Outcome))
        if not verdict:
            return ending
        led_to = f"redirects to {urls.without_secrets(trail.goal)}" if look.destination else ""
        return self._walled(verdict, led_to or (ending.reason if isinstance(ending, UrlError) else ""))

    async def finish(self) -> None:
        """Settle what is still in doubt when the crawl ends."""
        for crowd in (self._signed_out, *self._crowds):
            least = (
                len(crowd.unproven) if crowd.look.sign is BlockKind.NONE else int(not self._site.fetcher.is_logged_in)
            )
            if crowd.unproven and crowd.size > least and self._is_worth_a_probe(crowd):
                await self._try(crowd)
        barrier = self._barriers.final(_LEAST_FINAL)
        if barrier and self._is_demand(sign := BlockKind[barrier.split()[0]]):
            for key in self._barriers.behind(barrier):
                self._ledger.revoke(key, self._walled(sign))
        for sign in filter(self._is_demand, BlockKind):
            self._barriers.warn(sign.name, f"saved, though it seems that {sign}", ("saved", "alias"))
        if not self._site.fetcher.is_logged_in:
            self._barriers.warn(BlockKind.LOGIN.name, "leads to a login; `kage login` saves one", ("alias",))
        elif self._offers_login and not self._signed_in and self._has_session():
            self._site.store.warn(self._offers_login, "the login may have expired: the site offers no way to log out")

    def _has_session(self) -> bool:
        """Unlike a password that only lets us onto a staging server."""
        options = self._site.options
        return bool(options.cookies or options.storage_state) or any(h.name.lower() == "cookie" for h in options.header)

    async def _login_before(self, trail: RedirectChain, ending: Ending) -> str:
        """What shows that a login stands before a seed, if anything does."""
        goal, last = ending.url if isinstance(ending, Outcome) else trail.goal, trail.last
        if goal != trail.entry.url and not is_login(trail.entry.url) and (is_login(goal) or "client_id=" in goal):
            return f"redirects to {goal.partition('?')[0]}"
        if not isinstance(ending, Outcome):
            is_login_page = last and last.status == 403 and await self._looks.is_login_page(last)
            return reasons.http(last.status) if last and (last.status == 401 or is_login_page) else ""
        page = ending.contents[0]
        if page.resource.kind is not Kind.PAGE or any(offers_logout(each.found) for each in ending.contents):
            return ""
        if await self._looks.only_asks_to_log_in(page.found, page.resource.body):
            return "the page has nothing else; --keep-walls saves it as it is"
        if not (page.found.has_password_field or any(map(is_login, ending.links))):
            return ""
        self._offers_login = page.resource.key
        is_meant = self._site.options.force or (self._site.options.prune and not self._site.fetcher.is_logged_in)
        earlier = self._copies.documents(page.resource.key) if self._copies and not is_meant else []
        if any(offers_logout(discover_html(each.decode(errors="replace"), goal, "utf-8")) for each in earlier):
            return "the earlier copy offered to log out, and the page now offers to log in"
        return ""

    def _is_demand(self, sign: BlockKind) -> bool:
        """One that we should not meet: without a login of our own, a login form is an ordinary page."""
        return sign is BlockKind.CHALLENGE or (sign is BlockKind.LOGIN and self._site.fetcher.is_logged_in)

    async def _on_sight(self, entry: Entry, look: Fingerprint, ending: Ending) -> str:
        """A page that has a password field may be the real one. A redirect to a login or a refusal is not."""
        is_doubted = self._site.fetcher.is_logged_in and not (self._signed_in or self._site.options.prune)
        if look.sign is BlockKind.REFUSAL and is_doubted and not look.offers_logout:
            return BlockKind.LOGIN if self._site.store.resources.condition(entry.key, is_asset=False) else ""
        if not self._is_demand(look.sign):
            return ""
        is_withheld = look.destination or not (isinstance(ending, Outcome) or entry.seed or self._signed_in)
        is_plain = look.says_log_in and is_withheld
        return look.sign if is_plain or await self._looks.was_otherwise(entry.key, look) else ""

    async def _without_logout(self, entry: Entry, look: Fingerprint) -> str:
        if look.offers_logout and look.sign is BlockKind.NONE and not look.destination:
            self._signed_in = entry
        elif look.sign is BlockKind.LOGIN:
            self._signed_out.probe_at = 0
        return await self._join(self._signed_out, entry.key) if self._signed_in and not look.offers_logout else ""

    async def _by_company(self, entry: Entry, look: Fingerprint, is_page: bool) -> str:
        crowd = next((each for each in self._crowds if each.look.resembles(look)), None) if look.is_comparable else None
        if crowd:
            crowd.run = crowd.run + 1 if crowd is self._crowds[-1] or crowd.run >= _LEAST_RUN else 1
            self._crowds.remove(crowd)
        elif is_page and not look.destination:
            self._witnesses.append((entry, look))
        if not look.is_comparable:
            return ""
        self._crowds.append(crowd := crowd or _Cluster(look, entry.key, _ALIKE_BEFORE_PROBE[look.sign]))
        if len(self._crowds) > _REMEMBERED:  # ordinary pages give way first, so that they do not push out a suspect
            self._crowds.remove(min(self._crowds[: _REMEMBERED // 2], key=lambda each: each.is_suspect))
        if crowd.is_gallery is None and look.pictures != crowd.look.pictures and not look.destination:
            crowd.is_gallery = (now := await self._looks.again(entry)) is not None and now.pictures == look.pictures
        is_copy = not crowd.is_gallery and (bool(look.destination) or look.wording == crowd.look.wording)
        crowd.copies += is_copy
        if look.sign not in (BlockKind.NONE, BlockKind.ERROR):
            self._barriers.note(entry.key, f"{crowd.look.sign.name} {crowd.first if is_copy else entry.key}")
        return await self._join(crowd, entry.key)

    def _is_plainly_withheld(self, crowd: _Cluster) -> bool:
        """A login that had run out before the crawl began leaves no page that could turn."""
        look = crowd.look
        is_plain = look.is_refusal if look.sign is BlockKind.CHALLENGE else look.says_log_in and not self._signed_in
        return is_plain and self._is_demand(look.sign) and crowd.copies >= _ALIKE_DEMANDS

    def _is_worth_a_probe(self, crowd: _Cluster) -> bool:
        """A probe costs a whole visit. Behind a login, public pages may come between the answers of a wall."""
        return crowd.is_suspect or crowd.run >= _LEAST_RUN or self._site.fetcher.is_logged_in

    async def _join(self, crowd: _Cluster, key: str) -> str:
        crowd.size += 1
        if not crowd.verdict and self._is_plainly_withheld(crowd):
            self._condemn(crowd, crowd.look.sign)
        if not crowd.verdict and crowd.size >= crowd.probe_at and self._is_worth_a_probe(crowd):
            await self._try(crowd)
        if not crowd.verdict:
            crowd.unproven.append(key)
        return crowd.verdict

    async def _try(self, crowd: _Cluster) -> None:
        crowd.probe_at, crowd.run = crowd.size + min(crowd.size, _LONGEST_WAIT), 0
        if crowd is self._signed_out:
            if self._signed_in and (now := await self._looks.again(self._signed_in)) and not now.offers_logout:
                self._condemn(crowd, BlockKind.LOGIN)
        elif await self._has_spread(crowd) or await self._answers_nowhere(crowd):
            self._condemn(crowd, crowd.look.sign)
        if crowd.size >= _ALIKE_DEMANDS or not self._is_demand(crowd.look.sign):
            crowd.unproven.clear()

    async def _has_spread(self, crowd: _Cluster) -> bool:
        """With a login, the witness may be a public page, so more are heard: first those nearest to the crowd."""
        unlike = [(entry, look) for entry, look in reversed(self._witnesses) if not look.resembles(crowd.look)]
        folders = set(crowd.first.split("/"))
        unlike.sort(key=lambda each: -len(folders.intersection(each[0].key.split("/"))))
        for entry, then in unlike[: 3 if self._site.fetcher.is_logged_in else 1]:
            if (now := await self._looks.again(entry)) and now.resembles(crowd.look) and not now.resembles(then):
                return True
        return False

    async def _answers_nowhere(self, crowd: _Cluster) -> bool:
        """For a challenge or a bare refusal. A members' area asks for a login at any address, and that is no wall."""
        is_refusal = (
            crowd.look.sign is BlockKind.REFUSAL and not self._signed_in and self._ledger.pages <= len(self._site.seeds)
        )
        if not (crowd.look.sign is BlockKind.CHALLENGE or is_refusal) or crowd.is_gallery:
            return False
        there = await self._looks.of_nowhere(crowd.first)
        return there is not None and there.resembles(crowd.look)

    def _condemn(self, crowd: _Cluster, verdict: str) -> None:
        crowd.verdict = verdict
        while crowd.unproven:
            self._ledger.revoke(crowd.unproven.pop(), self._walled(verdict))

    def _walled(self, verdict: str, detail: str = "") -> Blocked:
        has_expired = verdict == BlockKind.LOGIN and self._site.fetcher.is_logged_in
        return Blocked(reasons.LOGIN_EXPIRED if has_expired else verdict, detail)
