"""A `Reference` is a URL that a document names. A `UrlWalker` resolves each one and hands it to a visitor."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from selectolax.lexbor import LexborNode
from w3lib.url import parse_data_uri

from kage_py import urls
from kage_py.records import GENERATED, Role

_NON_ASCII = re.compile(r"[^\0-\x7f]+")
_SAME_DOCUMENT_ROLES = (Role.SPRITE, Role.INLINE, Role.VARIABLE)
_LOADS_MORE = re.compile(rb"""@import|image-set|url\(\s*+["']?+(?!data:|#)""", re.IGNORECASE)
_NEVER_LINKED = ("javascript:", "vbscript:", "blob:", "data:", "file:")
_join = lru_cache(maxsize=16384)(urls.absolute)


class Reference(NamedTuple):
    url: str  # absolute: on the web, or the name of an asset that the page generated
    role: Role
    written: str  # as the document has it
    element: LexborNode | None = None

    @property
    def asset_key(self) -> str:
        # A relative URL in a CSS variable resolves against the sheet that uses it, so it may mean another file.
        return urls.without_fragment(self.url) + ("#variable" if self.role is Role.VARIABLE else "")


Visitor = Callable[[Reference], str | None]
"""Returns what to write in place of the reference, or None if nothing can be."""


class UrlWalker:
    """Resolves the references of one document and passes them to a visitor."""

    def __init__(self, base: str, visitor: Visitor, encoding: str = "utf-8") -> None:
        self.base = base if urls.is_web(base) else "about:blank"
        self._visitor = visitor
        self._encoding = encoding
        self._links: dict[str, str | None] = {}
        self._address = urls.without_fragment(self.base)
        self._folder = _join(".", self.base) or self.base

    def link(self, written: str) -> str | None:
        """A fast path for a plain <a>. The visitor is called once for each page, however many anchors are linked."""
        address, mark, fragment = written.partition("#")
        if fragment[:1] in "/!" and mark:
            return self(written, Role.LINK)
        if mark and not address.strip():
            return written
        if address not in self._links:
            self._links[address] = self(address, Role.LINK)
        target = self._links[address]
        return target + mark + fragment if target and "#" not in target else target

    def __call__(self, written: str, role: Role, element: LexborNode | None = None) -> str | None:
        """What to write in place of the URL `written`, or None to remove it."""
        address, mark, fragment = written.strip(" \t\r\n\f").partition("#")
        is_link = role is Role.LINK or role is Role.ADDRESS
        if not address and mark and not (is_link and fragment.startswith(("/", "!"))):
            return written
        if not address and not is_link:
            return None
        if address[:5].lower() == "data:":
            return written if _is_inert(address, role) else None
        url = address if address.startswith(GENERATED) else self._resolve(address)
        if url is None:
            return None
        if not urls.is_web(url) and not url.startswith(GENERATED):
            return written if is_link and not url.startswith(_NEVER_LINKED) else None
        if mark and url == self._address and role in _SAME_DOCUMENT_ROLES:
            return mark + fragment
        if mark:
            url += mark + (fragment if fragment.isidentifier() else _escaped(fragment))
        return self._visitor(Reference(url, role, written, element))

    def _resolve(self, address: str) -> str | None:
        if not address.isascii() and self._encoding != "utf-8" and not self._encoding.startswith("utf-16"):
            # Browsers send a query in the encoding of the document.
            path, mark, query = address.partition("?")
            address = path + mark + _NON_ASCII.sub(self._legacy_escape, query)
        # Resolving against the folder lets sibling pages share the cache.
        return _join(address, self.base if address[:1] in "?" else self._folder)

    def _legacy_escape(self, match: re.Match[str]) -> str:
        return quote(match[0], safe="", encoding=self._encoding, errors="xmlcharrefreplace")


def _escaped(fragment: str) -> str:
    return quote(fragment, safe="!#$%&'()*+,/:;=?@[\\]^{|}", errors="replace")


def _is_inert(data_url: str, role: Role) -> bool:
    """Whether a data: URL in this role can neither run code, open as a document nor load anything."""
    if role in (Role.LINK, Role.ADDRESS, Role.FRAME, Role.SPRITE):
        return not re.search("html|xml|script", data_url.partition(",")[0].lower())
    if role is Role.STYLE:
        try:
            return not _LOADS_MORE.search(parse_data_uri(data_url).data)
        except ValueError:
            return False
    return True
