"""A survey of the queue as lines of text, for the progress display and the summary."""

from collections.abc import Iterator, Sequence

from kage_py.records import UrlGroup

_WIDEST = 44  # a longer pattern does not move the options of the other lines


def survey_lines(groups: Sequence[UrlGroup]) -> Iterator[str]:
    """An option ends its line, so that it is easy to copy."""
    patterns = [each.path + (f"?{each.parameter}=*" if each.parameter else "") for each in groups]
    width = min(max(map(len, patterns), default=0), _WIDEST)
    for group, pattern in zip(groups, patterns, strict=True):
        advice = f"to leave out, add {group.option}" if group.option else ""
        yield f"  {group.count:>5}  {pattern:<{width}}  {advice}".rstrip()
