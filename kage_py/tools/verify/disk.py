"""The checks that need neither a browser nor the network."""

import os
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from kage_py import mimes, urls
from kage_py.mirror.generated import SEARCH_PAGE
from kage_py.mirror.manifest import SUPPORT, ManifestEntry, digest_of
from kage_py.records import HTML_TYPES, Kind, Role
from kage_py.rewrite.xml import is_xml
from kage_py.tools.results import Check, Fault
from kage_py.tools.verify.contents import Contents

_LARGEST_TEXT = 2**25


class Disk:
    def __init__(self, mirror: Path, may_hold_script: bool, follows_links: bool) -> None:
        self._follows_links = follows_links
        self.mirror = mirror
        self._may_hold_script = may_hold_script
        self.locate = lru_cache(maxsize=8192)(self._locate)

    def check(self, entry: ManifestEntry) -> Check:
        check, path = Check(entry["file"], str(entry.get("url", ""))), self.mirror / entry["file"]
        fault, where = self.locate(path.as_uri())
        if fault:
            check.add(Fault.ABSENT if fault is Fault.MISSING_FILE else fault, [where])
            return check
        try:
            if digest_of(path) != entry.get("sha256"):
                check.add(Fault.ALTERED, [_alteration(path, entry)])
            contents = self._read(path, entry["kind"])
        except OSError as error:
            check.add(Fault.UNREADABLE, [error.strerror or str(error)])
            return check
        check.add(Fault.UNSEALED, contents.breaches)
        folder = path.parent.as_uri() + "/"
        for written, role in contents.references:
            if not written.startswith("?"):
                self._follow(check, written, role, folder)
        # These include what it needs through its stylesheets and frames.
        assets = entry.get("assets")
        for asset in assets if isinstance(assets, list) else ():
            self.note_file(check, (self.mirror / str(asset)).as_uri())
        return check

    def note_file(self, check: Check, url: str, *, is_link: bool = False) -> bool:
        """Whether the file: URL is that of a file in the mirror. If not, that is a fault of `check`."""
        fault, where = self.locate(url)
        if fault:
            check.add(Fault.BROKEN_LINK if is_link and fault is Fault.MISSING_FILE else fault, [where])
        return not fault

    def _read(self, path: Path, kind: str) -> Contents:
        is_search_page = kind == SUPPORT and path == self.mirror / SEARCH_PAGE
        contents, mime = Contents(self._may_hold_script or is_search_page), mimes.type_of(path.suffix) or ""
        if mime in HTML_TYPES:
            contents.read_html(path.read_bytes())
        elif mime == "text/css" and kind == Kind.ASSET:  # as a download it is kept as it came
            contents.read_css(path.read_bytes())
        elif is_xml(mime):
            contents.read_xml(path.read_bytes())
        return contents

    def _follow(self, check: Check, written: str, role: Role, folder: str) -> None:
        url = urls.absolute(written, folder) or ""
        if url.startswith("file:"):
            if role is Role.LINK and not self._follows_links:
                return
            # It would break when the mirror is moved, even if it leads inside today.
            if written.lower().startswith(("file:", "/", "\\")):
                is_request = role is not Role.LINK and written.startswith("//")
                check.add(Fault.OUTSIDE_REQUEST if is_request else Fault.ESCAPE, [written])
            else:
                self.note_file(check, url, is_link=role is Role.LINK)
        elif url.startswith(("javascript:", "vbscript:")):
            check.add(Fault.UNSEALED, ["holds a script in a URL"])
        elif role is not Role.LINK and url and not url.startswith("about:"):
            check.add(Fault.OUTSIDE_REQUEST, [url])

    def _locate(self, url: str) -> tuple[Fault | None, str]:
        """What is wrong with the target of a file: URL, and its name."""
        path = Path(url2pathname(urlsplit(url).path).replace("\0", "%00"))
        name = Path(os.path.relpath(path, self.mirror)).as_posix() if path.anchor == self.mirror.anchor else str(path)
        if not Path(os.path.realpath(path)).is_relative_to(self.mirror):
            return Fault.ESCAPE, name
        return None if os.path.isfile(path) else Fault.MISSING_FILE, name  # noqa: PTH113 (pathlib raises on long names)


def _alteration(path: Path, entry: ManifestEntry) -> str:
    text = path.read_bytes() if path.stat().st_size < _LARGEST_TEXT else b""
    unix = text.replace(b"\r\n", b"\n")
    if entry.get("sha256") in [sha256(each).hexdigest() for each in (unix, unix.replace(b"\n", b"\r\n")) if each]:
        return "its line endings were converted, as git's autocrlf does"
    return "its SHA-256 is not the recorded one"
