"""The file that --report names, and the format that --format or its extension chooses."""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Generic, TypeVar

from kage_py.errors import StoreError
from kage_py.options.declare import choice, local_path, parse_flag
from kage_py.options.output import check_report

T = TypeVar("T")
_BY_SUFFIX = {".md": "markdown", ".json": "json", ".html": "html", ".htm": "html", ".xml": "junit"}


class ReportFile(Generic[T]):
    def __init__(
        self, formats: Mapping[str, Callable[[T], Iterable[str]]], form: str | None, file: str | PathLike[str] | None
    ) -> None:
        """Checks the file now, so that a long run does not end with nowhere to write."""
        self._path = None if file is None or file == "-" else local_path(file).absolute()
        self._text = formats["text"]
        chosen = form and parse_flag("format", choice(*formats), form)
        self._render = formats.get(chosen or _BY_SUFFIX.get(Path(file or "").suffix.lower(), ""), self._text)
        if self._path:
            check_report(self._path)

    def save(self, result: T) -> None:
        """Write the file, if there is one."""
        if not self._path:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(f"{line}\n" for line in self._render(result))
        except OSError as error:
            raise StoreError(f"cannot write {self._path}: {error.strerror}") from error
