"""The process that hands the files of a mirror to libzim. `zim.py` starts it."""

import os
import pickle
import re
import sys
import threading
from pathlib import Path

from libzim.writer import ContentProvider, Creator, FileProvider, Hint, IndexData, Item, StringProvider

from kage_py import mimes
from kage_py.export.zim import ICON_SIDE, ZimTask
from kage_py.machine import cores
from kage_py.mirror.manifest import DOT_FILES, ManifestEntry, documents_of, path_of, read_manifest
from kage_py.records import Kind
from kage_py.rewrite.text import PageText, read_page

_MOST_THREADS = 4  # each takes about 100 MB to compress
_LONGEST_TITLE = 200  # bytes; from about 240 on, libzim may give up on the whole file
# zimcheck takes the text of a code sample for a link, unless its equals sign is written as an entity.
_MARKUP_OR_SAMPLE = re.compile(
    rb"""(?:<style\b.*?</style>|<script\b.*?</script>|<[a-zA-Z/!](?:[^>"']++|"[^"]*+"|'[^']*+')*+>)"""
    rb"|( (?:href|src) *)=",
    re.DOTALL,
)
# Nor does it read the entity for an ampersand in a link, which the file name of a page with a query can hold.
_LOCAL_TARGET = re.compile(rb""" (?:href|src)="(?![a-zA-Z][\w+.-]*:)[^"#?]*""")


def work() -> None:
    task = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _create(task)


def _exit_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end of the pipe closes
    os._exit(1)


def _create(task: ZimTask) -> None:
    creator = Creator(task.path).config_indexing(True, task.metadata["Language"].partition(",")[0])
    with creator.config_nbworkers(min(cores(), _MOST_THREADS)):
        creator.set_mainpath(task.home)
        creator.add_illustration(ICON_SIDE, task.icon)
        for name, value in task.metadata.items():
            creator.add_metadata(name, value)
        for entry in read_manifest(task.mirror):
            if entry["file"] not in DOT_FILES:
                creator.add_item(_ZimItem(task.mirror, entry))


def _for_zimcheck(found: re.Match[bytes]) -> bytes:
    """Respell a tag or code sample so that zimcheck accepts it. To a browser it stays the same."""
    if found[1]:
        return found[1] + b"&#61;"
    if b"&amp;" not in found[0]:
        return found[0]
    return _LOCAL_TARGET.sub(lambda target: target[0].replace(b"&amp;", b"%26"), found[0])


class _ZimItem(Item):
    def __init__(self, mirror: Path, entry: ManifestEntry) -> None:
        super().__init__()
        self._name: str = entry["file"]
        self._path = path_of(mirror, self._name)
        self._reading = reading = read_page(*documents_of(mirror, entry)) if entry["kind"] == Kind.PAGE else None
        # libzim's own reader would index menus, and skip a page that asks search engines to stay away.
        self.get_indexdata = lambda: _IndexedText(reading) if reading else None

    def get_path(self) -> str:
        return self._name

    def get_title(self) -> str:
        title = re.sub("[\0-\x1f]", "", self._reading.title) if self._reading else ""
        return title.encode()[:_LONGEST_TITLE].decode(errors="ignore")

    def get_mimetype(self) -> str:
        return mimes.type_of(self._path.suffix) or "application/octet-stream"

    def get_contentprovider(self) -> ContentProvider:
        if (mime := self.get_mimetype()) == "text/html":
            return StringProvider(_MARKUP_OR_SAMPLE.sub(_for_zimcheck, self._path.read_bytes()))
        is_blank_sheet = mime == "text/css" and not self._path.stat().st_size  # zimcheck refuses empty entries
        return StringProvider("\n") if is_blank_sheet else FileProvider(self._path)

    def get_hints(self) -> dict[Hint, int]:
        return {Hint["FRONT_ARTICLE"]: self._reading is not None}


class _IndexedText(IndexData):
    def __init__(self, reading: PageText) -> None:
        self._reading = reading

    def has_indexdata(self) -> bool:
        return True

    def get_title(self) -> str:
        return self._reading.title

    def get_content(self) -> str:
        return self._reading.text

    def get_keywords(self) -> str:
        return ""

    def get_wordcount(self) -> int:
        return self._reading.text.count(" ") + 1
