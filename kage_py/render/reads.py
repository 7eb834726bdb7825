"""Asks the frames of a finished page what they have read. js/runtime/reads.js keeps the record."""

import asyncio
from dataclasses import replace

from playwright.async_api import Error, Page

from kage_py.records import Snapshot
from kage_py.records.crawl import PageReads
from kage_py.render.memo import Misled
from kage_py.render.scripts import call

_ANSWER_SECONDS = 3.0


async def with_reads(snapshot: Snapshot, page: Page) -> Snapshot:
    """Call after the last thing that is done to the page. If a frame does not tell, the reads stay unknown."""
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            answers = await asyncio.gather(*(call(frame, "reads") for frame in page.frames if frame.url))
    except (Error, TimeoutError):
        return snapshot
    if not (answers and answers[0]):
        return snapshot
    if answers[0]["isMisled"]:
        raise Misled
    snapshot = replace(snapshot, notes={str(key): str(value) for key, value in answers[0]["notes"]})
    frames = list(filter(None, answers))
    if any(frame["isOpaque"] for frame in frames):
        return snapshot

    def union(name: str) -> frozenset[str]:
        return frozenset(str(each) for frame in frames for each in frame[name])

    reads = PageReads(
        documents=frozenset(str(frame["url"]) for frame in frames),
        resources=union("resources"),
        headers=union("headers"),
        clock_sites=union("clockSites"),
        steady_warnings=union("steadyWarnings"),
        conversations=union("conversations"),
        uses_calendar=any(frame["usesCalendar"] for frame in frames),
        uses_year=any(frame["usesYear"] for frame in frames),
    )
    return replace(snapshot, reads=reads)
