"""The checks that need no browser and no network: each file's hash, its references, and that nothing in it can run."""

import os
from base64 import b64encode
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from lxml import etree
from selectolax.lexbor import LexborNode

from kage_py import mimes, urls
from kage_py.mirror.generated import SEARCH_PAGE
from kage_py.mirror.manifest import SUPPORT, Manifest, ManifestEntry, assets_of, digest_of
from kage_py.records import HTML_TYPES, Kind, Role
from kage_py.rewrite.css import decode_sheet, walk_css
from kage_py.rewrite.html import CANDIDATES, Document, link_role, walk_attributes
from kage_py.rewrite.references import UrlWalker
from kage_py.rewrite.xml import can_act, is_xml, local_name, parse_xml, walk_xml
from kage_py.tools.verify.report import Check, Fault

_FRAME_DEPTH = 8
# With these attributes the walker would load lazy pictures and skip tracking pixels. A browser does neither.
_IGNORED_ATTRIBUTES = ("data-", "width", "height")
_LARGEST_TEXT = 2**25


class FileScanner(UrlWalker):
    """Collects what one file refers to and what in it could run, with the walkers that otherwise rewrite it."""

    def __init__(self, may_hold_script: bool) -> None:
        super().__init__("", lambda _: None)
        self.references: dict[tuple[str, Role], None] = {}  # as written, in order
        self.unsealed: list[str] = []  # what could run, in words for the report
        self._may_hold_script = may_hold_script

    def __call__(self, written: str, role: Role, element: LexborNode | None = None) -> str:
        address = written.strip().partition("#")[0]
        if address and role is not Role.ADDRESS and address[:5].lower() != "data:":
            self.references[address, role] = None
        return written

    def read_css(self, data: bytes) -> None:
        walk_css(decode_sheet(data, "")[0], self)

    def read_xml(self, data: bytes) -> None:
        if can_act(data, root := parse_xml(data)):
            for element in root.iter(etree.Element):
                self._note_handlers(local_name(element), element.keys())
                if local_name(element) == "script":
                    self.unsealed.append("holds a script")
            walk_xml(root, self)

    def read_html(self, data: bytes) -> None:
        document = Document(data.decode("utf-8-sig", "replace"), "")
        meta = document.head.css_first('meta[http-equiv="content-security-policy" i]')
        policy = meta.attrs.sget("content") if meta else ""
        if "default-src" not in policy:
            self.unsealed.append("has no Content-Security-Policy")
        self._read_document(document, policy, 0)

    def _read_document(self, document: Document, policy: str, depth: int) -> None:
        for element in document.select(CANDIDATES):
            attributes = {
                name: value for name, value in element.attributes.items() if not name.startswith(_IGNORED_ATTRIBUTES)
            }
            for _ in walk_attributes((element.tag or "").lower(), attributes, self):
                pass
            if element.tag == "style":
                walk_css(element.text(), self)
        self._read_what_sealing_removes(document, policy)
        for frame in document.select("iframe[srcdoc]") if depth < _FRAME_DEPTH else ():
            self._read_document(Document(frame.attrs.sget("srcdoc"), ""), policy, depth + 1)

    def _read_what_sealing_removes(self, document: Document, policy: str) -> None:
        for element in document.select("*"):
            self._note_handlers(element.tag or "", list(element.attributes))
        for script in document.select("script"):
            self(script.attrs.sget("src"), Role.FRAME)
            digest = b64encode(sha256(script.text().encode()).digest()).decode()
            if not self._may_hold_script or f"'sha256-{digest}'" not in policy:
                self.unsealed.append("holds a script")
        for hint in document.select(":is(link,base)[href]"):
            if link_role(hint.attrs.get("rel")) is None:
                self(hint.attrs.sget("href"), Role.FRAME)
        for link in document.select("[ping]"):
            for target in link.attrs.sget("ping").split():
                self(target, Role.FRAME)
        for meta in document.select('meta[http-equiv="refresh" i]'):
            _, target = urls.split_refresh(meta.attrs.sget("content").strip())
            self(target, Role.FRAME)

    def _note_handlers(self, tag: str, attributes: list[str]) -> None:
        for name in attributes:
            if name.startswith("on"):
                self.unsealed.append(f"<{tag}> has the handler {name}")


class DiskVerifier:
    """Checks the files of one mirror against their manifest entries."""

    def __init__(self, mirror: Path, manifest: Manifest) -> None:
        self.mirror = mirror
        self._follows_links = manifest.links_stay_inside
        self._may_hold_script = bool(manifest.crawl.get("interact"))
        self.locate = lru_cache(maxsize=8192)(self._locate)

    def check(self, entry: ManifestEntry) -> Check:
        check, path = Check(entry["file"], str(entry.get("url", ""))), self.mirror / entry["file"]
        fault, where = self.locate(path.as_uri())
        if fault:
            check.add(Fault.ABSENT if fault is Fault.MISSING_FILE else fault, [where])
            return check
        try:
            if digest_of(path) != entry.get("sha256"):
                check.add(Fault.ALTERED, [_describe_alteration(path, entry)])
            scanner = self._scan(path, entry["kind"])
        except OSError as error:
            check.add(Fault.UNREADABLE, [error.strerror or str(error)])
            return check
        check.add(Fault.UNSEALED, scanner.unsealed)
        folder = path.parent.as_uri() + "/"
        for written, role in scanner.references:
            if not written.startswith("?"):
                self._check_reference(check, written, role, folder)
        for asset in assets_of(entry):
            self.check_target(check, (self.mirror / asset).as_uri())
        return check

    def check_target(self, check: Check, url: str, *, is_link: bool = False) -> bool:
        """Whether the file: URL leads to a file in the mirror. If not, the fault is added to `check`."""
        fault, where = self.locate(url)
        if fault:
            check.add(Fault.BROKEN_LINK if is_link and fault is Fault.MISSING_FILE else fault, [where])
        return not fault

    def _scan(self, path: Path, kind: str) -> FileScanner:
        is_search_page = kind == SUPPORT and path == self.mirror / SEARCH_PAGE
        scanner, mime = FileScanner(self._may_hold_script or is_search_page), mimes.type_of(path.suffix) or ""
        if mime in HTML_TYPES:
            scanner.read_html(path.read_bytes())
        elif mime == "text/css" and kind == Kind.ASSET:  # as a download it is kept as it came
            scanner.read_css(path.read_bytes())
        elif is_xml(mime):
            scanner.read_xml(path.read_bytes())
        return scanner

    def _check_reference(self, check: Check, written: str, role: Role, folder: str) -> None:
        url = urls.absolute(written, folder) or ""
        if url.startswith("file:"):
            if role is Role.LINK and not self._follows_links:
                return
            # An absolute path breaks when the mirror is moved, even if it leads inside today.
            if written.lower().startswith(("file:", "/", "\\")):
                is_request = role is not Role.LINK and written.startswith("//")
                check.add(Fault.OUTSIDE_REQUEST if is_request else Fault.ESCAPE, [written])
            else:
                self.check_target(check, url, is_link=role is Role.LINK)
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


def _describe_alteration(path: Path, entry: ManifestEntry) -> str:
    text = path.read_bytes() if path.stat().st_size < _LARGEST_TEXT else b""
    unix = text.replace(b"\r\n", b"\n")
    if entry.get("sha256") in [sha256(each).hexdigest() for each in (unix, unix.replace(b"\n", b"\r\n")) if each]:
        return "its line endings were converted, as git's autocrlf does"
    return "its SHA-256 is not the recorded one"
