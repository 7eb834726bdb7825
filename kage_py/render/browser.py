"""One browser, ours or a server's: keeping it off the network, lending its tabs, and restarting it when it dies."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress

from playwright.async_api import Browser, Error, ProxySettings, async_playwright

from kage_py.errors import BrowserError, Failed
from kage_py.options import Options
from kage_py.render.interception import Interceptor
from kage_py.render.launch import NO_DIRECT_WEBRTC, NO_WEBDRIVER_FLAG, connect, local_browser
from kage_py.render.network import Responder
from kage_py.render.tab import RenderJob, RenderResult, T, Tab

_OPENING_SECONDS = 60.0
_CLOSING_SECONDS = 10.0
# On a server we cannot reserve a port, or set launch flags. Nothing listens on port 1.
_DEAD_PROXY: ProxySettings = {"server": "http://127.0.0.1:1", "bypass": "<-loopback>"}
# This replaces Playwright's own list, so it repeats the entries that matter here.
_DISABLED_FEATURES = (
    *("RenderDocument", "BackForwardCache"),  # both slow down each navigation
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "PaintHolding", "ThirdPartyStoragePartitioning"),
    *("AvoidCorsURLLoaderRestartOnRedirect", "AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose"),
    *("MediaRouter", "OptimizationHints", "NetworkTimeServiceQuerying", "PreconnectToSearch", "Translate"),
)


class TabBroke(Exception):
    """The tab failed. The cause may be this page or the one that it showed before, so a new tab is worth a try."""


class BrowserLost(TabBroke):
    """The browser died while it showed the page."""


class ManagedBrowser:
    """A browser that starts when first needed, and again if it dies."""

    def __init__(
        self, options: Options, user_agent: str, start: Callable[["BrowserConnection"], Awaitable[None]]
    ) -> None:
        self.active_jobs = 0
        self._options = options
        self._user_agent = user_agent
        self._start = start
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
        idle = connection.idle_tabs
        try:
            tab = idle.pop() if idle and not in_new_tab else await connection.new_tab()
            return await connection.unless_lost(tab.run(job, responder))
        except (Error, TimeoutError, Failed) as error:
            cause = str(error).partition("\n")[0][:200] or "no answer"
            if not await connection.is_alive():
                tab = None
                await self._discard(connection)
                raise BrowserLost(cause) from None
            raise error if isinstance(error, Failed) else TabBroke(cause) from None
        finally:
            if tab and tab.is_reusable:
                idle.append(tab)
            elif tab and not _is_cancelled():
                await tab.close()

    async def _connect(self) -> "BrowserConnection":
        async with self._starting:
            if self._start_error:
                raise self._start_error
            if not self._connection:
                self._connection = BrowserConnection(self._options, self._user_agent)
                try:
                    await self._start(self._connection)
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

    def __init__(self, options: Options, user_agent: str) -> None:
        self.idle_tabs: list[Tab] = []
        self._options = options
        self._user_agent = user_agent
        self._proxy: ProxySettings | None = None
        self._stack = AsyncExitStack()
        self._lost = asyncio.get_running_loop().create_future()

    async def launch(self, tunnel_port: int) -> None:
        dead = self._stack.enter_context(socket.socket())
        dead.bind(("127.0.0.1", 0))  # held but not listening, so that nothing else can answer there
        arguments = _launch_arguments(dead.getsockname()[1], tunnel_port)
        await self._intercept(await self._stack.enter_async_context(local_browser(self._options, arguments)))

    async def connect(self, endpoint: str) -> None:
        self._proxy = _DEAD_PROXY
        playwright = await self._stack.enter_async_context(async_playwright())
        await self._intercept(await connect(playwright.chromium, endpoint))
        self._stack.push_async_callback(self._browser.close)  # closes our contexts and disconnects; the server stays

    async def _intercept(self, browser: Browser) -> None:
        browser.on("disconnected", lambda _: self._mark_lost())
        try:
            self._interceptor = Interceptor(await browser.new_browser_cdp_session())
            await self._interceptor.enable()
        except Error as error:
            raise BrowserError(f"the browser does not let us intercept requests: {error.message[:200]}") from None
        self._browser = browser

    async def new_tab(self) -> Tab:
        opening = Tab.open(self._browser, self._interceptor, self._options, self._user_agent, self._proxy)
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
        "--js-flags=--no-maglev",  # a page is closed before V8's mid-tier compiler has paid off
        f"--disable-features={','.join(_DISABLED_FEATURES)}",
    ]


def _is_cancelled() -> bool:
    task = asyncio.current_task()
    return bool(task and task.cancelling())
