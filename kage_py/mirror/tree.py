"""Writes the mirror from the store.

All that needs room on the disk or reads the state is done aside. Only then are the mirror's files replaced and removed.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path

from kage_py import urls
from kage_py.concurrency import ProcessPool, in_batches
from kage_py.mirror import support
from kage_py.mirror.documents import is_inside
from kage_py.mirror.each_file import run_for_file
from kage_py.mirror.edits import rescue
from kage_py.mirror.manifest import DOT_FILES, MANIFEST, ManifestEntry, entries_in, manifest_text
from kage_py.mirror.names import OWN_FOLDER, host_folder, page_name, url_parts, variants
from kage_py.mirror.neighbours import Atlas
from kage_py.mirror.plan import INDEX, Planner
from kage_py.mirror.search.build import build_search
from kage_py.mirror.search.link import SEARCH_PAGE
from kage_py.mirror.staging import Stage, file_body, holding_room, staging
from kage_py.mirror.writer import Change, Orders, write_batch
from kage_py.options.layout import LayoutOptions
from kage_py.records import Problem
from kage_py.store.outcomes import ManifestComparison
from kage_py.store.store import Store

_BATCH = 48
_LEAST_ROOM = 2**17


def write_tree(
    store: Store,
    mirror: Path,
    pool: ProcessPool,
    layout: LayoutOptions,
    each_file: str | None,
    comparison: ManifestComparison,
) -> tuple[Path, list[Problem]]:
    """Bring the folder up to date. Returns the file to open, and what could not be written."""
    tree = _Tree(store, mirror, pool, layout, each_file, comparison)
    return tree.write(), tree.failures


class _Tree:
    def __init__(
        self,
        store: Store,
        mirror: Path,
        pool: ProcessPool,
        layout: LayoutOptions,
        each_file: str | None,
        comparison: ManifestComparison,
    ) -> None:
        self._each_file = each_file
        self._comparison = comparison
        self._layout = layout
        self.failures: list[Problem] = []
        self._store = store
        self._mirror = mirror
        self._settings = store.state.settings
        self._pool = pool
        self._traits = frozenset[str]()
        self._support = store.spool / "support"  # our own files, laid out as in the mirror
        self._has_search = False
        self._manifest = store.spool / "manifest"
        self._journal = store.spool / "changes"  # a line each, as they need not fit in memory

    def write(self) -> Path:
        store = self._store
        with store.database.transaction():
            start = self._plan()
            store.files.own_plan()
        with staging(self._mirror, store.spool) as (files, manifest):
            self._stage_files(files)
            digest, _ = manifest.put(MANIFEST, file_body(self._manifest))
            # The one before is remembered too, in case we are killed before it is replaced.
            known = store.state.manifests
            store.state.manifests = [*known, digest] if digest not in known else known
            with store.database.transaction():
                self._swap(files, manifest)
                store.state.manifests = [digest]
        self._manifest.replace(store.last_manifest)
        self._record_changes()
        return self._mirror / start

    def _plan(self) -> str:
        """Returns the file of the first seed."""
        store, seeds = self._store, self._settings["seeds"]
        twins = store.state.twins
        home = [
            urls.host(seeds[0]),
            *(urls.host(twin) for twin, seed in twins.items() if seed == urls.origin(seeds[0])),
        ]
        store.files.drop_superseded_inheritance()
        store.resources.drop_unneeded_assets()
        self._traits = store.resources.traits()
        planner = Planner(store, self._mirror, home, self._layout)
        planner.plan()
        starts = self._files_of(seeds)
        if not starts and not self._layout.only_files:
            starts = list(filter(None, [store.files.first_page()]))
        # Parts that are cloned in turn must agree on the way in.
        others = self._files_of(self._settings.get("earlier_seeds", []))
        ways_in = sorted({*starts, *others}) if others else starts
        self._plan_support(planner, ways_in if self._layout.structure else ways_in[:1])
        return starts[0] if starts else ""

    def _files_of(self, seeds: list[str]) -> list[str]:
        return list(dict.fromkeys(found[0] for found in map(Atlas(self._store, self._traits).page, seeds) if found))

    def _plan_support(self, planner: Planner, starts: list[str]) -> None:
        shutil.rmtree(self._support, ignore_errors=True)
        self._support.mkdir()
        if self._layout.search and starts:
            build_search(self._store, self._mirror, starts[0], self._pool, self._support)
        for path in filter(Path.is_file, self._support.rglob("*")):
            if planner.reserve(file := path.relative_to(self._support).as_posix()):
                self._has_search |= file == SEARCH_PAGE
            else:
                self.failures.append(Problem(str(self._mirror / file), "--search needs this name, which is taken"))
        own = dict(DOT_FILES)
        if self._store.folder.is_relative_to(self._mirror):  # --in-place: it would govern the user's files too
            del own[".gitattributes"]
        own |= {INDEX: support.signpost(starts)} if starts and not self._layout.no_index else {}
        own |= {support.EXTERNAL_PAGE: support.external_page()} if self._layout.replace_external else {}
        for file in filter(planner.reserve, own):
            self._add_support(file, own[file])
        if self._layout.error_pages and not self._layout.only_files:
            self._plan_error_pages(planner)

    def _plan_error_pages(self, planner: Planner) -> None:
        """They have a folder of their own, so that none ever takes the name of a good page."""
        for key, reason in self._store.frontier.http_errors():
            if not self._store.files.file(False, key):
                folders, name, _ = url_parts(url := self._store.state.publisher.name(key))
                paths = variants(
                    [OWN_FOLDER, "_errors", host_folder(key), *folders],
                    page_name(name)[0] or "index",
                    ".html",
                    key,
                    url,
                )
                self._add_support(
                    planner.place(True, support.error_key(key), paths),
                    support.error_page(self._store.state.publisher.source(key), reason),
                )

    def _add_support(self, file: str, data: bytes) -> None:
        (path := self._support / file).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)

    def _stage_files(self, stage: Stage) -> None:
        crawl = self._settings | {"seeds": [urls.without_secrets(seed) for seed in self._settings["seeds"]]}
        head: dict[str, object] = {"crawl": crawl}
        head |= {} if self._layout.links == "relative" else {"links": self._layout.links}
        head |= {"sitemaps": sitemaps} if (sitemaps := self._store.state.sitemaps) else {}
        with self._manifest.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(manifest_text(head, self._entries(stage)))
        shutil.rmtree(self._support)
        self._comparison.add(entries_in(self._manifest), is_new=True)

    def _entries(self, stage: Stage) -> Iterator[ManifestEntry]:
        orders = Orders(self._store.folder, stage, self._traits, self._support, self._has_search, self._layout)
        with self._journal.open("w") as journal:
            for written in in_batches(self._pool, partial(write_batch, orders), self._store.files.planned()):
                journal.writelines(json.dumps(change) + "\n" for change in written.changes)
                if written.warnings:
                    with self._store.database.transaction():
                        self._warn(written.warnings)
                self.failures += written.failures
                yield from written.entries

    def _changes(self) -> Iterator[Change]:
        with self._journal.open() as journal:
            yield from (Change(*json.loads(line)) for line in journal)

    def _swap(self, files: Stage, manifest: Stage) -> None:
        """Part of the caller's transaction, so that the leftovers stay ours until they are gone."""
        store = self._store
        # Some are gone already, or behind a link of the user's.
        leftovers = {file: digest for file, digest in store.files.disown_leftovers() if is_inside(self._mirror, file)}
        replaced = ((change.file, change.last_digest) for change in self._changes() if change.is_staged)
        for file, last_digest in chain(leftovers.items(), replaced):
            self._warn(rescue(self._mirror, file, last_digest, store))
            self._comparison.touch([file])
        # The rest of the run writes to the database and the report, and should not fail once the mirror has changed.
        with holding_room(store.spool, _LEAST_ROOM + store.database_size()):
            files.add_new()
        for file in leftovers:
            self._remove(file)
        files.move_in()
        manifest.move_in()

    def _record_changes(self) -> None:
        """After --each-file, so that a run that is killed leaves the remaining files to the next one."""
        changes = self._changes()
        while batch := list(islice(changes, _BATCH)):
            for change in batch:
                if self._each_file and change.is_fresh:
                    self._warn(run_for_file(self._each_file, self._mirror / change.file))
            with self._store.database.transaction():
                self._store.files.own({"file": change.file, "sha256": change.digest} for change in batch)

    def _warn(self, warnings: list[Problem]) -> None:
        for warning in warnings:
            self._store.warn(warning.url, warning.reason, warning.detail)

    def _remove(self, file: str) -> None:
        (self._mirror / file).unlink(missing_ok=True)
        with suppress(OSError):
            for folder in Path(file).parents[:-1]:
                (self._mirror / folder).rmdir()
