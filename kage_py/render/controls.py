"""--interact: records what the tabs, accordions and menus of a page do, after its snapshot is safely taken."""

import asyncio
import re
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any

from playwright.async_api import Error, Page

from kage_py.options import Options
from kage_py.records import Snapshot
from kage_py.render.behaviours import LivePage
from kage_py.render.network import PageNetwork
from kage_py.render.scripts import call, reason_from_page
from kage_py.render.snapshot import name_generated_assets

_TIMEOUT_FACTOR = 2  # the controls of a page get this many times --render-timeout
_WORKING_SHARE = 0.9  # the rest is for finishing the current control
_NODE_ID = re.compile(r' data-kage-node="~(\d+)~"')  # written by js/interact/model.js
_HEAD = re.compile(r"<head\b[^>]*>")


@dataclass
class _Recording:
    controls: str = ""  # as JSON
    markup: str = ""  # templates of what the controls show
    used_nodes: set[int] = field(default_factory=set)
    made: list[dict[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    is_done: bool = False

    def add(self, report: dict[str, Any]) -> None:
        self.controls, self.used_nodes = report["recording"], set(report["used"])
        self.markup += report["markup"]
        self.made += report["made"]
        self.warnings, self.is_done = report["warnings"], report["isDone"]


async def record_controls(snapshot: Snapshot, page: Page, network: PageNetwork, options: Options) -> Snapshot:
    """`snapshot` with the recording in it. Whatever goes wrong, the page and the controls so far are kept."""
    if not _NODE_ID.search(snapshot.html):
        return snapshot
    network.is_read_only = True
    seconds = options.render_timeout * _TIMEOUT_FACTOR
    live = LivePage(page, network, options, seconds)
    recording, warnings = _Recording(), list(snapshot.warnings)
    try:
        async with asyncio.timeout(seconds):
            while not recording.is_done:
                recording.add(await call(page.main_frame, "interact", seconds * 1000 * _WORKING_SHARE))
                if not recording.is_done:
                    await live.settle()
    except (Error, TimeoutError) as error:
        warnings.append(("--interact could not finish", str(error).partition("\n")[0] or "out of time"))
    known = {reason for reason, _ in warnings}
    warnings += [(reason, "") for reason in map(reason_from_page, recording.warnings) if reason not in known]
    return _with_recording(replace(snapshot, warnings=warnings), recording)


def _with_recording(snapshot: Snapshot, recording: _Recording) -> Snapshot:
    """Put the recording in the head, and keep the ids of only those nodes that it refers to."""
    html, head = snapshot.html, _HEAD.search(snapshot.html)
    if not (head and recording.controls and recording.used_nodes):
        return replace(snapshot, html=_NODE_ID.sub("", html))
    templates, made = name_generated_assets(recording.markup, recording.made)
    holder = f'<template data-kage-controls="{escape(recording.controls)}"></template>'
    html = html[: head.end()] + holder + templates + html[head.end() :]
    html = _NODE_ID.sub(lambda node: node[0].replace("~", "") if int(node[1]) in recording.used_nodes else "", html)
    return replace(snapshot, html=html, made=snapshot.made | made, has_controls=True)
