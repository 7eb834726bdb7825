"""Playwright's driver, and a browser of our own under it."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext

from playwright.async_api import Browser, async_playwright

from kage_py import machine
from kage_py.options import Options
from kage_py.render.launch import launch


@asynccontextmanager
async def own_browser(options: Options, arguments: Sequence[str]) -> AsyncIterator[Browser]:
    async with AsyncExitStack() as stack:
        with nullcontext() if options.headful else machine.batch_scheduling():
            playwright = await stack.enter_async_context(async_playwright())
        if machine.owns_process.get() and not options.headful:
            stack.enter_context(machine.batch_scheduling())
        yield await launch(playwright.chromium, options, arguments)
