"""Shorthand for comparing kage with a plain Chromium."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from playwright.async_api import async_playwright

from tests.support.browser_servers import executable


def in_chromium(work, **settings):
    """What `work(page)` returns in a browser with nothing of kage's in it."""

    async def run():
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=executable())
            return await work(await browser.new_page(**settings))

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, run()).result()


@contextmanager
def hits_meanwhile(server):
    """The requests of the block by method and path, with header names in lower case."""
    server.hits.clear()
    yield (found := {})
    for hit in server.hits:
        found.setdefault(f"{hit.method} {hit.path}", []).append({k.lower(): v for k, v in hit.headers.items()})
