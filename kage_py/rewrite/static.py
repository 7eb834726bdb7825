"""Pages taken as the server sent them, without a browser."""

import codecs
import re

from w3lib.encoding import html_body_declared_encoding, html_to_unicode, http_content_type_encoding

from kage_py.records import GeneratedAsset, Response, Snapshot
from kage_py.records.consent import COOKIE_WORDS, DATA_WORDS
from kage_py.rewrite import scriptless
from kage_py.rewrite.html import Document
from kage_py.rewrite.limits import check_html
from kage_py.rewrite.text import outline

# Matched against lower-case source, comments and text included: a false alarm costs only time.
# Each pattern starts with a literal, which makes it many times faster than one joint pattern.
_SIGNS_OF_ACTION = [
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
# A lazy picture or a tracking pixel, perhaps.
_DOUBTFUL_PICTURES = [
    re.compile(pattern)
    for pattern in (
        rb"data-(?:src|lazy|original)",
        rb"""<img(?=[^>]{0,4000}\?)[^>]{0,4000}\swidth\s*=\s*["']?[01]["'\s/>]""",
    )
]
# What could answer a consent notice, on a page without scripts.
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
_PLEA_TEXT = 250  # "Please enable JavaScript", at some length


def _lower(html: str) -> bytes:
    return html.encode(errors="replace").lower()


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
    if any(sign.search(source) for sign in (*_SIGNS_OF_ACTION, *_DOUBTFUL_PICTURES)):
        return True
    has_button = any(sign.search(source) for sign in _BUTTONS)
    return has_button and any(map(html.lower().__contains__, (*COOKIE_WORDS, *DATA_WORDS)))


def looks_like_shell(html: str) -> bool:
    """Whether scripts, which we did not run, seem to provide the content."""
    if len(html) > _LARGEST_SHELL or "<script" not in html.lower():
        return False
    text = outline(html).text
    return len(text) < (_PLEA_TEXT if "javascript" in text.lower() else _SHELL_TEXT)


def static_capture(html: str, url: str, encoding: str, *, use_noscript: bool, depth: int = 0) -> Snapshot:
    """`use_noscript` keeps what the page offers to browsers that run no scripts."""
    capture = Snapshot(html, url, encoding)
    source = _lower(html)
    has_work = use_noscript and (b"<noscript" in source or any(sign.search(source) for sign in _DOUBTFUL_PICTURES))
    if b"srcdoc" not in source and not has_work:
        return capture
    document = Document(html, url, encoding, scripting=not use_noscript)
    if use_noscript:
        capture.warnings = scriptless.adapt(document)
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
