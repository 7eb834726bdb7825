"""Gets pages and assets through their redirects, with the filter's rules applied to every hop."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from itertools import chain

from kage_py import reasons, urls
from kage_py.download.cache import CachingClient, is_whole_range
from kage_py.download.filter import RequestFilter, SiteFiles
from kage_py.download.redirects import MOST_REDIRECTS, check_status, follow_redirects
from kage_py.download.scope_extensions import ScopeExtensions
from kage_py.errors import Alias, Failed, Skipped, Unavailable
from kage_py.guards.traps import LONGEST_URL
from kage_py.guards.unsafe_links import UnsafeLinks
from kage_py.net.client import RawResponse
from kage_py.net.fetcher import Fetcher
from kage_py.net.logins import Logins
from kage_py.options import Options
from kage_py.policy.filters import TypeOverrides
from kage_py.policy.scope import Scope
from kage_py.records import AssetRef, Entry, Headers, Kind, Priority, Request, Response, Role, State
from kage_py.records.crawl import origins_of, with_origins
from kage_py.records.http import DOCUMENT_LIMIT, RequestContext, media_destination, referer
from kage_py.records.visit import Hops
from kage_py.store.store import Store

UNLIMITED = 2**62  # with no limit at all, the client takes a long body of unknown length for an endless stream
_ACCEPT_PAGE = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_ACCEPT_PICTURE = "image/avif,image/webp,image/apng,image/svg+xml,image/*,*/*;q=0.8"  # Chromium's, without JPEG XL
_ACCEPTS = {Role.STYLE: "text/css,*/*;q=0.1", Role.IMAGE: _ACCEPT_PICTURE}
_DESTINATIONS = {Role.FRAME: "iframe", Role.STYLE: "style", Role.FONT: "font", Role.LINK: "empty"}
_MODES = {Role.FRAME: "navigate", Role.FONT: "cors"}


class RedirectChain:
    """The requests of one visit for its main document. HTTP, a refresh and a script all redirect through `step`."""

    def __init__(
        self,
        entry: Entry,
        *,
        client: CachingClient,
        filter: RequestFilter,
        site_files: SiteFiles,
        extensions: ScopeExtensions,
        unsafe_links: UnsafeLinks,
        type_overrides: TypeOverrides,
        store: Store,
    ) -> None:
        self.entry = entry
        self.hops = Hops(entry.url)
        self._client = client
        self._filter = filter
        self._site_files = site_files
        self._extensions = extensions
        self._unsafe_links = unsafe_links
        self._type_overrides = type_overrides
        self._store = store
        self._is_plain = True  # only HTTP redirects so far, and none that set a cookie and so may lead back

    @property
    def url(self) -> str:
        """The last that was requested, with its fragment."""
        return self.hops.requested[-1]

    async def follow(self, url: str) -> Response:
        """Follow HTTP redirects from `url` to a response with content."""
        response = await follow_redirects(self._request(url), self.step)
        check_status(response.status, response.url)
        return response

    async def step(self, request: Request) -> Response:
        """One hop, if the rules allow it."""
        hops, url = self.hops, request.url
        hops.goal = url
        try:
            await self._admit(url)
        except Skipped as refusal:
            raise Skipped(reasons.redirected(refusal.reason) if hops.requested else refusal.reason, url) from None
        if self._is_left_to_another(urls.crawl_key(url)):
            raise Alias(url)
        await self._site_files.wait_crawl_delay(url)
        hops.requested.append(url)
        get = partial(self._get, request)
        hops.last = response = await self._filter.get_page(url, get, is_seed=bool(self.entry.seed))
        self._is_plain = self._is_plain and bool(response.location) and not response.headers.get("set-cookie")
        if response.status in (301, 308):
            hops.moved.add(urls.crawl_key(url))
        return response

    async def fetch_undecoded(self, limit: int) -> Response:
        """The last URL again, with its Content-Encoding left as it is."""
        response = await self._client.get(replace(self._request(self.url), decode=False), limit)
        check_status(response.status, response.url)
        return response

    def leads_to_file(self, alias: Alias) -> bool:
        """Whether what another visit saved there is a file."""
        saved = self._store.resources.get(urls.crawl_key(alias.url), is_asset=False)
        return saved is not None and saved.kind is Kind.FILE

    def _request(self, url: str) -> Request:
        """As if the user followed the link, but with the whole login wherever that link was."""
        referrer = self.entry.referrer
        context = RequestContext(initiator=urls.origin(referrer) if urls.is_web(referrer) else "")
        return Request(url, headers=Headers((("Accept", _ACCEPT_PAGE), *referer(referrer, url))), context=context)

    async def _get(self, request: Request, limit: int) -> Response:
        return self._type_overrides.relabel(await self._client.get(request, limit, priority=Priority.PAGE))

    async def _admit(self, url: str) -> None:
        entry, requested = self.entry, self.hops.requested
        if len(requested) > MOST_REDIRECTS:
            raise Unavailable(reasons.TOO_MANY_REDIRECTS)
        if requested:
            if entry.seed:
                self._extensions.admit_seed_redirect(entry.url, url)
            if not urls.is_respelling(entry.url, url):
                self._unsafe_links.refuse(url)
            self._extensions.note_redirect(requested[-1], url, bool(entry.seed))
        await self._filter.admit_page(url, is_seed=bool(entry.seed))

    def _is_left_to_another(self, key: str) -> bool:
        """This only saves work: the committer decides whose page it is when this entry's turn comes."""
        if not self.hops.requested or key in self.hops.keys(self.entry):
            return False
        frontier = self._store.frontier
        return frontier.has_own_visit(key) if self._is_plain else frontier.state(key) is State.SAVED


class AssetDownloader:
    def __init__(
        self, client: CachingClient, filter: RequestFilter, scope: Scope, logins: Logins, store: Store, options: Options
    ) -> None:
        self._client = client
        self._filter = filter
        self._scope = scope
        self._logins = logins
        self._resources = store.resources
        self._options = options
        self._type_overrides = TypeOverrides(options)

    async def fetch(self, asset: AssetRef, url: str, *, obeys_robots: bool = False) -> Response:
        """Request it as the document that names it would. `url` is its own, another guess at it, or a part of it."""
        self._filter.admit_asset(asset)
        if len(url) > 4 * LONGEST_URL:
            raise Unavailable("URL too long")
        role, frames = asset.role, self._frames(asset)
        destination = media_destination(asset.url) if role is Role.MEDIA else _DESTINATIONS.get(role, "image")
        context = RequestContext(destination, _MODES.get(role, "no-cors"), frames, frames[-1], by_user=False)
        headers = referer(asset.referrer, url).plus([("Accept", _ACCEPTS.get(role, "*/*"))])
        request = Request(url, headers=headers, context=context)
        response = await self.get(request, self.limit(role), is_frame=role is Role.FRAME, obeys_robots=obeys_robots)
        self._filter.check_asset_size(response)
        if role is Role.FRAME and not self._are_ours(frames):
            return replace(response, url=with_origins(response.url, (*frames, urls.origin(response.url))))
        return response

    async def get(
        self, request: Request, limit: int, *, is_frame: bool = False, obeys_robots: bool = False
    ) -> Response:
        """If its redirects lead to a third party, a failure there is not the site's."""
        hops: list[str] = []

        async def send(hop: Request) -> Response:
            hops.append(hop.url)
            self._filter.admit_resource(hop.url, is_frame=is_frame)
            if obeys_robots:
                await self._filter.apply_robots(hop.url)
            return await self._filter.get_resource(hop.url, partial(self._get, hop), limit)

        try:
            response = await follow_redirects(request, send)
            check_status(response.status, response.url)
        except Failed as error:
            if len(hops) > 1 and not self._scope.is_first_party(hops[-1]):
                raise Unavailable(error.reason, error.detail) from None
            raise
        return response

    def is_shown_by_site(self, asset: AssetRef) -> bool:
        """False while only other sites' frames name it. It is then requested without the login."""
        return self._are_ours(self._frames(asset))

    async def _get(self, request: Request, limit: int) -> Response:
        return self._type_overrides.relabel(await self._client.get_static(request, limit, priority=Priority.BULK))

    def limit(self, role: Role) -> int:
        """The most bytes that such an asset may have, or 0."""
        limit = self._options.max_file_size
        if role is Role.STYLE:
            limit = DOCUMENT_LIMIT
        elif limit and role not in (Role.MEDIA, Role.LINK):
            limit = max(limit, DOCUMENT_LIMIT)
        return min(filter(None, (limit, self._options.max_asset_size)), default=0)

    def _frames(self, asset: AssetRef) -> tuple[str, ...]:
        """The origins of the documents that show it. A file has one copy, so the site's own documents are preferred."""
        ways, named_by = self._resources.embeddings(asset.key), origins_of(asset.referrer)
        first = named_by if asset.role is Role.FRAME else next(ways, named_by)  # a frame's page is not saved yet
        return next((way for way in chain([first], ways) if self._are_ours(way)), first)

    def _are_ours(self, frames: tuple[str, ...]) -> bool:
        return all(map(self._logins.trusts, frames))


async def fetch_file(
    fetcher: Fetcher,
    request: Request,
    limit: int = UNLIMITED,
    admit: Callable[[str], Awaitable[None]] | None = None,
    persist: bool = True,
) -> tuple[str, RawResponse]:
    """For a file that is not to go into the store. Returns the last URL and its response; the caller closes the body.

    The response has content, or is the 416 to a range that was asked for.
    """
    hops: list[str] = []

    def is_usable(response: RawResponse) -> bool:
        if response.status in (206, 416):
            return bool(request.headers.get("range")) or (response.status == 206 and is_whole_range(response.headers))
        return response.status in (200, 203)

    async def send(hop: Request) -> RawResponse:
        hops.append(url := urls.without_fragment(hop.url))
        if admit:
            await admit(url)
        if not is_usable(response := await fetcher.fetch(replace(hop, url=url), limit, persist=persist)):
            response.body.close()
        return response

    if not is_usable(response := await follow_redirects(request, send)):
        check_status(response.status, hops[-1])
        raise Unavailable(reasons.http(response.status))
    return hops[-1], response


def is_gzip_name(name: str) -> bool:
    """Some servers call the compression of such a file its Content-Encoding, which must then not be undone."""
    return name.lower().endswith((".gz", ".tgz", ".svgz"))
