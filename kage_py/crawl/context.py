"""Wires the parts of a run together. Only this module sees them all; each part is handed what it uses."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from kage_py import urls
from kage_py.capture.capturers import BrowserCapturer, Capturer, FileCapturer, StaticCapturer
from kage_py.capture.flaws import Endpoints
from kage_py.capture.in_app import InAppCapturer
from kage_py.capture.redact import CrawlSecrets
from kage_py.capture.request_handler import OnFaults, RequestHandler
from kage_py.capture.reuse import EarlierCaptures, ReusingCapturer, may_reuse
from kage_py.concurrency import ProcessPool
from kage_py.crawl.assets import AssetSaver
from kage_py.crawl.commit import Committer
from kage_py.crawl.crawler import Budget, Crawler
from kage_py.crawl.hash_routes import HashRoutes
from kage_py.crawl.linked_files import LinkedFiles
from kage_py.crawl.scheduler import Scheduler
from kage_py.crawl.second_pass import SecondPass
from kage_py.crawl.starts import Starts
from kage_py.crawl.visit import Visitor
from kage_py.download.cache import CachingClient, DataCache
from kage_py.download.downloader import AssetDownloader, RedirectChain
from kage_py.download.filter import RequestFilter, SiteFiles
from kage_py.download.probe import Prober
from kage_py.download.scope_extensions import ScopeExtensions, login_hosts
from kage_py.errors import SeedError, UrlError
from kage_py.guards.blocks import BlockDetector
from kage_py.guards.fingerprints import Fingerprinter
from kage_py.guards.traps import TrapDetector
from kage_py.guards.unsafe_links import UnsafeLinks
from kage_py.guards.views.detector import ViewDetector
from kage_py.guards.views.rules import ViewRules
from kage_py.mirror.saved_pages import SavedPages
from kage_py.net.fetcher import Fetcher
from kage_py.net.websocket import Tunnel
from kage_py.options import Options
from kage_py.policy.filters import TypeOverrides, UrlPatterns
from kage_py.policy.scope import Scope, Seed, parse_seed
from kage_py.records import Progress
from kage_py.store.cache import ResultCache
from kage_py.store.store import Store, open_store
from kage_py.update import resume
from kage_py.update.outage import OutageCheck
from kage_py.update.plan import UpdatePlanner
from kage_py.update.regressions import RegressionCheck
from kage_py.update.resume import Staging

if TYPE_CHECKING:
    from kage_py.render.pool import BrowserPool


class CrawlContext:
    def __init__(
        self,
        seeds: Sequence[str],
        fetcher: Fetcher,
        store: Store,
        options: Options,
        pool: ProcessPool,
        cache: ResultCache | None,
    ) -> None:
        self.seeds, self.fetcher, self.store, self.options, self.pool = seeds, fetcher, store, options, pool
        self.scope = scope = Scope(map(urls.host, seeds), options)
        self.secrets = CrawlSecrets(seeds, fetcher.secrets, fetcher.is_logged_in, store, pool, options)
        self.unsafe_links = unsafe_links = UnsafeLinks(
            lambda url: fetcher.is_logged_in and scope.is_first_party(url),
            self.secrets.unmask_url,
            store.database,
            options.allow_action,
        )
        self.extensions = ScopeExtensions(seeds, scope, fetcher.logins, store, options)
        self._client = client = CachingClient(fetcher, store, scope, options.trust_cache)
        self.site_files = SiteFiles(client, unsafe_links, fetcher, options)
        self.filter = RequestFilter(scope, self.extensions, unsafe_links, self.site_files, store, options)
        self._assets = AssetDownloader(client, self.filter, scope, fetcher.logins, store, options)
        self._endpoints = Endpoints()
        self.new_chain = partial(
            RedirectChain,
            client=client,
            filter=self.filter,
            site_files=self.site_files,
            extensions=self.extensions,
            unsafe_links=unsafe_links,
            type_overrides=TypeOverrides(options),
            store=store,
        )
        self.new_handler = partial(
            RequestHandler,
            client=client,
            data=DataCache(client, fetcher, self.secrets.learn_from),
            filter=self.filter,
            unsafe_links=unsafe_links,
            endpoints=self._endpoints,
            fetcher=fetcher,
            scope=scope,
            pool=pool,
            options=options,
            on_faults=None,
        )
        self._tunnel = Tunnel(fetcher)
        self._browser: BrowserPool | None = None
        self._earlier = cache and EarlierCaptures(
            cache, store.resources, self.browser, fetcher.logins, self.secrets, pool, options
        )
        browser = self._browser_capturer(self.new_handler)
        self._in_app = InAppCapturer(browser, store.frontier, fetcher.latency, options)

    def browser(self) -> "BrowserPool":
        if not self._browser:
            from kage_py.render.pool import BrowserPool  # Playwright is slow to import, and may not be needed

            # The browser gets a login that came in a URL, and no other site's localStorage.
            state, logins = self.options.storage_state, self.fetcher.logins
            own = state and replace(state, local_storage=logins.local_storage(state))
            password = next(filter(None, map(logins.password, self.seeds)), None)
            options = replace(self.options, storage_state=own, auth=password)
            self._browser = BrowserPool(options, self.fetcher.user_agent, self._tunnel.open)
        return self._browser

    async def check_browser_options(self) -> None:
        """Raises UsageError, before anything is changed, for a selector or script that the browser rejects."""
        if self.options.needs_browser:
            await self.browser().check_options()

    def _browser_capturer(self, new_handler: Callable[..., RequestHandler]) -> BrowserCapturer:
        new_log = self._earlier.new_log if self._earlier else None
        return BrowserCapturer(self.browser, new_handler, new_log, self.fetcher, self.secrets, self.pool)

    def visitor(
        self,
        on_faults: OnFaults | None = None,
        *,
        compares_pictures: bool = False,
        is_for_mirror: bool = False,
        reuses: bool = False,
    ) -> Visitor:
        """A probe of whether the site still works must not reuse a capture, whose inputs are asked once a crawl."""
        secrets, pool, options = self.secrets, self.pool, self.options
        new_handler = partial(self.new_handler, on_faults=on_faults)
        earlier = self._earlier if reuses else None
        of_pages: list[Capturer] = [  # the first that takes a response decides
            StaticCapturer(secrets, pool, options),
            *([self._in_app] if is_for_mirror else []),
            self._browser_capturer(new_handler),
        ]
        capturers: list[Capturer] = [
            FileCapturer(secrets, pool, options),
            *([ReusingCapturer(earlier, of_pages, new_handler)] if earlier else of_pages),
        ]
        return Visitor(
            self.new_chain,
            capturers,
            self._assets,
            LinkedFiles(self.scope, self.filter, options) if is_for_mirror else None,
            self.unsafe_links,
            secrets,
            self.scope,
            pool,
            options,
            compares_pictures,
        )

    def begin(self, staging: Staging | None = None) -> bool:
        """Make the store ready for a crawl. True if it continues an earlier one."""
        continues = resume.begin(self.store, self.seeds, self.options, staging)
        self.extensions.restore()
        if continues:
            resume.skip_unjudged_actions(self.store, self.unsafe_links)
        return continues

    def crawler(
        self,
        report: Callable[[Progress], None],
        mirror: Path | None = None,
        on_faults: OnFaults | None = None,
    ) -> Crawler:
        """Call after `begin`."""
        store, pool, options, is_logged_in = self.store, self.pool, self.options, self.fetcher.is_logged_in
        earlier = SavedPages(store, mirror) if mirror else None
        visitor = self.visitor(on_faults, compares_pictures=True, is_for_mirror=bool(mirror), reuses=True)
        rules = ViewRules(options)
        detectors = TrapDetector(store), ViewDetector(store, rules.is_kept)
        scheduler = Scheduler(self.filter, self.unsafe_links, self.extensions, rules, *detectors, store, options)
        regressions = RegressionCheck(store, earlier, options.prune, is_logged_in)
        second_pass = SecondPass(store)
        assets = AssetSaver(self._assets, regressions, self.secrets, second_pass, self.scope, store, pool)
        committer = Committer(scheduler, assets, regressions, store, options, self.secrets.hide, report)
        prober = self.visitor(on_faults)
        blocks = BlockDetector(
            Fingerprinter(store, pool, is_logged_in),
            prober.visit,
            prober.is_served,
            lambda: committer.pages > len(self.seeds),
            earlier,
            store,
            options,
            is_logged_in,
        )
        return Crawler(
            starts=Starts(self.seeds, scheduler, self.site_files, self.secrets.mask_url, store, options),
            scheduler=scheduler,
            visitor=visitor,
            hash_routes=HashRoutes(self.visitor(on_faults, reuses=True), store),
            blocks=blocks,
            committer=committer,
            assets=assets,
            endpoints=self._endpoints,
            in_app=self._in_app,
            second_pass=second_pass,
            budget=Budget(self.fetcher.throttle, store.folder, options),
            client=self._client,
            store=store,
            pool=pool,
            options=options,
        )

    def outage_check(self, before: Store, mirror: Path) -> OutageCheck:
        """`before` is the store as the mirror was last written from it."""
        return OutageCheck(self.seeds[0], self.store, before, mirror, self.filter, self.visitor().visit, self.pool)

    def update_planner(self, mirror: Path) -> UpdatePlanner:
        return UpdatePlanner(self.store, mirror, self.filter, self.site_files, self.new_chain, self.options)

    def prober(self, external: bool) -> Prober:
        parts = (self.fetcher, self.filter, self.site_files, self.unsafe_links, self.scope)
        return Prober(*parts, self.store.spool, self.options, external)

    async def close(self) -> None:
        async with AsyncExitStack() as stack:
            for part in (self._tunnel, self._client, self._endpoints):
                stack.push_async_callback(part.close)
            if self._browser:
                await self._browser.close()


@asynccontextmanager
async def open_context(
    seeds: Sequence[Seed], store: Store, options: Options, pool: ProcessPool, cache: ResultCache | None = None
) -> AsyncIterator[CrawlContext]:
    """With a `cache`, captures are kept there, and those of earlier runs are reused."""

    def note_login() -> None:
        store.state.has_login = True

    async with AsyncExitStack() as stack:
        fetcher = Fetcher(options, store.spool, on_login=note_login, is_action=UrlPatterns(options.allow_action).match)
        stack.push_async_callback(fetcher.close)
        earlier = [] if options.force else store.state.seeds
        located = [await _locate(seed, fetcher, earlier, options.has_login) for seed in seeds]
        for url, seed in zip(located, seeds, strict=True):
            fetcher.logins.admit(url, login_hosts(url, options), seed.login)
        fetcher.logins.restore(located)
        if fetcher.is_logged_in:
            note_login()
        context = CrawlContext(located, fetcher, store, options, pool, cache if may_reuse(options) else None)
        stack.push_async_callback(context.close)
        yield context


@asynccontextmanager
async def temporary_context(addresses: Sequence[str], options: Options) -> AsyncIterator[CrawlContext]:
    """On a store that is thrown away, for commands that leave no mirror."""
    seeds = [parse_seed(address) for address in addresses]
    with (
        TemporaryDirectory(prefix="kage-") as folder,
        open_store(Path(folder), "site") as store,
        closing(ProcessPool()) as pool,
    ):
        async with open_context(seeds, store, options, pool) as context:
            yield context


async def _locate(seed: Seed, fetcher: Fetcher, earlier: Sequence[str], has_login: bool) -> str:
    """The seed's URL, with its scheme. A name that spoke TLS for an earlier crawl stays https, even in an outage."""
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
