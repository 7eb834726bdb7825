"""Groups the site's words by their Snowball stems, so that a query finds the other forms of its words.

The search page has no stemmer. It looks a word's stem up, and for a word that the site lacks it tries the endings that
the stemmer took off the site's own words.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from os.path import commonprefix

from Stemmer import Stemmer

from kage_py.mirror.search.terms import fold, grouped, sort_key, term_of, words_in
from kage_py.store.database import Sorter

# A word in one of these scripts belongs to the first language, unless its page declares another of them.
_LANGUAGES_BY_SCRIPT = {
    "ARABIC": ("ar", "fa"),
    "ARMENIAN": ("hy",),
    "CYRILLIC": ("ru", "sr"),
    "DEVANAGARI": ("hi", "ne"),
    "GREEK": ("el",),
    "TAMIL": ("ta",),
}
_NOT_LATIN = {language for languages in _LANGUAGES_BY_SCRIPT.values() for language in languages} - {"sr"}
_SAME_STEMMER = {"nb": "no", "nn": "no", "bs": "sr", "hr": "sr", "ms": "id"}
_DIGIT = re.compile(r"\d")
_SHORTEST_ROOT = 3
_MOST_ENDINGS = 500


def stem_words(text: str, language_tag: str) -> Iterator[tuple[bytes, str]]:
    """For each word of the text, the sort key of its term, and "stem spelling"."""
    language = re.split("[-_,]", language_tag.strip().lower())[0]
    language = _SAME_STEMMER.get(language, language)
    return (_stem_word(word, language) for word in words_in(text) if not _DIGIT.search(word))


@lru_cache(maxsize=32768)
def _stem_word(word: str, language: str) -> tuple[bytes, str]:
    stem = word if "_" in word else _stemmer(_language_of(word, language)).stemWord(word)
    return sort_key(term_of(fold(word))), f"{term_of(fold(stem or word))} {word}"


def _language_of(word: str, declared: str) -> str:
    if languages := _LANGUAGES_BY_SCRIPT.get(unicodedata.name(word[0], "").partition(" ")[0]):
        return declared if declared in languages else languages[0]
    return "en" if declared in _NOT_LATIN else declared


@lru_cache(maxsize=64)
def _stemmer(language: str) -> Stemmer:
    try:
        return Stemmer(language, maxCacheSize=0)
    except (KeyError, UnicodeError):
        return _stemmer("en")


class Vocabulary:
    """The tables of words and of stems. `word_rows` gathers what the other methods give, so read it first."""

    def __init__(self, words: Sorter, stems: Sorter) -> None:
        """`words` holds what `stem_words` gave. `stems` is empty."""
        self._words = words
        self._stems = stems
        self._endings = Counter[tuple[str, str]]()

    def word_rows(self) -> Iterator[Sequence[object]]:
        for term, values in grouped(self._words):
            pairs = [value.rpartition(" ") for value in set(values)]
            stems, spellings = sorted({stem for stem, _, _ in pairs}), {word for _, _, word in pairs}
            self._stems.add((sort_key(stem), term) for stem in stems)
            for stem in stems:
                if (root := len(commonprefix([term, stem]))) >= _SHORTEST_ROOT:  # noqa: RUF071 (these are no paths)
                    self._endings[term[root:], stem[root:]] += 1
            row = [term, [] if stems == [term] else stems]
            yield row if term in spellings else [*row, min(spellings)]

    def stem_rows(self) -> Iterator[tuple[str, list[str]]]:
        """A stem that is its only word needs no row."""
        return ((stem, words) for stem, values in grouped(self._stems) if (words := list(values)) != [stem])

    def endings(self) -> list[tuple[str, str]]:
        """The commonest endings, each with what takes its place in the stem, such as ("ing", "e")."""
        return [ending for ending, _ in self._endings.most_common(_MOST_ENDINGS)]
