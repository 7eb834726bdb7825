"""Notices when the site stops giving its pages: a challenge or a login for every URL, or a login that was lost.

Honest sites repeat pages too, and may use any words, so neither proves anything. What does is that a page which was
fine has turned into the same, or that an address which cannot exist gets the same. Without proof, pages are saved with
a warning.
"""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from kage_py import urls
from kage_py.crawl.copies import Copies
from kage_py.crawl.ledger import Ending, Ledger
from kage_py.crawl.looks import Looks, offers_logout
from kage_py.crawl.site import Site
from kage_py.crawl.trail import Trail
from kage_py.crawl.visit import Outcome
from kage_py.errors import UrlError, Walled
from kage_py.policy.actions import is_login
from kage_py.policy.walls import Look, Sign
from kage_py.records import Entry, Kind, reasons
from kage_py.rewrite.discover import discover_html
from kage_py.store.watch import Barriers

_REMEMBERED = 16
_ALIKE_BEFORE_PROBE = {Sign.NONE: 5, Sign.ERROR: 3, Sign.REFUSAL: 3, Sign.LOGIN: 2, Sign.CHALLENGE: 1}
_ALIKE_DEMANDS = 3  # word for word the same refusal, or request to a member to log in, are a wall
_LEAST_RUN = 4  # a catalogue's pages are alike too, but others come between them
_LONGEST_WAIT = 200  # URLs between two probes
_LEAST_FINAL = 8


@dataclass(eq=False)
class _Crowd:
    """URLs whose answers are alike."""

    look: Look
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
        return self.look.sign is not Sign.NONE or bool(self.look.destination)


class Walls:
    def __init__(self, site: Site, ledger: Ledger, mirror: Path | None) -> None:
        self._site = site
        self._ledger = ledger
        self._looks = Looks(site)
        self._copies = Copies(site.store, mirror) if mirror else None
        self._offers_login = ""  # a seed that has a link to the login
        self._barriers = Barriers(site.store.database)
        self._crowds: list[_Crowd] = []  # the one that was met last is last
        self._witnesses: deque[tuple[Entry, Look]] = deque(maxlen=_REMEMBERED)  # pages that were fine
        self._signed_in: Entry | None = None  # the last page with a logout link
        self._signed_out = _Crowd(Look(), "", 1)  # and the answers without one
        self._turn = asyncio.Lock()

    async def judge(self, trail: Trail, ending: Ending) -> Ending:
        """The ending, or the failure that it really is. The caller must hand it to the ledger before it awaits."""
        entry = trail.entry
        if self._site.options.keep_walls:
            return ending
        if entry.seed and (sign := await self._login_before(trail, ending)):
            return self._walled(Sign.LOGIN, sign)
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
            least = len(crowd.unproven) if crowd.look.sign is Sign.NONE else int(not self._site.fetcher.is_logged_in)
            if crowd.unproven and crowd.size > least and self._is_worth_a_probe(crowd):
                await self._try(crowd)
        barrier = self._barriers.final(_LEAST_FINAL)
        if barrier and self._is_demand(sign := Sign[barrier.split()[0]]):
            for key in self._barriers.behind(barrier):
                self._ledger.revoke(key, self._walled(sign))
        for sign in filter(self._is_demand, Sign):
            self._barriers.warn(sign.name, f"saved, though it seems that {sign}", ("saved", "alias"))
        if not self._site.fetcher.is_logged_in:
            self._barriers.warn(Sign.LOGIN.name, "leads to a login; `kage login` saves one", ("alias",))
        elif self._offers_login and not self._signed_in and self._has_session():
            self._site.store.warn(self._offers_login, "the login may have expired: the site offers no way to log out")

    def _has_session(self) -> bool:
        """Unlike a password that only lets us onto a staging server."""
        options = self._site.options
        return bool(options.cookies or options.storage_state) or any(h.name.lower() == "cookie" for h in options.header)

    async def _login_before(self, trail: Trail, ending: Ending) -> str:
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

    def _is_demand(self, sign: Sign) -> bool:
        """One that we should not meet: without a login of our own, a login form is an ordinary page."""
        return sign is Sign.CHALLENGE or (sign is Sign.LOGIN and self._site.fetcher.is_logged_in)

    async def _on_sight(self, entry: Entry, look: Look, ending: Ending) -> str:
        """A page that has a password field may be the real one. A redirect to a login or a refusal is not."""
        is_doubted = self._site.fetcher.is_logged_in and not (self._signed_in or self._site.options.prune)
        if look.sign is Sign.REFUSAL and is_doubted and not look.offers_logout:
            return Sign.LOGIN if self._site.store.library.condition(entry.key, is_asset=False) else ""
        if not self._is_demand(look.sign):
            return ""
        is_withheld = look.destination or not (isinstance(ending, Outcome) or entry.seed or self._signed_in)
        is_plain = look.says_log_in and is_withheld
        return look.sign if is_plain or await self._looks.was_otherwise(entry.key, look) else ""

    async def _without_logout(self, entry: Entry, look: Look) -> str:
        if look.offers_logout and look.sign is Sign.NONE and not look.destination:
            self._signed_in = entry
        elif look.sign is Sign.LOGIN:
            self._signed_out.probe_at = 0
        return await self._join(self._signed_out, entry.key) if self._signed_in and not look.offers_logout else ""

    async def _by_company(self, entry: Entry, look: Look, is_page: bool) -> str:
        crowd = next((each for each in self._crowds if each.look.resembles(look)), None) if look.is_comparable else None
        if crowd:
            crowd.run = crowd.run + 1 if crowd is self._crowds[-1] or crowd.run >= _LEAST_RUN else 1
            self._crowds.remove(crowd)
        elif is_page and not look.destination:
            self._witnesses.append((entry, look))
        if not look.is_comparable:
            return ""
        self._crowds.append(crowd := crowd or _Crowd(look, entry.key, _ALIKE_BEFORE_PROBE[look.sign]))
        if len(self._crowds) > _REMEMBERED:  # ordinary pages give way first, so that they do not push out a suspect
            self._crowds.remove(min(self._crowds[: _REMEMBERED // 2], key=lambda each: each.is_suspect))
        if crowd.is_gallery is None and look.pictures != crowd.look.pictures and not look.destination:
            crowd.is_gallery = (now := await self._looks.again(entry)) is not None and now.pictures == look.pictures
        is_copy = not crowd.is_gallery and (bool(look.destination) or look.wording == crowd.look.wording)
        crowd.copies += is_copy
        if look.sign not in (Sign.NONE, Sign.ERROR):
            self._barriers.note(entry.key, f"{crowd.look.sign.name} {crowd.first if is_copy else entry.key}")
        return await self._join(crowd, entry.key)

    def _is_plainly_withheld(self, crowd: _Crowd) -> bool:
        """A login that had run out before the crawl began leaves no page that could turn."""
        look = crowd.look
        is_plain = look.is_refusal if look.sign is Sign.CHALLENGE else look.says_log_in and not self._signed_in
        return is_plain and self._is_demand(look.sign) and crowd.copies >= _ALIKE_DEMANDS

    def _is_worth_a_probe(self, crowd: _Crowd) -> bool:
        """A probe costs a whole visit. Behind a login, public pages may come between the answers of a wall."""
        return crowd.is_suspect or crowd.run >= _LEAST_RUN or self._site.fetcher.is_logged_in

    async def _join(self, crowd: _Crowd, key: str) -> str:
        crowd.size += 1
        if not crowd.verdict and self._is_plainly_withheld(crowd):
            self._condemn(crowd, crowd.look.sign)
        if not crowd.verdict and crowd.size >= crowd.probe_at and self._is_worth_a_probe(crowd):
            await self._try(crowd)
        if not crowd.verdict:
            crowd.unproven.append(key)
        return crowd.verdict

    async def _try(self, crowd: _Crowd) -> None:
        crowd.probe_at, crowd.run = crowd.size + min(crowd.size, _LONGEST_WAIT), 0
        if crowd is self._signed_out:
            if self._signed_in and (now := await self._looks.again(self._signed_in)) and not now.offers_logout:
                self._condemn(crowd, Sign.LOGIN)
        elif await self._has_spread(crowd) or await self._answers_nowhere(crowd):
            self._condemn(crowd, crowd.look.sign)
        if crowd.size >= _ALIKE_DEMANDS or not self._is_demand(crowd.look.sign):
            crowd.unproven.clear()

    async def _has_spread(self, crowd: _Crowd) -> bool:
        """With a login, the witness may be a public page, so more are heard: first those nearest to the crowd."""
        unlike = [(entry, look) for entry, look in reversed(self._witnesses) if not look.resembles(crowd.look)]
        folders = set(crowd.first.split("/"))
        unlike.sort(key=lambda each: -len(folders.intersection(each[0].key.split("/"))))
        for entry, then in unlike[: 3 if self._site.fetcher.is_logged_in else 1]:
            if (now := await self._looks.again(entry)) and now.resembles(crowd.look) and not now.resembles(then):
                return True
        return False

    async def _answers_nowhere(self, crowd: _Crowd) -> bool:
        """For a challenge or a bare refusal. A members' area asks for a login at any address, and that is no wall."""
        is_refusal = (
            crowd.look.sign is Sign.REFUSAL and not self._signed_in and self._ledger.pages <= len(self._site.seeds)
        )
        if not (crowd.look.sign is Sign.CHALLENGE or is_refusal) or crowd.is_gallery:
            return False
        there = await self._looks.of_nowhere(crowd.first)
        return there is not None and there.resembles(crowd.look)

    def _condemn(self, crowd: _Crowd, verdict: str) -> None:
        crowd.verdict = verdict
        while crowd.unproven:
            self._ledger.revoke(crowd.unproven.pop(), self._walled(verdict))

    def _walled(self, verdict: str, detail: str = "") -> Walled:
        has_expired = verdict == Sign.LOGIN and self._site.fetcher.is_logged_in
        return Walled(Walled.PREFIX + (reasons.LOGIN_EXPIRED if has_expired else verdict), detail)
