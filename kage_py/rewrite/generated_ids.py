"""Renames the ids that a page made from the clock or from `crypto.getRandomValues`, so that two copies are the same.

The page gets real time and real randomness. An id is renamed only if it spells a moment of the visit, or bytes that the
page was given, in one of the usual ways. Nothing that a reader sees changes, and no URL does.
"""

import re
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from string import ascii_lowercase as LOWER
from string import ascii_uppercase as UPPER
from string import digits as DIGITS

PREFIX = "kageid"  # and then a number
_ALPHABETS = (
    "useandom-26T198340PX75pxJACKVERYMINDBUSHWOLF_GQZbfghjklqvwyzrict",  # nanoid
    *(DIGITS + LOWER + UPPER + "_-", DIGITS + LOWER + UPPER + "-_", UPPER + LOWER + DIGITS + "-_"),
    *(DIGITS + LOWER + UPPER, DIGITS + UPPER + LOWER, UPPER + LOWER + DIGITS, LOWER + UPPER + DIGITS),
    *(DIGITS + LOWER, LOWER + DIGITS, DIGITS + UPPER, UPPER + DIGITS, DIGITS + "abcdef"),
)
_SHORTEST_NUMBER = 5
_WORD = re.compile(r"[\w-]{5,200}", re.ASCII)
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_MARKUP = re.compile(r"(<style\b[^<>]*>)(.*?)(?=</style>)|<[a-z][^<>]*>", re.DOTALL)
_ATTRIBUTE = re.compile(r' ([^\s"=]+)="([^"]*)"')
_LEFT_ALONE = re.compile(
    r"alt|title|value|label|placeholder|content|datetime|d|points|aria-(?:label|description|valuetext)|download"
    r"|data|poster|action|background|cite|data-(?:original|lazy|kage-(?:base|json-ld))|.*(?:src|srcset|href)"
)
_URL_OR_WORD = re.compile(rf"""url\((?!(?:["']|&quot;)?#)[^)]*\)|(?P<word>{_WORD.pattern})""", re.ASCII)

_Span = tuple[int, int]


@dataclass(frozen=True)
class Entropy:
    """What a page could make ids from. js/runtime/repeatable.js keeps the record."""

    moments: range  # of the visit, in ms since 1970
    draws: Sequence[bytes]  # what each call of getRandomValues returned
    numbers: Sequence[int]  # the same, where it filled an array of 32 or 64 bits


def rename_generated_ids(html: str, entropy: Entropy) -> str:
    """`html` is as serialise.js writes it. Each id is renamed wherever it stands: in references, styles and records."""
    if not entropy.draws and not any(start in html for start in _starts_of_moments(entropy.moments)):
        return html
    head, _, body = html.partition("</head>")  # the body first, so that what controls bring up renumbers nothing there
    words = list(dict.fromkeys(word for part in (body, head) for word in _words_in_attributes(part)))
    known, names = _random_pieces(entropy, words), dict[str, str]()
    lengths = set(map(len, known))
    for word in words:
        if spans := [*_moments_in(word, entropy.moments), *_pieces_in(word, known, lengths)]:
            spans += [found.span() for found in _UUID.finditer(word)]  # a few of its digits are fixed
            start, stop = min(start for start, _ in spans), max(stop for _, stop in spans)
            names[word] = f"{word[:start]}{PREFIX}{len(names) + 1}{word[stop:]}"
    return _renamed(html, names) if names else html


def _may_hold_id(name: str, value: str) -> bool:
    return value.startswith("#") if name.endswith("href") else not _LEFT_ALONE.fullmatch(name)


def _words_in_attributes(html: str) -> Iterator[str]:
    for name, value in dict.fromkeys(_ATTRIBUTE.findall("".join(tag[1] or tag[0] for tag in _MARKUP.finditer(html)))):
        if _may_hold_id(name, value):
            yield from filter(None, _URL_OR_WORD.findall(value))


def _renamed(html: str, names: dict[str, str]) -> str:
    def in_text(text: str) -> str:
        return _URL_OR_WORD.sub(lambda found: names.get(found[0], found[0]), text)

    def in_attribute(found: re.Match[str]) -> str:
        return f' {found[1]}="{in_text(found[2])}"' if _may_hold_id(found[1], found[2]) else found[0]

    return _MARKUP.sub(lambda tag: _ATTRIBUTE.sub(in_attribute, tag[1] or tag[0]) + in_text(tag[2] or ""), html)


# The clock.


@lru_cache(maxsize=16)
def _spellings(number: int) -> tuple[str, str, str]:
    """In base 10, 16 and 36."""
    rest, base36 = number, ""
    while rest > 0:
        rest, digit = divmod(rest, 36)
        base36 = (DIGITS + LOWER)[digit] + base36
    return str(number), f"{number:x}", base36


def _starts_of_moments(moments: range) -> set[str]:
    """The first digits, which change only every few hours."""
    ends = (moments.start, moments.stop)
    return {text[:length] for end in ends for text, length in zip(_spellings(end), (6, 5, 3), strict=True)}


def _moments_in(word: str, moments: range) -> Iterator[_Span]:
    """Numbers with as many digits are in the same order as their texts."""
    for first, last in zip(_spellings(moments.start), _spellings(moments.stop), strict=True):
        for start in range(len(word) - len(first) + 1):
            if first <= (text := word[start : start + len(first)]) <= last and text.isalnum():
                yield start, start + len(first)


# Random bytes.


def _random_pieces(entropy: Entropy, words: Sequence[str]) -> set[str]:
    """Pieces of text that only these bytes would give. Each is long enough not to be in a page by chance."""
    pieces = {text for number in entropy.numbers for text in _spellings(number) if len(text) >= _SHORTEST_NUMBER}
    pieces -= {text for text in pieces if len(text) < 7 and re.fullmatch(r"[\da-f]+", text)}  # as colours are
    in_page: dict[int, set[str]] = {}
    # Each draw by itself, or the dash before an id could be the last byte of the draw before it.
    for text, length in (each for draw in _joined_if_short(entropy.draws) for each in _encodings(draw)):
        if length not in in_page:
            in_page[length] = {piece for word in words for piece in _pieces_of(word, length)}
        pieces |= in_page[length].intersection(_pieces_of(text, length))
    return pieces


def _joined_if_short(draws: Sequence[bytes]) -> Iterator[bytes]:
    """Some pages draw a byte for each letter."""
    for is_short, run in groupby(draws, lambda draw: len(draw) < _SHORTEST_NUMBER):
        alike = list(run)
        yield from [b"".join(alike)] if is_short else alike


def _encodings(data: bytes) -> Iterator[tuple[str, int]]:
    """Each way to spell the bytes, with the length of a piece that tells it."""
    yield data.hex(), 10
    for start in range(3):
        yield from ((encode(data[start:]).decode(), 7) for encode in (b64encode, urlsafe_b64encode))
    for alphabet in _ALPHABETS:
        size, length = len(alphabet), 7 if len(alphabet) > 60 else 8 if len(alphabet) > 30 else 10
        mask = (1 << (size - 1).bit_length()) - 1
        by_remainder = "".join(alphabet[byte % size] for byte in data)
        by_mask = "".join(alphabet[byte & mask] for byte in data if byte & mask < size)  # what does not fit is skipped
        for text in {by_remainder, by_mask}:
            yield from ((text, length), (text[::-1], length))


def _pieces_of(text: str, length: int) -> Iterator[str]:
    return (text[start : start + length] for start in range(len(text) - length + 1))


def _pieces_in(word: str, known: Set[str], lengths: Set[int]) -> Iterator[_Span]:
    for length in lengths:
        yield from ((at, at + length) for at, piece in enumerate(_pieces_of(word, length)) if piece in known)
