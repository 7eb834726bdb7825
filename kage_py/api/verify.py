"""`kage_py.verify`."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

from kage_py.api.blocking import complete
from kage_py.api.configured import configurable
from kage_py.errors import UsageError
from kage_py.options import parse_options
from kage_py.tools.results import Check, Verification

# How to reach the live site, which a manifest does not record.
VERIFY_OPTIONS = (
    *("settle", "page_script", "render_timeout", "workers", "chrome", "browser", "no_sandbox"),
    *("timeout", "retries", "crawl_delay", "user_agent", "resolve", "allow_private", "proxy", "cacert", "insecure"),
    *("cookies", "storage_state", "auth", "header", "language"),
)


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
    parse_options(options | {"render_timeout": options.get("render_timeout") or "24h"})
    from kage_py.tools.serve.preview import find_mirror
    from kage_py.tools.verify.run import Orders, verify_mirror

    folder, file = find_mirror(Path(mirror).expanduser()), None if report is None else Path(report)
    return complete(verify_mirror(Orders(folder, sample, offline, file, options, progress or (lambda _: None))))
