"""What a document offers a reader, in brief."""

import re
from dataclasses import dataclass

from kage_py.rewrite.html import Document

_BRIEF_TEXT = 500
_WAITS = re.compile(r"\b(?:loading|please wait)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Outline:
    names: frozenset[str]  # all that a fragment can point at
    text: str
    has_pictures: bool

    @property
    def is_empty(self) -> bool:
        """True for an empty shell, or the stub of a redirect."""
        return not self.text and not self.has_pictures

    @property
    def awaits_content(self) -> bool:
        """A guess, which only decides whether a request that hung is reported as a failure or as a warning."""
        return not self.text or (len(self.text) < _BRIEF_TEXT and bool(_WAITS.search(self.text)))


def outline(html: str) -> Outline:
    document = Document(html, "")
    names = frozenset(each.attrs.get("id") or each.attrs.sget("name") for each in document.select(":is([id],a[name])"))
    has_pictures = any(document.select(":is(img,svg,video,canvas,iframe,frame,object,embed)"))
    return Outline(names, take_text(document, "script,style,noscript,title"), has_pictures)


def take_text(document: Document, unseen: str = "script,style,noscript") -> str:
    """The words of the document, which loses its `unseen` elements."""
    for element in reversed(list(document.select(f":is({unseen})"))):
        element.decompose()
    return " ".join(" ".join(scope.text(separator=" ") for scope in document.scopes).split())
