"""What a reader sees of a page: its words and a picture. Live pages and copies are read in the same way."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from html import unescape
from importlib.resources import files
from typing import Any

from playwright.async_api import Error, Frame, Page

from kage_py import urls
from kage_py.render.scripts import KAGE
from kage_py.render.snapshot import PLAYER

_TALLEST_PICTURE = 8000
_LOADING_SECONDS = 8.0
_PLACE = """e => {
  const box = e.getBoundingClientRect();
  const isSeen = e.checkVisibility({opacityProperty: true, visibilityProperty: true});
  return isSeen && box.width > 2 && box.height > 2 ? [Math.round(box.top), Math.round(box.left)] : null;
}"""


@dataclass(frozen=True)
class Sight:
    passages: list[str]
    recycled: str  # text that passed through lists that keep only a few rows at a time
    picture: bytes  # PNG


@cache
def script(name: str) -> str:
    return (files(__package__) / "js" / f"{name}.js").read_text("utf-8")


async def take_sight(page: Page) -> Sight:
    frames = await _shown_frames(page.main_frame)
    with suppress(TimeoutError):
        loading = asyncio.gather(*(_call(frame, "prepare") for frame in frames), return_exceptions=True)
        await asyncio.wait_for(loading, _LOADING_SECONDS)
    await page.evaluate("scrollTo({top: 0, left: 0, behavior: 'instant'})")
    assert page.viewport_size
    picture = await page.screenshot(
        full_page=True,
        clip={"x": 0, "y": 0, "width": page.viewport_size["width"], "height": _TALLEST_PICTURE},
        animations="disabled",
    )
    passages, rows = await _call(page.main_frame, "read")
    for frame in frames[1:]:
        with suppress(Error):  # it may be removed at any moment
            if not await _is_player(frame):
                more, more_rows = await _call(frame, "read")
                passages, rows = passages + more, rows + more_rows
    return Sight(passages, unescape(re.sub("<[^>]*>", " ", rows)), picture)


async def take_last_sight(page: Page) -> Sight:
    """A picture taller than the window resets a tab's default fonts, so the tab must show no other page."""
    sight = await take_sight(page)
    await page.close()
    return sight


async def _is_player(frame: Frame) -> bool:
    """Its copy is a picture, which has no words."""
    if not urls.is_web(frame.url) or urls.origin(frame.url) == urls.origin(frame.page.url):
        return False
    if await frame.evaluate(f"{KAGE}?.wishes.verbatim"):
        return False
    return bool(PLAYER.match(frame.url) or await frame.evaluate(f"{KAGE}?.embeds.isPlayer()"))


async def _call(frame: Frame, function: str) -> Any:
    return await frame.evaluate(f"() => {{ const kage = {{}}; {script('sight')}; return kage.{function}() }}")


async def _shown_frames(frame: Frame) -> list[Frame]:
    """`frame` and those that show in it, in reading order, since the order in which they load varies."""
    placed: list[tuple[list[int], Frame]] = []
    for child in frame.child_frames:
        with suppress(Error):
            if child.url and (place := await (await child.frame_element()).evaluate(_PLACE)):
                placed.append((place, child))
    placed.sort(key=lambda item: item[0])
    return [frame, *[each for _, child in placed for each in await _shown_frames(child)]]
