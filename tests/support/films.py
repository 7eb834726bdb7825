"""Short films, packaged by FFmpeg as real sites' are."""

from fractions import Fraction
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import av

RATE, SAMPLE_RATE, SAMPLES = 10, 48_000, 960
MP4_CODECS, FREE_CODECS = ("libx264", "aac"), ("libvpx-vp9", "libopus")  # not every Chromium has the first pair


@cache
def packaged(name, seconds=3, codecs=MP4_CODECS, width=64, **options):
    """Routes for the file `name` and for its segments. A codec that is None leaves its track out."""
    options = {
        ".m3u8": {"hls_time": "1", "hls_playlist_type": "vod"},
        ".mpd": {"seg_duration": "1"},
    }.get(Path(name).suffix, {}) | options
    with TemporaryDirectory() as folder:
        (path := Path(folder + name)).parent.mkdir(parents=True, exist_ok=True)
        with av.open(str(path), "w", options=options) as output:
            tracks = [_pictures(output, codecs[0], seconds, width), _sound(output, codecs[1], seconds)]
            packets = [
                each for stream, frames in tracks if stream for f in (*frames, None) for each in stream.encode(f)
            ]
            output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
        return {f"/{each.relative_to(folder)}": each.read_bytes() for each in path.parent.iterdir()}


def _pictures(output, codec, seconds, width):
    if not codec:
        return None, []
    stream = output.add_stream(codec, RATE, {"g": str(RATE), "sc_threshold": "0"}, width=width, height=48)
    frames = [av.VideoFrame(width, 48, "yuv420p") for _ in range(seconds * RATE)]
    for number, frame in enumerate(frames):
        frame.pts, frame.time_base = number, Fraction(1, RATE)
        for plane in frame.planes:
            plane.update(bytes([60 + number]) * plane.buffer_size)
    return stream, frames


def _sound(output, codec, seconds):
    if not codec:
        return None, []
    stream = output.add_stream(codec, SAMPLE_RATE, layout="mono", bit_rate=32_000)
    frames = [av.AudioFrame("s16", "mono", SAMPLES) for _ in range(seconds * SAMPLE_RATE // SAMPLES)]
    for number, frame in enumerate(frames):
        frame.pts, frame.sample_rate, frame.time_base = number * SAMPLES, SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
        frame.planes[0].update(bytes(frame.planes[0].buffer_size))
    return stream, frames


def decoded(path):
    """The whole seconds that each track lasts when all of it is decoded, by its type."""
    times = {}
    with av.open(str(path)) as film:
        for frame in film.decode():
            times.setdefault("video" if isinstance(frame, av.VideoFrame) else "audio", []).append(frame.time)
    assert all(each == sorted(each) for each in times.values())
    start = min(map(min, times.values()))
    return {kind: round(max(each) - start) for kind, each in times.items()}
