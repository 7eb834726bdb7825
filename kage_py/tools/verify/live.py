"""The live side of a comparison: the site as a reader gets it, without a request that could change it."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path

from kage_py import urls
from kage_py.capture.request_handler import Attempts
from kage_py.concurrency import ProcessPool
from kage_py.crawl.context import CrawlContext, open_context
from kage_py.errors import Failed, Skipped, StoreError, UrlError, UsageError
from kage_py.mirror.manifest import MANIFEST, Manifest
from kage_py.options import DECLARATIONS, Options, parse_options
from kage_py.options.rendering import Viewport
from kage_py.policy.filters import Filters
from kage_py.policy.scope import parse_seed
from kage_py.records import Entry, Request, ResourceType, Response
from kage_py.records.visit import first_failure
from kage_py.render.observation import Observation, observe_redacted
from kage_py.render.tab import RenderJob
from kage_py.store.store import DATABASE, open_store, read_store, state_folder
from kage_py.tools.verify.old_mirrors import pages_of_old_mirror

_QUIET_SECONDS = 1.0
# With these, the live page would lack the same stylesheet, script or picture as the copy.
_HIDE_LOSSES = ("filter", "max_html_size", "max_asset_size", "only_pages")


def _live_options(manifest: Manifest, given: Mapping[str, object]) -> Options:
    """The recorded options under those given. A manifest may be anyone's, so it cannot name a file or a program."""
    recorded = {
        name: manifest.crawl.get(name)
        for name, declared in DECLARATIONS.items()
        if declared.shapes_crawl and not declared.is_path and name not in _HIDE_LOSSES
    }
    recorded["scroll"] = recorded["scroll"] or None  # even after --no-scroll, since a reader does scroll
    recorded |= {"render": "always", "interact": False, "no_robots": True}
    try:
        settle = max(parse_options(recorded | {"render_timeout": "24h"}).settle, _QUIET_SECONDS)
    except UsageError as error:
        raise StoreError(f"{MANIFEST} is damaged ({error})") from None
    chosen = {name: value for name, value in given.items() if value not in (None, ())}
    if manifest.crawl.get("page_script") and "page_script" not in chosen:
        raise UsageError("this mirror was made with --page-script, which its manifest does not hold; give it again")
    settle = parse_options({"settle": chosen.get("settle", settle), "render_timeout": "24h"}).settle
    patience = {"settle": settle, "render_timeout": min(Options().render_timeout + 3 * settle, 86_400)}
    return parse_options(recorded | patience | chosen)


def _recorded_filters(manifest: Manifest) -> Filters:
    try:
        return Filters(parse_options({"filter": manifest.crawl.get("filter")}).filter)
    except UsageError as error:
        raise StoreError(f"{MANIFEST} is damaged ({error})") from None


class _ReadsOnlyPastFilters:
    """Answers the browser. What the clone's filters refused is now fetched, unless the request may write."""

    def __init__(self, attempts: Attempts, filters: Filters) -> None:
        self._handler = attempts.start()
        self._filters = filters
        self.open_socket = self._handler.open_socket

    async def __call__(self, request: Request, type: ResourceType) -> Response:
        if request.method not in ("GET", "HEAD") and not self._filters.ruling(request.url).by_url.admits:
            raise Skipped("refused by the clone's filters")
        return await self._handler(request, type)


class LiveSite:
    def __init__(self, context: CrawlContext, filters: Filters) -> None:
        """`filters` are those that the mirror was made with."""
        self.options = context.options
        self._context = context
        self._filters = filters

    async def see(self, url: str, viewport: Viewport | None = None) -> tuple[Observation, list[str]]:
        """The page, and what the reader of a report should know about this visit. Raises UrlError."""
        hide = self._context.secrets.hide
        try:
            observation, notes = await self._see(url, viewport)
        except UrlError as error:
            raise Failed(hide(error.reason), hide(urls.scrubbed(error.detail))) from None
        return observation, list(map(hide, notes))

    async def _see(self, url: str, viewport: Viewport | None) -> tuple[Observation, list[str]]:
        context = self._context
        self._admit(url)
        # As a seed it is exempt from the rules, which chose the pages when they were saved.
        chain = context.new_chain(Entry(urls.crawl_key(url), url, 0, 0, seed=True))
        if not (response := await chain.follow(url)).is_html:
            raise Failed("no longer a page")
        attempts = Attempts(partial(context.new_handler, response, chain, chain.url))
        job = RenderJob(chain.url, partial(observe_redacted, context.secrets.redactor_for_live), viewport=viewport)
        seen = await context.browser().visit(job, partial(_ReadsOnlyPastFilters, attempts, self._filters))
        load = attempts.last.finish(bool(seen.cut_short))
        if failure := first_failure(load.failed):
            raise failure
        notes = ["The live page had not settled when time ran out."] if seen.cut_short else []
        if urls.crawl_key(load.url) != urls.crawl_key(url):
            notes.append(f"The live page now leads to {urls.without_secrets(load.url)}")
        return seen.result, notes

    def _admit(self, url: str) -> None:
        context = self._context
        if urls.absolute(url, url) != url or not urls.is_web(url):
            raise Failed("not a web address")
        for seed in context.seeds:
            context.extensions.adopt_twin(seed, url)
        context.scope.add_host(urls.host(url))
        try:
            if url not in context.seeds:
                context.unsafe_links.refuse(url, is_link=True)
        except Skipped as refusal:
            raise Skipped(refusal.reason) from None  # without the URL, which holds the token


def _known_tokens(mirror: Path) -> list[str]:
    """The tokens that the crawl found: a live page may show one that only another page names."""
    if (state_folder(mirror) / DATABASE).is_file():
        with suppress(StoreError), read_store(state_folder(mirror)) as store:
            return store.state.tokens()
    return []


@asynccontextmanager
async def open_live_site(
    mirror: Path, manifest: Manifest, given: Mapping[str, object], scratch: Path
) -> AsyncIterator[LiveSite]:
    options, filters = _live_options(manifest, given), _recorded_filters(manifest)
    seeds = [parse_seed(seed) for seed in manifest.seeds]
    with open_store(scratch, "live") as store, closing(ProcessPool()) as pool:
        async with open_context(seeds, store, options, pool) as context:
            context.secrets.learn(_known_tokens(mirror))
            for page in pages_of_old_mirror(mirror, manifest):
                context.unsafe_links.note_page(page)
            yield LiveSite(context, filters)
