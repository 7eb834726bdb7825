"""WACZ 1.1.1: the WARC, its index and a list of pages, in a zip file."""

import json
from pathlib import Path
from zipfile import ZipFile

from kage_py import urls
from kage_py.export.archive import page_visit
from kage_py.export.cdxj import index_lines, write_blocks
from kage_py.export.job import MirrorView
from kage_py.export.lines import json_line
from kage_py.export.warc import SOFTWARE, note_unarchived, state_of, write_records
from kage_py.export.zipping import add_member
from kage_py.mirror.manifest import digest_of, documents_of
from kage_py.mirror.names import short_hash
from kage_py.rewrite.text import read_page
from kage_py.store.scratch import sorting

_WARC, _PAGES = "archive/data.warc.gz", "pages/pages.jsonl"
_INDEX, _BLOCKS = "indexes/index.cdx.gz", "indexes/index.idx"
_RESOURCES = (_WARC, _INDEX, _BLOCKS, _PAGES)
_PACKAGE, _DIGEST = "datapackage.json", "datapackage-digest.json"


def write(job: MirrorView, path: Path) -> int:
    parts = {name: path.with_name(Path(name).name) for name in (*_RESOURCES, _PACKAGE, _DIGEST)}
    _write_indexed(job, parts[_WARC], parts[_INDEX], parts[_BLOCKS])
    pages = _write_pages(job, parts[_PAGES])
    _write_json(parts[_PACKAGE], _package(job, {name: parts[name] for name in _RESOURCES}))
    _write_json(parts[_DIGEST], {"path": _PACKAGE, "hash": f"sha256:{digest_of(parts[_PACKAGE])}"})
    with ZipFile(path, "w") as archive:
        for name, part in parts.items():
            add_member(archive, name, part, compress=not name.endswith(".gz"))  # readers seek in those
    note_unarchived(job)
    return pages


def _write_indexed(job: MirrorView, warc: Path, index: Path, blocks: Path) -> None:
    with sorting(warc.parent) as lines:
        # The answer to a HEAD would be replayed as an empty one to a GET.
        captures = (each for each in write_records(job, warc) if each.exchange.method != "HEAD")
        lines.add((line, "") for capture in captures for line in index_lines(capture, warc.name))
        write_blocks((line for line, _ in lines), index, blocks)


def _write_pages(job: MirrorView, path: Path) -> int:
    pages = 0
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(json_line({"format": "json-pages-1.0", "id": "pages", "title": "All Pages", "hasText": True}))
        for entry in job.pages():
            if visit := _visit(job, entry["file"]):
                reading = read_page(*documents_of(job.mirror, entry))
                file.write(
                    json_line({"id": short_hash(entry["file"]), **visit, "title": reading.title, "text": reading.text})
                )
                pages += 1
    return pages


def _visit(job: MirrorView, file: str) -> dict[str, str] | None:
    if not (visit := page_visit(state_of(job), file)):
        return None
    url, date = visit
    return {"url": urls.without_secrets(url) if job.is_private else url, "ts": f"{date[:19]}Z"}


def _package(job: MirrorView, resources: dict[str, Path]) -> dict[str, object]:
    home = _visit(job, job.home["file"])
    return {
        "profile": "data-package",
        "wacz_version": "1.1.1",
        "title": job.title,
        "description": job.description,
        "created": f"{job.captured:%Y-%m-%dT%H:%M:%SZ}",
        "software": SOFTWARE,
        **({"mainPageUrl": home["url"], "mainPageDate": home["ts"]} if home else {}),
        "resources": [
            {"name": part.name, "path": name, "hash": f"sha256:{digest_of(part)}", "bytes": part.stat().st_size}
            for name, part in resources.items()
        ],
    }


def _write_json(path: Path, value: object) -> None:
    path.write_bytes(json.dumps(value, indent=2).encode())
