"""In which documents an asset is shown, which decides whether it is asked for with the site's cookies."""

from collections.abc import Iterator

from kage_py import urls
from kage_py.records import HTML_TYPES, Kind, Resource
from kage_py.records.crawl import origins_of
from kage_py.store.database import Database

_MOST_OWNERS = 200  # a widget's picture may be in a frame of every page


def embeddings(database: Database, asset: str) -> Iterator[tuple[str, ...]]:
    """For each way from a page to the asset, the origins of the page and of the frames on it."""
    seen = {asset}

    def above(key: str) -> Iterator[tuple[str, ...]]:
        owners = database.rows(
            """SELECT is_asset, owner, mime, base FROM needs JOIN resources USING (is_asset)
            WHERE asset = ? AND key = owner""",
            key,
        )
        for is_asset, owner, mime, base in owners:
            if not is_asset:
                yield origins_of(urls.without_fragment(owner))
            elif owner not in seen and len(seen) < _MOST_OWNERS:
                seen.add(owner)
                own = origins_of(base)[-1:] if mime in HTML_TYPES else ()
                yield from ((*frames, *own) for frames in above(owner))

    return above(asset)


class Guests:
    """The assets of this run that only strangers' frames had named when they were fetched."""

    def __init__(self, database: Database) -> None:
        self._database = database
        database.run("CREATE TEMP TABLE IF NOT EXISTS strangers_assets (key TEXT PRIMARY KEY)")

    def add(self, key: str) -> None:
        self._database.run("INSERT OR IGNORE INTO strangers_assets VALUES (?)", key)

    def take_named_by(self, resource: Resource) -> list[str]:
        rows = self._database.rows(
            """DELETE FROM strangers_assets
            WHERE EXISTS (SELECT 1 FROM needs WHERE is_asset = ? AND owner = ? AND asset = key)
            RETURNING key""",
            resource.kind is Kind.ASSET,
            resource.key,
        )
        return [key for (key,) in rows]
