"""A mirror as one file: ZIM, WARC, WACZ, zip or JSONL.

Each format is a module with `write(view, path)`, which reads the mirror through a `MirrorView`. `pack.FORMATS` lists
them. `import kage_py` loads this file, so it imports none of them.
"""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Pack:
    """What `pack` returns."""

    file: Path
    format: str
    pages: int
    size: int  # in bytes
