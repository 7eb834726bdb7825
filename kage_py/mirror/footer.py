"""--footer. The user's text may be markup; what is filled into it never is."""

import re
from datetime import datetime
from email.utils import format_datetime
from html import escape

from kage_py import urls
from kage_py.records import Resource
from kage_py.store.exchanges import received
from kage_py.store.store import Store

_END = b"</body></html>"


def with_footer(document: bytes, footer: str, page: Resource, store: Store) -> bytes:
    url = store.state.publisher.source(page.key)
    values = iter((urls.host(url), url.removeprefix(urls.origin(url)), _date(received(store.database, page))))
    text = re.sub("%s", lambda _: escape(next(values, "")), footer)
    markup = (text if text.startswith("<") else f"<p>{text}</p>").encode()
    return document.removesuffix(_END) + markup + _END if document.endswith(_END) else document + markup


def _date(moment: datetime | None) -> str:
    return format_datetime(moment, usegmt=True) if moment else ""
