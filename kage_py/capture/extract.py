"""From bytes to a resource of the store, together with what it refers to. Runs off the event loop."""

from collections.abc import Set
from dataclasses import dataclass
from email.message import Message
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from kage_py import mimes, reasons
from kage_py.capture.redact import ResourceRedactor
from kage_py.errors import Unavailable
from kage_py.records import (
    HAS_CONTROLS,
    HTML_TYPES,
    AssetRef,
    GeneratedAsset,
    Headers,
    Kind,
    Resource,
    Response,
    Role,
    Snapshot,
)
from kage_py.rewrite.css import decode_sheet
from kage_py.rewrite.discover import ParsedPage, discover_css, discover_html, discover_xml
from kage_py.rewrite.static import browser_would_change, decode_html, looks_like_shell, static_capture
from kage_py.rewrite.xml import is_xml, would_be_mangled
from kage_py.store.bodies import Bodies

_UNKNOWN = "application/octet-stream"
_GZIP = b"\x1f\x8b"


@dataclass(frozen=True, slots=True)
class Extracted:
    resource: Resource
    found: ParsedPage
    issued: Set[str] = frozenset()  # the tokens that it hands a member


def from_capture(
    kind: Kind, key: str, capture: Snapshot, bodies: Bodies, censoring: ResourceRedactor
) -> list[Extracted]:
    """The document first, then what it made."""
    body = bodies.put(capture.html.encode(errors="replace"))
    document = _content(Resource(kind, key, capture.base, "text/html", body, capture.encoding), censoring)
    document.found.traits |= {HAS_CONTROLS} if capture.has_controls else set()
    return [document, *(_content(_made(name, made, bodies), censoring) for name, made in capture.made.items())]


def from_source(
    kind: Kind, key: str, response: Response, render: str, bodies: Bodies, censoring: ResourceRedactor
) -> tuple[list[Extracted], list[tuple[str, str]]]:
    """A document as the server sent it, and warnings. Nothing for a page that `--render auto` has to render."""
    html, encoding = decode_html(response)
    if kind is Kind.PAGE and render == "auto" and browser_would_change(response, html):
        return [], []
    capture = static_capture(html, response.url, encoding, use_noscript=render == "never")
    is_shell = render == "never" and looks_like_shell(capture.html)
    warnings = [("looks empty without its scripts; try it without --render never", "")] if is_shell else []
    return from_capture(kind, key, capture, bodies, censoring), warnings + capture.warnings


def _made(name: str, made: GeneratedAsset, bodies: Bodies) -> Resource:
    return Resource(Kind.ASSET, name, made.base, made.mime or _UNKNOWN, bodies.put(made.data), "utf-8")


def from_file(key: str, response: Response, censoring: ResourceRedactor) -> Extracted:
    """A type that would have it rewritten, when it is not what that type says, gives way to an inert one."""
    mime, body = _mime(response), response.body
    if body.read(0, 2) == _GZIP:
        mime = "application/gzip"
    elif mime in HTML_TYPES:
        mime = _guessed_mime(response)
    if is_xml(mime) and would_be_mangled(body.read()):
        mime = _UNKNOWN if b"\0" in body.read(0, 1024) else "text/plain"
    return _content(
        Resource(Kind.FILE, key, response.url, mime, body, "utf-8", offered_name(response.headers)), censoring
    )


def was_unpacked(response: Response) -> bool:
    """Some servers call the compression of a .gz file its Content-Encoding, and the client then undoes it."""
    names = (offered_name(response.headers), urlsplit(response.url).path)
    is_archive = _mime(response) == "application/gzip" or any(name.lower().endswith((".gz", ".tgz")) for name in names)
    return (
        is_archive and "gzip" in response.headers.get("content-encoding").lower() and response.body.read(0, 2) != _GZIP
    )


def from_asset(need: AssetRef, response: Response, censoring: ResourceRedactor) -> Extracted:
    mime = _mime(response)
    # Many sites answer every unknown address with a page, and status 200.
    if mime in HTML_TYPES and response.body.read(0, 1024).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise Unavailable(reasons.PAGE_FOR_ASSET)
    if "script" in mime:
        raise Unavailable("a script in place of an asset")
    if need.role is Role.STYLE:
        _, encoding = decode_sheet(response.body.read(), response.headers.charset, need.encoding)
        return _content(Resource(Kind.ASSET, need.key, response.url, "text/css", response.body, encoding), censoring)
    mime = _UNKNOWN if mime in HTML_TYPES else mime
    return _content(Resource(Kind.ASSET, need.key, response.url, mime, response.body), censoring)


def _mime(response: Response) -> str:
    mime = mimes.canonical(response.headers.mime)
    if mime in ("", _UNKNOWN, "binary/octet-stream") or not mimes.is_well_formed(mime):
        return _guessed_mime(response)
    return mime


def _guessed_mime(response: Response) -> str:
    if response.body.read(0, 5) == b"%PDF-":
        return "application/pdf"
    names = (offered_name(response.headers), urlsplit(response.url).path)
    guess = next(filter(None, (mimes.type_of(PurePosixPath(name).suffix) for name in names)), "")
    return guess if guess and guess not in HTML_TYPES else _UNKNOWN


def offered_name(headers: Headers) -> str:
    message = Message()
    message["Content-Disposition"] = headers.get("content-disposition")
    return message.get_filename("").encode(errors="replace").decode()


def _content(resource: Resource, censoring: ResourceRedactor) -> Extracted:
    return Extracted(*censoring.apply(resource, _discover), censoring.issued_in(resource))


def _discover(resource: Resource) -> ParsedPage:
    mime, body, base, encoding = resource.mime, resource.body, resource.base, resource.encoding
    if mime in HTML_TYPES:
        return discover_html(body.read().decode(errors="replace"), base, encoding)
    if mime == "text/css" and resource.kind is Kind.ASSET:
        return discover_css(decode_sheet(body.read(), encoding)[0], base, encoding)
    return discover_xml(body.read(), base) if is_xml(mime) else ParsedPage(base)
