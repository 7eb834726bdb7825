"""Pairs the pages and files of two mirrors, and tells how each pair differs."""

import heapq
from collections.abc import Iterator
from itertools import accumulate, groupby
from pathlib import Path

from kage_py.errors import StoreError
from kage_py.mirror.manifest import ManifestEntry, read_manifest
from kage_py.records import Kind
from kage_py.rewrite.text import Line
from kage_py.tools.diff.alignment import differences
from kage_py.tools.diff.results import Diff, Difference, Hunk, Status
from kage_py.tools.diff.snapshot import Addresses, MirrorSide

_Pair = tuple[ManifestEntry | None, ManifestEntry | None]


def compare_mirrors(old: Path, new: Path, text_only: bool) -> Diff:
    found: dict[str, list[Difference]] = {Kind.PAGE: [], Kind.FILE: []}
    unchanged = 0
    try:
        comparison = _Comparison(old, new, text_only)
        for before, after in comparison.pairs():
            kind = (after or before or {})["kind"]
            if difference := comparison.difference(before, after):
                found[kind].append(difference)
            else:
                unchanged += kind == Kind.PAGE
    except OSError as error:
        raise StoreError(f"cannot read {error.filename}: {error.strerror}") from error
    pages, files = (tuple(sorted(each, key=lambda one: (one.path, one.file))) for each in found.values())
    return Diff(old, new, pages, files, unchanged)


class _Comparison:
    def __init__(self, old: Path, new: Path, text_only: bool) -> None:
        before, after = read_manifest(old), read_manifest(new)
        self._addresses = Addresses(before.seeds[0], after.seeds[0])
        self._old, self._new = MirrorSide(old, before, self._addresses), MirrorSide(new, after, self._addresses)
        self._text_only = text_only

    def pairs(self) -> Iterator[_Pair]:
        """Both manifests are sorted by file, so only what has no partner of the same name is held in memory."""
        olds: dict[tuple[str, str], list[ManifestEntry]] = {}
        news: list[ManifestEntry] = []
        sides = (((False, each) for each in self._old.entries()), ((True, each) for each in self._new.entries()))
        for _, group in groupby(heapq.merge(*sides, key=lambda item: item[1]["file"]), lambda item: item[1]["file"]):
            before, after = map(dict(group).get, (False, True))
            if before and after and self._old.spelling(before) == self._new.spelling(after):
                yield before, after
                continue
            if before:
                olds.setdefault(self._old.identity(before), []).append(before)
            news += [after] if after else []
        for entry in news:
            partners = olds.get(self._new.identity(entry))
            yield partners.pop(0) if partners else None, entry
        yield from ((entry, None) for rest in olds.values() for entry in rest)

    def difference(self, before: ManifestEntry | None, after: ManifestEntry | None) -> Difference | None:
        if not before or not after:
            side, status = (self._new, Status.ADDED) if after else (self._old, Status.REMOVED)
            return Difference(status, *_names(side, after or before or {}))
        differs = self._old.fingerprint(before["file"]) != self._new.fingerprint(after["file"])
        assets = self._assets(before, after)
        if not differs and not assets:
            return None
        if after["kind"] == Kind.FILE:
            is_news = differs or not self._text_only
            return Difference(Status.CHANGED, *_names(self._new, after), assets=assets) if is_news else None
        text = tuple(self._hunks(self._old.lines(before["file"]), self._new.lines(after["file"])))
        if self._text_only and not text:
            return None
        return Difference(Status.CHANGED, *_names(self._new, after), text, differs, assets)

    def _assets(self, before: ManifestEntry, after: ManifestEntry) -> tuple[str, ...]:
        old, new = self._old.assets(before), self._new.assets(after)
        names = {name for name, _ in new}
        lost = (file for (name, _), file in old.items() if name not in names)
        return tuple(sorted({*lost, *(file for key, file in new.items() if key not in old)}))

    def _hunks(self, old: list[Line], new: list[Line]) -> Iterator[Hunk]:
        before, after = ([self._addresses.blank(line.text) for line in lines] for lines in (old, new))
        headings = list(accumulate(new, lambda last, line: line.text if line.is_heading else last, initial=""))
        for places in differences(before, after):
            removed, added = old[places[0] : places[1]], new[places[2] : places[3]]
            heading = "" if (added or removed)[0].is_heading else headings[places[2]]
            yield Hunk(heading, tuple(line.text for line in removed), tuple(line.text for line in added))


def _names(side: MirrorSide, entry: ManifestEntry) -> tuple[str, str, str, str]:
    return (
        side.path(entry),
        entry["url"],
        entry["file"],
        side.title(entry["file"]) if entry["kind"] == Kind.PAGE else "",
    )
