"""`kage_py.clone`."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from kage_py.api.blocking import complete
from kage_py.api.configured import configurable
from kage_py.errors import UsageError
from kage_py.options import Options, parse_options
from kage_py.records import Progress, Result

if TYPE_CHECKING:
    from kage_py.get_files import GetFiles
    from kage_py.run import Run

OnProgress = Callable[[Progress], None]


def prepare(url: str | Iterable[str], progress: OnProgress | None, options: dict[str, object]) -> "Run | GetFiles":
    addresses, parsed = [url] if isinstance(url, str) else list(url), parse_options(options)
    if parsed.again:
        if addresses:
            raise UsageError("--again takes the URLs of the last run, and no others")
        addresses, options = _last_run(options, parsed)
        parsed = parse_options(options)
    from kage_py.get_files import GetFiles
    from kage_py.run import Run

    progress = progress or (lambda _: None)
    return GetFiles(addresses, parsed, progress) if parsed.get_files else Run(addresses, parsed, progress, options)


def _last_run(given: dict[str, object], parsed: Options) -> tuple[list[str], dict[str, object]]:
    from kage_py.options.recipe import repeated
    from kage_py.store.store import mirror_with_state, state_folder

    state = state_folder(mirror := mirror_with_state(parsed.out))
    addresses, options = repeated(state, given, parsed)
    return addresses, options | {"out": state.parent.parent, "in_place": state.is_relative_to(mirror)}


def clean(url: Sequence[str], options: dict[str, object]) -> None:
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
    return await prepare(url, progress, options).go()


@configurable("clone")
def clone(url: str | Iterable[str] = (), *, progress: OnProgress | None = None, **options: object) -> Result:
    """Clone the site at `url`, or at several, into a folder that works offline.

    `options` are those of `kage clone`, with underscores: `clone("example.com", scroll=True, max_pages=50)`.
    Raises a KageError if nothing usable came of it. Pages that failed are in the result.
    """
    return complete(prepare(url, progress, options).go())
