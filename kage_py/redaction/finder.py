"""Finds known values in text, however they are escaped and whatever the charset.

All of it works on bytes, so that nothing else in a file changes. The escapes of HTML, URLs, JSON, JavaScript and CSS
are undone together, one level at a time, and each level is searched.
"""

import html
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import IO

from webencodings import lookup
from webencodings.labels import LABELS

from kage_py.credentials import is_distinctive

Span = tuple[int, int]

_ESCAPE = re.compile(
    rb"%(?:[\da-fA-F]{2}|u[\da-fA-F]{4})|&(?:#\d{1,10}|#[xX][\da-fA-F]{1,10}|[a-zA-Z][a-zA-Z\d]{1,31});?"
    rb"|\\(?:u[dD][89abAB][\da-fA-F]{2}\\u[\da-fA-F]{4}|u[\da-fA-F]{4}|u\{[\da-fA-F]{1,6}\}|U[\da-fA-F]{8}"
    rb"|x[\da-fA-F]{2}|[\da-fA-F]{1,6} ?|[ -~])"
)
_CONTROLS = {b"\\n": b"\n", b"\\r": b"\r", b"\\t": b"\t"}
_DEEPEST, _SNIFFED = 6, 4096
_RUN = re.compile(rb"[a-zA-Z\d]+")
_FEW = 200  # up to this many values are searched for one by one; beyond it, each word of the text is looked up
_BINARY = re.compile(rb"[\0-\x08\x0e-\x19\x1c-\x1f]")


class SecretFinder:
    def __init__(self, values: Iterable[str] = (), labelled: Iterable[tuple[str, str]] = ()) -> None:
        """`labelled` holds pairs of a pattern and a word, which is secret only right after that pattern."""
        self._by_word: dict[bytes, set[tuple[str, str]]] = {}  # by their longest run of letters and digits
        self.add(values)
        for label, word in labelled:
            self._index(word, label)

    def __bool__(self) -> bool:
        return bool(self._by_word)

    def add(self, values: Iterable[str]) -> None:
        for value in values:
            self._index(value)
            # It may have come escaped, as cookies do, or have a part that reads like an escape.
            for written in {value, value.replace("\\", "\\\\"), value.replace("&", "&amp;")}:
                for plainer in levels(encoded(written)):
                    if plainer != encoded(value) and is_distinctive(text := plainer.decode(errors="surrogateescape")):
                        self._index(text)

    def _index(self, value: str, label: str = "") -> None:
        word = max(_RUN.findall(encoded(value)), key=len, default=b"")
        self._by_word.setdefault(word, set()).add((value, label))

    def may_be_in(self, data: bytes) -> bool:
        """A quick test, which misses a value whose very letters are escaped."""
        return bool(self._words_in(data))

    def _words_in(self, data: bytes) -> Iterable[bytes]:
        if len(self._by_word) <= _FEW:
            return [word for word in self._by_word if word in data]
        return {word for word in (b"", *_RUN.findall(data)) if word in self._by_word}

    def spans(self, data_levels: list[bytes]) -> list[Span]:
        """Where the values are in the original data, given its `levels`."""
        found: list[Span] = []
        for data in reversed(data_levels):
            found = found and _spans_before_unescaping(found, data)
            patterns = (_pattern(*each) for word in self._words_in(data) for each in self._by_word[word])
            found += (match.span(1) for pattern in patterns for match in pattern.finditer(data))
        return found


@lru_cache(maxsize=1024)
def _pattern(value: str, label: str = "") -> re.Pattern[bytes]:
    """Group 1 is the value. A short value matches only as a whole word."""
    pattern = b"(%s)" % b"".join(map(_character_pattern, value))
    if label:
        return re.compile(rb"(?<!\w)%s%s(?![\w-])" % (encoded(label), pattern))
    is_short = len(value) < (16 if value.isalnum() else 10)
    return re.compile(rb"(?<![a-zA-Z\d])%s(?![a-zA-Z\d])" % pattern if is_short else pattern)


def _character_pattern(character: str) -> bytes:
    if character.isascii():  # CSV and SQL double their quotes, and forms send a space as +
        return {" ": b"[ +]", '"': b'"{1,2}', "'": b"'{1,2}"}.get(character) or re.escape(character.encode())
    spellings = {encoded(character)}
    for charset in filter(None, map(lookup, set(LABELS.values()) - {"utf-16le", "utf-16be"})):
        with suppress(UnicodeError):
            spellings.add(charset.codec_info.encode(character)[0])
    return b"(?:%s)" % b"|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))


def replaced(data: bytes, spans: Iterable[Span], replacement: bytes) -> bytes:
    """`data` with `replacement` in place of each span. Spans that overlap count as one."""

    def between() -> Iterator[bytes]:
        done = 0
        for start, end in sorted(spans):
            if start >= done:
                yield data[done:start]
            done = max(done, end)
        yield data[done:]

    return replacement.join(between())


# Escapes.


def levels(data: bytes) -> list[bytes]:
    """`data`, then the result of each round of unescaping it."""
    found = [data]
    while len(found) <= _DEEPEST and (plainer := _ESCAPE.sub(lambda match: _unescape(match[0]), data)) != data:
        found.append(data := plainer)
    return found


@lru_cache(maxsize=4096)
def _unescape(escape: bytes) -> bytes:
    text = escape.decode()
    if text[0] == "&":
        return html.unescape(text).encode()
    if match := re.fullmatch(r"(?:%|\\x)(\w\w)", text):
        return bytes.fromhex(match[1])
    if not (numbers := re.findall(r"[\da-fA-F]+", text)):
        return _CONTROLS.get(escape, escape[1:])
    try:
        units = "".join(chr(int(number, 16)) for number in numbers)
        return units.encode("utf-16", "surrogatepass").decode("utf-16").encode()
    except (ValueError, OverflowError):
        return escape


def _spans_before_unescaping(spans: list[Span], escaped: bytes) -> list[Span]:
    """Map spans in the unescaped text back to `escaped`. A span that touches an escape covers all of it."""
    starts, pieces, shift = [0], [(0, 0, 0)], 0  # each piece is its end in the next level, and its span in this one
    for match in _ESCAPE.finditer(escaped):
        if (plain := _unescape(match[0])) != match[0]:
            starts.append(start := match.start() - shift)
            pieces.append((start + len(plain), *match.span()))
            shift += len(match[0]) - len(plain)

    def source_span(at: int) -> Span:
        end, first, last = pieces[bisect_right(starts, at) - 1]
        return (first, last) if at < end else (last + at - end, last + at - end + 1)

    return [(source_span(start)[0], source_span(end - 1)[1]) for start, end in spans]


# Bytes and charsets.


def encoded(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="replace")


def opened(source: Path | bytes) -> IO[bytes]:
    return source.open("rb") if isinstance(source, Path) else BytesIO(source)


def codec_of(source: Path | bytes) -> str | None:
    """The codec to read a file with, judged by its first bytes. None if it is not text."""
    with opened(source) as file:
        start = file.read(_SNIFFED)
    if start.startswith((b"%PDF-", b"\x89PNG", b"GIF8", b"\xff\xd8\xff", b"PK\3\4")):  # these may begin like text
        return None
    if len(_BINARY.findall(start)) <= len(start) / 100 and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "utf-8"  # and all other charsets that leave ASCII as it is
    is_little = start.startswith(b"\xff\xfe") or (
        not start.startswith(b"\xfe\xff") and start[1::2].count(0) > start[::2].count(0)
    )
    for codec in ("utf-32-le", "utf-32-be", "utf-16-le" if is_little else "utf-16-be"):
        text = start.decode(codec, "replace")
        if len(_BINARY.findall(text.encode())) + text[:-1].count("\ufffd") <= len(text) / 500:
            return codec
    return None
