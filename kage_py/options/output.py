"""Where the mirror goes, what becomes of an earlier one, and what a run reports."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from kage_py.errors import UsageError
from kage_py.options.declare import choice, flag, local_path, one_line, option

_CONDITIONS = ("broken-links", "changes", "warnings")
_CONTRADICTIONS = (
    ("prune", "keep_old"),
    ("force", "keep_old"),
    ("force", "retry_failed"),
    ("refresh", "retry_failed"),
    ("force", "trust_cache"),
    ("again", "get_files"),
)


def contradicted_by(given: Mapping[str, object]) -> set[str]:
    """The switches that contradict a given one. A config file must not turn these on, because flags win."""
    return {other for pair in _CONTRADICTIONS for one, other in (pair, pair[::-1]) if given.get(one)}


def check_report(file: Path) -> None:
    """Raise UsageError if the report could not be written to `file`."""
    if str(file) == "-":
        raise UsageError("--report: give a file, as the summary takes standard output")
    path = file.absolute()
    nearest = next(each for each in (path, *path.parents) if os.path.exists(each))  # noqa: PTH110
    try:
        if nearest != path:
            TemporaryFile(dir=nearest).close()  # os.access would tell root that it can write anywhere
        elif path.is_dir() or not os.access(path, os.W_OK):
            raise PermissionError
    except OSError:
        raise UsageError(f"--report: cannot write {path}") from None


def _expected_text(value: object) -> str:
    value = str(value) if type(value) in (int, float) else value
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{value!r} is not text to look for")
    return " ".join(value.lstrip("\ufeff").split())


@dataclass(frozen=True)
class OutputOptions:
    out: Path = option("Folder that holds the mirror and its state.", ".", local_path, "DIR", short="o")
    in_place: bool = option("Make --out itself the mirror, beside any files of yours, with the state in its .kage.")
    get_files: bool = option("Only download the given URLs into --out, and keep no state.")
    again: bool = option("Take the URLs and options from the last run of the mirror at --out.")
    force: bool = option("Start clean: forget earlier crawls and remove the files they wrote.", short="f")
    refresh: bool = option("Start an update even if the last run was interrupted.")
    retry_failed: bool = option("Do only what failed in the last run.")
    prune: bool = option("Accept an update that loses over half of the mirror, or brings worse copies.")
    keep_old: bool = option("Never remove a page that the site has dropped.")
    trust_cache: bool = option("Use the answers of earlier runs without asking the server again.")
    no_state: bool = option("Delete the state once the run has ended.")
    test_links: bool = option("Ask whether the links that leave the scope work, and warn if not.")
    each_file: str | None = option(
        "Run this shell command for each file that is written, with its path as $0.", None, one_line, "COMMAND"
    )
    report: Path | None = option("Also write report.json here.", None, local_path, "FILE")
    fail_on: tuple[str, ...] = option(
        "Exit with 4 if the run finds any.", (), choice(*_CONDITIONS), "|".join(_CONDITIONS)
    )
    expect_text: tuple[str, ...] = option("Exit with 4 unless some page shows this.", (), _expected_text, "TEXT")

    def __post_init__(self) -> None:
        for one, other in _CONTRADICTIONS:
            if getattr(self, one) and getattr(self, other):
                raise UsageError(f"{flag(one)} and {flag(other)} contradict each other")
