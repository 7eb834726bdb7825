"""WACZ 1.1.1: a zip file of the WARC, its CDXJ index and a list of pages.

A replay tool looks a request up in the index by a key that it derives from the request, so our keys must equal theirs.
"""

import gzip
import json
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes
from hashlib import sha256
from itertools import islice
from pathlib import Path
from string import punctuation
from urllib.parse import quote_from_bytes, unquote_plus, unquote_to_bytes, urlencode, urlsplit
from zipfile import ZipFile

from ada_url import URL

from kage_py import urls
from kage_py.export.jsonl import json_line
from kage_py.export.view import SOFTWARE, MirrorView
from kage_py.export.warc import RecordedCrawl, WarcEntry, write_records
from kage_py.export.zip import add_member
from kage_py.mirror.manifest import digest_of, documents_of
from kage_py.mirror.names import short_hash
from kage_py.rewrite.text import read_page
from kage_py.store.database import sorting

_WARC, _PAGES = "archive/data.warc.gz", "pages/pages.jsonl"
_INDEX, _BLOCKS = "indexes/index.cdx.gz", "indexes/index.idx"
_RESOURCES = (_WARC, _INDEX, _BLOCKS, _PAGES)
_PACKAGE, _DIGEST = "datapackage.json", "datapackage-digest.json"
_BLOCK_LINES = 3000
_LONGEST_QUERY = 4096
_UNESCAPED = punctuation.replace("#", "").replace("%", "")
_SESSION = re.compile(r"(?:(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}|aspsessionid[a-z]{8}=[a-z]{24})(?:&|$)")


def write(view: MirrorView, path: Path) -> int:
    crawl = RecordedCrawl(view)
    parts = {name: path.with_name(Path(name).name) for name in (*_RESOURCES, _PACKAGE, _DIGEST)}
    _write_index(write_records(view, crawl, parts[_WARC]), parts[_WARC].name, parts[_INDEX], parts[_BLOCKS])
    pages = _write_pages(view, crawl, parts[_PAGES])
    _write_json(parts[_PACKAGE], _package(view, crawl, {name: parts[name] for name in _RESOURCES}))
    _write_json(parts[_DIGEST], {"path": _PACKAGE, "hash": f"sha256:{digest_of(parts[_PACKAGE])}"})
    with ZipFile(path, "w") as archive:
        for name, part in parts.items():
            add_member(archive, name, part, compress=not name.endswith(".gz"))  # readers seek inside .gz members
    crawl.warn_of_missing_pages()
    return pages


def _write_pages(view: MirrorView, crawl: RecordedCrawl, path: Path) -> int:
    pages = 0
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(json_line({"format": "json-pages-1.0", "id": "pages", "title": "All Pages", "hasText": True}))
        for entry in view.pages():
            if visit := _visit(crawl, entry["file"]):
                reading = read_page(*documents_of(view.folder, entry))
                file.write(
                    json_line({"id": short_hash(entry["file"]), **visit, "title": reading.title, "text": reading.text})
                )
                pages += 1
    return pages


def _visit(crawl: RecordedCrawl, file: str) -> dict[str, str] | None:
    if not (visit := crawl.page_visit(file)):
        return None
    url, date = visit
    return {"url": url, "ts": f"{date[:19]}Z"}


def _package(view: MirrorView, crawl: RecordedCrawl, resources: dict[str, Path]) -> dict[str, object]:
    home = _visit(crawl, view.home["file"])
    return {
        "profile": "data-package",
        "wacz_version": "1.1.1",
        "title": view.title,
        "description": view.description,
        "created": f"{view.captured:%Y-%m-%dT%H:%M:%SZ}",
        "software": SOFTWARE,
        **({"mainPageUrl": home["url"], "mainPageDate": home["ts"]} if home else {}),
        "resources": [
            {"name": part.name, "path": name, "hash": f"sha256:{digest_of(part)}", "bytes": part.stat().st_size}
            for name, part in resources.items()
        ],
    }


def _write_json(path: Path, value: object) -> None:
    path.write_bytes(json.dumps(value, indent=2).encode())


def _write_index(entries: Iterator[WarcEntry], warc_name: str, index: Path, blocks: Path) -> None:
    with sorting(index.parent) as lines:
        # The response to a HEAD would be replayed as an empty response to a GET.
        replayable = (entry for entry in entries if entry.exchange.method != "HEAD")
        lines.add((line, "") for entry in replayable for line in _index_lines(entry, warc_name))
        _write_blocks((line for line, _ in lines), index, blocks)


def _write_blocks(lines: Iterator[bytes], index: Path, blocks: Path) -> None:
    """Compress the sorted lines a block at a time, and list the blocks, so that a reader loads only those it needs."""
    with index.open("wb") as compressed, blocks.open("wb") as listed:
        listed.write(f"!meta 0 {json.dumps({'format': 'cdxj-gzip-1.0', 'filename': index.name})}\n".encode())
        while block := list(islice(lines, _BLOCK_LINES)):
            data = gzip.compress(b"".join(block), mtime=0)
            place = {"offset": compressed.tell(), "length": len(data), "digest": f"sha256:{sha256(data).hexdigest()}"}
            listed.write(block[0].partition(b" {")[0] + f" {json.dumps(place)}\n".encode())
            compressed.write(data)


def _index_lines(entry: WarcEntry, filename: str) -> set[str]:
    """One line, or two where pywb and ReplayWeb.page derive different keys, as they do for a closing slash."""
    exchange, response = entry.exchange, entry.exchange.response
    fields: dict[str, object] = {
        "url": response.url,
        "mime": response.headers.mime or "unk",
        "status": str(response.status),
    }
    fields |= {"digest": entry.digest, "length": str(entry.length), "offset": str(entry.offset)}
    fields["filename"] = filename
    url = response.url
    if exchange.method not in ("GET", "HEAD"):
        query = _as_query(exchange.request_body, exchange.request_headers.get("content-type"))[:_LONGEST_QUERY]
        fields |= {"method": exchange.method, "requestBody": query}
        url += ("&" if "?" in url else "?") + f"__wb_method={exchange.method}" + (query and f"&{query}")
    rest = f"{re.sub('[^0-9]', '', exchange.date)[:14]} {json.dumps(fields)}\n"
    return {f"{key} {rest}" for key in (surt(url, response.url), _replayweb_surt(url)) if key}


def _replayweb_surt(url: str) -> str:
    """ReplayWeb.page's key, which keeps the path and its escapes. Empty for a URL that it cannot look up."""
    with suppress(ValueError):
        if (parts := URL(re.sub(r"^(https?://)www\d*\.", r"\1", url).lower())).protocol in ("http:", "https:"):
            host = ",".join(reversed(parts.hostname.split("."))) + (parts.port and f":{parts.port}")
            return f"{host}){parts.pathname}" + (parts.search and "?" + "&".join(sorted(parts.search[1:].split("&"))))
    return ""


def surt(url: str, plain: str) -> str:
    """pywb's key, `com,example)/path?a=1&b=2`. `plain` is `url` without what a request body added."""
    parts = urlsplit(plain)
    host = ",".join(reversed(re.sub(r"^www\d*\.", "", (parts.hostname or "").strip(".")).split(".")))
    path = re.sub("//+", "/", _escaped_once(parts.path)).removesuffix("/") or "/"
    pairs = _SESSION.sub("", _escaped_once(urls.without_fragment(url).partition("?")[2])).split("&")
    query = "&".join(sorted(pairs, key=lambda pair: pair.split("=", 1)))
    return host + (f":{parts.port}" if parts.port else "") + f"){path}" + (query and f"?{query}")


def _escaped_once(text: str) -> str:
    data = text.encode(errors="replace")
    while (plainer := unquote_to_bytes(data)) != data:
        data = plainer
    return quote_from_bytes(data, _UNESCAPED).lower()


def _as_query(body: bytes, kind: str) -> str:
    """A request body as the query that replay tools append to its URL."""
    with suppress(ValueError, RecursionError):
        if kind.startswith("application/x-www-form-urlencoded") or not body:
            return unquote_plus(body.decode())
        if kind.startswith(("application/json", "text/plain")):
            return urlencode(list(_numbered(_leaves(json.loads(body), ""))))
        if kind.startswith("multipart/"):
            parts = list(message_from_bytes(f"Content-Type: {kind}\n\n".encode() + body).walk())[1:]
            return urlencode(
                [(str(p.get_param("name", "", "content-disposition")), p.get_payload(decode=True)) for p in parts]
            )
    return f"__wb_post_data={b64encode(body[:_LONGEST_QUERY]).decode()}"


def _leaves(value: object, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else ((name, each) for each in value):
            yield from _leaves(each, key)
    elif name:
        yield name, value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def _numbered(pairs: Iterator[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    seen = Counter[str]()
    for name, value in pairs:
        seen[name] += 1
        yield (name if seen[name] == 1 else f"{name}.{seen[name]}_"), value
