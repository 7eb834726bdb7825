"""The functions that fetch single files and make no mirror: `trawl`, its two listings, and `open_url`."""

from collections.abc import Iterable
from os import PathLike

from kage_py.api.wrappers import configurable, run_sync
from kage_py.tools.open_url import UrlResource, scheme_for
from kage_py.tools.trawl.options import TRAWL_OPTIONS, Haul, Link, parse_trawl_options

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
