"""The URL schemes that `open_url` knows."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import BinaryIO

from kage_py.errors import KageError, UsageError

_SCHEME = r"[a-z][a-z\d+.-]*"


class FetchError(KageError):
    """The resource at a URL cannot be had."""


class Scheme(ABC):
    """Reaches the resource at one URL. The constructor may refuse the URL with ValueError, and fetches nothing."""

    def __init__(self, url: str) -> None:
        self.url = url

    @abstractmethod
    def retrieve(self, file: BinaryIO) -> None:
        """Write all of the resource to `file`."""

    def read(self, size: int | None, offset: int) -> bytes | None:
        """A part of the resource; with no `size`, up to its end. None if it can only be had whole."""
        return None

    def close(self) -> None:  # noqa: B027
        """Let go of any connection."""


def _web(url: str, **options: object) -> Scheme:
    from kage_py.tools.trawl.web import Web  # the engine is slow to import

    return Web(url, options)


_REGISTRY: dict[str, Callable[..., Scheme]] = dict.fromkeys(("http", "https", "ftp"), _web)


def register_scheme(name: str, scheme: Callable[..., Scheme]) -> None:
    """Have `open_url(url, **options)` call `scheme(url, **options)` for the URLs that start with `name:`."""
    if not isinstance(name, str) or not re.fullmatch(_SCHEME, name.lower(), re.ASCII):
        raise UsageError(f"{name!r} is not the name of a scheme, such as 's3'")
    if not callable(scheme):
        raise UsageError(f"{scheme!r} is not a subclass of Scheme")
    _REGISTRY[name.lower()] = scheme


def scheme_for(url: str, options: dict[str, object]) -> Scheme:
    """The messages leave the URL out, since an invalid one can hold a password anywhere."""
    match = re.match(f"({_SCHEME}):.", url.strip().lower(), re.ASCII) if isinstance(url, str) else None
    if not match:
        raise UsageError("not a URL: give a string such as https://example.com/data.csv")
    if match[1] not in _REGISTRY:
        raise UsageError(f"unsupported URL scheme {match[1]!r}; known are {', '.join(sorted(_REGISTRY))}")
    try:
        return _REGISTRY[match[1]](url.strip(), **options)
    except ValueError as error:
        raise UsageError(f"not a valid {match[1]} URL: {error}") from error
