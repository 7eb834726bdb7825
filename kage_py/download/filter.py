"""The one place that decides whether a URL may be requested, and names the rule if not."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from urllib.parse import unquote

from kage_py import reasons, urls
from kage_py.download.cache import MOST_REDIRECTS, CachingClient, check_status, redirect_target
from kage_py.download.scope_extensions import ScopeExtensions
from kage_py.errors import Failed, NoTls, Skipped, TooLarge, Transient, Unavailable, UrlError
from kage_py.guards.traps import trap
from kage_py.guards.unsafe_links import KnownActions, action
from kage_py.mimes import is_named_as_file
from kage_py.net.fetcher import Fetcher
from kage_py.options import Options
from kage_py.policy.filters import FilterMatch, Filters, TypeOverrides, UrlPatterns
from kage_py.policy.robots import Robots
from kage_py.policy.scope import EXCLUDED, Scope
from kage_py.quantities import format_size
from kage_py.reasons import Action
from kage_py.records import AssetRef, Kind, Priority, Request, Response, Role
from kage_py.records.http import DOCUMENT_LIMIT
from kage_py.rewrite.discover import ParsedPage
from kage_py.store.frontier import WRONG_GUESS
from kage_py.store.store import Store


def _reason(decision: FilterMatch, otherwise: str | None) -> str | None:
    if decision.admits:
        return None
    return f"filter {decision.rule}" if decision.rule else otherwise


class Sieve:
    """`outside` is what the scope has against a URL. A + rule overrides that, unless it is an --exclude."""

    def __init__(self, options: Options) -> None:
        self._filters = Filters((*options.filter_file, *options.filter))

    def __bool__(self) -> bool:
        return bool(self._filters)

    def refusal(self, url: str, outside: str | None = None) -> str | None:
        if not self._filters or outside == EXCLUDED or not urls.is_web(url):
            return outside
        return _reason(self._filters.ruling(url, not outside).by_url, outside)

    async def fetch(
        self, url: str, outside: str | None, limit: int, get: Callable[[int], Awaitable[Response]]
    ) -> Response:
        """`get` takes the most bytes to accept, so that a file which is too large for the rules is cut off early."""
        ruling = self._filters.ruling(url, not outside)
        is_stricter = ruling.largest and not 0 < limit < ruling.largest
        try:
            response = await get(ruling.largest if is_stricter else limit)
        except TooLarge:
            if is_stricter and (reason := _reason(ruling.by_size(ruling.largest + 1), outside)):
                raise Skipped(reason) from None
            raise
        decisions = (ruling.by_size(response.body.size), self._filters.by_mime(response.headers.mime))
        for decision in decisions if response.ok else ():
            if reason := _reason(decision, outside):
                raise Skipped(reason)
        return response


_NOT_A_PAGE = "not a page (--only-pages)"
_DELETED = "deleted from the mirror (--keep-deleted)"


def _check_size(response: Response, limit: int) -> None:
    if 0 < limit < response.body.size:
        raise TooLarge(reasons.TOO_LARGE, f"over {format_size(limit)}")


class Screen:
    def __init__(self, store: Store, options: Options) -> None:
        self._store = store
        self._options = options

    def refusal(self, key: str) -> str | None:
        """A deleted page is still read, for its links."""
        if self._options.only_pages and is_named_as_file(key):
            return _NOT_A_PAGE
        if self._options.keep_deleted and self._store.deleted.has(key, is_asset=False):
            saved = self._store.resources.get(key, is_asset=False)
            return _DELETED if saved and saved.kind is Kind.FILE else None
        return None

    def check_answer(self, response: Response, is_seed: bool) -> None:
        options = self._options
        # Many sites answer every unknown address with a page.
        is_suspect = options.script_links != "none" and is_named_as_file(response.url) and response.ok
        if is_suspect and response.is_html and self._store.guesses.has(urls.crawl_key(response.url)):
            raise Skipped(WRONG_GUESS)
        if not (options.max_html_size or options.only_pages) or not response.ok:
            return
        if response.is_html:
            _check_size(response, options.max_html_size)
        elif options.only_pages and not is_seed:
            raise Skipped(_NOT_A_PAGE)

    def admit_asset(self, need: AssetRef) -> None:
        if self._options.get_files:
            raise Skipped("not asked for (--get-files)")
        if self._options.only_pages and need.role is not Role.FRAME:
            raise Skipped(_NOT_A_PAGE)
        if self._options.keep_deleted and self._store.deleted.has(need.key, is_asset=True):
            raise Skipped(_DELETED)

    def check_asset(self, response: Response) -> None:
        """The browser may have fetched it already, under a limit of its own."""
        if self._options.max_asset_size and not response.is_html:
            _check_size(response, self._options.max_asset_size)


log = logging.getLogger(__name__)

ROBOTS = "forbidden by robots.txt"
_NO_RULES = Robots()


class RequestFilter:
    def __init__(
        self,
        scope: Scope,
        detours: ScopeExtensions,
        screen: Screen,
        source: CachingClient,
        fetcher: Fetcher,
        known_actions: KnownActions,
        options: Options,
    ) -> None:
        self._scope = scope
        self._detours = detours
        self._screen = screen
        self._assumptions = TypeOverrides(options)
        self._source = source
        self._fetcher = fetcher
        self._options = options
        self._known_actions = known_actions
        self._allowed_actions = UrlPatterns(options.allow_action)
        self._sieve = Sieve(options)
        self._robots: dict[str, Robots] = {}
        self._reading: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def objection(self, url: str) -> UrlError | None:
        """What can be said against `url` without asking anyone."""
        if (
            reason := self._sieve.refusal(url, self._detours.refusal(url))
            or self.action(url)
            or self._screen.refusal(url)
        ):
            return Skipped(reason)
        return Unavailable(reason) if not self._options.follow_traps and (reason := trap(url)) else None

    def action(self, url: str, *, is_embedded: bool = False, tokens: Mapping[str, bool] | None = None) -> Action | None:
        """What its address says that requesting `url` would do."""
        if not url.startswith("http") or self.allows_action(url):
            return None
        is_member = self._fetcher.is_logged_in and self._scope.is_first_party(url)
        return action(url, is_member=is_member, is_embedded=is_embedded, tokens=tokens)

    def allows_action(self, url: str) -> bool:
        return self._allowed_actions.match(url)

    def note_actions(self, page: ParsedPage) -> dict[str, Action]:
        """The links that only this page shows to be actions, by key. No redirect or probe will ask for them."""
        actions = {key: each for key, each in page.actions.items() if not self.allows_action(page.links.get(key, key))}
        for key, link in page.links.items() if page.tokens else ():
            url = self._fetcher.secrets.redactor.unmask_url(link)
            if any(map(unquote(url).__contains__, page.tokens)) and not self.action(url):
                actions |= {key: found} if (found := self.action(url, tokens=page.tokens)) else {}
        self._known_actions.add(actions)
        return actions

    def refuse_actions(self, url: str, *, is_embedded: bool = False, is_link: bool = False) -> None:
        """A `data-method` is about its link alone, and a redirect to the same URL only reads."""
        known = self._known_actions.get(urls.crawl_key(url))
        if found := (known if is_link or known is not Action.METHOD else None) or self.action(
            url, is_embedded=is_embedded
        ):
            raise Skipped(found, url)

    def admit_resource(self, url: str, *, is_frame: bool = False) -> None:
        """Raise if a page may not load `url`. A frame of the site is held to the rules for its links."""
        self.apply_filters(url)
        self.refuse_actions(url, is_embedded=not (is_frame and self._scope.is_first_party(url)))

    def apply_filters(self, url: str) -> None:
        if reason := self._sieve.refusal(url):
            raise Skipped(reason)

    async def fetch_resource(self, request: Request, limit: int, *, is_frame: bool = False) -> Response:
        """An asset, through its redirects. If they lead to a third party, its failure is not the site's."""
        for hops in range(MOST_REDIRECTS + 1):
            try:
                self.admit_resource(request.url, is_frame=is_frame)
                response = await self._fetch_hop(request, limit)
                if not (target := redirect_target(response, request.url)):
                    check_status(response)
                    return response
            except Failed as error:
                if hops and not self._scope.is_first_party(request.url):
                    raise Unavailable(error.reason, error.detail) from None
                raise
            request = replace(request, url=target)
        raise Unavailable(reasons.TOO_MANY_REDIRECTS)

    async def _fetch_hop(self, request: Request, limit: int) -> Response:
        async def get(most: int) -> Response:
            return self._assumptions.relabel(await self._source.get_static(request, most, lane=Priority.BULK))

        return await (self._sieve.fetch(request.url, None, limit, get) if self._sieve else get(limit))

    async def fetch_page(self, request: Request, *, is_seed: bool) -> Response:
        """One hop towards a page or linked file that has been admitted."""

        async def get(most: int) -> Response:
            return self._assumptions.relabel(await self._source.get(request, most, lane=Priority.PAGE))

        url, limit = request.url, self._options.max_file_size
        if is_seed or not self._sieve:
            response = await get(limit)
        else:
            response = await self._sieve.fetch(url, self._detours.refusal(url), limit, get)
        if self._options.near and not is_seed and (outside := self._sieve.refusal(url, self._scope.refusal(url))):
            self._detours.check_answer(response, outside)
        self._screen.check_answer(response, is_seed)
        return response

    async def admit(self, url: str, *, is_seed: bool = False) -> None:
        """Return when it is polite to request `url`, or raise why it never will be."""
        await self.check(url, is_seed=is_seed)
        await self.pause(url)

    async def check(self, url: str, *, is_seed: bool = False) -> None:
        if not is_seed and (objection := self.objection(url)):
            raise objection
        if not (await self._obeyed(url)).allows(url):
            raise Failed(ROBOTS, "--no-robots ignores it") if is_seed else Skipped(ROBOTS)

    async def pause(self, url: str) -> None:
        given = self._options.crawl_delay
        if delay := (await self._obeyed(url)).delay if given is None else given:
            await self._fetcher.pause_before_page(url, delay)

    async def _obeyed(self, url: str) -> Robots:
        return _NO_RULES if self._options.no_robots else await self.robots(url)

    async def robots(self, url: str) -> Robots:
        origin = urls.origin(url)
        if origin not in self._robots:
            async with self._reading[origin]:
                self._robots[origin] = self._robots.get(origin) or await self._read_robots(origin)
        return self._robots[origin]

    async def _read_robots(self, origin: str) -> Robots:
        """RFC 9309: a missing file allows everything, and one that cannot be reached allows nothing."""
        try:
            response = await self._source.follow(
                Request(f"{origin}/robots.txt"), DOCUMENT_LIMIT, admit=self.refuse_actions
            )
        except (Unavailable, Skipped):
            return Robots()
        except Transient as error:
            if isinstance(error, NoTls):
                raise  # the whole site is out of reach
            raise Failed(f"robots.txt cannot be read: {error.reason}", "--no-robots ignores it") from None
        if response.status >= 500 or response.status == 429:
            raise Failed(f"robots.txt answers HTTP {response.status}, which forbids crawling", "--no-robots ignores it")
        robots = Robots(response.body.read() if response.ok else b"")
        if robots.delay >= 1 and self._options.crawl_delay is None and not self._options.no_robots:
            log.info("%s/robots.txt asks for %g s between pages; --crawl-delay changes that", origin, robots.delay)
        return robots
