"""Which browser this machine has. Unlike the rest of the package, this is quick to import."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from kage_py.errors import BrowserError
from kage_py.options import Options
from kage_py.options.declare import local_path

_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")
_FULL_BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome-stable",
    "google-chrome",
    "microsoft-edge",
)
# Where installers put a browser, for everyone or for one user.
_MAC_FOLDERS, _MAC_APPS = ("/Applications", "~/Applications"), ("Google Chrome", "Chromium", "Microsoft Edge")
_WINDOWS_FOLDERS = ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
_WINDOWS_APPS = (
    "Google/Chrome/Application/chrome.exe",
    "Chromium/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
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


def system_browsers(headful: bool = False) -> list[str]:
    """Best first."""
    names = [*(() if headful else _SHELLS), *_FULL_BROWSERS]
    names += [str(local_path(f"{at}/{app}.app/Contents/MacOS/{app}")) for app in _MAC_APPS for at in _MAC_FOLDERS]
    names += [str(Path(at, app)) for app in _WINDOWS_APPS for at in map(os.environ.get, _WINDOWS_FOLDERS) if at]
    return list(dict.fromkeys(filter(None, map(shutil.which, names))))


def system_browser() -> str | None:
    return next(iter(system_browsers()), None)


def installed_version(options: Options) -> str:
    """Changes when the chosen or the system's browser does. Playwright's own changes only with Playwright."""
    executables = [chosen] if (chosen := chosen_browser(options)) else system_browsers()
    for executable in executables if sys.platform != "win32" else ():  # where it would open a window
        with suppress(OSError, subprocess.SubprocessError):  # it is no browser, so a launch would pass over it too
            command = [executable, "--version"]
            said = subprocess.check_output(
                command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=_VERSION_SECONDS
            )
            return f"{executable} {said.decode(errors='replace')}"
    return " ".join(f"{each} {Path(each).stat().st_mtime}" for each in executables)
