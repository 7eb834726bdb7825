"""Which browser this machine has. Unlike the rest of the package, this is quick to import."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from kage_py.errors import BrowserError
from kage_py.options import Options

_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")
_FULL_BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome-stable",
    "google-chrome",
    "microsoft-edge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
_VERSION_SECONDS = 10


def chosen_browser(options: Options) -> str | None:
    """The executable that the user named, checked."""
    choices = {"--chrome": options.chrome, **{name: os.environ.get(name) for name in ("KAGE_CHROME", "CHROME_BIN")}}
    for source, choice in choices.items():
        if choice:
            if not (found := shutil.which(choice)):
                raise BrowserError(f"{source} names {choice}, which is not an executable file")
            return found
    return None


def system_browser(headful: bool = False) -> str | None:
    names = _FULL_BROWSERS if headful else _SHELLS + _FULL_BROWSERS
    return next(filter(None, map(shutil.which, names)), None)


def installed_version(options: Options) -> str:
    """Changes when the chosen or the system's browser does. Playwright's own changes only with Playwright."""
    if not (executable := chosen_browser(options) or system_browser()):
        return ""
    with suppress(OSError, subprocess.SubprocessError):
        if sys.platform != "win32":  # where it would open a window
            command = [executable, "--version"]
            said = subprocess.check_output(
                command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=_VERSION_SECONDS
            )
            return f"{executable} {said.decode(errors='replace')}"
    return f"{executable} {Path(executable).stat().st_mtime}"
