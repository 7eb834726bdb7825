"""Playwright's driver, and a browser of our own under it."""

import os
import sys
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, nullcontext, suppress

from playwright.async_api import Browser, async_playwright

from kage_py.options import Options
from kage_py.render.launch import launch


@asynccontextmanager
async def own_browser(options: Options, arguments: Sequence[str]) -> AsyncIterator[Browser]:
    async with AsyncExitStack() as stack:
        with nullcontext() if options.headful else _starting_batch_jobs():
            playwright = await stack.enter_async_context(async_playwright())
        yield await launch(playwright.chromium, options, arguments)


@contextmanager
def _starting_batch_jobs() -> Iterator[None]:
    """What this thread starts meanwhile gets Linux's batch policy, unless the user has chosen another.

    The browser's processes wake each other thousands of times a second. Under this policy a woken thread waits its
    turn and then finds several messages, which saves a tenth of the CPU time. Its share of the CPU stays the same.
    """
    with ExitStack() as stack:
        with suppress(OSError):  # some sandboxes forbid it
            if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                stack.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        yield
