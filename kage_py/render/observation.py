"""What a reader sees of a page, as text and a screenshot. `kage verify` observes live pages and copies alike."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from html import unescape
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from playwright.async_api import Browser, BrowserContext, Error, Frame, JSHandle, Page, Route

from kage_py.errors import Failed
from kage_py.options import Options
from kage_py.options.rendering import Viewport
from kage_py.redaction.redactor import Redactor
from kage_py.render.launch import NO_DIRECT_WEBRTC, local_browser
from kage_py.render.scripts import KAGE, standalone_script
from kage_py.render.snapshot import PLAYER, expose_closed_roots, is_cross_origin

PICTURE_HEIGHT = 8000
_MOST_PICTURES = 16  # of a page that is photographed whole
_LOADING_SECONDS = 8.0
_SCROLLING_SECONDS = 10.0
_POSITION_IF_VISIBLE = """e => {
  const box = e.getBoundingClientRect();
  const isSeen = e.checkVisibility({opacityProperty: true, visibilityProperty: true});
  return isSeen && box.width > 2 && box.height > 2 ? [Math.round(box.top), Math.round(box.left)] : null;
}"""
_CLOSING_SECONDS = 10.0
_READING_SECONDS = 30.0
# For what routing does not see: no name or address resolves, and WebRTC may not bypass that.
_NO_NETWORK = ("--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", *NO_DIRECT_WEBRTC)


class Concealment(StrEnum):
    """Why text that is laid out cannot be seen. js/standalone/visibility.js decides."""

    TRANSPARENT = "transparent"
    HIDDEN = "hidden"
    OFF_THE_PAGE = "off the page"
    CUT_OFF = "cut off"
    COVERED = "covered"


class Removal(NamedTuple):
    """A part of a live page that a copy leaves out on purpose: a consent notice, a match of --remove, dead controls."""

    text: str
    holds_main: bool  # the page's main landmark is in it


@dataclass(frozen=True)
class Observation:
    passages: list[str]  # what a reader who scrolls through the page can see
    concealed: list[tuple[Concealment, str]]
    passing: list[str]  # text that the page holds only while it is scrolled
    recycled: str  # the rows seen in virtual lists, which hold only a few at a time
    removed: list[Removal]
    width: int  # in pixels, as far as it scrolls sideways
    picture: bytes  # PNG
    unsteady: set[tuple[int, ...]]  # left, top, right and bottom of players, and of what moves as it is scrolled to
    below: tuple[bytes, ...] = ()  # the pictures that follow the first, if the page was photographed whole


async def observe(page: Page, *, whole: bool = False) -> Observation:
    frames = await _shown_frames(page.main_frame)
    main, inner = await _new_observer(page.main_frame), []
    for frame in frames[1:]:
        with suppress(Error):  # it may be removed at any moment
            if not await _is_player(frame):
                inner.append(await _new_observer(frame))
    with suppress(TimeoutError):
        await asyncio.wait_for(_call_in_frames([main, *inner], "prepare"), _LOADING_SECONDS)
    await page.evaluate("scrollTo({top: 0, left: 0, behavior: 'instant'})")
    await main.evaluate("observer => observer.look()")
    await _call_in_frames(inner, "look")
    height = await page.evaluate("document.documentElement.scrollHeight") if whole else 0
    picture, *below = [await _photograph(page, top) for top in range(0, height or 1, PICTURE_HEIGHT)[:_MOST_PICTURES]]
    in_frames = await _call_in_frames(inner, "read")
    # Only now, since scrolling makes some pages fade out again what the screenshot should show.
    with suppress(TimeoutError):
        scrolling = main.evaluate("(observer, ms) => observer.scrollThrough(ms)", _SCROLLING_SECONDS * 1000)
        await asyncio.wait_for(scrolling, _SCROLLING_SECONDS + 1)
    observation = _joined([await main.evaluate("observer => observer.read()"), *in_frames], picture)
    return replace(observation, below=tuple(below))


async def _photograph(page: Page, top: int) -> bytes:
    assert page.viewport_size
    return await page.screenshot(
        full_page=True,
        clip={"x": 0, "y": top, "width": page.viewport_size["width"], "height": PICTURE_HEIGHT},
        animations="disabled",
    )


async def _call_in_frames(observers: list[JSHandle], function: str) -> list[Any]:
    """The answers of those whose frame is still there."""
    calls = (each.evaluate(f"observer => observer.{function}()") for each in observers)
    answers = await asyncio.gather(*calls, return_exceptions=True)
    return [each for each in answers if not isinstance(each, BaseException)]


def _joined(readings: list[dict[str, Any]], picture: bytes) -> Observation:
    """One observation of what was read in each frame, the main one first."""

    def every(name: str) -> list[Any]:
        return [each for reading in readings for each in reading[name]]

    rows = " ".join(reading["rows"] for reading in readings)
    return Observation(
        passages=every("passages"),
        concealed=[(Concealment(why), text) for why, text in every("concealed")],
        passing=every("passing"),
        recycled=unescape(re.sub("<[^>]*>", " ", rows)),
        removed=[Removal(text, holds_main) for text, holds_main in every("removed") if text],
        width=readings[0]["width"],
        picture=picture,
        unsteady=set(map(tuple, readings[0]["unsteady"])),
    )


async def observe_redacted(redactor_for: Callable[[str], Redactor], page: Page) -> Observation:
    """Observe a live page with its secrets hidden as in a copy, so that no comparison or report shows them."""
    for frame in (each for each in page.frames if each.url):
        with suppress(Error):  # it may be removed at any moment
            markup, shown = await frame.evaluate(standalone_script("redact"))
            redactor = redactor_for(markup)
            if changes := [(text, hidden) for text in set(shown) if (hidden := redactor.hide(text)) != text]:
                await frame.evaluate(standalone_script("redact"), changes)
    observation = await observe(page)
    await page.close()  # a screenshot taller than the window resets the tab's default fonts, so it cannot be reused
    return observation


async def _is_player(frame: Frame) -> bool:
    """A player's copy is a picture, so its text must not be compared."""
    if not is_cross_origin(frame) or await frame.evaluate(f"{KAGE}?.options.verbatim"):
        return False
    return bool(PLAYER.match(frame.url) or await frame.evaluate(f"{KAGE}?.embeds.isPlayer()"))


async def _new_observer(frame: Frame) -> JSHandle:
    blocks = "\n".join(f"{{{standalone_script(name)}}}" for name in ("visibility", "observe", "scroll_through"))
    return await frame.evaluate_handle(f"() => {{ const kage = {{}}; {blocks}; return kage }}")


async def _shown_frames(frame: Frame) -> list[Frame]:
    """`frame` and those that show in it, in reading order, since the order in which they load varies."""
    placed: list[tuple[list[int], Frame]] = []
    for child in frame.child_frames:
        with suppress(Error):
            if child.url and (place := await (await child.frame_element()).evaluate(_POSITION_IF_VISIBLE)):
                placed.append((place, child))
    placed.sort(key=lambda item: item[0])
    return [frame, *[each for _, child in placed for each in await _shown_frames(child)]]


@dataclass(frozen=True)
class View:
    observation: Observation
    outside: set[str]  # requests that tried to leave, whether we or the page's own policy stopped them


class Viewer:
    """Opens copies from file:// as a reader's browser would, with the network cut."""

    _arguments: tuple[str, ...] = _NO_NETWORK

    def __init__(self, options: Options) -> None:
        self._options = options
        self._stack = AsyncExitStack()
        self._starting = asyncio.Lock()
        self._browser: Browser | None = None

    async def aclose(self) -> None:
        with suppress(Exception):  # a dead driver raises the base class
            await asyncio.wait_for(self._stack.aclose(), _CLOSING_SECONDS)

    async def view(self, path: Path, admit: Callable[[str], bool], viewport: Viewport | None = None) -> View:
        """`admit` is asked about each file: URL that the page wants."""
        browser, (width, height) = await self._running(), viewport or self._options.viewport
        try:
            context = await browser.new_context(viewport={"width": width, "height": height}, accept_downloads=False)
            try:
                async with asyncio.timeout(self._options.render_timeout + _READING_SECONDS):
                    return await _view(context, path, admit, self._observe)
            finally:
                await asyncio.wait_for(context.close(), _CLOSING_SECONDS)
        except TimeoutError:
            raise Failed("the copy does not respond") from None
        except Error as error:
            raise Failed("the browser could not show it", error.message.splitlines()[0][:200]) from None

    async def _observe(self, page: Page) -> Observation:
        return await observe(page)

    async def _running(self) -> Browser:
        async with self._starting:
            if not self._browser or not self._browser.is_connected():
                await self.aclose()
                self._browser = await self._stack.enter_async_context(local_browser(self._options, self._arguments))
            return self._browser


async def _view(
    context: BrowserContext, path: Path, admit: Callable[[str], bool], read: Callable[[Page], Awaitable[Observation]]
) -> View:
    outside: set[str] = set()

    async def guard(route: Route) -> None:
        url = route.request.url
        if not (is_local := url.startswith("file:///")):
            outside.add(url)
        with suppress(Error):
            await (route.continue_() if is_local and admit(url) else route.abort("aborted"))

    await context.route("**/*", guard)
    await context.add_init_script(f"{{{standalone_script('viewer')}}}")
    page = await context.new_page()
    page.on("websocket", lambda socket: outside.add(socket.url))
    await page.goto(path.as_uri(), timeout=0)
    await _wake_frames(page)
    if any(_has_closed_roots(frame.url) for frame in page.frames):
        await expose_closed_roots(await context.new_cdp_session(page))
    observation = await read(page)
    for frame in page.frames:
        with suppress(Error):
            blocked = await frame.evaluate(f"{KAGE}?.blocked ?? []") if frame.url else []
            outside.update(url for url in blocked if "://" in url and not url.startswith("file:"))
    return View(observation, outside)


async def _wake_frames(page: Page) -> None:
    """Load lazy frames, as is done on the live page."""
    await page.locator("iframe[loading=lazy i]").evaluate_all("all => all.forEach(e => e.loading = 'eager')")
    for frame in page.frames[1:]:
        with suppress(Error):
            await frame.wait_for_url(lambda url: url != "", timeout=_CLOSING_SECONDS * 1000)


def _has_closed_roots(url: str) -> bool:
    """Checks the file first, since `expose_closed_roots` is slow on a large page and few pages have any."""
    with suppress(OSError):
        path = Path(url2pathname(urlsplit(url).path))
        return url.startswith("file:") and b'shadowrootmode="closed"' in path.read_bytes().lower()
    return False
