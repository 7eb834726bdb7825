"""Cuts text into the terms of the index. terms.js cuts a query in the same way, by the same RULES."""

import re
import unicodedata
from collections import Counter
from functools import cache, lru_cache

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
RULES = {"ignored": _IGNORED, "unspaced": _UNSPACED, "alike": _ALIKE, "article": _ARTICLE, "longest": _LONGEST}

_FOLDED = re.compile(f"[{_IGNORED}{''.join(_ALIKE)}]")


def fold(text: str) -> str:
    plain = _FOLDED.sub(lambda match: _ALIKE.get(match[0], ""), unicodedata.normalize("NFKD", text).lower())
    return unicodedata.normalize("NFC", plain)


@cache
def _words() -> re.Pattern[str]:
    """Python's \\w leaves out the vowel signs of Indian scripts."""
    marks = "".join(each for each in map(chr, range(0x20000)) if unicodedata.category(each).startswith("M"))
    return re.compile(rf"([{_UNSPACED}]+)|((?:(?![{_UNSPACED}])[\w{marks}])+)([.-](?=[^\W\d]))?")


def count_terms(text: str) -> Counter[str]:
    terms = Counter[str]()
    for chunk, times in Counter(text.split()).items():
        for term in _usual_terms(chunk) if len(chunk) <= _LONGEST else _terms(chunk):
            terms[term] += times
    return terms


def _terms(chunk: str) -> list[str]:
    terms: list[str] = []
    before = ""
    for run, word, joint in _words().findall(fold(chunk)):
        if run:
            terms += [*run, *map(str.__add__, run, run[1:])]
        else:
            parts = word.split("_") if "_" in word else ()
            terms += [re.sub(_ARTICLE, "", each)[:_LONGEST] for each in (word, *parts) if each]
            if before:  # as in str.split or f-string; the dot sorts such pairs apart from the words
                terms.append(f".{before}.{word}"[:_LONGEST])
        before = word if joint else ""
    return terms


_usual_terms = lru_cache(maxsize=32768)(_terms)
