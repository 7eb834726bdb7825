"""Makes one file of a variant's segments. Runs in a worker process."""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from kage_py.errors import Unavailable
from kage_py.media.streams import UNREADABLE, Segment, Track, Variant
from kage_py.records import Body
from kage_py.store.bodies import Bodies

NEEDS_EXTRA = "a stream needs remuxing; pip install 'kage-py[media]' and clone again"
_MP4_BOXES = (b"ftyp", b"styp", b"moov", b"moof", b"sidx", b"free", b"emsg")
# Containers by FFmpeg's names. Browsers play these when the segments are merely put end to end.
_PLAYABLE = {"mp4": "{}/mp4", "webm": "{}/webm", "mp3": "audio/mpeg", "aac": "audio/aac"}
_ID3_HEADER = 10
Files = Mapping[str, Body]  # segments and keys, by URL


def check_joinable(variant: Variant, files: Files) -> None:
    """Raise if `join` would for the kind of stream. `files` need only hold what the first segment is read from."""
    if _needs_remuxing(variant, _container(_read(variant.tracks[0][0], files))) and not find_spec("av"):
        raise Unavailable(NEEDS_EXTRA)


def join(variant: Variant, files: Files, bodies: Bodies, spool: Path) -> tuple[Body, str]:
    """The stored file, and its type."""
    with ExitStack() as stack:

        def concatenated(track: Track) -> tuple[IO[bytes], str]:
            file = stack.enter_context(TemporaryFile(dir=spool))
            file.writelines(_read(segment, files) for segment in track)
            file.seek(0)
            return file, _container(_read(track[0], files))

        periods = (list(map(concatenated, period)) for period in variant.periods)
        if _needs_remuxing(variant, _container(_read(variant.tracks[0][0], files))):
            from kage_py.media.remux import remux  # PyAV is an extra

            file: IO[bytes] = stack.enter_context(TemporaryFile(dir=spool))
            container = remux(periods, file)
        else:
            [(file, container)] = next(periods)
        return bodies.put_stream(file), _PLAYABLE[container].format("video" if variant.has_video else "audio")


def _needs_remuxing(variant: Variant, container: str) -> bool:
    return len(variant.tracks) > 1 or container not in _PLAYABLE


def _container(data: bytes) -> str:
    """FFmpeg is always told this. Left to guess, it could take a segment for a playlist and open what that names."""
    if data[4:8] in _MP4_BOXES:
        return "mp4"
    if data.startswith(b"\x1a\x45\xdf\xa3"):
        return "webm"
    if data.startswith(b"\x47"):
        return "mpegts"
    if len(data) > 1 and data[0] == 0xFF and data[1] >= 0xE0:
        return "mp3" if data[1] & 0b110 else "aac"  # AAC has no layer number
    raise Unavailable(UNREADABLE, "its segments are in an unknown format")


def _read(segment: Segment, files: Files) -> bytes:
    data = files[segment.url].read(segment.start, segment.length)
    if len(data) < segment.length:
        raise Unavailable(UNREADABLE, "a segment is cut short")
    # A playlist may name the key after an initialisation segment, which is then not encrypted.
    if segment.encryption and data[4:8] != b"ftyp":
        data = _decrypted(data, files[segment.encryption.key_url].read(), segment.encryption.iv)
    while data.startswith(b"ID3"):  # a segment of bare sound starts with a tag that holds its time
        size = sum(byte << 7 * place for place, byte in enumerate(reversed(data[6:_ID3_HEADER])))
        data = data[_ID3_HEADER + size :]
    return data


def _decrypted(data: bytes, key: bytes, iv: bytes) -> bytes:
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes  # slow to import, and seldom needed
    from cryptography.hazmat.primitives.padding import PKCS7

    with suppress(ValueError):
        cipher, padding = Cipher(algorithms.AES128(key), modes.CBC(iv)).decryptor(), PKCS7(128).unpadder()
        return padding.update(cipher.update(data) + cipher.finalize()) + padding.finalize()
    raise Unavailable(UNREADABLE, "its key does not fit")
