"""Opens a copy from file:// as a reader's browser would, with the network cut."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from playwright.async_api import Browser, BrowserContext, Error, Page, Route

from kage_py.errors import Failed
from kage_py.options import Options
from kage_py.render.driver import own_browser
from kage_py.render.scripts import KAGE
from kage_py.render.sight import Sight, script, take_sight
from kage_py.render.snapshot import expose_closed_roots

_CLOSING_SECONDS = 10.0
_READING_SECONDS = 30.0
# For what routing does not see: no name or address resolves, and WebRTC may not go round that.
_NO_NETWORK = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)


@dataclass(frozen=True)
class View:
    sight: Sight
    outside: set[str]  # requests that tried to leave, whether we or the page's own policy stopped them


class Viewer:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._stack = AsyncExitStack()
        self._starting = asyncio.Lock()
        self._browser: Browser | None = None

    async def aclose(self) -> None:
        with suppress(Exception):  # a dead driver raises the base class
            await asyncio.wait_for(self._stack.aclose(), _CLOSING_SECONDS)

    async def view(self, path: Path, admit: Callable[[str], bool]) -> View:
        """`admit` is asked about each file: URL that the page wants."""
        browser, (width, height) = await self._running(), self._options.viewport
        try:
            context = await browser.new_context(viewport={"width": width, "height": height}, accept_downloads=False)
            try:
                async with asyncio.timeout(self._options.render_timeout + _READING_SECONDS):
                    return await _view(context, path, admit)
            finally:
                await asyncio.wait_for(context.close(), _CLOSING_SECONDS)
        except TimeoutError:
            raise Failed("the copy does not respond") from None
        except Error as error:
            raise Failed("the browser could not show it", error.message.splitlines()[0][:200]) from None

    async def _running(self) -> Browser:
        async with self._starting:
            if not self._browser or not self._browser.is_connected():
                await self.aclose()
                self._browser = await self._stack.enter_async_context(own_browser(self._options, _NO_NETWORK))
            return self._browser


async def _view(context: BrowserContext, path: Path, admit: Callable[[str], bool]) -> View:
    outside: set[str] = set()

    async def guard(route: Route) -> None:
        url = route.request.url
        if not (is_local := url.startswith("file:///")):
            outside.add(url)
        with suppress(Error):
            await (route.continue_() if is_local and admit(url) else route.abort("aborted"))

    await context.route("**/*", guard)
    await context.add_init_script(f"{{{script('viewer')}}}")
    page = await context.new_page()
    page.on("websocket", lambda socket: outside.add(socket.url))
    await page.goto(path.as_uri(), timeout=0)
    await _wake_frames(page)
    if any(_has_closed_roots(frame.url) for frame in page.frames):
        await expose_closed_roots(await context.new_cdp_session(page))
    sight = await take_sight(page)
    for frame in page.frames:
        with suppress(Error):
            blocked = await frame.evaluate(f"{KAGE}?.blocked ?? []") if frame.url else []
            outside.update(url for url in blocked if "://" in url and not url.startswith("file:"))
    return View(sight, outside)


async def _wake_frames(page: Page) -> None:
    """The live side loads lazy frames too."""
    await page.locator("iframe[loading=lazy i]").evaluate_all("all => all.forEach(e => e.loading = 'eager')")
    for frame in page.frames[1:]:
        with suppress(Error):
            await frame.wait_for_url(lambda url: url != "", timeout=_CLOSING_SECONDS * 1000)


def _has_closed_roots(url: str) -> bool:
    """Looking for them is slow on a large page, and few have any."""
    with suppress(OSError):
        path = Path(url2pathname(urlsplit(url).path))
        return url.startswith("file:") and b'shadowrootmode="closed"' in path.read_bytes().lower()
    return False
