"""Refuses documents that are small enough to fetch but too costly to parse. It only counts, so no parser runs."""

import re
from itertools import accumulate

from kage_py.errors import TooLarge

MOST_TAGS = 2_000_000
DEEPEST_BLOCK = 20_000
MOST_CSS_URLS = 200_000

_SAFE_TAGS = 60_000  # the parser's time grows with the square of the depth, which cannot matter below this
_BLOCK = re.compile(r"<(/?)(?:div|section|article|aside|nav|blockquote|center|fieldset|ul|ol|dl)\b", re.IGNORECASE)


def check_html(html: str) -> None:
    _check_tags(tags := html.count("<"))
    if tags > _SAFE_TAGS:
        steps = (-1 if closing else 1 for closing in _BLOCK.findall(html))
        if max(accumulate(steps, lambda depth, step: max(depth + step, 0)), default=0) > DEEPEST_BLOCK:
            raise TooLarge("nested too deep", f"over {DEEPEST_BLOCK:,} levels")


def check_xml(data: bytes) -> None:
    _check_tags(data.count(b"<"))


def check_css(text: str) -> None:
    if text.count("url(") > MOST_CSS_URLS:
        raise TooLarge("too many URLs in a stylesheet", f"over {MOST_CSS_URLS:,}")


def _check_tags(count: int) -> None:
    if count > MOST_TAGS:
        raise TooLarge("too many tags", f"over {MOST_TAGS:,}")
