"""Brings the mirror's folder up to date with the store, after a crawl or for `kage rebuild`.

Everything that needs disk space or reads the state happens in a temporary folder first. Only then are the mirror's
files replaced and removed, so a failure leaves the old mirror whole.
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
from typing import Any, TextIO

from kage_py import machine, urls
from kage_py.concurrency import ProcessPool, in_batches
from kage_py.errors import StoreError
from kage_py.mirror.conversions import Conversion
from kage_py.mirror.live_links import LiveLinkCounter
from kage_py.mirror.manifest import MANIFEST, Manifest, ManifestEntry, is_inside, manifest_text
from kage_py.mirror.ownership import back_up_if_edited, claim_mirror, follow_case_changes, listed_files
from kage_py.mirror.plan import MirrorPlan, plan_mirror
from kage_py.mirror.writer import (
    FileChange,
    PendingFiles,
    WriteSettings,
    WrittenFile,
    file_body,
    pending_files,
    reserving_space,
    write_batch,
)
from kage_py.options.output import LayoutOptions
from kage_py.records import Problem, Rebuilt, State
from kage_py.rewrite.color_scheme import with_scheme
from kage_py.store.cache import ResultCache
from kage_py.store.outcomes import ManifestComparison
from kage_py.store.store import Store, cannot_write, mirror_with_state, open_state, state_folder

_BATCH = 48
_LEAST_SPACE = 2**17
_SHELL_TOKEN = re.compile(r"""\\.|"(?:\\.|[^"\\])*"|'[^']*'|\$0|\$\{0\}""")
_QUOTED_NAME = re.compile(r"'([\w./-]*)\$0([\w./-]*)'")  # '$0.bak', but not a program such as '{print $0}'
_EACH_FILE_FAILED = "--each-file failed"


@dataclass(frozen=True)
class BuildResult:
    index: Path  # the file to open
    failures: list[Problem]
    comparison: ManifestComparison
    live_links: LiveLinkCounter


def build_mirror(
    store: Store,
    mirror: Path,
    pool: ProcessPool,
    layout: LayoutOptions,
    each_file: str | None = None,
    cache: ResultCache | None = None,
) -> BuildResult:
    """Without a `cache`, every file is converted. So is a member's, whose links may hold secrets."""
    return _MirrorBuilder(store, mirror, pool, layout, None if store.state.has_login else cache).build(each_file)


class _MirrorBuilder:
    def __init__(
        self, store: Store, mirror: Path, pool: ProcessPool, layout: LayoutOptions, cache: ResultCache | None
    ) -> None:
        self._cache = cache
        self._store = store
        self._mirror = mirror
        self._pool = pool
        self._layout = layout
        self._comparison = ManifestComparison(store.database)
        self._live_links = LiveLinkCounter(store.database)
        self._manifest = store.spool / "manifest"
        self._journal = store.spool / "changes"  # one FileChange a line, as they may not fit in memory

    def build(self, each_file: str | None) -> BuildResult:
        store, mirror = self._store, self._mirror
        self._comparison.add(listed_files(mirror, store), is_new=False)
        store.state.layout = {each.name: getattr(self._layout, each.name) for each in fields(LayoutOptions)}
        with store.database.transaction():
            plan = plan_mirror(store, mirror, self._pool, self._layout, self._cache)
        follow_case_changes(mirror, store)
        with pending_files(mirror, store.spool) as (files, manifest):
            failures = self._write_files(plan, files)
            self._comparison.add(Manifest(self._manifest, trusted=True), is_new=True)
            digest, _ = manifest.put(MANIFEST, file_body(self._manifest))
            # Both manifests count as ours until the swap is done, in case the run is killed during it.
            known = store.state.manifests
            store.state.manifests = [*known, digest] if digest not in known else known
            with store.database.transaction():
                self._swap(files, manifest)
                store.state.manifests = [digest]
        self._manifest.replace(store.last_manifest)
        self._record_changes(each_file)
        return BuildResult(mirror / plan.start, plan.failures + failures, self._comparison, self._live_links)

    def _write_files(self, plan: MirrorPlan, pending: PendingFiles) -> list[Problem]:
        """Write the pending files, the new manifest and the journal. Returns what could not be written."""
        store, failures = self._store, list[Problem]()
        traits = with_scheme(store.resources.traits(), store.state.settings.get("color_scheme"))
        settings = WriteSettings(
            store.folder, pending, self._layout, traits, plan.generated, plan.has_search, bool(self._cache)
        )

        def entries(journal: TextIO) -> Iterator[ManifestEntry]:
            for batch in in_batches(self._pool, partial(write_batch, settings), store.files.planned()):
                journal.writelines(json.dumps(each.change) + "\n" for each in batch if each.change)
                if warnings := [each.warning for each in batch if each.warning]:
                    with store.database.transaction():
                        self._warn(warnings)
                self._live_links.add(key for each in batch for key in each.live_links)
                self._keep_conversions(batch)
                failures.extend(each.failure for each in batch if each.failure)
                yield from (each.entry for each in batch if each.entry)

        with self._manifest.open("w", encoding="utf-8", newline="\n") as file, self._journal.open("w") as journal:
            file.writelines(manifest_text(self._manifest_head(), entries(journal)))
        shutil.rmtree(plan.generated)
        if self._cache:
            self._cache.drop_unless(Conversion, store.files.key_of)
        return failures

    def _keep_conversions(self, batch: list[WrittenFile]) -> None:
        for each in batch:
            if self._cache and each.entry and each.conversion:
                self._cache.put(each.entry["file"], each.conversion)

    def _manifest_head(self) -> dict[str, object]:
        state = self._store.state
        seeds = [urls.without_secrets(seed) for seed in state.settings["seeds"]]
        head: dict[str, object] = {"crawl": state.settings | {"seeds": seeds}}
        if self._layout.links != "relative":
            head["links"] = self._layout.links
        if state.sitemaps:
            head["sitemaps"] = state.sitemaps
        return head

    def _changes(self) -> Iterator[FileChange]:
        with self._journal.open() as journal:
            yield from (FileChange(*json.loads(line)) for line in journal)

    def _swap(self, files: PendingFiles, manifest: PendingFiles) -> None:
        """Call in a transaction, so that files which left the plan stay ours until they are really gone."""
        store = self._store
        # Skip those that are gone already, or that lie behind a symbolic link of the user's.
        leftovers = {file: digest for file, digest in store.files.disown_leftovers() if is_inside(self._mirror, file)}
        replaced = ((change.file, change.last_digest) for change in self._changes() if change.is_pending)
        for file, last_digest in chain(leftovers.items(), replaced):
            self._warn(back_up_if_edited(self._mirror, file, last_digest, store))
            self._comparison.touch([file])
        # The rest of the run writes to the database and the report, and should not fail once the mirror has changed.
        with reserving_space(store.spool, _LEAST_SPACE + store.database_size()):
            files.add_new()
        for file in leftovers:
            self._remove(file)
        files.move_in()
        manifest.move_in()

    def _remove(self, file: str) -> None:
        """Remove a file, and the folders that this leaves empty."""
        (self._mirror / file).unlink(missing_ok=True)
        with suppress(OSError):
            for folder in Path(file).parents[:-1]:
                (self._mirror / folder).rmdir()

    def _record_changes(self, each_file: str | None) -> None:
        """A file is recorded only after --each-file has seen it, so that the next run resumes where this one died."""
        changes = self._changes()
        while batch := list(islice(changes, _BATCH)):
            for change in batch:
                if each_file and change.is_fresh:
                    self._warn(run_for_file(each_file, self._mirror / change.file))
            with self._store.database.transaction():
                self._store.files.own({"file": change.file, "sha256": change.digest} for change in batch)

    def _warn(self, warnings: list[Problem]) -> None:
        for warning in warnings:
            self._store.warn(warning.url, warning.reason, warning.detail)


def run_for_file(command: str, path: Path) -> list[Problem]:
    """Run an --each-file command. The site chose the name, so the shell gets it as an argument, and as one word."""
    shell, script = machine.posix_shell() or "sh", _SHELL_TOKEN.sub(_as_one_word, command)
    try:
        status = subprocess.run(
            [shell, "-c", script, path.as_posix()], stdin=subprocess.DEVNULL, check=False
        ).returncode
    except OSError as error:
        return [Problem(str(path), _EACH_FILE_FAILED, f"sh: {error.strerror}")]
    return [Problem(str(path), _EACH_FILE_FAILED, f"exit status {status}")] if status else []


def _as_one_word(token: re.Match[str]) -> str:
    if name := _QUOTED_NAME.fullmatch(token[0]):
        return f'"{name[1]}${{0}}{name[2]}"'
    return '"$0"' if token[0] in ("$0", "${0}") else token[0]


def rebuild(folder: Path, changed_layout: Mapping[str, Any]) -> Rebuilt:
    """Write a mirror again from its state alone."""
    began, mirror = time.monotonic(), mirror_with_state(folder)
    try:
        with open_state(state_folder(mirror)) as store, closing(ProcessPool()) as pool:
            if not store.crawl or store.resources.is_empty():
                raise StoreError(f"the state of {mirror} holds no pages; run kage clone to fill it")
            store.resources.check_bodies()  # even where the mirror is right: the user relies on the state
            claim_mirror(mirror, store)
            layout = replace(LayoutOptions(**store.state.layout), **changed_layout)
            known = set(store.problems(State.UNAVAILABLE))
            lost = [] if layout.keep_deleted else _lost_files(store, mirror)
            built = build_mirror(store, mirror, pool, layout)
            warnings = tuple(each for each in store.problems(State.UNAVAILABLE) if each not in known)
            totals, failures = built.comparison.totals(), (*lost, *built.failures)
            return Rebuilt(mirror, built.index, *totals, warnings, failures, time.monotonic() - began)
    except OSError as error:
        raise cannot_write(error, mirror) from error


def _lost_files(store: Store, mirror: Path) -> list[Problem]:
    """Inherited files that are gone from the mirror. The store cannot bring them back."""
    return [
        Problem(str(mirror / file), "only the mirror had it; restore it from your repository, or run kage clone")
        for file, is_asset, key in store.files.inherited()
        if not (mirror / file).is_file() and not store.resources.get(key, is_asset=is_asset)
    ]
