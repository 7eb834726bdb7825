"""`kage login`: lets the user log in in a visible browser, and saves the cookies and localStorage to a file."""

import asyncio
import json
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from kage_py.errors import KageError, StoreError, UsageError
from kage_py.mirror.names import host_folder
from kage_py.net.fetcher import USER_AGENT
from kage_py.options import Options
from kage_py.options.logins import storage_file
from kage_py.policy.scope import Seed, parse_seed
from kage_py.render.launch import watch_login


async def save_login(url: str, save: str | os.PathLike[str] | None, options: Options) -> Path:
    if (seed := parse_seed(url)).login or seed.url.startswith("ftp:"):
        raise UsageError("a user name and password need no browser; give them to clone with --auth")
    file = Path(save or f"{host_folder(seed.url)}-login.json").expanduser()
    _check_replaceable(file)
    try:
        # Made first, so that a login does not end with nowhere to write.
        with TemporaryDirectory(prefix=".kage-", dir=file.parent) as folder:
            state = await _log_in(seed, options)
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


async def _log_in(seed: Seed, options: Options) -> str:
    state = await watch_login(seed.url, options, options.user_agent or USER_AGENT, _enter_pressed)
    if not state.get("cookies") and not state.get("origins"):
        raise KageError("the site left no cookie and nothing in localStorage, so there is no login to save")
    return json.dumps(state, indent=2) + "\n"


async def _enter_pressed() -> None:
    """Return when the user presses Enter. If there is no input to read, never return."""
    loop, pressed = asyncio.get_running_loop(), asyncio.Event()

    def listen() -> None:
        with suppress(OSError, ValueError, RuntimeError, AttributeError):
            if os.read(sys.stdin.fileno(), 1024):  # unbuffered, or Python could not exit while this waits
                loop.call_soon_threadsafe(pressed.set)

    threading.Thread(target=listen, daemon=True).start()
    await pressed.wait()
