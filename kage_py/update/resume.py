"""Whether a run continues the last crawl or starts a new one."""

import json
import math
from typing import Any

from kage_py import urls
from kage_py.crawl.context import CrawlContext
from kage_py.errors import UsageError
from kage_py.options import DECLARATIONS, Options, parse_options
from kage_py.reasons import Cause
from kage_py.records import Entry, State
from kage_py.rewrite.discover import discover_html
from kage_py.store.store import Store
from kage_py.update.staging import Staging
from kage_py.urls import spelling

_EARLIER = "earlier_seeds"


def _limits(options: Options) -> list[float]:
    depth = options.depth_limit
    return [options.max_pages or math.inf, math.inf if depth is None else depth, options.max_file_size or math.inf]


def _shape(options: Options) -> dict[str, Any]:
    shape = {name: getattr(options, name) for name, declared in DECLARATIONS.items() if declared.shapes_crawl}
    shape["page_script"] = options.page_script and options.page_script.digest
    shape["filter"] = [*shape.pop("filter_file"), *options.filter]
    return dict(json.loads(json.dumps(shape)))


def _settings(site: CrawlContext) -> dict[str, Any]:
    return {"seeds": [urls.crawl_key(seed) for seed in site.seeds], **_shape(site.options)}


def _raised_limits(site: CrawlContext) -> tuple[bool, ...]:
    limits = _limits(site.options)
    return tuple(new > old for new, old in zip(limits, site.store.state.limits or limits, strict=True))


def _continues(site: CrawlContext, settings: dict[str, Any]) -> bool:
    store, options, state = site.store, site.options, site.store.state
    stored = {name: value for name, value in state.settings.items() if name != _EARLIER}
    last = _shape(parse_options({})) | stored  # an option that is newer than the state had its default
    if options.retry_failed and state.was_refused:
        return False
    if options.retry_failed and last != settings:
        raise UsageError("--retry-failed needs the state of an earlier run with the same URLs and options")
    pages, depth, size = _raised_limits(site)
    has_more = ((pages or depth) and state.was_limited) or (size and store.has_cause(Cause.TOO_LARGE))
    has_more = has_more or state.was_out_of_budget
    is_unfinished = options.retry_failed or has_more or not state.has_ended
    return bool(is_unfinished) and last == settings and not options.force and not options.refresh


def begin(site: CrawlContext, draft: Staging | None = None) -> bool:
    """Make the store ready for this run. True if it continues a crawl."""
    store, state, settings = site.store, site.store.state, _settings(site)
    if draft and draft.is_resumed and not _continues(site, settings):
        draft.start_afresh()
    continues = _continues(site, settings)
    with store.database.transaction():
        if continues:
            again = Cause.NEEDS_LOGIN if draft and draft.is_resumed else Cause.OTHER  # after a new login
            store.continue_crawl(again | (Cause.TOO_LARGE if _raised_limits(site)[2] else Cause.OTHER))
        else:
            _start(site, settings)
        state.limits = _limits(site.options)
        state.keeps_secrets = site.options.keep_secrets
        state.has_ended = False
        state.was_refused = False
        state.was_out_of_budget = False
    if draft:
        draft.has_begun = True
    for twin, seed in site.twins.items():
        site.adopt_twin(f"{seed}/", f"{twin}/")
    site.detours.restore()
    if continues and "allow_action" not in state.settings:
        _skip_queued_actions(site)
    return continues


def _skip_queued_actions(site: CrawlContext) -> None:
    """A crawl from before that option queued its links without looking at their markup."""
    store = site.store
    for key in list(store.resources.fresh_pages()):
        page = store.resources.get(key, is_asset=False)
        for each in store.resources.with_frames(page) if page else ():
            found = discover_html(each.body.read().decode(errors="replace"), each.base, each.encoding)
            for link, action in site.gate.note_actions(found).items():
                if store.frontier.is_unvisited(link):
                    store.frontier.mark(Entry(link, link, 0, 0), State.SKIPPED, action)


def _start(site: CrawlContext, settings: dict[str, Any]) -> None:
    store, state = site.store, site.store.state
    now = set(map(spelling, _starts(settings)))
    earlier = {*_starts(state.settings), *_starts(state.inherited_settings)}
    store.start_crawl()
    state.drop_old_tokens()
    # Another server's dates and tags say nothing about what this one has.
    if (pins := [list(pin) for pin in site.options.resolve]) != state.pins or site.options.force:
        state.comparable_since = store.crawl
    state.settings, state.inherited_settings, state.pins, state.twins = settings, None, pins, {}
    state.has_read_sitemaps = state.is_forced = False
    keep_starts(store, [start for start in earlier if spelling(start) not in now])
    for rank, seed in enumerate(site.seeds):
        store.frontier.add(Entry(urls.crawl_key(seed), seed, 0, rank, seed=True))


def _starts(settings: object) -> list[str]:
    """Where the crawls with these settings began. They may come from anyone's manifest."""

    def texts(name: str) -> list[str]:
        values = settings.get(name) if isinstance(settings, dict) else None
        return [value for value in values if isinstance(value, str)] if isinstance(values, list) else []

    seeds = list(filter(urls.is_web, texts("seeds")))
    origins = set(map(urls.origin, seeds))
    prefixes = (urls.absolute(origin + prefix, origin) for origin in origins for prefix in texts("scope_prefix"))
    return [*seeds, *filter(None, prefixes), *filter(urls.is_web, texts(_EARLIER))]


def earlier_starts(store: Store) -> list[str]:
    """Where earlier runs into this mirror began, as far as this one does not."""
    return list(store.state.settings.get(_EARLIER, []))


def keep_starts(store: Store, starts: list[str]) -> None:
    """They go into the manifest, so that a checkout knows them too."""
    settings = {name: value for name, value in store.state.settings.items() if name != _EARLIER}
    kept = sorted(set(map(urls.without_secrets, starts)))
    store.state.settings = settings | ({_EARLIER: kept} if kept else {})


def is_limited(store: Store, options: Options) -> bool:
    """Whether a higher limit would find more."""
    has_read_sitemaps = options.no_sitemap or store.state.has_read_sitemaps
    return bool(store.frontier.queued or store.state.was_out_of_budget) or not has_read_sitemaps


def end(store: Store, limited: bool) -> None:
    """The run ended by itself."""
    with store.database.transaction():
        store.state.was_limited, store.state.has_ended, store.state.is_forced = limited, True, False
