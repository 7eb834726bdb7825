"""Why a URL is or is not in a mirror."""

import os
from collections.abc import Iterator, Set
from contextlib import closing
from functools import partial
from pathlib import Path

from kage_py import urls
from kage_py.concurrency import ProcessPool, in_batches
from kage_py.errors import StoreError, UsageError
from kage_py.mirror.saved_pages import SavedPages
from kage_py.options import Options
from kage_py.policy.scope import EXCLUDED, Scope
from kage_py.records import Explanation, UrlRecord
from kage_py.store.outcomes import Outcomes
from kage_py.store.store import Store, mirror_with_state, read_store, state_folder


def explain(folder: Path, address: str) -> Explanation:
    mirror = mirror_with_state(folder)
    with read_store(state_folder(mirror)) as store:
        if not (seeds := store.state.seeds):
            raise StoreError(f"the state of {mirror} holds no crawl; run kage clone to fill it")
        outcomes, key = Outcomes(store), _crawl_key(address, seeds[0], store, mirror)
        key = outcomes.find(key) or key
        records = tuple(_with_exclude_pattern(record, store) for record in outcomes.of(key))
        referrers = {
            *_pages_linking_to(store, mirror, {key, *store.resources.aliases_of(key)}),
            *store.resources.users(key),
        }
        referrers |= {record.referrer for record in records if record.referrer}  # such as a sitemap
        name = store.state.publisher.name
        return Explanation(name(key), key in seeds, records, tuple(sorted(set(map(name, referrers)))))


def _with_exclude_pattern(record: UrlRecord, store: Store) -> UrlRecord:
    if record.rule != EXCLUDED:
        return record
    patterns = store.state.settings["exclude"]
    matching = (each for each in patterns if Scope((), Options(exclude=(each,))).excludes(record.url))
    return record._replace(detail=", ".join(f"--exclude {each}" for each in matching) or record.detail)


def _crawl_key(address: str, seed: str, store: Store, mirror: Path) -> str:
    """The key of `address`, which is a URL, one without its scheme, a path, or the name of a file in the mirror."""
    address = address.strip()
    on_disk = os.path.relpath(os.path.realpath(address.replace("\0", "")), mirror.resolve()).replace(os.sep, "/")
    if key := store.files.key_of(address) or store.files.key_of(on_disk):
        return key
    has_host = urls.without_www(address.partition("/")[0]) == urls.bare_host(seed)
    url = urls.absolute(f"//{address}" if has_host else address, urls.origin(seed))
    if not address or not url or not urls.is_web(url):
        raise UsageError("give a URL of the site, or its path")
    return urls.crawl_key(url)


def _pages_linking_to(store: Store, mirror: Path, targets: Set[str]) -> Iterator[str]:
    """Only pages that the index lacks are read."""
    for target in targets:
        yield from (page for page in store.links.pages_linking_to(target) if page not in targets)
    search = partial(search_batch, store.folder, mirror, targets)
    with closing(ProcessPool()) as pool:
        for found in in_batches(pool, search, store.links.unlisted(store.resources.all_pages()), size=16):
            yield from found


def search_batch(state: Path, mirror: Path, targets: Set[str], pages: list[str]) -> list[str]:
    """Runs in a worker process, and returns the `pages` that link to any of the `targets`."""
    with read_store(state) as store:
        saved_pages = SavedPages(store, mirror)
        return [key for key in pages if key not in targets and saved_pages.links(key) & targets]
