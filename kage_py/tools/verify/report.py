"""The HTML report. Only the worst files are held in memory and shown with pictures; the rest wait on disk."""

from bisect import insort
from collections.abc import Iterator
from pathlib import Path

from kage_py.tools.results import Check, Verdict, Verification
from kage_py.tools.verify import markup
from kage_py.tools.verify.pixels import Pictures

_MOST_CARDS = 40
_MOST_PASSING_CARDS = 6


def _rank(item: tuple[Check, Pictures | None]) -> tuple[int, float, int, str]:
    check, found = item[0], item[0].comparison
    match = found.word_match * found.pixel_match if found else 0 if check.faults else 1
    return list(Verdict).index(check.verdict), match, -len(check.faults), check.file


class Report:
    def __init__(self, scratch: Path) -> None:
        self._cards: list[tuple[Check, Pictures | None]] = []
        self._rows = {verdict: scratch / f"{verdict.name}.rows" for verdict in Verdict}

    @property
    def worst(self) -> list[Check]:
        return [check for check, _ in self._cards]

    def add(self, check: Check, pictures: Pictures | None) -> None:
        if check.verdict is Verdict.PASSED and not pictures:
            return self._add_row(check)
        insort(self._cards, (check, pictures), key=_rank)
        passing = sum(each.verdict is Verdict.PASSED for each in self.worst)
        if len(self._cards) > _MOST_CARDS or passing > _MOST_PASSING_CARDS:
            self._add_row(self._cards.pop()[0])
        return None

    def _add_row(self, check: Check) -> None:
        with self._rows[check.verdict].open("a", encoding="utf-8") as file:
            file.write(markup.row(check))

    def write(self, result: Verification) -> None:
        result.report.parent.mkdir(parents=True, exist_ok=True)
        with result.report.open("w", encoding="utf-8") as file:
            file.writelines(self._text(result))

    def _text(self, result: Verification) -> Iterator[str]:
        yield markup.opening(result)
        yield from (markup.card(check, pictures) for check, pictures in self._cards)
        if spools := [path for path in self._rows.values() if path.exists()]:
            yield markup.table_opening("The rest" if self._cards else "Pages")
            for path in spools:
                with path.open(encoding="utf-8") as rows:
                    yield from rows
            yield "</table>\n"
