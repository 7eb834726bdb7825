"""A page as it is meant for a reader without scripts. With no browser to show it, only its markup can tell."""

import re

from selectolax.lexbor import LexborNode

from kage_py import reasons, urls
from kage_py.rewrite.attributes import deferred_sources
from kage_py.rewrite.html import Document

_TRACKER = reasons.altered("what looks like a tracker was left out; --render auto measures it")
_STAND_IN = reasons.altered("what looks like a placeholder gave way to its data-src; --render auto measures it")
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_SIZED = re.compile(r"(?<![\w-])(?:width|height)\s*:(?!\s*[01](?:px)?\s*(?:[;!]|$))", re.IGNORECASE)
_PHOTO = re.compile(r"\.(?:jpe?g|png|webp|avif|svg)\b", re.IGNORECASE)


def adapt(document: Document) -> list[tuple[str, str]]:
    """Shows what <noscript> holds, and leaves out trackers. Returns the alterations."""
    altered: dict[str, str] = {}
    for element in reversed(list(document.select("noscript :is(img,iframe,meta)"))):
        if element.tag == "meta":
            element.decompose()
        elif _is_tiny(element) or _HIDDEN.search(element.attrs.sget("style")) or _is_stray(element, document.base):
            altered[_TRACKER] = _host(element, document.base)
            element.decompose()
    fallbacks = {each.attrs.get("src") for each in document.select("noscript img[src]")}
    for image in reversed(list(document.select("img:not(noscript *)"))):
        source, deferred = image.attrs.sget("src"), deferred_sources(image.attributes)
        if deferred.get("src") in fallbacks:
            image.decompose()  # or the picture would show twice
        elif source and deferred.get("src", source) != source:
            altered[_STAND_IN] = image.attrs.sget("alt")[:80]
        elif "?" in source and _is_tiny(image):
            altered[_TRACKER] = _host(image, document.base)
            del image.attrs["src"]
    for element in list(document.select("noscript")):
        element.unwrap(delete_empty=True)
    return list(altered.items())


def _is_tiny(element: LexborNode) -> bool:
    """Sites also write width="1" height="1" for a square, and leave its size to a style."""
    read = element.attrs.sget
    is_styled = any(map(read, ("class", "srcset", "alt"))) or _SIZED.search(read("style"))
    return {read("width"), read("height")} <= {"0", "1"} and not is_styled


def _is_stray(element: LexborNode, base: str) -> bool:
    """Another site's picture, of which the page says nothing at all."""
    is_bare = element.tag == "img" and {"src", "border"}.issuperset(element.attributes)
    return (
        is_bare
        and _host(element, base) not in ("", *base.split("/")[2:3])
        and not _PHOTO.search(element.attrs.sget("src"))
    )


def _host(element: LexborNode, base: str) -> str:
    url = urls.absolute(element.attrs.sget("src"), base) or ""
    return urls.host(url) if urls.is_web(url) else ""
