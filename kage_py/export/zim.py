"""The mirror as a ZIM file, with a full-text index, and the metadata and icon that Kiwix shows in its library.

libzim runs in a process of its own, `zim_worker.py`: it prints to standard output, and cannot be interrupted while it
finishes a file.
"""

import errno
import logging
import mmap
import os
import pickle
import re
import shutil
import struct
import subprocess
import sys
from contextlib import suppress
from hashlib import file_digest, md5, sha256
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

from kage_py import urls
from kage_py.errors import StoreError, UsageError
from kage_py.export.view import SOFTWARE, MirrorView
from kage_py.machine import NEW_PROCESS_GROUP
from kage_py.mirror.manifest import is_inside, path_of, read_manifest
from kage_py.mirror.names import linked_file

log = logging.getLogger(__name__)

ICON_SIDE = 48
_START_WORKER = f"import sys; sys.path[:] = sys.argv[1:]; from {__package__}.zim_worker import work; work()"
_LONGEST = {"Title": 30, "Description": 80}  # as openZIM asks
_LEAST_ROOM = 2**20
_UNKNOWN_LANGUAGE = "und"
# Offsets in a ZIM header: of the number of entries, and of the positions of their pointers, titles and checksum.
_COUNT, _POINTERS, _TABLE, _CHECKSUM = 24, 32, 40, 72
_ABSENT = 2**64 - 1
_REDIRECT = b"\xff\xff"


class ZimTask(NamedTuple):
    """All that the worker process is told."""

    mirror: Path
    path: Path
    home: str
    metadata: dict[str, str]
    icon: bytes


def write(view: MirrorView, path: Path) -> int:
    task = ZimTask(view.folder, path, view.home["file"], _metadata(view), _icon(view))
    for entry in view.manifest:
        path_of(view.folder, entry["file"])  # a missing file is better found now than after an hour
    _run_worker(task)
    _add_title_table(path)
    return view.page_count


def _run_worker(task: ZimTask) -> None:
    command = [sys.executable, "-c", _START_WORKER, *sys.path]
    with (
        TemporaryFile() as errors,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
            creationflags=NEW_PROCESS_GROUP,
        ) as process,
    ):
        assert process.stdin
        try:
            pickle.dump(task, process.stdin)
            process.stdin.flush()
            status = process.wait()
        finally:
            process.kill()
            process.wait()
        if status and _lacks_room(task):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if status:
            errors.seek(0)
            said = errors.read().decode(errors="replace").strip().rpartition("\n")[2].strip()
            raise StoreError(f"libzim could not write the file: {said or f'status {status}'}")


def _lacks_room(task: ZimTask) -> bool:
    """libzim does not tell why it failed, and has by then removed its files, which may be as large as the mirror."""
    needed = sum(path_of(task.mirror, entry["file"]).stat().st_size for entry in read_manifest(task.mirror))
    return shutil.disk_usage(task.path.parent).free < needed + _LEAST_ROOM


def _metadata(view: MirrorView) -> dict[str, str]:
    return {
        "Name": re.sub(r"[^\w.-]", "_", view.site),
        "Title": _fitted("Title", view.title, bool(view.options.title)),
        "Description": _fitted("Description", view.description, bool(view.options.description)),
        "Language": _language(view),
        "Date": (view.options.date or view.captured.date()).isoformat(),
        "Creator": view.site,
        "Publisher": "kage",
        "Source": view.manifest.seeds[0],
        "Scraper": SOFTWARE,
        "Tags": "_ftindex:yes",
    }


def _fitted(name: str, text: str, is_given: bool) -> str:
    if len(text) <= (longest := _LONGEST[name]):
        return text
    if is_given:
        log.warning("--%s is longer than the %d characters that Kiwix has room for", name.lower(), longest)
        return text
    return text[: longest - 1].rstrip() + "…"


def _language(view: MirrorView) -> str:
    if not (given := view.options.language):
        return _three_letters(view.home_document.root.attrs.sget("lang")) or _UNKNOWN_LANGUAGE
    codes = [_three_letters(tag) for tag in given.split(",")]
    if not all(codes):
        raise UsageError(f"--language: {given!r} is not a language code such as en, eng or pt-BR")
    return ",".join(codes)


def _three_letters(tag: str) -> str:
    from langcodes import Language  # needs the `zim` extra

    with suppress(ValueError, LookupError):
        if (language := Language.get(tag.strip())).is_valid():
            return language.to_alpha3()
    return ""


def _icon(view: MirrorView) -> bytes:
    """A PNG: of the file that was given, or of the site's largest icon, or of its initial."""
    if given := view.options.icon:
        if not (picture := _picture(given)):
            raise UsageError(
                f"--icon: {given} " + ("is not a picture such as a PNG" if given.exists() else "is missing")
            )
    else:
        pictures = filter(None, map(_picture, _own_icons(view)))
        picture = max(pictures, key=lambda each: min(each.size), default=None) or _initial(view.site)
    data = BytesIO()
    ImageOps.pad(picture, (ICON_SIDE, ICON_SIDE), Image.Resampling.LANCZOS).save(data, "PNG")
    return data.getvalue()


def _own_icons(view: MirrorView) -> list[Path]:
    links = view.home_document.tree.css("link[rel*=icon i][href]")
    files = (linked_file(view.home["file"], link.attrs.sget("href")) for link in links)
    return [view.folder / file for file in files if is_inside(view.folder, file)]


def _picture(path: Path) -> Image.Image | None:
    formats = ("PNG", "ICO", "JPEG", "GIF", "WEBP", "BMP")
    with (
        suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError),
        Image.open(path, formats=formats) as file,
    ):
        return file.convert("RGBA")
    return None


def _initial(site: str) -> Image.Image:
    side, name = ICON_SIDE * 4, urls.without_www(site)
    picture = Image.new("RGBA", (side, side))
    pen = ImageDraw.Draw(picture)
    pen.rounded_rectangle(
        (0, 0, side, side), side // 5, f"hsl({sha256(name.encode()).digest()[0] * 360 // 256},45%,38%)"
    )
    pen.text((side / 2, side / 2), name[:1].upper(), "white", ImageFont.load_default(side * 0.65), "mm")
    return picture


def _add_title_table(path: Path) -> None:
    """Append the optional table of all titles, which libzim stopped writing in 9.3.

    Older readers still look for it, and the zimcheck of Debian 12 and 13 calls a file without it invalid.
    """
    with path.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if _position(data, _TABLE) != _ABSENT:
                return
            (count,) = struct.unpack_from("<I", data, _COUNT)
            pointers, end = _position(data, _POINTERS), _position(data, _CHECKSUM)
            order = sorted(range(count), key=lambda number: _title(data, _position(data, pointers + 8 * number)))
        for field, place in ((_TABLE, end), (_CHECKSUM, end + 4 * count)):
            file.seek(field)
            file.write(struct.pack("<Q", place))
        file.seek(end)
        file.write(struct.pack(f"<{count}I", *order))
        file.truncate()
        file.seek(0)
        file.write(file_digest(file, lambda: md5(usedforsecurity=False)).digest())


def _position(data: mmap.mmap, field: int) -> int:
    return int.from_bytes(data[field : field + 8], "little")


def _title(data: mmap.mmap, entry: int) -> bytes:
    """An entry's sort key: its namespace, then its title or else its path."""
    start = entry + (12 if data[entry : entry + 2] == _REDIRECT else 16)
    middle = data.find(b"\0", start)
    return data[entry + 3 : entry + 4] + (data[middle + 1 : data.find(b"\0", middle + 1)] or data[start:middle])
