"""Finds the main content of a page."""

import warnings

from selectolax.lexbor import LexborNode

from kage_py.rewrite.html import Document, prepend
from kage_py.rewrite.text import MAIN, remove_all

with warnings.catch_warnings(action="ignore"):  # it warns about proxies, though kage never has it download
    import trafilatura

_SHORTEST_ARTICLE = 200
_LONGEST_ARTICLE = 500_000  # characters; the search takes more than linear time, so a longer page is kept whole
_ROWS_READ = 200
_SHORTEST_PASSAGE = 20  # shorter text may also occur outside the article
_PAGE_FURNITURE = ":is(aside,footer,body > header,[role=banner],[role=contentinfo])"
_WRAPPERS = ("article", "aside", "center", "div", "footer", "form", "header", "section")
_PROSE = ("blockquote", "dl", "ol", "p", "pre", "ul")


def main_content(document: Document) -> LexborNode:
    """The element that the page marks as its main content, or else the one that holds its article.

    trafilatura only tells which text is the article: its own output loses code blocks, figures and headings with links.
    It finds no article in a list of products or links, so such a page is kept whole, less header, footer and asides.
    """
    main = document.root.css_first(MAIN)
    if main and main.text(strip=True):
        return _with_heading(main, document)
    sample = _with_short_lists(document)
    whole, text = _squeezed(sample.root.text()), ""
    if len(whole) <= _LONGEST_ARTICLE:
        text = trafilatura.extract(sample.serialise(), favor_recall=True, fast=True, include_comments=False) or ""
    lines = [_squeezed(line.strip("-| ")) for line in text.splitlines()]
    passages = [line for line in lines if len(line) >= _SHORTEST_PASSAGE and line in whole]
    if sum(map(len, passages)) < _SHORTEST_ARTICLE:
        remove_all(document.root, _PAGE_FURNITURE)
        return document.root
    article = _container(document.root, passages)
    _drop_clutter(article, passages, "".join(lines))
    return _with_heading(article, document)


def _with_heading(content: LexborNode, document: Document) -> LexborNode:
    """A page's one <h1> often stands in a banner above the content."""
    headings = document.root.css("h1")
    if len(headings) == 1 and not content.css_first("h1"):
        prepend(content, headings[0])
    return content


def _with_short_lists(document: Document) -> Document:
    """A copy in which long tables and lists have only their first rows. Those are enough to tell where they lie."""
    sample = Document(document.serialise(), "")
    for parent in reversed(sample.root.css(":is(tbody,ul,ol,dl)")):
        for row in list(parent.iter())[_ROWS_READ:]:
            row.decompose()
    return sample


def _container(element: LexborNode, passages: list[str]) -> LexborNode:
    """The innermost container of the first and the last passages."""
    ends = passages[:10] + passages[-10:]
    while True:
        texts = ((child, _squeezed(child.text())) for child in element.iter() if child.tag not in _PROSE)
        if not (inner := next((child for child, text in texts if all(end in text for end in ends)), None)):
            return element
        element = inner


def _drop_clutter(article: LexborNode, passages: list[str], extracted: str) -> None:
    """Remove boxes beside the text, such as menus and buttons for sharing."""
    for box in [child for child in article.iter() if child.tag in _WRAPPERS]:
        text = _squeezed(box.text())
        if not (text in extracted or box.css_first(":is(h1,pre,table,figure)") or any(p in text for p in passages)):
            box.decompose()


def _squeezed(text: str) -> str:
    return "".join(text.split())
