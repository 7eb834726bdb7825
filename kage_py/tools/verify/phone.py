"""The second look at a page, in a window as narrow as a phone.

A copy holds the wide page's markup, while the live page's scripts may build other markup for a phone. So the two are
not compared word for word: the copy fails only where a reader loses something.
"""

from collections.abc import Iterator

from kage_py.options.rendering import PHONE
from kage_py.render.observation import Observation
from kage_py.tools.visual.page_diff import concealed_only_in, describe_invisible
from kage_py.tools.visual.words import PageWords, count_words

_SLACK = 20  # pixels of sideways scrolling that nobody minds
_FEW_WORDS = 5  # a title may be shortened, and a button may have another label
_MOST_ABSENT = 0.2  # of the live page's words


def needs_comparing(wide: Observation, narrow: Observation) -> bool:
    """Whether the copy loses words or overflows when narrow. If it does neither, the live site need not be asked."""
    return narrow.width > PHONE.width + _SLACK or not count_words(wide.passages) <= count_words(narrow.passages)


def phone_faults(live: Observation, copy: Observation) -> Iterator[str]:
    words, shown = PageWords(live.passages).words, count_words(copy.passages)
    lost = count_words(live.passages) - shown
    concealed = {why: each & lost for why, each in concealed_only_in(copy, live).items()}
    # The copy's own text keeps them in reading order, where the live page has the same words elsewhere too.
    out_of_sight = PageWords([text for _, text in copy.concealed]).words
    invisible = list(describe_invisible(out_of_sight, concealed))
    if (unseen := sum(number for number, _ in invisible)) > _FEW_WORDS:
        yield from (line for _, line in invisible)
    if (absent := len(words) - shown.total() - unseen) > max(_FEW_WORDS, _MOST_ABSENT * len(words)):
        yield f"{absent:,} of {len(words):,} words are missing"
    if copy.width > live.width + _SLACK:
        yield f"it is {copy.width:,} px wide, and the live page {live.width:,}"
