"""The folder that a trawl saves into. It may be full of the user's own files, so nothing in it is ever replaced."""

import asyncio
import filecmp
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count, repeat
from pathlib import Path
from uuid import uuid4

from kage_py.mirror.names import folded, safe_name

_SUFFIX = re.compile(r"(?<=.)(\.tar)?\.[a-z\d]{1,10}\Z", re.IGNORECASE | re.ASCII)


class Target:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._given: set[str] = set()
        self._series: dict[str, Iterator[str]] = {}

    def reserve(self, name: str) -> str:
        """A safe name that no other file of this trawl has, even on a case-blind disk."""
        series = self._series.setdefault(name, _numbered(name))
        free = next(each for each in series if folded(each) not in self._given)
        self._given.add(folded(free))
        return free

    @contextmanager
    def partial(self) -> Iterator[Path]:
        """Where a file grows, out of sight. It gets its name only when it is whole."""
        path = self._folder / f".kage-{uuid4().hex}.part"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    async def keep(self, partial: Path, name: str, reserved: str) -> tuple[Path, bool]:
        """Where the file is, and whether it is new."""
        names = chain([reserved], map(self.reserve, repeat(name)))
        return await move_to_free_name(partial, (self._folder / each for each in names))


async def move_to_free_name(source: Path, candidates: Iterator[Path]) -> tuple[Path, bool]:
    """Move `source` to the first of the endless `candidates` that is free, and return that path and True.

    If an earlier candidate already holds the same bytes, move nothing, and return that one and False.
    """
    while True:
        path = next(candidates)
        try:
            path.touch(exist_ok=False)
            return source.replace(path), True
        except FileExistsError:
            with suppress(PermissionError):
                if path.is_file() and await asyncio.to_thread(filecmp.cmp, path, source, shallow=False):
                    return path, False


def _numbered(name: str) -> Iterator[str]:
    suffix = match[0] if (match := _SUFFIX.search(name)) else ""
    stem = re.sub("^-", "_", safe_name(name.removesuffix(suffix)))  # after `rm *`, a - would start an option
    yield stem + suffix
    yield from (f"{stem}-{number}{suffix}" for number in count(2))
