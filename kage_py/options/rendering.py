"""How pages are shown before they are saved."""

import os
import re
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from kage_py import machine
from kage_py.errors import UsageError
from kage_py.options.declare import choice, deadline, flag, local_path, one_line, option, pick, text_file, whole
from kage_py.quantities import parse_duration

_TABS_PER_SERVER = 4
_MORE_TABS = 3  # times the usual number


class Viewport(NamedTuple):
    width: int
    height: int


PHONE = Viewport(390, 844)  # controls are recorded at this width, and copies are compared at it


@dataclass(frozen=True)
class PageScript:
    source: str = field(repr=False)

    @property
    def digest(self) -> str:
        """A mirror records only this hash, because the script itself may hold secrets."""
        return sha256(self.source.encode()).hexdigest()


def _script(value: PageScript | str | os.PathLike[str]) -> PageScript:
    return value if isinstance(value, PageScript) else PageScript(text_file(value))


def _viewport(value: object) -> Viewport:
    text = "x".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    match = re.fullmatch(r"\s*([1-9]\d{2,3})\s*[xX,]\s*([1-9]\d{2,3})\s*", text)
    if not match:
        raise ValueError(f"{value!r} is not WIDTHxHEIGHT, each from 100 to 9999, such as 1280x800")
    return Viewport(int(match[1]), int(match[2]))


def _endpoint(value: object) -> str:
    if not re.fullmatch(r"((?:ws|http)s?://)?[\w.:@\[\]-]+([/?]\S*)?", endpoint := one_line(value)):
        raise ValueError("give an address such as ws://host:3000/ or http://host:9222")
    return endpoint if "://" in endpoint else f"http://{endpoint}"


@dataclass(frozen=True)
class RenderingOptions:
    render: str = pick(
        "When to use the browser: auto skips it for pages that it would not change.",
        *("auto", "always", "never"),
        shapes_crawl=True,
    )
    scroll: bool | None = option(
        "Scroll every page, frame and box, and grow feeds. By default only a page that waits for it is scrolled, once; "
        "--no-scroll turns that off too.",
        None,
        shapes_crawl=True,
    )
    settle: float = option(
        "Least time a page must stay quiet before it is saved.", "0s", parse_duration, "DURATION", shapes_crawl=True
    )
    wait_for: str | None = option(
        "Save a page only once an element matches this.", None, one_line, "SELECTOR", shapes_crawl=True
    )
    click: tuple[str, ...] = option(
        'Click this until it is gone, as for "load more".', (), one_line, "SELECTOR", shapes_crawl=True
    )
    page_script: PageScript | None = option(
        "JavaScript to run in each page before it is saved.", None, _script, "FILE", shapes_crawl=True
    )
    interact: bool | None = option(
        "Make menus, tabs, carousels and other controls work in the copy, which is the default. "
        "--no-interact gives pages with no script at all.",
        None,
        shapes_crawl=True,
    )
    remove: tuple[str, ...] = option(
        "Leave out the elements that match this.", (), one_line, "SELECTOR", shapes_crawl=True
    )
    keep_overlays: bool = option("Keep cookie and consent overlays.", shapes_crawl=True)
    verbatim: bool = option(
        "Keep trackers, players and placeholder pictures, let every timer run, and answer polls without end.",
        shapes_crawl=True,
    )
    render_timeout: float = option("Longest wait for a page to settle.", "30s", deadline, "DURATION")
    viewport: Viewport = option("Size of the browser window.", "1280x800", _viewport, "WxH", shapes_crawl=True)
    color_scheme: str | None = option(
        "The theme to save, for every reader. By default it is light if a script chooses it, and else the reader's.",
        None,
        choice("light", "dark"),
        "light|dark",
        shapes_crawl=True,
    )
    workers: int | None = option(
        "Pages to work on at once. By default, two tabs for each core and more for a far server, as memory allows.",
        None,
        whole(1, 256),
        "N",
    )
    chrome: Path | None = option("The Chromium or Chrome executable to use.", None, local_path, "FILE")
    browser: tuple[str, ...] = option(
        "Render on this Playwright or CDP server, not in a browser of our own.",
        (),
        _endpoint,
        "ENDPOINT",
        alias="control-url",
    )
    no_sandbox: bool = option("Run the browser without its sandbox, on a system that cannot provide one.")
    headful: bool = option("Show the browser window.")

    @property
    def needs_browser(self) -> bool:
        """Whether even a page without scripts has to be rendered."""
        return bool(self.headful or self.wait_for or self.click or self.page_script or self.remove)

    @property
    def records_controls(self) -> bool:
        return self.interact is not False and self.render != "never"

    @property
    def tabs(self) -> int:
        return (
            self.workers
            or _TABS_PER_SERVER * len(self.browser)
            or machine.default_tabs(machine.cores(), machine.memory())
        )

    @property
    def most_tabs(self) -> int:
        """While pages wait for a far server."""
        if self.workers or self.browser:
            return self.tabs
        return machine.default_tabs(_MORE_TABS * machine.cores(), machine.memory())

    def __post_init__(self) -> None:
        if self.settle >= self.render_timeout:
            raise UsageError("--settle must be shorter than --render-timeout")
        if self.render == "never":
            steps = ("scroll", "settle", "wait_for", "click", "page_script", "interact")
            for name in (*steps, "headful", "remove", "verbatim"):
                if getattr(self, name):
                    raise UsageError(f"{flag(name)} needs the browser, which --render never turns off")
