"""Starts the browser that kage would use. Exits with 1 if there is none, and with 2 if it does not start."""

import asyncio
import sys

from playwright.async_api import async_playwright

from kage_py.errors import BrowserError
from kage_py.options import Options
from kage_py.render.launch import NotInstalled, launch_installed


async def check() -> int:
    async with async_playwright() as playwright:
        try:
            await (await launch_installed(playwright.chromium, Options(no_sandbox=True), ())).browser.close()
        except NotInstalled:
            return 1
        except BrowserError as error:
            print(f"kage: {error}", file=sys.stderr)
            return 2
    return 0


if __name__ == "__main__":
    sys.exit(asyncio.run(check()))
