"""Recognises a maintenance or login page that answers, with status 200, in place of the pages of a mirror."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urlsplit

from kage_py import urls
from kage_py.concurrency import ProcessPool
from kage_py.errors import Alias
from kage_py.mirror.saved_pages import SavedPages
from kage_py.records import Entry, State
from kage_py.records.visit import VisitResult
from kage_py.rewrite.text import outline
from kage_py.store.store import Store
from kage_py.update.rollback import Rollback

if TYPE_CHECKING:
    from kage_py.download.filter import RequestFilter  # worker processes import this module

_BATCH = 32
_MOST_AT_ONCE = 64  # pages that a crawl is likely to have had under way
_MOST_DOUBTED = 3  # more pages than this that an outage spoiled would resemble each other
_PICTURE_NAME = re.compile(r'<img\b[^<>]*?\ssrc="(?:[^"?]*/)?([^"/?]{0,200})')
_SERIAL = re.compile(r"(?=.*\d).{6}")
_NUMBER_OR_PATH = re.compile(r"[\d/]")
_NOW_ALIKE = """SELECT key FROM text_hashes WHERE is_new
    AND prose IN (SELECT prose FROM text_hashes WHERE is_new GROUP BY prose HAVING count(*) > 1) ORDER BY prose"""
# Pages may always have differed by numbers alone, so each hash is compared with its own earlier value.
_NEWLY_ALIKE = """SELECT key FROM text_hashes WHERE is_new AND {0} IN (
    SELECT now.{0} FROM text_hashes AS now JOIN text_hashes AS was ON was.is_new = 0 AND was.key = now.key
    WHERE now.is_new GROUP BY now.{0} HAVING 2 * count(DISTINCT was.{0}) > max(count(*), 2))"""


class TextHashes(NamedTuple):
    """Of the words that a page shows, and the names of its pictures."""

    exact: str
    rough: str  # without what an error page says about the request: its path, a time, an id
    prose: str  # without any number or path

    @classmethod
    def of(cls, key: str, path: Path) -> "TextHashes":
        html = path.read_bytes().decode(errors="replace")
        words, own_path, pictures = outline(html).text.split(), urlsplit(key).path, _PICTURE_NAME.findall(html)
        rough = [word for word in words if not _SERIAL.match(word) and not unquote(word).endswith(own_path)]
        prose = [word for word in words if not _NUMBER_OR_PATH.search(word)]
        return cls(*(sha256(ascii((each, pictures)).encode()).hexdigest()[:16] for each in (words, rough, prose)))


def _hash_all(pages: Sequence[tuple[str, Path]]) -> list[tuple[str, ...]]:
    return [(key, *TextHashes.of(key, path)) for key, path in pages]


def _words_of(path: Path) -> set[str]:
    return set(outline(path.read_bytes().decode(errors="replace")).text.split())


class OutageCheck:
    def __init__(
        self,
        seed: str,
        store: Store,
        before: Store,
        mirror: Path,
        filter: "RequestFilter",
        visit: Callable[[Entry], Awaitable[VisitResult]],
        pool: ProcessPool,
    ) -> None:
        self.before = before
        self._store = store
        self._filter = filter
        self._visit = visit
        self._pool = pool
        self._rollback = Rollback(store)
        self._new, self._old = SavedPages(store, mirror), SavedPages(before, mirror)
        seed = urls.crawl_key(seed)
        self._start = self._rollback.destination(seed)
        self.earlier_start = before.resources.follow(seed)[0]
        if not self._old.page(self.earlier_start):
            self.earlier_start = urls.without_secrets(seed)  # as a manifest has it

    async def lookalikes(self) -> dict[str, bool]:
        """Changed pages that used to differ and no longer do, each with whether even their numbers are the same."""
        database = self._store.database
        database.run("DROP TABLE IF EXISTS temp.text_hashes")
        database.run("CREATE TEMP TABLE text_hashes (is_new, key, exact, rough, prose, PRIMARY KEY (is_new, key))")
        changed = filter(self._has_changed, self._store.resources.fresh_pages())
        await self._note_hashes(((key, self._new.page(key)) for key in changed), is_new=True)
        await self._note_hashes(((key, self._earlier(key)) for (key,) in database.rows(_NOW_ALIKE)), is_new=False)
        found: dict[str, bool] = {}
        for name in reversed(TextHashes._fields):
            found |= {key: name != "prose" for (key,) in database.rows(_NEWLY_ALIKE.format(name))}
        return found

    async def requeue_doubtful(self) -> None:
        """Call before an update is continued: the outage that it met may be over."""
        start = [self._start] if self._dropped_links() else []
        # If the outage began just before the stop, its page has no lookalike yet.
        rewritten = filter(self._is_rewritten, self._store.resources.latest_pages(_MOST_AT_ONCE))
        self._rollback.requeue([*await self.lookalikes(), *start, *islice(rewritten, _MOST_DOUBTED)])

    async def one_page_answers_everywhere(self) -> bool:
        """A maintenance page links to nothing, so the crawl sees it only once. Look at a page that it has dropped."""
        start = self._new.page(self._start)
        if not start or not (dropped := self._dropped_links()):
            return False
        key, shown = dropped[0], TextHashes.of(self._start, start)
        earlier = [TextHashes.of(page, was) for page in (self.earlier_start, key) if (was := self._old.page(page))]
        if any(each.rough == shown.rough for each in earlier):
            return False
        result = await self._visit(Entry(key, key, 1, 0))
        if not result.page:
            return isinstance(result.outcome, Alias) and urls.crawl_key(result.outcome.url) == self._start
        there = TextHashes.of(key, result.page.capture.main.resource.body.path)
        is_new_prose = all(each.prose != shown.prose for each in earlier)
        return there.rough == shown.rough or (is_new_prose and there.prose == shown.prose)

    def _dropped_links(self) -> list[str]:
        """The pages that the start page linked to and that the crawl has not heard of, if that is most of them."""
        is_same = self._start == self.earlier_start and not self._has_changed(self._start)
        if is_same or self._store.frontier.state(self._start) is not State.SAVED:
            return []
        links = {self.before.resources.follow(key)[0] for key in self._old.links(self.earlier_start)}
        pages = [key for key in links - {self.earlier_start} if self._old.page(key) and not self._filter.objection(key)]
        dropped = sorted(key for key in pages if not self._store.frontier.state(key))
        return dropped if 2 * len(dropped) > len(pages) else []

    def _earlier(self, key: str) -> Path | None:
        return self._old.page(key) or self._old.page(urls.without_secrets(key))

    def _has_changed(self, key: str) -> bool:
        return self._earlier(key) not in (None, self._new.page(key))  # bodies are named by their content

    def _is_rewritten(self, key: str) -> bool:
        """Whether it has lost over half of its words."""
        old, new = self._earlier(key), self._new.page(key)
        if not old or not new or old == new:
            return False
        earlier = _words_of(old)
        return 2 * len(earlier & _words_of(new)) < len(earlier)

    async def _note_hashes(self, pages: Iterable[tuple[str, Path | None]], is_new: bool) -> None:
        found = ((key, path) for key, path in pages if path)
        while batches := [batch for _ in range(self._pool.size) if (batch := list(islice(found, _BATCH)))]:
            for rows in await asyncio.gather(*(self._pool.run(_hash_all, batch) for batch in batches)):
                self._store.database.run_many(f"INSERT INTO text_hashes VALUES ({int(is_new)}, ?, ?, ?, ?)", rows)
