"""Where the mirror goes, how its files are named and linked, what becomes of an earlier one, and what a run reports."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from kage_py.errors import UsageError
from kage_py.machine import posix_shell
from kage_py.options.declare import choice, flag, local_path, one_line, option, pick

_CONDITIONS = ("broken-links", "changes", "warnings")
_CONTRADICTIONS = (
    ("prune", "keep_old"),
    ("force", "keep_old"),
    ("force", "retry_failed"),
    ("refresh", "retry_failed"),
    ("force", "trust_cache"),
    ("again", "get_files"),
    ("dry_run", "get_files"),
    ("dry_run", "retry_failed"),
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


def _shell_command(value: object) -> str:
    if not posix_shell():
        raise ValueError("it needs sh, which on Windows comes with Git")
    return one_line(value)


@dataclass(frozen=True)
class OutputOptions:
    out: Path = option("Folder that holds the mirror and its state.", ".", local_path, "DIR", short="o")
    in_place: bool = option("Make --out itself the mirror, beside any files of yours, with the state in its .kage.")
    get_files: bool = option("Only download the given URLs into --out, and keep no state.")
    dry_run: bool = option("Read up to 100 pages, or --max-pages, and say what a clone would meet. Write no mirror.")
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
        "Run this shell command for each file that is written, with its path as $0.", None, _shell_command, "COMMAND"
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


FIELD = re.compile(r"%(?:(?P<short>s?)(?P<letter>[hpnNtMQqkr%])|\[(?P<parameter>[^\]]+)\])")
_NAME = "%n%q.%t"
_WORDS = {"hosts": "0", "paths": "100", "flat": "1003"}
# HTTrack's -N numbers: the units choose the folders of pages and of other files, and the hundreds choose the root.
_FOLDERS = {1: ("", "images/"), 2: ("html/", "images/"), 3: ("", ""), 4: ("", "%t/"), 5: ("html/", "%t/")}
_ROOTS = {0: "web/", 100: "%h/", 1000: ""}
_PRESETS = {
    **{
        str(hundreds + number): (root + pages + _NAME, root + others + _NAME)
        for hundreds, root in _ROOTS.items()
        for number, (pages, others) in _FOLDERS.items()
    },
    **{str(hundreds + 99): (f"{root}%sM.%t",) * 2 for hundreds, root in _ROOTS.items()},
    "0": (f"%h%p/{_NAME}",) * 2,
    "100": (f"%p/{_NAME}",) * 2,
}


def structure(value: object) -> str:
    """Check the value of --structure: a word, one of HTTrack's numbers, or a template."""
    text = one_line(str(value))
    if _WORDS.get(text.lower(), text) in _PRESETS:
        return text.lower()
    if "%" not in text:
        numbers = ", ".join(sorted(_PRESETS, key=int))
        raise ValueError(f"{text!r} is not {', '.join(_WORDS)}, a template with % fields, or one of {numbers}")
    if unknown := re.search("%.?", FIELD.sub("", text)):
        raise ValueError(f"{unknown[0]!r} is no field; there are %h %p %n %N %t %M %Q %q %k %r and %[parameter]")
    return text


def templates(chosen: str) -> tuple[str, ...]:
    """The template for pages, and the one for all other files."""
    return _PRESETS.get(_WORDS.get(chosen, chosen), (chosen, chosen))


def is_lower_case(chosen: str) -> bool:
    """As in HTTrack, the presets that drop the site's folders also put names in lower case."""
    return chosen.isdecimal() and chosen not in ("0", "100")


def _footer(value: object) -> str:
    if "<script" in str(value).lower():
        raise ValueError("a mirror holds none of the site's scripts")
    return "" if value == "" else one_line(value)


@dataclass(frozen=True)
class LayoutOptions:
    search: bool = option("Add a search page and a list of all pages, which work offline.")
    structure: str | None = option(
        "Name files by hosts, paths or flat, by a number of HTTrack's, or by a template such as %h%p/%n%q.%t.",
        None,
        structure,
        "LAYOUT",
    )
    names: str = pick("Shorten names to capitals, for DOS or a CD.", "long", "dos", "iso9660")
    links: str = pick(
        "Links lead to the copy, to the live URL, to its path, or stay as written.",
        *("relative", "absolute", "rooted", "original"),
    )
    link_queries: bool = option("Keep the query of a link after the name of its file.")
    replace_external: bool = option("Lead links to what was not copied to a notice, in place of the live site.")
    error_pages: bool = option("Lead links that met an HTTP error to a page that names it.")
    footer: str | None = option(
        "End each page with this text or HTML. Up to three %s stand for its host, path and date.", None, _footer, "TEXT"
    )
    no_index: bool = option("Write no index.html that leads to the seeds.")
    only_files: bool = option("Read the pages for their links, and write only linked files and assets.")
    keep_deleted: bool = option("Do not bring back the files that you have deleted from the mirror.")
