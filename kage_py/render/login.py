"""A visible browser in which the user logs in. The user controls it, so its requests are not intercepted."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from playwright.async_api import BrowserContext, Error, Page, ProxySettings, StorageState

from kage_py import urls
from kage_py.errors import BrowserError, SeedError, UsageError
from kage_py.options import Options
from kage_py.render.launch import NO_WEBDRIVER_FLAG, local_browser


async def watch_login(url: str, options: Options, user_agent: str, done: Callable[[], Awaitable[None]]) -> StorageState:
    """The browser's cookies and localStorage, once `done` returns or the last window is closed."""
    proxy = _proxy(options)
    pins = ",".join(f"MAP {host}:{port} {f'[{to}]' if ':' in to else to}" for host, port, to in options.resolve)
    arguments = [NO_WEBDRIVER_FLAG, *([f"--host-resolver-rules={pins}"] if pins else [])]
    async with local_browser(replace(options, headful=True), arguments) as browser:
        try:
            # Some sites tie a session to these two headers, so they are the ones that a crawl will send.
            context = await browser.new_context(
                user_agent=user_agent,
                extra_http_headers={"Accept-Language": options.accept_language},
                locale=options.locale,
                no_viewport=True,
                ignore_https_errors=options.insecure,
                proxy=proxy,
            )
            await _wait_for_user(context, url, options.timeout, done)
            return await context.storage_state()
        except Error:
            raise BrowserError("the browser quit before the login was saved; close only its window") from None


async def _wait_for_user(
    context: BrowserContext, url: str, timeout: float, done: Callable[[], Awaitable[None]]
) -> None:
    closed = asyncio.Event()

    def on_page_closed(_: Page) -> None:
        if not context.pages:
            closed.set()

    context.on("page", lambda page: page.on("close", on_page_closed))
    context.on("dialog", lambda _: None)  # with no listener, Playwright would answer them for the user
    context.on("close", lambda _: closed.set())
    page = await context.new_page()
    try:
        await page.goto(url, wait_until="commit", timeout=timeout * 1000)
    except Error as error:
        if "net::" in error.message and not any(each in error.message for each in ("ABORTED", "CERT", "AUTH", "CODE")):
            cause = error.message.partition("net::")[2].split()[0]
            raise SeedError(f"{urls.without_secrets(url)}: {cause}") from None
    waits = [asyncio.ensure_future(closed.wait()), asyncio.ensure_future(done())]
    try:
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for wait in waits:
            wait.cancel()


def _proxy(options: Options) -> ProxySettings | None:
    if not options.proxy:
        return None
    server, login = options.proxy.server.replace("5h:", "5:").replace("4a:", "4:"), options.proxy.login
    if login and server.startswith("socks"):
        raise UsageError("--proxy: a browser cannot log in to a SOCKS proxy")
    return {"server": server, "username": login.user, "password": login.password} if login else {"server": server}
