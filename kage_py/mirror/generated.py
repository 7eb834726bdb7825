"""The small pages that are kage's own: the way in, and notices for links that lead nowhere."""

import re
from collections.abc import Sequence
from datetime import datetime
from email.utils import format_datetime
from html import escape
from urllib.parse import quote

from kage_py import urls
from kage_py.mirror.names import OWN_FOLDER, relative_url
from kage_py.records import Resource
from kage_py.rewrite.sanitize import POLICY
from kage_py.store.exchanges import received
from kage_py.store.store import Store

EXTERNAL_PAGE = f"{OWN_FOLDER}/external.html"


def error_key(key: str) -> str:
    """Its place in the plan, which is never that of a saved page."""
    return f"support:error {key}"


def html_page(title: str, body: str, head: str = "") -> bytes:
    return (
        f'<!DOCTYPE html><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        f"{head}<title>{escape(title)}</title>{body}\n"
    ).encode()


def index_page(files: Sequence[str]) -> bytes:
    """Leads on at once if there is no choice."""
    targets = [escape(quote(file, safe="/@=&+")) for file in files]
    links = [f'<a href="{target}">{escape(file)}</a>' for target, file in zip(targets, files, strict=True)]
    if len(files) > 1:
        return html_page("Sites in this mirror", f"<h1>Sites in this mirror</h1><ul><li>{'<li>'.join(links)}</ul>")
    return html_page(files[0], links[0], f'<meta http-equiv="refresh" content="0; url={targets[0]}">')


def external_page() -> bytes:
    return html_page("Not copied", "<h1>Not copied</h1><p>That page is online only. Its address is in the address bar.")


def error_page(source: str, reason: str) -> bytes:
    url = escape(source)
    return html_page(reason, f'<h1>{escape(reason)}</h1><p>That was the answer for <a href="{url}">{url}</a>.')


SEARCH_PAGE = f"{OWN_FOLDER}/search.html"

_END = b"</body></html>"
_START = b'<a id="kage-search" '
_WRITTEN = re.compile(re.escape(_START) + rb"[^<>]*><style>[^<>]*</style></a>")
_LENS = quote(
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 36 36" fill="none" stroke="#fff" stroke-width="2.2" '
    'stroke-linecap="round"><circle cx="16.5" cy="16.5" r="6"/><path d="m21 21 5 5"/></svg>',
    safe=" =:/",
)
_LOOK = (
    *("all:initial", "position:fixed", "right:12px", "bottom:12px", "width:36px", "height:36px", "cursor:pointer"),
    *("z-index:2147483647", "border-radius:50%", "box-shadow:0 0 0 1px #fff8", "outline:revert"),
    f'background:#262a33d9 url("data:image/svg+xml,{_LENS}")',
)
_STYLE = (
    f"#kage-search{{{'!important;'.join(_LOOK)}!important}}"
    "#kage-search::before,#kage-search::after,#kage-search *{display:none!important}"
    "@media print{#kage-search{display:none!important}}"
)


def with_search_link(page: bytes, file: str) -> bytes:
    """A frameset has no body to hold it, and is left as it is."""
    if not page.endswith(_END):
        return page
    href = relative_url(file.rpartition("/")[0], SEARCH_PAGE)
    link = f'href="{href}" target="_top" title="Search this copy" aria-label="Search this copy"><style>{_STYLE}</style>'
    return b"".join((page.removesuffix(_END), _START, link.encode(), b"</a>", _END))


def without_search_link(page: bytes) -> bytes:
    found = _WRITTEN.match(page, max(page.rfind(_START), 0))
    return page[: found.start()] + _END if found and page[found.end() :] == _END else page


def with_footer(document: bytes, footer: str, page: Resource, store: Store) -> bytes:
    url = store.state.publisher.source(page.key)
    values = iter((urls.host(url), url.removeprefix(urls.origin(url)), _date(received(store.database, page))))
    text = re.sub("%s", lambda _: escape(next(values, "")), footer)
    markup = (text if text.startswith("<") else f"<p>{text}</p>").encode()
    return document.removesuffix(_END) + markup + _END if document.endswith(_END) else document + markup


def _date(moment: datetime | None) -> str:
    return format_datetime(moment, usegmt=True) if moment else ""
