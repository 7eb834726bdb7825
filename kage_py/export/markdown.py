"""The main content of a page as Markdown."""

import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from markdownify import MarkdownConverter
from selectolax.lexbor import LexborNode

from kage_py.rewrite.html import Document, parse_element, prepend, set_text
from kage_py.rewrite.text import MAIN, flat_document, part_neighbours, read_page, remove_all, remove_menus

with warnings.catch_warnings(action="ignore"):  # it warns about proxies, though kage never has it download
    import trafilatura

_SHORTEST_ARTICLE = 200
_SHORTEST_PASSAGE = 20  # shorter text may also occur outside the article
_PAGE_FURNITURE = ":is(aside,footer,body > header,[role=banner],[role=contentinfo])"
_WRAPPERS = ("article", "aside", "center", "div", "footer", "form", "header", "section")
_PROSE = ("blockquote", "dl", "ol", "p", "pre", "ul")
_HEADING = ":is(h1,h2,h3,h4,h5,h6)"
_ENDS_A_TARGET = re.compile(r"[\0- ()<>|\\]")


def as_markdown(path: Path, locate: Callable[[str], str]) -> tuple[str, str]:
    """The title and the content. `locate` gives the URL for a link or picture, or "" to keep only its text."""
    title, document = flat_document(path)
    part_neighbours(document.root)
    try:
        markdown = _MarkdownWriter(locate).convert(_tidied(main_content(document), path.name)).strip()
    except RecursionError:
        markdown = ""
    return title, markdown or read_page(path).text


def _tidied(root: LexborNode, name: str) -> str:
    remove_menus(root)
    remove_all(root, f":is(svg,button:not({_HEADING} *))")
    for card in root.css(f"a:has(p,div,{_HEADING})"):  # or the spaces between cards become lines
        card.insert_before(parse_element("<div></div>"))
        card.insert_after(parse_element("<div></div>"))
    _drop_permalinks(root, name)
    for block in reversed(root.css("pre")):
        for line_break in block.css("br"):
            line_break.replace_with("\n")
        if code := block.css_first("code[class]"):
            block.attrs["class"] = f"{block.attrs.sget('class')} {code.attrs.sget('class')}"
        set_text(block, block.text())  # highlighting is most of the markup of a manual, and slow to convert
    return root.inner_html or ""


def _drop_permalinks(root: LexborNode, name: str) -> None:
    """Remove the links from headings to themselves. `name` is that of the page's file."""
    for link in reversed(root.css(f"{_HEADING} a[href*='#']")):
        if unquote(link.attrs.sget("href").partition("#")[0]) not in ("", name):
            continue
        if any(map(str.isalnum, link.text())):
            del link.attrs["href"]
        else:
            link.decompose()


class _MarkdownWriter(MarkdownConverter):
    def __init__(self, locate: Callable[[str], str]) -> None:
        super().__init__(heading_style="ATX", bullets="-", table_infer_header=True, code_language_callback=_language)
        self._locate = locate

    def _target(self, href: str | None) -> str:
        return _ENDS_A_TARGET.sub(lambda found: f"%{ord(found[0]):02X}", self._locate(href or ""))

    def escape(self, text: str, parent_tags: set[str]) -> str:
        """The site's text must not turn into emphasis, a tag or a link."""
        brackets = r"[\[\]]" if "a" in parent_tags else r"\](?=\()"
        return re.sub(rf"[*_]|<(?=[a-zA-Z/!?])|\\(?![^\W_])|{brackets}", r"\\\g<0>", text)

    def convert_a(self, el: Any, text: str, parent_tags: set[str]) -> str:
        words, target = text.strip(), self._target(el.get("href"))
        if not words or not target or "_noformat" in parent_tags:
            return text
        if "\n\n" in words or re.match("#+ ", words):  # a card; Markdown has no link around blocks
            return f"\n\n{words}\n\n<{target}>\n\n"
        return text.replace(words, f"[{words}]({target})", 1)

    def convert_img(self, el: Any, text: str, parent_tags: set[str]) -> str:
        words = self.escape(" ".join(el.get("alt", "").split()), {"a"})
        target = self._target(el.get("src") or "".join(el.get("srcset", "").split()[:1]).rstrip(","))
        return f"![{words}]({target})" if target else words

    def convert_video(self, el: Any, text: str, parent_tags: set[str]) -> str:
        target = self._target((el if el.get("src") else el.find("source", src=True) or el).get("src"))
        return f"<{target}>" if target else ""

    convert_audio = convert_video


def _language(block: Any) -> str:
    """Highlighters name the language on the block, on its code or on a wrapper."""
    classes = " ".join(" ".join(each.get("class", ())) for each in (block, *block.find_parents(limit=2)))
    return "".join(re.findall(r"\b(?:language|lang|highlight)-(?!default|none)([\w+#-]+)", classes)[:1])


def main_content(document: Document) -> LexborNode:
    """The element that the page marks as its main content, or else the one that holds its article.

    trafilatura only tells which text is the article: its own output loses code blocks, figures and headings with links.
    It finds no article in a list of products or links, so such a page is kept whole, less header, footer and asides.
    """
    main = document.root.css_first(MAIN)
    if main and main.text(strip=True):
        return main
    page = document.serialise()
    text = trafilatura.extract(page, favor_recall=True, fast=True, include_comments=False) or ""
    lines = [_squeezed(line.strip("-| ")) for line in text.splitlines()]
    whole = _squeezed(document.root.text())
    passages = [line for line in lines if len(line) >= _SHORTEST_PASSAGE and line in whole]
    if sum(map(len, passages)) < _SHORTEST_ARTICLE:
        remove_all(document.root, _PAGE_FURNITURE)
        return document.root
    article = _container(document.root, passages)
    _drop_clutter(article, passages, "".join(lines))
    headings = document.root.css("h1")
    if len(headings) == 1 and not article.css_first("h1"):
        prepend(article, headings[0])
    return article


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
