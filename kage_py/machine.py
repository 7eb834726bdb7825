"""What differs between machines: cores, memory and open files, the scheduling policy, and the shell."""

import gc
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

_TABS_PER_CORE = 2  # one computes while the other waits
_BYTES_PER_TAB = 400_000_000
_MOST_TABS = 16
_OBJECTS_PER_COLLECTION = 20_000
_OPEN_FILES = 10_240  # the most that macOS grants
_IS_WINDOWS = sys.platform == "win32"
# For `creationflags`. It keeps Ctrl-C from a child on Windows, which ignores `process_group` and `start_new_session`.
NEW_PROCESS_GROUP: int = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)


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


def open_files() -> int:
    """How many files and sockets this process may have open."""
    if sys.platform == "win32":
        return 512  # all that select() takes there
    import resource

    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return _OPEN_FILES if soft == resource.RLIM_INFINITY else soft


def collect_garbage_rarely() -> None:
    """By default Python looks for cycles after every 700 new objects, which the links of one page can exceed."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)


def raise_open_file_limit() -> None:
    """macOS starts a process with 256, which the browser inherits."""
    if sys.platform != "win32" and open_files() < _OPEN_FILES:
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def posix_shell() -> str | None:
    """Git for Windows has one, but puts only its git on the PATH."""
    git = shutil.which("git")
    return shutil.which("sh") or (git and shutil.which("sh", path=Path(git).parent.with_name("bin")))


def command_line(words: Iterable[str]) -> str:
    """Quoted for the user to paste. cmd.exe knows only double quotes."""
    if not _IS_WINDOWS:
        return shlex.join(words)
    return " ".join(word if re.fullmatch(r"[\w./:\\=+-]+", word) else _double_quoted(word) for word in words)


def _double_quoted(word: str) -> str:
    """Backslashes before a quote are doubled, or they would escape it."""
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'


owns_process = ContextVar("owns_process", default=False)
"""True when kage runs as a command. As a library it must not change how its caller's thread is scheduled."""


@contextmanager
def hiding_module(name: str) -> Iterator[None]:
    """Meanwhile its import fails. Only for the command, since a program that calls kage may want that module."""
    with ExitStack() as stack:
        if owns_process.get() and name not in sys.modules:
            sys.modules[name] = None  # type: ignore[assignment]
            stack.callback(sys.modules.pop, name)
        yield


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
