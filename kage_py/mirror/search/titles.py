"""Drops what the titles of a site repeat, as in "Install | Acme Docs" or "Acme Docs: Install"."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

_SEPARATOR = re.compile(r" [-|/~:·•»«<>\u2013\u2014\u2039\u203a]{1,2} |: | ?[|\uff5c] ?")
_SAMPLE = 2000  # titles, so that memory does not grow with the site
_FEWEST_REPEATS = 3


class TitleShortener:
    def __init__(self, titles: Iterable[str], total: int) -> None:
        sample = set(islice(titles, 0, None, total // _SAMPLE + 1))
        fewest = max(min(_FEWEST_REPEATS, len(sample)), 2)
        # A site's name usually comes last, so a beginning takes more evidence.
        self._suffixes = _repeated((end for title in sample for end in _suffixes(title)), max(fewest, len(sample) / 4))
        self._prefixes = _repeated((end for title in sample for end in _prefixes(title)), max(fewest, len(sample) / 2))

    def shorten(self, title: str) -> str:
        title = title.removesuffix(max(self._suffixes.intersection(_suffixes(title)), key=len, default="")) or title
        return title.removeprefix(max(self._prefixes.intersection(_prefixes(title)), key=len, default="")) or title


def _suffixes(title: str) -> Iterator[str]:
    return (title[separator.start() :] for separator in _SEPARATOR.finditer(title))


def _prefixes(title: str) -> Iterator[str]:
    return (title[: separator.end()] for separator in _SEPARATOR.finditer(title))


def _repeated(parts: Iterable[str], fewest: float) -> set[str]:
    return {part for part, times in Counter(parts).items() if times >= fewest}
