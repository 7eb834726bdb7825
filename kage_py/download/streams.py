"""Gets the segments of an HLS or DASH stream, and has them joined into one file."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from kage_py import reasons, urls
from kage_py.concurrency import ProcessPool, for_each
from kage_py.download.downloader import AssetDownloader
from kage_py.download.filter import ROBOTS
from kage_py.download.redirects import NoContent
from kage_py.errors import Skipped, TooLarge, Unavailable
from kage_py.media import dash, hls
from kage_py.media.join import check_joinable, join
from kage_py.media.streams import UNREADABLE, Segment, Variant, worth_trying
from kage_py.quantities import format_size
from kage_py.records import AssetRef, Body, Headers, Response, Role
from kage_py.store.store import Store

_FORBIDDEN = "robots.txt forbids a stream's segments; --no-robots saves it"
_LACKS_TRACKS = "a stream was saved without its subtitles or other languages; the live page has them"
_SIGNATURE_BYTES = 4096
_AT_ONCE = 4
_MOST_VARIANTS = 20


class StreamDownloader:
    def __init__(self, assets: AssetDownloader, store: Store, pool: ProcessPool) -> None:
        self._assets = assets
        self._store = store
        self._pool = pool
        self._limit = assets.limit(Role.MEDIA)

    async def playable(self, asset: AssetRef, response: Response) -> Response:
        """For a manifest, the best variant that can be saved, as one file. Any other response is returned as it is."""
        start = response.body.read(0, _SIGNATURE_BYTES)
        if hls.is_playlist(start):
            variants = await self._hls_variants(asset, response)
        elif dash.is_manifest(start):
            variants = await self._pool.run(dash.variants, response)
        else:
            return response
        errors: list[Unavailable] = []
        for variant in worth_trying(variants, self._limit):
            try:
                body, mime = await self._download(asset, variant)
            except Unavailable as error:
                errors.append(error)
                continue
            if variant.lacks_tracks:
                self._store.warn(asset.url, _LACKS_TRACKS)
            return replace(response, headers=Headers([("Content-Type", mime)]), body=body)
        raise errors[-1] if errors else self._too_large()

    async def _hls_variants(self, asset: AssetRef, master: Response) -> list[Variant]:
        """Those whose playlists can be read. If none can, raises why."""
        variants, errors = [], [Unavailable(UNREADABLE, "it has no variants")]
        for listing in (await self._pool.run(hls.listings, master))[:_MOST_VARIANTS]:
            try:
                playlists = [master if url == master.url else await self._get(asset, url) for url in listing.playlists]
                variants.append(await self._pool.run(hls.variant, listing, playlists))
            except Unavailable as error:
                errors.append(error)
        if not variants:
            raise errors[-1]
        return variants

    async def _download(self, asset: AssetRef, variant: Variant) -> tuple[Body, str]:
        """A file that holds several segments as byte ranges is fetched once, whole."""
        files: dict[str, Body] = {}
        size = 0

        async def fetch(url: str) -> None:
            nonlocal size
            if url not in files:
                files[url] = (await self._get(asset, url)).body
                size += files[url].size
                self._check_size(size)

        fetch_all = partial(for_each, fetch, at_once=_AT_ONCE)
        await fetch_all(_urls(variant.tracks[0][:1]))
        await self._pool.run(check_joinable, variant, files)  # before the rest is fetched in vain
        segments = [segment for track in variant.tracks for segment in track]
        await fetch_all(_urls(segments))
        # A manifest may name one file many times.
        self._check_size(sum(files[each.url].size if each.length < 0 else each.length for each in segments))
        body, mime = await self._pool.run(join, variant, files, self._store.bodies, self._store.spool)
        self._check_size(body.size)
        return body, mime

    async def _get(self, asset: AssetRef, url: str) -> Response:
        """robots.txt applies, since this is far more than a browser loads to show the page."""
        try:
            response = await self._assets.fetch(asset, url, obeys_robots=True)
        except NoContent as error:
            raise Unavailable(UNREADABLE, f"{urls.without_secrets(url)}: {error.reason}") from None
        except Skipped as refusal:
            raise Unavailable(_FORBIDDEN) if refusal.reason == ROBOTS else refusal from None
        if response.body.read(0, 15).lower().startswith((b"<!doctype html", b"<html")):
            raise Unavailable(UNREADABLE, f"{urls.without_secrets(url)}: {reasons.PAGE_FOR_ASSET}")
        return response

    def _check_size(self, size: int) -> None:
        if 0 < self._limit < size:
            raise self._too_large()

    def _too_large(self) -> TooLarge:
        return TooLarge(reasons.TOO_LARGE, f"a stream over {format_size(self._limit)}; raise --max-file-size")


def _urls(segments: Iterable[Segment]) -> list[str]:
    """Of the segments and their keys, each once."""
    pairs = ((each.encryption and each.encryption.key_url, each.url) for each in segments)
    return list(dict.fromkeys(url for pair in pairs for url in pair if url))
