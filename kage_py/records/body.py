"""Bytes in the store, which are checked against their SHA-256 when they are read."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import file_digest, sha256
from io import BufferedReader
from pathlib import Path

from kage_py.errors import DamagedState


@dataclass(frozen=True, slots=True)
class Body:
    digest: str
    size: int
    path: Path
    is_fresh: bool = field(default=False, compare=False)  # it was hashed as it was stored, a moment ago

    def read(self, start: int = 0, length: int = -1) -> bytes:
        """A part has no digest. Only a crawl reads parts, and it checks the whole state before it begins."""
        with self._opened() as file:
            file.seek(start)
            data = file.read(length)
        if not self.is_fresh and not start and not 0 <= length < self.size:
            self._compare(sha256(data).hexdigest(), len(data))
        return data

    def checked_path(self) -> Path:
        """For a reader that takes a file, as of a body too large for memory."""
        with self._opened() as file:
            self._compare(file_digest(file, "sha256").hexdigest(), file.tell())
        return self.path

    def is_intact(self) -> bool:
        try:
            self.checked_path()
        except DamagedState:
            return False
        return True

    def _compare(self, digest: str, size: int) -> None:
        if digest != self.digest:
            raise self._damaged("is cut short" if size < self.size else "does not match its checksum")

    @contextmanager
    def _opened(self) -> Iterator[BufferedReader]:
        try:
            with self.path.open("rb") as file:
                yield file
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.EIO):  # the others say nothing about the body
                raise
            raise self._damaged("is missing" if error.errno == errno.ENOENT else "cannot be read") from None

    def _damaged(self, how: str) -> DamagedState:
        return DamagedState(
            f"the state has lost data: {self.path} {how}; "
            "run kage clone again, which repairs the damaged state and keeps the mirror's files"
        )
