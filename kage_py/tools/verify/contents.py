"""What a file of the mirror refers to, and what in it could run."""

import re
from base64 import b64encode
from hashlib import sha256

from lxml import etree
from selectolax.lexbor import LexborNode

from kage_py.records import Role
from kage_py.rewrite.css import decode_sheet, walk_css
from kage_py.rewrite.html import CANDIDATES, Document, link_role, walk_attributes
from kage_py.rewrite.references import UrlWalker
from kage_py.rewrite.xml import can_act, local_name, parse_xml, walk_xml

_FRAME_DEPTH = 8
_REFRESH_TARGET = re.compile(r"""[;,\s]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
# With these the walker would wake lazy pictures and pass over beacons, and a browser does neither.
_MISLEADING = ("data-", "width", "height")


class Contents(UrlWalker):
    """Takes the place of a rewriter in the walkers, and only writes down what they meet."""

    def __init__(self, may_hold_script: bool) -> None:
        super().__init__("", lambda _: None)
        self.references: dict[tuple[str, Role], None] = {}  # as written, in order
        self.breaches: list[str] = []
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
                    self.breaches.append("holds a script")
            walk_xml(root, self)

    def read_html(self, data: bytes) -> None:
        document = Document(data.decode("utf-8-sig", "replace"), "")
        meta = document.head.css_first('meta[http-equiv="content-security-policy" i]')
        policy = meta.attrs.sget("content") if meta else ""
        if "default-src" not in policy:
            self.breaches.append("has no Content-Security-Policy")
        self._read_document(document, policy, 0)

    def _read_document(self, document: Document, policy: str, depth: int) -> None:
        for element in document.select(CANDIDATES):
            attributes = {name: value for name, value in element.attributes.items() if not name.startswith(_MISLEADING)}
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
                self.breaches.append("holds a script")
        for hint in document.select(":is(link,base)[href]"):
            if link_role(hint.attrs.get("rel")) is None:
                self(hint.attrs.sget("href"), Role.FRAME)
        for link in document.select("[ping]"):
            for target in link.attrs.sget("ping").split():
                self(target, Role.FRAME)
        for meta in document.select('meta[http-equiv="refresh" i]'):
            if match := _REFRESH_TARGET.search(meta.attrs.sget("content").strip()):
                self(match[1], Role.FRAME)

    def _note_handlers(self, tag: str, attributes: list[str]) -> None:
        for name in attributes:
            if name.startswith("on"):
                self.breaches.append(f"<{tag}> has the handler {name}")
