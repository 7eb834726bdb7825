"""The links of one page as a browser shows it, and what the address of each tells."""

import re
from base64 import b64decode
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from urllib.parse import quote, unquote, unquote_to_bytes, urlsplit

from selectolax.lexbor import LexborNode

from kage_py import mimes, urls
from kage_py.concurrency import ProcessPool
from kage_py.download.redirects import MOST_REDIRECTS
from kage_py.errors import Failed, Skipped, TooLarge, UrlError
from kage_py.guards.unsafe_links import is_login
from kage_py.policy.scope import Scope
from kage_py.records import GENERATED, HTML_TYPES, Body, Entry, Headers, Resource, Role
from kage_py.records.http import referer
from kage_py.records.visit import VisitResult
from kage_py.rewrite.html import Document
from kage_py.rewrite.references import UrlWalker
from kage_py.store.bodies import Bodies

_ENDING = re.compile(r".\.(?!\d+\Z)[a-z\d]{1,8}\Z", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Anchor:
    url: str
    title: str = ""
    page: str = ""  # where it was found
    download: str = ""  # the name in its `download` attribute
    body: Body | None = None  # of a file that is in the page itself, as is the type
    mime: str = ""

    @property
    def name(self) -> str:
        return last_segment(self.url)

    @property
    def names_file(self) -> bool:
        return has_file_ending(self.name)

    @property
    def names_page(self) -> bool:
        """Whether the address alone leaves no doubt. Even /download/12/ is often a file."""
        address = urlsplit(self.url)
        is_plain = not address.query and (address.path == "/" or address.path.lower().endswith((".html", ".htm")))
        return urls.is_web(self.url) and (is_plain or bool(urls.route(self.url)))

    @property
    def sure_name(self) -> str:
        """The name of the file, if the address alone leaves no doubt about its ending."""
        is_plain = "?" not in self.url and not self.url.endswith("/")
        is_sure = is_plain and self.names_file and mimes.type_of(PurePosixPath(self.name).suffix)
        return self.name if is_sure else ""

    @property
    def headers(self) -> Headers:
        return referer(self.page, self.url)


def last_segment(url: str) -> str:
    return unquote(urlsplit(url).path.rstrip("/").rpartition("/")[2].partition(";")[0])


def base_name(offered: str) -> str:
    return re.split(r"[/\\]", offered)[-1].strip()


def has_file_ending(name: str) -> bool:
    return bool(_ENDING.search(name)) and not mimes.PROGRAM_SUFFIX.search(name)


class PageReader:
    def __init__(
        self,
        seed: str,
        visit: Callable[[Entry], Awaitable[VisitResult]],
        scope: Scope,
        pool: ProcessPool,
        bodies: Bodies,
    ) -> None:
        self._seed, self._visit, self._scope, self._pool, self._bodies = seed, visit, scope, pool, bodies

    async def read(self, page: Anchor, moves: int = 0) -> tuple[list[Anchor], Failed | None]:
        """Its links in order, and what it had to do without. Raises UrlError if there is no page."""
        result = await self._visit(Entry(urls.crawl_key(page.url), page.url, 0, 0, page.page, page.url == self._seed))
        outcome, goal = result.outcome, result.hops.goal
        if isinstance(outcome, TooLarge | Skipped) and goal != page.url:
            return [Anchor(goal, page.title, page.url)], None  # it leads straight on, perhaps to a file
        if (
            isinstance(outcome, Failed)
            and result.entry.seed
            and not self._scope.has_host(goal)
            and moves <= MOST_REDIRECTS
        ):
            if is_login(goal):
                raise Failed("redirects to a login", "`kage login` saves one")
            self._scope.add_host(urls.host(goal))  # as a short link does; the user's login stays behind
            return await self.read(page, moves + 1)
        if isinstance(outcome, UrlError):
            raise outcome
        if (capture := outcome.capture).is_file:
            return [Anchor(capture.url, page.title, page.url)], None
        resources = {part.resource.key: part.resource for part in capture.parts}
        anchors = await self._pool.run(anchors_in, resources, capture.url, self._bodies)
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
