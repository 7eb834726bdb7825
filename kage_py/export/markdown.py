"""The main content of a page as Markdown."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from markdownify import MarkdownConverter
from selectolax.lexbor import LexborNode

from kage_py.export.article import main_content
from kage_py.rewrite.html import parse_element, set_text
from kage_py.rewrite.text import flat_document, part_neighbours, read_page, remove_all, remove_menus

_HEADING = ":is(h1,h2,h3,h4,h5,h6)"
_ENDS_A_TARGET = re.compile(r"[\0- ()<>|\\]")


def as_markdown(path: Path, locate: Callable[[str], str]) -> tuple[str, str]:
    """The title and the content. `locate` gives the URL for a link or picture, or nothing to leave only its words."""
    title, document = flat_document(path)
    part_neighbours(document.root)
    try:
        markdown = _Converter(locate).convert(_tidied(main_content(document), path.name)).strip()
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
    """The links of headings to themselves. `name` is that of the page's file."""
    for link in reversed(root.css(f"{_HEADING} a[href*='#']")):
        if unquote(link.attrs.sget("href").partition("#")[0]) not in ("", name):
            continue
        if any(map(str.isalnum, link.text())):
            del link.attrs["href"]
        else:
            link.decompose()


class _Converter(MarkdownConverter):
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
    """Highlighters name it on the block, on its code or on a wrapper."""
    classes = " ".join(" ".join(each.get("class", ())) for each in (block, *block.find_parents(limit=2)))
    return "".join(re.findall(r"\b(?:language|lang|highlight)-(?!default|none)([\w+#-]+)", classes)[:1])
