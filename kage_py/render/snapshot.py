"""Reads a settled page, frame by frame, into a Snapshot."""

import codecs
import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from html import escape
from typing import Any

import webencodings
from playwright.async_api import CDPSession, ElementHandle, Error, Frame, Page

from kage_py import urls
from kage_py.errors import Failed
from kage_py.records import GeneratedAsset, Snapshot
from kage_py.records.crawl import ScriptError, with_origins
from kage_py.records.http import OPAQUE
from kage_py.render.scripts import KAGE, call, reason_from_page
from kage_py.render.stable_ids import with_stable_ids

_FRAME_DEPTH = 8
_SCREENSHOT_MS = 5000
_MOST_SCREENSHOTS = 20
_TOKEN = re.compile(r"kage:~(\d+)~")
PLAYER = re.compile(
    r"https?://([\w-]+\.)*(youtube(-nocookie)?\.com/embed|player\.vimeo\.com|dailymotion\.com/(embed|player)|player\.twitch\.tv"
    r"|open\.spotify\.com/embed|w\.soundcloud\.com|fast\.wistia\.(net|com)|loom\.com/embed|player\.bilibili\.com)"
    r"(?![\w-]|\.(?!html))"
)
_IS_SANDBOXED = "e => e.hasAttribute('sandbox') && !e.sandbox?.contains('allow-same-origin')"


async def take_snapshot(page: Page) -> Snapshot:
    return await _SnapshotBuilder().take(page.main_frame)


class _SnapshotBuilder:
    def __init__(self) -> None:
        self._made: dict[str, GeneratedAsset] = {}
        self._warnings: list[tuple[str, str]] = []
        self._errors: list[ScriptError] = []

    async def take(self, main: Frame) -> Snapshot:
        document = await self._read(main, ())
        if not document or document["isLoading"]:
            raise Failed("the page did not finish loading")
        encoding = webencodings.lookup(document["encoding"]) or webencodings.UTF8
        name = codecs.lookup(encoding.codec_info.name).name if encoding.name != "x-user-defined" else "utf-8"
        return Snapshot(
            document["text"],
            document["base"],
            name,
            self._made,
            self._warnings,
            unopened=list(map(str, document["unopened"])),
            unparsed=list(map(str, document["unparsed"])),
            errors=self._errors,
        )

    async def _read(self, frame: Frame, origins: tuple[str, ...]) -> dict[str, Any] | None:
        """Serialise a frame, its children first. `origins` are those of the frames from below the page to this one."""
        # A frame without a URL, such as one that names a file:, has no document and would never answer.
        for child in [each for each in frame.child_frames if each.url and len(origins) < _FRAME_DEPTH]:
            with suppress(Error):  # it may be removed at any moment; its src is then saved like any asset
                await self._save_frame(child, origins)
        document: dict[str, Any] | None = await call(frame, "serialise")
        if document and document["unreadable"]:
            await self._photograph_unreadable(frame, document["unreadable"])
            document = await call(frame, "serialise")
        if document:
            document["text"], made = name_generated_assets(document["text"], document["made"])
            self._made |= made
            self._errors += [
                ScriptError(str(text), str(at)) for text, at in document["errors"] if not is_cross_origin(frame)
            ]
            self._warnings += [
                (reason_from_page(each), str(document["details"].get(each, ""))) for each in document["warnings"]
            ]
        return document

    async def _save_frame(self, frame: Frame, above: tuple[str, ...]) -> None:
        """Keep a child frame as a generated asset, and tell its parent the name to write in its place."""
        element = await frame.frame_element()
        origins = (*above, OPAQUE if await element.evaluate(_IS_SANDBOXED) else _origin(frame))
        is_foreign = is_cross_origin(frame)
        name: str | None = None
        if is_foreign and await element.evaluate(f"e => {KAGE}.embeds.leaveOut(e)"):
            name = ""
        elif document := await self._read(frame, origins):
            is_player = PLAYER.match(frame.url) or (is_foreign and document["isPlayer"])
            is_player = is_player and await element.evaluate(f"e => {KAGE}.embeds.photograph(e)")
            picture = await self._photograph(element) if is_player else None
            markup = _picture_link(picture, frame.url) if picture else await with_stable_ids(document["text"], frame)
            name = self._keep(
                GeneratedAsset(document["mime"], markup.encode(), with_origins(_stable_base(document["base"]), origins))
            )
        if name is not None:
            await element.evaluate(f"(e, name) => {KAGE}.setFrame(e, name)", name)
        await element.dispose()

    async def _photograph_unreadable(self, frame: Frame, count: int) -> None:
        """Take screenshots of canvases and videos whose pixels no script may read."""
        if count > _MOST_SCREENSHOTS:
            self._warnings.append((f"only {_MOST_SCREENSHOTS} of its canvases and videos were photographed", ""))
        for index in range(min(count, _MOST_SCREENSHOTS)):
            handle = await frame.evaluate_handle(f"{KAGE}.pixels.unreadable[{index}]")
            if (element := handle.as_element()) and (picture := await self._photograph(element)):
                await element.evaluate(f"(e, name) => {KAGE}.pixels.setStill(e, name)", picture)

    async def _photograph(self, element: ElementHandle) -> str | None:
        try:
            return self._keep(
                GeneratedAsset("image/png", await element.screenshot(timeout=_SCREENSHOT_MS, caret="initial"))
            )
        except Error:
            return None

    def _keep(self, made: GeneratedAsset) -> str:
        self._made[name := made.name] = made
        return name


def name_generated_assets(text: str, resources: list[dict[str, str]]) -> tuple[str, dict[str, GeneratedAsset]]:
    """Replace the tokens of `kage.make` in `text` by names made from content. Also returns those assets, by name."""
    names: dict[int, str] = {}
    made: dict[str, GeneratedAsset] = {}

    def name(token: re.Match[str]) -> str:
        index = int(token[1])
        if index not in names and index < len(resources):
            names[index], resource = "", resources[index]  # so that a resource that refers to itself ends
            data = b64decode(resource["data"]) if "data" in resource else _TOKEN.sub(name, resource["text"]).encode()
            asset = GeneratedAsset(resource["mime"], data, _stable_base(resource.get("base") or ""))
            names[index] = asset.name
            made[names[index]] = asset
        return names.get(index, token[0])

    return _TOKEN.sub(name, text), made


def _stable_base(base: str) -> str:
    """A blob's URL is new on each run, and no reference resolves against it."""
    return "blob:" if base.startswith("blob:") else base


def is_cross_origin(frame: Frame) -> bool:
    return urls.is_web(frame.url) and urls.origin(frame.url) != urls.origin(frame.page.url)


def _origin(frame: Frame) -> str:
    if frame.url.startswith("about:") and frame.parent_frame:
        return _origin(frame.parent_frame)
    return urls.origin(url) if urls.is_web(url := frame.url.removeprefix("blob:")) else OPAQUE


def _picture_link(picture: str, url: str) -> str:
    style = "display:block;width:100%;height:100vh;object-fit:cover"
    image = f'<img src="{picture}" alt="Play on the live site" style="{style}">'
    return f'<!DOCTYPE html><body style="margin:0"><a href="{escape(url)}" target="_top">{image}</a>'


async def expose_closed_roots(session: CDPSession) -> None:
    """Show our scripts the closed shadow roots that the parser made, which only the inspector can reach."""
    tree = await session.send("DOM.getDocument", {"depth": -1, "pierce": True})
    for node in _closed_roots(tree["root"]):
        found = await session.send("DOM.resolveNode", {"backendNodeId": node})
        add = f"function () {{ {KAGE}?.addRoot(this) }}"
        await session.send(
            "Runtime.callFunctionOn", {"objectId": found["object"]["objectId"], "functionDeclaration": add}
        )
    await session.send("DOM.disable")


def _closed_roots(root: dict[str, Any]) -> Iterator[int]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.get("shadowRootType") == "closed":
            yield node["backendNodeId"]
        waiting += [*node.get("children", ()), *node.get("shadowRoots", ())]
        if "contentDocument" in node:
            waiting.append(node["contentDocument"])
