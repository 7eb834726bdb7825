"""`kage trawl`."""

import logging
from typing import Any

import click

from kage_py.cli.options import declared_options
from kage_py.cli.terminal import INTERRUPTED, run_until_signal, say
from kage_py.options.declare import flag
from kage_py.tools.trawl.options import TRAWL_OPTIONS, parse_trawl_options


def _trawl_option(name: str, help: str, **settings: Any) -> click.Option:
    """An option in three spellings: web-trawler's with underscores, its first letter, and kage's with hyphens."""
    return click.Option([name, f"-{name[0]}", *dict.fromkeys((flag(name), f"--{name}"))], help=help, **settings)


_FLAGS = [
    _trawl_option("target", "Folder to save into. Default: download", metavar="DIR"),
    _trawl_option(
        "include_links_from_linked_pages", "Also trawl the pages of this site that it links to.", is_flag=True
    ),
    _trawl_option("whitelist", 'Take only these endings, such as "zip xls*".', metavar="ENDINGS", multiple=True),
    _trawl_option("blacklist", "Leave out these endings, even if whitelisted.", metavar="ENDINGS", multiple=True),
    _trawl_option("no_of_files_limit", "Download at most this many files.", metavar="N"),
    _trawl_option("mb_per_file_limit", "Leave out larger files; 0 lists the files and downloads none.", metavar="MB"),
    _trawl_option("processes", "Links to check, or files to download, at once. Default: 8", metavar="N"),
    _trawl_option("quiet", "Print only warnings and errors, and the list of -m 0.", is_flag=True),
]


@click.command(params=[*_FLAGS, *declared_options(TRAWL_OPTIONS)])
@click.argument("url")
def trawl(url: str, quiet: bool, **options: object) -> int:
    """Download the files that a page links to. Nothing in the target is ever replaced.

    \b
    Exit codes:
      0    done; dead links and files over a limit are warnings
      1    the page cannot be read, or the target cannot be written
      2    bad usage
      3    a file or a linked page failed
      130  interrupted
    """
    trawl_options = parse_trawl_options(options)
    from kage_py.tools.trawl.run import run_trawl

    logging.getLogger("kage_py").setLevel(logging.WARNING if quiet else logging.INFO)
    is_silent = quiet and trawl_options.mb_per_file_limit != 0
    haul = run_until_signal(run_trawl(url, trawl_options, (lambda _: None) if is_silent else say))
    return haul.exit_code if haul else INTERRUPTED
