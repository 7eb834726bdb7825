"""The index of a WACZ. Replay tools look a request up by a key that they derive from it, so ours must equal theirs."""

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

from ada_url import URL

from kage_py import urls
from kage_py.export.warc import WarcEntry

_BLOCK_LINES = 3000
_LONGEST_QUERY = 4096
_UNESCAPED = punctuation.replace("#", "").replace("%", "")
_SESSION = re.compile(r"(?:(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}|aspsessionid[a-z]{8}=[a-z]{24})(?:&|$)")


def write_blocks(lines: Iterator[bytes], index: Path, blocks: Path) -> None:
    """Compress the sorted lines a block at a time, and list the blocks, so that a reader loads only those it needs."""
    with index.open("wb") as compressed, blocks.open("wb") as listed:
        listed.write(f"!meta 0 {json.dumps({'format': 'cdxj-gzip-1.0', 'filename': index.name})}\n".encode())
        while block := list(islice(lines, _BLOCK_LINES)):
            data = gzip.compress(b"".join(block), mtime=0)
            place = {"offset": compressed.tell(), "length": len(data), "digest": f"sha256:{sha256(data).hexdigest()}"}
            listed.write(block[0].partition(b" {")[0] + f" {json.dumps(place)}\n".encode())
            compressed.write(data)


def index_lines(capture: WarcEntry, filename: str) -> set[str]:
    """Two where pywb and ReplayWeb.page derive different keys, as for a closing slash: each looks only near its own."""
    exchange, answer = capture.exchange, capture.exchange.response
    fields: dict[str, object] = {"url": answer.url, "mime": answer.headers.mime or "unk", "status": str(answer.status)}
    fields |= {"digest": capture.digest, "length": str(capture.length), "offset": str(capture.offset)}
    fields["filename"] = filename
    url = answer.url
    if exchange.method not in ("GET", "HEAD"):
        query = _as_query(capture.payload, exchange.request_headers.get("content-type"))[:_LONGEST_QUERY]
        fields |= {"method": exchange.method, "requestBody": query}
        url += ("&" if "?" in url else "?") + f"__wb_method={exchange.method}" + (query and f"&{query}")
    rest = f"{re.sub('[^0-9]', '', exchange.date)[:14]} {json.dumps(fields)}\n"
    return {f"{key} {rest}" for key in (surt(url, answer.url), replayweb_surt(url)) if key}


def replayweb_surt(url: str) -> str:
    """It leaves the path and the escapes as they are. Empty for a URL that it cannot look up."""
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
