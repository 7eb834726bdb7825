"""A folder with a Markdown file for each page, the pictures that those show, and an llms.txt that lists them."""

import json
import posixpath
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from kage_py.concurrency import ProcessPool, in_batches
from kage_py.export.markdown_syntax import escaped, link_target
from kage_py.export.sources import Sources, Target, reading_sources, write_sources
from kage_py.export.view import MirrorView
from kage_py.mirror.manifest import ManifestEntry, path_of
from kage_py.mirror.names import relative_url
from kage_py.records import Kind
from kage_py.store.database import sorting

_INDEX = "llms.txt"
_LONGEST_NOTE = 200


class _WrittenPage(NamedTuple):
    file: str
    title: str
    description: str
    pictures: set[str]


def write(view: MirrorView, path: Path) -> int:
    path.mkdir()
    writer = _PageWriter(view.folder, path, write_sources(view, path.parent), frozenset(_awkward_names(view)))
    home = writer.name(view.home["file"])
    sizes = Counter(entry["file"].partition("/")[0] for entry in view.pages())
    with closing(ProcessPool()) as pool, sorting(path.parent) as items:
        for batch in in_batches(pool, writer.write_batch, view.pages(), size=8):
            for picture in {each for page in batch for each in page.pictures if not (path / each).exists()}:
                (path / picture).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path_of(view.folder, picture), path / picture)
            items.add((_place(page.file, home, sizes), _item(page, view.description)) for page in batch)
        with (path / _INDEX).open("w", encoding="utf-8", newline="\n") as index:
            index.writelines(_index(view, items))
    return view.page_count


def _awkward_names(view: MirrorView) -> Iterator[str]:
    """The mirror's folders that are named like a Markdown file, in lower case."""
    for entry in view.manifest:
        if ".md" in (file := entry["file"].lower()):
            yield from (str(each) for each in PurePosixPath(file).parents if each.suffix == ".md")


@dataclass(frozen=True)
class _PageWriter:
    """Runs in worker processes."""

    mirror: Path
    folder: Path
    sources: Path
    taken: Set[str]

    def name(self, file: str) -> str:
        """docs/intro.html becomes docs/intro.md, or docs/intro.html.md where a folder has that name."""
        name = file.removesuffix(".html") + ".md"
        name = f"{file}.md" if name.lower() in self.taken else name
        return f"_{name}" if name.lower().startswith(f"{_INDEX}/") else name

    def write_batch(self, entries: list[ManifestEntry]) -> list[_WrittenPage]:
        with reading_sources(self.sources) as sources:
            return [self._write(entry, sources) for entry in entries]

    def _write(self, entry: ManifestEntry, sources: Sources) -> _WrittenPage:
        from kage_py.export.markdown import convert_page  # needs the `text` extra

        name, pictures = self.name(entry["file"]), set[str]()
        page = convert_page(self.mirror, entry, partial(self._locate, sources, name, pictures))
        title, url = (json.dumps(each, ensure_ascii=False) for each in (page.title, entry["url"]))  # JSON is YAML too
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"---\ntitle: {title}\nurl: {url}\n---\n\n{page.markdown}\n", "utf-8", newline="\n")
        return _WrittenPage(name, page.title, page.description, pictures)

    def _locate(self, sources: Sources, name: str, pictures: set[str], target: Target) -> str:
        """Downloads are not copied, so links to them lead to the site."""
        kind, folder = sources.kind(target.file), posixpath.dirname(name)
        if kind == Kind.PAGE:
            other, anchor = self.name(target.file), target.anchor and f"#{target.anchor}"
            return anchor if other == name and anchor else relative_url(folder, other) + anchor
        if kind and target.is_picture:
            pictures.add(target.file)
            return relative_url(folder, target.file)
        return sources.url(target)


def _place(file: str, home: str, sizes: Counter[str]) -> str:
    """A page's section, which is its first folder if that has several pages, and then its place in the section."""
    folder = file.partition("/")[0]
    return "\n" if file == home else f"{folder if sizes[folder] > 1 else ''}\n{file.removesuffix('/index.md')}"


def _item(page: _WrittenPage, general: str) -> str:
    """Many sites give every page the description of the whole."""
    link = f"[{escaped(page.title or page.file, is_label=True)}]({link_target(relative_url('', page.file))})"
    note = "" if page.description == general else page.description[:_LONGEST_NOTE]
    return f"- {link}: {escaped(note)}\n" if note else f"- {link}\n"


def _index(view: MirrorView, items: Iterable[tuple[bytes, str]]) -> Iterator[str]:
    """As llmstxt.org lays it out: a title, a summary, and sections of links."""
    yield f"# {escaped(view.title)}\n\n> {escaped(view.description)}\n"
    for section, group in groupby(items, lambda item: item[0].partition(b"\n")[0].decode()):
        yield f"\n## {escaped(section) or 'Pages'}\n\n"
        yield from (line for _, line in group)
