"""Sorts URLs into groups by the shape of their path and by their parameters."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote_plus

from kage_py import queries, urls

ANY = "*"
_LEAST_SHARE, _LEAST_URLS = 0.03, 3  # for a group to be worth a line
_NEARLY_ALL = 0.9


class Shape(NamedTuple):
    origin: str
    segments: tuple[str, ...]  # ANY stands for one segment, and in the last place for all that follows

    @property
    def path(self) -> str:
        return "/" + "/".join(self.segments)


class Cluster(NamedTuple):
    shape: Shape
    parameter: str
    names_page: bool  # the parameter says which page is meant, as `id` does, so it cannot be ignored
    keys: list[str]


def cluster(keys: Sequence[str], may_show: Callable[[str], bool], is_known: Callable[[str], bool]) -> list[Cluster]:
    """The groups that are worth a line, largest first. No key is in two.

    `may_show` tells whether a segment or a name can be printed, and `is_known` whether the site links to a URL.
    """
    least = max(_LEAST_URLS, len(keys) * _LEAST_SHARE)
    by_origin: defaultdict[str, list[str]] = defaultdict(list)
    for key in keys:
        by_origin[urls.origin(key)].append(key)
    by_shape: defaultdict[Shape, list[str]] = defaultdict(list)
    for origin, members in by_origin.items():
        for key, segments in zip(members, _generalised(members, least, may_show), strict=True):
            by_shape[Shape(origin, segments)].append(key)
    naming = {name for shape, members in by_shape.items() for name in _naming_parameters(shape, members, is_known)}
    found = [
        Cluster(shape, name, name in naming, part)
        for shape, members in by_shape.items()
        for name, part in _by_parameter(members, naming, least)
        if may_show(name)
    ]
    return sorted(found, key=lambda each: (-len(each.keys), each.shape, each.parameter))


def _segments(key: str) -> list[str]:
    """Those of the path, and then of a hash route."""
    path = urls.without_fragment(key).partition("?")[0].removeprefix(urls.origin(key))
    route = urls.route(key).partition("?")[0]
    return (f"{path}#{route}" if route else path).split("/")[1:]


def _generalised(keys: list[str], least: float, may_show: Callable[[str], bool]) -> Iterator[tuple[str, ...]]:
    """A segment stays if many paths have it in that place, and it is no number: /issues/7/edit is /issues/*/edit."""
    paths = [_segments(key) for key in keys]
    longer, place = paths, 0
    while longer := [path for path in longer if len(path) > place]:
        counts = Counter(tuple(path[: place + 1]) for path in longer)
        common = {start for start, number in counts.items() if number >= least and _is_fixed(start[-1], may_show)}
        for path in longer:
            if path[place] and tuple(path[: place + 1]) not in common:
                path[place] = ANY
        place += 1
    for path in paths:
        while path[-2:] in ([ANY, ANY], [ANY, ""]):
            path.pop()
        yield tuple(path)


def _is_fixed(segment: str, may_show: Callable[[str], bool]) -> bool:
    return not segment.isdecimal() and ANY not in segment and may_show(segment)


def _names(key: str) -> set[str]:
    query = urls.without_fragment(key).partition("?")[2]
    return {pair.partition("=")[0] for pair in query.split("&")} - {""}


def _naming_parameters(shape: Shape, keys: list[str], is_known: Callable[[str], bool]) -> Iterator[str]:
    """One path serves many pages, nearly all its queries have the parameter, and the site links to none without it."""
    asking = [key for key in keys if _names(key)] if ANY not in shape.segments else []
    for name, number in Counter(name for key in asking for name in _names(key)).items():
        if number >= _NEARLY_ALL * len(asking):
            shorter = {queries.without(key, unquote_plus(name).__eq__) for key in asking if name in _names(key)}
            if not any("?" in each and is_known(each) for each in shorter):
                yield name


def _by_parameter(keys: list[str], naming: set[str], least: float) -> Iterator[tuple[str, list[str]]]:
    """Each key goes to the commonest of its parameters, and to one that names the page only if it has no other."""
    left = {key: (names := _names(key)) - naming or names or {""} for key in keys}
    while left:
        counts = Counter(name for names in left.values() for name in names)
        name = min(counts, key=lambda each: (-counts[each], each))
        if counts[name] < least:
            return
        yield name, [key for key, names in left.items() if name in names]
        left = {key: names for key, names in left.items() if name not in names}
