"""The queues of the current crawl, and how each item ended."""

import json
from collections.abc import Iterable, Iterator

from kage_py.reasons import Cause, cause_of
from kage_py.records import AssetRef, Entry, Problem, Role, State
from kage_py.store.database import Database

_UNLIMITED = 2**31
_POSTPONED = 2**32  # added to a depth, which puts the entry behind all others and beyond every limit
UNREAD_SITEMAP = f"cause & {Cause.SITEMAP} AND NOT cause & {Cause.GONE}"  # of a warning
_SKIPPED = """SELECT key AS url, reason, cause FROM frontier WHERE state = 'skipped'
    UNION SELECT url, reason, cause FROM wanted WHERE state = 'skipped'"""
_ENTRY = "key, url, depth, rank, referrer, seed"


def _fields(entry: Entry) -> tuple[object, ...]:
    return entry.key, entry.url, entry.depth, entry.rank, entry.referrer, entry.seed


class Frontier:
    """Pages and linked files, in breadth-first order."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.queued = 0
        self.recount()

    def recount(self) -> None:
        self.queued = self._database.value("SELECT count(*) FROM frontier WHERE state = 'queued'")

    def add(self, entry: Entry, state: State = State.QUEUED, reason: str = "", *, revocable: bool = False) -> None:
        """Note a URL. One that is still waiting keeps the earliest place of all that it was found in."""
        run, fields = self._database.run, _fields(entry)
        sql = f"""INSERT OR IGNORE INTO frontier ({_ENTRY}, state, reason, cause, revocable)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
        values = (*fields, state, reason, cause_of(reason), revocable)
        if run(sql, *values) or (not revocable and self._revoke(entry.key, 0) and run(sql, *values)):
            self.queued += state is State.QUEUED
        elif state is State.QUEUED:
            self.bring_forward(entry)

    def hold(self, entry: Entry, level: int) -> None:
        """Queue a URL that waits for `release`. A link with a lower level, or with none, takes its place."""
        self._revoke(entry.key, level)
        sql = f"INSERT OR IGNORE INTO frontier ({_ENTRY}, state, revocable, held) VALUES (?, ?, ?, ?, ?, ?, ?, 1, ?)"
        self.queued += self._database.run(sql, *_fields(entry), State.QUEUED, level)

    def _revoke(self, key: str, level: int) -> bool:
        sql = "DELETE FROM frontier WHERE key = ? AND revocable AND (held = 0 OR held > ?) RETURNING held"
        revoked = self._database.row(sql, key, level)
        self.queued -= bool(revoked and revoked[0])
        return revoked is not None

    def first_held(self, deepest: int | None, most: int) -> list[tuple[Entry, int]]:
        """The held entries that are next, each with its level. They have one depth, so their links come after them."""
        rows = self._database.rows(
            f"""SELECT {_ENTRY}, held FROM frontier INDEXED BY frontier_queue
            WHERE state = 'queued' AND (held, depth) = (
                SELECT held, depth FROM frontier INDEXED BY frontier_queue
                WHERE state = 'queued' AND held > 0 AND depth <= ? ORDER BY held, depth LIMIT 1)
            ORDER BY rank LIMIT ?""",
            _UNLIMITED if deepest is None else deepest,
            most,
        )
        return [(Entry(*row[:-1]), row[-1]) for row in rows]

    def release(self, key: str) -> None:
        self._database.run("UPDATE frontier SET held = 0, revocable = 0 WHERE key = ?", key)

    def bring_forward(self, entry: Entry) -> None:
        """Give the key this place if it is earlier than its own. The spelling stays, as it may be in use already."""
        self._database.run(
            """UPDATE frontier SET depth = ?3, rank = ?4, referrer = ?5, seed = max(seed, ?6)
            WHERE key = ?1 AND (depth, rank) > (?3, ?4)""",
            *_fields(entry),
        )

    def unsettled(self, keys: list[str], depth: int, level: int = 0) -> list[int]:
        """The positions of those keys that a link at `depth` could change anything for.

        Those that are held up to `level` count as settled, or each link in a menu would be judged on every page.
        """
        rows = self._database.rows(
            """SELECT each.key FROM json_each(?1) AS each WHERE NOT EXISTS (SELECT 1 FROM frontier
            WHERE frontier.key = each.value AND (NOT revocable OR held BETWEEN 1 AND ?3)
            AND (depth <= ?2 OR state != 'queued'))""",
            json.dumps(keys),
            depth,
            level,
        )
        return [position for (position,) in rows]

    def next(self, deepest: int | None) -> Entry | None:
        row = self._database.row(
            f"""SELECT {_ENTRY} FROM frontier INDEXED BY frontier_queue
            WHERE state = 'queued' AND held = 0 AND depth <= ? ORDER BY depth, rank LIMIT 1""",
            _UNLIMITED if deepest is None else deepest,
        )
        return Entry(*row) if row else None

    def first_open(self) -> tuple[Entry, str | None] | None:
        """The entry whose turn it is, with its outlinks if its visit has ended."""
        row = self._database.row(
            f"""SELECT {_ENTRY}, iif(state IN ('queued', 'active'), NULL, findings) FROM frontier
            WHERE (state = 'queued' OR state = 'active' OR findings NOT NULL) AND held = 0
            ORDER BY depth, rank LIMIT 1"""
        )
        return (Entry(*row[:-1]), row[-1]) if row else None

    def set_outlinks(self, key: str, outlinks: str | None) -> None:
        self._database.run("UPDATE frontier SET findings = ? WHERE key = ?", outlinks, key)

    def postpone(self, key: str) -> None:
        self._database.run("UPDATE frontier SET depth = depth + ? WHERE key = ?", _POSTPONED, key)

    def release_postponed(self) -> bool:
        """False if there was none."""
        sql = "UPDATE frontier SET depth = depth - ?1 WHERE state = 'queued' AND depth >= ?1"
        return bool(self._database.run(sql, _POSTPONED))

    def highest_rank(self) -> int:
        return self._database.value("SELECT max(rank) FROM frontier") or 0

    def has_own_visit(self, key: str) -> bool:
        """Whether an entry has answered, or will answer, for what is at this key."""
        sql = f"""SELECT 1 FROM frontier WHERE key = ? AND NOT revocable
            AND (state NOT IN ('skipped', 'alias') OR cause & {Cause.SEEN})"""
        return self._database.row(sql, key) is not None

    def is_settled_page(self, key: str) -> bool:
        """Whether it is saved whole and has had its turn. Unlike its state alone, that does not depend on timing."""
        sql = "SELECT 1 FROM frontier WHERE key = ? AND state = 'saved' AND reason = '' AND findings IS NULL"
        return self._database.row(sql, key) is not None

    def leads_to(self, key: str, other: str) -> bool:
        """Whether the aliases of this crawl lead from one key to the other."""
        sql = """WITH RECURSIVE way (key) AS (SELECT ? UNION SELECT target FROM way JOIN aliases USING (key)
            JOIN frontier USING (key) WHERE state = 'alias') SELECT 1 FROM way WHERE key = ?"""
        return self._database.row(sql, key, other) is not None

    def state(self, key: str) -> State | None:
        state = self._database.value("SELECT state FROM frontier WHERE key = ?", key)
        return State(state) if state else None

    def unvisited(self) -> int:
        left: int = self._database.value("SELECT count(*) FROM frontier WHERE state IN ('queued', 'active')")
        return left

    def is_unvisited(self, key: str) -> bool:
        return self.state(key) in (State.QUEUED, State.ACTIVE)

    def mark(self, entry: Entry, state: State, reason: str = "", detail: str = "", *, revocable: bool = False) -> None:
        self.queued += (state is State.QUEUED) - (self.state(entry.key) is State.QUEUED)
        self._database.run(
            f"""INSERT INTO frontier ({_ENTRY}, state, reason, cause, detail, revocable)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET state = excluded.state, reason = excluded.reason, detail = excluded.detail,
            cause = excluded.cause, revocable = excluded.revocable, held = 0""",
            *_fields(entry),
            state,
            reason,
            cause_of(reason),
            detail,
            revocable,
        )

    def count(self, kind: str) -> int:
        """How many pages, or files, this crawl has saved."""
        saved: int = self._database.value(
            """SELECT count(*) FROM frontier JOIN resources USING (key)
            WHERE state = 'saved' AND is_asset = 0 AND kind = ?""",
            kind,
        )
        return saved

    def actions(self, most: int) -> Iterator[tuple[str, str]]:
        """Examples of the links that were skipped because they act, each with its reason: `most` for each reason."""
        return self._database.rows(
            f"""SELECT url, reason FROM (
                SELECT *, row_number() OVER (PARTITION BY reason ORDER BY length(url), url) AS place
                FROM ({_SKIPPED}) WHERE cause & {Cause.ACTION}) WHERE place <= ? ORDER BY reason, place""",
            most,
        )

    def out_of_scope(self) -> Iterator[tuple[str, str, str]]:
        """The key, URL and referrer of each."""
        return self._database.rows("SELECT key, url, referrer FROM frontier WHERE cause = ?", Cause.OUT_OF_SCOPE)

    def http_errors(self) -> Iterator[tuple[str, str]]:
        """The key and reason of each link that was answered with one."""
        return self._database.rows("SELECT key, reason FROM frontier WHERE cause & ? ORDER BY key", Cause.HTTP_ERROR)

    def has_blocked_seed(self) -> bool:
        return self._database.row("SELECT 1 FROM frontier WHERE seed AND cause & ?", Cause.BLOCKED) is not None

    def seed_problems(self) -> list[Problem]:
        sql = "SELECT key, reason, detail FROM frontier WHERE seed AND reason != '' ORDER BY rank"
        return [Problem(*row) for row in self._database.rows(sql)]


class AssetQueue:
    """Assets, in the order they were first named."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, assets: Iterable[AssetRef], depth: int) -> None:
        rows = ((n.key, n.url, n.role, n.referrer, n.encoding, n.written, depth) for n in assets)
        # The least referrer is kept, since which page names an asset first is a race.
        self._database.run_many(
            """INSERT INTO wanted VALUES (?, ?, ?, ?, ?, ?, ?, 'queued', '', '', 0)
            ON CONFLICT DO UPDATE SET referrer = excluded.referrer WHERE excluded.referrer < referrer""",
            rows,
        )

    def claim(self) -> AssetRef | None:
        row = self._database.row(
            """UPDATE wanted SET state = 'active' WHERE rowid = (SELECT min(rowid) FROM wanted WHERE state = 'queued')
            RETURNING key, url, role, referrer, encoding, written, depth"""
        )
        return AssetRef(row[0], row[1], Role(row[2]), *row[3:]) if row else None

    def mark(self, key: str, state: State, reason: str = "", detail: str = "") -> None:
        sql = "UPDATE wanted SET state = ?, reason = ?, cause = ?, detail = ? WHERE key = ?"
        self._database.run(sql, state, reason, cause_of(reason), detail, key)

    def sheets_beside(self, asset: str) -> list[str]:
        """The stylesheets of a page that needs this asset, itself or through one of them."""
        rows = self._database.rows(
            """SELECT url FROM needs JOIN wanted ON key = asset WHERE role = 'style' AND is_asset = 0 AND owner = (
                SELECT owner FROM needs WHERE is_asset = 0
                AND asset IN (SELECT ?1 UNION SELECT owner FROM needs WHERE is_asset = 1 AND asset = ?1))""",
            asset,
        )
        return [url for (url,) in rows]

    def sheets_before(self, key: str, depth: int) -> int:
        """How many stylesheets at least this deep were named before this one."""
        count: int = self._database.value(
            """SELECT count(*) FROM wanted
            WHERE role = 'style' AND depth >= ? AND rowid < (SELECT rowid FROM wanted WHERE key = ?)""",
            depth,
            key,
        )
        return count

    def release(self) -> None:
        """Put back what was claimed and not finished."""
        self._database.run("UPDATE wanted SET state = 'queued' WHERE state = 'active'")

    def count(self, state: State = State.SAVED) -> int:
        number: int = self._database.value("SELECT count(*) FROM wanted WHERE state = ?", state)
        return number


WRONG_GUESS = "a wrong guess (--script-links)"


class GuessedLinks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def note(self, links: Iterable[str], guessed: list[str]) -> None:
        """Call before the links of a page join the frontier."""
        run, certain = self._database.run, list(set(links).difference(guessed))
        run("DELETE FROM guesses WHERE key IN (SELECT value FROM json_each(?))", json.dumps(certain))
        run(
            """INSERT OR IGNORE INTO guesses SELECT value FROM json_each(?)
            WHERE value NOT IN (SELECT key FROM frontier)""",
            json.dumps(guessed),
        )

    def has(self, key: str) -> bool:
        return self._database.row("SELECT 1 FROM guesses WHERE key = ?", key) is not None

    def withdraw_wrong(self) -> None:
        """Mark guesses that got an HTTP error as skipped, unless an earlier crawl saved them: that loss is news."""
        self._database.run(
            """UPDATE frontier SET state = 'skipped', reason = ?, cause = 0 WHERE key IN (SELECT key FROM guesses)
            AND cause & ? AND key NOT IN (SELECT key FROM resources WHERE is_asset = 0)""",
            WRONG_GUESS,
            Cause.HTTP_ERROR,
        )
