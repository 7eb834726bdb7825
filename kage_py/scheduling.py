"""Linux's batch policy, under which a woken thread waits its turn and then finds several messages.

The browser's processes, the driver and kage wake each other thousands of times a second, so this saves over a tenth of
their CPU time. Their share of the CPU stays the same.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar

owns_process = ContextVar("owns_process", default=False)
"""True in the command. As a library, kage leaves its caller's thread as it is."""


@contextmanager
def batch() -> Iterator[None]:
    """For this thread and all that it starts meanwhile, unless the user has chosen another policy."""
    with ExitStack() as stack:
        with suppress(OSError):  # some sandboxes forbid it
            if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                stack.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        yield
