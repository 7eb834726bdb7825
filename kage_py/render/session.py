"""One driver and its browser, cut off from the network."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from functools import partial

from playwright.async_api import Browser, Error, ProxySettings, async_playwright

from kage_py.errors import BrowserError
from kage_py.options import Options
from kage_py.render.interception import Interception
from kage_py.render.launch import connect, own_browser
from kage_py.render.opening import open_tab
from kage_py.render.tab import T, Tab

_OPENING_SECONDS = 60.0
_CLOSING_SECONDS = 10.0
# On a server we cannot reserve a port, or set launch flags. Nothing listens on port 1.
_DEAD_PROXY: ProxySettings = {"server": "http://127.0.0.1:1", "bypass": "<-loopback>"}
# This replaces Playwright's own list, so it repeats the entries that matter here.
_DISABLED_FEATURES = (
    *("RenderDocument", "BackForwardCache"),  # both make each navigation dearer
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "PaintHolding", "ThirdPartyStoragePartitioning"),
    *("AvoidCorsURLLoaderRestartOnRedirect", "AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose"),
    *("MediaRouter", "OptimizationHints", "NetworkTimeServiceQuerying", "PreconnectToSearch", "Translate"),
)


def _arguments(dead_port: int, tunnel_port: int) -> list[str]:
    """What interception misses (speculation rules, WebRTC) meets a dead proxy; WebSockets use our tunnel."""
    dead = f"127.0.0.1:{dead_port}"
    return [
        f"--proxy-server=http={dead};https={dead};socks=http://127.0.0.1:{tunnel_port}",
        "--proxy-bypass-list=<-loopback>",
        "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
        "--webrtc-ip-handling-policy=disable_non_proxied_udp",
        "--block-new-web-contents",
        "--disable-blink-features=AutomationControlled",  # some pages show less if `navigator.webdriver` is true
        "--js-flags=--no-maglev",  # a page is gone before V8's middle tier has repaid its compiling
        f"--disable-features={','.join(_DISABLED_FEATURES)}",
    ]


class Session:
    """A dead driver gives no sign, so it and its browser are replaced together."""

    _browser: Browser
    _open_tab: Callable[[], Awaitable[Tab]]

    def __init__(self) -> None:
        self.idle: list[Tab] = []
        self._stack = AsyncExitStack()
        self._lost = asyncio.get_running_loop().create_future()

    async def launch(self, options: Options, user_agent: str, tunnel_port: int) -> None:
        dead = self._stack.enter_context(socket.socket())
        dead.bind(("127.0.0.1", 0))  # held but not listening, so that nothing else can answer there
        arguments = _arguments(dead.getsockname()[1], tunnel_port)
        browser = await self._stack.enter_async_context(own_browser(options, arguments))
        await self._adopt(browser, options, user_agent, None)

    async def connect(self, options: Options, user_agent: str, endpoint: str) -> None:
        playwright = await self._stack.enter_async_context(async_playwright())
        await self._adopt(await connect(playwright.chromium, endpoint), options, user_agent, _DEAD_PROXY)
        self._stack.push_async_callback(self._browser.close)  # ends our contexts and disconnects, no more

    async def _adopt(self, browser: Browser, options: Options, user_agent: str, proxy: ProxySettings | None) -> None:
        browser.on("disconnected", lambda _: self._give_up())
        try:
            interception = Interception(await browser.new_browser_cdp_session())
            await interception.enable()
        except Error as error:
            raise BrowserError(f"the browser does not let us intercept requests: {error.message[:200]}") from None
        self._browser = browser
        self._open_tab = partial(open_tab, browser, interception, options, user_agent, proxy)

    async def new_tab(self) -> Tab:
        return await asyncio.wait_for(self.unless_lost(self._open_tab()), _OPENING_SECONDS)

    async def unless_lost(self, work: Awaitable[T]) -> T:
        """Work that waits for an event would otherwise sit out its deadline in a browser that is gone."""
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
        self._give_up()
        with suppress(Exception):
            await asyncio.wait_for(self._stack.aclose(), _CLOSING_SECONDS)

    def _give_up(self) -> None:
        if not self._lost.done():
            self._lost.set_result(None)
