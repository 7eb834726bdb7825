"""One tree of errors. A failed run raises a KageError; a failed URL is a UrlError, which the crawl records."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from kage_py import machine, urls
from kage_py.reasons import Cause, blocked, cause_of


class KageError(Exception):
    """The run cannot go on. The message is one line, written for the user."""

    exit_code = 1


class UsageError(KageError):
    """An argument or option is wrong."""

    exit_code = 2


class SeedError(KageError):
    """No seed led to anything that could be saved."""


class BrowserError(KageError):
    """No browser could be found or started."""


class StoreError(KageError):
    """The mirror or its state cannot be read or written."""


class DamagedState(StoreError):
    """A stored body is missing, or is not what was stored."""


class UrlError(Exception):
    """One URL yields nothing. `reason` groups URLs in the summary; `detail` is about this one."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(f"{reason} ({detail})" if detail else reason)
        self.reason = reason
        self.detail = detail

    @property
    def cause(self) -> Cause:
        return cause_of(self.reason)


class Skipped(UrlError):
    """A rule that the user can expect leaves the URL out."""


class Alias(Skipped):
    """The content is that of another URL, which has a visit of its own."""

    def __init__(self, url: str, anchor: str = "") -> None:
        super().__init__("the same as another page")
        self.url = url
        self.anchor = anchor or urls.anchor(url)


class Unavailable(UrlError):
    """The site says that there is nothing to save, or a limit cuts it: a warning."""


class Failed(UrlError):
    """There should be something to save, and we did not get it."""


class Blocked(Failed):
    """The site answers with a challenge or a login in place of the page."""

    def __init__(self, how: str, detail: str = "") -> None:
        super().__init__(blocked(how), detail)


class Transient(Failed):
    """A failure that another attempt may cure."""


class TimedOut(Transient):
    """The server kept silent for all of --timeout."""


class TooSlow(TimedOut):
    """The answer began, and then came more slowly than --min-rate."""


class Stalled(Failed):
    """A page has waited as long as it may for this, and goes on without it."""


class NoTls(Transient):
    """Nothing at the address speaks TLS, or listens at all."""


class UnknownHost(Failed):
    """DNS has no address for the name."""


class TooLarge(Unavailable):
    """The body is over its size limit, or never ends."""


class WorkerLost(Failed, KageError):
    """The process that did some work died twice over it. In a crawl that costs one URL, and elsewhere the run."""


def install_command(extra: str) -> str:
    return machine.command_line(("pip", "install", f"kage-py[{extra}]"))


def require(extra: str, *modules: str) -> None:
    for module in modules:
        if not find_spec(module):
            raise KageError(f"this needs {module}; install it with: {install_command(extra)}")


log = logging.getLogger(__name__)


@contextmanager
def isolate_errors() -> Iterator[None]:
    """An error that we did not foresee becomes the failure of the URL at hand. Trouble with the disk still raises."""
    try:
        yield
    except (UrlError, KageError, OSError):
        raise
    except Exception as error:
        log.debug("unforeseen error", exc_info=True)
        raise Failed("a bug in kage", ascii(error)[:300]) from error
