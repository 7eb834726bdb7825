"""Writing the tree, after a crawl or from the store alone."""

import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from kage_py.concurrency import ProcessPool
from kage_py.errors import StoreError
from kage_py.mirror.manifest import claim_mirror, listed_files
from kage_py.mirror.tree import write_tree
from kage_py.options.layout import LayoutOptions
from kage_py.records import Problem, Rebuilt, State
from kage_py.store.outcomes import ManifestComparison
from kage_py.store.store import Store, cannot_write, mirror_with_state, open_state, state_folder
from kage_py.update.repair import check_library


@dataclass(frozen=True)
class Tree:
    index: Path
    failures: list[Problem]
    comparison: ManifestComparison


def write_and_compare(
    store: Store, mirror: Path, pool: ProcessPool, layout: LayoutOptions, each_file: str | None = None
) -> Tree:
    comparison = ManifestComparison(store.database)
    comparison.add(listed_files(mirror, store), is_new=False)
    store.state.layout = {each.name: getattr(layout, each.name) for each in fields(LayoutOptions)}
    index, failures = write_tree(store, mirror, pool, layout, each_file, comparison)
    return Tree(index, failures, comparison)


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
            tree = write_and_compare(store, mirror, pool, layout)
            warnings = tuple(each for each in store.problems(State.UNAVAILABLE) if each not in known)
            totals, failures = tree.comparison.totals(), (*lost, *tree.failures)
            return Rebuilt(mirror, tree.index, *totals, warnings, failures, time.monotonic() - began)
    except OSError as error:
        raise cannot_write(error, mirror) from error
