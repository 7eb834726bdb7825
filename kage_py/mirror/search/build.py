"""Makes the files that --search adds: search.html, contents.html and the index.

The index is written as small scripts, since a page on file:// can load nothing else. It has four tables:

- pages: a page's number, and its file, title, text, anchors and headings
- terms: a term, and the pages that hold it with their scores
- words: a word, its stems, and its spelling if folding changed that. Typos are looked up here.
- stems: a stem, and its words
"""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from kage_py.concurrency import ProcessPool, in_batches
from kage_py.mirror.generated import CONTENTS_PAGE, SEARCH_PAGE
from kage_py.mirror.manifest import MOST_FRAMES, documents_of
from kage_py.mirror.names import OWN_FOLDER
from kage_py.mirror.search.contents import list_contents
from kage_py.mirror.search.pages import contents_page, search_page
from kage_py.mirror.search.places import read_with_places
from kage_py.mirror.search.stems import Vocabulary, stem_words
from kage_py.mirror.search.terms import RULES, count_terms, grouped, sort_key
from kage_py.mirror.search.titles import TitleShortener
from kage_py.records import HTML_TYPES, Body, Kind
from kage_py.rewrite.text import PageText, read_page
from kage_py.store.database import sorting
from kage_py.store.files import PlannedFile
from kage_py.store.store import Store

_PIECES = f"{OWN_FOLDER}/_search"
_PIECE_SIZE = 100_000  # characters in each script
_USUAL_LENGTH = 600  # terms. Fixed, so that a page's scores do not depend on the other pages.
_OUTSIDE_MAIN = 0.1


class PageToIndex(NamedTuple):
    number: int
    file: str
    documents: tuple[Body | Path, ...]  # the page, then its frames


@dataclass
class IndexedBatch:
    titles: list[tuple[str, str]] = field(default_factory=list)  # a file, and its title
    pages: list[str] = field(default_factory=list)  # JSON: file, title, text, anchors and headings
    postings: list[tuple[bytes, str]] = field(default_factory=list)  # a term, and "page score page score"
    words: list[tuple[bytes, str]] = field(default_factory=list)  # see `stem_words`


def build_search(store: Store, mirror: Path, home: str, pool: ProcessPool, into: Path) -> None:
    """Index the planned pages. The files go into a folder that is laid out like the mirror."""
    (into / _PIECES).mkdir(parents=True)
    site, spool, total = store.state.seeds[0].split("/")[2], store.spool, 0
    with (
        sorting(spool) as titles,
        sorting(spool) as pages,
        sorting(spool) as postings,
        sorting(spool) as words,
        sorting(spool) as stems,
    ):
        read = partial(read_batch, _home_language(store, mirror, home))
        for batch in in_batches(pool, read, pages_to_index(store, mirror), size=8):
            titles.add(batch.titles)
            pages.add(("", page) for page in batch.pages)  # they wait until all titles are known
            postings.add(batch.postings)
            words.add(batch.words)
            total += len(batch.pages)
        shortener = TitleShortener((title for _, title in titles), total)
        vocabulary = Vocabulary(words, stems)
        tables: dict[str, Iterable[Sequence[object]]] = {
            "pages": _page_rows(pages, shortener),
            "terms": _merged_postings(postings),
            "words": vocabulary.word_rows(),
            "stems": vocabulary.stem_rows(),
        }
        firsts = {name: _write_pieces(into / _PIECES, name, rows) for name, rows in tables.items()}
        index = {**firsts, "total": total, "rules": RULES, "endings": vocabulary.endings()}
        (into / SEARCH_PAGE).write_bytes(search_page(site, home, index).encode())
        with (into / CONTENTS_PAGE).open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(contents_page(site, home, total, list_contents(titles, shortener, total, spool)))


def _home_language(store: Store, mirror: Path, home: str) -> str:
    for planned in store.files.planned():
        if planned.file == home and (documents := _documents(store, mirror, planned)):
            return read_page(_path_of(documents[0])).language
    return ""


def _path_of(document: Body | Path) -> Path:
    return document.checked_path() if isinstance(document, Body) else document


def pages_to_index(store: Store, mirror: Path) -> Iterator[PageToIndex]:
    numbers = itertools.count()
    for planned in store.files.planned():
        if not planned.is_asset and (documents := _documents(store, mirror, planned)):
            yield PageToIndex(next(numbers), planned.file, documents)


def _documents(store: Store, mirror: Path, planned: PlannedFile) -> tuple[Body | Path, ...]:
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


def read_batch(home_language: str, sources: Sequence[PageToIndex]) -> IndexedBatch:
    """A page that declares no language is taken to have that of the home page."""
    batch, postings, texts = IndexedBatch(), defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for number, file, documents in sources:
        reading, places = read_with_places(*map(_path_of, documents))
        title = reading.title or file
        batch.titles.append((file, title))
        batch.pages.append(_line((file, title, reading.text, *places)))
        texts[reading.language or home_language] += (reading.title, reading.text)
        for term, score in _scores(reading):
            postings[term].append(f"{number} {score}")
    batch.postings = [(sort_key(term), " ".join(found)) for term, found in postings.items()]
    batch.words = [word for language, own in texts.items() for word in stem_words(" ".join(own), language)]
    return batch


def _scores(reading: PageText) -> Iterator[tuple[str, int]]:
    """BM25's weight of each term in the text, plus a bonus in a title or heading, larger if that is short."""
    title, main, rest = map(count_terms, (reading.title, reading.main, reading.rest))
    in_heading: dict[str, float] = {}
    for heading in sorted(map(count_terms, reading.headings), key=len, reverse=True):
        in_heading |= dict.fromkeys(heading, 1 / (len(heading) or 1) ** 0.5)
    damping = 0.7 + 0.5 * (main.total() / _USUAL_LENGTH) ** 0.75  # gentle, so a long reference page still ranks
    in_title = 0.5 + 1.5 / (len(title) or 1) ** 0.5
    for term in title.keys() | main.keys() | rest.keys():
        times = main.get(term, 0) + rest.get(term, 0) * _OUTSIDE_MAIN
        score = times / (times + damping) + in_heading.get(term, 0) + (in_title if term in title else 0)
        yield term, max(1, round(30 * score))


def _page_rows(pages: Iterable[tuple[bytes, str]], shortener: TitleShortener) -> Iterator[tuple[int, list[object]]]:
    for number, (_, page) in enumerate(pages):
        file, title, *rest = json.loads(page)
        yield number, [file, shortener.shorten(title), *rest]


def _merged_postings(postings: Iterable[tuple[bytes, str]]) -> Iterator[tuple[str, list[int]]]:
    """Each term with all its pages and scores. A page is given as its distance from the one before."""
    for term, parts in grouped(postings):
        numbers = [int(number) for part in parts for number in part.split()]
        numbers[2::2] = [later - earlier for earlier, later in pairwise(numbers[::2])]
        yield term, numbers


def _write_pieces(folder: Path, name: str, rows: Iterable[Sequence[object]]) -> list[object]:
    """Write rows, each of which begins with its key, in their order. Returns the first key of each piece."""
    firsts: list[object] = []
    waiting = iter(rows)
    for first in waiting:
        lines = [_line(first)]
        size = len(lines[0])
        while size < _PIECE_SIZE and (row := next(waiting, None)):
            lines.append(_line(row))
            size += len(lines[-1])
        script = "kagePiece([\n" + ",\n".join(lines) + "\n]);\n"
        # The byte order mark settles the encoding, whatever a web server says.
        (folder / f"{name}-{len(firsts)}.js").write_bytes(script.encode("utf-8-sig"))
        firsts.append(first[0])
    return firsts


def _line(row: Sequence[object]) -> str:
    return json.dumps(row, ensure_ascii=False, separators=(",", ":"))
