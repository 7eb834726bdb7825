"""The functions that start from a live site: `clone`, `check` and `login`."""

import json
import os
import sys
import threading
from collections.abc import Callable, Coroutine, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from kage_py.api.wrappers import configurable, run_sync
from kage_py.errors import KageError, StoreError, UsageError
from kage_py.options import DECLARATIONS, GROUPS, Options, parse_options
from kage_py.options.logins import storage_file
from kage_py.records import Progress, Result
from kage_py.tools.check.results import LinkReport

if TYPE_CHECKING:
    from kage_py.run import Run
    from kage_py.tools.get_files import GetFiles

OnProgress = Callable[[Progress], None]


def prepare_clone(
    url: str | Iterable[str], progress: OnProgress | None, options: dict[str, object]
) -> "Run | GetFiles":
    addresses, parsed = [url] if isinstance(url, str) else list(url), parse_options(options)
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
    from kage_py.options.last_run import read_last_run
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


_OF_A_MIRROR = {*GROUPS["Output"], *GROUPS["Layout"], *GROUPS["Sizes and types"]} - {"follow_traps"}
_OF_A_MIRROR |= {"max_file_size", "keep_overlays", "verbatim"}
CHECK_OPTIONS = tuple(name for name in DECLARATIONS if name not in _OF_A_MIRROR)


def prepare_check(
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
    return run_sync(prepare_check(url, external, ignore, progress, options))


if TYPE_CHECKING:
    from kage_py.policy.scope import Seed

LOGIN_OPTIONS = ("chrome", "no_sandbox", "user_agent", "language", "proxy", "insecure", "resolve", "timeout")


@configurable("login", LOGIN_OPTIONS)
def login(url: str, *, save: str | os.PathLike[str] | None = None, **options: object) -> Path:
    """Show `url` in a browser until the user closes its window or presses Enter, and save the login.

    Returns the file, which only its owner can read. Pass it to `clone` as `storage_state`.
    """
    if unknown := sorted(options.keys() - LOGIN_OPTIONS):
        raise UsageError(f"login has no option {unknown[0]!r}")
    parsed = parse_options(options)
    from tempfile import TemporaryDirectory

    from kage_py.mirror.names import host_folder
    from kage_py.policy.scope import parse_seed

    if (seed := parse_seed(url)).login or seed.url.startswith("ftp:"):
        raise UsageError("a user name and password need no browser; give them to clone with --auth")
    file = Path(save or f"{host_folder(seed.url)}-login.json").expanduser()
    _check_replaceable(file)
    try:
        # Made first, so that a login does not end with nowhere to write.
        with TemporaryDirectory(prefix=".kage-", dir=file.parent) as folder:
            state = run_sync(_log_in(seed, parsed))
            (draft := Path(folder) / "state").touch(0o600)
            draft.write_text(state, "utf-8")
            draft.replace(file)
    except OSError as error:
        raise StoreError(f"cannot write {file}: {error.strerror}") from None
    return file


def _check_replaceable(file: Path) -> None:
    try:
        if file.exists() and file.stat().st_size:
            storage_file(file)
    except ValueError:
        raise UsageError(f"--save: {file} exists and is not a saved login; name another file") from None


async def _log_in(seed: "Seed", options: Options) -> str:
    from kage_py.net.fetcher import USER_AGENT
    from kage_py.render.login import watch_login

    state = await watch_login(seed.url, options, options.user_agent or USER_AGENT, _enter_pressed)
    if not state.get("cookies") and not state.get("origins"):
        raise KageError("the site left no cookie and nothing in localStorage, so there is no login to save")
    return json.dumps(state, indent=2) + "\n"


async def _enter_pressed() -> None:
    """Never, where there is no input to read."""
    import asyncio

    loop, pressed = asyncio.get_running_loop(), asyncio.Event()

    def listen() -> None:
        with suppress(OSError, ValueError, RuntimeError, AttributeError):
            if os.read(sys.stdin.fileno(), 1024):  # unbuffered, or Python could not exit while this waits
                loop.call_soon_threadsafe(pressed.set)

    threading.Thread(target=listen, daemon=True).start()
    await pressed.wait()
