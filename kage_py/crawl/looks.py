"""From the end of a visit to how it looks."""

from dataclasses import replace

from kage_py import urls
from kage_py.crawl.faults import contained
from kage_py.crawl.ledger import Ending
from kage_py.crawl.site import Site
from kage_py.crawl.trail import Trail, is_respelling
from kage_py.crawl.visit import Outcome, Visit
from kage_py.errors import Failed, Skipped, UrlError
from kage_py.policy.actions import is_login, is_logout
from kage_py.policy.walls import Look, Sign, destination, look
from kage_py.records import Body, Entry, Kind, Response, Role
from kage_py.rewrite.bulk import check_html
from kage_py.rewrite.discover import Found, discover_html

_LARGEST_WALL = 2_000_000


def _read(body: Body, url: str) -> Found:
    check_html(html := body.read(0, _LARGEST_WALL).decode(errors="replace"))
    return discover_html(html, url, "utf-8")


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
            seen = self._of_page(trail.entry, ending, is_led_away)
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

    async def was_otherwise(self, key: str, sign: Sign) -> bool:
        """Whether there is an earlier copy, and it does not have this sign."""
        earlier = self._site.store.library.get(key, is_asset=False)
        if earlier is None or earlier.kind is Kind.FILE:
            return earlier is not None
        found = await self._site.offload.run(_read, earlier.body, earlier.base)
        return not found.has_password_field if sign is Sign.LOGIN else self._look(key, found).sign is not sign

    async def _of_error(self, key: str, answer: Response) -> Look:
        """Honest sites have many errors other than 401 and 403. Unless one is a challenge, its words do not matter."""
        if answer.status in (404, 410):
            return Look(Sign.ERROR)
        seen = self._look(key, await self._site.offload.run(_read, answer.body, answer.url), is_refusal=True)
        return seen if answer.status in (401, 403) or seen.sign is Sign.CHALLENGE else Look(Sign.ERROR)

    def _of_page(self, entry: Entry, outcome: Outcome, is_led_away: bool) -> Look | None:
        page, store = outcome.contents[0], self._site.store
        if page.resource.kind is Kind.FILE:
            return None
        seen = self._look(entry.key, page.found)
        if entry.seed and seen.sign is Sign.LOGIN and not is_led_away:
            self._has_login_box = True  # some sites have the form on every page, and there it means nothing
            store.database.set_fact("login_box", store.crawl)
            return seen
        return replace(seen, sign=Sign.NONE) if self._has_login_box and seen.sign is Sign.LOGIN else seen

    def _look(self, url: str, found: Found, *, is_refusal: bool = False) -> Look:
        leads_out = self._site.fetcher.is_logged_in and any(map(is_logout, found.links))
        has_field = found.has_password_field
        seen = look(url, found.text, is_refusal=is_refusal, has_password_field=has_field, links_to_logout=leads_out)
        pictures = (key for key, need in found.needs.items() if need.role in (Role.IMAGE, Role.MEDIA))
        return seen if seen.sign is Sign.NONE or is_refusal else replace(seen, pictures=hash(frozenset(pictures)))
