"""The markup of search.html and contents.html."""

import json
from collections.abc import Iterable, Iterator, Mapping
from html import escape
from importlib.resources import files

from kage_py.mirror.names import OWN_FOLDER, relative_url
from kage_py.quantities import count
from kage_py.rewrite.sanitize import POLICY, script_hash

_SCRIPTS = ("terms.js", "tables.js", "words.js", "results.js", "snippets.js", "places.js", "page.js")


def search_script(access: str) -> str:
    """`access` is the part that loads the index and makes links, as folder.js does."""
    parts = "".join(f"{{{part}}}" for part in (access, *map(_package_file, _SCRIPTS)))
    return f'\n"use strict";\nvar kage = {{}};\n{parts}\n'  # not const: a single-file pack runs it more than once


def search_page(site: str, home: str, index: Mapping[str, object]) -> str:
    script = search_script(_package_file("folder.js"))
    return _opening("Search", site, home, f"'self' {script_hash(script)}", "Contents") + (
        '<div role="search"><input type="search" name="q" aria-label="Search" dir="auto" autocomplete="off" '
        'spellcheck="false"></div>\n<p role="status"></p>\n'
        "<noscript><p>Searching needs JavaScript. The contents do not.</p></noscript>\n"
        '<ol id="results"></ol><button type="button" hidden>More results</button></main>\n'
        f'<script data-index="{escape(json.dumps(index))}">{script}</script></body></html>\n'
    )


def contents_page(site: str, home: str, total: int, listing: Iterable[str]) -> Iterator[str]:
    yield _opening("Contents", site, home, "'none'", "Search") + f'<p role="status">{count(total, "page")}</p>\n'
    yield from listing
    yield "</main></body></html>\n"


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
