"""One run of `verify`: check every file, compare the pages, write the report."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Callable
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
from kage_py.tools.verify.report import Check, HtmlReport, Verdict, Verification

if TYPE_CHECKING:
    from kage_py.tools.verify.pages import PageVerifier


async def verify_mirror(
    folder: Path,
    sample: int | None,
    offline: bool,
    report_file: Path | None,
    given: dict[str, object],
    progress: Callable[[Check], None],
) -> Verification:
    """`given` are the options of `clone` that say how to reach the live site, not yet parsed."""
    try:
        with TemporaryDirectory(prefix="kage-verify-") as scratch:
            run = _VerifyRun(folder.resolve(), sample, report_file, progress, Path(scratch))
            return await run.go(offline, given)
    except OSError as error:
        raise StoreError(f"{error.filename or folder}: {error.strerror or error}") from error


def _report_path(mirror: Path, given: Path | None) -> Path:
    """Where the report goes. It is checked first, so that a long run does not end with nowhere to write."""
    folder = mirror.parent if os.access(mirror.parent, os.W_OK) else Path.cwd()
    path = given.expanduser().resolve() if given else folder / f"{mirror.name}-verify.html"
    if path.is_relative_to(mirror) or path.is_relative_to(mirror.parent / STATE_FOLDER):
        raise UsageError(f"--report: {path} is inside the mirror or its state, which verify never changes")
    nearest = next(each for each in (path, *path.parents) if each.exists())
    if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
        raise UsageError(f"cannot write the report to {path}; name another file with --report")
    return path


class _VerifyRun:
    def __init__(
        self,
        mirror: Path,
        sample: int | None,
        report_file: Path | None,
        progress: Callable[[Check], None],
        scratch: Path,
    ) -> None:
        self._started = time.monotonic()
        self._progress = progress
        self._scratch = scratch
        self._manifest = read_manifest(mirror)
        self._path = _report_path(mirror, report_file)
        self._sample = self._manifest.sample(sample) if sample else None
        self._disk = DiskVerifier(mirror, self._manifest)
        self._report = HtmlReport(scratch)
        self._counts: Counter[str] = Counter()

    async def go(self, offline: bool, given: dict[str, object]) -> Verification:
        if offline:
            await for_each(partial(self._check, None), self._manifest, 1)
        else:
            from kage_py.tools.verify.pages import open_page_verifier  # Playwright is slow to import

            async with open_page_verifier(self._disk, self._manifest, given, self._scratch) as verifier:
                await for_each(partial(self._check, verifier), self._manifest, verifier.workers)
        counts = self._counts
        result = Verification(
            mirror=self._disk.mirror,
            report=self._path,
            offline=offline,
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

    async def _check(self, verifier: "PageVerifier | None", entry: ManifestEntry) -> None:
        check = await asyncio.to_thread(self._disk.check, entry)
        is_page = entry["kind"] == Kind.PAGE
        is_chosen = is_page and (not verifier or self._sample is None or check.file in self._sample)
        thumbnails = await verifier.verify(check) if verifier and is_chosen else []
        self._counts.update(
            {"files": 1, "pages": int(is_page), "compared": int(bool(check.comparison)), check.verdict: 1}
        )
        if is_chosen or check.faults:
            self._report.add(check, thumbnails)
            self._progress(check)
