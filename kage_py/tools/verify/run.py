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
    given: dict[str, object]  # the options of `clone` that say how to reach the live site, not yet parsed
    progress: Callable[[Check], None]


async def verify_mirror(options: VerifyOptions) -> Verification:
    try:
        with TemporaryDirectory(prefix="kage-verify-") as scratch:
            return await _VerifyRun(options, Path(scratch)).go()
    except OSError as error:
        raise StoreError(f"{error.filename or options.mirror}: {error.strerror or error}") from error


def _report_path(mirror: Path, given: Path | None) -> Path:
    """Where the report goes. It is checked first, so that a long run does not end with nowhere to write."""
    path = given.expanduser().resolve() if given else mirror.with_name(f"{mirror.name}-verify.html")
    if path.is_relative_to(mirror) or path.is_relative_to(mirror.parent / STATE_FOLDER):
        raise UsageError(f"--report: {path} is inside the mirror or its state, which verify never changes")
    nearest = next(each for each in (path, *path.parents) if each.exists())
    if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
        raise UsageError(f"cannot write the report to {path}; name another file with --report")
    return path


class _VerifyRun:
    def __init__(self, options: VerifyOptions, scratch: Path) -> None:
        self._started = time.monotonic()
        self._options = options
        self._scratch = scratch
        self._mirror = options.mirror.resolve()
        self._manifest = read_manifest(self._mirror)
        self._path = _report_path(self._mirror, options.report)
        self._sample = self._manifest.sample(options.sample) if options.sample else None
        self._disk = DiskVerifier(
            self._mirror,
            may_hold_script=bool(self._manifest.crawl.get("interact")),
            follows_links=self._manifest.links_stay_inside,
        )
        self._report = HtmlReport(scratch)
        self._counts: Counter[str] = Counter()

    async def go(self) -> Verification:
        if self._options.offline:
            await for_each(partial(self._check, None), self._manifest, 1)
        else:
            await self._check_with_browsers()
        counts = self._counts
        result = Verification(
            mirror=self._mirror,
            report=self._path,
            offline=self._options.offline,
            files=counts["files"],
            pages=counts["pages"],
            compared=counts["compared"],
            short=counts[Verdict.SHORT],
            uncompared=counts[Verdict.UNCOMPARED],
            worst=tuple(check for check in self._report.worst if check.verdict is not Verdict.PASSED),
            seconds=time.monotonic() - self._started,
        )
        self._report.write(result)
        return result

    async def _check_with_browsers(self) -> None:
        from kage_py.tools.verify.pages import open_page_verifier  # Playwright is slow to import

        options = self._options
        async with open_page_verifier(self._disk, self._manifest, options.given, self._scratch) as verifier:
            await for_each(partial(self._check, verifier), self._manifest, verifier.workers)

    async def _check(self, verifier: "PageVerifier | None", entry: ManifestEntry) -> None:
        check = await asyncio.to_thread(self._disk.check, entry)
        is_page = entry["kind"] == Kind.PAGE
        is_chosen = is_page and (not verifier or self._sample is None or check.file in self._sample)
        thumbnails = await verifier.verify(check) if verifier and is_chosen else None
        self._counts.update(
            {"files": 1, "pages": int(is_page), "compared": int(bool(check.comparison)), check.verdict: 1}
        )
        if is_chosen or check.faults:
            self._report.add(check, thumbnails)
            self._options.progress(check)
