"""Loads the URLs on standard input as another tool would, and saves nothing. race.py runs this with Crawlee installed.

python peers.py crawlee|fixed-wait BROWSER < urls
"""

import asyncio
import sys

FIXED_WAIT_SECONDS = 1.5  # and a new tab for each page, in four workers: the defaults of Go kage
FIXED_WAIT_TABS = 4
CRAWLEE_TABS = 6


async def fixed_wait(browser: str, urls: list[str]) -> None:
    from playwright.async_api import async_playwright

    async with async_playwright() as playwright:
        context = await (await playwright.chromium.launch(executable_path=browser)).new_context()
        tabs = asyncio.Semaphore(FIXED_WAIT_TABS)

        async def load(url: str) -> None:
            async with tabs, await context.new_page() as page:
                await page.goto(url)
                await asyncio.sleep(FIXED_WAIT_SECONDS)
                await page.content()

        await asyncio.gather(*map(load, urls))


async def crawlee(browser: str, urls: list[str]) -> None:
    from crawlee import ConcurrencySettings, Request
    from crawlee.crawlers import PlaywrightCrawler, PlaywrightCrawlingContext
    from crawlee.storage_clients import MemoryStorageClient

    async def read(context: PlaywrightCrawlingContext) -> None:
        await context.page.content()

    tabs = dict.fromkeys(("min_concurrency", "desired_concurrency", "max_concurrency"), CRAWLEE_TABS)
    crawler = PlaywrightCrawler(
        request_handler=read,
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(**tabs),
        goto_options={"wait_until": "networkidle"},
        browser_launch_options={"executable_path": browser, "chromium_sandbox": False},
        fingerprint_generator=None,
        configure_logging=False,
    )
    statistics = await crawler.run([Request.from_url(url, keep_url_fragment=True) for url in urls])
    if statistics.requests_finished < len(urls):
        sys.exit(f"Crawlee loaded only {statistics.requests_finished} of {len(urls)} pages")


if __name__ == "__main__":
    asyncio.run({"crawlee": crawlee, "fixed-wait": fixed_wait}[sys.argv[1]](sys.argv[2], sys.stdin.read().split()))
