"""Takes a saved page and its frames apart into text, head tags, links, styles and other markup."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import quote, unquote, urlsplit

from selectolax.lexbor import LexborNode

from kage_py import urls
from kage_py.mirror.names import MIRROR_BASE, linked_file
from kage_py.records import Role
from kage_py.rewrite.css import walk_css
from kage_py.rewrite.generated_ids import PREFIX
from kage_py.rewrite.html import Document, empty
from kage_py.rewrite.references import Reference, UrlWalker
from kage_py.rewrite.sanitize import STRUCTURED_DATA
from kage_py.rewrite.text import Line, read_hidden_lines, read_lines
from kage_py.tools.diff.assets import family_of
from kage_py.tools.diff.mirrors import ComparedMirror
from kage_py.tools.diff.recording import Recording
from kage_py.tools.diff.wording import without_data

_FRAME_DEPTH, _MOST_FRAMES = 8, 200
_HEAD_TAGS = ":is(meta:is([name],[property],[itemprop])[content],link:is([rel~=canonical i],[rel~=alternate i])[href])"
_OURS = ':is(script,meta[http-equiv="content-security-policy" i])'
# Our own marks. One new element renumbers all that follow it.
_NUMBERING = re.compile(
    rf' data-kage-(?:node|href|src)="[^"]*"|<template data-kage-part=""></template>|(?<={PREFIX})\d+'
)
_CONTROL_DEPTH = 8
_LONGEST_LABEL = 80


@dataclass
class PageContent:
    lines: list[Line] = field(default_factory=list)
    hidden: list[Line] = field(default_factory=list)
    head: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # values by name
    links: list[tuple[str, str]] = field(default_factory=list)  # words and target
    styles: list[str] = field(default_factory=list)  # of <style> elements
    controls: int = 0  # that were recorded
    markup: str = ""  # without the head tags, link targets and styles above


class PageReader:
    def __init__(self, mirror: ComparedMirror, ignore: Sequence[str]) -> None:
        self._mirror = mirror
        self._ignore = ignore

    def loaded_files(self, page: str, assets: Sequence[str]) -> list[str]:
        """Those of the page's assets that it still needs without the ignored parts."""
        files, unseen = [page], set(assets)

        def note(reference: Reference) -> str:
            if reference.role is not Role.LINK and (file := _file_of(reference.url)) in unseen:
                unseen.remove(file)
                files.append(file)
            return reference.written

        for file in files:  # it grows
            if family_of(file) == "style":
                walk_css(self._mirror.read(file), UrlWalker(MIRROR_BASE + quote(file), note))
            elif file == page or family_of(file) == "frame":
                document = self._document(file)
                for scope in document.scopes:
                    for _ in document.walk(scope, note):
                        pass
        return files[1:]

    def html(self, file: str) -> str:
        """Without the ignored parts."""
        return self._document(file).serialise() if self._ignore else self._mirror.read(file)

    def read(self, page: str, assets: Sequence[str], names: Mapping[str, str]) -> PageContent:
        """`names` are what to call those files that the other mirror has under another name."""
        content = PageContent(lines=self._lines(page, (), iter(range(_MOST_FRAMES))))
        for file in [page, *(each for each in assets if family_of(each) == "frame")][:_MOST_FRAMES]:
            document = self._document(file)
            content.hidden += read_hidden_lines(document)
            _take_recording(document, content)
            if file == page:
                _take_head(document, content)
            self._use_site_paths(document, names)
            _take_links_and_styles(document, content)
            content.markup += without_data(_NUMBERING.sub("", document.serialise()))
        return content

    def _lines(self, file: str, parents: tuple[str, ...], allowance: Iterator[int]) -> list[Line]:
        def read_frame(source: str) -> list[Line]:
            frame = linked_file(file, source.partition("#")[0])
            is_page = family_of(frame) == "frame" and ":" not in source and frame not in (file, *parents)
            has_room = len(parents) < _FRAME_DEPTH and next(allowance, None) is not None
            return self._lines(frame, (*parents, file), allowance) if is_page and has_room else []

        return read_lines(self._document(file), read_frame)

    def _document(self, file: str) -> Document:
        document = Document(self._mirror.read(file), MIRROR_BASE + quote(file))
        for selector in self._ignore:
            _remove(document, selector)
        for _ in range(_CONTROL_DEPTH if self._ignore else 0):
            if not (orphans := Recording(document).orphans()):
                break
            _remove(document, ",".join(orphans))
        return document

    def _use_site_paths(self, document: Document, names: Mapping[str, str]) -> None:
        """Then it makes no difference where a file was saved, or whether a link's target was."""
        for scope in document.scopes:
            for element, (name, value) in document.walk(scope, partial(self._site_path, names)):
                if name and value is not None:
                    element.attrs[name] = value

    def _site_path(self, names: Mapping[str, str], reference: Reference) -> str:
        if not (file := _file_of(reference.url)):
            return self._mirror.path(reference.url)
        path, fragment = names.get(file) or self._mirror.path_of_file(file), urlsplit(reference.url).fragment
        return f"{path}#{fragment}" if fragment else path


def _file_of(url: str) -> str:
    return unquote(urls.without_fragment(url).removeprefix(MIRROR_BASE)) if url.startswith(MIRROR_BASE) else ""


def _remove(document: Document, selector: str) -> None:
    for scope in reversed(document.scopes):  # the innermost first, since removing a node frees what is below it
        for element in reversed(list({each.mem_id: each for each in scope.css(selector)}.values())):
            if element.tag in ("html", "head"):
                empty(element)
            else:
                element.decompose()
    document.find_scopes()


def _take_recording(document: Document, content: PageContent) -> None:
    recording = Recording(document)
    content.controls += recording.count_controls()
    content.hidden += map(Line, recording.texts())
    _remove(document, _OURS)


def _take_head(document: Document, content: PageContent) -> None:
    for element in document.select(_HEAD_TAGS):
        read = element.attrs.sget
        name = read("name") or read("property") or read("itemprop") or f"{read('rel')} {read('hreflang')}"
        content.head[name.strip().lower()].append(" ".join((read("content") or read("href")).split()))
    for element in document.select(f"[{STRUCTURED_DATA}]"):
        values = _json_values(element.attrs.sget(STRUCTURED_DATA))
        content.head["structured data"] += (f"{path}: {value}".removeprefix(": ") for path, value in values)
    _remove(document, f":is({_HEAD_TAGS},[{STRUCTURED_DATA}])")


def _json_values(text: str) -> Iterator[tuple[str, object]]:
    """Each plain value with the keys that lead to it, as ("offers.price", 12). What is not JSON is one value."""
    try:
        waiting = [("", json.loads(text))]
    except (ValueError, RecursionError):
        waiting = [("", " ".join(text.split()))]
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, dict):
            waiting += ((f"{path}.{key}".removeprefix("."), value[key]) for key in sorted(value, reverse=True))
        elif isinstance(value, list):
            waiting += ((path, each) for each in reversed(value))
        else:
            yield path, value


def _take_links_and_styles(document: Document, content: PageContent) -> None:
    for link in list(document.select(":is(a,area)[href]")):
        content.links.append((_label(link), link.attrs.sget("href")))
        del link.attrs["href"]
    for style in list(document.select("style")):
        content.styles.append(style.text())
        empty(style)


def _label(link: LexborNode) -> str:
    if words := " ".join(link.text().split()):
        return words[:_LONGEST_LABEL]
    picture = link.css_first("img[alt]") or link
    return (link.attrs.sget("aria-label") or link.attrs.sget("title") or picture.attrs.sget("alt"))[:_LONGEST_LABEL]
