"""Whether a new copy of a page shows less than an old one, which may come from the store or from the mirror."""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterable

from kage_py.records import Body
from kage_py.rewrite.html import Document
from kage_py.rewrite.outline import take_text

_WORD = re.compile(r"\w+")
_NUMBER = re.compile(r"\d+")
_DRAWN = ":is(img,video,audio,iframe,:is(path,rect,circle,line,polygon,polyline):not(defs *))"
_MADE_PICTURE = re.compile(r"(?:kage:|_made/)([\da-f]{16})")


def shows_less(
    new: Iterable[bytes], old: Iterable[bytes], edits: Callable[[], set[str]], *, any_number: bool = False
) -> bool:
    """Each is a page with its frames. `edits` gives the words that the site itself has taken out.

    With `any_number`, a number may give way to another, as on a clock.
    """
    (words, drawn), (old_words, old_drawn) = _shown(new), _shown(old)
    lost = old_words - words
    if any_number:
        patterns = {_NUMBER.sub("0", word) for word in words}
        lost = {word for word in lost if _NUMBER.sub("0", word) not in patterns}
    return bool(old_drawn - drawn) or (bool(lost) and not lost <= edits())


def edited_away(earlier: Iterable[Body], now: Body) -> set[str]:
    """The words that a source or data file had, and no longer has."""
    was = [_words_in(body) for body in earlier if body.digest != now.digest]
    return set[str]().union(*was) - _words_in(now) if was else set()


def _words_in(body: Body) -> set[str]:
    return set(_WORD.findall(html.unescape(body.read().decode(errors="replace"))))


def _shown(documents: Iterable[bytes]) -> tuple[set[str], Counter[str]]:
    """The words, and how many pictures and shapes there are. A canvas counts by what is drawn on it."""
    words, drawn = set[str](), Counter[str]()
    for data in documents:
        document = Document(data.decode(errors="replace"), "")
        drawn["pictures"] += sum(1 for _ in document.select(_DRAWN))
        drawn.update(
            name for each in document.select("canvas") for name in _MADE_PICTURE.findall(each.attrs.sget("style"))
        )
        words.update(_WORD.findall(take_text(document, "script,style,noscript,title,#kage-search")))
    return words, drawn
