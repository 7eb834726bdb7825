"""The functions that start from a live site: `clone`, `check`, `login`, `trawl` and `open_url`."""

import os
from collections.abc import Callable, Coroutine, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from kage_py.api.wrappers import configurable, run_sync
from kage_py.errors import UsageError
from kage_py.options import DECLARATIONS, GROUPS, Options, parse_options
from kage_py.records import Progress, Result
from kage_py.tools.check.results import LinkReport
from kage_py.tools.open_url import UrlResource, scheme_for
from kage_py.tools.trawl.options import TRAWL_OPTIONS, Haul, Link, parse_trawl_options

if TYPE_CHECKING:
    from kage_py.run import Run
    from kage_py.tools.get_files import GetFiles

OnProgress = Callable[[Progress], None]
# `check` takes all options but those that shape a mirror.
_MIRROR_OPTIONS = {*GROUPS["Output"], *GROUPS["Layout"], *GROUPS["Sizes and types"]} - {"follow_traps"}
_MIRROR_OPTIONS |= {"max_file_size", "keep_overlays", "verbatim"}
CHECK_OPTIONS = tuple(name for name in DECLARATIONS if name not in _MIRROR_OPTIONS)
LOGIN_OPTIONS = ("chrome", "no_sandbox", "user_agent", "language", "proxy", "insecure", "resolve", "timeout")


def prepare_clone(
    url: str | Iterable[str], progress: OnProgress | None, options: dict[str, object]
) -> "Run | GetFiles":
    """Check the arguments and set up the run. The command calls this too, and handles Ctrl-C itself."""
    addresses, parsed = _as_list(url), parse_options(options)
    if parsed.again:
        if addresses:
            raise UsageError("--again takes the URLs of the last run, and no others")
        addresses, options = _last_run(options, parsed)
        parsed = parse_options(options)
    from kage_py.run import Run
    from kage_py.tools.get_files import GetFiles

    progress = progress or (lambda _: None)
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
    from kage_py.tools.check.run import check_site

    return check_site(addresses, parsed, external, _as_list(ignore), progress or (lambda _: None))


@configurable("check", CHECK_OPTIONS)
def check(
    url: str | Iterable[str] = (),
    *,
    external: bool = False,
    ignore: str | Iterable[str] = (),
    progress: OnProgress | None = None,
    **options: object,
) -> LinkReport:
    """Crawl the site at `url` and find its broken links, assets and anchors. Nothing is saved.

    The arguments are those of `kage check`. Raises a KageError if no page could be read.
    """
    return run_sync(prepare_check(url, external, ignore, progress, options))


@configurable("login", LOGIN_OPTIONS)
def login(url: str, *, save: str | os.PathLike[str] | None = None, **options: object) -> Path:
    """Show `url` in a browser until the user closes its window or presses Enter, and save the login.

    Returns the file, which only its owner can read. Pass it to `clone` as `storage_state`.
    """
    if unknown := sorted(options.keys() - LOGIN_OPTIONS):
        raise UsageError(f"login has no option {unknown[0]!r}")
    parsed = parse_options(options)
    from kage_py.tools.login import save_login

    return run_sync(save_login(url, save, parsed))


def _as_list(value: str | Iterable[str]) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


Endings = str | Iterable[str] | None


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
