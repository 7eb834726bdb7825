"""Pairs the assets of a page across two builds, in which their names may carry other hashes."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from kage_py import mimes
from kage_py.quantities import format_size
from kage_py.records import HTML_TYPES
from kage_py.tools.diff.mirrors import ComparedMirror
from kage_py.tools.diff.results import Aspect, Change

# As in main.3f9a1c2e.css and index-BxK3_a9Z.css; also a version in the query, which is saved as site@v=2.css.
_BUILD_HASH = re.compile(
    r"(?<![a-zA-Z\d])(?=[a-f]*\d)[a-f\d]{6,}(?![a-zA-Z\d])|(?<=[-.])(?=.[\w-]{0,6}[A-Z\d])[\w-]{8}(?=\.\w+$)"
    r"|@(?:(?:v|ver|version|t|h|hash)=[^&/]*|[\da-f.]+)(?=\.\w+$)"
)
# The sizes of one picture in a srcset: hall-640x480.jpg, hall@2x.jpg, image?url=hall.jpg&w=640.
_SIZE = re.compile(r"[-_]\d+(?:x\d+|w)(?=\.)|@\dx|[?&](?:w|h|q|width|height|quality|dpr|size)=[\d.]+")


class AssetPair(NamedTuple):
    old: str  # a file, or "" if the asset is only in the other mirror
    new: str
    differs: bool

    @property
    def family(self) -> str:
        return family_of(self.new or self.old)


def family_of(file: str) -> str:
    """Either "frame", "style", or the first half of its MIME type, such as "image"."""
    mime = mimes.type_of(PurePosixPath(file).suffix)
    return "frame" if mime in HTML_TYPES else "style" if mime == "text/css" else mime.partition("/")[0]


def without_hashes(name: str) -> str:
    return _BUILD_HASH.sub("*", name)


_Key = Callable[[ComparedMirror, str], Hashable]
# Each takes what those before it have left over.
_PAIRED_BY: tuple[_Key, ...] = (
    lambda mirror, file: (mirror.mask.blank_name(file), mirror.fingerprint(file)),
    lambda mirror, file: mirror.mask.blank(file),
    lambda mirror, file: mirror.fingerprint(file),
    lambda mirror, file: without_hashes(mirror.mask.blank_name(file)),
    lambda _, file: family_of(file),
)


def pair_assets(
    old: ComparedMirror, before: Sequence[str], new: ComparedMirror, after: Sequence[str]
) -> list[AssetPair]:
    """`before` and `after` are files, in the order that the page uses them."""
    partners: dict[str, str] = {}  # the old file of each new one
    for key in _PAIRED_BY:
        taken = set(partners.values())
        groups: defaultdict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for file in (each for each in before if each not in taken):
            groups[key(old, file)][0].append(file)
        for file in (each for each in after if each not in partners):
            groups[key(new, file)][1].append(file)
        for was, now in groups.values():
            if len(was) == len(now) or key is not _PAIRED_BY[-1]:  # among strangers, only the place tells
                partners.update(zip(now, was, strict=False))
    taken = set(partners.values())
    pairs = [*((partners.get(file, ""), file) for file in after), *((file, "") for file in before if file not in taken)]
    return [
        AssetPair(was, now, not (was and now) or old.fingerprint(was) != new.fingerprint(now)) for was, now in pairs
    ]


def asset_changes(old: ComparedMirror, new: ComparedMirror, pairs: Sequence[AssetPair]) -> Iterator[Change]:
    """One for each of `pairs`, except that the largest size of a picture stands for all."""
    largest: dict[str, tuple[int, Change]] = {}
    for pair in pairs:
        sides = (old, pair.old), (new, pair.new)
        paths = [file and mirror.path_of_file(file) for mirror, file in sides]
        sizes = [mirror.locate(file).stat().st_size if file else 0 for mirror, file in sides]
        removed, added = (
            (f"{path}, {format_size(size)}",) * bool(path) for path, size in zip(paths, sizes, strict=True)
        )
        aspect, where = Aspect.PICTURE if pair.family == "image" else Aspect.ASSET, paths[1] or paths[0]
        change = Change(aspect, where, *((removed, added) if removed != added else ((), ())), (pair.old, pair.new))
        key = _SIZE.sub("", where)
        if max(sizes) > largest.get(key, (-1,))[0]:
            largest[key] = max(sizes), change
    return (change for _, change in largest.values())
