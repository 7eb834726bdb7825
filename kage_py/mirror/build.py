"""Writes the mirror from the store.

All that needs room on the disk or reads the state is done aside. Only then are the mirror's files replaced and removed.
"""

import json
import re
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from kage_py import urls
from kage_py.concurrency import ProcessPool, in_batches
from kage_py.errors import StoreError
from kage_py.mirror import generated
from kage_py.mirror.generated import SEARCH_PAGE
from kage_py.mirror.links import LinkResolver
from kage_py.mirror.manifest import DOT_FILES, MANIFEST, Manifest, ManifestEntry, is_inside, manifest_text
from kage_py.mirror.names import OWN_FOLDER, host_folder, page_name, url_parts, variants
from kage_py.mirror.ownership import back_up_if_edited, claim_mirror, listed_files
from kage_py.mirror.pending import PendingFiles, file_body, holding_room, pending_files
from kage_py.mirror.plan import INDEX, FilePlanner
from kage_py.mirror.search.build import build_search
from kage_py.mirror.writer import FileChange, WriteSettings, write_batch
from kage_py.options.layout import LayoutOptions
from kage_py.records import Problem, Rebuilt, State
from kage_py.store.outcomes import ManifestComparison
from kage_py.store.store import Store, cannot_write, mirror_with_state, open_state, state_folder
from kage_py.update.repair import check_library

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
    tree = _MirrorBuilder(store, mirror, pool, layout, each_file, comparison)
    return tree.write(), tree.failures


class _MirrorBuilder:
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
        with pending_files(self._mirror, store.spool) as (files, manifest):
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
        planner = FilePlanner(store, self._mirror, home, self._layout)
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
        return list(
            dict.fromkeys(found[0] for found in map(LinkResolver(self._store, self._traits).page, seeds) if found)
        )

    def _plan_support(self, planner: FilePlanner, starts: list[str]) -> None:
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
        own |= {INDEX: generated.index_page(starts)} if starts and not self._layout.no_index else {}
        own |= {generated.EXTERNAL_PAGE: generated.external_page()} if self._layout.replace_external else {}
        for file in filter(planner.reserve, own):
            self._add_support(file, own[file])
        if self._layout.error_pages and not self._layout.only_files:
            self._plan_error_pages(planner)

    def _plan_error_pages(self, planner: FilePlanner) -> None:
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
                    planner.place(True, generated.error_key(key), paths),
                    generated.error_page(self._store.state.publisher.source(key), reason),
                )

    def _add_support(self, file: str, data: bytes) -> None:
        (path := self._support / file).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)

    def _stage_files(self, stage: PendingFiles) -> None:
        crawl = self._settings | {"seeds": [urls.without_secrets(seed) for seed in self._settings["seeds"]]}
        head: dict[str, object] = {"crawl": crawl}
        head |= {} if self._layout.links == "relative" else {"links": self._layout.links}
        head |= {"sitemaps": sitemaps} if (sitemaps := self._store.state.sitemaps) else {}
        with self._manifest.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(manifest_text(head, self._entries(stage)))
        shutil.rmtree(self._support)
        self._comparison.add(Manifest(self._manifest, trusted=True), is_new=True)

    def _entries(self, stage: PendingFiles) -> Iterator[ManifestEntry]:
        orders = WriteSettings(self._store.folder, stage, self._traits, self._support, self._has_search, self._layout)
        with self._journal.open("w") as journal:
            for written in in_batches(self._pool, partial(write_batch, orders), self._store.files.planned()):
                journal.writelines(json.dumps(change) + "\n" for change in written.changes)
                if written.warnings:
                    with self._store.database.transaction():
                        self._warn(written.warnings)
                self.failures += written.failures
                yield from written.entries

    def _changes(self) -> Iterator[FileChange]:
        with self._journal.open() as journal:
            yield from (FileChange(*json.loads(line)) for line in journal)

    def _swap(self, files: PendingFiles, manifest: PendingFiles) -> None:
        """Part of the caller's transaction, so that the leftovers stay ours until they are gone."""
        store = self._store
        # Some are gone already, or behind a link of the user's.
        leftovers = {file: digest for file, digest in store.files.disown_leftovers() if is_inside(self._mirror, file)}
        replaced = ((change.file, change.last_digest) for change in self._changes() if change.is_staged)
        for file, last_digest in chain(leftovers.items(), replaced):
            self._warn(back_up_if_edited(self._mirror, file, last_digest, store))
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


_TOKEN = re.compile(r"""\\.|"(?:\\.|[^"\\])*"|'[^']*'|\$0|\$\{0\}""")
_QUOTED_NAME = re.compile(r"'([\w./-]*)\$0([\w./-]*)'")  # '$0.bak', but not a program such as '{print $0}'
_FAILS = "--each-file failed"


def _as_one_word(token: re.Match[str]) -> str:
    if name := _QUOTED_NAME.fullmatch(token[0]):
        return f'"{name[1]}${{0}}{name[2]}"'
    return '"$0"' if token[0] in ("$0", "${0}") else token[0]


def run_for_file(command: str, path: Path) -> list[Problem]:
    """The site chooses the name, so the shell gets it as an argument, and always as one word."""
    script = _TOKEN.sub(_as_one_word, command)
    try:
        status = subprocess.run(["sh", "-c", script, path], stdin=subprocess.DEVNULL, check=False).returncode
    except OSError as error:
        return [Problem(str(path), _FAILS, f"sh: {error.strerror}")]
    return [Problem(str(path), _FAILS, f"exit status {status}")] if status else []


@dataclass(frozen=True)
class BuildResult:
    index: Path
    failures: list[Problem]
    comparison: ManifestComparison


def build_mirror(
    store: Store, mirror: Path, pool: ProcessPool, layout: LayoutOptions, each_file: str | None = None
) -> BuildResult:
    comparison = ManifestComparison(store.database)
    comparison.add(listed_files(mirror, store), is_new=False)
    store.state.layout = {each.name: getattr(layout, each.name) for each in fields(LayoutOptions)}
    index, failures = write_tree(store, mirror, pool, layout, each_file, comparison)
    return BuildResult(index, failures, comparison)


def _beyond_repair(store: Store, mirror: Path) -> list[Problem]:
    return [
        Problem(str(mirror / file), "only the mirror had it; restore it from your repository, or run kage clone")
        for file, is_asset, key in store.files.inherited()
        if not (mirror / file).is_file() and not store.resources.get(key, is_asset=is_asset)
    ]


def rebuild(folder: Path, changed_layout: Mapping[str, Any]) -> Rebuilt:
    began, mirror = time.monotonic(), mirror_with_state(folder)
    try:
        with open_state(state_folder(mirror)) as store, closing(ProcessPool()) as pool:
            if not store.crawl or store.resources.is_empty():
                raise StoreError(f"the state of {mirror} holds no pages; run kage clone to fill it")
            check_library(store)  # even where the mirror's file is right: the user is relying on the state
            claim_mirror(mirror, store)
            layout = replace(LayoutOptions(**store.state.layout), **changed_layout)
            known = set(store.problems(State.UNAVAILABLE))
            lost = [] if layout.keep_deleted else _beyond_repair(store, mirror)
            tree = build_mirror(store, mirror, pool, layout)
            warnings = tuple(each for each in store.problems(State.UNAVAILABLE) if each not in known)
            totals, failures = tree.comparison.totals(), (*lost, *tree.failures)
            return Rebuilt(mirror, tree.index, *totals, warnings, failures, time.monotonic() - began)
    except OSError as error:
        raise cannot_write(error, mirror) from error
