"""A diff as one HTML file without scripts. All that comes from a site or a manifest is escaped."""

from collections.abc import Iterator
from pathlib import Path

from kage_py.quantities import count
from kage_py.tools.diff.groups import EXAMPLES, Group, finding, sections, summary
from kage_py.tools.diff.results import Aspect, Change, Diff, Difference
from kage_py.tools.diff.wording import Runs, marked_lines
from kage_py.tools.escapes import as_html, html_head
from kage_py.tools.visual.report import figure, figures, word_list

_MOST_PICTURES = 100
_LARGEST_AS_IT_IS = 300_000  # bytes of a picture that cannot be made smaller, such as an SVG drawing
_CAPTIONS = ("Old", "New")


def as_html_page(diff: Diff) -> Iterator[str]:
    yield html_head(f"kage diff: {summary(diff)}")
    yield f"<header><p>kage diff</p><h1>{summary(diff)}</h1><p>From {as_html(diff.old)} to {as_html(diff.new)}"
    if diff.widths:
        widths = " and ".join(map(str, diff.widths))
        yield f"<p>Opened {count(diff.rendered, 'page')} whose files differ, {widths} px wide."
    yield "</header>"
    allowance = iter(range(_MOST_PICTURES))
    for title, groups, total, left_out in sections(diff):
        yield f'<section class="diff"><h2>{title} ({total:,})</h2>'
        if any(group.changes for group in groups):
            for group in groups:
                yield from ("<article>", *_group(diff, group, allowance), "</article>")
        else:
            yield f"<article>{''.join(map(_heading, groups))}</article>"
        if left_out:
            yield f"<p>And {left_out:,} more, of styles and markup only.</p>"
        yield "</section>"


def _heading(group: Group) -> str:
    name, note = map(as_html, group.name)
    return f'<h3 class="{group.pages[0].status}">{name} <span dir="auto">{note}</span></h3>' if group.pages else ""


def _group(diff: Diff, group: Group, allowance: Iterator[int]) -> Iterator[str]:
    yield _heading(group)
    for label, change in group.details():
        if label:
            yield f'<p class="label" dir="auto">{as_html(label)}</p>'
        if change:
            yield _lines(change)
        if change and change.aspect is Aspect.PICTURE and next(allowance, None) is not None:
            both = "".join(map(_picture, _CAPTIONS, (diff.old, diff.new), change.files))
            yield f'<div class="pictures assets">{both}</div>'
    pictured = [page for page in group.pages if page.views and page.views[0].thumbnails]
    for page in pictured:
        yield from _views(page)
    if len(rest := [page for page in group.pages if page not in pictured]) > 1 or (rest and rest[0].views):
        items = "".join(f"<li>{as_html(page.path)} {'; '.join(map(finding, page.views))}" for page in rest)
        title = count(len(rest), "more page" if pictured else "page")
        is_open = bool(diff.widths) and len(rest) <= EXAMPLES
        yield f"<details{' open' * is_open}><summary>{title}</summary><ul>{items}</ul></details>"


def _lines(change: Change) -> str:
    lines = "".join(_line("del" if sign == "-" else "ins", runs) for sign, runs in marked_lines(change))
    is_code = change.aspect in (Aspect.STYLE, Aspect.MARKUP)
    return lines and f'<div class="hunk{" code" * is_code}">{lines}</div>'


def _line(tag: str, runs: Runs) -> str:
    pieces = (f"<mark>{as_html(text)}</mark>" if is_changed else as_html(text) for text, is_changed in runs if text)
    return f'<{tag} dir="auto">{"".join(pieces)}</{tag}>'


def _views(page: Difference) -> Iterator[str]:
    told = None
    for view in page.views:
        yield f"<h4>{as_html(page.path)} <span>{finding(view)}</span></h4>"
        words = [(each.missing, each.added) for each in view.comparison.changes]
        if words != told and not page.text:  # changed text has been shown as the cause
            yield word_list(view.comparison, "Gone", "New")
        told = words
        if view.thumbnails:
            yield figures(view.thumbnails, _CAPTIONS)


def _picture(caption: str, mirror: Path, file: str) -> str:
    from PIL import Image  # `import kage_py` loads this module

    from kage_py.mimes import type_of
    from kage_py.mirror.manifest import is_inside
    from kage_py.tools.visual.pixels import thumbnail

    if not file or not is_inside(mirror, file):
        return figure(f"{caption}: none", b"")
    path = mirror / file
    try:
        with Image.open(path, formats=("PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP", "ICO")) as picture:
            return figure(f"{caption}, {picture.width} by {picture.height} px", thumbnail(picture.convert("RGBA")))
    except (OSError, ValueError, KeyError, SyntaxError, Image.DecompressionBombError):
        if path.stat().st_size > _LARGEST_AS_IT_IS:
            return figure(f"{caption}: too large to show", b"")
        return figure(caption, path.read_bytes(), type_of(path.suffix))
