"""Copies the packets of several tracks and periods into one container, with PyAV. Nothing is encoded again."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from fractions import Fraction
from itertools import chain
from typing import IO, Any

import av
from av.container import InputContainer, OutputContainer
from av.stream import Stream

from kage_py.errors import Unavailable
from kage_py.media.streams import UNREADABLE

Source = tuple[IO[bytes], str]  # a track's file, and the name of its container
_NO_OTHER_FILES = {"protocol_whitelist": "none"}
_REPEATABLE = {"fflags": "+bitexact"}  # no version, date or random id in the file
_WITHOUT_TIMESTAMPS = ("aac", "mp3")


def remux(periods: Iterator[Sequence[Source]], file: IO[bytes]) -> str:
    """Returns the name of the container that it wrote."""
    first = next(periods)
    container = "webm" if all(name == "webm" for _, name in first) else "mp4"
    try:
        with av.open(file, "w", format=container, container_options=_REPEATABLE) as output:
            muxer = _Muxer(output)
            for period in chain([first], periods):
                muxer.append(period)
    except (av.FFmpegError, ValueError) as error:
        raise Unavailable(UNREADABLE, "its segments could not be joined") from error
    return container


class _Muxer:
    def __init__(self, output: OutputContainer) -> None:
        self._output = output
        self._targets: dict[str, Stream] = {}  # by type: video or audio
        self._formats: dict[str, tuple[str, bytes | None]] = {}
        self._last_decoded: dict[str, Fraction] = {}  # this and `_end` are in seconds of the output
        self._end = Fraction(0)

    def append(self, period: Sequence[Source]) -> None:
        with ExitStack() as stack:
            inputs = [
                stack.enter_context(av.open(file, "r", format=name, container_options=_NO_OTHER_FILES))
                for file, name in period
            ]
            # A separate track of sound takes the place of any that comes with the pictures.
            streams = {s.type: s for each in inputs for s in (*each.streams.video[:1], *each.streams.audio[:1])}
            self._add_targets(streams.values())
            shift = self._end - min((_start(each) for each in streams.values() if _is_timed(each)), default=0)
            packets = [_packets(each, list(streams.values()), shift, self._end) for each in inputs]
            for packet in heapq.merge(*packets, key=lambda packet: packet.dts * packet.time_base):
                self._write(packet)
        for file, _ in period:
            file.close()  # a stream may have more periods than a process may have open files

    def _add_targets(self, streams: Iterable[Stream]) -> None:
        """MPEG-TS repeats a codec's settings among its packets. Elsewhere they are given once, and may not change."""
        formats: dict[str, tuple[str, bytes | None]] = {}
        for stream in streams:
            codec, is_repeated = stream.codec_context, stream.container.format.name == "mpegts"
            if not codec:
                raise Unavailable(UNREADABLE, "its codec is unknown")
            formats[stream.type] = codec.name, None if is_repeated else codec.extradata
            if not self._formats:
                self._targets[stream.type] = self._output.add_stream_from_template(stream, opaque=True)
        if not formats or not formats.items() <= (self._formats or formats).items():
            raise Unavailable(UNREADABLE, "its format changes midway" if formats else "it has no pictures or sound")
        self._formats = self._formats or formats

    def _write(self, packet: Any) -> None:
        kind, unit = packet.stream.type, packet.time_base
        # Where periods meet, packets may overlap a little, and a container takes only rising times.
        if kind in self._last_decoded and packet.dts * unit <= self._last_decoded[kind]:
            packet.dts = int(self._last_decoded[kind] / unit) + max(round(Fraction(1, 1000) / unit), 1)
            packet.pts = max(packet.pts, packet.dts)
        self._last_decoded[kind] = packet.dts * unit
        self._end = max(self._end, (packet.pts + (packet.duration or 0)) * unit)
        packet.stream = self._targets[kind]
        self._output.mux(packet)


def _is_timed(stream: Stream) -> bool:
    return stream.container.format.name not in _WITHOUT_TIMESTAMPS


def _start(stream: Stream) -> Fraction:
    return (stream.start_time or 0) * (stream.time_base or Fraction(0))


def _packets(source: InputContainer, wanted: list[Stream], shift: Fraction, start: Fraction) -> Iterator[Any]:
    """Moved by `shift` seconds. Bare sound has no times of its own, and begins at the period's `start`."""
    for packet in source.demux():
        if packet.stream in wanted and packet.pts is not None and packet.time_base:
            ticks = round((shift if _is_timed(packet.stream) else start) / packet.time_base)
            packet.dts = (packet.pts if packet.dts is None else packet.dts) + ticks
            packet.pts += ticks
            yield packet
