"""`kage check`."""

import logging

import click

from kage_py.api.check import CHECK_OPTIONS, prepare
from kage_py.cli.flags import flags
from kage_py.cli.reports import Delivery, report_flags
from kage_py.cli.signals import INTERRUPTED, run_until_signal
from kage_py.cli.terminal import progress_display
from kage_py.errors import BrowserError, SeedError
from kage_py.tools.check.results import Finding, LinkReport, Subject


@click.command(
    short_help="List a site's broken links, assets and anchors.",
    params=[*report_flags("text", "json", "junit"), *flags(CHECK_OPTIONS)],
)
@click.argument("urls", metavar="[URL]...", nargs=-1)
@click.option("--external", is_flag=True, help="Also ask other sites whether the links to them work.")
@click.option(
    "--ignore", multiple=True, metavar="PATTERN", help="Do not report this URL or path; * is any text. Repeatable."
)
@click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
def check(
    urls: tuple[str, ...],
    form: str | None,
    report: str | None,
    external: bool,
    ignore: tuple[str, ...],
    quiet: bool,
    **options: object,
) -> int:
    """List a site's broken links, assets and #anchors, with the pages that hold them.

    It crawls as `clone` does, and saves no mirror.

    \b
    Exit codes:
      0    nothing is broken
      1    no page could be read
      2    bad usage
      3    nothing found broken, but part of the site did not answer
      4    something is broken
      130  interrupted
    """
    from kage_py.tools.check.formats import FORMATS

    logging.getLogger("kage_py").setLevel(logging.WARNING if quiet else logging.INFO)
    delivery = Delivery(FORMATS, form, report)
    try:
        with progress_display(quiet, "read") as progress:
            result = run_until_signal(prepare(urls, external, ignore, progress, options))
    except (SeedError, BrowserError) as error:
        # Or a CI would show the last run's report, or none.
        delivery.save(LinkReport(failed=(Finding(Subject.LINK, "the site", str(error)),)))
        raise
    if not result:
        return INTERRUPTED
    delivery.deliver(result)
    return result.exit_code
