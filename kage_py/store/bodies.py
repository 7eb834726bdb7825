"""Bodies on disk, each named by its SHA-256."""

import hashlib
import os
import shutil
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from tempfile import mkstemp
from typing import IO

from kage_py.records import Body


class Bodies:
    """Safe to use from any thread."""

    def __init__(self, folder: Path, spool: Path) -> None:
        self._folder = folder
        self._spool = spool

    def get(self, digest: str, size: int = 0) -> Body:
        return Body(digest, size, self.path(digest))

    def path(self, digest: str) -> Path:
        return self._folder.joinpath(digest[:2], digest)

    def has(self, digest: str) -> bool:
        return self.path(digest).exists()

    def put(self, data: bytes) -> Body:
        return self.put_stream(BytesIO(data))

    def put_stream(self, stream: IO[bytes]) -> Body:
        stream.seek(0)
        digest = hashlib.sha256()
        while chunk := stream.read(2**20):
            digest.update(chunk)
        name = digest.hexdigest()
        body = Body(name, stream.tell(), self.path(name), is_fresh=True)
        if not (body.path.exists() and body.is_intact()):
            stream.seek(0)
            self._write(stream, body.path)
        return body

    def _write(self, stream: IO[bytes], path: Path) -> None:
        descriptor, partial = mkstemp(dir=self._spool)
        with os.fdopen(descriptor, "wb") as file:
            shutil.copyfileobj(stream, file)
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
        Path(partial).replace(path)

    def prefixes(self) -> list[str]:
        """Each stands for a 256th of the bodies."""
        return [folder.name for folder in self._folder.glob("[0-9a-f][0-9a-f]")]

    def drop_damaged(self, prefix: str) -> None:
        for path in self._folder.glob(f"{prefix}/*"):
            if not self.get(path.name).is_intact():
                path.unlink(missing_ok=True)

    def drop_unless(self, is_used: Callable[[str], bool]) -> None:
        for path in self._folder.glob("*/*"):
            if not is_used(path.name):
                path.unlink()
