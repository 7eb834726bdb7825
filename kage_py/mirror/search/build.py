"""Makes the files that --search adds: the index, search.html and contents.html. Text from the site is escaped here."""

import itertools
import json
from base64 import b64encode
from collections.abc import Iterable, Iterator
from hashlib import sha256
from html import escape
from importlib.resources import files
from itertools import groupby, islice
from pathlib import Path

from kage_py.concurrency import ProcessPool, in_batches
from kage_py.mirror.generated import SEARCH_PAGE
from kage_py.mirror.manifest import MOST_FRAMES, documents_of
from kage_py.mirror.names import OWN_FOLDER, relative_url
from kage_py.mirror.search.index import PageToIndex, merged_postings, read_batch, write_pieces
from kage_py.mirror.search.terms import RULES
from kage_py.quantities import count
from kage_py.records import HTML_TYPES, Body, Kind
from kage_py.rewrite.sanitize import POLICY
from kage_py.store.database import sorting
from kage_py.store.files import PlannedFile
from kage_py.store.store import Store

_PIECES = f"{OWN_FOLDER}/_search"
_CONTENTS = f"{OWN_FOLDER}/contents.html"
_SCRIPTS = ("terms.js", "index.js", "snippets.js", "page.js")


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

        index: dict[str, object] = {"pages": write_pieces(into / _PIECES, "pages", pages())}
        total = next(numbers)
        index |= {
            "terms": write_pieces(into / _PIECES, "terms", merged_postings(postings)),
            "total": total,
            "rules": RULES,
        }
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
