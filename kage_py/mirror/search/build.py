"""Makes all the files that `--search` adds."""

from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from kage_py.concurrency import ProcessPool, in_batches
from kage_py.mirror.documents import MOST_FRAMES, documents_of
from kage_py.mirror.names import OWN_FOLDER
from kage_py.mirror.search.index import Source, merged, read_batch, write_pieces
from kage_py.mirror.search.link import SEARCH_PAGE
from kage_py.mirror.search.pages import contents_page, place, search_page
from kage_py.mirror.search.terms import RULES
from kage_py.records import HTML_TYPES, Body, Kind
from kage_py.store.files import Planned
from kage_py.store.scratch import sorting
from kage_py.store.store import Store

_PIECES = f"{OWN_FOLDER}/_search"
_CONTENTS = f"{OWN_FOLDER}/contents.html"


def build_search(store: Store, mirror: Path, home: str, pool: ProcessPool, into: Path) -> None:
    """Index the planned pages. The files go into a folder that is laid out like the mirror."""
    (into / _PIECES).mkdir(parents=True)
    numbers = count()
    with sorting(store.spool) as postings, sorting(store.spool) as titles:

        def pages() -> Iterator[tuple[int, object]]:
            for batch in in_batches(pool, read_batch, _sources(store, mirror), size=8):
                postings.add(batch.postings)
                titles.add((place(file), title) for file, title, _ in batch.pages)
                yield from ((next(numbers), page) for page in batch.pages)

        index: dict[str, object] = {"pages": write_pieces(into / _PIECES, "pages", pages())}
        total = next(numbers)
        index |= {"terms": write_pieces(into / _PIECES, "terms", merged(postings)), "total": total, "rules": RULES}
        site = store.state.seeds[0].split("/")[2]
        (into / SEARCH_PAGE).write_bytes(search_page(site, home, index).encode())
        with (into / _CONTENTS).open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(contents_page(site, home, total, titles))


def _sources(store: Store, mirror: Path) -> Iterator[Source]:
    numbers = count()
    for planned in store.files.planned():
        if not planned.is_asset and (documents := _documents(store, mirror, planned)):
            yield Source(next(numbers), planned.file, documents)


def _documents(store: Store, mirror: Path, planned: Planned) -> tuple[Body | Path, ...]:
    if planned.entry:  # the store has no copy, as in a fresh checkout
        return documents_of(mirror, planned.entry) if planned.entry["kind"] == Kind.PAGE else ()
    page = store.resources.get(planned.key, is_asset=False)
    if not page or page.kind is not Kind.PAGE:
        return ()
    needs = (store.resources.get(key, is_asset=True) for key in store.resources.needs(planned.key, is_asset=False))
    frames = (asset.body for asset in needs if asset and asset.mime in HTML_TYPES)
    return tuple(_without_tokens(store, body) for body in (page.body, *islice(frames, MOST_FRAMES)))


def _without_tokens(store: Store, body: Body) -> Body:
    redactor = store.state.publisher.redactor
    hidden = None if redactor.is_idle else redactor.hide_file(body.checked_path())
    return body if hidden is None else store.bodies.put(hidden)
