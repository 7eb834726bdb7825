"""The cores and memory of this machine, container limits included, and the scheduling policy that kage runs under."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

_TABS_PER_CORE = 2  # one computes while the other waits
_BYTES_PER_TAB = 400_000_000
_MOST_TABS = 16


def _cgroup(name: str) -> list[int]:
    """The numbers in a cgroup limit; none where there is no limit."""
    with suppress(OSError, ValueError):
        return [int(word) for word in Path("/sys/fs/cgroup", name).read_text().split()]
    return []


def cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = _cgroup("cpu.max")
    return min(count, math.ceil(quota[0] / quota[1])) if quota else count


def memory() -> float:
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf
    return min([installed, *_cgroup("memory.max")])


def default_tabs(cores: int, memory: float) -> int:
    return max(1, int(min(_TABS_PER_CORE * cores, memory / _BYTES_PER_TAB, _MOST_TABS)))


owns_process = ContextVar("owns_process", default=False)
"""True when kage runs as a command. As a library it must not change how its caller's thread is scheduled."""


@contextmanager
def batch_scheduling() -> Iterator[None]:
    """Linux's batch policy for this thread and all that it starts, unless the user has chosen another policy.

    The browser's processes, the driver and kage wake each other thousands of times a second. Under this policy a woken
    thread waits its turn and then finds several messages, which saves over a tenth of their CPU time.
    """
    with ExitStack() as stack:
        with suppress(OSError):  # some sandboxes forbid it
            if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                stack.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        yield
