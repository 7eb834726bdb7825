"""One line for each page: its URL, its title and its main content as Markdown."""

import json
from contextlib import closing
from functools import partial
from pathlib import Path

from kage_py.concurrency import ProcessPool, in_batches
from kage_py.export.sources import Sources, reading_sources, write_sources
from kage_py.export.view import MirrorView
from kage_py.mirror.manifest import ManifestEntry

# JSON allows these unescaped, but many programs would split a line at them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def write(view: MirrorView, path: Path) -> int:
    sources = write_sources(view, path.parent)
    with path.open("w", encoding="utf-8", newline="\n") as file, closing(ProcessPool()) as pool:
        for lines in in_batches(pool, partial(_lines, view.folder, sources), view.pages(), size=8):
            file.writelines(lines)
    return view.page_count


def _lines(mirror: Path, sources: Path, entries: list[ManifestEntry]) -> list[str]:
    with reading_sources(sources) as found:
        return [json_line(_record(mirror, entry, found)) for entry in entries]


def _record(mirror: Path, entry: ManifestEntry, sources: Sources) -> dict[str, str]:
    """Links have their URLs on the site, since a record is read without the mirror at hand."""
    from kage_py.export.markdown import convert_page  # needs the `text` extra

    page = convert_page(mirror, entry, sources.url)
    return {"url": entry["url"], "title": page.title, "markdown": page.markdown, "file": entry["file"]}


def json_line(record: object) -> str:
    return json.dumps(record, ensure_ascii=False).translate(_LINE_BREAKS) + "\n"
