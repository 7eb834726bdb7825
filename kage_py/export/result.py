"""What `pack` returns."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Pack:
    file: Path
    format: str
    pages: int
    size: int  # in bytes
