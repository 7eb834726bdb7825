"""The JavaScript in js/, and calls into it."""

from functools import cache
from importlib.resources import files
from typing import Any

from playwright.async_api import Frame

from kage_py import reasons

KAGE = "window[Symbol.for('kage')]"  # the object that our scripts share, and that Python calls
# These run in every frame before the page's own scripts. At load time each may use only what those before it define.
_INIT_SCRIPTS = {
    # Hooks, warnings, and helpers for the DOM.
    "core": ("core", "roots", "elements", "listeners", "appearance"),
    # The browser as the page finds it, and knowing when the page has finished.
    "runtime": (
        "brands",
        "repeatable",
        "errors",
        "memo",
        "workers",
        "activity",
        "silence",
        "fetch_options",
        "prefetch",
        "clock",
        "reads",
        "settle",
        "reset",
    ),
    # Writing the page as HTML, for snapshot.py.
    "snapshot": (
        "base_url",
        "sheets",
        "fonts",
        "color_scheme",
        "pixels",
        "pictures",
        "fetched",
        "streams",
        "players",
        "facades",
        "viewers",
        "embeds",
        "nesting",
        "state",
        "repairs",
        "serialise",
    ),
    # Acting on the page before it is written, for behaviours.py.
    "behaviours": (
        "boxes",
        "reveal",
        "emptied",
        "feeds",
        "virtual_lists",
        "virtual_columns",
        "scripted_boxes",
        "wake",
        "walk",
        "scripted_scroll",
        "scroll",
        "consent_words",
        "consent",
        "overlays",
        "clicks",
        "timers",
        "prepare",
        "routes",
    ),
}
# Recording what its controls do, for controls.py. These come last, and run again for each page of a single-page app.
_RECORDER = (
    *("model", "controls", "changes", "repeats", "press", "recording"),
    *("links", "disclosures", "widgets", "narrow", "interact"),
)
# Older sites have globals of their own by these names, so our scripts keep hold of the browser's.
_BUILT_INS = """
    AbortController Array Blob Boolean CSS CSSAnimation CSSStyleRule CSSStyleSheet CSSTransition Element Event Function
    HTMLElement JSON Map Math MutationObserver Node NodeFilter Number Object PointerEvent Promise Proxy Range Reflect
    RegExp SVGElement Set String Text URL Uint8Array WeakMap WeakRef WeakSet XMLSerializer getComputedStyle matchMedia
"""


@cache
def init_script() -> str:
    """All of `_INIT_SCRIPTS` and `_RECORDER` as one script, each in a block of its own."""
    blocks = "".join(_blocks(folder, names) for folder, names in _INIT_SCRIPTS.items())
    recorder = f"const recorder = () => {{{_blocks('interact', _RECORDER)}}}; recorder(); kage.onNewPage(recorder);"
    start = f'"use strict"; const kage = {{}}, {{{",".join(_BUILT_INS.split())}}} = window;'
    return f"(() => {{ {start} if ({KAGE}) return;\n{blocks}{recorder} }})()"


def _blocks(folder: str, names: tuple[str, ...]) -> str:
    return "".join(f"{{{_source(folder, name)}}}\n" for name in names)


@cache
def standalone_script(name: str) -> str:
    """A script that is not part of the init script, and is evaluated only where it is needed."""
    return _source("standalone", name)


def _source(folder: str, name: str) -> str:
    return (files(__package__) / "js" / folder / f"{name}.js").read_text("utf-8")


async def call(frame: Frame, function: str, *arguments: object) -> Any:
    """Call `kage.<function>` in a frame. Returns None where our scripts did not run, as on an error page."""
    return await frame.evaluate(f"a => {KAGE}?.{function}(...a)", list(arguments))


def reason_from_page(text: object) -> str:
    """The reason for a warning from our scripts. `kage.reportChange` prefixes those about a deliberate change."""
    what = str(text).removeprefix("altered: ")
    return what if what == text else reasons.altered(what)
