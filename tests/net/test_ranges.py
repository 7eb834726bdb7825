"""Downloads that break off."""

import asyncio
import random

import pytest
from aiohttp import web

from kage_py.net import retries
from kage_py.net.client import Download
from kage_py.net.fetcher import Fetcher
from kage_py.options import parse_options
from kage_py.records import Request

OLD, NEW = (random.Random(seed).randbytes(600_000) for seed in (1, 2))
TAG, OTHER_TAG = {"ETag": '"1"'}, {"ETag": '"2"'}
DATE = {"Last-Modified": "Mon, 01 Jan 2001 00:00:00 GMT"}


def sending(data, headers, *, most=10**9, has_ranges=True, stalls=False):
    """Ignores If-Range, as some servers do."""

    async def answer(request):
        start = (has_ranges and request.http_range.start) or 0
        span = {"Content-Range": f"bytes {start}-{len(data) - 1}/{len(data)}"} if start else {}
        response = web.StreamResponse(status=206 if start else 200, headers=headers | span)
        response.content_length = len(data) - start
        await response.prepare(request)
        await response.write(data[start : start + most])
        if start + most < len(data):
            await asyncio.sleep(60 if stalls else 0)
            request.transport.close()
        return response

    return answer


def breaking(headers):
    return sending(OLD, headers, most=400_000)


@pytest.mark.parametrize("is_to_file", [False, True])
@pytest.mark.parametrize(
    ("first", "later", "expected", "validator"),
    [
        pytest.param(breaking(TAG), sending(OLD, TAG), OLD, '"1"', id="by tag"),
        pytest.param(breaking(DATE), sending(OLD, DATE), OLD, DATE["Last-Modified"], id="by date"),
        pytest.param(breaking(TAG), sending(OLD, TAG, most=20_000), OLD, '"1"', id="more breaks than retries"),
        pytest.param(breaking(TAG), sending(NEW, OTHER_TAG), NEW, '"1"', id="changed"),
        pytest.param(breaking(TAG), sending(NEW, TAG, has_ranges=False), NEW, '"1"', id="no ranges"),
        pytest.param(breaking({}), sending(NEW, {}), NEW, None, id="no validator"),
        pytest.param(breaking({"ETag": 'W/"1"'}), sending(NEW, {"ETag": 'W/"1"'}), NEW, None, id="weak tag"),
    ],
)
def test_only_the_same_version_is_continued(
    serve, tmp_path, monkeypatch, first, later, expected, validator, is_to_file
):
    monkeypatch.setattr(retries, "_PAUSES", lambda _: 0)
    server = serve({"/": lambda request: (later if server.hits[1:] else first)(request)})
    request = Download(server.url + "/", file=tmp_path / "file") if is_to_file else Request(server.url + "/")
    assert asyncio.run(download(request, tmp_path)) == expected
    assert server.hits[1].headers.get("If-Range") == validator
    assert not is_to_file or request.file.read_bytes() == expected


@pytest.mark.slow
def test_a_download_that_stalls_is_continued(serve, tmp_path):
    server = serve({"/": sending(OLD, TAG, most=400_000, stalls=True)})
    assert asyncio.run(download(Request(server.url + "/"), tmp_path, timeout=0.3)) == OLD
    assert server.hits[1].headers["Range"] == "bytes=400000-"


async def download(request, spool, **options):
    fetcher = Fetcher(parse_options({"allow_private": True} | options), spool)
    try:
        with (await fetcher.fetch(request, 0)).body as body:
            body.seek(0)
            return body.read()
    finally:
        await fetcher.close()
