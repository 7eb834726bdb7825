"""From the end of a visit to how it looks."""

from dataclasses import replace

from kage_py import urls
from kage_py.crawl.faults import contained
from kage_py.crawl.ledger import Ending
from kage_py.crawl.login_page import only_asks_to_log_in
from kage_py.crawl.site import Site
from kage_py.crawl.trail import Trail, is_respelling
from kage_py.crawl.visit import Outcome, Visit
from kage_py.errors import Failed, Skipped, UrlError
from kage_py.policy.actions import is_login, is_logout
from kage_py.policy.walls import SAYS_LOG_IN, Look, Sign, destination, look
from kage_py.records import Body, Entry, Kind, Response, Role
from kage_py.rewrite.bulk import check_html
from kage_py.rewrite.discover import Found, discover_html

_LARGEST_WALL = 2_000_000
_NOWHERE = "no-such-page-for-kage"


def _read(body: Body, url: str) -> Found:
    check_html(html := body.read(0, _LARGEST_WALL).decode(errors="replace"))
    return discover_html(html, url, "utf-8")


def offers_logout(page: Found) -> bool:
    return page.has_logout_button or any(map(is_logout, page.links))


def _only_asks(body: Body, url: str) -> bool:
    return only_asks_to_log_in(body.read().decode(errors="replace"), url)


class Looks:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._has_login_box = site.store.database.fact("login_box") == site.store.crawl

    async def of(self, trail: Trail, ending: Ending) -> Look | None:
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
            seen = Look() if is_led_away else None
        if not seen or not is_led_away:
            return seen
        is_form = seen.sign is Sign.LOGIN and not seen.is_long
        seen = replace(seen, sign=Sign.NONE) if seen.is_long else seen
        if key not in trail.moved and not seen.offers_logout and (is_form or is_login(goal)):
            seen = replace(seen, sign=Sign.LOGIN, says_log_in=True)
        return replace(seen, destination=destination(goal))

    async def again(self, entry: Entry) -> Look | None:
        """Visit it once more, and save nothing."""
        trail = Trail(entry, self._site)
        try:
            with contained():
                return await self.of(trail, await Visit(trail, self._site).run())
        except UrlError as error:
            is_sent_away = trail.last and trail.goal not in trail.urls  # which only for a seed is a failure
            return await self.of(trail, Skipped(error.reason) if is_sent_away else error)

    async def was_otherwise(self, key: str, now: Look) -> bool:
        """Whether there is an earlier copy, and it does not have this sign."""
        earlier = self._site.store.library.get(key, is_asset=False)
        if earlier is None or earlier.kind is Kind.FILE:
            return earlier is not None
        found = await self._site.offload.run(_read, earlier.body, earlier.base)
        was = await self._look(key, found, earlier.body)
        if now.sign is Sign.LOGIN:
            return not found.has_password_field and was.sign is not Sign.LOGIN
        # A page that has gained a question about being human is still that page.
        return was.sign is not now.sign and (not was.words or 2 * len(was.words & now.words) < len(was.words))

    async def of_nowhere(self, near: str) -> Look | None:
        """How an address looks that cannot exist. Only a wall gives the same answer there as at real ones."""
        url = urls.absolute(_NOWHERE, near) or near
        return await self.again(Entry(url, url, 1, 0))

    async def only_asks_to_log_in(self, found: Found, body: Body) -> bool:
        says_so = SAYS_LOG_IN.search(found.text or "") or "ontinue with " in (found.text or "")
        may_ask = found.has_password_field or says_so or any(map(is_login, found.links))
        if not may_ask or found.text is None or body.size > _LARGEST_WALL or offers_logout(found):
            return False
        return await self._site.offload.run(_only_asks, body, found.referrer)

    async def is_login_page(self, answer: Response) -> bool:
        return await self.only_asks_to_log_in(await self._site.offload.run(_read, answer.body, answer.url), answer.body)

    async def _of_error(self, key: str, answer: Response) -> Look:
        """Honest sites have many errors other than 401 and 403. Unless one is a challenge, its words do not matter."""
        if answer.status in (404, 410):
            return Look(Sign.ERROR)
        found = await self._site.offload.run(_read, answer.body, answer.url)
        seen = await self._look(key, found, answer.body, is_refusal=True)
        if answer.status == 401:
            seen = replace(seen, sign=Sign.LOGIN, says_log_in=True)
        return seen if answer.status in (401, 403) or seen.sign is Sign.CHALLENGE else Look(Sign.ERROR)

    async def _of_page(self, entry: Entry, outcome: Outcome, is_led_away: bool) -> Look | None:
        page, store = outcome.contents[0], self._site.store
        if page.resource.kind is Kind.FILE:
            return None
        seen = await self._look(entry.key, page.found, page.resource.body)
        if entry.seed and seen.sign is Sign.LOGIN and not is_led_away:
            self._has_login_box = True  # some sites have the form on every page, and there it means nothing
            store.database.set_fact("login_box", store.crawl)
            return seen
        return replace(seen, sign=Sign.NONE) if self._has_login_box and seen.sign is Sign.LOGIN else seen

    async def _look(self, url: str, found: Found, body: Body, *, is_refusal: bool = False) -> Look:
        is_logged_in = self._site.fetcher.is_logged_in
        leads_out = is_logged_in and offers_logout(found)
        has_form = found.has_password_field
        if is_logged_in and not (has_form or leads_out) and SAYS_LOG_IN.search(found.text or ""):
            has_form = await self.only_asks_to_log_in(found, body)
        seen = look(
            url,
            found.text,
            is_refusal=is_refusal,
            has_login_form=has_form,
            takes_message=found.takes_message,
            links_to_logout=leads_out,
        )
        pictures = (key for key, need in found.needs.items() if need.role in (Role.IMAGE, Role.MEDIA))
        return seen if seen.sign is Sign.NONE or is_refusal else replace(seen, pictures=hash(frozenset(pictures)))
