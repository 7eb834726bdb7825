"""--format and --report, for commands whose result is a document."""

import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

import click

from kage_py.cli.terminal import say
from kage_py.errors import StoreError
from kage_py.options.declare import local_path
from kage_py.options.output import check_report

T = TypeVar("T")
_BY_SUFFIX = {".md": "markdown", ".json": "json", ".html": "html", ".htm": "html", ".xml": "junit"}
_COLOURS = {"    - ": "red", "    + ": "green", "    @@": "cyan", "Broken": "red", "Could ": "yellow"}


def report_options(*formats: str) -> list[click.Parameter]:
    about_format = "How to write the result. Default: text, or what the extension of --report says."
    return [
        click.Option(["form", "--format"], type=click.Choice(formats, case_sensitive=False), help=about_format),
        click.Option(["--report"], metavar="FILE", help="Write the result here, and print it as text."),
    ]


class ReportOutput(Generic[T]):
    """Writes a result in the chosen format: to --report, with text on the screen, or else to standard output."""

    def __init__(self, formats: Mapping[str, Callable[[T], Iterable[str]]], form: str | None, file: str | None) -> None:
        """Checks the file now, so that a long run does not end with nowhere to write."""
        self._path = None if file in (None, "-") else local_path(str(file)).absolute()
        self._text = formats["text"]
        self._render = formats.get(form or _BY_SUFFIX.get(Path(file or "").suffix.lower(), ""), self._text)
        if self._path:
            check_report(self._path)

    def write(self, result: T) -> None:
        self.save(result)
        if self._path or self._render is self._text:
            for line in self._text(result):
                say(line, colour=_COLOURS.get(line[:6]))
            return
        # A document is UTF-8 whatever the locale, and a reader that has gone does not change the exit code.
        with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as out:
            out.writelines(f"{line}\n".encode() for line in self._render(result))

    def save(self, result: T) -> None:
        """Write only the file, if there is one."""
        if not self._path:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(f"{line}\n" for line in self._render(result))
        except OSError as error:
            raise StoreError(f"cannot write {self._path}: {error.strerror}") from error
