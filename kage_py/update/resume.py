"""Where a run begins: whether it continues the last crawl or starts a new one, and on which copy of the store."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from kage_py import urls
from kage_py.errors import UsageError
from kage_py.guards.unsafe_links import UnsafeLinks
from kage_py.options import DECLARATIONS, Options, parse_options
from kage_py.reasons import Cause
from kage_py.records import Entry, State
from kage_py.rewrite.discover import discover_html
from kage_py.store.database import Database
from kage_py.store.store import DRAFT, Store
from kage_py.update.rollback import Rollback


class Staging:
    """An update works on a copy of the database, so that the store matches the mirror until the update is accepted.

    The copy outlives an interruption or a kill, and the next run may continue it. Bodies are shared with the store.
    """

    def __init__(self, accepted: Store) -> None:
        self.accepted = accepted
        self.store = Store(accepted.folder, Database(accepted.folder / DRAFT))
        self.store.database.run("PRAGMA locking_mode = EXCLUSIVE")  # nobody else reads it, and each lock costs time
        self.is_resumed = self.store.crawl > 0
        self.has_begun = False
        self.is_over = False

    @property
    def is_update(self) -> bool:
        """False if it only continues a first crawl that was interrupted, whose partial mirror needs no protection."""
        return self.store.crawl != self.accepted.crawl or self.accepted.state.has_ended

    def start_afresh(self) -> None:
        self.store.take_over(self.accepted)
        self.is_resumed = False

    def reject(self) -> None:
        """The mirror stays as it is, and --retry-failed will do the whole update again."""
        self.accepted.state.was_refused = True
        self.is_over = True

    def accept(self) -> Store:
        """One transaction of the store. A rebuild may have written the folder since the update began."""
        ours, theirs = self.store.database, self.accepted.database
        with ours.transaction():
            ours.run("DELETE FROM owned")
            ours.run_many("INSERT INTO owned VALUES (?, ?)", theirs.rows("SELECT file, sha256 FROM owned"))
            self.store.state.manifests = self.accepted.state.manifests
            self.store.state.layout = self.accepted.state.layout
        self.accepted.take_over(self.store)
        self.is_over = True
        return self.accepted


@contextmanager
def open_staging(accepted: Store) -> Iterator[Staging | None]:
    """None while there is no mirror to protect."""
    if not accepted.state.manifests and not accepted.files.owns_any():
        yield None
        return
    staging = Staging(accepted)
    try:
        if not staging.is_resumed:
            staging.start_afresh()
        yield staging
    finally:
        is_kept = not staging.is_over and (staging.is_resumed or staging.has_begun)
        staging.store.database.close(waits_for_disk=is_kept)
        if not is_kept:
            accepted.drop_draft()
            accepted.drop_unused_bodies()


_EARLIER = "earlier_seeds"  # in the settings: where earlier runs into this mirror began


class _Limits(NamedTuple):
    pages: float
    depth: float
    file_size: float

    @classmethod
    def of(cls, options: Options) -> "_Limits":
        depth = math.inf if options.depth_limit is None else options.depth_limit
        return cls(options.max_pages or math.inf, depth, options.max_file_size or math.inf)


def begin(store: Store, seeds: Sequence[str], options: Options, staging: Staging | None) -> bool:
    """Make the store ready for this run. True if it continues a crawl."""
    state, settings = store.state, {"seeds": [urls.crawl_key(seed) for seed in seeds], **_shape(options)}
    if staging and staging.is_resumed and not _continues(store, settings, options):
        staging.start_afresh()
    continues = _continues(store, settings, options)
    with store.database.transaction():
        if continues:
            state.settings |= {"interact": settings["interact"]}  # `_continues` may have let it differ
            # Before an update was taken up again, the user may have logged in anew.
            denied = Cause.NEEDS_LOGIN if staging and staging.is_resumed else Cause.OTHER
            store.continue_crawl(denied | (Cause.TOO_LARGE if _allows_larger_files(store, options) else Cause.OTHER))
        else:
            _start(store, seeds, settings, options)
        state.limits, state.keeps_secrets = list(_Limits.of(options)), options.keep_secrets
        state.has_ended = state.was_refused = state.was_out_of_budget = False
    if staging:
        staging.has_begun = True
    return continues


def end(store: Store, limited: bool) -> None:
    """The run ended by itself."""
    with store.database.transaction():
        store.state.was_limited, store.state.has_ended, store.state.is_forced = limited, True, False


def is_limited(store: Store, options: Options) -> bool:
    """Whether a higher limit would find more."""
    has_read_sitemaps = options.no_sitemap or store.state.has_read_sitemaps
    return bool(store.frontier.queued or store.state.was_out_of_budget) or not has_read_sitemaps


def skip_unjudged_actions(store: Store, unsafe_links: UnsafeLinks) -> None:
    """A crawl from before --allow-action existed has queued its links without looking at their markup."""
    for key in [] if "allow_action" in store.state.settings else list(store.resources.fresh_pages()):
        page = store.resources.get(key, is_asset=False)
        for each in store.resources.with_frames(page) if page else ():
            parsed = discover_html(each.body.read().decode(errors="replace"), each.base, each.encoding)
            for link, action in unsafe_links.note_page(parsed).items():
                if store.frontier.is_unvisited(link):
                    store.frontier.mark(Entry(link, link, 0, 0), State.SKIPPED, action)


def _shape(options: Options) -> dict[str, Any]:
    """The options that must stay the same for a crawl to be continued, as JSON has them."""
    shape = {name: getattr(options, name) for name, declared in DECLARATIONS.items() if declared.shapes_crawl}
    shape["page_script"] = options.page_script and options.page_script.digest
    shape["scroll"], shape["no_scroll"] = bool(options.scroll), options.scroll is False
    shape["interact"] = options.records_controls
    shape["filter"] = [*shape.pop("filter_file"), *options.filter]
    return dict(json.loads(json.dumps(shape)))


def _continues(store: Store, settings: dict[str, Any], options: Options) -> bool:
    state = store.state
    stored = {name: value for name, value in state.settings.items() if name != _EARLIER}
    if options.interact is None and "no_scroll" not in stored:  # it is from before controls were recorded by default
        stored["interact"] = settings["interact"]
    is_same = settings == _shape(parse_options({})) | stored  # an option that is newer than the state had its default
    if options.retry_failed and state.was_refused:
        return False
    if options.retry_failed and not is_same:
        raise UsageError("--retry-failed needs the state of an earlier run with the same URLs and options")
    now, then = _Limits.of(options), _last_limits(store, options)
    is_unfinished = (
        options.retry_failed
        or not state.has_ended
        or state.was_out_of_budget
        or (state.was_limited and (now.pages > then.pages or now.depth > then.depth))
        or (_allows_larger_files(store, options) and store.has_cause(Cause.TOO_LARGE))
    )
    return is_unfinished and is_same and not options.force and not options.refresh


def _last_limits(store: Store, options: Options) -> _Limits:
    return _Limits(*(store.state.limits or _Limits.of(options)))


def _allows_larger_files(store: Store, options: Options) -> bool:
    return _Limits.of(options).file_size > _last_limits(store, options).file_size


def _start(store: Store, seeds: Sequence[str], settings: dict[str, Any], options: Options) -> None:
    state = store.state
    now = set(map(urls.spelling, _starts(settings)))
    earlier = {*_starts(state.settings), *_starts(state.inherited_settings)}
    Rollback(store).settle()  # in case the last run was killed
    store.start_crawl()
    state.drop_old_tokens()
    # Another server's dates and tags say nothing about what this one has.
    if (pins := [list(pin) for pin in options.resolve]) != state.pins or options.force:
        state.comparable_since = store.crawl
    state.settings, state.inherited_settings, state.pins, state.twins = settings, None, pins, {}
    state.has_read_sitemaps = state.is_forced = False
    keep_starts(store, [start for start in earlier if urls.spelling(start) not in now])
    for rank, seed in enumerate(seeds):
        store.frontier.add(Entry(urls.crawl_key(seed), seed, 0, rank, seed=True))


def _starts(settings: object) -> list[str]:
    """Where the crawls with these settings began. The settings may come from anyone's manifest."""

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
