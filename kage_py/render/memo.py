"""What the pages of a crawl have in common, so that later pages need not find it out again.

A page notes what it has observed, under a key that names all that the observation depends on. Once two pages have
noted the same, and none anything else, later pages are given that as a fact. js/runtime/memo.js is the page's side.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from cachetools import LRUCache

from kage_py import urls

_MOST_ORIGINS = 16
_MOST_CHARACTERS = 500_000  # of one origin's notes, since each page is sent the facts among them
_LONGEST_NOTE = 20_000


class Misled(Exception):
    """A fact did not hold for the page, which has to be loaded again without any."""


@dataclass
class _Note:
    value: str | None  # None once two pages have disagreed
    first_page: str
    is_confirmed: bool = False  # by another page


class Memo:
    def __init__(self) -> None:
        self._origins = LRUCache[str, LRUCache[str, _Note]](_MOST_ORIGINS)

    def learn(self, url: str, observed: Mapping[str, str]) -> None:
        notes = self._origins.setdefault(urls.origin(url), LRUCache(_MOST_CHARACTERS, _size))
        for key, value in observed.items():
            note = notes.setdefault(key, _Note(value if len(value) <= _LONGEST_NOTE else None, url))
            note.is_confirmed |= url != note.first_page
            if note.value != value:
                note.value = None

    def facts(self, url: str) -> str:
        """As JSON, or empty if there are none. An empty value is a page's way to say that it has no fact to offer."""
        notes: Mapping[str, _Note] = self._origins.get(origin := urls.origin(url), {})
        facts = {key: note.value for key, note in notes.items() if note.value and note.is_confirmed}
        return json.dumps({"origin": origin, "facts": facts}, sort_keys=True) if facts else ""


def _size(note: _Note) -> int:
    return 100 + len(note.value or "")  # the rest is a short digest and a URL
