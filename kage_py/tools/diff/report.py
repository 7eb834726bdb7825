"""A diff as text, Markdown and JSON. Each form yields lines, with the site's text escaped."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from kage_py.tools.diff.groups import EXAMPLES, Group, finding, sections, summary
from kage_py.tools.diff.html_report import as_html_page
from kage_py.tools.diff.results import Diff
from kage_py.tools.diff.wording import marked_lines
from kage_py.tools.escapes import as_code_block, as_code_span, printable

_LONGEST_MARKDOWN = 60_000  # GitHub takes a comment of up to 65,536 characters
_MARKDOWN_LINES, _MARKDOWN_WIDTH = 40, 500  # for one group, so that it leaves room for the others


def _unified_lines(group: Group) -> Iterator[str]:
    for label, change in group.details():
        if label:
            yield f"@@ {label}"
        for sign, runs in marked_lines(change) if change else ():
            yield f"{sign} {''.join(text for text, _ in runs)}"


def _findings(group: Group) -> Iterator[tuple[str, str]]:
    return ((page.path, finding(view)) for page in group.pages[:EXAMPLES] for view in page.views)


def as_text(diff: Diff) -> Iterator[str]:
    for title, groups, total, left_out in sections(diff):
        yield f"{title} ({total:,})"
        for group in groups:
            if group.pages:
                yield printable(f"  {'  '.join(group.name)}".rstrip())
            yield from (printable(f"    {line}") for line in _unified_lines(group))
            yield from (printable(f"    {path} {found}") for path, found in _findings(group))
        if left_out:
            yield f"  and {left_out:,} more, of styles and markup only"
        yield ""
    yield summary(diff)


def as_markdown(diff: Diff) -> Iterator[str]:
    room = _LONGEST_MARKDOWN
    for part in _markdown_parts(diff):
        if (room := room - len(part) - 1) < 0:
            yield "\nThe rest is left out. The other formats have more."
            return
        yield part


def _markdown_parts(diff: Diff) -> Iterator[str]:
    yield f"**{summary(diff)}**"
    for title, groups, total, left_out in sections(diff):
        yield f"\n### {title} ({total:,})\n"
        for group in groups:
            name = " ".join(as_code_span(each[:_MARKDOWN_WIDTH]) for each in group.name if each)
            yield f"{name}\n\n{_markdown_changes(group)}\n" if group.changes else f"- {name}"
            if findings := [f"- {as_code_span(path[:_MARKDOWN_WIDTH])} {found}\n" for path, found in _findings(group)]:
                yield "".join(findings)
        if left_out:
            yield f"And {left_out:,} more, of styles and markup only."


def _markdown_changes(group: Group) -> str:
    lines = [line[:_MARKDOWN_WIDTH] + "…" * (len(line) > _MARKDOWN_WIDTH) for line in _unified_lines(group)]
    if len(lines) > _MARKDOWN_LINES:
        lines[_MARKDOWN_LINES:] = [f"… and {len(lines) - _MARKDOWN_LINES:,} more lines"]
    return as_code_block(lines, "diff")


def as_json(diff: Diff) -> Iterator[str]:
    fields = asdict(diff, dict_factory=lambda items: {name: value for name, value in items if name != "thumbnails"})
    yield json.dumps({"format": 1, **fields}, indent=2, default=str)


FORMATS = {"text": as_text, "markdown": as_markdown, "json": as_json, "html": as_html_page}
