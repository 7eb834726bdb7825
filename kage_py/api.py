"""The public functions: first those that start from a live site, then those that start from a mirror on disk.

They check their arguments, and import the engine late, so that `kage --help` is quick.
"""

import datetime
import inspect
from collections.abc import Callable, Coroutine, Iterable, Sequence
from functools import wraps
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from kage_py.errors import UsageError
from kage_py.export import Pack, parse_pack_options
from kage_py.options import DECLARATIONS, GROUPS, Options, parse_options
from kage_py.options.config import URLS, ConfigField, config_key, read_config
from kage_py.options.declare import choice, local_path, parse_flag, refuse_unknown
from kage_py.options.output import contradicted_by
from kage_py.records import Explanation, Progress, Rebuilt, Result
from kage_py.tools.check.report import SCRIPT_ERRORS, LinkReport
from kage_py.tools.diff.options import parse_diff_options
from kage_py.tools.diff.report import FORMATS as DIFF_FORMATS
from kage_py.tools.diff.results import Diff, Difference
from kage_py.tools.open_url import UrlResource, scheme_for
from kage_py.tools.report_file import ReportFile
from kage_py.tools.trawl.options import TRAWL_OPTIONS, Haul, Link, parse_trawl_options
from kage_py.tools.verify.report import Check, Verification

if TYPE_CHECKING:
    from kage_py.run import Run
    from kage_py.tools.dry_run import DryRun
    from kage_py.tools.get_files import GetFiles

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
OnProgress = Callable[[Progress], None]
Endings = str | Iterable[str] | None

# `check` takes all options but those that shape a mirror.
_MIRROR_OPTIONS = {*GROUPS["Output"], *GROUPS["Layout"]}
_MIRROR_OPTIONS |= {"only_pages", "pages_first", "keep_overlays", "verbatim", "color_scheme"}
CHECK_OPTIONS = tuple(name for name in DECLARATIONS if name not in _MIRROR_OPTIONS)
LOGIN_OPTIONS = ("chrome", "no_sandbox", "user_agent", "language", "proxy", "insecure", "resolve", "timeout")
DIFF_OPTIONS = ("workers", "chrome", "no_sandbox", "render_timeout")  # for the browser of --visual
LAYOUT_OPTIONS = GROUPS["Layout"]
# How to reach the live site, which a manifest does not record.
VERIFY_OPTIONS = (
    *("settle", "page_script", "render_timeout", "workers", "chrome", "browser", "no_sandbox"),
    *("timeout", "retries", "outage_wait", "crawl_delay", "user_agent"),
    *("resolve", "allow_private", "proxy", "cacert", "insecure"),
    *("cookies", "storage_state", "auth", "header", "language"),
)
_TERMINAL_ONLY = ("quiet", "format", "report")  # accepted and ignored, so that one file serves command and function


def run_sync(work: Coroutine[object, None, T]) -> T:
    """Run `work` to its end. Ctrl-C cancels it, and waits for it to clean up."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor, wait

    # The loop runs on its own thread, so this also works where one is running already, as in a notebook.
    with ThreadPoolExecutor(1) as thread:
        runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        task = runner.get_loop().create_task(work)
        thread.submit(runner.run, asyncio.wait([task]))
        finished = thread.submit(runner.close)
        try:
            while wait([finished], 0.5).not_done:  # on Windows only a timed wait can be interrupted
                pass
        except BaseException:
            task.get_loop().call_soon_threadsafe(task.cancel)
            raise
    return task.result()


def configurable(command: str, declared: Iterable[str] = DECLARATIONS) -> Callable[[F], F]:
    """`config=FILE` fills the arguments that the call leaves out. `declared` are those that `**options` takes."""

    def decorate(function: F) -> F:
        def with_config(positional: tuple[object, ...], named: dict[str, Any]) -> dict[str, Any]:
            if (file := named.pop("config", None)) is None:
                return named
            parameters = inspect.signature(function).parameters
            fields = {name: ConfigField.declared(name) for name in declared} | _named_parameters(parameters.values())
            unused = {name: ConfigField(name) for name in _TERMINAL_ONLY if name not in fields}
            left_out = {*unused, *list(parameters)[: len(positional)]}
            found = read_config(file, command, fields | unused)
            given = {name: value for name, value in named.items() if value is not None}
            return {
                name: value for name, value in found.items() if name not in left_out | contradicted_by(given)
            } | given

        def call(*positional: object, **named: object) -> object:
            return function(*positional, **with_config(positional, named))

        async def call_async(*positional: object, **named: object) -> object:
            return await function(*positional, **with_config(positional, named))

        return cast(F, wraps(function)(call_async if inspect.iscoroutinefunction(function) else call))

    return decorate


def _named_parameters(parameters: Iterable[inspect.Parameter]) -> dict[str, ConfigField]:
    return {
        config_key(each.name): ConfigField(
            each.name, "PathLike" in str(each.annotation), is_list=config_key(each.name) == URLS or each.default == ()
        )
        for each in parameters
        if each.kind is not each.VAR_KEYWORD and each.name != "progress"
    }


def prepare_clone(
    url: str | Iterable[str], progress: OnProgress | None, options: dict[str, object]
) -> "Run | GetFiles | DryRun":
    """Check the arguments and set up the run. The command calls this too, and handles Ctrl-C itself."""
    addresses, parsed = _as_list(url), parse_options(options)
    if parsed.again:
        if addresses:
            raise UsageError("--again takes the URLs of the last run, and no others")
        addresses, options = _last_run(options, parsed)
        parsed = parse_options(options)
    from kage_py.run import Run
    from kage_py.tools.dry_run import DryRun
    from kage_py.tools.get_files import GetFiles

    progress = progress or (lambda _: None)
    if parsed.dry_run:
        return DryRun(addresses, parsed, progress)
    return GetFiles(addresses, parsed, progress) if parsed.get_files else Run(addresses, parsed, progress, options)


def _last_run(given: dict[str, object], parsed: Options) -> tuple[list[str], dict[str, object]]:
    """For --again: the URLs and options of the last run, overridden by those given now."""
    from kage_py.options.config import read_last_run
    from kage_py.store.store import mirror_with_state, state_folder

    state = state_folder(mirror := mirror_with_state(parsed.out))
    addresses, options = read_last_run(state, given, parsed)
    return addresses, options | {"out": state.parent.parent, "in_place": state.is_relative_to(mirror)}


def clean_state(url: Sequence[str], options: dict[str, object]) -> None:
    """Delete the state of the mirror that these arguments name."""
    from kage_py.run import Run
    from kage_py.store.store import erase_state, mirror_with_state, state_folder

    parsed = parse_options(options)
    if parsed.again:
        raise UsageError("--clean would delete what --again needs")
    if parsed.dry_run:
        raise UsageError("--clean would delete the state, which --dry-run leaves alone")
    has_seeds = url or parsed.url_list
    erase_state(Run(url, parsed, lambda _: None).state if has_seeds else state_folder(mirror_with_state(parsed.out)))


@configurable("clone")
async def clone_async(
    url: str | Iterable[str] = (), *, progress: OnProgress | None = None, **options: object
) -> Result:
    """Like `clone`. If the task is cancelled, a first crawl writes what it has, and the next call continues."""
    return await prepare_clone(url, progress, options).go()


@configurable("clone")
def clone(url: str | Iterable[str] = (), *, progress: OnProgress | None = None, **options: object) -> Result:
    """Clone the site at `url`, or at several, into a folder that works offline.

    `options` are those of `kage clone`, with underscores: `clone("example.com", scroll=True, max_pages=50)`.
    Raises a KageError if nothing usable came of it. Pages that failed are in the result.
    """
    return run_sync(prepare_clone(url, progress, options).go())


def prepare_check(
    url: str | Iterable[str],
    external: bool,
    ignore: str | Iterable[str],
    fail_on: str | Iterable[str],
    progress: OnProgress | None,
    options: dict[str, object],
) -> Coroutine[object, None, LinkReport]:
    """Check the arguments and return the work to await. The command calls this too, and handles Ctrl-C itself."""
    if unfit := sorted(options.keys() & _MIRROR_OPTIONS):
        raise UsageError(f"check saves no mirror, and has no option {unfit[0]!r}")
    if not isinstance(external, bool):
        raise UsageError(f"--external: {external!r} is not True or False")
    parsed = parse_options(options)
    if not (addresses := [*_as_list(url), *(parsed.url_list or ())]):
        raise UsageError("give at least one URL, or --url-list")
    conditions = [parse_flag("fail_on", choice(SCRIPT_ERRORS), each) for each in _as_list(fail_on)]
    from kage_py.tools.check.run import check_site

    return check_site(addresses, parsed, external, _as_list(ignore), conditions, progress or (lambda _: None))


@configurable("check", CHECK_OPTIONS)
def check(
    url: str | Iterable[str] = (),
    *,
    external: bool = False,
    ignore: str | Iterable[str] = (),
    fail_on: str | Iterable[str] = (),
    progress: OnProgress | None = None,
    **options: object,
) -> LinkReport:
    """Crawl the site at `url` and find its broken links, assets, anchors and scripts. Nothing is saved.

    The arguments are those of `kage check`. Raises a KageError if no page could be read.
    """
    return run_sync(prepare_check(url, external, ignore, fail_on, progress, options))


@configurable("login", LOGIN_OPTIONS)
def login(url: str, *, save: str | PathLike[str] | None = None, **options: object) -> Path:
    """Show `url` in a browser until the user closes its window or presses Enter, and save the login.

    Returns the file, which only its owner can read. Pass it to `clone` as `storage_state`.
    """
    refuse_unknown("login", options, LOGIN_OPTIONS)
    parsed = parse_options(options)
    from kage_py.tools.login import save_login

    return run_sync(save_login(url, save, parsed))


def _as_list(value: str | Iterable[str]) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


@configurable("trawl", TRAWL_OPTIONS)
def trawl(
    url: str,
    target: str | PathLike[str] = "download",
    *,
    include_links_from_linked_pages: bool = False,
    whitelist: Endings = (),
    blacklist: Endings = (),
    no_of_files_limit: int | None = None,
    mb_per_file_limit: float | None = None,
    processes: int | None = None,
    quiet: bool = False,
    **options: object,
) -> Haul:
    """Download the files that the page at `url` links to. Like `kage trawl`, it prints each unless `quiet`.

    `options` are the command's other flags, with underscores.
    Raises a KageError if the page cannot be read. Files that failed are in the result.
    """
    own = {
        "target": target,
        "include_links_from_linked_pages": include_links_from_linked_pages,
        "whitelist": whitelist,
        "blacklist": blacklist,
        "no_of_files_limit": no_of_files_limit,
        "mb_per_file_limit": mb_per_file_limit,
        "processes": processes,
    }
    trawl_options = parse_trawl_options(options | own)
    from kage_py.tools.trawl.run import run_trawl

    return run_sync(run_trawl(url, trawl_options, (lambda _: None) if quiet else print))


def get_links(url: str, **options: object) -> list[Link]:
    """The links of the page at `url`, to pages and to files, except dead ones. No file is downloaded."""
    trawl_options = parse_trawl_options(options)
    from kage_py.tools.trawl.run import list_links

    return run_sync(list_links(url, trawl_options))


def get_file_links(url: str, whitelist: Endings = (), blacklist: Endings = (), **options: object) -> list[Link]:
    """The links to files on the page at `url`. The lists hold endings, as "zip xls*" or ["zip", "xls*"]."""
    trawl_options = parse_trawl_options(options | {"whitelist": whitelist, "blacklist": blacklist})
    from kage_py.tools.trawl.run import list_files

    return run_sync(list_files(url, trawl_options))


def open_url(url: str, **options: object) -> UrlResource:
    """A context manager for the resource at `url`, which is not fetched until it is needed.

    `options` are the network and login options of `kage clone`, with underscores.
    Raises UsageError at once if the URL is invalid or its scheme unknown.
    """
    return UrlResource(scheme_for(url, options))


@configurable("rebuild", LAYOUT_OPTIONS)
def rebuild(mirror: str | PathLike[str], **layout: object) -> Rebuilt:
    """Write the mirror again from its state, with no network and no browser.

    `layout` takes the options of `kage rebuild`. Those not given stay as the mirror was last written.
    """
    options = parse_options(layout)
    if others := sorted(layout.keys() - set(LAYOUT_OPTIONS)):
        raise UsageError(f"{others[0]!r} is an option of clone, not of rebuild")
    from kage_py.mirror import build

    given = {name: getattr(options, name) for name, value in layout.items() if value is not None}
    return build.rebuild(local_path(mirror), given)


@configurable("pack", ())
def pack(
    mirror: str | PathLike[str],
    output: str | PathLike[str] | None = None,
    *,
    format: str | None = None,
    title: str | None = None,
    description: str | None = None,
    language: str | None = None,
    date: str | datetime.date | None = None,
    icon: str | PathLike[str] | None = None,
    include_private: bool = False,
    config: str | PathLike[str] | None = None,
) -> Pack:
    """Pack a mirror as zim, wacz, warc, zip, html, jsonl or markdown. The arguments are those of `kage pack`.

    Raises a KageError if it cannot, and then leaves any earlier file as it was.
    """
    details = {"title": title, "description": description, "language": language, "date": date, "icon": icon}
    options = parse_pack_options(format=format, output=output, include_private=include_private, **details)
    from kage_py.export.pack import pack_mirror
    from kage_py.mirror.manifest import find_mirror

    names_folder = output is not None and fspath(output).endswith("/")
    return pack_mirror(find_mirror(Path(mirror).expanduser()).resolve(), options, names_folder)


@configurable("verify", VERIFY_OPTIONS)
def verify(
    mirror: str | PathLike[str],
    *,
    sample: int | None = None,
    offline: bool = False,
    report: str | PathLike[str] | None = None,
    progress: Callable[[Check], None] | None = None,
    **options: object,
) -> Verification:
    """Check a mirror against its manifest and, unless `offline`, against the live site. Writes an HTML report.

    The arguments are those of `kage verify`. `progress` is sent each page that is checked and each file with a fault.
    Raises a KageError if the check cannot be made. What falls short is in the result.
    """
    if sample is not None and (type(sample) is not int or sample < 1):
        raise UsageError(f"--sample: {sample!r} is not a whole number of 1 or more")
    refuse_unknown("verify", options, VERIFY_OPTIONS)
    # Only to refuse bad values early. The default render timeout is worked out later, from --settle.
    parse_options(options | {"render_timeout": options.get("render_timeout") or "24h"})
    from kage_py.mirror.manifest import find_mirror
    from kage_py.tools.verify.run import verify_mirror

    folder, file = find_mirror(Path(mirror).expanduser()), None if report is None else Path(report)
    return run_sync(verify_mirror(folder, sample, offline, file, options, progress or (lambda _: None)))


@configurable("diff", DIFF_OPTIONS)
def diff(
    old: str | PathLike[str],
    new: str | PathLike[str],
    *,
    visual: bool = False,
    width: int | Iterable[int] = (),
    ignore: str | Iterable[str] = (),
    text_only: bool = False,
    format: str | None = None,
    report: str | PathLike[str] | None = None,
    progress: Callable[[Difference], None] | None = None,
    **options: object,
) -> Diff:
    """Compare two mirrors, which need no state and may be of different hosts. The result is false for no change.

    The arguments are those of `kage diff`. With `visual`, `progress` is sent each page that has been rendered.
    Raises a KageError if either mirror cannot be read.
    """
    refuse_unknown("diff", options, DIFF_OPTIONS)
    own = parse_diff_options({"visual": visual, "width": width, "ignore": ignore, "text_only": text_only})
    browser, output = parse_options(options), ReportFile(DIFF_FORMATS, format, report)
    from kage_py.mirror.manifest import find_mirror
    from kage_py.tools.diff.compare import MirrorComparison

    mirrors = MirrorComparison(find_mirror(local_path(old)), find_mirror(local_path(new)), own)
    result = mirrors.run()
    if own.visual:
        from kage_py.tools.diff.visual import VisualComparison

        result = run_sync(VisualComparison(mirrors, result, own, browser).run(progress or (lambda _: None)))
    output.save(result)
    return result


def explain(mirror: str | PathLike[str], url: str) -> Explanation:
    """Say what became of `url` in the crawl that the mirror was written from, by which rule, and who links to it.

    `url` may also be a path on the site, or a file of the mirror. It needs the mirror's state, and no network.
    """
    from kage_py.tools import explain as engine

    return engine.explain(local_path(mirror), url)
