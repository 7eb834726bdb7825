"""What kage would use on this machine, and what to do about each problem. Nothing is downloaded or requested."""

import os
import platform
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import getproxies

from kage_py import machine
from kage_py.errors import BrowserError, StoreError, UsageError, install_command
from kage_py.net.connections import Connector, client_context
from kage_py.options import Options
from kage_py.options.network import parse_proxy
from kage_py.render.launch import describe_browser
from kage_py.store.database import check_sqlite

_EXTRAS = {
    "zim": ("ZIM files", ("libzim", "langcodes")),
    "text": ("exports of text", ("markdownify", "trafilatura")),
    "media": ("joining most video streams", ("av",)),
}
_ENOUGH_OPEN_FILES = 1024


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    found: str
    advice: str = ""
    is_problem: bool = False  # a clone would fail of it


async def diagnose(options: Options) -> list[Diagnosis]:
    system = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    return [
        Diagnosis("kage", f"{version('kage-py')}, {system}"),
        _sqlite(),
        *await _browser(options),
        _certificates(options),
        *_proxies(options),
        _open_files(),
        *_extras(),
    ]


def _sqlite() -> Diagnosis:
    try:
        return Diagnosis("SQLite", check_sqlite())
    except StoreError as error:
        return Diagnosis("SQLite", "too old", str(error), is_problem=True)


async def _browser(options: Options) -> list[Diagnosis]:
    try:
        name, has_sandbox = await describe_browser(options)
    except BrowserError as error:
        return [Diagnosis("Browser", "none starts", str(error), is_problem=True)]
    advice = "it shields this machine from a site's scripts, and needs a user other than root and no --no-sandbox"
    return [Diagnosis("Browser", name), Diagnosis("Sandbox", *(("on", "") if has_sandbox else ("off", advice)))]


def _certificates(options: Options) -> Diagnosis:
    with TemporaryDirectory() as spool:
        try:
            connector = Connector(options, Path(spool))
            count = client_context(connector.authorities).cert_store_stats()["x509"]
        except (OSError, UsageError):
            advice = "set SSL_CERT_FILE to a file of PEM certificates, or unset it"
            return Diagnosis("Certificates", f"cannot read {os.environ.get('SSL_CERT_FILE')}", advice, is_problem=True)
    source = "--cacert and the usual file" if options.cacert else connector.authorities
    others = ", and the system's" if connector.trusts_system else " alone, since SSL_CERT_FILE is set"
    return Diagnosis("Certificates", f"{count} from {source}{others}")


def _proxies(options: Options) -> Iterator[Diagnosis]:
    """Only a proxy's address is shown, without its login."""
    settings = getproxies()
    named = {"all": options.proxy} if options.proxy else settings
    if not (schemes := [scheme for scheme in ("https", "http", "ftp", "all") if named.get(scheme)]):
        has_pac = sys.platform in ("win32", "darwin")
        yield Diagnosis("Proxy", "none", "a PAC file is not read; if your network has one, give --proxy" * has_pac)
    exempt = f", except {settings['no']}" if settings.get("no") else ""
    for scheme in schemes:
        try:
            yield Diagnosis("Proxy", f"{parse_proxy(named[scheme]).server} for {scheme}{exempt}")
        except ValueError as error:
            yield Diagnosis("Proxy", f"{scheme}_proxy is not valid", str(error), is_problem=True)


def _open_files() -> Diagnosis:
    is_low = (most := machine.open_files()) < _ENOUGH_OPEN_FILES and sys.platform != "win32"
    return Diagnosis("Open files", str(most), "kage opens fewer connections; raise the limit with ulimit -n" * is_low)


def _extras() -> Iterator[Diagnosis]:
    for extra, (purpose, modules) in _EXTRAS.items():
        if all(map(find_spec, modules)):
            yield Diagnosis(f"Extra {extra}", "installed")
        else:
            yield Diagnosis(f"Extra {extra}", "not installed", f"for {purpose}, run: {install_command(extra)}")
