"""Writes the tables of docs/httrack.md from kage_py/cli/httrack.toml."""

import shlex
from itertools import groupby
from pathlib import Path

from kage_py.cli.httrack import DEFAULTS, OPTIONS, HttrackOption

PAGE = Path(__file__).parent.parent / "docs/httrack.md"
MARK = "<!-- From here on, made by `make docs` from kage_py/cli/httrack.toml. -->"
COMMANDS = {"--check": "kage check", "--filter-test": "kage filter-test", "--version": "kage --version"}


def flags(row: HttrackOption) -> str:
    argument = row.usage.partition(" ")[2] or "N"
    words = [word.format(argument, "N2", less="N-1", out="DIR") for word in shlex.split(row.gives)]
    if words[0] in COMMANDS:
        words = [COMMANDS[words[0]], *(word.replace("--test-links", "--external") for word in words[1:])]
    return " ".join(f"'{word}'" if not word or ": " in word else word for word in words if word != "--no-check")


def line(row: HttrackOption) -> str:
    spellings = ", ".join(f"`{each}`" for each in (row.usage.replace("N,N", "N,N2"), *row.spellings[1:]))
    if row.gives:
        return f"| {spellings} | `{flags(row)}` | {row.about} |"
    reason = row.note or row.refuse
    return f"| {spellings} | {'no effect' if row.note else 'refused'} | {reason} |"


def page() -> str:
    lines = [PAGE.read_text("utf-8").partition(MARK)[0] + MARK, "", "## Defaults", ""]
    lines += ["With a URL, every translation starts from these flags:", "", "```", DEFAULTS, "```"]
    for section, rows in groupby(OPTIONS, lambda row: row.section):
        lines += ["", f"## {section}", "", "| HTTrack | kage | |", "|---|---|---|", *map(line, rows)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
