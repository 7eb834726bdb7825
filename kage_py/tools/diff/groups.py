"""How a diff is arranged for people: in sections, with each change told once for all the pages that have it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kage_py.quantities import count
from kage_py.tools.diff.results import Aspect, Change, Diff, Difference, Status, ViewDiff

EXAMPLES = 20
_NAMED_PAGES = 5
_MOST_DETAILS = 40  # changes of one kind in one group, apart from those of text
_TECHNICAL = (Aspect.STYLE, Aspect.MARKUP)
_SHOWN = (Aspect.TEXT, Aspect.PICTURE, Aspect.ASSET, Aspect.STYLE)


class Group(NamedTuple):
    pages: Sequence[Difference]
    changes: Sequence[Change] = ()

    @property
    def name(self) -> tuple[str, str]:
        """A path and its title, or a number of pages and the first few of them."""
        if len(self.pages) == 1:
            return self.pages[0].path, self.pages[0].obstacle or self.pages[0].title
        more = f" and {len(self.pages) - _NAMED_PAGES:,} more" * (len(self.pages) > _NAMED_PAGES)
        paths = ", ".join(page.path for page in self.pages[:_NAMED_PAGES])
        return count(len(self.pages), "page") if self.pages else "", paths + more

    def details(self) -> Iterator[tuple[str, Change | None]]:
        """Each change with its label, which is empty if it is that of the change before. A label may stand alone."""
        last = ""
        for aspect in Aspect:
            changes = [change for change in self.changes if change.aspect is aspect]
            shown = changes if aspect is Aspect.TEXT else changes[:_MOST_DETAILS]
            for change in shown:
                label = _label(change)
                yield label * (label != last), change
                last = label
            if len(shown) < len(changes):
                yield f"{aspect}: and {len(changes) - len(shown):,} more", None


def _label(change: Change) -> str:
    parts = (change.where[:200] or "text",) if change.aspect is Aspect.TEXT else (change.aspect, change.where[:200])
    return (": ".join(filter(None, parts)) + " (for example)" * change.is_example).strip()


class Section(NamedTuple):
    title: str
    groups: Sequence[Group]
    total: int
    left_out: int = 0  # groups


def sections(diff: Diff) -> list[Section]:
    def listing(title: str, items: Sequence[Difference], status: Status) -> Section:
        groups = [Group([each]) for each in items if each.status is status]
        return Section(title, groups, len(groups))

    found = [
        *(_visual_sections(diff) if diff.widths else ()),
        listing("Pages added", diff.pages, Status.ADDED),
        listing("Pages removed", diff.pages, Status.REMOVED),
        *(() if diff.widths else _change_sections(diff)),
        *(listing(f"Files {status}", diff.files, status) for status in Status),
    ]
    return [section for section in found if section.total]


def _change_sections(diff: Diff) -> Iterator[Section]:
    pages = {page.path: page for page in diff.pages}
    by_pages: defaultdict[tuple[str, ...], list[Change]] = defaultdict(list)
    for change in diff.changes:
        by_pages[change.pages].append(change)
    unused = by_pages.pop((), [])
    order = sorted(by_pages, key=lambda paths: (-len(paths), paths))
    groups = [Group([pages[path] for path in paths], by_pages[paths]) for paths in order]
    shared, own = [each for each in groups if len(each.pages) > 1], [each for each in groups if len(each.pages) == 1]
    yield _with_few_technical("Changes on several pages", shared, sum(len(each.changes) for each in shared))
    yield _with_few_technical("Pages with changes of their own", own, len(own))
    yield Section("Style rules that no page uses", [Group((), unused)], len(unused))


def _with_few_technical(title: str, groups: list[Group], total: int) -> Section:
    """One new framework can change the rules and tags of every page in another way."""
    content, technical = list[Group](), list[Group]()
    for group in groups:
        (technical if all(change.aspect in _TECHNICAL for change in group.changes) else content).append(group)
    return Section(title, content + technical[:EXAMPLES], total, max(len(technical) - EXAMPLES, 0))


def causes_by_page(changes: Sequence[Change]) -> dict[str, tuple[int, ...]]:
    """For each page's path, the places in `changes` of those that best explain why it looks different."""
    found: defaultdict[str, list[int]] = defaultdict(list)
    for place, change in enumerate(changes):
        for path in change.pages:
            found[path].append(place)
    return {
        path: tuple(place for place in places if changes[place].aspect in _SHOWN) or tuple(places)
        for path, places in found.items()
    }


def _visual_sections(diff: Diff) -> Iterator[Section]:
    causes = causes_by_page(diff.changes)
    by_cause: defaultdict[tuple[int, ...], list[Difference]] = defaultdict(list)
    pages = sorted((page for page in diff.pages if page.views), key=lambda page: (page.match, page.path))
    for page in pages:
        by_cause[causes[page.path]].append(page)
    groups = [Group(alike, [diff.changes[place] for place in cause]) for cause, alike in by_cause.items()]
    yield Section("Pages that look different", groups, len(pages))
    failed = [Group([page]) for page in diff.pages if page.obstacle]
    yield Section("Pages that could not be shown", failed, len(failed))


def finding(view: ViewDiff) -> str:
    found, (was, now) = view.comparison, view.page_widths
    parts = (
        found.missing_words and f"{count(found.missing_words, 'word')} gone",
        found.added_words and f"{count(found.added_words, 'word')} new",
        found.pixel_match < 1 and f"{max(1 - found.pixel_match, 0.001):.1%} of what it shows differs or has moved",
        was != now and f"it is {now:,} px wide, and was {was:,}",
    )
    return f"at {view.width} px: {', '.join(str(part) for part in parts if part)}"


def summary(diff: Diff) -> str:
    if diff.widths:
        return _visual_summary(diff)
    if not diff:
        return f"No change in {count(diff.unchanged, 'page')}"
    changed, used = _number(diff.pages, Status.CHANGED), sum(bool(change.pages) for change in diff.changes)
    parts = [
        *_came_and_went(diff),
        used and f"{count(used, 'change')} on {count(changed, 'page')}",
        len(diff.changes) > used and f"{count(len(diff.changes) - used, 'unused style rule')} changed",
        *(f"{count(number, 'file')} {status}" for status in Status if (number := _number(diff.files, status))),
    ]
    return f"{', '.join(str(part) for part in parts if part)}; {count(diff.unchanged, 'page')} unchanged"


def _visual_summary(diff: Diff) -> str:
    if not diff:
        return f"No visible change in {count(diff.unchanged, 'page')}"
    different, failed = sum(bool(page.views) for page in diff.pages), sum(bool(page.obstacle) for page in diff.pages)
    parts = [
        different and f"{count(different, 'page')} look{'s' * (different == 1)} different",
        *_came_and_went(diff),
        failed and f"{count(failed, 'page')} could not be shown",
    ]
    return f"{', '.join(str(part) for part in parts if part)}; {count(diff.unchanged, 'page')} with no visible change"


def _came_and_went(diff: Diff) -> list[str]:
    statuses = (Status.ADDED, Status.REMOVED)
    return [f"{count(number, 'page')} {status}" for status in statuses if (number := _number(diff.pages, status))]


def _number(items: Sequence[Difference], status: Status) -> int:
    return sum(each.status is status for each in items)
