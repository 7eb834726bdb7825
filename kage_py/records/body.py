"""Bytes in the store."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Body:
    digest: str
    size: int
    path: Path

    def read(self, start: int = 0, length: int = -1) -> bytes:
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(length)
