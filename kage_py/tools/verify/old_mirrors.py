"""Earlier versions saved links that act as if they were pages. The URL in the manifest does not tell all of them.

What shows that a link acts may be in its markup, and the manifest has its URL without a token that it knew.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

from kage_py import urls
from kage_py.errors import StoreError, UrlError
from kage_py.guards.unsafe_links import action, verb_in
from kage_py.mirror.manifest import Manifest, is_inside
from kage_py.mirror.names import MIRROR_BASE
from kage_py.records import Kind
from kage_py.records.visit import ParsedPage
from kage_py.rewrite.discover import discover_html
from kage_py.store.store import DATABASE, read_store, state_folder


def pages_of_old_mirror(mirror: Path, manifest: Manifest) -> Iterator[ParsedPage]:
    """The pages of a mirror from before --allow-action existed, each with the links in it that act."""
    if "allow_action" in manifest.crawl:
        return
    if (state_folder(mirror) / DATABASE).is_file():
        with suppress(StoreError):
            yield from _as_captured(mirror)
            return
    yield from _as_written(mirror, manifest)


def _as_captured(mirror: Path) -> Iterator[ParsedPage]:
    """The state still has each link as the site wrote it, with its token and its handlers."""
    with read_store(state_folder(mirror)) as store:
        for key in list(store.resources.all_pages()):
            page = store.resources.get(key, is_asset=False)
            for each in store.resources.with_frames(page) if page else ():
                with suppress(UrlError):
                    html = each.body.read().decode(errors="replace")
                    yield _with_tokens(discover_html(html, each.base, each.encoding))


def _with_tokens(page: ParsedPage) -> ParsedPage:
    page.actions |= {key: found for key, link in page.links.items() if (found := action(link, is_member=False))}
    return page


def _as_written(mirror: Path, manifest: Manifest) -> Iterator[ParsedPage]:
    live = {entry["file"]: entry["url"] for entry in manifest if entry["kind"] == Kind.PAGE}
    keys = {
        urls.crawl_key(MIRROR_BASE + quote(file)): urls.crawl_key(url) for file, url in live.items() if urls.is_web(url)
    }
    # Here a token is gone without a trace, so a verb with a query has to count as one.
    commands = {key: verb for key in keys.values() if urlsplit(key).query and (verb := verb_in(key))}
    yield ParsedPage(MIRROR_BASE, actions=commands)
    for file in (each for each in live if is_inside(mirror, each)):
        with suppress(UrlError, OSError):
            page = discover_html((mirror / file).read_text("utf-8", "replace"), MIRROR_BASE + quote(file), "utf-8")
            page.actions = {keys.get(key, key): found for key, found in page.actions.items()}
            yield page
