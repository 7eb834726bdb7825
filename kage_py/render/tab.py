"""One tab in a browser context of its own: opening it, rendering a page in it, and resetting it for the next page."""

import asyncio
import json
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

from playwright.async_api import Browser, CDPSession, Error, Frame, Page, ProxySettings

from kage_py import urls
from kage_py.concurrency import BackgroundTasks
from kage_py.errors import Failed
from kage_py.options import Options
from kage_py.options.rendering import PHONE, Viewport
from kage_py.records.crawl import Move
from kage_py.render.behaviours import HarmfulTimers, LivePage, check_user_steps, run_behaviours
from kage_py.render.controls import Narrow
from kage_py.render.in_app import App, Doubtful, RunningApp
from kage_py.render.interception import Interceptor, MarkerCookies, PausedRequest, tagged_user_agent
from kage_py.render.memo import Misled
from kage_py.render.network import PageNetwork, Responder, ServedContent, WebSocketRelay
from kage_py.render.scripts import KAGE, call, init_script, standalone_script
from kage_py.render.snapshot import expose_closed_roots

_PAGES_PER_TAB = 100  # the renderer process and Playwright both grow with each page that a tab shows
_PAGES_PER_COLLECTION = 20  # a renderer would keep the garbage of hundreds of pages, and a new tab costs far more
_ANSWER_SECONDS = 3.0
_READING_SECONDS = 30.0
_FEW_REQUESTS = 50
_STORAGE = "local_storage,indexeddb,cache_storage,file_systems,storage_buckets"  # the first includes sessionStorage

T = TypeVar("T")
PageReader = Callable[[Page], Awaitable[T]]


@dataclass(frozen=True)
class RenderJob(Generic[T]):
    url: str
    read: PageReader[T]  # called once the page has settled
    # May then change the page to add to what was read. It keeps its own time limit.
    extend: Callable[[T, Page, PageNetwork, Options, Narrow], Awaitable[T]] | None = None
    suspended_timers: tuple[str, ...] = ()
    facts: str = ""  # from the memo. The job raises Misled if one does not hold
    app: App | None = None  # whose router leads to the page. The job then raises Doubtful whatever goes wrong
    viewport: Viewport | None = None  # in place of --viewport; `read` must then close the page


@dataclass(frozen=True)
class RenderResult(Generic[T]):
    result: T
    cut_short: tuple[str, str] | None  # why the page was read before it settled: a reason and a detail
    seconds: float  # for which the page had the tab
    move: Move | None = None


class Tab:
    def __init__(self, page: Page, session: CDPSession, options: Options, websockets: WebSocketRelay) -> None:
        self.is_reusable = True
        self.app: RunningApp | None = None  # the tab then shows no other pages
        self._page = page
        self._session = session
        self._options = options
        self._websockets = websockets
        self._markers = MarkerCookies(page.context)
        self._network: PageNetwork | None = None  # only while a job or an app runs
        self._pages_shown = 0
        self._had_frames = False
        self._is_narrow = False
        self._facts = ""
        self._facts_script = AsyncExitStack()
        self._refusals = BackgroundTasks()
        page.on("frameattached", self._on_frame)

    @classmethod
    async def open(
        cls, browser: Browser, interceptor: Interceptor, options: Options, user_agent: str, proxy: ProxySettings | None
    ) -> Self:
        tag = secrets.token_hex(8)
        context = await browser.new_context(
            viewport={"width": options.viewport.width, "height": options.viewport.height},
            user_agent=tagged_user_agent(user_agent, tag),
            service_workers="block",
            accept_downloads=False,
            proxy=proxy,
            locale=options.locale,
            color_scheme="dark" if options.color_scheme == "dark" else "light",
        )
        websockets = WebSocketRelay()
        if options.browser or options.has_login or options.proxy or options.cacert or options.insecure:
            await websockets.install(context)  # first, so that our scripts watch the WebSocket class that it installs
        await context.add_init_script(init_script())
        if options.storage_state and (storage := options.storage_state.local_storage):
            await context.add_init_script(f"({standalone_script('restore_storage')})({json.dumps(storage)})")
        page = await context.new_page()
        session = await context.new_cdp_session(page)  # now, because a page that is stuck in a loop accepts none
        tab = cls(page, session, options, websockets)
        context_id = (await session.send("Target.getTargetInfo"))["targetInfo"]["browserContextId"]
        interceptor.add_listener(tag, context_id, tab._on_request)
        context.on("close", lambda _: interceptor.remove_listener(tag, context_id))
        context.on("page", _close_popup)
        if not options.headful:
            await _shrink_window(session, options)
        return tab

    @property
    def slow_requests(self) -> int:
        return self._network.server_wait.slow_requests if self._network else 0

    async def stop_answering(self) -> None:
        if network := self._network:
            self._network = None
            await self._websockets.stop()
            await network.close()

    async def close(self) -> None:
        await self.stop_answering()
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(self._page.context.close(), _READING_SECONDS)

    async def check_options(self) -> None:
        await check_user_steps(self._page, self._options)

    async def run(self, job: RenderJob[T], responder: Responder) -> RenderResult[T]:
        """Load the page, let it finish, read it, and make the tab ready for the next one."""
        if not self.app:
            await self._set_facts(job.facts)
        if job.app:
            return await self._run_in_app(job, job.app, responder)
        if job.viewport:
            await self._page.set_viewport_size({"width": job.viewport.width, "height": job.viewport.height})
        network, began = await self._begin(job.url, responder), time.monotonic()
        may_reuse = False
        try:
            cut_short = await self._load(job, network)
            result = await self._read(job.read, network)
            if network.monitor.missed_script and not cut_short:
                raise Error("a script came after the page was read")  # the retry is in a new tab, which misses none
            if job.extend:
                result = await job.extend(result, self._page, network, self._options, self._narrow)
            may_reuse = not cut_short
        except (HarmfulTimers, Misled):
            may_reuse = True
            raise
        except TimeoutError:
            raise Failed("the page does not respond") from None
        finally:
            await self.stop_answering()
            if may_reuse:
                with suppress(Error, TimeoutError):
                    self.is_reusable = await asyncio.wait_for(self._reset(network.served), _ANSWER_SECONDS)
        return RenderResult(result, cut_short, time.monotonic() - began)

    async def _run_in_app(self, job: RenderJob[T], app: App, responder: Responder) -> RenderResult[T]:
        network, seconds = self._network or await self._begin(app.home, app.responder), self._options.render_timeout
        self.is_reusable = False
        try:
            if not self.app:
                self.app = RunningApp(app)
                await asyncio.wait_for(self.app.start(self._live(network), app), seconds)
            # A full load of the same page would find in our cache much of what this one waits for.
            began = time.monotonic() - network.server_wait.seconds
            move = await asyncio.wait_for(self.app.open(self._live(network), job.url, responder), seconds)
            result = await self._read(job.read, network)
            if job.extend:
                result = await job.extend(result, self._page, network, self._options, self._narrow)
            await self._widen()
            await asyncio.wait_for(self.app.go_home(self._live(network), app), seconds)
        except (Error, TimeoutError, Failed, HarmfulTimers, Misled):
            raise Doubtful from None
        self._pages_shown += 1
        self.is_reusable = self._pages_shown < _PAGES_PER_TAB
        return RenderResult(result, None, time.monotonic() - network.server_wait.seconds - began, move)

    async def _set_facts(self, facts: str) -> None:
        """As an init script, since a page may need them in its first script. They seldom change."""
        if facts != self._facts:
            self.is_reusable, self._facts = False, facts
            await self._facts_script.aclose()
            if facts:
                script = f"{KAGE}.memo.recall(JSON.parse({json.dumps(facts)}))"
                await self._facts_script.enter_async_context(await self._page.add_init_script(script))

    def _live(self, network: PageNetwork) -> LivePage:
        return LivePage(self._page, network, self._options, self._options.render_timeout)

    async def _begin(self, url: str, responder: Responder) -> PageNetwork:
        self.is_reusable = False
        self._pages_shown += 1
        if urls.without_fragment(self._page.url) == urls.without_fragment(url):
            await self._page.goto("about:blank")  # or only the fragment would change, and nothing would load
        self._network = PageNetwork(self._page, responder, self._markers, ends_polls=not self._options.verbatim)
        if self._pages_shown == 1:
            self._network.monitor.listen_to_page()
        self._websockets.start(self._page, responder)
        return self._network

    async def _load(self, job: RenderJob[T], network: PageNetwork) -> tuple[str, str] | None:
        """Load the page and let it finish. If time runs out first, return a warning that says why."""
        live = self._live(network)
        live.suspended_timers = job.suspended_timers
        try:
            async with asyncio.timeout(self._options.render_timeout):
                await self._page.goto(job.url, wait_until="commit", timeout=0)
                await run_behaviours(live)
        except TimeoutError:
            if not network.served.pages:
                raise
            network.is_overdue = True
            if await self._stop_endless_script(network):
                return "saved after stopping a script that never ends", ""
            pending = urls.without_secrets(network.monitor.pending_url)
            return "saved before it settled; try a longer --render-timeout", pending
        return None

    async def _stop_endless_script(self, network: PageNetwork) -> bool:
        """Returns whether there was one. A page that is busy with thousands of pictures is slow to answer too."""
        patience = _READING_SECONDS if network.monitor.request_count > _FEW_REQUESTS else _ANSWER_SECONDS
        try:
            await asyncio.wait_for(self._page.evaluate("0"), patience)
        except TimeoutError:
            async with asyncio.timeout(_READING_SECONDS):
                await self._session.send("Emulation.setScriptExecutionDisabled", {"value": True})
                await self._session.send("Runtime.terminateExecution")
                while await self._page.evaluate("document.readyState") == "loading":
                    await asyncio.sleep(0.05)
            return True
        return False

    async def _read(self, read: PageReader[T], network: PageNetwork) -> T:
        async with asyncio.timeout(_READING_SECONDS):
            if network.served.has_closed_roots:
                await expose_closed_roots(self._session)
            return await read(self._page)

    async def _narrow(self) -> None:
        self._is_narrow = True
        await _set_page_size(self._session, self._options.viewport._replace(width=PHONE.width))

    async def _widen(self) -> None:
        if self._is_narrow:
            self._is_narrow = False
            await _set_page_size(self._session, self._options.viewport)

    async def _reset(self, served: ServedContent) -> bool:
        """Remove what the page stored, by the cheapest sure means. Returns False if only a new tab would be clean."""
        if served.pages > 1 or self._pages_shown >= _PAGES_PER_TAB:
            return False
        if self._pages_shown % _PAGES_PER_COLLECTION == 0:
            await self._session.send("HeapProfiler.collectGarbage")
        _, *reports = await asyncio.gather(
            self._session.send("Page.resetNavigationHistory"),  # some pages show a back button if `history` is long
            *(call(frame, "reset") for frame in self._page.frames if frame.url),
        )
        found = {name for report in reports if report for name, is_true in report.items() if is_true}
        if "usedDatabase" in found:
            return False
        await self._widen()
        # Workers cannot report what they stored, nor can frames that have been removed or have navigated.
        is_unknown, self._had_frames = self._had_frames or "hadWorkers" in found, False
        await asyncio.gather(*map(self._clear_storage, served.origins if is_unknown else ()))
        if is_unknown or served.set_cookies or "wroteCookie" in found:
            await self._markers.clear_all_cookies()
        return True

    async def _clear_storage(self, origin: str) -> None:
        await self._session.send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": _STORAGE})

    def _on_request(self, paused: PausedRequest) -> None:
        if self._network:
            self._network.on_request(paused)
        else:
            self._refusals.start(paused.fail())

    def _on_frame(self, _: Frame) -> None:
        self._had_frames = True


async def _shrink_window(session: CDPSession, options: Options) -> None:
    """Saves painting what nobody sees. The page keeps its size, and a screenshot is painted separately."""
    await _set_page_size(session, Viewport(16, 16), with_window=True)
    await _set_page_size(session, options.viewport)


async def _set_page_size(session: CDPSession, size: Viewport, *, with_window: bool = False) -> None:
    screen = {"deviceScaleFactor": 1, "mobile": False, "dontSetVisibleSize": not with_window}
    await session.send("Emulation.setDeviceMetricsOverride", screen | size._asdict())


async def _close_popup(popup: Page) -> None:
    with suppress(Error):
        await popup.close()
