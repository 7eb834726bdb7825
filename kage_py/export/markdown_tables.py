"""An HTML table as a Markdown table, in time that grows in step with its cells."""

import re
from collections.abc import Callable, Iterator

from selectolax.lexbor import LexborNode

_LINE_BREAK = re.compile(r"\s*\n\s*")
_WIDEST_SPAN = 100
CellWriter = Callable[[LexborNode], str]


def holds_data(table: LexborNode) -> bool:
    """False for a table that lays out a page or a code sample. Its cells are better read one after the other."""
    if table.attrs.sget("role") in ("presentation", "none") or len(table.css("table")) > 1:
        return False
    if table.css_first("th"):
        return True
    return bool(table.css_first("td + td") and table.css_first("tr + tr")) and not table.css_first(":is(pre,h1,h2,h3)")


def as_markdown(table: LexborNode, write: CellWriter) -> str:
    """The first row is the head, as Markdown needs one."""
    if not (rows := [row for row in _grid(table, write) if row]):
        return ""
    width = max(map(len, rows))
    lines = (rows[0] + [""] * (width - len(rows[0])), ["---"] * width, *rows[1:])
    caption = f"{write(element).strip()}\n\n" if (element := table.css_first("caption")) else ""
    return caption + "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _grid(table: LexborNode, write: CellWriter) -> Iterator[list[str]]:
    """Markdown has no spans. The places that a cell covers stay empty, so that the others keep their columns."""
    free_from: dict[int, int] = {}  # the row from which a column is no longer covered
    for number, row in enumerate(table.css("tr")):
        cells: list[str] = []
        for cell in row.iter():
            if cell.tag not in ("td", "th"):
                continue
            while free_from.get(len(cells), 0) > number:
                cells.append("")
            attributes = cell.attributes
            columns = min(_span(attributes.get("colspan")), _WIDEST_SPAN)
            if "rowspan" in attributes:
                covered = range(len(cells), len(cells) + columns)
                free_from |= dict.fromkeys(covered, number + _span(attributes["rowspan"]))
            cells += [_LINE_BREAK.sub("<br>", write(cell).strip()).replace("|", r"\|"), *[""] * (columns - 1)]
        yield cells


def _span(value: str | None) -> int:
    return max(int(value), 1) if value and re.fullmatch("[0-9]{1,5}", value) else 1
