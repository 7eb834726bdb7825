"""The links that a page has shown to be actions, for as long as this run lasts."""

from collections.abc import Mapping

from kage_py.records.reasons import Action
from kage_py.store.database import Database


class KnownActions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._is_empty = True
        database.run("CREATE TEMP TABLE IF NOT EXISTS actions (key TEXT PRIMARY KEY, action TEXT) WITHOUT ROWID")

    def add(self, actions: Mapping[str, Action]) -> None:
        if actions:
            self._is_empty = False
            sql = "INSERT INTO actions VALUES (?, ?) ON CONFLICT DO UPDATE SET action = ?2 WHERE action = ?3"
            self._database.run_many(sql, ((*each, Action.METHOD) for each in actions.items()))

    def get(self, key: str) -> Action | None:
        found = None if self._is_empty else self._database.value("SELECT action FROM actions WHERE key = ?", key)
        return Action(found) if found else None
