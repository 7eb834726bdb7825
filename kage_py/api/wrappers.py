"""What the public functions share: running the asynchronous engine to its end, and the `config` argument."""

import inspect
from collections.abc import Callable, Coroutine, Iterable
from functools import wraps
from typing import Any, TypeVar, cast

from kage_py.options import DECLARATIONS
from kage_py.options.config import URLS, Slot, key_of, read_config
from kage_py.options.output import overruled

T = TypeVar("T")


def run_sync(work: Coroutine[object, None, T]) -> T:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor, wait

    # A loop of our own on another thread works the same where one is running already, as in a notebook.
    with ThreadPoolExecutor(1) as thread:
        runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        task = runner.get_loop().create_task(work)
        thread.submit(runner.run, asyncio.wait([task]))
        finished = thread.submit(runner.close)
        try:
            while wait([finished], 0.5).not_done:  # on Windows only a timed wait can be interrupted
                pass
        except BaseException:
            task.get_loop().call_soon_threadsafe(task.cancel)
            raise
    return task.result()


F = TypeVar("F", bound=Callable[..., Any])
_OF_THE_TERMINAL = ("quiet", "format", "report")  # a file that serves the command serves the function too


def configurable(command: str, declared: Iterable[str] = DECLARATIONS) -> Callable[[F], F]:
    """`config=FILE` fills the arguments that the call leaves out. `declared` are those that `**options` takes."""

    def decorate(function: F) -> F:
        def arguments(positional: tuple[object, ...], named: dict[str, Any]) -> dict[str, Any]:
            if (file := named.pop("config", None)) is None:
                return named
            parameters = inspect.signature(function).parameters
            slots = {name: Slot.declared(name) for name in declared} | _own_slots(parameters.values())
            unused = {name: Slot(name) for name in _OF_THE_TERMINAL if name not in slots}
            left_out = {*unused, *list(parameters)[: len(positional)]}
            found = read_config(file, command, slots | unused)
            given = {name: value for name, value in named.items() if value is not None}
            return {name: value for name, value in found.items() if name not in left_out | overruled(given)} | given

        def call(*positional: object, **named: object) -> object:
            return function(*positional, **arguments(positional, named))

        async def call_async(*positional: object, **named: object) -> object:
            return await function(*positional, **arguments(positional, named))

        return cast(F, wraps(function)(call_async if inspect.iscoroutinefunction(function) else call))

    return decorate


def _own_slots(parameters: Iterable[inspect.Parameter]) -> dict[str, Slot]:
    return {
        key_of(each.name): Slot(
            each.name, "PathLike" in str(each.annotation), is_list=key_of(each.name) == URLS or each.default == ()
        )
        for each in parameters
        if each.kind is not each.VAR_KEYWORD and each.name != "progress"
    }
