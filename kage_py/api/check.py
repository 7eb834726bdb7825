"""`kage_py.check`."""

from collections.abc import Callable, Coroutine, Iterable

from kage_py.api.blocking import complete
from kage_py.api.configured import configurable
from kage_py.errors import UsageError
from kage_py.options import DECLARATIONS, GROUPS, parse_options
from kage_py.records import Progress
from kage_py.tools.check.results import LinkReport

_OF_A_MIRROR = {*GROUPS["Output"], *GROUPS["Layout"], *GROUPS["Sizes and types"]} - {"follow_traps"}
_OF_A_MIRROR |= {"max_file_size", "keep_overlays", "verbatim"}
CHECK_OPTIONS = tuple(name for name in DECLARATIONS if name not in _OF_A_MIRROR)


def prepare(
    url: str | Iterable[str],
    external: bool,
    ignore: str | Iterable[str],
    progress: Callable[[Progress], None] | None,
    options: dict[str, object],
) -> Coroutine[object, None, LinkReport]:
    if unfit := sorted(options.keys() & _OF_A_MIRROR):
        raise UsageError(f"check saves no mirror, and has no option {unfit[0]!r}")
    if not isinstance(external, bool):
        raise UsageError(f"--external: {external!r} is not True or False")
    parsed = parse_options(options)
    if not (addresses := [*_listed(url), *(parsed.url_list or ())]):
        raise UsageError("give at least one URL, or --url-list")
    from kage_py.tools.check.inspection import check_site

    return check_site(addresses, parsed, external, _listed(ignore), progress or (lambda _: None))


def _listed(value: str | Iterable[str]) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


@configurable("check", CHECK_OPTIONS)
def check(
    url: str | Iterable[str] = (),
    *,
    external: bool = False,
    ignore: str | Iterable[str] = (),
    progress: Callable[[Progress], None] | None = None,
    **options: object,
) -> LinkReport:
    """Crawl the site at `url` and find its broken links, assets and anchors. Nothing is saved.

    The arguments are those of `kage check`. Raises a KageError if no page could be read.
    """
    return complete(prepare(url, external, ignore, progress, options))
