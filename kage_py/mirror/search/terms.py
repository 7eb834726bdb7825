"""Cuts text into the terms of the index. terms.js cuts a query in the same way, by the same RULES."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import groupby
from operator import itemgetter

# Accents, Hebrew and Arabic vowel signs, and marks that only affect letter shapes or line breaks.
_IGNORED = "\xad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\u200c\u200d\ufe00-\ufe0f"
# Thai, Lao, Burmese, Khmer, kana, Han and Hangul: no space ends their words, so each pair of characters is a term.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u1049\u1780-\u17d3\u3005-\u3007\u3041-\u309f\u30a1-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\U00020000-\U000323af"
)
_ALIKE = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "ς": "\u03c3"} | {
    "ى": "ي",
    "ی": "ي",
    "ک": "ك",
    "ة": "\u0647",
}
_ARTICLE = "^(?:[وفبك]?ال|لل)(?=...)"  # Arabic joins it to its noun
_LONGEST = 48
_ORDER = "utf-16-be"  # as JavaScript compares strings
RULES = {"ignored": _IGNORED, "unspaced": _UNSPACED, "alike": _ALIKE, "article": _ARTICLE, "longest": _LONGEST}

_FOLDED = re.compile(f"[{_IGNORED}{''.join(_ALIKE)}]")
_WITH_ARTICLE = re.compile(_ARTICLE)


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    plain = _FOLDED.sub(lambda match: _ALIKE.get(match[0], ""), unicodedata.normalize("NFKD", text).lower())
    return unicodedata.normalize("NFC", plain)


@cache
def _words() -> re.Pattern[str]:
    """Python's \\w leaves out the vowel signs of Indian scripts."""
    marks = "".join(each for each in map(chr, range(0x20000)) if unicodedata.category(each).startswith("M"))
    letter = rf"[^\W{_UNSPACED}]+|(?![\0-\xff{_UNSPACED}])[{marks}]"  # the long list of marks is slow, so it comes last
    return re.compile(rf"([{_UNSPACED}]+)|((?:{letter})+)([.-](?=[^\W\d]))?")


def count_terms(text: str) -> Counter[str]:
    terms = Counter[str]()
    for chunk, times in Counter(text.split()).items():
        for term in _usual_terms(chunk) if len(chunk) <= _LONGEST else _terms(chunk):
            terms[term] += times
    return terms


def words_in(text: str) -> set[str]:
    """The words of scripts that have spaces, in small letters but with their accents, which a stemmer needs."""
    chunks = unicodedata.normalize("NFKC", " ".join(set(text.split()))).lower().replace("\xad", "")
    words = {word for _, word, _ in _words().findall(chunks)}
    return words.union(*(word.split("_") for word in words if "_" in word)) - {""}


def term_of(folded_word: str) -> str:
    return _WITH_ARTICLE.sub("", folded_word)[:_LONGEST]


def _terms(chunk: str) -> list[str]:
    terms: list[str] = []
    before = ""
    for run, word, joint in _words().findall(fold(chunk)):
        if run:
            terms += [*run, *map(str.__add__, run, run[1:])]
        else:
            parts = word.split("_") if "_" in word else ()
            terms += [term_of(each) for each in (word, *parts) if each]
            if before:  # as in str.split or f-string; the dot sorts such pairs apart from the words
                terms.append(f".{before}.{word}"[:_LONGEST])
        before = word if joint else ""
    return terms


_usual_terms = lru_cache(maxsize=32768)(_terms)


def sort_key(term: str) -> bytes:
    return term.encode(_ORDER)


def grouped(pairs: Iterable[tuple[bytes, str]]) -> Iterator[tuple[str, Iterator[str]]]:
    """Each term with its values, from pairs that are in the order of their `sort_key`."""
    for key, group in groupby(pairs, itemgetter(0)):
        yield key.decode(_ORDER), (value for _, value in group)
