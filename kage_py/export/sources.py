"""What each file of a mirror is a copy of. It is kept on disk, where worker processes look links up."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from kage_py import urls
from kage_py.export.view import MirrorView
from kage_py.store.database import looking_up, write_lookup


class Target(NamedTuple):
    """A file of the mirror that a page links to or shows."""

    file: str
    anchor: str
    is_picture: bool


class Sources:
    def __init__(self, look_up: Callable[[str], str]) -> None:
        self._look_up = cache(look_up)

    def kind(self, file: str) -> str:
        """Empty for a file that the manifest does not list."""
        return self._look_up(file).partition(" ")[0]

    def url(self, target: Target) -> str:
        """Empty for a file that never had one."""
        if not urls.is_web(url := self._look_up(target.file).partition(" ")[2]):
            return ""
        return f"{url}#{target.anchor}" if target.anchor and "#" not in url else url


def write_sources(view: MirrorView, folder: Path) -> Path:
    pairs = ((entry["file"], f"{entry['kind']} {entry.get('url', '')}") for entry in view.manifest)
    write_lookup(path := folder / "sources", pairs)
    return path


@contextmanager
def reading_sources(path: Path) -> Iterator[Sources]:
    with looking_up(path) as look_up:
        yield Sources(look_up)
