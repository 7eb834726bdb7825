"""--get-files: clones only the given URLs into a temporary folder, then moves their files into --out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory

from kage_py.errors import UsageError
from kage_py.mirror.build import run_for_file
from kage_py.mirror.manifest import MANIFEST, SUPPORT, Manifest
from kage_py.options import Options
from kage_py.records import Progress, Result
from kage_py.run import Run
from kage_py.store.store import cannot_write
from kage_py.tools.trawl.run import move_to_free_name


class GetFiles:
    """Used like `Run`. It never replaces a file that is already in --out."""

    def __init__(self, addresses: Sequence[str], options: Options, progress: Callable[[Progress], None]) -> None:
        self.result: Result | None = None
        self._addresses = addresses
        self._options = options
        self._progress = progress
        self._out = options.out.absolute()

    async def go(self) -> Result:
        if self._out.exists() and not self._out.is_dir():
            raise UsageError(f"--out: {self._options.out} is not a folder")
        fixed = replace(self._options, in_place=True, no_follow=True, no_index=True, each_file=None)
        try:
            self._out.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".kage-", dir=self._out) as temporary:
                options = replace(fixed, out=Path(temporary), structure=fixed.structure or "%N")
                self.result = await self._deliver(await Run(self._addresses, options, self._progress).go())
        except OSError as error:
            raise cannot_write(error, self._out) from error
        return self.result

    async def _deliver(self, result: Result) -> Result:
        files = [entry["file"] for entry in Manifest(result.mirror / MANIFEST) if entry["kind"] != SUPPORT]
        moved = {result.mirror / file: await _move(result.mirror / file, self._out / file) for file in files}
        command = self._options.each_file
        warnings = [each for path in moved.values() for each in run_for_file(command, path)] if command else []
        return replace(
            result,
            mirror=self._out,
            index=moved.get(result.index or self._out),
            report=self._options.report,
            warnings=(*result.warnings, *warnings),
            remaining=0,
        )


async def _move(source: Path, wanted: Path) -> Path:
    wanted.parent.mkdir(parents=True, exist_ok=True)
    numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in count(2))
    path, _ = await move_to_free_name(source, chain([wanted], numbered))
    return path
