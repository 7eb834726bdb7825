"""An update works on a copy of the database, so that the store matches the mirror until the update is accepted."""

from collections.abc import Iterator
from contextlib import contextmanager

from kage_py.store.database import Database
from kage_py.store.store import DRAFT, Store


class Staging:
    """It outlives an interruption or a kill, and the next run may continue it. Bodies are shared with the store."""

    def __init__(self, accepted: Store) -> None:
        self.accepted = accepted
        self.store = Store(accepted.folder, Database(accepted.folder / DRAFT))
        self.is_resumed = self.store.crawl > 0
        self.has_begun = False
        self.is_over = False

    @property
    def is_update(self) -> bool:
        """False if it only continues a first crawl that was interrupted, whose partial mirror needs no protection."""
        return self.store.crawl != self.accepted.crawl or self.accepted.state.has_ended

    def start_afresh(self) -> None:
        self.store.take_over(self.accepted)
        self.is_resumed = False

    def reject(self) -> None:
        """The mirror stays as it is, and --retry-failed will do the whole update again."""
        self.accepted.state.was_refused = True
        self.is_over = True

    def accept(self) -> Store:
        """One transaction of the store. A rebuild may have written the folder since the update began."""
        ours, theirs = self.store.database, self.accepted.database
        with ours.transaction():
            ours.run("DELETE FROM owned")
            ours.run_many("INSERT INTO owned VALUES (?, ?)", theirs.rows("SELECT file, sha256 FROM owned"))
            self.store.state.manifests = self.accepted.state.manifests
            self.store.state.layout = self.accepted.state.layout
        self.accepted.take_over(self.store)
        self.is_over = True
        return self.accepted


@contextmanager
def open_staging(accepted: Store) -> Iterator[Staging | None]:
    """None while there is no mirror to protect."""
    if not accepted.state.manifests and not accepted.files.owns_any():
        yield None
        return
    staging = Staging(accepted)
    try:
        if not staging.is_resumed:
            staging.start_afresh()
        yield staging
    finally:
        staging.store.database.close()
        if staging.is_over or not (staging.is_resumed or staging.has_begun):
            accepted.drop_draft()
            accepted.drop_unused_bodies()
