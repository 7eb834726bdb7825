"""The small pages that are kage's own: the way in, and notices for links that lead nowhere."""

from collections.abc import Sequence
from html import escape
from urllib.parse import quote

from kage_py.mirror.names import OWN_FOLDER
from kage_py.rewrite.sanitize import POLICY

EXTERNAL_PAGE = f"{OWN_FOLDER}/external.html"


def error_key(key: str) -> str:
    """Its place in the plan, which is never that of a saved page."""
    return f"support:error {key}"


def page(title: str, body: str, head: str = "") -> bytes:
    return (
        f'<!DOCTYPE html><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        f"{head}<title>{escape(title)}</title>{body}\n"
    ).encode()


def signpost(files: Sequence[str]) -> bytes:
    """Leads on at once if there is no choice."""
    targets = [escape(quote(file, safe="/@=&+")) for file in files]
    links = [f'<a href="{target}">{escape(file)}</a>' for target, file in zip(targets, files, strict=True)]
    if len(files) > 1:
        return page("Sites in this mirror", f"<h1>Sites in this mirror</h1><ul><li>{'<li>'.join(links)}</ul>")
    return page(files[0], links[0], f'<meta http-equiv="refresh" content="0; url={targets[0]}">')


def external_page() -> bytes:
    return page("Not copied", "<h1>Not copied</h1><p>That page is online only. Its address is in the address bar.")


def error_page(source: str, reason: str) -> bytes:
    url = escape(source)
    return page(reason, f'<h1>{escape(reason)}</h1><p>That was the answer for <a href="{url}">{url}</a>.')
