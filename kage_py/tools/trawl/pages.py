"""The links of one page, as a browser shows it."""

from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote, unquote_to_bytes

from selectolax.lexbor import LexborNode

from kage_py import mimes, urls
from kage_py.crawl.context import CrawlContext
from kage_py.download.redirects import MOST_REDIRECTS
from kage_py.errors import Failed, Skipped, TooLarge, UrlError
from kage_py.guards.unsafe_links import is_login
from kage_py.records import GENERATED, HTML_TYPES, Entry, Resource, Role
from kage_py.rewrite.html import Document
from kage_py.rewrite.references import UrlWalker
from kage_py.store.bodies import Bodies
from kage_py.tools.trawl.anchor import Anchor, base_name


async def read_page(site: CrawlContext, page: Anchor, moves: int = 0) -> tuple[list[Anchor], Failed | None]:
    """Its links in order, and what it had to do without. Raises UrlError if there is no page."""
    result = await site.visitor().visit(
        Entry(urls.crawl_key(page.url), page.url, 0, 0, page.page, page.url in site.seeds)
    )
    outcome, goal = result.outcome, result.hops.goal
    if isinstance(outcome, TooLarge | Skipped) and goal != page.url:
        return [Anchor(goal, page.title, page.url)], None  # it leads straight on, perhaps to a file
    if isinstance(outcome, Failed) and result.entry.seed and not site.scope.has_host(goal) and moves <= MOST_REDIRECTS:
        if is_login(goal):
            raise Failed("redirects to a login", "`kage login` saves one")
        site.scope.add_host(urls.host(goal))  # as a short link does; the user's login stays behind
        return await read_page(site, page, moves + 1)
    if isinstance(outcome, UrlError):
        raise outcome
    if (capture := outcome.capture).is_file:
        return [Anchor(capture.url, page.title, page.url)], None
    resources = {part.resource.key: part.resource for part in capture.parts}
    anchors = await site.pool.run(anchors_in, resources, capture.url, site.store.bodies)
    # What the page starts to download by itself has no anchor.
    started = [*outcome.links.values(), *([goal] if goal not in (page.url, capture.url) else [])]
    return [*anchors, *(Anchor(url, "", capture.url) for url in started)], capture.failure


def anchors_in(resources: Mapping[str, Resource], page: str, bodies: Bodies) -> list[Anchor]:
    """`resources` are the page, its frames and its blobs."""
    anchors = []
    for resource in (each for each in resources.values() if each.mime == "text/html"):
        document = Document(resource.body.read().decode(errors="replace"), resource.base, resource.encoding)
        resolve = UrlWalker(document.base, lambda reference: reference.url, resource.encoding)
        for element in document.select(":is(a,area)[href]"):
            href = (element.attrs.get("href") or "").strip()
            anchor = Anchor(href, _label(element), page, base_name(element.attrs.get("download") or ""))
            if href.lower().startswith((GENERATED, "blob:", "data:")):
                anchor = _held_by_page(anchor, resources, bodies)
                anchors += [anchor] if anchor.mime not in HTML_TYPES or "download" in element.attrs else []
            elif (url := resolve(href, Role.LINK)) and urls.is_web(url):
                anchors.append(replace(anchor, url=url if urls.route(url) else urls.without_fragment(url)))
    return anchors


def _label(element: LexborNode) -> str:
    picture = element.css_first("img[alt]") or element
    return " ".join(
        (element.text().strip() or picture.attrs.get("alt") or element.attrs.get("aria-label") or "").split()
    )


def _held_by_page(anchor: Anchor, resources: Mapping[str, Resource], bodies: Bodies) -> Anchor:
    """A blob: or data: link, with its content if that can be had, under a short address that tells it from others."""
    address, body, mime = urls.without_fragment(anchor.url), None, ""
    if blob := resources.get(address):
        body, mime = blob.body, blob.mime
    elif address.lower().startswith("data:"):
        with suppress(ValueError):
            head, text = address[5:].split(",", 1)
            data = unquote_to_bytes(text)
            body = bodies.put(b64decode(data + b"==") if head.lower().endswith(";base64") else data)
            mime = head.partition(";")[0].strip().lower() or "text/plain"
    name = anchor.download or "file"
    name += "" if "." in name else mimes.extension(mime).removesuffix(".bin")
    url = f"blob:{urls.origin(anchor.page)}/{body.digest[:16] if body else 'lost'}/{quote(name, errors='replace')}"
    return replace(anchor, url=url, body=body, mime=mime)
