"""Which lines of two texts differ. Lines that occur once in each cut a long comparison into short ones."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher


def differences(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int, int, int]]:
    """Where each stretch that differs starts and stops in `old`, and then in `new`."""
    start = first = 0
    for stop, last in (*_anchors(old, new), (len(old), len(new))):
        before, after = old[start:stop], new[first:last]
        for tag, *span in SequenceMatcher(None, before, after).get_opcodes() if before != after else ():
            if tag != "equal":
                yield start + span[0], start + span[1], first + span[2], first + span[3]
        start, first = stop + 1, last + 1


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The places of the most such lines that keep their order: a longest increasing subsequence."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: place for place, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    ends: list[int] = []  # for each length, the earliest place in `new` at which a chain ends
    previous: dict[int, int] = {}
    partners = {places[line]: place for place, line in enumerate(old) if line in places}
    for place in partners:
        length = bisect_left(ends, place)
        previous[place] = ends[length - 1] if length else -1
        ends[length : length + 1] = [place]
    chain, place = [], ends[-1] if ends else -1
    while place >= 0:
        chain.append((partners[place], place))
        place = previous[place]
    return chain[::-1]
