"""The small link that leads from each page to the search page. It has no words, so the page's text stays its own."""

import re
from urllib.parse import quote

from kage_py.mirror.names import OWN_FOLDER
from kage_py.mirror.neighbours import relative_url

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


def with_link(page: bytes, file: str) -> bytes:
    """A frameset has no body to hold it, and is left as it is."""
    if not page.endswith(_END):
        return page
    href = relative_url(file.rpartition("/")[0], SEARCH_PAGE)
    link = f'href="{href}" target="_top" title="Search this copy" aria-label="Search this copy"><style>{_STYLE}</style>'
    return b"".join((page.removesuffix(_END), _START, link.encode(), b"</a>", _END))


def without_link(page: bytes) -> bytes:
    found = _WRITTEN.match(page, max(page.rfind(_START), 0))
    return page[: found.start()] + _END if found and page[found.end() :] == _END else page
