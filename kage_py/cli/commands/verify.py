"""`kage verify`."""

from pathlib import Path

import click

from kage_py.api import verify as api
from kage_py.cli.flags import flags
from kage_py.cli.terminal import say
from kage_py.quantities import count
from kage_py.tools.results import Check, Verdict, Verification

_EXAMPLES = 10
_COLOURS = {Verdict.SHORT: "red", Verdict.UNCOMPARED: "yellow", Verdict.PASSED: "green"}


@click.command(params=flags(api.VERIFY_OPTIONS))
@click.argument("mirror", type=click.Path(path_type=Path))
@click.option("--sample", type=int, metavar="N", help="Compare only this many pages with the live site.")
@click.option("--offline", is_flag=True, help="Check only the copy: hashes, links and outside requests.")
@click.option("--report", metavar="FILE", help="Where to write the report. Default: MIRROR-verify.html")
@click.option("--quiet", "-q", is_flag=True, help="Print only what does not pass.")
def verify(
    mirror: Path,
    sample: int | None,
    offline: bool,
    report: str | None,
    quiet: bool,
    **options: object,
) -> int:
    """Check a mirror against its manifest and the live site, and write an HTML report.

    MIRROR is the mirror, or the folder that holds it. It is never changed. Live pages are rendered under the options
    that the mirror was made with, and --settle is at least 1s unless you give it.

    \b
    Exit codes:
      0    all that was checked passes
      1    the manifest cannot be read, or no browser starts
      2    bad usage
      3    no fault found, but a live page could not be compared
      4    a page or file falls short
    """
    progress = None if quiet or offline else _show_progress
    result = api.verify(mirror, sample=sample, offline=offline, report=report, progress=progress, **options)
    _print_summary(result, quiet)
    return result.exit_code


def _show_progress(check: Check) -> None:
    say(f"{check.verdict:<12} {check.file}", err=True)


def _print_summary(result: Verification, quiet: bool) -> None:
    if not quiet:
        compared = "" if result.offline else f" and compared {result.compared:,} of {count(result.pages, 'page')}"
        say(f"Checked {count(result.files, 'file')}{compared} in {result.seconds:.1f} s")
    for check in result.worst[:_EXAMPLES]:
        say(f"{check.file}: {check.verdict}", colour=_COLOURS[check.verdict], err=quiet)
        for reason in check.reasons:
            say(f"  {reason}", err=quiet)
        for change in check.comparison.changes[:2] if check.comparison else ():
            say(f'  live "{change.missing[:80]}", copy "{change.added[:80]}"', err=quiet)
    if result.short:
        say(f"The mirror falls short in {count(result.short, 'file')}", colour="red", err=quiet)
    if result.uncompared:
        say(f"{count(result.uncompared, 'page')} could not be compared", colour="yellow", err=quiet)
    if result.ok and not quiet:
        say("All that was checked passes", colour="green")
    if not (result.ok and quiet):
        say(f"Report: {result.report.as_uri()}", err=quiet)
