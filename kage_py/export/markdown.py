"""The main content of a page as Markdown, in GitHub's dialect. The formats jsonl and markdown are made from it."""

import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter
from selectolax.lexbor import LexborNode

from kage_py import urls
from kage_py.export import markdown_tables
from kage_py.export.content import main_content
from kage_py.export.markdown_syntax import escaped, fence, link_target
from kage_py.export.sources import Target
from kage_py.mirror.manifest import ManifestEntry, documents_of
from kage_py.mirror.names import linked_file
from kage_py.rewrite.html import parse_element, set_text
from kage_py.rewrite.text import description_of, flat_document, part_neighbours, read_page, remove_all, remove_menus

_HEADING = ":is(h1,h2,h3,h4,h5,h6)"
_LINE_NUMBERS = ":is(td,pre span):is(.linenos,.lineno,.lnt,.ln,.gutter,.rouge-gutter,.line-numbers-rows)"
_TABLE_PARTS = ("table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td")


class MarkdownPage(NamedTuple):
    title: str
    description: str
    markdown: str


Locator = Callable[[Target], str]  # gives the address to write, or "" to keep only the text


def convert_page(mirror: Path, entry: ManifestEntry, locate: Locator) -> MarkdownPage:
    """A page without text of its own is that of its frames."""
    page, *frames = documents_of(mirror, entry)
    found = _convert(mirror, page, locate)
    framed = (_convert(mirror, frame, locate).markdown for frame in frames)
    return found if found.markdown else found._replace(markdown="\n\n".join(filter(None, framed)))


def _convert(mirror: Path, path: Path, locate: Locator) -> MarkdownPage:
    title, document = flat_document(path)
    description = description_of(document)
    part_neighbours(document.root)
    try:
        content = _tidied(main_content(document), path.name)
        markdown = _MarkdownWriter(path.relative_to(mirror).as_posix(), locate).write(content)
    except RecursionError:
        markdown = ""
    return MarkdownPage(title, description, markdown or escaped(read_page(path).text))


def _tidied(root: LexborNode, name: str) -> LexborNode:
    remove_menus(root)
    remove_all(root, f":is(svg,button:not({_HEADING} *),{_LINE_NUMBERS})")
    for card in root.css(f"a:has(p,div,{_HEADING})"):  # or the spaces between cards become lines
        card.insert_before(parse_element("<div></div>"))
        card.insert_after(parse_element("<div></div>"))
    _drop_permalinks(root, name)
    for block in reversed(root.css("pre")):
        _flatten_code(block)
    for span in reversed(root.css("* span")):  # they mean nothing in Markdown, and each element is slow to convert
        if span.mem_id != root.mem_id:
            span.unwrap(delete_empty=True)
    return root


def _flatten_code(block: LexborNode) -> None:
    for line_break in block.css("br"):
        line_break.replace_with("\n")
    for line in reversed(block.css("div")):  # some highlighters end a line by its element alone
        if line.next and line.next.tag == "div" and not line.text().endswith("\n"):
            line.insert_after("\n")
    if code := block.css_first("code[class]"):
        block.attrs["class"] = f"{block.attrs.sget('class')} {code.attrs.sget('class')}"
    set_text(block, block.text())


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
    def __init__(self, file: str, locate: Locator) -> None:
        super().__init__(heading_style="ATX", sub_symbol="<sub>", sup_symbol="<sup>")
        self._file = file
        self._locate = locate
        self._target = lru_cache(maxsize=1024)(self._find_target)
        self._tables: dict[str, str] = {}

    def write(self, root: LexborNode) -> str:
        """Tables of data are written aside: markdownify is slow at them, and knows no cell that spans rows."""
        for table in list(filter(markdown_tables.holds_data, root.css("table"))):
            self._tables[name := str(len(self._tables))] = markdown_tables.as_markdown(table, self._cell)
            if table.mem_id == root.mem_id:
                return self._tables[name]
            table.replace_with(parse_element(f'<kage-table name="{name}"></kage-table>'))
        soup = BeautifulSoup(root.inner_html or "", "html.parser")
        for part in soup.find_all(_TABLE_PARTS):  # what is left only lays the page out
            part.name = "div"
        return str(self.convert_soup(soup)).strip()

    def _cell(self, cell: LexborNode) -> str:
        """Most cells hold only text or a link, which need no second parse."""
        elements = list(cell.iter())
        words = " ".join(cell.text().split())
        if not elements:
            return escaped(words)
        if (link := elements[0]).tag == "a" and len(cell.css("*")) == 2 and words == " ".join(link.text().split()):
            return self._link(escaped(words, is_label=True), link.attrs.sget("href"))
        soup = BeautifulSoup(cell.inner_html or "", "html.parser")
        return str(self.process_tag(soup, {"td"}))  # type: ignore[attr-defined]

    def _find_target(self, href: str, is_picture: bool = False) -> str:
        if urls.is_web(href) or href.startswith(("mailto:", "tel:")):
            return link_target(href)
        if href in ("", "#") or href.startswith("data:"):
            return ""
        address, _, anchor = href.partition("#")
        path = address.partition("?")[0]
        file = linked_file(self._file, path) if path else self._file
        return link_target(self._locate(Target(file, anchor, is_picture)))

    def _link(self, text: str, href: str) -> str:
        if not (words := text.strip()) or not (target := self._target(href)):
            return text
        if "\n\n" in words or re.match("#+ ", words):  # a card; Markdown has no link around blocks
            return f"\n\n{words}\n\n{_bare_link(target)}\n\n"
        return text.replace(words, f"[{words}]({target})", 1)

    def escape(self, text: str, parent_tags: set[str]) -> str:
        """A line break in the source means nothing, and could put a sign such as - at the start of a line."""
        return escaped(text.replace("\n", " "), is_label="a" in parent_tags)

    def convert_a(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return text if "_noformat" in parent_tags else self._link(text, el.get("href", ""))

    def convert_img(self, el: Any, text: str, parent_tags: set[str]) -> str:
        words = escaped(" ".join(el.get("alt", "").split()), is_label=True)
        target = self._target(el.get("src") or "".join(el.get("srcset", "").split()[:1]).rstrip(","), True)
        return f"![{words}]({target})" if target else words

    def convert_video(self, el: Any, text: str, parent_tags: set[str]) -> str:
        target = self._target((el if el.get("src") else el.find("source", src=True) or el).get("src", ""))
        return _bare_link(target) if target else ""

    convert_audio = convert_video

    def convert_code(self, el: Any, text: str, parent_tags: set[str]) -> str:
        line = text if "pre" in parent_tags else text.replace("\n", " ")
        return str(super().convert_code(el, line, parent_tags))  # type: ignore[misc]

    convert_kbd = convert_samp = convert_code

    def convert_pre(self, el: Any, text: str, parent_tags: set[str]) -> str:
        if not (code := re.sub(r"\A\s*\n", "", text).rstrip()):
            return ""
        if "td" in parent_tags:  # a cell cannot hold a block
            return "\n" + "".join(f"{self.convert_code(el, line, parent_tags)}\n" for line in code.split("\n"))
        return f"\n\n{fence(code)}{_language(el)}\n{code}\n{fence(code)}\n\n"

    def convert_li(self, el: Any, text: str, parent_tags: set[str]) -> str:
        """markdownify counts the earlier items anew for each one."""
        bullet = "- "
        if el.parent.name == "ol":
            start = el.parent.get("start", "")
            number = int(start) if re.fullmatch("[0-9]{1,8}", start) else 1
            bullet, el.parent["start"] = f"{number}. ", str(number + 1)
        return bullet + re.sub(r"\n(?=.)", "\n" + " " * len(bullet), text.strip()) + "\n" if text.strip() else "\n"

    def convert_dd(self, el: Any, text: str, parent_tags: set[str]) -> str:
        """Markdown has no definition lists, and would take an indented definition for code."""
        return f"\n\n{text.strip()}\n\n"

    convert_dt = convert_dd

    def convert_kage_table(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return f"\n\n{self._tables.get(el.get('name'), text)}\n\n"


def _bare_link(target: str) -> str:
    """Angle brackets make a link only of an absolute URL."""
    return f"<{target}>" if ":" in target.partition("/")[0] else f"[{escaped(target, is_label=True)}]({target})"


def _language(block: Any) -> str:
    """Highlighters name the language on the block, on its code or on a wrapper."""
    classes = " ".join(" ".join(each.get("class", ())) for each in (block, *block.find_parents(limit=2)))
    return "".join(re.findall(r"\b(?:language|lang|highlight)-(?!default|none)([\w+#-]+)", classes)[:1])
