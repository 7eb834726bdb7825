"""Writes the index as small scripts, since a page on file:// can load nothing else."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from kage_py.mirror.search.terms import count_terms
from kage_py.records import Body
from kage_py.rewrite.text import PageText, read_page

PIECE = 100_000  # characters in each script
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


def merged_postings(postings: Iterable[tuple[bytes, str]]) -> Iterator[tuple[str, list[int]]]:
    """Each term with all its pages and scores. A page is given as its distance from the one before."""
    for term, parts in groupby(postings, itemgetter(0)):
        numbers = [int(number) for _, part in parts for number in part.split()]
        numbers[2::2] = [later - earlier for earlier, later in pairwise(numbers[::2])]
        yield term.decode(_ORDER), numbers


def write_pieces(folder: Path, name: str, rows: Iterable[tuple[object, object]]) -> list[object]:
    """Write (key, value) rows in their order. Returns the first key of each piece."""
    firsts: list[object] = []
    waiting = iter(rows)
    for first in waiting:
        lines = [_line(first)]
        size = len(lines[0])
        while size < PIECE and (row := next(waiting, None)):
            lines.append(_line(row))
            size += len(lines[-1])
        script = "kagePiece([\n" + ",\n".join(lines) + "\n]);\n"
        # The byte order mark settles the encoding, whatever a web server says.
        (folder / f"{name}-{len(firsts)}.js").write_bytes(script.encode("utf-8-sig"))
        firsts.append(first[0])
    return firsts


def _line(row: tuple[object, object]) -> str:
    return json.dumps(row, ensure_ascii=False, separators=(",", ":"))
