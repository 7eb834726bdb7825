"""An HLS or DASH stream becomes one file, or else a link to the live page and a warning."""

import re

import av
import pytest
from aiohttp import web
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7

import kage_py
from kage_py.media import join
from tests.support.crawling import hrefs
from tests.support.films import FREE_CODECS, decoded, packaged
from tests.support.mirror import tree
from tests.support.server import html, png, redirect, reply

HLS, DASH = "/v/a.m3u8", "/v/a.mpd"
BOTH, SOUND = {"video": 3, "audio": 3}, {"audio": 3}
FMP4 = {"hls_segment_type": "fmp4"}
KEY = bytes(range(16))


def page(address):
    return {"/": html(f'<video controls poster="/p.png"><source src="{address}"></video>'), "/p.png": png("red")}


def edited(routes, name, old, new):
    text, changes = re.subn(old, new, routes[name].decode(), count=1)
    assert changes
    return routes | {name: text.encode()}


def master(*lines):
    return {HLS: "\n".join(("#EXTM3U", *lines, "")).encode()}


def separate_sound(sound):
    media = '#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="{0}",DEFAULT={1},URI="/{0}/a.m3u8"'
    lines = (media.format("gone", "NO"), media.format("sound", "YES"), '#EXT-X-STREAM-INF:BANDWIDTH=9,AUDIO="a"')
    return master(*lines, "../film/a.m3u8") | packaged("/film/a.m3u8", codecs=("libx264", None)) | sound


def bare_sound(name):
    tag = b"ID3\x04\x00\x00\x00\x00\x01\x00" + bytes(128)
    data = packaged(name, codecs=(None, "aac" if name.endswith("aac") else "libmp3lame"))[name]
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{name}\n#EXT-X-ENDLIST\n"
    return {name: tag + data, "/sound/a.m3u8": playlist.encode()}


def encrypted():
    routes = edited(packaged(HLS), HLS, "#EXTINF", '#EXT-X-KEY:METHOD=AES-128,URI="/key"\n#EXTINF') | {"/key": KEY}
    for number in range(3):
        padder, cipher = PKCS7(128).padder(), Cipher(algorithms.AES(KEY), modes.CBC(number.to_bytes(16))).encryptor()
        routes[f"/v/a{number}.ts"] = cipher.update(padder.update(routes[f"/v/a{number}.ts"]) + padder.finalize())
    return routes


def twice(routes, name, pattern, between=""):
    return edited(routes, name, f"(?s){pattern}", rf"\g<0>{between}\g<0>")


def two_periods():
    routes = edited(packaged(DASH), DASH, 'start="PT0.0S"', 'duration="PT3S"')
    return twice(routes, DASH, "<Period.*</Period>")


SAVED = {
    "transport stream": (lambda: packaged(HLS), BOTH),
    "fragmented MP4": (lambda: packaged(HLS, **FMP4), BOTH),
    "byte ranges": (lambda: packaged(HLS, hls_flags="single_file", **FMP4), BOTH),
    "ranges that follow on": (lambda: edited(packaged(HLS, hls_flags="single_file"), HLS, r"@[1-9]\d*", ""), BOTH),
    "separate sound": (lambda: separate_sound(packaged("/sound/a.m3u8", codecs=(None, "aac"))), BOTH),
    "separate bare sound": (lambda: separate_sound(bare_sound("/sound/a.aac")), BOTH),
    "only MP3": (lambda: bare_sound("/sound/a.mp3") | {HLS: redirect("/sound/a.m3u8")}, SOUND),
    "AES-128": (encrypted, BOTH),
    "discontinuity": (
        lambda: twice(packaged(HLS), HLS, r"#EXTINF.*\.ts\n", "#EXT-X-DISCONTINUITY\n"),
        {"video": 6, "audio": 6},
    ),
    "timeline": (lambda: packaged(DASH), BOTH),
    "timeline by time": (lambda: packaged(DASH, codecs=("libx264", None), media_seg_name="$Time$.m4s"), {"video": 3}),
    "repeats to the end": (lambda: edited(packaged(DASH), DASH, 'r="2"', 'r="-1"'), BOTH),
    "template": (lambda: packaged(DASH, use_timeline="0"), BOTH),
    "list": (lambda: packaged(DASH, use_template="0"), BOTH),
    "list of ranges": (lambda: packaged(DASH, single_file="1"), BOTH),
    "whole files": (
        lambda: edited(packaged(DASH, single_file="1"), DASH, "(?s)<SegmentList.*?</SegmentList>", "<SegmentBase/>"),
        BOTH,
    ),
    "WebM": (lambda: packaged(DASH, codecs=FREE_CODECS, dash_segment_type="webm"), BOTH),
    "periods": (two_periods, {"video": 6, "audio": 6}),
}


def address_in(routes):
    return HLS if HLS in routes else DASH


@pytest.mark.parametrize("name", SAVED)
def test_a_stream_becomes_one_file(serve, clone, name):
    make, expected = SAVED[name]
    address = address_in(routes := make())
    mirror = clone(serve(routes | page(address)).url)
    assert (mirror.result.warnings, mirror.saved("asset")) == ((), ["/p.png", address])
    assert decoded(mirror.file(address)) == expected
    assert mirror.file(address).suffix in (".mp4", ".webm", ".mp3")
    assert mirror.file(address).name in mirror.text("/")


BARE_PLAYLIST = b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n/never.ts\n#EXT-X-ENDLIST\n"
LOST = {
    "live HLS": (lambda: edited(packaged(HLS, hls_playlist_type="event"), HLS, "#EXT-X-ENDLIST", ""), "live stream"),
    "live DASH": (lambda: edited(packaged(DASH), DASH, '"static"', '"dynamic"'), "live stream"),
    "FairPlay": (lambda: edited(encrypted(), HLS, "AES-128", "SAMPLE-AES"), "DRM"),
    "Widevine": (lambda: edited(packaged(DASH), DASH, "<Representation", "<ContentProtection/><Representation"), "DRM"),
    "missing segment": (lambda: packaged(HLS) | {"/v/a1.ts": reply(status=404)}, "a1.ts: HTTP 404"),
    "page for a segment": (lambda: packaged(HLS) | {"/v/a1.ts": reply(html("Sorry"))}, "an HTML page"),
    "playlist for a segment": (lambda: packaged(HLS) | {"/v/a0.ts": BARE_PLAYLIST}, "unknown format"),
    "local file": (lambda: edited(packaged(HLS), HLS, "a1.ts", "file:///a1.ts"), "other than a web address"),
    "wrong key": (lambda: encrypted() | {"/key": b"short"}, "key does not fit"),
    "malformed HLS": (lambda: edited(packaged(HLS), HLS, "#EXTINF:1", "#EXTINF:one"), "malformed"),
    "malformed DASH": (lambda: edited(packaged(DASH), DASH, ' d="', ' d="x'), "malformed"),
    "endless DASH": (lambda: edited(packaged(DASH), DASH, 'r="2"', 'r="9999999999"'), "100,000 segments"),
    "robots.txt": (lambda: packaged(HLS) | {"/robots.txt": "User-agent: *\nDisallow: /v/"}, "--no-robots"),
}


@pytest.mark.parametrize("name", LOST)
def test_a_stream_that_cannot_be_saved_links_to_the_live_page(serve, clone, name):
    make, words = LOST[name]
    address = address_in(routes := make())
    site = serve(routes | page(address))
    mirror = clone(site.url)
    [warning] = mirror.result.warnings
    assert words in f"{warning.reason} {warning.detail}"
    assert (hrefs(mirror, "/"), mirror.saved("asset")) == ([f"{site.url}/"], ["/p.png"])
    assert "/never.ts" not in site.paths


def ladder(high_bandwidth):
    rungs = {
        "low": "BANDWIDTH=40000",
        "high": f"BANDWIDTH={high_bandwidth}",
        "hevc": 'BANDWIDTH=900000,CODECS="hvc1.1.6.L93.B0"',
        "sound": 'BANDWIDTH=950000,CODECS="mp4a.40.2"',
    }
    routes = master(*(f"#EXT-X-STREAM-INF:{info}\n/{name}/a.m3u8" for name, info in rungs.items()))
    high = dict(packaged("/high/a.m3u8", width=128))
    high["/high/a2.ts"] += (b"\x47\x1f\xff\x10" + bytes(184)) * 1000  # padding
    others = dict.fromkeys(("/hevc/a.m3u8", "/sound/a.m3u8"), BARE_PLAYLIST)
    return routes | packaged("/low/a.m3u8") | high | others | page(HLS)


@pytest.mark.parametrize(
    ("bandwidth", "limit", "width", "is_high_fetched"),
    [(800_000, "0", 128, True), (800_000, "100KB", 64, False), (50_000, "100KB", 64, True)],
)
def test_the_best_variant_that_fits_is_chosen(serve, clone, bandwidth, limit, width, is_high_fetched):
    site = serve(ladder(bandwidth))
    with av.open(str(clone(site.url, max_file_size=limit).file(HLS))) as film:
        assert (film.streams.video[0].width, "/high/a0.ts" in site.paths) == (width, is_high_fetched)


def test_a_stream_far_over_the_limit_is_not_fetched(serve, clone):
    site = serve(ladder(800_000))
    [warning] = clone(site.url, max_file_size="2KB").result.warnings
    assert (warning.reason, "--max-file-size" in warning.detail) == ("too large", True)
    assert not [path for path in site.paths if path.endswith(".ts")]


def test_filters_apply_to_segments(serve, clone):
    site = serve(packaged(HLS) | page(HLS))
    assert clone(site.url, filter=["-*.ts"]).saved("asset") == ["/p.png"]
    assert not [path for path in site.paths if path.endswith(".ts")]


def test_subtitles_that_are_left_out_are_named(serve, clone):
    subtitles = '#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="s",NAME="en",URI="en.m3u8"'
    routes = master(subtitles, "#EXT-X-STREAM-INF:BANDWIDTH=9", "/low/a.m3u8") | packaged("/low/a.m3u8")
    mirror = clone(serve(routes | page(HLS)).url)
    assert (decoded(mirror.file(HLS)), ["subtitles" in each.reason for each in mirror.result.warnings]) == (
        BOTH,
        [True],
    )


def test_without_the_extra_only_remuxing_is_missing(serve, clone, monkeypatch):
    monkeypatch.setattr(join, "find_spec", lambda _: None)
    players = html(f'<video src="{HLS}"></video><video src="/mp4/a.m3u8"></video>')
    site = serve(packaged(HLS) | packaged("/mp4/a.m3u8", **FMP4) | {"/": players})
    mirror = clone(site.url)
    assert (mirror.saved("asset"), [each.reason for each in mirror.result.warnings]) == (
        ["/mp4/a.m3u8"],
        [join.NEEDS_EXTRA],
    )
    assert "/v/a1.ts" not in site.paths


@pytest.mark.parametrize("name", ["separate sound", "WebM"])
def test_an_update_and_a_rebuild_change_no_byte(serve, clone, name):
    address = address_in(routes := SAVED[name][0]())
    sent = []

    def revalidated(request):
        if request.headers.get("If-None-Match"):
            return web.Response(status=304)
        sent.append(request.path)
        return web.Response(body=routes[request.path], headers={"ETag": '"1"'})

    site = serve(dict.fromkeys(routes, revalidated) | page(address))
    first = tree(folder := clone(site.url).folder)
    sent.clear()
    assert (tree(clone(site.url).folder), sent) == (first, [])
    clone(site.url).file(address).unlink()
    kage_py.rebuild(folder)
    assert tree(folder) == first


def test_an_outage_keeps_the_earlier_file(serve, clone):
    site = serve(packaged(HLS) | page(HLS))
    clone(site.url)
    site.routes["/v/a1.ts"] = reply(status=500)
    mirror = clone(site.url, retries=0)
    assert (decoded(mirror.file(HLS)), [each.reason for each in mirror.result.failures]) == (BOTH, ["HTTP 500"])
