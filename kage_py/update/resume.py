"""Whether a run continues the last crawl or starts a new one."""

import json
import math
from typing import Any

from kage_py import reasons, urls
from kage_py.crawl.context import CrawlContext
from kage_py.errors import UsageError
from kage_py.options import DECLARATIONS, Options, parse_options
from kage_py.records import Entry, State
from kage_py.rewrite.discover import discover_html
from kage_py.store.store import Store
from kage_py.update.page_status import spelling
from kage_py.update.staging import Staging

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
    return tuple(new > old for new, old in zip(limits, site.store.database.fact("limits", limits), strict=True))


def _continues(site: CrawlContext, settings: dict[str, Any]) -> bool:
    store, options, facts = site.store, site.options, site.store.database
    stored = {name: value for name, value in facts.fact("settings", {}).items() if name != _EARLIER}
    last = _shape(parse_options({})) | stored  # an option that is newer than the state had its default
    if options.retry_failed and facts.fact("rejected"):
        return False
    if options.retry_failed and last != settings:
        raise UsageError("--retry-failed needs the state of an earlier run with the same URLs and options")
    pages, depth, size = _raised_limits(site)
    has_more = ((pages or depth) and facts.fact("limited")) or (size and store.has_reason(reasons.TOO_LARGE))
    has_more = has_more or facts.fact("spent")
    is_unfinished = options.retry_failed or has_more or not facts.fact("ended")
    return bool(is_unfinished) and last == settings and not options.force and not options.refresh


def begin(site: CrawlContext, draft: Staging | None = None) -> bool:
    """Make the store ready for this run. True if it continues a crawl."""
    store, facts, settings = site.store, site.store.database, _settings(site)
    if draft and draft.is_resumed and not _continues(site, settings):
        draft.start_afresh()
    continues = _continues(site, settings)
    with facts.transaction():
        if continues:
            denied = reasons.NEEDS_LOGIN if draft and draft.is_resumed else ()  # the user may have logged in again
            store.continue_crawl(*denied, *([reasons.TOO_LARGE] if _raised_limits(site)[2] else []))
        else:
            _start(site, settings)
        facts.set_fact("limits", _limits(site.options))
        facts.set_fact("keeps_secrets", site.options.keep_secrets)
        facts.set_fact("ended", False)
        facts.set_fact("rejected", False)
        facts.set_fact("spent", False)
    if draft:
        draft.has_begun = True
    for twin, seed in site.twins.items():
        site.adopt_twin(f"{seed}/", f"{twin}/")
    site.detours.restore()
    if continues and "allow_action" not in facts.fact("settings"):
        _skip_queued_actions(site)
    return continues


def _skip_queued_actions(site: CrawlContext) -> None:
    """A crawl from before that option queued its links without looking at their markup."""
    store = site.store
    for key in list(store.catalogue.fresh_pages()):
        page = store.resources.get(key, is_asset=False)
        for each in store.catalogue.with_frames(page) if page else ():
            found = discover_html(each.body.read().decode(errors="replace"), each.base, each.encoding)
            for link, action in site.gate.note_actions(found).items():
                if store.frontier.is_unvisited(link):
                    store.frontier.mark(Entry(link, link, 0, 0), State.SKIPPED, action)


def _start(site: CrawlContext, settings: dict[str, Any]) -> None:
    store, facts = site.store, site.store.database
    now = set(map(spelling, _starts(settings)))
    earlier = {start for name in ("settings", "inherited_settings") for start in _starts(facts.fact(name))}
    store.start_crawl()
    facts.drop_old_tokens()
    # Another server's dates and tags say nothing about what this one has.
    if (pins := [list(pin) for pin in site.options.resolve]) != facts.fact("pins", []) or site.options.force:
        facts.set_fact("comparable_since", store.crawl)
    fresh = {"settings": settings, "inherited_settings": None, "pins": pins, "twins": {}, "sitemaps_read": False}
    for name, value in (*fresh.items(), ("forced", False)):
        facts.set_fact(name, value)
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
    return list(store.database.fact("settings").get(_EARLIER, []))


def keep_starts(store: Store, starts: list[str]) -> None:
    """They go into the manifest, so that a checkout knows them too."""
    settings = {name: value for name, value in store.database.fact("settings").items() if name != _EARLIER}
    kept = sorted(set(map(urls.without_secrets, starts)))
    store.database.set_fact("settings", settings | ({_EARLIER: kept} if kept else {}))


def is_limited(store: Store, options: Options) -> bool:
    """Whether a higher limit would find more."""
    has_read_sitemaps = options.no_sitemap or store.database.fact("sitemaps_read")
    return bool(store.frontier.queued or store.database.fact("spent")) or not has_read_sitemaps


def end(store: Store, limited: bool) -> None:
    """The run ended by itself."""
    with store.database.transaction():
        for name, value in (("limited", limited), ("ended", True), ("forced", False)):
            store.database.set_fact(name, value)
