"""One run of `verify`: check every file, compare the pages, write the report."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from kage_py.concurrency import for_each
from kage_py.errors import StoreError, UsageError
from kage_py.mirror.manifest import ManifestEntry, read_manifest
from kage_py.records import Kind
from kage_py.store.store import STATE_FOLDER
from kage_py.tools.verify.disk import DiskVerifier
from kage_py.tools.verify.pixels import Thumbnails
from kage_py.tools.verify.report import HtmlReport
from kage_py.tools.verify.results import Check, Verdict, Verification

if TYPE_CHECKING:
    from kage_py.tools.verify.pages import PageVerifier


@dataclass(frozen=True)
class VerifyOptions:
    mirror: Path
    sample: int | None
    offline: bool
    report: Path | None
    options: dict[str, object]
    progress: Callable[[Check], None]


async def verify_mirror(orders: VerifyOptions) -> Verification:
    try:
        with TemporaryDirectory(prefix="kage-verify-") as scratch:
            return await _VerifyRun(orders, Path(scratch)).go()
    except OSError as error:
        raise StoreError(f"{error.filename or orders.mirror}: {error.strerror or error}") from error


def _report_path(mirror: Path, given: Path | None) -> Path:
    """Checked now, so that a long run does not end with nowhere to write."""
    path = given.expanduser().resolve() if given else mirror.with_name(f"{mirror.name}-verify.html")
    if path.is_relative_to(mirror) or path.is_relative_to(mirror.parent / STATE_FOLDER):
        raise UsageError(f"--report: {path} is inside the mirror or its state, which verify never changes")
    nearest = next(each for each in (path, *path.parents) if each.exists())
    if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
        raise UsageError(f"cannot write the report to {path}; name another file with --report")
    return path


class _VerifyRun:
    def __init__(self, orders: VerifyOptions, scratch: Path) -> None:
        self._began = time.monotonic()
        self._orders = orders
        self._scratch = scratch
        self._mirror = orders.mirror.resolve()
        self._listing = read_manifest(self._mirror)
        self._path = _report_path(self._mirror, orders.report)
        self._sample = self._listing.sample(orders.sample) if orders.sample else None
        self._disk = DiskVerifier(
            self._mirror,
            may_hold_script=bool(self._listing.crawl.get("interact")),
            follows_links=self._listing.links_stay_inside,
        )
        self._report = HtmlReport(scratch)
        self._tally: Counter[str] = Counter()

    async def go(self) -> Verification:
        if self._orders.offline:
            await for_each(partial(self._check, None), self._listing, 1)
        else:
            await self._work_with_browsers()
        tally = self._tally
        result = Verification(
            mirror=self._mirror,
            report=self._path,
            offline=self._orders.offline,
            files=tally["files"],
            pages=tally["pages"],
            compared=tally["compared"],
            short=tally[Verdict.SHORT],
            uncompared=tally[Verdict.UNCOMPARED],
            worst=tuple(check for check in self._report.worst if check.verdict is not Verdict.PASSED),
            seconds=time.monotonic() - self._began,
        )
        self._report.write(result)
        return result

    async def _work_with_browsers(self) -> None:
        from kage_py.tools.verify.pages import open_page_verifier  # Playwright is slow to import

        orders = self._orders
        async with open_page_verifier(self._disk, self._listing, orders.options, self._scratch) as examiner:
            await for_each(partial(self._check, examiner), self._listing, examiner.workers)

    async def _check(self, examiner: "PageVerifier | None", entry: ManifestEntry) -> None:
        check = await asyncio.to_thread(self._disk.check, entry)
        is_page = entry["kind"] == Kind.PAGE
        is_chosen = is_page and (not examiner or self._sample is None or check.file in self._sample)
        pictures: Thumbnails | None = await examiner.examine(check) if examiner and is_chosen else None
        self._tally.update(
            {"files": 1, "pages": int(is_page), "compared": int(bool(check.comparison)), check.verdict: 1}
        )
        if is_chosen or check.faults:
            self._report.add(check, pictures)
            self._orders.progress(check)
