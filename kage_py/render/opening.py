"""Sets up a new tab: its context, our scripts, and the way of its requests."""

import json
import secrets
from contextlib import suppress

from playwright.async_api import Browser, CDPSession, Error, Page, ProxySettings

from kage_py.options import Options
from kage_py.render.interception import Interception, marked
from kage_py.render.scripts import init_script, script
from kage_py.render.sockets import Sockets
from kage_py.render.tab import Tab


async def open_tab(
    browser: Browser, interception: Interception, options: Options, user_agent: str, proxy: ProxySettings | None
) -> Tab:
    mark = secrets.token_hex(8)
    context = await browser.new_context(
        viewport={"width": options.viewport.width, "height": options.viewport.height},
        user_agent=marked(user_agent, mark),
        service_workers="block",
        accept_downloads=False,
        proxy=proxy,
        locale=options.locale,
    )
    sockets = Sockets()
    if options.browser or options.has_login or options.proxy or options.cacert or options.insecure:
        await sockets.take_over(context)  # first, so that our scripts watch the WebSocket that it puts in place
    await context.add_init_script(init_script())
    if options.storage_state and options.storage_state.local_storage:
        await context.add_init_script(f"({script('restore')})({json.dumps(options.storage_state.local_storage)})")
    page = await context.new_page()
    # Opened now, because a page that is stuck in a loop accepts no new session.
    tab = Tab(context, page, session := await context.new_cdp_session(page), options, sockets)
    context_id = (await session.send("Target.getTargetInfo"))["targetInfo"]["browserContextId"]
    interception.listen(mark, context_id, tab.take)
    context.on("close", lambda _: interception.forget(mark, context_id))
    context.on("page", _close_popup)
    if not options.headful:
        await _paint_only_a_corner(session, options)
    return tab


async def _paint_only_a_corner(session: CDPSession, options: Options) -> None:
    """The page keeps its size, but the window shrinks. Nobody looks at it, and a screenshot paints its own."""
    command, screen = "Emulation.setDeviceMetricsOverride", {"deviceScaleFactor": 1, "mobile": False}
    await session.send(command, screen | {"width": 16, "height": 16})
    await session.send(command, screen | options.viewport._asdict() | {"dontSetVisibleSize": True})


async def _close_popup(popup: Page) -> None:
    with suppress(Error):
        await popup.close()
