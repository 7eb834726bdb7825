"""Opens copies so that the same files give the same pixels each time. `kage diff --visual` compares those."""

from collections.abc import Sequence
from contextlib import suppress

from playwright.async_api import Error, Page

from kage_py.options import Options
from kage_py.render.observation import Observation, Viewer, observe
from kage_py.render.scripts import standalone_script

# Animated pictures stay at their first frame. This flag replaces Playwright's, which gives the page a mouse.
_BLINK_SETTINGS = (
    "--blink-settings=imageAnimationPolicy=2,"
    "primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4"
)
# Otherwise a picture's pixels depend on what was drawn before, and on when it was decoded.
_SAME_PIXELS = ("--disable-partial-raster", "--disable-checker-imaging")


class StillViewer(Viewer):
    """Photographs whole pages with nothing in motion, and without the elements that `ignore` selects."""

    _arguments = (*Viewer._arguments, _BLINK_SETTINGS, *_SAME_PIXELS)

    def __init__(self, options: Options, ignore: Sequence[str]) -> None:
        super().__init__(options)
        self._ignore = list(ignore)

    async def _observe(self, page: Page) -> Observation:
        await page.evaluate(standalone_script("still"), self._ignore)
        for frame in page.frames[1:]:
            with suppress(Error):  # as in the viewer of a PDF
                if frame.url:
                    await frame.evaluate(standalone_script("still"), self._ignore)
        return await observe(page, whole=True)
