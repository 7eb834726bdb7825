"""Parallel work: a pool of processes for parsing, and helpers that run coroutines side by side."""

import asyncio
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import asynccontextmanager, suppress
from heapq import heappop, heappush
from itertools import count, islice
from typing import Any, TypeVar, TypeVarTuple

from kage_py.errors import WorkerLost
from kage_py.machine import NEW_PROCESS_GROUP, cores

T = TypeVar("T")
Item = TypeVar("Item")
Arguments = TypeVarTuple("Arguments")

_LOCAL_CALLS = 24  # the first calls run in threads, since a small site is done before a process could start
_MOST_PROCESSES = 4
_SMALLEST_BATCH = 4
# Skips kage_py/__init__.py, whose imports would double the time that a worker takes to start.
_START = """import sys; sys.path[:] = sys.argv[1:]; from importlib.util import find_spec, module_from_spec
sys.modules["kage_py"] = module_from_spec(find_spec("kage_py")); from kage_py.worker import work; work()"""


class ProcessPool:
    """Runs pure functions in other processes, so that parsing neither stalls the event loop nor shares its core.

    multiprocessing imports the user's script again in each worker, and its workers outlive a parent that is killed.
    loky avoids the import, but its workers outlive a SIGKILL too, and take several times as long to start.
    """

    def __init__(self) -> None:
        self.size = min(cores(), _MOST_PROCESSES)
        self._threads = ThreadPoolExecutor(self.size)
        self._idle: list[subprocess.Popen[bytes]] = []
        self._started: list[subprocess.Popen[bytes]] = []
        self._calls = count(1)
        self._is_closed = False

    def submit(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> Future[T]:
        """The function must be importable; it, its arguments and its result are pickled."""
        if self.size == 1 or (not self._started and next(self._calls) <= _LOCAL_CALLS):
            return self._threads.submit(function, *arguments)
        return self._threads.submit(self._call, function, arguments)

    def expect(self, calls: int) -> None:
        """Start the processes early if `calls` pages, at about two calls each, will need them."""
        if 2 * calls > _LOCAL_CALLS and self.size > 1 and not self._started:
            self._idle += [self._start() for _ in range(self.size)]

    async def run(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        return await asyncio.wrap_future(self.submit(function, *arguments))

    def close(self) -> None:
        self._is_closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self._started:
            process.kill()  # first, or a thread that waits on a stuck one would never end
        self._threads.shutdown()
        for process in self._started:
            process.kill()  # a thread may have started one meanwhile
            with suppress(BrokenPipeError):
                process.communicate()

    def _call(self, function: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
        """If the worker dies, the call gets one more try in a new one."""
        try:
            return self._call_in(self._take(), function, arguments)
        except WorkerLost:
            if self._is_closed:
                raise
        return self._call_in(self._start(), function, arguments)

    def _call_in(
        self, process: subprocess.Popen[bytes], function: Callable[..., Any], arguments: tuple[object, ...]
    ) -> Any:
        assert process.stdin and process.stdout
        try:
            pickle.dump((function, arguments), process.stdin)
            process.stdin.flush()
            error, result = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            process.kill()
            raise WorkerLost("a worker process died, perhaps for lack of memory", f"status {process.wait()}") from None
        self._idle.append(process)
        if error:
            raise error
        return result

    def _take(self) -> subprocess.Popen[bytes]:
        with suppress(IndexError):
            return self._idle.pop()
        return self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        # A process group of its own keeps Ctrl-C from it. Not a new session, in which Linux would ignore its niceness.
        command = [sys.executable, "-c", _START, *sys.path]
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0, creationflags=NEW_PROCESS_GROUP
        )
        self._started.append(process)
        return process


def in_batches(
    pool: ProcessPool, work: Callable[[list[Item]], T], items: Iterator[Item], size: int = 48
) -> Iterator[T]:
    """Run `work` on batches of `items` in the pool, a few at a time, and yield the results in order."""
    under_way: deque[Future[T]] = deque()
    try:
        for batch in _tapering(items, size, 2 * pool.size):
            under_way.append(pool.submit(work, batch))
            if len(under_way) > 4 * pool.size:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()
    except (Exception, GeneratorExit):
        wait([each for each in under_way if not each.cancel()])  # or they would still write as the caller cleans up
        raise


def _tapering(items: Iterator[Item], size: int, shares: int) -> Iterator[list[Item]]:
    """Batches shrink towards the end, so that no process is left alone with a long one."""
    ahead = list(islice(items, size * shares))
    while ahead:
        count = max(len(ahead) // shares, min(size, _SMALLEST_BATCH))
        yield ahead[:count]
        ahead = [*ahead[count:], *islice(items, count)]


async def for_each(work: Callable[[Item], Awaitable[None]], items: Iterable[Item], at_once: int) -> None:
    """Run `work` on `at_once` items at a time. The first error cancels the rest, and is raised without a group."""
    waiting = iter(items)

    async def worker() -> None:
        for item in waiting:
            await work(item)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(at_once):
                group.create_task(worker())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


async def in_parallel(work: Callable[[Item], Awaitable[T]], items: Iterable[Item], at_once: int) -> list[T]:
    """Like `for_each`, but returns the results, in the order of `items`."""
    results: dict[int, T] = {}

    async def keep(numbered: tuple[int, Item]) -> None:
        results[numbered[0]] = await work(numbered[1])

    await for_each(keep, enumerate(items), at_once)
    return [results[number] for number in sorted(results)]


async def race(*work: Awaitable[object]) -> None:
    """Return when the first of `work` ends, whether or not it failed. The rest is cancelled."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await cancel_all(tasks)


async def cancel_all(tasks: Collection[asyncio.Future[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


class BackgroundTasks(set[asyncio.Task[None]]):
    """Tasks that nobody awaits. The event loop holds them only weakly, so they are kept here until they end."""

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self.add(task := asyncio.create_task(work))
        task.add_done_callback(self.discard)
        return task


class RankedSemaphore:
    """A semaphore whose waiters go in the order of their rank, lowest first."""

    def __init__(self, slots: int) -> None:
        self._free = slots
        self._arrivals = count()
        self._waiting: list[tuple[float, int, asyncio.Future[None]]] = []

    @asynccontextmanager
    async def slot(self, rank: float) -> AsyncIterator[None]:
        ticket = asyncio.get_running_loop().create_future()
        heappush(self._waiting, (rank, next(self._arrivals), ticket))
        self._admit()
        try:
            await ticket
            yield
        finally:
            if not ticket.cancelled():
                self._free += 1
                self._admit()

    def _admit(self) -> None:
        while self._free and self._waiting:
            if not (ticket := heappop(self._waiting)[2]).cancelled():
                self._free -= 1
                ticket.set_result(None)
