"""Records what the controls of a page do, after its snapshot is safely taken. js/interact/ does the pressing."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any

from playwright.async_api import Error, Page

from kage_py.options import Options
from kage_py.records import Snapshot
from kage_py.render.behaviours import LivePage
from kage_py.render.memo import Misled
from kage_py.render.network import PageNetwork
from kage_py.render.scripts import call, reason_from_page
from kage_py.render.snapshot import name_generated_assets

_TIMEOUT_FACTOR = 2  # the controls of a page get this many times --render-timeout
_WORKING_SHARE = 0.9  # the rest is for finishing the current control
_NODE_ID = re.compile(r' data-kage-node="~(\d+)~"')  # written by js/interact/model.js
_HEAD = re.compile(r"<head\b[^>]*>")
_PATCHED = ("href", "style")  # these follow the id in a tag, and of two attributes with one name the first counts

Narrow = Callable[[], Awaitable[None]]  # gives the window the width of a phone


@dataclass
class _Recording:
    controls: str = ""  # as JSON
    markup: str = ""  # templates of what the controls show
    used_nodes: set[int] = field(default_factory=set)
    patches: dict[str, dict[str, str]] = field(default_factory=dict)  # attributes to replace, by node
    made: list[dict[str, str]] = field(default_factory=list)
    warnings: list[tuple[str, str]] = field(default_factory=list)

    def add(self, report: dict[str, Any]) -> None:
        self.controls, self.used_nodes, self.patches = report["recording"], set(report["used"]), report["patches"]
        self.markup += report["markup"]
        self.made += report["made"]
        self.warnings = [(reason_from_page(each), str(report["details"].get(each, ""))) for each in report["warnings"]]


async def record_controls(
    snapshot: Snapshot, page: Page, network: PageNetwork, options: Options, narrow: Narrow
) -> Snapshot:
    """`snapshot` with the recording in it. Whatever goes wrong, the page and the controls so far are kept."""
    if not _NODE_ID.search(snapshot.html):
        return snapshot
    seconds = options.render_timeout * _TIMEOUT_FACTOR
    recording, warnings = _Recording(), list(snapshot.warnings)
    try:
        async with asyncio.timeout(seconds):
            await _record(LivePage(page, network, options, seconds), narrow, recording)
    except (Error, TimeoutError) as error:
        warnings.append(("not all its controls could be recorded", str(error).partition("\n")[0] or "out of time"))
    warnings += [each for each in recording.warnings if each not in warnings]
    return _with_recording(replace(snapshot, warnings=warnings), recording)


async def _record(live: LivePage, narrow: Narrow, recording: _Recording) -> None:
    """Let the page's side work, and do what it asks between two steps."""
    monitor, gate = live.network.monitor, live.network.start_pressing()
    for frame in live.page.frames[1:]:
        with suppress(Error):  # a frame may be removed at any moment
            await (call(frame, "silence") if frame.url else asyncio.sleep(0))
    milliseconds = live.seconds_left * 1000 * _WORKING_SHARE
    while True:
        request_count = monitor.request_count
        answer = await call(live.page.main_frame, "interact", milliseconds, gate.held_count, request_count)
        if answer["unchecked"] and not monitor.is_quiet_since(request_count):
            raise Misled  # one of the presses that did not wait for us has made a request
        if answer["report"]:
            recording.add(answer["report"])
        match answer["request"]:
            case "allow reads":
                if not monitor.is_quiet_since(request_count):
                    await live.settle()  # or a picture that an earlier press asked for would be let through
                gate.may_read = True
            case "forbid reads":
                gate.may_read = False
            case "check" if monitor.is_quiet_since(request_count):
                pass
            case "check" | "wait":
                await live.settle()
            case "refuse":
                await gate.refuse_held()
                await live.settle()
                gate.abandon_held()
            case "narrow":
                await narrow()
            case _:
                return


def _with_recording(snapshot: Snapshot, recording: _Recording) -> Snapshot:
    """Put the recording in the head, and keep the ids of only those nodes that it refers to."""
    html, head = snapshot.html, _HEAD.search(snapshot.html)
    used = recording.used_nodes if recording.controls else set()

    def finish(node: re.Match[str]) -> str:
        patches = recording.patches.get(node[1], {})
        patched = "".join(f' {name}="{escape(str(patches[name]))}"' for name in _PATCHED if name in patches)
        return (node[0].replace("~", "") if int(node[1]) in used else "") + patched

    if not (head and used):
        return replace(snapshot, html=_NODE_ID.sub(finish if recording.patches else "", html))
    templates, made = name_generated_assets(recording.markup, recording.made)
    holder = f'<template data-kage-controls="{escape(recording.controls)}"></template>'
    html = _NODE_ID.sub(finish, html[: head.end()] + holder + templates + html[head.end() :])
    return replace(snapshot, html=html, made=snapshot.made | made, has_controls=True)
