"""The markup of search.html and contents.html. All that comes from the site is escaped here."""

import json
from base64 import b64encode
from collections.abc import Iterable, Iterator
from hashlib import sha256
from html import escape
from importlib.resources import files
from itertools import groupby

from kage_py.mirror.names import OWN_FOLDER
from kage_py.mirror.neighbours import relative_url
from kage_py.quantities import count
from kage_py.rewrite.sanitize import POLICY

_SCRIPTS = ("terms.js", "index.js", "snippets.js", "page.js")


def _source(name: str) -> str:
    return (files(__package__) / name).read_text("utf-8")


def _opening(title: str, site: str, home: str, scripts: str, other: str) -> str:
    policy = POLICY.replace("script-src 'none'", f"script-src {scripts}")
    return (
        f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f'<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="robots" content="noindex">\n'
        f"<title>{title} · {escape(site)}</title>\n<style>\n{_source('pages.css')}</style></head><body>\n"
        f'<header><a href="{escape(relative_url(OWN_FOLDER, home))}">{escape(site)}</a>'
        f'<a href="{other.lower()}.html">{other}</a></header>\n<main><h1>{title}</h1>\n'
    )


def search_page(site: str, home: str, index: dict[str, object]) -> str:
    script = f'\n"use strict";\nconst kage = {{}};\n{"".join(f"{{{_source(name)}}}" for name in _SCRIPTS)}\n'
    digest = b64encode(sha256(script.encode()).digest()).decode()
    return _opening("Search", site, home, f"'self' 'sha256-{digest}'", "Contents") + (
        '<div role="search"><input type="search" name="q" aria-label="Search" dir="auto" autocomplete="off" '
        'spellcheck="false" autofocus></div>\n<p role="status"></p>\n'
        "<noscript><p>Searching needs JavaScript. The contents do not.</p></noscript>\n"
        '<ol id="results"></ol><button type="button" hidden>More results</button></main>\n'
        f'<script data-index="{escape(json.dumps(index))}">{script}</script></body></html>\n'
    )


def place(file: str) -> str:
    """A key that sorts the pages of each folder together. A folder's own page is listed with its siblings."""
    folder, _, name = file.removesuffix("/index.html").rpartition("/")
    return f"{folder}\n{'' if file == 'index.html' else name}\n{file}"


def contents_page(site: str, home: str, total: int, pages: Iterable[tuple[bytes, str]]) -> Iterator[str]:
    """`pages` are places and titles, in order."""
    yield _opening("Contents", site, home, "'none'", "Search") + f'<p role="status">{count(total, "page")}</p>\n'
    rows = ((*key.decode().split("\n"), title) for key, title in pages)
    for folder, group in groupby(rows, lambda row: row[0]):
        yield (f"<h2><bdi>{escape(folder)}/</bdi></h2>" if folder else "") + "<ul>\n"
        for _, name, file, title in group:
            href = escape(relative_url(OWN_FOLDER, file))
            yield f'<li><a href="{href}" dir="auto">{escape(title)}</a> <small dir="auto">{escape(name)}</small></li>\n'
        yield "</ul>\n"
    yield "</main></body></html>\n"
