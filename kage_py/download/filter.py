"""The one place that decides whether a URL may be requested, and names the rule if not."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable

from kage_py import reasons, urls
from kage_py.download.cache import CachingClient
from kage_py.download.redirects import follow_redirects
from kage_py.download.scope_extensions import ScopeExtensions
from kage_py.errors import Failed, NoTls, Skipped, TooLarge, Transient, Unavailable, UrlError
from kage_py.guards import traps
from kage_py.guards.unsafe_links import UnsafeLinks
from kage_py.mimes import is_named_as_file
from kage_py.net.fetcher import Fetcher
from kage_py.options import Options
from kage_py.policy.filters import FilterMatch, Filters
from kage_py.policy.robots import Robots
from kage_py.policy.scope import EXCLUDED, Scope
from kage_py.quantities import format_size
from kage_py.reasons import Cause, Reason
from kage_py.records import AssetRef, Kind, Request, Response, Role
from kage_py.records.http import DOCUMENT_LIMIT
from kage_py.store.frontier import WRONG_GUESS
from kage_py.store.store import Store

log = logging.getLogger(__name__)

ROBOTS = Reason("forbidden by robots.txt", Cause.ROBOTS)
_NOT_A_PAGE = Reason("not a page (--only-pages)", Cause.ONLY_PAGES)
_DELETED = Reason("deleted from the mirror (--keep-deleted)", Cause.DELETED)
Get = Callable[[int], Awaitable[Response]]  # makes a request, and takes the most bytes to accept


class SiteFiles:
    """Gets robots.txt and sitemaps. They are exempt from every rule but that against links that act."""

    def __init__(self, client: CachingClient, unsafe_links: UnsafeLinks, fetcher: Fetcher, options: Options) -> None:
        self._client = client
        self._unsafe_links = unsafe_links
        self._fetcher = fetcher
        self._options = options
        self._robots: dict[str, Robots] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def get(self, url: str, limit: int) -> Response:
        async def send(request: Request) -> Response:
            self._unsafe_links.refuse(request.url)
            return await self._client.get_static(request, limit)

        return await follow_redirects(Request(url), send)

    async def robots_allow(self, url: str) -> bool:
        return self._options.no_robots or (await self.robots(url)).allows(url)

    async def wait_crawl_delay(self, url: str) -> None:
        if (delay := self._options.crawl_delay) is None and not self._options.no_robots:
            delay = (await self.robots(url)).delay
        if delay:
            await self._fetcher.pause_before_page(url, delay)

    async def robots(self, url: str) -> Robots:
        origin = urls.origin(url)
        if origin not in self._robots:
            async with self._locks[origin]:
                self._robots[origin] = self._robots.get(origin) or await self._read_robots(origin)
        return self._robots[origin]

    async def _read_robots(self, origin: str) -> Robots:
        """RFC 9309: a missing file allows everything, and one that cannot be reached allows nothing."""
        try:
            response = await self.get(f"{origin}/robots.txt", DOCUMENT_LIMIT)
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


class RequestFilter:
    """The scope, the user's filters and limits, robots.txt, and the guards that judge a URL by itself."""

    def __init__(
        self,
        scope: Scope,
        extensions: ScopeExtensions,
        unsafe_links: UnsafeLinks,
        site_files: SiteFiles,
        store: Store,
        options: Options,
    ) -> None:
        self._scope = scope
        self._extensions = extensions
        self._unsafe_links = unsafe_links
        self._site_files = site_files
        self._store = store
        self._options = options
        self.filters = Filters((*options.filter_file, *options.filter))

    # Pages and linked files.

    def objection(self, url: str) -> UrlError | None:
        """What can be said against `url` without a request."""
        if reason := (
            self._by_filters(url, self._extensions.refusal(url))
            or self._unsafe_links.action(url)
            or self._unwanted(url)
        ):
            return Skipped(reason)
        return Unavailable(reason) if not self._options.follow_traps and (reason := traps.over_limit(url)) else None

    async def admit_page(self, url: str, *, is_seed: bool = False) -> None:
        """Raise why `url` may not be requested, if it may not. Only robots.txt applies to a seed."""
        if not is_seed and (objection := self.objection(url)):
            raise objection
        await self.apply_robots(url, is_seed=is_seed)

    async def apply_robots(self, url: str, *, is_seed: bool = False) -> None:
        if not await self._site_files.robots_allow(url):
            raise Failed(ROBOTS, "--no-robots ignores it") if is_seed else Skipped(ROBOTS)

    async def get_page(self, url: str, get: Get, *, is_seed: bool) -> Response:
        """Make the request, and apply the rules that go by size and type."""
        options = self._options
        if is_seed or not self.filters:
            response = await get(options.max_file_size)
        else:
            response = await self._get_filtered(url, get, options.max_file_size, self._extensions.refusal(url))
        outside = self._by_filters(url, self._scope.refusal(url)) if options.near and not is_seed else None
        if outside and self._extensions.is_page_beyond_near(response):
            raise Skipped(outside)
        if response.ok:
            self._check_type(response, is_seed)
        return response

    def _unwanted(self, key: str) -> str | None:
        """A page that the user has deleted is still read, for its links."""
        if self._options.only_pages and is_named_as_file(key):
            return _NOT_A_PAGE
        if self._options.keep_deleted and self._store.deleted.has(key, is_asset=False):
            saved = self._store.resources.get(key, is_asset=False)
            return _DELETED if saved and saved.kind is Kind.FILE else None
        return None

    def _check_type(self, response: Response, is_seed: bool) -> None:
        options, url = self._options, response.url
        # Many sites answer every unknown address with a page.
        may_be_guess = options.script_links != "none" and is_named_as_file(url)
        if may_be_guess and response.is_html and self._store.guesses.has(urls.crawl_key(url)):
            raise Skipped(WRONG_GUESS)
        if options.max_html_size and response.is_html:
            _check_size(response, options.max_html_size)
        if options.only_pages and not is_seed and not response.is_html:
            raise Skipped(_NOT_A_PAGE)

    # What pages load.

    def admit_resource(self, url: str, *, is_frame: bool = False) -> None:
        """Raise if a page may not load `url`. A frame of the site is held to the rules for its links."""
        self.apply_filters(url)
        self._unsafe_links.refuse(url, is_embedded=not (is_frame and self._scope.is_first_party(url)))

    async def get_resource(self, url: str, get: Get, limit: int) -> Response:
        return await (self._get_filtered(url, get, limit, None) if self.filters else get(limit))

    def admit_asset(self, asset: AssetRef) -> None:
        """Raise if the user does not want it in the mirror."""
        if self._options.get_files:
            raise Skipped("not asked for (--get-files)")
        if self._options.only_pages and asset.role is not Role.FRAME:
            self.apply_filters(asset.url)  # so that a dry run shows what they refuse
            raise Skipped(_NOT_A_PAGE)
        if self._options.keep_deleted and self._store.deleted.has(asset.key, is_asset=True):
            raise Skipped(_DELETED)

    def check_asset_size(self, response: Response) -> None:
        """The browser may have fetched it already, under a limit of its own."""
        if self._options.max_asset_size and not response.is_html:
            _check_size(response, self._options.max_asset_size)

    # The user's --filter rules. `outside` is the scope's reason against a URL, which a + rule overrides.

    def apply_filters(self, url: str) -> None:
        if reason := self._by_filters(url, None):
            raise Skipped(reason)

    def _by_filters(self, url: str, outside: str | None) -> str | None:
        if not self.filters or outside == EXCLUDED or not urls.is_web(url):
            return outside
        return _refusal(self.filters.ruling(url, not outside).by_url, outside)

    async def _get_filtered(self, url: str, get: Get, limit: int, outside: str | None) -> Response:
        """A file that is too large for the rules is cut off early."""
        ruling = self.filters.ruling(url, not outside)
        is_stricter = ruling.largest and not 0 < limit < ruling.largest
        try:
            response = await get(ruling.largest if is_stricter else limit)
        except TooLarge:
            if is_stricter and (reason := _refusal(ruling.by_size(ruling.largest + 1), outside)):
                raise Skipped(reason) from None
            raise
        matches = (ruling.by_size(response.body.size), self.filters.by_mime(response.headers.mime))
        for match in matches if response.ok else ():
            if reason := _refusal(match, outside):
                raise Skipped(reason)
        return response


def _refusal(match: FilterMatch, otherwise: str | None) -> str | None:
    if match.admits:
        return None
    return reasons.filtered(match.rule) if match.rule else otherwise


def _check_size(response: Response, limit: int) -> None:
    if limit < response.body.size:
        raise TooLarge(reasons.TOO_LARGE, f"over {format_size(limit)}")
