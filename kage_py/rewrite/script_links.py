"""Guesses at addresses in the text of scripts, for --script-links."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePosixPath

from kage_py import mimes, urls
from kage_py.records import Body, Response
from kage_py.rewrite.html import Document
from kage_py.rewrite.static import decode_html

_MOST_ADDRESSES = 500  # in one page or script
# A whole literal, not a piece that is joined to another.
_LITERAL = re.compile(r"""(?<!\+)(?<!\+ )(["'`])([^\s"'`<>{}()*,|^]{1,500})\1(?! ?\+)""")
_NAVIGATES = re.compile(r"(?:location(?:\.href)? ?= ?|location\.(?:assign|replace)\(|window\.open\()\Z")
_DOWNLOAD = re.compile(r"image/|audio/|video/|application/(pdf|zip|gzip|epub|msword|vnd\.)|text/csv")


def links_in_page(response: Response) -> tuple[list[str], list[str], str]:
    """The addresses in inline scripts and handlers, the script files, and the URL that addresses are relative to."""
    document = Document(decode_html(response)[0], response.url)
    files = (urls.absolute(each.attrs.sget("src"), document.base) for each in document.select("script[src]"))
    return _resolved(_addresses("\n".join(_code(document))), document.base), list(filter(None, files)), document.base


def links_in_script(response: Response, base: str) -> list[str]:
    return _resolved(_addresses_in_body(response.body), base)


@lru_cache(maxsize=32)  # most pages of a site load the same files
def _addresses_in_body(body: Body) -> list[str]:
    return _addresses(body.read().decode(errors="replace"))


def _resolved(addresses: list[str], base: str) -> list[str]:
    found = filter(None, (urls.absolute(each, base) for each in addresses))
    return [url if urls.route(url) else urls.without_fragment(url) for url in found if urls.is_web(url)]


def _code(document: Document) -> Iterator[str]:
    yield from (script.text() for script in document.select("script"))
    for element in document.select("*"):
        for name, value in element.attributes.items():
            if value and (name.startswith("on") or value.lower().startswith("javascript:")):
                yield value


def _addresses(code: str) -> list[str]:
    found: dict[str, None] = {}
    for literal in _LITERAL.finditer(code):
        text, start = literal[2].replace("\\/", "/"), literal.start()
        is_address = _names_a_file(text) or _NAVIGATES.search(code[max(start - 20, 0) : start])
        if is_address and "\\" not in text:
            found[text] = None
            if len(found) == _MOST_ADDRESSES:
                break
    return list(found)


def _names_a_file(text: str) -> bool:
    suffix = PurePosixPath(re.split("[?#]", text)[0]).suffix.lower()
    is_known = mimes.GUESSED_PAGE_SUFFIX.fullmatch(suffix) or _DOWNLOAD.match(mimes.type_of(suffix))
    return bool(is_known) and not text.endswith("=")
