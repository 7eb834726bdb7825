"""What a run reports: report.json, and the conditions of --fail-on and --expect-text that it did not meet.

The report is sorted, has no dates or secrets, and is written a line at a time.
"""

import json
import shutil
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from kage_py import urls
from kage_py.errors import KageError, UsageError
from kage_py.options import Options
from kage_py.options.output import check_report
from kage_py.policy.link_status import LinkStatus, error_of, judge
from kage_py.policy.scope import Scope
from kage_py.quantities import count
from kage_py.records import Changes, Result, State
from kage_py.rewrite.html import Document
from kage_py.rewrite.text import shown_text
from kage_py.store.outcomes import ManifestComparison, Outcomes
from kage_py.store.store import Store

FORMAT = 1
_CHANGES = ("added", "changed", "removed")
_INTERRUPTED = 130


class Reporter:
    """Writes report.json into the state, and a copy to the file that --report names."""

    def __init__(self, seeds: list[str], copy: Path | None) -> None:
        self._seeds = list(map(urls.without_secrets, seeds))
        self._copy = copy
        self._is_done = False

    def check_destination(self, mirror: Path) -> None:
        """Call before the crawl, so that a typing mistake does not waste it."""
        if self._copy:
            check_report(self._copy)
            if self._copy.resolve().is_relative_to(mirror.resolve()):
                raise UsageError(f"--report: {self._copy} is inside the mirror")

    def withdraw(self, store: Store) -> None:
        """Delete the last run's report, which would pass for this run's if this one is killed."""
        for file in filter(None, (store.report, self._copy)):
            if file.is_file() and not file.is_symlink():  # unlike /dev/stdout
                with suppress(OSError):
                    file.unlink()

    def result(
        self, store: Store, result: Result, comparison: ManifestComparison | None, error: KageError | None
    ) -> None:
        self._write(store, _lines(self._head(result, error), _lists(store, comparison)))

    def failure(self, store: Store | None, error: KageError | None, has_crawled: bool = False) -> None:
        """Report a run that ended by this error, or else by an interruption. Pass `store` only while it is locked."""
        if not self._is_done and not isinstance(error, UsageError):
            with suppress(KageError, OSError):  # the first error is the one to tell
                self._write(store, _lines(self._head(None, error), _lists(store if has_crawled else None, None)))

    def _head(self, result: Result | None, error: KageError | None) -> dict[str, object]:
        code = error.exit_code if error else result.exit_code if result else _INTERRUPTED
        refusal = result.refusal if result else ""
        ending = "interrupted" if code == _INTERRUPTED else "refused" if refusal else "finished"
        counts = {name: getattr(result, name, 0) for name in ("pages", "files", "assets", "kept", "remaining")}
        return {
            "format": FORMAT,
            "seeds": self._seeds,
            "outcome": "failed" if error else ending,
            "exit_code": code,
            "error": urls.scrubbed(str(error or refusal)) or None,
            "unpruned": (result and result.unpruned) or None,
            "unmet": result.unmet if result else [],
            "counts": counts | asdict(result.changes if result else Changes()),
            "dry_run": bool(result and result.dry_run),
            "skipped": list(map(asdict, result.skips if result else ())),
            "survey": list(map(asdict, result.survey if result else ())),
            "live_links": list(map(asdict, result.live_links if result else ())),
        }

    def _write(self, store: Store | None, lines: Iterable[str]) -> None:
        if store:
            with (partial := store.spool / "report").open("wb") as stream:
                stream.writelines(map(str.encode, lines))
            partial.replace(store.report)
        if self._copy and not (store and self._copy.resolve() == store.report.resolve()):
            self._copy.parent.mkdir(parents=True, exist_ok=True)
            with self._copy.open("wb") as copy:  # it may be a pipe
                if store:
                    with store.report.open("rb") as report:
                        shutil.copyfileobj(report, copy)
                else:
                    copy.writelines(map(str.encode, lines))
        self._is_done = True


def _lists(store: Store | None, comparison: ManifestComparison | None) -> dict[str, Iterable[object]]:
    lists: dict[str, Iterable[object]] = {change: comparison.urls(change) if comparison else () for change in _CHANGES}
    lists["warnings"] = map(asdict, store.problems(State.UNAVAILABLE)) if store else ()
    lists["altered"] = map(asdict, store.alterations()) if store else ()
    lists["urls"] = (each._asdict() for each in Outcomes(store).all()) if store else ()
    return lists


def _lines(head: Mapping[str, object], lists: Mapping[str, Iterable[object]]) -> Iterator[str]:
    """The JSON is ASCII, so that a site's text cannot control a terminal that shows it."""
    yield "{" + ",".join(f"\n{json.dumps(name)}: {json.dumps(value)}" for name, value in head.items())
    for name, items in lists.items():
        yield f',\n"{name}": ['
        for number, item in enumerate(items):
            yield ("," if number else "") + "\n  " + json.dumps(item)
        yield "]"
    yield "\n}\n"


def unmet(store: Store, options: Options, result: Result) -> Iterator[str]:
    """A message for each condition of --fail-on that applies."""
    if "broken-links" in options.fail_on and (broken := _count_broken(store, options)):
        yield f"--fail-on broken-links: {count(broken, 'broken link')}"
    if "changes" in options.fail_on and result.changes:
        yield f"--fail-on changes: {count(result.changes.mirror_files, 'file')} changed"
    if "warnings" in options.fail_on and result.warnings:
        yield f"--fail-on warnings: {count(len(result.warnings), 'warning')}"


def _count_broken(store: Store, options: Options) -> int:
    """Count broken links as `kage check` does."""
    origins = (*store.state.seeds, *store.state.twins)
    is_ours, outcomes = Scope(map(urls.host, origins), options).is_first_party, Outcomes(store)
    return outcomes.missing_scripts() + sum(
        judge(error_of(*ending), is_own=is_ours(url), external=False).status is LinkStatus.BROKEN
        for url, referrer, *ending in outcomes.troubles()
        if not urls.is_web(referrer) or is_ours(referrer) or is_ours(url)
    )


def absent_texts(store: Store, texts: Sequence[str]) -> list[str]:
    """A message for each text that no page of this crawl shows. Earlier copies say nothing about the site today."""
    pages = store.resources.fresh_pages()
    while texts and (key := next(pages, None)):
        page = store.resources.get(key, is_asset=False)
        for document in store.resources.with_frames(page) if page else ():
            shown = _squeezed(shown_text(Document(document.body.read().decode(errors="replace"), "")))
            texts = [text for text in texts if _squeezed(text) not in shown]
    return [f"--expect-text: no page shows {text!r}" for text in texts]


def _squeezed(text: str) -> str:
    """Make any white space, and the border between two table cells, a single space."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\xad", "").replace(" | ", " ").split())
