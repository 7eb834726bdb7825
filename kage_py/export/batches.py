"""Shares work on a long list between processes."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from itertools import islice
from typing import TypeVar

from kage_py.offload import Offload

T = TypeVar("T")
Item = TypeVar("Item")

_SMALLEST = 4


def in_batches(offload: Offload, work: Callable[[list[Item]], T], items: Iterator[Item], size: int = 48) -> Iterator[T]:
    """The results in order, with only a few batches under way at a time."""
    under_way: deque[Future[T]] = deque()
    try:
        for batch in _tapering(items, size, 2 * offload.size):
            under_way.append(offload.submit(work, batch))
            if len(under_way) > 4 * offload.size:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()
    except (Exception, GeneratorExit):
        wait([each for each in under_way if not each.cancel()])  # or they would write on while the caller cleans up
        raise


def _tapering(items: Iterator[Item], size: int, shares: int) -> Iterator[list[Item]]:
    """Batches shrink towards the end, so that no process is left alone with a long one."""
    ahead = list(islice(items, size * shares))
    while ahead:
        count = max(len(ahead) // shares, min(size, _SMALLEST))
        yield ahead[:count]
        ahead = [*ahead[count:], *islice(items, count)]
