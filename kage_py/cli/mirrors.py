"""The commands that start from a mirror on disk: rebuild, pack, verify, diff, explain, serve and open."""

import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kage_py import api
from kage_py.cli.options import declared_options, set_by_user
from kage_py.cli.reports import ReportOutput, print_rebuilt, report_options
from kage_py.cli.terminal import say
from kage_py.export import EXTENSIONS
from kage_py.quantities import count, format_size
from kage_py.records import Explanation, UrlRecord
from kage_py.tools.diff.report import FORMATS
from kage_py.tools.diff.results import Difference
from kage_py.tools.verify.report import Check, Verdict, Verification

if TYPE_CHECKING:
    from http.server import HTTPServer

_EXAMPLES = 10
_COLOURS = {Verdict.SHORT: "red", Verdict.UNCOMPARED: "yellow", Verdict.PASSED: "green"}
_OUTCOME_WORDS = {
    "queued": "not visited: a limit or an interruption ended the crawl first",
    "kept": "kept from an earlier crawl",
    "incomplete": "saved, but incomplete",
}


@click.command(params=declared_options(api.LAYOUT_OPTIONS))
@click.argument("mirror", type=click.Path(path_type=Path))
@click.option("--quiet", "-q", is_flag=True, help="Print only failures and errors.")
def rebuild(mirror: Path, quiet: bool, **layout: object) -> int:
    """Write a mirror again from its state, offline.

    MIRROR is the mirror, or the folder that holds it. Options that you leave out stay as they were, and a
    switch is turned off as in --no-search.
    """
    result = api.rebuild(mirror, **set_by_user(layout))
    print_rebuilt(result, quiet)
    return result.exit_code


@click.command()
@click.argument("mirror")
@click.option("--format", metavar="|".join(EXTENSIONS), help="Default: as the extension of -o says, or zim.")
@click.option("--output", "-o", metavar="FILE", help="Where to write it. Default: beside the mirror, under its name.")
@click.option("--title", metavar="TEXT", help="For zim, wacz, warc, markdown. Default: the first page's.")
@click.option("--description", metavar="TEXT", help="For zim, wacz, warc, markdown. Default: the first page's.")
@click.option("--language", metavar="CODE", help="For zim, as en or eng. Default: that of the first page.")
@click.option("--date", metavar="YYYY-MM-DD", help="For zim. Default: the day of the capture.")
@click.option("--icon", metavar="FILE", help="For zim. Default: the site's own.")
@click.option(
    "--include-private", is_flag=True, help="Allow wacz and warc of a logged-in crawl, which can hold tokens."
)
@click.option("--quiet", "-q", is_flag=True, help="Print only warnings and errors.")
def pack(quiet: bool, **arguments: Any) -> None:
    """Pack a mirror into one file. MIRROR is the mirror, or the folder that holds it.

    \b
    zim       for Kiwix and `kage open`, with a full-text index
    wacz      for ReplayWeb.page and pywb: the site as it was sent, scripts and all
    warc      the same exchanges, without an index
    zip       the folder
    html      one file that opens in any browser, with nothing installed
    jsonl     one line a page: URL, title and main content as Markdown
    markdown  a folder with a Markdown file for each page, and an llms.txt
    """
    for number in (signal.SIGINT, signal.SIGTERM):  # so that the unfinished file is removed
        signal.signal(number, signal.default_int_handler)
    with _spinner(quiet):
        result = api.pack(**arguments)
    if not quiet:
        say(f"Packed {count(result.pages, 'page')} into {result.file} ({format_size(result.size)})")


def _spinner(quiet: bool) -> AbstractContextManager[object]:
    if quiet or not sys.stderr.isatty():
        return nullcontext()
    from rich.console import Console

    return Console(stderr=True).status("Packing")


@click.command(params=declared_options(api.VERIFY_OPTIONS))
@click.argument("mirror", type=click.Path(path_type=Path))
@click.option("--sample", type=int, metavar="N", help="Compare only this many pages with the live site.")
@click.option("--offline", is_flag=True, help="Check only the copy: hashes, links and outside requests.")
@click.option("--report", metavar="FILE", help="Where to write the report. Default: MIRROR-verify.html")
@click.option("--quiet", "-q", is_flag=True, help="Print only what does not pass.")
def verify(offline: bool, quiet: bool, **arguments: Any) -> int:
    """Check a mirror against its manifest and the live site, and write an HTML report.

    MIRROR is the mirror, or the folder that holds it. It is never changed. Live pages are rendered under the options
    that the mirror was made with, apart from its filters, and --settle is at least 1s unless you give it.

    \b
    Exit codes:
      0    all that was checked passes
      1    the manifest cannot be read, or no browser starts
      2    bad usage
      3    no fault found, but a live page could not be compared
      4    a page or file falls short
    """
    progress = None if quiet or offline else _show_progress
    result = api.verify(offline=offline, progress=progress, **arguments)
    _print_verification(result, quiet)
    return result.exit_code


def _show_progress(check: Check) -> None:
    say(f"{check.verdict:<12} {check.file}", err=True)


def _print_verification(result: Verification, quiet: bool) -> None:
    for check in result.worst[:_EXAMPLES]:
        say(f"{check.file}: {check.verdict}", colour=_COLOURS[check.verdict], err=quiet)
        for reason in check.reasons:
            say(f"  {reason}", err=quiet)
        for change in check.comparison.changes[:2] if check.comparison else ():
            say(f'  live "{change.missing[:80]}", copy "{change.added[:80]}"', err=quiet)
    if (unlisted := result.short + result.uncompared - _EXAMPLES) > 0:
        say(f"And {unlisted:,} more, in the report", err=quiet)
    if not quiet:
        compared = "" if result.offline else f" and compared {result.compared:,} of {count(result.pages, 'page')}"
        say(f"Checked {count(result.files, 'file')}{compared} in {result.seconds:.1f} s")
    if result.short:
        say(f"The mirror falls short in {count(result.short, 'file')}", colour="red", err=quiet)
    if result.uncompared:
        say(f"{count(result.uncompared, 'page')} could not be compared", colour="yellow", err=quiet)
    if result.ok and not quiet:
        say("All that was checked passes", colour="green")
    if not (result.ok and quiet):
        say(f"Report: {result.report.as_uri()}", err=quiet)


@click.command(
    short_help="Show what changed between two mirrors.",
    params=[*report_options(*FORMATS), *declared_options(api.DIFF_OPTIONS)],
)
@click.argument("old", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path))
@click.option("--visual", is_flag=True, help="Open both in a browser, and report only pages that look different.")
@click.option(
    "--width",
    multiple=True,
    type=click.UNPROCESSED,
    metavar="PIXELS",
    help="A window width for --visual. Repeatable. Default: 1280 and 390",
)
@click.option("--ignore", multiple=True, metavar="SELECTOR", help="Do not compare what matches this. Repeatable.")
@click.option("--text-only", is_flag=True, help="Pass over pages that read the same but have other markup or assets.")
@click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
def diff(form: str | None, report: str | None, quiet: bool, **arguments: Any) -> int:
    """Compare two mirrors: their pages, text, links, head tags, pictures and style rules.

    OLD and NEW are mirrors, or folders that hold one each. They need no state, and may be of different hosts.

    \b
    Exit codes:
      0    no change; with --visual, none that shows
      1    a mirror cannot be read, or no browser starts
      2    bad usage
      3    no visible change found, but a page could not be shown
      4    something changed
    """
    output = ReportOutput(FORMATS, form, report)
    result = api.diff(progress=None if quiet else _show_rendered, **arguments)
    output.write(result)
    return result.exit_code


def _show_rendered(page: Difference) -> None:
    say(f"{'differs' if page.views else 'failed' if page.obstacle else 'the same':<9} {page.path}", err=True)


@click.command()
@click.argument("mirror", type=click.Path(path_type=Path))
@click.argument("url")
def explain(mirror: Path, url: str) -> int:
    """Say why a URL was saved or skipped, and who links to it.

    MIRROR is the mirror, or the folder that holds it. URL may also be a path on the site, or a file of the mirror.
    Exits with 1 if the crawl never heard of it.
    """
    found = api.explain(mirror, url)
    say(found.url)
    for label, value in _explanation_rows(found):
        say(f"  {label:<12}{value}")
    return 0 if found.records or found.linked_from else 1


def _explanation_rows(found: Explanation) -> Iterator[tuple[str, object]]:
    for record in found.records:
        outcome = _OUTCOME_WORDS.get(record.outcome, record.outcome)
        yield "Outcome", f"{outcome} (as an asset)" if record.kind == "asset" else outcome
        details = {"Rule": record.rule, "Reason": record.reason, "Detail": record.detail, "Status": record.status}
        details |= {"Leads to": record.target, "File": record.file, "Found": _how_found(record, found.is_seed)}
        yield from ((label, value) for label, value in details.items() if value)
    if not found.records:
        yield "Outcome", "the last crawl never heard of it: no seed, sitemap or page of that crawl leads there"
    for number, url in enumerate(found.linked_from):
        yield "" if number else "Linked from", url


def _how_found(record: UrlRecord, is_seed: bool) -> str | None:
    if record.referrer:
        return f"in {record.referrer}" + (f", at depth {record.depth}" if record.depth else "")
    return "as a seed" if is_seed else "as a starting point" if record.depth == 0 else None


_address_option = click.option(
    "--addr", "-a", default="127.0.0.1:8800", metavar="HOST:PORT", help="Where to listen. Default: 127.0.0.1:8800"
)


def _serve_until_interrupted(server: "HTTPServer", source: Path) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts a background job with it ignored
    with server, suppress(KeyboardInterrupt):
        host, port = str(server.server_address[0]), server.server_address[1]
        say(f"Serving {source} at http://{f'[{host}]' if ':' in host else host}:{port}/ (Ctrl-C stops)")
        server.serve_forever()


@click.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(path_type=Path))
@_address_option
def serve(folder: Path, addr: str) -> None:
    """Preview a mirror in your browser. DIR is the mirror, or the folder that holds it."""
    from kage_py.mirror.manifest import find_mirror
    from kage_py.tools.serve import preview_server

    mirror = find_mirror(folder)
    _serve_until_interrupted(preview_server(mirror, addr), mirror)


@click.command("open")
@click.argument("file", metavar="FILE.zim", type=click.Path(path_type=Path))
@_address_option
def open_zim(file: Path, addr: str) -> None:
    """Serve a ZIM file, to read it in your browser."""
    from kage_py.tools.serve import zim_server

    _serve_until_interrupted(zim_server(file.expanduser(), addr), file)
