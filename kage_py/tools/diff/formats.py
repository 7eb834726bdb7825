"""A diff as text, Markdown, JSON and HTML. Each yields lines, in which the site's text is only text."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from importlib.resources import files

from kage_py.tools.diff.outline import Runs, marked_lines, note, sections, summary
from kage_py.tools.diff.results import Diff, Difference
from kage_py.tools.escapes import as_code_block, as_code_span, as_html, printable

_LONGEST_MARKDOWN = 60_000  # GitHub takes a comment of up to 65,536 characters
_MARKDOWN_LINES, _MARKDOWN_WIDTH = 40, 500  # for one page, so that it leaves room for the others
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def _signed(page: Difference) -> Iterator[str]:
    for number, hunk in enumerate(page.text):
        if hunk.heading or number:
            yield f"@@ {hunk.heading[:200]}".rstrip()
        yield from (f"{sign} {''.join(text for text, _ in runs)}" for sign, runs in marked_lines(hunk))


def as_text(diff: Diff) -> Iterator[str]:
    for title, total, items in sections(diff):
        yield f"{title} ({total:,})"
        for item in items:
            yield printable(f"  {item.path}  {note(item)}".rstrip())
            yield from (printable(f"    {line}") for line in _signed(item))
        if total > len(items):
            yield f"  and {total - len(items):,} more"
        yield ""
    yield summary(diff)


def as_markdown(diff: Diff) -> Iterator[str]:
    room = _LONGEST_MARKDOWN
    for part in _markdown_parts(diff):
        if (room := room - len(part) - 1) < 0:
            yield "\nThe rest is left out. The other formats have it all."
            return
        yield part


def _markdown_parts(diff: Diff) -> Iterator[str]:
    yield f"**{summary(diff)}**"
    for title, total, items in sections(diff):
        yield f"\n### {title} ({total:,})\n"
        for item in items:
            name = " ".join(as_code_span(each[:_MARKDOWN_WIDTH]) for each in (item.path, note(item)) if each)
            yield f"{name}\n\n{_markdown_changes(item)}\n" if item.text else f"- {name}"
        if total > len(items):
            yield f"- and {total - len(items):,} more"


def _markdown_changes(page: Difference) -> str:
    lines = [line[:_MARKDOWN_WIDTH] + "…" * (len(line) > _MARKDOWN_WIDTH) for line in _signed(page)]
    if len(lines) > _MARKDOWN_LINES:
        lines[_MARKDOWN_LINES:] = [f"… and {len(lines) - _MARKDOWN_LINES:,} more lines"]
    return as_code_block(lines, "diff")


def as_json(diff: Diff) -> Iterator[str]:
    yield json.dumps({"format": 1, **asdict(diff)}, indent=2, default=str)


def as_page(diff: Diff) -> Iterator[str]:
    style = (files("kage_py.tools") / "report.css").read_text("utf-8")
    yield '<!DOCTYPE html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    yield f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    yield f"<title>kage diff: {summary(diff)}</title><style>{style}</style>"
    yield f"<header><p>kage diff</p><h1>{summary(diff)}</h1><p>From {as_html(diff.old)} to {as_html(diff.new)}</header>"
    for title, total, items in sections(diff):
        yield f'<section class="diff"><h2>{title} ({total:,})</h2><article>'
        for item in items:
            yield f'<h3 class="{item.status}">{as_html(item.path)} <span dir="auto">{as_html(note(item))}</span></h3>'
            yield from _html_changes(item)
        if total > len(items):
            yield f"<p>and {total - len(items):,} more</p>"
        yield "</article></section>"


def _html_changes(page: Difference) -> Iterator[str]:
    for hunk in page.text:
        yield f'<div class="hunk"><p dir="auto">{as_html(hunk.heading)}</p>'
        yield from (_html_line("del" if sign == "-" else "ins", runs) for sign, runs in marked_lines(hunk))
        yield "</div>"


def _html_line(tag: str, runs: Runs) -> str:
    pieces = (f"<mark>{as_html(text)}</mark>" if is_changed else as_html(text) for text, is_changed in runs if text)
    return f'<{tag} dir="auto">{"".join(pieces)}</{tag}>'


FORMATS = {"text": as_text, "markdown": as_markdown, "json": as_json, "html": as_page}
