"""A live page with its secrets hidden as they are in a copy, so that neither a comparison nor its report shows them."""

from collections.abc import Callable
from contextlib import suppress

from playwright.async_api import Error, Page

from kage_py.redaction.redactor import Redactor
from kage_py.render.sight import Sight, script, take_last_sight


async def take_redacted_sight(redactor_for: Callable[[str], Redactor], page: Page) -> Sight:
    for frame in (each for each in page.frames if each.url):
        with suppress(Error):  # it may be removed at any moment
            markup, shown = await frame.evaluate(script("hide"))
            redactor = redactor_for(markup)
            if changes := [(text, hidden) for text in set(shown) if (hidden := redactor.hide(text)) != text]:
                await frame.evaluate(script("hide"), changes)
    return await take_last_sight(page)
