"""Records what the controls of a page do, once the page itself is safely copied."""

import asyncio
import re
import time
from dataclasses import dataclass, field
from html import escape
from typing import Any

from playwright.async_api import Error, Page

from kage_py.options import Options
from kage_py.records import Snapshot
from kage_py.render.reader import Reader
from kage_py.render.scripts import call, reason_from_page
from kage_py.render.snapshot import SnapshotReader
from kage_py.render.traffic import Traffic

_TIMEOUTS = 2  # how many times --render-timeout the controls of a page get
_WORKING_SHARE = 0.9  # the rest is for finishing the control in hand
_MARK = re.compile(r' data-kage-node="~(\d+)~"')
_HEAD = re.compile(r"<head\b[^>]*>")


@dataclass
class _Recording:
    controls: str = ""  # as JSON
    markup: str = ""
    used: set[int] = field(default_factory=set)
    made: list[dict[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    is_done: bool = False

    def add(self, report: dict[str, Any]) -> None:
        self.controls, self.used = report["recording"], set(report["used"])
        self.markup += report["markup"]
        self.made += report["made"]
        self.warnings, self.is_done = report["warnings"], report["isDone"]


async def record_controls(page: Page, traffic: Traffic, options: Options, capture: Snapshot) -> None:
    """Add the recording to `capture`. Whatever goes wrong, the page and the controls so far are kept."""
    if not _MARK.search(capture.html):
        return
    traffic.is_read_only = True
    seconds = options.render_timeout * _TIMEOUTS
    reader = Reader(page, traffic, options, time.monotonic() + seconds)
    recording = _Recording()
    try:
        async with asyncio.timeout(seconds):
            while not recording.is_done:
                recording.add(await call(page.main_frame, "interact", seconds * 1000 * _WORKING_SHARE))
                if not recording.is_done:
                    await reader.settle()
    except (Error, TimeoutError) as error:
        capture.warnings.append(("--interact could not finish", str(error).partition("\n")[0] or "out of time"))
    known = {reason for reason, _ in capture.warnings}
    capture.warnings += [(each, "") for each in map(reason_from_page, recording.warnings) if each not in known]
    _embed(recording, capture)


def _embed(recording: _Recording, capture: Snapshot) -> None:
    html, head = capture.html, _HEAD.search(capture.html)
    used = recording.used if head and recording.controls else set()
    if head and used:
        parts = SnapshotReader(capture.made).named(recording.markup, recording.made)
        holder = f'<template data-kage-controls="{escape(recording.controls)}"></template>'
        html = html[: head.end()] + holder + parts + html[head.end() :]
        capture.has_controls = True
    capture.html = _MARK.sub(lambda mark: mark[0].replace("~", "") if int(mark[1]) in used else "", html)
