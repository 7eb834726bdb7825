"""The commands that start from a live site: `clone`, `check`, `login`, `filter-test`, `httrack` and `trawl`."""

import logging
import re
from itertools import pairwise
from typing import Any

import click

from kage_py import api, machine
from kage_py.cli.options import declared_options, set_by_user
from kage_py.cli.reports import ReportOutput, print_summary, report_options
from kage_py.cli.terminal import INTERRUPTED, logging_to, progress_display, run_until_signal, say
from kage_py.errors import BrowserError, SeedError
from kage_py.options.declare import flag, parse_flag
from kage_py.options.rules import rule_file, rule_list
from kage_py.quantities import parse_size
from kage_py.tools.check.report import FORMATS, SCRIPT_ERRORS, Finding, LinkReport, Subject
from kage_py.tools.trawl.options import TRAWL_OPTIONS, parse_trawl_options
from kage_py.urls import without_secrets

_CLONE_EXIT_CODES = """\b
Exit codes:
  0    done, or stopped by a limit you set; the summary lists what was left out
  1    nothing usable
  2    bad usage
  3    incomplete: a page, or something of the site that it needs, failed; or an update was refused
  4    --fail-on or --expect-text was not satisfied
  130  interrupted; the same command continues
"""


@click.command(params=declared_options(), epilog=_CLONE_EXIT_CODES)
@click.argument("urls", metavar="[URL]...", nargs=-1)
@click.option("--quiet", "-q", is_flag=True, help="Print only failures and errors.")
@click.option("--verbose", "-v", is_flag=True, help="Print each request and its answer.")
@click.option("--log", metavar="FILE", help="Append each request and its answer to this file.")
@click.option("--clean", is_flag=True, help="Delete the state of the mirror first. With no URL, do only that.")
def clone(urls: tuple[str, ...], quiet: bool, verbose: bool, log: str | None, clean: bool, **options: object) -> int:
    """Copy a site into a folder that works offline.

    The first URL names the folder, and a bare name such as example.com will do. Run the same command
    again to continue or update the copy. Most sites need no option.
    """
    options = set_by_user(options)
    if clean:
        api.clean_state(urls, options)
        if not urls and not options.get("url_list"):
            return 0
    verb = "read" if options.get("dry_run") else "saved"
    with logging_to(log, quiet, verbose), progress_display(quiet or verbose, verb) as progress:
        run = api.prepare_clone(urls, progress, options)
        run_until_signal(run.go(), "Stopping; press Ctrl-C again to skip writing the mirror")
    if not run.result:
        return INTERRUPTED
    print_summary(
        run.result, quiet, restarts=[name for name in ("force", "refresh") if options.get(name)] + ["clean"] * clean
    )
    return run.result.exit_code


@click.command(
    short_help="List a site's broken links, assets and anchors.",
    params=[*report_options("text", "json", "junit"), *declared_options(api.CHECK_OPTIONS)],
)
@click.argument("urls", metavar="[URL]...", nargs=-1)
@click.option("--external", is_flag=True, help="Also ask other sites whether the links to them work.")
@click.option(
    "--ignore", multiple=True, metavar="PATTERN", help="Do not report this URL or path; * is any text. Repeatable."
)
@click.option("--fail-on", multiple=True, type=click.Choice([SCRIPT_ERRORS]), help="Count uncaught errors as broken.")
@click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
def check(
    urls: tuple[str, ...],
    form: str | None,
    report: str | None,
    external: bool,
    ignore: tuple[str, ...],
    fail_on: tuple[str, ...],
    quiet: bool,
    **options: object,
) -> int:
    """List a site's broken links, assets, #anchors and scripts, with the pages that hold them.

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
    logging.getLogger("kage_py").setLevel(logging.WARNING if quiet else logging.INFO)
    output = ReportOutput(FORMATS, form, report)
    try:
        with progress_display(quiet, "read") as progress:
            result = run_until_signal(api.prepare_check(urls, external, ignore, fail_on, progress, options))
    except (SeedError, BrowserError) as error:
        # Write a report all the same, or CI would show the last run's, or none.
        output.save(LinkReport(failed=(Finding(Subject.LINK, "the site", str(error)),)))
        raise
    if not result:
        return INTERRUPTED
    output.write(result)
    return result.exit_code


@click.command(params=declared_options(api.LOGIN_OPTIONS))
@click.argument("url")
@click.option("--save", "-o", metavar="FILE", help="Where to save the login. Default: HOST-login.json")
def login(url: str, save: str | None, **options: object) -> int:
    """Log in to a site in a visible browser, and save the login for --storage-state.

    A bare name means https. The file lets anyone act as you, so only you can read it.
    """
    say("Log in in the browser, then close its window or press Enter here.", err=True)
    file = api.login(url, save=save, **options)
    say(f"Saved. Add this to kage clone: --storage-state {machine.command_line([str(file)])}")
    return 0


class _FilterTestCommand(click.Command):
    """Takes a bare +RULE or -RULE as a --filter, so that several rules can follow one flag."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        def is_bare_rule(before: str, word: str) -> bool:
            is_value = before in ("--filter", "--filter-file", "--size", "--mime")
            return not is_value and word != "-h" and re.match(r"\+|-[^-]", word) is not None

        words = [f"--filter={word}" if is_bare_rule(before, word) else word for before, word in pairwise(["", *args])]
        return super().parse_args(ctx, words)


@click.command("filter-test", cls=_FilterTestCommand)
@click.argument("addresses", metavar="URL...", nargs=-1, required=True)
@click.option("--filter", "rules", multiple=True, metavar="RULE", help="Rules, as for clone. Repeatable.")
@click.option("--filter-file", "files", multiple=True, metavar="FILE", help="Rules that come before those of --filter.")
@click.option("--size", metavar="SIZE", help="Suppose that the file is this large, such as 30KiB.")
@click.option("--mime", metavar="TYPE", help="Suppose that the file has this type, such as application/pdf.")
def filter_test(
    addresses: tuple[str, ...], rules: tuple[str, ...], files: tuple[str, ...], size: str | None, mime: str | None
) -> None:
    """Show what filter rules say of a URL, and which rule decides. Nothing is requested."""
    from kage_py.policy.filters import Filters
    from kage_py.policy.scope import parse_seed

    lists = [parse_flag("filter_file", rule_file, file) for file in files]
    filters = Filters(lists + [parse_flag("filter", rule_list, rule) for rule in rules])
    length = None if size is None else parse_flag("size", parse_size, size)
    for url in [parse_seed(address).url for address in addresses]:
        ruling = filters.ruling(url)
        decision = ruling.by_url if length is None else ruling.by_size(length)
        if mime and decision.admits and not (narrowed := filters.by_mime(mime)).admits:
            decision = narrowed
        verdict = f"{'admitted' if decision.admits else 'refused'} by {decision.rule}"
        say(f"{without_secrets(url)}: {verdict if decision.rule else 'no rule decides, so the scope does'}")
        if length is None and decision.admits and ruling.size_rules:
            say(f"  its size can change that: {' '.join(ruling.size_rules)} (try --size)")
        if not mime and decision.admits and filters.mime_rules:
            say(f"  its type can change that: {' '.join(filters.mime_rules)} (try --mime)")


@click.command(
    short_help="Run a command line of HTTrack's.",
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]},
)
@click.argument("arguments", metavar="URL... [OPTION]... [+RULE]... [-RULE]...", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def httrack(context: click.Context, arguments: tuple[str, ...]) -> object:
    """Take HTTrack's command line, print the kage command that means the same, and run that.

    It has HTTrack's defaults and layout, and still renders each page. The long flags of `kage clone` work here
    too, and --dry-run only prints. An option that has no meaning for kage is noted or refused, with the reason.

    \b
      kage httrack https://example.com/docs/ -O mirror -r3 '-*.zip'
      kage httrack --update
    """
    from kage_py.cli.httrack import command_line, translate

    if arguments in ((), ("-h",)):
        click.echo(context.get_help())
        return 0 if arguments else 2
    translation = translate(arguments)
    line, hides = command_line(translation)
    for note in translation.notes + ["logins and tokens are left out of the command below"] * hides:
        say(f"kage: {note}", err=True)
    say(line)
    if translation.is_dry_run:
        return 0
    return context.find_root().command.main(translation.words, "kage", standalone_mode=False)


def _trawl_option(name: str, help: str, **settings: Any) -> click.Option:
    """An option in three spellings: web-trawler's with underscores, its first letter, and kage's with hyphens."""
    return click.Option([name, f"-{name[0]}", *dict.fromkeys((flag(name), f"--{name}"))], help=help, **settings)


_TRAWL_FLAGS = [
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


@click.command(params=[*_TRAWL_FLAGS, *declared_options(TRAWL_OPTIONS)])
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
