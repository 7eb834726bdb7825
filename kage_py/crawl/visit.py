"""One frontier entry, from its URL to what there is to save."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from zlib import crc32

from kage_py import urls
from kage_py.capture import extract
from kage_py.capture.extract import Extracted
from kage_py.capture.flaws import FailedRequest
from kage_py.capture.redact import ResourceRedactor
from kage_py.capture.request_handler import RequestHandler
from kage_py.crawl.assets import fetch_asset
from kage_py.crawl.context import CrawlContext
from kage_py.download.cache import referer
from kage_py.download.redirects import Alias, RedirectChain
from kage_py.errors import Failed, UrlError
from kage_py.guards import traps
from kage_py.reasons import Action
from kage_py.records import AssetRef, Body, Kind, Request, ResourceType, Response, Role, Snapshot
from kage_py.records.http import DOCUMENT_LIMIT
from kage_py.redaction.redactor import REPLACED
from kage_py.rewrite.discover import ParsedPage, discover_html
from kage_py.rewrite.script_links import links_in_page, links_in_script
from kage_py.rewrite.text import outline
from kage_py.urls import parse_refresh

_MOST_FRAMES = 100  # that the browser did not show us, in one page
_MOST_DATA = 200  # answers of one page that are searched for tokens
_PROMPT_REFRESH = 3  # seconds
_SAYS_MOVED = re.compile("redirect|moved|forward|weiterge?leit|redirig|https?://", re.IGNORECASE)
_STUB_LENGTH = 200  # "You are being redirected", with room to spare


@dataclass
class Outcome:
    url: str  # where the trail ended
    contents: list[Extracted]  # the page or file, then the assets that came with it
    links: dict[str, str] = field(default_factory=dict)
    warnings: list[tuple[str, str]] = field(default_factory=list)
    misses: list[FailedRequest] = field(default_factory=list)
    inputs: list[Response] = field(default_factory=list)  # its source, then the data that it got
    nofollow: set[str] = field(default_factory=set)  # those of the links that are marked so wherever they occur
    actions: dict[str, Action] = field(default_factory=dict)  # those that its markup shows to be no plain links
    robots: list[str] = field(default_factory=list)  # from its meta tags and headers
    guessed: list[str] = field(default_factory=list)  # those of the links that only a script names

    @property
    def loss(self) -> Failed | None:
        """The site's own script or data that failed."""
        return next(filter(None, (miss.loss for miss in self.misses)), None)

    def add_guesses(self, links: dict[str, str]) -> None:
        for key, url in links.items():
            if key not in self.links and not any(key in content.found.needs for content in self.contents):
                self.links[key] = url
                self.guessed.append(key)

    def add_links(self, found: ParsedPage, actions: dict[str, Action]) -> None:
        self.actions |= actions
        self.nofollow -= found.links.keys() - found.nofollow
        self.nofollow |= found.nofollow - self.links.keys()
        self.links |= found.links


class _Requests(RequestHandler):
    """Also keeps the JSON that the site gave the page, which may hold a CSRF token."""

    data: tuple[Body, ...] = ()

    async def __call__(self, request: Request, use: ResourceType) -> Response:
        response = await super().__call__(request, use)
        is_json = "json" in response.headers.mime and self._site.scope.is_first_party(request.url)
        if is_json and len(self.data) < _MOST_DATA:
            self.data += (response.body,)
        return response


def _html(outcome: Outcome) -> str:
    return outcome.contents[0].resource.body.read().decode()


def _says_more(html: str, target: str, url: str) -> bool:
    """Whether the page at `url` is more than a stub that leads to `target`."""
    other_links = discover_html(html, url, "utf-8").links.keys() - {urls.crawl_key(target)}
    return bool(other_links) or len(outline(html).text) >= _STUB_LENGTH


def _onward(outcome: Outcome, response: Response) -> str | None:
    """Where a refresh leads, if the page is only a way there. One that a reader gets to read is a page with a link."""
    found = outcome.contents[0].found
    target, delay = parse_refresh(response.headers.get("refresh"), response.url)
    target, delay = (found.redirect, found.redirect_delay) if found.redirect else (target, delay)
    if not target or not delay:
        return target
    if delay > _PROMPT_REFRESH:
        return None  # such as the end of a session
    page = outline(_html(outcome))
    if page.is_empty or (_SAYS_MOVED.search(page.text) and not _says_more(_html(outcome), target, outcome.url)):
        return target
    outcome.links[urls.crawl_key(target)] = target
    return None


class Visit:
    def __init__(self, trail: RedirectChain, site: CrawlContext) -> None:
        self._trail = trail
        self._site = site

    async def run(self) -> Outcome:
        """Raises UrlError if there is nothing to save."""
        with self._site.fetcher.secrets.remembering():
            outcome = await self._run()
        self._site.learn({token for content in outcome.contents for token in content.issued})
        if any(content.found.showed_secret for content in outcome.contents):
            outcome.warnings.append((REPLACED, ""))
        return outcome

    def _censoring(self, response: Response, data: tuple[Body, ...] = ()) -> ResourceRedactor:
        return replace(self._site.redactor, source=response.body, data=data)

    async def _run(self) -> Outcome:
        outcome, onward = await self._open(self._trail.entry.url)
        while onward and urls.crawl_key(onward) != urls.crawl_key(outcome.url):
            try:
                following, further = await self._open(onward)
            except UrlError as refusal:
                self._stay_or_raise(outcome, _html(outcome), refusal)
                break
            if following.contents[0].resource.kind is Kind.FILE and _says_more(_html(outcome), onward, outcome.url):
                outcome.links[urls.crawl_key(onward)] = onward
                break
            outcome, onward = following, further
        await self._add_frames(outcome)
        for content in outcome.contents:
            if content.resource.mime == "text/html":
                outcome.add_links(content.found, self._site.gate.note_actions(content.found))
        if self._site.options.script_links != "none" and self._trail.last and self._trail.last.ok:
            outcome.add_guesses(await script_links(self._site, self._trail.last))
        outcome.robots += outcome.contents[0].found.robots
        return outcome

    async def _open(self, url: str) -> tuple[Outcome, str | None]:
        """What is at `url`, and where a refresh would take the reader from there."""
        response = await self._trail.follow(url)
        url = self._trail.urls[-1]
        outcome = Outcome(url, [], inputs=[response], robots=response.headers.all("x-robots-tag"))
        if not response.is_html:
            if extract.was_unpacked(response):
                response = await self._trail.fetch_undecoded(url)
            source = (urls.crawl_key(url), response, self._site.redactor)
            outcome.contents = [await self._site.pool.run(extract.from_file, *source)]
            return outcome, None
        options, bodies, pool = self._site.options, self._site.store.bodies, self._site.pool
        if options.render != "always" and not options.needs_browser:
            job = (Kind.PAGE, urls.crawl_key(url), response, options.render, bodies, self._censoring(response))
            outcome.contents, outcome.warnings = await pool.run(extract.from_source, *job)
        if not outcome.contents:
            capture, data = await self._render(response, outcome)
            outcome.warnings += capture.warnings
            key, censoring = urls.crawl_key(outcome.url), self._censoring(response, data)
            outcome.contents = await pool.run(extract.from_capture, Kind.PAGE, key, capture, bodies, censoring)
            if outcome.warnings or outcome.misses:  # they name the URLs that its scripts asked for
                hide = (await pool.run(censoring.for_page, capture.html, outcome.url)).hide
                outcome.warnings = [(reason, hide(detail)) for reason, detail in outcome.warnings]
                outcome.misses = [replace(miss, url=hide(miss.url)) for miss in outcome.misses]
        return outcome, _onward(outcome, response)

    async def _render(self, response: Response, outcome: Outcome) -> tuple[Snapshot, tuple[Body, ...]]:
        attempts: list[_Requests] = []

        def start_attempt() -> RequestHandler:
            attempts.append(_Requests(self._site, self._trail, response, outcome.url))
            return attempts[-1]

        try:
            capture = await self._site.renderer.render(outcome.url, start_attempt)
            if held := attempts[-1].held:
                await self._site.fetcher.host(held).sit_out_pause()
                capture = await self._site.renderer.render(outcome.url, start_attempt)
        except Failed as error:
            raise (attempts and attempts[-1].refused) or error from None
        requests = attempts[-1]
        if requests.downloads:
            outcome.links = {urls.crawl_key(url): url for url in requests.downloads}
        elif requests.refused:
            self._stay_or_raise(outcome, capture.html, requests.refused)
        awaits_content = cache(lambda: outline(capture.html).awaits_content)
        requests.note_failures(capture, awaits_content)
        outcome.misses = requests.finish(is_cut_short=capture.is_cut_short, awaits_content=awaits_content)
        if capture.is_cut_short and outline(capture.html).is_empty:
            raise outcome.loss or Failed("the page showed nothing in time")
        outcome.url, outcome.warnings, outcome.inputs = requests.shown, requests.warnings, requests.inputs
        return capture, requests.data

    def _stay_or_raise(self, outcome: Outcome, html: str, refusal: UrlError) -> None:
        """A page that would send the reader where we may not go is worth saving only if it says something."""
        if (
            isinstance(refusal, Alias)
            and _says_more(html, refusal.url, outcome.url)
            and self._trail.finds_file(refusal)
        ):
            return
        page = outline(html)
        if isinstance(refusal, Alias) or page.is_empty or (self._trail.entry.seed and len(page.text) < _STUB_LENGTH):
            raise refusal

    async def _add_frames(self, outcome: Outcome) -> None:
        """Frames that the browser did not show us are documents too, and their links are the page's."""
        tried: set[str] = set()
        for content in outcome.contents:  # grows as we go
            for need in content.found.needs.values():
                if need.role is not Role.FRAME or not urls.is_web(need.url) or need.key in tried:
                    continue
                if len(tried) >= _MOST_FRAMES:
                    outcome.warnings.append(("too many frames", f"over {_MOST_FRAMES} in one page"))
                    return
                tried.add(need.key)
                with suppress(UrlError):  # the asset queue meets the same error, and reports it
                    outcome.contents += await self._frame(need)

    async def _frame(self, need: AssetRef) -> list[Extracted]:
        response = await fetch_asset(self._site, need, need.url)
        if not response.is_html:
            return []
        job = (Kind.ASSET, need.key, response, self._site.options.render, self._site.store.bodies)
        return (await self._site.pool.run(extract.from_source, *job, self._censoring(response)))[0]


_HAS_CODE = re.compile(rb"<script|\son\w+\s*=|javascript:", re.IGNORECASE)
_MOST_FILES = 20


async def script_links(site: CrawlContext, page: Response) -> dict[str, str]:
    """By crawl key."""
    if not page.is_html or not _HAS_CODE.search(page.body.read()):
        return {}
    found, files, base = await site.pool.run(links_in_page, page)
    own = [url for url in files if urls.is_web(url) and site.scope.is_first_party(url)]
    for url in own[:_MOST_FILES] if site.options.script_links == "all" else ():
        with suppress(UrlError):
            script = await site.gate.fetch_resource(Request(url, headers=referer(page.url, url)), DOCUMENT_LIMIT)
            found += await site.pool.run(links_in_script, script, base)
    return {urls.crawl_key(url): url for url in map(site.fetcher.secrets.redactor.mask_url, found)}


_MOST_FETCHED = 30  # for one page
# Each pattern starts with a literal, which makes it many times faster than one joint pattern.
_INLINE = (re.compile(rb"<svg\b(?:[^<]++|<(?!/?svg))*+"), re.compile(rb"""data:image/[^"')>]++"""))
_NAMES = re.compile(rb"""(?:id|href|class|by)="[^"]*+"|url\(#[^)]*+""")  # a server may make them up for each answer


async def fetch_ambiguous(site: CrawlContext, outcome: Outcome) -> None:
    """An id in a picture's query may name the picture or only defeat a cache. Its bytes tell, so they come early."""

    async def fetch(need: AssetRef) -> extract.Extracted | None:
        with suppress(UrlError):  # the asset queue meets the same error, and reports it
            response = await fetch_asset(site, need, need.url)
            return await site.pool.run(extract.from_asset, need, response, site.redactor)
        return None

    page = outcome.contents[0]
    if (kin := traps.family(page.resource.key)) and kin.trap is traps.SESSIONS:
        needs = [need for need in page.found.needs.values() if need.role is Role.IMAGE and traps.has_query_id(need.key)]
        outcome.contents += filter(None, await asyncio.gather(*map(fetch, needs[:_MOST_FETCHED])))


def assets_of(outcome: Outcome) -> dict[str, str]:
    """The page's assets, each with what identifies its content, where that is known."""
    page, *fetched = outcome.contents
    digests = {each.resource.key: each.resource.body.digest for each in fetched}
    return {key: key if need.role is Role.MEDIA else digests.get(key, "") for key, need in page.found.needs.items()}


def inline_pictures(outcome: Outcome) -> list[str]:
    """A hash for each drawing and data: picture in the page itself."""
    html = outcome.contents[0].resource.body.read()
    return [str(crc32(_NAMES.sub(b"", picture))) for pattern in _INLINE for picture in pattern.findall(html)]
