"""The mirror as one HTML file, which shows its pages at addresses such as `site.html?page=guide/index.html#setup`.

The file holds the viewer's script, then the members in base64, and last an index that gives each member's position and
type. `members.py` turns a file of the mirror into members, and `js/` has the viewer.
"""

import json
import logging
from base64 import b64encode
from contextlib import closing
from functools import partial
from html import escape
from pathlib import Path
from typing import BinaryIO

from kage_py.concurrency import ProcessPool, in_batches
from kage_py.errors import UsageError
from kage_py.export.single_file import scripts
from kage_py.export.single_file.members import Member, is_text, make_member, read_members
from kage_py.export.view import MirrorView
from kage_py.mirror.manifest import DOT_FILES, MANIFEST, ManifestEntry, digest_of, path_of
from kage_py.quantities import format_size

log = logging.getLogger(__name__)

LARGEST = 250_000_000  # bytes. A browser reads all of the file into memory before it shows a page.
_TEXT_SHRINKS = 10  # seldom more, so the estimate errs on the small side
_BASE64 = 4 / 3
# The note appears only if opening takes a while.
_OPENING_STYLE = "body{font:16px system-ui}#opening{animation:wait .7s}@keyframes wait{from,to{visibility:hidden}}"


def write(view: MirrorView, path: Path) -> int:
    entries = [entry for entry in view.manifest if entry["file"] not in DOT_FILES]
    _check_size(view, _estimated_size(view, entries))
    if not view.manifest.links_stay_inside:
        log.warning("--links made this mirror's links lead out of it; run kage rebuild --links relative and pack again")
    # No page can hold a digest of the manifest, which holds the digest of that page.
    marker = f"kage-{digest_of(view.folder / MANIFEST)[:12]}"
    with path.open("wb") as file, closing(ProcessPool()) as pool:
        file.write(_opening(view.title).encode())
        archive = _Archive(file)
        for name, script in scripts.page_scripts().items():
            archive.add(make_member(name, script.encode(), "text/plain"))
        for members in in_batches(pool, partial(read_members, view.folder, marker), iter(entries), size=8):
            for member in members:
                archive.add(member)
            _check_size(view, file.tell())
        archive.finish(marker=marker, home=_first_page(view))
    return view.page_count


class _Archive:
    """Writes members. Those with the same bytes share one place."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._positions: dict[bytes, int] = {}
        self._index: dict[str, tuple[int, str, bool]] = {}

    def add(self, member: Member) -> None:
        if member.digest not in self._positions:
            self._positions[member.digest] = len(self._positions)
            self._write(member, "data-member")
        self._index[member.name] = self._positions[member.digest], member.mime, member.has_placeholders

    def finish(self, **head: str) -> None:
        index = json.dumps({**head, "members": self._index}, separators=(",", ":"))
        self._write(make_member("", index.encode(), "application/json"), "data-index")
        self._file.write(b"<hr id=end hidden></body></html>\n")

    def _write(self, member: Member, role: str) -> None:
        start = f'<script type="text/plain" {role}{" data-deflated" if member.is_deflated else ""}>'
        self._file.writelines((start.encode(), b64encode(member.data), b"</script>\n"))


def _opening(title: str) -> str:
    return (
        f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n{scripts.policy_element()}\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta name="generator" content="kage"><title>{escape(title)}</title>\n'
        f"<style>{_OPENING_STYLE}</style><script>{scripts.viewer()}</script></head><body>\n"
        "<p id=opening>Opening…</p><noscript><style>#opening{display:none}</style>\n"
        f"<p>This file holds a copy of the website “{escape(title)}”. "
        "To read it, save it and open it in a web browser with JavaScript on.</p></noscript>\n"
    )


def _first_page(view: MirrorView) -> str:
    """A mirror of several sites opens at its list of them. With one site, that list would only be a redirect."""
    index = view.folder / "index.html"
    is_list = view.has_generated_index() and b'http-equiv="refresh"' not in index.read_bytes()
    return index.name if is_list else str(view.home["file"])


def _estimated_size(view: MirrorView, entries: list[ManifestEntry]) -> float:
    """From the sizes of the files alone, so that a mirror that is far too large is refused at once."""
    sizes: dict[str, float] = {}
    for entry in entries:
        size = path_of(view.folder, entry["file"]).stat().st_size
        sizes[entry.get("sha256") or entry["file"]] = size / _TEXT_SHRINKS if is_text(entry["file"]) else size
    return sum(sizes.values()) * _BASE64


def _check_size(view: MirrorView, size: float) -> None:
    if size > LARGEST:
        raise UsageError(
            f"{view.folder.name} is too large for one HTML file: that would take {format_size(size)} or more, "
            f"and the limit is {format_size(LARGEST)}. Pack it with --format zim, which has no limit"
        )
