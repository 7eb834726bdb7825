"""One resource, fetched when that is asked for, and gone when it is closed."""

import hashlib
import re
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import RLock
from typing import Self

from kage_py.errors import UsageError
from kage_py.tools.trawl.schemes import FetchError, Scheme

_SUFFIX = re.compile(r"//[^/]*/.*?((\.tar)?\.[a-z\d]{1,10})\Z", re.IGNORECASE | re.ASCII)


class UrlResource:
    """What `open_url` returns."""

    def __init__(self, scheme: Scheme) -> None:
        self._scheme = scheme
        self._path: Path | None = None
        self._is_asked_for = False
        self._digests: dict[str, str] = {}
        self._turn = RLock()
        self._cleanup = ExitStack()
        self._cleanup.callback(scheme.close)
        self._close = weakref.finalize(self, self._cleanup.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Remove the temporary file, and end any connection."""
        with self._turn:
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
            with self._turn, self.path.open("rb") as file:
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
        with self._turn:
            if not self._close.alive:
                raise UsageError("the resource is closed")
            self._is_asked_for = True
            try:
                yield
            except OSError as error:
                raise FetchError(str(error)) from error
