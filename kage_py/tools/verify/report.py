"""What `verify` finds, and its HTML report. All that comes from a site or a manifest is escaped there."""

from bisect import insort
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from kage_py import urls
from kage_py.tools.escapes import as_html, html_head
from kage_py.tools.visual.report import Comparison, Thumbnails, changed_words, figures, scores, tiles, word_list

MOST_EXAMPLES = 20  # of one fault in one file
_MOST_CARDS = 40
_MOST_PASSING_CARDS = 6
_ENDINGS = {0: ("passed", "passes"), 3: ("uncompared", "is not proven"), 4: ("short", "falls short")}  # by exit code
_CAPTIONS = ("Live", "Copy with differences tinted")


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


def _rank(item: tuple[Check, Sequence[Thumbnails]]) -> tuple[int, float, int, str]:
    check, comparison = item[0], item[0].comparison
    match = comparison.match if comparison else 0 if check.faults else 1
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


def _header(result: Verification) -> str:
    kind, verdict = _ENDINGS[result.exit_code]
    name = as_html(result.mirror.name)
    return (
        f"{html_head(f'kage verify: {name}')}\n"
        f'<header><p>kage verify</p><h1>{name} <span class="{kind}">{verdict}</span></h1></header>\n'
    )


def _worst_list(result: Verification) -> str:
    """What does not pass, with the reasons. Each links to its card, since the cards are in the same order."""
    items = "".join(
        f'<li><a class="{check.verdict.name.lower()}" href="#file-{number}">{as_html(check.file)}</a>'
        + "".join(f"<p>{as_html(reason)}</p>" for reason in check.reasons)
        for number, check in enumerate(result.worst, 1)
    )
    unlisted = result.short + result.uncompared - len(result.worst)
    more = f'<p><a href="#rest">And {unlisted:,} more</a></p>' if unlisted else ""
    return f"<nav><h2>What does not pass, worst first</h2><ol>{items}</ol>{more}</nav>\n" if items else ""


def _totals(result: Verification) -> str:
    totals = [("files checked", result.files, ""), ("pages", result.pages, "")]
    totals += [] if result.offline else [("compared with the live site", result.compared, "")]
    totals += [("fall short", result.short, "short" if result.short else "")]
    totals += [("not compared", result.uncompared, "uncompared")] if result.uncompared else []
    method = "Hashes, links and outside requests" + (
        " only: the live site was not asked." if result.offline else ", then words and pixels against the live site."
    )
    return f"<header><p>{method}</p>{tiles(totals)}</header>\n"


def _card(number: int, check: Check, thumbnails: Sequence[Thumbnails]) -> str:
    comparison = check.comparison
    faults = "".join(
        f"<dt>{fault}</dt><dd>{'<br>'.join(map(as_html, examples))}</dd>" for fault, examples in check.faults.items()
    )
    notes = "".join(f'<p class="note">{as_html(note)}</p>' for note in (check.obstacle, *check.notes) if note)
    changes = word_list(comparison, "Missing from the copy", "Only in the copy")
    return (
        f'<article id="file-{number}">'
        f'<div class="title">{_badge(check)}<h2>{as_html(check.file)}</h2>{scores(comparison)}</div>'
        f"<p>{_link(check)}</p>{faults and f'<dl>{faults}</dl>'}{notes}{changes}"
        f"{''.join(figures(each, _CAPTIONS) for each in thumbnails)}</article>\n"
    )


def _row(check: Check) -> str:
    comparison = check.comparison
    matches = comparison.percentages if comparison else ("", "")
    changes = comparison.changes[:2] if comparison else ()
    findings = [*map(as_html, check.reasons), *map(changed_words, changes), *map(as_html, check.notes)]
    return (
        f"<tr><td>{_badge(check)}<td>{as_html(check.file)}<td>{'<td>'.join(matches)}<td>{'<br>'.join(findings)}</tr>\n"
    )


def _badge(check: Check) -> str:
    return f'<span class="badge {check.verdict.name.lower()}">{check.verdict}</span>'


def _link(check: Check) -> str:
    """Only to a page that was compared. Any other may be a link that acts, with its token."""
    url = check.url
    return (
        f'<a href="{as_html(url)}" rel="noreferrer">{as_html(url)}</a>' if check.comparison and urls.is_web(url) else ""
    )
