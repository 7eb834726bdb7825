"""The live site, seen as the crawl saw it but with more patience."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path

from kage_py import urls
from kage_py.capture.request_handler import RequestHandler
from kage_py.concurrency import ProcessPool
from kage_py.crawl.context import CrawlContext, open_context
from kage_py.download.redirects import RedirectChain
from kage_py.errors import Failed, StoreError, UrlError, UsageError
from kage_py.mirror.manifest import MANIFEST, Manifest
from kage_py.options import DECLARATIONS, Options, parse_options
from kage_py.policy.scope import Seed
from kage_py.records import Entry
from kage_py.render.observation import Observation, observe_redacted
from kage_py.store.store import DATABASE, open_store, read_store, state_folder

_QUIET_SECONDS = 1.0


def live_options(listing: Manifest, given: Mapping[str, object]) -> Options:
    """The recorded options under those given. A manifest may be anyone's, so it cannot name a file or a program."""
    recorded = {
        name: listing.crawl.get(name)
        for name, declared in DECLARATIONS.items()
        if declared.shapes_crawl and declared.metavar not in ("FILE", "DIR")
    }
    recorded |= {"render": "always", "interact": False, "no_robots": True}
    try:
        settle = max(parse_options(recorded | {"render_timeout": "24h"}).settle, _QUIET_SECONDS)
    except UsageError as error:
        raise StoreError(f"{MANIFEST} is damaged ({error})") from None
    chosen = {name: value for name, value in given.items() if value not in (None, ())}
    if listing.crawl.get("page_script") and "page_script" not in chosen:
        raise UsageError("this mirror was made with --page-script, which its manifest does not hold; give it again")
    settle = parse_options({"settle": chosen.get("settle", settle), "render_timeout": "24h"}).settle
    patience = {"settle": settle, "render_timeout": min(Options().render_timeout + 3 * settle, 86_400)}
    return parse_options(recorded | patience | chosen)


class Live:
    def __init__(self, site: CrawlContext) -> None:
        self._site = site

    async def see(self, url: str) -> tuple[Observation, list[str]]:
        """The page, and what the reader of a report should know about this visit. Raises UrlError."""
        hide = self._site.hide
        try:
            sight, notes = await self._see(url)
        except UrlError as error:
            raise Failed(hide(error.reason), hide(urls.scrubbed(error.detail))) from None
        return sight, list(map(hide, notes))

    async def _see(self, url: str) -> tuple[Observation, list[str]]:
        site = self._site
        if urls.absolute(url, url) != url or not urls.is_web(url):
            raise Failed("not a web address")
        for seed in site.seeds:
            site.adopt_twin(seed, url)
        site.scope.add_host(urls.host(url))
        if url not in site.seeds:
            site.gate.refuse_actions(url)
        # As a seed it passes the gate, whose rules chose the pages when they were saved.
        trail = RedirectChain(Entry(urls.crawl_key(url), url, 0, 0, seed=True), site)
        response = await trail.follow(url)
        if not response.is_html:
            raise Failed("no longer a page")
        attempts: list[RequestHandler] = []

        def start_attempt() -> RequestHandler:
            attempts.append(RequestHandler(site, trail, response, trail.urls[-1]))
            return attempts[-1]

        look = partial(observe_redacted, site.redactor_for)
        seen = await site.renderer.visit(trail.urls[-1], start_attempt, look)
        misses = attempts[-1].finish(is_cut_short=bool(seen.cut_short), awaits_content=lambda: False)
        if loss := next(filter(None, (miss.loss for miss in misses)), None):
            raise loss
        notes = ["The live page had not settled when time ran out."] if seen.cut_short else []
        if urls.crawl_key(shown := attempts[-1].shown) != urls.crawl_key(url):
            notes.append(f"The live page now leads to {urls.without_secrets(shown)}")
        return seen.result, notes


def _known_tokens(mirror: Path) -> list[str]:
    """Those that the crawl found: a live page may show one that only another page names."""
    if (state_folder(mirror) / DATABASE).is_file():
        with suppress(StoreError), closing((store := read_store(state_folder(mirror))).database):
            return store.state.tokens()
    return []


@asynccontextmanager
async def open_live(seeds: list[Seed], options: Options, mirror: Path, scratch: Path) -> AsyncIterator[Live]:
    with open_store(scratch, "live") as store, closing(ProcessPool()) as pool:
        async with open_context(seeds, store, options, pool) as site:
            site.learn(_known_tokens(mirror))
            yield Live(site)
