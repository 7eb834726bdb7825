"""The parts that one run wires together."""

from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from kage_py import urls
from kage_py.capture.flaws import Endpoints
from kage_py.capture.redact import ResourceRedactor, issued_in_file
from kage_py.concurrency import ProcessPool
from kage_py.download.cache import CachingClient, DataCache
from kage_py.download.filter import RequestFilter, Screen
from kage_py.download.scope_extensions import ScopeExtensions
from kage_py.errors import SeedError, UrlError
from kage_py.guards.unsafe_links import KnownActions
from kage_py.net.fetcher import Fetcher
from kage_py.net.websocket import Tunnel
from kage_py.options import Options
from kage_py.policy.scope import Scope, Seed, is_twin, parse_seed
from kage_py.records import Request, ResourceType
from kage_py.redaction.redactor import OwnHosts, Redactor
from kage_py.redaction.tokens import issued_in_page
from kage_py.store.store import Store, open_store

if TYPE_CHECKING:
    from kage_py.render.pool import BrowserPool


class CrawlContext:
    def __init__(
        self, seeds: Sequence[str], fetcher: Fetcher, store: Store, options: Options, pool: ProcessPool
    ) -> None:
        self.seeds = seeds
        self.fetcher = fetcher
        self.store = store
        self.options = options
        self.pool = pool
        self.scope = Scope(map(urls.host, seeds), options)
        self.source = CachingClient(fetcher, store, self.scope, options.trust_cache)
        self.data = DataCache(self.source, fetcher, self.learn_from)
        self.detours = ScopeExtensions(seeds, self.scope, store, options)
        self.screen = Screen(store, options)
        self.gate = RequestFilter(
            self.scope, self.detours, self.screen, self.source, fetcher, KnownActions(store.database), options
        )
        self.hangs = Endpoints()
        self.on_refusal: Callable[[str, Request, ResourceType, int], None] | None = (
            None  # told a page's requests that fail
        )
        self._tunnel = Tunnel(fetcher)
        self._renderer: BrowserPool | None = None
        # A --page-script may log in.
        self._members_hosts = OwnHosts.of(seeds) if fetcher.is_logged_in or options.page_script else None
        fetcher.secrets.begin(store.state.issued, is_public=not self._members_hosts)

    @property
    def renderer(self) -> "BrowserPool":
        if not self._renderer:
            from kage_py.render.pool import BrowserPool  # Playwright is slow to import, and may not be needed

            self._renderer = BrowserPool(self._browser_options(), self.fetcher.user_agent, self._tunnel.open)
        return self._renderer

    @property
    def redactor(self) -> ResourceRedactor:
        """Knows the secrets that have come up so far."""
        redactor = self.fetcher.secrets.redactor.for_crawl
        return ResourceRedactor(redactor, self.store.bodies, self._members_hosts, self.options.keep_secrets)

    def learn(self, tokens: Iterable[str]) -> None:
        """The site has handed these to a member. One that is hidden already may be the user's, and is not stored."""
        hide = self.fetcher.secrets.redactor.for_crawl.hide
        self.store.state.add_tokens([each for each in tokens if hide(each) == each])

    def hide(self, text: str) -> str:
        """For a message or a report."""
        return self.fetcher.secrets.redactor.hide(text)

    def redactor_for(self, page: str) -> Redactor:
        """Hides in a live page all that is hidden in its copy."""
        if self.options.keep_secrets:
            return Redactor()
        self.learn(issued_in_page(page, self._members_hosts) if self._members_hosts else ())
        return self.fetcher.secrets.redactor.with_tokens_of(page)

    async def learn_from(self, data: Path) -> None:
        """An answer that a script got, or a download."""
        if self._members_hosts and not self.options.keep_secrets:
            self.learn(await self.pool.run(issued_in_file, data, self._members_hosts))

    def _browser_options(self) -> Options:
        """With a login that came in a URL, and with no stranger's localStorage."""
        state, logins = self.options.storage_state, self.fetcher.logins
        own = state and replace(state, local_storage=logins.local_storage(state))
        return replace(self.options, storage_state=own, auth=next(filter(None, map(logins.password, self.seeds)), None))

    @property
    def twins(self) -> dict[str, str]:
        """For each origin that a seed redirected to, the origin of that seed."""
        return self.store.state.twins

    def adopt_twin(self, seed: str, url: str) -> None:
        """If `url` is on the `www` or `https` twin of the seed's host, that is the site too."""
        if urls.origin(url) != urls.origin(seed) and is_twin(seed, url):
            self.scope.add_host(urls.host(url))
            self.fetcher.logins.share(seed, url, _hosts_of(url, self.options))
            self.store.state.twins = self.twins | {urls.origin(url): urls.origin(seed)}

    async def close(self) -> None:
        async with AsyncExitStack() as closing:
            closing.push_async_callback(self._tunnel.close)
            closing.push_async_callback(self.source.close)
            closing.push_async_callback(self.hangs.close)
            if self._renderer:
                await self._renderer.close()


@asynccontextmanager
async def open_context(
    seeds: Sequence[Seed], store: Store, options: Options, pool: ProcessPool
) -> AsyncIterator[CrawlContext]:
    async with AsyncExitStack() as stack:
        fetcher = Fetcher(options, store.spool, on_login=lambda: setattr(store.state, "has_login", True))
        stack.push_async_callback(fetcher.close)
        earlier = [] if options.force else store.state.seeds
        located = [await _locate(seed, fetcher, earlier, options.has_login) for seed in seeds]
        for url, seed in zip(located, seeds, strict=True):
            fetcher.logins.admit(url, _hosts_of(url, options), seed.login)
        fetcher.logins.restore(located)
        if fetcher.is_logged_in:
            store.state.has_login = True
        site = CrawlContext(located, fetcher, store, options, pool)
        stack.push_async_callback(site.close)
        yield site


def _hosts_of(seed: str, options: Options) -> Callable[[str], bool]:
    """A scope of its own, since the crawl's may take in more hosts."""
    return Scope([urls.host(seed)], Options(subdomains=options.subdomains)).has_host


async def _locate(seed: Seed, fetcher: Fetcher, earlier: Sequence[str], has_login: bool) -> str:
    """A name that spoke TLS for an `earlier` crawl stays https: an outage must not make it another site."""
    await fetcher.addresses.trust(seed.url, seed.may_be_http)
    may_be_http = seed.may_be_http and urls.crawl_key(seed.url) not in earlier
    try:
        url = seed.as_http if may_be_http and not await fetcher.speaks_tls(seed.url) else seed.url
    except UrlError as error:
        raise SeedError(f"{urls.without_secrets(seed.url)}: {error}") from None
    if has_login and url != seed.url:
        where = urls.without_secrets(seed.url)
        raise SeedError(f"{where}: nothing there speaks TLS; to send the login unencrypted, begin the URL with http://")
    return url if urls.route(url) else urls.without_fragment(url)


@asynccontextmanager
async def temporary_context(addresses: Sequence[str], options: Options) -> AsyncIterator[CrawlContext]:
    seeds = [parse_seed(address) for address in addresses]
    with (
        TemporaryDirectory(prefix="kage-") as folder,
        open_store(Path(folder), "site") as store,
        closing(ProcessPool()) as pool,
    ):
        async with open_context(seeds, store, options, pool) as site:
            yield site
