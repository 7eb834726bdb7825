"""What the store knows about the crawl as a whole, and about the mirror that was written from it."""

import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Generic, TypeVar

from kage_py import urls
from kage_py.redaction.finder import SecretFinder
from kage_py.redaction.redactor import OwnHosts, Publisher, Redactor
from kage_py.store.database import Database

T = TypeVar("T")
THIS_CRAWL = "(SELECT CAST(total(value) AS INTEGER) FROM facts WHERE name = 'crawl')"
COMPARABLE_SINCE = "(SELECT total(value) FROM facts WHERE name = 'comparable_since')"
_TOKEN = "token "  # before each that the site has handed a member, as the name of a row
_TOKENS = "name >= 'token ' AND name < 'token!'"


class _Stored(Generic[T]):
    """An attribute that is a row of the table `facts`. Setting it is part of the caller's transaction."""

    def __init__(self, default: T, row: str = "") -> None:
        self._default = json.dumps(default)
        self._row = row

    def __set_name__(self, _: type, name: str) -> None:
        self._row = self._row or name

    def __get__(self, state: "CrawlState", _: type) -> T:
        text = state._database.value("SELECT value FROM facts WHERE name = ?", self._row)
        value: T = json.loads(self._default if text in (None, "null") else text)
        return value

    def __set__(self, state: "CrawlState", value: T) -> None:
        state._database.run("REPLACE INTO facts VALUES (?, ?)", self._row, json.dumps(value))
        vars(state).pop("publisher", None)


class CrawlState:
    # Which crawl this is.
    crawl = _Stored(0)  # its number
    settings = _Stored[dict[str, Any]]({})  # the seeds, and the options that shape a crawl
    inherited_settings = _Stored[object](None)  # from a manifest that came without its state, and may be anyone's
    limits = _Stored[list[float]]([])  # on pages, depth and file size
    pins = _Stored[list[list[Any]]]([])  # from --resolve
    comparable_since = _Stored(0)  # the first crawl whose ETags and dates came from the same server
    has_login = _Stored(False, "private")  # this crawl or an earlier one
    keeps_secrets = _Stored(False)
    is_forced = _Stored(False, "forced")  # --force has dropped the earlier crawls

    # What it has learned.
    twins = _Stored[dict[str, str]]({})  # for each origin that a seed redirected to, the origin of that seed
    sitemaps = _Stored[list[str]]([])  # those that the next crawl will expect
    has_read_sitemaps = _Stored(False, "sitemaps_read")
    pages_reused = _Stored(0)  # whose earlier capture it has kept in place of rendering them
    traps_of_crawl = _Stored(0, "novelty_of")  # the crawl that the trap detector's tables are about
    login_box_in_crawl = _Stored(0, "login_box")  # the last crawl in which a seed had a login form
    indexable_in_crawl = _Stored(0)  # the last crawl in which a seed did not say noindex
    profiles = _Stored[list[str]]([])  # the names of the applications that its pages said they are

    # How its last run ended.
    has_ended = _Stored(False, "ended")  # by itself, and not by an interruption
    was_limited = _Stored(False, "limited")  # a higher limit would find more
    was_out_of_budget = _Stored(False, "spent")  # --max-time or --max-total-size
    was_refused = _Stored(False, "rejected")

    # The mirror.
    manifests = _Stored[list[str]]([])  # the digests that its manifest may have
    layout = _Stored[dict[str, Any]]({})

    def __init__(self, database: Database) -> None:
        self._database = database
        database.define("without_secrets", lambda url: self.publisher.name(url))
        database.define("spelling", lambda url: urls.spelling(self.publisher.name(url)))

    @property
    def seeds(self) -> list[str]:
        """Their crawl keys."""
        return list(self.settings.get("seeds", ()))

    @cached_property
    def publisher(self) -> Publisher:
        """What may be shown of the store's URLs and bodies."""
        redactor = Redactor(issued=self.issued) if self.has_login and not self.keeps_secrets else Redactor()
        return Publisher(OwnHosts.of([*self.seeds, *self.twins]), self.has_login, redactor)

    @cached_property
    def issued(self) -> SecretFinder:
        return SecretFinder(self.tokens())

    def reload(self) -> None:
        """Call when the database has been replaced."""
        self.issued.add(self.tokens())
        vars(self).pop("publisher", None)

    def tokens(self) -> list[str]:
        """The tokens that the site has handed a member."""
        rows = self._database.rows(f"SELECT name FROM facts WHERE {_TOKENS}")
        return [name.removeprefix(_TOKEN) for (name,) in rows]

    def add_tokens(self, tokens: Iterable[str]) -> None:
        """They are kept, since the mirror may be written by another run than the one that met them."""
        database = self._database
        for token in tokens:
            self.issued.add([token])
            is_new = not database.row("SELECT 1 FROM facts WHERE name = ?", _TOKEN + token)
            database.run(f"REPLACE INTO facts VALUES (?, {THIS_CRAWL})", _TOKEN + token)
            if is_new:  # a manifest that was written before it was known
                database.run("UPDATE inherited SET key = without_secrets(key) WHERE instr(key, ?)", token)

    def drop_old_tokens(self) -> None:
        """Forget the tokens that were last met before the oldest copy was made."""
        self._database.run(f"DELETE FROM facts WHERE {_TOKENS} AND value + 0 < (SELECT min(crawl) FROM resources)")
