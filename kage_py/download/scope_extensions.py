"""The ways in which the scope grows during a crawl: --external-depth, --near, --mirror-links and redirected seeds."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse

from kage_py import urls
from kage_py.errors import Skipped
from kage_py.mimes import may_be_file
from kage_py.options import Options
from kage_py.policy.scope import OFF_TRAVEL, Scope
from kage_py.reasons import Cause, cause_of
from kage_py.records import Entry, Response
from kage_py.store.database import Database
from kage_py.store.store import Store

_ONLY_AS_FILE = -1  # in place of a number of hops


class ScopeExtensions:
    def __init__(self, seeds: Sequence[str], scope: Scope, store: Store, options: Options) -> None:
        self._seeds = set(map(urls.crawl_key, seeds))
        self._has_several_seeds = len(self._seeds) > 1
        self._scope = scope
        self._landings = FoundStarts(store.database)
        self._guests = ExtraHops(store.database)
        self._options = options
        self._has_guests = bool(options.external_depth or options.near)
        self._has_starts = options.travel != "both" or options.mirror_links

    def restore(self) -> None:
        if self._has_starts:
            for seed in self._seeds:
                self._scope.starts.add(seed)
            for url, replaced in self._landings.all():
                self._start_at(url, replaced)

    def refusal(self, url: str) -> str | None:
        """The scope's, unless a detour leads there."""
        reason = self._scope.refusal(url)
        return (
            None
            if self._has_guests and cause_of(reason or "") is Cause.OUT_OF_SCOPE and self._hops(url) is not None
            else reason
        )

    def is_premature(self, reason: str, depth: int) -> bool:
        """Another seed may yet land there. The visit asks again, by when all have."""
        return reason == OFF_TRAVEL and depth == 1 and self._has_several_seeds and not self._options.no_follow

    def may_reconsider(self, reason: str) -> bool:
        """A page nearer to the site may yet link to the same URL."""
        return cause_of(reason) is Cause.OUT_OF_SCOPE and self._options.external_depth > 0

    def note_links(self, page: Entry, links: Iterable[str]) -> None:
        keys = list(links) if self._options.mirror_links or self._options.external_depth else []
        if page.seed and self._options.mirror_links:
            for key in filterfalse(self._scope.has_host, keys):
                self._land(key)
        if self._options.external_depth and (hops := self._hops_from(page.key)) > 0:
            self._guests.invite(filter(self._scope.refusal, keys), hops - 1)

    def note_redirect(self, source: str, target: str, is_seed: bool) -> None:
        source, target = urls.crawl_key(source), urls.crawl_key(target)
        if is_seed and self._has_starts and self._scope.reaches(target):
            # /docs is a page in the top folder, until it turns out to mean /docs/.
            was_folder = target.partition("://")[2].startswith(source.partition("://")[2] + "/")
            if was_folder:
                self._land(f"{source}/", replaced=source)
            self._land(target)
        elif self._has_guests and self._scope.refusal(target):
            is_leaving = self._options.external_depth and not self._scope.refusal(source)
            if (hops := self._options.external_depth - 1 if is_leaving else self._hops(source)) is not None:
                self._guests.invite([target], hops)

    def check_answer(self, response: Response, outside: str) -> None:
        """What --near let in for its name may turn out to be a page."""
        if self._hops(response.url) == _ONLY_AS_FILE and response.ok and response.is_html:
            raise Skipped(outside)

    def _hops(self, url: str) -> int | None:
        hops = self._guests.hops(urls.crawl_key(url))
        return _ONLY_AS_FILE if hops is None and self._options.near and may_be_file(url) else hops

    def _hops_from(self, key: str) -> int:
        hops = self._guests.hops(key) if self._scope.refusal(key) else None
        return self._options.external_depth if hops is None else hops

    def _land(self, url: str, replaced: str = "") -> None:
        if self._landings.add(url, replaced):
            self._start_at(url, replaced)

    def _start_at(self, url: str, replaced: str) -> None:
        self._scope.starts.add(url)
        if replaced in self._seeds:
            self._seeds.remove(replaced)
            self._scope.starts.remove(replaced)


class ExtraHops:
    """URLs outside the scope that may be visited all the same."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def invite(self, keys: Iterable[str], hops: int) -> None:
        sql = "INSERT INTO guests VALUES (?, ?) ON CONFLICT DO UPDATE SET hops = max(hops, excluded.hops)"
        self._database.run_many(sql, ((key, hops) for key in keys))

    def hops(self, key: str) -> int | None:
        """How many more links may be followed from there."""
        hops: int | None = self._database.value("SELECT hops FROM guests WHERE key = ?", key)
        return hops


class FoundStarts:
    """Starts that the crawl has found: each URL, with the seed that it replaces or else nothing."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, url: str, replaced: str) -> bool:
        """False if it was known."""
        return bool(self._database.run("INSERT OR IGNORE INTO landings VALUES (?, ?)", url, replaced))

    def all(self) -> Iterator[tuple[str, str]]:
        return self._database.rows("SELECT url, replaced FROM landings ORDER BY rowid")
