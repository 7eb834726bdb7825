"""Saves what pages and stylesheets name, whether or not the browser asked for it."""

from contextlib import suppress

from kage_py import urls
from kage_py.capture import extract
from kage_py.capture.redact import CrawlSecrets
from kage_py.concurrency import ProcessPool
from kage_py.crawl.second_pass import SecondPass
from kage_py.download.downloader import AssetDownloader
from kage_py.download.streams import StreamDownloader
from kage_py.errors import Failed, Skipped, Unavailable, UrlError, isolate_errors
from kage_py.policy.scope import OUTSIDE, Scope
from kage_py.records import AssetRef, Kind, Role, State
from kage_py.records.visit import Extracted
from kage_py.store.store import Store
from kage_py.update.regressions import RegressionCheck

_DEEPEST_IMPORT = 16
_NESTED, _MOST_NESTED = 4, 500  # depth alone would not stop sheets that each import several new ones


class AssetSaver:
    def __init__(
        self,
        downloader: AssetDownloader,
        regressions: RegressionCheck,
        secrets: CrawlSecrets,
        second_pass: SecondPass,
        scope: Scope,
        store: Store,
        pool: ProcessPool,
    ) -> None:
        self._downloader = downloader
        self._streams = StreamDownloader(downloader, store, pool)
        self._regressions = regressions
        self._secrets = secrets
        self._second_pass = second_pass
        self._scope = scope
        self._store = store
        self._queue = store.asset_queue
        self._pool = pool
        # The assets that were fetched without the login, since only other sites' frames had named them.
        store.database.run("CREATE TEMP TABLE IF NOT EXISTS fetched_anonymously (key TEXT PRIMARY KEY)")

    def keep(self, extracted: Extracted, *, depth: int = 0, whole: bool = True) -> None:
        """Store a page, file or asset, and queue the assets that it names. Part of the caller's transaction."""
        resource, parsed = extracted.resource, extracted.parsed
        self._store.resources.put(resource, parsed.needs, parsed.traits, whole)
        if resource.kind is Kind.PAGE or parsed.links:
            self._store.links.put(resource, parsed.links)
        self._queue.add((asset for asset in parsed.needs.values() if urls.is_web(asset.url)), depth)
        named = self._store.database.rows(
            """DELETE FROM fetched_anonymously
            WHERE EXISTS (SELECT 1 FROM needs WHERE is_asset = ? AND owner = ? AND asset = key) RETURNING key""",
            resource.kind is Kind.ASSET,
            resource.key,
        )
        for (key,) in list(named):
            self._queue.mark(key, State.QUEUED)  # with the login, it may get another response

    async def save(self, asset: AssetRef) -> None:
        had_login = self._downloader.is_shown_by_site(asset)
        await self._save(asset)
        if had_login:
            return
        if self._downloader.is_shown_by_site(asset):  # a page has named it meanwhile
            await self._save(asset)
        else:
            self._store.database.run("INSERT OR IGNORE INTO fetched_anonymously VALUES (?)", asset.key)

    async def _save(self, asset: AssetRef) -> None:
        try:
            self._check_nesting(asset)
            with isolate_errors():
                extracted = await (self._load_variable(asset) if asset.role is Role.VARIABLE else self._load(asset))
            acceptance = self._regressions.judge_file(extracted.resource)
            if acceptance.failure:
                raise acceptance.failure
        except Skipped as refusal:
            self._queue.mark(asset.key, State.SKIPPED, refusal.reason)
        except UrlError as error:
            is_loss = (
                isinstance(error, Failed) and asset.role is not Role.ICON and self._scope.is_first_party(asset.url)
            )
            self._queue.mark(asset.key, State.FAILED if is_loss else State.UNAVAILABLE, error.reason, error.detail)
            self._second_pass.note_asset(asset, error, is_loss)
        else:
            with self._store.database.transaction():
                self.keep(acceptance.noted_in(extracted), depth=asset.depth + 1)
                self._queue.mark(asset.key, State.SAVED)

    def _check_nesting(self, asset: AssetRef) -> None:
        if asset.depth > _DEEPEST_IMPORT:
            raise Unavailable(f"nested more than {_DEEPEST_IMPORT} deep")
        is_nested_sheet = asset.depth >= _NESTED and asset.role is Role.STYLE
        if is_nested_sheet and self._queue.sheets_before(asset.key, _NESTED) >= _MOST_NESTED:
            raise Unavailable("too many nested stylesheets")

    async def _load(self, asset: AssetRef, url: str = "") -> Extracted:
        response = await self._downloader.fetch(asset, url or asset.url, obeys_robots=asset.role is Role.LINK)
        if asset.role is Role.MEDIA:
            response = await self._streams.playable(asset, response)
        elif asset.role is Role.LINK and response.is_html:
            raise Skipped(OUTSIDE)  # a page about the file, as a wiki has
        return await self._pool.run(extract.from_asset, asset, response, self._secrets.redactor())

    async def _load_variable(self, asset: AssetRef) -> Extracted:
        """A URL in a custom property is relative to the sheet that uses it. The browser's requests tell which."""
        bases = self._queue.sheets_beside(asset.key)
        others = {urls.without_fragment(urls.absolute(asset.written, base) or "") for base in bases} - {"", asset.url}
        asked = {url for url in others if (seen := self._store.exchanges.shared(url, self._store.crawl)) and seen.ok}
        for url in (*sorted(asked), asset.url, *sorted(others - asked)):
            with suppress(Unavailable):
                return await self._load(asset, url)
        return await self._load(asset)  # for its error
