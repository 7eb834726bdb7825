"""`kage diff`."""

from pathlib import Path

import click

from kage_py.api import diff as api
from kage_py.cli.reports import Delivery, report_flags


@click.command(
    short_help="Show what changed between two mirrors.", params=report_flags("text", "markdown", "json", "html")
)
@click.argument("old", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path))
@click.option("--text-only", is_flag=True, help="Pass over pages that read the same but have other markup or assets.")
def diff(old: Path, new: Path, form: str | None, report: str | None, text_only: bool) -> int:
    """Compare two mirrors: pages and files added, removed and changed, and how their visible text differs.

    OLD and NEW are mirrors, or folders that hold one each. They need no state, and may be of different hosts.

    \b
    Exit codes:
      0    no change
      1    a mirror cannot be read
      2    bad usage
      4    something changed
    """
    from kage_py.tools.diff.formats import FORMATS

    delivery = Delivery(FORMATS, form, report)
    result = api.diff(old, new, text_only=text_only)
    delivery.deliver(result)
    return result.exit_code
