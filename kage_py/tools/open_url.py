"""`open_url`: one resource that is fetched when it is first needed, and the URL schemes that can do so."""

import hashlib
import re
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import RLock
from typing import BinaryIO, Self

from kage_py.errors import KageError, UsageError

_SCHEME = r"[a-z][a-z\d+.-]*"
_SUFFIX = re.compile(r"//[^/]*/.*?((\.tar)?\.[a-z\d]{1,10})\Z", re.IGNORECASE | re.ASCII)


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
    from kage_py.tools.web_scheme import Web  # the engine is slow to import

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


class UrlResource:
    """What `open_url` returns."""

    def __init__(self, scheme: Scheme) -> None:
        self._scheme = scheme
        self._path: Path | None = None
        self._is_asked_for = False
        self._digests: dict[str, str] = {}
        self._lock = RLock()
        self._cleanup = ExitStack()
        self._cleanup.callback(scheme.close)
        self._close = weakref.finalize(self, self._cleanup.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Remove the temporary file, and end any connection."""
        with self._lock:
            self._close()

    def retrieve(self) -> Path:
        """Download all of it, once, into a temporary file."""
        with self._fetching():
            if not self._path:
                self._path = self._download()
            return self._path

    def read(self, size: int | None = -1, offset: int = 0) -> bytes:
        """Up to `size` bytes from `offset`; by default, all. Only that part is fetched, where the server allows."""
        if not isinstance(size, int | None) or not isinstance(offset, int) or offset < 0:
            raise UsageError(f"read({size!r}, {offset!r}): give whole numbers, and an offset of 0 or more")
        size = None if size is None or size < 0 else size
        with self._fetching():
            if size == 0:
                return b""
            if not self._path and (size or offset) and (part := self._scheme.read(size, offset)) is not None:
                return part
            length = self.retrieve().stat().st_size
            with self.retrieve().open("rb") as file:
                file.seek(min(offset, length))
                return file.read(min(size or length, length))

    @property
    def path(self) -> Path:
        """Looking at an attribute, as a debugger does, must not be what starts a download."""
        if not self._is_asked_for:
            raise UsageError("nothing has been fetched yet: call retrieve() first")
        return self.retrieve()

    @property
    def md5(self) -> str:
        return self._digest("md5")

    @property
    def sha256(self) -> str:
        return self._digest("sha256")

    def _digest(self, name: str) -> str:
        if name not in self._digests:
            with self._lock, self.path.open("rb") as file:
                digest = hashlib.file_digest(file, lambda: hashlib.new(name, usedforsecurity=False))
            self._digests[name] = digest.hexdigest()
        return self._digests[name]

    def _download(self) -> Path:
        # Many readers choose by the ending of a name.
        suffix = _SUFFIX.search(re.split("[?#]", self._scheme.url)[0])
        with ExitStack() as unless_whole:
            folder = unless_whole.enter_context(TemporaryDirectory(prefix="kage-"))
            path = Path(folder, "resource" + (suffix[1] if suffix else ""))
            with path.open("wb") as file:
                self._scheme.retrieve(file)
            self._cleanup.push(unless_whole.pop_all())
        return path

    @contextmanager
    def _fetching(self) -> Iterator[None]:
        with self._lock:
            if not self._close.alive:
                raise UsageError("the resource is closed")
            self._is_asked_for = True
            try:
                yield
            except OSError as error:
                raise FetchError(str(error)) from error
