"""Opens both versions of each changed page in a browser, and keeps only the pages that look or read differently."""

import asyncio
from bisect import insort
from collections import Counter
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from kage_py.concurrency import for_each
from kage_py.errors import UrlError
from kage_py.options import Options
from kage_py.render.observation import Observation
from kage_py.render.still_viewer import StillViewer
from kage_py.tools.diff.compare import MirrorComparison
from kage_py.tools.diff.groups import causes_by_page
from kage_py.tools.diff.mirrors import ComparedMirror
from kage_py.tools.diff.options import DESKTOP_AND_PHONE, DiffOptions
from kage_py.tools.diff.results import Diff, Difference, Status, ViewDiff
from kage_py.tools.visual.page_diff import PageDiff

_MOST_PICTURED, _MOST_OF_ONE_CAUSE = 40, 3  # pages


class VisualComparison:
    def __init__(self, mirrors: MirrorComparison, found: Diff, options: DiffOptions, browser: Options) -> None:
        """`found` is what differs in the files."""
        self._mirrors, self._found, self._browser = mirrors, found, browser
        self._widths = options.width or DESKTOP_AND_PHONE
        self._viewer = StillViewer(browser, options.ignore)
        self._causes = causes_by_page(found.changes)
        self._pages = {page.file: page for page in found.pages if page.status is Status.CHANGED}
        self._pictured: list[Difference] = []  # the worst first

    async def run(self, progress: Callable[[Difference], None]) -> Diff:
        async def compare(page: Difference) -> None:
            self._keep(page := await self._compare(page))
            progress(page)

        async with aclosing(self._viewer):
            await for_each(compare, list(self._pages.values()), self._browser.tabs)
        found = self._found
        judged = (self._pages[page.file] if page.status is Status.CHANGED else page for page in found.pages)
        pages = tuple(page for page in judged if page.status is not Status.CHANGED or page.views or page.obstacle)
        paths = {page.path for page in pages if page.views}
        changes = (replace(each, pages=tuple(filter(paths.__contains__, each.pages))) for each in found.changes)
        return replace(
            found,
            pages=pages,
            files=(),
            unchanged=found.unchanged + len(found.pages) - len(pages),
            changes=tuple(change for change in changes if change.pages),
            widths=self._widths,
            rendered=len(self._pages),
        )

    async def _compare(self, page: Difference) -> Difference:
        views = []
        try:
            for width in self._widths:
                old = await self._observe(self._mirrors.old, self._mirrors.old_files[page.file], width)
                new = await self._observe(self._mirrors.new, page.file, width)
                if old != new and (view := await asyncio.to_thread(_view_diff, old, new, width)):
                    views.append(view)
        except UrlError as error:
            return replace(page, views=tuple(views), obstacle="" if views else str(error))
        return replace(page, views=tuple(views))

    async def _observe(self, mirror: ComparedMirror, file: str, width: int) -> Observation:
        def is_inside(url: str) -> bool:
            path = url2pathname(urlsplit(url).path)
            return "\0" not in path and Path(path).resolve().is_relative_to(mirror.folder)

        viewport = self._browser.viewport._replace(width=width)
        return (await self._viewer.view(mirror.locate(file), is_inside, viewport)).observation

    def _keep(self, page: Difference) -> None:
        """Only the worst few pages of each cause keep their thumbnails, so that memory and the report stay small."""
        self._pages[page.file] = page
        if not page.views:
            return
        insort(self._pictured, page, key=lambda each: (each.match, each.path))
        seen: Counter[object] = Counter()
        for place, each in enumerate(self._pictured):
            seen[cause := self._causes[each.path]] += 1
            if seen[cause] > _MOST_OF_ONE_CAUSE or place == _MOST_PICTURED:
                views = tuple(replace(view, thumbnails=None) for view in self._pictured.pop(place).views)
                self._pages[each.file] = replace(each, views=views)
                return


def _view_diff(old: Observation, new: Observation, width: int) -> ViewDiff | None:
    difference = PageDiff(old, new, is_exact=True)
    if not difference.matters and old.width == new.width:
        return None
    return ViewDiff(width, difference.scores(), (old.width, new.width), difference.thumbnails())
