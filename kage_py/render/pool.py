"""The entry point for rendering: spreads pages over the browsers, and retries a page whose tab or browser broke.

Each browser, ours or a server's, is kept off the network, lends its tabs, and is restarted when it dies.
"""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import partial

from playwright.async_api import Browser, Error, Page, ProxySettings, async_playwright

from kage_py.errors import BrowserError, Failed
from kage_py.options import Options
from kage_py.records import Snapshot
from kage_py.render.behaviours import HarmfulTimers
from kage_py.render.controls import Narrow, record_controls
from kage_py.render.in_app import App, Doubtful
from kage_py.render.interception import Interceptor
from kage_py.render.launch import NO_DIRECT_WEBRTC, NO_WEBDRIVER_FLAG, connect, local_browser
from kage_py.render.memo import Memo, Misled
from kage_py.render.network import PageNetwork, Responder
from kage_py.render.reads import with_reads
from kage_py.render.snapshot import take_snapshot
from kage_py.render.stable_ids import with_stable_ids
from kage_py.render.tab import RenderJob, RenderResult, T, Tab
from kage_py.render.tab_queue import TabQueue

log = logging.getLogger(__name__)

_MOST_QUEUED = 6  # requests for each connection; behind more, a further page might run out of time


class BrowserPool:
    """The servers named by --browser, or else one browser of our own."""

    def __init__(self, options: Options, user_agent: str, open_tunnel: Callable[[], Awaitable[int]]) -> None:
        self._options = options
        self._browsers = [
            ManagedBrowser(partial(BrowserConnection, options, user_agent, open_tunnel, endpoint))
            for endpoint in options.browser or ("",)
        ]
        self._in_service = list(self._browsers)
        self._queue = TabQueue(options.tabs, options.most_tabs, self._has_capacity)
        self._memo = Memo()

    async def close(self) -> None:
        await asyncio.gather(*(browser.close() for browser in self._browsers))

    async def check_options(self) -> None:
        """Raises UsageError for a selector or script that the browser rejects."""
        while True:
            browser = self._in_service[0]
            try:
                return await browser.check_options()
            except BrowserError as error:
                self._retire(browser, error)

    async def versions(self) -> list[str]:
        """Of the browsers in service. It starts them, and gives "" for one that cannot be reached."""
        return list(await asyncio.gather(*(browser.version() for browser in self._in_service)))

    async def render(self, url: str, start_attempt: Callable[[], Responder]) -> Snapshot:
        """Load a page and take its snapshot. `start_attempt` returns what answers the requests of one attempt."""
        job = RenderJob(url, take_snapshot, self._finish_snapshot)
        return _snapshot_of(await self._run(job, start_attempt))

    async def render_in_app(
        self, url: str, shell: str, home: str, between_pages: Responder, start_attempt: Callable[[], Responder]
    ) -> Snapshot | None:
        """Like `render`, through an app's router. None if the page has to be loaded in full."""
        app = App(shell, home, between_pages)
        job = RenderJob(url, take_snapshot, self._finish_snapshot, app=app)
        try:
            return _snapshot_of(await self._run(job, start_attempt))
        except (Doubtful, Failed):
            return None

    async def visit(self, job: RenderJob[T], start_attempt: Callable[[], Responder]) -> RenderResult[T]:
        """Like `render`, but the job says how the settled page is read."""
        return await self._run(job, start_attempt)

    async def _run(self, job: RenderJob[T], start_attempt: Callable[[], Responder]) -> RenderResult[T]:
        failures = 0
        async with self._queue.slot():
            job = replace(job, facts=self._memo.facts(job.url))
            while True:
                browser = min(self._in_service, key=lambda each: each.active_jobs)
                try:
                    return await browser.run(job, start_attempt(), in_new_tab=failures > 0)
                except HarmfulTimers as timers:
                    job = replace(job, suspended_timers=timers.names)
                except Misled:
                    if not job.facts:  # only a page that tampers with our scripts gets here, and it would loop
                        raise Failed("the browser could not show it") from None
                    job = replace(job, facts="")
                except BrowserError as error:
                    self._retire(browser, error)
                except TabBroke as error:
                    failures += 1
                    # A lost browser is seldom the fault of any one page in it, so its pages get more retries.
                    retries = len(self._browsers) + 1 if isinstance(error, BrowserLost) else 1
                    if failures > retries:
                        raise Failed("the browser could not show it", str(error)) from None

    async def _finish_snapshot(
        self, snapshot: Snapshot, page: Page, network: PageNetwork, options: Options, narrow: Narrow
    ) -> Snapshot:
        if options.records_controls:
            snapshot = await record_controls(snapshot, page, network, options, narrow)
        snapshot = await with_reads(replace(snapshot, html=await with_stable_ids(snapshot.html, page.main_frame)), page)
        if options.render == "auto" and not network.is_overdue and not _worker_had_effects(snapshot, network):
            self._memo.learn(page.url, snapshot.notes)
        return snapshot

    def _has_capacity(self) -> bool:
        """Whether pages that wait for a far server leave a core unused, and have only a short queue of requests."""
        awaited = [tab.slow_requests for browser in self._browsers for tab in browser.busy_tabs]
        computing = sum(browser.active_jobs for browser in self._browsers) - sum(map(bool, awaited))
        return computing < self._options.tabs and sum(awaited) < _MOST_QUEUED * self._options.connections

    def _retire(self, browser: "ManagedBrowser", error: BrowserError) -> None:
        if self._in_service == [browser]:
            raise error
        if browser in self._in_service:
            self._in_service.remove(browser)
            log.warning("%s; carrying on without it", error)


def _snapshot_of(rendered: RenderResult[Snapshot]) -> Snapshot:
    snapshot = replace(rendered.result, seconds=rendered.seconds, move=rendered.move)
    if not rendered.cut_short:
        return snapshot
    return replace(snapshot, warnings=[*snapshot.warnings, rendered.cut_short], is_cut_short=True)


def _worker_had_effects(snapshot: Snapshot, network: PageNetwork) -> bool:
    """Later pages would lack those if it were left idle. A worker's requests are those that no frame knows of."""
    effects, reads = network.served.effects, snapshot.reads
    return bool(reads.conversations and effects - reads.resources if reads else effects)


# One browser.


_OPENING_SECONDS = 60.0
_CLOSING_SECONDS = 10.0
# On a server we cannot reserve a port, or set launch flags. Nothing listens on port 1.
_DEAD_PROXY: ProxySettings = {"server": "http://127.0.0.1:1", "bypass": "<-loopback>"}
# This replaces Playwright's own list, so it repeats all of that. A test compares the two.
_DISABLED_FEATURES = (
    *("RenderDocument", "BackForwardCache"),  # both slow down each navigation
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "PaintHolding", "ThirdPartyStoragePartitioning"),
    *("AvoidCorsURLLoaderRestartOnRedirect", "AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose"),
    *("MediaRouter", "OptimizationHints", "NetworkTimeServiceQuerying", "PreconnectToSearch", "Translate"),
    *("LensOverlay", "SuppressFullscreenFromUnfocusedView", "TcpPortRandomizationWin", "AimEnabled"),
    *("msForceBrowserSignIn", "msEdgeUpdateLaunchServicesPreferredVersion"),
)


class TabBroke(Exception):
    """The tab failed. The cause may be this page or the one that it showed before, so a new tab is worth a try."""


class BrowserLost(TabBroke):
    """The browser died while it showed the page."""


class ManagedBrowser:
    """A browser that starts when first needed, and again if it dies."""

    def __init__(self, new_connection: Callable[[], "BrowserConnection"]) -> None:
        self.active_jobs = 0
        self.busy_tabs: set[Tab] = set()
        self._new_connection = new_connection
        self._starting = asyncio.Lock()
        self._start_error: BrowserError | None = None
        self._connection: BrowserConnection | None = None

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def check_options(self) -> None:
        connection = await self._connect()
        try:
            connection.idle_tabs.append(tab := await connection.new_tab())
            await tab.check_options()
        except (Error, TimeoutError):
            raise BrowserError("the browser cannot open a page") from None

    async def version(self) -> str:
        with suppress(BrowserError):
            return (await self._connect()).version
        return ""

    async def run(self, job: RenderJob[T], responder: Responder, *, in_new_tab: bool) -> RenderResult[T]:
        self.active_jobs += 1
        try:
            return await self._run_in_tab(await self._connect(), job, responder, in_new_tab)
        finally:
            self.active_jobs -= 1

    async def _run_in_tab(
        self, connection: "BrowserConnection", job: RenderJob[T], responder: Responder, in_new_tab: bool
    ) -> RenderResult[T]:
        tab: Tab | None = None
        try:
            tab = await (connection.new_tab() if in_new_tab else connection.take_tab(job.app))
            self.busy_tabs.add(tab)
            return await connection.unless_lost(tab.run(job, responder))
        except (Error, TimeoutError, Failed) as error:
            cause = str(error).partition("\n")[0][:200] or "no answer"
            if not await connection.is_alive():
                self.busy_tabs -= {tab}
                tab = None
                await self._discard(connection)
                raise BrowserLost(cause) from None
            raise error if isinstance(error, Failed) else TabBroke(cause) from None
        finally:
            self.busy_tabs -= {tab}
            if tab and tab.is_reusable:
                connection.idle_tabs.append(tab)
            elif tab and not _is_cancelled():
                await tab.close()

    async def _connect(self) -> "BrowserConnection":
        async with self._starting:
            if self._start_error:
                raise self._start_error
            if not self._connection:
                self._connection = self._new_connection()
                try:
                    await self._connection.start()
                except BrowserError as error:
                    self._start_error = error
                    raise
            return self._connection

    async def _discard(self, connection: "BrowserConnection") -> None:
        if self._connection is connection:
            self._connection = None
            await connection.close()


class BrowserConnection:
    """A Playwright driver and its browser. A driver dies without any event, so the two are replaced together."""

    _browser: Browser
    _interceptor: Interceptor

    def __init__(
        self, options: Options, user_agent: str, open_tunnel: Callable[[], Awaitable[int]], endpoint: str
    ) -> None:
        """`endpoint` is a server's address, or empty for a browser of our own."""
        self.idle_tabs: list[Tab] = []
        self._options = options
        self._user_agent = user_agent
        self._open_tunnel = open_tunnel
        self._endpoint = endpoint
        self._stack = AsyncExitStack()
        self._lost = asyncio.get_running_loop().create_future()

    async def start(self) -> None:
        browser = await (self._connect() if self._endpoint else self._launch())
        browser.on("disconnected", lambda _: self._mark_lost())
        try:
            self._interceptor = Interceptor(await browser.new_browser_cdp_session())
            await self._interceptor.enable()
        except Error as error:
            raise BrowserError(f"the browser does not let us intercept requests: {error.message[:200]}") from None
        self._browser = browser

    @property
    def version(self) -> str:
        return self._browser.version

    async def _launch(self) -> Browser:
        dead = self._stack.enter_context(socket.socket())
        dead.bind(("127.0.0.1", 0))  # held but not listening, so that nothing else can answer there
        arguments = _launch_arguments(dead.getsockname()[1], await self._open_tunnel())
        return await self._stack.enter_async_context(local_browser(self._options, arguments))

    async def _connect(self) -> Browser:
        playwright = await self._stack.enter_async_context(async_playwright())
        browser = await connect(playwright.chromium, self._endpoint)
        self._stack.push_async_callback(browser.close)  # closes our contexts and disconnects; the server stays
        return browser

    async def take_tab(self, app: App | None) -> Tab:
        """An idle tab in which that app runs, else one in which none does, else a new one."""
        for shell in (app and app.shell, None):
            for tab in reversed(self.idle_tabs):
                if (tab.app and tab.app.shell) == shell:
                    self.idle_tabs.remove(tab)
                    return tab
        if len(self.idle_tabs) > self._options.most_tabs:  # of apps that have no more pages
            await self.idle_tabs.pop(0).close()
        return await self.new_tab()

    async def new_tab(self) -> Tab:
        proxy = _DEAD_PROXY if self._endpoint else None
        opening = Tab.open(self._browser, self._interceptor, self._options, self._user_agent, proxy)
        return await asyncio.wait_for(self.unless_lost(opening), _OPENING_SECONDS)

    async def unless_lost(self, work: Awaitable[T]) -> T:
        """Await `work`, but raise as soon as the browser is gone, where it might otherwise wait until its deadline."""
        task = asyncio.ensure_future(work)
        try:
            await asyncio.wait([task, self._lost], return_when=asyncio.FIRST_COMPLETED)
        finally:
            if not task.done():
                task.cancel()
                await asyncio.wait([task])
        if task.cancelled():
            raise Error("the browser is gone")
        return task.result()

    async def is_alive(self) -> bool:
        try:
            probe = await asyncio.wait_for(self.unless_lost(self._browser.new_browser_cdp_session()), _CLOSING_SECONDS)
            await probe.detach()
        except Exception:  # a dead driver raises the base class
            return False
        return True

    async def close(self) -> None:
        self._mark_lost()
        with suppress(Exception):
            await asyncio.gather(*(tab.stop_answering() for tab in self.idle_tabs))
        with suppress(Exception):
            await asyncio.wait_for(self._stack.aclose(), _CLOSING_SECONDS)

    def _mark_lost(self) -> None:
        if not self._lost.done():
            self._lost.set_result(None)


def _launch_arguments(dead_port: int, tunnel_port: int) -> list[str]:
    """What interception misses (speculation rules, WebRTC) goes to a dead proxy. WebSockets go through our tunnel."""
    dead = f"127.0.0.1:{dead_port}"
    return [
        f"--proxy-server=http={dead};https={dead};socks=http://127.0.0.1:{tunnel_port}",
        "--proxy-bypass-list=<-loopback>",
        *NO_DIRECT_WEBRTC,
        "--block-new-web-contents",
        NO_WEBDRIVER_FLAG,
        # A page is closed before V8's optimising compilers have paid off, unless a function is very hot.
        "--js-flags=--no-maglev --invocation-count-for-turbofan=30000",
        f"--disable-features={','.join(_DISABLED_FEATURES)}",
    ]


def _is_cancelled() -> bool:
    task = asyncio.current_task()
    return bool(task and task.cancelling())
