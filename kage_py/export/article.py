"""Finds the main content of a page.

Where a page marks it, all of that is kept. Elsewhere trafilatura tells which text is the article, and we take the
element that holds that text: its own output loses code blocks, figures and headings with links. It finds no article in
a list of products or links, so such a page is kept whole, less its surroundings.
"""

import warnings

from selectolax.lexbor import LexborNode

from kage_py.rewrite.html import Document, prepend
from kage_py.rewrite.text import MAIN, remove_all

with warnings.catch_warnings(action="ignore"):  # about proxies, for downloads that we never ask of it
    import trafilatura

_SHORTEST_ARTICLE = 200
_SHORTEST_PASSAGE = 20  # a shorter one may be anywhere
_SURROUNDINGS = ":is(aside,footer,body > header,[role=banner],[role=contentinfo])"
_WRAPPERS = ("article", "aside", "center", "div", "footer", "form", "header", "section")
_PROSE = ("blockquote", "dl", "ol", "p", "pre", "ul")


def main_content(document: Document) -> LexborNode:
    main = document.root.css_first(MAIN)
    if main and main.text(strip=True):
        return main
    page = document.serialise()
    text = trafilatura.extract(page, favor_recall=True, fast=True, include_comments=False) or ""
    lines = [_squeezed(line.strip("-| ")) for line in text.splitlines()]
    whole = _squeezed(document.root.text())
    passages = [line for line in lines if len(line) >= _SHORTEST_PASSAGE and line in whole]
    if sum(map(len, passages)) < _SHORTEST_ARTICLE:
        remove_all(document.root, _SURROUNDINGS)
        return document.root
    article = _holder(document.root, passages)
    _drop_clutter(article, passages, "".join(lines))
    headings = document.root.css("h1")
    if len(headings) == 1 and not article.css_first("h1"):
        prepend(article, headings[0])
    return article


def _holder(element: LexborNode, passages: list[str]) -> LexborNode:
    """The innermost container of the first and the last passages."""
    ends = passages[:10] + passages[-10:]
    while True:
        texts = ((child, _squeezed(child.text())) for child in element.iter() if child.tag not in _PROSE)
        if not (inner := next((child for child, text in texts if all(end in text for end in ends)), None)):
            return element
        element = inner


def _drop_clutter(article: LexborNode, passages: list[str], extracted: str) -> None:
    """Boxes beside the text, such as menus and buttons for sharing."""
    for box in [child for child in article.iter() if child.tag in _WRAPPERS]:
        text = _squeezed(box.text())
        if not (text in extracted or box.css_first(":is(h1,pre,table,figure)") or any(p in text for p in passages)):
            box.decompose()


def _squeezed(text: str) -> str:
    return "".join(text.split())
