"""The terminal: safe printing, the progress display, log messages and Ctrl-C."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import click

from kage_py.cli.survey import survey_lines
from kage_py.errors import UsageError
from kage_py.options.declare import local_path
from kage_py.records import Progress, State
from kage_py.tools.escapes import printable

INTERRUPTED = 130  # the exit code after Ctrl-C
_GROUPS_WHILE_RUNNING = 3
T = TypeVar("T")


def say(text: object, *, err: bool = False, colour: str | None = None) -> None:
    """Print one line, with whatever a terminal would interpret escaped."""
    stream = sys.stderr if err else sys.stdout
    encoding = stream.encoding or "utf-8"
    try:
        click.secho(printable(text).encode(encoding, "backslashreplace").decode(encoding), err=err, fg=colour)
    except BrokenPipeError:  # the reader has gone, as `head` does, and the work goes on
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


class StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"kage: {record.getMessage()}", err=True)


def _progress_line(progress: Progress, verb: str) -> str:
    state = verb if progress.state is State.SAVED else progress.state
    return f"{state:<8} {progress.url}" + (f" ({progress.reason})" if progress.reason else "")


def _should_show(progress: Progress) -> bool:
    """Problems are hidden until a page is saved, because the run may yet end with the same problem as its error."""
    return progress.state is State.SAVED or (progress.saved > 0 and progress.state is not State.ALIAS)


def _queue_lines(progress: Progress) -> list[str]:
    lines = list(survey_lines(progress.queue[:_GROUPS_WHILE_RUNNING]))
    return [f"{progress.waiting:,} URLs are queued, most of them at", *lines] if lines else []


def _print_progress(verb: str, progress: Progress) -> None:
    if _should_show(progress):
        say(f"[{progress.saved} {verb}, {progress.waiting} queued] {_progress_line(progress, verb)}", err=True)
    for line in _queue_lines(progress):
        say(line, err=True)


@contextmanager
def progress_display(quiet: bool, verb: str = "saved") -> Iterator[Callable[[Progress], None] | None]:
    """Gives the progress callback: a live bar on a terminal, plain lines elsewhere, or None if `quiet`."""
    if quiet or not sys.stderr.isatty() or os.environ.get("CI") or os.environ.get("TERM") == "dumb":
        yield None if quiet else partial(_print_progress, verb)
        return
    from rich import progress as bars
    from rich.console import Console
    from rich.table import Column

    latest = Column(ratio=1, no_wrap=True, overflow="ellipsis")
    columns = (
        bars.SpinnerColumn(),
        bars.BarColumn(bar_width=20),
        bars.TextColumn("{task.completed} " + verb + ", {task.fields[waiting]} queued"),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}", markup=False, style="dim", table_column=latest),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, expand=True) as display:
        task = display.add_task("", total=None, waiting=0)
        print_above = partial(display.console.print, markup=False, highlight=False, emoji=False)

        def show(progress: Progress) -> None:
            if progress.state is State.FAILED and _should_show(progress):
                print_above(printable(_progress_line(progress, verb)), style="red")
            for line in _queue_lines(progress):
                print_above(printable(line), soft_wrap=True)  # a line break would spoil an option that is copied
            total = progress.saved + progress.waiting + 1
            display.update(
                task,
                description=printable(progress.url),
                completed=progress.saved,
                total=total,
                waiting=progress.waiting,
            )

        yield show


class _LogFileFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"{self.formatTime(record)} {printable(record.getMessage())}"


@contextmanager
def logging_to(file: str | None, quiet: bool, verbose: bool) -> Iterator[None]:
    """Apply --quiet, --verbose and --log."""
    log = logging.getLogger("kage_py")
    on_screen = logging.DEBUG if verbose else logging.WARNING if quiet else logging.INFO
    log.setLevel(logging.DEBUG if file else on_screen)
    for handler in log.handlers:
        handler.setLevel(on_screen)
    with ExitStack() as stack:
        if file:
            log.addHandler(handler := stack.enter_context(closing(_log_file_handler(file))))
            stack.callback(log.removeHandler, handler)
        yield


def _log_file_handler(file: str) -> logging.Handler:
    try:
        (path := local_path(file)).parent.mkdir(parents=True, exist_ok=True)
        handler = logging.FileHandler(path, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"--log: cannot write {file}: {error.strerror}") from None
    handler.setFormatter(_LogFileFormatter())
    return handler


def run_until_signal(work: Coroutine[object, None, T], stopping: str = "Stopping") -> T | None:
    """Run `work`. A first Ctrl-C or SIGTERM cancels it, and None is returned. A second exits at once."""
    import asyncio

    async def main() -> T | None:
        task = asyncio.ensure_future(work)

        def stop() -> None:
            if task.cancelling():
                os._exit(INTERRUPTED)  # the store survives any kill, and the browser exits with this process
            say(stopping, err=True)
            task.cancel()

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: task.get_loop().call_soon_threadsafe(stop))
        await asyncio.wait([task])
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        return None if task.cancelled() else task.result()

    return asyncio.run(main())
