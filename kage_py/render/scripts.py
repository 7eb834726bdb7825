"""The JavaScript that runs in every frame, and calls into it."""

from functools import cache
from importlib.resources import files
from typing import Any

from playwright.async_api import Frame

from kage_py import reasons

KAGE = "window[Symbol.for('kage')]"
# Each may use at load time only what those before it define.
_ORDER = """
    core brands repeatable roots activity fetch_options clock settle address sheets fonts pixels pictures embeds nesting
    state serialise reveal rows scroll leave looks consent_words consent overlays clicks controls model changes interact
"""
# Older sites have globals of their own by these names, so our scripts keep hold of the browser's.
_BUILT_INS = """
    Array Blob Boolean CSSAnimation CSSStyleRule CSSStyleSheet CSSTransition Element Event Function HTMLElement JSON Map
    Math MutationObserver Node NodeFilter Number Object Promise Proxy Range Reflect RegExp SVGElement Set String Text
    URL Uint8Array WeakMap WeakRef WeakSet XMLSerializer getComputedStyle matchMedia
"""


@cache
def script(name: str) -> str:
    return (files(__package__) / "js" / f"{name}.js").read_text("utf-8")


@cache
def init_script() -> str:
    folder = files(__package__) / "js"
    blocks = "\n".join(f"{{{(folder / f'{name}.js').read_text('utf-8')}}}" for name in _ORDER.split())
    start = f'"use strict"; const kage = {{}}, {{{",".join(_BUILT_INS.split())}}} = window;'
    return f"(() => {{ {start} if ({KAGE}) return;\n{blocks} }})()"


async def call(frame: Frame, function: str, *arguments: object) -> Any:
    """Call `kage.<function>` in a frame. None where our scripts did not run, as on an error page."""
    return await frame.evaluate(f"a => {KAGE}?.{function}(...a)", list(arguments))


def reason_from_page(text: object) -> str:
    """A warning of our scripts. `kage.alter` marks those that tell of a rule's work."""
    what = str(text).removeprefix("altered: ")
    return what if what == text else reasons.altered(what)
