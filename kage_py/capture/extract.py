"""From bytes to a resource of the store, together with what it refers to. Runs in a worker process."""

from email.message import Message
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from kage_py import mimes, queries, reasons
from kage_py.capture.redact import ResourceRedactor
from kage_py.errors import Unavailable
from kage_py.records.crawl import HAS_CONTROLS, AssetRef, GeneratedAsset, Kind, Resource, Role, Snapshot
from kage_py.records.http import HTML_TYPES, Headers, Response
from kage_py.records.visit import Extracted, ParsedPage
from kage_py.rewrite.css import decode_sheet
from kage_py.rewrite.discover import discover_css, discover_html, discover_xml
from kage_py.rewrite.static import browser_would_change, decode_html, looks_like_shell, static_capture
from kage_py.rewrite.xml import is_xml, would_be_mangled
from kage_py.store.bodies import Bodies

_UNKNOWN = "application/octet-stream"
_GZIP = b"\x1f\x8b"


def from_snapshot(kind: Kind, key: str, snapshot: Snapshot, redactor: ResourceRedactor) -> list[Extracted]:
    """The document first, then the assets that it generated."""
    body = redactor.bodies.put(snapshot.html.encode(errors="replace"))
    document = _extracted(Resource(kind, key, snapshot.base, "text/html", body, snapshot.encoding), redactor)
    document.parsed.traits |= {HAS_CONTROLS} if snapshot.has_controls else set()
    return [
        document,
        *(_extracted(_generated(name, made, redactor.bodies), redactor) for name, made in snapshot.made.items()),
    ]


def from_source(
    kind: Kind, key: str, response: Response, render: str, redactor: ResourceRedactor
) -> tuple[list[Extracted], list[tuple[str, str]]]:
    """A document as the server sent it, and warnings. Nothing for a page that `--render auto` has to render."""
    html, encoding = decode_html(response)
    if kind is Kind.PAGE and render == "auto" and browser_would_change(response, html):
        return [], []
    snapshot = static_capture(html, response.url, encoding, use_noscript=render == "never")
    is_shell = render == "never" and looks_like_shell(snapshot.html)
    warnings = [("looks empty without its scripts; try it without --render never", "")] if is_shell else []
    return from_snapshot(kind, key, snapshot, redactor), warnings + snapshot.warnings


def parse_source(page: Response) -> ParsedPage:
    html, encoding = decode_html(page)
    return discover_html(html, page.url, encoding)


def _generated(name: str, made: GeneratedAsset, bodies: Bodies) -> Resource:
    return Resource(Kind.ASSET, name, made.base, made.mime or _UNKNOWN, bodies.put(made.data), "utf-8")


def from_file(key: str, response: Response, redactor: ResourceRedactor) -> Extracted:
    """A file that is not the HTML or XML that its type says gets an inert type, so that it is not rewritten."""
    mime, body = _mime(response), response.body
    if body.read(0, 2) == _GZIP:
        mime = "application/gzip"
    elif mime in HTML_TYPES:
        mime = _guessed_mime(response)
    if is_xml(mime) and would_be_mangled(body.read()):
        mime = _UNKNOWN if b"\0" in body.read(0, 1024) else "text/plain"
    return _extracted(
        Resource(Kind.FILE, key, response.url, mime, body, "utf-8", offered_name(response.headers)), redactor
    )


def was_unpacked(response: Response) -> bool:
    """Some servers call the compression of a .gz file its Content-Encoding, and the client then undoes it."""
    names = (offered_name(response.headers), urlsplit(response.url).path)
    is_archive = _mime(response) == "application/gzip" or any(name.lower().endswith((".gz", ".tgz")) for name in names)
    return (
        is_archive and "gzip" in response.headers.get("content-encoding").lower() and response.body.read(0, 2) != _GZIP
    )


def from_asset(asset: AssetRef, response: Response, redactor: ResourceRedactor) -> Extracted:
    mime = _mime(response)
    # Many sites answer every unknown address with a page, and status 200.
    if mime in HTML_TYPES and response.body.read(0, 1024).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise Unavailable(reasons.PAGE_FOR_ASSET)
    if "script" in mime:
        raise Unavailable("a script in place of an asset")
    if asset.role is Role.STYLE:
        _, encoding = decode_sheet(response.body.read(), response.headers.charset, asset.encoding)
        return _extracted(Resource(Kind.ASSET, asset.key, response.url, "text/css", response.body, encoding), redactor)
    mime = _UNKNOWN if mime in HTML_TYPES else mime
    return _extracted(Resource(Kind.ASSET, asset.key, response.url, mime, response.body), redactor)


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


def _extracted(resource: Resource, redactor: ResourceRedactor) -> Extracted:
    return Extracted(*redactor.apply(resource, _discover), redactor.issued_in(resource))


def _discover(resource: Resource) -> ParsedPage:
    mime, body, base, encoding = resource.mime, resource.body, resource.base, resource.encoding
    if mime in HTML_TYPES:
        may_be_view = resource.kind is Kind.PAGE and queries.has_query(resource.key)
        return discover_html(body.read().decode(errors="replace"), base, encoding, resource.key if may_be_view else "")
    if mime == "text/css" and resource.kind is Kind.ASSET:
        return discover_css(decode_sheet(body.read(), encoding)[0], base, encoding)
    return discover_xml(body.read(), base) if is_xml(mime) else ParsedPage(base)
