"""Progress for people: live on a terminal, plain lines anywhere else."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click

from kage_py.records import Progress, State
from kage_py.tools.escapes import printable as printable


def say(text: object, *, err: bool = False, colour: str | None = None) -> None:
    stream = sys.stderr if err else sys.stdout
    encoding = stream.encoding or "utf-8"
    try:
        click.secho(printable(text).encode(encoding, "backslashreplace").decode(encoding), err=err, fg=colour)
    except BrokenPipeError:  # the reader has gone, as `head` does, and the work goes on
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


class Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"kage: {record.getMessage()}", err=True)


def _line(progress: Progress, verb: str) -> str:
    state = verb if progress.state is State.SAVED else progress.state
    return f"{state:<8} {progress.url}" + (f" ({progress.reason})" if progress.reason else "")


def _is_news(progress: Progress) -> bool:
    """Until something is saved, a problem may become the run's one line of error."""
    return progress.state is State.SAVED or (progress.saved > 0 and progress.state is not State.ALIAS)


def _plain(verb: str, progress: Progress) -> None:
    if _is_news(progress):
        say(f"[{progress.saved} {verb}, {progress.waiting} queued] {_line(progress, verb)}", err=True)


@contextmanager
def progress_display(quiet: bool, verb: str = "saved") -> Iterator[Callable[[Progress], None] | None]:
    if quiet or not sys.stderr.isatty() or os.environ.get("CI") or os.environ.get("TERM") == "dumb":
        yield None if quiet else partial(_plain, verb)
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

        def show(progress: Progress) -> None:
            if progress.state is State.FAILED and _is_news(progress):
                display.console.print(
                    printable(_line(progress, verb)), markup=False, highlight=False, emoji=False, style="red"
                )
            total = progress.saved + progress.waiting + 1
            display.update(
                task,
                description=printable(progress.url),
                completed=progress.saved,
                total=total,
                waiting=progress.waiting,
            )

        yield show
