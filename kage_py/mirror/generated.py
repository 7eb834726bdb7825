"""The markup that kage itself adds to a mirror: the index page, notices, the footer and the link to the search."""

import re
from collections.abc import Sequence
from datetime import datetime
from email.utils import format_datetime
from html import escape
from urllib.parse import quote

from kage_py import urls
from kage_py.mirror.names import OWN_FOLDER, relative_url
from kage_py.mirror.search.boxes import connect_boxes, disconnect_boxes
from kage_py.rewrite.sanitize import POLICY
from kage_py.store.files import SUPPORT_KEY

EXTERNAL_PAGE = f"{OWN_FOLDER}/external.html"
SEARCH_PAGE = f"{OWN_FOLDER}/search.html"
CONTENTS_PAGE = f"{OWN_FOLDER}/contents.html"

_END = b"</body></html>"
_LINK_START = b'<a id="kage-search" '
_SEARCH_LINK = re.compile(re.escape(_LINK_START) + rb"[^<>]*><style>[^<>]*</style></a>")
_LENS = quote(
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 36 36" fill="none" stroke="#fff" stroke-width="2.2" '
    'stroke-linecap="round"><circle cx="16.5" cy="16.5" r="6"/><path d="m21 21 5 5"/></svg>',
    safe=" =:/",
)
_LINK_DECLARATIONS = (
    *("all:initial", "position:fixed", "right:12px", "bottom:12px", "width:36px", "height:36px", "cursor:pointer"),
    *("z-index:2147483647", "border-radius:50%", "box-shadow:0 0 0 1px #fff8", "outline:revert"),
    f'background:#262a33d9 url("data:image/svg+xml,{_LENS}")',
)
_LINK_STYLE = (
    f"#kage-search{{{'!important;'.join(_LINK_DECLARATIONS)}!important}}"
    "#kage-search::before,#kage-search::after,#kage-search *{display:none!important}"
    "@media print{#kage-search{display:none!important}}"
)


def error_key(key: str) -> str:
    """The plan's key for the error page of a URL. It never equals the key of a saved page."""
    return f"{SUPPORT_KEY}error {key}"


def html_page(title: str, body: str, head: str = "") -> bytes:
    return (
        f'<!DOCTYPE html><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        f"{head}<title>{escape(title)}</title>{body}\n"
    ).encode()


def index_page(files: Sequence[str]) -> bytes:
    """A list of the start pages, or a redirect if there is only one."""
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


def with_search_link(page: bytes, file: str) -> bytes:
    """Add the link to the search page, and lead the site's own search boxes there. A frameset gets neither.

    The link has no text, so the page's text is unchanged.
    """
    if not page.endswith(_END):
        return page
    href = relative_url(file.rpartition("/")[0], SEARCH_PAGE)
    label = 'title="Search this copy" aria-label="Search this copy"'
    link = f'href="{href}" target="_top" {label}><style>{_LINK_STYLE}</style>'
    return b"".join((connect_boxes(page, href).removesuffix(_END), _LINK_START, link.encode(), b"</a>", _END))


def without_search_link(page: bytes) -> bytes:
    """The bytes that `with_search_link` was given."""
    found = _SEARCH_LINK.match(page, max(page.rfind(_LINK_START), 0))
    return disconnect_boxes(page[: found.start()] + _END) if found and page[found.end() :] == _END else page


def with_footer(document: bytes, footer: str, url: str, received: datetime | None) -> bytes:
    """--footer. Its three %s stand for host, path and date. The footer may be markup; those values are escaped."""
    date = format_datetime(received, usegmt=True) if received else ""
    values = iter((urls.host(url), url.removeprefix(urls.origin(url)), date))
    text = re.sub("%s", lambda _: escape(next(values, "")), footer)
    markup = (text if text.startswith("<") else f"<p>{text}</p>").encode()
    return document.removesuffix(_END) + markup + _END if document.endswith(_END) else document + markup
