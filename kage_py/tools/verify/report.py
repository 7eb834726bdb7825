"""What `verify` finds, and its HTML report. There, all that comes from a site or a manifest passes through `_text`."""

import math
from base64 import b64encode
from bisect import insort
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from html import escape
from pathlib import Path
from typing import NamedTuple

from kage_py import urls
from kage_py.tools.escapes import html_head

MOST_EXAMPLES = 20  # of one fault in one file
_MOST_CARDS = 40
_MOST_PASSING_CARDS = 6
_ENDINGS = {0: ("passed", "passes"), 3: ("uncompared", "is not proven"), 4: ("short", "falls short")}  # by exit code
_LEGEND = "<p><del>Missing from the copy</del> <ins>Only in the copy</ins></p>"


class Verdict(StrEnum):
    """Worst first."""

    SHORT = "falls short"
    UNCOMPARED = "not compared"
    PASSED = "passes"


class Fault(StrEnum):
    ABSENT = "not on disk"
    ALTERED = "differs from the manifest"
    MISSING_FILE = "needs a file that is missing"
    BROKEN_LINK = "links to a file that is missing"
    ESCAPE = "points outside the mirror"
    OUTSIDE_REQUEST = "asks the network"
    UNSEALED = "is not sealed"
    UNREADABLE = "cannot be opened"
    WORDS = "words differ"
    PIXELS = "looks different"
    INVISIBLE = "text is invisible"
    REMOVED = "its content was removed"
    PHONE = "breaks at phone width"


@dataclass(frozen=True, slots=True)
class WordChange:
    """One place where the copy reads differently, with the live words around it."""

    before: str
    missing: str
    added: str
    after: str


@dataclass(frozen=True, slots=True)
class Comparison:
    words: int  # on the live page
    missing_words: int
    added_words: int
    changes: tuple[WordChange, ...]  # the first few
    pixel_match: float  # 0 to 1, of the area that shows anything

    @property
    def word_match(self) -> float:
        return (self.words - self.missing_words) / total if (total := self.words + self.added_words) else 1.0


@dataclass(slots=True)
class Check:
    """All that was found about one file of the mirror."""

    file: str
    url: str
    faults: dict[Fault, list[str]] = field(default_factory=dict)  # each with its first few examples
    comparison: Comparison | None = None
    obstacle: str = ""  # why it could not be compared with the live page
    notes: list[str] = field(default_factory=list)

    def add(self, fault: Fault, details: Iterable[str]) -> None:
        for detail in details:
            examples = self.faults.setdefault(fault, [])
            if len(examples) < MOST_EXAMPLES and detail[:300] not in examples:
                examples.append(detail[:300])

    @property
    def verdict(self) -> Verdict:
        return Verdict.SHORT if self.faults else Verdict.UNCOMPARED if self.obstacle else Verdict.PASSED

    @property
    def reasons(self) -> list[str]:
        """One line for each kind of fault."""
        lines = [
            f"{fault}: {examples[0]}" + (" and more" if examples[1:] else "") for fault, examples in self.faults.items()
        ]
        return lines + ([self.obstacle] if self.obstacle else [])


@dataclass(frozen=True, slots=True)
class Verification:
    mirror: Path
    report: Path
    offline: bool
    files: int  # checked against the manifest: all that it lists
    pages: int  # among those files
    compared: int  # pages compared with the live site
    short: int  # files that fall short
    uncompared: int  # pages with no fault of their own that could not be compared
    worst: tuple[Check, ...]  # the worst checks that did not pass; `progress` is sent every one
    seconds: float

    @property
    def ok(self) -> bool:
        return not self.exit_code

    @property
    def exit_code(self) -> int:
        return 4 if self.short else 3 if self.uncompared else 0


class Thumbnails(NamedTuple):
    """The same part of both pages, as WebP."""

    live: bytes
    copy: bytes
    top: int
    width: int  # of the window


def _rank(item: tuple[Check, Sequence[Thumbnails]]) -> tuple[int, float, int, str]:
    check, comparison = item[0], item[0].comparison
    match = comparison.word_match * comparison.pixel_match if comparison else 0 if check.faults else 1
    return list(Verdict).index(check.verdict), match, -len(check.faults), check.file


class HtmlReport:
    """The worst files are held in memory and shown as cards with thumbnails. The rest wait on disk as table rows."""

    def __init__(self, scratch: Path) -> None:
        self._cards: list[tuple[Check, Sequence[Thumbnails]]] = []
        self._rows = {verdict: scratch / f"{verdict.name}.rows" for verdict in Verdict}

    @property
    def worst(self) -> list[Check]:
        return [check for check, _ in self._cards]

    def add(self, check: Check, thumbnails: Sequence[Thumbnails]) -> None:
        if check.verdict is Verdict.PASSED and not thumbnails:
            return self._add_row(check)
        insort(self._cards, (check, thumbnails), key=_rank)
        passing = sum(each.verdict is Verdict.PASSED for each in self.worst)
        if len(self._cards) > _MOST_CARDS or passing > _MOST_PASSING_CARDS:
            self._add_row(self._cards.pop()[0])
        return None

    def _add_row(self, check: Check) -> None:
        with self._rows[check.verdict].open("a", encoding="utf-8") as file:
            file.write(_row(check))

    def write(self, result: Verification) -> None:
        result.report.parent.mkdir(parents=True, exist_ok=True)
        with result.report.open("w", encoding="utf-8") as file:
            file.writelines(self._html(result))

    def _html(self, result: Verification) -> Iterator[str]:
        yield _header(result)
        yield _worst_list(result)
        yield _totals(result)
        yield from (_card(number, *card) for number, card in enumerate(self._cards, 1))
        if row_files := [path for path in self._rows.values() if path.exists()]:
            yield f'<h2 id="rest">{"The rest" if self._cards else "Pages"}</h2>'
            yield '<table class="files"><tr><th>Verdict<th>File<th>Words<th>Pixels<th>Findings</tr>\n'
            for path in row_files:
                with path.open(encoding="utf-8") as rows:
                    yield from rows
            yield "</table>\n"


def _text(text: object) -> str:
    return escape("".join(each if each.isprintable() else "\ufffd" for each in str(text)))


def _percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{math.floor(share * 1000) / 10:g}%"


def _scores(comparison: Comparison) -> tuple[str, str]:
    return _percent(comparison.word_match), _percent(comparison.pixel_match)


def _header(result: Verification) -> str:
    kind, verdict = _ENDINGS[result.exit_code]
    name = _text(result.mirror.name)
    return (
        f"{html_head(f'kage verify: {name}')}\n"
        f'<header><p>kage verify</p><h1>{name} <span class="{kind}">{verdict}</span></h1></header>\n'
    )


def _worst_list(result: Verification) -> str:
    """What does not pass, with the reasons. Each links to its card, since the cards are in the same order."""
    items = "".join(
        f'<li><a class="{check.verdict.name.lower()}" href="#file-{number}">{_text(check.file)}</a>'
        + "".join(f"<p>{_text(reason)}</p>" for reason in check.reasons)
        for number, check in enumerate(result.worst, 1)
    )
    unlisted = result.short + result.uncompared - len(result.worst)
    more = f'<p><a href="#rest">And {unlisted:,} more</a></p>' if unlisted else ""
    return f"<nav><h2>What does not pass, worst first</h2><ol>{items}</ol>{more}</nav>\n" if items else ""


def _totals(result: Verification) -> str:
    figures = [("files checked", result.files, ""), ("pages", result.pages, "")]
    figures += [] if result.offline else [("compared with the live site", result.compared, "")]
    figures += [("fall short", result.short, "short" if result.short else "")]
    figures += [("not compared", result.uncompared, "uncompared")] if result.uncompared else []
    tiles = "".join(f'<li class="{kind}"><b>{number:,}</b> {label}</li>' for label, number, kind in figures)
    method = "Hashes, links and outside requests" + (
        " only: the live site was not asked." if result.offline else ", then words and pixels against the live site."
    )
    return f"<header><p>{method}</p><ul>{tiles}</ul></header>\n"


def _card(number: int, check: Check, thumbnails: Sequence[Thumbnails]) -> str:
    comparison = check.comparison
    scores = "words <b>{}</b> pixels <b>{}</b>".format(*_scores(comparison)) if comparison else ""
    faults = "".join(
        f"<dt>{fault}</dt><dd>{'<br>'.join(map(_text, examples))}</dd>" for fault, examples in check.faults.items()
    )
    notes = "".join(f'<p class="note">{_text(note)}</p>' for note in (check.obstacle, *check.notes) if note)
    changes = "".join(map(_change, comparison.changes if comparison else ()))
    return (
        f'<article id="file-{number}">'
        f'<div class="title">{_badge(check)}<h2>{_text(check.file)}</h2><span>{scores}</span></div>'
        f"<p>{_link(check)}</p>{faults and f'<dl>{faults}</dl>'}{notes}{changes and f'{_LEGEND}<ol>{changes}</ol>'}"
        f"{''.join(map(_figures, thumbnails))}</article>\n"
    )


def _row(check: Check) -> str:
    comparison = check.comparison
    scores = _scores(comparison) if comparison else ("", "")
    changes = comparison.changes[:2] if comparison else ()
    findings = [*map(_text, check.reasons), *map(_words, changes), *map(_text, check.notes)]
    return f"<tr><td>{_badge(check)}<td>{_text(check.file)}<td>{'<td>'.join(scores)}<td>{'<br>'.join(findings)}</tr>\n"


def _badge(check: Check) -> str:
    return f'<span class="badge {check.verdict.name.lower()}">{check.verdict}</span>'


def _link(check: Check) -> str:
    """Only to a page that was compared. Any other may be a link that acts, with its token."""
    url = check.url
    return f'<a href="{_text(url)}" rel="noreferrer">{_text(url)}</a>' if check.comparison and urls.is_web(url) else ""


def _words(change: WordChange) -> str:
    parts = (("del", change.missing), ("ins", change.added))
    return " ".join(f"<{tag}>{_text(words)}</{tag}>" for tag, words in parts if words)


def _change(change: WordChange) -> str:
    return f'<li dir="auto">{_text(change.before)} {_words(change)} {_text(change.after)}</li>'


def _figures(thumbnails: Thumbnails) -> str:
    where = f", {thumbnails.width:,} px wide" + (f", from {thumbnails.top:,} px down" if thumbnails.top else "")
    figures = "".join(
        f"<figure><figcaption>{title}{where}</figcaption>"
        f'<img alt="{title}" src="data:image/webp;base64,{b64encode(data).decode()}"></figure>'
        for title, data in (("Live", thumbnails.live), ("Copy with differences tinted", thumbnails.copy))
    )
    return f'<div class="pictures" style="max-width:{2 * thumbnails.width}px">{figures}</div>'
