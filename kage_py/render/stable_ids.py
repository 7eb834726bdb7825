"""Asks a frame what it could have made ids from, and renames those ids in what was read of it."""

import asyncio
from contextlib import suppress

from playwright.async_api import Error, Frame

from kage_py.render.scripts import call
from kage_py.rewrite.generated_ids import Entropy, rename_generated_ids

_ANSWER_SECONDS = 3.0
_COUNTED_ON = 10_000  # ms; a library may start at the present time and add one for each id
_MOST_VALUES = 2**15


async def with_stable_ids(html: str, frame: Frame) -> str:
    """Call after the last thing that is read of the frame. If it does not tell, the ids stay."""
    with suppress(
        Error, TimeoutError, LookupError, TypeError, ValueError, OverflowError
    ):  # the page may answer anything
        told = await asyncio.wait_for(call(frame, "entropy"), _ANSWER_SECONDS)
        moments = range(int(told["began"]) - 1000, int(told["now"]) + _COUNTED_ON)
        numbers = [int(each[:20]) for each in told["numbers"][:_MOST_VALUES]]
        draws = list(map(bytes.fromhex, str(told["draws"])[: 3 * _MOST_VALUES].split()))
        entropy = Entropy(moments, draws, numbers)
        return await asyncio.to_thread(rename_generated_ids, html, entropy)
    return html
