"""Makes the files that --search adds: search.html, contents.html and the index. Text from the site is escaped here.

The index is written as small scripts, since a page on file:// can load nothing else.
"""

import itertools
import json
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from html import escape
from importlib.resources import files
from itertools import groupby, islice, pairwise
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from kage_py.concurrency import ProcessPool, in_batches
from kage_py.mirror.generated import SEARCH_PAGE
from kage_py.mirror.manifest import MOST_FRAMES, documents_of
from kage_py.mirror.names import OWN_FOLDER, relative_url
from kage_py.mirror.search.terms import RULES, count_terms
from kage_py.quantities import count
from kage_py.records import HTML_TYPES, Body, Kind
from kage_py.rewrite.sanitize import POLICY
from kage_py.rewrite.text import PageText, read_page
from kage_py.store.database import sorting
from kage_py.store.files import PlannedFile
from kage_py.store.store import Store

_PIECES = f"{OWN_FOLDER}/_search"
_CONTENTS = f"{OWN_FOLDER}/contents.html"
_SCRIPTS = ("terms.js", "index.js", "snippets.js", "page.js")
_PIECE_SIZE = 100_000  # characters in each script
_USUAL_LENGTH = 600  # terms. Fixed, so that a page's scores do not depend on the other pages.
_OUTSIDE_MAIN = 0.1
_ORDER = "utf-16-be"  # as JavaScript compares strings


class PageToIndex(NamedTuple):
    number: int
    file: str
    documents: tuple[Body | Path, ...]  # the page, then its frames


@dataclass
class IndexedBatch:
    pages: list[tuple[str, str, str]] = field(default_factory=list)  # file, title and text
    postings: list[tuple[bytes, str]] = field(default_factory=list)  # a term, and "page score page score"


def build_search(store: Store, mirror: Path, home: str, pool: ProcessPool, into: Path) -> None:
    """Index the planned pages. The files go into a folder that is laid out like the mirror."""
    (into / _PIECES).mkdir(parents=True)
    numbers = itertools.count()
    with sorting(store.spool) as postings, sorting(store.spool) as titles:

        def pages() -> Iterator[tuple[int, object]]:
            for batch in in_batches(pool, read_batch, _pages_to_index(store, mirror), size=8):
                postings.add(batch.postings)
                titles.add((_sort_key(file), title) for file, title, _ in batch.pages)
                yield from ((next(numbers), page) for page in batch.pages)

        page_pieces = _write_pieces(into / _PIECES, "pages", pages())
        term_pieces = _write_pieces(into / _PIECES, "terms", _merged_postings(postings))
        total = next(numbers)
        index = {"pages": page_pieces, "terms": term_pieces, "total": total, "rules": RULES}
        site = store.state.seeds[0].split("/")[2]
        (into / SEARCH_PAGE).write_bytes(_search_page(site, home, index).encode())
        with (into / _CONTENTS).open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(_contents_page(site, home, total, titles))


def _pages_to_index(store: Store, mirror: Path) -> Iterator[PageToIndex]:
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


def read_batch(sources: Sequence[PageToIndex]) -> IndexedBatch:
    batch, postings = IndexedBatch(), defaultdict[str, list[str]](list)
    for number, file, documents in sources:
        reading = read_page(*(each.checked_path() if isinstance(each, Body) else each for each in documents))
        batch.pages.append((file, reading.title or file, reading.text))
        for term, score in _scores(reading):
            postings[term].append(f"{number} {score}")
    batch.postings = [(term.encode(_ORDER), " ".join(found)) for term, found in postings.items()]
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


def _merged_postings(postings: Iterable[tuple[bytes, str]]) -> Iterator[tuple[str, list[int]]]:
    """Each term with all its pages and scores. A page is given as its distance from the one before."""
    for term, parts in groupby(postings, itemgetter(0)):
        numbers = [int(number) for _, part in parts for number in part.split()]
        numbers[2::2] = [later - earlier for earlier, later in pairwise(numbers[::2])]
        yield term.decode(_ORDER), numbers


def _write_pieces(folder: Path, name: str, rows: Iterable[tuple[object, object]]) -> list[object]:
    """Write (key, value) rows in their order. Returns the first key of each piece."""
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


def _line(row: tuple[object, object]) -> str:
    return json.dumps(row, ensure_ascii=False, separators=(",", ":"))


def _package_file(name: str) -> str:
    return (files(__package__) / name).read_text("utf-8")


def _opening(title: str, site: str, home: str, scripts: str, other: str) -> str:
    policy = POLICY.replace("script-src 'none'", f"script-src {scripts}")
    return (
        f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f'<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="robots" content="noindex">\n'
        f"<title>{title} · {escape(site)}</title>\n<style>\n{_package_file('pages.css')}</style></head><body>\n"
        f'<header><a href="{escape(relative_url(OWN_FOLDER, home))}">{escape(site)}</a>'
        f'<a href="{other.lower()}.html">{other}</a></header>\n<main><h1>{title}</h1>\n'
    )


def _search_page(site: str, home: str, index: dict[str, object]) -> str:
    script = f'\n"use strict";\nconst kage = {{}};\n{"".join(f"{{{_package_file(name)}}}" for name in _SCRIPTS)}\n'
    digest = b64encode(sha256(script.encode()).digest()).decode()
    return _opening("Search", site, home, f"'self' 'sha256-{digest}'", "Contents") + (
        '<div role="search"><input type="search" name="q" aria-label="Search" dir="auto" autocomplete="off" '
        'spellcheck="false" autofocus></div>\n<p role="status"></p>\n'
        "<noscript><p>Searching needs JavaScript. The contents do not.</p></noscript>\n"
        '<ol id="results"></ol><button type="button" hidden>More results</button></main>\n'
        f'<script data-index="{escape(json.dumps(index))}">{script}</script></body></html>\n'
    )


def _sort_key(file: str) -> str:
    """A key that sorts the pages of each folder together. A folder's own page is listed with its siblings."""
    folder, _, name = file.removesuffix("/index.html").rpartition("/")
    return f"{folder}\n{'' if file == 'index.html' else name}\n{file}"


def _contents_page(site: str, home: str, total: int, pages: Iterable[tuple[bytes, str]]) -> Iterator[str]:
    """`pages` are sort keys and titles, in order."""
    yield _opening("Contents", site, home, "'none'", "Search") + f'<p role="status">{count(total, "page")}</p>\n'
    rows = ((*key.decode().split("\n"), title) for key, title in pages)
    for folder, group in groupby(rows, lambda row: row[0]):
        yield (f"<h2><bdi>{escape(folder)}/</bdi></h2>" if folder else "") + "<ul>\n"
        for _, name, file, title in group:
            href = escape(relative_url(OWN_FOLDER, file))
            yield f'<li><a href="{href}" dir="auto">{escape(title)}</a> <small dir="auto">{escape(name)}</small></li>\n'
        yield "</ul>\n"
    yield "</main></body></html>\n"
