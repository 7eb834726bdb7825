"""The functions that start from a mirror on disk: `rebuild`, `pack`, `verify`, `diff` and `explain`."""

import datetime
from collections.abc import Callable
from dataclasses import fields
from os import PathLike, fspath
from pathlib import Path

from kage_py.api.wrappers import configurable, run_sync
from kage_py.errors import UsageError
from kage_py.export import Pack
from kage_py.options import parse_options
from kage_py.options.declare import local_path
from kage_py.options.output import LayoutOptions
from kage_py.options.packing import parse_pack_options
from kage_py.records import Explanation, Rebuilt
from kage_py.tools.diff.results import Diff
from kage_py.tools.verify.results import Check, Verification

LAYOUT_OPTIONS = tuple(each.name for each in fields(LayoutOptions))
# How to reach the live site, which a manifest does not record.
VERIFY_OPTIONS = (
    *("settle", "page_script", "render_timeout", "workers", "chrome", "browser", "no_sandbox"),
    *("timeout", "retries", "crawl_delay", "user_agent", "resolve", "allow_private", "proxy", "cacert", "insecure"),
    *("cookies", "storage_state", "auth", "header", "language"),
)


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
    """Pack a mirror into one file: zim, wacz, warc, zip or jsonl. The arguments are those of `kage pack`.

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
    if unknown := sorted(options.keys() - VERIFY_OPTIONS):
        raise UsageError(f"verify has no option {unknown[0]!r}")
    # Only to refuse bad values early. The default render timeout is worked out later, from --settle.
    parse_options(options | {"render_timeout": options.get("render_timeout") or "24h"})
    from kage_py.mirror.manifest import find_mirror
    from kage_py.tools.verify.run import VerifyOptions, verify_mirror

    folder, file = find_mirror(Path(mirror).expanduser()), None if report is None else Path(report)
    return run_sync(verify_mirror(VerifyOptions(folder, sample, offline, file, options, progress or (lambda _: None))))


@configurable("diff", ())
def diff(
    old: str | PathLike[str],
    new: str | PathLike[str],
    *,
    text_only: bool = False,
    config: str | PathLike[str] | None = None,
) -> Diff:
    """Compare two mirrors, which need no state and may be of different hosts.

    `text_only` passes over pages that read the same. Raises a KageError if either cannot be read.
    """
    from kage_py.mirror.manifest import find_mirror
    from kage_py.tools.diff.compare import compare_mirrors

    return compare_mirrors(find_mirror(local_path(old)), find_mirror(local_path(new)), text_only)


def explain(mirror: str | PathLike[str], url: str) -> Explanation:
    """Say what became of `url` in the crawl that the mirror was written from, by which rule, and who links to it.

    `url` may also be a path on the site, or a file of the mirror. It needs the mirror's state, and no network.
    """
    from kage_py.tools import explain as engine

    return engine.explain(local_path(mirror), url)
