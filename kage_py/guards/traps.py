"""URLs that a site can invent without end.

Some give themselves away. The rest belong to a family, which is cut only once its pages stop saying anything new.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from hashlib import blake2b
from itertools import groupby, pairwise
from typing import NamedTuple
from zlib import crc32

from kage_py.mimes import is_named_as_file
from kage_py.store.database import Database
from kage_py.store.state import CrawlState
from kage_py.urls import MADE_UP_ID, host

LONGEST_URL = 4096
MOST_REPEATS = 4
MOST_SEGMENTS = 64
DEEPEST_LINK = 10_000
_LIFT = "; --follow-traps goes on"
LENGTHENS = f"path lengthens on every page{_LIFT}"
REPEATS = f"path repeats itself{_LIFT}"
TOO_DEEP = f"more than {DEEPEST_LINK:,} links from a seed{_LIFT}"

_MOST_WORDS = 5000
_SHAPE_LENGTH = 30_000
_VARIES = re.compile(r"[?\d]")
_TIMING = re.compile(r"\b(?:in|took|time:?) \d[\d.,]* ?(?:ms|s|sec\w*|milli\w+)\b")
_ECHOES = (2, 4)  # how often a page may come again in deeper folders: as it is, and but for the path that it shows
_DATE = re.compile(
    r"(?<!\d)(?:1[5-9]|2[0-4])\d\d(?:[-/]|%2F)(?:w?\d\d?(?!\d)|(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec))"
    r"|[?&](?:\w*[-_])?(?:year|yr|month|week|day|date|ym)=|(?:[ck]alend[ae]r|agenda|\bcal\b)\D{0,200}\d",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d+")
_MONTH = re.compile(r"\b(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]{0,6}\b", re.IGNORECASE)
_DATE_PART = re.compile(r"(?<![\d.])(?:\d\d?|(?:1[5-9]|2[0-4])\d\d)(?!\d|\.\d)|\b\d\d?\.\d\d?\.\d+")
_WRITTEN_DATE = re.compile(
    rf"\d+(?:[-/.:]\d+){{2}}|\d+:\d+|(?:\d+\W{{1,3}})?\d+\w{{0,2}}\W{{1,2}}{_MONTH.pattern}|(?:{_MONTH.pattern}|week)\W{{1,2}}\d+",
    re.IGNORECASE,
)
_HOLDS_URL = re.compile(r"^[^?]*\?.*(?:[/?]|%2F|%3F)", re.IGNORECASE)  # as a login link holds the page to come back to
_CHOICES = re.compile(r"[&,|;]|%2C|%7C", re.IGNORECASE)


class Trap(NamedTuple):
    reason: str
    patience: int  # how many URLs are taken in a row from pages that say nothing new


SESSIONS = Trap(f"the same page under ever new ids{_LIFT}", 3)
CALENDAR = Trap(f"a calendar with nothing more in it{_LIFT}", 200)
FACETS = Trap(f"combinations of parameters that show nothing new{_LIFT}", 500)
VARIANTS = Trap(f"variants of one URL that show nothing new{_LIFT}", 200)


class Family(NamedTuple):
    name: str
    trap: Trap


def trap(url: str) -> str | None:
    """The limit that cuts `url` off on sight, if any."""
    if len(url) > LONGEST_URL:
        return f"URL longer than {LONGEST_URL} characters{_LIFT}"
    if len(_segments(url)) > MOST_SEGMENTS:
        return f"path of more than {MOST_SEGMENTS} segments{_LIFT}"
    return None


def _segments(url: str) -> list[str]:
    return url.partition("?")[0].split("/")[3:]


def repeats_further(link: str, page: str) -> bool:
    """Whether a path that already repeats itself leads to one that does so more, and too often."""
    segments = _segments(link)
    if len(segments) <= MOST_REPEATS or not MOST_REPEATS - 1 <= _repeats(_segments(page)) < _repeats(segments):
        return False
    # Short numbers repeat in honest paths, such as /1/1/1/1/1 in a numbered outline.
    in_a_row = any(len(list(run)) > MOST_REPEATS * (3 if each.isdecimal() else 1) for each, run in groupby(segments))
    return in_a_row or _repeats([each for each in segments if not each.isdecimal()]) > 2 * MOST_REPEATS


def _repeats(segments: list[str]) -> int:
    return len(segments) - len(set(segments))


def is_deeper(key: str, other: str) -> bool:
    """Whether `key` lies in a folder below that of `other`."""
    folder, above = (each.partition("?")[0].rpartition("/")[0] + "/" for each in (key, other))
    return folder != above and folder.startswith(above)


def family(key: str) -> Family | None:
    """The URLs that share its path and its parameter names; None for a URL with nothing in it to vary."""
    _, _, host, rest = key.split("/", 3)
    if not _VARIES.search(rest):
        return None
    path, _, query = rest.partition("?")
    if MADE_UP_ID.search(rest):
        return Family(f"{host}/{MADE_UP_ID.sub('*', rest)}", SESSIONS)
    names = "&".join(sorted({_NUMBER.sub("0", pair.partition("=")[0]) for pair in query.split("&")}))
    if _DATE.search(rest):
        return Family(f"{host}/{_NUMBER.sub('0', _MONTH.sub('0', path))}?{names}", CALENDAR)
    if _CHOICES.search(query):
        return Family(f"{host}/{path}?*", FACETS)
    return Family(f"{host}/{_NUMBER.sub('0', path)}?{names}", VARIANTS)


def ways_out(kin: Family, key: str, links: Collection[str]) -> list[str]:
    """The links that, if new, show that the page is real. Pages of a trap link to new URLs all the time."""
    if kin.trap is CALENDAR:
        return []
    if kin.trap is SESSIONS:
        own, carried = _ids(key), _carried_ids(key, links)
        # Any other id may be made up anew for each link, unless it names a file.
        links = [
            link
            for link in links
            if carried.isdisjoint(ids := _ids(link))
            and (ids <= own or is_named_as_file(link))
            and not has_query_id(link)
        ]
    others = ((link, family(link)) for link in links if not _HOLDS_URL.search(link))
    return [link for link, other in others if not other or (other.name != kin.name and other.trap is not FACETS)]


def has_query_id(url: str) -> bool:
    return bool(MADE_UP_ID.search(url.partition("?")[2]))


def _ids(url: str) -> set[str]:
    return set(MADE_UP_ID.findall(url.split("/", 3)[-1]))


def _carried_ids(key: str, links: Iterable[str]) -> set[str]:
    """A session's id is in every link to the site that has an id at all. That of a photo is not."""
    each = [ids for link in links if host(link) == host(key) and (ids := _ids(link))]
    return set.intersection(*each) if each else set()


def sayings(
    key: str, text: str, links: Collection[str], assets: Mapping[str, str], inline: Collection[str]
) -> list[list[int]]:
    """Hashes of what the page says. It says something new if each of the lists has a new one.

    `assets` maps URLs to what identifies their content, where that is known. `inline` stands for pictures with no URL.
    """
    if not (kin := family(key)):
        return []
    pictures = [*assets, *inline]
    if kin.trap is SESSIONS:
        text, fresh = MADE_UP_ID.sub("", text), _carried_ids(key, links) - _ids(key)
        pictures = [*(_without_session(url, content, fresh) for url, content in assets.items()), *inline]
    whole = [_hash(" ".join((kin.name, text, *pictures)))]
    if kin.trap is CALENDAR:
        return [whole, _hashes([*pictures, *_undated(key, text, links)])]
    if kin.trap is FACETS:
        return [whole, _hashes([*_choices(key), *pictures, *_words(text)])]
    return [whole]


def _without_session(url: str, content: str, session: set[str]) -> str:
    if any(each in url for each in session):
        return MADE_UP_ID.sub("", url)
    path, _, query = url.partition("?")
    return f"{path}?{MADE_UP_ID.sub('', query)} {content}"


def _undated(key: str, text: str, links: Iterable[str]) -> list[str]:
    dated, others = [key], list[str]()
    for link in links:
        (dated if _DATE.search(link) else others).append(link)
    numbers = set(_NUMBER.findall(" ".join(each.split("/", 3)[-1] for each in dated)))
    text = _TIMING.sub(" ", text)
    words = [word for word in _words(_DATE_PART.sub(" ", text)) if numbers.isdisjoint(_NUMBER.findall(word))]
    return [*others, *words, _figures(text, {number.lstrip("0") for number in numbers})]


def _figures(text: str, dated: set[str]) -> str:
    """The small numbers that are not dates, as one saying: each alone is soon used up. None beside a row of days."""
    small = re.findall(r"\b\d\d?\b", text)
    steps = "".join("+" if int(second) == int(first) + 1 else " " for first, second in pairwise(small))
    if "+" * 4 in steps:
        return ""
    figures = re.findall(r"\b\d\d?\b", _WRITTEN_DATE.sub(" ", text))
    return " ".join(each for each in figures if each.lstrip("0") not in dated)


def _choices(key: str) -> list[str]:
    """Each value of the query. A real page has one of its own, where a facet only puts known ones together."""
    path, _, query = key.partition("?")
    pairs = (pair.partition("=") for pair in query.split("&"))
    return [f"{path} {_NUMBER.sub('', name)} {each}" for name, _, value in pairs for each in _CHOICES.split(value)]


def _words(text: str) -> list[str]:
    words = dict.fromkeys(re.findall(r"\w+(?:\.\d+)?", text))
    return [word for word in words if len(word) < 16 or not MADE_UP_ID.fullmatch(word)][-_MOST_WORDS:]


def _hashes(parts: list[str]) -> list[int]:
    return [crc32(part.encode(errors="replace")) for part in parts]  # a rare collision only hides one word


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)


def shapes(key: str, text: str, links: Iterable[str], assets: Iterable[str]) -> list[str]:
    """What a catch-all page keeps in every folder, for each of `_ECHOES`. Nothing if it leads to no deeper one."""
    folder = key.partition("?")[0].rpartition("/")[0] + "/"
    below = [link[len(folder) :].partition("?")[0] for link in links if link.startswith(folder)]
    if not (deeper := " ".join(each for each in below if "/" in each)):
        return []
    own = set(re.findall(r"\w+", f"{key.split('/', 3)[-1]} {deeper}".lower()))
    # A counter, a time or a nonce has a digit in it. The number of a section is in its path too.
    words = [word for word in re.findall(r"\w+", text[:_SHAPE_LENGTH].lower()) if word.isalpha() or word in own]
    # A relative link gives one file another folder on each page, so only its name counts.
    files = [*assets, *(each for each in below if is_named_as_file(each))]
    names = MADE_UP_ID.sub("", " ".join(each.partition("?")[0].rpartition("/")[2] for each in files))
    return [str(_hash(" ".join((deeper, names, *each)))) for each in (words, (w for w in words if w not in own))]


def echo_marks(key: str, shapes: list[str]) -> list[list[int]]:
    """For each shape, marks for the facts that `key` has it, that the page above has it too, and so on upwards."""
    return [
        [_hash(f"{key} {most} {shape} {n}") for n in range(most)] for shape, most in zip(shapes, _ECHOES, strict=False)
    ]


class Novelty:
    def __init__(self, database: Database, state: CrawlState) -> None:
        self._database = database
        if state.traps_of_crawl != state.crawl:
            with database.transaction():
                database.run("DELETE FROM said")
                database.run("DELETE FROM families")
                state.traps_of_crawl = state.crawl

    def note(self, hashes: list[int]) -> bool:
        """True if any of them is new."""
        return self._database.run("INSERT OR IGNORE INTO said SELECT value FROM json_each(?)", json.dumps(hashes)) > 0

    def has(self, mark: int) -> bool:
        return self._database.row("SELECT 1 FROM said WHERE hash = ?", mark) is not None

    def revive(self, family: str) -> None:
        self._database.run("DELETE FROM families WHERE name = ?", family)

    def wither(self, family: str) -> None:
        self._database.run("INSERT OR IGNORE INTO families VALUES (?, 0)", family)

    def count_barren(self, family: str) -> int:
        """Count one more URL if the family has withered, and return how many there were since."""
        sql = "UPDATE families SET barren = barren + 1 WHERE name = ? RETURNING barren"
        return self._database.value(sql, family) or 0
