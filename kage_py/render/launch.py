"""Getting a Chromium: downloading and starting one here, for a crawl or a login, or connecting to a server."""

import asyncio
import logging
import os
import re
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from playwright.async_api import (
    Browser,
    BrowserContext,
    BrowserType,
    Error,
    Page,
    ProxySettings,
    StorageState,
    async_playwright,
)

from kage_py import machine, urls
from kage_py.concurrency import race
from kage_py.errors import BrowserError, SeedError, UsageError
from kage_py.options import Options
from kage_py.render.executables import chosen_browser, system_browsers

log = logging.getLogger(__name__)

_BUNDLED = "Playwright's Chromium"
_DOWNLOAD_SECONDS = 900
_CONNECT_SECONDS = 15
NO_DIRECT_WEBRTC = (
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)
# If `navigator.webdriver` is true, some pages show less, and identity providers refuse a login.
NO_WEBDRIVER_FLAG = "--disable-blink-features=AutomationControlled"
_HOW_TO_INSTALL = f"no working browser was found; run: {sys.executable} -m playwright install --with-deps chromium"


class NotInstalled(BrowserError):
    """Playwright's own browser is missing or lacks libraries, and the system has none that starts."""

    def __init__(self, *failures: str) -> None:
        super().__init__("; ".join((*failures, _HOW_TO_INSTALL)))
        self.failures = failures


class NoBrowser(BrowserError):
    """A program with a browser's name is none. Ubuntu's chromium-browser only says to install a snap."""


class Started(NamedTuple):
    browser: Browser
    executable: str | None  # None is Playwright's own
    has_sandbox: bool


async def launch(chromium: BrowserType, options: Options, arguments: Sequence[str]) -> Browser:
    """Start a browser, downloading Playwright's if there is none that works."""
    try:
        return (await launch_installed(chromium, options, arguments)).browser
    except NotInstalled as error:
        await _download(options.headful, error.failures)
        return (await _start(chromium, None, options, arguments)).browser


async def launch_installed(chromium: BrowserType, options: Options, arguments: Sequence[str]) -> Started:
    """Start the chosen browser, else the first that works of Playwright's and the system's."""
    if chosen := chosen_browser(options):
        return await _start(chromium, chosen, options, arguments)
    errors: list[BrowserError] = []
    for executable in (None, *system_browsers(options.headful)):
        try:
            return await _start(chromium, executable, options, arguments)
        except NotInstalled:
            continue
        except BrowserError as error:
            errors.append(error)
    if error_of_browser := next((each for each in errors if not isinstance(each, NoBrowser)), None):
        raise error_of_browser  # a download would not mend it
    raise NotInstalled(*map(str, errors))


async def describe_browser(options: Options) -> tuple[str, bool]:
    """Start the browser that a crawl would use. Returns its name and version, and whether its sandbox is on."""
    async with async_playwright() as playwright:
        browser, executable, has_sandbox = await launch_installed(playwright.chromium, options, ())
        await browser.close()
    return f"{executable or _BUNDLED} {browser.version}", has_sandbox


async def _start(chromium: BrowserType, executable: str | None, options: Options, arguments: Sequence[str]) -> Started:
    async def attempt(sandbox: bool) -> Started:
        browser = await chromium.launch(
            executable_path=executable,
            args=arguments,
            headless=not options.headful,
            chromium_sandbox=sandbox,
            handle_sigint=False,  # on Ctrl-C we close it ourselves, after saving
        )
        return Started(browser, executable, sandbox)

    if not executable and _lacks_bundled_browser(chromium, options.headful):
        raise NotInstalled
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    sandbox = not is_root and not options.no_sandbox
    try:
        try:
            return await attempt(sandbox)
        except Error as error:
            if not (sandbox and _is_sandbox_error(error) and _in_container()):
                raise
            log.warning("Chromium's sandbox cannot start in this container, so it runs without one")
            return await attempt(False)
    except Error as error:
        raise _explain(error, executable) from None


def _lacks_bundled_browser(chromium: BrowserType, headful: bool) -> bool:
    """A failed start would tell us too, but it leaves two temporary folders behind."""
    for folder in Path(chromium.executable_path).parents:
        if re.fullmatch(r"chromium-\d+", folder.name):
            return not (folder if headful else folder.with_name(folder.name.replace("-", "_headless_shell-"))).exists()
    return False


def _is_sandbox_error(error: Error) -> bool:
    return bool(re.search("sandboxing failed|No usable sandbox|new namespace|SUID sandbox", error.message))


def _in_container() -> bool:
    marked = any(Path(marker).exists() for marker in ("/.dockerenv", "/run/.containerenv", "/run/systemd/container"))
    return marked or any(name in os.environ for name in ("container", "KUBERNETES_SERVICE_HOST"))


def _explain(error: Error, executable: str | None) -> BrowserError:
    name = executable or _BUNDLED
    if executable is None and re.search(
        "Executable doesn't exist|missing dependencies|shared libraries", error.message
    ):
        return NotInstalled()
    if _is_sandbox_error(error):
        return BrowserError(f"the sandbox of {name} cannot start; use your system's browser (--chrome) or --no-sandbox")
    if re.search("XServer|X server|DISPLAY", error.message):
        return BrowserError("a visible browser needs a display")
    causes = re.findall(r"\[err\] *(.+)", error.message) or error.message.splitlines()[:1]
    kind = NoBrowser if executable else BrowserError
    return kind(f"{name} did not start as a browser: {causes[-1][:200]}")


async def _download(headful: bool, failures: Sequence[str]) -> None:
    log.warning("%s; downloading %s", "; ".join(failures) or "No browser found", _BUNDLED)
    install = ["-m", "playwright", "install", "chromium", "--no-shell" if headful else "--only-shell"]
    quiet = asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(sys.executable, *install, stdin=quiet, stdout=quiet, stderr=quiet)
    try:
        await asyncio.wait([asyncio.create_task(process.wait())], timeout=_DOWNLOAD_SECONDS)
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode != 0:
        package = "chromium" if headful else "chromium-headless-shell"
        raise BrowserError(
            f"no browser found, and Playwright's could not be downloaded. On Debian run: apt-get install {package}. "
            f"Elsewhere install Google Chrome, or run: {sys.executable} {' '.join(install[:4])}. Or use --chrome"
        )


@asynccontextmanager
async def local_browser(options: Options, arguments: Sequence[str]) -> AsyncIterator[Browser]:
    """Start Playwright's driver, and a browser under it."""
    async with AsyncExitStack() as stack:
        with nullcontext() if options.headful else machine.batch_scheduling():
            playwright = await stack.enter_async_context(async_playwright())
        if machine.owns_process.get() and not options.headful:
            stack.enter_context(machine.batch_scheduling())
        yield await launch(playwright.chromium, options, arguments)


async def connect(chromium: BrowserType, endpoint: str) -> Browser:
    """Connect to a Playwright or CDP server. Both can have a ws:// address, and only trying tells them apart."""
    parts = urlsplit(endpoint)
    if parts.scheme.startswith("ws") and not parts.path.startswith("/devtools/"):
        with suppress(Error):
            return await chromium.connect(
                endpoint, headers={"x-playwright-browser": "chromium"}, timeout=_CONNECT_SECONDS * 1000
            )
    try:
        browser = await chromium.connect_over_cdp(endpoint, no_defaults=True, timeout=_CONNECT_SECONDS * 1000)
    except Error as error:
        # The path and query often hold an access token.
        cause = re.sub(r"^\S+: |\b(ws|http)s?://\S+", "", error.message.partition("\n")[0])
        raise BrowserError(f"cannot use the browser at {parts.netloc.rpartition('@')[2]}: {cause}") from None
    for context in browser.contexts:
        context.on("dialog", lambda _: None)  # with no listener, Playwright would answer those of other people's tabs
    return browser


# The visible browser of `kage login`. The user controls it, so its requests are not intercepted.


async def watch_login(url: str, options: Options, user_agent: str, done: Callable[[], Awaitable[None]]) -> StorageState:
    """The browser's cookies and localStorage, once `done` returns or the last window is closed."""
    proxy = _proxy(options)
    pins = ",".join(f"MAP {host}:{port} {urls.bracketed(to)}" for host, port, to in options.resolve)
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
    await race(closed.wait(), done())


def _proxy(options: Options) -> ProxySettings | None:
    if not options.proxy:
        return None
    server, login = options.proxy.server.replace("5h:", "5:").replace("4a:", "4:"), options.proxy.login
    if login and server.startswith("socks"):
        raise UsageError("--proxy: a browser cannot log in to a SOCKS proxy")
    return {"server": server, "username": login.user, "password": login.password} if login else {"server": server}
