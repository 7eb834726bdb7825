"""A crawl key as a path and its parameters, and how the address of a link relates to that of its page."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from kage_py import urls

Pair = tuple[str, str]

_SEPARATOR = re.compile("[&;]")
_LIST = re.compile(r"[,|]|(?<=\d)\.(?=-?\d\d?(?:\.|$))")  # sort=name,price and o=2.-1
_INDEX = re.compile(r"\d+")  # as in f[0]=red&f[1]=small
_PAGING = re.compile(
    r"\W*(?:.*[-_\[])?(?:p|pg|page[ds]?|c?page_?(?:no|nr|num\w*|index)?|pagina|seite|start\w*|limitstart|offset|ofs|skip)\]?",
    re.IGNORECASE,
)
_SORTING = re.compile(  # order=5 may be the id of an order
    r"\W*(?:[^=]*[-_.\[])?(?:sort(?:_?(?:by|order|key|field|dir\w*|col\w*))?|order_?by|ordering|o|asc|desc)\]?=.*"
    r"|order=\D.*|.*=(?:asc|desc)(?:ending)?",
    re.IGNORECASE,
)


class Address(NamedTuple):
    path: str  # all before the query, with the origin
    pairs: tuple[Pair, ...]  # decoded. A bare word, as in ?About, is a value without a name

    def __str__(self) -> str:
        """The same for any order of the parameters. It is no URL."""
        return f"{self.path}?{sorted(self.pairs)}"

    def only(self, is_wanted: Callable[[Pair], object]) -> "Address":
        return Address(self.path, tuple(filter(is_wanted, self.pairs)))

    def added_to(self, page: "Address") -> "Address":
        """With only the parameters that it does not take over from `page`."""
        return self.only(lambda pair: pair not in page.pairs)

    def without_way_back(self, page: "Address") -> "Address":
        """Without empty parameters, and those that hold the address of `page`, as `?next=/cart` does."""
        return self.only(lambda pair: pair[1] and not page.is_held_in(pair[1]))

    def without_paging(self) -> "Address":
        return self.only(lambda pair: not _is_paging(pair))

    def without_sorting(self) -> "Address":
        return self.only(lambda pair: not _SORTING.fullmatch("=".join(pair)))

    def is_held_in(self, value: str) -> bool:
        if "=" in value:
            decoded = unquote_plus(value)
            if any(f"{name}={own}" in decoded for name, own in self.pairs):
                return True
        if "/" not in value:
            return False
        named, path = unquote(value.partition("?")[0]), unquote(self.path)
        return named == path or named == path.removeprefix(urls.origin(path))

    def is_page_of(self, other: "Address") -> bool:
        """Whether the two differ only in a page number or an offset."""
        return self.path == other.path and set(self.without_paging().pairs) == set(other.without_paging().pairs)

    def names(self) -> set[str]:
        return {name for name, _ in self.pairs}

    def choices(self) -> list[str]:
        """Each value with its name. A list of values counts as so many."""
        return [f"{_INDEX.sub('', name)}={each}" for name, value in self.pairs for each in _LIST.split(value)]


def _is_paging(pair: Pair) -> bool:
    return pair[1].isdecimal() and bool(_PAGING.fullmatch(pair[0]))


def has_query(key: str) -> bool:
    """The `?id=` of a hash route names a heading, and does not count."""
    return "?" in key and not urls.split_heading(key)


@lru_cache(maxsize=4096)
def address(key: str) -> Address:
    path, _, query = key.partition("?")
    parts = (part.partition("=") for part in _SEPARATOR.split(query) if part)
    pairs = ((name, value) if equals else ("", name) for name, equals, value in parts)
    return Address(path, tuple((unquote_plus(name), unquote_plus(value)) for name, value in pairs))


def without(url: str, is_unwanted: Callable[[str], object]) -> str:
    """The URL without the parameters whose name is unwanted. The rest keeps its spelling."""
    before, mark, fragment = url.partition("#")
    path, _, query = before.partition("?")
    parts = re.findall("([&;]?)([^&;]+)", query)
    kept = [separator + part for separator, part in parts if not is_unwanted(unquote_plus(part.partition("=")[0]))]
    if len(kept) < len(parts):
        before = f"{path}?{''.join(kept).lstrip('&;')}" if kept else path
    return before + mark + (without(fragment, is_unwanted) if "?" in fragment else fragment)
