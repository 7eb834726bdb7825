"""Pages captured without a browser: whether that is safe for a page, and the snapshot made from its source."""

import codecs
import re

from selectolax.lexbor import LexborNode
from w3lib.encoding import html_body_declared_encoding, html_to_unicode, http_content_type_encoding

from kage_py import reasons, urls
from kage_py.records import GeneratedAsset, Response, Snapshot
from kage_py.rewrite.html import Document, check_html, deferred_sources
from kage_py.rewrite.text import outline

# Matched against lower-case source, comments and text included: a false alarm costs only time.
# Each pattern starts with a literal, which makes it many times faster than one joint pattern.
_NEEDS_BROWSER = [
    re.compile(pattern)
    for pattern in (
        rb"<(?:script|iframe|frame|object|embed|canvas|\w+[-:]|\?xml)",
        rb"""on(?<=[\s/"']on)[a-z]+\s*=""",
        rb"javascript:",
        rb"--[\w-]{1,200}\s*:[^;}]{0,2000}url\(",
        rb"""class\s*=[^>]{0,200}(?:cookie|consent|gdpr)""",
        rb"""id\s*=[^>]{0,200}(?:cookie|consent|gdpr)""",
    )
]
# Signs of a lazy picture or a tracking pixel.
_DOUBTFUL_PICTURES = [
    re.compile(pattern)
    for pattern in (
        rb"data-(?:src|lazy|original)",
        rb"""<img(?=[^>]{0,4000}\?)[^>]{0,4000}\swidth\s*=\s*["']?[01]["'\s/>]""",
    )
]
# Controls that could dismiss a consent notice on a page without scripts.
_BUTTONS = [
    re.compile(pattern)
    for pattern in (
        *(rb"button", rb"btn", rb"submit", rb"""class\s*=\s*["']?[^"'>]{0,200}close"""),
        rb"""<a\b(?![^>]{0,2000}href\s*=\s*["']?#?[^#"'\s>])""",
        rb"<a\s[^>]{0,2000}+>\s*(?:i |yes,? )?(?:accept|agree|allow|reject|decline|ok|got it)",
    )
]
_FRAME_DEPTH = 5
_LARGEST_SHELL, _SHELL_TEXT = 20_000, 40
_NOTICE_TEXT = 250  # the length of a wordy "Please enable JavaScript"

# What a consent notice mentions. The scripts in render/ look for the same, so a page without any needs no browser.
COOKIE_WORDS = (
    *("cookie", "ciastecz", "eväste", "çerez", "süti", "kakor", "slapuk", "kolačić", "piškot", "informasjonskaps"),
    *("galetes", "küpsis", "sīkdat", "куки", "кукі", "бисквитк", "колачић", "クッキー", "쿠키", "คุกกี้", "עוגיות"),
    "تعريف الارتباط",
)
DATA_WORDS = (
    *("personal data", "your privacy", "tracking technolog", "gdpr", "dsgvo", "rgpd", "données personnelles"),
    *("personenbezogen", "datos personales", "dati personali", "dados pessoais"),
)


def decode_html(response: Response) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    encoding, text = html_to_unicode(response.headers.get("content-type"), response.body.read())
    check_html(text)
    return text, codecs.lookup(encoding).name


def browser_would_change(response: Response, html: str) -> bool:
    """False only where rendering gives the same document as parsing does."""
    if response.headers.mime != "text/html" or response.headers.get("link"):
        return True
    declared = http_content_type_encoding(response.headers.get("content-type")) or html_body_declared_encoding(html)
    if not declared and not html.isascii():
        return True  # the browser's guess at the encoding is what readers see
    source = _lower(html)
    if any(sign.search(source) for sign in (*_NEEDS_BROWSER, *_DOUBTFUL_PICTURES)):
        return True
    has_button = any(sign.search(source) for sign in _BUTTONS)
    return has_button and any(map(html.lower().__contains__, (*COOKIE_WORDS, *DATA_WORDS)))


def looks_like_shell(html: str) -> bool:
    """Whether scripts, which we did not run, seem to provide the content."""
    if len(html) > _LARGEST_SHELL or "<script" not in html.lower():
        return False
    text = outline(html).text
    return len(text) < (_NOTICE_TEXT if "javascript" in text.lower() else _SHELL_TEXT)


def static_capture(html: str, url: str, encoding: str, *, use_noscript: bool, depth: int = 0) -> Snapshot:
    """The snapshot of a page's source, in which each srcdoc frame becomes an asset.

    `use_noscript` keeps what the page offers to browsers that run no scripts.
    """
    capture = Snapshot(html, url, encoding)
    source = _lower(html)
    has_work = use_noscript and (b"<noscript" in source or any(sign.search(source) for sign in _DOUBTFUL_PICTURES))
    if b"srcdoc" not in source and not has_work:
        return capture
    document = Document(html, url, encoding, scripting=not use_noscript)
    if use_noscript:
        capture.warnings = _adapt_to_no_scripts(document)
    for frame in document.select("iframe[srcdoc]") if depth < _FRAME_DEPTH else ():
        inner = static_capture(
            "<!doctype html>" + frame.attrs.sget("srcdoc"),
            document.base,
            encoding,
            use_noscript=use_noscript,
            depth=depth + 1,
        )
        made = GeneratedAsset("text/html", inner.html.encode(), inner.base)
        frame.attrs["src"] = name = made.name
        capture.made |= inner.made | {name: made}
        capture.warnings += [each for each in inner.warnings if each not in capture.warnings]
    if depth >= _FRAME_DEPTH and any(document.select("iframe[srcdoc]")):
        capture.warnings.append(("frames nested too deep", f"over {_FRAME_DEPTH} levels of srcdoc"))
    capture.html = document.serialise()
    return capture


def _lower(html: str) -> bytes:
    return html.encode(errors="replace").lower()


# The page as a reader without scripts sees it.


_TRACKER_REMOVED = reasons.altered("what looks like a tracker was left out; --render auto measures it")
_PLACEHOLDER_REPLACED = reasons.altered(
    "what looks like a placeholder gave way to its data-src; --render auto measures it"
)
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_SIZED = re.compile(r"(?<![\w-])(?:width|height)\s*:(?!\s*[01](?:px)?\s*(?:[;!]|$))", re.IGNORECASE)
_PHOTO = re.compile(r"\.(?:jpe?g|png|webp|avif|svg)\b", re.IGNORECASE)


def _adapt_to_no_scripts(document: Document) -> list[tuple[str, str]]:
    """Show what <noscript> holds, and remove what its markup suggests is a tracker. Returns the warnings."""
    altered: dict[str, str] = {}
    for element in reversed(list(document.select("noscript :is(img,iframe,meta)"))):
        if element.tag == "meta":
            element.decompose()
        elif (
            _is_tiny(element)
            or _HIDDEN.search(element.attrs.sget("style"))
            or _is_bare_third_party_image(element, document.base)
        ):
            altered[_TRACKER_REMOVED] = _source_host(element, document.base)
            element.decompose()
    fallbacks = {each.attrs.get("src") for each in document.select("noscript img[src]")}
    for image in reversed(list(document.select("img:not(noscript *)"))):
        source, deferred = image.attrs.sget("src"), deferred_sources(image.attributes)
        if deferred.get("src") in fallbacks:
            image.decompose()  # or the picture would show twice
        elif source and deferred.get("src", source) != source:
            altered[_PLACEHOLDER_REPLACED] = image.attrs.sget("alt")[:80]
        elif "?" in source and _is_tiny(image):
            altered[_TRACKER_REMOVED] = _source_host(image, document.base)
            del image.attrs["src"]
    for element in list(document.select("noscript")):
        element.unwrap(delete_empty=True)
    return list(altered.items())


def _is_tiny(element: LexborNode) -> bool:
    """Sites also write width="1" height="1" for a square, and leave its size to a style."""
    read = element.attrs.sget
    is_styled = any(map(read, ("class", "srcset", "alt"))) or _SIZED.search(read("style"))
    return {read("width"), read("height")} <= {"0", "1"} and not is_styled


def _is_bare_third_party_image(element: LexborNode, base: str) -> bool:
    """An image from another host, with no attribute that describes it and no picture's extension."""
    is_bare = element.tag == "img" and {"src", "border"}.issuperset(element.attributes)
    return (
        is_bare
        and _source_host(element, base) not in ("", *base.split("/")[2:3])
        and not _PHOTO.search(element.attrs.sget("src"))
    )


def _source_host(element: LexborNode, base: str) -> str:
    url = urls.absolute(element.attrs.sget("src"), base) or ""
    return urls.host(url) if urls.is_web(url) else ""
