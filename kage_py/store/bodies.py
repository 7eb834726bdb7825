"""Bodies on disk, each named by its SHA-256."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from kage_py.records import Body


class Bodies:
    """Safe to use from any thread."""

    def __init__(self, folder: Path, spool: Path) -> None:
        self._folder = folder
        self._spool = spool

    def get(self, digest: str, size: int = 0) -> Body:
        return Body(digest, size, self._folder.joinpath(digest[:2], digest))

    def has(self, digest: str) -> bool:
        return self.get(digest).path.exists()

    def put(self, data: bytes) -> Body:
        return self.put_stream(BytesIO(data))

    def put_stream(self, stream: IO[bytes]) -> Body:
        stream.seek(0)
        digest = hashlib.sha256()
        while chunk := stream.read(2**20):
            digest.update(chunk)
        body = self.get(digest.hexdigest(), stream.tell())
        if not (body.path.exists() and body.is_intact()):
            body.path.parent.mkdir(parents=True, exist_ok=True)
            stream.seek(0)
            with NamedTemporaryFile(dir=self._spool, delete=False) as partial:
                shutil.copyfileobj(stream, partial)
            Path(partial.name).replace(body.path)
        return replace(body, is_fresh=True)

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
