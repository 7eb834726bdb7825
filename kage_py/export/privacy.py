"""Keeps the user's credentials out of a web archive.

What an anonymous crawl sends, the site gave it, and replay needs it as it was. What a logged-in crawl sends may come
from the user's cookies, storage or password, so its URLs and request bodies lose their secrets.
"""

import json
import re
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote

from kage_py import urls
from kage_py.credentials import SENT_PASSWORD
from kage_py.export.archive import Exchange, exchanges
from kage_py.records import Headers
from kage_py.store.store import Store

# Any other request header may be a login under a name of the site's choosing.
_HARMLESS = ("accept", "accept-language", "content-type", "origin", "range", "referer", "user-agent")


def is_private(store: Store) -> bool:
    """Whether the crawl was given a login, started at a URL with a token, or sent a password."""
    seeds = store.state.seeds
    if store.state.has_login or any(urls.without_secrets(seed) != seed for seed in seeds):
        return True
    return any(SENT_PASSWORD.search(_payload(each)) for each in exchanges(store, only_with_request_body=True))


def published(exchange: Exchange, private: bool) -> tuple[Exchange, bytes]:
    """The exchange as it may go into an archive, and the body of its request."""
    sent = Headers(field for field in exchange.request_headers if field[0].lower() in _HARMLESS)
    if not private:
        return replace(exchange, request_headers=sent), _payload(exchange)
    answer = exchange.response
    answer = replace(answer, url=urls.without_secrets(answer.url), headers=_scrubbed(answer.headers))
    return replace(exchange, request_headers=_scrubbed(sent), response=answer), _redacted(_payload(exchange), sent.mime)


def _payload(exchange: Exchange) -> bytes:
    return exchange.request_body.read_bytes() if exchange.request_body else b""


def _scrubbed(headers: Headers) -> Headers:
    """Location, Link and Refresh may hold relative URLs."""
    address = re.compile(r"[^\s<>\"]*[?#][^\s<>\"]+")
    return Headers((name, address.sub(lambda url: urls.without_secrets(url[0]), value)) for name, value in headers)


def _redacted(body: bytes, mime: str) -> bytes:
    """A body that we cannot read is left out."""
    kept = b""
    with suppress(ValueError, RecursionError):
        if mime == "application/x-www-form-urlencoded" and not body.startswith((b"{", b"[")):
            kept = urls.without_secrets(f"?{body.decode()}").removeprefix("?").encode()
        else:
            parsed = json.loads(body)
            cleaned = _without_secrets(parsed)
            kept = body if cleaned == parsed else json.dumps(cleaned, separators=(",", ":")).encode()
    return b"" if SENT_PASSWORD.search(kept) else kept


def _without_secrets(value: object, name: str = "") -> object:
    if isinstance(value, dict):
        return {key: _without_secrets(each, key) for key, each in value.items()}
    if isinstance(value, list):
        return [_without_secrets(each, name) for each in value]
    pair = f"?{quote(name)}={quote(str(value), safe='')}"
    return value if value is None or isinstance(value, bool) or urls.without_secrets(pair) == pair else ""
