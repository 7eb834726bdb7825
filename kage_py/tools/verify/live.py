"""The live site, seen as the crawl saw it but with more patience."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path

from kage_py import urls
from kage_py.capture.request_handler import Attempts
from kage_py.concurrency import ProcessPool
from kage_py.crawl.context import CrawlContext, open_context
from kage_py.errors import Failed, StoreError, UrlError, UsageError
from kage_py.mirror.manifest import MANIFEST, Manifest
from kage_py.options import DECLARATIONS, Options, parse_options
from kage_py.policy.scope import Seed
from kage_py.records import Entry
from kage_py.render.observation import Observation, observe_redacted
from kage_py.store.store import DATABASE, open_store, read_store, state_folder

_QUIET_SECONDS = 1.0


def live_options(manifest: Manifest, given: Mapping[str, object]) -> Options:
    """The recorded options under those given. A manifest may be anyone's, so it cannot name a file or a program."""
    recorded = {
        name: manifest.crawl.get(name)
        for name, declared in DECLARATIONS.items()
        if declared.shapes_crawl and declared.metavar not in ("FILE", "DIR")
    }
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


class LiveSite:
    def __init__(self, context: CrawlContext) -> None:
        self._context = context

    async def see(self, url: str) -> tuple[Observation, list[str]]:
        """The page, and what the reader of a report should know about this visit. Raises UrlError."""
        hide = self._context.secrets.hide
        try:
            observation, notes = await self._see(url)
        except UrlError as error:
            raise Failed(hide(error.reason), hide(urls.scrubbed(error.detail))) from None
        return observation, list(map(hide, notes))

    async def _see(self, url: str) -> tuple[Observation, list[str]]:
        context = self._context
        self._admit(url)
        # As a seed it is exempt from the rules, which chose the pages when they were saved.
        chain = context.new_chain(Entry(urls.crawl_key(url), url, 0, 0, seed=True))
        if not (response := await chain.follow(url)).is_html:
            raise Failed("no longer a page")
        attempts = Attempts(partial(context.new_handler, response, chain, chain.url))
        observe = partial(observe_redacted, context.secrets.redactor_for_live)
        seen = await context.browser().visit(chain.url, attempts.start, observe)
        if (load := attempts.last.finish(bool(seen.cut_short))).failure:
            raise load.failure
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
        if url not in context.seeds:
            context.unsafe_links.refuse(url)


def _known_tokens(mirror: Path) -> list[str]:
    """The tokens that the crawl found: a live page may show one that only another page names."""
    if (state_folder(mirror) / DATABASE).is_file():
        with suppress(StoreError), closing((store := read_store(state_folder(mirror))).database):
            return store.state.tokens()
    return []


@asynccontextmanager
async def open_live(seeds: list[Seed], options: Options, mirror: Path, scratch: Path) -> AsyncIterator[LiveSite]:
    with open_store(scratch, "live") as store, closing(ProcessPool()) as pool:
        async with open_context(seeds, store, options, pool) as context:
            context.secrets.learn(_known_tokens(mirror))
            yield LiveSite(context)
