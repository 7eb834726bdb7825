"""URLs that a site can invent without end.

Some are cut for their length. The rest belong to a family of URLs with one pattern, such as a calendar's, which is cut
only once its pages stop showing anything new.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from kage_py import queries
from kage_py.mimes import is_named_as_file
from kage_py.records import AssetRef, Entry, Problem, Role
from kage_py.records.visit import Capture, Page
from kage_py.rewrite.digest import inline_pictures, long_hash, short_hashes
from kage_py.store.store import Store
from kage_py.urls import MADE_UP_ID, host

LONGEST_URL = 4096
MOST_REPEATS = 4
MOST_SEGMENTS = 64
DEEPEST_LINK = 10_000
MOST_EMPTY_YEARS = 3
_LIFT = "; --follow-traps goes on"
LENGTHENS = f"path lengthens on every page{_LIFT}"
REPEATS = f"path repeats itself{_LIFT}"
TOO_DEEP = f"more than {DEEPEST_LINK:,} links from a seed{_LIFT}"

_MOST_WORDS = 5000
_SHAPE_LENGTH = 30_000
_VARIES = re.compile(r"[?\d]")
_TIMING = re.compile(r"\b(?:in|took|time:?) \d[\d.,]* ?(?:ms|s|sec\w*|milli\w+)\b")
_MOST_SAME_SHAPES = (
    2,
    4,
)  # how often a page may come again in deeper folders: as it is, and but for the path that it shows
_DATE = re.compile(
    r"(?<!\d)(?:1[5-9]|2[0-4])\d\d(?:[-/]|%2F)(?:w?\d\d?(?!\d)|(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec))"
    r"|[?&](?:\w*[-_])?(?:year|yr|month|week|day|date|ym)=|(?:[ck]alend[ae]r|agenda|\bcal\b)\D{0,200}\d",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?<![\d%])(?:1[5-9]|2[0-4])\d\d(?!\d)")
_NUMBER = re.compile(r"\d+")
_MONTH = re.compile(r"\b(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]{0,6}\b", re.IGNORECASE)
_DATE_NAME = re.compile(rf"{_MONTH.pattern}|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?", re.I)
_MOST_DATE_NUMBERS = 60  # a month's grid, with its weeks and its year
_DATE_PART = re.compile(r"(?<![\d.])(?:\d\d?|(?:1[5-9]|2[0-4])\d\d)(?!\d|\.\d)|\b\d\d?\.\d\d?\.\d+")
_WRITTEN_DATE = re.compile(
    rf"\d+(?:[-/.:]\d+){{2}}|\d+:\d+|(?:\d+\W{{1,3}})?\d+\w{{0,2}}\W{{1,2}}{_MONTH.pattern}|(?:{_MONTH.pattern}|week)\W{{1,2}}\d+",
    re.IGNORECASE,
)
_HOLDS_URL = re.compile(r"^[^?]*\?.*(?:[/?]|%2F|%3F)", re.IGNORECASE)  # as a login link holds the page to come back to


class Trap(NamedTuple):
    reason: str
    patience: int  # how many URLs are taken in a row from pages that say nothing new


SESSIONS = Trap(f"the same page under ever new ids{_LIFT}", 3)
CALENDAR = Trap(f"a calendar with nothing more in it{_LIFT}", 200)
VARIANTS = Trap(f"variants of one URL that show nothing new{_LIFT}", 200)


class Family(NamedTuple):
    name: str
    trap: Trap


def over_limit(url: str) -> str | None:
    """The limit that cuts `url` off on sight, if any."""
    if len(url) > LONGEST_URL:
        return f"URL longer than {LONGEST_URL} characters{_LIFT}"
    if len(_segments(url)) > MOST_SEGMENTS:
        return f"path of more than {MOST_SEGMENTS} segments{_LIFT}"
    return None


def _segments(url: str) -> list[str]:
    return url.partition("?")[0].split("/")[3:]


def _repeats_further(link: str, page: str) -> bool:
    """Whether a path that already repeats itself leads to one that does so more, and too often."""
    segments = _segments(link)
    if len(segments) <= MOST_REPEATS or not MOST_REPEATS - 1 <= _repeats(_segments(page)) < _repeats(segments):
        return False
    # Short numbers repeat in honest paths, such as /1/1/1/1/1 in a numbered outline.
    in_a_row = any(len(list(run)) > MOST_REPEATS * (3 if each.isdecimal() else 1) for each, run in groupby(segments))
    return in_a_row or _repeats([each for each in segments if not each.isdecimal()]) > 2 * MOST_REPEATS


def _repeats(segments: list[str]) -> int:
    return len(segments) - len(set(segments))


def _is_deeper(key: str, other: str) -> bool:
    """Whether `key` lies in a folder below that of `other`."""
    folder, above = (each.partition("?")[0].rpartition("/")[0] + "/" for each in (key, other))
    return folder != above and folder.startswith(above)


@lru_cache(maxsize=1024)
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
    return Family(f"{host}/{_NUMBER.sub('0', path)}?{names}", VARIANTS)


def is_other_date(link: str, page: str) -> bool:
    """Whether a link leads to another date of its page's calendar, and changes nothing else."""
    if not (group := family(link)) or group.trap is not CALENDAR or group != family(page):
        return False
    own = queries.address(link)
    name = own.path.rpartition("/")[2]
    return all(_DATE.search(f"{name}?{pair[0]}={pair[1]}") for pair in own.added_to(queries.address(page)).pairs)


def _years(key: str) -> list[int]:
    return [int(year) for year in _YEAR.findall(key.split("/", 3)[-1])]


def _ways_out(group: Family, key: str, links: Collection[str]) -> list[str]:
    """The links that, if new, show that the page is real. Pages of a trap link to new URLs all the time."""
    if group.trap is CALENDAR:
        return []
    if group.trap is SESSIONS:
        own, carried = _ids(key), _carried_ids(key, links)
        # Any other id may be made up anew for each link, unless it names a file.
        links = [
            link
            for link in links
            if carried.isdisjoint(ids := _ids(link))
            and (ids <= own or is_named_as_file(link))
            and not _has_query_id(link)
        ]
    others = ((link, family(link)) for link in links if not _HOLDS_URL.search(link))
    return [link for link, other in others if not other or other.name != group.name]


def _has_query_id(url: str) -> bool:
    return bool(MADE_UP_ID.search(url.partition("?")[2]))


def _ids(url: str) -> set[str]:
    return set(MADE_UP_ID.findall(url.split("/", 3)[-1]))


def _carried_ids(key: str, links: Iterable[str]) -> set[str]:
    """A session's id is in every link to the site that has an id at all. That of a photo is not."""
    each = [ids for link in links if host(link) == host(key) and (ids := _ids(link))]
    return set.intersection(*each) if each else set()


def ambiguous_pictures(capture: Capture) -> list[AssetRef]:
    """Pictures with an id in their query, on a page whose own address has one. Only their bytes tell them apart."""
    if not (group := family(capture.key)) or group.trap is not SESSIONS:
        return []
    return [each for each in capture.main.parsed.needs.values() if each.role is Role.IMAGE and _has_query_id(each.key)]


def content_hashes(page: Page) -> list[list[int]]:
    """Hashes of what the page shows. It shows something new if each of the lists has a new one."""
    key, text, links = page.capture.key, page.capture.main.parsed.text, page.links
    if text is None or not (group := family(key)):
        return []
    assets, inline = _assets_of(page.capture), inline_pictures(page.capture.main.html)
    pictures = [*assets, *inline]
    if group.trap is SESSIONS:
        text, fresh = MADE_UP_ID.sub("", text), _carried_ids(key, links) - _ids(key)
        pictures = [*(_without_session(url, content, fresh) for url, content in assets.items()), *inline]
    whole = [long_hash(" ".join((group.name, text, *pictures)))]
    if group.trap is CALENDAR:
        return [whole, short_hashes([*pictures, *_undated(key, text, links)])]
    return [whole]


def undated_hash(page: Page) -> str:
    """For a calendar's page, a hash of all that it shows besides dates. Empty for any other page."""
    key, text = page.capture.key, page.capture.main.parsed.text
    if text is None or not (group := family(key)) or group.trap is not CALENDAR:
        return ""
    pictures = [*_assets_of(page.capture), *inline_pictures(page.capture.main.html)]
    text = _TIMING.sub(" ", text)
    words = [word for word in re.findall(r"[^\W\d]+", text) if not _DATE_NAME.fullmatch(word)]
    numbers = _NUMBER.findall(_YEAR.sub(" ", _WRITTEN_DATE.sub(" ", text)))
    if len(numbers) <= _MOST_DATE_NUMBERS and _counts_upwards(text):
        numbers = [number for number in numbers if len(number) > 2]
    return str(long_hash(*pictures, *(link for link in page.links if not _DATE.search(link)), *words, *numbers))


def _assets_of(capture: Capture) -> dict[str, str]:
    """The page's assets, each with what identifies its content, where that is known."""
    digests = {each.resource.key: each.resource.body.digest for each in capture.assets}
    named = capture.main.parsed.needs
    return {key: key if asset.role is Role.MEDIA else digests.get(key, "") for key, asset in named.items()}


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
    """The small numbers that are not dates, joined, since each alone is soon no longer new.

    Nothing for a page that counts upwards, as a month's grid of days does.
    """
    if _counts_upwards(text):
        return ""
    figures = re.findall(r"\b\d\d?\b", _WRITTEN_DATE.sub(" ", text))
    return " ".join(each for each in figures if each.lstrip("0") not in dated)


def _counts_upwards(text: str) -> bool:
    small = re.findall(r"\b\d\d?\b", text)
    return "+" * 4 in "".join("+" if int(second) == int(first) + 1 else " " for first, second in pairwise(small))


def _words(text: str) -> list[str]:
    words = dict.fromkeys(re.findall(r"\w+(?:\.\d+)?", text))
    return [word for word in words if len(word) < 16 or not MADE_UP_ID.fullmatch(word)][-_MOST_WORDS:]


def shapes(page: Page) -> list[str]:
    """For a server that answers every folder with one page: hashes of that page, with its path and without.

    Nothing if the page links to no deeper folder.
    """
    key, parsed, links = page.capture.key, page.capture.main.parsed, page.links
    text, assets = parsed.text or "", parsed.needs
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
    return [str(long_hash(" ".join((deeper, names, *each)))) for each in (words, (w for w in words if w not in own))]


def _shape_marks(key: str, shapes: list[str]) -> list[list[int]]:
    """For each shape, a list in which hash n means that this page and the n pages above it have that shape."""
    return [
        [long_hash(f"{key} {most} {shape} {n}") for n in range(most)]
        for shape, most in zip(shapes, _MOST_SAME_SHAPES, strict=False)
    ]


def _repeating(group: Family) -> int:
    """Stands for a family whose latest page had nothing of its own."""
    return long_hash("repeating", group.name)


def one_per_family(warnings: Iterable[Problem]) -> tuple[Problem, ...]:
    """The first URL that was cut from a family stands for the rest. Other warnings stay as they are."""
    cuts = {trap.reason for trap in (SESSIONS, CALENDAR, VARIANTS)}
    groups: dict[object, list[Problem]] = {}
    for place, each in enumerate(warnings):
        groups.setdefault((each.reason in cuts and family(each.url)) or place, []).append(each)
    return tuple(
        replace(first, detail=f"and {len(rest):,} like it") if rest else first for first, *rest in groups.values()
    )


class TrapDetector:
    """Remembers what the pages of this crawl have shown, and how long each family has shown nothing new."""

    def __init__(self, store: Store) -> None:
        self._database = store.database
        if store.state.traps_of_crawl != store.crawl:
            with store.database.transaction():
                store.database.run("DELETE FROM said")
                store.database.run("DELETE FROM families")
                store.state.traps_of_crawl = store.crawl

    def assess(
        self,
        page: Entry,
        hashes: list[list[int]],
        shapes: list[str],
        links: list[str],
        has_new: Callable[[list[str]], bool],
    ) -> Callable[[str], str | None]:
        """Take note of a page, and return what tells the trap, if any, that one of its links leads into.

        `has_new` tells whether any of some links would add to the crawl.
        """
        is_new, lengthens = self._shows_something_new(page, hashes, links, has_new), self._lengthens(page, shapes)

        def trap_of(link: str) -> str | None:
            if page.depth >= DEEPEST_LINK:
                return TOO_DEEP
            if lengthens and _is_deeper(link, page.key):
                return LENGTHENS
            if _repeats_further(link, page.key):
                return REPEATS
            if is_new or not (group := family(link)):
                return None
            is_endless = self._is_years_away(link, page.key) or self._extend_streak(group) > group.trap.patience
            return group.trap.reason if is_endless else None

        return trap_of

    def _shows_something_new(
        self, page: Entry, hashes: list[list[int]], links: list[str], has_new: Callable[[list[str]], bool]
    ) -> bool:
        if not hashes or not (group := family(page.key)):
            return True
        novel = [self._note(each) for each in hashes]
        # A list of pictures or downloads may have the same words on every page, and still lead to something new.
        if is_new := self._leads_out(group, page.key, all(novel), links, has_new):
            self._database.run("DELETE FROM families WHERE name = ?", group.name)
        else:
            self._database.run("INSERT OR IGNORE INTO families VALUES (?, 0)", group.name)
        if group.trap is CALENDAR and (self._note([long_hash(group.name)]) or is_new):  # its first page counts too
            near = range(-MOST_EMPTY_YEARS, MOST_EMPTY_YEARS + 1)
            self._note([long_hash(group.name, str(year + step)) for year in _years(page.key) for step in near])
        return is_new

    def _leads_out(
        self, group: Family, key: str, is_novel: bool, links: list[str], has_new: Callable[[list[str]], bool]
    ) -> bool:
        """Families with the same parameters may keep each other going, so a link to one that repeats is no way out."""
        ways, names = [] if is_novel else _ways_out(group, key, links), queries.address(key).names()
        siblings = {link: family(link) for link in ways if names and queries.address(link).names() == names}
        if is_novel or has_new([link for link in ways if link not in siblings]):
            self._database.run("DELETE FROM said WHERE hash = ?", _repeating(group))
            return True
        self._note([_repeating(group)])
        return has_new([link for link, other in siblings.items() if not (other and self._has(_repeating(other)))])

    def _is_years_away(self, link: str, page: str) -> bool:
        """Whether a calendar's link leads far from all dates for which it had something to show."""
        if not is_other_date(link, page) or not (years := _years(link)) or not (group := family(link)):
            return False
        return not all(self._has(long_hash(group.name, str(year))) for year in years)

    def _extend_streak(self, group: Family) -> int:
        """Count one more URL, and return how many there have been since the family's pages began to repeat."""
        sql = "UPDATE families SET barren = barren + 1 WHERE name = ? RETURNING barren"
        return self._database.value(sql, group.name) or 0

    def _lengthens(self, page: Entry, shapes: list[str]) -> bool:
        """Whether links to deeper folders have led to the same page too often in a row."""
        is_below, lengthens = _is_deeper(page.key, page.referrer), False
        for own, above in zip(*(_shape_marks(key, shapes) for key in (page.key, page.referrer)), strict=True):
            repeats = len(list(takewhile(self._has, above))) if is_below else 0
            self._note(own[: repeats + 1])
            lengthens = lengthens or repeats == len(own)
        return lengthens

    def _note(self, hashes: list[int]) -> bool:
        """True if any of them is new."""
        return self._database.run("INSERT OR IGNORE INTO said SELECT value FROM json_each(?)", json.dumps(hashes)) > 0

    def _has(self, hash: int) -> bool:
        return self._database.row("SELECT 1 FROM said WHERE hash = ?", hash) is not None
