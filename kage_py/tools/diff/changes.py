"""The changes between two versions of a page's content, and the list in which those of all pages are told once."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice

from kage_py.quantities import count
from kage_py.rewrite.text import Line
from kage_py.tools.alignment import align
from kage_py.tools.diff.content import PageContent
from kage_py.tools.diff.mirrors import OriginMask
from kage_py.tools.diff.results import Aspect, Change, Hunk
from kage_py.tools.diff.wording import edit_of

_START_TAG = re.compile(r'<[a-zA-Z](?:[^>"]++|"[^"]*+")*+>')
_TAG_NAME = re.compile(r"<[^\s>]+")
_MOST_TAGS = 10  # changes of markup that are shown for one page
_FEWEST_ALIKE = 3  # pages with the same edit, from which one example stands for all
_UNDER_A_HEADING = (Aspect.TEXT, Aspect.HIDDEN_TEXT)


class ContentDiff:
    def __init__(self, old: PageContent, new: PageContent, mask: OriginMask) -> None:
        self._old, self._new, self._mask = old, new, mask
        self.text = tuple(self._hunks(old.lines, new.lines))

    def text_changes(self) -> Iterator[Change]:
        return _by_line(Aspect.TEXT, self.text)

    def changes(self) -> list[Change]:
        """All but those of the styles."""
        text = [*self.text_changes(), *_by_line(Aspect.HIDDEN_TEXT, self._hidden_text())]
        links = list(self._links())
        found = [*text, *self._head(), *links, *self._markup(is_explained=bool(text or links))]
        if self._old.controls != self._new.controls:
            lines = ((count(each.controls, "control"),) for each in (self._old, self._new))
            found.append(Change(Aspect.MARKUP, "controls that work", next(lines), next(lines)))
        if not found and self._mask.blank(self._old.markup) != self._mask.blank(self._new.markup):
            found.append(Change(Aspect.MARKUP, "white space, nesting or text that is never shown"))
        return found

    def _edits(self, old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[tuple[str, ...], tuple[str, ...], int]]:
        """The lines removed and added at each place in `new`."""
        for was, now in align(list(map(self._mask.blank, old)), list(map(self._mask.blank, new))):
            yield tuple(old[was.start : was.stop]), tuple(new[now.start : now.stop]), now.start

    def _hunks(self, old: list[Line], new: list[Line]) -> Iterator[Hunk]:
        headings = list(accumulate(new, lambda last, line: line.text if line.is_heading else last, initial=""))
        is_heading = {line.text for line in (*old, *new) if line.is_heading}.__contains__
        for removed, added, place in self._edits([line.text for line in old], [line.text for line in new]):
            yield Hunk("" if is_heading((added or removed)[0]) else headings[place], removed, added)

    def _hidden_text(self) -> Iterator[Hunk]:
        """A line that was only shown or hidden, or that also changed where it is visible, has been told as text."""
        told = {line for hunk in self.text for line in (*hunk.removed, *hunk.added)}
        old, new = ([line for line in each.hidden if line.text not in told] for each in (self._old, self._new))
        return self._hunks(old, new)

    def _head(self) -> Iterator[Change]:
        for name in sorted({*self._old.head, *self._new.head}):
            for removed, added, _ in self._edits(self._old.head[name], self._new.head[name]):
                yield Change(Aspect.HEAD, name, removed, added)

    def _links(self) -> Iterator[Change]:
        """Links are known by their words. One that leads to the same place under other words is a change of text."""
        old, new = (self._by_masked_target(each.links) for each in (self._old, self._new))
        gone, come = _surplus(old, new), _surplus(new, old)
        lost: defaultdict[str, list[str]] = defaultdict(list)
        for words, target in gone:
            lost[words].append(target)
        added = []
        for words, target in come:
            if lost[words]:
                yield Change(Aspect.LINK, words, (lost[words].pop(0),), (target,))
            else:
                added.append((words, target))
        removed = [(words, target) for words, targets in lost.items() for target in targets]
        reworded = {target for _, target in removed} & {target for _, target in added}
        yield from (Change(Aspect.LINK, words, (target,)) for words, target in removed if target not in reworded)
        yield from (Change(Aspect.LINK, words, (), (target,)) for words, target in added if target not in reworded)

    def _by_masked_target(self, links: Iterable[tuple[str, str]]) -> list[tuple[Hashable, tuple[str, str]]]:
        return [(tuple(map(self._mask.blank, link)), link) for link in links]

    def _markup(self, *, is_explained: bool) -> Iterator[Change]:
        tags = self._tags(is_explained)
        yield from islice(tags, _MOST_TAGS)
        if next(tags, None):
            yield Change(Aspect.MARKUP, "more tags than are shown")

    def _tags(self, is_explained: bool) -> Iterator[Change]:
        """Tags whose attributes changed. Those that came or went are left out if they brought text or links along."""
        told = set()
        for removed, added, _ in self._edits(*(_START_TAG.findall(each.markup) for each in (self._old, self._new))):
            changes = []
            if _TAG_NAME.findall("".join(removed)) == _TAG_NAME.findall("".join(added)):
                changes = [Change(Aspect.MARKUP, "", (was,), (now,)) for was, now in zip(removed, added, strict=True)]
            elif not is_explained:
                changes = [Change(Aspect.MARKUP, "", removed[:_MOST_TAGS], added[:_MOST_TAGS])]
            for change in changes:
                if change not in told and change.removed != change.added:
                    told.add(change)
                    yield change


def _surplus(
    links: list[tuple[Hashable, tuple[str, str]]], others: list[tuple[Hashable, tuple[str, str]]]
) -> list[tuple[str, str]]:
    left, surplus = Counter(key for key, _ in others), []
    for key, link in links:
        left[key] -= 1
        if left[key] < 0:
            surplus.append(link)
    return surplus


def _by_line(aspect: Aspect, hunks: Iterable[Hunk]) -> Iterator[Change]:
    """Lines that were edited in place count one by one, since other pages may share only some of them."""
    for hunk in hunks:
        if len(hunk.removed) == len(hunk.added):
            pairs = zip(hunk.removed, hunk.added, strict=True)
            yield from (Change(aspect, hunk.heading, (was,), (now,)) for was, now in pairs if was != now)
        else:
            yield Change(aspect, hunk.heading, hunk.removed, hunk.added)


class ChangeList:
    """Collects the changes of all pages, each once."""

    def __init__(self) -> None:
        self._found: dict[Change, tuple[Change, set[str]]] = {}

    def add(self, change: Change, page: str | None) -> None:
        """`page` is None for a style rule that the page loads but cannot be affected by."""
        # A footer stands under another heading on each page.
        key = replace(change, where="") if change.aspect in _UNDER_A_HEADING else change
        first, pages = self._found.setdefault(key, (change, set()))
        if first.where != change.where and page not in pages:
            self._found[key] = key, pages
        if page is not None:
            pages.add(page)

    def changes(self) -> tuple[Change, ...]:
        """In the order that they were found. Lines that differ from page to page but had the same edit are joined."""
        alike: defaultdict[Hashable, list[tuple[Change, set[str]]]] = defaultdict(list)
        for key, (change, pages) in self._found.items():
            is_edit = len(key.removed) == len(key.added) == 1 and key.aspect is not Aspect.STYLE and not key.files
            alike[(key.aspect, key.where, edit_of(*key.removed, *key.added)) if is_edit else key].append(
                (change, pages)
            )
        listed = []
        for group in alike.values():
            everywhere = set[str]().union(*(pages for _, pages in group))
            if len(group) > 1 and len(everywhere) >= _FEWEST_ALIKE:
                group = [(replace(group[0][0], is_example=True), everywhere)]
            listed += [replace(change, pages=tuple(sorted(pages))) for change, pages in group]
        return tuple(listed)
