"""Reads HLS playlists (RFC 8216)."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from typing import NamedTuple

import m3u8

from kage_py.errors import Unavailable
from kage_py.media.streams import (
    LIVE,
    MOST_SEGMENTS,
    PROTECTED,
    UNREADABLE,
    Encryption,
    Segment,
    Track,
    Variant,
    preference,
    resolve,
)
from kage_py.records import Response

_AUDIO_CODECS = ("mp4a", "ac-3", "ec-3", "opus", "flac", "alac", "mp3")


class Listing(NamedTuple):
    """A variant as the master playlist describes it."""

    playlists: tuple[str, ...]  # its own, then that of its sound if that is separate
    bandwidth: int = 0
    has_video: bool = True
    lacks_tracks: bool = False


def is_playlist(start: bytes) -> bool:
    """A plain M3U file, such as a radio station's, has none of HLS's tags."""
    return start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"#EXTM3U") and b"#EXT-X-" in start


def listings(response: Response) -> list[Listing]:
    """Best first. A media playlist is its own only variant."""
    with _parsed(response) as master:
        if not master.is_variant:
            return [Listing((response.url,))]
        ranked = sorted(master.playlists, key=lambda each: preference(each.stream_info.codecs or "", _bandwidth(each)))
        found = [_listing(each, master, response.url) for each in ranked]
    return [each for each in found if each.has_video] or found


def variant(listing: Listing, responses: Sequence[Response]) -> Variant:
    """`responses` are those for the listing's playlists."""
    renditions, seconds = [], 0.0
    for response in responses:
        with _parsed(response) as playlist:
            renditions.append(_tracks(playlist, response.url))
            seconds = sum(segment.duration or 0 for segment in playlist.segments)
    periods = tuple(zip_longest(*renditions, fillvalue=()))
    if not periods or not all(map(all, periods)):
        raise Unavailable(UNREADABLE, "its pictures and sound do not match" if periods else "it has no segments")
    return Variant(periods, seconds, listing.bandwidth, listing.has_video, listing.lacks_tracks)


@contextmanager
def _parsed(response: Response) -> Iterator[m3u8.M3U8]:
    """The library leaves many values as text, so a malformed one may also come up in the block."""
    try:
        yield m3u8.M3U8(response.body.read().decode("utf-8-sig", errors="replace"))
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise Unavailable(UNREADABLE, "its playlist is malformed") from error


def _bandwidth(playlist: m3u8.Playlist) -> int:
    return int(playlist.stream_info.average_bandwidth or playlist.stream_info.bandwidth or 0)


def _listing(playlist: m3u8.Playlist, master: m3u8.M3U8, base: str) -> Listing:
    info = playlist.stream_info
    sounds = [each for each in master.media if each.type == "AUDIO" and each.group_id == info.audio]
    sound = max(sounds, key=lambda each: each.default == "YES", default=None)
    addresses = dict.fromkeys(filter(None, (playlist.uri, sound and sound.uri)))  # without one, the sound is inside
    is_audio = all(codec.strip().lower().startswith(_AUDIO_CODECS) for codec in (info.codecs or "").split(","))
    lacks_tracks = len({each.language for each in sounds}) > 1 or any(each.type == "SUBTITLES" for each in master.media)
    return Listing(tuple(resolve(each, base) for each in addresses), _bandwidth(playlist), not is_audio, lacks_tracks)


def _tracks(playlist: m3u8.M3U8, base: str) -> list[Track]:
    """One for each period. A discontinuity or a new initialisation segment starts one."""
    if not playlist.is_endlist and playlist.playlist_type != "vod":
        raise Unavailable(LIVE)
    if len(playlist.segments) > MOST_SEGMENTS:
        raise Unavailable(UNREADABLE, f"over {MOST_SEGMENTS:,} segments")
    tracks: list[list[Segment]] = []
    header, end = None, 0
    for number, entry in enumerate(playlist.segments, playlist.media_sequence or 0):
        if entry.gap_tag or not entry.uri:
            continue
        encryption, section = _encryption(entry.key, number, base), entry.init_section
        own_header = section and Segment(resolve(section.uri, base), *_span(section.byterange, 0))
        if not tracks or entry.discontinuity or own_header != header:
            header = own_header
            tracks.append([header._replace(encryption=encryption)] if header else [])
        start, length = _span(entry.byterange, end)
        tracks[-1].append(Segment(resolve(entry.uri, base), start, length, encryption))
        end = start + length
    return list(map(tuple, tracks))


def _span(byterange: str | None, previous_end: int) -> tuple[int, int]:
    """The start and length in `length@start`. Without a start, it follows the previous range."""
    if not byterange:
        return 0, -1
    length, _, start = byterange.partition("@")
    return max(int(start or previous_end), 0), int(length)


def _encryption(key: m3u8.Key | None, number: int, base: str) -> Encryption | None:
    if not key or key.method == "NONE":
        return None
    if key.method != "AES-128" or key.keyformat not in (None, "identity"):
        raise Unavailable(PROTECTED)
    return Encryption(resolve(key.uri or "", base), (int(key.iv, 16) if key.iv else number).to_bytes(16))
