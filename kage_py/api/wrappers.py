"""What the public functions share: running the asynchronous engine to its end, and the `config` argument."""

import inspect
from collections.abc import Callable, Coroutine, Iterable
from functools import wraps
from typing import Any, TypeVar, cast

from kage_py.options import DECLARATIONS
from kage_py.options.config import URLS, ConfigField, config_key, read_config
from kage_py.options.output import contradicted_by

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
_TERMINAL_ONLY = ("quiet", "format", "report")  # accepted and ignored, so that one file serves command and function


def run_sync(work: Coroutine[object, None, T]) -> T:
    """Run `work` to its end. Ctrl-C cancels it, and waits for it to clean up."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor, wait

    # The loop runs on its own thread, so this also works where one is running already, as in a notebook.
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


def configurable(command: str, declared: Iterable[str] = DECLARATIONS) -> Callable[[F], F]:
    """`config=FILE` fills the arguments that the call leaves out. `declared` are those that `**options` takes."""

    def decorate(function: F) -> F:
        def with_config(positional: tuple[object, ...], named: dict[str, Any]) -> dict[str, Any]:
            if (file := named.pop("config", None)) is None:
                return named
            parameters = inspect.signature(function).parameters
            fields = {name: ConfigField.declared(name) for name in declared} | _named_parameters(parameters.values())
            unused = {name: ConfigField(name) for name in _TERMINAL_ONLY if name not in fields}
            left_out = {*unused, *list(parameters)[: len(positional)]}
            found = read_config(file, command, fields | unused)
            given = {name: value for name, value in named.items() if value is not None}
            return {
                name: value for name, value in found.items() if name not in left_out | contradicted_by(given)
            } | given

        def call(*positional: object, **named: object) -> object:
            return function(*positional, **with_config(positional, named))

        async def call_async(*positional: object, **named: object) -> object:
            return await function(*positional, **with_config(positional, named))

        return cast(F, wraps(function)(call_async if inspect.iscoroutinefunction(function) else call))

    return decorate


def _named_parameters(parameters: Iterable[inspect.Parameter]) -> dict[str, ConfigField]:
    return {
        config_key(each.name): ConfigField(
            each.name, "PathLike" in str(each.annotation), is_list=config_key(each.name) == URLS or each.default == ()
        )
        for each in parameters
        if each.kind is not each.VAR_KEYWORD and each.name != "progress"
    }
