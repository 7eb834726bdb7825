"""One line for each page: its URL, its title and its main content as Markdown."""

import json
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from pathlib import Path

from kage_py import urls
from kage_py.concurrency import ProcessPool, in_batches
from kage_py.export.view import MirrorView
from kage_py.mirror.manifest import ManifestEntry, documents_of
from kage_py.mirror.names import linked_file
from kage_py.store.database import looking_up, write_lookup

# JSON allows these unescaped, but many programs would split a line at them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def write(view: MirrorView, path: Path) -> int:
    sources = path.with_name("sources")
    write_lookup(
        sources, ((entry["file"], entry["url"]) for entry in view.manifest if urls.is_web(entry.get("url", "")))
    )
    with path.open("w", encoding="utf-8", newline="\n") as file, closing(ProcessPool()) as pool:
        for lines in in_batches(pool, partial(_lines, view.folder, sources), view.pages(), size=4):
            file.writelines(lines)
    return view.page_count


def _lines(mirror: Path, sources: Path, entries: list[ManifestEntry]) -> list[str]:
    with looking_up(sources) as source_of:
        return [json_line(_record(mirror, entry, cache(source_of))) for entry in entries]


def _record(mirror: Path, entry: ManifestEntry, source_of: Callable[[str], str]) -> dict[str, str]:
    from kage_py.export.markdown import as_markdown  # needs the `text` extra

    def converted(path: Path) -> tuple[str, str]:
        return as_markdown(path, partial(_live_url, source_of, path.relative_to(mirror).as_posix()))

    page, *frames = documents_of(mirror, entry)
    title, markdown = converted(page)
    markdown = markdown or "\n\n".join(filter(None, (converted(frame)[1] for frame in frames)))
    return {"url": entry["url"], "title": title, "markdown": markdown, "file": entry["file"]}


def _live_url(source_of: Callable[[str], str], file: str, href: str) -> str:
    """The URL that `href` in `file` stands for, or "". A record is read without the mirror at hand."""
    if urls.is_web(href) or href.startswith(("mailto:", "tel:")):
        return href
    if href in ("", "#") or href.startswith("data:"):
        return ""
    path, _, anchor = href.partition("#")
    url = source_of(linked_file(file, path) if path else file)
    return f"{url}#{anchor}" if url and anchor and "#" not in url else url


def json_line(record: object) -> str:
    return json.dumps(record, ensure_ascii=False).translate(_LINE_BREAKS) + "\n"
