"""Which page mentions which URL and anchor, and what came of each. `check` keeps these beside a throwaway crawl."""

from collections.abc import Iterable, Iterator, Mapping

from kage_py.policy.link_status import LinkVerdict
from kage_py.reasons import Cause
from kage_py.store.database import Database, Row

_SCHEMA = (
    """CREATE TABLE targets (kind TEXT, key TEXT, url TEXT, host TEXT, standing TEXT, reason TEXT, detail TEXT,
    cause INTEGER, PRIMARY KEY (kind, key)) WITHOUT ROWID""",
    """CREATE TABLE mentions (kind TEXT, key TEXT, anchor TEXT, page TEXT,
    PRIMARY KEY (kind, key, anchor, page)) WITHOUT ROWID""",
    "CREATE TABLE places (page TEXT, name TEXT, is_reached INTEGER, PRIMARY KEY (page, name)) WITHOUT ROWID",
)


class Mentions:
    def __init__(self, database: Database) -> None:
        self._database = database
        for statement in _SCHEMA:
            database.run(statement)

    def add(self, page: str, targets: Mapping[tuple[str, str], str]) -> None:
        """`targets` are URLs, by kind and key."""
        self._database.run_many(
            "INSERT OR IGNORE INTO targets (kind, key, url, host) VALUES (?, ?, ?, ?)",
            ((*target, url, url.partition("//")[2].partition("/")[0]) for target, url in targets.items()),
        )
        rows = ((*target, page) for target in targets)
        self._database.run_many("INSERT OR IGNORE INTO mentions VALUES (?, ?, '', ?)", rows)

    def add_anchors(self, page: str, anchors: Iterable[tuple[str, str]], names: Mapping[str, bool]) -> None:
        """Those that the page links to, and the names that it offers."""
        rows = ((*anchor, page) for anchor in anchors)
        self._database.run_many("INSERT OR IGNORE INTO mentions VALUES ('anchor', ?, ?, ?)", rows)
        self._database.run_many("INSERT INTO places VALUES (?, ?, ?)", ((page, *name) for name in names.items()))

    def rule(self, kind: str, key: str, ruling: LinkVerdict) -> None:
        sql = "UPDATE targets SET standing = ?, reason = ?, detail = ?, cause = ? WHERE kind = ? AND key = ?"
        self._database.run(sql, *ruling, kind, key)

    def undecided(self) -> Iterator[Row]:
        """Kind, key and URL. The hosts take turns, so that a slow one holds up no other."""
        return self._database.rows(
            """SELECT kind, key, url FROM targets WHERE standing IS NULL
            ORDER BY row_number() OVER (PARTITION BY host ORDER BY key), host"""
        )

    def decided(self) -> Iterator[Row]:
        return self._database.rows("SELECT kind, key, standing, reason, detail, cause FROM targets")

    def anchors(self) -> Iterator[Row]:
        """Key, anchor, and how the link to that key stands."""
        return self._database.rows(
            """SELECT DISTINCT mentions.key, anchor, standing FROM mentions JOIN targets
            ON targets.kind = 'link' AND targets.key = mentions.key WHERE mentions.kind = 'anchor'"""
        )

    def place(self, page: str, name: str) -> bool | None:
        """Whether a browser finds the name; None if the page does not have it at all."""
        found = self._database.value("SELECT is_reached FROM places WHERE page = ? AND name = ?", page, name)
        return None if found is None else bool(found)

    def holders(self, kind: str, key: str, anchor: str = "") -> list[str]:
        sql = "SELECT page FROM mentions WHERE kind = ? AND key = ? AND anchor = ? AND page != ''"
        return [page for (page,) in self._database.rows(sql, kind, key, anchor)]


class Crawled:
    """What `check` asks about the crawl."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def pages(self) -> Iterator[str]:
        return (key for (key,) in self._database.rows("SELECT key FROM resources WHERE is_asset = 0 AND kind = 'page'"))

    def frames(self, page: str) -> list[str]:
        rows = self._database.rows(
            """WITH RECURSIVE shown (is_asset, key) AS (VALUES (0, ?) UNION SELECT 1, asset FROM shown
                JOIN needs ON needs.is_asset = shown.is_asset AND owner = shown.key
                JOIN resources ON resources.is_asset = 1 AND resources.key = asset WHERE mime = 'text/html')
            SELECT key FROM shown WHERE is_asset""",
            page,
        )
        return [key for (key,) in rows]

    def ending(self, key: str) -> Row | None:
        return self._database.row("SELECT state, reason, cause, detail FROM frontier WHERE key = ?", key)

    def troubles(self) -> Iterator[Row]:
        """Key and referrer of each visit that went wrong, and whether it was of a seed."""
        sql = "SELECT key, referrer, seed FROM frontier WHERE state IN ('unavailable', 'failed')"
        return self._database.rows(sql)

    def partial_pages(self) -> Iterator[Row]:
        return self._database.rows("SELECT key, reason, detail FROM frontier WHERE state = 'saved' AND reason != ''")

    def sitemap_troubles(self) -> Iterator[Row]:
        return self._database.rows("SELECT url, reason, detail FROM warnings WHERE cause & ?", Cause.SITEMAP)

    def assets(self) -> Iterator[Row]:
        return self._database.rows("SELECT key, url, referrer, state, reason, cause, detail FROM wanted")

    def pages_needing(self, asset: str) -> list[str]:
        """Also through stylesheets and frames."""
        rows = self._database.rows(
            """WITH RECURSIVE owners (is_asset, key) AS (VALUES (1, ?)
                UNION SELECT needs.is_asset, owner FROM owners JOIN needs ON asset = key WHERE owners.is_asset)
            SELECT key FROM owners WHERE NOT is_asset""",
            asset,
        )
        return [key for (key,) in rows]
