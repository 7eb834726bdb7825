"""What a command prints when it is done: the summary of a run, or a report in the format that was asked for."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import TypeVar

import click

from kage_py.cli.survey import survey_lines
from kage_py.cli.terminal import say
from kage_py.quantities import count
from kage_py.records import LiveLinks, Problem, Rebuilt, Result
from kage_py.records.results import login_advice
from kage_py.tools.report_file import ReportFile

T = TypeVar("T")
_COLOURS = {
    "    - ": "red",
    "    + ": "green",
    "    @@": "cyan",
    "Broken": "red",
    "Could ": "yellow",
    "Uncaug": "yellow",
}
_EXAMPLES = 5


def report_options(*formats: str) -> list[click.Parameter]:
    about_format = "How to write the result. Default: text, or what the extension of --report says."
    return [
        click.Option(["form", "--format"], type=click.Choice(formats, case_sensitive=False), help=about_format),
        click.Option(["--report"], metavar="FILE", help="Write the result here, and print it as text."),
    ]


class ReportOutput(ReportFile[T]):
    """Writes a result in the chosen format: to --report, with text on the screen, or else to standard output."""

    def write(self, result: T) -> None:
        self.save(result)
        if self._path or self._render is self._text:
            for line in self._text(result):
                say(line, colour=_COLOURS.get(line[:6]))
            return
        # A document is UTF-8 whatever the locale, and a reader that has gone does not change the exit code.
        with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as out:
            out.writelines(f"{line}\n".encode() for line in self._render(result))


def _by_reason(problems: Sequence[Problem], examples: int = _EXAMPLES) -> Iterator[str]:
    for reason, group in groupby(problems, lambda problem: problem.reason):
        alike = list(group)
        yield f"  {len(alike):>5}  {reason}"
        for problem in alike[:examples]:
            notes = ", ".join(filter(None, (problem.detail, problem.referrer and f"from {problem.referrer}")))
            yield f"           {problem.url[:300]}" + (f" ({notes[:400]})" if notes else "")
        if len(alike) > examples:
            yield f"           and {len(alike) - examples:,} more"


def _skipped(result: Result) -> Iterator[str]:
    for group in result.skips:
        advice = f"; to include, {'drop' if group.option.remove else 'add'} {group.option}" if group.option else ""
        yield f"  {group.count:>5}  {group.reason}{advice}"
        examples = [each.url for each in result.actions if each.reason == group.reason] or [group.example]
        yield from (f"           {url[:300]}" for url in examples)
    if result.actions:
        yield "  A request for such a link could change the site. If one only reads, give --allow-action PATTERN"


def _print_live_links(groups: Sequence[LiveLinks]) -> None:
    if groups:
        links, targets = sum(each.count for each in groups), sum(each.urls for each in groups)
        say(f"Links that still need the site's server: {links:,}, to {count(targets, 'URL')}")
    for group in groups:
        say(f"  {group.count:>5}  {group.reason}")
        for url, number in group.commonest.items():
            say(f"           {url[:300]} (on {count(number, 'page')})")


def _print_section(title: str, lines: Iterator[str], colour: str | None = None, err: bool = False) -> None:
    for number, line in enumerate(lines):
        if not number:
            say(title, colour=colour, err=err)
        say(line, err=err)


def _totals(result: Result | Rebuilt) -> str:
    pages, files, assets = count(result.pages, "page"), count(result.files, "file"), count(result.assets, "asset")
    return f"{pages}, {files} and {assets} in {result.seconds:.1f} s"


def print_summary(result: Result, quiet: bool, restarts: Sequence[str]) -> None:
    """`restarts` names the options of this run that would keep the next from continuing it."""
    if not quiet:
        _print_totals(result)
        _print_changes(result)
        for name in result.profiles:
            say(f"Used the {name} profile; --no-profile turns it off")
        _print_section("Skipped", _skipped(result))
        _print_section("Altered", _by_reason(result.altered, examples=1))
        _print_live_links(result.live_links)
        _print_section("Pages found" if result.dry_run else "Still queued", survey_lines(result.survey))
        _print_section("Warnings", _by_reason(result.warnings), "yellow")
    _print_section("Failed", _by_reason(result.failures), "red", err=quiet)
    for unmet in result.unmet:
        say(unmet, colour="red", err=quiet)
    login = login_advice(result.failures)
    if result.refusal:
        say(f"Refused the update: {result.refusal}", colour="red", err=quiet)
        advice = login or "if the site really is like this now, run again with --prune"
        say(f"The mirror is unchanged; {advice}", err=quiet)
    elif result.dry_run and not quiet:
        _print_end_of_dry_run(result, login)
    elif not quiet:
        _print_ending(result, "".join(f" without --{name}" for name in restarts), login)


def _print_totals(result: Result) -> None:
    if result.dry_run:
        say(f"Read {count(result.pages, 'page')} in {result.seconds:.1f} s, without their assets and linked files")
    else:
        verb, colour = ("Saved", "green") if result.index else ("Fetched", None)
        say(f"{verb} {_totals(result)}" + ", continuing an earlier crawl" * result.continued, colour=colour)


def _print_changes(result: Result) -> None:
    changes = result.changes
    if not result.index or (changes.added == result.pages + result.files and not changes.removed and not result.kept):
        return  # a first crawl
    pages = f"{count(changes.added, 'page')} added, {changes.changed:,} changed, {changes.removed:,} removed"
    say(f"Updated {count(changes.mirror_files, 'file')}: {pages}" if changes else "Nothing has changed")
    if result.reused:
        say(f"Did not render {count(result.reused, 'page')} again, whose source, scripts and data are as they were")
    if result.kept:
        unpruned = f"; nothing is pruned ({result.unpruned})" if result.unpruned else ""
        say(f"Kept {count(result.kept, 'page')} from earlier crawls{unpruned}")


def _print_end_of_dry_run(result: Result, login: str) -> None:
    if login:
        say(f"Some pages failed; {login}", colour="red")
    left = result.remaining - result.unfollowed
    more = f"Stopped with {count(left, 'URL')} to go; --max-pages reads further" if left else "No page is left to read"
    say(f"A dry run, so no mirror was written. {more}")


def _print_ending(result: Result, without: str, login: str) -> None:
    left = count(result.remaining - result.unfollowed, "URL")
    if result.interrupted:
        say(f"Interrupted with {left} to go; run the same command{without} to continue", colour="yellow")
        if not result.index:
            say("Nothing was written")
    elif result.remaining > result.unfollowed:
        narrow = ", or leave out what you do not need" * any(each.option for each in result.survey)
        say(f"Stopped at your limit with {left} to go; raise it and run again{without} to continue{narrow}")
    if result.failures:
        say(f"The mirror is incomplete; {login or '--retry-failed tries again'}", colour="red")
    if result.index:
        say(f"Open {result.index.as_uri()}")


def print_rebuilt(result: Rebuilt, quiet: bool) -> None:
    if not quiet:
        say(f"Rebuilt {_totals(result)}", colour="green")
        _print_section("Warnings", _by_reason(result.warnings), "yellow")
    _print_section("Failed", _by_reason(result.failures), "red", err=quiet)
    if not quiet:
        say(f"Open {result.index.as_uri()}")
