"""Saves what pages and stylesheets name, whether or not the browser asked for it."""

from contextlib import suppress
from dataclasses import replace
from itertools import chain

from kage_py import urls
from kage_py.capture import extract
from kage_py.capture.extract import Extracted
from kage_py.crawl.context import CrawlContext
from kage_py.download.cache import referer
from kage_py.errors import Failed, Skipped, Unavailable, UrlError, isolate_errors
from kage_py.guards.traps import LONGEST_URL
from kage_py.records import AssetRef, Request, Response, Role, State
from kage_py.records.crawl import origins_of, with_origins
from kage_py.records.http import DOCUMENT_LIMIT, RequestContext, media_destination
from kage_py.store.resources import StrangersAssets, embeddings
from kage_py.store.store import Store
from kage_py.update.regressions import RegressionCheck, with_flaws

_PICTURES = "image/avif,image/webp,image/apng,image/svg+xml,image/*,*/*;q=0.8"  # Chromium's, without JPEG XL
_ACCEPTS = {Role.STYLE: "text/css,*/*;q=0.1", Role.IMAGE: _PICTURES}
_DESTINATIONS = {Role.FRAME: "iframe", Role.STYLE: "style", Role.FONT: "font"}
_MODES = {Role.FRAME: "navigate", Role.FONT: "cors"}
_DEEPEST_IMPORT = 16
_NESTED, _MOST_NESTED = 4, 500  # depth alone would not stop sheets that each import several new ones


def keep(store: Store, content: Extracted, *, depth: int = 0, whole: bool = True) -> None:
    """Put it in the library and queue its assets. Part of the caller's transaction."""
    store.resources.put(content.resource, content.found.needs, content.found.traits, whole)
    store.wanted.add((need for need in content.found.needs.values() if urls.is_web(need.url)), depth)
    for key in StrangersAssets(store.database).take_named_by(content.resource):
        store.wanted.mark(key, State.QUEUED)  # this may be a page that gets another answer


def _frames(site: CrawlContext, need: AssetRef) -> tuple[str, ...]:
    """The origins of the documents that show it. A file has one copy, so the site's own come before strangers'."""
    ways = embeddings(site.store.database, need.key)
    named_by = origins_of(need.referrer)
    first = named_by if need.role is Role.FRAME else next(ways, named_by)  # a frame is fetched before its page is kept
    return next((way for way in chain([first], ways) if _are_ours(site, way)), first)


def _are_ours(site: CrawlContext, frames: tuple[str, ...]) -> bool:
    return all(map(site.fetcher.logins.trusts, frames))


async def fetch_asset(site: CrawlContext, need: AssetRef, url: str) -> Response:
    site.screen.admit_asset(need)
    if len(url) > 4 * LONGEST_URL:
        raise Unavailable("URL too long")
    limit = site.options.max_file_size
    if need.role is Role.STYLE:
        limit = DOCUMENT_LIMIT
    elif limit and need.role is not Role.MEDIA:
        limit = max(limit, DOCUMENT_LIMIT)
    limit = min(filter(None, (limit, site.options.max_asset_size)), default=0)
    headers = referer(need.referrer, url).plus([("Accept", _ACCEPTS.get(need.role, "*/*"))])
    frames = _frames(site, need)
    context = RequestContext(_destination(need), _MODES.get(need.role, "no-cors"), frames, frames[-1], by_user=False)
    request = Request(url, headers=headers, context=context)
    response = await site.gate.fetch_resource(request, limit, is_frame=need.role is Role.FRAME)
    site.screen.check_asset(response)
    if need.role is Role.FRAME and not _are_ours(site, frames):
        return replace(response, url=with_origins(response.url, (*frames, urls.origin(response.url))))
    return response


def _destination(need: AssetRef) -> str:
    return media_destination(need.url) if need.role is Role.MEDIA else _DESTINATIONS.get(need.role, "image")


async def save_asset(site: CrawlContext, need: AssetRef) -> None:
    was_ours = _are_ours(site, _frames(site, need))
    await _save(site, need)
    if was_ours:
        return
    if _are_ours(site, _frames(site, need)):  # a page has named it meanwhile
        await _save(site, need)
    else:
        StrangersAssets(site.store.database).add(need.key)


async def _save(site: CrawlContext, need: AssetRef) -> None:
    store = site.store
    try:
        _check_nesting(store, need)
        with isolate_errors():
            content = await (_find_variable(site, need) if need.role is Role.VARIABLE else _load(site, need, need.url))
        content = with_flaws(content)
        if content.resource.flaws and (setback := RegressionCheck(store, site.options).of(content.resource)):
            raise setback
    except Skipped as refusal:
        store.wanted.mark(need.key, State.SKIPPED, refusal.reason)
        return
    except UrlError as error:
        is_loss = isinstance(error, Failed) and need.role is not Role.ICON and site.scope.is_first_party(need.url)
        store.wanted.mark(need.key, State.FAILED if is_loss else State.UNAVAILABLE, error.reason, error.detail)
        return
    with store.database.transaction():
        keep(store, content, depth=need.depth + 1)
        store.wanted.mark(need.key, State.SAVED)


def _check_nesting(store: Store, need: AssetRef) -> None:
    if need.depth > _DEEPEST_IMPORT:
        raise Unavailable(f"nested more than {_DEEPEST_IMPORT} deep")
    if (
        need.depth >= _NESTED
        and need.role is Role.STYLE
        and store.wanted.sheets_before(need.key, _NESTED) >= _MOST_NESTED
    ):
        raise Unavailable("too many nested stylesheets")


async def _load(site: CrawlContext, need: AssetRef, url: str) -> Extracted:
    response = await fetch_asset(site, need, url)
    return await site.pool.run(extract.from_asset, need, response, site.redactor)


async def _find_variable(site: CrawlContext, need: AssetRef) -> Extracted:
    """A URL in a custom property is relative to the sheet that uses it. The browser's requests tell which."""
    bases = site.store.wanted.sheets_beside(need.key)
    others = {urls.without_fragment(urls.absolute(need.written, base) or "") for base in bases} - {"", need.url}
    asked = {url for url in others if (seen := site.store.exchanges.shared(url, site.store.crawl)) and seen.ok}
    for url in (*sorted(asked), need.url, *sorted(others - asked)):
        with suppress(Unavailable):
            return await _load(site, need, url)
    return await _load(site, need, need.url)  # for its error
