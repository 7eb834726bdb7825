"""Adds the table of all titles to a ZIM file.

The format makes it optional and libzim 9.3 stopped writing it, but older readers still look for it, and the zimcheck
of Debian 12 and 13 calls a file without it invalid.
"""

import mmap
import struct
from hashlib import file_digest, md5
from pathlib import Path

# From the start of the header: the number of entries, and the places of their pointers, the table and the checksum.
_COUNT, _POINTERS, _TABLE, _CHECKSUM = 24, 32, 40, 72
_ABSENT = 2**64 - 1
_REDIRECT = b"\xff\xff"


def add_title_table(path: Path) -> None:
    with path.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if _place(data, _TABLE) != _ABSENT:
                return
            (count,), pointers, end = (
                struct.unpack_from("<I", data, _COUNT),
                _place(data, _POINTERS),
                _place(data, _CHECKSUM),
            )
            order = sorted(range(count), key=lambda number: _title(data, _place(data, pointers + 8 * number)))
        for field, place in ((_TABLE, end), (_CHECKSUM, end + 4 * count)):
            file.seek(field)
            file.write(struct.pack("<Q", place))
        file.seek(end)
        file.write(struct.pack(f"<{count}I", *order))
        file.truncate()
        file.seek(0)
        file.write(file_digest(file, lambda: md5(usedforsecurity=False)).digest())


def _place(data: mmap.mmap, field: int) -> int:
    return int.from_bytes(data[field : field + 8], "little")


def _title(data: mmap.mmap, entry: int) -> bytes:
    """Its namespace, then its title or else its path."""
    start = entry + (12 if data[entry : entry + 2] == _REDIRECT else 16)
    middle = data.find(b"\0", start)
    return data[entry + 3 : entry + 4] + (data[middle + 1 : data.find(b"\0", middle + 1)] or data[start:middle])
