"""The state of one mirror, held under a lock."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from kage_py.errors import StoreError, UsageError
from kage_py.options.config import LAST_RUN_FILE
from kage_py.reasons import Cause, cause_of
from kage_py.records import Problem, State
from kage_py.store.bodies import Bodies
from kage_py.store.database import Database
from kage_py.store.evidence import Evidence
from kage_py.store.exchanges import Exchanges
from kage_py.store.files import DeletedFiles, MirrorFiles
from kage_py.store.frontier import UNREAD_SITEMAP, AssetQueue, Frontier, GuessedLinks
from kage_py.store.links import LinkIndex
from kage_py.store.resources import Resources
from kage_py.store.state import CrawlState

STATE_FOLDER = ".kage"
IN_PLACE = "_here"  # in place of the name of a mirror, for one that holds its own state
DRAFT = "draft.sqlite"
DATABASE, _REPORT = "store.sqlite", "report.json"
USED_BODIES = """SELECT body FROM resources UNION SELECT body FROM earlier
    UNION SELECT body FROM exchanges UNION SELECT request_body FROM exchanges WHERE request_body NOT NULL"""

_ABOUT_A_REQUEST = f"cause & {Cause.MISSING_SCRIPT | Cause.MISSING_ANSWER}"
# A script that every page lacks is one warning.
_WARNINGS = f"""SELECT url, reason, detail FROM warnings WHERE cause != {Cause.ALTERED} AND NOT {_ABOUT_A_REQUEST}
    UNION ALL SELECT min(url), reason, detail || iif(count(*) > 1, printf(', on %,d pages', count(*)), '')
    FROM warnings WHERE {_ABOUT_A_REQUEST} GROUP BY reason, detail"""


class Store:
    def __init__(self, folder: Path, database: Database) -> None:
        self.folder = folder
        self.spool = folder / "spool"
        self.last_manifest = folder / "manifest.json"
        self.report = folder / _REPORT
        self.database = database
        self.state = CrawlState(database)
        self.bodies = Bodies(folder / "bodies", self.spool)
        self.exchanges = Exchanges(database, self.bodies)
        self.frontier = Frontier(database)
        self.asset_queue = AssetQueue(database)
        self.resources = Resources(database, self.bodies)
        self.links = LinkIndex(database)
        self.files = MirrorFiles(database)
        self.guesses = GuessedLinks(database)
        self.evidence = Evidence(database)
        self.deleted = DeletedFiles(database)
        self.crawl = self.state.crawl

    def take_over(self, other: "Store") -> None:
        self.database.copy_from(other.database)
        self.state.reload()
        self.crawl = other.crawl
        self.frontier.recount()

    def database_size(self) -> int:
        return int(self.database.value("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"))

    def drop_draft(self) -> None:
        for suffix in ("", "-wal", "-shm"):
            (self.folder / (DRAFT + suffix)).unlink(missing_ok=True)

    def start_crawl(self) -> None:
        """Empty the queues. What earlier crawls saved stays until it is replaced."""
        for table in ("frontier", "wanted", "warnings", "fates", "guests", "landings", "guesses"):
            self.database.run(f"DELETE FROM {table}")
        self.evidence.clear()
        self.state.profiles = []
        self.crawl += 1
        self.state.crawl, self.state.pages_reused = self.crawl, 0
        self.frontier.recount()

    def continue_crawl(self, again: Cause) -> None:
        """Queue what was cut short or failed, and what was unavailable for one of the causes `again`."""
        for table in ("frontier", "wanted"):
            self.database.run(
                f"""UPDATE {table} SET state = 'queued', reason = '', cause = 0, detail = ''
                WHERE state IN ('active', 'failed') OR (state = 'saved' AND reason != '') OR cause & ?""",
                again,
            )
        if self.database.run(f"DELETE FROM warnings WHERE {UNREAD_SITEMAP}"):
            self.state.has_read_sitemaps = False
        self.frontier.recount()

    def has_cause(self, cause: Cause) -> bool:
        sql = "SELECT 1 FROM frontier WHERE cause & ?1 UNION ALL SELECT 1 FROM wanted WHERE cause & ?1 LIMIT 1"
        return self.database.row(sql, cause) is not None

    def forget_earlier_crawls(self) -> None:
        self.database.run("DELETE FROM exchanges WHERE crawl < ?", self.crawl)
        self.state.is_forced = True
        for table in ("resources", "needs", "aliases", "earlier", "inherited"):
            self.database.run(f"DELETE FROM {table}")

    def warn(self, url: str, reason: str, detail: str = "") -> None:
        self.database.run("INSERT OR IGNORE INTO warnings VALUES (?, ?, ?, ?)", url, reason, detail, cause_of(reason))

    def withdraw_warnings(self, url: str) -> None:
        self.database.run("DELETE FROM warnings WHERE url = ?", url)

    def problems(self, state: State) -> tuple[Problem, ...]:
        """The failures, or for State.UNAVAILABLE all the warnings."""
        rows = self.database.rows(
            f"""SELECT key AS url, reason, detail, referrer FROM frontier
            WHERE state = ?1 OR (?1 = 'failed' AND state = 'saved' AND reason != '')
            UNION SELECT url, reason, detail, referrer FROM wanted WHERE state = ?1
            UNION SELECT url, reason, detail, '' FROM ({_WARNINGS}) WHERE ?1 = 'unavailable'
            ORDER BY reason, url""",
            state,
        )
        return tuple(self._public(*row) for row in rows)

    def alterations(self) -> tuple[Problem, ...]:
        """What rules removed or changed on purpose. It is reported, but it is no warning."""
        sql = "SELECT url, reason, detail FROM warnings WHERE cause = ? ORDER BY reason, url"
        return tuple(self._public(*row) for row in self.database.rows(sql, Cause.ALTERED))

    def _public(self, *fields: str) -> Problem:
        return Problem.public(*map(self.state.publisher.redactor.hide, fields))

    def drop_unused_bodies(self) -> None:
        """Do not call while an update is staged, since it may use them."""
        self.database.run("CREATE TEMP TABLE used (body TEXT PRIMARY KEY) WITHOUT ROWID")
        self.database.run(f"INSERT INTO used {USED_BODIES}")
        self.bodies.drop_unless(lambda digest: bool(self.database.row("SELECT 1 FROM used WHERE body = ?", digest)))
        self.database.run("DROP TABLE used")


@contextmanager
def read_store(folder: Path) -> Iterator[Store]:
    """For a command that only reads, or a worker process. It takes no lock."""
    with closing(Database(folder / DATABASE, migrates=False)) as database:
        yield Store(folder, database)


def cannot_write(error: OSError, mirror: Path) -> StoreError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        advice = "the disk is full: make room and run again to continue"
        return StoreError(f"cannot write {mirror} or its state: {error.strerror}; {advice}")
    return StoreError(f"cannot write {error.filename or mirror}: {error.strerror or error}")


@contextmanager
def open_store(out: Path, name: str) -> Iterator[Store]:
    """The store of the mirror `out/name`, made if there is none. A new one that stays empty leaves only its report."""
    folder = out / STATE_FOLDER / name
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    is_new = not (folder / DATABASE).exists()
    with ExitStack() as after_closing, _locked_store(folder, out if name == IN_PLACE else out / name) as store:
        try:
            yield store
        finally:
            if is_new and store.resources.is_empty():
                after_closing.callback(_discard, folder, *made[1:])


def _discard(folder: Path, *parents: Path) -> None:
    with suppress(OSError):  # it holds the report, or another run has moved in
        for each in (*folder.glob("*.sqlite*"), folder / "lock", folder / LAST_RUN_FILE):
            each.unlink(missing_ok=True)
        for name in ("bodies", "spool"):
            shutil.rmtree(folder / name, ignore_errors=True)
        folder.rmdir()
        if parents and [each.name for each in folder.parent.iterdir()] == [".gitignore"]:
            (folder.parent / ".gitignore").unlink()
        for parent in parents:
            parent.rmdir()


@contextmanager
def _locked_store(folder: Path, mirror: Path) -> Iterator[Store]:
    folder.parent.parent.mkdir(parents=True, exist_ok=True)
    for private in (folder.parent, folder):
        private.mkdir(mode=0o700, exist_ok=True)
    if not (ignore := folder.parent / ".gitignore").exists() or not ignore.stat().st_size:  # as a full disk leaves it
        ignore.write_text("*\n")
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / "lock", timeout=0, thread_local=False))
        except Timeout:
            raise StoreError(f"another kage is working on {mirror}") from None
        store = Store(folder, stack.enter_context(closing(Database(folder / DATABASE))))
        shutil.rmtree(store.spool, ignore_errors=True)
        store.spool.mkdir()
        yield store


EDITED = "edited"  # where the user's versions of our files are moved to


def state_folder(mirror: Path, in_place: bool | None = None) -> Path:
    """Beside the mirror, or inside one that was made --in-place."""
    inside = mirror / STATE_FOLDER / IN_PLACE
    is_inside = (inside / DATABASE).is_file() if in_place is None else in_place
    return inside if is_inside else mirror.parent / STATE_FOLDER / mirror.name


def open_state(folder: Path) -> AbstractContextManager[Store]:
    return open_store(folder.parent.parent, folder.name)


def mirror_with_state(folder: Path) -> Path:
    """`folder`, or the one mirror that it holds. The mirror itself may have been deleted."""
    for mirror in (Path(os.path.abspath(folder)), folder.resolve()):  # noqa: PTH100 (it may be a link)
        if (state_folder(mirror) / DATABASE).is_file():
            return mirror
    inside = sorted(folder / each.parent.name for each in folder.glob(f"{STATE_FOLDER}/*/{DATABASE}"))
    if len(inside) == 1:
        return inside[0].absolute()
    if inside:
        raise UsageError(f"name one of the mirrors: {', '.join(map(str, inside))}")
    raise UsageError(f"{folder} is not a mirror with its state in {STATE_FOLDER} beside it; kage clone makes that")


def erase_state(folder: Path) -> None:
    """All but the user's own edits. The manifest is enough for a later update."""
    if not (folder / DATABASE).is_file():
        return
    with open_state(folder) as store:
        store.database.close()
        for path in [each for each in folder.iterdir() if each.name not in (EDITED, "lock")]:
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    (folder / "lock").unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()
        if [each.name for each in folder.parent.iterdir()] == [".gitignore"]:
            shutil.rmtree(folder.parent)
