"""Escapes a site's text for terminals, CI logs, HTML and Markdown, so that it is shown and never interpreted."""

import html
import re
from pathlib import Path

from kage_py.export.markdown_syntax import fence

_JOINERS = "\u200c\u200d"  # Persian, Indic scripts and emoji are spelled with these
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_RUNNER_COMMAND = re.compile(r"(?<=##)(?=(?:vso)?\[)|(?<=^:)(?=:)")


def printable(text: object) -> str:
    """One line that neither a terminal nor the log of a CI runner takes for a command. It is legal in XML too."""
    if not (line := str(text)).isprintable():
        line = "".join(each if each.isprintable() or each in _JOINERS else ascii(each)[1:-1] for each in line)
    words = line.lstrip()
    return line.removesuffix(words) + _RUNNER_COMMAND.sub(r"\\", words)


def as_html(text: object) -> str:
    return html.escape(printable(text))


def html_head(title: str) -> str:
    """The start of an HTML report, whose policy lets nothing run or load. `title` is already escaped."""
    style = Path(__file__).with_name("report.css").read_text("utf-8")
    return (
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f'<meta name="viewport" content="width=device-width"><title>{title}</title><style>{style}</style>'
    )


def as_code_span(text: object) -> str:
    """Markdown that shows `text` as it is. Escapes would not stop GitHub from making links and mentions."""
    mark = fence(line := printable(text), 1)
    return f"{mark} {line} {mark}" if "`" in line else f"`{line}`"


def as_code_block(lines: list[str], language: str) -> str:
    mark = fence(text := "\n".join(map(printable, lines)))
    return f"{mark}{language}\n{text}\n{mark}"
