"""Writing the tree, after a crawl or from the store alone."""

import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from kage_py.errors import StoreError
from kage_py.export.manifest import claim_mirror, listed_files
from kage_py.export.tree import write_tree
from kage_py.offload import Offload
from kage_py.options.layout import LayoutOptions
from kage_py.records import Problem, Rebuilt, State
from kage_py.store.locate import mirror_with_state, open_state, state_folder
from kage_py.store.losses import check_library
from kage_py.store.outcomes import Comparison
from kage_py.store.store import Store, cannot_write


@dataclass(frozen=True)
class Tree:
    index: Path
    failures: list[Problem]
    comparison: Comparison


def write_and_compare(
    store: Store, mirror: Path, offload: Offload, layout: LayoutOptions, each_file: str | None = None
) -> Tree:
    comparison = Comparison(store.database)
    comparison.add(listed_files(mirror, store), is_new=False)
    store.database.set_fact("layout", {each.name: getattr(layout, each.name) for each in fields(LayoutOptions)})
    index, failures = write_tree(store, mirror, offload, layout, each_file, comparison)
    return Tree(index, failures, comparison)


def _beyond_repair(store: Store, mirror: Path) -> list[Problem]:
    return [
        Problem(str(mirror / file), "only the mirror had it; restore it from your repository, or run kage clone")
        for file, is_asset, key in store.files.inherited()
        if not (mirror / file).is_file() and not store.library.get(key, is_asset=is_asset)
    ]


def rebuild(folder: Path, changed_layout: Mapping[str, Any]) -> Rebuilt:
    began, mirror = time.monotonic(), mirror_with_state(folder)
    try:
        with open_state(state_folder(mirror)) as store, closing(Offload()) as offload:
            if not store.crawl or store.library.is_empty():
                raise StoreError(f"the state of {mirror} holds no pages; run kage clone to fill it")
            check_library(store)  # even where the mirror's file is right: the user is relying on the state
            claim_mirror(mirror, store)
            layout = replace(LayoutOptions(**store.database.fact("layout", {})), **changed_layout)
            known = set(store.problems(State.UNAVAILABLE))
            lost = [] if layout.keep_deleted else _beyond_repair(store, mirror)
            tree = write_and_compare(store, mirror, offload, layout)
            warnings = tuple(each for each in store.problems(State.UNAVAILABLE) if each not in known)
            totals, failures = tree.comparison.totals(), (*lost, *tree.failures)
            return Rebuilt(mirror, tree.index, *totals, warnings, failures, time.monotonic() - began)
    except OSError as error:
        raise cannot_write(error, mirror) from error
