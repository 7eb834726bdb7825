"""The list of all pages, folded by section. A section is a folder with several pages. The site's text is escaped."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from html import escape
from itertools import accumulate, zip_longest
from pathlib import Path

from kage_py.mirror.names import OWN_FOLDER, relative_url
from kage_py.mirror.search.terms import fold
from kage_py.mirror.search.titles import TitleShortener
from kage_py.quantities import count
from kage_py.store.database import Sorter, sorting

_MOST_UNFOLDED = 30  # pages in a mirror whose sections all start open
_PAGE_ENDING = re.compile(r"(?:(?:^|/)index)?\.html?$")
_SECTION_END = "</ul></details></li>\n"


def list_contents(titles: Sorter, shortener: TitleShortener, total: int, spool: Path) -> Iterator[str]:
    """The markup of the list. `titles` holds each page's file and title."""

    def pages() -> Iterator[tuple[str, str]]:
        return ((file.decode(), shortener.shorten(title)) for file, title in titles)

    sections = _Sections(total, Counter(folder for file, _ in pages() for folder in _folders(_path(file))))
    for file, title in pages():
        sections.note_own_page(file, title)
    with sorting(spool) as ordered:
        ordered.add((_sort_key(sections.around(page[0]), *page), json.dumps(page)) for page in pages())
        yield from _nested_list(sections, (json.loads(page) for _, page in ordered))


def _path(file: str) -> str:
    """Both guide.html and guide/index.html have the path "guide", and so are the own page of that folder."""
    return _PAGE_ENDING.sub("", file)


def _folders(path: str) -> list[str]:
    return list(accumulate(path.split("/")[:-1], "{}/{}".format))


class _Sections:
    def __init__(self, total: int, sizes: Counter[str]) -> None:
        self._total = total
        self._sizes = sizes
        self._titles: dict[str, str] = {}

    def note_own_page(self, file: str, title: str) -> None:
        if (path := _path(file)) in self._sizes:
            self._sizes[path] += 1
            self._titles[path] = title

    def around(self, file: str) -> list[str]:
        """A page's sections, outermost first. A folder that holds only another folder, or the whole site, is none."""
        folders = [folder for folder in _folders(_path(file) + "/") if self._sizes[folder] > 1]
        return [
            folder
            for folder, inner in zip_longest(folders, folders[1:], fillvalue="")
            if self._sizes[folder] not in (self._sizes[inner], self._total)
        ]

    def opening(self, folder: str, outer: str) -> str:
        name, size = folder.removeprefix(f"{outer}/") + "/", count(self._sizes[folder], "page")
        title = self._titles.get(folder)
        note = f"<bdi>{escape(name)}</bdi> · {size}" if title else size
        state = " open" if self._total <= _MOST_UNFOLDED else ""
        return f"<li><details{state}><summary><bdi>{escape(title or name)}</bdi> <small>{note}</small></summary><ul>\n"


def _natural(text: str) -> str:
    """Sorts "Part 2" before "Part 10", whatever the case and accents."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), fold(text))


def _sort_key(sections: list[str], file: str, title: str) -> bytes:
    """In each section its own page comes first, then the inner sections by name, then the other pages by title."""
    is_own_page = _path(file) == (sections[-1] if sections else "")
    parts = [f"1{_natural(folder)}\0{folder}" for folder in sections]
    parts += ["0" if is_own_page else f"2{_natural(title)}", _natural(file)]
    return "\0".join(parts).encode()


def _nested_list(sections: _Sections, pages: Iterator[list[str]]) -> Iterator[str]:
    yield "<ul>\n"
    opened: list[str] = []
    for file, title in pages:
        around = sections.around(file)
        while opened != around[: len(opened)]:
            opened.pop()
            yield _SECTION_END
        for folder in around[len(opened) :]:
            yield sections.opening(folder, opened[-1] if opened else "")
            opened.append(folder)
        name = _path(file).removeprefix(opened[-1] if opened else "").removeprefix("/")
        href = escape(relative_url(OWN_FOLDER, file))
        yield f'<li><a href="{href}" dir="auto">{escape(title)}</a> <small dir="auto">{escape(name)}</small></li>\n'
    yield _SECTION_END * len(opened) + "</ul>\n"
